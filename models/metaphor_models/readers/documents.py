"""The document that every reader returns, and the limits and rules that the readers share."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from metaphor_models.text.splitting import Word, split_sentences
from metaphor_models.text.word_list import is_common_word
from metaphor_tasks.data.files.encoding import MAX_CHARACTERS, open_text
from metaphor_tasks.errors import MetaphorError

ENGLISH = "en"
MAX_MARKUP_SIZE = 50_000_000  # In bytes or characters.

_MAX_TAG_COUNT = 1_000_000
_NOTE_MARK = re.compile(r"\d{1,3}(?:[,–-] ?\d{1,3})*|(?:\[[^\[\]]{1,30}\])+|[*†‡]+")
_EXPONENT_BASE = re.compile(r"(?:(?<!\w)(?:10|[b-z])(?<!['’].)|(?<![^\W\d])(?:[ckm]?m|ft))\Z")
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SAMPLE_LENGTH = 600  # In characters, from each of the start, the middle and the end of a text.
_MIN_LETTER_COUNT = 12
_MIN_ENGLISH_PROBABILITY = 0.001
_ENGLISH_MARKERS = {"the", "and", "of", "that", "with", "this", "it", "you", "have", "from"}
_ENGLISH_CODES = (ENGLISH, "pcm")  # Casual English is often classified as Nigerian Pidgin.
_NO_LANGUAGE = "zxx"


class ExtractedText(NamedTuple):
    """A file's text: `full` has all of it, and `main` omits menus, page numbers and the like."""

    main: str
    full: str


@dataclass(frozen=True)
class Document:
    """One text to tag.

    Attributes:
        id: The document's name, which need not be unique.
        text: The text, to which all offsets refer.
        columns: The other cells of its table row, or its attributes in a corpus file.
        omitted_word_count: The number of words that the reader omitted, as in menus and headers.
        source: The original lines and tokens, for a CoNLL-U or vertical file.
    """

    id: str
    text: str
    columns: dict[str, Any] = field(default_factory=dict)
    omitted_word_count: int = 0
    source: TokenizedSource | None = None

    @cached_property
    def sentences(self) -> list[list[Word]]:
        """The sentences of `source` if it is set, else the result of `split_sentences`."""
        return self.source.sentences if self.source else list(split_sentences(self.text))

    @cached_property
    def word_count(self) -> int:
        """The number of words, excluding punctuation."""
        return sum(not word.is_punctuation for words in self.sentences for word in words)

    @cached_property
    def language(self) -> str:
        """The ISO 639 code of the text's language: `en`, unless it is clearly another."""
        if len(text := self.text) > 3 * _SAMPLE_LENGTH:
            starts = (0, len(text) // 2, len(text) - _SAMPLE_LENGTH)
            text = " ".join(text[start : start + _SAMPLE_LENGTH] for start in starts)
        # Plainly English text needs no classifier, which takes half a second to load.
        words = text.lower().split()
        if (
            sum(word in _ENGLISH_MARKERS for word in words) >= 0.1 * len(words)
            or sum(map(str.isalpha, text)) < _MIN_LETTER_COUNT
            or (text.isascii() and all(map(is_common_word, re.findall(r"\w+", text))))
        ):
            return ENGLISH
        ranking = _load_language_classifier().rank(text.lower())
        probability = sum(value for code, value in ranking if code in _ENGLISH_CODES)
        is_english = probability >= _MIN_ENGLISH_PROBABILITY or ranking[0][0] == _NO_LANGUAGE
        return ENGLISH if is_english else str(ranking[0][0])


@dataclass
class TokenizedSource:
    """A document's `lines` in a corpus file, its `sentences`, and each token's index in `lines`."""

    lines: list[str] = field(default_factory=list)
    sentences: list[list[Word]] = field(default_factory=list)
    token_line_indexes: list[int] = field(default_factory=list)


@cache
def _load_language_classifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def read_text(path: Path, encoding: str | None) -> str:
    """Return the text at `path`, decoded as `encoding` or, if that is `None`, a detected one.

    Raise `MetaphorError` if the file does not decode, or exceeds `MAX_CHARACTERS`.
    """
    # No encoding has over four bytes a character, so a far larger file is refused unread.
    check_text_length(path, path.stat().st_size // 4 - 1)
    with open_text(path, encoding) as file:
        check_text_length(path, len(text := file.read(MAX_CHARACTERS + 1)))
    return text


def check_text_length(name: object, character_count: int) -> None:
    """Raise `MetaphorError` naming the document `name` if `character_count > MAX_CHARACTERS`."""
    if character_count > MAX_CHARACTERS:
        raise MetaphorError(f"{name}: a document may have {MAX_CHARACTERS:,} characters. Split it.")


def check_markup_size(path: Path, size: int, markup: bytes = b"") -> None:
    """Raise `MetaphorError` for `path` if `size`, or the tag count of `markup`, is too large."""
    if size > MAX_MARKUP_SIZE or markup.count(b"<") - markup.count(b"</") > _MAX_TAG_COUNT:
        limits = f"{MAX_MARKUP_SIZE // 10**6} MB of markup, with {_MAX_TAG_COUNT:,} tags"
        raise MetaphorError(f"{path}: a document may have {limits}. Split it, or save it as text.")


def convert_superscript(text: str, preceding_text: str) -> str:
    """Return the superscript `text` as plain text, or '' if it is a footnote mark.

    Digits become an exponent if `preceding_text` ends in a unit or variable, as in `km²`.
    """
    if not _NOTE_MARK.fullmatch(mark := text.strip()):
        return text
    is_exponent = mark.isdigit() and _EXPONENT_BASE.search(preceding_text[-4:])
    return text.replace(mark, mark.translate(_SUPERSCRIPT_DIGITS) if is_exponent else "")
