import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphor_tasks.legacy import parse_choice_version2
from metaphor_tasks.parsers.choice import parse_choice

MEANINGS = {
    "A": "The soup was hot.",
    "B": "The soup was cold.",
    "C": "It was not hot.",
    "D": "Icy.",
}
VERDICTS = {"A": "rose", "B": "flew", "both": "both", "neither": "neither"}


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("B", "B"),
        ("b.", "B"),
        ("(C)", "C"),
        ("**A**", "A"),
        ("A. The soup was hot.", "A"),
        ("Option D fits.", "D"),
        ("A metaphor like this one suggests cold, so I choose B.", "B"),
        ("A is wrong, as is C. The answer is B.", "B"),
        ("The correct answer is:\n\nC. It was not hot.", "C"),
        ('{"answer": "D"}', "D"),
        ("<think>A</think>B", "B"),
        ("the soup was cold", "B"),
        ("It means that the soup was cold, I think", "B"),
        ("Option A is incorrect because ice is cold. Therefore, B.", "B"),
        ("The final answer is: $\\boxed{B}$", "B"),
        (" B\n\nQuestion 2: What does it mean?\nAnswer: A", "B"),
        ("A or B", None),
        ("A. The soup was hot.\nB. The soup was cold.", None),
        ("A bowl of something", None),
        ("E", None),
        (None, None),
    ],
)
def test_choice(reply, label):
    assert parse_choice(reply, MEANINGS) == label


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Both.", "both"),
        ("Both A and B work.", "both"),
        ("A and B", "both"),
        ("Neither A nor B.", "neither"),
        ("The answer is neither.", "neither"),
        ("flew", "B"),
        ("Both options change the meaning, so neither works.", "neither"),
        ("Option A works. Option B also works. Therefore, both.", "both"),
        ("A and B are both incorrect.", "neither"),
        ("Answer A, B, both or neither.", None),
    ],
)
def test_choice_with_word_labels(reply, label):
    assert parse_choice(reply, VERDICTS) == label


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("It isn't C.", None),
        ("I wouldn't go with (D).", None),
        ("The wrong answer is A.", None),
        ("It does not mean that the soup was hot.", None),
        ("Option A says that the soup", None),
        ("Anything but C.", None),
        ("The least likely is D.", None),
        ("A would be right for lava.", None),
        ("The answer is not A, it's B.", "B"),
        ("Not A, but B.", "B"),
        ("B rather than A.", "B"),
        ("(A) is wrong; (B) fits.", "B"),
        ("A: incorrect\nB: correct\nC: incorrect", "B"),
        ("A) The soup was hot. This is wrong.\nB) The soup was cold. This is correct.", "B"),
        ("A, C and D do not fit, which leaves B.", "B"),
        ("A. The soup was hot.\n\nThe others:\nB. It is the opposite.\nC. Also wrong.", "A"),
        ("At first I thought A. Wait, ice is cold, so B.", "B"),
        ("The answer is A. The answer is B.", None),
        ("A. The soup was cold.", None),
    ],
)
def test_rejected_and_conflicting_options(reply, label):
    assert parse_choice(reply, MEANINGS) == label


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Answer: c", "C"),
        ("the answer is a.", "A"),
        ("I pick option d", "D"),
        ("The answer is a bit unclear.", None),
        ("Answer: A cold soup is meant, so B.", "B"),
    ],
)
def test_small_letters_and_the_article(reply, label):
    assert parse_choice(reply, MEANINGS) == label


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("A works. B also works.", "both"),
        ("A does not fit, and B does not fit.", "neither"),
        ("A is wrong, and so is B.", "neither"),
        ("Both are wrong.", "neither"),
        ("None of the above.", "neither"),
        ("Not both: only A.", "A"),
        ("Both are verbs of motion, but only B fits.", "B"),
        ("Neither option changes the meaning.", None),
    ],
)
def test_both_and_neither_in_other_words(reply, label):
    assert parse_choice(reply, VERDICTS) == label


@settings(derandomize=True, max_examples=200)
@given(
    labels=st.permutations("ABCD"),
    form=st.sampled_from(
        ["{0}", "({0}) {1}", "The answer is {0}", "I choose {0}", "{0} is correct", "Answer: {1}"]
    ),
    afterthought=st.sampled_from(
        [
            ". {0}) is incorrect.",
            ".\n\nOption {0} does not fit.",
            ", not {0}.",
            ". Ruled out: ({0}).",
            ". I would not pick {0}.",
            '. "{1}" is wrong.',
            ". Were it lava, the answer would be {0}.",
            ". The answer would be {0} if it said lava.",
            ". With lava, the answer would be {0}.",
            ". One might say {0}.",
        ]
    ),
)
def test_an_afterthought_changes_no_choice(labels, form, afterthought):
    (expected, text), other = ((label, MEANINGS[label].rstrip(".")) for label in labels[:2])
    assert (
        parse_choice(form.format(expected, text) + afterthought.format(*other), MEANINGS)
        == expected
    )


ROADS = {"A": "The road was empty.", "B": "The road was empty at noon, but not at night."}


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("(B) The road was empty at noon, but not at ni", "B"),
        ("(B) The road was empty", "B"),
        ("B) The road was empty at midday, though never after dark.", "B"),
        ("(A) The road was empty all day long.", "A"),
        ("(A) Nobody drove there, if you ask me", "A"),
        ("(B) Not empty at night", "B"),
        ("b) it was busy later", "B"),
        ("B The road was empty at no", "B"),
        ("Answer: (B) Not empty, once it got dark", "B"),
        ("(B) It filled up, not (A).", "B"),
        ("(B) It filled up.\n\nOption A is wrong.", "B"),
        ("(A) It was quiet. Wait, no: B.", "B"),
        ("(B) The road was empty.", None),
        ("A. The road was empty at noon, but not at night.", None),
        ("A. The road was empty at no", None),
        ("(A) It was quiet\n(B) It filled up", None),
        ("A) It was quiet B) It filled up", None),
        ("A) It was quiet, which is wrong.", None),
        ("A) It was quiet - no", None),
        ("A) The road was empty can't be it", None),
        ("(A) Not likely", None),
        ("(A) Doesn't make sense", None),
        ("(A) suggests calm, while", None),
        ("Ruled out: (A) It was quiet", None),
    ],
)
def test_a_letter_and_then_words(reply, label):
    assert parse_choice(reply, ROADS) == label


@settings(max_examples=300)
@given(
    texts=st.permutations(
        [
            "If it rains, nobody comes.",
            "Not one guest is wrong.",
            "A plan B was never needed.",
            "No, the answer is out of reach!",
            "is it too late?",
        ]
    ),
    label=st.sampled_from("ABCD"),
    heading=st.sampled_from(["{}. ", "({}) ", "{}) ", "{}: ", "**{}.** ", "Answer: ({}) "]),
    length=st.integers(1, 40),
    more=st.sampled_from(["", " that day.", ", not ever", " unless it snows."]),
)
def test_an_option_may_be_cut_or_extended(texts, label, heading, length, more):
    options = dict(zip("ABCD", texts, strict=False))
    text = options[label][:-1] + more if more else options[label][:length]
    assert parse_choice(heading.format(label) + text, options) == label


def test_version_2_reads_as_it_did():
    replies = ["(B) It filled up.", "(B) They say the road was empty", "Jibu si A.", "B"]
    assert [parse_choice_version2(reply, ROADS) for reply in replies] == [None, "A", "A", "B"]
