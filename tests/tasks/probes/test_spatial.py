import math

import pytest

from metaphor_tasks.probes.spatial import find_differing_span

TASK = "metaphor_spatial"
ANCHOR = "Something has a certain quality."


def create_interpreter(field, anchor=ANCHOR):
    return lambda request: anchor if request.idx else request.doc[field]


@pytest.mark.parametrize(
    ("reply", "polarity"),
    [(ANCHOR, 0.5), (create_interpreter("meaning"), 1), (create_interpreter("other_meaning"), 0)],
    ids=["constant", "gold", "opposite"],
)
def test_only_polarity_tells_these_models_apart(run, reply, polarity):
    metrics = run(TASK, reply).metrics
    assert metrics["polarity_acc"] == polarity
    assert metrics["plane_distance"] == pytest.approx(0, abs=1e-4)
    assert metrics["cos_theta"] == pytest.approx(1, abs=1e-4)
    assert (metrics["degenerate"], metrics["unparsed"]) == (0, 0)


def test_a_reference_of_two_sentences_can_be_hit_exactly(run, tmp_path):
    (tmp_path / "pair.csv").write_text(
        "metaphor_1,meaning_1,metaphor_2,meaning_2\n"
        "It was lava.,It was hot. It hurt.,It was sleet.,It was cold. I shivered.\n"
    )
    metrics = run(
        TASK, create_interpreter("meaning"), {"items": str(tmp_path / "pair.csv")}
    ).metrics
    assert metrics["plane_distance"] == pytest.approx(0, abs=1e-4)


def test_echoing_the_metaphor_lies_off_the_plane(run):
    metrics = run(TASK, create_interpreter("metaphor")).metrics
    assert metrics["plane_distance"] > 0.3
    assert metrics["cos_theta"] < 0.7


def test_an_anchor_that_copies_a_reference_is_degenerate(run):
    metrics = run(TASK, lambda r: r.doc["meaning" if r.idx else "metaphor"], limit=8).metrics
    assert metrics["degenerate"] == 1
    assert "cos_theta" not in metrics
    assert all(math.isfinite(value) for value in metrics.values())


@pytest.mark.parametrize("reply", ["", "It was very"])
def test_an_empty_or_cut_off_reply_is_wrong_and_has_no_geometry(run, reply):
    metrics = run(TASK, reply, limit=8).metrics
    assert (metrics["unparsed"], metrics["polarity_acc"]) == (1, 0)
    assert "plane_distance" not in metrics


def test_an_unparsed_anchor_costs_only_the_plane(run):
    metrics = run(TASK, create_interpreter("meaning", anchor=""), limit=8).metrics
    assert (metrics["unparsed"], metrics["polarity_acc"], metrics["degenerate"]) == (0.5, 1, 0)
    assert "plane_distance" not in metrics


def test_the_papers_items_take_three_requests_a_pair(run, public):
    result = run(TASK, ANCHOR, public, predict_only=True)
    assert len(result.docs) == 2600
    assert len(set(result.prompts)) == len(result.prompts) <= 3900


@pytest.mark.parametrize(
    ("metaphor", "other", "marked"),
    [
        (
            "The bus is a snail today.",
            "The bus is a jet plane today",
            "The bus is a **snail** today.",
        ),
        ("Lava was his tea.", "Ice was his tea.", "**Lava** was his tea."),
        ("It is a sun.", "It is a dead sun.", "**It is a sun**."),
    ],
)
def test_the_span_is_where_the_metaphors_differ(metaphor, other, marked):
    assert find_differing_span(metaphor, other).mark_word() == marked
