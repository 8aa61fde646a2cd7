"""Train the linear classifiers of the general domain model, or of a corpus-specific one."""

import logging
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, compress

import numpy as np
import torch
from torch.nn.functional import embedding_bag

from metaphor_models.domains.embedder import PhraseEmbedder
from metaphor_models.domains.features import (
    WORD,
    Cue,
    FeatureExtractor,
    Features,
    normalize_vectors,
)
from metaphor_models.domains.linear_mapper import create_feature_extractor
from metaphor_models.domains.model import DomainConfig, DomainModel
from metaphor_models.domains.phrase import NO_DOMAIN, ROLES
from metaphor_models.inference.devices import choose_device
from metaphor_models.inference.predictor import Floats
from metaphor_models.training.domain_calibration import BoolArray, calibrate_linear_model
from metaphor_models.training.domain_split import DomainSplit
from metaphor_models.training.lemma_rules import fit_inflection_rules
from metaphor_models.training.recipe import DomainsRecipe, GeneralDomainsRecipe

_MAX_ITERATIONS = 60

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClassifierSpec:
    """The hyperparameters of one role's classifier. A larger scale means a weaker L2 penalty.

    The penalty is on the distance from a zero-shot classifier. That classifier's logit for a label
    has two terms. One is the label's similarity to each feature vector, weighted by
    `similarity_weights`. The other is its word-list cues, weighted by `list_cue_weights`.
    """

    vector_scales: tuple[float, ...]
    cue_scales: dict[Cue, float]
    similarity_weights: tuple[float, ...]
    list_cue_weights: dict[Cue, float]
    human_weight: float = 1  # The weight of a human-labelled item. A model-labelled one has 1.
    topical_weight: float = 1  # The weight of an item that has a labelled topic.
    list_weight: float = 0  # The weight of a listed word as an extra training example.


_SHARED_CUE_SCALES = dict.fromkeys([Cue.SOURCE, Cue.TARGET, Cue.LEMMA, Cue.WITH_NEIGHBOUR], 1.0)
_SPECS = {
    "source": ClassifierSpec(
        vector_scales=(2, 1, 1),
        cue_scales=_SHARED_CUE_SCALES,
        similarity_weights=(6, 0, 0),
        list_cue_weights={Cue.SOURCE: 4},
        human_weight=3,
        list_weight=0.3,
    ),
    "target": ClassifierSpec(
        vector_scales=(0, 1.5, 1.5),
        cue_scales=_SHARED_CUE_SCALES | {Cue.USUAL: 0.5, Cue.NEARBY: 1},
        similarity_weights=(0, 3, 6),
        list_cue_weights={Cue.TARGET: 2.5, Cue.USUAL: 3},
    ),
}
_TARGET_WITH_TOPICS = ClassifierSpec(
    vector_scales=(0, 1.5, 1, 1.5),
    cue_scales=_SPECS["target"].cue_scales | {Cue.TOPIC_LIST: 1, Cue.TOPIC: 1.5},
    similarity_weights=(0, 2, 4, 6),
    list_cue_weights={Cue.TARGET: 1.5, Cue.USUAL: 2, Cue.TOPIC_LIST: 3},
    topical_weight=2,
)


@dataclass(frozen=True)
class ClassifierData:
    """Training rows. `gold` is true for each correct domain, and `weights` scale the losses."""

    features: Features
    gold: BoolArray
    weights: Floats


class LinearClassifier:
    """Multinomial logistic regression, parameterized as an offset from zero-shot weights."""

    def __init__(
        self, spec: ClassifierSpec, labels: Floats, domains: Sequence[str], cues: Sequence[str]
    ) -> None:
        self._cue_indices = {cue: index for index, cue in enumerate(cues)}
        columns = torch.tensor(labels).T
        self._vectors = torch.cat([factor * columns for factor in spec.similarity_weights])
        self._cues = torch.zeros(len(cues), len(domains))
        for kind, weight in spec.list_cue_weights.items():
            for column, domain in enumerate(domains):
                self._cues[self._cue_indices[f"{kind}{domain}"], column] = weight
        scales = torch.tensor(spec.vector_scales).repeat_interleave(labels.shape[1])
        self._vector_scales = scales[:, None]
        self._cue_scales = torch.tensor([[spec.cue_scales[_get_cue_kind(cue)]] for cue in cues])

    def fit(self, examples: ClassifierData, penalty: float) -> dict[str, Floats]:
        """Return the `vectors`, `cues` and `bias` fitted to `examples` with an L2 `penalty`."""
        vectors = torch.tensor(examples.features.vectors).flatten(1)[:, : len(self._vectors)]
        ids, offsets, strengths = self._build_bags(examples.features.cues)
        gold, weights = torch.tensor(examples.gold), torch.tensor(examples.weights)
        priors = self._vectors, self._cues
        offsets_from_prior = [torch.zeros_like(prior).requires_grad_() for prior in priors]
        bias, mean = torch.zeros(gold.shape[1], requires_grad=True), vectors.mean(dim=0)

        def compute_weights() -> dict[str, torch.Tensor]:
            # The bias centres the vectors, so that the optimizer's steps are well scaled.
            vector_offsets = self._vector_scales * offsets_from_prior[0]
            cues = self._cues + self._cue_scales * offsets_from_prior[1]
            vector_weights = self._vectors + vector_offsets
            return {"vectors": vector_weights, "cues": cues, "bias": bias - mean @ vector_offsets}

        optimizer = torch.optim.LBFGS(
            [*offsets_from_prior, bias],
            max_iter=_MAX_ITERATIONS,
            history_size=10,
            line_search_fn="strong_wolfe",
        )

        def compute_loss() -> torch.Tensor:
            parameters = compute_weights()
            bags = embedding_bag(
                ids, parameters["cues"], offsets, mode="sum", per_sample_weights=strengths
            )
            logits = vectors @ parameters["vectors"] + bags + parameters["bias"]
            errors = weights @ _compute_losses(logits, gold)
            squared_norm = sum(tensor.square().sum() for tensor in offsets_from_prior)
            total = errors + penalty / 2 * squared_norm
            optimizer.zero_grad()
            total.backward()  # type: ignore[no-untyped-call]
            return total

        if len(gold):  # A user's file may label only the other role.
            optimizer.step(compute_loss)  # type: ignore[no-untyped-call]
        return {name: tensor.detach().numpy() for name, tensor in compute_weights().items()}

    def _build_bags(self, cues: Sequence[dict[str, float]]) -> tuple[torch.Tensor, ...]:
        indices = self._cue_indices
        bags = [{indices[cue]: row[cue] for cue in row if cue in indices} for row in cues]
        return (
            torch.tensor([index for bag in bags for index in bag]),
            torch.tensor([0, *accumulate(map(len, bags[:-1]))]),
            torch.tensor([weight for bag in bags for weight in bag.values()]),
        )


def _compute_losses(logits: torch.Tensor, gold: torch.Tensor) -> torch.Tensor:
    """Return each row's loss for `logits`, where the mask `gold` may accept several labels.

    The loss averages two terms: the negative log of the accepted labels' total probability, and the
    mean cross-entropy of those labels.
    """
    log_probabilities = logits.log_softmax(dim=1)
    log_marginal = log_probabilities.masked_fill(~gold, -torch.inf).logsumexp(dim=1)
    return -(log_marginal + (log_probabilities * gold).sum(dim=1) / gold.sum(dim=1)) / 2


def _get_cue_kind(cue: str) -> Cue:
    return Cue(cue[: cue.index(":") + 1])


def select_cues(features: Features, spec: ClassifierSpec, domains: Sequence[str]) -> list[str]:
    """Return the sorted names of the cues (sparse features) that a classifier gets weights for.

    These are the cues in `features` and the word-list cues of `domains`, if `spec` uses their kind.
    Context cues that occur once are dropped, since they enlarge the model and leak training text.
    """
    counts = Counter(cue for row in features.cues for cue in row)
    context_kinds = (Cue.NEARBY, Cue.WITH_NEIGHBOUR)
    observed = {cue for cue in counts if counts[cue] > 1 or not cue.startswith(context_kinds)}
    listed = {f"{kind}{domain}" for kind in spec.list_cue_weights for domain in domains}
    return sorted(cue for cue in observed | listed if _get_cue_kind(cue) in spec.cue_scales)


def fit_domains(split: DomainSplit, recipe: DomainsRecipe | GeneralDomainsRecipe) -> DomainModel:
    """Return a domain model fitted to `split` as `recipe` specifies, without checkpoints.

    Raise `MetaphorError` if the recipe's embedder cannot be loaded.
    """
    if recipe.training:
        logger.warning("A domain model needs no `training` settings, so they are not used.")
    phrases, section = [item.phrase for item in split.train], recipe.model
    words = {*_get_listed_words(split), *(phrase.text for phrase in phrases)}
    context_words = (word.lower() for phrase in phrases for word in phrase.words)
    config = DomainConfig(
        base_model=section.base_model,
        base_revision=section.base_revision,
        trained_on=split.describe(),
        corpora=split.corpora,
        domains=split.domains,
        lists=split.lists,
        lemmas=fit_inflection_rules(words, context_words),
        cues={},
    )
    print(f"Training a domain model on {config.trained_on}", file=sys.stderr)
    device = str(choose_device(None))
    embedder = PhraseEmbedder(section.base_model, section.base_revision, device)
    centre = embedder.embed_texts(_get_listed_words(split, "source") or sorted(words)).mean(axis=0)
    model = DomainModel(config, {"centre": centre})
    extractor = create_feature_extractor(model, embedder)
    features = extractor.extract(phrases)
    for role in ROLES:
        penalty = getattr(section, f"{role}_penalty")
        _fit_role_classifier(model, role, split, features, extractor, penalty)
    dev = extractor.extract([item.phrase for item in split.dev])
    if isinstance(recipe, GeneralDomainsRecipe):
        scores, precision = {}, recipe.model.precision
        for role in ROLES:
            accuracy = calibrate_linear_model(model, role, split, dev, extractor, precision)
            scores[f"{role} accuracy"] = accuracy
    else:
        probabilities = {role: model.predict_probabilities(role, dev) for role in ROLES}
        config.thresholds, scores = split.calibrate(probabilities)
    summary = ", ".join(f"{name} {value:.1f}%" for name, value in scores.items())
    print(f"On {len(split.dev):,} held-out words: {summary}", file=sys.stderr)
    return model


def _fit_role_classifier(
    model: DomainModel,
    role: str,
    split: DomainSplit,
    features: Features,
    extractor: FeatureExtractor,
    penalty: float,
) -> None:
    """Fit the classifier of `role` to the `features` of `split.train`, and store it in `model`.

    `extractor` embeds the labels and the word lists, and `penalty` scales the regularization.
    """
    spec, domains = _SPECS[role], split.domains[role]
    gold = split.build_gold_matrix(split.train, role)
    if role == "target" and any(item.phrase.topic_text for item in split.train):
        spec = _TARGET_WITH_TOPICS
    labels = model.weights[f"{role}.labels"] = _embed_labels(split, role, extractor)
    model.config.cues[role] = select_cues(features, spec, domains)
    weights = np.ones(len(gold), np.float32)
    weights[[bool(item.topics) for item in split.train]] = spec.topical_weight
    weights[: split.human_labelled_count] = spec.human_weight
    is_labelled = gold.sum(axis=1) > 0
    labelled = Features(features.vectors[is_labelled], list(compress(features.cues, is_labelled)))
    examples = ClassifierData(labelled, gold[is_labelled], weights[is_labelled])
    if spec.list_weight and split.lists:
        examples = _add_listed_words(examples, split, role, extractor, spec.list_weight)
    fitted = LinearClassifier(spec, labels, domains, model.config.cues[role]).fit(examples, penalty)
    model.weights |= {f"{role}.{name}": weight for name, weight in fitted.items()}


def _get_listed_words(split: DomainSplit, *names: str) -> list[str]:
    lists = (split.lists.get(name, {}) for name in names or split.lists)
    return sorted({word for labels in lists for text in labels.values() for word in text.split()})


def _embed_labels(split: DomainSplit, role: str, extractor: FeatureExtractor) -> Floats:
    """Return a unit vector from `extractor` for each label of `role` in `split`.

    It embeds the label's name and description and, for a target, also its word list.
    """
    vectors = np.zeros((len(split.domains[role]), len(extractor.centre)), np.float32)
    for vector, label in zip(vectors, split.domains[role], strict=True):
        if label != NO_DOMAIN:
            description = split.descriptions.get(role, {}).get(label, "")
            vector += extractor.embed_labels([(label, description)])[0]
        if role == "target" and (words := split.lists.get(role, {}).get(label, "").split()):
            vector += normalize_vectors(extractor.embed_words(words).mean(axis=0)) / 2
    return normalize_vectors(vectors)


def _add_listed_words(
    examples: ClassifierData,
    split: DomainSplit,
    role: str,
    extractor: FeatureExtractor,
    weight: float,
) -> ClassifierData:
    """Return `examples` plus one of loss `weight` for each word that `split` lists for `role`.

    An added example has only the word's vector from `extractor`: no context or sparse features.
    """
    words = _get_listed_words(split, role)
    vectors = np.zeros((len(words), *examples.features.vectors.shape[1:]), np.float32)
    vectors[:, WORD] = extractor.embed_words(words)
    listed = [set(split.lists[role].get(domain, "").split()) for domain in split.domains[role]]
    gold = np.array([[word in domain_words for domain_words in listed] for word in words])
    cues = examples.features.cues + [{}] * len(words)
    return ClassifierData(
        Features(np.concatenate([examples.features.vectors, vectors]), cues),
        np.concatenate([examples.gold, gold]),
        np.concatenate([examples.weights, np.full(len(words), weight, np.float32)]),
    )
