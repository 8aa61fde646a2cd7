import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_tasks.perturb import Mention, substitute_word


def substitute_and_mark(marked, word):
    before, old, after = marked.split("**")
    return substitute_word(Mention(before + old + after, old, len(before)), word).mark_word()


@pytest.mark.parametrize(
    ("marked", "word", "expected"),
    [
        ("It was an **icy** look.", "frost", "It was a **frost** look."),
        ("It was a **cold** look.", "iciness", "It was an **iciness** look."),
        ("A **cold** look.", "iciness", "An **iciness** look."),
        ("‘An **icy** look.’", "frost", "‘A **frost** look.’"),
        ("It was a ‘**cold**’ look.", "iciness", "It was an ‘**iciness**’ look."),
        ("an **able** cook", "useful", "a **useful** cook"),
        ("an **able** cook", "unity", "a **unity** cook"),
        ("an **able** cook", "euphoria", "a **euphoria** cook"),
        ("a **bad** cook", "unimportant", "an **unimportant** cook"),
        ("a **bad** cook", "urgency", "an **urgency** cook"),
        ("a **bad** cook", "utterance", "an **utterance** cook"),
        ("a **bad** cook", "honesty", "an **honesty** cook"),
        ("Plan A **sank** fast.", "erosion", "Plan A **erosion** fast."),
        ("The sofa **sank** fast.", "erosion", "The sofa **erosion** fast."),
        ("a very **cold** look", "iciness", "a very **iciness** look"),
    ],
)
def test_the_article_suits_the_new_word(marked, word, expected):
    assert substitute_and_mark(marked, word) == expected


@given(st.text("aAn .‘"), st.text("aeuhnt", min_size=1))
def test_the_mention_points_at_the_new_word(before, word):
    new = substitute_word(Mention(f"{before}old one", "old", len(before)), word)
    assert new.sentence[new.start :] == f"{word} one"
