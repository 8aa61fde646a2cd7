"""Match words regardless of their inflection, and across combining marks."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain


@lru_cache(maxsize=100_000)
def get_lemmas_by_pos(word: str) -> dict[str, tuple[str, ...]]:
    """Return the lemmas of the lower-case `word` by universal POS tag, likeliest first."""
    from lemminflect import getAllLemmas  # Slow: it imports spaCy where that is installed.

    return dict(getAllLemmas(word))


def get_lemma(word: str) -> str:
    """Return the lemma of the lower-case `word` as a verb, noun or adjective, or else `word`."""
    forms_by_pos = get_lemmas_by_pos(word)
    lemmas = (forms_by_pos[pos][0] for pos in ("VERB", "NOUN", "ADJ") if pos in forms_by_pos)
    return next(lemmas, word)


@lru_cache(maxsize=100_000)
def get_lemmas(word: str) -> frozenset[str]:
    """Return `word` in lower case, and each lemma that it may be an inflection of.

    A phrase inflects on its first word (`gave up`), and a hyphen in it counts as a space.
    """
    first, space, rest = word.lower().replace("-", " ").partition(" ")
    forms = chain([first], *get_lemmas_by_pos(first).values())
    return frozenset(form + space + rest for form in forms)


def matches_any_word(word: str, others: Iterable[str]) -> bool:
    """Return whether `word` shares a lemma with any of `others`."""
    return any(get_lemmas(word) & get_lemmas(other) for other in others)


@cache
def get_inflections(word: str) -> frozenset[str]:
    """Return the lower-case `word`, its lemmas, and every inflection of each of these words."""
    from lemminflect import getAllInflections

    bases = {word, *chain(*get_lemmas_by_pos(word).values())}
    return frozenset(bases).union(*chain(*(getAllInflections(base).values() for base in bases)))


# `re` does not count combining marks, such as Devanagari's vowel signs, as word characters.
# Marks above this range are mostly emoji variation selectors, which are not part of a word.
_MARKS = [code for code in range(0x300, 0xAB00) if unicodedata.category(chr(code)) in ("Mn", "Mc")]
_RARE_IDEOGRAPHS = 0x20000
_AS_LETTERS = {code: _RARE_IDEOGRAPHS + code for code in _MARKS}
_WORD = re.compile(r"\w+(?:[-'’]\w+)*")

LETTERS = r"(?:[^\W\d_][{}]*+)++".format("".join(map(chr, _MARKS)))
"""A pattern for a run of letters with their marks."""


def replace_combining_marks(text: str) -> str:
    """Return `text` with each combining mark replaced by a letter, so that words match whole."""
    return text.translate(_AS_LETTERS)


def find_words(text: str) -> list[str]:
    """Return the words of `text`, including their internal hyphens and apostrophes."""
    return [text[slice(*match.span())] for match in _WORD.finditer(replace_combining_marks(text))]
