import pytest

from metaphor_models.text.splitting import split_sentences
from metaphor_models.text.typography import mask_markup

MARKS = ["²", "¹²", "¹,³", "†", "[1]", "[12][3]", "[1, 4–6]", "[^2]", " [7]", "[note 2]"]
AFTER_A_STOP = ["[a]", "[1][b]", "[citation needed]", "*"]


def split_text(text):
    return [[word.text for word in words] for words in split_sentences(text)]


@pytest.mark.parametrize("mark", MARKS)
def test_mark_is_excluded_from_preceding_word(mark):
    text = "The bank{0} sank{0}, and rents{0}\nsoared{0}. We left."
    assert split_text(text.format(mark)) == split_text(text.format(""))


@pytest.mark.parametrize("mark", MARKS + AFTER_A_STOP)
def test_sentence_ends_before_mark(mark):
    text = 'It sank.{0} "Why?"{0} They sold Zeta Ltd.{0} The rest held.{0}'
    assert len(split_text(text.format(mark))) == 4
    assert split_text(text.format(mark)) == split_text(text.format(""))


def test_leading_note_number_is_excluded_from_first_word():
    assert split_text("¹Rents soared.") == [["Rents", "soared", "."]]


@pytest.mark.parametrize(
    "text", ["[1] Lee, A.", "It soar[s].", "So...[a] fall", "in [1998]", "It fell.[He left]", "a*"]
)
def test_other_brackets_and_asterisks_are_preserved(text):
    assert mask_markup(text) == text
