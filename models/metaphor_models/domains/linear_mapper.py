"""Run a domain model that is separate from the detector. It needs torch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from metaphor_models.domains.embedder import PhraseEmbedder
from metaphor_models.domains.features import (
    NEARBY,
    TOPIC,
    WORD,
    FeatureExtractor,
    Lexicon,
)
from metaphor_models.domains.inventory import load_inventory
from metaphor_models.domains.mapper import (
    Mapper,
    RoleDecoder,
    apply_softmax,
    mask_self_named_targets,
)
from metaphor_models.domains.model import DomainModel
from metaphor_models.domains.phrase import NO_DOMAIN, ROLES, Phrase
from metaphor_models.inference.bundled import format_model_name
from metaphor_models.inference.melbert_predictor import MelbertPredictor
from metaphor_models.inference.model_files import open_model, read_config
from metaphor_models.inference.predictor import Floats, Outputs
from metaphor_models.legacy.domain_models import LEGACY_MODEL_TYPE, LegacyFeatureExtractor
from metaphor_models.modeling.melbert import load_with_tokenizer
from metaphor_models.modeling.metamapper import DomainBranch
from metaphor_models.text.grammar import apply_rules
from metaphor_tasks.errors import MetaphorError

MATCHING_VECTORS = {"source": [WORD], "target": [NEARBY, TOPIC]}
"""By role, which of a metaphor's vectors are compared with a user's label."""

_CHUNK_SIZE = 2000  # Phrases. The states of their sentences are in memory together.

type UserLabels = Mapping[str, Mapping[str, str]]
"""By role, the labels and descriptions to use in place of the inventory."""


class LinearMapper(Mapper):
    """Predicts source and target domains with two linear classifiers on sentence embeddings."""

    def __init__(
        self, model: DomainModel, embedder: PhraseEmbedder, user_labels: UserLabels
    ) -> None:
        """Run `model` on vectors from `embedder`. `user_labels` replace a role's own labels."""
        self.config = config = model.config
        self._model, self._extractor = model, create_feature_extractor(model, embedder)
        self._user_vectors = {
            role: self._extractor.embed_labels(_add_descriptions(role, labels))
            for role, labels in user_labels.items()
        }
        decoders = {
            role: RoleDecoder(
                role,
                config.domains[role],
                config.thresholds.get(role, 0.5),
                config.calibration.get(role, (1, 0)),
                config.function_words.get(role),
                merges_synonyms=bool(config.matching),
            )
            for role in ROLES
        }
        self.decoders = decoders | {
            role: replace(
                decoders[role], labels=[*labels, NO_DOMAIN], platt=(1, 0), merges_synonyms=False
            )
            for role, labels in user_labels.items()
        }

    def predict_probabilities(self, phrases: Sequence[Phrase], outputs: Outputs) -> Outputs:
        """Return the label probabilities of `phrases` by role. `outputs` is not used."""
        chunks = list(map(self._predict_chunk, batched(phrases, _CHUNK_SIZE, strict=False)))
        return {role: np.vstack([chunk[role] for chunk in chunks]) for role in ROLES}

    def _predict_chunk(self, phrases: Sequence[Phrase]) -> Outputs:
        features = self._extractor.extract(phrases)
        probabilities = {role: self._model.predict_probabilities(role, features) for role in ROLES}
        if self.config.reads_topics:
            targets = self.config.domains["target"]
            lexicon = self._extractor.lexicon
            mask_self_named_targets(probabilities["target"], phrases, targets, lexicon)
        for role, user_vectors in self._user_vectors.items():
            vectors = features.vectors[:, MATCHING_VECTORS[role]]
            inventory_vectors = self._model.weights[f"{role}.labels"]
            similarities = compute_label_similarities(
                vectors, probabilities[role], inventory_vectors, user_vectors
            )
            probabilities[role] = match_labels(similarities, self.config.matching[role])
        return probabilities


class BranchMapper(Mapper):
    """Predicts domains with MetaMapper's `DomainBranch`, from the first word of each phrase."""

    def __init__(self, name: str | Path, device: str) -> None:
        """Load the directory or Hub id `name` on `device`."""
        self._model, tokenizer = load_with_tokenizer(DomainBranch, name)
        self._model.merge_adapter()
        config = self._model.config
        self._predictor = MelbertPredictor(self._model.to(device), tokenizer, fp32=True)
        self.decoders = {
            role: RoleDecoder(role, config.domains[role], config.thresholds.get(role, 0.5))
            for role in ROLES
        }

    def predict_probabilities(self, phrases: Sequence[Phrase], outputs: Outputs) -> Outputs:
        """Return the label probabilities of `phrases` by role. `outputs` is not used."""
        sentences = [phrase.to_sentence() for phrase in phrases]
        return self._model.predict_probabilities(self._predictor, sentences)


def load_mapper(name: str | Path, device: str, user_labels: UserLabels) -> Mapper:
    """Return a mapper for the domain model in the directory or Hub id `name`, on `device`.

    Raise `MetaphorError` if the model cannot be loaded, or if `user_labels` is not empty and the
    model is not a general domain model.
    """
    fields = read_config(name, "domain model")
    if user_labels and not fields.get("matching"):
        raise MetaphorError(
            f"The domain model `{format_model_name(name)}` knows only the labels that it was "
            "trained on. Your own sources and targets need the default one."
        )
    if fields["model_type"] == "metamapper-domains":
        return BranchMapper(name, device)
    with open_model(name) as location:
        model = DomainModel.load(location)
    embedder = PhraseEmbedder(model.config.base_model, model.config.base_revision, device)
    return LinearMapper(model, embedder, user_labels)


def create_feature_extractor(model: DomainModel, embedder: PhraseEmbedder) -> FeatureExtractor:
    """Return the extractor of the features that `model` was trained on, using `embedder`."""
    config, centre = model.config, model.weights["centre"]
    if config.model_type == LEGACY_MODEL_TYPE:
        return LegacyFeatureExtractor(embedder, centre, config.cues["source"])
    lexicon = Lexicon(config.lists, partial(apply_rules, rules=config.lemmas))
    return FeatureExtractor(embedder, lexicon, centre)


def compute_label_similarities(
    vectors: Floats, probabilities: Floats, inventory_vectors: Floats, user_vectors: Floats
) -> Floats:
    """Return the similarities between metaphors and user-defined labels.

    Args:
        vectors: One or more feature vectors for each metaphor.
        probabilities: Each metaphor's probability of each built-in label.
        inventory_vectors: A vector for each built-in label.
        user_vectors: A vector for each user-defined label.

    Returns:
        An array indexed by metaphor, user-defined label and measure. Measure 1 compares the label
        with the probability-weighted sum of `inventory_vectors`, and the others with `vectors`.
    """
    first, *others = np.moveaxis(vectors @ user_vectors.T, -2, 0)
    return np.stack([first, probabilities @ inventory_vectors @ user_vectors.T, *others], axis=-1)


def match_labels(similarities: Floats, weights: Sequence[float]) -> Floats:
    """Return the probability of each user-defined label. The last column is for "no label".

    A label's logit is the sum of its `similarities`, from `compute_label_similarities`, weighted by
    `weights[:-1]`. `weights[-1]` is the logit of "no label".
    """
    logits = similarities[..., : len(weights) - 1] @ np.array(weights[:-1], similarities.dtype)
    no_label_logits = np.full_like(logits[..., :1], weights[-1])
    return apply_softmax(np.concatenate([logits, no_label_logits], axis=-1))


def _add_descriptions(role: str, labels: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return `labels` as `(name, description)`, filling blanks from the inventory of `role`."""
    descriptions = {name.casefold(): text for name, text in load_inventory()[role].items()}
    return [(name, text or descriptions.get(name.casefold(), "")) for name, text in labels.items()]
