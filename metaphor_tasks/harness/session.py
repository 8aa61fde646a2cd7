"""Set up one evaluation: validate its cache, patch the harness, and keep its replies on disk."""

import inspect
import json
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from lm_eval import evaluator
from lm_eval.api.instance import Instance
from lm_eval.api.model import hash_args
from lm_eval.models.api_models import TemplateAPI

from metaphor_metrics.storage import get_cache_directory
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.harness import api, backends, evaluation, summary
from metaphor_tasks.harness.evaluation import FILTERED_REPLY, Evaluation, logger
from metaphor_tasks.harness.truncation import TruncationDetector
from metaphor_tasks.probes.base import Doc, Reply
from metaphor_tasks.signature import compute_short_hash

_UNSCORED_FORMAT = 1
_MODEL_NAME_KEYS = ("pretrained", "model", "revision", "peft", "delta", "gguf_file")
# A back end that a program built has no `model_args`, but has these attributes.
_MODEL_ATTRIBUTES = ("base_url", "think_end_token", "lora_request")
_KEYS_WITHOUT_EFFECT = {
    *("api_key", "auth_token", "token", "ca_cert_path", "verify_certificate", "trust_remote_code"),
    *("max_retries", "num_concurrent", "timeout"),
    *("cache_dir", "download_dir", "local_files_only", "offload_folder"),
    *("batch_size", "max_batch_size", "max_num_seqs", "logits_cache", "enforce_eager"),
    *("device", "device_map", "parallelize"),
    *("data_parallel_size", "pipeline_parallel_size", "tensor_parallel_size"),
    *("gpu_memory_utilization", "max_cpu_memory", "max_memory_per_gpu", "swap_space"),
}


def start_session(
    run: Evaluation, truncation: TruncationDetector, metadata: Mapping[str, Any]
) -> None:
    """Patch the harness for `run`, reporting how replies end to `truncation`.

    `metadata` is a task's metadata, which includes `--model_args`. Raise MetaphorError if the
    output path is not writable, or the cache was written with another model or `--model_args`.
    """
    lm, outermost = run.lm, run.cache or run.lm
    if run.output_path:
        _validate_output_path(Path(run.output_path))
    _validate_cached_model(run, metadata)
    backends.correct_hf_defaults(lm, {**metadata, **run.model_args})
    evaluation.remove_patches(lm, outermost, evaluator)
    if isinstance(lm, TemplateAPI):
        api.ApiAdapter(run, truncation)
    else:
        truncation.patch_local_backend()
    for method in ("generate_until", "loglikelihood"):
        evaluation.patch_method(outermost, method, partial(_send_distinct_requests, run.tasks))
    called_names = inspect.unwrap(evaluator.evaluate).__code__.co_names
    evaluation.require_names("evaluate", called_names, "_process_results")
    evaluation.patch_method(evaluator, "_process_results", summary.process_results)


@evaluation.exit_on_user_error()
def _send_distinct_requests(
    tasks: Mapping[str, Any], send: Callable[..., Any], requests: list[Instance], **kwargs: Any
) -> list[Any]:
    """Return the responses to `requests` from `send`, and save the probe tasks' replies to disk.

    `tasks` has the probe tasks by name. Identical requests of one such task are sent only once per
    repeat.
    """
    contents = (str(r.args) if r.task_name in tasks else id(r) for r in requests)
    task_names = (request.task_name for request in requests)
    keys = list(zip(task_names, contents, evaluation.list_repeat_indices(requests), strict=True))
    distinct = dict(zip(keys, requests, strict=True))
    received = dict(zip(distinct, send(list(distinct.values()), **kwargs), strict=True))
    responses, responses_by_id = [], defaultdict(list)
    for request, key in zip(requests, keys, strict=True):
        is_text = request.task_name in tasks and request.request_type == "generate_until"
        responses.append(api.to_text(received[key]) if is_text else received[key])
        responses_by_id[id(request)].append(responses[-1])
    for task in tasks.values():
        if id(task.instances[0]) in responses_by_id:
            task.save_replies([responses_by_id[id(request)] for request in task.instances])
    return responses


def _validate_output_path(output_path: Path) -> None:
    """Raise MetaphorError if `output_path` is not writable. The harness would only warn."""
    directory = output_path.parent if output_path.suffix == ".json" else output_path
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise MetaphorError(f"--output_path cannot be written: {error}") from None


def _validate_cached_model(run: Evaluation, metadata: Mapping[str, Any]) -> None:
    """Raise MetaphorError if the cache of `run` is from another model or other arguments.

    `metadata` is a task's metadata, into which the harness merges `--model_args`.
    """
    names = [metadata.get(key) or getattr(run.lm, key, None) for key in _MODEL_NAME_KEYS]
    model = [type(run.lm).__name__, *(name for name in names if isinstance(name, str))]
    _validate_cache_entry(run, "model", compute_short_hash(model), "another model's replies")
    arguments = {key: getattr(run.lm, key, None) for key in _MODEL_ATTRIBUTES}
    hashes = {  # Any argument may hold an API key.
        key: compute_short_hash(re.sub(r" at 0x\w+", "", str(value)))
        for key, value in {**arguments, **run.model_args}.items()
        if value is not None
        and key not in (*_KEYS_WITHOUT_EFFECT, *_MODEL_NAME_KEYS)
        and not key.startswith("metaphor")
    }
    cached = run.cache_entries.get("metaphor_tasks.arguments", hashes)
    keys = ", ".join(sorted({key for key, _ in hashes.items() ^ cached.items()}))
    conflict = f"replies made with other --model_args ({keys})"
    _validate_cache_entry(run, "arguments", hashes, conflict)


def _validate_cache_entry(run: Evaluation, name: str, value: object, description: str) -> None:
    """Store `value` under `name` in the reply cache of `run`, if it has one.

    Raise `MetaphorError`, with `description` of the conflict, if another value is stored there.
    """
    if run.cache and run.cache_entries.setdefault(f"metaphor_tasks.{name}", value) != value:
        raise MetaphorError(
            f"{run.cache.cache_db} holds {description}. Give --use_cache a new path."
        )


def remove_unusable_entries(
    run: Evaluation, requests: Sequence[Instance], is_sampling: bool
) -> None:
    """Remove from the cache of `run` the replies to one task's `requests` that cannot be reused.

    Empty replies are always removed. If the back end samples (`is_sampling`) and the task has
    repeats, all are removed. Raise MetaphorError if they were sampled with another seed.
    """
    task, settings = requests[0].task_name, requests[0].args[1]
    bypasses_cache = isinstance(settings, dict) and settings.get("do_sample")
    if bypasses_cache or backends.is_backend(run.lm, "VLLM"):
        logger.warning("--use_cache cannot resume %s on vllm or under do_sample.", task)
    if caches_samples := is_sampling and not bypasses_cache:
        _validate_cache_entry(run, "seed", run.seed, "replies sampled with another --seed")
    placeholder = os.environ.get("LMEVAL_MODEL_NONE_ANSWER_PLACEHOLDER")
    empty_replies = (None, "", FILTERED_REPLY, placeholder)
    entries, evicts_all = run.cache_entries, caches_samples and requests[0].repeats > 1
    keys = {hash_args(request.request_type, request.args) for request in requests}
    keys = {key for key in keys if key in entries and (evicts_all or entries[key] in empty_replies)}
    if keys:
        reason = "hold only one of its repeats" if evicts_all else "are empty"
        logger.warning("%s asks again for %d cached replies, which %s.", task, len(keys), reason)
    for key in keys:
        del entries[key]


def save_replies(task: str, rows: Iterable[tuple[Doc, Sequence[Reply]]]) -> list[Path]:
    """Write the `(document, replies)` `rows` of the task named `task` to a new file in the cache.

    Return a list with the file's path, or log a warning and return `[]` if writing fails.
    """
    path = get_cache_directory() / "unscored" / f"{task}-{uuid4().hex[:8]}.jsonl"
    header = {"format": _UNSCORED_FORMAT, "task": task}
    lines = (json.dumps(header | {"doc": doc, "replies": row}, default=str) for doc, row in rows)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    except OSError as error:
        logger.warning("Only --log_samples will have the replies to %s: %s", task, error)
        return []
    logger.info("If the run fails now, its replies are in %s", path)
    return [path]
