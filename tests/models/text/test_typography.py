import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_models.text.grammar import is_content_word
from metaphor_models.text.rendering import clean_words, render_sentence
from metaphor_models.text.splitting import split_sentences, split_words

CLEAN = "Dr. Ng didn't stifle the well-known café's 3.5% rise. \"Why?\" she asked."
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}


def render_text(text):
    return [render_sentence([word.text for word in words])[0] for words in split_sentences(text)]


@pytest.mark.parametrize(
    ("typeset", "clean"),
    [
        ("Costs bal-\nlooned.", "Costs ballooned."),
        ("Costs bal- \r\n  looned.", "Costs ballooned."),
        ("Costs bal\u2010\nlooned.", "Costs ballooned."),
        ("Costs bal\u00ad\nlooned.", "Costs ballooned."),
        ("Costs bal¬\nlooned.", "Costs ballooned."),
        ("Costs bal- looned.", "Costs ballooned."),
        ("Costs bal-\n\n\flooned.", "Costs ballooned."),
        ("COSTS BAL-\nLOONED.", "Costs ballooned."),
        ("They re-\ncover in-\nto May.", "They recover into May."),
        ("It was sti-\nﬂed by Zbig-\nniew.", "It was stifled by Zbigniew."),
        ("A long-\nterm, anti-\nSoviet 1990-\n95 plan", "A long-term, anti-Soviet 1990-95 plan"),
        ("her mother-in-\nlaw", "her mother-in-law"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("It ended -\nbadly.", "It ended - badly."),
        ("We cou-\nldn't.", "We couldn't."),
        ("𝐁𝐨𝐥𝐝 words donʼt oﬀend.", "Bold words don't offend."),
        ("One\n\u200b\nTwo", "One\n\nTwo"),
        (f"\x1b[1;31m{CLEAN}\x1b[0m", CLEAN),
        (CLEAN.translate(FULL_WIDTH), CLEAN),
        (unicodedata.normalize("NFD", CLEAN), CLEAN),
    ],
)
def test_typeset_text_is_read_as_clean_text(typeset, clean):
    assert render_text(typeset) == render_text(clean)


@given(
    st.dictionaries(st.integers(0, len(CLEAN) - 1), st.sampled_from("\u200b\u200d\u2060\ufeff\x02"))
)
def test_invisible_characters_are_ignored_at_any_index(inserted):
    text = "".join(inserted.get(index, "") + character for index, character in enumerate(CLEAN))
    assert render_text(text) == render_text(CLEAN)


@pytest.mark.parametrize(
    ("marked_up", "clean"),
    [
        ("A dull plot<br /><br />It <I>sank</I>.", "A dull plot\n\nIt sank."),
        ("<p>One</p><p class='x'>It <a href=\"/a b\" id=c>sank</a>.</p>", "One\n\nIt sank."),
        ("&quot;Ann &amp; Bob don&#39;t&nbsp;sink.&quot; So.", '"Ann & Bob don\'t sink." So.'),
        ("The caf&eacute; of AT&amp;T &#x2013; it sank", "The café of AT&T – it sank"),
    ],
)
def test_html_markup_is_not_words(marked_up, clean):
    assert render_text(marked_up) == render_text(clean)
    assert all(marked_up[word.start : word.end] == word.text for word in split_words(marked_up))


def test_character_references_are_counted_as_their_characters():
    words = split_words("Caf&eacute; &amp; bar &lt; R&D; &nosuch; x")
    expected = ["Caf&eacute;", "bar", "R&D", "nosuch", "x"]
    assert [word.text for word in words if not word.is_punctuation] == expected


def test_angle_brackets_around_other_text_are_kept():
    assert "".join(word.text for word in split_words("a <b and c> <name>")) == "a<bandc><name>"


def test_broken_word_has_offsets_into_original_text():
    text = "\ufeffIt ﬁz\u00adzled\u200b in-\nto smo-\r\nke."
    words = list(split_words(text))
    assert [text[word.start : word.end] for word in words[1:4]] == [
        "ﬁz\u00adzled",
        "in-\nto",
        "smo-\r\nke",
    ]
    assert clean_words([word.text for word in words]) == ["It", "fizzled", "into", "smoke", "."]
    assert not is_content_word(words[2].text)


@pytest.mark.parametrize("recase", [str.upper, str.title])
@pytest.mark.parametrize(
    "text",
    [
        "Costs balloon as Paris wavers",
        "Why I can't stomach a long-term truce.",
        "Mr Brown hammered Bill Clinton in the 1990s.",
        "Vrbata was unbundling it.",
    ],
)
def test_upper_and_title_case_are_truecased(text, recase):
    assert render_text(recase(text)) == render_text(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Storm Batters the Coast of Spain", "Storm batters the coast of Spain"),
        ("Costs Soared.", "Costs soared."),
        ("Talks Stall as US and WHO Dither", "Talks stall as US and WHO dither"),
        ("NASA WOOS THE US", "NASA woos the US"),
        ("The plan was SUNK by them.", "The plan was sunk by them."),
        ("IT ALL CRUMBLED when he left.", "It all crumbled when he left."),
    ],
)
def test_headlines_and_emphasis_are_truecased_except_acronyms(text, expected):
    assert render_text(text) == [f" {expected}"]


@pytest.mark.parametrize(
    "text",
    [
        "The White House met the Red Cross.",
        "The US, the WHO and NATO spent ½ of it…",
        "Ask Bill.",
        "It was Stone.",
        "no capitals in london",
    ],
)
def test_sentence_case_is_unchanged(text):
    assert render_text(text) == [f" {text}"]


@given(st.lists(st.text(max_size=5) | st.sampled_from(["US", "ß", "İ", "STORM", "Bill", "N'T"])))
def test_cleaning_preserves_word_count(words):
    text, spans = render_sentence(words)
    assert len(clean_words(words)) == len(spans) == len(words)
    assert all(0 <= start <= end <= len(text) for start, end in spans)


def test_detector_scores_ignore_typography(detector):
    texts = ["Ann devoured the poem.", "Ann de-\nvoured the poem.", "ANN DE\u00adVOURED THE POEM."]
    (clean,), (broken,), (capitals,) = detector.predict(texts)
    assert (broken.word, broken.start, broken.end) == ("de-\nvoured", 4, 14)
    assert (capitals.word, capitals.start, capitals.end) == ("DE\u00adVOURED", 4, 13)
    assert broken.score == capitals.score == clean.score


def test_reading_text_imports_no_model_library():
    code = (
        "import sys; from metaphor_models.text import grammar, splitting;"
        "list(splitting.split_sentences('COSTS BAL-\\nLOONED.'));"
        "assert not {'torch', 'transformers', 'numpy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
