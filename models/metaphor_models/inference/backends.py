"""Choose the device and the precision for a detector, and load the detector with them."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from metaphor_metrics.errors import require_extra
from metaphor_models.inference.bundled import format_model_name
from metaphor_models.inference.model_files import (
    GRAPH,
    TAGGER,
    find_file,
    open_model,
    read_config,
)
from metaphor_models.inference.predictor import Predictor
from metaphor_tasks.errors import MetaphorError

_GPU_DRIVERS = Path("/dev/nvidiactl"), Path("/dev/kfd"), Path("/dev/dxg")  # NVIDIA, AMD and WSL.


class Backend(NamedTuple):
    """A device and a precision. int8 runs on ONNX Runtime, and the others on torch."""

    device: str
    precision: Literal["int8", "bf16", "fp32"]


def choose_backend(
    name: str | Path, device: str | None, quantized: bool | None, fp32: bool
) -> Backend:
    """Choose a GPU if there is one, else int8 if the detector supports it, else torch on the CPU.

    Args:
        name: The detector's directory or Hub id.
        device: A torch device to use instead.
        quantized: True to require int8, false to disable it, or `None` to choose automatically.
        fp32: Whether to compute in fp32.

    Returns:
        The device and the precision.

    Raises:
        MetaphorError: `quantized` conflicts with `fp32`, `device` or the detector, `device` is not
            available, or the required runtime (torch or ONNX Runtime) is not installed.
    """
    supports_int8 = _supports_int8(name)
    has_runtime = find_spec("onnxruntime") is not None
    if quantized:
        _check_int8_requirements(name, device, fp32, supports_int8, has_runtime)
    prefers_int8 = supports_int8 and has_runtime and quantized is not False and not fp32
    if quantized or (prefers_int8 and (device == "cpu" or not (device or _is_gpu_possible()))):
        return Backend("cpu", "int8")

    if not supports_int8:
        feature = f"The detector `{format_model_name(name)}`"
    elif has_runtime:
        feature = "A GPU, or any precision but int8,"
    else:
        feature = "Without ONNX Runtime, which has no build for Python 3.15, the tagger"
    require_torch(feature)
    from metaphor_models.inference.devices import choose_device, supports_bf16

    torch_device = choose_device(device)
    if prefers_int8 and torch_device.type == "cpu":
        return Backend("cpu", "int8")
    uses_bf16 = not fp32 and supports_bf16(torch_device)
    return Backend(str(torch_device), "bf16" if uses_bf16 else "fp32")


def load_predictor(name: str | Path, backend: Backend) -> Predictor:
    """Return a predictor for the detector in the directory or Hub id `name`, on `backend`.

    Raise `MetaphorError` if the detector cannot be loaded.
    """
    if backend.precision == "int8":
        from metaphor_models.inference.onnx_backend import OnnxPredictor

        return OnnxPredictor(name)
    from metaphor_models.inference.torch_backend import load_torch_predictor

    return load_torch_predictor(name, backend.device, backend.precision == "fp32")


def require_torch(feature: str) -> None:
    """Raise `MetaphorError`, naming `feature`, unless the extra `hf` is installed."""
    require_extra("hf", feature, "torch", "transformers", "peft")


def _supports_int8(name: str | Path) -> bool:
    is_tagger = read_config(name, "detector")["model_type"] == TAGGER
    with open_model(name) as location:
        return is_tagger and find_file(location, GRAPH) is not None


def _check_int8_requirements(
    name: str | Path, device: str | None, fp32: bool, supports_int8: bool, has_runtime: bool
) -> None:
    """Raise `MetaphorError` unless the detector `name` can run in int8.

    That requires a CPU `device`, no `fp32`, `supports_int8` and `has_runtime` (ONNX Runtime).
    """
    if fp32:
        raise MetaphorError("A quantized model runs in int8. Ask for that or for fp32, not both.")
    if device and not device.startswith("cpu"):
        raise MetaphorError(f"A quantized model runs on the CPU, not on `{device}`.")
    if not supports_int8:
        raise MetaphorError(
            f"`{format_model_name(name)}` cannot run in int8. Leave out --quantized."
        )
    if not has_runtime:
        raise MetaphorError(
            "int8 needs ONNX Runtime, which has no build for Python 3.15. Use Python 3.14, or "
            "leave out --quantized."
        )


def _is_gpu_possible() -> bool:
    """Return whether torch is installed and a GPU may exist, without torch's slow import."""
    has_driver = shutil.which("nvidia-smi") or any(map(Path.exists, _GPU_DRIVERS))
    return bool(sys.platform == "darwin" or has_driver) and find_spec("torch") is not None
