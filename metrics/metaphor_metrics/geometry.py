"""Locate an interpretation M relative to the references R and R' and the paraphrase S.

Each argument is one embedding, of shape (d,), or one per item, of shape (n, d). A single embedding
is broadcast to every item. All are scaled to unit length first. Each function returns a scalar for
one item and an array of shape (n,) for several. It raises `MetricError` if the shapes do not match
or an embedding is zero or not finite. `m` (M) is a model's interpretation of a metaphor, `r` (R)
the correct meaning, `r_other` (R') the opposite one, and `s` (S) the model's paraphrase of both.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metaphor_metrics.errors import MetricError

# Float32 embeddings of one sentence differ by about 1e-6 from batch to batch, and those of two
# sentences by 1e-2 or more.
TOLERANCE = 1e-4

# A Python scalar for one item, else an array of shape (n,). Annotations cannot tell which.
type PerItem = Any
type _Points = NDArray[np.float64]


def plane_distance(m: ArrayLike, r: ArrayLike, r_other: ArrayLike, s: ArrayLike) -> PerItem:
    """Return the distance from `m` to the affine plane through `r`, `r_other` and `s`.

    If those three points span only a line or a point, return the distance to that line or point.
    """
    m, r, r_other, s = _normalize_arguments(m=m, r=r, r_other=r_other, s=s)
    rank_mask = _compute_rank_mask(r, r_other, s)
    directions = np.stack([r_other - r, s - r], axis=-2) * rank_mask[..., None]
    basis = np.linalg.svd(directions, full_matrices=False)[2]
    in_rank = np.arange(basis.shape[-2]) < rank_mask.sum(axis=-1, keepdims=True)
    coordinates = np.einsum("...kd,...d->...k", basis, m - r) * in_rank
    projection = np.einsum("...k,...kd->...d", coordinates, basis)
    return _unwrap_scalar(_compute_length(m - r - projection))


def cos_theta(m: ArrayLike, r: ArrayLike, r_other: ArrayLike, s: ArrayLike) -> PerItem:
    """Return the cosine between the planes (`r`, `r_other`, `s`) and (`r`, `r_other`, `m`).

    The planes share the line R-R', so one principal cosine is always 1. The result is the other,
    from 0 to 1. It is 1 if `m` is on that line, and NaN where `is_degenerate(r, r_other, s)`.
    """
    m, r, r_other, s = _normalize_arguments(m=m, r=r, r_other=r_other, s=s)
    to_m, to_s = _compute_line_offset(m, r, r_other), _compute_line_offset(s, r, r_other)
    cosine = np.abs(_compute_dot(_compute_direction(to_m), _compute_direction(to_s)))
    cosine = np.where(_compute_length(to_m) > TOLERANCE, np.minimum(cosine, 1.0), 1.0)
    return _unwrap_scalar(np.where(_compute_rank_mask(r, r_other, s).all(axis=-1), cosine, np.nan))


def is_degenerate(r: ArrayLike, r_other: ArrayLike, s: ArrayLike) -> PerItem:
    """Return whether `r`, `r_other` and `s` span no plane, being equal or collinear."""
    r, r_other, s = _normalize_arguments(r=r, r_other=r_other, s=s)
    return _unwrap_scalar(~_compute_rank_mask(r, r_other, s).all(axis=-1))


def reference_similarity(m: ArrayLike, r: ArrayLike, r_other: ArrayLike) -> PerItem:
    """Return the cosine of `m` with `r` plus its cosine with `r_other`, from -2 to 2."""
    m, r, r_other = _normalize_arguments(m=m, r=r, r_other=r_other)
    return _unwrap_scalar(np.clip(_compute_dot(m, r + r_other), -2.0, 2.0))


def _compute_rank_mask(r: _Points, r_other: _Points, s: _Points) -> NDArray[np.bool_]:
    """Return two flags on the last axis, which are both true if the three points span a plane.

    The first is whether `r_other` differs from `r`. The second is whether `s` is off their line.
    """
    lengths = [_compute_length(r_other - r), _compute_length(_compute_line_offset(s, r, r_other))]
    return np.stack(lengths, axis=-1) > TOLERANCE


def _compute_line_offset(point: _Points, r: _Points, r_other: _Points) -> _Points:
    """Return the shortest vector to `point` from the line through `r` and `r_other`."""
    axis, offset = _compute_direction(r_other - r), point - r
    return offset - _compute_dot(offset, axis)[..., None] * axis


def _compute_direction(vectors: _Points) -> _Points:
    """Return `vectors` scaled to unit length, or zeros for those shorter than `TOLERANCE`."""
    lengths = _compute_length(vectors)[..., None]
    return vectors / np.where(lengths > TOLERANCE, lengths, np.inf)


def _compute_dot(a: _Points, b: _Points) -> _Points:
    return np.asarray(np.einsum("...d,...d->...", a, b))


def _compute_length(vectors: _Points) -> _Points:
    return np.asarray(np.sqrt(_compute_dot(vectors, vectors)))


def _unwrap_scalar(values: NDArray[Any] | np.generic) -> PerItem:
    return values.item() if values.ndim == 0 else values


def _normalize_arguments(**arguments: ArrayLike) -> list[_Points]:
    points = [_normalize_points(name, value) for name, value in arguments.items()]
    widths = {point.shape[-1] for point in points}
    counts = {len(point) for point in points if point.ndim == 2}
    if len(widths) > 1 or len(counts) > 1:
        shapes = ", ".join(f"{name} {p.shape}" for name, p in zip(arguments, points, strict=True))
        raise MetricError(f"The embeddings' shapes do not match: {shapes}.")
    return list(np.broadcast_arrays(*points))


def _normalize_points(name: str, value: ArrayLike) -> _Points:
    try:
        points = np.ascontiguousarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise MetricError(f"{name} must be embeddings, all of one length: {error}") from None
    if np.ndim(value) not in (1, 2):
        raise MetricError(f"{name} must have shape (d,) or (n, d), not {np.shape(value)}.")
    lengths = _compute_length(points)
    if (unusable := np.flatnonzero(~np.isfinite(lengths) | (lengths == 0))).size:
        label = name if points.ndim == 1 else f"{name}[{unusable[0]}]"
        raise MetricError(f"{label} is zero or not finite, so it cannot be scaled to unit length.")
    return points / lengths[..., None]
