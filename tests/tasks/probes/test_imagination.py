import pytest

from metaphor_tasks.catalog import read_task
from metaphor_tasks.data.word_forms import matches_any_word
from metaphor_tasks.options import TaskOptions

TASKS = ["metaphor_imagination_ml", "metaphor_imagination_lm"]


@pytest.fixture
def one_item(tmp_path):
    (tmp_path / "item.csv").write_text("sentence,word,paraphrases\nRent soared.,soared,rose grew\n")
    (tmp_path / "vectors.txt").write_text("apple 1 0\npear 0.6 0.8\n")
    return {"items": str(tmp_path / "item.csv"), "word_vectors": str(tmp_path / "vectors.txt")}


@pytest.mark.parametrize("task", TASKS)
def test_a_constant_list_has_a_perfect_anchor_score_but_no_better_than_chance(run, task):
    metrics = run(task, "xylophone, marzipan", limit=30).metrics
    names = ("anchor_score", "overlap", "anchor_chance", "hit_rate", "unparsed")
    assert [metrics[name] for name in names] == [1, 1, 1, 0, 0]


@pytest.mark.parametrize("task", TASKS)
def test_gold_lists_hit_and_beat_chance(run, task):
    metrics = run(task, lambda request: ", ".join(request.doc["answers"]), limit=30).metrics
    assert (metrics["hit_rate"], metrics["anchor_score"]) == (1, 1)
    assert metrics["anchor_chance"] < 0.7


@pytest.mark.parametrize("task", TASKS)
def test_echoing_the_word_is_unparsed(run, task):
    metrics = run(task, lambda request: request.doc["word"], limit=30).metrics
    assert (metrics["unparsed"], metrics["anchor_score"], metrics["hit_rate"]) == (1, 0, 0)


def test_lists_without_a_shared_word_score_their_best_cosine(run, one_item):
    result = run(TASKS[0], lambda r: ["soaring, apple, rises", "soaring, pear"][r.idx], one_item)
    assert result.metrics["anchor_score"] == pytest.approx(0.6)
    assert (result.metrics["overlap"], result.metrics["hit_rate"]) == (0, 1)
    assert "anchor_chance" not in result.metrics


@pytest.mark.parametrize(("fillers", "hit"), [(19, 1), (20, 0)])
def test_only_twenty_candidates_count(run, one_item, fillers, hit):
    reply = ", ".join(["soared", *("x" * n for n in range(1, fillers + 1)), "grew"])
    assert run(TASKS[0], reply, one_item).metrics["hit_rate"] == hit


def test_lm_shows_the_first_paraphrase_and_never_the_metaphor(run, one_item):
    in_context, alone = run(TASKS[1], "apple", one_item).prompts
    assert "Rent **rose**." in in_context
    assert "Rent" not in alone
    assert "soared" not in in_context + alone


def test_a_word_alone_is_asked_about_once(run, public):
    result = run(TASKS[0], "apple", public, predict_only=True)
    assert len(result.prompts) == 2953 + len({doc["word"].lower() for doc in result.docs})
    assert all(len(sample["resps"]) == 2 for sample in result.samples)


@pytest.mark.parametrize(
    ("word", "other", "same"),
    [
        ("ran", "running", True),
        ("gave up", "give-up", True),
        ("Mice", "mouse", True),
        ("ran", "rain", False),
    ],
)
def test_inflections(word, other, same):
    assert matches_any_word(word, [other]) is same


def test_an_earlier_version_keeps_its_parser():
    reply = "rose, grew, climbed, swelled" + ", shot through the roof" * 4
    read = [
        read_task(TASKS[0], TaskOptions(), version).probe.answers({"word": "soared"}, [reply])
        for version in (1, 2, 3)
    ]
    assert read == [[None], [None], [["rose", "grew", "climbed", "swelled"]]]
