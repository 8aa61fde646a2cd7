"""Read a user's labelled words, as a table, in MelBERT's format, or as tagged output."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from metaphor_models.analysis.tag_files import is_tag_file
from metaphor_models.analysis.training_labels import read_word_labels
from metaphor_models.text.rendering import clean_word
from metaphor_models.text.splitting import Sentence, split_words
from metaphor_tasks.data.files.encoding import MAX_CHARACTERS, open_text
from metaphor_tasks.data.files.rows import Row, normalize_column_name
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.errors import MetaphorError

_LABELS = {
    **dict.fromkeys(("true", "yes", "metaphor"), 1),
    **dict.fromkeys(("false", "no", "literal"), 0),
}
# A cell with quotes, as pandas escapes it. A tokenized sentence never has adjacent quotes.
_CSV_QUOTED = re.compile(r'"((?:[^"]*+"")++[^"]*+)"')


def read_labelled_words(path: Path) -> list[Sentence]:
    """Return the sentences of the labelled file at `path`.

    A table has one row per labelled word, and other words are unlabelled. In a review sheet, or
    other output of `metaphor tag`, words without a row are literal. Raise `MetaphorError` if a row
    is invalid or the file has no labelled rows.
    """
    if is_tag_file(path):
        if not (sentences := list(read_word_labels(path))):
            raise MetaphorError(f"{path}: there are no labelled words.")
        return sentences
    annotations: dict[tuple[str, tuple[str, ...]], tuple[dict[int, int], dict[int, str]]] = {}
    for row in _read_rows(path.expanduser()):
        locate = find_word if row.get_value("w_index") is None else _find_indexed_word
        text_id, words, positions = locate(row)
        label = _parse_label(row)
        labels, tags = annotations.setdefault((text_id, tuple(words)), ({}, {}))
        for position in positions:
            if labels.setdefault(position, label) != label:
                raise row.build_error(f"an earlier row gives {words[position]!r} the other label")
            if row.get_optional_text("pos"):
                tags[position] = row.get_optional_text("pos").upper()
    if not annotations:
        raise MetaphorError(f"{path}: there are no labelled rows.")
    return [
        Sentence(words, labels, tags, text_id or " ".join(words))
        for (text_id, words), (labels, tags) in annotations.items()
    ]


def _read_rows(path: Path) -> Iterator[Row]:
    """Return the rows of the table at `path`. In MelBERT's TSV format, quotes are literal."""
    header = ""
    if path.suffix.lower() != ".xlsx":
        with open_text(path) as file:
            header = file.readline(MAX_CHARACTERS)
    is_melbert_format = "w_index" in map(normalize_column_name, header.split("\t"))
    return read_table(path, ["sentence", "label"], quoted=not is_melbert_format)


def _parse_label(row: Row) -> int:
    text = row.text("label")
    if text.lower() in _LABELS:
        return _LABELS[text.lower()]
    with suppress(MetaphorError):  # The error below is more specific.
        if (number := row.parse_number("label")) in (0, 1):
            return int(number == 1)
    raise row.build_error(f"`label` must be 1 (metaphor) or 0, not {text[:40]!r}")


def _find_indexed_word(row: Row) -> tuple[str, list[str], range]:
    """Return the text id, the words and the index range of `w_index` for a MelBERT-format `row`."""
    quoted = _CSV_QUOTED.fullmatch(sentence := row.text("sentence"))
    words = (quoted[1].replace('""', '"') if quoted else sentence).split()
    position = _parse_integer(row, "w_index", range(len(words)))
    return row.get_optional_text("index").rpartition(" ")[0], words, range(position, position + 1)


def find_word(row: Row) -> tuple[str, list[str], range]:
    """Return the text id of `row`, its sentence's words, and the indices of its `word`.

    Raise `MetaphorError` if `word` is missing, is not in the sentence, or is ambiguous.
    """
    words = [word.text for word in split_words(row.text("sentence"))]
    forms = [clean_word(word).casefold() for word in words]
    query = [clean_word(word.text).casefold() for word in split_words(row.text("word"))]
    if not query:
        raise row.build_error("no `word`. Name the labelled word in that column")
    starts = [index for index in range(len(forms)) if forms[index : index + len(query)] == query]
    quoted_word = repr(row.text("word")[:40])
    if not starts:
        raise row.build_error(f"{quoted_word} is not a whole word of the sentence")
    if row.get_optional_text("occurrence"):
        starts = [starts[_parse_integer(row, "occurrence", range(1, len(starts) + 1)) - 1]]
    if len(starts) > 1:
        raise row.build_error(
            f"{quoted_word} occurs {len(starts)} times. Say which in a column `occurrence`"
        )
    return row.get_optional_text("text_id"), words, range(starts[0], starts[0] + len(query))


def _parse_integer(row: Row, column: str, allowed: range) -> int:
    number = row.parse_number(column)
    if number is None or not number.is_integer() or int(number) not in allowed:
        quoted_value = repr(row.text(column)[:40])
        raise row.build_error(
            f"`{column}` must be from {allowed.start} to {allowed.stop - 1}, not {quoted_value}"
        )
    return int(number)
