"""Scores for metaphor probes, and the embedders and word vectors that they need.

Names are imported on first use. Every command imports this package, and not all need numpy.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metaphor_metrics.errors import MetricError
from metaphor_metrics.model_sources import DEFAULT_WORD_VECTORS, PINNED_REVISIONS

if TYPE_CHECKING:
    from metaphor_metrics.embedders import Embedder, load_embedder
    from metaphor_metrics.geometry import (
        cos_theta,
        is_degenerate,
        plane_distance,
        reference_similarity,
    )
    from metaphor_metrics.word_vectors import (
        WordVectors,
        anchor_score,
        anchor_scores,
        load_word_vectors,
    )

__all__ = [
    "DEFAULT_WORD_VECTORS",
    "PINNED_REVISIONS",
    "Embedder",
    "MetricError",
    "WordVectors",
    "anchor_score",
    "anchor_scores",
    "cos_theta",
    "evaluate_module_path",
    "is_degenerate",
    "load_embedder",
    "load_word_vectors",
    "plane_distance",
    "reference_similarity",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module_name in ("geometry", "embedders", "word_vectors"):
            if hasattr(module := import_module(f"{__name__}.{module_name}"), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def evaluate_module_path(name: str) -> str:
    """Return the directory of the metric module `name`, to pass to `evaluate.load`.

    Raise `MetricError` unless `name` is `anchor_score`, `cos_theta` or `plane_distance`.
    """
    if name not in (names := ("anchor_score", "cos_theta", "plane_distance")):
        raise MetricError(f"There is no evaluate module {name!r}. Choose from {', '.join(names)}.")
    package = Path(__file__).resolve().parent
    wheel_directory = package / "evaluate_modules"  # A checkout has them beside the package.
    return str((wheel_directory if wheel_directory.is_dir() else package.parent) / name)
