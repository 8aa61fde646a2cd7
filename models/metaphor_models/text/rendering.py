"""Normalize and detokenize words into the prose that the encoder was pretrained on.

Every input is rendered, so its spacing, quotation marks, typography and letter case do not affect
the model. Truecasing matters because the model takes a capitalized word for a name, and so literal.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from metaphor_models.text.typography import normalize_spelling
from metaphor_models.text.word_list import (
    get_name_form,
    is_common_word,
    is_non_name_word,
    parse_word_set,
)

_MAX_WORD_LENGTH = 48
_CLITICS = {"'s", "n't", "'re", "'ve", "'ll", "'m", "'d"}
_FUSED = {("gon", "na"), ("wan", "na"), ("got", "ta")}
_CLOSERS = set(".,;:!?)]}%…")
_OPENERS = set("([{")
_QUOTES = set("\"'‘’“”")
# Words that some title-case style leaves in lower case, and clitics.
_MINOR_WORDS = parse_word_set("""
    a an the and but or nor so yet if as than
    about above across after against along amid among around at before behind below beneath between
    beyond by down during for from in inside into like near of off on onto out over per since
    through to toward towards under until up upon v. via vs vs. with within without
    de van von 's n't 're 've 'll 'm 'd 'em not na ta
""")
_TITLES = {"mr", "mrs", "ms", "dr"}
_ALWAYS_LOWER_CASE = {"ca", "wo", "sha", "ai", "wan", "gon", "o'clock", "e.g.", "i.e."}
_LETTERS = re.compile(r"[^\W\d_]+")
_COMMON_SUFFIX = re.compile(
    r"...(?:ed|ing|ly|ness|less|ful|ish|ous|ive|ic|ical|able|ity|ism|ion|ment)s?\Z"
)
_MIN_EMPHASIS_LENGTH = 4  # Shorter words in capitals are acronyms, such as `US` and `WHO`.
_MAX_ACRONYM_LENGTH = 3


def clean_word(word: str) -> str:
    """Return `word` with normalized typography, no lone surrogates and a bounded length."""
    truncated = normalize_spelling(word)[:_MAX_WORD_LENGTH]
    return truncated.replace("’", "'").encode(errors="replace").decode()


def clean_words(words: Sequence[str]) -> list[str]:
    """Return a sentence's `words` as the models read them: normalized and truecased."""
    return _restore_sentence_case([clean_word(word) for word in words])


def render_sentence(words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """Return `words` joined into one string, and each word's character span in that string."""
    parts: list[str] = []
    spans = []
    length, previous, after_opener, in_quotation = 0, "", False, False
    for position, (word, form) in enumerate(zip(words, clean_words(words), strict=True)):
        opens = form in _OPENERS
        closes = form in _CLOSERS or form.lower() in _CLITICS or (previous, form) in _FUSED
        if form == "'" and not in_quotation and previous.endswith("s"):
            closes = True
        elif form in _QUOTES:
            at_end = position == len(words) - 1 or previous in {".", "!", "?"}
            opens = form in "‘“" or (word not in "’”" and not in_quotation and not at_end)
            form, closes, in_quotation = '"', not opens, opens
        space = "" if after_opener or (closes and parts) else " "
        parts.append(space + form)
        length += len(parts[-1])
        spans.append((length - len(form), length))
        previous, after_opener = form.lower(), opens
    return "".join(parts), spans


def is_minor_word(word: str) -> bool:
    """Return whether title case may leave `word` in lower case."""
    return word.replace("’", "'") in _MINOR_WORDS


def is_headline(words: Sequence[str]) -> bool:
    """Return whether `words` are all upper case, or are in title case.

    Title case requires a capitalized word, other than the first, that is not a name.
    """
    if any(word[:1].islower() and word.islower() and not is_minor_word(word) for word in words):
        return False
    non_initial_words = [word for word in words if word[:1].isalpha()][1:]
    major_words = (w for w in non_initial_words if len(w) > 1 and not is_minor_word(w.lower()))
    return "".join(words).isupper() or any(map(is_non_name_word, major_words))


def _restore_sentence_case(words: Sequence[str]) -> list[str]:
    indices = _find_upper_case_runs(words)
    if is_headline(words):
        all_capitals = "".join(words).isupper()
        indices |= {i for i, word in enumerate(words) if all_capitals or not _is_upper_case(word)}
    cased = [_restore_word_case(word) if i in indices else word for i, word in enumerate(words)]
    for index in sorted(indices):
        cased[index] = _capitalize_name(cased, index)
    first = next((index for index, word in enumerate(words) if word[:1].isalnum()), None)
    if first in indices and words[first][0].isupper():
        cased[first] = cased[first][0].upper() + cased[first][1:]
    return cased


def _is_upper_case(word: str) -> bool:
    return word.isupper() and word[0].isalpha() and word not in {"A", "N'T"}


def _find_upper_case_runs(words: Sequence[str]) -> set[int]:
    """Return the indices of each run of upper-case `words` that has a common word of 4+ letters."""
    indices: set[int] = set()
    if any(len(word) >= _MIN_EMPHASIS_LENGTH and word.isupper() for word in words):
        for is_upper_case, run in groupby(enumerate(words), lambda i: i[1] == i[1].upper()):
            run_words = dict(run)
            long_words = (word for word in run_words.values() if len(word) >= _MIN_EMPHASIS_LENGTH)
            if is_upper_case and any(map(is_common_word, long_words)):
                indices.update(run_words)
    return indices


def _restore_word_case(word: str) -> str:
    if is_minor_word(word.lower()) or word.lower() in _ALWAYS_LOWER_CASE:
        return word.lower()
    return _LETTERS.sub(_restore_letter_case, word)


def _restore_letter_case(match: re.Match[str]) -> str:
    """Return the letters of `match` in their mid-sentence case.

    A word that is not in the word list is treated as a name, unless it has a common suffix.
    """
    letters, before = match[0], match.string[match.start() - 1 : match.start()]
    if len(letters) == 1 and before in {"", "."}:
        return letters
    if len(letters) == 1 or before.isdigit() or letters.islower() or is_common_word(letters):
        return letters.lower()
    if name := get_name_form(letters):
        return name
    lowered = letters.lower()
    if _COMMON_SUFFIX.search(lowered) or is_common_word(lowered.removesuffix("s")):
        return lowered
    is_long_upper_case = letters.isupper() and len(letters) > _MAX_ACRONYM_LENGTH
    return letters.capitalize() if is_long_upper_case else letters


def _capitalize_name(cased: Sequence[str], index: int) -> str:
    """Return `cased[index]`, capitalized if it follows a title or forms a name with a neighbour."""
    word, before = cased[index], cased[index - 1] if index else ""
    after = cased[index + 1] if index + 1 < len(cased) else ""
    if word == "us":
        return "US" if before in {"", "the"} else word
    if not word.islower() or is_minor_word(word):
        return word
    after_title = before.lower().removesuffix(".") in _TITLES
    if after_title or get_name_form(f"{before}_{word}") or get_name_form(f"{word}_{after}"):
        return word.capitalize()
    is_beside_name = any(len(other) > 1 and other.istitle() for other in (before, after))
    name = get_name_form(word)
    return name if name and (is_beside_name or get_name_form(after)) else word
