"""Print the benchmark table of docs/probes/results.md, and draw the README's chart.

python benchmarks/headline.py
"""

from pathlib import Path

from matplotlib import rc_context

from metaphor_leaderboard.measures import BENCHMARK
from metaphor_leaderboard.ranking import build_benchmark_table, rank_models
from metaphor_leaderboard.report.figures import STYLE, plot_rankings
from metaphor_leaderboard.report.inputs import load_published_results


def main() -> None:
    """Rank the published entries that have every task of the benchmark."""
    rows = load_published_results(None)
    ranking = rank_models(BENCHMARK, rows)
    print(build_benchmark_table(ranking, rows, {}).to_markdown())
    with rc_context(fname=STYLE):
        figure = plot_rankings([ranking]).figure
        figure.set_figwidth(6.5)
        figure.savefig(Path(__file__).parents[1] / "docs/probes/headline.png", dpi=130)


if __name__ == "__main__":
    main()
