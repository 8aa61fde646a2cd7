"""Make lm-evaluation-harness find the metaphor tasks without `--include_path`.

The harness has no supported way for a package to add tasks, so this wraps its `TaskManager`.

Python imports this module at start-up, through a `.pth` file or, from 3.15, a `.start` file. So it
imports almost nothing until `lm_eval.tasks` is imported. `METAPHOR_TASKS_HOOK=0` disables it.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _HarnessFinder:
    """An import finder that locates `lm_eval.tasks` through the other finders, and patches it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "lm_eval.tasks":
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _HarnessFinder))
        spec = next(filter(None, (other.find_spec(name, path, target) for other in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                if module.__name__ == name and hasattr(module, "TaskManager"):
                    _patch_task_manager(module.TaskManager)
                    _register_models()

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


def _patch_task_manager(manager: Any) -> None:
    """Patch the class `manager` to prepend the bundled task directory to its `include_path`."""
    import functools
    import inspect
    from importlib.util import find_spec
    from pathlib import Path

    initialize = manager.__init__
    parameters = inspect.signature(initialize)
    package = find_spec("metaphor_tasks")
    is_supported = {"include_path", "include_defaults"} <= parameters.parameters.keys()
    if not (package and package.origin and is_supported):
        return
    config_directory = Path(package.origin).parent / "configs"

    def has_native_discovery() -> bool:
        """Return whether the harness finds the metaphor tasks without `include_path`."""
        instance = object.__new__(manager)
        initialize(instance, include_defaults=False)
        return "metaphor" in instance.all_tasks

    @functools.wraps(initialize)
    def initialize_with_configs(*args: Any, **kwargs: Any) -> None:
        call = parameters.bind(*args, **kwargs)
        include_path = call.arguments.get("include_path") or []
        paths = list(include_path) if isinstance(include_path, list | tuple) else [include_path]
        is_included = any(
            config_directory.resolve().is_relative_to(Path(path).resolve()) for path in paths
        )
        is_needed = call.arguments.get("include_defaults", True) and not is_included
        if is_needed and not has_native_discovery():
            call.arguments["include_path"] = [config_directory, *paths]
        initialize(*call.args, **call.kwargs)

    manager.__init__ = initialize_with_configs


def _register_models() -> None:
    """Register the model `hf-cached` with the harness, to be imported on first use.

    If the extra `hf` is not installed, `hf` and its aliases are registered too, so that loading any
    of them reports what to install.
    """
    from importlib import import_module
    from importlib.util import find_spec

    registry = import_module("lm_eval.api.registry").model_registry
    has_extra = all(map(find_spec, ("torch", "transformers", "accelerate")))
    for name in ["hf-cached"] if has_extra else ["hf-cached", "hf", "hf-auto", "huggingface"]:
        if name not in registry:
            registry.register(name, target="metaphor_tasks.harness:CachedHFLM")
    # The harness registers its own models only if the registry is empty.
    import_module("lm_eval.models")


def install_hook() -> None:
    """Add the import finder to `sys.meta_path`, unless it is there or the hook is disabled."""
    is_installed = any(isinstance(finder, _HarnessFinder) for finder in sys.meta_path)
    if not is_installed and os.environ.get("METAPHOR_TASKS_HOOK") != "0":
        sys.meta_path.insert(0, _HarnessFinder())


install_hook()  # The `.pth` file only imports this module.
