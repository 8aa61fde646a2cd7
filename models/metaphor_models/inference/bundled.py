"""Paths of the bundled weights. Keep imports light, since `metaphor --help` loads this module."""

from enum import StrEnum
from pathlib import Path

from metaphor_tasks.errors import MetaphorError

_WEIGHTS = Path(__file__).parents[1] / "weights"
DETECTORS = {
    "base": _WEIGHTS / "tagger",
    "large": _WEIGHTS / "melbert-large",
    "melbert": _WEIGHTS / "melbert",
}
DOMAIN_MODELS = {"general": _WEIGHTS / "domains-general", "gordon": _WEIGHTS / "domains"}


class Size(StrEnum):
    """The values of `--size`."""

    BASE = "base"
    LARGE = "large"


def resolve_detector(name: str | Path | None, size: str | None = None) -> str | Path:
    """Return the directory or Hub id `name` if given, else the bundled detector of `size`.

    `name` may also be a key of `DETECTORS`, unless a local model has that name. Raise
    `MetaphorError` if both `name` and `size` are given, or `size` is unknown.
    """
    if name is not None and size is not None:
        raise MetaphorError("A size chooses a bundled detector. Give it or a model, not both.")
    if size is not None and size not in Size:
        raise MetaphorError(f"The size must be {' or '.join(Size)}, not `{size}`.")
    return DETECTORS[size or Size.BASE] if name is None else _resolve_name(name, DETECTORS)


def resolve_domain_model(name: str | Path) -> str | Path:
    """Return the directory or Hub id for `name`. A local model overrides a bundled name."""
    return _resolve_name(name, DOMAIN_MODELS)


def _resolve_name(name: str | Path, bundled: dict[str, Path]) -> str | Path:
    return name if Path(name, "config.json").is_file() else bundled.get(str(name), name)


def format_model_name(model: str | Path) -> str:
    """Return a short name for `model`: its bundled name, its Hub id, or `./DIRECTORY_NAME`."""
    if not (path := Path(model).expanduser()).is_dir():
        return str(model)
    bundled = DETECTORS | DOMAIN_MODELS
    names = (name for name, directory in bundled.items() if path.samefile(directory))
    return next(names, f"./{path.resolve().name}".replace("|", " "))
