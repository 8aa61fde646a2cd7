"""Estimate and compare rates per word, with a document or a cluster of documents as the unit.

A writer who uses a word once tends to use it again, so counts vary more between units than they
would if words were independent. The factor is the *dispersion*, or design effect (Rao and Scott,
1992). A count divided by it is the effective number of independent occurrences.

The last axis of a `sums` argument has five sums over the units: of the count, the words, the
squared count, the squared words, and the count times the words. The distributions come from
`scipy.special`, which is much quicker to import than `scipy.stats` or statsmodels.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from metaphor_metrics.significance import ALPHA, Difference, Estimate, FloatArray, summarize_draws

_DRAW_COUNT = 4000


def compute_keyness(sums: ArrayLike) -> dict[str, FloatArray]:
    """Return statistics that compare two rates per word, for each pair of groups in `sums`.

    `sums` has shape `(..., 2, 5)`. For each group, it has the sums over units (documents or
    clusters) of count, words, count², words² and count × words. The result has the `log_likelihood`
    of Rayson and Garside (2000), the binary `log_ratio` of Hardie (2014), and `p`, which is
    corrected for overdispersion. `p` is NaN if a group has one unit, and `log_ratio` if both counts
    are 0.
    """
    sums = np.asarray(sums, dtype=float)
    counts, words = sums[..., 0], sums[..., 1]
    total, word_shares = counts.sum(-1), words / words.sum(-1, keepdims=True)
    expected = word_shares * total[..., None]
    log_likelihood = np.maximum(2 * scipy.special.rel_entr(counts, expected).sum(-1), 0)
    # A zero count becomes the side's word share (Hardie's ½), so its rate is never the higher.
    log_rates = np.log2(np.maximum(counts, word_shares) / words)
    # A side with a low count needs the pooled dispersion, so take the larger estimate.
    dispersions, degrees_of_freedom = _estimate_dispersion(sums)
    pooled = (dispersions * counts).sum(-1) / np.maximum(total, 1)
    unpooled = (dispersions * word_shares[..., ::-1]).sum(-1)
    statistic = log_likelihood / np.maximum(pooled, unpooled)
    return {
        "log_likelihood": log_likelihood,
        "log_ratio": np.where(total > 0, log_rates[..., 0] - log_rates[..., 1], np.nan),
        "p": scipy.special.fdtrc(1, degrees_of_freedom.sum(-1), statistic),
    }


def compute_rate_intervals(sums: ArrayLike, reference_sums: ArrayLike) -> FloatArray:
    """Return the limits of a 95% quasi-Poisson interval for each rate per word in `sums`.

    The last axis of both arguments has the sums over units (documents or clusters) of count, words,
    count², words² and count × words. The dispersion comes from `reference_sums`, usually the full
    corpus's, since a subset has too few units. The limits are NaN if the reference has one unit.
    """
    sums = np.asarray(sums, dtype=float)
    dispersion, degrees_of_freedom = _estimate_dispersion(np.asarray(reference_sums, dtype=float))
    # The dispersion is itself an estimate, so widen the interval as t widens a normal one.
    critical_value = scipy.special.stdtrit(degrees_of_freedom, ALPHA / 2)
    dispersion *= (critical_value / scipy.special.ndtri(ALPHA / 2)) ** 2
    effective_count = sums[..., 0] / dispersion
    low = np.where(effective_count == 0, 0, scipy.special.gammaincinv(effective_count, ALPHA / 2))
    limits = np.stack([low, scipy.special.gammainccinv(effective_count + 1, ALPHA / 2)], -1)
    return np.asarray((limits * (dispersion / sums[..., 1])[..., None]).clip(max=1))


def _estimate_dispersion(sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the dispersion (at least 1) of `sums`, and its degrees of freedom."""
    counts, words, count_squared, words_squared, products = np.moveaxis(sums, -1, 0)
    rate, unit_count = counts / words, words**2 / words_squared
    degrees_of_freedom = np.where(unit_count > 1, unit_count - 1, np.nan)
    residuals = count_squared - 2 * rate * products + rate**2 * words_squared
    dispersion = residuals * unit_count / degrees_of_freedom / np.maximum(counts, 1)
    return np.maximum(dispersion, 1), degrees_of_freedom


def compare_rates(first: ArrayLike, second: ArrayLike) -> Difference:
    """Return the rate per word of `first` minus that of `second`, with Welch's test.

    Each argument has one row `(count, words)` per unit (a document or cluster). The variance is a
    jackknife over units. A few units can be similar by chance, so the pooled and binomial variances
    are lower bounds. The interval is unbounded if a group has one unit.
    """
    groups = [np.asarray(group, dtype=float).reshape(-1, 2) for group in (first, second)]
    groups = [group[group[:, 1] > 0] for group in groups]
    counts, words = np.transpose([group.sum(0) for group in groups])
    if not words.all():
        return Difference(0.0, -inf, inf, 1.0)
    difference, pooled_rate = float(np.subtract(*counts / words)), counts.sum() / words.sum()
    degrees_of_freedom = np.array([len(group) - 1 for group in groups])
    if not (degrees_of_freedom.all() and 0 < pooled_rate < 1):
        return Difference(difference, -inf, inf, 1.0)
    jackknife_rates = [np.divide(*(group.sum(0) - group).T) for group in groups]
    variances = degrees_of_freedom * [rates.var() for rates in jackknife_rates]
    variances = np.maximum(variances, pooled_rate * (1 - pooled_rate) / words)
    pooled_variance = variances @ words**2 / words.prod()
    welch_degrees = variances.sum() ** 2 / (variances**2 / degrees_of_freedom).sum()
    return _run_t_test(difference, max(variances.sum(), pooled_variance), welch_degrees)


def fit_rate_trend(documents: ArrayLike) -> Difference:
    """Return the slope of the rate per word over time, from a regression weighted by words.

    `documents` has one row `(count, words, time, unit)` each. The variance is a jackknife over
    units. The interval is unbounded unless there are three different times and three units.
    """
    rows = np.asarray(documents, dtype=float).reshape(-1, 4)
    counts, words, times, units = rows[rows[:, 1] > 0].T
    unit_ids, unit_indices = np.unique(units, return_inverse=True)
    if min(len(np.unique(times)), len(unit_ids)) < 3 or not counts.any():
        return Difference(0.0, -inf, inf, 1.0)
    times = times - np.average(times, weights=words)
    terms = (counts, words, counts * times, words * times, words * times**2)
    unit_sums = np.transpose([np.bincount(unit_indices, term) for term in terms])
    totals = unit_sums.sum(0)
    # Row 0 is the full sample, and each later row leaves out one unit.
    samples = np.vstack([totals, totals - unit_sums])
    count, weight, count_time, weight_time, weight_time_squared = samples.T
    time_variation = weight_time_squared - weight_time**2 / weight
    if time_variation.min() < 1e-9 * totals[4]:  # Removing one unit leaves a single time.
        return Difference(0.0, -inf, inf, 1.0)
    slopes = (count_time - count * weight_time / weight) / time_variation
    poisson_variance = totals[0] / totals[1] / totals[4]
    variance = max((len(unit_ids) - 1) * slopes[1:].var(), poisson_variance)
    return _run_t_test(float(slopes[0]), variance, len(unit_ids) - 2)


def _run_t_test(value: float, variance: float, degrees_of_freedom: float) -> Difference:
    standard_error = float(variance) ** 0.5
    margin = float(scipy.special.stdtrit(degrees_of_freedom, 1 - ALPHA / 2)) * standard_error
    p = 2 * float(scipy.special.stdtr(degrees_of_freedom, -abs(value) / standard_error))
    return Difference(value, value - margin, value + margin, p)


class Accuracy(NamedTuple):
    """A tagger's precision and recall (`None` if undefined), and the true number of positives."""

    precision: Estimate | None
    recall: Estimate | None
    positive_count: Estimate  # Includes those that the tagger missed.


def estimate_accuracy(strata: Sequence[Sequence[float]] | FloatArray) -> Accuracy:
    """Estimate a tagger's precision and recall from a stratified sample of hand-coded words.

    Each row of `strata` is `(is_predicted, word_count, coded_count, positive_count)`, where
    `is_predicted` is 1 if the tagger labelled the stratum's words as metaphors. The intervals are
    simulated Jeffreys intervals. Strata with equal `is_predicted` share one prior, so that many
    small strata do not bias a rare outcome towards one half.
    """
    is_predicted, sizes, coded_counts, positives = np.transpose(np.array(strata, dtype=float))
    prior = 0.5 / np.where(is_predicted, is_predicted.sum(), (1 - is_predicted).sum())
    rng = np.random.default_rng(0)
    negatives = coded_counts - positives
    shares = rng.beta(positives + prior, negatives + prior, (_DRAW_COUNT, len(sizes)))
    draws = positives + rng.binomial((sizes - coded_counts).astype(int), shares)
    stratum_totals = np.vstack([sizes * positives / coded_counts, draws])
    true_positives, totals = stratum_totals @ is_predicted, stratum_totals.sum(1)
    return Accuracy(
        summarize_draws(true_positives / (sizes @ is_predicted)) if is_predicted.any() else None,
        summarize_draws(true_positives[totals > 0] / totals[totals > 0]) if totals[0] else None,
        summarize_draws(totals),
    )
