import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphor_tasks import MetaphorError
from metaphor_tasks.data.files.rows import Row


def build_row(cell):
    return Row(Path("a.csv"), 7, {"X": cell})


@pytest.mark.parametrize("cell", ["NA", " NaN ", "nan", "N/A", "#N/A", "<NA>", "NULL", np.nan])
def test_a_mark_for_no_value_is_empty_only_in_an_optional_column(cell):
    assert (build_row(cell).get_optional_text("x"), build_row(cell).parse_number("x")) == ("", None)
    assert build_row(cell).text("x") == str(cell).strip()


@pytest.mark.parametrize("word", ["none", "None", "null", "Nan", "nil"])
def test_a_word_for_nothing_is_a_word(word):
    assert build_row(word).get_optional_text("x") == word


@pytest.mark.parametrize("cell", ["1", "1.00", "1,0", "1E+00", "1,00E+00", " +1 ", "1.", 1, 1.0])
def test_one_however_it_is_written(cell):
    assert build_row(cell).parse_number("x") == 1


def test_a_negative_fraction_and_an_absent_number():
    assert build_row("\N{MINUS SIGN}0,125").parse_number("x") == -0.125
    assert (build_row("").parse_number("x"), build_row("1").parse_number("y")) == (None, None)


@pytest.mark.parametrize("cell", ["one", "inf", "1e999", "1_0", "1,2,3", "1,234", "5%", True, [1]])
def test_what_is_not_plainly_a_number_is_named(cell):
    with pytest.raises(MetaphorError, match=r"a\.csv, line 7: `x`"):
        build_row(cell).parse_number("x")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], min_codepoint=1)), max_size=30))
def test_a_list_however_it_is_written(words):
    array = np.array(words, dtype=str)
    for cell in (words, json.dumps(words), str(words), str(array), str(list(array))):
        assert build_row(cell).parse_strings("x") == words


def test_a_list_as_r_writes_it():
    assert build_row('c("rose", "went up")').parse_strings("x") == ["rose", "went up"]


@pytest.mark.parametrize("cell", ["rose; grew", "[laughs] yes", "'tis", "", "NA", None, 3])
def test_plain_text_is_no_list(cell):
    assert build_row(cell).parse_strings("x") is None


@pytest.mark.parametrize("cell", ["['a', 'b'", "['a' ... 'z']", "['a', nan]", ["a", 1], {"a": 1}])
def test_a_broken_list_is_named(cell):
    with pytest.raises(MetaphorError, match="line 7: `x` must be a whole list"):
        build_row(cell).parse_strings("x")
