"""Read the answers in a table that a person (a *reader*) filled in, and check its rows.

The *key* of such a sheet has the cells that were written before it was filled in.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from metaphor_tasks.data.files.formatting import unescape_cell
from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.errors import MetaphorError

_NON_LATIN_LETTERS = "\u0370-\u1dff\u3040-\ud7ff"
READER_COLUMN = "reader"


class Answer(StrEnum):
    """An answer to a yes/no question."""

    YES = "yes"
    NO = "no"
    UNSURE = "unsure"


_ANSWERS_BY_SPELLING = {
    **dict.fromkeys(("yes", "y", "1", "true", "t", "accept", "metaphor"), Answer.YES),
    **dict.fromkeys(("no", "n", "0", "false", "f", "reject", "literal"), Answer.NO),
    **dict.fromkeys(("unsure", "?"), Answer.UNSURE),
}
_INTEGER_AS_DECIMAL = re.compile(r"(\d+)[.,]00?")  # pandas saves a column with blanks as floats.


def parse_answer(text: str) -> Answer | None:
    """Return the `Answer` for `text` in `_ANSWERS_BY_SPELLING`, or None if it is not there.

    Case, a final `.` or `!`, and zero decimals (`1.0`) are ignored.
    """
    return _ANSWERS_BY_SPELLING.get(_strip_zero_decimals(text.strip().rstrip(".!")).casefold())


def get_reader_name(row: Row) -> str:
    """Return the `reader` cell of `row`, or the file's path if that cell is empty or absent."""
    return row.get_optional_text(READER_COLUMN) or str(row.path)


@dataclass
class AnswerReader:
    """Parses answer cells, and records by reader the ones that cannot be parsed.

    `expected` describes the valid answers in messages. If `strict` is set, an invalid answer raises
    `MetaphorError`. Otherwise its text is added to `unparsed_answers`, under the reader's name.
    """

    expected: str = "yes, no, ? or empty"
    strict: bool = False
    unparsed_answers: dict[str, list[str]] = field(default_factory=dict)

    def read_answer[T](self, row: Row, column: str, parse: Callable[[str], T | None]) -> T | None:
        """Return `parse(text)` for the cell `column` of `row`, or `None` if it is empty or `NA`.

        `parse` returns `None` for invalid text. That raises `MetaphorError` if `strict` is set, and
        otherwise is recorded and returns `None`.
        """
        if not (text := unescape_cell(row.get_optional_text(column))):
            return None
        if (answer := parse(text)) is None:
            if self.strict:
                raise row.build_error(f"`{column}` must be {self.expected}, not {text[:40]!r}")
            self.unparsed_answers.setdefault(get_reader_name(row), []).append(text)
        return answer

    def format_unread_counts(self) -> list[str]:
        """Return one sentence for each reader who has answers that could not be parsed."""
        return [
            f"{reader}: {len(texts):,} answer(s) could not be read, such as {texts[0][:40]!r}."
            for reader, texts in self.unparsed_answers.items()
        ]


def match_rows_to_key(
    path: Path, rows: Iterable[Row], id_column: str, key: Mapping[str, Mapping[str, str | None]]
) -> Iterator[tuple[str, Row]]:
    """Yield the `id_column` value and the row for each of `rows`, from the sheet at `path`.

    `key` has the blank sheet's cells, by id and column. Rows may be reordered, missing or
    duplicated, and cells may be emptied. An exact duplicate is yielded once.

    Raises:
        MetaphorError: If the sheet has no rows, an id is not in `key`, a cell differs from the
            key's, or one reader has two different rows for one id.
    """
    rows_by_item: dict[tuple[str, str], Row] = {}
    for row in rows:
        item_id = _strip_zero_decimals(row.text(id_column))
        if item_id not in key:
            raise row.build_error(f"`{id_column}` is {item_id!r}, which is not in the sheet's key")
        for column, expected in key[item_id].items():
            if not _is_same_text(actual := row.get_optional_text(column), expected or ""):
                raise row.build_error(
                    f"`{column}` does not match the key: {id_column} {item_id} has "
                    f"{(expected or '')[:60]!r}, not {actual[:60]!r}. Restore `{id_column}` if the "
                    "rows were renumbered, and sort whole rows only"
                )
        first_row = rows_by_item.setdefault((item_id, get_reader_name(row)), row)
        if first_row is row:
            yield item_id, row
        elif first_row.cells != row.cells:
            raise row.build_error(
                f"{id_column} {item_id} already has a different row, on line {first_row.line}. "
                f"Delete one, or name each row's reader in a column `{READER_COLUMN}`"
            )
    if not rows_by_item:
        raise MetaphorError(f"{path} has a header and no rows.")


def _strip_zero_decimals(text: str) -> str:
    return match[1] if (match := _INTEGER_AS_DECIMAL.fullmatch(text)) else text


def _is_same_text(actual: str, expected: str) -> bool:
    """Return whether `actual` is empty, or is `expected` as a spreadsheet may have changed it."""
    if actual in ("", expected):
        return True
    if re.fullmatch(r"\S*\d\S*", expected):  # `3-4` is saved as a date, and `1,000` as `1000`.
        return any(map(str.isdigit, actual))
    forms = (unicodedata.normalize("NFC", text).lower() for text in (actual, expected))
    # A code page garbles other scripts into Latin letters or `?`. Compare them if they survived.
    letters = _NON_LATIN_LETTERS if re.search(f"[{_NON_LATIN_LETTERS}]", actual) else ""
    return len({re.sub(f"[^a-z0-9{letters}]", "", form) for form in forms}) == 1
