import json
import tracemalloc
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_leaderboard.entries import decode_replies
from metaphor_leaderboard.submission import compute_decoded_length, decode_reply, encode_reply
from metaphor_tasks.errors import MetaphorError

DOC = {
    "id": "a",
    "sentence": "Rust ate the (old) gate.",
    "control": {"sentence": "Rust ate the (old) gate and fence."},
    "options": ["It was slow.", ""],
}
PIECES = ["Rust **ate** the (old) gate.", DOC["control"]["sentence"], "It was slow", "*", "**"]


def test_a_reference_points_to_the_longest_span_that_it_repeats():
    assert encode_reply("So: Rust **ate** the (old) gate and fence! It was slow", DOC) == {
        "echo": ["So: ", ("control.sentence", 0, 33), "! ", ("options.0", 0, 11), ""],
        "marks": [9, 12],
    }
    assert encode_reply("Rust **ate** it", DOC) == "Rust **ate** it"
    assert encode_reply([-1.0, -2.0], DOC) == [-1.0, -2.0]


@pytest.mark.parametrize("option", ["Mejanya penuh.", "ಮೇಜು ತುಂಬಿದೆ.", "मेज़ भरी है।"])
def test_a_short_sentence_in_any_script_is_not_stored(option):
    assert encode_reply(f"B. {option}", {"options": [option]}) == {
        "echo": ["B. ", ("options.0", 0, len(option)), ""],
        "marks": [],
    }


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join))
def test_a_reply_comes_back_whole_and_no_sentence_is_stored(reply):
    line = json.dumps(encode_reply(reply, DOC))
    assert "(old)" not in line
    assert decode_reply(json.loads(line), DOC) == reply
    assert compute_decoded_length(json.loads(line), DOC) == len(reply)


@pytest.mark.parametrize("piece", ["x", "x ", "Rust ate the "])
def test_a_megabyte_comes_back_whole(piece):
    reply = piece * (1_000_000 // len(piece))
    assert decode_reply(encode_reply(reply, DOC), DOC) == reply


@pytest.mark.parametrize(
    ("echo", "marks", "message"),
    [
        ([("answer", 0, 1)], [], "a span that is not in 'answer'"),
        ([("sentence", -9, 5)], [], "a span that is not in 'sentence'"),
        ([("sentence", 0, -1)], [], "a span that is not in 'sentence'"),
        ([("sentence", 9, 5)], [], "a span that is not in 'sentence'"),
        ([("sentence", 0, 25)], [], "a span that is not in 'sentence'"),
        (["abc"], [-1], "marks out of order or outside"),
        (["abc"], [2, 1], "marks out of order or outside"),
        (["abc"], [4], "marks out of order or outside"),
    ],
)
def test_a_reference_that_no_reply_gives_is_refused(echo, marks, message):
    with pytest.raises(MetaphorError, match=message):
        decode_reply({"echo": echo, "marks": marks}, DOC)


@pytest.mark.parametrize(("spans", "marks"), [(1001, 0), (1, 5_000_000)])
def test_an_enormous_reply_is_refused_before_it_is_built(spans, marks):
    reply = {"echo": [("sentence", 0, 10_000)] * spans, "marks": [0] * marks}
    tracemalloc.start()
    try:
        with pytest.raises(MetaphorError, match="more than 10,000,000 characters"):
            decode_reply(reply, DOC | {"sentence": "x" * 10_000})
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_replies_that_are_enormous_together_are_refused():
    docs = [{"id": str(number), "sentence": "x" * 10_000} for number in range(21)]
    reply = {"echo": [("sentence", 0, 10_000)] * 1000, "marks": []}
    with pytest.raises(MetaphorError, match="more than 200,000,000 characters"):
        decode_replies(SimpleNamespace(name="task"), docs, [(doc["id"], [reply]) for doc in docs])
