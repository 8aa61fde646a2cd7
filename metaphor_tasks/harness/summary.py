"""Add clustered standard errors, metric order and `metaphor_score` to the harness's results."""

import logging
from collections.abc import Callable, Mapping, Sequence
from math import hypot, isfinite
from typing import Any
from unittest.mock import patch

from metaphor_metrics.significance import compute_clustered_mean
from metaphor_tasks import benchmark
from metaphor_tasks.benchmark import ABILITIES, BENCHMARK_GROUP, BENCHMARK_METRIC
from metaphor_tasks.harness.evaluation import get_probe_tasks


class _FirstKey(str):
    """A key that sorts before any other, since the harness sorts the metrics that it prints."""

    def __lt__(self, other: str) -> bool:
        return True

    def __gt__(self, other: str) -> bool:
        return False


def process_results(
    process: Callable[..., Any], accumulators: Mapping[str, Any], *args: Any
) -> Any:
    """Return the harness's results, `process(accumulators, *args)`, adjusted for probe tasks.

    Their standard errors become cluster-robust, their ranked metric is listed first, and the
    benchmark group gets its score. The tasks' backup files of replies are deleted.
    """
    tasks = get_probe_tasks(accumulators)
    # By design, a metric covers only the documents that it applies to.
    expected_warnings = tuple(f"[{name}] Metrics were not scored on the same" for name in tasks)
    logger = logging.getLogger(process.__module__)
    with patch.object(logger, "filters", [lambda r: not str(r.msg).startswith(expected_warnings)]):
        results = process(accumulators, *args)
    for name, task in tasks.items():
        _set_standard_errors(results.metrics[name], [task])
        _move_metric_first(results.metrics[name], task.ranked_metric)
    for name, group in results.groups.items():
        metrics = results.metrics[name] = group.aggregate(results.metrics)
        members = group.get_all_tasks()
        if name == BENCHMARK_GROUP:
            _add_benchmark_scores(results.metrics, tasks)
        elif members and all(member.task_name in tasks for member in members):
            if not any(config.weight_by_size for config in group.aggregate_metric_list or ()):
                _set_standard_errors(metrics, members)
            _move_metric_first(metrics, members[0].ranked_metric)
    for task in tasks.values():
        task.delete_reply_files()
    return results


def _set_standard_errors(metrics: dict[str, Any], tasks: Sequence[Any]) -> None:
    """Replace the standard errors in `metrics` with cluster-robust ones computed from `tasks`."""
    for key, value in metrics.items():
        metric, is_error, _ = key.partition("_stderr,")
        if is_error and value != "N/A":
            columns = [column for task in tasks if (column := task.get_metric_column(metric))]
            error = compute_clustered_mean(columns)[1] if columns else value
            metrics[key] = error if isfinite(error) else "N/A"


def _move_metric_first(metrics: dict[str, Any], metric: str | None) -> None:
    if (key := f"{metric},none") in metrics:
        metrics[_FirstKey(key)] = metrics.pop(key)


def _add_benchmark_scores(all_metrics: Mapping[str, Any], tasks: Mapping[str, Any]) -> None:
    metrics = all_metrics[BENCHMARK_GROUP]
    scores = {a.task: all_metrics[a.task].get(f"{a.metric},none") for a in ABILITIES}
    if None in scores.values():  # The run was not scored.
        return
    errors = []
    for ability in ABILITIES:
        error = all_metrics[ability.task][f"{ability.metric}_stderr,none"]
        errors.append(error if error == "N/A" else error / (1 - ability.floor))
        metrics[f"{ability.name},none"] = ability.normalize(scores[ability.task])
        metrics[f"{ability.name}_stderr,none"] = errors[-1]
        if tasks[ability.task].config.metadata["signature"] != ability.signature:
            metrics["alias"] = f"{BENCHMARK_GROUP} (other items or prompts: not comparable)"
    metrics[_FirstKey(f"{BENCHMARK_METRIC},none")] = benchmark.compute_metaphor_score(scores)
    # The error before clipping, which is an upper bound.
    error = "N/A" if "N/A" in errors else hypot(*errors) / len(errors)
    metrics[f"{BENCHMARK_METRIC}_stderr,none"] = error
