"""Normalize typography, footnote marks and HTML markup, keeping a map to the original offsets."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator

from metaphor_models.text.word_list import is_in_word_list

_Span = tuple[int, int]

# One-to-one, which preserves offsets: full-width forms, hyphens and the modifier apostrophe.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("‐‑ʼ", "--’")
_INVISIBLE = re.compile(
    r"(?<=\w)(?:\u00ad\s++|¬[^\S\r\n]*+[\r\n]\s*+)(?=\w)"  # A break at a soft hyphen, or in OCR.
    r"|\x1b\[[\d;]{0,32}m"  # A terminal's colour code.
    r"|[\x00-\x08\x0e-\x1b\x7f\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\ufe00-\ufe0f\ufeff\ufffe\U000e0000-\U000e007f]"
)
LETTER = r"(?:[^\W_]|[\u0300-\u036f])"
_HYPHEN_AND_GAP = re.compile(rf"-(?<={LETTER}-)(\s++)(?=({LETTER}++))")
_LAST_PIECE = re.compile(rf"(?<!{LETTER}){LETTER}++\Z")
_ONE_LINE_END = re.compile(r"[^\S\r\n]*(?:\r\n?|\n)[^\S\r\n\f]*")
_MAX_PIECE_LENGTH = 40
_AFTER_SUSPENDED_HYPHEN = {"and", "or", "to"}  # pre- and post-war

_SUPERSCRIPT = "[⁰¹²³⁴⁵⁶⁷⁸⁹]"
_AFTER_STOP = r"""(?: (?<=[^.][.!?]) | (?<=[.!?]["'’”)]) )"""
_NOTE_MARK = re.compile(
    rf"""
    (?=[\[*†‡]|{_SUPERSCRIPT})  # For speed.
    (?:
        (?: (?<=\S) | (?<=\S[ \u00a0]) )
        (?: {_SUPERSCRIPT}++ (?:[,˒⁻–]{_SUPERSCRIPT}++)*+
          | \[ \^? \d{{1,3}} (?:[,;–-][ ]?\d{{1,3}})*+ \] )
      | {_SUPERSCRIPT}{{1,3}}+ (?=[^\W\d_])  # At the start of the note itself.
      | (?<=\S) (?: [†‡] | \[ (?:citation[ ]needed | (?:note|nb|n)[ ]\d{{1,3}}) \] )
      | (?: {_AFTER_STOP} | (?<=\]) ) (?: \[[a-z]\](?!\w) | \*{{1,3}}(?!\S) )  # Not `soar[s]`.
    )
    """,
    re.VERBOSE,
)
# Scraped text often keeps these tags. A comparison such as `a <b and c> d` matches none of them.
_HTML_TAG = re.compile(
    r"""</? (?: (?P<block>p|div|li|[uo]l|h[1-6r]|blockquote) | (?P<line>br)
              | [abisu]|em|strong|span|font|img|su[bp] )
        (?: \s++ [\w:-]++ = (?:"[^"<>]*+" | '[^'<>]*+' | [^\s<>"']++) )*+ \s*+ /? >""",
    re.VERBOSE | re.IGNORECASE,
)
_CHARACTER_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,31});", re.ASCII)


def normalize_text(text: str) -> tuple[str, Callable[[int], int]]:
    """Return a normalized `text`, and a function from its offsets to the original offsets.

    Words hyphenated at a line end are joined, invisible characters are removed, full-width forms
    become ASCII, and HTML character references are decoded.
    """
    translated = _CHARACTER_REFERENCE.sub(_decode_reference, text).translate(_TO_ASCII)
    invisible_spans = (match.span() for match in _INVISIBLE.finditer(translated))
    visible, map_to_text = _delete_spans(translated, invisible_spans)
    joined, map_to_visible = _delete_spans(visible, _find_word_breaks(visible))
    return joined, lambda offset: map_to_text(map_to_visible(offset))


def _decode_reference(reference: re.Match[str]) -> str:
    """Return the character of `reference`, padded to the same length with invisible characters."""
    decoded = html.unescape(reference[0])
    return decoded.ljust(len(reference[0]), "\u200b") if len(decoded) == 1 else reference[0]


def find_character_end(text: str, offset: int) -> int:
    """Return the end offset of the character or decodable HTML reference at `offset` of `text`."""
    reference = _CHARACTER_REFERENCE.match(text, offset)
    if reference and _decode_reference(reference) != reference[0]:
        return reference.end()
    return offset + 1


def normalize_spelling(word: str) -> str:
    """Return `word` without breaks, invisible characters, combining accents or ligatures."""
    if word.isascii() and word.isalnum():
        return word
    return _normalize_letters(normalize_text(word)[0])


def _normalize_letters(word: str) -> str:
    # Only letters, since NFKC would also decompose an ellipsis or `½`.
    letters = (unicodedata.normalize("NFKC", char) if char.isalpha() else char for char in word)
    return unicodedata.normalize("NFC", "".join(letters))


def _find_word_breaks(text: str) -> Iterator[_Span]:
    """Yield the spans to delete from `text` to join words that are hyphenated across a break.

    A span covers the hyphen and the white space after it. In a compound, the hyphen is kept.
    """
    for match in _HYPHEN_AND_GAP.finditer(text):
        hyphen = match.start()
        piece = _LAST_PIECE.search(text, max(0, hyphen - _MAX_PIECE_LENGTH), hyphen)
        if not piece:
            continue
        left, right = _normalize_letters(piece[0]), _normalize_letters(match[2])
        joined = left + right
        may_be_one_word = joined.isalpha() and (right.islower() or joined.isupper())
        if may_be_one_word and is_in_word_list(joined):
            yield match.span()
        elif _ONE_LINE_END.fullmatch(match[1]) and right.lower() not in _AFTER_SUSPENDED_HYPHEN:
            is_compound = not may_be_one_word or (is_in_word_list(left) and is_in_word_list(right))
            yield match.span(1) if is_compound else match.span()


def _delete_spans(text: str, spans: Iterable[_Span]) -> tuple[str, Callable[[int], int]]:
    """Return `text` without `spans`, and a function from the new offsets to the original ones."""
    parts, cut_offsets, removed_totals, position = [], [], [0], 0
    for start, end in spans:
        parts.append(text[position:start])
        cut_offsets.append(start - removed_totals[-1])
        removed_totals.append(removed_totals[-1] + end - start)
        position = end
    parts.append(text[position:])
    return "".join(parts), lambda offset: offset + removed_totals[bisect_right(cut_offsets, offset)]


def mask_markup(text: str) -> str:
    """Return `text` with HTML tags and footnote marks (`²`, `[1]`) replaced by white space."""

    def mask_tag(tag: re.Match[str]) -> str:
        return ("\n\n" if tag["block"] else "\n" if tag["line"] else "").ljust(len(tag[0]))

    return _HTML_TAG.sub(mask_tag, _NOTE_MARK.sub(lambda mark: " " * len(mark[0]), text))
