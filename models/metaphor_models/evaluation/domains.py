"""Score domain predictions: their accuracy, and how often they abstain on off-topic metaphors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from metaphor_models.corpora import domain_labels
from metaphor_models.corpora.public import DataDirectory
from metaphor_models.detector import Detector
from metaphor_models.domains.phrase import NO_DOMAIN, ROLES, LabelledPhrase
from metaphor_models.evaluation.measures import Percentage, compute_macro_f1, estimate_percentage
from metaphor_models.evaluation.report import build_estimates_report
from metaphor_models.inference.model_files import read_config
from metaphor_tasks.errors import MetaphorError


def evaluate_domains(detector: Detector, set_name: str, data: DataDirectory) -> dict[str, Any]:
    """Return the JSON report on the domains that `detector` predicts for the set `set_name`.

    `set_name` is a labelled file, or `gordon` for that test set in the directory `data`. Raise
    `MetaphorError` if `set_name` is unknown or the file is invalid.
    """
    mapper, name = detector.mapper, detector.options.domain_model
    assert mapper
    assert name
    config = read_config(name)
    if set_name != "gordon":
        if not Path(set_name).expanduser().is_file():
            raise MetaphorError(f"`{set_name}` is neither a file nor gordon.")
        model_labels = {role: decoder.labels for role, decoder in mapper.decoders.items()}
        texts = domain_labels.read_domains(Path(set_name), model_labels)
        examples = list(chain.from_iterable(texts.values()))
        estimates = _compute_estimates(detector, examples)
        return build_estimates_report(config, Path(set_name).name, estimates)
    examples, missing_count = domain_labels.load_gordon_phrases("test", data)
    training_items, _ = domain_labels.load_gordon_phrases("train", data)
    training_words = {item.phrase.text for item in training_items}
    estimates = _compute_estimates(detector, examples, training_words, missing_count)
    if not mapper.decoders["target"].merges_synonyms:  # A general model covers every topic.
        for name, off_topic in {
            "VUA fiction and conversation": domain_labels.load_off_topic_vua("test", data),
            "model-written opinions": domain_labels.load_off_topic_opinions("test"),
        }.items():
            estimates |= _compute_estimates(detector, off_topic, name_suffix=f" ({name})")
    return build_estimates_report(config, "Gordon et al.'s test set", estimates)


def compute_accuracies(
    gold: Sequence[str], rankings: Sequence[Sequence[str]]
) -> dict[str, Percentage]:
    """Return the accuracies and the macro F1 of `rankings` against the `gold` labels.

    Each ranking lists predicted labels, most probable first. The metric `any of gold` accepts any
    part of a joined label such as `Struggle/War`.
    """
    top_labels = [ranking[0] if ranking else "" for ranking in rankings]
    pairs = list(zip(gold, top_labels, strict=True))
    outcomes = {
        "exact match": [label == guess for label, guess in pairs],
        "any of gold": [bool({*a.split("/")} & {*b.split("/")}) for a, b in pairs],
        "top 3": [label in top[:3] for label, top in zip(gold, rankings, strict=True)],
    }
    return _estimate_percentages(outcomes) | {"macro F1": compute_macro_f1(gold, top_labels)}


def _estimate_percentages(outcomes: Mapping[str, Sequence[bool]]) -> dict[str, Percentage]:
    """Return the percentage of true values under each name in `outcomes` that has any values."""
    rows = {name: [[value] for value in values] for name, values in outcomes.items() if values}
    return {name: estimate_percentage(values) for name, values in rows.items()}


def _compute_estimates(
    detector: Detector,
    examples: Sequence[LabelledPhrase],
    training_words: Collection[str] | None = None,
    missing_count: int = 0,
    name_suffix: str = "",
) -> dict[str, Percentage]:
    """Return the source and target metrics of `detector` on `examples`, keyed by name.

    `missing_count` additional examples count as incorrect. `training_words` adds the accuracy on
    words that are not among them. `name_suffix` is appended to the abstention metric's name.
    """
    assert detector.mapper is not None
    decoders = detector.mapper.decoders  # Gold labels are normalized like predictions.
    examples = [
        replace(item, labels={r: decoders[r].normalize_label(y) for r, y in item.labels.items()})
        for item in examples
    ]
    phrases, outputs = detector.predict_phrases([item.phrase for item in examples])
    domains = detector.mapper.predict_domains(phrases, outputs)
    pairs = list(zip(examples, domains, strict=True))
    estimates: dict[str, Percentage] = {}
    for role in ROLES:
        rows = [
            (item, getattr(result, role), [guess.label for guess in getattr(result, f"{role}s")])
            for item, result in pairs
            if role in item.labels
        ]
        in_domain = [row for row in rows if row[0].labels[role] != NO_DOMAIN]
        outcomes = {
            "answered": [answer is not None for _, answer, _ in in_domain],
            "answered and right": [answer == item.labels[role] for item, answer, _ in in_domain],
        }
        measures = {}
        if in_domain:
            gold = [item.labels[role] for item, _, _ in in_domain]
            rankings = [top for *_, top in in_domain] + [[]] * missing_count
            measures = compute_accuracies(gold + ["?"] * missing_count, rankings)
            outcomes = {name: values + [False] * missing_count for name, values in outcomes.items()}
        outcomes["exact match on words unseen in training"] = [
            top[:1] == [item.labels[role]]
            for item, _, top in in_domain
            if training_words is not None and item.phrase.text not in training_words
        ]
        outcomes[f"none where there is none{name_suffix}"] = [
            answer is None for item, answer, _ in rows if item.labels[role] == NO_DOMAIN
        ]
        measures |= _estimate_percentages(outcomes)
        estimates |= {f"{role.title()}: {name}": value for name, value in measures.items()}
    return estimates
