import random
import subprocess
import sys
from base64 import b64decode
from math import log, log2
from pathlib import Path

import pytest

from metaphor_models import load_tags
from metaphor_models.writers.formats import select_version_fields
from metaphor_tasks.errors import MetaphorError

UNCOMPARED_COLUMNS = ("low", "high", "lemmas", "versus_lemmas")
RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture
def read_cells(read_output):
    """Return a function that reads the cells of the CSV of `stats`, but no intervals or lemmas."""

    def read_cells(*arguments):
        rows = read_output("stats", *arguments)
        cells = [[c for n, c in row.items() if n not in UNCOMPARED_COLUMNS] for row in rows]
        return [[float(c) if c.lstrip("-")[:1].isdigit() else c for c in row] for row in cells]

    return read_cells


def test_the_table_has_counts_rates_and_documents(run_command, speeches):
    assert run_command("stats", speeches, "--top", 1).splitlines()[:-2] == [
        "7 metaphors in 4 documents and 25 words: 280.00 per 1,000. The first 1 of 2 rows:",
        "",
        "lemma      metaphors    per 1,000    documents",
        "-------  -----------  -----------  -----------",
        "attack             3       120.00            2",
        "",
        "Function words.",
        "",
        "lemma      metaphors    per 1,000    documents",
        "-------  -----------  -----------  -----------",
        "in                 3       120.00            3",
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--by pos", [["VERB", 4, 160, 2, 25], ["ADP", 3, 120, 3, 25]]),
        ("--by source_group --target-group economy", [["(unknown)", 1, 40, 1, 25]]),
        ("--by mapping --pos verb --min-novelty 0.5", [["MONEY is WATER", 1, 40, 1, 25]]),
        ("--by Source --min-score 0.9", [["War", 3, 120, 2, 25], ["Water", 1, 40, 1, 25]]),
        ("--by word --source war --where party=blue", [["attacks", 1, 100, 1, 10]]),
        ("--by party --lemma attack", [["Red", 2, 2000 / 15, 2, 15], ["Blue", 1, 100, 2, 10]]),
        ("--by input_source --content-only", [["TV", 4, 160, 4, 25]]),
        (
            "--by document --where folder=left",
            [["left/a.txt", 4, 4000 / 11, 1, 11], ["left/b.txt", 0, 0, 1, 4]],
        ),
    ],
)
def test_what_can_be_counted_and_chosen(read_cells, speeches, options, expected):
    assert read_cells(speeches, *options.split()) == expected


def test_keyness(run_command, read_cells, speeches):
    first = read_cells(speeches, "--compare", "party")[0]
    assert first[:11] == ["drown", "Blue", 0, 0, 0, 10, "Red", 1, 1000 / 15, 1, 15]
    assert first[11:13] == pytest.approx([2 * log(25 / 15), log2(15 / 25)])
    assert "Blue against Red: +33.3 metaphors per 1,000 words (95% interval" in run_command(
        "stats", speeches, "--compare", "party"
    )


def test_each_of_three_groups_is_compared_with_the_rest(run_command, read_cells, speeches):
    rows = read_cells(speeches, "--compare", "document", "--lemma", "in")
    assert [(row[1], row[2], row[5], row[7], row[10]) for row in rows] == [
        ("left/a.txt", 1, 11, 2, 14),
        ("left/b.txt", 0, 4, 3, 21),
        ("right/c.txt", 2, 10, 1, 15),
    ]
    assert run_command("stats", speeches, "--compare", "document").count("(too few documents") == 2


def test_a_word_from_a_pdf_is_counted_with_its_clean_form(read_cells, write_tags):
    tags = write_tags([("a", "A [flooding], a [ﬂooding] and a [Flood-\ning] of it.")], "csv")
    assert [row[:2] for row in read_cells(tags, "--by", "word")] == [["flooding", 3]]


@pytest.mark.parametrize("words", ["1,200", "1.200", "1\xa0200", "1200.0"])
def test_a_length_is_read_as_a_spreadsheet_formats_it(read_cells, write_tags, rewrite_csv, words):
    sheet = write_tags([("a", "Go [in].")], "review")
    rewrite_csv(sheet, lambda rows: [row | {"words": words} for row in rows])
    assert read_cells(sheet)[0][4] == 1200


def test_files_are_compared(read_cells, write_tags):
    files = [write_tags([("a", text)], "jsonl") for text in ("Go [in].", "Go [in] it now.")]
    assert [sorted([row[5], row[10]]) for row in read_cells(*files, "--compare", "file")] == [
        [2, 4]
    ]


def test_a_sorted_and_corrected_sheet_is_counted_as_corrected(read_cells, write_tags, rewrite_csv):
    def correct_rows(rows):
        rows[0].update(word="plan")
        rows[2]["verdict"] = "no"
        rows[4]["source"] = "WAR"
        rows[5].update(word="gain", source="Trade")
        return rows

    texts = ["They [attacked] a plan [in] May.", "We are [drowning]. It is no gain."]
    sheet = rewrite_csv(write_tags(list(zip("ab", texts, strict=True)), "review"), correct_rows)
    expected = [("war", 2, 2, 13), ("trade", 1, 1, 13), ("(unknown)", 1, 1, 13)]
    for seed in range(2):
        rows = read_cells(sheet, "--by", "source")
        assert [(row[0].lower(), row[1], *row[3:]) for row in rows] == expected
        rewrite_csv(sheet, random.Random(seed).shuffle)


@pytest.mark.parametrize("name", ["tags.csv", "tags.jsonl"])
def test_the_releases_output_gives_what_it_has(read_cells, name, caplog):
    assert read_cells(RELEASED / name, "--by", "input_source") == [
        ["radio", 2, 125, 2, 16],
        ["press", 1, 125, 2, 8],
    ]
    assert not caplog.text
    assert read_cells(RELEASED / name) == [["devoured", 3, 125, 3, 24]]
    assert "no lemma, so the word form is used" in caplog.text
    with pytest.raises(MetaphorError, match="3 of 3 metaphors have no pos"):
        read_cells(RELEASED / name, "--by", "pos")


def test_a_word_that_is_found_and_added_too_counts_once(write_tags, rewrite_csv, caplog):
    sheet = write_tags([("a", "Go [in].")], "review")
    tags = load_tags(rewrite_csv(sheet, lambda rows: rows[0].update(word="in", source="Fire")))
    assert tags.metaphors[["word", "source"]].to_numpy().tolist() == [["in", "Fire"]]
    assert "line 3: 'in' is within the words of another row" in caplog.text


def test_a_row_inside_a_widened_span_is_not_counted(write_tags, rewrite_csv):
    sheet = write_tags([("a", "She [turned] the [tables]."), ("b", "Go [in].")], "review")
    assert load_tags(sheet).metaphors.word.tolist() == ["turned", "tables", "in"]
    widened = rewrite_csv(sheet, lambda rows: rows[1].update(word="turned the tables"))
    assert load_tags(widened).metaphors.word.tolist() == ["turned the tables", "in"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"word": "She turned"}, ["turned", "NOUN"]),
        ({"word": "turned the tables", "lemma": "turn the tables"}, ["turn the tables", "NOUN"]),
        ({"word": "tables"}, ["", ""]),
    ],
)
def test_a_widened_word_keeps_its_lemma_and_pos(write_tags, rewrite_csv, cells, expected):
    sheet = write_tags([("a", "She [turned] the tables.")], "review")
    tags = load_tags(rewrite_csv(sheet, lambda rows: rows[1].update(cells)))
    assert tags.metaphors[["lemma", "pos"]].fillna("").to_numpy().tolist() == [expected]


def test_a_document_in_two_files_is_reported(write_tags, caplog):
    document = ("a", "Go [in].")
    first, other, repeat = (
        write_tags(documents, "jsonl")
        for documents in ([document, document], [("a", "Go [in] it.")], [document])
    )
    load_tags(first, other)
    assert not caplog.text
    load_tags(first, other, repeat)
    assert f"1 document(s), such as 'a' in {repeat}," in caplog.text


def test_a_comparison_with_no_testable_row_plots_the_most_frequent(speeches):
    axes = load_tags(speeches).plot("lemma", compare="party", top=1).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["attack"]


def test_where_must_be_a_mapping(speeches):
    with pytest.raises(TypeError, match="not 'party=Red'"):
        load_tags(speeches).select(where="party=Red")


def test_no_paths_is_an_error():
    with pytest.raises(MetaphorError, match="at least one path"):
        load_tags()


def test_partly_overlapping_rows_are_refused(write_tags, rewrite_csv):
    def create_overlap(rows):
        rows[1]["word"], rows[2]["word"] = "turned the", "the tables"

    sheet = write_tags([("a", "She [turned] the [tables].")], "review")
    with pytest.raises(MetaphorError, match="line 4: 'the tables' partly overlaps"):
        load_tags(rewrite_csv(sheet, create_overlap))


def test_an_unfinished_output_and_deleted_rows_are_named(
    run_command, write_tags, rewrite_csv, caplog
):
    run_command("stats", RELEASED / "unfinished.csv")
    assert "is unfinished" in caplog.text
    run_command(
        "stats", rewrite_csv(write_tags([("a", "Go [in] and [in].")], "csv"), lambda rows: rows[:1])
    )
    assert "Were rows deleted" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by colour", "no column `colour`. There are `Party`"),
        ("--compare colour", "no column `colour`"),
        ("--compare source", "needs 2 to 50 values"),
        ("--by party --compare Party", "choose another --by"),
        ("--by pos --by word --by party", "once, or twice"),
        ("--source Jorney", "the source `Jorney`. Did you mean `Journey`"),
        ("--pos verbs", "Did you mean `VERB`"),
        ("--topic nation", "have no topic"),
        ("--by party --period 10", "needs a column of years"),
        ("--source-group Jorney", "Did you mean `Journey`"),
        ("--cluster-by speaker", "no column `speaker`"),
        ("--where party", "COLUMN=VALUE"),
        ("--where party=Green", "none matches --where"),
        ("-o out.xlsx", "end it in .csv, .html"),
        ("-o kept.csv", "exists"),
        ("kept.csv", "no column `document`"),
        ("cut.jsonl", "line 1: not a complete document"),
        ("absent.csv", "No such file"),
    ],
)
def test_mistakes_are_explained(run_command, write_tags, options, message):
    tags = write_tags([("a", "Go [in].", {"Party": "Red", "source": "TV"})], "csv")
    Path("kept.csv").write_text("text\nHello")
    Path("cut.jsonl").write_text('{"version": 2, "docu')
    with pytest.raises(MetaphorError, match=message):
        run_command("stats", tags, *options.split())


def test_users_text_stays_text(run_command, read_cells, write_tags):
    names = ["=1+1", "<script>$x^$\x1b[2J"]
    tags = write_tags([(name, "Go [in].", {"kind": name}) for name in names], "csv")
    assert read_cells(tags, "--compare", "kind")[0][6] == "'=1+1"
    assert "\x1b" not in run_command("stats", tags, "--compare", "kind", "-o", "out.html")
    page = Path("out.html").read_text("utf-8")
    plots = [b64decode(part.partition('"')[0]).decode() for part in page.split("base64,")[1:]]
    assert len(plots) == 1
    assert all("&lt;script&gt;$x^$" in item and "<script" not in item for item in (page, *plots))


NATION = [
    ("a", "The nation [marches]. Other nations [attacked]. The economy is [drowning]."),
    ("b", "America [marches] [in] step."),
]


def test_topics_are_counted_and_chosen(get_counts, write_tags):
    tags = write_tags(NATION, "review")
    assert get_counts(tags, "--by", "topic") == {"america": 2, "nation": 2, "economy": 1}
    assert get_counts(tags, "--topic", "nation", "--topic", "America", "--by", "source") == {
        "Journey": 2,
        "War": 1,
        "(unknown)": 1,
    }
    assert get_counts(tags, "--topic", "nations") == {"attack": 1}
    assert get_counts(tags, "--topic", "*n*", "--source", "wa?") == {"attack": 1}


def test_a_topic_that_a_reviewer_typed_replaces_the_taggers(get_counts, write_tags, rewrite_csv):
    sheet = rewrite_csv(
        write_tags(NATION[:1], "review"), lambda rows: rows[1].update(topic="economy")
    )
    assert get_counts(sheet, "--by", "topic") == {"economy": 2, "nation": 1}


def test_a_column_named_topic_keeps_its_name(get_counts, write_tags, rewrite_csv):
    documents = [(*item, {"topic": name}) for item, name in zip(NATION, "xy", strict=True)]
    tags = write_tags(documents, "csv")
    assert get_counts(tags, "--by", "topic_lemma") == {"america": 2, "nation": 2, "economy": 1}

    def as_version_2(rows):
        old_rows = [{name: row[name] for name in select_version_fields(row, 2)} for row in rows]
        return [{"topic": row.pop("input_topic")} | row | {"version": 2} for row in old_rows]

    for _ in range(2):
        assert get_counts(tags, "--by", "topic") == {"x": 3, "y": 2}
        assert get_counts(tags, "--where", "topic=y") == {"in": 1, "march": 1}
        if "input_topic" in tags.read_text("utf-8"):
            rewrite_csv(tags, as_version_2)


def test_two_bys_give_a_cross_table(run_command, read_cells, speeches):
    output = run_command("stats", speeches, "--by", "source", "--by", "target", "-o", "out.svg")
    rows = [line.split() for line in output.splitlines()]
    assert [rows[2], *rows[4:6]] == [
        ["source", "Argument", "Money"],
        ["War", "3", "0"],
        ["Water", "0", "1"],
    ]
    assert read_cells(speeches, "--by", "pos", "--by", "party", "--content-only") == [
        ["VERB", "Red", 3, 200, 1, 15],
        ["VERB", "Blue", 1, 100, 1, 10],
    ]


def test_a_word_without_metaphors_is_named_and_a_real_label_is_not(get_counts, speeches, caplog):
    assert get_counts(speeches, "--source", "journey") == {}
    assert not caplog.text
    get_counts(speeches, "--lemma", "atack", "--where", "party=Red", "--where", "party=Bleu")
    assert "lemma `atack`. Did you mean `attack`?" in caplog.text
    assert "party `Bleu`. Did you mean `Blue`?" in caplog.text


def test_values_are_the_same_to_by_where_and_compare(get_counts, read_output, write_tags):
    cells = [("Labour", "1997.0"), ("labour ", 1997), ("NA", 1997.0), ("Tory", "NA")]
    tags = write_tags([("a", "Go [in].", {"party": p, "year": y}) for p, y in cells], "jsonl")
    assert get_counts(tags, "--by", "party") == {"Labour": 2, "Tory": 1, "(unknown)": 1}
    assert get_counts(tags, "--where", "party=LABOUR") == {"in": 2}
    assert get_counts(tags, "--where", "party=") == {"in": 1}
    assert get_counts(tags, "--where", "year=1997", "--by", "year") == {"1997": 3}
    (row,) = read_output("stats", tags, "--compare", "party")
    assert (row["group"], row["metaphors"], row["versus"]) == ("Labour", "2", "Tory")


@pytest.mark.parametrize("output_format", ["csv", "review"])
def test_tags_that_r_saved_give_the_same_counts(
    read_output, write_tags, rewrite_csv, output_format
):
    tags = write_tags([*NATION, ("c", "Nothing here."), ("d", "")], output_format)
    before = read_output("stats", tags, "--by", "source", "--by", "topic")
    rewrite_csv(tags, lambda rows: [{name: c or "NA" for name, c in row.items()} for row in rows])
    assert read_output("stats", tags, "--by", "source", "--by", "topic") == before


def test_a_decimal_that_was_read_as_thousands_is_refused(run_command, write_tags, rewrite_csv):
    tags = rewrite_csv(write_tags(NATION, "csv"), lambda rows: rows[0].update(novelty="308"))
    with pytest.raises(
        MetaphorError, match=r"line 2: `novelty` must be a number from -1 to 1.*not '308'"
    ):
        run_command("stats", tags)


def test_verdicts_under_another_name_are_not_dropped_in_silence(
    run_command, write_tags, rewrite_csv, caplog
):
    def rename_verdicts(name):
        def update_rows(rows):
            return [{name: row.pop("verdict")} | row for row in rows]

        return rewrite_csv(write_tags(NATION, "review"), update_rows)

    with pytest.raises(MetaphorError, match=r"rename `Verdict \(AB\)`"):
        run_command("stats", rename_verdicts("Verdict (AB)"))
    run_command("stats", rename_verdicts("Urteil"))
    assert "has no verdicts" in caplog.text
    tags = write_tags(NATION, "csv")
    run_command(
        "stats", rewrite_csv(tags, lambda rows: [row | {"my verdict": "no"} for row in rows])
    )
    assert "`my verdict` rejects nothing" in caplog.text


def test_no_model_library_is_imported():
    script = """if True:
        import sys
        from metaphor_cli import app
        import metaphor_models.tagging
        for command in ("stats", "kwic"):
            app([command, sys.argv[1]], standalone_mode=False)
        sys.exit(", ".join({"torch", "transformers", "spacy"} & sys.modules.keys()) or None)
    """
    subprocess.run([sys.executable, "-c", script, RELEASED / "tags.csv"], check=True)


def test_a_deleted_document_is_reported_as_a_gap(run_command, write_tags, rewrite_csv, caplog):
    tags = write_tags([("a", "Go [in]."), ("b", "Nothing."), ("c", "Go [in].")], "csv")
    run_command("stats", tags)
    assert not caplog.text
    run_command("stats", rewrite_csv(tags, lambda rows: rows[::2]))
    assert "`document_number` has a gap of 1 document(s), the first being 2" in caplog.text


def test_half_a_mapping_is_not_ranked(run_command, write_tags, rewrite_csv):
    tags = write_tags([("a", "They [attacked] and [attacked], [drowning] [in] debt.")], "csv")
    rewrite_csv(tags, lambda rows: rows[0].update(target=""))
    output = run_command("stats", tags, "--by", "mapping")
    assert "Metaphors with no mapping: 50%." in output
    assert "?" not in output


def test_a_lone_surrogate_in_a_text_is_read(get_counts, write_tags):
    assert get_counts(write_tags([("a", "Go [in] \ud83d.", {"n": "\ud83d"})], "jsonl")) == {"in": 1}
