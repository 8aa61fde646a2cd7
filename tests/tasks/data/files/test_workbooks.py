import re
from zipfile import ZipFile

import openpyxl
import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.data.files.tables import read_table

HEADER = ["Sentence", "Word"]


@pytest.fixture
def read(tmp_path):
    """Saves sheets as a workbook, with one part of its archive edited, and reads it."""

    def save_and_read(sheets, part=None, edit=None):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "original.xlsx")
        with (
            ZipFile(tmp_path / "original.xlsx") as original,
            ZipFile(tmp_path / "a.xlsx", "w") as copy,
        ):
            for name in original.namelist():
                copy.writestr(
                    name, edit(original.read(name)) if name == part else original.read(name)
                )
        rows = read_table(tmp_path / "a.xlsx", ["sentence", "word"])
        return [(row.location, row.text("sentence"), row.text("word")) for row in rows]

    return save_and_read


def test_a_sheet_with_a_title(read):
    assert read({"A": [["Title"], [], HEADER, ["Ice melted", 1]]}) == [
        ("line 4", "Ice melted", "1")
    ]


def test_every_sheet_is_read_or_named(read, caplog):
    sheets = {
        "Notes": [["Collected in spring"]],
        "May": [HEADER, ["a", "b"]],
        "Blank": [],
        "Hidden": [HEADER, ["x", "y"]],
        "June": [HEADER[::-1], ["d", "c"]],
    }
    assert read(sheets) == [("sheet `May`, line 2", "a", "b"), ("sheet `June`, line 2", "c", "d")]
    assert sorted(re.findall(r"sheet `(\w+)`.*left out", caplog.text)) == ["Hidden", "Notes"]


def test_where_no_sheet_has_the_columns_the_error_says_what_each_lacks(read):
    with pytest.raises(MetaphorError, match=r"(?s)`A`.*no column `word`.*`B`.*no column `sent"):
        read({"A": [["sentence"]], "B": [["word"]]})


def test_a_stale_record_of_the_size_loses_nothing(read):
    def reduce_dimensions(xml):
        assert b'ref="A1:B3"' in xml
        return xml.replace(b'ref="A1:B3"', b'ref="A1:A2"')

    rows = read(
        {"A": [HEADER, ["a", "b"], ["c", "d"]]}, "xl/worksheets/sheet1.xml", reduce_dimensions
    )
    assert rows == [("line 2", "a", "b"), ("line 3", "c", "d")]


def test_an_escaped_carriage_return_is_a_line_end(read):
    assert read({"A": [HEADER, ["a_x000D_\nb", "a"]]}) == [("line 2", "a\r\nb", "a")]


@pytest.mark.parametrize("part", ["xl/workbook.xml", "xl/styles.xml", "xl/worksheets/sheet1.xml"])
def test_a_workbook_that_is_damaged_inside(read, part):
    with pytest.raises(MetaphorError, match=r"a\.xlsx: cannot be opened"):
        read({"A": [HEADER]}, part, lambda xml: xml[:-40])


def test_formula_without_a_saved_value_is_refused(read):
    with pytest.raises(MetaphorError, match="line 3: cell B3 is a formula with no saved value"):
        read({"A": [HEADER, ["a", "b"], ["c", "=A3"]]})


@pytest.mark.parametrize("value", ["c", ""])
def test_formula_gives_its_saved_value(read, value):
    def save_value(xml):
        cell = f'<c r="B3" t="str"><f>A3</f><v>{value}</v></c>'
        return re.sub(rb'<c r="B3".*?</c>', cell.encode(), xml)

    rows = read({"A": [HEADER, ["a", "b"], ["c", "=A3"]]}, "xl/worksheets/sheet1.xml", save_value)
    assert rows == [("line 2", "a", "b"), ("line 3", "c", value)]
