from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from metaphor_tasks.data.files.formatting import collapse_whitespace, format_markdown_table

PIECES = [*"\\`*_[]()<>|&~$!#@:-. \n\r\t\x01\x1ba1é漢", "&amp;", "<b>", "http://", "True", "1e3"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def test_columns_line_up_and_numbers_stay_as_typed():
    assert format_markdown_table(
        ["Task", "F1"], [["word_pos", "0.10"], ["a|b", "007"]]
    ).splitlines() == [
        "| Task     | F1   |",
        "|----------|------|",
        "| word_pos | 0.10 |",
        "| a\\|b     | 007  |",
    ]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=3))
@example([("a", "b"), ("\x01", "tabulate's mark for a rule")])
@example([("a\\|b", "ends in \\")])
def test_a_markdown_reader_sees_each_cell_as_its_text(rows):
    tokens = MarkdownIt("js-default", {"html": True}).parse(
        format_markdown_table(rows[0], rows[1:])
    )
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} <= {"text"}
    assert ["".join(part.content for part in cell) for cell in cells] == [
        collapse_whitespace(text) for row in rows for text in row
    ]
