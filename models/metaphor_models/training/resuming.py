"""Decide whether a training run may start or resume in an output directory."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path

from transformers.trainer import TRAINER_STATE_NAME

from metaphor_metrics.storage import hash_json
from metaphor_models.distribution import ProcessGroup
from metaphor_models.legacy.training_records import compute_legacy_fingerprint
from metaphor_models.output import lock_output, report_write_errors
from metaphor_models.training.recipe import Recipe
from metaphor_tasks.errors import MetaphorError

_FINGERPRINT, _LOCK = "fingerprint.txt", "run.lock"


@contextmanager
def lock_run_directory(
    checkpoints: Path, recipe: Recipe, data: Mapping[str, object]
) -> Iterator[None]:
    """Lock a training run's output directory, the parent of `checkpoints`, within the block.

    `recipe` and the serialized `data` identify the run. Raise `MetaphorError` if the directory is
    locked, holds the checkpoints of a different run, or holds unrelated files.
    """
    output, lock = checkpoints.parent, checkpoints / _LOCK
    fingerprint_path = checkpoints / _FINGERPRINT
    fingerprint = hash_json({"recipe": recipe.to_yaml(), "data": data})
    with report_write_errors(output):
        if resumed_checkpoint := find_last_checkpoint(checkpoints):
            stored = fingerprint_path.read_text("utf-8") if fingerprint_path.exists() else ""
            if stored not in (fingerprint, compute_legacy_fingerprint(recipe.to_yaml(), data)):
                raise MetaphorError(
                    f"{output} holds an unfinished run with another recipe or other data. "
                    "Use its recipe and data to resume it, or choose another --output."
                )
        else:
            is_run_directory = set(checkpoints.glob("*")) <= {lock} or fingerprint_path.exists()
            if any(path != checkpoints or not is_run_directory for path in output.glob("*")):
                raise MetaphorError(f"{output} is not empty. Choose another --output.")
            checkpoints.mkdir(parents=True, exist_ok=True)
    with lock_output(output, lock) if ProcessGroup.from_environment().is_main else nullcontext():
        if not resumed_checkpoint:
            fingerprint_path.write_text(fingerprint, "utf-8")
        yield


def find_last_checkpoint(checkpoints: Path) -> str | None:
    """Return the newest checkpoint in `checkpoints` with a valid state file, or `None`."""
    steps = {}
    for state in checkpoints.glob(f"checkpoint-*/{TRAINER_STATE_NAME}"):
        try:
            steps[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
        except ValueError:
            continue
    return steps[max(steps)] if steps else None
