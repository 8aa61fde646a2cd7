import csv
import io
import json
import re

import pytest
from typer.testing import CliRunner

from metaphor_models.cli import app
from metaphor_tasks.data.files.encoding import MAX_CHARACTERS

TEXT = "Ann devoured the book."


@pytest.fixture
def tag(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return lambda *arguments, **options: CliRunner().invoke(
        app, ["tag", "--model", str(trained), "--no-domains", *arguments], **options
    )


def parse_json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_text_is_marked_and_counted(tag):
    result = tag(TEXT)
    marked, _, signature = result.stdout.partition("\n\n")
    assert marked == "Ann [devoured] the book.\nargument 1: 1 of 4 words, 250.0 per 1,000"
    assert signature.startswith("detector:./")
    assert result.stderr == ""


def test_a_terminal_gets_colour_but_no_commands_from_the_text(tag):
    terminal = {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": None}
    shown = tag(f"{TEXT}\n\n[bold] \x1b[2J", env=terminal, color=True).stdout
    assert "mdevoured\x1b[0m" in shown
    assert "\x1b[2J" not in shown
    assert "bold" in shown


def test_standard_input_files_and_directories(tag, tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/a.txt").write_bytes(f"“Café”\r\n\r\n{TEXT}".encode("utf-16"))
    (tmp_path / "in/deep/b.md").write_text("")
    documents = parse_json_lines(tag("-", "in", "--format", "jsonl", input=TEXT))
    assert [item["document"] for item in documents] == ["stdin", "in/a.txt", "in/deep/b.md"]
    metaphor = documents[1]["metaphors"][-1]
    assert (
        documents[1]["text"][metaphor["start"] : metaphor["end"]] == metaphor["word"] == "devoured"
    )
    assert (documents[2]["words"], documents[2]["metaphors_per_1000_words"]) == (0, None)


def test_csv_keeps_other_columns_and_disarms_formulas(tag, tmp_path):
    rows = f"ID;Speech;source;n\nx;{TEXT};=1+1;-3\ny;Bob read the poem.;radio;4\n"
    (tmp_path / "in.csv").write_text(rows)
    assert tag("in.csv", "--column", "speech", "--id-column", "id", "-o", "out.csv").exit_code == 0
    first, second = csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))
    names = ("document", "sentence", "word", "start", "end", "source", "input_source", "n")
    assert [first[name] for name in names] == ["x", TEXT, "devoured", "4", "12", "", "'=1+1", "-3"]
    assert [second[name] for name in names] == ["y", "", "", "", "", "", "radio", "4"]


def test_a_bad_row_is_reported_and_the_rest_go_on(tag, tmp_path):
    rows = [json.dumps({"text": TEXT, "tags": [1]}), "{oops", '{"text": []}', '{"text": "\\ud800"}']
    (tmp_path / "in.jsonl").write_text("\n".join(rows))
    result = tag("in.jsonl", "--format", "jsonl")
    assert [item["columns"] for item in parse_json_lines(result)] == [{"tags": [1]}, {}]
    assert "in.jsonl, line 2" in result.stderr
    assert "in.jsonl, line 3" in result.stderr
    assert "Could not read 2" in str(result.exception)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["speach.txt"], "no such file"),
        (["speeches"], "no such file or directory. To tag it as text, send it on standard input"),
        (["./my speeches"], "no such file"),
        ([TEXT, "-o", "out.conllu"], "every input must be in that format"),
        (["in.csv", "--encoding", "klingon"], "not a text encoding"),
        (["in.csv"], "no column `text`"),
        ([TEXT, "--column", "body"], "need a file"),
        ([TEXT, "-o", "in.csv"], "exists"),
        (["in.csv", "--column", "body", "-o", "in.csv", "--overwrite"], "also an input"),
        ([".", "-o", "out.csv"], "would be read as an input"),
        ([TEXT, "-o", "out.xlsx"], "give --format"),
        ([TEXT, "-o", "out.xlsx", "--format", "review"], "end it in .csv"),
        (["in.csv", "--column", "body", "--keep-columns", "year"], "no column `year`"),
    ],
)
def test_mistakes_are_explained_and_no_file_is_lost(tag, tmp_path, arguments, message):
    (tmp_path / "in.csv").write_text("body\nHello\n")
    assert message in str(tag(*arguments).exception)
    assert (tmp_path / "in.csv").read_text() == "body\nHello\n"


@pytest.mark.parametrize("bad", ['2,"Why?" she asked.', '2,"Never closed', "2,one,too many"])
def test_a_bad_csv_row_is_read_or_named_and_the_others_keep_their_numbers(tag, tmp_path, bad):
    (tmp_path / "in.csv").write_text("\n".join(["n,text", f"1,{TEXT}", bad, f"3,{TEXT}", "4,Hi"]))
    result = tag("in.csv", "--format", "jsonl")
    documents = {item["columns"]["n"]: item["document"] for item in parse_json_lines(result)}
    assert ("2" in documents) != ("in.csv, line 3" in result.stderr)
    assert [documents[n] for n in "134"] == ["in.csv:1", "in.csv:3", "in.csv:4"]


def test_an_overlong_json_line_is_named_and_the_others_are_tagged(tag, tmp_path):
    rows = [json.dumps({"text": text}) for text in (TEXT, "x" * MAX_CHARACTERS, TEXT)]
    (tmp_path / "in.jsonl").write_text("\n".join(rows))
    result = tag("in.jsonl", "--format", "jsonl")
    assert [item["document"] for item in parse_json_lines(result)] == ["in.jsonl:1", "in.jsonl:3"]
    assert "in.jsonl, line 2" in result.stderr


def test_a_json_nan_is_no_word_and_is_written_as_null(tag, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": NaN, "year": NaN, "region": "NA"}')
    (documents,) = parse_json_lines(tag("in.jsonl", "--format", "jsonl"))
    assert (documents["words"], documents["columns"]) == (0, {"year": None, "region": "NA"})


def test_a_readers_warning_is_given_once(tag, tmp_path, caplog):
    (tmp_path / "in.csv").write_bytes("text\nCafé au lait".encode("cp1252"))
    assert "Café" in tag("in.csv").stdout
    assert caplog.text.count("cp1252") == 1


@pytest.mark.parametrize(
    ("options", "expected"),
    [(["Year,party"], ["party", "year"]), (["a, b", "year"], ["year", "a, b"]), (["none"], [])],
)
def test_only_the_chosen_columns_are_carried_over(tag, tmp_path, options, expected):
    (tmp_path / "in.csv").write_text(f'party,text,year,"a, b"\nRed,{TEXT},1999,x\n')
    options = [part for item in options for part in ("--keep-columns", item)]
    assert (
        list(parse_json_lines(tag("in.csv", "--format", "jsonl", *options))[0]["columns"])
        == expected
    )
    header = next(csv.reader(io.StringIO(tag("in.csv", "--format", "csv", *options).stdout)))
    assert header[header.index("omitted_words") + 1 :] == expected


def test_phrases_are_joined_and_a_review_sheet_has_a_row_for_each_sentence(tag):
    result = tag("Ann devoured up. Bob read the poem.", "--phrases", "--format", "review")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [(row["context"], row["word"], row["sentence_start"]) for row in rows] == [
        ("Ann devoured up.", "", "0"),
        ("Ann [devoured up].", "devoured up", "0"),
        ("Bob read the poem.", "", "17"),
    ]


def test_a_directorys_web_pages_are_read_and_a_broken_pdf_is_reported(tag, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.html").write_text("<p>Ann <i>devoured</i> the book.</p>")
    (tmp_path / "in/b.pdf").write_text(TEXT)
    result = tag("in", "--format", "jsonl")
    assert [item["text"] for item in parse_json_lines(result)] == [TEXT]
    assert "b.pdf: cannot be opened as a PDF" in result.stderr


def test_a_menu_is_counted_as_omitted_unless_the_whole_page_is_read(tag, tmp_path, caplog):
    (tmp_path / "a.html").write_text(f"<nav>Home</nav><p>{TEXT}")
    (document,) = parse_json_lines(tag("a.html", "--format", "jsonl"))
    assert (document["text"], document["omitted_words"]) == (TEXT, 1)
    assert "Left out 1 word(s)" in caplog.text
    result = tag("a.html", "--whole-page", "--format", "jsonl")
    assert [item["text"] for item in parse_json_lines(result)] == [f"Home\n\n{TEXT}"]


def test_a_document_that_is_not_english_is_named_and_still_tagged(tag, caplog):
    english = ["Taxes strangle small shops", "We're not gonna win!", "Café Münster", "12 345", ""]
    texts = [
        *english,
        "El tiempo es oro y la vida es un camino.",
        "时间就是金钱，生活就是一场漫长的旅行。",
    ]
    documents = parse_json_lines(tag(*texts, "--format", "jsonl"))
    assert [document["language"] for document in documents] == ["en"] * 5 + ["es", "zh"]
    assert "2 document(s) are not in English, such as argument 6 (`es`)" in caplog.text


@pytest.mark.parametrize(("name", "header"), [("in.txt", ""), ("in.csv", "text\n")])
def test_encoding_option_overrides_detection(tag, tmp_path, name, header):
    (tmp_path / name).write_bytes(f"{header}Łódź sank.".encode("iso-8859-2"))
    assert "Łódź" in tag(name, "--encoding", "iso-8859-2").stdout


def test_conllu_is_tagged_by_its_own_tokens_and_written_back(tag, tmp_path):
    words = ["Ann", "devoured", "the", "book", "."]
    lines = [f"{index}\t{word}" + "\t_" * 8 for index, word in enumerate(words, start=1)]
    content = "\n".join(["# newdoc id = a", "# party = Red", *lines, "", ""])
    (tmp_path / "in.conllu").write_text(content)
    (document,) = parse_json_lines(tag("in.conllu", "--format", "jsonl"))
    assert (document["document"], document["words"]) == ("a", 4)
    assert document["columns"]["party"] == "Red"
    assert tag("in.conllu", "-o", "out.conllu").exit_code == 0
    output = (tmp_path / "out.conllu").read_text()
    assert re.subn(r"Metaphor=Yes\|MetaphorScore=.*", "_", output) == (content, 1)
    assert "Metaphor" in output.splitlines()[3]
