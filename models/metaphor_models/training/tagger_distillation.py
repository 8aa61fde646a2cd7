"""Label a large corpus for the tagger, with teacher detectors and the general domain model."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from metaphor_models.corpora import distillation_text
from metaphor_models.corpora.public import DataDirectory
from metaphor_models.corpora.tagger_examples import TaggerData
from metaphor_models.detector import Detector
from metaphor_models.domains.linear_mapper import load_mapper
from metaphor_models.inference.bundled import DOMAIN_MODELS
from metaphor_models.inference.model_files import compute_model_hash
from metaphor_models.inference.predictor import Outputs
from metaphor_models.options import Options
from metaphor_models.text.splitting import Sentence
from metaphor_models.training import tagger_targets
from metaphor_models.training.distillation import iter_cached_outputs, remove_positive_weight
from metaphor_models.training.recipe import TeachersSection
from metaphor_models.training.tagger_targets import Targets
from metaphor_tasks.data.seeding import shuffle_seeded
from metaphor_tasks.errors import MetaphorError


def label_with_teachers(
    section: TeachersSection, labelled: TaggerData, data: DataDirectory, fp32: bool
) -> tuple[list[Sequence[str]], Targets]:
    """Return the sentences of `labelled` and of NLTK's corpora, with their training targets.

    `section` names the teachers and the amount of text. `data` is the directory of public data, and
    `fp32` disables int8 and bf16. Raise `MetaphorError` if a corpus or a teacher cannot be loaded,
    or a teacher has other classes than `labelled`.
    """
    teachers = [Options(model=name, domains=False, fp32=fp32) for name in section.detectors]
    # The models are loaded only if a chunk is missing from the cache.
    get_detector = cache(Detector)
    get_mapper = cache(partial(load_mapper, DOMAIN_MODELS["general"], user_labels={}))

    def predict_targets(chunk: Sequence[Sentence]) -> Targets:
        words = [sentence.words for sentence in chunk]
        outputs = [_predict_outputs(get_detector(options), words, labelled) for options in teachers]
        targets = tagger_targets.average_teacher_outputs(outputs)
        tagger_targets.add_mapper_domains(targets, words, get_mapper(teachers[0].backend.device))
        return targets

    detector_keys = [(options.compute_detector_hash(), options.backend) for options in teachers]
    teacher_key = [detector_keys, compute_model_hash(DOMAIN_MODELS["general"])]
    sentences = [example.words for example in labelled.train]
    if section.token_count != 0:
        sentences += distillation_text.select_sentences(
            shuffle_seeded(list(distillation_text.read_paragraphs(data)), "paragraphs"),
            distillation_text.load_substitutes(),
            distillation_text.load_test_sentences(data) + [item.words for item in labelled.dev],
            section.token_count,
        )
    chunks = list(iter_cached_outputs(predict_targets, [*map(Sentence, sentences)], teacher_key))
    targets = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
    tagger_targets.apply_teacher_weights(targets)
    gold = tagger_targets.encode_labels(labelled.train, labelled.class_names)
    tagger_targets.apply_gold_labels(targets, gold)
    return sentences, targets


def _predict_outputs(
    detector: Detector, sentences: Sequence[Sequence[str]], labelled: TaggerData
) -> Outputs:
    """Return the outputs of `detector` for `sentences`, corrected for its `positive_weight`.

    Raise `MetaphorError` if it has no topic head, or its classes differ from those of `labelled`.
    """
    outputs, labels = detector.predictor.predict(sentences), detector.predictor.settings.labels
    if "topic" not in outputs or any(labels[head] != labelled.class_names[head] for head in labels):
        raise MetaphorError(
            f"The teacher `{detector.options.model}` must have heads for topics and parts of "
            "speech, with the same classes as the training data."
        )
    scores = remove_positive_weight(outputs["metaphor"], detector.config)
    return outputs | {"metaphor": scores.astype(np.float32)}
