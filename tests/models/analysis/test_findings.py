"""The sentences, the page, the figures and the methods of a study."""

import random
import re
from pathlib import Path

import pandas as pd
import pytest

from metaphor_models.analysis.tags import Tags
from metaphor_tasks.errors import MetaphorError

WAR_FINDING = 'Blue has fewer metaphors with source "War" (attack 100%)'
FILLER = " The rest of this text has some more words that are plain."


def write_corpus(write_tags, red, blue):
    texts = [("Red", red)] * 8 + [("Blue", blue)] * 8
    return write_tags([("a", text + FILLER, {"party": party}) for party, text in texts], "jsonl")


@pytest.fixture(scope="module")
def war_tags(write_tags):
    red = "He [attacked] and [attacked], and she [attacks]. It [marches] [in]."
    return write_corpus(write_tags, red, "He came and went, and she came. It [marches] [in].")


def test_a_real_difference_is_stated_with_its_lemmas(run_command, war_tags):
    output = run_command("stats", war_tags, "--by", "source", "--compare", "party")
    assert f"{WAR_FINDING} than Red: 0.00 against 136.36" in output
    assert "Overall, Blue has 136.4 fewer of these metaphors" in output
    assert 'source "Journey"' not in output
    assert "(unknown)" not in output
    assert "Metaphors with no source: 50% in Blue, 20% in Red." in output


def test_groups_that_differ_in_unknown_domains_get_a_warning(run_command, write_tags, caplog):
    labelled, unlabelled = "It [marches] and [marches] [in].", "It is [in] and [in] and [in]."
    run_command(
        "stats",
        write_corpus(write_tags, labelled, labelled),
        "--by",
        "source",
        "--compare",
        "party",
    )
    assert not caplog.text
    options = "--by source --compare party -o page.html -o methods.txt"
    run_command("stats", write_corpus(write_tags, labelled, unlabelled), *options.split())
    warning = "differ in the share of metaphors with no source"
    headline = Path("page.html").read_text("utf-8").partition('<p class="finding">')[0]
    assert all(
        warning in text for text in (caplog.text, headline, Path("methods.txt").read_text("utf-8"))
    )


def build_random_tags(rng, speaker_count, speech_count):
    """Each speaker has habits of their own, and `party` is unrelated to them."""
    documents, metaphors = [], []
    for speaker in range(speaker_count):
        weights = [rng.expovariate(1) / rank for rank in range(1, 9)]
        party = rng.random() < 0.5 if speaker > 3 else speaker % 2 == 0
        for _ in range(speech_count):
            number, word_count = len(documents) + 1, rng.randrange(300, 1500)
            documents.append((number, word_count, str(speaker), str(party)))
            metaphors += [
                (number, word) for word in rng.choices("abcdefgh", weights, k=word_count // 20)
            ]
    documents = pd.DataFrame(documents, columns=["document_number", "words", "speaker", "party"])
    metaphors = pd.DataFrame(metaphors, columns=["document_number", "word"]).assign(verdict="yes")
    return Tags(documents.assign(file="tags.csv"), metaphors, metaphors)


def test_habits_of_speakers_are_not_attributed_to_their_party():
    rng = random.Random(0)
    corpora = [build_random_tags(rng, 11, 6) for _ in range(6)]
    by_speaker, by_document = (
        sum(tags.compare_groups("party", "word", **options).p_holm.min() < 0.05 for tags in corpora)
        for options in ({}, {"cluster_by": "document"})
    )
    assert by_speaker <= 1 < 4 <= by_document


def test_the_tests_name_their_unit(run_command, write_tags):
    columns = [{"party": party, "Author": party + str(n % 3)} for party in "AB" for n in range(6)]
    tags = write_tags([("a", "Go [in] now.", cells) for cells in columns], "jsonl")
    assert "has author (6) as the unit" in run_command(
        "stats", tags, "--compare", "party", "-o", "m.txt"
    )
    assert "test was the author (6 in all)" in Path("m.txt").read_text("utf-8")
    for options in (["party", "--cluster-by", "document"], ["author"]):
        assert "has documents as the unit" in run_command("stats", tags, "--compare", *options)


@pytest.mark.parametrize(
    ("authors", "expected"),
    [
        (["Ann", "", "", ""], "test was the document (4 in all)."),
        (
            ["Ann", "Ann", "Bob", ""],
            "author (3 in all). A document with no author was its own unit.",
        ),
    ],
)
def test_documents_without_an_author_are_their_own_units(
    run_command, write_tags, authors, expected
):
    tags = write_tags([("a", "Go [in] now.", {"author": name}) for name in authors], "jsonl")
    run_command("stats", tags, "-o", "m.txt")
    assert expected in Path("m.txt").read_text("utf-8")


def test_period_error_names_the_value_that_is_not_a_time(run_command, write_tags):
    tags = write_tags([("a", "Go [in].", {"year": year}) for year in ("1970", "soon")], "jsonl")
    with pytest.raises(MetaphorError, match="`year` has 'soon'"):
        run_command("stats", tags, "--by", "year", "--period", "10")


def test_rare_rows_are_not_tested_or_drawn(run_command, war_tags):
    options = [
        "stats",
        war_tags,
        "--by",
        "word",
        "--compare",
        "party",
        "--overwrite",
        "-o",
        "f.svg",
    ]
    output = run_command(*options)
    assert "1 row(s) with under 10 metaphors are not tested" in output
    assert "attacks" not in output + Path("f.svg").read_text("utf-8")
    assert ">attacked<" in Path("f.svg").read_text("utf-8")
    assert 'fewer metaphors with word "attacks" than' in run_command(*options, "--min-count", 8)


def test_each_group_has_its_own_lemmas(read_output, write_tags):
    tags = write_corpus(write_tags, "He [attacked] it.", "He [wrestles] it.")
    (row,) = read_output("stats", tags, "--by", "source_group", "--compare", "party")
    assert (row["lemmas"], row["versus_lemmas"]) == ("wrestle 100%", "attack 100%")


def test_chinese_group_names_are_drawn_or_a_font_is_named(run_command, write_tags, caplog):
    tags = write_tags([("a", "Go [in].", {"party": name}) for name in ("民主", "共和")], "jsonl")
    run_command("stats", tags, "--compare", "party", "-o", "f.png", "-o", "f.svg")
    has_fallback = re.search(r"'DejaVu Sans', '[^>]*>民主", Path("f.svg").read_text("utf-8"))
    assert bool(has_fallback) != ("Noto Sans CJK" in caplog.text)


def test_the_page_opens_with_its_finding_and_fits_a_phone(run_command, war_tags, page):
    run_command("stats", war_tags, "--by", "source", "--compare", "party", "-o", "out.html")
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(Path("out.html").resolve().as_uri())
    assert page.locator(".finding").first.inner_text().startswith(WAR_FINDING)
    count_overflows = "each => each.filter(box => box.scrollWidth > box.clientWidth).length"
    assert page.locator("html, .table, td").evaluate_all(count_overflows) == 0


def test_figures_are_files_and_say_what_they_leave_out(run_command, war_tags):
    outputs = [word for suffix in ("pdf", "png", "svg") for word in ("-o", f"figure.{suffix}")]
    assert "the 1 of 3 that come first" in run_command("stats", war_tags, "--top", 1, *outputs)
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
    assert ">attack<" in Path("figure.svg").read_text("utf-8")
    assert "LineCollection" in Path("figure.svg").read_text("utf-8")  # The intervals.


def test_a_study_of_no_metaphors_still_has_a_page(run_command, war_tags):
    run_command(
        "stats", war_tags, "--source", "heat", "--by", "source", "--by", "target", "-o", "a.html"
    )
    assert '"finding">0 metaphors in 16 documents' in Path("a.html").read_text("utf-8")
    assert "too few documents or metaphors" in run_command(
        "stats", war_tags, "--source", "heat", "--compare", "party", "-o", "b.html"
    )


def test_the_methods_say_what_was_done_and_cite_only_that(run_command, war_tags):
    Path("codes.csv").write_text("lemma,action\nin,exclude\n")
    options = "--by source --pos verb --min-score 0.8 --where party=* --codebook codes.csv"
    run_command("stats", war_tags, *options.split(), "--compare", "party", "-o", "compared.txt")
    run_command("stats", war_tags, "-o", "plain.txt")
    compared, plain = (Path(f"{name}.txt").read_text("utf-8") for name in ("compared", "plain"))
    for phrase in (
        "16 documents and 352 words, chosen so that party is *.",
        "detector:base@1111111111",
        "words were left out where the lemma was in.",
        "40 metaphors whose pos was verb and whose score was at least 0.8, by source.",
        "\nRayson, P.",
        "not checked",
        "sentences that a language model wrote or labelled",
        "no metaphor flags",
    ):
        assert phrase in compared
    assert "Rayson" not in plain
    assert "codebook" not in plain


@pytest.mark.parametrize(("selection", "count"), [("--source heat", 0), ("--lemma in", 16)])
def test_a_table_without_rows_can_be_crossed_and_compared(run_command, war_tags, selection, count):
    options = f"{selection} --by lemma --by mapping --compare party -o page.html"
    assert f"{count} metaphors in 16 documents" in run_command("stats", war_tags, *options.split())
