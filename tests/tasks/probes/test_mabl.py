import unicodedata
from collections import Counter

import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import read_task
from metaphor_tasks.data.corpora.mabl import LANGUAGES
from metaphor_tasks.options import TaskOptions

# Model-written. The meanings of the first pair differ only in a vowel sign.
PAIRS = """metaphor_1,meaning_1,metaphor_2,meaning_2
उसकी जेब सूखा कुआँ है,पैसा कम है,उसकी तिजोरी दफ़्तर है,पैसा काम है
ಅವನ ಮೇಜು ಸಂತೆ,ಮೇಜು ತುಂಬಿದೆ,ಅವನ ಮೇಜು ಬಯಲು,ಮೇಜು ತುಂಬಿಲ್ಲ
"""


def write_items(tmp_path, form="NFC"):
    (path := tmp_path / f"{form}.csv").write_text(unicodedata.normalize(form, PAIRS), "utf-8")
    return {"items": str(path)}


def get_correct_option(doc):
    return doc["options"]["AB".index(doc["answer"])]


@pytest.mark.parametrize(
    ("language", "rows"), [*zip(LANGUAGES, (1000, 1140, 600, 1198, 600, 1098, 730), strict=True)]
)
def test_the_public_rows(public_data, language, rows):
    left_out = {"hi": 4, "kn": 15}.get(language, 0)
    task = read_task(f"metaphor_mabl_{language}", TaskOptions())
    docs = task.load_docs(str(public_data))
    assert (len(docs.rows), docs.left_out) == (rows - left_out, left_out)
    assert all(doc["id"].startswith(f"mabl-{language}-") for doc in docs.rows)
    assert Counter(doc["answer"] for doc in docs.rows)["A"] == pytest.approx(rows / 2, abs=15)
    alone = [pair for pair, size in Counter(d["pair_id"] for d in docs.rows).items() if size == 1]
    assert len(alone) < 20
    some = docs.rows[:40]
    replies = [[unicodedata.normalize("NFD", get_correct_option(doc))] for doc in some]
    assert all(scores["acc"] for scores in task.probe.score(some, replies))


def test_a_reply_may_be_the_options_text(run, tmp_path):
    result = run(
        "metaphor_mabl_hi", lambda request: get_correct_option(request.doc), write_items(tmp_path)
    )
    assert (len(result.docs), result.metrics["acc"]) == (4, 1)
    assert {option[-1] for doc in result.docs for option in doc["options"]} == {"।", "."}


def test_the_signature_ignores_how_marks_are_encoded(run, tmp_path):
    first, second = (
        run("metaphor_mabl_kn", "A", write_items(tmp_path, form)) for form in ("NFC", "NFD")
    )
    assert first.metadata["signature"] == second.metadata["signature"]
    assert first.metrics["acc"] == 0.5


def test_the_likelier_continuation_is_the_answer(run, tmp_path):
    def get_likelihood(request):
        return -float(request.args[1] != f" {get_correct_option(request.doc)}")

    result = run("metaphor_mabl_hi_ll", get_likelihood, write_items(tmp_path), num_fewshot=2)
    assert result.metrics["acc"] == 1
    assert result.prompts[0].split("\n\n")[0].isascii()


def test_a_baseline_is_the_same_in_both_forms(public_data):
    scores = []
    for name in ("metaphor_mabl_sw", "metaphor_mabl_sw_ll"):
        task = read_task(name, TaskOptions())
        docs = task.load_docs(str(public_data)).rows[:40]
        scores.append(
            task.probe.score(docs, task.compute_baseline_replies(docs)["Most shared letters"])
        )
    assert scores[0] == scores[1]


def test_the_starter_set_does_not_pass_for_hindi():
    with pytest.raises(MetaphorError, match="starter set is in English"):
        read_task("metaphor_mabl_hi", TaskOptions()).load_docs("starter")
