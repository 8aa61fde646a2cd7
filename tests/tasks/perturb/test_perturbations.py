import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_tasks.perturb import Mention, perturb_sentence

REORDERINGS = ["random", "beginning", "middle", "end"]


def parse_marked_sentence(marked):
    before, word, after = marked.split("**")
    return Mention(before + word + after, word, len(before))


@pytest.mark.parametrize(
    ("marked", "kind", "expected"),
    [
        ("The rent **soared** last May.", "beginning", "**soared** The rent last May."),
        ("The rent **soared** last May.", "end", "The rent last May **soared**."),
        ("Rent **soared**, and we left.", "end", "Rent, and we left **soared**."),
        ("It rose, **soared**, and fell.", "end", "It rose, and fell **soared**."),
        ("**Cold**, she turned away.", "end", "she turned away **Cold**."),
        ("‘It was a **storm**!’", "beginning", "‘**storm** It was a!’"),
        ("A real (**storm**) came.", "beginning", "(**storm**) A real came."),
        ("A rock-**solid** plan won.", "end", "A plan won rock-**solid**."),
        ("It **shot up** by £1,200.50.", "end", "It by £1,200.50 **shot up**."),
        # These two pin the seeding: a change here changes the tasks' data.
        ("The rent **soared** last May.", "middle", "The **soared** rent last May."),
        ("The rent **soared** last May.", "random", "May The **soared** last rent."),
    ],
)
def test_examples(marked, kind, expected):
    assert perturb_sentence(parse_marked_sentence(marked), kind, "seed").mark_word() == expected


@pytest.mark.parametrize(
    ("marked", "kind"),
    [
        ("**Cold** words hurt.", "beginning"),
        ("Prices **soared**.", "end"),
        ("Prices **soared** today.", "middle"),
        ("**Brilliant**!", "random"),
        ("**go** go go", "random"),
        ("go **go** now", "beginning"),
        ("Prices **soared**.", "pos"),
    ],
)
def test_what_cannot_change_is_left_out(marked, kind):
    assert perturb_sentence(parse_marked_sentence(marked), kind, "seed") is None


@pytest.mark.parametrize(
    ("marked", "expected"),
    [("**Cold** words", "Chill words"), ("SO **COLD**", "SO CHILL"), ("so **cold**", "so chill")],
)
def test_a_substitute_is_capitalised_like_the_word(marked, expected):
    assert (
        perturb_sentence(parse_marked_sentence(marked), "pos", "seed", "chill").sentence == expected
    )


def test_middle_uses_every_inner_place_but_the_original():
    moved = [
        perturb_sentence(parse_marked_sentence("a b **c** d e f"), "middle", str(seed))
        for seed in range(50)
    ]
    assert {result.sentence.split().index("c") for result in moved} == {1, 3, 4}


def test_a_twin_is_shuffled_like_its_metaphor():
    metaphor = parse_marked_sentence("The rent **soared** again last May.")
    twin = perturb_sentence(metaphor.replace_word("rose"), "random", "seed")
    assert twin == perturb_sentence(metaphor, "random", "seed").replace_word("rose")


@given(st.data(), st.text(alphabet="abS1 ,.-'‘’()—\"", min_size=1), st.sampled_from(REORDERINGS))
def test_words_are_kept_and_the_mention_is_tracked(data, text, kind):
    sentence = f"{text} z"
    word = data.draw(st.sampled_from(list(re.finditer(r"\w+", sentence))))
    result = perturb_sentence(Mention(sentence, word[0], word.start()), kind, "seed")
    if result is not None:
        assert result.sentence != sentence
        assert sorted(re.findall(r"\w+", result.sentence)) == sorted(re.findall(r"\w+", sentence))
        assert result.sentence[result.start : result.end] == word[0]
