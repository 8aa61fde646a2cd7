import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphor_tasks import parse_yes_no


@pytest.mark.parametrize(
    "reply",
    [
        "yes",
        " Yes.",
        "**Yes**",
        "__YES__",
        "Yes, it does. No literal reading fits.",
        "Sure! Yes, the sentence has one.",
        "Answer: Yes",
        "**Answer:** **Yes**",
        "### Answer\n\nYes",
        "No doubt about it: yes.",
        "No one could read it literally, so the answer is yes.",
        "No, at first sight. But prices cannot fly.\n\nFinal answer: yes",
        "No. Wait, prices cannot fly. So, yes.",
        "The verb is figurative.\n\n$\\boxed{\\text{Yes}}$",
        '{"answer": "yes", "reason": "no wings"}',
        '```json\n{"reason": "no, prices have no wings", "contains_metaphor": true}\n```',
        "<think>No. No, hmm.\n\nThe answer is no?</think>\nYes",
        "no, wait</think>Yes",
        "<answer>yes</answer>",
        "Does the following sentence contain a metaphor? Answer yes or no. Yes.",
        "Question: Is it a metaphor? Answer yes or no.\nSentence: No, prices soared.\nAnswer: Yes",
        "Yes\nSentence: The cat sat.\nAnswer: No",
        'The sentence "No, the prices soared again" contains a metaphor.',
        "The word is not used literally.",
        "It is a metaphor.",
        "Metaphorical",
        "## Step 1\nPrices cannot fly.\n\nThe final answer is: $\\boxed{Yes}$",
        "**Yes.** It is conventional. If you mean a vivid one, then the answer is no.",
        'Yes.\n\n- "soared": metaphorical - yes\n- "spring": metaphorical - no',
        " Yes\n\nQuestion 2: Does it contain a simile?\nAnswer: No",
        "True",
        "Yes. That is my final answer.",
        "Yes\nQuestion: And the next?\nFinal answer: No",
    ],
)
def test_yes(reply):
    assert parse_yes_no(reply) is True


@pytest.mark.parametrize(
    "reply",
    [
        "no",
        "No.",
        "*No*, it is literal.",
        "No it does not.",
        "No - all literal",
        "No metaphor here.",
        "No.\n\nIf you count dead metaphors, the answer would be yes.",
        "<|channel|>analysis<|message|>Yes?<|end|><|channel|>final<|message|>No",
        "The word is used in its literal sense.",
        "The answer is “no”.",
        "Yes or no? No.",
        "Answer (yes/no): no",
        "Yes, it looks odd. Still, my final answer is no.",
        "I would say no.",
        '{"is_metaphor": false}',
        "<think>yes yes yes</think> No",
        "The sentence does not contain a metaphor.",
        "The sentence doesn’t contain any metaphors. A metaphor is a comparison.",
        'In "Yes, she said to him", every word is used literally.',
        "There is no metaphor in the sentence.",
    ],
)
def test_no(reply):
    assert parse_yes_no(reply) is False


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "",
        " \n",
        "<think>The answer is yes, I think, but",
        "<think>Yes.</think>",
        "Does the following sentence contain a metaphor? Answer yes or no.",
        "I'm sorry, but I can't help with that.",
        "No, I cannot help with that request.",
        "I cannot tell whether it contains a metaphor.",
        "I have no idea.",
        "No idea.",
        "Yes and no.",
        "The user asks if it contains a metaphor. A metaphor is not literally true. The",
        "The word is often used metaphorically, but here it",
        "Yesterday nobody noticed.",
        "Let me think. If yes, then the verb",
        "A metaphor is a figure of speech that",
        "soared",
    ],
)
def test_no_answer(reply):
    assert parse_yes_no(reply) is None


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("This isn't a plain report but a metaphor for growth.", True),
        ("It is not a metaphor but a literal description.", False),
        ("That is a simile, not a metaphor.", False),
        ("The verb is used figuratively rather than literally.", True),
        ("The verb is used literally rather than figuratively.", False),
        ("It is anything but literal.", True),
        ("Rents have no wings and the verb is a metaphor.", True),
        ("Although it looks like it is a metaphor, the phrase is literal.", False),
        ("It is tempting to say yes, but the verb is literal.", False),
        ("Is the verb literal? No. It is a metaphor.", True),
        ("Literal: yes\nMetaphorical: no", False),
        ("Is it literal? Yes.", None),
        ("It would be literal for a kite.", None),
        ("True, the verb is vivid, but it is literal.", False),
        ("It is neither literal nor metaphorical.", None),
    ],
)
def test_contrast(reply, answer):
    assert parse_yes_no(reply) is answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Without a doubt it is a metaphor.", True),
        ("No question this is literal.", False),
        ("One cannot deny that it is figurative.", True),
        ("The sentence is not without metaphor.", True),
        ("It is not only a metaphor but a cliché.", True),
        ("The use is non-literal.", True),
        ("I don't think that it is being used as a metaphor.", False),
        ("None of the words are used metaphorically.", False),
        ("It would be wrong to say it is a metaphor.", False),
        ("It fails to be a metaphor.", False),
        ("It is not a very fresh metaphor.", None),
        ("It takes no expert to see that it is a metaphor.", None),
        ("That is literally impossible.", None),
        ("I would not say yes.", None),
    ],
)
def test_the_reach_of_a_negation(reply, answer):
    assert parse_yes_no(reply) is answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("No she really is swimming.", False),
        ("No I think not.", False),
        ("No bird is involved, so the verb is figurative.", True),
        ("No wonder you ask.", None),
    ],
)
def test_no_without_a_comma(reply, answer):
    assert parse_yes_no(reply) is answer


@pytest.mark.parametrize(
    "reply",
    [
        "Yes, it looks odd, but the answer is no.",
        "No, the verb is used metaphorically.",
        "Yes. Wait, the verb is literal.",
        'Word by word:\n- "rent": no\n- "soared": yes',
        "Yes? Let me look at the verb",
    ],
)
def test_both_answers_are_none(reply):
    assert parse_yes_no(reply) is None


@settings(derandomize=True, max_examples=150)
@given(
    answer=st.booleans(),
    form=st.sampled_from(
        [
            "{word}",
            "{word}, I think",
            "The answer is {word}",
            "Final answer: {word}",
            "It is {kind}",
        ]
    ),
    afterthought=st.sampled_from(
        [
            ". If it were about a kite, the answer would be {word}.",
            ". Had it been a kite, the final answer would be {word}.",
            ". The answer is {word} only if a kite is meant.",
            ", but if a kite is meant it is {kind}.",
            " (otherwise it is {kind}).",
            ". Suppose a kite is meant. Then the answer is {word}.",
            ". In another context it is {kind}.",
            ". Some would say {word}.",
            ". It is not {kind}.",
        ]
    ),
)
def test_an_afterthought_changes_no_answer(answer, form, afterthought):
    statement = {
        True: {"word": "yes", "kind": "a metaphor"},
        False: {"word": "no", "kind": "literal"},
    }
    reply = form.format(**statement[answer]) + afterthought.format(**statement[not answer])
    assert parse_yes_no(reply) is answer
