import pytest

from metaphor_tasks.parsers.sentence import parse_sentence


@pytest.mark.parametrize(
    ("reply", "sentence"),
    [
        (" The bus was slow.", "The bus was slow."),
        ("The bus was slow", "The bus was slow"),
        ('Sure! Here is the literal sentence:\n\n"The bus was **slow**."', "The bus was slow."),
        ("Literal meaning: The bus was slow. A snail is slow.", "The bus was slow."),
        ("Sentence: The bus was slow.", "The bus was slow."),
        ("Sentence: The bus was **a snail**.\nAnswer: The bus was slow.", "The bus was slow."),
        ("The bus was slow.\nSentence: The sun was a lamp.", "The bus was slow."),
        ('{"sentence": "The bus was slow."}', "The bus was slow."),
        ("<think>Snails.</think>The bus was slow.", "The bus was slow."),
        ("I can't help loving it.", "I can't help loving it."),
        ("**Rewritten Sentence**\n\nThe bus was slow.", "The bus was slow."),
        ("Here is the rewritten sentence.\n\nThe bus was slow.", "The bus was slow."),
        ("Original: The bus was a snail.\nLiteral: The bus was slow.", "The bus was slow."),
        ("I can't fulfill this request.", None),
        ("I cannot rewrite this sentence, as it is offensive.", None),
        ("", None),
        ("...", None),
        ("<think>The bus was slow.", None),
        ("Here is the sentence:", None),
        ("The bus was very", None),
        ('"The bus was slow', None),
        ("The bus was slow and " * 30 + "slow", None),
        ("I'm sorry, but I can't do that.", None),
    ],
)
def test_sentence(reply, sentence):
    assert parse_sentence(reply) == sentence


@pytest.mark.parametrize(
    "sentence",
    [
        "She saluted Capt. Reed at dawn.",
        "It was Leeds vs. York again.",
        "We left at 9 a.m. Monday.",
        "The U.S. Navy paid $5 for it.",
        "The sentence was harsh: ten years.",
        "The meaning was plain: Tom had lost.",
        "Her answer: silence.",
        "His final answer is wrong.",
    ],
)
def test_stops_and_colons_inside_a_sentence(sentence):
    assert parse_sentence(sentence) == sentence
    assert parse_sentence(f"The sentence means: {sentence} That is all.") == sentence


@pytest.mark.parametrize(
    ("reply", "is_complete"),
    [
        ("She is taller than her sister is", True),
        ("Nobody knew where it was", True),
        ("The clerk was hard to deal with", True),
        ("The fault was his", True),
        ("Everyone admired her", True),
        ("The queue at the bank was", False),
        ("The dog slept beside their", False),
        ("She put the key into his", False),
        ("The hall was full of", False),
    ],
)
def test_a_reply_with_no_full_stop(reply, is_complete):
    assert parse_sentence(reply) == (reply if is_complete else None)
