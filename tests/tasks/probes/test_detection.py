import logging
import re
from collections import Counter

import pytest

from metaphor_tasks.probes.detection import get_mentions

KINDS = ["original", "random", "pos", "beginning", "middle", "end"]


def get_scores(result):
    return [result.metrics[name] for name in ("acc", "false_alarm", "balanced_acc", "unparsed")]


@pytest.mark.parametrize("task", ["metaphor_shuffle", "metaphor_word"])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Yes", [1, 1, 0.5, 0]),
        ("No.", [0, 0, 0.5, 0]),
        (lambda request: ["Yes", "No", "No"][request.idx], [1, 0, 1, 0]),
        (lambda request: ["No", "Yes", "Yes"][request.idx], [0, 1, 0, 0]),
        (lambda request: request.args[0], [0, 0, 0, 1]),
        (lambda request: None, [0, 0, 0, 1]),
    ],
    ids=["yes", "no", "gold", "opposite", "echo", "none"],
)
def test_scripted_models(run, task, reply, expected):
    assert get_scores(run(task, reply, limit=12)) == expected


def test_constant_answers_on_munch(run, public):
    result = run("metaphor_shuffle_pos", "Yes", public)
    assert get_scores(result) == [1, 1, 0.5, 0]
    assert result.metrics["balanced_acc_stderr"] == 0
    assert len(result.docs) >= 1250


@pytest.mark.parametrize("task", ["metaphor_shuffle_ll", "metaphor_word_ll"])
def test_ranking_ignores_a_bias_to_yes(run, task):
    # The requests of a document are yes and no for the target, then the control, then the twin.
    result = run(task, lambda request: [-1, -5, -2, -4, -1, -6][request.idx], limit=12)
    assert [*get_scores(result), result.metrics["pair_acc"]] == [1, 1, 0.5, 0, 1]


def test_twins_have_metrics_of_their_own(run):
    result = run("metaphor_shuffle_end_ll", lambda request: [-1, -5, -4, -2, -1, -6][request.idx])
    twins = [result.metrics[f"twin_{name}"] for name in ("false_alarm", "balanced_acc", "pair_acc")]
    assert [*get_scores(result), result.metrics["pair_acc"]] == [1, 0, 1, 0, 1]
    assert twins == [1, 0.5, 0]


def test_tied_likelihoods_are_no_answer(run):
    result = run("metaphor_word_end_ll", -1.0, limit=12)
    assert [*get_scores(result), result.metrics["pair_acc"]] == [0, 0, 0, 1, 0.5]


@pytest.mark.parametrize("kind", KINDS)
def test_munch_documents(manager, public, kind):
    names = ["metaphor_shuffle_original", f"metaphor_shuffle_{kind}"]
    original, task = (manager(**public).load(name)["tasks"][name] for name in names)
    sentences = {doc["id"]: doc["sentence"] for doc in original.docs.rows}
    docs = task.docs.rows
    assert len(sentences) == 2953
    assert len({doc["genre"] for doc in docs[:50]}) == 4
    assert sum(doc["control"] is not None for doc in docs[:50]) >= 4
    for doc in docs:
        before, after = (
            Counter(re.findall(r"\w+", s)) for s in (sentences[doc["id"]], doc["sentence"])
        )
        assert (doc["sentence"] == sentences[doc["id"]]) == (kind == "original")
        assert (before == after) == (kind != "pos")
        assert "*" not in task.doc_to_text(doc)


def test_a_word_task_asks_twice_about_one_word(run, public):
    result = run("metaphor_word_random", "Yes", public, limit=20)
    for sample in result.samples:
        doc, (target, control) = sample["doc"], (args[0] for args in sample["arguments"])
        assert doc["control"]["word"] == doc["word"]
        assert f"**{doc['word']}**" in target
        assert f"**{doc['control']['word']}**" in control


def test_a_sentence_shared_by_items_is_sent_once(run, public):
    result = run("metaphor_shuffle_original", "Yes", public)
    asked = [mention.sentence for doc in result.docs for mention in get_mentions(doc)]
    assert len(result.prompts) == len(set(asked)) < len(asked) - 500


@pytest.mark.parametrize(
    ("reply", "fix"), [("<think>Hmm", "max_gen_toks"), ("Bananas", "--apply_chat_template")]
)
def test_many_unparsed_replies_bring_a_warning(run, caplog, reply, fix):
    with caplog.at_level(logging.WARNING):
        run("metaphor_shuffle_pos", "Yes", limit=4)
        assert "are unparsed" not in caplog.text
        run("metaphor_shuffle_pos", reply, limit=4)
    assert "are unparsed" in caplog.text
    assert fix in caplog.text
