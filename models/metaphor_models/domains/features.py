"""The features of a linear domain model: four dense vectors, and sparse features, called cues.

The source depends mostly on the word. The target depends mostly on its topic, and otherwise on what
the word usually describes and on the nearby words.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from metaphor_models.domains.phrase import Phrase
from metaphor_models.inference.predictor import Floats
from metaphor_models.text.rendering import clean_word

if TYPE_CHECKING:
    from metaphor_models.domains.embedder import PhraseEmbedder

CONTEXT_DECAY = 4
"""The distance, in words or tokens, at which the weight of context falls to 1/e."""

WordLists = Mapping[str, Mapping[str, str]]
"""By list and then by label, words with spaces between them. The lists are:

`source`: words whose basic sense belongs to the label;
`usual`: words that, as metaphors, usually describe the label;
`target`: words that name the label or a part of it, literally.
"""

WORD, IN_CONTEXT, NEARBY, TOPIC = range(4)
"""Indices of the vectors: the isolated word, the word in context, its context and its topic."""

_CONTEXT_RADIUS = 16
_STEM_LENGTH = 5


def normalize_vectors(vectors: Floats) -> Floats:
    """Return `vectors` scaled to length 1 along the last axis. A zero vector is unchanged."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


class Lexicon:
    """Word lists by domain label, which match a word in any inflection."""

    def __init__(self, lists: WordLists, lemmatize: Callable[[str], str]) -> None:
        self.lemmatize = lru_cache(maxsize=100_000)(lemmatize)
        self._labels: dict[tuple[str, str], list[str]] = {}
        for list_name, by_label in lists.items():
            for label, words in by_label.items():
                for word in words.split():
                    self._labels.setdefault((list_name, word), []).append(label)

    def find_labels(self, list_name: str, word: str) -> list[str]:
        """Return the domain labels of `word` or its lemma in the word list `list_name`.

        If there are none, try the parts of a compound, or `word` without `-ly`, `-ness` or `un-`.
        """
        parts = word.replace("-", " ").split()
        roots = [word.removesuffix("ly"), word.removesuffix("ness"), word.removeprefix("un")]
        fallback_words = parts if len(parts) > 1 else roots
        return self._get_labels(list_name, [word]) or self._get_labels(list_name, fallback_words)

    def _get_labels(self, list_name: str, words: list[str]) -> list[str]:
        forms = (form for word in words for form in (word, self.lemmatize(word)))
        labels = (label for form in forms for label in self._labels.get((list_name, form), ()))
        return list(dict.fromkeys(labels))


class Cue(StrEnum):
    """The prefix of a sparse feature's name. A domain label follows each of the first four."""

    SOURCE = "source:"
    USUAL = "usual:"
    TARGET = "target:"
    TOPIC_LIST = "about:"
    LEMMA = "lemma:"
    TOPIC = "topic:"
    WITH_NEIGHBOUR = "with:"
    NEARBY = "near:"


class Features(NamedTuple):
    """The dense `vectors` and the weighted sparse `cues` of each phrase."""

    vectors: Floats
    cues: list[dict[str, float]]


class FeatureExtractor:
    """Computes `Features` with `embedder` and `lexicon`. `centre` is the mean word vector."""

    def __init__(self, embedder: PhraseEmbedder, lexicon: Lexicon, centre: Floats) -> None:
        self.embedder, self.lexicon, self.centre = embedder, lexicon, centre

    def extract(self, phrases: Sequence[Phrase]) -> Features:
        """Return the features of `phrases`, which must not be empty."""
        words = self.embed_words([clean_word(phrase.text) for phrase in phrases])
        topics = self.embed_words([phrase.topic_text or "it" for phrase in phrases])
        topics[[phrase.topic is None for phrase in phrases]] = 0
        in_context = normalize_vectors(self.embedder.embed_in_context(phrases))
        vectors = np.hstack([words[:, None], in_context, topics[:, None]])
        return Features(vectors, [extract_cues(phrase, self.lexicon) for phrase in phrases])

    def embed_words(self, words: Sequence[str]) -> Floats:
        """Return a unit vector for each of `words`.

        It averages the embeddings of the word and of its lemma, and subtracts `self.centre`.
        """
        texts = [*words, *map(self.lexicon.lemmatize, words)]
        forms, lemmas = np.split(self.embedder.embed_texts(texts), 2)
        return normalize_vectors(normalize_vectors(forms + lemmas) - self.centre)

    def embed_labels(self, descriptions: Sequence[tuple[str, str]]) -> Floats:
        """Return a vector for each pair of a label's name and description in `descriptions`."""
        names = [name for name, _ in descriptions]
        definitions = [f"{name}: {text}" if text else name for name, text in descriptions]
        summed = self.embedder.embed_texts(names) + self.embedder.embed_texts(definitions)
        return normalize_vectors(normalize_vectors(summed) - self.centre / np.float32(2))


def extract_cues(phrase: Phrase, lexicon: Lexicon) -> dict[str, float]:
    """Return the weight of each sparse feature of `phrase`.

    The features are the phrase's lemma, neighbours, topic and labels in `lexicon`, and the context
    words, whose weights decay with distance.
    """
    word = clean_word(phrase.text)
    lemma = lexicon.lemmatize(word)
    left = phrase.words[max(0, phrase.start - _CONTEXT_RADIUS) : phrase.start]
    right = phrase.words[phrase.end : phrase.end + _CONTEXT_RADIUS]
    before, after = ([clean_word(token).lower() for token in side] for side in (left[::-1], right))
    weights = {
        f"{Cue.LEMMA}{lemma}": 1.0,
        f"{Cue.WITH_NEIGHBOUR}{lexicon.lemmatize(''.join(before[:1]))} <{lemma}": 0.7,
        f"{Cue.WITH_NEIGHBOUR}{lemma}> {''.join(after[:1])}": 0.7,
    }
    for kind, name in ((Cue.SOURCE, "source"), (Cue.USUAL, "usual")):
        labels = lexicon.find_labels(name, word)
        weights |= {f"{kind}{label}": len(labels) ** -0.5 for label in labels}
    if topic := phrase.topic_text:
        weights[f"{Cue.TOPIC}{lexicon.lemmatize(topic)}"] = 1.0
        labels = lexicon.find_labels("target", topic)
        weights |= {f"{Cue.TOPIC_LIST}{label}": len(labels) ** -0.5 for label in labels}
    context = sorted(
        (math.exp(-distance / CONTEXT_DECAY), part)
        for side in (before, after)
        for distance, token in enumerate(side)
        for part in token.split("-")
        if part[:1].isalnum()
    )  # Nearest last, so that a repeated cue keeps its largest weight.
    for weight, part in context:
        weights |= {f"{Cue.TARGET}{label}": weight for label in lexicon.find_labels("target", part)}
    stems = {f"{Cue.NEARBY}{part[:_STEM_LENGTH]}": weight for weight, part in context}
    norm = math.hypot(*stems.values())
    return weights | {stem: weight / norm for stem, weight in stems.items()}
