import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_models.text.splitting import split_sentences, split_words
from metaphor_models.text.typography import mask_markup


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I don't, it's can't won’t", "I do n't , it 's ca n't wo n’t"),
        ("‘Well’ “so” 'no' dogs' I'd've", "‘ Well ’ “ so ” ' no ' dogs ' I 'd 've"),
        ("cannot gonna let's o'clock", "can not gon na let's o'clock"),
        ("a laid-back £6.5m deal—45% (1,200)", "a laid-back £6.5m deal — 45% ( 1,200 )"),
        ("e.g. Dr. J. Smith...so", "e.g. Dr. J. Smith ... so"),
        ("cafe\u0301 at https://example.org/a?b=1.", "cafe\u0301 at https://example.org/a?b=1 ."),
        (
            "Ask j.r_lee+x@mail.example.org, (a.b@c-d.uk).",
            "Ask j.r_lee+x@mail.example.org , ( a.b@c-d.uk ) .",
        ),
        (
            "@storm_chaser's post, by @ann@example.org.",
            "@storm_chaser 's post , by @ann@example.org .",
        ),
        ("3 @ £2, 4 @5, me@home", "3 @ £2 , 4 @ 5 , me @ home"),
        ("It soar[s] in [1998], [t]hen H₂O 2*3", "It soar [ s ] in [ 1998 ] , [ t ] hen H₂O 2 * 3"),
    ],
)
def test_words_are_split_as_in_vua(text, words):
    assert [word.text for word in split_words(text)] == words.split()


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rained.", " We left!", " Why?!", " no idea"],
        ['"Why?" she asked.', ' "Go."', " Mr. Lee went."],
        ["A title", "\n\nA line\nwraps.", "\r\nNext\r\nline", "\r\n\r\nEnd"],
        ["Zeta Corp. bought the No. 3 mill for approx. ten pounds.", " It shut."],
        ["ZETA CORP. BUYS THE NO. 3 MILL.", " Zeta Co. Buys the Mill.", " U.S. To Act"],
        ["See Ch. 2, Fig. A1 and Vol. II (pp. 3 ff.) of Jan. 5.", " Lt. Col. Green agreed."],
        ["Calif. voters and the mgmt. team fear E. coli, flu, etc. and so on."],
        ["A Ph.D. student met J. A. Lee at St. Mark's at 3 p.m. on the U.S. Army base."],
        [
            "They sold Zeta Ltd.",
            " Prices fell in the U.S.",
            " The rest held.",
            " Try plan B.",
            " We did.",
        ],
        ["I said no.", " Ann ate a fig.", " It is art.", " So did I.", " Bob left."],
        ["it rained.", " we met bob.", " he left."],
        ["Costs Balloon Again", "\nThe mill said so on\nMonday."],
        ["A LINE IN CAPITALS\nGOES ON.", " The Prime Minister of\nSpain left."],
    ],
)
def test_sentences_end_at_terminators_and_blank_lines(sentences):
    text = "".join(sentences)
    actual = [text[words[0].start : words[-1].end] for words in split_sentences(text)]
    assert actual == [sentence.strip() for sentence in sentences]


def test_ambiguous_abbreviation_keeps_period_only_before_number():
    words = [word.text for word in split_words("See art. 5 on art.")]
    assert words == ["See", "art.", "5", "on", "art", "."]


@given(st.text() | st.text("antsAİﬁＡ'’.-,1[]²@ \n\"?\u00ad\u200b\u0301"))
def test_offsets_are_exact_and_no_letter_is_dropped(text):
    words = [word for sentence in split_sentences(text) for word in sentence]
    assert all(word.text and text[word.start : word.end] == word.text for word in words)
    assert all(first.end <= second.start for first, second in pairwise(words))
    joined = "".join(word.text for word in words)
    assert [*filter(str.isalnum, joined)] == [*filter(str.isalnum, mask_markup(text))]
    assert words == list(split_words(text))


@pytest.mark.parametrize(
    "unit",
    [
        *("a", "a.", "a.a1", "a-", "'s", "n't", "www.", "\n ", "1,", "a-\n", "\u00ad", "A\n"),
        *("a_", "a@", "[1,", "²"),
    ],
)
def test_a_long_run_without_spaces_takes_linear_time(unit):
    text = "x " + unit * (60_000 // len(unit)) + "y"
    start = time.process_time()
    assert list(split_sentences(text))[-1][-1].end == len(text)
    assert time.process_time() - start < 3
