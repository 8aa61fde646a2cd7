import pytest

from metaphor_tasks.parsers.substitute import parse_substitute


@pytest.mark.parametrize(
    ("reply", "word"),
    [
        (" Rose.", "rose"),
        ("**rose**", "rose"),
        ("Answer: rose", "rose"),
        ('{"word": "rose"}', "rose"),
        ('The word "soared" could be replaced with "rose".', "rose"),
        ("Here, a good literal word is rose.", "rose"),
        ("Prices **rose** all through the spring.", "rose"),
        ("rose\n\nThis keeps the meaning of the sentence.", "rose"),
        ("**Rose**\n\nExplanation:\n1. **Meaning**: it went up", "rose"),
        ("In this context, **rose** fits best.", "rose"),
        ('The word "soar" means to go up, so the answer is "rose".', "rose"),
        ("The rent rose last spring.", "rose"),
        ("soared", "soared"),
        ("I cannot say what that would mean.", None),
    ],
)
def test_substitute(reply, word):
    assert parse_substitute(reply, "soared", "The rent soared last spring.") == word


@pytest.mark.parametrize(
    "reply",
    [
        'Not "flew" but "rose".',
        'Instead of "flew", I suggest "rose".',
        '"Flew" would not do; "rose" is better.',
        '"Flew" is also a metaphor. The answer is rose.',
        'It can mean "glided", but here the answer is "rose".',
        'The answer is "rose". If it were a kite, the answer would be "flew".',
    ],
)
def test_words_named_on_the_way_are_not_the_offer(reply):
    assert parse_substitute(reply, "soared", "The rent soared last spring.") == "rose"
