import pytest

from metaphor_tasks import parse_candidates


@pytest.mark.parametrize(
    "reply",
    [
        "rose, climbed, went up",
        "Rose, Climbed, rose, and went up.",
        "rose; climbed; went up",
        "### Literal Substitutes\nrose, climbed, went up",
        "Certainly.\n\n**Literal words**\n\nrose, climbed, went up\n\nNote: some, too, vary.",
        "| # | Word |\n|---|---|\n| 1 | rose |\n| 2 | climbed |\n| 3 | went up |",
        "1. The rent **rose** again.\n2. The rent **climbed** again.\n3. It **went up** again.",
        "rose\nclimbed\nwent up",
        "1. rose\n2. climbed\n3. went up",
        "1) Rose 2) Climbed 3) Went up",
        "1. rose, 2. climbed, 3. went up",
        "**1. Rose**\n**2. Climbed**\n**3. Went up**",
        "- rose\n* climbed\n• went up",
        "Sure! Here are some words:\n\n1. **Rose** – got higher\n2. **Climbed**: grew, slowly\n"
        "3. Went up (informal)\n\nLet me know if you need more!",
        "1. Rose\n   - as in prices\n2. Climbed\n   - steadily\n3. Went up",
        "Here are the words: rose, climbed (slowly, steadily), went up. I hope this helps.",
        "Sure, here you go.\n\nrose, climbed, went up\n\nThese all fit the sentence well.",
        "Some literal substitutes are rose, climbed or went up.",
        '"rose", "climbed", "went up"',
        "['rose', 'climbed', 'went up']",
        '["rose", "climbed", "went up"]',
        '```json\n{"words": ["Rose", "climbed", "went up"]}\n```',
        '[{"word": "rose", "gloss": "x"}, {"word": "climbed"}, {"word": "went up"}]',
        '["rose", "climbed", "went up", "incre',
        "rose: got higher\nclimbed: grew slowly\nwent up: became more",
        "<think>1. flew\n2. glided</think>rose, climbed, went up",
        "rose, climbed, went up\nQuestion: List more.\nAnswer: flew, glided",
    ],
)
def test_lists(reply):
    assert parse_candidates(reply) == ["rose", "climbed", "went up"]


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "",
        "<think>rose, climbed",
        "I'm sorry, I can't help with that.",
        "Sorry, I cannot.",
        "Here are twenty words:",
        "The word is used in a figurative way, which makes the sentence vivid.",
        "1.\n2.\n3.",
    ],
)
def test_no_list(reply):
    assert parse_candidates(reply) == []


@pytest.mark.parametrize(
    "reply",
    ["- **Motion:** rose, grew\n- **Size:** swelled", "1. x → rose\n2. x → grew\n3. x → swelled"],
)
def test_words_under_labels(reply):
    assert parse_candidates(reply) == ["rose", "grew", "swelled"]


def test_list_keeps_hyphens_and_accents():
    assert parse_candidates("1. well-known\n2. naïve - simple") == ["well-known", "naïve"]


@pytest.mark.parametrize("separator", [", ", "\n", "; "])
@pytest.mark.parametrize(
    "words",
    [
        ["near", "here", "by"],
        ["here", "there", "about"],
        ["sure", "here", "so"],
        ["we", "i", "one"],
        ["in", "on", "at", "to"],
        ["but", "and", "or"],
        ["as well as", "too", "also"],
        ["sadly", "unfortunately", "alas"],
        ["thought", "idea", "analysis"],
    ],
)
def test_short_and_function_words(words, separator):
    assert parse_candidates(separator.join(words)) == words


@pytest.mark.parametrize(
    "reply",
    [
        "Any verb of growth, e.g. rose, grew",
        "rose, grew, and so on",
        "rose, grew\nAvoid: flew, glided",
        r"$\boxed{\text{rose, grew}}$",
    ],
)
def test_talk_around_a_list(reply):
    assert parse_candidates(reply) == ["rose", "grew"]


@pytest.mark.parametrize("lead", ["", "Here they are: ", "Some good ones are "])
@pytest.mark.parametrize("padding", [1, 3, 16])
def test_a_list_that_trails_off_into_long_phrases(lead, padding):
    words = ["rose", "grew", "went up", "climbed"]
    reply = lead + ", ".join([*words, *["shot through the roof"] * padding, "swelled"])
    assert parse_candidates(reply) == [*words, "swelled"]


def test_prose_that_opens_with_short_clauses_is_no_list():
    reply = "Well, yes, of course, the word is figurative here, so nothing would quite replace it."
    assert parse_candidates(reply) == []
