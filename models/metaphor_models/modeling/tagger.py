"""The tagger: MelBERT, run once per sentence, with a head for every field of a metaphor."""

import os
from collections.abc import Mapping
from dataclasses import field
from typing import Any, Self

from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, PreTrainedConfig, PreTrainedModel

from metaphor_models.inference.model_files import (
    CHECKPOINT_VERSION,
    GRAPH,
    TAGGER,
    WEIGHTS,
    find_file,
    get_file,
    open_model,
    read_config,
)
from metaphor_models.modeling.encoder import EncoderModel, select_hub_options
from metaphor_models.modeling.quantization import read_graph_weights
from metaphor_models.modeling.tagger_heads import TaggerHeads

CLASS_HEADS = ("pos", "topic", "source", "target")
_MIN_LOG_PROBABILITY = -30  # A labelled topic can lie outside its word's window.


class TaggerConfig(PreTrainedConfig):  # type: ignore[no-untyped-call]
    """The tagger's `config.json`.

    Attributes:
        encoder_config: The configuration of `base_model`.
        labels: The class names of the `pos`, `source` and `target` heads.
        threshold: The minimum probability at which a word is a metaphor.
        calibration: The `RoleDecoder` settings for `source` and for `target`.
        trained_on: A description of the training data.
        corpora: The public corpora in that data, which determine the licence of the weights.
    """

    model_type = TAGGER

    checkpoint_version: int = CHECKPOINT_VERSION
    base_model: str = "sentence-transformers/all-MiniLM-L12-v2"
    base_revision: str | None = None
    encoder_config: dict[str, Any] = field(default_factory=dict)
    frozen_layers: int = 0
    lora_rank: int | None = None
    labels: dict[str, list[str]] = field(default_factory=dict)
    threshold: float = 0.5
    calibration: dict[str, Any] = field(default_factory=dict)
    trained_on: str = "nothing"
    corpora: list[str] = field(default_factory=list)


class TaggerModel(EncoderModel):
    """Gives each word's metaphor logit, part of speech, novelty, topic, source and target."""

    config_class = TaggerConfig
    config: TaggerConfig

    def __init__(self, config: TaggerConfig, encoder: PreTrainedModel | None = None) -> None:
        """Create new heads on `encoder`, by default a random encoder built from `config`."""
        super().__init__(config)
        width = AutoConfig.for_model(**config.encoder_config).hidden_size
        self.heads = TaggerHeads(width, config.labels)
        self.post_init()  # type: ignore[no-untyped-call]
        self._attach_encoder(encoder)

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], **kwargs: Any) -> Self:  # type: ignore[override]
        """Return the tagger in the directory or Hub id `name`.

        `kwargs` and the errors are those of `EncoderModel.from_pretrained`. Without a weights file,
        the weights are read from the int8 graph, and only the Hub options of `kwargs` apply.
        """
        hub = select_hub_options(kwargs)
        if find_file(name, WEIGHTS, **hub):
            return super().from_pretrained(name, **kwargs)
        model = cls(TaggerConfig.from_dict(read_config(name, **hub)))
        weights = read_graph_weights(get_file(name, GRAPH, **hub))
        model.load_state_dict({key: weights[key] for key in model.state_dict()})
        return model.train(False)

    def set_dropout(self, probability: float) -> None:
        """Set the `probability` of every dropout layer."""
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = probability

    def forward(
        self,
        input_ids: Tensor,
        token_type_ids: Tensor,
        word_lengths: Tensor,
        attention_mask: Tensor | None = None,
        targets: Mapping[str, Tensor] | None = None,
    ) -> dict[str, Tensor]:
        """Return the outputs of `TaggerHeads`, or only the `loss` if `targets` is given.

        `input_ids`, `token_type_ids`, `word_lengths` and `attention_mask` come from
        `EncodedCorpus.collate`.
        """
        states = self.encoder(
            input_ids=input_ids, token_type_ids=token_type_ids, attention_mask=attention_mask
        )[0]
        embeddings = self.encoder.get_input_embeddings()(input_ids)
        outputs: dict[str, Tensor] = self.heads(states, embeddings, word_lengths)
        return outputs if targets is None else {"loss": compute_loss(outputs, targets)}


def load_tagger(name: str | os.PathLike[str]) -> TaggerModel:
    """Return the tagger in the directory or Hub id `name`, or raise `MetaphorError`."""
    with open_model(name) as location:
        return TaggerModel.from_pretrained(location)


def compute_loss(outputs: Mapping[str, Tensor], targets: Mapping[str, Tensor]) -> Tensor:
    """Sum the weighted losses of every head and word.

    Args:
        outputs: The outputs of `TaggerHeads`.
        targets: The labels under each head's name, and their loss weights under `NAME_weight`. A
            classification head has several weighted class indices per word. `logit_weight` scales
            the squared error of the metaphor logit, which transfers a teacher's confidence.

    Returns:
        The loss, as a scalar.
    """
    logits, probabilities = outputs["metaphor"], targets["metaphor"]
    losses = functional.binary_cross_entropy_with_logits(
        logits, probabilities, targets["metaphor_weight"], reduction="none"
    )
    losses = losses + targets["logit_weight"] * (logits - probabilities.logit(1e-3)).square()
    losses = losses + targets["novelty_weight"] * (outputs["novelty"] - targets["novelty"]).square()
    for head in CLASS_HEADS:
        log_probabilities = outputs[head].log_softmax(-1).gather(-1, targets[head].long())
        log_probabilities = log_probabilities.clamp(min=_MIN_LOG_PROBABILITY)
        losses = losses - (targets[f"{head}_weight"] * log_probabilities).sum(-1)
    return losses.sum()
