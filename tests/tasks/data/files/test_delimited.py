import csv
import io
import logging
import re
import time
from types import SimpleNamespace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from metaphor_tasks.data.files import tables
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.errors import MetaphorError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Gives a file's texts by id, the lines that were named as bad, and the warnings."""
    directory = tmp_path_factory.mktemp("delimited")

    def read_content(suffix, content):
        path = directory / f"a.{suffix}"
        path.write_text(content, "utf-8", newline="")
        errors, log = [], io.StringIO()
        tables.logger.addHandler(handler := logging.StreamHandler(log))
        try:
            rows = list(read_table(path, ["id", "text"], errors.append))
        finally:
            tables.logger.removeHandler(handler)
        return SimpleNamespace(
            texts={row.text("id"): row.get_value("text") for row in rows},
            lines=[row.line for row in rows],
            bad=[int(re.search(r"line (\d+)", str(error))[1]) for error in errors],
            warning=log.getvalue(),
        )

    return read_content


def test_a_typed_row_that_opens_with_a_quotation_is_read(read):
    result = read("csv", 'id,text\n1,"a, b"\n2,"Why?" she asked.\n3,c\n')
    assert result.texts == {"1": "a, b", "2": '"Why?" she asked.', "3": "c"}


@pytest.mark.parametrize(
    "row", ['2,"Why?', '2,"Why," she asked.', '2,"He said "no" twice"', '2,"a" ,b', '"2,a']
)
@pytest.mark.parametrize("last", ["c", "c, d", "c\nd"])
def test_a_stray_mark_costs_only_its_own_row(read, row, last):
    cell = last if last == "c" else f'"{last}"'
    result = read("csv", f"id,text\n1,a\n{row}\n3,b\n4,{cell}\n")
    assert result.texts == {"1": "a", "3": "b", "4": last}
    assert (result.lines, result.bad) == ([2, 4, 5], [3])


def test_an_unclosed_mark_holds_no_more_than_one_rows_worth(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_CHARACTERS", 50)
    result = read("csv", 'id,text\n0,"a\n' + "".join(f"{n},b\n" for n in range(1, 99)) + '99,c"\n')
    assert (result.lines, result.bad) == (list(range(3, 102)), [2])


def test_a_file_of_unclosed_marks_takes_linear_time(read):
    started = time.process_time()
    assert len(read("csv", "id,text\n" + 'a","b\n' * 20_000).bad) == 20_000
    assert time.process_time() - started < 10


def test_csv_rows_that_two_marks_join_are_named_but_paragraphs_are_not(read):
    joined = read("csv", 'id,text\n1,"Go\n2,on\n3,now"\n')
    assert "line 2: quotation marks join lines" in joined.warning
    prose = read("csv", 'id,text\n1,"Go\nWell, on"\n')
    assert (prose.texts, prose.warning) == ({"1": "Go\nWell, on"}, "")


def test_a_column_name_of_two_lines(read):
    assert read("csv", 'id;text;"who\nsaid it"\n1;a;b\n').texts == {"1": "a"}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('1\t"Go," he said\n2\t"On."', ['"Go," he said', '"On."']),
        ('1\tHe said "go"\n2\t"On."', ['He said "go"', '"On."']),
        ('1\t"""Go,"" he said"\n2\t"On, now."', ['"Go," he said', "On, now."]),
        ('1\t"Go\n2\ton\n3\tnow."\n4\ta "b"', ['"Go', "on", 'now."', 'a "b"']),
        ('1\t"Go."\n2\ton', ['"Go."', "on"]),
        ('1\t"Go\non"', ["Go\non"]),
        ('1\t"""a"""\n2\t"""b"""\n3\t"c" d', ['"a"', '"b"', '"c" d']),
    ],
)
def test_tsv_quotation_marks_follow_the_majority_of_rows(read, rows, expected):
    result = read("tsv", f"id\ttext\n{rows}\n")
    assert (list(result.texts.values()), result.bad, result.warning) == (expected, [], "")


def test_tsv_with_an_ambiguous_row_count_is_refused(read):
    with pytest.raises(MetaphorError, match="line 2: quotation marks join lines"):
        read("tsv", 'id\ttext\n1\t"Go\n2\ton\n3\tnow."\n')


def test_quoted_tsv_header_implies_quoted_rows(read):
    assert read("tsv", '"id"\t"text"\n1\t"Go."\n').texts == {"1": "Go."}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('Rents rose, and fell\n"Why," she asked\na; b', None),
        ('"Rents rose, and fell"\nSo\n"a\nb"', ["Rents rose, and fell", "So", "a\nb"]),
    ],
    ids=["typed", "saved by a spreadsheet"],
)
def test_one_column_csv_gives_whole_lines(tmp_path, content, expected):
    (tmp_path / "a.csv").write_text(f"text\n{content}\n")
    texts = [row.text("text") for row in read_table(tmp_path / "a.csv", ["text"])]
    assert texts == (expected or content.split("\n"))


def build_texts_strategy(alphabet):
    cells = st.lists(st.text(alphabet, max_size=6), min_size=1, max_size=5)
    return cells.map(lambda texts: {str(index): text for index, text in enumerate(texts)})


def serialize_table(texts, delimiter):
    writer = csv.writer(file := io.StringIO(), delimiter=delimiter)
    writer.writerows([("id", "text"), *texts.items()])
    return file.getvalue()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(build_texts_strategy('a",;|\t\r\n'), st.sampled_from(",;|\t"))
def test_output_of_csv_writer_round_trips(read, texts, delimiter):
    content = serialize_table(texts, delimiter)
    # Such a cell's lines are also valid as rows of a bare TSV file, which is refused as ambiguous.
    assume(delimiter != "\t" or not any(re.search(r"[\r\n].*\t", text) for text in texts.values()))
    result = read("csv", content)
    assert (result.texts, result.bad) == (texts, [])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(build_texts_strategy('a" ,'))
def test_bare_tsv_round_trips(read, texts):
    # A cell that starts and ends with a mark may equal a quoted one, so another row must show that
    # the marks are bare.
    texts |= {f"bare{index}": 'a "b"' for index in range(len(texts) + 1)}
    result = read("tsv", "id\ttext\n" + "".join(f"{key}\t{text}\n" for key, text in texts.items()))
    assert (result.texts, result.bad) == (texts, [])
