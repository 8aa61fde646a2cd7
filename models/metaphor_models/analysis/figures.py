"""Draw a study's rates with their intervals, as bars or as lines over time."""

import io
import logging
import textwrap
import warnings
from contextlib import suppress
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

from metaphor_models.analysis.study import RATE, Study
from metaphor_tasks.data.files.formatting import collapse_whitespace

logger = logging.getLogger(__name__)

_WIDTH_INCHES = 4.6  # The width of a journal column, which is also legible on a phone.
_BAR_COUNT, _LINE_COUNT, _MAX_TICK_COUNT, _MAX_MARKER_COUNT = 12, 6, 8, 40
_RATE_LABEL = "Metaphors per 1,000 words"
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
_MARKERS = "os^DvP"  # These distinguish the lines in greyscale.
# Labels are user text, so disable `$` math parsing. Journals require text, not glyph outlines.
_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "pdf.fonttype": 42}
_STYLE |= {"svg.hashsalt": "metaphor", "axes.spines.top": False, "axes.spines.right": False}


@rc_context(_STYLE)
def draw_figure(study: Study, top: int | None) -> tuple[Figure, str]:
    """Return a figure of the rates in `study`, limited to `top` values, and its caption."""
    figure = Figure(layout="constrained")
    height, handles, omissions = (_draw_lines if study.times else _draw_bars)(figure, study, top)
    if set(handles) - {"all"}:
        labels = list(map(_wrap_label, handles))
        figure.legend(handles.values(), labels, frameon=False, ncols=2, loc="outside upper center")
        height += 0.3 * ceil(len(handles) / 2)
    figure.set_size_inches(_WIDTH_INCHES, height)
    _add_fallback_fonts(figure.findobj(Text))
    subject = "over time" if study.times else f"by {' / '.join(study.by)}"
    return figure, f"{_RATE_LABEL} {subject}, with 95% intervals over {study.unit}s{omissions}."


@rc_context(_STYLE)
def render_figure(figure: Figure, file_format: str) -> bytes:
    """Return the reproducible bytes of `figure` in `file_format`: `pdf`, `svg` or `png`."""
    metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `draw_figure` has reported it.
        figure.savefig(image := io.BytesIO(), format=file_format, dpi=300, metadata=metadata)
    return image.getvalue()


def _draw_bars(figure: Figure, study: Study, top: int | None) -> tuple[float, dict[str, Any], str]:
    """Draw the rates of up to `top` values of `study` on `figure`, as horizontal bars.

    Return the height in inches, the legend handles by label, and a caption suffix on omitted data.
    """
    all_rows = rows = study.labels[study.labels.is_complete]
    criterion, handles = "that come first", {}
    if study.compare and rows.total.max() >= study.min_count:
        rows = rows[rows.total >= study.min_count].join(study.keyness.p.groupby(level=0).min())
        rows = rows.sort_values("p", kind="stable")
        criterion = f"with the lowest p, among those with {study.min_count} or more metaphors"
    axes, rows = figure.subplots(), rows[: top or _BAR_COUNT]
    word_counts = study.documents.groupby("group").words.sum()
    groups = word_counts.nlargest(len(_COLOURS)).filter(study.groups).index
    for index, group in enumerate(groups):
        counts, height = study.table[study.table.group == group].loc[rows.index], 0.8 / len(groups)
        y, errors = np.arange(len(rows)) + (index + 0.5) * height - 0.4, _compute_errors(counts)
        handles[group] = axes.barh(y, counts[RATE], height, color=_COLOURS[index])
        axes.errorbar(counts[RATE], y, xerr=errors, fmt="none", color="#444", elinewidth=1)
    labels = [_wrap_label(" / ".join(row)) for row in rows[study.keys].to_numpy()]
    axes.set_yticks(range(len(rows)), labels)
    axes.set(xlabel=_RATE_LABEL, ylim=(max(len(rows), 1) - 0.5, -0.5))
    selection = f": the {len(rows)} of {len(all_rows):,} {criterion}"
    omissions = selection if len(rows) < len(all_rows) else ""
    if len(groups) < len(study.groups):
        omissions += f", for the {len(groups)} largest of {len(study.groups)} groups"
    return 0.9 + len(rows) * max(0.34, 0.17 * len(groups)), handles, omissions


def _draw_lines(figure: Figure, study: Study, top: int | None) -> tuple[float, dict[str, Any], str]:
    """Draw the rates over time of up to `top` values of `study` on `figure`.

    If groups are compared, each value has a panel. Return the same tuple as `_draw_bars`.
    """
    times, (time_key, value_key, *_) = study.times, [*study.keys, "all"]
    all_values = study.rank_values(value_key) if study.keys[1:] else ["all"]
    values, handles = all_values[: top or _LINE_COUNT], {}
    counts = study.count_cells(*[list(times), values][: len(study.keys)]).assign(all="all")
    panels, lines = (values or ["all"], study.groups) if study.compare else (["all"], values)
    panel_key, line_key = (value_key, "group") if study.compare else ("all", value_key)
    shape = (ceil(len(panels) / 2), min(len(panels), 2))
    grid = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    # The lines are shifted against each other, so that their intervals do not overlap.
    spacing = min(np.diff(list(times.values())), default=1) / (3 * len(lines) or 1)
    for axes, panel in zip(grid.flat, panels, strict=False):
        for index, line in enumerate(lines):
            colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
            rows = counts[(counts[panel_key] == panel) & (counts[line_key] == line)]
            x = rows[time_key].map(times).astype(float) + spacing * (index - (len(lines) - 1) / 2)
            y, size = rows[RATE], 4 if len(times) <= _MAX_MARKER_COUNT else 1
            (handles[line],) = axes.plot(x, y, color=colour, marker=marker, markersize=size)
            errors = _compute_errors(rows)
            axes.errorbar(x, y, errors, fmt="none", c=colour, elinewidth=1, alpha=0.5)
        axes.set_title("" if panel == "all" else _wrap_label(panel), fontsize="medium")
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.locator_params("x", nbins=6 // shape[1], integer=True)
    if len(times) <= _MAX_TICK_COUNT and len(panels) == 1:
        axes.set_xticks(list(times.values()), list(times), rotation=30, ha="right")
    # Clip the y-axis if wide intervals would otherwise make the lines look flat.
    is_clipped = counts.high.max() > 2 * counts[RATE].max() > 0
    axes.set_ylim(0, 1.5 * counts[RATE].max() if is_clipped else None)
    figure.supxlabel(_wrap_label(study.by[0]), fontsize="medium")
    figure.supylabel(_RATE_LABEL, fontsize="medium")
    omissions = " (some cut off at the top)" if is_clipped else ""
    if len(values) < len(all_values):
        selection = f"{len(values)} most frequent of {len(all_values):,}"
        omissions += f", for the {selection} values of {study.by[1]}"
    return max(3.4, 1.8 * shape[0]), handles, omissions


def _compute_errors(counts: pd.DataFrame) -> np.ndarray:
    """Return the distances from each rate in `counts` to the two limits of its interval."""
    return np.asarray(counts[["low", "high"]].sub(counts[RATE], axis=0).abs().T)


def _add_fallback_fonts(texts: list[Text]) -> None:
    """Set the font of `texts` to DejaVu Sans, with installed fonts for its missing glyphs."""
    missing, families = {*"".join(text.get_text() for text in texts)} - {"\n"}, []
    # Matplotlib's cached font list would omit a font that was installed after its first run.
    for path in (font_manager.findfont("DejaVu Sans"), *sorted(font_manager.findSystemFonts())):
        with suppress(OSError, RuntimeError):  # A bitmap font, or a damaged one.
            font = font_manager.get_font(path)
            if drawable := {letter for letter in missing if font.get_char_index(ord(letter))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= drawable
        if not missing:
            break
    else:
        message = "No installed font can draw %.20r. Install its Noto font, such as Noto Sans CJK."
        logger.warning(message, "".join(sorted(missing)))
    for text in texts:
        text.set_fontfamily(families)


def _wrap_label(text: str) -> str:
    text = collapse_whitespace(text)
    return textwrap.fill(text if len(text) <= 36 else f"…{text[-35:]}", 20)
