"""Format tables as text, and write results to standard output or atomically to a file."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from tabulate import tabulate

from metaphor_metrics.storage import write_atomically
from metaphor_models.output import open_standard_output, report_write_errors
from metaphor_tasks.data.files.formatting import collapse_whitespace, escape_cell
from metaphor_tasks.errors import MetaphorError


class TextTable(NamedTuple):
    """A DataFrame `table` to display between a `title` and a `note`. Its index is not shown."""

    title: str
    table: pd.DataFrame
    note: str = ""

    @property
    def rows(self) -> list[list[str]]:
        """The header and then the rows, as text. A float has two decimals, and NA is blank."""
        rows = [self.table.columns, *self.table.astype(object).fillna("").to_numpy()]
        formats = {int: ",", float: "z.2f"}
        return [[collapse_whitespace(format(c, formats.get(type(c), ""))) for c in r] for r in rows]

    def __str__(self) -> str:
        header, *rows = self.rows
        alignment = ["left", *("left" if h.startswith("lemmas") else "right" for h in header[1:])]
        body = tabulate(rows, header, disable_numparse=True, colalign=alignment) if rows else ""
        parts = [collapse_whitespace(self.title), body, collapse_whitespace(self.note)]
        return "\n\n".join(filter(None, parts))


def check_output_path(
    path: Path | None, suffixes: Sequence[str], inputs: Iterable[Path | None], overwrite: bool
) -> None:
    """Raise `MetaphorError` if `path` is not a valid output file. `None` is accepted.

    A valid path ends in one of `suffixes`, is in an existing directory and is not one of `inputs`.
    The file may already exist only if `overwrite` is true.
    """
    if path and path.suffix.lower() not in suffixes:
        raise MetaphorError(f"{path}: end it in {', '.join(suffixes)}.")
    if path and not path.parent.is_dir():
        raise MetaphorError(f"{path}: there is no directory {path.parent}.")
    if path and path.exists():
        if any(other and other.exists() and other.samefile(path) for other in inputs):
            raise MetaphorError(f"{path} is also an input. Write the results somewhere else.")
        if not overwrite:
            raise MetaphorError(f"{path} exists. Choose another name, or give --overwrite.")


def print_paragraphs(*paragraphs: object, separator: str = "\n\n") -> None:
    """Print the non-empty `paragraphs` to standard output in UTF-8, joined by `separator`."""
    if text := separator.join(filter(None, map(str, paragraphs))):
        with open_standard_output() as stream:
            print(text, file=stream)


def write_file(path: Path, content: str | bytes | pd.DataFrame) -> None:
    """Write `content` (a DataFrame as CSV) atomically to `path`, or raise `MetaphorError`."""
    if isinstance(content, pd.DataFrame):
        rows, stream = [content.columns, *content.astype(object).fillna("").to_numpy()], StringIO()
        csv.writer(stream).writerows(map(escape_cell, row) for row in rows)
        content = f"\N{BYTE ORDER MARK}{stream.getvalue()}"  # Excel needs it to detect UTF-8.
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with report_write_errors(path), write_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)
