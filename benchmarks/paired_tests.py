"""Measure the false positive rate of the paired tests, and the coverage of the intervals.

Simulated models answer the real documents, and the leaderboard's own code tests them. This needs
the public data, and calls no model.

python benchmarks/paired_tests.py [--runs 400]
"""

import argparse
import os
from collections.abc import Mapping
from dataclasses import replace
from random import Random
from statistics import fmean

from tabulate import tabulate

from metaphor_leaderboard.measures import BENCHMARK
from metaphor_leaderboard.ranking import run_paired_tests
from metaphor_leaderboard.report.sections import ORIGINAL, Family
from metaphor_leaderboard.results import Result
from metaphor_leaderboard.settings import NO_PROMPTING
from metaphor_metrics.significance import Column
from metaphor_tasks.benchmark import ABILITIES
from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Reply

HIT_RATE, FALSE_ALARM_RATE, PLANTED_EFFECT = 0.5, 0.4, 0.1


def build_result(task_name: str, data: str | None, is_right: bool) -> Result:
    """Return a result on `task_name` from `data` whose every reply `is_right`, or is empty."""
    task = read_task(task_name, TaskOptions())
    docs = task.load_docs(data)
    replies: list[list[Reply]] = [
        [question.answer if is_right else "" for question in task.probe.questions(doc)]
        for doc in docs.rows
    ]
    signature, scores = task.compute_signature(docs), task.probe.score(docs.rows, replies)
    return Result("", task_name, signature, NO_PROMPTING, docs.rows, replies, scores, {})


def load_pairs(group: str, data: str | None) -> dict[str, Result]:
    """Return, by perturbation of `group`, a result on the pairs that the original has in `data`."""
    results = {
        name: build_result(task, data, True) for name, task in Family(group).variants.items()
    }
    pair_ids = {doc["id"] for doc in results[ORIGINAL].docs if doc["control"]}
    return {
        name: result.select_items(pair_ids).filter_items(lambda doc: doc["control"])
        for name, result in results.items()
    }


def simulate_perturbations(
    results: Mapping[str, Result], metric: str, redraw_rate: float, run_count: int
) -> dict[str, float]:
    """Test the perturbations in `results` on `metric`, for `run_count` simulated models.

    A model has one answer for each sentence, so items that share a sentence agree. Each task
    redraws the share `redraw_rate` of those answers, so no perturbation has an effect. An effect is
    then planted under POS.
    """
    random = Random(0)
    sentences = {d["id"]: (d["sentence"], d["control"]["sentence"]) for d in results[ORIGINAL].docs}
    distinct_sentences = sorted({sentence for pair in sentences.values() for sentence in pair})

    def compute_column(name: str, draws: Mapping[str, float], effect: float = 0) -> Column:
        column = {}
        for item_id, (cluster, _) in results[name].get_column(metric).items():
            metaphor, control = (draws[sentence] for sentence in sentences[item_id])
            value = {
                "acc": metaphor < HIT_RATE + effect,
                "false_alarm": control < FALSE_ALARM_RATE + effect,
            }.get(
                metric,
                ((metaphor < HIT_RATE + effect) + (control >= FALSE_ALARM_RATE - effect)) / 2,
            )
            column[item_id] = cluster, float(value)
        return column

    false_positives, covered = [], []
    for _ in range(run_count):
        base = {sentence: random.random() for sentence in distinct_sentences}
        draws = {
            name: {s: random.random() if random.random() < redraw_rate else base[s] for s in base}
            for name in results
        }
        before = [compute_column(ORIGINAL, draws.pop(ORIGINAL))]
        tests = run_paired_tests({n: ([compute_column(n, draws[n])], before) for n in draws})
        false_positives.append(any(test.sign for test in tests.values()))
        planted = [compute_column("POS", draws["POS"], PLANTED_EFFECT)]
        change = run_paired_tests({"POS": (planted, before)})["POS"].change
        covered.append(change.low <= PLANTED_EFFECT <= change.high)
    return {"False positives": fmean(false_positives), "Coverage": fmean(covered)}


def simulate_benchmark(true_score: float, data: str | None, run_count: int) -> dict[str, float]:
    """Score `run_count` pairs of equal models, with every ability at `true_score`, from 0 to 1."""
    random = Random(0)
    extremes = {
        ability: [build_result(ability.task, data, is_right) for is_right in (True, False)]
        for ability in ABILITIES
    }

    def simulate_model() -> dict[str, Result]:
        results = {}
        for ability, (right, wrong) in extremes.items():
            score = ability.floor + true_score * (1 - ability.floor)
            # If a share p of the sentences is tagged rightly and the rest not, F1 is 2p / (1 + p).
            rate = score / (2 - score) if ability.metric == "f1" else score
            pairs = zip(right.scores, wrong.scores, strict=True)
            scores = [pair[random.random() >= rate] for pair in pairs]
            results[ability.task] = replace(right, scores=scores)
        return results

    false_positives, covered = [], []
    for _ in range(run_count):
        first, second = simulate_model(), simulate_model()
        columns = BENCHMARK.get_columns(first), BENCHMARK.get_columns(second)
        false_positives.append(bool(run_paired_tests({"": columns})[""].sign))
        score = BENCHMARK.estimate(first)
        covered.append(score is not None and score.low <= 100 * true_score <= score.high)
    return {"False positives": fmean(false_positives), "Coverage": fmean(covered)}


def main() -> None:
    """Print the rates for each setting."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    run_count, data = parser.parse_args().runs, os.environ.get("METAPHOR_DATA")
    rows: list[dict[str, object]] = []
    for score in (0, 0.05, 0.3, 0.7):
        setting = {"Tasks": BENCHMARK.name, "Setting": f"true score {100 * score:.0f}"}
        rows.append({**setting, **simulate_benchmark(score, data, run_count)})
    cases = [("false_alarm", 0.05), ("false_alarm", 0.3), ("acc", 0.3), ("balanced_acc", 0.3)]
    for group in ("metaphor_shuffle_lite", "metaphor_shuffle", "metaphor_word"):
        results = load_pairs(group, data)
        for metric, redraw_rate in cases:
            setting = {"Tasks": group, "Setting": f"{metric}, {redraw_rate:.0%} redrawn"}
            rows.append(
                {**setting, **simulate_perturbations(results, metric, redraw_rate, run_count)}
            )
    print(tabulate(rows, "keys", "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
