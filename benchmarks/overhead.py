"""Time what this package adds to a run, each part against its plainest alternative.

python benchmarks/overhead.py
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import lm_eval
import yaml
from lm_eval.tasks import TaskManager

from metaphor_tasks import configs
from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions

SHUFFLE = "metaphor_shuffle_original"

Side = Callable[[], object]


def measure_best_times(*sides: Side, rounds: int) -> list[float]:
    """Run `sides` alternately for `rounds`, and return the shortest time of each."""

    def measure_time(side: Side) -> float:
        start = time.perf_counter()
        side()
        return time.perf_counter() - start

    times = [[measure_time(side) for side in sides] for _ in range(rounds)]
    return [min(side_times) for side_times in zip(*times, strict=True)]


def prepare_shuffle_runs(directory: Path) -> tuple[Side, Side]:
    """The dummy model on our task, and on a plain YAML task with the same prompts."""
    task = read_task(SHUFFLE, TaskOptions())
    questions = (
        question for doc in task.load_docs(None).rows for question in task.probe.questions(doc)
    )
    prompts = dict.fromkeys(question.prompt for question in questions)
    (directory / "items.jsonl").write_text(
        "".join(json.dumps({"q": prompt}) + "\n" for prompt in prompts)
    )
    plain = {
        "task": "plain",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(directory / "items.jsonl")}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "{{q}}",
        "doc_to_target": "Yes",
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    (directory / "plain.yaml").write_text(yaml.safe_dump(plain))
    manager = TaskManager(include_path=[directory, configs.__path__[0]], include_defaults=False)
    run = partial(lm_eval.simple_evaluate, "dummy", task_manager=manager, verbosity="ERROR")
    return partial(run, tasks=[SHUFFLE]), partial(run, tasks=["plain"])


def measure_hook_milliseconds() -> float:
    """What Python's own import timer gives for the start-up hook."""
    command = [sys.executable, "-X", "importtime", "-c", "pass"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return next(int(line.split("|")[1]) for line in lines if "metaphor_tasks_hook" in line) / 1000


def main() -> None:
    with TemporaryDirectory() as directory:
        probe_seconds, plain_seconds = measure_best_times(
            *prepare_shuffle_runs(Path(directory)), rounds=2
        )
    print(f"A shuffle task: {probe_seconds:.2f} s, and as plain YAML: {plain_seconds:.2f} s")
    print(f"The start-up hook: {min(measure_hook_milliseconds() for _ in range(5)):.1f} ms")
    command = [Path(sys.executable).with_name("metaphor"), "--help"]
    (seconds,) = measure_best_times(partial(subprocess.run, command, capture_output=True), rounds=5)
    print(f"metaphor --help: {seconds:.2f} s")


if __name__ == "__main__":
    main()
