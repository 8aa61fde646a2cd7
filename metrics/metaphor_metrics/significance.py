"""Estimates with 95% intervals, paired tests, agreement, and measures computed from totals."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import inf, lcm, sqrt
from statistics import fmean
from typing import Any

import numpy as np
import scipy  # Its submodules are slow to import, and this defers each until its first use.
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
_MAX_BATCH_DRAW_COUNT = 2**22  # Bounds a bootstrap's memory.
_DIRICHLET_DRAW_COUNT = 2000
_MAX_ANSWER_COUNT = 200  # The most answers in one item's score, over questions and repeats.

FloatArray = NDArray[np.float64]
Totals = FloatArray  # One sum over all items, or one for each jackknife sample.
Column = dict[str, tuple[str, float]]
"""By item id, the item's cluster and its value. Items of one cluster need not be independent."""


class PseudoValues(Column):
    """The column of a `PooledMeasure`. Its values are not proportions, even within 0 to 1."""


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Estimate):
    """An estimate with the two-sided p-value against 0."""

    p: float


def compute_bootstrap_intervals(
    statistics: Callable[..., ArrayLike], *samples: NDArray[Any], resamples: int = 1000
) -> list[Estimate]:
    """Return an `Estimate` for each value that `statistics(*samples)` returns.

    The intervals are from a seeded percentile bootstrap. The rows of each sample are resampled
    independently of the other samples, `resamples` times.
    """

    def compute_statistics(*rows: NDArray[np.int64]) -> FloatArray:
        resampled = (sample[index] for sample, index in zip(samples, rows, strict=True))
        return np.asarray(statistics(*resampled), dtype=float).ravel()

    rows = [np.arange(len(sample)) for sample in samples]
    values = lows = highs = compute_statistics(*rows)
    if max(map(len, rows)) > 1:  # SciPy rejects a single row, whose only resample is itself.
        lows, highs = scipy.stats.bootstrap(
            rows,
            compute_statistics,
            n_resamples=resamples,
            batch=max(1, _MAX_BATCH_DRAW_COUNT // sum(map(len, rows))),
            confidence_level=1 - ALPHA,
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
    return [Estimate(*map(float, row)) for row in zip(values, lows, highs, strict=True)]


def estimate_proportion(successes: int, trials: int) -> Estimate:
    """Return the proportion of `successes` in `trials`, with a 95% Wilson interval."""
    low, high = scipy.stats.binomtest(successes, trials).proportion_ci(1 - ALPHA, method="wilson")
    return Estimate(successes / trials, float(low), float(high))


def estimate_mean(columns: Sequence[Column]) -> Estimate | None:
    """Return the unweighted mean of the means of `columns`, with a cluster-robust interval.

    Return None if there is no column or one is empty. If every value is from 0 to 1, the interval
    is clipped to that range. If the values are also fractions of a few answers, it gets the
    Agresti-Coull adjustment, which keeps its coverage for rare outcomes.
    """
    is_proportion = _is_proportion(columns)
    if not (result := _run_t_test(columns, (0, 1) if is_proportion else None)):
        return None
    low, high = result.low, result.high
    if not (is_proportion and high < inf):
        return Estimate(result.value, low, high)
    if _find_resolution(columns):
        low, high = _compute_agresti_coull_interval(columns)
    return Estimate(result.value, max(low, 0.0), min(high, 1.0))


def _compute_agresti_coull_interval(columns: Sequence[Column]) -> tuple[float, float]:
    """Return the t interval of the mean of `columns`, padded with two 0s and two 1s."""
    value, error, cluster_count = compute_clustered_mean(columns)
    padded_count = cluster_count + 4
    centre = (cluster_count * value + 2) / padded_count
    squares = cluster_count * ((cluster_count - 1) * error**2 + (value - centre) ** 2)
    squares += 2 * centre**2 + 2 * (1 - centre) ** 2
    critical_value = -float(scipy.special.stdtrit(padded_count - 1, ALPHA / 2))
    margin = critical_value * sqrt(squares) / padded_count
    return centre - margin, centre + margin


def estimate_difference(first: Sequence[Column], second: Sequence[Column]) -> Difference | None:
    """Return a paired test of `first` minus `second`, or None if two paired columns share no item.

    Each argument has one system's scores, with a column per task. The default is a clustered
    t-test. A single task scored as correct or incorrect gets an exact sign-flip test and Bonett and
    Price's interval instead, because a t-test rejects too often when few items differ.
    """
    changes = [
        {key: (cluster, value - b[key][1]) for key, (cluster, value) in a.items() if key in b}
        for a, b in zip(first, second, strict=True)
    ]
    is_proportion = _is_proportion([*first, *second])
    result = _run_t_test(changes, (-1, 1) if is_proportion else None)
    step = _find_resolution([*first, *second]) if is_proportion and len(changes) == 1 else None
    if not (result and result.high < inf and step):
        return result
    totals: dict[str, float] = defaultdict(float)
    for cluster, value in changes[0].values():
        totals[cluster] += value
    p = _run_sign_flip_test(round(total / step) for total in totals.values())
    if len({value for _, value in changes[0].values()}) == 1:
        return replace(result, p=p)
    padding = {"\0up": ("\0up", step), "\0down": ("\0down", -step)}
    padded = _run_t_test([changes[0] | padding], None) or result
    return Difference(result.value, max(padded.low, -1.0), min(padded.high, 1.0), p)


def _find_resolution(columns: Sequence[Column]) -> float | None:
    """Return the step `1/k` of which every value in `columns` is a multiple.

    `k` is the smallest such integer. Return None if it would exceed `_MAX_ANSWER_COUNT`.
    """
    denominator = 1
    for value in {value for column in columns for _, value in column.values()}:
        fraction = Fraction(value).limit_denominator(_MAX_ANSWER_COUNT)
        denominator = lcm(denominator, fraction.denominator)
        if abs(fraction - value) > 1e-12 or denominator > _MAX_ANSWER_COUNT:
            return None
    return 1 / denominator


def _run_sign_flip_test(totals: Iterable[int]) -> float:
    """Return the exact two-sided p-value of the sum when each of `totals` has a random sign.

    For independent items with binary scores, this is McNemar's exact test.
    """
    nonzero_totals = [total for total in totals if total]
    probabilities = np.ones(1)  # The distribution of the sum of the positively signed totals.
    for size, count in Counter(map(abs, nonzero_totals)).items():
        group_pmf = np.zeros(size * count + 1)
        group_pmf[::size] = scipy.stats.binom.pmf(np.arange(count + 1), count, 0.5)
        probabilities = np.convolve(probabilities, group_pmf)
    smaller_sum = (sum(map(abs, nonzero_totals)) - abs(sum(nonzero_totals))) // 2
    return min(1.0, 2 * float(probabilities[: smaller_sum + 1].sum()))


def _is_proportion(columns: Sequence[Column]) -> bool:
    if any(isinstance(column, PseudoValues) for column in columns):
        return False
    return all(0 <= value <= 1 for column in columns for _, value in column.values())


def _run_t_test(columns: Sequence[Column], limits: tuple[float, float] | None) -> Difference | None:
    """Test the mean of the means of `columns` against 0. `limits` bound the values, if known."""
    if not (columns and all(columns)):
        return None
    value, error, cluster_count = compute_clustered_mean(columns)
    if cluster_count < 2:
        return Difference(value, -inf, inf, 1.0)
    if error > 1e-12:
        margin = -float(scipy.special.stdtrit(cluster_count - 1, ALPHA / 2)) * error
        p = 2 * float(scipy.special.stdtr(cluster_count - 1, -abs(value) / error))
        return Difference(value, value - margin, value + margin, p)
    # All clusters have one value, so use the sign test. Wilson's interval bounds the share of
    # clusters that could differ, and those could lie at either of `limits`.
    p = 1.0 if abs(value) < 1e-12 else 2.0 ** (1 - cluster_count)
    share = estimate_proportion(0, cluster_count).high
    low, high = (value + share * (limit - value) for limit in limits or (-inf, inf))
    return Difference(value, low, high, p)


def compute_clustered_mean(columns: Sequence[Column]) -> tuple[float, float, int]:
    """Return the mean of the means of `columns`, its clustered standard error and cluster count.

    `columns` must be non-empty. A cluster may span columns, and an item belongs to its cluster in
    the first column that has it. The standard error is infinite for one cluster.
    """
    influence: dict[str, float] = defaultdict(float)
    cluster_by_item: dict[str, str] = {}
    means = [fmean([value for _, value in column.values()]) for column in columns]
    for column, centre in zip(columns, means, strict=True):
        weight = 1 / len(column) / len(columns)
        for key, (cluster, value) in column.items():
            influence[cluster_by_item.setdefault(key, cluster)] += (value - centre) * weight
    count, squares = len(influence), sum(value**2 for value in influence.values())
    return fmean(means), sqrt(count / (count - 1) * squares) if count > 1 else inf, count


def estimate_alpha(units: Sequence[Sequence[Hashable]]) -> Estimate | None:
    """Return Krippendorff's alpha for `units`, each a list of coders' nominal labels.

    Units with one coder are ignored. Return None if the rest have fewer than two distinct labels.
    The interval is from a vectorized Bayesian bootstrap, which the `krippendorff` package lacks.
    """
    paired_units = [unit for unit in units if len(unit) > 1]
    label_counts = Counter(label for unit in paired_units for label in unit)
    if len(label_counts) < 2:
        return None
    indices = {label: index for index, (label, _) in enumerate(label_counts.most_common())}
    pattern_counts = Counter(tuple(sorted(map(indices.__getitem__, unit))) for unit in paired_units)
    # The prior is half a unit for each way in which two coders can assign the two most frequent
    # labels, so that a sample without any disagreement still gets an interval of positive width.
    patterns = [*pattern_counts, (0, 0), (0, 1), (1, 1)]
    value_counts = np.array([np.bincount(pattern, minlength=len(indices)) for pattern in patterns])
    counts = list(pattern_counts.values())
    draws = np.random.default_rng(0).dirichlet([*counts, 0.5, 0.5, 0.5], _DIRICHLET_DRAW_COUNT)
    weights = np.vstack([[*counts, 0, 0, 0], len(paired_units) * draws])
    return summarize_draws(_compute_alphas(value_counts.astype(float), weights))


def _compute_alphas(value_counts: FloatArray, weights: FloatArray) -> FloatArray:
    """Return Krippendorff's alpha for each row of `weights`.

    `value_counts[unit, label]` is a count of coders. A row of `weights` has a weight for each unit.
    """
    coder_counts, label_totals = value_counts.sum(1), weights @ value_counts
    observed = weights @ ((coder_counts**2 - (value_counts**2).sum(1)) / (coder_counts - 1))
    total = label_totals.sum(1)
    expected = (total**2 - (label_totals**2).sum(1)) / (total - 1)
    return np.asarray(1 - observed / expected)


def summarize_draws(values: FloatArray) -> Estimate:
    """Return the estimate `values[0]`, with a 95% interval from the remaining `values` (draws)."""
    value, (low, high) = values[0], np.quantile(values[1:], [ALPHA / 2, 1 - ALPHA / 2])
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return `p_values` adjusted by Holm's method, in their original order.

    statsmodels has this too, but takes a second to import and collects garbage in each call.
    """
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in corrected[np.argsort(order)]]


@dataclass(frozen=True)
class PooledMeasure:
    """A measure such as F1 or d′, which is a function of totals and not a mean of scores.

    Each item gets a jackknife pseudo-value in place of a score. Their mean is the measure and their
    variance gives its standard error, so intervals and paired tests treat them as scores.
    """

    statistic: Callable[..., Totals]  # Takes the item count and each part's total. May give NaN.
    parts: tuple[str, ...]  # The names of the metrics to sum.

    def compute_pseudo_values(self, rows: Sequence[Mapping[str, float]]) -> dict[int, float]:
        """Return a pseudo-value by index for each of `rows` that has all the metrics in `parts`.

        Return `{}` if there is no such row, or the measure is NaN.
        """
        indices = [index for index, row in enumerate(rows) if row.keys() >= set(self.parts)]
        if not indices:
            return {}
        cells = [[1, *(rows[index][part] for part in self.parts)] for index in indices]
        table = np.array(cells, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            total = self.statistic(*table.sum(axis=0))
            leave_one_out = np.nan_to_num(self.statistic(*(table.sum(axis=0) - table).T))
        if np.isnan(total):
            return {}
        values = total + (len(indices) - 1) * (leave_one_out.mean() - leave_one_out)
        return dict(zip(indices, values.tolist(), strict=True))


def compute_ratio(_item_count: Totals, numerator: Totals, denominator: Totals) -> Totals:
    """Return `numerator / denominator`, or 0 if both are 0. `_item_count` is unused."""
    return np.nan_to_num(numerator / denominator)


def compute_f1(
    item_count: Totals, correct_count: Totals, predicted_count: Totals, gold_count: Totals
) -> Totals:
    """Return `2 * correct_count / (predicted_count + gold_count)`. `item_count` is unused."""
    return compute_ratio(item_count, 2 * correct_count, predicted_count + gold_count)


def compute_d_prime(pair_count: Totals, hit_count: Totals, false_alarm_count: Totals) -> Totals:
    """Return the sensitivity d′, `z(hit rate) - z(false alarm rate)`; NaN if all answers agree.

    `hit_count` and `false_alarm_count` count the yes answers to `pair_count` metaphors and to as
    many literal controls. `z` is the inverse of the normal distribution function.
    """
    is_constant = (hit_count == false_alarm_count) & ((hit_count == 0) | (hit_count == pair_count))
    hit_z = _compute_z_score(hit_count, pair_count)
    d_prime = hit_z - _compute_z_score(false_alarm_count, pair_count)
    return np.where(is_constant, np.nan, d_prime)


def compute_criterion(pair_count: Totals, hit_count: Totals, false_alarm_count: Totals) -> Totals:
    """Return the response bias, `-(z(hit rate) + z(false alarm rate)) / 2`.

    It is positive if a model tends to answer no. The rates are `hit_count` and `false_alarm_count`
    over `pair_count`, and `z` is the inverse of the normal distribution function.
    """
    hit_z = _compute_z_score(hit_count, pair_count)
    return -(hit_z + _compute_z_score(false_alarm_count, pair_count)) / 2


def _compute_z_score(count: Totals, trials: Totals) -> Totals:
    """Return the z-score of `count` in `trials`, with 0.5 added per outcome to keep it finite."""
    return np.asarray(scipy.special.ndtri((count + 0.5) / (trials + 1)))
