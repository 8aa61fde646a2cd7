from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from metaphor_metrics.significance import (
    Estimate,
    apply_holm_correction,
    compute_bootstrap_intervals,
    estimate_difference,
    estimate_mean,
    estimate_proportion,
)


def make_independent_column(values):
    return {str(n): (str(n), float(value)) for n, value in enumerate(values)}


def test_independent_items_give_the_t_interval_and_the_paired_t_test():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    estimate, test = (
        estimate_difference([make_independent_column(a)], [make_independent_column(b)]),
        stats.ttest_rel(a, b),
    )
    assert (estimate.low, estimate.high, estimate.p) == pytest.approx(
        (*test.confidence_interval(), test.pvalue)
    )


def test_copies_of_an_item_or_of_a_task_add_no_certainty():
    once = make_independent_column([0, 1, 1, 0, 1, 1, 1, 0])
    copied = {f"{key}-{copy}": item for key, item in once.items() for copy in range(5)}
    for estimate in (estimate_mean([copied]), estimate_mean([once] * 6)):
        assert vars(estimate) == pytest.approx(vars(estimate_mean([once])))


def test_intervals_cover_the_truth_on_clustered_items():
    generator, covered = np.random.default_rng(0), 0
    for _ in range(400):
        items = {
            f"{group}-{item}": (str(group), float(generator.random() < rate))
            for group, rate in enumerate(generator.beta(0.5, 0.5, 60))
            for item in range(generator.integers(1, 6))
        }
        estimate = estimate_mean([items])
        covered += estimate.low < 0.5 < estimate.high
    assert 0.92 < covered / 400 < 0.99


def test_a_difference_uses_only_the_shared_items():
    assert (
        estimate_difference(
            [make_independent_column([1, 1])], [make_independent_column([1, 0, 0, 0, 0])]
        ).value
        == 0.5
    )
    assert estimate_difference([{}], [make_independent_column([1])]) is None


def test_the_interval_of_a_share_stays_in_range_and_that_of_a_difference_may_not():
    mostly = make_independent_column([1] * 9 + [0])
    assert estimate_mean([mostly]).high == 1
    assert estimate_difference([make_independent_column([1] * 10)], [mostly]).low < 0


def test_holm():
    assert apply_holm_correction([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert apply_holm_correction([1.0, 0.0]) == [1, 0]
    assert apply_holm_correction([]) == []


def test_one_cluster_gives_no_interval():
    assert estimate_mean([{"a": ("s", 1.0), "b": ("s", 0.0)}]) == Estimate(0.5, -np.inf, np.inf)


@pytest.mark.parametrize("rows", [1, 2, 37, 5001])
def test_the_bootstrap_keeps_the_draws_behind_published_intervals(rows):
    counts = np.random.default_rng(1).integers(1, 9, size=(rows, 3))

    def compute_ratios(drawn):
        return drawn[:, :2].sum(axis=0) / drawn[:, 2].sum()

    generator = np.random.default_rng(0)
    resampled = [compute_ratios(counts[generator.integers(rows, size=rows)]) for _ in range(1000)]
    expected = np.array([compute_ratios(counts), *np.percentile(resampled, [2.5, 97.5], axis=0)]).T
    result = [
        (entry.value, entry.low, entry.high)
        for entry in compute_bootstrap_intervals(compute_ratios, counts)
    ]
    assert np.array(result) == pytest.approx(expected, rel=1e-12)


def test_wilsons_interval_has_a_width_when_every_trial_succeeds():
    low = 10 / (10 + stats.norm.isf(0.025) ** 2)
    assert vars(estimate_proportion(10, 10)) == pytest.approx({"value": 1, "low": low, "high": 1})


def contains_value(estimates, truths):
    """A row for each true value, and a column for each estimate."""
    low, high = np.array([(entry.low, entry.high) for entry in estimates]).T
    return (low <= truths[:, None]) & (truths[:, None] <= high)


@pytest.mark.parametrize("items", [5, 10, 30, 50, 100, 236])
def test_every_share_is_covered_in_92_percent_of_runs_or_more(items):
    counts = np.arange(items + 1)
    result = [
        estimate_mean([make_independent_column([1] * count + [0] * (items - count))])
        for count in counts
    ]
    # Coverage is least just outside an interval's end.
    ends = np.array([(entry.low - 1e-9, entry.high + 1e-9) for entry in result]).ravel().clip(0, 1)
    chances = stats.binom.pmf(counts, items, ends[:, None])
    assert (chances * contains_value(result, ends)).sum(axis=1).min() >= 0.92
    assert all(entry.low <= entry.value <= entry.high for entry in result)
    assert np.all(np.diff([entry.high for entry in result]) >= 0)


def test_so_is_the_balanced_accuracy_of_any_rates_of_hits_and_false_alarms():
    counts = np.array([(a, 30 - a - b, b) for a in range(31) for b in range(31 - a)])
    result = [
        estimate_mean([make_independent_column(np.repeat([0, 0.5, 1], entry))]) for entry in counts
    ]
    rates = [0.001, 0.02, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.98, 0.999]
    for hit, alarm in product(rates, rates):
        both, neither = hit * (1 - alarm), (1 - hit) * alarm
        chances = stats.multinomial.pmf(counts, 30, [neither, 1 - both - neither, both])
        assert chances @ contains_value(result, np.array([(hit + 1 - alarm) / 2]))[0] >= 0.92


def test_a_measurement_from_0_to_1_keeps_the_t_interval():
    values = np.random.default_rng(0).uniform(0.2, 0.3, 30)
    result, expected = (
        estimate_mean([make_independent_column(values)]),
        stats.ttest_1samp(values, 0).confidence_interval(),
    )
    assert (result.low, result.high) == pytest.approx(expected)


def test_means_over_repeats_get_the_exact_test_too():
    result = estimate_difference(
        [make_independent_column([0.2, 0.4, 0.2, 0.4] + [0] * 46)],
        [make_independent_column([0] * 50)],
    )
    assert result.p == pytest.approx(2 / 2**4)


@pytest.mark.parametrize("clusters", [2, 10, 1000])
def test_no_interval_has_zero_width(clusters):
    half, differing = (
        [make_independent_column([0.5] * clusters)],
        estimate_proportion(0, clusters).high,
    )
    assert estimate_mean(half).high - estimate_mean(half).low >= differing
    assert vars(estimate_difference(half, half)) == pytest.approx(
        {"value": 0, "low": -differing, "high": differing, "p": 1}
    )
    assert estimate_mean([make_independent_column([3] * clusters)]) == Estimate(3, -np.inf, np.inf)


def make_changed_columns(ups, downs, items):
    """Two runs on independent items, of which so many turn right and so many wrong."""
    rest = [0] * (items - ups - downs)
    return [make_independent_column([1] * ups + [0] * downs + rest)], [
        make_independent_column([0] * ups + [1] * downs + rest)
    ]


@pytest.mark.parametrize(("ups", "downs"), [(1, 0), (4, 0), (6, 0), (3, 12), (9, 9), (50, 0)])
def test_right_and_wrong_answers_get_mcnemars_exact_test(ups, downs):
    result = estimate_difference(*make_changed_columns(ups, downs, 50))
    assert result.value == pytest.approx((ups - downs) / 50)
    assert result.p == pytest.approx(stats.binomtest(ups, ups + downs).pvalue)
    assert (result.low > 0 or result.high < 0) == (result.p < 0.05)


@given(
    st.lists(st.lists(st.sampled_from([0, 0.5, 1]), min_size=1, max_size=3), min_size=2, max_size=7)
)
def test_the_exact_test_flips_whole_clusters(clusters):
    after = {
        f"{c}-{n}": (str(c), v) for c, entry in enumerate(clusters) for n, v in enumerate(entry)
    }
    before = {key: (cluster, 0.5) for key, (cluster, _) in after.items()}
    totals = np.array([sum(entry) - len(entry) / 2 for entry in clusters])
    flipped = np.array(list(product([-1, 1], repeat=len(totals)))) @ totals
    result = estimate_difference([after], [before])
    assert result.p == pytest.approx(np.mean(abs(flipped) >= abs(totals.sum())))
    assert result.low <= result.value <= result.high
