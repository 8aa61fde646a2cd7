"""What holds for every parser."""

import json
import time
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphor_tasks import parse_candidates, parse_yes_no
from metaphor_tasks.parsers.choice import parse_choice, parse_concept
from metaphor_tasks.parsers.sentence import parse_sentence
from metaphor_tasks.parsers.substitute import parse_substitute

VERDICTS = {"A": "rose", "B": "flew", "both": "both", "neither": "neither"}


def parse_sample_choice(reply):
    return parse_choice(reply, VERDICTS)


def parse_sample_concept(reply):
    return parse_concept(reply, ["War", "A God"])


def parse_sample_substitute(reply):
    return parse_substitute(reply, "soared", "The rent soared last spring.")


PARSERS = [
    parse_yes_no,
    parse_candidates,
    parse_sentence,
    parse_sample_choice,
    parse_sample_concept,
    parse_sample_substitute,
]
ANSWERS = [
    (parse_yes_no, "Yes", True),
    (parse_yes_no, "No", False),
    (parse_candidates, "Rose, grew", ["rose", "grew"]),
    (parse_sentence, "The rent rose.", "The rent rose."),
    (parse_sample_choice, "A", "A"),
    (parse_sample_choice, "Neither", "neither"),
    (parse_sample_concept, "War is the source", "War"),
    (parse_sample_substitute, "Rose", "rose"),
]
MARKUP = [
    "**@**",
    "_@_",
    "`@`",
    "```\n@\n```",
    '"@"',
    "<answer>@</answer>",
    "$@$",
    r"\(\mathbf{@}\)",
    "\\[\n\\boxed{\\text{@}}\n\\]",
    "@<|return|>",
    "@<|im_end|>\n",
]
REASONING = [
    ("<think>", "</think>\n\n"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("<|channel>thought\n", "<channel|>"),
    ("thought\n", "<channel|>"),
]
musings = st.lists(
    st.sampled_from(["Yes. ", "No. ", "Final answer: B\n\n", "Flew, glided\n", "It flew. "]),
    min_size=2,
).map("".join)


def test_no_reply_of_the_measured_set_is_misread():
    """The replies are model-written and model-labelled; docs/probes/results.md reports on them."""
    parsers = {
        "yes_no": parse_yes_no,
        "choice": parse_choice,
        "sentence": parse_sentence,
        "candidates": parse_candidates,
        "substitute": parse_substitute,
    }
    outcomes = Counter()
    for line in Path(__file__).with_name("replies.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        parse, right = parsers[case.pop("parser")], case.pop("right")
        answer = parse(**case)
        assert answer in (right, None, []), case["reply"]
        outcomes["right" if answer == right else "unparsed"] += 1
    assert outcomes == {"right": 193, "unparsed": 2}


@pytest.mark.parametrize("markup", MARKUP)
def test_markup_changes_no_answer(markup):
    for parse, reply, answer in ANSWERS:
        assert parse(markup.replace("@", reply)) == answer
        assert parse("Answer: " + markup.replace("@", reply)) == answer


@settings(derandomize=True, max_examples=50)
@given(st.sampled_from(REASONING), musings)
def test_closed_reasoning_changes_no_answer(markers, musing):
    opens, closes = markers
    for parse, reply, answer in ANSWERS:
        assert parse(opens + musing + closes + reply) == answer
        assert parse(musing + closes + reply) == answer


@settings(derandomize=True, max_examples=50)
@given(st.sampled_from(REASONING), musings)
def test_open_reasoning_is_unparsed(markers, musing):
    assert [parse(markers[0] + musing) for parse in PARSERS] == [None, [], *[None] * 4]


@settings(derandomize=True)
@given(st.text(alphabet="yesnoAB .,:!?\"'*_-[]{}()<>/1\n\t²İ⟦⟧$") | st.text())
def test_any_reply_parses_to_something_valid(reply):
    verdict, words, sentence, label, named, substitute = (parse(reply) for parse in PARSERS)
    assert named in (None, "War", "A God")
    assert verdict in (True, False, None)
    assert words == list(dict.fromkeys(word.lower() for word in words if word))
    assert sentence is None or sentence.strip()
    assert label in (*VERDICTS, None)
    assert substitute != ""


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit",
    [
        *'a \n_"[(',
        "no ",
        "1. ",
        "a,",
        "a:",
        "A, ",
        "not War ",
        "<think>",
        "not a ",
        "literal ",
        "final answer ",
    ],
)
def test_a_huge_reply_takes_linear_time(unit):
    def measure_cpu_time(length):
        reply = "x" + unit * (length // len(unit)) + "x"
        started = time.process_time()
        for parse in PARSERS:
            parse(reply)
        return time.process_time() - started

    assert (
        measure_cpu_time(32_000) < 32 * measure_cpu_time(2_000) + 0.5
    )  # Quadratic time would be 256 times.
