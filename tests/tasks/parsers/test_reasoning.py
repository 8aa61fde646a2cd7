import pytest

from metaphor_tasks.parsers.reply import (
    ends_reasoning,
    ends_unopened_reasoning,
    extract_answer,
    find_open_reasoning,
)

#: What opens a block, the marker reported for it, and what closes it.
FORMATS = [
    ("<think>\n", "<think>", "\n</think>\n\n"),
    ("<thinking>", "<thinking>", "</thinking>"),
    ("[THINK]", "[THINK]", "[/THINK]"),
    (
        "<|channel|>analysis<|message|>",
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    ("analysis", "analysis", "assistantfinal"),
    ("<|channel>thought\n", "<|channel>thought", "<channel|>"),
    ("thought\n", "thought", ""),
]


@pytest.mark.parametrize(("opens", "marker", "closes"), FORMATS)
def test_each_format(opens, marker, closes):
    cut = f"{opens}Rents have no wings. So, yes."
    assert (find_open_reasoning(cut), ends_reasoning(cut), extract_answer(cut)) == (
        marker,
        False,
        "",
    )
    complete_reply = f"{cut}{closes}Yes"
    assert (find_open_reasoning(complete_reply), ends_reasoning(complete_reply)) == (None, True)
    assert extract_answer(complete_reply) == "Yes"
    assert not ends_unopened_reasoning(complete_reply)


@pytest.mark.parametrize("closes", [closes for _, _, closes in FORMATS if closes])
def test_reasoning_that_the_template_opened(closes):
    reply = f"Rents have no wings.{closes}Yes"
    assert ends_unopened_reasoning(reply)
    assert ends_reasoning(reply)
    assert extract_answer(reply) == "Yes"


@pytest.mark.parametrize(
    ("prompt", "marker"),
    [
        ("<|im_start|>assistant\n<think>\n", "<think>"),
        ("<|im_start|>assistant\n<think>\n\n</think>\n\n", None),
        ("Reason in <think> </think> tags.\nAssistant: <think>", "<think>"),
        ("Draft in [THINK]your thoughts[/THINK].[INST]Is it?[/INST]", None),
        ("Valid channels: analysis, commentary, final.<|end|><|start|>assistant", None),
        ("<|turn>system\n<|think|><turn|>\n<|turn>model\n", None),
        ("<|turn>model\n<|channel>thought\n<channel|>", None),
    ],
)
def test_prompts(prompt, marker):
    assert find_open_reasoning(prompt) == marker


@pytest.mark.parametrize(
    "reply",
    [
        "Analysis: the verb is literal. No.",
        "Analysis\nThe verb is literal.",
        "analysis, study, review",
        "analysis",
        "Thought is a river.",
        "Thought\nThe verb is literal.",
        "thought\nidea\nnotion",
        "thought",
        "finally, last, final",
    ],
)
def test_ordinary_words_are_no_channel(reply):
    assert extract_answer(reply) == reply
    assert find_open_reasoning(reply) is None
    assert not ends_reasoning(reply)


@pytest.mark.parametrize("reply", ["<|channel|>final<|message|>No", "finalNo", "thought\nNo"])
def test_an_answer_with_no_reasoning_before_it(reply):
    assert extract_answer(reply) == "No"
    assert not ends_unopened_reasoning(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "<think>I could write <reasoning>this</reasoning> Yes, or",
        "<think>No.</think>Yes<think>Or rather",
        "<|channel|>analysis<|message|>Yes.<|end|><|start|>assistant",
        "thought\nIt may be.Yes, or it may not.No",
    ],
)
def test_reasoning_with_no_sure_end_leaves_nothing(reply):
    assert extract_answer(reply) == ""


def test_an_answer_before_its_reasoning():
    assert extract_answer("No\n<reasoning>Yes would need wings.</reasoning>") == "No"
