"""`word_heads.safetensors`: small networks on a MelBERT detector's frozen layers.

They give the part of speech, the novelty and, from version 2 of the file, the topic. Training
leaves those layers unchanged, so the file still fits a fine-tuned detector.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from metaphor_metrics.storage import write_atomically
from metaphor_models.inference.bundled import DETECTORS
from metaphor_models.inference.encoding import TOPIC_RADIUS
from metaphor_models.inference.model_files import (
    WORD_HEADS,
    compute_model_hash,
    find_file,
    open_model,
    read_config,
)
from metaphor_models.inference.predictor import Floats, Outputs, TaggerSettings
from metaphor_models.text.rendering import clean_words
from metaphor_models.text.splitting import is_word
from metaphor_tasks.data.outputs import check_version
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from metaphor_models.inference.melbert_predictor import MelbertPredictor

_TOPIC_OFFSETS = np.arange(-TOPIC_RADIUS, TOPIC_RADIUS + 1)

_VERSION = 2
_NETWORKS = ("pos", "novelty", "topic")


@dataclass(frozen=True)
class WordHeads:
    """The POS, novelty and topic heads of a MelBERT detector.

    `networks` maps each head to its weight matrices. A layer's bias is the last row of its matrix.
    `metadata` holds the POS tags, the lemma rules and an identifier of the encoder layers.
    """

    metadata: dict[str, Any]
    networks: dict[str, list[Floats]]

    @property
    def settings(self) -> TaggerSettings:
        """The POS tags and the lemma rules."""
        labels = {"pos": self.metadata["tags"]}
        return TaggerSettings(labels=labels, lemma_rules=self.metadata["rules"])

    def save(self, directory: Path) -> None:
        """Write the heads into `directory`, which holds the model that they were fitted to."""
        matrices = {
            f"{head}.{index}": np.ascontiguousarray(matrix, np.float32)
            for head, network in self.networks.items()
            for index, matrix in enumerate(network)
        }
        metadata = self.metadata | {"version": _VERSION, "fitted_to": get_layers_id(directory)}
        with write_atomically(directory / WORD_HEADS) as temporary:
            temporary.write_bytes(save(matrices, {"heads": json.dumps(metadata)}))

    def predict(
        self, predictor: MelbertPredictor, sentences: Sequence[Sequence[str]], vectors: Floats
    ) -> Outputs:
        """Return each head's outputs for the words of `sentences`.

        `vectors` has a row per word, from the frozen layers of the model of `predictor`.
        """
        words = [word for sentence in sentences for word in clean_words(sentence)]
        features = _compute_novelty_features(predictor, words, vectors)
        outputs = {
            "pos": _run_network(self.networks["pos"], vectors),
            "novelty": _run_network(self.networks["novelty"], features)[:, 0],
        }
        if self.networks["topic"]:
            by_sentence = np.split(vectors, np.cumsum([*map(len, sentences)])[:-1])
            scores = map(self._score_topics, sentences, by_sentence, strict=True)
            outputs["topic"] = np.vstack([*scores])
        return outputs

    def _score_topics(self, words: Sequence[str], vectors: Floats) -> Floats:
        """Return a logit for each of `words` and each of `_TOPIC_OFFSETS`, from their `vectors`."""
        projection, metaphor_weight, candidate_weight, *rest = self.networks["topic"]
        product_weight, between_weight, offset_bias, output_weight = rest
        candidates = np.arange(len(words))[:, None] + _TOPIC_OFFSETS
        is_candidate = np.pad([*map(is_word, words)], TOPIC_RADIUS)[candidates + TOPIC_RADIUS]
        is_candidate |= _TOPIC_OFFSETS == 0
        candidates = np.where(is_candidate, candidates, -1)
        states = _run_network([projection], vectors).clip(min=0)
        running_sum = (states @ between_weight).cumsum(0)
        hidden = (
            (states @ metaphor_weight)[:, None]
            + (states @ candidate_weight)[candidates]
            + (states[:, None] * states[candidates]) @ product_weight
            + (running_sum[candidates] - running_sum[:, None]) / 4
            + offset_bias
        )
        logits: Floats = hidden.clip(min=0) @ output_weight - 1e4 * ~is_candidate
        return logits


def _compute_novelty_features(
    predictor: MelbertPredictor, words: Sequence[str], vectors: Floats
) -> Floats:
    """Return the novelty head's input, with a row for each of `words`.

    A row joins the word's contextual vector in `vectors`, its context-free vector from `predictor`,
    and four measures of rarity. Rare words tend to have more tokens and higher token ids.
    """
    words = [word.lower() for word in words]
    distinct = list(dict.fromkeys(words))
    rows = zip(distinct, predictor.builder.encode_isolated(distinct), strict=True)
    rarity = {}
    for word, (_, *ids, _) in rows:
        rarity[word] = len(ids), max(ids, default=0), sum(ids), len(word)
    isolated = predictor.encode_isolated(words)[:, : vectors.shape[1]]  # Without any frame vector.
    return np.hstack([vectors, isolated, np.log1p([rarity[w] for w in words], dtype=np.float32)])


def load_word_heads(name: str | os.PathLike[str], **hub: Any) -> WordHeads | None:
    """Return the word heads of the detector `name`, or `None`. `hub` is passed to `find_file`.

    Raise `MetaphorError` if the heads' file is damaged, has a newer version than this release
    supports, or was fitted to other encoder layers than the detector's.
    """
    with open_model(name) as location:
        if (path := find_file(location, WORD_HEADS, **hub)) is None:
            return None
    hint = "Delete it to use the model without lemmas, parts of speech, novelty and topics."
    try:
        with safe_open(path, "numpy") as file:
            metadata = json.loads(file.metadata()["heads"])
        check_version(path, "version", metadata["version"], _VERSION)
        matrices, fitted_to = load_file(path), metadata["fitted_to"]
    except SafetensorError, ValueError, LookupError, TypeError:
        raise MetaphorError(f"{path} is damaged. {hint}") from None
    if all(fitted_to != get_layers_id(name, end, **hub) for end in (b"\n", b"\r\n")):
        raise MetaphorError(f"{path} was fitted to {fitted_to}, which {name} lacks. {hint}")
    keys = {
        head: takewhile(matrices.__contains__, map(f"{head}.{{}}".format, count()))
        for head in _NETWORKS
    }
    return WordHeads(metadata, {head: [matrices[key] for key in keys[head]] for head in keys})


def find_bundled_heads(directory: Path) -> WordHeads | None:
    """Return any bundled heads that fit the frozen layers of the detector in `directory`."""
    layers_id = get_layers_id(directory)
    bundled = filter(None, map(load_word_heads, DETECTORS.values()))
    return next((heads for heads in bundled if heads.metadata["fitted_to"] == layers_id), None)


def get_layers_id(name: str | os.PathLike[str], newline: bytes = b"\n", **hub: Any) -> str:
    """Return an identifier of the encoder layers whose output is the input of the word heads.

    `name` is the detector's directory or Hub id. `newline` and `hub` are passed to
    `compute_model_hash`. Raise `MetaphorError` if the model cannot be read.
    """
    config = read_config(name, **hub)
    if not config["frozen_layers"] or config["per_target"]:
        return f"the weights {compute_model_hash(name, newline, **hub)[:12]}"
    encoder = config.get("base_revision") or config["base_model"]
    return f"{config['frozen_layers']} frozen layers of the encoder {encoder}"


def _run_network(network: Sequence[Floats], rows: Floats) -> Floats:
    for index, matrix in enumerate(network):
        rows = (rows.clip(min=0) if index else rows) @ matrix[:-1] + matrix[-1]
    return rows
