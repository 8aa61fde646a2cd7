"""Seeded choices that are the same on every machine and Python version.

The `random` module guarantees reproducibility only for `random()`, so these use SHA-256.
"""

from collections.abc import Sequence

from metaphor_metrics.storage import hash_text


def compute_stable_hash(*seed: object) -> int:
    """Return a 64-bit integer that depends only on the `str` of each part of `seed`."""
    return int(hash_text("\x1f".join(map(str, seed)))[:16], 16)


def choose_seeded[T](options: Sequence[T], *seed: object) -> T:
    """Return an element of `options`, chosen deterministically from `seed`."""
    return options[compute_stable_hash(*seed) % len(options)]


def shuffle_seeded[T](items: Sequence[T], *seed: object) -> list[T]:
    """Return `items` as a new list, in an order that `seed` determines."""
    order = sorted(range(len(items)), key=lambda index: compute_stable_hash(*seed, index))
    return [items[index] for index in order]
