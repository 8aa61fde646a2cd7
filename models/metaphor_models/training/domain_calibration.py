"""Fit a domain model's confidences and abstention thresholds to held-out labels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from metaphor_metrics.significance import estimate_proportion
from metaphor_models.domains.features import FeatureExtractor, Features
from metaphor_models.domains.linear_mapper import (
    MATCHING_VECTORS,
    compute_label_similarities,
    match_labels,
)
from metaphor_models.domains.mapper import (
    calibrate_probabilities,
    mask_self_named_targets,
    rank_labels,
)
from metaphor_models.domains.model import DomainModel
from metaphor_models.domains.phrase import Phrase
from metaphor_models.inference.predictor import Floats
from metaphor_models.text.grammar import is_content_word
from metaphor_models.training.domain_split import DomainSplit

BoolArray = NDArray[np.bool_]

_MIN_ANSWER_COUNT = 5  # The minimum dev predictions for a function word to get a domain.
_USER_LABEL_COUNT, _TRIAL_COUNT = 10, 6


def fit_decoder(
    probabilities: Floats,
    labels: Sequence[str],
    accepted: Sequence[Sequence[str]],
    phrases: Sequence[Phrase],
    precision: float,
) -> dict[str, Any]:
    """Fit the `platt`, `threshold` and `function_words` of a `RoleDecoder` to held-out words.

    Args:
        probabilities: A row for each phrase, and a column for each of `labels`.
        labels: The role's labels.
        accepted: Each phrase's correct labels.
        phrases: The held-out words.
        precision: The minimum fraction of answers that must be correct.

    Returns:
        The values of `platt`, `threshold` and `function_words`, by name.
    """
    best = [guesses[0] for guesses in rank_labels(probabilities, labels)]
    top = np.array([guess.confidence for guess in best], np.float32)
    pairs = zip(best, accepted, strict=True)
    is_correct = np.array([guess.label in names for guess, names in pairs])
    words = np.array([phrase.text for phrase in phrases])
    is_content = np.array([is_content_word(word) for word in words])
    platt = _fit_platt(top[is_content], is_correct[is_content])
    confidence = calibrate_probabilities(top, platt)
    threshold = find_threshold(confidence[is_content], is_correct[is_content], precision)
    is_answered_function_word = (confidence >= threshold) & ~is_content
    function_words = select_reliable_words(
        words[is_answered_function_word].tolist(), is_correct[is_answered_function_word], precision
    )
    return {"platt": platt, "threshold": threshold, "function_words": function_words}


def calibrate_linear_model(
    model: DomainModel,
    role: str,
    split: DomainSplit,
    features: Features,
    extractor: FeatureExtractor,
    precision: float,
) -> float:
    """Fit the calibration and the threshold of one role, and store them in `model.config`.

    Args:
        model: The fitted model.
        role: `source` or `target`.
        split: The data, whose `dev` items are used.
        features: The features of those items.
        extractor: The extractor of `features`.
        precision: The minimum fraction of answers that must be correct.

    Returns:
        The dev accuracy in percent.
    """
    config, probabilities = model.config, model.predict_probabilities(role, features)
    labels, phrases = config.domains[role], [item.phrase for item in split.dev]
    if role == "target":
        mask_self_named_targets(probabilities, phrases, labels, extractor.lexicon)
    accepted = [item.labels.get(role, "").split("/") for item in split.dev]
    fitted = fit_decoder(probabilities, labels, accepted, phrases, precision)
    config.calibration[role], config.thresholds[role] = fitted["platt"], fitted["threshold"]
    config.function_words[role] = fitted["function_words"]

    is_content = np.array([is_content_word(phrase.text) for phrase in phrases])
    gold = split.build_gold_matrix(split.dev, role)[is_content]
    probabilities = probabilities[is_content]
    name_vectors = extractor.embed_labels([(name, "") for name in labels[:-1]])
    vectors = features.vectors[is_content][:, MATCHING_VECTORS[role]]
    config.matching[role] = _fit_matching_weights(
        vectors, probabilities, gold, model.weights[f"{role}.labels"], name_vectors
    )
    is_correct = gold[np.arange(len(gold)), probabilities[:, :-1].argmax(axis=1)]
    return 100 * float(is_correct.mean())


def find_threshold(confidence: Floats, is_correct: BoolArray, precision: float) -> float:
    """Return the lowest confidence threshold, from 0.5 to 1, whose answers reach `precision`.

    `confidence` and `is_correct` have an entry per prediction. To avoid overfitting, `precision` is
    compared with the lower 95% bound of the fraction of correct answers.
    """
    for threshold in np.arange(50, 100) / 100:
        answers = is_correct[confidence >= threshold]
        hit_count, count = int(answers.sum()), len(answers)
        if not count or estimate_proportion(hit_count, count).low >= precision:
            return float(threshold)
    return 1.0


def select_reliable_words(
    words: Sequence[str], is_correct: BoolArray, precision: float
) -> list[str]:
    """Return the distinct `words` whose predictions have an accuracy of at least `precision`.

    `is_correct` has an entry for each of `words`. A word needs `_MIN_ANSWER_COUNT` occurrences.
    """
    by_word = defaultdict(list)
    for word, hit in zip(words, is_correct, strict=True):
        by_word[word].append(hit)
    frequent = {word: hits for word, hits in by_word.items() if len(hits) >= _MIN_ANSWER_COUNT}
    return sorted(word for word, hits in frequent.items() if np.mean(hits) >= precision)


def _fit_platt(probabilities: Floats, is_correct: BoolArray) -> list[float]:
    """Return the Platt slope and intercept that best predict `is_correct` from `probabilities`."""

    def compute_loss(calibration: Sequence[float]) -> float:
        confidence = calibrate_probabilities(probabilities.astype(float), calibration)
        return float(-np.log(np.where(is_correct, confidence, 1 - confidence) + 1e-9).mean())

    fitted = minimize(compute_loss, [1.0, 0.0], bounds=[(0.1, 3), (-5, 5)])
    return [round(value, 4) for value in fitted.x.tolist()]


def _fit_matching_weights(
    vectors: Floats,
    probabilities: Floats,
    gold: BoolArray,
    inventory_vectors: Floats,
    name_vectors: Floats,
) -> list[float]:
    """Return weights for `match_labels`, fitted to simulated sets of user-defined labels.

    Each trial samples built-in labels, and about half of the samples include a correct one.
    Independently, half of the trials zero the correct labels' probabilities, as if they were new.

    Args:
        vectors: The feature vectors of each dev metaphor.
        probabilities: The classifier's probabilities, by metaphor and label.
        gold: Whether a label is correct, by metaphor and label.
        inventory_vectors: The model's vector of each built-in label.
        name_vectors: The vector of each built-in label's name alone.
    """
    generator = np.random.default_rng(0)
    similarities, matches = [], []
    for row in np.tile(np.arange(len(gold)), _TRIAL_COUNT):
        is_gold = gold[row, :-1]
        order = generator.random(len(is_gold)) + is_gold
        if is_gold.any() and generator.random() < 0.5:
            order[generator.choice(np.flatnonzero(is_gold))] = -1
        sampled = order.argsort()[:_USER_LABEL_COUNT]
        visible = probabilities[row] * (~gold[row] if generator.random() < 0.5 else 1) + 1e-9
        inputs = vectors[row], visible / visible.sum(), inventory_vectors, name_vectors[sampled]
        similarities.append(compute_label_similarities(*inputs))
        matches.append([*is_gold[sampled], not is_gold[sampled].any()])
    stacked, is_match = np.array(similarities, float), np.array(matches)

    def compute_loss(matching: Sequence[float]) -> float:
        likelihoods = (match_labels(stacked, matching) * is_match).sum(axis=1)
        return float(-np.log(likelihoods + 1e-9).mean())

    weight_count = stacked.shape[-1] + 1
    fitted = minimize(compute_loss, [5.0] * weight_count, bounds=[(0, 50)] * weight_count)
    return [round(value, 4) for value in fitted.x.tolist()]
