"""The models' base class: a pretrained encoder with task heads and optional LoRA."""

import os
from collections.abc import Mapping
from typing import Any, Self, cast

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel

from metaphor_models.inference.model_files import MODEL_KINDS, WEIGHTS, get_file, read_config
from metaphor_models.modeling.layers import find_layers
from metaphor_tasks.errors import MetaphorError


class EncoderModel(PreTrainedModel):  # type: ignore[no-untyped-call]
    """An encoder with heads. With LoRA, only the adapter and the heads are saved.

    A subclass creates its heads, and then calls `_attach_encoder`.
    """

    encoder: PreTrainedModel

    @classmethod
    def from_encoder(cls, config: PreTrainedConfig, layers: int | None = None) -> Self:
        """Return a model in evaluation mode, with new heads on the encoder `config.base_model`.

        `layers` is the number of layers to keep, by default all. This sets `config.encoder_config`.
        Raise `MetaphorError` if the encoder is not BERT-like or has too few layers.
        """
        base = AutoConfig.from_pretrained(config.base_model, revision=config.base_revision)
        if not hasattr(base, "max_position_embeddings"):
            raise MetaphorError(f"{config.base_model} is not a RoBERTa- or BERT-like encoder.")
        layers = layers or base.num_hidden_layers
        if not config.frozen_layers < layers <= base.num_hidden_layers:
            raise MetaphorError(
                f"{config.base_model} has {base.num_hidden_layers} layers: it cannot use {layers} "
                f"and freeze {config.frozen_layers} of them."
            )
        base.num_hidden_layers = layers
        if getattr(base, "layer_types", None):  # ModernBERT lists its local and global layers.
            base.layer_types = base.layer_types[:layers]
        encoder = AutoModel.from_pretrained(
            config.base_model, revision=config.base_revision, config=base, dtype=torch.float32
        )
        config.encoder_config = base.to_diff_dict()
        return cls(config, encoder).train(False)

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], **kwargs: Any) -> Self:  # type: ignore[override]
        """Load the directory or Hub id `name`, with Transformers' loading options `kwargs`.

        Raises:
            MetaphorError: `name` holds another type of model, or weights that do not fit it.
            TypeError: `name` is an adapter, and `kwargs` has more than Hub options.
        """
        hub = select_hub_options(kwargs)
        config_class = cast(type[PreTrainedConfig], cls.config_class)
        fields = read_config(name, MODEL_KINDS[config_class.model_type], **hub)
        if fields["model_type"] != config_class.model_type:
            raise MetaphorError(
                f"{name} is of the type `{fields['model_type']}`, and `{config_class.model_type}` "
                "is needed here."
            )
        config = config_class.from_dict(fields)
        if not config.lora_rank:
            kwargs.setdefault("dtype", torch.float32)
            model = super().from_pretrained(name, **kwargs)
            model.config.corpora = config.corpora
            model._freeze_modules()  # Loading makes every weight trainable.
        elif unknown := sorted(kwargs.keys() - hub.keys()):
            raise TypeError(f"An adapter cannot be loaded with {', '.join(unknown)}.")
        else:
            layers = AutoConfig.for_model(**config.encoder_config).num_hidden_layers
            model = cls.from_encoder(config, layers)
            weights = load_file(get_file(name, WEIGHTS, **hub))
            if weights.keys() != model._get_adapter_state().keys():
                raise MetaphorError(f"The weights in {name} do not fit its config.json.")
            model.load_state_dict(weights, strict=False)
        vars(model.config).pop("auto_map", None)  # A re-saved model lacks the pipeline code.
        return model

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        """Pass `args` and `kwargs` to Transformers' method. With LoRA, omit the base weights."""
        if self.config.lora_rank:
            kwargs["state_dict"] = self._get_adapter_state()
        super().save_pretrained(*args, **kwargs)

    def merge_adapter(self) -> None:
        """Merge LoRA into the encoder's weights for speed. Saving then includes the encoder."""
        if self.config.lora_rank:
            for name, module in list(self.encoder.named_modules()):
                if isinstance(module, LoraLayer):
                    module.merge()
                    self.encoder.set_submodule(name, module.get_base_layer())
            del self.encoder.peft_config
            self.config.lora_rank = None

    def train(self, mode: bool = True) -> Self:
        """Set the training `mode` and return `self`. Frozen modules stay in evaluation mode."""
        super().train(mode)
        for module in self._get_frozen_modules():
            module.eval()
        return self

    def _attach_encoder(self, encoder: PreTrainedModel | None) -> None:
        self.encoder = prepare_encoder(encoder or self.config.encoder_config)
        if rank := self.config.lora_rank:
            prefix, layers = find_layers(self.encoder)
            targets = [
                name
                for index in range(self.config.frozen_layers, len(layers))
                for name, module in layers[index].named_modules(prefix=f"{prefix}.{index}")
                if isinstance(module, nn.Linear)
            ]
            lora = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets)
            inject_adapter_in_model(lora, self.encoder)
        self._freeze_modules()

    def _get_adapter_state(self) -> dict[str, Tensor]:
        return {
            name: weight
            for name, weight in self.state_dict().items()
            if not name.startswith("encoder.") or ".lora_" in name
        }

    def _freeze_modules(self) -> None:
        for module in self._get_frozen_modules():
            module.requires_grad_(False)

    def _get_frozen_modules(self) -> list[nn.Module]:
        layers = find_layers(self.encoder)[1][: self.config.frozen_layers]
        return [self.encoder.get_submodule("embeddings"), *layers] if layers else []


def select_hub_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `revision`, `token` and `cache_dir` entries of `options`, if present."""
    return {key: options[key] for key in ("revision", "token", "cache_dir") if key in options}


def prepare_encoder(encoder: PreTrainedModel | dict[str, Any]) -> PreTrainedModel:
    """Return `encoder` without its pooler. A configuration dict gives a new, random encoder."""
    model: Any = encoder
    if isinstance(encoder, dict):
        # By default it would have the precision in which the base model was saved.
        config = AutoConfig.for_model(**encoder)
        model = AutoModel.from_config(config, dtype=torch.get_default_dtype())  # type: ignore[no-untyped-call]
    model.pooler = None
    return cast(PreTrainedModel, model)
