import re
from pathlib import Path

import pytest

from metaphor_models.analysis.values import parse_time
from metaphor_tasks.errors import MetaphorError

DATES = ["1961-01-20", "1933-03-04 00:00:00", "20.01.1989", "1 Feb 1961", "1990"]


def write_dated_tags(write_tags, dates):
    return write_tags([("a", "Go [in].", {"date": date}) for date in dates], "csv")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", dict.fromkeys(["1933-03-04", "1961-01-20", "1 Feb 1961", "20.01.1989", "1990"], 1)),
        ("--period year --top 1", {"1933": 1, "1961": 2, "1989": 1, "1990": 1}),
        ("--period 50", {"1900-1949": 1, "1950-1999": 4}),
        ("--period 1945,1990", {"before 1945": 1, "1945-1989": 3, "from 1990": 1}),
        ("--period month --where date=..1961", {"1933-03": 1, "1961-01": 1, "1961-02": 1}),
        ("--period year --where date=1961-02..1989", {"1961": 1, "1989": 1}),
    ],
)
def test_times_are_ordered_cut_and_chosen(get_counts, write_tags, options, expected):
    counts = get_counts(write_dated_tags(write_tags, DATES), "--by", "date", *options.split())
    assert list(counts.items()) == list(expected.items())


def test_periods_can_be_compared(read_output, write_tags):
    (row,) = read_output(
        "stats", write_dated_tags(write_tags, DATES), "--compare", "date", "--period", 1970
    )
    assert (row["group"], row["metaphors"], row["versus"]) == ("before 1970", "3", "from 1970")


def test_numbers_come_in_order_and_have_no_trend(run_command, get_counts, write_tags):
    tags = write_dated_tags(write_tags, [10, 9, 10, "1E+02"])
    assert list(get_counts(tags, "--by", "date")) == ["9", "10", "1E+02"]
    assert "over time" not in run_command("stats", tags, "--by", "date")


def test_a_date_that_could_be_two_is_named(get_counts, write_tags, caplog):
    tags = write_dated_tags(write_tags, ["01/02/2024", "2024-03-01"])
    get_counts(tags, "--by", "date")
    assert "not read as time, because of '01/02/2024'" in caplog.text
    assert get_counts(tags, "--where", "date=2024..") == {"in": 1}
    assert "such as '01/02/2024', are in no range" in caplog.text


@pytest.fixture(scope="module")
def century_tags(write_tags):
    """In Red's speeches, wars become commoner."""
    documents = []
    for index in range(26):
        wars = index // 2 if index % 2 else 3
        text = f"It [marches] {'[attacked] ' * wars}{'on ' * (60 - wars)}end."
        documents.append(
            ("a", text, {"year": 1917 + 4 * index, "party": ["Blue", "Red"][index % 2]})
        )
    return write_tags(documents, "jsonl")


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ("--by year --compare party", "Red, by 19.84"),
        ("--by party --by year --period 20", "Red, by 19.84"),
        ("--by source --by year --where party=red", "War, by 19.84"),
        ("--by year --by source --compare party", "Red, War, by 19.84"),
    ],
)
def test_a_trend_is_stated_for_the_line_that_has_one(run_command, century_tags, options, line):
    output = run_command("stats", century_tags, *options.split())
    assert f"The rate rises over time for {line} per 1,000 words a decade" in output
    assert output.count("The rate") == 1


def test_every_year_is_listed_and_drawn(run_command, century_tags):
    output = run_command(
        "stats", century_tags, "--by", "year", "--source", "journey", "-o", "years.svg"
    )
    assert [line[:4] for line in output.splitlines()[4:30]] == list(map(str, range(1917, 2018, 4)))
    assert "No rate rises or falls" in output
    assert Path("years.svg").read_text("utf-8").count("fill: #0072b2") == 26


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("August 2020", (2020, 8)),
        ("1970s", (1970,)),
        ("20081203", (2008, 12, 3)),
        ("Wed Oct 10 20:19:24 +0000 2018", (2018, 10, 10)),
        ("01.02.1989", (1989, 2, 1)),
        ("25/12/2020", (2020, 12, 25)),
        *((value, ()) for value in ("01/02/2024", "May", "1990-1999", "1500.5", "Room 1999")),
    ],
)
def test_dates_are_parsed_to_their_precision(value, expected):
    assert parse_time(value) == expected


def test_an_invalid_period_is_explained(run_command, century_tags):
    with pytest.raises(MetaphorError, match="--period takes"):
        run_command("stats", century_tags, "--by", "year", "--period", "century")


def test_a_date_that_a_spreadsheet_saved_as_a_number_is_named(run_command, write_tags):
    with pytest.raises(MetaphorError, match="`date` has '22301'"):
        run_command("stats", write_dated_tags(write_tags, [22301]), "--by", "date", "--period", 10)


def test_top_changes_no_p(run_command, century_tags):
    options = ["stats", century_tags, "--by", "year", "--by", "source", "--cluster-by", "document"]
    findings = {run_command(*options, "--top", top).split("\n\n")[-2] for top in (1, 6)}
    (finding,) = findings
    assert finding.startswith("The rate rises over time for War")


def test_a_difference_within_a_period_is_stated_as_one(run_command, century_tags):
    output = run_command(
        "stats", century_tags, "--by", "year", "--period", "1980,2020", "--compare", "party"
    )
    assert "In 1980-2019, Blue has fewer metaphors than Red: 63.49 against" in output


def test_time_by_source_by_party_is_one_table(run_command, century_tags):
    options = "--by year --period 1970 --by source_group --compare party -o figure.svg"
    lines = run_command("stats", century_tags, *options.split()).splitlines()
    start = next(index for index, line in enumerate(lines) if line.startswith("year "))
    assert [re.split(r"  +", line) for line in (lines[start], *lines[start + 2 : start + 6])] == [
        ["year", "party", "documents", "War and Violence", "Journey"],
        ["before 1970", "Blue", "7", "47.62", "15.87"],
        ["before 1970", "Red", "7", "47.62", "15.87"],
        ["from 1970", "Blue", "6", "47.62", "15.87"],
        ["from 1970", "Red", "6", "150.79", "15.87"],
    ]
    assert Path("figure.svg").read_text("utf-8").count('id="axes_') == 2
