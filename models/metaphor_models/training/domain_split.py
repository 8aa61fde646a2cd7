"""The training and dev items of a domain recipe, and the thresholds that dev selects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from metaphor_models.corpora.domain_labels import (
    load_gordon_phrases,
    load_off_topic_opinions,
    load_off_topic_vua,
    load_source_lexicon,
    read_domains,
)
from metaphor_models.corpora.model_labelled import load_general_examples, load_word_lists
from metaphor_models.corpora.public import DataDirectory
from metaphor_models.corpora.sampling import select_held_out_texts
from metaphor_models.detector import Detector
from metaphor_models.domains.inventory import load_inventory
from metaphor_models.domains.mapper import rank_labels
from metaphor_models.domains.phrase import NO_DOMAIN, ROLES, LabelledPhrase
from metaphor_models.inference.predictor import Floats
from metaphor_models.text.splitting import Sentence
from metaphor_models.training.recipe import DomainDataSection
from metaphor_tasks.errors import MetaphorError

_TOPIC_DROPOUT_STRIDE = 10  # Every tenth item has no topic, since some detectors predict none.


@dataclass(frozen=True)
class DomainSplit:
    """The training and dev items of a domain model.

    Attributes:
        domains: By role, the classes.
        answered: The minimum fraction of `dev` that must get an answer.
        lists: The general model's word lists.
        descriptions: By role, the descriptions of the general model's labels.
        human_labelled_count: The number of human-labelled items, which are first in `train`.
    """

    name: str
    train: list[LabelledPhrase]
    dev: list[LabelledPhrase]
    domains: dict[str, list[str]]
    answered: float
    corpora: list[str]
    lists: dict[str, dict[str, str]] = field(default_factory=dict)
    descriptions: dict[str, dict[str, str]] = field(default_factory=dict)
    human_labelled_count: int = 0

    def serialize(self) -> dict[str, object]:
        """Return the JSON values that a run's fingerprint hashes. The keys must not change."""
        train, dev = (
            [[item.phrase.words, item.phrase.start, item.phrase.end, item.labels] for item in part]
            for part in (self.train, self.dev)
        )
        settings = {"domains": self.domains, "answered": self.answered}
        return {"name": self.name, "train": train, "dev": dev, **settings}

    def describe(self) -> str:
        """Return the name and size of the training data, for the model card."""
        return f"{self.name} ({len(self.train):,} metaphors)"

    def build_gold_matrix(self, items: Sequence[LabelledPhrase], role: str) -> NDArray[np.bool_]:
        """Return a boolean matrix with a row for each of `items` and a column per domain of `role`.

        An entry is true if the item has that domain. A label such as `Heat/Cooking` counts for both
        domains, unless it is itself a class.
        """
        domains, labels = self.domains[role], (item.labels.get(role, "") for item in items)
        item_names = [[label] if label in domains else label.split("/") for label in labels]
        return np.array([[domain in names for domain in domains] for names in item_names], bool)

    def calibrate(
        self, probabilities: Mapping[str, Floats]
    ) -> tuple[dict[str, float], dict[str, float]]:
        """Return each role's confidence threshold, and the dev scores in percent.

        `probabilities` maps each role to a matrix with a row for each item of `self.dev`.
        """
        thresholds, scores, accuracies = {}, {}, []
        for role in filter(self.domains.get, ROLES):
            rankings = rank_labels(probabilities[role], self.domains[role])
            ranked = zip(self.dev, rankings, strict=True)
            best = [(top[0], item.labels[role]) for item, top in ranked if role in item.labels]
            in_domain = [(guess, gold) for guess, gold in best if gold != NO_DOMAIN]
            off_topic = [guess.confidence for guess, gold in best if gold == NO_DOMAIN]
            confidences = [guess.confidence for guess, _ in in_domain]
            threshold = _select_threshold(confidences, off_topic, self.answered)
            accuracies.append(100 * fmean(guess.label == gold for guess, gold in in_domain))
            thresholds[role], scores[role] = threshold, accuracies[-1]
            if off_topic:
                scores[f"no_{role}"] = 100 * fmean(value < threshold for value in off_topic)
        return thresholds, scores | {"mean": fmean(accuracies)}


def _select_threshold(
    in_domain: Sequence[float], off_topic: Sequence[float], min_recall: float
) -> float:
    """Return the confidence threshold that best separates metaphors with and without a domain.

    `in_domain` and `off_topic` hold the confidences of those two groups. At least the fraction
    `min_recall` of `in_domain` reaches the threshold.
    """
    grid = np.arange(51) / 100  # A probability of 0.5 or more is always accepted.
    recall = (np.array(in_domain) >= grid[:, None]).mean(axis=1)
    specificity = (np.array(off_topic) < grid[:, None]).mean(axis=1) if off_topic else 0
    allowed = recall >= min_recall
    objective = (recall + specificity if off_topic else grid)[allowed]
    best = grid[allowed][np.isclose(objective, objective.max())]
    return float(best[len(best) // 2])


def load_domain_split(
    section: DomainDataSection, data: DataDirectory, *, extended: bool
) -> DomainSplit:
    """Return the train and dev items that `section` names: Gordon et al.'s corpus or a user's file.

    `data` is the directory of public data. `extended` adds one-word source examples, and metaphors
    with no target, to Gordon et al.'s corpus. Raise `MetaphorError` if the user's file is invalid,
    or a labelled role has fewer than two training labels or no dev label.
    """
    if section.train == "gordon":
        name, corpora = "Gordon et al.'s train set", ["gordon"]
        train, dev = load_gordon_phrases("train", data)[0], load_gordon_phrases("dev", data)[0]
        if extended:
            name += ", off-topic sentences of VUA, and model-written words and sentences"
            corpora.append("vua")
            train += load_source_lexicon(train)
            train += load_off_topic_vua("train", data) + load_off_topic_opinions("train")
            dev += load_off_topic_vua("dev", data) + load_off_topic_opinions("dev")
    else:
        name, corpora = Path(section.train).name, []
        texts = read_domains(Path(section.train))
        held_out_ids = _select_dev_texts(texts, section.dev_fraction)
        train = list(chain.from_iterable(texts[text] for text in texts if text not in held_out_ids))
        dev = list(chain.from_iterable(texts[text] for text in texts if text in held_out_ids))
    for role in ROLES:
        if _list_labels(train + dev, role):
            _check_label_counts(name, role, _list_labels(train, role), _list_labels(dev, role))
    domains = {role: _list_labels(train, role) for role in ROLES}
    return DomainSplit(name, train, dev, domains, section.answered, corpora)


def load_general_split(data: DataDirectory) -> DomainSplit:
    """Return the general domain model's split, with topics predicted by the bundled MelBERT.

    `data` is the directory of public data. Raise `MetaphorError` if a corpus is missing.
    """
    gordon_items, labels = load_gordon_phrases("train", data)[0], load_inventory()
    train, dev = load_general_examples(data)
    name = (
        "Gordon et al.'s train set, model-labelled words of VUA, of other corpora and of "
        "model-written sentences, "
        "and model-written word lists"
    )
    domains = {role: [*labels[role], NO_DOMAIN] for role in ROLES}
    extras = ["gordon", "vua"], load_word_lists(), labels, len(gordon_items)
    detector = Detector.from_pretrained("melbert", domains=False)

    def add_topics(items: list[LabelledPhrase]) -> list[LabelledPhrase]:
        phrases = detector.predict_phrases([item.phrase for item in items])[0]
        return [replace(item, phrase=phrase) for item, phrase in zip(items, phrases, strict=True)]

    without_topics, with_topics = gordon_items + train, add_topics(gordon_items + train)
    with_topics[::_TOPIC_DROPOUT_STRIDE] = without_topics[::_TOPIC_DROPOUT_STRIDE]
    return DomainSplit(name, with_topics, add_topics(dev), domains, 0, *extras)


def _select_dev_texts(texts: Mapping[str, Sequence[LabelledPhrase]], fraction: float) -> set[str]:
    """Return the ids of about `fraction` of `texts` to hold out. Every label stays in training."""
    sentences = [
        Sentence(item.phrase.words, {item.phrase.start: 1}, text_id=text)
        for text, items in texts.items()
        for item in items
    ]
    held_out_ids = select_held_out_texts(sentences, fraction)
    labels = {key: {pair for item in texts[key] for pair in item.labels.items()} for key in texts}
    train_labels = {pair for text in texts.keys() - held_out_ids for pair in labels[text]}
    for text in sorted(held_out_ids):
        if not labels[text] <= train_labels:
            held_out_ids.remove(text)
            train_labels |= labels[text]
    return held_out_ids


def _list_labels(items: Sequence[LabelledPhrase], role: str) -> list[str]:
    return sorted({item.labels[role] for item in items if role in item.labels})


def _check_label_counts(name: str, role: str, train: Sequence[str], dev: Sequence[str]) -> None:
    if len(train) < 2 or not set(dev) - {NO_DOMAIN}:
        raise MetaphorError(
            f"{name} needs two or more `{role}` labels in its training part, and one in its "
            "held-out part. Label more texts, or change `data.dev_fraction` in the recipe."
        )
