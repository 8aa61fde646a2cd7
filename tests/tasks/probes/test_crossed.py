import re
from collections import Counter

import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import list_member_tasks, read_task
from metaphor_tasks.data.corpora.crossed import read_quartets
from metaphor_tasks.data.items import load_items
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.detection import Crossed, build_sentence, get_mentions

TASK = "metaphor_crossed_original"
HEADER = "frame,argument_1,argument_2,predicate_1,predicate_2\n"


def load_quartets(task):
    docs = read_task(task, TaskOptions()).load_docs(None).rows
    return list(zip(docs[::2], docs[1::2], strict=True))


def split_words(text):
    return re.findall(r"[\w'-]+", text.lower())


@pytest.mark.parametrize("task", list_member_tasks("metaphor_crossed"))
def test_each_word_is_at_each_place_of_a_metaphor_as_often_as_of_a_literal_sentence(task):
    quartet_docs = load_quartets(task)
    assert len(quartet_docs) == 300
    for pair in quartet_docs:
        metaphors, literals = zip(*map(get_mentions, pair), strict=True)
        word_positions = [
            Counter(
                position
                for mention in side
                for position in enumerate(split_words(mention.sentence))
            )
            for side in (metaphors, literals)
        ]
        assert word_positions[0] == word_positions[1]
        assert len({mention.sentence for mention in metaphors + literals}) == 4
        assert pair[0]["pair_id"] == pair[1]["pair_id"]


def test_no_sentence_stands_twice_or_in_the_starter_set_and_each_row_has_the_canary():
    rows = [row for data in (None, "starter") for row in load_items(Crossed.kind, data).rows]
    texts = [build_sentence(row, a, p).sentence for row in rows for a in (1, 2) for p in (1, 2)]
    assert len(set(texts)) == len(texts)
    (canary,) = {row["canary"] for row in rows}
    assert re.fullmatch(r"metaphor-tasks:[0-9a-f-]{36}", canary)


def test_a_lite_task_has_the_same_whole_quartets_under_every_perturbation():
    ids = [
        [doc["id"] for pair in load_quartets(t) for doc in pair]
        for t in list_member_tasks("metaphor_crossed_lite")
    ]
    assert all(task_ids == ids[0] for task_ids in ids)
    assert set(Counter(key.rpartition("-")[0] for key in ids[0]).values()) == {2}


def test_a_quartet_is_right_only_with_all_four(run):
    def create_reply(request):
        is_slip = request.doc["id"].endswith("001-2") and request.idx == 1
        return "Yes" if is_slip or request.idx == 0 else "No"

    metrics = run(TASK, create_reply, {"data": ""}).metrics
    assert metrics["quartet_acc"] == pytest.approx(299 / 300)
    assert metrics["balanced_acc"] == pytest.approx(1199 / 1200)
    assert "quartet_acc" not in run(TASK, create_reply, limit=1).metrics


def test_the_quartets_come_from_the_package_whatever_the_data(tmp_path):
    (tmp_path / "export.json").write_text('{"version": 2}')
    assert len(read_task(TASK, TaskOptions()).load_docs(str(tmp_path)).rows) == 600


def test_own_quartets_get_their_articles_and_capitals(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text(
        f"{HEADER}{{argument}} had a {{predicate}} look.,ponds,aunts,icy,stern\n"
        "The {predicate} of a {argument} shook.,oak,Dane,trunk,fist\n"
    )
    first, second = read_quartets(path)
    assert build_sentence(first, 2, 1).mark_word() == "Aunts had an **icy** look."
    assert build_sentence(second, 1, 2).mark_word() == "The **fist** of an oak shook."
    assert build_sentence(second, 2, 1).mark_word() == "The **trunk** of a Dane shook."


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("The {argument} sang.,a,b,c,d", "once"),
        ("The {argument} {predicate} {verb}.,a,b,c,d", "no other brace"),
        ("The {argument} {predicate}.,a,b,c,C", "are the same"),
        ("The {argument} {predicate}.,old man,sea,c,d", "as many words"),
    ],
)
def test_a_malformed_quartet_is_refused_by_line(tmp_path, row, message):
    (path := tmp_path / "mine.csv").write_text(HEADER + row)
    with pytest.raises(MetaphorError, match=f"line 2: .*{message}"):
        read_quartets(path)
