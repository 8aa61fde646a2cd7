"""The interface of a loaded detector, which maps tokenized sentences to an array per head."""

import json
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from metaphor_models.inference.encoding import Indices, WordEncoder, group_by_length
from metaphor_models.inference.model_files import (
    LEXICON,
    TOKENIZER,
    get_file,
    open_model,
    read_config,
)
from metaphor_models.text.grammar import LemmaRules
from metaphor_models.text.splitting import Sentence

type Floats = NDArray[np.float32]
type Outputs = dict[str, Floats]
"""Maps each head to an array with a row per word. `metaphor` is a probability, not a logit."""
type OnProgress = Callable[[float], None]


@dataclass(kw_only=True)
class TaggerSettings:
    """The fields of `TaggerConfig` that decoding needs, and the tagger's lexicon.

    Attributes:
        lemma_rules: By part of speech, the rules that give a word's lemma.
        target_words: By target domain, the words that name it, with spaces between them.
    """

    labels: dict[str, list[str]]
    calibration: dict[str, Any] = field(default_factory=dict)
    lemma_rules: dict[str, LemmaRules]
    target_words: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Return the settings in `config.json` and `lexicon.json` of the tagger `name`.

        `name` is a directory or a Hub id. Raise `MetaphorError` if a file is missing or invalid.
        """
        with open_model(name) as location:
            stored = read_config(name) | json.loads(get_file(location, LEXICON).read_bytes())
        return cls(**{item.name: stored[item.name] for item in fields(cls) if item.name in stored})


class Predictor(ABC):
    """A detector loaded for inference. `settings` holds the class names of its outputs."""

    settings: TaggerSettings
    device: str

    @abstractmethod
    def predict(
        self, sentences: Sequence[Sequence[str]], on_progress: OnProgress | None = None
    ) -> Outputs:
        """Return each head's outputs for `sentences`. `on_progress` gets the fraction done."""

    def score(
        self, sentences: Sequence[Sentence], on_progress: OnProgress | None = None
    ) -> list[dict[int, float]]:
        """Return the metaphor probabilities of each of `sentences`, keyed by word index.

        `on_progress` is called with the completed fraction.
        """
        distinct = list(dict.fromkeys(tuple(sentence.words) for sentence in sentences))
        flat = self.predict(distinct, on_progress)["metaphor"]
        rows = dict(zip(distinct, np.split(flat, np.cumsum([*map(len, distinct)])), strict=False))
        return [
            {index: float(rows[tuple(sentence.words)][index]) for index in sentence.targets}
            for sentence in sentences
        ]


class TaggerPredictor(Predictor):
    """Batches sentences for the tagger. A subclass runs the batches."""

    batch_tokens: int
    pads_batches: bool

    def __init__(self, settings: TaggerSettings, encoder: WordEncoder) -> None:
        """Store the tagger's `settings` and its word `encoder`."""
        self.settings, self._encoder = settings, encoder

    def predict(
        self, sentences: Sequence[Sequence[str]], on_progress: OnProgress | None = None
    ) -> Outputs:
        """Return each head's outputs for `sentences`. `on_progress` gets the fraction done."""
        corpus = self._encoder.encode(sentences)
        lengths = corpus.get_window_lengths()
        groups = group_by_length(lengths, self.batch_tokens, padded=self.pads_batches)
        batches = list(map(corpus.collate, groups))
        results = self._run_batches(batch.inputs for batch in batches)
        outputs: Outputs = {"metaphor": np.zeros(corpus.word_count, np.float32)}
        for done_count, (batch, result) in enumerate(zip(batches, results, strict=True), 1):
            rows = batch.word_indices[batch.is_scored]
            for head, values in result.items():
                if head not in outputs:
                    outputs[head] = np.empty((corpus.word_count, *values.shape[2:]), np.float32)
                outputs[head][rows] = values[batch.is_scored]
            if on_progress:
                on_progress(done_count / len(batches))
        outputs["metaphor"] = apply_sigmoid(outputs["metaphor"])
        return outputs

    @abstractmethod
    def _run_batches(self, batches: Iterable[Mapping[str, Indices]]) -> Iterator[Outputs]:
        """Yield the outputs of `TaggerModel` for each of `batches`, in order."""


def apply_sigmoid(logits: Floats) -> Floats:
    """Return the sigmoid of `logits`, without SciPy's slow import."""
    probabilities: Floats = np.exp(-np.logaddexp(0, -logits))
    return probabilities


def load_word_encoder(name: str | Path) -> WordEncoder:
    """Return the tokenizer of the tagger in the directory or Hub id `name`.

    Raise `MetaphorError` if its file is missing or is not valid JSON.
    """
    with open_model(name) as location:
        definition = get_file(location, TOKENIZER).read_text("utf-8")
        json.loads(definition)  # The tokenizer would report a damaged file as a bare `Exception`.
    return WordEncoder(definition)


class EmbeddingCache[Vector]:
    """An LRU cache of word vectors, which encodes all missing words in one call to `encode`."""

    def __init__(
        self, encode: Callable[[list[str]], Iterable[tuple[str, Vector]]], capacity: int = 50_000
    ) -> None:
        """Cache up to `capacity` vectors. `encode(words)` yields `(word, vector)` pairs."""
        self._encode, self._capacity = encode, capacity
        self._vectors: OrderedDict[str, Vector] = OrderedDict()

    def get_vectors(self, words: Sequence[str]) -> list[Vector]:
        """Return the vector of each of `words`."""
        distinct = dict.fromkeys(words)
        if missing := [word for word in distinct if word not in self._vectors]:
            self._vectors.update(self._encode(missing))
        for word in distinct:
            self._vectors.move_to_end(word)
        vectors = [self._vectors[word] for word in words]
        while len(self._vectors) > self._capacity:
            self._vectors.popitem(last=False)
        return vectors
