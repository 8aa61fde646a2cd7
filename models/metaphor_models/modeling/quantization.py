"""Write the tagger as one int8 ONNX graph, and read its weights back.

Outlier channels and tokens would dominate the int8 range, so each layer's input is rescaled per
channel (SmoothQuant, Xiao et al., 2023), and the widest inputs also per token.
`onnxruntime.quantization` is not used because its dynamic scales depend on the batch, which would
make a sentence's tags depend on the other sentences.
"""

import copy
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch
from onnxscript import optimizer
from torch import Tensor, nn
from torch.onnx.ops import symbolic

_MAX_INPUT = 127
_MAX_WEIGHT = 63  # With the full range, the products saturate on CPUs without VNNI.
# Six bits make the compressed graph a tenth smaller, with a third of the linear layers' error.
_MAX_EMBEDDING = 31
_MIN_QUANTIZED_SIZE = 100_000  # Smaller matrices cost little, and stay in fp32.


class Int8Linear(nn.Module):
    """An int8 linear layer for ONNX export. In torch, only its output's shape is meaningful."""

    quantized: Tensor
    output_scales: Tensor
    input_scales: Tensor

    def __init__(self, linear: nn.Linear, peaks: Tensor) -> None:
        """Quantize `linear`, where `peaks` is the largest magnitude of each input channel."""
        super().__init__()
        self._scales_tokens = linear.in_features > linear.out_features
        peaks = peaks.clamp(min=0.1)
        smoothing = (peaks / linear.weight.abs().amax(dim=0).clamp(min=1e-4)).sqrt()
        smoothing *= (peaks / smoothing).max()  # The smoothed input runs from -1 to 1.
        weight = (linear.weight * smoothing).T
        scales = weight.abs().amax(dim=0).clamp(min=1e-12) / _MAX_WEIGHT
        self.register_buffer("quantized", (weight / scales).round().to(torch.int8).contiguous())
        self.register_buffer("output_scales", scales)
        self.register_buffer("input_scales", 1 / smoothing)
        self.bias = linear.bias
        self.input_step = torch.tensor(1 / _MAX_INPUT)
        self.input_zero = torch.tensor(128, dtype=torch.uint8)
        self.weight_zero = torch.tensor(0, dtype=torch.int8)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the symbolic output for `inputs`, emitting the int8 ONNX operators."""
        inputs = inputs * self.input_scales
        if not self._scales_tokens:
            return self._apply_int8_matmul(inputs, self.bias)
        peaks = inputs.abs().amax(dim=-1, keepdim=True) + 1e-6
        return self._apply_int8_matmul(inputs * peaks.reciprocal()) * peaks + self.bias

    def _apply_int8_matmul(self, inputs: Tensor, *bias: Tensor) -> Tensor:
        step, zero = self.input_step, self.input_zero
        rounded = symbolic(
            "QuantizeLinear", [inputs, step, zero], dtype=torch.uint8, shape=inputs.shape
        )
        return symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            [rounded, self.quantized, step, self.output_scales, zero, self.weight_zero, *bias],
            dtype=torch.float32,
            shape=[*inputs.shape[:-1], len(self.bias)],
            version=1,
        )


class Int8Embedding(nn.Module):
    """An embedding table in int8, with a scale for each row."""

    quantized: Tensor
    row_scales: Tensor

    def __init__(self, embedding: nn.Embedding) -> None:
        """Quantize `embedding`."""
        super().__init__()
        scales = embedding.weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / _MAX_EMBEDDING
        self.register_buffer("quantized", (embedding.weight / scales).round().to(torch.int8))
        self.register_buffer("row_scales", scales)

    def forward(self, ids: Tensor) -> Tensor:
        """Return the rows at `ids`, in fp32."""
        rows = nn.functional.embedding(ids, self.quantized).float()
        return rows * nn.functional.embedding(ids, self.row_scales)


@torch.no_grad()
def export_graph(model: nn.Module, batches: Sequence[Mapping[str, Tensor]], path: Path) -> None:
    """Write `model`, a tagger on the CPU without an adapter, to `path` as an int8 ONNX graph.

    The unpadded `batches` calibrate each channel's range. The first must have several rows.
    """
    model = copy.deepcopy(model).eval()
    model.get_submodule("encoder").set_attn_implementation("eager")  # type: ignore[operator]
    peaks: dict[nn.Module, Tensor] = {}

    def record_peaks(linear: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        batch_peaks = inputs[0].abs().flatten(0, -2).amax(dim=0)
        peaks[linear] = batch_peaks.maximum(peaks.get(linear, batch_peaks))

    layers = {
        name: layer
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear | nn.Embedding)
        and layer.weight.numel() >= _MIN_QUANTIZED_SIZE
        and "position" not in name
    }
    for layer in layers.values():
        if isinstance(layer, nn.Linear):
            layer.register_forward_pre_hook(record_peaks)
    for batch in batches:
        head_names = list(model(**batch))
    for name, layer in layers.items():
        if isinstance(layer, nn.Linear):
            model.set_submodule(name, Int8Linear(layer, peaks[layer]))
        else:
            model.set_submodule(name, Int8Embedding(layer))

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # Hide irrelevant warnings.
    axes = dict.fromkeys(range(2), torch.export.Dim.DYNAMIC)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            model,
            kwargs=dict(batches[0]),
            output_names=head_names,
            dynamic_shapes=dict.fromkeys(batches[0], axes),
            opset_version=20,
            optimize=False,  # It would rename the weights that it transposes or merges.
            verbose=False,
        )
    assert program is not None
    optimizer.fold_constants(
        program.model,
        input_size_limit=8,
        should_fold=lambda node: False if node.op_type == "Transpose" else None,
    )
    optimizer.remove_unused_nodes(program.model)
    graph = program.model_proto
    # The exporter's metadata holds stack traces, with local paths.
    for item in (graph.graph, *graph.graph.node, *graph.graph.value_info):
        del item.metadata_props[:]
    onnx.save(graph, path)


def read_graph_weights(path: Path) -> dict[str, Tensor]:
    """Return the fp32 weights that the graph at `path` holds, under their names in torch."""
    tensors = {
        tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in onnx.load(path).graph.initializer
    }
    for layer in [name.removesuffix("quantized") for name in tensors if name.endswith("quantized")]:
        quantized = tensors[f"{layer}quantized"].float()
        if f"{layer}row_scales" in tensors:
            weight = quantized * tensors[f"{layer}row_scales"]
        else:
            scaled = (quantized * tensors[f"{layer}output_scales"]).T
            weight = scaled * tensors[f"{layer}input_scales"]
        tensors[f"{layer}weight"] = weight
    return tensors
