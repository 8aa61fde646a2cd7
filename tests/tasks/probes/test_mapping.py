"""MetaMapper's two questions, put to language models."""

import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.parsers.candidates import match_listed_words, parse_marked_words


def compute_mean_scores(task, docs, replies):
    scores = task.probe.score(docs, replies)
    return {name: sum(row[name] for row in scores) / len(scores) for name in scores[0]}


def load_items_file(name, tmp_path, text):
    (path := tmp_path / "items.csv").write_text(text, "utf-8")
    task = read_task(name, TaskOptions())
    return task, task.probe.load_docs(None, str(path)).rows


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("soared, Crashed", ["soared", "crashed"]),
        ("1. soared\n2. crashed", ["soared", "crashed"]),
        ("<think>prices?</think>soared", ["soared"]),
        ("ironed out, soared", ["ironed", "out", "soared"]),
        ("None", []),
        ('"None".', []),
        ("There are no metaphors in this sentence.", []),
        ("The sentence does not contain any metaphors.", []),
        ("", None),
        ("<think>It might be", None),
    ],
)
def test_a_list_of_words_is_read(reply, words):
    assert parse_marked_words(reply) == words


@pytest.mark.parametrize(
    ("reply", "version", "expected"),
    [("Yes.", 2, 0), ("Yes.", 1, 1), ("None", 2, 1), ("that", 2, 1), ("The, banana", 2, 1)],
)
def test_a_reply_with_no_word_of_the_sentence_is_unparsed(reply, version, expected):
    doc = {"sentence": "That's the rent.", "words": ["rent"], "labels": [False]}
    scores = read_task("metaphor_tagging", TaskOptions(), version).probe._score_doc(doc, [reply])
    assert (scores["exact_match"], scores["unparsed"]) == (expected, 1 - expected)


def test_a_listed_word_marks_its_inflections_only_where_it_is_absent():
    assert match_listed_words(["Rose", "rise", "rise"], ["rise"]) == [False, True, True]
    assert match_listed_words(["soared", "prices"], ["soar"]) == [True, False]


def test_f1_is_over_words_and_not_a_mean_over_sentences(tmp_path):
    text = 'sentence,metaphors\nRents soared and hopes sank.,"soared, sank"\nThe cat sat.,\n'
    task, docs = load_items_file("metaphor_tagging", tmp_path, text + "Her plan has legs.,legs\n")
    replies_by_word = {"Rents": "soared, hopes, unheard", "The": "cat", "Her": "legs"}
    mean_scores = compute_mean_scores(
        task, docs, [[replies_by_word[doc["words"][0]]] for doc in docs]
    )
    assert (mean_scores["precision"], mean_scores["recall"]) == pytest.approx((2 / 4, 2 / 3))
    assert (mean_scores["f1"], mean_scores["exact_match"]) == pytest.approx((4 / 7, 1 / 3))


def test_a_metaphor_that_is_not_in_its_sentence_is_named(tmp_path):
    with pytest.raises(MetaphorError, match="line 2: `flew` is not a word"):
        load_items_file("metaphor_tagging", tmp_path, "sentence,metaphors\nRents soared.,flew\n")


def test_any_of_an_items_sources_is_right(tmp_path):
    text = "sentence,word,source\nDebt is a cage.,cage,Prison/Animal\nGraft is a rot.,rot,Disease\n"
    task, docs = load_items_file("metaphor_source", tmp_path, text)
    assert compute_mean_scores(task, docs, [["**Animal**"]] * 2) == {"acc": 0.5, "unparsed": 0}
    assert compute_mean_scores(task, docs, [["Weather"]] * 2) == {"acc": 0, "unparsed": 1}


@pytest.mark.parametrize("name", ["metaphor_tagging", "metaphor_source"])
def test_the_right_answers_to_the_public_items_are_read_as_right(public_data, name):
    task = read_task(name, TaskOptions())
    docs = task.load_docs(str(public_data)).rows
    mean_scores = compute_mean_scores(
        task, docs, [[question.answer for question in task.probe.questions(d)] for d in docs]
    )
    # A word that is a metaphor once and literal once in its sentence cannot be told apart.
    assert mean_scores[task.probe.ranked_by] > 0.99
    assert mean_scores["unparsed"] < 0.001
