"""Texts in which metaphors are marked as spans, which may be whole phrases."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from metaphor_models.text.splitting import Sentence, Word, split_sentences
from metaphor_tasks.data.corpora.tagger_evaluation import load_film_reviews
from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.errors import MetaphorError

Span = tuple[int, int]

_TAG = re.compile(r"<\s*(/?)\s*metaphor\s*>", re.IGNORECASE)


@dataclass(frozen=True)
class MarkedText:
    """A text whose metaphors are the `spans` of `text[start:end]`. The rest is literal."""

    id: str
    text: str
    spans: list[Span]

    def iter_sentences(self) -> Iterator[tuple[list[Word], Sentence]]:
        """Yield each sentence's words and labels. A word that overlaps a span is a metaphor."""
        is_marked = np.zeros(len(self.text), dtype=bool)
        for start, end in self.spans:
            is_marked[start:end] = True
        for words in split_sentences(self.text):
            labels = {
                index: int(is_marked[word.start : word.end].any())
                for index, word in enumerate(words)
                if not word.is_punctuation
            }
            yield words, Sentence([word.text for word in words], labels, text_id=self.id)


def convert_to_sentences(texts: Iterable[MarkedText]) -> list[Sentence]:
    """Return the sentences of `texts`, with a label on each word."""
    return [sentence for text in texts for _, sentence in text.iter_sentences()]


def load_marked_reviews(data: str | Path | None) -> list[MarkedText]:
    """Return the annotated film reviews of Fuoli et al. (2025) from the directory `data`."""
    return [
        MarkedText(row["id"], row["text"], [(span["start"], span["end"]) for span in row["spans"]])
        for row in load_film_reviews(data)
    ]


def has_spans(path: Path) -> bool:
    """Return whether `path` is a table of texts, rather than labelled words or tagged output."""
    with suppress(MetaphorError):  # `read_labelled_words` reports the error later.
        for row in read_table(path, ["text"], on_error=lambda _: None):
            return row.get_value("sentence") is None and row.get_value("metaphors") is None
    return False


def read_spans(path: Path) -> list[MarkedText]:
    """Return the texts of the table at `path`, marked by `<metaphor>` tags or a column `spans`.

    Raise `MetaphorError` if a row is invalid or no metaphor is marked.
    """
    texts = [_parse_row(row) for row in read_table(path, ["text"])]
    if not any(text.spans for text in texts):
        raise MetaphorError(
            f"{path}: no metaphor is marked. Put <metaphor> and </metaphor> around each one in "
            "`text`, or give their offsets in a column `spans`."
        )
    return texts


def _parse_row(row: Row) -> MarkedText:
    row.text("text")  # Raises if the cell is not text.
    text = str(row.get_value("text") or "")  # Not stripped, to preserve offsets.
    if not isinstance(row.get_value("spans"), list) and not row.get_optional_text("spans"):
        return MarkedText(row.location, *_parse_tags(row, text))
    if _TAG.search(text):
        raise row.build_error("there are both `spans` and <metaphor> tags. Keep one of the two")
    return MarkedText(row.location, text, sorted(_parse_offsets(row, text)))


def _parse_tags(row: Row, markup: str) -> tuple[str, list[Span]]:
    text, *rest = _TAG.split(markup)
    if rest[::2] != ["", "/"] * (len(rest) // 4):
        raise row.build_error("each <metaphor> needs its </metaphor> before the next one")
    spans = []
    for span_text, following_text in zip(rest[1::4], rest[3::4], strict=True):
        spans.append((len(text), len(text) + len(span_text)))
        text += span_text + following_text
    return text, spans


def _parse_offsets(row: Row, text: str) -> set[Span]:
    value: Any = row.get_value("spans")
    try:
        spans = {
            (span["start"], span["end"]) if isinstance(span, dict) else (span[0], span[1])
            for span in (value if isinstance(value, list) else json.loads(value))
        }
    except ValueError, TypeError, LookupError, RecursionError:
        raise row.build_error(
            "`spans` must be a list of offsets, such as [[8, 15], [20, 27]]"
        ) from None
    for start, end in spans:
        if not (type(start) is type(end) is int and 0 <= start < end <= len(text)):
            raise row.build_error(
                f"{start!r} to {end!r} is not a span of a text of {len(text)} characters"
            )
        inner_offsets = (offset for offset in (start, end) if 0 < offset < len(text))
        if any(text[offset - 1 : offset + 1].isalnum() for offset in inner_offsets):
            raise row.build_error(
                f"the span {start} to {end}, {text[start:end][:40]!r}, splits a word. Offsets "
                "count characters from 0, and only JSON Lines preserves a text's white space"
            )
    return spans
