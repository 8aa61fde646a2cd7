import re
import statistics

import pytest
from lm_eval import evaluator
from lm_eval.utils import make_table

from metaphor_tasks import MetaphorError
from metaphor_tasks.benchmark import ABILITIES
from metaphor_tasks.data.seeding import choose_seeded
from metaphor_tasks.harness import evaluation


def list_printed_metrics(output, section):
    return re.findall(r"\|none *\|[^|]*\|(\w+)", make_table(output, section))


def test_the_benchmark_prints_its_score_and_then_a_line_per_ability(run, public):
    def create_reply(request):
        return request.doc["answer"] if request.task_name == "metaphor_figqa_lite" else "Yes"

    result = run("metaphor_bench", create_reply, public)
    assert 3500 < len(result.prompts) < 3700
    assert result.alias == "metaphor_bench"
    assert (result.metrics["metaphor_score"], result.metrics["interpret"]) == (1 / 7, 1)
    first, *others = list_printed_metrics(result.output, "groups")
    assert (first, others) == ("metaphor_score", sorted(ability.name for ability in ABILITIES))


def test_a_benchmark_score_on_other_items_is_labelled(run):
    assert "not comparable" in run("metaphor_bench", "Yes", limit=2).alias


@pytest.mark.parametrize(
    ("task", "reply", "expected"),
    [
        ("metaphor_word_end", "Yes", "balanced_acc"),
        ("metaphor_word_lite", "Yes", "balanced_acc"),
        ("metaphor_word_end_ll", -1.0, "pair_acc"),
        ("metaphor_tagging", "None", "f1"),
    ],
)
def test_the_ranked_metric_is_printed_first(run, task, reply, expected):
    assert list_printed_metrics(run(task, reply, limit=2).output, "results")[0] == expected


def test_standard_errors_count_a_pair_once(run, caplog):
    def create_reply(request):
        return choose_seeded([request.doc["answer"], "?"], request.doc["pair_id"])

    result = run("metaphor_figqa", create_reply, limit=40)
    pair_scores = [sample["acc"] for sample in result.samples[::2]]
    expected = statistics.stdev(pair_scores) / len(pair_scores) ** 0.5
    assert result.metrics["acc_stderr"] == pytest.approx(expected)


def test_a_group_of_tasks_on_the_same_items_has_their_standard_error(run, caplog):
    result = run(
        "metaphor_crossed", lambda request: choose_seeded(["Yes", "No"], request.doc["id"]), limit=8
    )
    assert result.metrics["acc_stderr"] > 0
    task_error = result.output["results"]["metaphor_crossed_original"]["acc_stderr,none"]
    assert result.metrics["acc_stderr"] == pytest.approx(task_error, rel=0.3)
    assert "not scored on the same number" not in caplog.text


@pytest.mark.parametrize("name", ["eval_results_acc", "torch_random_seed", "_process_results"])
def test_a_renamed_name_in_the_harness_is_an_error(run, monkeypatch, name):
    def rename_name(names):
        return tuple("renamed" if old == name else old for old in names)

    monkeypatch.setattr(evaluator, "renamed", evaluator._process_results, raising=False)
    for function in (evaluator.evaluate.__wrapped__, evaluator.simple_evaluate.__wrapped__):
        code = function.__code__
        renamed = code.replace(
            co_varnames=rename_name(code.co_varnames), co_names=rename_name(code.co_names)
        )
        monkeypatch.setattr(function, "__code__", renamed)
    with pytest.raises(MetaphorError, match=f"has no `{name}`"):
        run("metaphor_word_end", "Yes", limit=1)


def test_a_missing_method_cannot_be_patched():
    with pytest.raises(MetaphorError, match="has no `model_call`"):
        evaluation.patch_method(object(), "model_call", print)
