"""Classification metrics in percent, with 95% confidence intervals over sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metaphor_metrics.significance import Estimate, compute_bootstrap_intervals, estimate_proportion
from metaphor_models.text.splitting import Sentence

Scores = Sequence[Mapping[int, float]]


@dataclass(frozen=True)
class Percentage(Estimate):
    """An estimated percentage, with the number of `items` that it is based on."""

    items: int


@dataclass(frozen=True)
class DetectionScores:
    """The scores on `targets` labelled words, of which `metaphors` are metaphors."""

    targets: int
    metaphors: int
    precision: Estimate
    recall: Estimate
    f1: Estimate


def compute_detection_scores(
    sentences: Sequence[Sentence], scores: Scores, threshold: float
) -> DetectionScores:
    """Return the precision, recall and F1 of `scores` on `sentences`, at `threshold`."""
    is_labelled = [bool(sentence.labels) for sentence in sentences]
    target_count = sum(len(sentence.labels) for sentence in sentences)
    counts = count_outcomes(sentences, scores, threshold)[is_labelled]
    return compute_scores_from_counts(counts, target_count)


def compute_scores_from_counts(counts: NDArray[np.int64], target_count: int) -> DetectionScores:
    """Return precision, recall and F1, with intervals, for `counts` from `count_outcomes`.

    `target_count` is the number of labelled words, and is only copied into the result.
    """
    intervals = compute_bootstrap_intervals(lambda rows: compute_rates(rows.sum(axis=0)), counts)
    return DetectionScores(target_count, int(counts[:, 2].sum()), *intervals)


def estimate_percentage(outcomes: Sequence[Sequence[bool]]) -> Percentage:
    """Return the percentage of true values in `outcomes`, which has a row for each sentence.

    The interval is a bootstrap over rows. If each row has one value, it is the Wilson interval,
    which has nonzero width at 0% and 100%.
    """
    counts = np.array([(sum(row), len(row)) for row in outcomes])
    if (counts[:, 1] == 1).all():
        estimate = estimate_proportion(int(counts[:, 0].sum()), len(counts))
    else:
        (estimate,) = compute_bootstrap_intervals(lambda rows: np.divide(*rows.sum(0)), counts)
    item_count = int(counts[:, 1].sum())
    return Percentage(100 * estimate.value, 100 * estimate.low, 100 * estimate.high, item_count)


def compute_macro_f1(gold: Sequence[str], predicted: Sequence[str]) -> Percentage:
    """Return the mean F1, in percent, of the labels that occur in `gold` or `predicted`.

    The interval is recentred on the estimate, since resampling omits rare labels and inflates F1.
    """
    labels = np.array(sorted({*gold, *predicted} - {""}))
    is_gold, is_predicted = (np.array(names)[:, None] == labels for names in (gold, predicted))
    counts = np.stack([is_gold & is_predicted, is_predicted, is_gold], axis=-1).astype(np.int64)
    (estimate,) = compute_bootstrap_intervals(_compute_mean_f1, counts)
    value, half_width = estimate.value, (estimate.high - estimate.low) / 2
    return Percentage(value, max(0, value - half_width), min(100, value + half_width), len(gold))


def _compute_mean_f1(counts: NDArray[np.int64]) -> float:
    by_label = counts.sum(axis=0)
    return float(compute_rates(by_label[by_label.any(axis=1)])[:, 2].mean())


def find_best_threshold(sentences: Sequence[Sentence], scores: Scores) -> float:
    """Return the threshold on `scores` that maximizes the F1 on `sentences`.

    Each threshold's F1 is first averaged over the thresholds within 0.05 of it.
    """
    grid = np.arange(1, 100) / 100
    totals = (count_outcomes(sentences, scores, threshold).sum(axis=0) for threshold in grid)
    f1 = [compute_rates(counts)[2] for counts in totals]
    smoothed = np.array([np.mean(f1[max(0, index - 5) : index + 6]) for index in range(len(grid))])
    best = grid[np.isclose(smoothed, smoothed.max())]
    return float(best[len(best) // 2])


def compute_average_precision(sentences: Sequence[Sentence], scores: Scores) -> float:
    """Return the average precision, in percent, of `scores` on the labels of `sentences`."""
    from sklearn.metrics import average_precision_score

    pairs = zip(sentences, scores, strict=True)
    rows = [(score[index], label) for item, score in pairs for index, label in item.labels.items()]
    values, labels = np.array(rows).T
    return 100 * float(average_precision_score(labels, values))


def count_outcomes(
    sentences: Sequence[Sentence], scores: Scores, threshold: float
) -> NDArray[np.int64]:
    """Return true-positive, predicted and gold counts of `sentences`, a row per sentence.

    A word is predicted to be a metaphor if its value in `scores` is at least `threshold`.
    """
    rows = []
    for sentence, score in zip(sentences, scores, strict=True):
        predicted = [label for index, label in sentence.labels.items() if score[index] >= threshold]
        rows.append((sum(predicted), len(predicted), sum(sentence.labels.values())))
    return np.array(rows, dtype=np.int64)


def compute_rates(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return precision, recall and F1 in percent (0 if undefined) for `counts` of outcomes.

    The last axis of `counts` has the three columns of `count_outcomes`.
    """
    true_positives, predicted, gold = np.moveaxis(counts, -1, 0)
    denominators = np.stack([predicted, gold, (predicted + gold) / 2], axis=-1)
    return np.asarray(100 * np.expand_dims(true_positives, -1) / np.maximum(denominators, 0.5))
