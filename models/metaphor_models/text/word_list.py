"""A list of English words in their mid-sentence case: `storm`, `London`, `White_House`."""

import gzip
from functools import cache
from pathlib import Path

WORD_LIST = Path(__file__).with_name("word_list.txt.gz")


def parse_word_set(text: str) -> frozenset[str]:
    """Return the set of the words that white space separates in `text`."""
    return frozenset(text.split())


def is_in_word_list(word: str) -> bool:
    """Return whether `word`, in any letter case, is in `WORD_LIST` as a common word or a name."""
    return is_common_word(word) or get_name_form(word) is not None


def is_common_word(word: str) -> bool:
    """Return whether the lower-case form of `word` is in `WORD_LIST`."""
    return word.lower() in _load_word_lists()[0]


def get_name_form(word: str) -> str | None:
    """Return `word` as `WORD_LIST` capitalizes it as a name, or `None` if it has no such name."""
    return _load_word_lists()[1].get(word.lower())


def is_non_name_word(word: str) -> bool:
    """Return whether `WORD_LIST` has `word` in lower case, and not also as a name."""
    return is_common_word(word) and not get_name_form(word)


@cache
def _load_word_lists() -> tuple[frozenset[str], dict[str, str]]:
    forms = gzip.decompress(WORD_LIST.read_bytes()).decode().split()
    names = {form.lower(): form for form in forms if not form.islower()}
    return frozenset(filter(str.islower, forms)), names
