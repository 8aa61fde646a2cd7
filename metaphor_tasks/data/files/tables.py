"""Read users' tables in CSV, TSV, JSON Lines or xlsx format."""

import csv
import json
import logging
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice, product, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from metaphor_tasks.data.files.encoding import MAX_CHARACTERS, open_text, read_lines
from metaphor_tasks.data.files.rows import Row, normalize_column_name
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson")

type _Record = tuple[int, list[str] | str]  # A row's first line number, and its cells or an error.

_MAX_HEADER_INDEX = 20  # The number of non-blank rows that are searched for the header.
_MAX_UNPACKED_BYTES = 2_000_000_000
_MARKDOWN_SYNTAX = re.compile(r"(?P<fence>```\w*)|(?::?-{3,}+:?\s*){2,}")  # Or a header's rule.
# A spreadsheet quotes a TSV cell if it has a quotation mark or any delimiter.
_SAVED_CELL = r'(?:"[^",;\t\r\n]*+(?:""|[,;\t\r\n])(?:[^"]|"")*+"|[^"\t]*+)'
_SAVED_TSV_ROW = re.compile(rf'""|{_SAVED_CELL}(?:\t{_SAVED_CELL})*+')
_PARSE_ERRORS = (
    *(OSError, EOFError, BadZipFile, zlib.error, SyntaxError, ExpatError),
    *(AttributeError, LookupError, RuntimeError, TypeError, ValueError),
)
_TOO_LONG = f"over {MAX_CHARACTERS:,} characters long. Split it"
_JOINED_ROWS = "quotation marks join lines into one row, though each could be a row"


def read_table(
    path: str | Path,
    required: Sequence[str],
    on_error: Callable[[MetaphorError], None] | None = None,
    *,
    quoted: bool = True,
    encoding: str | None = None,
) -> Iterator[Row]:
    """Stream the non-blank rows of a table.

    Args:
        path: A JSON Lines file, an xlsx workbook or delimited text.
        required: The columns that the table must have. The header is the first row with all of
            them, so a title may stand above it.
        on_error: Receives the error of each malformed row, so that the other rows can be read.
        quoted: False for a format, such as MelBERT's, in which a quotation mark is always text.
        encoding: The encoding of a text file. By default it is detected.

    Raises:
        MetaphorError: If the file cannot be read or lacks a required column, or if a row is
            malformed and there is no `on_error`.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        rows = _read_json_rows(path, required, encoding)
    elif path.suffix.lower() == ".xlsx":
        rows = _build_rows(path, _read_sheets(path), required)
    else:
        rows = _build_rows(path, [("", _read_records(path, required, quoted, encoding))], required)
    for row in rows:
        if isinstance(row, Row):
            yield row
        elif on_error is None:
            raise row
        else:
            on_error(row)


def read_dataframe(path: str | Path, required: Sequence[str]) -> DataFrame:
    """Return the table at `path` as a DataFrame of strings, indexed by line number.

    An empty cell is ''. `required` and the errors are as in `read_table`. A regular
    comma-separated UTF-8 file is parsed by Arrow, which is much faster.
    """
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    from pyarrow import compute
    from pyarrow import csv as arrow_csv

    rows = read_table(path, required)
    if (first_row := next(rows, None)) is None:
        return pd.DataFrame(columns=list(required), dtype="str")
    names = list(first_row.cells)
    parsing = arrow_csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    conversion = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    with suppress(pa.ArrowInvalid, UnicodeDecodeError):
        table = arrow_csv.read_csv(first_row.path, None, parsing, conversion)
        if table.column_names == names and len(names) > 1:
            line_counts = 1 + np.sum([compute.count_substring(c, "\n") for c in table], axis=0)
            frame = table.to_pandas().set_axis(2 + line_counts.cumsum() - line_counts)
            return frame.loc[frame.ne("").any(axis=1)]
    line_numbers, cells = zip(*((row.line, row.cells) for row in (first_row, *rows)), strict=True)
    return pd.DataFrame(cells, line_numbers, dtype="str").fillna("")


def _read_json_rows(
    path: Path, required: Sequence[str], encoding: str | None
) -> Iterator[Row | MetaphorError]:
    with open_text(path, encoding) as file:
        for line_number, line in enumerate(read_lines(file), start=1):
            if line.isspace() or _MARKDOWN_SYNTAX.fullmatch(line.strip()):
                continue
            row = Row(path, line_number, {})
            try:
                row.cells.update(**json.loads(line))
            except ValueError, TypeError, RecursionError:
                cause = "not valid JSON Lines, which has one object a line"
                yield row.build_error(_TOO_LONG if len(line) > MAX_CHARACTERS else cause)
            else:
                missing = _find_missing_columns(required, row.cells)
                yield row.build_error(f"no key {_format_names(missing)}") if missing else row


def _build_rows(
    path: Path, sheets: Iterable[tuple[str, Iterator[_Record]]], required: Sequence[str]
) -> Iterator[Row | MetaphorError]:
    """Yield a `Row` or an error for each record below the header of each of `sheets`.

    `sheets` has each sheet's name and records, read from `path`. A sheet with no header that has
    the `required` columns is skipped. Raise `MetaphorError` if every sheet is skipped.
    """
    has_header, header_errors = False, []
    for sheet, all_records in sheets:
        records = ((Row(path, line, {}, sheet), cells) for line, cells in all_records)
        records = (record for record in records if "".join(record[1]).strip())
        if isinstance(header := _find_header(records, required), MetaphorError):
            header_errors.append(header)
            continue
        has_header, is_after_fence = has_header or bool(header), False
        for row, cells in records:
            if isinstance(cells, str):
                yield row.build_error(cells)
            elif syntax := _MARKDOWN_SYNTAX.fullmatch(" ".join(cells).strip()):
                is_after_fence = bool(syntax["fence"])
            elif is_after_fence:
                yield row.build_error("text follows the closing Markdown fence. Delete one of them")
            elif any(map(str.strip, cells[len(header) :])):
                hint = "Name every column, and in CSV quote a cell that contains the delimiter"
                yield row.build_error(f"{len(cells)} cells under a header of {len(header)}. {hint}")
            else:
                row.cells.update(zip_longest(header, cells[: len(header)], fillvalue=""))
                yield row
    if not has_header:
        raise MetaphorError("\n".join(map(str, header_errors)) or f"{path}: the file is empty.")
    for error in header_errors:
        logger.warning("%s That sheet is left out.", error)


def _find_header(
    records: Iterator[tuple[Row, list[str] | str]], required: Sequence[str]
) -> list[str] | MetaphorError:
    """Return the column names in the first of `records` that has all `required` columns.

    Return `[]` if there are no records. Return an error if a name is repeated or no record
    qualifies; it then describes the record with the fewest missing columns.
    """
    errors = []
    for row, cells in islice(records, _MAX_HEADER_INDEX):
        if isinstance(cells, str):
            errors.append((len(required), row.build_error(cells)))
        elif missing := _find_missing_columns(required, cells):
            cause = f"no column {_format_names(missing)}. The header has {_format_names(cells)}"
            errors.append((len(missing), row.build_error(cause)))
        else:
            while not cells[-1].strip():
                cells.pop()
            names = [cell.strip() or f"column {number}" for number, cell in enumerate(cells, 1)]
            ((key, count),) = Counter(map(normalize_column_name, names)).most_common(1)
            return row.build_error(f"column `{key[:40]}` is repeated") if count > 1 else names
    return min(errors, key=lambda error: error[0])[1] if errors else []


def _find_missing_columns(required: Iterable[str], names: Iterable[str]) -> list[str]:
    present = set(map(normalize_column_name, names))
    return [column for column in required if normalize_column_name(column) not in present]


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name[:40]}`" for name in islice(names, 20))


def _read_records(
    path: Path, required: Sequence[str], quoted: bool, encoding: str | None
) -> Iterator[_Record]:
    """Yield the line number and the cells, or an error message, of each row of the file at `path`.

    The `required` column names help to detect the delimiter. `quoted` enables CSV quoting, and
    `encoding` overrides detection. An unclosed quotation mark invalidates only its own row.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS + 1))
    with open_text(path, encoding) as file:
        delimiter, header, width = _detect_delimiter(read_lines(file), required)
        if quoted and delimiter == "\t" and not re.search(r'(?:^|\t)"', header):
            quoted = _is_tsv_quoted(path, read_lines(file), width)
        has_warned = False
        for line_number, lines, cells in _parse_rows(read_lines(file), delimiter, quoted):
            if not has_warned and (has_warned := _has_one_row_per_line(lines, delimiter, width)):
                logger.warning("%s, line %d: %s.", path, line_number, _JOINED_ROWS)
            yield (
                line_number,
                _split_unquoted_line(lines[0], delimiter, width) if cells is None else cells,
            )


def _detect_delimiter(lines: Iterator[str], required: Sequence[str]) -> tuple[str, str, int]:
    """Return the delimiter, the text and the cell count of the header among `lines`.

    The header is the line with the most `required` columns, then the most cells. The delimiter of a
    one-column file is the tab. `csv.Sniffer` is not used because it fails on a title line.
    """
    first_lines = list(islice(filter(str.strip, lines), _MAX_HEADER_INDEX)) or [""]
    scores = {}
    for delimiter, line in product("\t,;|", first_lines):
        (names,) = csv.reader([line], delimiter=delimiter)
        scores[delimiter, line, len(names)] = -len(_find_missing_columns(required, names))
    return max(scores, key=lambda candidate: (scores[candidate], candidate[2]))


def _is_tsv_quoted(path: Path, lines: Iterator[str], width: int) -> bool:
    """Return whether the TSV `lines` use `"` to quote cells, rather than as literal text.

    They do if at least half of the rows with a `"` follow a spreadsheet's quoting rules. Raise
    `MetaphorError`, naming `path`, for a tie if quotation marks join lines that could each be a row
    of `width` cells.
    """
    vote_balance, ambiguous_line_number = 0, 0
    for line_number, row_lines, _ in _parse_rows(lines, "\t", quoted=True):
        text = "".join(row_lines).rstrip("\r\n")
        if _has_one_row_per_line(row_lines, "\t", width):
            ambiguous_line_number = ambiguous_line_number or line_number
        elif '"' in text and len(text) <= MAX_CHARACTERS:
            vote_balance += 1 if _SAVED_TSV_ROW.fullmatch(text) else -1
    if ambiguous_line_number and not vote_balance:
        hint = "Save the table as CSV, xlsx or JSON Lines"
        raise MetaphorError(f"{path}, line {ambiguous_line_number}: {_JOINED_ROWS}. {hint}.")
    return vote_balance >= 0


def _has_one_row_per_line(lines: list[str], delimiter: str, width: int) -> bool:
    """Return whether there are several `lines`, and `delimiter` splits each into `width` cells."""
    pattern = "\t" if delimiter == "\t" else f"[{delimiter}](?! )"
    counts = (len(re.findall(pattern, line)) for line in lines if line.strip())
    return len(lines) > 1 and width > 1 and set(counts) == {width - 1}


def _parse_rows(
    lines: Iterator[str], delimiter: str, quoted: bool
) -> Iterator[tuple[int, list[str], list[str] | None]]:
    """Split `lines` at `delimiter`, and yield `(first line number, lines, cells)` for each row.

    `quoted` enables CSV quoting. `cells` is `None` for an invalid row.
    """
    line_number, retry_line = 1, ""
    while first_line := retry_line or next(lines, ""):
        consumed, cells = _parse_row(chain([first_line], lines), delimiter, quoted)
        # An unclosed quote may have consumed later lines. Only the last one can open a multi-line
        # cell: from any other, parsing would fail at the same position.
        retry_line = consumed.pop() if cells is None and len(consumed) > 1 else ""
        if retry_line:
            for offset, line in enumerate(consumed):
                yield line_number + offset, *_parse_row([line], delimiter, quoted)
        else:
            yield line_number, consumed, cells
        line_number += len(consumed)


def _parse_row(
    lines: Iterable[str], delimiter: str, quoted: bool
) -> tuple[list[str], list[str] | None]:
    """Return the lines that the first row of `lines` spans, and its cells split at `delimiter`.

    `quoted` enables CSV quoting. The cells are `None` if the row is invalid or too long.
    """
    consumed = []

    def iter_lines(size: int = 0) -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            if (size := size + len(line)) > MAX_CHARACTERS:
                return
            yield line

    rows = csv.reader(
        iter_lines(),
        delimiter=delimiter,
        quotechar='"' if quoted else None,
        skipinitialspace=delimiter != "\t",
        strict=True,
    )
    with suppress(csv.Error):
        return consumed, next(rows, None)
    return consumed, None


def _split_unquoted_line(line: str, delimiter: str, width: int) -> list[str] | str:
    """Return the `width` cells of `line` split at `delimiter` without quoting, or an error text."""
    if (cells := _parse_row([line], delimiter, quoted=False)[1]) is None:
        return _TOO_LONG
    is_ambiguous = any(cell.count('"') % 2 or re.fullmatch(r'\s*".*"\s*', cell) for cell in cells)
    if is_ambiguous or len(cells) != width:
        return "not valid CSV: a cell with a quotation mark must be quoted, and the mark doubled"
    return cells


def _read_sheets(path: Path) -> Iterator[tuple[str, Iterator[_Record]]]:
    """Yield the name ('' if it is the only one) and the records of each visible sheet at `path`."""
    from openpyxl import load_workbook  # python-calamine loads a whole sheet, and hides errors.

    with report_parse_errors(path, "an xlsx workbook"), ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise MetaphorError(f"{path}: the workbook unpacks to over 2 GB. Save it as CSV.")
        book = load_workbook(path, read_only=True)
        value_book = load_workbook(path, read_only=True, data_only=True)
    with closing(book), closing(value_book):
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                name = sheet.title if len(book.worksheets) > 1 else ""
                yield name, _read_sheet_records(path, sheet, value_book[sheet.title])
            else:
                logger.warning("%s, sheet `%s`: left out, as it is hidden.", path, sheet.title)


def _read_sheet_records(path: Path, formula_sheet: Any, value_sheet: Any) -> Iterator[_Record]:
    """Yield the line number and the cells, or an error message, of each row of one worksheet.

    `formula_sheet` is the worksheet loaded with formulas, and `value_sheet` is the same worksheet
    with their saved values. `path` names the workbook in errors.
    """
    from openpyxl.utils.escape import unescape  # A carriage return is stored as `_x000D_`.

    for sheet in (formula_sheet, value_sheet):
        sheet.reset_dimensions()  # Many programs record a size smaller than the sheet's.
    value_rows = enumerate(value_sheet.iter_rows(), start=1)
    with report_parse_errors(path, "an xlsx workbook"):
        for line, cells in enumerate(formula_sheet.iter_rows(), start=1):
            formula_indices = [index for index, cell in enumerate(cells) if cell.data_type == "f"]
            if formula_indices:
                cells = next(row for value_line, row in value_rows if value_line == line)
            # A formula whose saved value is the empty string has a text type, not the default `n`.
            results = (cells[index] for index in formula_indices)
            if unsaved := [c for c in results if c.value is None and c.data_type == "n"]:
                cause = f"cell {unsaved[0].coordinate} is a formula with no saved value"
                yield line, f"{cause}. Open the workbook in a spreadsheet, and save it"
            else:
                yield line, ["" if c.value is None else unescape(str(c.value)) for c in cells]


@contextmanager
def report_parse_errors(path: Path, file_type: str) -> Iterator[None]:
    """Convert a ZIP or XML error in the block to `MetaphorError` naming `path` and `file_type`."""
    try:
        yield
    except _PARSE_ERRORS as error:
        raise MetaphorError(f"{path}: cannot be opened as {file_type} ({error}).") from None
