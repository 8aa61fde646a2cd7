"""Assemble a report's sections, and write its files."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml
from matplotlib import rc_context

from metaphor_leaderboard import ranking
from metaphor_leaderboard.measures import BENCHMARK
from metaphor_leaderboard.report import comparisons, figures, items, perturbations, semantics
from metaphor_leaderboard.report.inputs import ReportOptions, build_rows, collect_benchmark_rows
from metaphor_leaderboard.report.sections import Plot, Section
from metaphor_leaderboard.results import Result
from metaphor_leaderboard.tables import TEXTS, Table, write_template
from metaphor_tasks.benchmark import BENCHMARK_VERSION
from metaphor_tasks.data.items import UNRANKED_SOURCES


@rc_context(fname=figures.STYLE)
def write_report(
    results: Sequence[Result], directory: Path, options: ReportOptions, warnings: Sequence[str] = ()
) -> Table:
    """Write the report of `results`, with `warnings`, into `directory`. Return its first table.

    Raise `MetaphorError` if a run has no scores, if `options` names an unknown model, column or
    scorer, or if its rating sheet does not match the runs.
    """
    rows = build_rows(results, options)
    breakdowns = items.find_breakdowns(rows.models, options.breakdown_columns)
    warnings = [*warnings, *dict.fromkeys(rows.warnings), *(b.warning for b in breakdowns)]
    measures = comparisons.list_measures(rows.models)
    rankings = list(comparisons.build_rankings(rows, measures))
    summary = Section("summary", [comparisons.build_overview(rows.all_rows, measures)])
    summary.parts += [figures.plot_rankings(rankings)] if rankings else []
    scores = Section("scores", [*comparisons.iter_task_tables(rows.all_rows)])
    if benchmark_rows := collect_benchmark_rows(rows.models, options):
        rankings.insert(0, benchmark := ranking.rank_models(BENCHMARK, benchmark_rows))
        plot = replace(figures.plot_rankings([benchmark]), name="benchmark")
        scores.parts[:0] = summary.parts
        summary.parts = [ranking.build_benchmark_table(benchmark, benchmark_rows, {}), plot]
    sections = [
        summary,
        comparisons.build_model_section(rankings),
        scores,
        semantics.build_meaning_section(rows, options),
        semantics.build_anchor_section(rows),
        perturbations.build_syntax_section(rows),
        comparisons.build_curve_section(rankings),
        comparisons.build_prompt_section(rows.models),
        Section("seeds", [comparisons.build_repeat_table(rows.models)]),
        Section("breakdowns", collapsed_tables=[*items.iter_breakdown_tables(rows, breakdowns)]),
        Section("settings", collapsed_tables=[ranking.build_signature_table(rows.models)]),
    ]
    if rating_items := semantics.sample_rating_items(rows.models):
        records = [{"key": key, **item.cells, "rating": ""} for key, item in rating_items.items()]
        Table("", "", "", records).write_csv(directory / "rating_sheet.csv")
    (directory / "model-index.yaml").write_text(_format_model_index(rankings), "utf-8")
    items.write_items(rows.models, breakdowns, directory)
    return _write_sections(sections, list(filter(None, warnings)), directory)


def _write_sections(sections: Sequence[Section], warnings: Sequence[str], directory: Path) -> Table:
    for name in ("csv", "latex", "figures"):
        (directory / name).mkdir()
    images = {}
    for plot in (part for section in sections for part in section.parts if isinstance(part, Plot)):
        plot.figure.savefig(directory / f"figures/{plot.name}.pdf")
        plot.figure.savefig(image_path := directory / f"figures/{plot.name}.png", dpi=240)
        images[plot.name] = b64encode(image_path.read_bytes()).decode()
    tables = [table for section in sections for table in section.tables]
    if warnings:
        tables.insert(1, Table("warnings", "Warnings", "", [{"Warning": w} for w in warnings]))
    for table in tables:
        table.write_csv(directory / f"csv/{table.name}.csv")
        (directory / f"latex/{table.name}.tex").write_text(table.to_latex(), "utf-8")
    values = {"sections": sections, "tables": tables, "warnings": warnings, "images": images}
    values |= {"texts": TEXTS["sections"], "files": [path.name for path in directory.iterdir()]}
    for name in ("report.html", "summary.md", "summary.tex", "tables.md", "tables.tex"):
        write_template(f"report/{name}.jinja", directory / name, **values)
    return tables[0]


def _format_model_index(rankings: Sequence[ranking.Ranking]) -> str:
    """Return the Hugging Face model card `model-index` of each model in `rankings`, as YAML.

    Leaderboard entries are omitted, as are partial runs and runs with custom items or prompts.
    """
    results = defaultdict(list)
    for measure, row in ((r.measure, row) for r in rankings for row in r.models):
        is_standard = all(
            result.signature.items.is_whole
            and result.signature.data.name not in UNRANKED_SOURCES
            and not result.own_wording
            for result in row.results.values()
        )
        if is_standard and not (run := row.first_result).is_entry:
            version = BENCHMARK_VERSION if measure is BENCHMARK else run.signature.version
            dataset = {"type": measure.name, "name": measure.title, "revision": str(version)}
            value = round(row.score.value, measure.digits)
            metric = {"type": measure.metric, "name": measure.definition.label, "value": value}
            task = {"type": "text-generation"}
            results[row.name].append({"task": task, "dataset": dataset, "metrics": [metric]})
    cards = ({"model-index": [{"name": name, "results": results[name]}]} for name in results)
    return yaml.safe_dump_all(cards, sort_keys=False, allow_unicode=True)
