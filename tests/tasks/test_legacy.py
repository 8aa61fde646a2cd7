"""The version 1 parsers inherit from today's, so each rule that they override is pinned here."""

import pytest

from metaphor_tasks.legacy import build_legacy_probe
from metaphor_tasks.probes.spatial import Spatial
from metaphor_tasks.probes.substitutes import Imagination, Paraphrase


def assert_only_version1_gives(expected, probe_class, *arguments):
    assert build_legacy_probe(probe_class, 1).parse(*arguments) == expected
    assert probe_class.parse(*arguments) != expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("a) rose\nb) grew", []),
        ("Rose. Grew. Swelled.", ["rose"]),
        ("rose, grew, and so on", ["rose", "grew", "so on"]),
        ("Try some, e.g. rose, grew", []),
        ("rose\ngrew\nAvoid: flew, sank", ["rose", "grew", "flew", "sank"]),
        ("I, here, rose", []),
        ("Sure thing! rose, grew", []),
        ("Final answer rose, grew", ["rose", "grew"]),
        ("\\emph{rose}, grew", []),
        ("rose।, grew", []),
        ("बढ़ा, उठा", []),
        ("rose, grew, went, came, one two three four, five six seven eight", []),
        ("as high as hills, rose, grew", ["hills", "rose", "grew"]),
    ],
)
def test_lists_of_words(reply, expected):
    assert_only_version1_gives(expected, Imagination, reply)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Output: The bus was late.", "Output: The bus was late."),
        ("It went to Prof. Lee today.", "It went to Prof."),
        ("The bus was late and full of", "The bus was late and full of"),
        ("It was as old as the house is", None),
        ("Could you please provide the sentence?", "Could you please provide the sentence?"),
        ("Here is my response.\nThe bus was late.", "Here is my response."),
    ],
)
def test_sentences(reply, expected):
    assert_only_version1_gives(expected, Spatial, reply)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('Not "flew" but "rose".', "flew"),
        ('I like "flew", but the answer is rose.', "flew"),
        ("flew -> rose", None),
    ],
)
def test_substitutes(reply, expected):
    assert_only_version1_gives(expected, Paraphrase, reply, "soared", "The rent soared.")
