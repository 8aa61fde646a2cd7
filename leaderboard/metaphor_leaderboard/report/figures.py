"""The report's figures, sized for a paper column or a phone. Callers must apply `STYLE`."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import EngFormatter

from metaphor_leaderboard.ranking import Ranking, RankingRow
from metaphor_leaderboard.report.sections import Family, Plot
from metaphor_leaderboard.results import ResultTable
from metaphor_metrics.significance import Estimate

STYLE = Path(__file__).with_name("figures.mplstyle")
_ANCHOR_BINS = ("Below 0.2", "0.2 to 0.4", "0.4 to 0.6", "0.6 to 1", "1")
_ANCHOR_BIN_EDGES = (-2, 0.2, 0.4, 0.6, 1 - 1e-6, 2)
_BIN_COLORS = ("#e3ecf5", "#b5cde4", "#79a6d0", "#3f7cb8", "#123c69")
_BASELINE_STYLE: dict[str, Any] = {"color": "0.4", "linestyle": "--", "linewidth": 0.8}
_MARKERS = "os^DvP*"
_LOG_SCALE_RATIO = 20
_WIDTH_INCHES, _LINE_LENGTH = 4.2, 48

type Lines = dict[str, list[tuple[int, RankingRow]]]  # By line name, each point's x and row.


def plot_rankings(rankings: Sequence[Ranking]) -> Plot:
    """Return a plot of the models' scores, with one panel for each of `rankings`.

    A single-model ranking is omitted if that model also appears in a multi-model ranking.
    """
    compared_names = {row.name for r in rankings if len(r.models) > 1 for row in r.models}
    rankings = [r for r in rankings if len(r.models) > 1 or r.models[0].name not in compared_names]
    labels = [[fill(row.name, _LINE_LENGTH // 2) for row in ranking.models] for ranking in rankings]
    row_heights = [0.22 + 0.14 * max(name.count("\n") for name in names) for names in labels]
    heights = [0.8 + height * len(names) for height, names in zip(row_heights, labels, strict=True)]
    figure, panels = _create_panels([ranking.measure.title for ranking in rankings], heights)
    sentences = ["Scores with 95% intervals."]
    for panel, ranking, names in zip(panels, rankings, labels, strict=True):
        axes = panel.subplots(subplot_kw={"xlabel": ranking.measure.definition.label})
        for y, row in enumerate(ranking.models):
            is_entry, is_ranked = row.first_result.is_entry, row.name in ranking.ranks
            color = "0.45" if is_entry else "C0"
            _draw_points(axes, {y: row.score}, marker="o", c=color, mfc=color if is_ranked else "w")
            sentences += ["Leaderboard entries are grey."] if is_entry else []
            sentences += [] if is_ranked else ["A hollow dot has no rank."]
        _label_rows(axes, names)
        if ranking.baselines:
            axes.axvline(ranking.baselines[0].score.value, **_BASELINE_STYLE)
            sentences.append("A dashed line is the best baseline.")
    return Plot("models", " ".join(dict.fromkeys(sentences)), figure)


def plot_curves(axis: str, axis_title: str, curves: Sequence[tuple[Ranking, Lines]]) -> Plot:
    """Return a plot of score against `axis` (`size` or `step`), labelled `axis_title`.

    Each of `curves` is a ranking with its lines, and gets one panel.
    """
    names = dict.fromkeys(name for _, lines in curves for name in lines)
    formats = {name: f"{m}-C{i % 10}" for i, (name, m) in enumerate(zip(names, cycle(_MARKERS)))}
    figure, panels = _create_panels([r.measure.title for r, _ in curves], [2.1] * len(curves))
    handles = {}
    for panel, (ranking, lines) in zip(panels, curves, strict=True):
        axes = panel.subplots()
        for name, line in lines.items():
            x, scores = [position for position, _ in line], [row.score for _, row in line]
            y = [score.value for score in scores]
            handles[name] = axes.errorbar(x, y, _get_error_bars(scores), fmt=formats[name])
        if ranking.baselines:
            axes.axhline(ranking.baselines[0].score.value, **_BASELINE_STYLE)
        if 0 < _LOG_SCALE_RATIO * axes.dataLim.xmin <= axes.dataLim.xmax:
            axes.set_xscale("log")
        axes.xaxis.set_major_formatter(lambda x, _: EngFormatter(sep="")(x).replace("G", "B"))
        axes.set(xlabel=axis_title, ylabel=ranking.measure.definition.label)
    _add_legend(figure, handles)
    caption = f"Scores by {axis}, with 95% intervals. A dashed line is the best baseline."
    return Plot(f"by_{axis}", caption, figure)


def plot_geometry(points: Mapping[str, Mapping[str, np.ndarray]]) -> Plot:
    """Return a figure with two scatter plots per model, each of a metric against plane distance.

    `points[model][metric_title]` is an array with one (plane distance, metric value) row per item.
    """
    figure, panels = _create_panels(list(points), [2.2] * len(points))
    for panel, points_by_title in zip(panels, points.values(), strict=True):
        for axes, (title, xy) in zip(panel.subplots(1, 2), points_by_title.items(), strict=True):
            axes.scatter(*xy.T, s=6, alpha=0.4, linewidths=0, color=_BIN_COLORS[3])
            axes.set(xlabel="Plane distance", ylabel=title)
    caption = "Plane distance against reference similarity (the paper's A_d) and against cos θ."
    return Plot("geometry", caption, figure)


def draw_anchor_scores(subsets: ResultTable) -> Figure:
    """Return stacked bars of binned anchor scores. `subsets` is keyed by model and item subset."""
    figure, panels = _create_panels(list(subsets), [1.9] * len(subsets))
    for panel, results in zip(panels, subsets.values(), strict=True):
        shares = {}
        for name, result in results.items():
            if values := [value for _, value in result.get_column("anchor_score").values()]:
                counts, _ = np.histogram(values, _ANCHOR_BIN_EDGES)
                shares[f"{name} ({len(values):,})"] = counts / len(values)
        axes, widths = panel.subplots(), np.array(list(shares.values())).T
        for width, end, color in zip(widths, widths.cumsum(axis=0), _BIN_COLORS, strict=True):
            axes.barh(list(shares), width, left=end - width, color=color)
        axes.set(xlim=(0, 1), xlabel="Share of items", yinverted=True)
    _add_legend(figure, dict(zip(_ANCHOR_BINS, axes.containers, strict=True)), ncols=3)
    return figure


def plot_perturbations(models: ResultTable, family: Family) -> list[Plot]:
    """Plot the hit and false-alarm rates of `models` on each task of `family`.

    Return a list of that one plot, or `[]` if the models ran fewer than two of the tasks.
    """
    tasks = {n: t for n, t in family.variants.items() if any(t in row for row in models.values())}
    if len(tasks) < 2:
        return []
    rows = {label: row for label, row in models.items() if row.keys() & tasks.values()}
    figure, (panel,) = _create_panels([""], [1 + len(tasks) * max(0.36, 0.11 * len(rows))])
    for axes, metric in zip(panel.subplots(1, 2, sharey=True), ("acc", "false_alarm"), strict=True):
        for index, (row, marker) in enumerate(zip(rows.values(), cycle(_MARKERS))):
            offset = 0.7 * ((index + 0.5) / len(rows) - 0.5)
            results = {y + offset: row[t] for y, t in enumerate(tasks.values()) if t in row}
            scores = {y: score for y, run in results.items() if (score := run.estimate(metric))}
            _draw_points(axes, scores, marker=marker)
        _label_rows(axes, list(tasks))
        axes.set(title=family.probe_class.get_metric(metric).label, xlim=(-0.04, 1.04))
    _add_legend(figure, dict(zip(rows, axes.containers, strict=True)))
    caption = f"{family.title}: accuracy and false alarms by perturbation, with 95% intervals."
    return [Plot(family.stem + family.suffix, caption, figure)]


def _create_panels(titles: list[str], heights: list[float]) -> tuple[Figure, list[SubFigure]]:
    """Return a figure and its panels from top to bottom, with `titles` and `heights` in inches."""
    figure = Figure(figsize=(_WIDTH_INCHES, sum(heights)))
    panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for panel, title in zip(panels, titles, strict=True):
        panel.suptitle(fill(title, _LINE_LENGTH))
    return figure, list(panels)


def _add_legend(figure: Figure, handles: Mapping[str, Any], **style: Any) -> None:
    labels = [fill(label, _LINE_LENGTH) for label in handles]
    figure.legend(handles.values(), labels, loc="upper center", bbox_to_anchor=(0.5, 0), **style)


def _draw_points(axes: Axes, scores: Mapping[float, Estimate], **style: Any) -> None:
    """Draw `scores` with error bars on `axes` in `style`. Each key is a y coordinate."""
    x, errors = [score.value for score in scores.values()], _get_error_bars(list(scores.values()))
    axes.errorbar(x, list(scores), xerr=errors, linestyle="", **style)


def _label_rows(axes: Axes, labels: list[str]) -> None:
    for index in range(1, len(labels)):
        axes.axhline(index - 0.5, color="0.9", linewidth=0.6)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def _get_error_bars(scores: Sequence[Estimate]) -> np.ndarray:
    """Return the lower and upper error bar lengths of `scores`, with 1 for an infinite length."""
    lengths = np.array([(s.value - s.low, s.high - s.value) for s in scores]).reshape(-1, 2).T
    return np.nan_to_num(lengths.clip(min=0), posinf=1)
