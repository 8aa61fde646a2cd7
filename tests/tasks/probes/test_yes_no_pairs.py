"""The entailment and novel-metaphor probes."""

import re
from statistics import fmean

import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.yes_no import SHORTCUTS

TASKS = ["metaphor_impli", "metaphor_novel"]


@pytest.mark.parametrize("task", TASKS)
def test_gold_constant_and_echo(run, task):
    gold = run(task, lambda request: "No." if request.idx else "Yes.").metrics
    constant = run(task, "Yes").metrics
    echo = run(task, lambda request: request.args[0]).metrics
    assert (gold["balanced_acc"], gold["false_alarm"]) == (1, 0)
    assert (constant["balanced_acc"], constant["acc"]) == (0.5, 1)
    assert (echo["balanced_acc"], echo["unparsed"]) == (0, 1)


@pytest.mark.parametrize("task", TASKS)
def test_pair_acc_sees_through_a_bias_to_yes(run, task):
    def get_likelihood(request):
        is_first_question = request.idx < 2
        return 0.0 if request.args[1] == " Yes" else -1.0 - is_first_question

    metrics = run(f"{task}_ll", get_likelihood, limit=4).metrics
    assert (metrics["balanced_acc"], metrics["pair_acc"]) == (0.5, 1)


def test_a_model_that_takes_oddity_for_metaphor(run):
    metrics = run("metaphor_novel", lambda request: "No" if request.idx == 1 else "Yes").metrics
    assert (metrics["balanced_acc"], metrics["anomaly_balanced_acc"]) == (1, 0.5)
    assert (metrics["anomaly_false_alarm"], metrics["anomaly_effect"]) == (1, 1)


def test_no_shot_is_an_anomaly(run):
    starter = read_task("metaphor_novel", TaskOptions()).load_docs("starter").rows
    shots = run("metaphor_novel", "No", limit=1, num_fewshot=16).prompts[0]
    assert shots.count("Answer: No") == 8
    assert not any(doc["anomalous"] in shots for doc in starter)


def test_own_items_need_no_anomaly(run, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "Metaphor,Literal,Anomalous\nA tax is a leak.,A drip is a leak.,NA\n"
        "A lie is a loan.,An advance is a loan.,A pear is a loan.\n"
    )
    result = run("metaphor_novel", lambda r: "Yes" if r.idx == 2 else "No", {"items": str(path)})
    assert (len(result.prompts), result.metrics["anomaly_effect"]) == (5, 1)


def test_equal_hypotheses_are_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("premise,entailed,not entailed\nIt flew.,Up.,up.\n")
    with pytest.raises(MetaphorError, match="line 2: `entailed` and `not_entailed` are the same"):
        read_task("metaphor_impli", TaskOptions()).probe.load_docs(None, str(path))


@pytest.mark.parametrize(
    ("name", "items", "prompts", "shortcuts"),
    [("metaphor_impli", 254, 508, 0.736), ("metaphor_novel", 380, 880, 0.757)],
)
def test_the_public_items(public_data, name, items, prompts, shortcuts):
    task = read_task(name, TaskOptions())
    docs = task.load_docs(str(public_data)).rows
    asked = {question.prompt for doc in docs for question in task.probe.questions(doc)}
    assert (len(docs), len(asked)) == (items, prompts)
    assert all(re.search(r"\S[.?!]’?\nAnswer:$", prompt) for prompt in asked)
    scores = task.probe.score(docs, task.compute_baseline_replies(docs)[SHORTCUTS])
    assert fmean(row["balanced_acc"] for row in scores) == pytest.approx(shortcuts, abs=5e-4)
    starter = task.load_docs("starter").rows
    assert not asked & {
        question.prompt for doc in starter for question in task.probe.questions(doc)
    }
    assert list(task.compute_baseline_replies(starter)) == ["Always yes", "Always no"]
