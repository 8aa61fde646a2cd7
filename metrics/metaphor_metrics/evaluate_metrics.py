"""The scores as Hugging Face `evaluate` metrics, which the scripts beside the cards re-export."""

import math
import os
from statistics import fmean
from typing import Any

import datasets
import evaluate

import metaphor_metrics as metrics


class _ListMetric(evaluate.Metric):  # type: ignore[misc]
    """A metric whose input `columns` hold lists of `dtype`. A subclass's docstring is its help."""

    columns: tuple[str, ...] = ("predictions", "references", "other_references", "paraphrases")
    dtype = "float64"

    def _info(self) -> evaluate.MetricInfo:
        description, _, inputs_description = str(self.__doc__).partition("\n")
        feature = datasets.Sequence(datasets.Value(self.dtype))
        features = datasets.Features(dict.fromkeys(self.columns, feature))
        return evaluate.MetricInfo(description, "", features, inputs_description)


class AnchorScore(_ListMetric):
    """1 where two lists share a word, else the highest cosine between them.

    `predictions` and `references` have one list of words per item. `vectors` is a name or file for
    `load_word_vectors` (GloVe by default), or anything that `anchor_score` accepts. The result has
    `scores`, one per item, and their mean, `anchor_score`.
    """

    columns = ("predictions", "references")
    dtype = "string"

    def _compute(
        self, predictions: Any, references: Any, vectors: Any = metrics.DEFAULT_WORD_VECTORS
    ) -> dict[str, Any]:
        if isinstance(vectors, str | os.PathLike):
            vectors = metrics.load_word_vectors(os.fspath(vectors))
        scores = metrics.anchor_scores(predictions, references, vectors)
        return {"anchor_score": float(scores.mean()), "scores": scores.tolist()}


class PlaneDistance(_ListMetric):
    """The distance from an interpretation to the plane through two references and a paraphrase.

    `predictions`, `references`, `other_references` and `paraphrases` have each item's embedding of
    the interpretation (M), the correct meaning (R), the opposite meaning (R') and the paraphrase
    (S). The result has `scores`, one per item, their mean, `plane_distance`, and `degenerate`, the
    share of items whose R, R' and S span no plane.
    """

    def _compute(self, **inputs: Any) -> dict[str, Any]:
        m, *plane = (inputs[column] for column in self.columns)
        scores = metrics.plane_distance(m, *plane)
        mean, share = float(scores.mean()), float(metrics.is_degenerate(*plane).mean())
        return {"plane_distance": mean, "degenerate": share, "scores": scores.tolist()}


class CosTheta(_ListMetric):
    """The cosine of the angle between two planes through both reference meanings.

    One plane contains the paraphrase, and the other the prediction. The inputs and `degenerate` are
    as for `plane_distance`. `scores` has None for a degenerate item. `cos_theta` is the mean of the
    others, or None if there are none.
    """

    def _compute(self, **inputs: Any) -> dict[str, Any]:
        cosines = metrics.cos_theta(*(inputs[column] for column in self.columns))
        scores = [None if math.isnan(cosine) else cosine for cosine in cosines.tolist()]
        defined = [score for score in scores if score is not None]
        mean = fmean(defined) if defined else None
        return {"cos_theta": mean, "degenerate": scores.count(None) / len(scores), "scores": scores}
