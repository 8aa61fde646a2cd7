"""What the yes/no tasks promise of their pairs, on the public data."""

import csv
import runpy
from functools import cache
from pathlib import Path
from statistics import fmean

import pytest

from metaphor_tasks.catalog import list_member_tasks, read_task
from metaphor_tasks.data.corpora.munch import load_munch
from metaphor_tasks.data.corpora.vua import load_vua18, load_vua20, load_vua20_prose
from metaphor_tasks.data.items import load_items
from metaphor_tasks.options import TaskOptions

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def pairs(public_data):
    @cache
    def index_by_id(task):
        docs = read_task(task, TaskOptions()).load_docs(str(public_data)).rows
        return {doc["id"]: doc for doc in docs if doc["control"]}

    return index_by_id


@pytest.mark.parametrize(
    ("task", "least"),
    [("shuffle_original", 800), ("shuffle_pos", 400), ("word_original", 1800), ("word_pos", 800)],
)
def test_there_are_enough_and_the_review_is_of_these(pairs, task, least):
    assert len(pairs(f"metaphor_{task}")) >= least
    with (ROOT / "benchmarks/pair_review.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["task"].endswith(task)]
    assert len({row["id"] for row in rows} & pairs(f"metaphor_{task}").keys()) == 100


@pytest.mark.slow
@pytest.mark.parametrize("family", ["shuffle", "word"])
def test_every_conditions_pairs_are_among_the_originals(pairs, family):
    original, *others = map(pairs, list_member_tasks(f"metaphor_{family}"))
    assert all(other_docs.keys() <= original.keys() for other_docs in others)
    original, *others = map(pairs, list_member_tasks(f"metaphor_{family}_lite"))
    assert len(original) >= 50
    assert all(list(other_docs) == list(original) for other_docs in others)


@pytest.mark.parametrize("task", list_member_tasks("metaphor_word"))
def test_no_word_list_can_tell_a_word_from_its_control(pairs, task):
    docs = list(pairs(task).values())
    assert all(doc["word"] == doc["control"]["word"] for doc in docs)
    assert all(doc["sentence"] != doc["control"]["sentence"] for doc in docs)
    task = read_task(task, TaskOptions())
    scores = task.probe.score(docs, task.compute_baseline_replies(docs)["Word list"])
    assert fmean(row["balanced_acc"] for row in scores) == 0.5
    assert 0 < fmean(row["acc"] for row in scores) < 1


def test_sentence_controls_are_unmarked_alike_and_used_once(public_data):
    vua20 = {r["id"]: r for s in ("train", "test") for r in load_vua20(s, public_data)}
    vua18 = [r for s in ("train", "val", "test") for r in load_vua18(s, public_data)]
    marked, genres = (
        {r["id"] for r in vua18 if any(r["labels"])},
        {r["text_id"]: r["genre"] for r in vua18},
    )
    items = load_items("detection", str(public_data)).rows.to_list()
    items = [item for item in items if item["sentence_control"]]
    assert len({item["sentence_control"] for item in items}) == len(items)
    for item in items:
        row = vua20[item["sentence_control_id"]]
        assert row["annotated"]
        assert not (any(row["labels"]) or row["id"] in marked)  # noqa: PT018
        assert genres[row["text_id"]] == item["genre"]
        item_length, other = (
            sum(any(map(str.isalnum, word)) for word in item[column].split())
            for column in ("sentence", "sentence_control")
        )
        assert max(5, item_length - 2) <= other <= item_length + 2


def test_vuas_tokens_are_joined_as_munch_joined_them(public_data):
    prose = {**load_vua20_prose("train", public_data), **load_vua20_prose("test", public_data)}
    items = load_munch(public_data)
    assert fmean(item["sentence"] == prose[item["vua_id"]] for item in items) > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("task", ["metaphor_shuffle_original", "metaphor_shuffle_pos"])
def test_the_surface_does_not_give_the_answer_away(public_data, monkeypatch, task):
    monkeypatch.setenv("METAPHOR_DATA", str(public_data))
    benchmark = runpy.run_path(str(ROOT / "benchmarks/shortcuts.py"))
    accuracies = benchmark["compute_accuracies"](task, ["Surface, linear", "Surface, trees"])
    assert max(accuracies.values()) < 0.56
