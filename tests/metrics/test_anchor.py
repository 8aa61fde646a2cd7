from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cosine

from metaphor_metrics import MetricError, anchor_score, anchor_scores

VECTORS = {
    "east": [2, 0],
    "north": [0, 5],
    "west": [-1, 0],
    "slope": [3, 4],
    "Oslo": [0, 1],
    "due_east": [4, 3],
    "/c/en/sunrise": [1, 0],
    "void": [0, 0],
}


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (["east", "north"], ["west", "north"], 1),
        ([" EAST "], ["east"], 1),
        (["cafe\u0301", "o’er"], ["café"], 1),
        (["o’er"], ["o'er"], 1),
        (["unlisted"], ["Unlisted"], 1),
        (["east", "north"], ["west", "slope"], 0.8),
        (["east", "unlisted", "void"], ["west"], -1),
        (["oslo"], ["slope"], 0.8),
        (["sunrise"], ["slope"], 0.6),
        (["due  east"], ["east"], 0.8),
        (["north east"], ["east"], 0.5**0.5),
        (["north-east"], ["east"], 0.5**0.5),
        (["unlisted east"], ["east"], 0),
        (["unlisted"], ["missing"], 0),
        (["void", "-"], ["east"], 0),
        ([], ["east"], 0),
        ([], [], 0),
        (["", " "], [""], 0),
    ],
)
def test_definition(a, b, expected):
    assert anchor_score(a, b, VECTORS) == pytest.approx(expected)
    assert anchor_score(b, a, VECTORS) == pytest.approx(expected)


WORDS = [f"w{number}" for number in range(60)]
word_lists = st.lists(st.sampled_from([*WORDS, "unlisted"]), max_size=6)


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.tuples(word_lists, word_lists), max_size=8))
def test_agrees_with_a_naive_loop(pairs):
    vectors = dict(zip(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 5)), strict=True))

    def score_naively(a, b):
        cosines = [1 - cosine(vectors[x], vectors[y]) for x in a for y in b if {x, y} <= set(WORDS)]
        return 1 if set(a) & set(b) else max(cosines, default=0)

    scores = anchor_scores([a for a, _ in pairs], [b for _, b in pairs], vectors)
    np.testing.assert_allclose(scores, [score_naively(a, b) for a, b in pairs], atol=1e-6)


def test_each_word_is_looked_up_once_and_only_if_needed():
    reads = Counter()

    class Counting(dict):
        def __getitem__(self, word):
            reads[word] += 1
            return super().__getitem__(word)

    a, b = [["east", "North"], ["north east"], ["slope"]], [["west"], ["WEST"], ["slope"]]
    anchor_scores(a * 50, b * 50, Counting(VECTORS))
    assert reads == {"east": 1, "north": 1, "west": 1}


@pytest.mark.parametrize(
    ("a", "vectors", "message"),
    [
        (["east"], VECTORS, "got a string"),
        ([[None]], VECTORS, "got None"),
        ([["east"], ["east"]], VECTORS, "Cannot pair 2 lists of words with 1"),
        ([["east"]], "vectors.txt", "load_word_vectors"),
        ([["east"]], {"east": [1, 0], "west": [1]}, "one shape"),
        ([["east"]], {"east": [1, 0], "west": [1, np.nan]}, "'west' is not finite"),
    ],
)
def test_bad_input_is_named(a, vectors, message):
    with pytest.raises(MetricError, match=message):
        anchor_scores(a, [["west"]], vectors)
