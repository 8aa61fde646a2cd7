"""`metaphor sample` and `metaphor agree`."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from metaphor_tasks.errors import MetaphorError

# Of 12 words, the tagger marks 4. Three of those are metaphors, and so is `stinks`.
TEXT = "It [attacked] us, [drowning] [in] debt. The plan stinks and [marches] on."
METAPHORS = {"attacked": "war", "drowning": "Sea", "marches": "Journey.", "stinks": "Smell"}


@pytest.fixture(scope="module")
def tags(write_tags):
    parties = ["Red"] * 8 + ["Blue"] * 2
    return write_tags([(f"d{n}", TEXT, {"party": p}) for n, p in enumerate(parties)], "jsonl")


@pytest.fixture
def fill_sheet(rewrite_csv):
    """Fills in a copy of the sheet, in another order."""

    def fill_sheet(name, metaphors=METAPHORS, sheet="out.csv"):
        def update_rows(rows):
            for row in rows:
                row["metaphor"] = "Yes" if row["word"] in metaphors else "n"
                row["source"] = metaphors.get(row["word"], "")
            random.Random(0).shuffle(rows)

        return rewrite_csv(Path(shutil.copy(sheet, name)), update_rows, delimiter=";")

    return fill_sheet


def get_row_cells(output, name):
    line = next(line for line in output.splitlines() if line.startswith(f"{name} "))
    return [cell.strip() for cell in line.split("  ")[1:] if cell]


def test_the_sheet_is_blind_seeded_and_half_marked(read_output, tags):
    rows = read_output("sample", tags, "--size", 20)
    marked = [row["word"] in ("attacked", "drowning", "in", "marches") for row in rows]
    assert sum(marked) == 10
    assert marked not in (sorted(marked), sorted(marked)[::-1], marked[:2] * 10)
    assert all(f"[[{row['word']}]]" in row["context"] for row in rows)
    assert all(row["context"].count("[") == 2 for row in rows)
    assert {row["metaphor"] + row["source"] + row["target"] for row in rows} == {""}
    assert rows == read_output("sample", tags, "--size", 20)
    assert rows != read_output("sample", tags, "--size", 20, "--seed", 1)


def test_strata_share_the_sample_equally(read_output, tags):
    name = read_output("sample", tags, "--size", 24, "--by", "party", "--content-only")[0]["key"]
    key = json.loads(Path(name).read_text())
    assert [list(stratum.values()) for stratum in key["strata"]] == [
        ["Blue", False, 6],
        ["Blue", True, 6],
        ["Red", False, 24],
        ["Red", True, 24],
    ]
    assert Counter(item["stratum"] for item in key["items"]) == dict.fromkeys(range(4), 6)


def test_coding_every_word_gives_the_truth(run_command, read_output, tags, fill_sheet):
    assert len(read_output("sample", tags, "--by", "party")) == 120
    output = run_command("agree", fill_sheet("a.csv"))
    truth = ["75.0 (75.0 to 75.0)", "75.0 (75.0 to 75.0)", "333.3", "333.3 (333.3 to 333.3)"]
    assert get_row_cells(output, "all") == get_row_cells(output, "Blue") == truth
    assert "Its source was the coders' for 66.7% (" in output
    assert "Its source group was the coders' for 100.0% (" in output
    assert "alpha" not in output


def test_coders_agree_differ_and_settle(run_command, read_output, tags, fill_sheet):
    read_output("sample", tags)
    sheets = [
        fill_sheet("a.csv"),
        fill_sheet("b.csv", METAPHORS | {"in": "Container", "drowning": "Water"}),
    ]
    output = run_command("agree", *sheets, "-o", "disputes.csv")
    words, same, alpha = get_row_cells(output, "metaphor")
    assert (words, same[:4], alpha[:4]) == ("120", "91.7", f"{1 - 20 * 239 / (2 * 90 * 150):.2f}")
    assert get_row_cells(output, "source")[1].startswith("75.0")
    assert get_row_cells(output, "all")[0].startswith("87.5")
    assert "10 word(s) on which the coders were tied" in output
    assert "Wrote 20 word(s)" in output
    assert "a.csv: no; b.csv: yes" in Path("disputes.csv").read_text("utf-8")
    settled = run_command("agree", *sheets, fill_sheet("settled.csv", sheet="disputes.csv"))
    assert get_row_cells(settled, "metaphor") == [words, same, alpha]
    assert get_row_cells(settled, "all")[0].startswith("75.0")
    assert "differ" not in settled


def test_a_sample_of_one_source_gives_only_a_precision(run_command, read_output, tags, fill_sheet):
    read_output("sample", tags, "--size", 20, "--source", "war")
    output = run_command("agree", fill_sheet("a.csv"))
    assert get_row_cells(output, "all") == ["100.0 (100.0 to 100.0)"]
    assert "Only marked words with source war were checked" in output


def test_the_methods_report_the_validation(
    run_command, read_output, tags, fill_sheet, write_tags, caplog
):
    read_output("sample", tags)
    coded = ["--coded", fill_sheet("a.csv"), "--coded", fill_sheet("b.csv")]
    run_command("stats", tags, *coded, "-o", "methods.txt")
    methods = Path("methods.txt").read_text("utf-8")
    assert "2 coders, blind to the tags, judged a random sample of 120 words" in methods
    assert "precision was 75.0% (75.0 to 75.0)" in methods
    assert "\nKrippendorff, K." in methods
    assert not caplog.text
    with pytest.raises(MetaphorError, match="another signature"):
        run_command("stats", write_tags([("a", TEXT)], "csv", "threshold:0.9"), *coded)
    for documents in ([("a", TEXT)], [(f"d{n}", "So [in] a way.") for n in range(10)]):
        with pytest.raises(MetaphorError, match="sample is of another corpus"):
            run_command("stats", write_tags(documents, "csv"), *coded)


def test_a_blank_is_no_answer(run_command, read_output, tags, fill_sheet, rewrite_csv, caplog):
    read_output("sample", tags)
    with pytest.raises(MetaphorError, match="has no answers"):
        run_command("agree", "out.csv")
    rewrite_csv(
        Path("out.csv"), lambda rows: [row | {"metaphor": "no"} for row in rows[:-3]] + rows[-3:]
    )
    assert "against 117 coded words" in run_command("agree", "out.csv")
    assert "3 word(s) have neither yes nor no" in caplog.text


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"metaphor": "maybe"}, "line 2: `metaphor` must be yes, no"),
        ({"item": "21"}, "line 2: `item` is '21', which is not in the sheet's key"),
        ({"key": "sample-0.json"}, "must be of one sample"),
    ],
)
def test_a_mistake_in_a_sheet_is_named(
    run_command, read_output, tags, rewrite_csv, changed, message
):
    read_output("sample", tags, "--size", 20)
    with pytest.raises(MetaphorError, match=message):
        run_command("agree", rewrite_csv(Path("out.csv"), lambda rows: rows[0].update(changed)))


def test_a_missing_key_and_impossible_samples_are_explained(
    run_command, read_output, tags, fill_sheet, write_tags
):
    Path(read_output("sample", tags)[0]["key"]).unlink()
    with pytest.raises(MetaphorError, match="need their key"):
        run_command("agree", fill_sheet("a.csv"))
    with pytest.raises(MetaphorError, match="--size must be 40 or more"):
        read_output("sample", tags, "--by", "document", "--size", 20)
    with pytest.raises(MetaphorError, match="needs the whole text"):
        read_output("sample", write_tags([("a", TEXT)], "csv"))


def test_a_sorted_and_renumbered_sheet_is_refused(
    run_command, read_output, tags, fill_sheet, rewrite_csv
):
    def reorder_and_number_rows(rows):
        rows.sort(key=lambda row: row["word"])
        return [row | {"item": n, "metaphor": "no"} for n, row in enumerate(rows, start=1)]

    read_output("sample", tags)
    with pytest.raises(MetaphorError, match="`word` does not match the key"):
        run_command("agree", rewrite_csv(Path("out.csv"), reorder_and_number_rows))


def test_a_sheet_is_a_coders_whatever_columns_it_has(
    run_command, read_output, tags, fill_sheet, rewrite_csv
):
    read_output("sample", tags)
    first = fill_sheet("a.csv")
    Path("empty.csv").write_text("item,context,word,metaphor,source,target,key\n")
    with pytest.raises(MetaphorError, match="has a header and no rows"):
        run_command("agree", first, "empty.csv")
    rewrite_csv(
        Path("out.csv"), lambda rows: [row | {"metaphor": "y", "Answers": "ok"} for row in rows]
    )
    assert run_command("agree", first, "out.csv").startswith("Agreement of 2 coders")
