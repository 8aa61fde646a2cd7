"""A ranking's conclusions are stated when they are true, and seldom when they are not."""

import runpy
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from metaphor_leaderboard.measures import BENCHMARK, Measure, select_benchmark_results
from metaphor_leaderboard.ranking import build_benchmark_table, rank_models
from metaphor_tasks.benchmark import ABILITIES, compute_metaphor_score

TASK, ITEM_COUNT = "metaphor_figqa_lite", 300


@pytest.fixture(scope="module")
def rank_scores(build_result):
    """Return a function that ranks models, each given as a back end and its items' scores."""
    result = build_result("m", TASK, "A")

    def rank_scores(**models):
        rows = {}
        for name, (backend, values) in models.items():
            scores, docs = [{"acc": float(value)} for value in values], result.docs[: len(values)]
            rows[name] = {TASK: replace(result, docs=docs, scores=scores, model={"model": backend})}
        return rank_models(Measure(TASK, "acc"), rows)

    return rank_scores


@pytest.mark.slow
def test_a_guesser_is_said_to_differ_from_a_coin_at_most_one_time_in_twenty(rank_scores):
    random = Random(0)

    def draw_guesses(count=ITEM_COUNT):
        return [random.random() < 0.5 for _ in range(count)]

    error_count = 0
    for _ in range(200):
        models = {name: ("hf", draw_guesses()) for name in ("one", "two")}
        ranking = rank_scores(
            **models, panel=("sheets", draw_guesses(40)), coin=("baseline", draw_guesses())
        )
        error_count += any(ranking.outcomes.values())
    assert error_count <= 10


def test_a_sample_meets_the_baseline_that_is_best_on_it(rank_scores):
    remainder = ITEM_COUNT - 30
    ranking = rank_scores(
        panel=("sheets", [1] * 30),
        broad=("baseline", [0] * 30 + [1] * remainder),
        narrow=("baseline", [1] * 29 + [0] * (remainder + 1)),
    )
    assert (ranking.baselines[0].name, ranking.baseline_tests["panel"][0]) == ("broad", "narrow")
    assert ranking.ranks == {}


def test_a_model_far_below_the_baseline_is_worse_than_it(rank_scores):
    baseline = "baseline", [1, 0] * 150
    ranking = rank_scores(poor=("hf", [1] * 15 + [0] * 285), good=("hf", [1] * 300), coin=baseline)
    assert ranking.describe_baseline_tests() == (
        "good beats the best baseline. poor is worse than the best baseline."
    )
    assert rank_scores(good=("hf", [1] * 300)).describe_baseline_tests() == ""


def test_unranked_models_do_not_enlarge_the_holm_family_of_ranked_ones(rank_scores):
    models = {"a": ("hf", [1] * 300), "b": ("hf", [0] * 12 + [1] * 288)}
    ranking = rank_scores(**models, panel=("sheets", [1] * 40), coin=("baseline", [1, 0] * 150))
    test = ranking.model_tests["a", "b"]
    assert (test.holm_p, ranking.ranks) == (test.change.p, {"a": 1, "b": 2})
    assert ranking.model_tests["b", "panel"].item_count == 40


@pytest.fixture(scope="module")
def build_benchmark_row(build_result):
    return lambda name, skill: {a.task: build_result(name, a.task, skill) for a in ABILITIES}


def test_the_benchmark_score_is_the_harnesss_and_needs_every_task(build_benchmark_row):
    rows = {
        name: build_benchmark_row(name, skill)
        for name, skill in {"a": 0.9, "b": 0.6, "c": 0}.items()
    }
    rows["partial"] = dict(list(rows["a"].items())[1:])
    ranking = rank_models(BENCHMARK, rows)
    assert ranking.ranks == {"a": 1, "b": 2, "c": 3}
    for row in ranking.models:
        task_scores = {a.task: rows[row.name][a.task].means[a.metric] for a in ABILITIES}
        assert row.score.value == pytest.approx(100 * compute_metaphor_score(task_scores))
        assert 0 <= row.score.low <= row.score.value <= row.score.high < row.score.low + 10
    gap = ranking.models[0].score.value - ranking.models[1].score.value
    assert ranking.model_tests["a", "b"].change.value == pytest.approx(gap)
    assert build_benchmark_table(ranking, rows, {}).rows[-1]["Score"].text == "Lacks 1 of the tasks"


def test_a_superset_serves_the_benchmark_and_a_subset_does_not(build_result, public_data):
    tasks = ["metaphor_shuffle_pos", "metaphor_figqa", "metaphor_crossed_original_lite"]
    results = {task: build_result("m", task, 0.8) for task in tasks}
    results["metaphor_munch_judge"] = build_result("m", "metaphor_munch_judge", 0.8, version=1)
    assert select_benchmark_results(results, str(public_data)) == {
        task: build_result("m", task, 0.8)
        for task in ("metaphor_shuffle_pos_pairs", "metaphor_figqa_lite")
    }


@pytest.fixture(scope="module")
def simulation():
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/paired_tests.py"))


@pytest.mark.slow
def test_the_benchmarks_interval_covers_and_its_test_holds_its_level(simulation, public_data):
    rates = simulation["simulate_benchmark"](0.05, str(public_data), 60)
    assert rates["False positives"] <= 0.07
    assert rates["Coverage"] >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "redraw_rate"), [("false_alarm", 0.05), ("balanced_acc", 0.3)])
def test_the_tests_of_perturbations_hold_their_level(simulation, metric, redraw_rate):
    results = simulation["load_pairs"]("metaphor_shuffle", "starter")
    rates = simulation["simulate_perturbations"](results, metric, redraw_rate, 120)
    assert rates["False positives"] <= 0.06
    assert rates["Coverage"] > 0.9
