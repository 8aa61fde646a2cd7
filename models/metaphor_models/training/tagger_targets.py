"""The tagger's training targets: gold labels, or the mean outputs of teachers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset

from metaphor_models.corpora.tagger_examples import TaggerExample
from metaphor_models.domains.mapper import Mapper, apply_softmax
from metaphor_models.domains.phrase import Phrase
from metaphor_models.inference.encoding import TOPIC_RADIUS, EncodedCorpus, Indices, group_by_length
from metaphor_models.inference.predictor import Floats, Outputs
from metaphor_models.modeling.tagger import CLASS_HEADS
from metaphor_models.text.rendering import clean_words

type Targets = dict[str, NDArray[np.float32 | np.float16 | np.uint8]]
"""The `targets` of `compute_loss`, with a row for each word of a corpus."""

TOP_CLASS_COUNT = 5
_LABEL_WEIGHTS = {"novelty": 3.0, "pos": 0.1, "topic": 0.4, "source": 0.4, "target": 0.4}
_TEACHER_WEIGHTS = {"novelty": 2.0, "pos": 0.05, "topic": 0.2, "source": 0.2, "target": 0.2}
_LOGIT_WEIGHT = 0.004
_MIN_RELEVANCE = 0.02  # The base loss weight of a literal word's domains, topic and novelty.
_MIN_MAPPED_PROBABILITY = 0.25
_SORTING_POOL_COUNT = 50


def create_empty_targets(word_count: int) -> Targets:
    """Return zero-filled training targets and loss weights for `word_count` words."""
    scalars = ("metaphor", "metaphor_weight", "logit_weight", "novelty", "novelty_weight")
    targets: Targets = {name: np.zeros(word_count, np.float32) for name in scalars}
    for head in CLASS_HEADS:
        targets[head] = np.zeros((word_count, TOP_CLASS_COUNT), np.uint8)
        targets[f"{head}_weight"] = np.zeros((word_count, TOP_CLASS_COUNT), np.float16)
    return targets


def encode_labels(
    examples: Sequence[TaggerExample], class_names: Mapping[str, Sequence[str]]
) -> Targets:
    """Convert the labels of `examples` to training targets, with a row per word.

    A class is stored as its index in `class_names[head]`. If a word has several correct classes,
    they share its loss weight equally.
    """
    targets = create_empty_targets(sum(len(example.words) for example in examples))
    class_indices: dict[str, dict[str | int, int]] = {
        head: {name: index for index, name in enumerate(names)}
        for head, names in class_names.items()
    }
    class_indices["topic"] = {index - TOPIC_RADIUS: index for index in range(2 * TOPIC_RADIUS + 1)}
    offset = 0
    for example in examples:
        for head, values in example.values.items():
            rows = [offset + index for index in values]
            targets[head][rows] = list(values.values())
            targets[f"{head}_weight"][rows] = example.weight * _LABEL_WEIGHTS.get(head, 1)
        for head, labels in example.classes.items():
            for index, names in labels.items():
                indices = class_indices[head]
                class_ids = [indices[name] for name in names if name in indices]
                if class_ids := class_ids[:TOP_CLASS_COUNT]:
                    weight = example.weight * _LABEL_WEIGHTS[head] / len(class_ids)
                    targets[head][offset + index, : len(class_ids)] = class_ids
                    targets[f"{head}_weight"][offset + index, : len(class_ids)] = weight
        offset += len(example.words)
    return targets


def average_teacher_outputs(outputs: Sequence[Outputs]) -> Targets:
    """Return training targets that average `outputs`, which has one item per teacher.

    Each head is averaged over the teachers that have it. A classification head keeps its
    `TOP_CLASS_COUNT` likeliest classes, with their probabilities as weights. All other loss weights
    are 0 until `apply_teacher_weights` is called.
    """
    targets = create_empty_targets(len(outputs[0]["metaphor"]))
    for head in {head for output in outputs for head in output}:
        values = [output[head] for output in outputs if head in output]
        if head in CLASS_HEADS:
            _store_top_classes(targets, head, slice(None), apply_softmax(np.array(values)).mean(0))
        else:
            targets[head][:] = np.mean(values, axis=0)
    return targets


def add_mapper_domains(
    targets: Targets, sentences: Iterable[Sequence[str]], mapper: Mapper
) -> None:
    """Average the domain probabilities in `targets` with the predictions of `mapper`, in place.

    `targets` has a row for each word of `sentences`. Only words whose metaphor probability reaches
    `_MIN_MAPPED_PROBABILITY` are changed.
    """
    rows = np.flatnonzero(targets["metaphor"] >= _MIN_MAPPED_PROBABILITY)
    if not rows.size:
        return
    cleaned = (tuple(clean_words(words)) for words in sentences)
    locations = [(words, index) for words in cleaned for index in range(len(words))]
    phrases = []
    for row in rows:
        (words, index), distance = locations[row], int(targets["topic"][row, 0]) - TOPIC_RADIUS
        phrases.append(Phrase(words, index, index + 1, index + distance if distance else None))
    for role, mapped in mapper.predict_probabilities(phrases, {}).items():
        total = mapped / mapped.sum(axis=1, keepdims=True)
        cells = np.arange(len(rows))[:, None], targets[role][rows].astype(np.int64)
        np.add.at(total, cells, targets[f"{role}_weight"][rows])
        _store_top_classes(targets, role, rows, total / total.sum(axis=1, keepdims=True))


def apply_teacher_weights(targets: Targets) -> None:
    """Set the loss weights of `targets`, the result of `average_teacher_outputs`, in place."""
    relevance = targets["metaphor"] + _MIN_RELEVANCE
    targets["metaphor_weight"][:] = 1
    targets["logit_weight"][:] = _LOGIT_WEIGHT
    targets["novelty_weight"][:] = _TEACHER_WEIGHTS["novelty"] * relevance
    for head in CLASS_HEADS:
        scale = _TEACHER_WEIGHTS[head] * (1 if head == "pos" else relevance[:, None])
        targets[f"{head}_weight"][:] = targets[f"{head}_weight"] * scale


def apply_gold_labels(targets: Targets, gold: Targets) -> None:
    """Merge `gold`, the result of `encode_labels`, into the first rows of `targets`, in place.

    A gold label replaces the teachers' output, except that the two are averaged for `metaphor`.
    """
    for head in ("metaphor", "novelty", *CLASS_HEADS):
        weights = gold[f"{head}_weight"]
        rows = np.flatnonzero(weights.reshape(len(weights), -1).any(axis=1))
        values = gold[head][rows]
        targets[head][rows] = (values + targets[head][rows]) / 2 if head == "metaphor" else values
        targets[f"{head}_weight"][rows] = weights[rows]


def _store_top_classes(
    targets: Targets, head: str, rows: slice | Indices, probabilities: Floats
) -> None:
    classes = np.argsort(-probabilities, axis=1)[:, :TOP_CLASS_COUNT]
    columns = slice(classes.shape[1])  # A head may have fewer classes than are kept.
    targets[head][rows, columns] = classes
    targets[f"{head}_weight"][rows, columns] = np.take_along_axis(probabilities, classes, axis=1)


class TaggerBatches(Dataset[dict[str, Any]]):
    """Each item is one batch of `TaggerModel.forward` arguments, including `targets`."""

    def __init__(
        self, corpus: EncodedCorpus, targets: Targets, tokens_per_batch: int, seed: int
    ) -> None:
        """Group `corpus` and `targets` into batches of up to `tokens_per_batch` tokens.

        Windows are sorted by length within pools drawn with `seed`, so that batches mix corpora.
        """
        self._corpus, self._targets, self._tokens_per_batch = corpus, targets, tokens_per_batch
        lengths = corpus.get_window_lengths()
        pool_count = min(_SORTING_POOL_COUNT, 1 + int(lengths.sum()) // (8 * tokens_per_batch))
        pools = np.array_split(np.random.default_rng(seed).permutation(len(lengths)), pool_count)
        self._batches = [
            pool[indices]
            for pool in pools
            for indices in group_by_length(lengths[pool], tokens_per_batch, padded=True)
        ]

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> dict[str, Any]:
        """Return the batch at `index`. Loss weights are divided by the fixed `tokens_per_batch`."""
        batch = self._corpus.collate(self._batches[index])
        scale = batch.is_scored.astype(np.float32) / self._tokens_per_batch
        targets = {}
        for name, array in self._targets.items():
            values = array.take(batch.word_indices, axis=0)
            if name.endswith("_weight"):
                values = values * (scale[..., None] if values.ndim == 3 else scale)
            targets[name] = torch.from_numpy(values)
        inputs = {name: torch.from_numpy(array) for name, array in batch.inputs.items()}
        return {**inputs, "targets": targets}
