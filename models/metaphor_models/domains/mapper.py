"""Decode the probabilities of domain labels into predictions, abstaining below a threshold."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from metaphor_models.domains.features import Lexicon
from metaphor_models.domains.groups import get_canonical_label, get_group
from metaphor_models.domains.phrase import NO_DOMAIN, ROLES, Domains, Guess, Phrase
from metaphor_models.inference.predictor import Floats, Outputs, TaggerSettings
from metaphor_models.text.grammar import apply_rules, is_content_word

_GUESS_COUNT = 3
_MIN_GROUP_CONFIDENCE = 0.5


@dataclass(frozen=True)
class RoleDecoder:
    """Turns the label probabilities of one `role`, source or target, into fields of `Domains`.

    Attributes:
        labels: A name for each column. `NO_DOMAIN` has a probability, but is never an answer.
        threshold: The minimum confidence of an answer.
        platt: The slope and intercept that turn a probability's log-odds into a confidence.
        function_words: The only function words that get an answer. If `None`, all do.
        merges_synonyms: Whether the probabilities of synonyms are summed under one label.
    """

    role: str
    labels: Sequence[str]
    threshold: float = 0.5
    platt: Sequence[float] = (1, 0)
    function_words: Sequence[str] | None = None
    merges_synonyms: bool = False

    def normalize_label(self, label: str) -> str:
        """Return the canonical name of `label` if `merges_synonyms` is set, else `label`."""
        return get_canonical_label(self.role, label) if self.merges_synonyms else label

    def merge_columns(self, probabilities: Floats) -> tuple[list[str], Floats]:
        """Return the distinct normalized labels, and `probabilities` summed for each label."""
        return sum_columns_by_name(probabilities, [*map(self.normalize_label, self.labels)])

    def decode(self, probabilities: Floats, phrases: Sequence[Phrase]) -> Iterator[dict[str, Any]]:
        """Yield this role's `Domains` fields for each of `phrases`, from its `probabilities`."""
        role, allowed = self.role, self.function_words
        flags = [allowed is None or is_content_word(p.text) or p.text in allowed for p in phrases]
        is_answerable = np.array(flags)[:, None]
        labels, probabilities = self.merge_columns(probabilities)
        label_groups = [get_group(role, label) for label in labels]
        groups, group_probabilities = sum_columns_by_name(probabilities, label_groups)
        by_group = calibrate_probabilities(group_probabilities, self.platt) * is_answerable
        rankings = rank_labels(calibrate_probabilities(probabilities, self.platt), labels)
        for guesses, row, answerable in zip(rankings, by_group, is_answerable, strict=True):
            if not answerable:
                guesses = tuple(Guess(label, 0.0) for label, _ in guesses)
            is_sure = guesses and guesses[0].confidence >= self.threshold
            label = guesses[0].label if is_sure else None
            if label:
                group = get_group(role, label)
                confidence = float(row[groups.index(group)]) if group else None
            else:
                confidence = float(row.max()) if groups else None
                group = groups[row.argmax()] if (confidence or 0) >= _MIN_GROUP_CONFIDENCE else None
            yield {
                role: label,
                f"{role}s": guesses,
                f"{role}_group": group,
                f"{role}_group_confidence": confidence,
            }


class Mapper(ABC):
    """A model that predicts domains. `decoders` is keyed by role."""

    decoders: Mapping[str, RoleDecoder]

    @abstractmethod
    def predict_probabilities(self, phrases: Sequence[Phrase], outputs: Outputs) -> Outputs:
        """Return the probabilities of the decoder's labels for `phrases`, keyed by role.

        `outputs` holds the detector's outputs, with one row per phrase.
        """

    def predict_domains(self, phrases: Sequence[Phrase], outputs: Outputs) -> list[Domains]:
        """Return the domains of `phrases`, given the detector's `outputs` for those phrases."""
        if not phrases:
            return []
        probabilities = self.predict_probabilities(phrases, outputs)
        fields = (self.decoders[role].decode(probabilities[role], phrases) for role in ROLES)
        return [Domains(**source, **target) for source, target in zip(*fields, strict=True)]


class TaggerMapper(Mapper):
    """Predicts domains from the tagger's source and target heads."""

    def __init__(self, settings: TaggerSettings) -> None:
        """Take the labels, their calibration and the lexicon from `settings`."""
        self._labels = settings.labels
        self.decoders = {}
        for role in ROLES:
            labels, calibration = settings.labels[role], settings.calibration.get(role, {})
            self.decoders[role] = RoleDecoder(role, labels, merges_synonyms=True, **calibration)
        lemmatize = partial(apply_rules, rules=settings.lemma_rules["ANY"])
        self._lexicon = Lexicon({"target": settings.target_words}, lemmatize)

    def predict_probabilities(self, phrases: Sequence[Phrase], outputs: Outputs) -> Outputs:
        """Return the label probabilities of `phrases` by role, from the logits in `outputs`."""
        probabilities = {role: apply_softmax(outputs[role]) for role in ROLES}
        targets = self._labels["target"]
        mask_self_named_targets(probabilities["target"], phrases, targets, self._lexicon)
        return probabilities


def mask_self_named_targets(
    probabilities: Floats, phrases: Sequence[Phrase], targets: list[str], lexicon: Lexicon
) -> None:
    """Zero, in place, the probability of each target that the metaphorical word itself names.

    `probabilities` has a row for each of `phrases` and a column for each of `targets`. `lexicon`
    maps words to targets, as `freedom` to Freedom. A target that the topic also names is kept.
    """
    for row, phrase in zip(probabilities, phrases, strict=True):
        if word_labels := lexicon.find_labels("target", phrase.text):
            topic_labels = lexicon.find_labels("target", phrase.topic_text)
            row[[targets.index(label) for label in word_labels if label not in topic_labels]] = 0


def sum_columns_by_name(values: Floats, names: Sequence[str | None]) -> tuple[list[str], Floats]:
    """Sum the columns of `values` that have the same entry in `names`, skipping `None`.

    Return the distinct names, and a matrix with a column for each.
    """
    distinct = [name for name in dict.fromkeys(names) if name is not None]
    membership = np.array([[name == other for other in distinct] for name in names], np.float32)
    return distinct, values @ membership.reshape(len(names), len(distinct))


def rank_labels(confidences: Floats, labels: Sequence[str]) -> list[tuple[Guess, ...]]:
    """Return the three likeliest `labels`, except `NO_DOMAIN`, for each row of `confidences`."""
    columns = [index for index, label in enumerate(labels) if label != NO_DOMAIN]
    confidences = confidences[:, columns]
    order = np.argsort(-confidences, axis=1, kind="stable")[:, :_GUESS_COUNT]
    return [
        tuple(Guess(labels[columns[index]], float(row[index])) for index in best)
        for row, best in zip(confidences, order, strict=True)
    ]


def calibrate_probabilities(probabilities: Floats, platt: Sequence[float]) -> Floats:
    """Return `probabilities` calibrated by `platt`, a slope and intercept on the log-odds."""
    slope, intercept = platt
    clipped = np.clip(probabilities, 1e-6, 1 - 1e-6)
    confidences: Floats = 1 / (1 + np.exp(-slope * np.log(clipped / (1 - clipped)) - intercept))
    return confidences


def apply_softmax(logits: Floats) -> Floats:
    """Return the softmax of `logits` along the last axis, without SciPy's slow import."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True, initial=-np.inf))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities
