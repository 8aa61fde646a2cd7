"""Find metaphors in English text. Public names are imported lazily, to reduce startup time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metaphor_models.analysis.tags import load_tags
    from metaphor_models.detector import Detector
    from metaphor_models.domains.phrase import Domains
    from metaphor_models.metaphor import Metaphor
    from metaphor_models.modeling.melbert import MelbertConfig, MelbertModel
    from metaphor_models.options import Options

__all__ = [
    "Detector",
    "Domains",
    "MelbertConfig",
    "MelbertModel",
    "Metaphor",
    "Options",
    "load_tags",
]

_MODULES = {
    "Detector": "detector",
    "Domains": "domains.phrase",
    "MelbertConfig": "modeling.melbert",
    "MelbertModel": "modeling.melbert",
    "Metaphor": "metaphor",
    "Options": "options",
    "load_tags": "analysis.tags",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _MODULES[name].startswith("modeling."):
        from metaphor_models.inference.backends import require_torch

        require_torch(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
