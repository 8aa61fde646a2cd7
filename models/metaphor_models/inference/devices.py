"""Choose a torch device and a precision."""

import os

import torch

from metaphor_tasks.errors import MetaphorError


def choose_device(name: str | None) -> torch.device:
    """Return the torch device `name`. Raise `MetaphorError` if it is not available.

    Without `name`, use the first available of this process's CUDA GPU, Apple's GPU and the CPU.
    """
    if not name and torch.cuda.is_available():
        name = f"cuda:{os.environ.get('LOCAL_RANK', '0')}"
    name = name or ("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except RuntimeError, AssertionError, ImportError:
        raise MetaphorError(
            f"The device `{name}` is not available. Use `cpu`, or a GPU such as `cuda:0` or `mps`."
        ) from None
    if device.type == "cuda":
        # cuDNN's attention builds a plan for each new shape, and nearly every batch has one.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def supports_bf16(device: torch.device) -> bool:
    """Return whether `device` supports bf16 natively. Emulated bf16 is slower than fp32."""
    if device.type == "cpu":
        features = torch.cpu.get_capabilities()
        return any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def create_autocast_context(device: torch.device, fp32: bool) -> torch.autocast:
    """Return a context that computes in bf16, unless `fp32` is set or `device` lacks bf16."""
    enabled = not fp32 and supports_bf16(device)
    return torch.autocast(device.type if enabled else "cpu", torch.bfloat16, enabled=enabled)


def cast_linear_layers(module: torch.nn.Module) -> None:
    """Cast the linear layers of `module` to bf16 in place. Do not save `module` afterwards."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.bfloat16()


def get_max_batch_tokens(device: torch.device) -> int:
    """Return the maximum number of tokens in an inference batch on `device`."""
    return 16384 if device.type == "cuda" else 1024
