import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles

from metaphor_metrics import (
    MetricError,
    cos_theta,
    is_degenerate,
    plane_distance,
    reference_similarity,
)

repeatable = settings(derandomize=True, deadline=None, max_examples=60, database=None)
seeds, widths = st.integers(0, 2**32 - 1), st.integers(4, 48)


def normalize_vector(points):
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def generate_points(seed, *shape):
    return normalize_vector(np.random.default_rng(seed).normal(size=(4, *shape)))


def compute_hull_distance(point, origin, *others):
    directions = np.stack([other - origin for other in others], axis=1)
    weights = np.linalg.lstsq(directions, point - origin, rcond=None)[0]
    return np.linalg.norm(point - origin - directions @ weights)


def test_orthogonal_points_make_a_regular_tetrahedron():
    m, r, r_other, s = np.eye(4)
    assert plane_distance(m, r, r_other, s) == pytest.approx(2 / np.sqrt(3))
    assert cos_theta(m, r, r_other, s) == pytest.approx(1 / 3)
    assert reference_similarity(r + r_other, r, r_other) == pytest.approx(np.sqrt(2))


@repeatable
@given(seeds, widths)
def test_agrees_with_scipy_and_least_squares(seed, width):
    m, r, r_other, s = generate_points(seed, width)
    planes = [np.stack([r_other - r, third - r], axis=1) for third in (s, m)]
    larger, smaller = subspace_angles(*planes)
    assert np.cos(smaller) == pytest.approx(1)
    assert cos_theta(m, r, r_other, s) == pytest.approx(np.cos(larger), abs=1e-7)
    assert plane_distance(m, r, r_other, s) == pytest.approx(
        compute_hull_distance(m, r, r_other, s)
    )


@repeatable
@given(seeds, widths)
def test_rotation_scale_and_the_order_of_the_references_do_not_matter(seed, width):
    points = generate_points(seed, width)
    rng = np.random.default_rng(seed + 1)
    rotation = np.linalg.qr(rng.normal(size=(width, width)))[0]
    moved = (points @ rotation * 10 ** rng.uniform(-6, 6, (4, 1)))[[0, 2, 1, 3]]
    for measure in (plane_distance, cos_theta):
        assert measure(*moved) == pytest.approx(measure(*points), abs=1e-9)


@repeatable
@given(seeds, widths, st.floats(-9, 0), st.sampled_from([0, 2, 3]))
def test_distance_is_distance_to_the_line_times_sine_even_near_the_line(seed, width, gap, moved):
    points = generate_points(seed, width)
    points[moved] = normalize_vector(points[1] + 10**gap * points[moved])
    m, r, r_other, s = points
    distance, cosine = plane_distance(*points), cos_theta(*points)
    assert 0 <= distance <= 2
    assert np.isnan(cosine) == is_degenerate(r, r_other, s)
    if not np.isnan(cosine):
        to_line = compute_hull_distance(m, r, r_other)
        assert distance == pytest.approx(
            to_line * np.sqrt(1 - cosine**2), abs=1e-6 if to_line > 1e-4 else 1e-4
        )


@pytest.mark.parametrize("noise", [0, 1e-6, 1e-5])
def test_coincident_points(noise):
    m, r, r_other, s = generate_points(0, 384)
    jitter = noise * generate_points(1, 384)[0]
    for same in (r + jitter, r_other + jitter):
        assert cos_theta(same, r, r_other, s) == 1
        assert plane_distance(same, r, r_other, s) == pytest.approx(0, abs=2e-5)
        assert is_degenerate(r, r_other, same) is True
        assert np.isnan(cos_theta(m, r, r_other, same))
        assert np.isnan(cos_theta(r, r, r_other, same))
        assert plane_distance(m, r, r_other, same) == pytest.approx(
            compute_hull_distance(m, r, r_other)
        )
    assert is_degenerate(r, r + jitter, s)
    assert plane_distance(m, r, r + jitter, s) == pytest.approx(compute_hull_distance(m, r, s))
    assert plane_distance(m, r, r + jitter, r - jitter) == pytest.approx(np.linalg.norm(m - r))


def test_close_but_different_points_span_a_plane():
    _, r, r_other, s = generate_points(0, 384)
    assert is_degenerate(r, r_other, r + 1e-3 * s) is False
    assert is_degenerate(r, r + 1e-3 * r_other, s) is False


@pytest.mark.parametrize("measure", [plane_distance, cos_theta])
def test_a_batch_equals_its_items(measure):
    m, r, r_other, s = generate_points(2, 5, 8).astype(np.float32)
    s[1], r_other[3] = r[1], r[3]
    singly = [measure(*item) for item in zip(m, r, r_other, s, strict=True)]
    assert {type(value) for value in singly} == {float}
    np.testing.assert_allclose(measure(m, r, r_other, s), singly)
    np.testing.assert_allclose(measure(m, r[0], r_other[0], s[0])[0], singly[0])
    assert measure(*np.empty((4, 0, 8))).shape == (0,)


@pytest.mark.parametrize(
    ("m", "message"),
    [
        ([0, 0, 0], "m is zero or not finite"),
        ([[1, 2, 3], [1, np.nan, 0]], r"m\[1\] is zero or not finite"),
        ([1, 2], r"do not match: m \(2,\), r \(2, 3\)"),
        (np.ones((3, 3)), "do not match"),
        (np.ones((1, 2, 3)), "must have shape"),
        (1.0, "must have shape"),
        ("a sentence", "must be embeddings"),
    ],
)
def test_bad_input_is_named(m, message):
    with pytest.raises(MetricError, match=message):
        plane_distance(m, *np.ones((3, 2, 3)))
