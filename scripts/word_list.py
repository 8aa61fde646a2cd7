"""Build the tagger's `text/word_list.txt.gz`. Usage: `python -m scripts.word_list`.

RoBERTa's vocabulary is in order of frequency, so it says how a frequent word is usually written.
LemmInflect's dictionary and WordNet add the rarer words, and WordNet the names of two words.
"""

import gzip
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from huggingface_hub import hf_hub_download

from metaphor_models.text.word_list import WORD_LIST
from scripts.frozen_tables.wordnet import WordNet

_VOCABULARY = "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
_DICTIONARY = "lemminflect/resources/lemma_lu.csv.gz"
_WORD_START = "Ġ"
_TWO_WORD_NAME = re.compile(r"[A-Z][a-z]+_[A-Z][a-z]+")
_UNRANKED = 60_000  # Past the end of the vocabulary.
# Ratios of ranks. A word taken for a name costs more than a name taken for a word.
_RARER, _MUCH_RARER = 1.5, 5


def build_word_list() -> list[str]:
    """Return the words, and the two-word names with a common word, such as `White_House`."""
    entries = WordNet().list_entries()
    rare = [entry for entry in entries if _is_word(entry) and entry.islower()]
    forms = set(_iter_usual_forms([*_iter_dictionary_forms(), *rare]))
    names = filter(_TWO_WORD_NAME.fullmatch, entries)
    return sorted(forms | {name for name in names if forms.intersection(name.lower().split("_"))})


def _iter_usual_forms(dictionary: list[str]) -> Iterator[str]:
    """Yield the mid-sentence spellings of the words of `dictionary`, as `bill` and `Bill`."""
    ranks: dict[str, dict[str, float]] = defaultdict(dict)
    for form in dictionary:
        ranks[form.lower()][form] = _UNRANKED
    for form, rank in _iter_ranked_forms():
        ranks[form.lower()][form] = rank
    for word, forms in ranks.items():
        common = forms.pop(word, math.inf)
        name = min(forms, key=lambda form: (forms[form], form), default="")
        if not name or common < _MUCH_RARER * forms[name]:
            yield word
        if name and forms[name] < _RARER * common and not forms[name] == _UNRANKED >= common:
            yield name


def _iter_ranked_forms() -> Iterator[tuple[str, int]]:
    name, revision = _VOCABULARY
    path = Path(hf_hub_download(name, "vocab.json", revision=revision))
    for token, rank in json.loads(path.read_text("utf-8")).items():
        if token.startswith(_WORD_START) and _is_word(token[1:]):
            yield token[1:], rank


def _iter_dictionary_forms() -> Iterator[str]:
    with gzip.open(str(distribution("lemminflect").locate_file(_DICTIONARY)), "rt") as file:
        yield from filter(_is_word, (line.partition(",")[0] for line in file))


def _is_word(form: str) -> bool:
    return form.isascii() and form.isalpha()


if __name__ == "__main__":
    WORD_LIST.write_bytes(gzip.compress("\n".join(build_word_list()).encode(), mtime=0))
