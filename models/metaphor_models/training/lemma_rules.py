"""Fit the suffix rules that replace LemmInflect's lemmatizer at inference time."""

import csv
import gzip
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from metaphor_models.text.grammar import LemmaRules
from metaphor_tasks.data.word_forms import get_inflections, get_lemma, get_lemmas_by_pos

_CONTRACTIONS = {"'s": "be", "'re": "be", "'m": "be", "'ve": "have", "'ll": "will"}
_CONTRACTIONS |= {"ca": "can", "wo": "will", "sha": "shall", "ai": "be"}

_Edit = tuple[int, str]  # The number of letters to remove, and the suffix to append.


def fit_inflection_rules(words: Iterable[str], other_forms: Iterable[str] = ()) -> LemmaRules:
    """Return rules that lemmatize `other_forms` and all inflections of `words`, without a POS."""
    forms = {*other_forms, *(form for word in words for form in get_inflections(word))}
    return fit_suffix_rules({form: get_lemma(form) for form in forms if form.isalpha()})


@cache
def fit_lemma_rules() -> dict[str, LemmaRules]:
    """Return rules that map word forms to lemmas, by part of speech, learnt from LemmInflect."""
    from lemminflect.config import lemma_lu_fn

    with gzip.open(lemma_lu_fn, "rt", encoding="utf-8") as file:
        words = {word for word, *_ in csv.reader(file) if word.isalpha() and word.islower()}
    lemmas: dict[str, dict[str, str]] = defaultdict(dict)
    for word in words:
        for pos, forms in get_lemmas_by_pos(word).items():
            lemmas[pos][word] = forms[0]
    lemmas["VERB"] |= lemmas.pop("AUX") | lemmas["VERB"] | _CONTRACTIONS  # As VUA-18 tags them.
    return {pos: fit_suffix_rules(lemmas[pos]) for pos in sorted(lemmas)}


def fit_suffix_rules(lemmas: Mapping[str, str]) -> LemmaRules:
    """Return a small set of suffix rules that maps each key of `lemmas` to its value."""
    rules: LemmaRules = {}

    def add_rules(suffix: str, edits: dict[str, _Edit], inherited: _Edit) -> None:
        votes = Counter(edit for edit in edits.values() if edit[0] <= len(suffix))
        best = max(votes, key=votes.__getitem__, default=inherited)
        if suffix and votes[best] > votes[inherited]:
            inherited = removed_count, appended = best
            rules[suffix] = suffix[: len(suffix) - removed_count] + appended
        edits_by_suffix: dict[str, dict[str, _Edit]] = defaultdict(dict)
        if votes[inherited] < len(edits):
            for word, edit in edits.items():
                edits_by_suffix[word[-len(suffix) - 1 :]][word] = edit
        for longer_suffix, group in edits_by_suffix.items():
            add_rules(longer_suffix, group, inherited)

    edits = {f"^{word}": _compute_edit(word, lemma) for word, lemma in sorted(lemmas.items())}
    add_rules("", edits, (0, ""))
    return rules


def _compute_edit(word: str, lemma: str) -> _Edit:
    prefix_length = max(size for size in range(len(word) + 1) if lemma.startswith(word[:size]))
    return len(word) - prefix_length, lemma[prefix_length:]
