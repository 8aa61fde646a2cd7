from math import inf, log

import numpy as np
import pytest
from scipy import stats

from metaphor_metrics.frequencies import (
    compare_rates,
    compute_keyness,
    compute_rate_intervals,
    estimate_accuracy,
    fit_rate_trend,
)


def compare_totals(counts, words):
    """Return the keyness of pairs of totals, each side being one unit."""
    counts, words = np.array(counts, float), np.array(words, float)
    return compute_keyness(np.stack([counts, words, counts**2, words**2, counts * words], -1))


def test_log_likelihood_and_log_ratio_by_hand():
    counts, words = [(30, 10), (10, 20), (4, 0)], [(1000, 2000)] * 3
    statistics = compare_totals(counts, words)["log_likelihood"]
    first = 2 * (30 * log(30 / (40 / 3)) + 10 * log(10 / (80 / 3)))
    assert statistics == pytest.approx([first, 0, 8 * log(3)])
    assert compare_totals(counts, words)["log_ratio"] == pytest.approx([np.log2(6), 0, np.log2(12)])


def test_with_documents_of_one_length_the_test_of_rates_is_welchs():
    first, second = [5, 9, 12, 7], [3, 4, 2, 8, 1]
    result = compare_rates(*([(count, 100) for count in item] for item in (first, second)))
    expected = stats.ttest_ind(first, second, equal_var=False)
    assert result.p == pytest.approx(expected.pvalue)
    assert (100 * result.low, 100 * result.high) == pytest.approx(expected.confidence_interval())


def test_one_document_gives_no_test_and_an_empty_one_does_not_count():
    result = compare_rates([(50, 100), (0, 0)], [(1, 100), (3, 100)])
    assert (result.value, result.high, result.p) == (pytest.approx(0.48), inf, 1)


def test_documents_that_differ_in_style_and_length_do_not_make_groups_differ():
    rng = np.random.default_rng(0)

    def simulate_group(size):
        words = rng.lognormal(6, 1, size).astype(int) + 1
        return np.column_stack([rng.binomial(words, rng.beta(8, 60, size)), words])

    pairs = [(simulate_group(10), simulate_group(30)) for _ in range(400)]
    by_document = np.mean([compare_rates(*pair).p < 0.05 for pair in pairs])
    totals = np.array([[item.sum(0) for item in pair] for pair in pairs])
    by_word = np.mean(
        compare_totals(totals[..., 0], totals[..., 1])["log_likelihood"] > stats.chi2.isf(0.05, 1)
    )
    assert 0.02 < by_document < 0.09
    assert by_word > 0.3


def test_the_log_ratio_never_favours_a_side_with_no_use():
    words = np.random.default_rng(0).integers(1, 10**6, (500, 2))
    assert (compare_totals([(1, 0)] * 501, [(64, 8), *words])["log_ratio"] > 0).all()
    assert compare_totals([4, 0], [100, 100])["log_ratio"] == 3


def sum_counts(uses, words):
    uses, words = np.broadcast_arrays(uses, words)
    return uses.sum(), words.sum(), uses @ uses, words @ words, uses @ words


def simulate_bursty_counts(rng, documents, rate):
    words = rng.lognormal(6, 0.7, documents).astype(int)
    return rng.poisson(words * rate * rng.gamma(1, 1, documents)), words


def test_one_repetitive_document_is_no_evidence_and_a_shared_habit_is():
    absent, repeated, shared = (
        sum_counts(uses, 500) for uses in ([0] * 20, [20] + [0] * 19, [1] * 20)
    )
    p = compute_keyness([(repeated, absent), (shared, absent), (sum_counts([20], 500), absent)])[
        "p"
    ]
    assert p[0] > 0.2
    assert p[1] == pytest.approx(stats.f.sf(40 * log(2), 1, 38))
    assert np.isnan(p[2])


@pytest.mark.parametrize("sizes", [(40, 40), (10, 70)])
@pytest.mark.parametrize("rate", [0.0005, 0.01])
def test_keyness_and_intervals_hold_their_level_on_bursty_words(sizes, rate):
    rng = np.random.default_rng(0)
    pairs = np.array(
        [[sum_counts(*simulate_bursty_counts(rng, n, rate)) for n in sizes] for _ in range(1000)]
    )
    assert 0.015 < np.mean(compute_keyness(pairs)["p"] < 0.05) < 0.065
    low, high = compute_rate_intervals(pairs[:, 1], pairs[:, 1]).T
    assert 0.92 < np.mean((low <= rate) & (rate <= high)) < 0.99


def test_a_trend_is_the_weighted_slope_and_holds_its_level():
    rng = np.random.default_rng(0)
    corpora = [
        np.transpose(
            [*simulate_bursty_counts(rng, 26, 0.01), rng.uniform(1900, 2000, 26), range(26)]
        )
        for _ in range(400)
    ]
    counts, words, times, _ = corpora[0].T
    slope = np.polyfit(times, counts / words, 1, w=words**0.5)[0]
    assert fit_rate_trend(corpora[0]).value == pytest.approx(slope)
    assert 0.01 < np.mean([fit_rate_trend(corpus).p < 0.05 for corpus in corpora]) < 0.07
    assert fit_rate_trend([(1, 9, 1990, 0), (5, 9, 1990, 1), (7, 9, 2000, 2)]).high == inf


def test_successive_speakers_with_their_own_rates_are_not_a_trend():
    rng, speakers = np.random.default_rng(0), np.repeat(range(11), 6)
    p_values = []
    for _ in range(300):
        counts = rng.poisson(50 * rng.gamma(10, 0.1, 11)[speakers])
        rows = [counts, [5000] * 66, range(66)]
        p_values.append([fit_rate_trend(np.transpose([*rows, u])).p for u in (speakers, range(66))])
    by_speaker, by_document = np.mean(np.less(p_values, 0.05), axis=0)
    assert by_speaker < 0.08 < 0.25 < by_document


def test_each_stratum_stands_for_its_size():
    result = estimate_accuracy([(True, 1000, 100, 80), (False, 9000, 100, 2)])
    assert [item.value for item in result] == pytest.approx([0.8, 800 / 980, 980])


def test_a_sample_of_everything_leaves_no_doubt():
    total = estimate_accuracy([(True, 10, 10, 8), (False, 90, 90, 1)]).positive_count
    assert (total.low, total.value, total.high) == (9, 9, 9)


@pytest.mark.parametrize("groups", [1, 10])
def test_the_interval_covers_the_truth_however_many_strata_there_are(groups):
    rng, coded, covered = np.random.default_rng(0), 100 // groups, []
    for _ in range(80):
        strata = [
            (marked, size, coded, rng.hypergeometric(hits, size - hits, coded))
            for marked, size, hits in [(True, 1000, 800), (False, 9000, 270)] * groups
        ]
        total = estimate_accuracy(strata).positive_count
        covered.append(total.low <= 1070 * groups <= total.high)
    assert np.mean(covered) > 0.88
