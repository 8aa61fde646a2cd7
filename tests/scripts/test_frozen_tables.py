"""The rules that choose controls and substitutes, on invented sentences."""

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_tasks.data.corpora.vua import detokenize_words
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.sources import FROZEN
from metaphor_tasks.errors import MetaphorError
from scripts.frozen_tables.__main__ import build_tables
from scripts.frozen_tables.controls import (
    MAX_USE_COUNT,
    find_content_words,
    match_controls,
    select_sentence_controls,
    select_word_controls,
)
from scripts.frozen_tables.corpus import (
    MunchItem,
    Token,
    VuaSentence,
    align_words,
    is_complete_sentence,
    is_plainly_literal,
    load_twins,
)
from scripts.frozen_tables.substitutes import CORRECTIONS, Substitutes, is_same_family
from scripts.frozen_tables.wordnet import WordNet

TAGS = {"N": "NOUN", "V": "VERB", "J": "ADJ", "R": "ADV", "": "DET"}


def make_sentence(tagged, genre="news", end="."):
    """Words with a tag after a slash. `*` marks a metaphor."""
    tokens, text = [], ""
    for entry in tagged.split():
        word, _, tag = entry.lstrip("*").partition("/")
        tokens.append(Token(word, len(text), entry.startswith("*"), TAGS[tag]))
        text += f"{word} "
    metaphors = sum(token.metaphor for token in tokens)
    return VuaSentence(f"{genre} {tagged}", text.strip() + end, genre, tuple(tokens), metaphors)


def make_item(tagged, item_id="item"):
    sentence = make_sentence(tagged)
    return MunchItem(
        item_id, sentence, next(token for token in sentence.tokens if token.metaphor), ("ruined",)
    )


@pytest.fixture(scope="module")
def wordnet():
    try:
        return WordNet()
    except MetaphorError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def substitutes(wordnet):
    return Substitutes(wordnet)


def test_tokens_become_prose():
    tokens = "‘ The owls ' nest is n't ( yet ) a .22 , is it ? ’ Bo 's £3 ."
    assert detokenize_words(tokens.split()) == "‘The owls' nest isn't (yet) a .22, is it?’ Bo's £3."


def test_align_survives_contractions_false_starts_and_garbled_punctuation():
    text = "‘Owls don't fl fly,’ Bo said."
    words = ["?", "Owls", "do", "n't", "fly", ",", "?", "Bo", "said", "."]
    actual = [f"{text[a:b]}={words[i]}" for (a, b), i in align_words(text, words).items()]
    assert actual == ["Owls=Owls", "do=do", "n=n't", "t=n't", "fly=fly", "Bo=Bo", "said=said"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a ‘moon’, twice", True),
        ("a half-moon", False),
        ("a moon-lit pond", False),
        ("the moon's rim", False),
        ("a honeymoon", False),
    ],
)
def test_whole_words(text, expected):
    moon = Token("moon", text.index("moon"), False, "NOUN")
    assert VuaSentence("", text, "news", (moon,)).is_standalone_word(moon) is expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (make_sentence("The owl/N ate/V well/R"), True),
        (make_sentence("The owl/N ate/V well/R", "conversation", end=""), True),
        (make_sentence("The owl/N ate/V well/R", end=""), False),
        (make_sentence("Owls/N ate/V well/R"), False),
        (make_sentence("The old/J grey/J owl/N"), False),
        (make_sentence("The owl/N ate/V [formula]"), False),
        (make_sentence("Er the the owl/N ate/V well/R"), False),
    ],
)
def test_fragments_are_not_whole(sentence, expected):
    assert is_complete_sentence(sentence) is expected


@pytest.mark.parametrize(
    ("tagged", "literal"),
    [
        ("They find/V owls/N", True),
        ("They *find/V owls/N", False),
        ("They find/V out", False),
        ("They take/V it over", False),
        ("Of course/N they do", False),
    ],
)
def test_phrasal_verbs_and_set_phrases_are_no_controls(tagged, literal):
    sentence = make_sentence(tagged)
    assert is_plainly_literal(sentence, sentence.tokens[1]) is literal


def test_only_content_words_take_a_perturbation():
    sentence = make_sentence("Mina/N has/V not/R eaten/V her/J tulips/N so/R")
    assert [token.text for token in find_content_words(sentence)] == ["eaten", "tulips"]


def test_a_word_control_is_the_same_word_and_like_its_item():
    metaphor = make_item("The rent/N *rose/V last May")
    unfit = [
        "A red/J rose/N grew/V there",
        "The fees/N *rose/V last May",
        "Rose/V the kite/N did so",
    ]
    fit = [
        make_sentence("The kite/N rose/V last May", "fiction"),
        make_sentence("The kite/N rose/V above all of the old roofs"),
        make_sentence("The kite/N rose/V last night"),
    ]
    assert list(select_word_controls([metaphor], list(map(make_sentence, unfit)))) == []
    for count in (1, 2, 3):
        ((_, control, word),) = select_word_controls([metaphor], fit[:count])
        assert (control, word.text) == (fit[count - 1], "rose")


def test_a_word_control_serves_again_only_where_it_must():
    items = [make_item(f"The rent/N *rose/V in year{n}", f"item-{n}") for n in range(7)]
    controls = [
        make_sentence("The kite/N rose/V last night"),
        make_sentence("A moth/N rose/V so", "fiction"),
    ]
    assert len({control for _, control, _ in select_word_controls(items[:2], controls)}) == 2
    assert len(list(select_word_controls(items, controls))) == 2 * MAX_USE_COUNT


def test_a_sentence_control_has_no_metaphor_and_the_items_genre_and_length():
    items = [make_item(f"The rent/N *soared/V in year{n}", f"item-{n}") for n in range(2)]
    fit = make_sentence("The old/J farmer/N sold/V the cow/N")
    unfit = [
        make_sentence("The farmer/N sold/V the cow/N", "fiction"),
        make_sentence("The farmer/N *milked/V the bank/N"),
        make_sentence("The old/J farmer/N sold/V the cow/N at the fair/N"),
        make_sentence("The farmer/N sold/V it"),
    ]
    ((_, control, word),) = select_sentence_controls(items, [*unfit, fit], lambda _: False)
    assert (control, word.text) == (fit, "sold")


@given(st.lists(st.lists(st.none() | st.integers(0, 9), min_size=3, max_size=3), max_size=4))
def test_a_matching_uses_each_once_and_leaves_no_pair_open(costs):
    items = [make_item("*x", str(row)) for row in range(len(costs))]
    actual = list(
        match_controls(items, {str(n): n for n in range(3)}, lambda i, c: costs[int(i.id)][c])
    )
    rows, columns = {int(entry.id) for entry, _ in actual}, {control for _, control in actual}
    assert len(rows) == len(columns) == len(actual)
    assert all(costs[int(entry.id)][control] is not None for entry, control in actual)
    left = [costs[r][c] for r in {*range(len(costs))} - rows for c in {0, 1, 2} - columns]
    assert set(left) <= {None}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", r"Missing: \['one'\]"),
        ("one\t\ntwo\t\n", r"Not eligible: \['two'\]"),
        ("one\t\none\t\n", "once"),
        ("one\twrecked\n", "not among its paraphrases"),
    ],
)
def test_unsound_twins_are_refused(tmp_path, rows, message):
    path = tmp_path / "twins.tsv"
    path.write_text(f"id\ttwin\n{rows}", encoding="utf-8")
    with pytest.raises(MetaphorError, match=message):
        load_twins([make_item("*sank/V", "one"), make_item("*sank/V *deep/R", "two")], path)


def test_missing_wordnet_names_the_download(tmp_path, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    with pytest.raises(MetaphorError, match=r"python -m nltk\.downloader wordnet2021"):
        build_tables(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_same_family():
    assert is_same_family("decide", "decision")
    assert is_same_family("dark", "darkness")
    assert not is_same_family("consider", "condition")
    assert not is_same_family("world", "worldwide")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("word", "pos", "expected"),
    [
        ("Destroyed", "VERB", "destruction"),
        ("darker", "ADJ", "darkness"),
        ("symptoms", "NOUN", "symptomatic"),
        ("probably", "ADV", "probable"),
        ("hard", "ADJ", "hardness"),
        ("catch", "VERB", ""),
        ("foot", "VERB", ""),
        ("destroyed", None, ""),
        ("under", "ADP", ""),
        ("blorfed", "VERB", ""),
    ],
)
def test_a_substitute_is_of_the_words_family_and_names_no_doer(substitutes, word, pos, expected):
    assert substitutes.find(word, pos) == expected


def test_each_correction_is_in_wordnet_under_another_part_of_speech(wordnet):
    rows = [row.cells for row in read_table(CORRECTIONS, ["word"]) if row.text("substitute")]
    unknown = [
        row["substitute"]
        for row in rows
        if not any(
            n for pos, n in wordnet.count_uses(row["substitute"]).items() if pos != row["pos"]
        )
    ]
    assert unknown == ["sectoral", "situational"]  # Adjectives that it lacks.


@pytest.mark.slow
def test_a_rebuild_gives_the_shipped_tables(wordnet, public_data, tmp_path, monkeypatch):
    monkeypatch.setattr("scripts.frozen_tables.__main__.WordNet", lambda: wordnet)
    build_tables(tmp_path, public_data)
    built = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(built) == 4
    assert [name for name in built if built[name] != (FROZEN / name).read_bytes()] == []
