from collections import Counter

import pytest

from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions

TASKS = ["metaphor_choice", "metaphor_figqa", "metaphor_munch_judge"]


@pytest.mark.parametrize("task", TASKS)
def test_gold_and_echo(run, task):
    gold = run(task, lambda request: f"The answer is {request.doc['answer']}.").metrics
    echo = run(task, lambda request: request.args[0]).metrics
    assert (gold["acc"], gold["unparsed"], echo["acc"], echo["unparsed"]) == (1, 0, 0, 1)


@pytest.mark.parametrize("task", ["metaphor_choice_ll", "metaphor_munch_judge_ll"])
def test_the_likeliest_label_is_the_answer(run, task):
    assert run(task, lambda r: -float(r.args[1] != f" {r.doc['answer']}")).metrics["acc"] == 1


def test_figqa_follows_the_authors_rule(run):
    result = run("metaphor_figqa_ll", lambda r: -float(r.doc["meaning"] not in r.args[1]))
    doc, arguments = result.docs[0], result.samples[0]["arguments"]
    assert list(map("".join, arguments)) == [f"{doc['metaphor']}. {e}." for e in doc["options"]]
    assert result.metrics["acc"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "documents", "acc"),
    [
        ("metaphor_figqa", 1094, 0.5),
        ("metaphor_choice", 520, 0.25),
        ("metaphor_munch_judge", 1492, 0.36),
    ],
)
def test_always_a_is_at_chance(run, public, task, documents, acc):
    result = run(task, "A", public)
    assert len(result.docs) == documents
    assert result.metrics["acc"] == pytest.approx(acc, abs=0.04)
    assert all(len(set(doc["options"])) == len(doc["options"]) for doc in result.docs)


@pytest.mark.slow
def test_shuffling_keeps_munchs_verdicts(run, public):
    answers = Counter(doc["answer"] for doc in run("metaphor_munch_judge", "A", public).docs)
    assert (answers["A"] + answers["B"], answers["neither"], answers["both"]) == (1072, 375, 45)


def test_the_answer_follows_its_option(run, tmp_path):
    rows = "".join(f"Rent soared {n} times.,soared,rose,flew,A\n" for n in range(20))
    (tmp_path / "a.csv").write_text(f"sentence,word,option_a,option_b,answer\n{rows}")
    result = run("metaphor_munch_judge", "rose", {"items": str(tmp_path / "a.csv")})
    assert {doc["answer"] for doc in result.docs} == {"A", "B"}
    assert result.metrics["acc"] == 1


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (lambda request: request.doc["answers"][-1].upper(), (1, 0)),
        (lambda request: request.doc["word"], (0, 0)),
        (lambda request: f"marzipan, {request.doc['answers'][0]}", (0, 0)),
        ("", (0, 1)),
    ],
    ids=["gold", "echo", "gold second", "empty"],
)
def test_paraphrase(run, reply, expected):
    metrics = run("metaphor_munch_paraphrase", reply).metrics
    assert (metrics["acc"], metrics["unparsed"]) == expected


@pytest.mark.parametrize(
    ("task", "old_version"),
    [("figqa", 2), ("figqa_lite", 2), ("choice", 2), ("munch_judge", 2), ("mabl_sw", 1)],
)
def test_an_earlier_version_keeps_its_parser(task, old_version):
    doc = {"options": ["It rose.", "It sank."]}
    old, new = (
        read_task(f"metaphor_{task}", TaskOptions(), version).probe
        for version in (old_version, old_version + 1)
    )
    assert old.answers(doc, ["(B) It went dow", "Jibu si A."]) == [None, "A"]
    assert new.answers(doc, ["(B) It went dow", "Jibu si A."]) == ["B", None]
