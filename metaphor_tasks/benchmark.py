"""The definition of `metaphor_bench` and its score. This module does not import lm-eval."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from statistics import fmean

from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.signature import Signature

BENCHMARK_GROUP = "metaphor_bench"
BENCHMARK_METRIC = "metaphor_score"
BENCHMARK_VERSION = 1


@dataclass(frozen=True)
class Ability:
    """One task of the benchmark.

    Attributes:
        name: The key of its normalized score in the harness's results.
        title: Its heading in tables.
        metric: The ranked metric of its task.
        floor: The best baseline's value of `metric`, fixed for this `BENCHMARK_VERSION`.
        signature: The task version, items and prompt that `floor` was measured on.
        superset_task: A task that sends the same prompts for the same item ids, among others.
    """

    name: str
    title: str
    metric: str
    floor: float
    signature: str
    superset_task: str | None = None

    @property
    def task(self) -> str:
        """The task name in `signature`."""
        return Signature.parse(self.signature).task

    def normalize(self, score: float) -> float:
        """Return `score` rescaled linearly from [`floor`, 1] to [0, 1], or 0 if below `floor`."""
        return max(0.0, (score - self.floor) / (1 - self.floor))


_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
ABILITIES = tuple(
    Ability(name, **table | {"floor": float(Fraction(table["floor"]))})
    for name, table in _TABLES.items()
)


def compute_metaphor_score(task_scores: Mapping[str, float]) -> float:
    """Return the mean of the benchmark's normalized task scores, from 0 to 1.

    `task_scores` maps each `Ability.task` to its raw score. Raise MetaphorError if one is missing.
    """
    if missing := [ability.task for ability in ABILITIES if ability.task not in task_scores]:
        raise MetaphorError(f"{BENCHMARK_METRIC} needs the scores of {', '.join(missing)}.")
    return fmean(ability.normalize(task_scores[ability.task]) for ability in ABILITIES)
