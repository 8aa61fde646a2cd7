"""Migrate the domain models of earlier releases, preserving their predictions."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from metaphor_models.domains.features import (
    CONTEXT_DECAY,
    FeatureExtractor,
    Features,
    Lexicon,
    normalize_vectors,
)
from metaphor_models.domains.phrase import ROLES, Phrase
from metaphor_models.inference.predictor import Floats
from metaphor_models.text.rendering import clean_word
from metaphor_tasks.data.word_forms import get_lemma

if TYPE_CHECKING:
    from metaphor_models.domains.embedder import PhraseEmbedder

LEGACY_MODEL_TYPE = "metaphor-domains"
"""The type of `gordon`, and of what releases to 0.2.0 trained on a user's labels."""

_CONTEXT_RADIUS, _STEM_LENGTH = 32, 4


def migrate_config(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    """Convert `stored`, the fields of any release's `config.json`, to the current format."""
    if stored["model_type"] == LEGACY_MODEL_TYPE:
        added = {
            name: {} for name in ("lists", "lemmas", "calibration", "matching", "function_words")
        }  # type: ignore[var-annotated]
        return {**stored, **added, "cues": dict.fromkeys(ROLES, stored["cues"])}
    if "forms" in stored:
        inflections = stored["forms"]
        forms = ((form, base) for base in inflections for form in inflections[base].split())
        return {**stored, "lemmas": {f"^{form}": f"^{base}" for form, base in forms}}
    return stored


def migrate_weights(stored: dict[str, Floats]) -> dict[str, Floats]:
    """Convert `stored`, a domain model's weights from any release, to the current layout."""
    if "names" not in stored:
        return stored
    source = stored["source.dense"] + 10 * stored["name_weight"] * stored["names"].T
    return stored | {
        "source.vectors": np.vstack([source, 0 * source]),
        "source.cues": stored["source.cues"] / 2,
        "target.vectors": np.vstack([0 * stored["target.dense"], stored["target.dense"]]),
    }


class LegacyFeatureExtractor(FeatureExtractor):
    """Extracts a legacy model's features: word and context vectors, and normalized cue weights.

    A cue is a sparse feature. Only the cues in `cue_names` are kept.
    """

    def __init__(self, embedder: PhraseEmbedder, centre: Floats, cue_names: Sequence[str]) -> None:
        super().__init__(embedder, Lexicon({}, get_lemma), centre)
        self._cue_names = set(cue_names)

    def extract(self, phrases: Sequence[Phrase]) -> Features:
        """Return the features of `phrases`, which must not be empty."""
        words = self.embed_words([clean_word(phrase.text) for phrase in phrases])
        contexts = normalize_vectors(self.embedder.embed_in_context(phrases).sum(axis=1))
        cues = list(map(self._build_cue_bag, phrases))
        return Features(np.stack([words, contexts], axis=1), cues)

    def _build_cue_bag(self, phrase: Phrase) -> dict[str, float]:
        weights = _extract_legacy_cues(phrase)
        bag = {cue: weight for cue, weight in weights.items() if cue in self._cue_names}
        norm = math.hypot(*bag.values())
        return {cue: weight / norm for cue, weight in bag.items()}


def _extract_legacy_cues(phrase: Phrase) -> dict[str, float]:
    """Return the words, stems and stem bigrams near `phrase`, weighted by their proximity."""
    end = min(len(phrase.words), phrase.start + _CONTEXT_RADIUS + 1)
    nearby_indices = range(max(0, phrase.start - _CONTEXT_RADIUS), end)
    parts = [
        (part, index)
        for index in nearby_indices
        for part in clean_word(phrase.words[index]).lower().split("-")
        if any(map(str.isalnum, part))
    ]
    centre = sum(index < phrase.start for _, index in parts)
    weights = [math.exp(-abs(number - centre) / CONTEXT_DECAY) for number in range(len(parts))]
    cues = [
        (cue, weight)
        for (part, index), weight in zip(parts, weights, strict=True)
        if index != phrase.start
        for cue in (part, f"{part[:_STEM_LENGTH]}*")
    ]
    stems = [part[:_STEM_LENGTH] for part, _ in parts]
    cues += zip(map(" ".join, pairwise(stems)), map(max, pairwise(weights)), strict=True)
    return dict(sorted(cues, key=lambda cue: cue[1]))  # A repeated cue keeps its largest weight.
