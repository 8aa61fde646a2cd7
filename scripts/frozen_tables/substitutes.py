"""A word's relative in another part of speech, such as `erosion` for `erodes`.

Only the word's own family will do: a synonym's would take the metaphor away with the word.
"""

from collections import defaultdict
from functools import cache
from os.path import commonprefix
from pathlib import Path

from nltk.corpus.reader.wordnet import Synset

from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.word_forms import get_inflections, get_lemmas_by_pos
from scripts.frozen_tables.wordnet import CONTENT_POS, WordNet

# Model-labelled: where WordNet's best relative has drifted in meaning (`hardly`, `workout`), a
# better one or none; and relatives that WordNet does not link.
CORRECTIONS = Path(__file__).with_name("corrections.tsv")

# `catcher` and `container` name a person or a thing, not the action.
_PEOPLE_AND_THINGS = {"noun.person", "noun.animal", "noun.artifact", "noun.substance"}
# `knowable` says more than `know`, and `personify` more than `person`.
_ADD_A_MEANING = {"VERB": ("ble",), "NOUN": ("ise", "ize", "ify"), "ADJ": ("ise", "ize", "ify")}
_SUFFIXES_THAT_ARE_WORDS = {"able", "ably", "ally", "ness"}


class Substitutes:
    """Finds the substitute of a target, a twin or a control by the same rule."""

    def __init__(self, wordnet: WordNet) -> None:
        self._wordnet = wordnet
        self._best = cache(self._find_best_relative)
        self._corrections = {
            (row.text("word"), row.text("pos")): row.text("substitute")
            for row in read_table(CORRECTIONS, ["word", "pos", "substitute"])
        }

    def find(self, word: str, pos: str | None) -> str:
        """Return the lower-case substitute for `word` with the tag `pos`, or an empty string."""
        if pos not in CONTENT_POS:
            return ""
        substitute = self._best(self._wordnet.get_base_form(word.lower(), pos), pos)
        return "" if substitute == word.lower() else substitute

    def _find_best_relative(self, base: str, pos: str) -> str:
        """Return the relative whose links to `base` cover the most uses of both words."""
        if (base, pos) in self._corrections:
            return self._corrections[base, pos]
        senses, scores = self._wordnet.get_senses(base, pos), {}
        for name, links in self._find_relatives(base, senses).items():
            relative_senses = {
                s: n for p in CONTENT_POS for s, n in self._wordnet.get_senses(name, p).items()
            }
            concrete = {sense for sense in relative_senses if sense.lexname() in _PEOPLE_AND_THINGS}
            if (
                self._has_different_pos(name, base, pos)
                and _compute_sense_share(relative_senses, concrete) < 0.5
            ):
                sources, targets = map(set, zip(*links, strict=True))
                scores[name] = _compute_sense_share(senses, sources) * _compute_sense_share(
                    relative_senses, targets
                )
        return max(sorted(scores), key=scores.__getitem__, default="")

    def _find_relatives(
        self, base: str, senses: dict[Synset, int]
    ) -> dict[str, list[tuple[Synset, Synset]]]:
        """Return each word derived from `base`, with the pairs of senses that link the two."""
        links = defaultdict(list)
        for sense in senses:
            for other in self._wordnet.get_linked_synsets(sense):
                for name in other.lemma_names():
                    if other.pos() != sense.pos() and is_same_family(base, name):
                        links[name].append((sense, other))
        return links

    def _has_different_pos(self, name: str, base: str, pos: str) -> bool:
        if not (name.isalpha() and name.islower() and _is_listed(name)):
            return False
        if name in get_inflections(base) or base in get_inflections(name):
            return False
        if name.endswith(_ADD_A_MEANING.get(pos, ())):
            return False
        uses = self._wordnet.count_uses(name)
        return 2 * uses[pos] < sum(uses.values())


def is_same_family(root: str, word: str) -> bool:
    """Return whether `root` and `word` share a stem, and `word` is not a compound of it."""
    stem = commonprefix([root, word])  # noqa: RUF071 (these are words, not paths)
    ending = word.removeprefix(stem)
    compound = len(ending) > 3 and _is_listed(ending) and ending not in _SUFFIXES_THAT_ARE_WORDS
    return len(stem) >= max(3, min(len(root), len(word)) - 3) and not compound


def _is_listed(word: str) -> bool:
    """Return whether LemmInflect's dictionary, which lacks WordNet's rarest words, has `word`."""
    return not get_lemmas_by_pos(word).keys().isdisjoint(CONTENT_POS)


def _compute_sense_share(senses: dict[Synset, int], subset: set[Synset]) -> float:
    return sum(n for sense, n in senses.items() if sense in subset) / (sum(senses.values()) or 1)
