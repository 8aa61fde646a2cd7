"""The table type of the report and the site, and its HTML, Markdown, CSV and LaTeX formats.

User text is escaped in every format.
"""

import csv
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite
from pathlib import Path
from textwrap import wrap
from typing import Any

from metaphor_leaderboard.results import Score
from metaphor_metrics.significance import Estimate
from metaphor_tasks.data.files import formatting
from metaphor_tasks.data.outputs import create_template_environment

TEXTS = tomllib.loads(Path(__file__).with_name("texts.toml").read_text("utf-8"))
_TEMPLATES = create_template_environment(
    "metaphor_leaderboard", "templates", trim_blocks=True, lstrip_blocks=True
)
_LATEX_ESCAPES = tomllib.loads(Path(__file__).with_name("latex_escapes.toml").read_text("utf-8"))
# pdfLaTeX's default font has ASCII, most Latin-1 letters, and the escaped characters.
_NOT_IN_LATEX_FONT = re.compile(f"[^\0-\x7fÀ-ÿ{re.escape(''.join(_LATEX_ESCAPES))}]|[ÐÞðþ]")
_LATEX_MAX_CELL_LENGTH = 400


class PValue(float):
    """A p-value, which is shown in scientific notation when it is small."""


type Value = str | int | float | Estimate | None


@dataclass(frozen=True)
class Cell:
    """A value with its formatting. `Table` wraps each plain value in a `Cell`."""

    value: Value
    url: str = ""  # The target of the cell's link, on a page.
    marks: tuple[str, ...] = ()  # Caveats: beside the value on a page, and otherwise footnotes.
    detail: str = ""  # Secondary text under the value, on a page.
    sort_value: float | None = None  # The number that a page sorts by, if `value` is text.
    digits: int = 3  # The number of decimal digits shown.
    sorts_ascending: bool = False  # For a column heading, whether lower values are better.

    @property
    def number(self) -> float | None:
        """The unrounded number that the cell holds or sorts by, or `None` if there is none."""
        if isinstance(self.value, Estimate):
            return self.value.value
        return self.value if isinstance(self.value, int | float) else self.sort_value

    @property
    def text(self) -> str:
        """The value on one line, without its interval."""
        match self.value:
            case PValue() if self.value < 0.001:
                return f"{self.value:.2e}" if self.value > 1e-300 else "<1e-300"
            case Estimate(value=number) | (float() as number):
                return f"{number:z.{self.digits}f}"
            case int():
                return f"{self.value:,}"
        return formatting.collapse_whitespace(self.value or "")

    @property
    def interval(self) -> str:
        """The confidence interval as `(low, high)`, or `""` if the value has no finite one."""
        if not (isinstance(self.value, Estimate) and isfinite(self.value.low)):
            return ""
        return f"({self.value.low:z.{self.digits}f}, {self.value.high:z.{self.digits}f})"

    @property
    def count_label(self) -> str:
        """`n = COUNT` if the value is a score on only some of the items, and otherwise `""`."""
        value = self.value
        return f"n = {value.item_count:,}" if isinstance(value, Score) and value.is_partial else ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.text, self.interval, self.count_label]))


type Record = Mapping[Any, Cell | Value]  # A row. A key is a heading, as a string or a `Cell`.


@dataclass(frozen=True)
class Table:
    """A titled table of `rows`. Empty columns are omitted. `terms` defines the column headings."""

    name: str
    title: str
    note: str
    rows: Sequence[Record]
    terms: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def cells(self) -> list[list[Cell]]:
        """The header, and then each row."""
        keys = dict.fromkeys(key for row in self.rows for key in row)
        header = [key for key in keys if any(row.get(key) is not None for row in self.rows)]
        lines = [header, *([row.get(key) for key in header] for row in self.rows)]
        return [[v if isinstance(v, Cell) else Cell(v) for v in line] for line in lines]

    def to_markdown(self) -> str:
        """Return the title, the note and the table as Markdown."""
        (header, *rows), footnotes = self._format_cells(str)
        parts = [f"## {self.title}", self.note, formatting.format_markdown_table(header, rows)]
        return "\n\n".join([*parts, *filter(None, [formatting.escape_markdown(footnotes)])]) + "\n"

    def to_latex(self) -> str:
        """Return LaTeX tables labelled `tab:NAME`, for pdfLaTeX with booktabs and graphicx."""
        # The output of pandas and tabulate fails on `θ`, `Δ` and a row that starts with `[`.
        (headings, *rows), footnotes = self._format_cells(_format_latex_cell)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        heading_lines = [wrap(heading, 12, break_long_words=False) for heading in headings]
        values = {"headings": heading_lines, "rows": rows, "widths": widths, "footnotes": footnotes}
        return _TEMPLATES.get_template("table.tex.jinja").render(values, table=self)

    def write_csv(self, path: Path) -> None:
        """Write unrounded CSV to `path`, with further columns for intervals, counts and marks."""
        columns: list[list[object]] = []
        for heading, *cells in zip(*self.cells, strict=True):
            fields = [_get_csv_fields(cell) for cell in cells]
            for suffix in ("", " low", " high", " n", " notes"):
                if any(suffix in cell_fields for cell_fields in fields):
                    columns.append([f"{heading.value}{suffix}", *(f.get(suffix) for f in fields)])
        rows = (map(formatting.escape_cell, row) for row in zip(*columns, strict=True))
        # The byte-order mark makes Excel read the file as UTF-8.
        with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            csv.writer(file).writerows(rows)

    def _format_cells(self, format_cell: Callable[[Cell], str]) -> tuple[list[list[str]], str]:
        """Return the cells formatted by `format_cell` with footnote numbers, and the footnotes."""
        marks = dict.fromkeys(mark for line in self.cells for cell in line for mark in cell.marks)
        labels = {mark: f" †{number}" for number, mark in enumerate(marks, start=1)}
        texts = [
            [format_cell(cell) + "".join(map(labels.__getitem__, cell.marks)) for cell in line]
            for line in self.cells
        ]
        footnotes = "".join(f"{label} {mark}." for mark, label in labels.items())
        return texts, formatting.collapse_whitespace(footnotes)


def create_table(key: str, records: Iterable[Record], **fields: object) -> Table:
    """Return a table of `records` with the name, title and note at `key` in texts.toml.

    Those three texts are formatted with `fields`.
    """
    text = {"name": key} | TEXTS["tables"][key]
    name, title, note = (text[part].format(**fields) for part in ("name", "title", "note"))
    return Table(name, title, note, list(records))


def write_template(name: str, path: Path, /, **values: Any) -> None:
    """Write the template `name`, filled with `values`, to `path`."""
    path.write_text(_TEMPLATES.get_template(name).render(values), "utf-8")


def _get_csv_fields(cell: Cell) -> dict[str, object]:
    """Return the CSV fields of `cell`, by the suffix of their column's name."""
    value = cell.value
    fields: dict[str, object] = {"": value}
    if isinstance(value, Estimate):
        low, high = (value.low, value.high) if isfinite(value.low) else (None, None)
        fields = {"": value.value, " low": low, " high": high}
    if isinstance(value, Score) and value.is_partial:
        fields[" n"] = value.item_count
    return fields | ({" notes": "; ".join(cell.marks)} if cell.marks else {})


def _format_latex_cell(cell: Cell) -> str:
    text = "<0.001" if isinstance(cell.value, PValue) and cell.value < 0.001 else str(cell)
    text = text if isinstance(cell.value, str) else text.replace("-", "−")
    text = _replace_unsupported_characters(text)
    return text if len(text) <= _LATEX_MAX_CELL_LENGTH else f"{text[:_LATEX_MAX_CELL_LENGTH]}…"


def _replace_unsupported_characters(text: str) -> str:
    return _NOT_IN_LATEX_FONT.sub(lambda match: f"(U+{ord(match[0]):04X})", text)


def _escape_latex(text: str) -> str:
    return "".join(_LATEX_ESCAPES.get(c, c) for c in _replace_unsupported_characters(text))


_TEMPLATES.globals |= {"latex": _escape_latex, "markdown": formatting.escape_markdown}
