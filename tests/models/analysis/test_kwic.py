import random
import re
from pathlib import Path

import pytest

from metaphor_tasks.errors import MetaphorError

RELEASED = Path(__file__).parents[1] / "released"


def test_the_words_line_up(run_command, speeches):
    assert run_command("kwic", speeches, "--lemma", "Attack", "--width", 16).splitlines() == [
        "           They [attacked] us and  left/a.txt: ARGUMENT is WAR",
        "attacked us and [attacked] it.     left/a.txt: ARGUMENT is WAR",
        "            She [attacks] the pla  right/c.txt: ARGUMENT is WAR",
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--target money --target argument --limit 3", "us it in"),
        ("--word in --sort left", "debt June May"),
        ("--min-score 0.9 --sort right", "in it the us"),
        ("--sort novelty --limit 2", "in the"),
        ("--min-novelty 0.15 --sort word", "the in"),
        ("--source journey", ""),
    ],
)
def test_lines_are_chosen_and_sorted(run_command, speeches, options, expected):
    after = re.findall(r"\] (\w+)", run_command("kwic", speeches, *options.split()))
    assert after == expected.split()


def test_a_random_sample_is_the_same_each_time(run_command, speeches):
    first, second = (
        run_command("kwic", speeches, "--sort", "random", "--limit", 4) for _ in range(2)
    )
    assert first == second != run_command("kwic", speeches, "--limit", 4)
    assert set(first.splitlines()) < set(run_command("kwic", speeches).splitlines())


@pytest.mark.parametrize("output_format", ["csv", "jsonl"])
def test_csv_has_every_field_and_no_formulas(read_output, write_tags, output_format):
    text = "=Far\r\naway, nations are [drowning] -ish."
    tags = write_tags([("a", text, {"source": "TV"})], output_format)
    row, other = read_output(
        "kwic", tags, write_tags([("b", "Go [in].", {"year": 1997})], output_format)
    )
    assert list(row.values())[:11] == [
        *("a", "'=Far\r\naway, nations are", "drowning", "'-ish.", "drown", "VERB", "Water"),
        *("Money", "0.6", "0.95", "24"),
    ]
    names = ("source_confidence", "targets", "topic_lemma", "topic_start", "input_source", "year")
    assert [row[name] for name in names] == ["0.9", "Money 0.8", "nation", "12", "TV", ""]
    assert other["year"] == "1997"


FIGHT = "It began. Dogs attack cats. Then he [attacked] the plan. They were attacking us. It ended."


@pytest.mark.parametrize("output_format", ["jsonl", "review"])
def test_literal_uses_stand_beside_the_metaphors_with_their_shares(
    run_command, write_tags, output_format
):
    tags = write_tags([("a", FIGHT)], output_format)
    assert run_command("kwic", tags, "--word", "attack*", "--literal", "--width", 10).splitlines()[
        :3
    ] == [
        "     Dogs (attack) ca  a: literal",
        "  Then he [attacked]   a: ARGUMENT is WAR",
        "They were (attacking)  a: literal",
    ]
    assert run_command("kwic", tags, "--lemma", "attack", "--literal", "--limit", 1).splitlines()[
        1:
    ] == ["attack: 1 of 3 uses are metaphors (33%), and 2 are literal (67%)."]


@pytest.mark.parametrize("output_format", ["jsonl", "review"])
def test_context_goes_beyond_the_sentence(read_output, write_tags, rewrite_csv, output_format):
    tags = write_tags([("a", FIGHT), ("b", "One. Two.")], output_format)
    if output_format == "review":
        rewrite_csv(tags, random.Random(0).shuffle)
    (row,) = read_output("kwic", tags, "--context", 1)
    assert row["left"] == "Dogs attack cats. Then he"
    assert row["right"] == "the plan. They were attacking us."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--context 1", "Tag to .jsonl"),
        ("--literal --word attack", "Tag to .jsonl"),
        ("--literal --word attack --source war", "--literal needs --word or --lemma"),
        ("--source Jorney --limit 1", "Did you mean `Journey`"),
    ],
)
def test_what_cannot_be_shown_is_explained(run_command, write_tags, options, message):
    with pytest.raises(MetaphorError, match=message):
        run_command("kwic", write_tags([("a", FIGHT)], "csv"), *options.split())


@pytest.mark.parametrize("name", ["tags.csv", "tags.jsonl"])
def test_the_releases_output(run_command, name):
    lines = run_command("kwic", RELEASED / name, "--target", "verse", "--width", 20)
    assert lines.strip() == "Di [devoured] the poem,   c: VERSE is FOOD"
    with pytest.raises(MetaphorError, match="have no novelty"):
        run_command("kwic", RELEASED / name, "--min-novelty", 0, "-o", "out.txt")
    assert not list(Path().iterdir())
