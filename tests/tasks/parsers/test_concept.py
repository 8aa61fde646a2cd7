import random

import pytest

from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.parsers.choice import parse_concept

CONCEPTS = ["War", "Game", "Light", "Movement", "Upward Movement", "Plant", "A God"]
PICKS = [
    "{}",
    "Answer: {}",
    '{} is the source of the word in bold. It is borrowed from "Old Norse".',
    'The source of the word is "{}." This is because the word is old.',
    'It borrows from the concept "{}" in the list, and sheds no light, or it plays a game.',
    'It is "Conflict," but that is not listed. The closest concept is **{}** in this case.',
]
NO_PICKS = [
    'It does not come from the concept "{}" in the list.',
    '"{}" is wrong here.',
    'If it said something else, "{}" would be the source of the word.',
    'Is "{}" the source of the word?',
    'One might say "{}" in the first place.',
    '"{}" is the source. Wait, I cannot tell.',
    'It is from "{} Theory" in general.',
    "<think>{} is the source of the word",
]


@pytest.mark.parametrize("concept", CONCEPTS)
@pytest.mark.parametrize("reply", PICKS)
def test_a_concept_is_read_past_its_explanation(reply, concept):
    assert parse_concept(reply.format(concept), CONCEPTS) == concept


@pytest.mark.parametrize("concept", CONCEPTS)
@pytest.mark.parametrize("reply", NO_PICKS)
def test_a_concept_that_is_not_asserted_is_not_read(reply, concept):
    assert parse_concept(reply.format(concept), CONCEPTS) is None


def test_a_hedge_between_two_concepts_is_unparsed():
    draw = random.Random(0)
    for _ in range(40):
        first, second = draw.sample(CONCEPTS, 2)
        reply = draw.choice(PICKS).format(f"{first} or {second}")
        assert parse_concept(reply, CONCEPTS) is None, reply


@pytest.mark.parametrize("reply", [None, "", 'The source is "Victory," which is not listed.'])
def test_a_reply_without_a_listed_concept_is_unparsed(reply):
    assert parse_concept(reply, CONCEPTS) is None


def test_an_earlier_version_keeps_its_parser():
    old, new = (read_task("metaphor_source", TaskOptions(), version).probe for version in (1, 2))
    doc, replies = {"concepts": CONCEPTS}, ["war", "Game is the source of the word in bold."]
    assert old.answers(doc, replies) == ["War", None]
    assert new.answers(doc, replies) == ["War", "Game"]
