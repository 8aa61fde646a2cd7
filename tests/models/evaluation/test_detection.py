import pytest

from metaphor_models.evaluation.detection import (
    EvaluationSet,
    evaluate_detection,
    load_evaluation_sets,
    resplit_sentences,
)
from metaphor_models.evaluation.measures import (
    compute_average_precision,
    compute_detection_scores,
    find_best_threshold,
)
from metaphor_models.text.splitting import Sentence


def test_precision_recall_and_f1_with_intervals():
    gold = [Sentence("abc", {0: 1, 1: 0}), Sentence("abc", {0: 1, 1: 1, 2: 1})] * 20
    scores = [{0: 0.9, 1: 0.5, 2: 0.9}, {0: 0.9, 1: 0.1, 2: 0.1}] * 20
    actual = compute_detection_scores(gold, scores, 0.5)
    assert (actual.targets, actual.metaphors) == (100, 80)
    values = [actual.precision.value, actual.recall.value, actual.f1.value]
    assert values == pytest.approx([200 / 3, 50, 400 / 7])
    assert actual.recall.low < 50 < actual.recall.high


def test_best_threshold_is_midway_between_classes():
    assert find_best_threshold([Sentence("ab", {0: 0, 1: 1})], [{0: 0.6, 1: 0.9}]) == pytest.approx(
        0.75, abs=0.011
    )


@pytest.mark.parametrize(("literal", "metaphor"), [(0.005, 0.035), (0.965, 0.995)])
def test_best_threshold_may_be_at_range_boundary(literal, metaphor):
    threshold = find_best_threshold([Sentence("ab", {0: 0, 1: 1})], [{0: literal, 1: metaphor}])
    assert literal < threshold < metaphor


def test_average_precision_counts_tied_scores_together():
    gold = [Sentence("abcd", {0: 1, 1: 0, 2: 1, 3: 0})]
    scores = [{0: 0.9, 1: 0.5, 2: 0.5, 3: 0.1}]
    assert compute_average_precision(gold, scores) == pytest.approx(100 * (1 + 2 / 3) / 2)


def test_resplit_tracks_target_locations():
    old = [Sentence(["A", "title"], {1: 0}), Sentence(["It", "'s", "up", ".", "So"], {2: 1, 4: 0})]
    inputs, locations = resplit_sentences(old)
    assert [sentence.words for sentence in inputs] == [
        ["A", "title", "It", "’s", "up", "."],
        ["So"],
    ]
    assert locations == [{1: (0, 1)}, {2: (0, 4), 4: (1, 0)}]


def test_the_report_has_a_row_per_genre_and_pos(detector):
    words, tags = ["Ann", "devoured", "the", "book", "."], {1: "VERB", 3: "NOUN"}
    gold = [
        Sentence(words, {1: 1, 3: 0}, tags, genre="fiction"),
        Sentence(words, {1: 1, 3: 1}, tags, genre="news"),
    ]
    test_set = EvaluationSet(
        "toy", gold, gold, [{index: (n, index) for index in (1, 3)} for n in (0, 1)]
    )
    rows = evaluate_detection(detector, [test_set])["rows"]
    recall = {row["part"]: round(row["recall"]["value"]) for row in rows}
    assert recall == {"all": 67, "fiction": 100, "news": 50, "VERB": 100, "NOUN": 0}


def test_the_test_sets_have_their_published_sizes(public_data):
    sets = load_evaluation_sets(["vua20", "verbs", "vua18", "mohx", "raw"], None, public_data)
    assert [sum(map(len, test_set.locations)) for test_set in sets] == [
        22196,
        5873,
        50175,
        647,
        22196,
    ]
