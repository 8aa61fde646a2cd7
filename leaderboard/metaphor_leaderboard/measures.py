"""The measures that compare models: a task's or a group's metric, and the benchmark's score."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from math import isinf
from typing import ClassVar, override

from metaphor_leaderboard.caching import load_task_docs
from metaphor_leaderboard.results import ModelResults, Result, Score, estimate_score
from metaphor_metrics.significance import Column, PseudoValues
from metaphor_tasks import catalog
from metaphor_tasks.benchmark import ABILITIES, BENCHMARK_GROUP, BENCHMARK_METRIC
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Metric, Probe
from metaphor_tasks.signature import Signature


@dataclass(frozen=True)
class TaskGroup:
    """A task, or a group of one probe's tasks, identified by its `name` in the catalog."""

    name: str

    @property
    def base(self) -> str:
        """The name without any trailing `_ll`, `_lite` and `_pairs` parts."""
        return re.sub(r"(?:_ll|_lite|_pairs)+$", "", self.name)

    @property
    def suffix(self) -> str:
        """The name's trailing `_ll` (log-likelihood), `_lite` and `_pairs` parts, or `""`."""
        return self.name.removeprefix(self.base)

    @cached_property
    def tasks(self) -> list[str]:
        """The names of the group's tasks or, for a single task, a list of its own name."""
        return catalog.list_member_tasks(self.name)

    @cached_property
    def probe_class(self) -> type[Probe]:
        """The probe class of the tasks."""
        return catalog.get_probe_class(self.name)

    @cached_property
    def title(self) -> str:
        """The title in tables: the probe, then any variant and suffix, as `Shuffle: pos (lite)`."""
        if catalog.is_included(self.name):
            return catalog.get_title(self.name)
        families = (f for f in catalog.list_families() if self.base in catalog.list_member_tasks(f))
        variant = self.base.removeprefix(next(families, self.base)).replace("_", " ").strip()
        forms = ", ".join(self.suffix.replace("_ll", "_log-likelihood").split("_")[1:])
        title = catalog.get_title(self.base)
        return title + (f": {variant}" if variant else "") + (f" ({forms})" if forms else "")


@dataclass(frozen=True)
class Measure(TaskGroup):
    """A `metric` of a task, or its unweighted mean over the tasks of a group."""

    metric: str
    digits: ClassVar[int] = 3

    @property
    def heading(self) -> str:
        """The task's title and the metric's label, joined by a comma."""
        return f"{self.title}, {self.definition.label}"

    @cached_property
    def definition(self) -> Metric:
        """The metric's meaning, label and unit."""
        return self.probe_class.get_metric(self.metric)

    @property
    def sign(self) -> int:
        """1 if a higher score is better, and otherwise -1."""
        return -1 if self.definition.lower_is_better else 1

    def get_columns(self, results: ModelResults) -> list[Column]:
        """Return each task's per-item metric values in `results`, or `[]` if a task has none."""
        if not all(task in results for task in self.tasks):
            return []
        columns = [results[task].get_column(self.metric) for task in self.tasks]
        return columns if all(columns) else []

    def estimate(self, results: ModelResults) -> Score | None:
        """Return the mean and interval of the metric in `results`; `None` if a task lacks it."""
        if self.name in results:
            return results[self.name].estimate(self.metric)
        doc_count = sum(len(results[task].docs) for task in self.tasks if task in results)
        return estimate_score(self.get_columns(results), doc_count)


class BenchmarkMeasure(Measure):
    """The benchmark's overall score: the mean of its tasks' normalized scores, from 0 to 100."""

    digits = 1
    title = "Metaphor benchmark"
    definition = Metric(
        f"The score is the mean of {len(ABILITIES)} abilities. Each is scaled so that its "
        "task's best baseline, or anything lower, is 0, and a perfect score is 100.",
        "Score out of 100",
    )

    @override
    def get_columns(self, results: ModelResults) -> list[Column]:
        columns: list[Column] = []
        for ability in ABILITIES:
            result = results.get(ability.task)
            if not (result and (score := result.estimate(ability.metric))):
                return []
            # A task whose whole interval is below its floor is constant at 0. Other tasks keep
            # their unclipped variance, so intervals and tests are conservative near a floor.
            slope = 0 if score.high < ability.floor else 100 / (1 - ability.floor)
            center = 100 * ability.normalize(score.value)
            columns.append(column := PseudoValues())
            for item_id, (cluster, value) in result.get_column(ability.metric).items():
                column[item_id] = cluster, center + slope * (value - score.value)
        return columns

    @override
    def estimate(self, results: ModelResults) -> Score | None:
        if not (score := estimate_score(self.get_columns(results), 0)):
            return None
        if score.value == 0 and isinf(score.high):  # Every task is clearly below its floor.
            return replace(score, low=0.0, high=0.0)
        return replace(score, low=max(score.low, 0.0), high=min(score.high, 100.0))


BENCHMARK = BenchmarkMeasure(BENCHMARK_GROUP, BENCHMARK_METRIC)


def get_ranked_measure(name: str) -> Measure | None:
    """Return the measure that the task or group `name` is ranked on, or `None` if unranked."""
    return Measure(name, metric) if (metric := catalog.get_ranked_metric(name)) else None


def select_benchmark_results(
    results: ModelResults, data: str | None, use_cache: bool = False
) -> dict[str, Result]:
    """Return the `results` that match the benchmark's versions, data and prompts, by task name.

    If a benchmark task is missing, its result is derived from a larger task that includes its
    prompts. That loads documents from the directory `data`, and caches them on disk if `use_cache`.
    """
    selected = {}
    for ability in ABILITIES:
        signature = Signature.parse(ability.signature)
        result, superset = results.get(ability.task), results.get(ability.superset_task or "")
        is_usable = superset and superset.signature.data.name == signature.data.name
        if not result and superset and is_usable and not superset.is_outdated:
            task = catalog.read_task(ability.task, TaskOptions())
            result = superset.project(signature, load_task_docs(task, data, use_cache)[0].rows)
        if result and replace(result.signature, items=signature.items) == signature:
            selected[ability.task] = result
    return selected
