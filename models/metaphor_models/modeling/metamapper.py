"""MetaMapper (Chen and Mao): a frame encoder, two branches and their joint loss."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from metaphor_models.domains.phrase import ROLES
from metaphor_models.modeling.melbert import MelbertConfig, MelbertModel
from metaphor_models.text.splitting import Sentence

if TYPE_CHECKING:
    from metaphor_models.inference.melbert_predictor import MelbertPredictor

UNLABELLED = -100


class FrameConfig(MelbertConfig):  # type: ignore[no-untyped-call]
    """The configuration of a `FrameModel`. `frames` lists the FrameNet frames that it predicts."""

    model_type = "metaphor-frames"

    frames: list[str] = field(default_factory=list)
    mip: bool = False
    spv: bool = False

    @property
    def logit_count(self) -> int:
        """The number of logits for each word."""
        return len(self.frames)


class FrameModel(MelbertModel):  # type: ignore[no-untyped-call]
    """A frame encoder, which gives each word a logit for each FrameNet frame."""

    config_class = FrameConfig
    config: FrameConfig

    def _compute_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(logits, labels)


class BranchConfig(MelbertConfig):  # type: ignore[no-untyped-call]
    """The configuration of the domain branch. `domains` and `thresholds` are keyed by role."""

    model_type = "metamapper-domains"

    domains: dict[str, list[str]] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)

    @property
    def logit_count(self) -> int:
        """The number of logits for each word."""
        return sum(map(len, self.domains.values()))


class DomainBranch(MelbertModel):
    """MelBERT whose last layer has a logit for each source domain and each target domain."""

    config_class = BranchConfig
    config: BranchConfig

    @classmethod
    def from_detector(cls, detector: MelbertModel, domains: dict[str, list[str]]) -> Self:
        """Return a copy of `detector` with a new last layer for the labels in `domains`."""
        fields = detector.config.to_dict()
        del fields["model_type"]
        branch = cls(BranchConfig(domains=domains, **fields))
        weights = detector.state_dict()
        del weights["heads.classifier.weight"], weights["heads.classifier.bias"]
        branch.load_state_dict(weights, strict=False)
        return branch

    def split_by_role(self, logits: Tensor) -> dict[str, Tensor]:
        """Return the columns of `logits` for each role, keyed by `source` and `target`."""
        sizes = [len(self.config.domains[role]) for role in ROLES]
        return dict(zip(ROLES, logits.reshape(len(logits), -1).split(sizes, dim=1), strict=True))  # type: ignore[no-untyped-call]

    def predict_probabilities(
        self, predictor: MelbertPredictor, sentences: Sequence[Sentence]
    ) -> dict[str, Any]:
        """Return a matrix of label probabilities for `source` and one for `target`.

        Each has a row for each of `sentences`. A sentence must have exactly one labelled word, and
        `predictor` must wrap this model.
        """
        rows: dict[int, Tensor] = {}
        for targets, logits, _ in predictor.run_batches(sentences):
            indices = (target.sentence for target in targets)
            rows.update(zip(indices, torch.from_numpy(logits), strict=True))
        by_role = self.split_by_role(torch.stack([rows[row] for row in range(len(sentences))]))
        return {role: values.float().softmax(dim=1).numpy() for role, values in by_role.items()}


class MetaMapper(nn.Module):
    """Trains the branches `detection` and `domains` on a sum of cross-entropy losses.

    `weights` holds the factors of the `metaphor`, `source` and `target` losses.
    """

    def __init__(
        self, detection: MelbertModel, domains: DomainBranch, weights: Mapping[str, float]
    ) -> None:
        super().__init__()
        self.detection, self.domains, self._weights = detection, domains, weights

    def forward(
        self, labels: Tensor, source_labels: Tensor, target_labels: Tensor, **batch: Tensor
    ) -> dict[str, Tensor]:
        """Return the joint `loss` of both branches on `batch`.

        `labels` marks metaphors. `source_labels` and `target_labels` are class ids or `UNLABELLED`.
        """
        loss = self._weights["metaphor"] * self.detection(**batch, labels=labels).loss
        logits = self.domains.split_by_role(self.domains(**batch).logits)
        for role, gold in (("source", source_labels), ("target", target_labels)):
            is_labelled = gold != UNLABELLED
            # Without labels this is 0, but stays in the autograd graph for distributed training.
            role_loss = logits[role][is_labelled].sum()
            if is_labelled.any():
                role_loss = functional.cross_entropy(logits[role][is_labelled], gold[is_labelled])
            loss = loss + self._weights[role] * role_loss
        return {"loss": loss}
