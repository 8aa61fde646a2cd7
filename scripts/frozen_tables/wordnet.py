"""Open English WordNet 2021 through NLTK: a word's senses, how common each is, and its links."""

import warnings
from collections import defaultdict
from functools import cache

import nltk
from nltk.corpus.reader.wordnet import Synset, WordNetCorpusReader

from metaphor_tasks.data.word_forms import get_lemmas_by_pos
from metaphor_tasks.errors import MetaphorError

RELEASE = "wordnet2021"
CONTENT_POS = ("NOUN", "VERB", "ADJ", "ADV")

_LETTERS = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}
_USUAL_SHARE = 0.75


class WordNet:
    """The one release that the tables are built from. Words are lower case, tags universal."""

    def __init__(self) -> None:
        self._reader = _open_reader()
        self.get_senses = cache(self._get_senses)
        self.count_uses = cache(self._count_uses)
        # WordNet links an adverb to its adjective, but not the adjective back.
        self._adverbs: dict[Synset, list[Synset]] = defaultdict(list)
        for synset in self._reader.all_synsets("r"):
            for adverb in synset.lemmas():
                for adjective in adverb.pertainyms():
                    self._adverbs[adjective.synset()].append(synset)

    def list_entries(self) -> set[str]:
        """Return every word and phrase, with its capitals and with `_` for a space."""
        return {name for synset in self._reader.all_synsets() for name in synset.lemma_names()}

    def get_base_form(self, word: str, pos: str) -> str:
        """Return the dictionary form of `word` with the tag `pos`."""
        bases = get_lemmas_by_pos(word).get(pos, ())
        return next((base for base in bases if self.get_senses(base, pos)), word)

    def get_usual_pos(self, word: str) -> str | None:
        """Return the tag that has over three quarters of the uses of `word`, or None."""
        uses = self.count_uses(word)
        return next((pos for pos in uses if uses[pos] > _USUAL_SHARE * sum(uses.values())), None)

    def get_linked_synsets(self, synset: Synset) -> set[Synset]:
        """Return the synsets that derivation or pertainymy links to `synset`.

        Links are read between synsets, since this release's files attach many of them to the
        wrong word of a synset: `put`, not `redact`, points to `redaction`.
        """
        return {
            other.synset()
            for lemma in synset.lemmas()
            for other in (*lemma.derivationally_related_forms(), *lemma.pertainyms())
        }.union(self._adverbs.get(synset, ()))

    def _get_senses(self, base: str, pos: str) -> dict[Synset, int]:
        """Return each sense of `base`, weighted by its count in tagged texts plus one."""
        lemmas = self._reader.lemmas(base, _LETTERS[pos])
        return {lemma.synset(): lemma.count() + 1 for lemma in lemmas if lemma.name() == base}

    def _count_uses(self, word: str) -> dict[str, int]:
        """Return the summed weight of the senses of `word` under each tag."""
        return {
            pos: sum(self.get_senses(self.get_base_form(word, pos), pos).values())
            for pos in CONTENT_POS
        }


class _EnglishReader(WordNetCorpusReader):  # type: ignore[misc]
    def map_wn(self, version: str = "wordnet") -> None:
        """Skip the map to WordNet 3.0, which serves other languages and is a second download."""


def _open_reader() -> WordNetCorpusReader:
    for resource in (f"corpora/{RELEASE}", f"corpora/{RELEASE}.zip/{RELEASE}/"):
        try:
            root = nltk.data.find(resource)
        except LookupError:
            continue
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            return _EnglishReader(root, None)
    raise MetaphorError(
        "Building the tables needs Open English WordNet 2021, which NLTK cannot find. "
        f"Run `python -m nltk.downloader {RELEASE}`, or set NLTK_DATA to a directory "
        f"that holds corpora/{RELEASE}."
    )
