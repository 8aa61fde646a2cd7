import krippendorff
import numpy as np
import pytest

from metaphor_metrics.significance import estimate_alpha


def test_alpha_with_missing_coders_follows_its_definition():
    units = [["a", "a", "a"], ["a", "b"], ["b", "b"], ["c"]]
    observed, expected = 2 / 7, 2 * 4 * 3 / (7 * 6)
    assert estimate_alpha(units).value == pytest.approx(1 - observed / expected)


@pytest.mark.parametrize("units", [[], [["a"], ["b"]], [["a", "a"], ["b"]]])
def test_alpha_is_undefined_without_two_labels_to_disagree_on(units):
    assert estimate_alpha(units) is None


def simulate_labels(rng, unit_count, shares, alpha):
    """Each of two coders gives the true label with probability `alpha ** 0.5`, or else guesses."""
    truth, guesses = (rng.choice(len(shares), (unit_count, n), p=shares) for n in (1, 2))
    return np.where(rng.random((unit_count, 2)) < alpha**0.5, truth, guesses)


def test_alpha_equals_the_reference_implementation():
    labels = simulate_labels(np.random.default_rng(0), 100, [0.5, 0.3, 0.2], 0.6)
    expected = krippendorff.alpha(labels.T, level_of_measurement="nominal")
    assert estimate_alpha(labels.tolist()).value == pytest.approx(expected)


def test_a_small_sample_has_a_wide_interval():
    assert estimate_alpha(["yy"] * 4 + ["nn"] * 4).low < 0.6
    assert estimate_alpha(["yy"] * 39 + ["yn"]).high < 1


@pytest.mark.parametrize("unit_count", [8, 40, 200])
@pytest.mark.parametrize(("shares", "alpha"), [([0.5, 0.5], 0.95), ([0.9, 0.1], 0.6)])
def test_the_interval_covers_the_true_alpha(unit_count, shares, alpha):
    rng = np.random.default_rng(0)
    samples = (simulate_labels(rng, unit_count, shares, alpha).tolist() for _ in range(200))
    estimates = filter(None, map(estimate_alpha, samples))
    assert np.mean([estimate.low <= alpha <= estimate.high for estimate in estimates]) > 0.9
