"""Views of an encoder's layers, and MelBERT's heads. This module is copied into saved models."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig

_LAYER_LIST_NAMES = {"layer", "layers"}


def find_layers(encoder: nn.Module) -> tuple[str, nn.ModuleList]:
    """Return the dotted name of the list of transformer layers in `encoder`, and that list.

    Raise `ValueError` if `encoder` is not BERT-like.
    """
    if hasattr(encoder, "embeddings"):
        for name, module in encoder.named_modules():
            if isinstance(module, nn.ModuleList) and name.rpartition(".")[2] in _LAYER_LIST_NAMES:
                return name, module
    raise ValueError(f"{type(encoder).__name__} is not a RoBERTa- or BERT-like encoder.")


def get_lower_layers(encoder: nn.Module, depth: int) -> nn.Module:
    """Return a view of `encoder` that stops after `depth` layers."""
    name, layers = find_layers(encoder)
    view = _replace_submodule(encoder, name, layers[:depth])
    # ModernBERT normalises the output of its last layer.
    if hasattr(view, "final_norm"):
        view = _replace_submodule(view, "final_norm", nn.Identity())
    return view


def get_upper_layers(encoder: nn.Module, depth: int) -> nn.Module:
    """Return a view of `encoder` without its embeddings and its first `depth` layers.

    Call the view with the output of the omitted layers as `inputs_embeds`.
    """
    name, layers = find_layers(encoder)
    view = _replace_submodule(encoder, name, layers[depth:])
    view = _replace_submodule(view, "embeddings", _IdentityEmbeddings())
    # Some DeBERTa models have a convolution beside their first layer.
    if hasattr(view.config, "conv_kernel_size"):
        view = _replace_submodule(view, "encoder.conv", None)
    return view


class _IdentityEmbeddings(nn.Module):
    def forward(self, input_ids: None, inputs_embeds: Tensor, *_: Any, **__: Any) -> Tensor:
        return inputs_embeds


def _replace_submodule(module: nn.Module, name: str, replacement: nn.Module | None) -> nn.Module:
    """Return a copy of `module` that shares its weights, with `replacement` as submodule `name`."""
    child, _, rest = name.partition(".")
    if rest:
        replacement = _replace_submodule(module.get_submodule(child), rest, replacement)
    view = copy.copy(module)
    # torch has no public way to do this. A shallow copy shares its table of submodules, so
    # `set_submodule` would change the original too, and a deep copy would copy the weights.
    view._modules = {**module._modules, child: replacement}
    return view


class MelbertHeads(nn.Module):
    """MelBERT's classifier for vectors of size `width`, with the heads that `config` enables.

    The MIP (Metaphor Identification Procedure) head compares a word in context with the word alone.
    The SPV (selectional preference violation) head compares it with its sentence.
    """

    def __init__(self, config: PreTrainedConfig, width: int) -> None:
        super().__init__()
        self.mip = _build_comparison_head(config, width) if config.mip else None
        self.spv = _build_comparison_head(config, width) if config.spv else None
        self.per_target, self.width = config.per_target, width
        # ModernBERT's states are normalised only after its last layer, and grow until then.
        unscaled = config.frozen_layers and config.encoder_config.get("model_type") == "modernbert"
        self.scale = nn.LayerNorm(width, elementwise_affine=False) if unscaled else nn.Identity()
        self.dropout = nn.Dropout(config.dropout)
        feature_count = (config.mip + config.spv) * config.head_size or width
        self.classifier = nn.Linear(feature_count, config.logit_count)

    def forward(self, contextual: Tensor, isolated: Tensor | None, sentence: Tensor) -> Tensor:
        """Return each word's logits from its `contextual`, `isolated` and `sentence` vectors."""
        isolated = None if isolated is None else self.scale(isolated)
        features = [
            head(self.dropout(torch.cat([contextual, other], dim=-1)))
            for head, other in ((self.mip, isolated), (self.spv, sentence))
            if head is not None and other is not None
        ] or [sentence if self.per_target else contextual]
        # Disable autocast, since bf16 would round the scores too coarsely.
        with torch.autocast("cuda" if contextual.is_cuda else "cpu", enabled=False):
            joined = torch.cat(features, dim=-1).to(self.classifier.weight.dtype)
            logits: Tensor = self.classifier(self.dropout(joined))
        return logits.squeeze(-1)


def _build_comparison_head(config: PreTrainedConfig, width: int) -> nn.Module:
    # Without the GELU the logit would be linear, with no interaction between the vectors.
    return nn.Sequential(nn.Linear(2 * width, config.head_size), nn.GELU())
