from pathlib import Path

import pytest

from metaphor_tasks.errors import MetaphorError


@pytest.fixture
def count_by_era(get_counts, speeches):
    def count_by_era(table, *options):
        Path("about.csv").write_text(table)
        return get_counts(speeches, "--metadata", "about.csv", "--by", "era", *options)

    return count_by_era


@pytest.mark.parametrize(
    ("table", "key"),
    [
        ("document,era\nleft/a.txt,old\nleft/b.txt,old\nright/c.txt,new", "document"),
        ("Document;Era\nA.txt;old\nb;old\nright\\c;new", "document"),
        ("name,era\na,old\nb,old\nc,new", "name"),
        ("file,era\na.txt,old\nb.txt,old\nc.txt,new", "file"),
        ("folder,era\nleft,old\nright,new", "folder"),
        ("party,era\nred,old\nblue,new", "party"),
    ],
)
def test_a_table_joins_by_path_name_or_column(count_by_era, caplog, table, key):
    assert count_by_era(table, "--metadata-key", key) == {"old": 4, "new": 3}
    assert not caplog.text


def test_what_matches_nothing_is_named(count_by_era, caplog):
    assert count_by_era("document,era\na,old\nd.txt,new") == {"old": 4, "(unknown)": 3}
    assert "1 row(s) match no document: ['d.txt']" in caplog.text
    assert "2 document(s) have no row: ['left/b.txt', 'right/c.txt']" in caplog.text


def test_the_table_replaces_a_column_of_the_same_name(count_by_era):
    assert count_by_era("document,era,party\nc,new,Green", "--where", "party=green") == {"new": 3}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("document,era\nx,old", r"no row matches a document. Its `document` has \['x'\]"),
        (
            "document,era\na,old\nA,new",
            "line 3: `document` is empty, or an earlier row has other values",
        ),
        ("name,era\na,old", "no column `document`"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(count_by_era, table, message):
    with pytest.raises(MetaphorError, match=message):
        count_by_era(table)
