import pytest

from metaphor_models.text.rendering import render_sentence


@pytest.mark.parametrize(
    ("split", "prose"),
    [
        ("I do n’t know , ( yet ) .", " I don't know, (yet)."),
        ("‘ Go , ’ she said", ' "Go," she said'),
        ('He said “ no ” and " yes " too', ' He said "no" and "yes" too'),
        ("the dogs ’ bowls", " the dogs' bowls"),
    ],
)
def test_words_are_rendered_as_prose(split, prose):
    text, spans = render_sentence(split.split())
    assert text == prose
    assert [end - start for start, end in spans] == [len(word) for word in split.split()]
