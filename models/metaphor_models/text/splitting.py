"""Split text into sentences and words with offsets, as the VU Amsterdam Metaphor Corpus does."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from metaphor_models.text.rendering import is_headline, is_minor_word
from metaphor_models.text.typography import (
    LETTER,
    find_character_end,
    mask_markup,
    normalize_spelling,
    normalize_text,
)
from metaphor_models.text.word_list import is_non_name_word, parse_word_set

MAX_SENTENCE_WORDS = 1000  # Longer sentences are split, which bounds memory use.

_TOKEN = re.compile(
    rf"""
      (?i:https?://|www\.)[^\s<>"“”]*[^\s<>"“”'’.,;:!?)\]]
    | [^\W_][\w.+%-]{{0,63}}+@[\w-]++(?:\.[\w-]++)++                      # ann.lee@example.org
    | (?<!\w)@[^\W\d]\w*+(?:[.@-]\w++)*+                                  # @ann_lee
    | (?:[^\W\d_]\.){{2,8}}+(?!{LETTER})                                  # e.g.  U.S.A.
    | (?i:(?:ph|ll|ed|[bmd])\.(?:sc|phil|ed|[bdm])\.)(?!{LETTER})         # Ph.D.
    | (?i:['’](?:s|re|ve|ll|m|d|em))(?!{LETTER}|['’])
    | (?P<word>[$£€]?{LETTER}++(?:(?:[-/&'’]|(?<=\d)[.,:–](?=\d)){LETTER}++)*+(?:(?<=\d)%)?)
      (?P<stop>\.(?!\.|[^\W\d]))?
    | \.{{2,}} | -{{2,}} | \S
    """,
    re.VERBOSE,
)
_CLITICS = re.compile(r"(?:n['’]t|['’](?:s|re|ve|ll|m|d))\Z", re.IGNORECASE)
_FUSED = {"cannot": 3, "gonna": 3, "wanna": 3, "gotta": 3}
_UNSPLIT = {"let's", "let’s"}
_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r(?!\n)|[\f\u2029]")
_TERMINATORS = set(".!?")
_CLOSERS = set("\"'’”)]")
_NEVER_INITIAL = set("’”).!?")
_ABBREVIATION = re.compile(r"\w\.\Z")
_MAX_HEADLINE_WORDS, _MAX_LINE_LENGTH = 30, 100

# Abbreviations, in lower case and without their final period.
_NEVER_FINAL = parse_word_set(
    "mr mrs messrs mme mlle e.g i.e eg ie cf v vs viz approx incl excl esp"
)
_BEFORE_NAMES = parse_word_set("""
    ms dr drs prof st mt ft fr gen gov sen rep rev hon rt pres supt insp det
    sgt cpl pvt lt col maj capt cmdr adm brig
""")
_AFTER_NAMES = parse_word_set("""
    inc ltd co corp bros plc llc pty mfg assn assoc dept univ inst govt intl natl jr sr esq
    ave blvd rd etc al ibid eds misc avg lb lbs oz sq hr hrs yr yrs mins
""")
# Many of these are words as well, so they count only before a number.
_BEFORE_NUMBERS = parse_word_set("""
    no nos nr art arts sec sect ch chap fig figs vol vols p pp para paras eq eqs tab ref refs
    pl pt op ex ed ep ver tel ext apt rm c ca est max min rs
    jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat sun
""")
# Capitalized, these start a sentence, and almost never continue a name or a title.
_SENTENCE_OPENERS = parse_word_set("""
    The A An This That These Those There Here I You He She It We They My Your His Her Its Our Their
    But However Yet Then Thus Meanwhile Although Though If When What Why How
""")
_NUMBER = re.compile(r"\s*(?:[$£€#]?\d|[A-Z]\.?\d|(?:[IVX]{2,5}|[VX])\b)")
_SENTENCE_CONTINUATION = re.compile(r"[,;:]|\s+[a-z]")
_CAPITAL = re.compile(r"\s[A-Z]")
_NEXT_WORDS = re.compile(r"""["'’”)\]]{0,4}\s+["'‘“(\[]{0,4}(\w++)(\.)?(?:\s+([a-z]\w*))?""")
_NO_VOWEL = re.compile(r"[b-df-hj-np-tv-xz]{2,}")
_MAX_UNLISTED_LENGTH = 6


@dataclass(frozen=True)
class Sentence:
    """A tokenized sentence with optional annotations.

    Attributes:
        labels: By word index, 1 for a metaphor and 0 for a literal word. It may have gaps.
        pos: By word index, the universal part-of-speech tag. It may have gaps.
    """

    words: Sequence[str]
    labels: Mapping[int, int] = field(default_factory=dict)
    pos: Mapping[int, str] = field(default_factory=dict)
    text_id: str = ""
    genre: str = ""

    @property
    def targets(self) -> Sequence[int]:
        """The word indices to score: the labelled ones, or all if there are no labels."""
        return sorted(self.labels) or range(len(self.words))

    def select_labels(self, indices: Iterable[int]) -> Sentence:
        """Return a copy with only the labels of the words at `indices`."""
        return replace(self, labels={index: self.labels[index] for index in indices})


class Word(NamedTuple):
    """A word or a punctuation mark, at `text[start:end]` of its document."""

    text: str
    start: int
    end: int

    @property
    def is_punctuation(self) -> bool:
        """Whether the token has no letter or digit. Such tokens are never tagged or counted."""
        return not is_word(self.text)

    def has_overlap(self, span: tuple[int, int]) -> bool:
        """Return whether the word shares a character with the offsets `span`."""
        return self.start < span[1] and span[0] < self.end


def is_word(token: str) -> bool:
    """Return whether `token` has a letter or a digit. `&amp;` has neither."""
    return any(map(str.isalnum, html.unescape(token)))


def split_words(text: str) -> Iterator[Word]:
    """Yield the words of `text`, with their offsets.

    `don't` becomes `do` and `n't`. Hyphenated words, numbers, addresses and abbreviations are not
    split. A word that is broken by a line end or an invisible character is one word, whose span
    includes the break. Footnote marks and HTML tags are skipped.
    """
    normalized, map_offset = normalize_text(mask_markup(text))
    return (_restore_offsets(word, text, map_offset) for word in _iter_words(normalized))


def split_sentences(text: str) -> Iterator[list[Word]]:
    """Yield each sentence of `text` as a list of words.

    A sentence ends at `.`, `!` or `?` with any closing quotes, a blank line or a headline's end.
    """
    normalized, map_offset = normalize_text(mask_markup(text))
    sentences = _iter_sentences(normalized)
    if normalized == text:
        return sentences
    return ([_restore_offsets(word, text, map_offset) for word in words] for words in sentences)


def _restore_offsets(word: Word, text: str, map_offset: Callable[[int], int]) -> Word:
    start, end = map_offset(word.start), find_character_end(text, map_offset(word.end - 1))
    return Word(text[start:end], start, end)


def _iter_words(text: str) -> Iterator[Word]:
    for match in _TOKEN.finditer(text):
        start, end = match.span()
        if (token := match[0]).isalpha() and token.lower() not in _FUSED:  # The common case.
            yield Word(token, start, end)
            continue
        has_full_stop = match["stop"] and not _is_abbreviation(match["word"], text, end)
        offsets = _find_split_offsets(match["word"] if has_full_stop else token)
        boundaries = [start + offset for offset in offsets] + ([end - 1] if has_full_stop else [])
        for word_start, word_end in zip([start, *boundaries], [*boundaries, end], strict=True):
            yield Word(text[word_start:word_end], word_start, word_end)


def _iter_sentences(text: str) -> Iterator[list[Word]]:
    sentence: list[Word] = []
    after_terminator = False
    for word in _iter_words(text):
        gap = text[sentence[-1].end : word.start] if sentence else ""
        is_full = len(sentence) >= MAX_SENTENCE_WORDS
        if gap == " " and not after_terminator and word.text.isalpha() and not is_full:
            sentence.append(word)  # The common case, which neither starts nor ends a sentence.
            continue
        # In `"Why?" she asked`, the sentence continues.
        continues = word.text[0].islower() and bool(sentence) and sentence[-1].text in _CLOSERS
        can_start = gap and not continues and word.text not in _NEVER_INITIAL
        if (
            (after_terminator and can_start)
            or is_full
            or _PARAGRAPH_BREAK.search(gap)
            or ("\n" in gap and _is_headline_boundary(sentence, word, text))
        ):
            yield sentence
            sentence, after_terminator = [], False
        sentence.append(word)
        if word.text not in _CLOSERS:
            after_terminator = word.text in _TERMINATORS or (
                _ABBREVIATION.search(word.text) is not None
                and _is_sentence_end(word.text, text, word.end)
            )
    if sentence:
        yield sentence


def _is_headline_boundary(sentence: list[Word], next_word: Word, text: str) -> bool:
    """Return whether `sentence` is a headline, and `next_word` starts a line of prose in `text`."""
    last = sentence[-1]
    if (
        len(sentence) > _MAX_HEADLINE_WORDS
        or not next_word.text[0].isupper()
        or last.is_punctuation
        or is_minor_word(last.text.lower())
    ):
        return False
    line = text[next_word.start : next_word.start + _MAX_LINE_LENGTH].splitlines()[0]
    is_running_text = any(word.islower() and not is_minor_word(word) for word in line.split())
    return is_running_text and is_headline([word.text for word in sentence])


def _find_split_offsets(token: str) -> list[int]:
    """Return the offsets at which `token` splits: before a clitic (`n't`), or as in `_FUSED`."""
    lowered = token.lower()
    if lowered in _FUSED:
        return [_FUSED[lowered]]
    offsets: list[int] = []
    end = len(token)
    while lowered not in _UNSPLIT and (clitic := _CLITICS.search(token, max(1, end - 3), end)):
        end = clitic.start()
        offsets.append(end)
    return offsets[::-1]


def _is_abbreviation(word: str, text: str, end: int) -> bool:
    """Return whether `word` is an abbreviation. Its period ends at the offset `end` of `text`."""
    word = normalize_spelling(word)
    key = word.lower().rpartition("-")[2]
    if key in _NEVER_FINAL or key in _BEFORE_NAMES or key in _AFTER_NAMES:
        return True
    if key in _BEFORE_NUMBERS and _NUMBER.match(text, end):
        return True
    if len(word) == 1 and word.isupper() and word != "I" and _CAPITAL.match(text, end):
        return True  # An initial.
    # `Calif.` or `mgmt.` is an abbreviation if no capital letter follows it.
    looks_abbreviated = (word.istitle() and word != "I") or _NO_VOWEL.fullmatch(word)
    is_short = len(word) <= _MAX_UNLISTED_LENGTH
    return bool(looks_abbreviated and is_short and _SENTENCE_CONTINUATION.match(text, end))


def _is_sentence_end(abbreviation: str, text: str, end: int) -> bool:
    """Return whether a sentence ends with `abbreviation`, which ends at offset `end` of `text`.

    For example, this is true after `They sold Acme Inc.`, and false within `the U.S. Army`.
    """
    key = abbreviation.lower().removesuffix(".")
    following = _NEXT_WORDS.match(text, end)
    if key in _NEVER_FINAL or not following:
        return False
    word, period, lower_case_word = following.groups()
    if word in _SENTENCE_OPENERS:
        in_title = not lower_case_word and abbreviation.isupper() and word == "A"
        return not (in_title or (period and len(word) == 1))
    return (
        (key in _AFTER_NAMES or key in {"a.m", "p.m"})
        and word.istitle()
        and is_non_name_word(word)
        and bool(lower_case_word)
        and not is_minor_word(lower_case_word)
    )
