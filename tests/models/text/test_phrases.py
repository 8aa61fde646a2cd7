import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_models import Metaphor
from metaphor_models.metaphor import join_phrases
from metaphor_models.text.splitting import split_words


def build_metaphors(text, words):
    return [Metaphor(*word, 0.9, text) for word in split_words(text) if word.text in words.split()]


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("She turned the tables.", "turned tables", ["turned the tables"]),
        ("He trots out a tired line.", "trots", ["trots out"]),
        ("He trots out a tired line.", "trots out tired line", ["trots out a tired line"]),
        ("It sank in this mess.", "sank in this mess", ["sank", "in", "this", "mess"]),
        ("It sank, dragging us.", "sank dragging", ["sank", "dragging"]),
        ("Prices soar\n\nUp north", "soar", ["soar"]),
        ("She lost the", "lost", ["lost"]),
        ("Nothing", "", []),
    ],
)
def test_adjacent_content_words_and_particles_are_joined(text, words, expected):
    assert [
        metaphor.word for metaphor in join_phrases(text, build_metaphors(text, words))
    ] == expected


def test_phrase_has_fields_of_top_content_word_and_max_novelty():
    text = "blew up bridges"
    parts = [
        Metaphor("blew", 0, 4, 0.8, text, lemma="blow", novelty=0.1, source="War"),
        Metaphor("up", 5, 7, 0.99, text, lemma="up"),
        Metaphor("bridges", 8, 15, 0.7, text, lemma="bridge", novelty=0.4),
    ]
    assert join_phrases(text, parts) == [
        Metaphor(text, 0, 15, 0.8, text, lemma="blow", novelty=0.4, source="War")
    ]


@given(st.lists(st.sampled_from(["hit", "wall", "the", "up", "back", "in", "us", ".", "\n\n"])))
def test_spans_are_ordered_and_cover_each_word_once(words):
    text = " ".join(words)
    single_words = build_metaphors(text, "hit wall in back")
    spans = join_phrases(text, single_words)
    assert all(text[span.start : span.end] == span.word for span in spans)
    assert all(
        sum(s.start <= metaphor.start < s.end for s in spans) == 1 for metaphor in single_words
    )
    assert spans == sorted(spans, key=lambda span: span.start)
