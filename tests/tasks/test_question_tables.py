from collections import Counter, defaultdict
from statistics import fmean

import pytest

from metaphor_tasks.data.seeding import choose_seeded
from metaphor_tasks.question_tables import build_question_tables


def build_table(task, data="starter"):
    return build_question_tables(data, [task])[task]


@pytest.mark.parametrize(
    ("name", "conditions"),
    [
        ("shuffle_pos", {"metaphor", "control", "twin"}),
        ("crossed_random", {"metaphor", "control"}),
        ("impli", {"entailed", "not_entailed"}),
        ("novel", {"metaphor", "literal", "anomalous"}),
        ("choice", {"question"}),
        ("source", {"question"}),
        ("tagging", {"question"}),
    ],
)
def test_a_run_asks_the_same_and_accepts_the_answers(run, name, conditions):
    config = build_table(task := f"metaphor_{name}")
    rows = config.rows.to_list()
    answers = {row["prompt"]: row["answer"] for row in rows}
    result = run(task, lambda request: answers[request.args[0]])
    asked = [(sample["doc"]["id"], a[0]) for sample in result.samples for a in sample["arguments"]]
    assert [(row["item"], row["prompt"]) for row in rows] == asked
    assert result.metrics["f1" if name == "tagging" else "acc"] == pytest.approx(1)
    assert config.signature == result.metadata["signature"]
    assert {row["condition"] for row in rows} == conditions
    assert len({row["id"] for row in rows}) == len(rows)


@pytest.mark.parametrize("task", ["metaphor_figqa_ll", "metaphor_word_end_ll"])
def test_a_run_weighs_the_same_choices(run, task):
    listed = [
        (row["prompt"], f" {choice}") for row in build_table(task).rows for choice in row["choices"]
    ]
    assert listed == [pair for sample in run(task, -1.0).samples for pair in sample["arguments"]]


def test_the_table_alone_gives_the_ranked_score(run):
    task, pairs = "metaphor_shuffle_end", defaultdict(dict)
    for row in build_table(task).rows:
        is_right = choose_seeded(["Yes", "No"], row["prompt"]) == row["answer"]
        pairs[row["pair"]][row["condition"]] = is_right
    ranked = [pair for pair in pairs.values() if "control" in pair]
    score = fmean(pair[name] for pair in ranked for name in ("metaphor", "control"))
    result = run(task, lambda request: choose_seeded(["Yes", "No"], request.args[0]))
    assert result.metrics["balanced_acc"] == pytest.approx(score)


def test_the_lite_questions_are_marked(run):
    marked = [row["prompt"] for row in build_table("metaphor_shuffle_pos").rows if row["in_lite"]]
    assert set(marked) == set(run("metaphor_shuffle_pos_lite", "Yes").prompts)


def test_a_quartet_shares_a_pair_and_carries_the_canary():
    rows = build_table("metaphor_crossed_original", None).rows
    assert set(Counter(rows["pair"]).values()) == {4}
    assert {canary[:15] for canary in rows["canary"]} == {"metaphor-tasks:"}
