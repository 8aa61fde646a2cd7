"""Load a detector on torch, and run the tagger there."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import torch

from metaphor_models.inference.devices import (
    cast_linear_layers,
    create_autocast_context,
    get_max_batch_tokens,
    supports_bf16,
)
from metaphor_models.inference.encoding import Indices, WordEncoder
from metaphor_models.inference.melbert_predictor import MelbertPredictor
from metaphor_models.inference.model_files import (
    TAGGER,
    read_config,
)
from metaphor_models.inference.predictor import (
    Outputs,
    TaggerPredictor,
    TaggerSettings,
    load_word_encoder,
)
from metaphor_models.modeling.melbert import (
    MelbertModel,
    load_with_tokenizer,
)
from metaphor_models.modeling.tagger import TaggerModel, load_tagger


class TorchPredictor(TaggerPredictor):
    """Runs the tagger on torch, in bf16 if the device supports it and `fp32` is not set."""

    pads_batches = True

    def __init__(
        self, model: TaggerModel, settings: TaggerSettings, encoder: WordEncoder, fp32: bool
    ) -> None:
        """Wrap `model`, `settings` and `encoder` for inference. `fp32` disables bf16."""
        super().__init__(settings, encoder)
        self._model, self._fp32 = model.train(False), fp32
        self.device, self.batch_tokens = str(model.device), get_max_batch_tokens(model.device)

    @torch.no_grad()
    def _run_batches(self, batches: Iterable[Mapping[str, Indices]]) -> Iterator[Outputs]:
        device = self._model.device
        for inputs in batches:
            tensors = {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}
            with create_autocast_context(device, self._fp32):
                outputs = self._model(**tensors)
            yield {head: values.cpu().numpy() for head, values in outputs.items()}


def load_torch_predictor(
    name: str | Path, device: str, fp32: bool
) -> TorchPredictor | MelbertPredictor:
    """Return a predictor for the detector `name` on `device`. `fp32` disables bf16.

    Raise `MetaphorError` if the detector cannot be loaded.
    """
    model: TaggerModel | MelbertModel
    if read_config(name, "detector")["model_type"] == TAGGER:
        model = load_tagger(name)
    else:
        model, tokenizer = load_with_tokenizer(MelbertModel, name)
    model.merge_adapter()
    model.to(device)
    if not fp32 and supports_bf16(model.device):
        cast_linear_layers(model.encoder)
    if isinstance(model, TaggerModel):
        return TorchPredictor(model, TaggerSettings.load(name), load_word_encoder(name), fp32)
    return MelbertPredictor(model, tokenizer, fp32)
