"""The sentences here are model-written."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_tasks import parse_candidates
from metaphor_tasks.data.corpora.munch import read_words
from metaphor_tasks.parsers.choice import parse_choice
from metaphor_tasks.parsers.sentence import parse_sentence
from metaphor_tasks.parsers.substitute import parse_substitute

HINDI = {"A": "मेज़ बड़ी है।", "B": "मेज़ बड़ी नहीं है।"}


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("उत्तर: B", "B"),
        ("सही उत्तर B है।", "B"),
        ("A सही है", "A"),
        ("उत्तर A नहीं है।", None),
        ("B. मेज़ बड़ी नहीं है।", "B"),
        ("मेज़ बड़ी नहीं है", "B"),
        ("मे\u095b ब\u095cी है।", "A"),
        ("मेज़ बड़ा है।", None),
        ("ಸರಿಯಾದ ಉತ್ತರ B ಆಗಿದೆ.", "B"),
        ("Jawabannya B, bukan A.", "B"),
        ("Bukan A.", None),
        ("Kì í ṣe A.", None),
    ],
)
def test_a_choice(reply, label):
    assert parse_choice(reply, HINDI) == label


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Jawabannya adalah A karena mejanya lebar, berbeda dengan B.", "A"),
        ("Jawabannya bukan A, melainkan B.", "B"),
        ("Jawaban yang paling tepat adalah: (B) Mejanya kecil.", "B"),
        ("A benar, B salah.", "A"),
        ("Chaguo B ni sahihi.", "B"),
        ("Ìdáhùn ni B nítorí pé ó kéré, yàtọ̀ sí A.", "B"),
        ("उत्तर B है क्योंकि वह छोटी है, न कि A।", "B"),
        ("A ಸರಿಯಲ್ಲ, B ಸರಿ.", "B"),
        ("La respuesta es B.", "B"),
        ("Jawaban yang salah adalah A.", None),
        ("A. Tidak tepat.", None),
        ("Jibu si A.", None),
        ("A सही नहीं है।", None),
        ("गलत उत्तर A है।", None),
        ("ऐसा नहीं कि मेज़ बड़ी है।", None),
        ("ಆಯ್ಕೆ A: ತಪ್ಪು.", None),
        ("Nicht A.", None),
        ("A ist richtig, anders als B.", None),
        ("Vastaus on B koska se on pieni, toisin kuin A.", None),
    ],
)
def test_a_rejected_option_never_wins(reply, label):
    assert parse_choice(reply, HINDI) == label


@given(
    st.sampled_from([("क", "ािीुेोंँ"), ("ಕ", "ಾಿೀುೆೊೋಂ"), ("ẹ", "\u0300\u0301\u0304")]),
    st.sampled_from(["NFC", "NFD"]),
    st.data(),
)
def test_options_that_differ_in_one_mark(script, form, data):
    letter, marks = script
    endings = data.draw(st.permutations([*marks, ""]))
    options = {label: f"{letter * 5}{endings[index]}." for index, label in enumerate("AB")}
    for label, text in options.items():
        assert parse_choice(unicodedata.normalize(form, text), options) == label
    assert parse_choice(f"{letter * 5}{endings[2]}.", options) is None


def test_words_and_sentences():
    assert parse_candidates("किताब, पानी, ಮನೆಯ, ọ̀rẹ́") == ["किताब", "पानी", "ಮನೆಯ", "ọ̀rẹ́"]
    assert parse_substitute("गुस्सैल।", "आग", "वह आग है") == "गुस्सैल"
    assert parse_sentence("पानी गरम है। यह सही है।") == "पानी गरम है।"
    assert parse_sentence("ನೀರು ಬಿಸಿ. ಅದು ಸರಿ.") == "ನೀರು ಬಿಸಿ."


def test_a_users_word_does_not_end_at_a_mark(tmp_path):
    (path := tmp_path / "a.csv").write_text("sentence,word\nकमी अब कम है,कम\n", "utf-8")
    assert read_words(path)[0]["start"] == len("कमी अब ")
