"""The adapter that runs a probe as an lm-eval task. No other package imports the harness."""

from importlib import import_module
from typing import Any

from metaphor_metrics.errors import require_extra


def __getattr__(name: str) -> Any:
    """Return `ProbeTask` or `CachedHFLM` by `name`, importing lm-eval only on first use."""
    if name == "ProbeTask":
        return import_module(f"{__name__}.task").ProbeTask
    if name == "CachedHFLM":
        with import_module(f"{__name__}.evaluation").exit_on_user_error():
            require_extra("hf", "--model hf or hf-cached", "torch", "transformers", "accelerate")
        return import_module(f"{__name__}.hf_cached").CachedHFLM
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
