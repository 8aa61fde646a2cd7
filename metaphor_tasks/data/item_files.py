"""Parse and validate a table of items from a user or from the starter set."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from metaphor_tasks.data.files.rows import Row, normalize_column_name
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.seeding import compute_stable_hash
from metaphor_tasks.data.word_forms import replace_combining_marks
from metaphor_tasks.errors import MetaphorError

Item = dict[str, Any]

MAX_CHARACTERS = 5_000
EXTRA_COLUMNS = "own_columns"  # The field of an item or document with a user's extra columns.


def read_items(
    path: str | Path,
    required: Sequence[str],
    parse_row: Callable[[Row], Item],
    may_be_empty: Sequence[str] = (),
) -> list[Item]:
    """Return one item per row of the table at `path`: `parse_row(row)`, an id and extra columns.

    The `required` columns must be filled in, and those in `may_be_empty` must exist. Raise
    `MetaphorError` if a column is missing, a row is invalid or repeated, or there is no row.
    """
    items, extra_cells, location_by_id = [], [], dict[str, str]()
    for row in read_table(path, [*required, *may_be_empty]):
        texts = get_texts(row, required)
        if empty_columns := [column for column, text in texts.items() if not text]:
            raise row.build_error(f"`{empty_columns[0]}` is empty")
        item, user_id = parse_row(row), row.get_optional_text("id")
        item_id = user_id or f"item-{compute_stable_hash(*texts.values(), item.get('start')):016x}"
        if location_by_id.setdefault(item_id, row.location) != row.location:
            subject = f"the id `{item_id}`" if user_id else "the item"
            raise row.build_error(f"{subject} is already on {location_by_id[item_id]}")
        items.append({"id": item_id, **item})
        extra_cells.append(_get_extra_cells(row, {"id", *required, *may_be_empty, *item}))
    if not items:
        raise MetaphorError(f"{path}: there are no items under the header.")
    if names := dict.fromkeys(name for cells in extra_cells for name in cells):
        for item, cells in zip(items, extra_cells, strict=True):
            item[EXTRA_COLUMNS] = {name: cells.get(name, "") for name in names}
    return items


def _get_extra_cells(row: Row, standard_columns: set[str]) -> dict[str, str]:
    return {
        normalize_column_name(name): text
        for name, cell in row.cells.items()
        if normalize_column_name(name) not in standard_columns and not isinstance(cell, list | dict)
        if (text := normalize_text(row.get_optional_text(name)))
    }


def read_sentences(
    path: str | Path, required: Sequence[str], optional: Sequence[str] = ()
) -> list[Item]:
    """Return the items at `path`, whose `required` and `optional` columns hold different sentences.

    Raise `MetaphorError` as `read_items` does, or if two sentences of a row are the same.
    """

    def parse_row(row: Row) -> Item:
        item = get_texts(row, required) | get_optional_texts(row, optional)
        check_distinct(row, *filter(item.get, item))
        return item

    return read_items(path, required, parse_row)


def check_distinct(row: Row, *columns: str) -> None:
    """Raise `MetaphorError` if two of the `columns` of `row` have the same text, ignoring case."""
    for first, second in combinations(columns, 2):
        if get_text(row, first).casefold() == get_text(row, second).casefold():
            raise row.build_error(f"`{first}` and `{second}` are the same")


def parse_mention(row: Row) -> Item:
    """Return the `sentence`, `word`, `start` (its offset), `genre` and `novelty` of `row`.

    Raise `MetaphorError` if `locate_word` fails, a text is too long or `novelty` is not a number.
    """
    word, start = locate_word(row, "sentence", get_text(row, "word"), "start")
    return {
        "sentence": get_text(row, "sentence"),
        "word": word,
        "start": start,
        "genre": get_optional_text(row, "genre").lower() or None,
        "novelty": row.parse_number("novelty"),
    }


def locate_word(row: Row, column: str, word: str, start_column: str) -> tuple[str, int]:
    """Find `word` in the sentence in `column` of `row`, and return its spelling and offset there.

    The offset is into the normalized sentence. The cell `start_column` may give the offset into the
    raw cell. Raise `MetaphorError` if `word` is absent, is not at that offset, or occurs several
    times while `start_column` is empty.
    """
    sentence, offset = get_text(row, column), row.parse_number(start_column)
    location = "the sentence" if column == "sentence" else f"`{column}`"
    if offset is not None:
        start = len(normalize_text(str(row.get_value(column))[: int(offset)] + "x")) - 1
        actual_word = sentence[start : start + len(word)]
        if offset < 0 or offset != int(offset) or actual_word.lower() != word.lower():
            raise row.build_error(
                f"`{word}` is not at `{start_column}` {row.text(start_column)} of {location} "
                "(count characters from 0)"
            )
        return actual_word, start
    pattern = rf"(?<!\w){re.escape(replace_combining_marks(word))}(?!\w)"
    text = replace_combining_marks(sentence)
    matches = list(re.finditer(pattern, text)) or list(re.finditer(pattern, text, re.I))
    if not matches:
        raise row.build_error(f"`{word}` is not a word of {location}")
    if len(matches) > 1:
        offsets = " or ".join(str(match.start()) for match in matches)
        raise row.build_error(
            f"`{word}` occurs {len(matches)} times; set `{start_column}` to {offsets}"
        )
    return sentence[slice(*matches[0].span())], matches[0].start()


def parse_list(row: Row, column: str, separator: str) -> list[str]:
    """Return the non-empty texts in `column` of `row`. Raise `MetaphorError` for a malformed list.

    The cell is a JSON, pandas or R list, or else text that is split at the regex `separator`.
    """
    if (entries := row.parse_strings(column)) is None:
        entries = re.split(separator, row.get_optional_text(column))
    return [normalize_text(entry) for entry in entries if entry.strip()]


def get_text(row: Row, column: str) -> str:
    """Return the normalized text in `column` of `row`. Raise `MetaphorError` if it is too long."""
    if len(text := row.text(column)) > MAX_CHARACTERS:
        raise row.build_error(f"`{column}` is longer than {MAX_CHARACTERS:,} characters")
    return normalize_text(text)


def get_optional_text(row: Row, column: str) -> str:
    """Return `get_text(row, column)`, or '' if the cell is a missing-value marker such as `NA`."""
    return get_text(row, column) if row.get_optional_text(column) else ""


def get_texts(row: Row, columns: Iterable[str]) -> Item:
    """Return `get_text(row, column)` for each of `columns`, by column name."""
    return {column: get_text(row, column) for column in columns}


def get_optional_texts(row: Row, columns: Iterable[str]) -> Item:
    """Return `get_texts(row, columns)`, with None for an empty or missing value."""
    return {column: get_optional_text(row, column) or None for column in columns}


def normalize_text(text: str) -> str:
    """Return `text` in NFC, with each run of whitespace replaced by one space."""
    return " ".join(unicodedata.normalize("NFC", text).split())
