"""Access to the running evaluation, and patches of the harness's methods.

The harness gives a task no model and has no callbacks, so both depend on its internal names. Each
name is checked, so that a change in the harness is an error and never disables a patch.
"""

import inspect
import logging
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import lm_eval
from lm_eval import evaluator
from lm_eval.api.instance import Instance
from lm_eval.api.model import CachingLM
from lm_eval.utils import simple_parse_args_string

from metaphor_tasks.errors import MetaphorError

# A child of the harness's logger, so that its verbosity settings apply.
logger = logging.getLogger("lm_eval.metaphor")

FILTERED_REPLY = "<content_filter>"  # Logged for a blocked prompt, and scored as an empty reply.
_CLI_DEFAULT_DEVICE = "cuda:0"  # The CLI's default even without a GPU.


class Evaluation:
    """The state of the enclosing `lm_eval.evaluate` call, which is empty if there is none.

    Attributes:
        lm: The back end.
        cache: The caching wrapper of `lm` under `--use_cache`, or None.
        cache_entries: The on-disk mapping of `cache`, or an in-memory dict if there is no cache.
        accumulators: By task name, the `task` and the `raw_metrics` that the harness gathers.
        tasks: The probe tasks by name.
        seed: The part of `--seed` that local models sample with.
    """

    def __init__(self) -> None:
        lm, accumulators = _read_locals(evaluator.evaluate, "lm", "eval_results_acc")
        names = ("model_args", "device", "torch_random_seed", "evaluation_tracker")
        arguments, device, self.seed, tracker = _read_locals(evaluator.simple_evaluate, *names)
        self.cache = lm if isinstance(lm, CachingLM) else None
        self.lm = lm.lm if self.cache else lm
        self.cache_entries = self.cache.dbdict if self.cache else {}
        self.accumulators: Mapping[str, Any] = accumulators or {}
        self.tasks = get_probe_tasks(self.accumulators)
        self.model_args: Mapping[str, Any] = (
            arguments if isinstance(arguments, dict) else simple_parse_args_string(arguments)
        )
        device = getattr(self.lm, "device", None) or (device != _CLI_DEFAULT_DEVICE and device)
        self.device = str(device) if device else None
        self.output_path = tracker.output_path if tracker else None

    @property
    def think_end_token(self) -> str | int | None:
        """The `think_end_token` model argument, even if the back end ignores it."""
        return getattr(self.lm, "think_end_token", None) or self.model_args.get("think_end_token")


def get_probe_tasks(accumulators: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `ProbeTask` objects in the harness's `accumulators`, by task name."""
    tasks = {name: accumulator["task"] for name, accumulator in accumulators.items()}
    return {name: task for name, task in tasks.items() if hasattr(task, "probe")}


def _read_locals(function: Callable[..., Any], *names: str) -> list[Any]:
    """Return the values of the local variables `names` in the running call of `function`.

    Each is None if there is no such call. Raise MetaphorError if the call lacks a variable.
    """
    code, frame = inspect.unwrap(function).__code__, inspect.currentframe()
    while frame and frame.f_code is not code:
        frame = frame.f_back
    variables = frame.f_locals if frame else dict.fromkeys(names)
    require_names(function.__name__, variables, *names)
    return [variables[name] for name in names]


def require_names(owner: str, available: Container[str], *names: str) -> None:
    """Raise MetaphorError if any of `names` is not in `available`.

    `owner` is the name of the lm-eval function or class that should have them, for the message.
    """
    if missing := [name for name in names if name not in available]:
        raise MetaphorError(
            f"`{owner}` of lm-eval {lm_eval.__version__} has no `{missing[0]}`, which these tasks "
            "depend on. Upgrade metaphor-tasks, or install the lm-eval of its constraints.txt."
        )


class _Patch(partial[Any]):
    """A wrapper, with the wrapped method as its first argument."""


def patch_method(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace the method `name` of `owner` with a call of `wrapper(original_method, ...)`.

    Raise MetaphorError if `owner` has no such method.
    """
    require_names(type(owner).__name__, [name] if hasattr(owner, name) else [], name)
    setattr(owner, name, _Patch(wrapper, getattr(owner, name)))


def remove_patches(*owners: Any) -> None:
    """Restore the methods of `owners` that a previous evaluation patched."""
    for owner in owners:
        for name, method in list(vars(owner).items()):
            while isinstance(method, _Patch):
                setattr(owner, name, method := method.args[0])


def list_repeat_indices(requests: Sequence[Instance]) -> list[int]:
    """Return, for each of `requests`, how many times the same object occurs earlier in the list."""
    counters: dict[int, Iterator[int]] = defaultdict(count)
    return [next(counters[id(request)]) for request in requests]


def send_in_groups[K: Hashable](
    send: Callable[[K, list[Instance]], list[Any]], requests: Sequence[Instance], keys: Sequence[K]
) -> list[Any]:
    """Return the responses to `requests` in order, calling `send(key, group)` once per group.

    `keys` has one key per request. Requests with equal keys form a group.
    """
    groups = defaultdict(list)
    for key, request in zip(keys, requests, strict=True):
        groups[key].append(request)
    responses = {key: iter(send(key, group)) for key, group in groups.items()}
    return [next(responses[key]) for key in keys]


class _ExitError(MetaphorError, SystemExit):
    """A MetaphorError that, if uncaught, makes Python print `code` without a traceback."""


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Convert a MetaphorError in the block to an exit that prints no traceback."""
    try:
        yield
    except MetaphorError as error:
        exit_error = _ExitError(str(error))
        exit_error.code = f"metaphor-tasks: {error}"
        raise exit_error from error
