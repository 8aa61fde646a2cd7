import pytest

from metaphor_tasks.data.files.sheets import Answer, AnswerReader, match_rows_to_key, parse_answer
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.errors import MetaphorError

KEY = {"1": {"word": "café’s"}, "2": {"word": "3-4"}, "3": {"word": "true"}}


@pytest.fixture
def sheet_path(tmp_path):
    return tmp_path / "sheet.csv"


def read_rows(path, text):
    path.write_text(text, encoding="utf-8")
    return list(read_table(path, ["item"]))


def match_item_ids(path, text):
    return [item_id for item_id, _ in match_rows_to_key(path, read_rows(path, text), "item", KEY)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["yes", " Yes. ", "Y", "1", "1.0", "1,0", "TRUE", "accept"], Answer.YES),
        (["no", "NO!", "n", "0", "0.0", "False", "literal"], Answer.NO),
        (["?", "Unsure"], Answer.UNSURE),
        (["", "maybe", "2", "10", "1.5", "1,000", "yes?", "yes and no"], None),
    ],
)
def test_parse_answer(texts, expected):
    assert [parse_answer(text) for text in texts] == [expected] * len(texts)


def test_cells_in_another_script_must_match_unless_the_encoding_lost_them(sheet_path):
    def match_word(word):
        rows = read_rows(sheet_path, f"item,word\n1,{word}\n")
        return len(list(match_rows_to_key(sheet_path, rows, "item", {"1": {"word": "नदी"}})))

    assert match_word("नदी.") == match_word("???") == 1
    with pytest.raises(MetaphorError, match="does not match the key"):
        match_word("आग")


def test_unread_answers_are_counted_by_reader(sheet_path):
    rows = read_rows(sheet_path, "item,answer,reader\n1,y,A\n2,ja,A\n3,nein,A\n1,NA,B\n2,hm,\n")
    reader = AnswerReader()
    answers = [reader.read_answer(row, "answer", parse_answer) for row in rows]
    assert answers == [Answer.YES, None, None, None, None]
    assert reader.format_unread_counts() == [
        "A: 2 answer(s) could not be read, such as 'ja'.",
        f"{sheet_path}: 1 answer(s) could not be read, such as 'hm'.",
    ]


def test_strict_reader_raises_on_an_unread_answer(sheet_path):
    (row,) = read_rows(sheet_path, "item,answer\n1,ja\n")
    with pytest.raises(MetaphorError, match=r"line 2: `answer` must be yes, no, \? or empty"):
        AnswerReader(strict=True).read_answer(row, "answer", parse_answer)


def test_rows_match_after_a_spreadsheet_sorts_and_reformats_them(sheet_path):
    text = "item,word\n3.0,TRUE\n2,04-Mar\n1,caf??s\n2,04-Mar\n"
    assert match_item_ids(sheet_path, text) == ["3", "2", "1"]


def test_two_readers_may_share_a_sheet(sheet_path):
    assert match_item_ids(sheet_path, "item,answer,reader\n1,y,A\n1,n,B\n") == ["1", "1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,word\n1,true\n", "line 2: `word` does not match the key"),
        ("item,word\n2,true\n", "line 2: `word` does not match the key"),
        ("item,word\n4,true\n", "`item` is '4', which is not in the sheet's key"),
        ("item,answer\n1,y\n1,n\n", "line 3: item 1 already has a different row, on line 2"),
        ("item,word\n", "has a header and no rows"),
    ],
)
def test_sheet_that_differs_from_its_key_is_refused(sheet_path, text, message):
    with pytest.raises(MetaphorError, match=message):
        match_item_ids(sheet_path, text)
