"""Detect tensors on the wrong device without a GPU, by simulating a second device.

torch's fake CUDA tensors abort a CPU build in autograd, and hold no values. The simulated tensors
report the `meta` device, compute on the CPU, and raise where a GPU's would.
"""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from metaphor_models.domains.embedder import PhraseEmbedder
from metaphor_models.inference.melbert_predictor import MelbertPredictor
from metaphor_models.text.splitting import Sentence
from metaphor_models.training.batches import MelbertBatches
from metaphor_models.training.recipe import TrainingSection

SENTENCES = [Sentence(text.split(), {0: 0, 1: 1}) for text in ("Cy devoured the poem", "Di read")]
INDEXING = (torch.ops.aten.index, torch.ops.aten.index_put_)  # A GPU takes indices from the CPU.


class SimulatedDeviceTensor(torch.Tensor):
    def __new__(cls, values):
        layout = {"strides": values.stride(), "dtype": values.dtype, "device": "meta"}
        tensor = cls._make_wrapper_subclass(cls, values.shape, **layout)
        tensor.cpu_values = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise AssertionError("used outside SecondDevice")


class SecondDevice(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [item for item in tree_leaves((args, kwargs)) if torch.is_tensor(item)]
        is_on_device = any(isinstance(item, SimulatedDeviceTensor) for item in tensors)
        has_cpu_tensor = any(type(item) is torch.Tensor and item.dim() for item in tensors)
        if is_on_device and has_cpu_tensor and operator.overloadpacket not in INDEXING:
            raise RuntimeError(f"{operator} got tensors on two devices")
        if kwargs.get("device"):
            is_on_device, kwargs["device"] = kwargs["device"].type == "meta", torch.device("cpu")
        args, kwargs = tree_map_only(
            SimulatedDeviceTensor, lambda item: item.cpu_values, (args, kwargs)
        )
        result = operator(*args, **kwargs)
        return (
            tree_map_only(torch.Tensor, SimulatedDeviceTensor, result) if is_on_device else result
        )


@pytest.mark.parametrize(
    "options", [{}, {"lora_rank": 4, "frozen_layers": 1}, {"per_target": True}]
)
def test_prediction_and_training_step_use_model_device(make_model, options):
    model, tokenizer = make_model(**options)
    expected = MelbertPredictor(model, tokenizer, fp32=True).score(SENTENCES)
    with SecondDevice():
        actual = MelbertPredictor(model.to("meta"), tokenizer).score(SENTENCES)
        assert actual == [pytest.approx(item, abs=1e-5) for item in expected]
        batch = MelbertBatches(SENTENCES, model, tokenizer, TrainingSection())[0]
        model(**{name: item.to("meta") for name, item in batch.items()}).loss.backward()
        assert model.heads.classifier.weight.grad.abs().sum().cpu() > 0
        with pytest.raises(RuntimeError, match="two devices"):
            model(**batch)


def test_embedder_uses_its_device(encoders):
    rows, encoder = [[2, 7, 8, 3], [2, 9, 3]], PhraseEmbedder(str(encoders["bert"]), None, "cpu")
    expected = encoder._encode_rows(rows)
    with SecondDevice():
        encoder._model.to("meta")
        assert encoder._encode_rows(rows) == [pytest.approx(row, abs=1e-5) for row in expected]
