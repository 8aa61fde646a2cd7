"""Read task YAML files as the harness does, but import `!function` targets lazily."""

import logging
import sys
from dataclasses import dataclass
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

import yaml

from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

Configs = dict[str, dict[str, Any]]  # Task and group configs by name, with includes merged.


@dataclass(frozen=True)
class FunctionReference:
    """A YAML `!function` value: its dotted `name`, and the `directory` of the YAML file."""

    name: str
    directory: Path

    def load(self) -> Any:
        """Return the object `name`, from a module in `directory` or else an installed module."""
        module, _, attribute = self.name.rpartition(".")
        if (path := self.directory / f"{module.replace('.', '/')}.py").is_file():
            return getattr(_import_file(path.resolve(), path.stat().st_mtime_ns), attribute)
        return resolve_name(self.name)


@cache
def load_bundled_configs() -> Configs:
    """Return the configs of the package's tasks and groups."""
    configs = map(_read_config, sorted(Path(__file__).with_name("configs").rglob("[!_]*.yaml")))
    return {config.get("group") or config["task"]: config for config in configs}


def load_configs(directory: Path) -> Configs:
    """Return the YAML configs under `directory` by name, skipping unreadable files with a warning.

    Raise MetaphorError if `directory` is not a directory.
    """
    if not directory.is_dir():
        raise MetaphorError(f"--include-path: {directory} is not a directory.")
    configs = {}
    for path in sorted(directory.rglob("*.yaml")):
        try:
            config = _read_config(path)
        except (OSError, RecursionError, TypeError, yaml.YAMLError) as error:
            logger.warning("%s cannot be read: %s", path, error)
            continue
        names = (config.get("group"), config.get("task"))
        if name := next((name for name in names if isinstance(name, str)), None):
            configs[name] = config
    return configs


def _read_config(path: Path) -> dict[str, Any]:
    if not isinstance(config := _parse_yaml(path.read_bytes(), path.parent), dict):
        return {}
    included = config.get("include", [])
    merged: dict[str, Any] = {}
    for name in [included] if isinstance(included, str) else included:
        merged |= _read_config(path.parent / name)
    return merged | {key: value for key, value in config.items() if key != "include"}


@cache  # Many files include the same template.
def _parse_yaml(content: bytes, directory: Path) -> Any:
    class Loader(yaml.SafeLoader):
        pass

    Loader.add_constructor("!function", lambda _, tag: FunctionReference(str(tag.value), directory))
    return yaml.load(content, Loader)


@cache
def _import_file(path: Path, _modification_time: int) -> ModuleType:
    """Return the module at `path`. `_modification_time` invalidates the cache after an edit."""
    spec = spec_from_file_location(str(path.with_suffix("")), path)
    if not (spec and spec.loader):
        raise ImportError(path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
