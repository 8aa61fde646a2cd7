import csv
import io
import time
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_models import Metaphor
from metaphor_models.readers.documents import Document
from metaphor_models.writers.formats import ADDED_IN, Format
from metaphor_models.writers.serializers import TaggedDocument, Writer


def write_header(columns):
    Writer(stream := io.StringIO(), Format.CSV, columns, "").write_header()
    return next(csv.reader([stream.getvalue()]))


def test_a_name_that_is_taken_gets_a_prefix():
    columns = ["word", "input_word", "Party", "party", "PARTY"]
    assert write_header(columns)[-5:] == [
        "input_word",
        "input_input_word",
        "Party",
        "input_party",
        "PARTY_3",
    ]


@given(st.lists(st.sampled_from(["word", "Word", "WORD", "word_3", "input_word", "input_word_3"])))
def test_no_two_columns_have_one_name(columns):
    names = write_header(columns)
    assert len({name.lower() for name in names}) == len(write_header([])) + len(columns)


@pytest.mark.parametrize("letters", ["ab", "aA"], ids=["distinct", "alike but for case"])
def test_a_header_of_very_many_columns_takes_linear_time(letters):
    columns = ["".join(name) for name in product(letters, repeat=15)]
    start = time.process_time()
    assert max(map(len, write_header(columns))) < 30
    assert time.process_time() - start < 3


def test_groups_are_stored_with_a_confidence_only_where_there_is_one():
    groups = {"target_group": "Economy", "target_group_confidence": 0.71234}
    metaphor = Metaphor("sank", 3, 7, 0.9, "It sank.", source_group_confidence=0.2, **groups)
    writer = Writer(stream := io.StringIO(), Format.CSV, [], "")
    writer.write_header()
    writer.write_document(TaggedDocument(Document("a", "It sank."), [metaphor]), 1)
    (row,) = csv.DictReader(io.StringIO(stream.getvalue()))
    assert [row[name] for name in ADDED_IN[4]] == ["", "", "Economy", "0.7123", "en", "0"]
