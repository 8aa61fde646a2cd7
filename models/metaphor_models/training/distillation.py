"""Knowledge distillation: soft labels for MelBERT, and the cache of all teachers' outputs."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from metaphor_metrics.storage import get_cache_directory, hash_json, open_cache
from metaphor_models.corpora.distillation_text import sample_unlabelled_text
from metaphor_models.corpora.model_labelled import load_corrected_sentences, load_written_sentences
from metaphor_models.inference.backends import choose_backend, load_predictor
from metaphor_models.inference.bundled import resolve_detector
from metaphor_models.inference.model_files import compute_model_hash, read_config
from metaphor_models.text.splitting import Sentence
from metaphor_models.training.recipe import DistillationSection

_CHUNK_SIZE = 1000  # Sentences per cache entry. Each takes about a minute to label.


@dataclass(frozen=True)
class SoftLabels:
    """Sentences with probabilities as `labels`, and the teachers' public training `corpora`."""

    sentences: list[Sentence]
    labels: list[dict[int, float]]
    description: str
    corpora: list[str]


def create_soft_labels(
    labelled: Sequence[Sentence], section: DistillationSection, fp32: bool = False
) -> SoftLabels:
    """Label the `labelled` sentences and extra text with the teachers' mean probabilities.

    `section` names the teachers and the extra text. A gold label is interpolated with the mean.
    `fp32` disables bf16. Raise `MetaphorError` if a teacher or a corpus cannot be loaded.
    """
    names = map(resolve_detector, section.teachers)
    teachers = {name: read_config(name, "detector") for name in names}
    unlabelled = [
        sentence
        for name, size in section.unlabelled.items()
        for sentence in sample_unlabelled_text(name, size)
    ]
    model_labelled = []
    if section.model_labelled:
        annotated = load_written_sentences() + load_corrected_sentences()
        model_labelled = [item.sentence for item in annotated]
    sentences = [*labelled, *unlabelled, *(Sentence(item.words) for item in model_labelled)]
    fp32 = fp32 and not section.quantized
    teacher_scores = [
        remove_positive_weight(_predict_scores(name, sentences, section.quantized, fp32), config)
        for name, config in teachers.items()
    ]
    mean_scores = iter(np.mean(teacher_scores, axis=0).tolist())
    labels = [{index: next(mean_scores) for index in sentence.targets} for sentence in sentences]
    for sentence, soft_labels in zip(labelled, labels, strict=False):
        for index, label in sentence.labels.items():
            soft_labels[index] = section.weight * soft_labels[index] + (1 - section.weight) * label
    description = f"the labels that {' and '.join(section.teachers)} gave to it"
    if unlabelled:
        corpus_names = sorted({name.partition("/")[0] for name in section.unlabelled})
        token_count = sum(len(sentence.words) for sentence in unlabelled)
        description += f" and to NLTK's {' and '.join(corpus_names)} ({token_count:,} tokens)"
    if section.model_labelled:
        start = len(sentences) - len(model_labelled)
        for sentence, soft_labels in zip(model_labelled, labels[start:], strict=True):
            soft_labels |= sentence.labels
        sentences += sentences[start:] * (section.model_labelled - 1)
        labels += labels[start:] * (section.model_labelled - 1)
        description += f", and {len(model_labelled):,} model-labelled sentences"
    corpora = sorted({corpus for config in teachers.values() for corpus in config["corpora"]})
    return SoftLabels(sentences, labels, description, corpora)


def remove_positive_weight(
    scores: NDArray[np.floating], config: dict[str, Any]
) -> NDArray[np.float64]:
    """Return the probabilities `scores` without the bias of a class-weighted training loss.

    Their odds are divided by `positive_weight` in `config`, the teacher's configuration.
    """
    return np.asarray(expit(logit(scores) - math.log(config.get("positive_weight", 1))))


def _predict_scores(
    name: str | Path, sentences: Sequence[Sentence], quantized: bool, fp32: bool
) -> NDArray[np.float64]:
    """Return the cached score of the detector `name` for each word to score in `sentences`.

    `quantized` allows int8, and `fp32` disables bf16.
    """
    backend = choose_backend(name, None, None if quantized else False, fp32)
    get_predictor = cache(lambda: load_predictor(name, backend))
    chunks = iter_cached_outputs(
        lambda chunk: [score for row in get_predictor().score(chunk) for score in row.values()],
        sentences,
        ["scores", compute_model_hash(name), backend],
    )
    return np.concatenate(list(chunks))


def iter_cached_outputs[T](
    predict: Callable[[Sequence[Sentence]], T], sentences: Sequence[Sentence], teacher_key: object
) -> Iterator[T]:
    """Yield `predict(chunk)` for each chunk of `sentences`, caching the results on disk.

    `teacher_key` is a JSON value that identifies the model in the cache keys. A later run calls
    `predict` only for the chunks that are missing.
    """
    with open_cache(get_cache_directory() / "teachers") as store:
        for index, chunk in enumerate(batched(sentences, _CHUNK_SIZE, strict=False)):
            key = hash_json([teacher_key, [[item.words, list(item.targets)] for item in chunk]])
            if key not in store:
                print(f"Labelling: {index * _CHUNK_SIZE:,}/{len(sentences):,}", file=sys.stderr)
                store[key] = predict(chunk)
            yield store[key]
