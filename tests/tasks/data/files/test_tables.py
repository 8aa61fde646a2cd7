import json
import time

import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.data.files.encoding import MAX_CHARACTERS
from metaphor_tasks.data.files.tables import read_dataframe, read_table

ROWS = [["The café, they say, froze.", "froze"], ['"Ice" melted', "melted"]]
CSV = 'sentence,word\n"The café, they say, froze.",froze\n"""Ice"" melted",melted\n'
BARE_TSV = 'sentence\tword\nThe café, they say, froze.\tfroze\n"Ice" melted\tmelted\n'
JSON_LINES = "".join(json.dumps({"Sentence": s, "word": w}) + "\n\n" for s, w in ROWS)


def read_cells(path, **kwargs):
    rows = read_table(path, ["sentence", "word"], **kwargs)
    return [[row.text("sentence"), row.text("word")] for row in rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(
            ("a.csv", CSV.encode(e))
            for e in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")
        ),
        ("a.csv", CSV.replace("\n", "\r\n").encode()),
        ("a.csv", CSV.replace("\n", "\r").encode()),
        ("a.csv", CSV.replace('",', '";').replace("e,w", "e;w").encode()),
        ("a.csv", CSV.replace("sentence,word", " Sentence , WORD ,,").encode()),
        ("a.csv", f"My items, spring\n\n{CSV},\n\n".encode()),
        ("a.tsv", CSV.replace('",', '"\t').replace("e,w", "e\tw").encode()),
        ("a.txt", BARE_TSV.encode()),
        ("a.csv", CSV.encode("mac_roman")),
        ("a.csv", f"Here they are:\n```csv\n{CSV}```\n".encode()),
        ("a.jsonl", f"```json\n{JSON_LINES}```".encode()),
        ("a.jsonl", JSON_LINES.encode("utf-8-sig")),
    ],
)
def test_however_it_was_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_cells(tmp_path / name) == ROWS
    assert read_dataframe(tmp_path / name, ["sentence", "word"]).to_numpy().tolist() == ROWS


@pytest.mark.parametrize("title", ["", "My items\n"], ids=["Arrow", "read_table"])
def test_dataframe_has_text_cells_and_line_numbers(tmp_path, title):
    (tmp_path / "a.csv").write_text(f'{title}a,b\n"x\r\ny",007\n\n,\nNA,\n', newline="")
    frame = read_dataframe(tmp_path / "a.csv", ["a", "b"])
    assert frame.to_dict("index") == {
        2 + bool(title): {"a": "x\r\ny", "b": "007"},
        6 + bool(title): {"a": "NA", "b": ""},
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"text,word\na,b\n", "line 1: no column `sentence`"),
        ("a.csv", b"sentence,word,Word\n", "line 1: column `word` is repeated"),
        ("a.csv", b'sentence,word\n"a\nb",c\nd, e,f\n', "line 4: 3 cells"),
        ("a.csv", b'sentence,word\na,b\n"open,b\nc,d\n', "line 3: not valid CSV"),
        ("a.csv", "sentence,word\né,b\n".encode() + b"\xe9,b\n", "mixes UTF-8"),
        ("a.csv", b"\x89PNG\0\0\0\rIHDR\x01\x02\x03\x04\x05\x06", "not a text file"),
        ("a.jsonl", b'{"sentence": "a", "word": "a"}\n{oops\n', "line 2: not valid JSON"),
        ("a.csv", b"```\nsentence,word\na,b\n```\nEnjoy!\n", "line 5: text follows the closing"),
        ("a.jsonl", b'[["sentence", "a"], ["word", "a"]]\n', "line 1: not valid JSON"),
        ("a.jsonl", b'{"sentence": "a"}\n', "line 1: no key `word`"),
        ("a.xlsx", b"sentence,word\n", "xlsx workbook"),
    ],
)
def test_an_error_names_file_line_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MetaphorError, match=f"{name}.*{message}"):
        read_cells(tmp_path / name)


@pytest.mark.parametrize("rule", ["| :--- | --- |", "|---|---|"])
def test_markdown_table_has_no_row_for_its_rule(tmp_path, rule):
    (tmp_path / "a.csv").write_text(f"| sentence | word |\n{rule}\n| Ice melted | melted |\n")
    assert read_cells(tmp_path / "a.csv") == [["Ice melted", "melted"]]


def test_a_missing_file(tmp_path):
    with pytest.raises(MetaphorError, match="No such file"):
        read_cells(tmp_path / "a.csv")


def test_a_bad_row_can_be_reported_while_the_rest_are_read(tmp_path):
    (tmp_path / "a.csv").write_text("sentence,word\na,b,c\nd,e\n")
    errors = []
    assert read_cells(tmp_path / "a.csv", on_error=errors.append) == [["d", "e"]]
    assert "line 2" in str(*errors)


def test_a_format_without_quoting_keeps_every_quotation_mark(tmp_path):
    (tmp_path / "a.tsv").write_text('sentence\tword\n" Go\tGo\nnow . "\t"\n')
    assert read_cells(tmp_path / "a.tsv", quoted=False) == [['" Go', "Go"], ['now . "', '"']]


def test_a_stray_zero_byte_does_not_make_a_file_binary(tmp_path):
    (tmp_path / "a.csv").write_text("sentence,word\nRents soared\0,soared\n")
    assert read_cells(tmp_path / "a.csv") == [["Rents soared\0", "soared"]]


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.jsonl", '{"sentence":"a","word":"b"}\n{"sentence":"%s"}\n{"sentence":"c","word":"d"}'),
        ("a.csv", 'sentence,word\r\na,b\r\n"%s",x\r\nc,d'),
        ("a.tsv", 'sentence\tword\na\tb\n"%s"\tx\nc\td'),
    ],
)
def test_a_line_that_is_too_long_costs_only_itself(tmp_path, name, template):
    (tmp_path / name).write_text(template % ("x" * MAX_CHARACTERS), newline="")
    errors = []
    assert read_cells(tmp_path / name, on_error=errors.append) == [["a", "b"], ["c", "d"]]
    assert f"line {2 if name == 'a.jsonl' else 3}: over 10,000,000 characters" in str(*errors)


def test_a_header_of_very_many_columns(tmp_path):
    """Comparing each name with each other would take minutes."""
    names = ",".join(f"c{number}" for number in range(100_000))
    (tmp_path / "a.csv").write_text(f"sentence,word,{names}\na,b\n")
    started = time.process_time()
    assert read_cells(tmp_path / "a.csv") == [["a", "b"]]
    assert time.process_time() - started < 10
