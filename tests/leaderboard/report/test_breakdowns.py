import csv

import pytest

from metaphor_leaderboard.report.inputs import ReportOptions, build_rows
from metaphor_leaderboard.report.items import find_breakdowns, iter_breakdown_tables
from metaphor_leaderboard.report.writer import write_report
from metaphor_leaderboard.results import read_runs
from metaphor_tasks.errors import MetaphorError

SCRIPTS = ["नदी", "ಕಾರ್\u200cಗಳು", "=A1"]


@pytest.fixture(scope="module")
def result(write_logged_run, tmp_path_factory):
    """On 30 items. The model is right only where the condition is `easy`."""
    path = tmp_path_factory.mktemp("items") / "items.csv"
    lines = ["sentence;word;sentence_control;novelty;Condition;Mean Rating;note;भाषा"]
    conditions = ["Easy", "easy", "hard", "hard", "NA"]
    lines += [
        f"Rent {n} soared.;soared;Bus {n} left.;0,{n % 5};{conditions[n % 5]};{n},5;note {n};"
        + SCRIPTS[n % 3]
        for n in range(30)
    ]
    path.write_text("\n".join(lines), "utf-8")

    def get_reply(request):
        is_easy = request.doc["own_columns"]["condition"].lower() == "easy"
        return "Yes" if is_easy == (request.idx == 0) else "No"

    return read_runs([write_logged_run("m", get_reply, ["metaphor_shuffle_original"], items=path)])[
        0
    ]


def get_bin_scores(result, requested_columns=()):
    rows = build_rows([result], ReportOptions())
    columns = find_breakdowns(rows.models, requested_columns)
    return {
        table.title.removeprefix("Shuffle by "): {
            row[2].value: (row[3].value, row[4].number) for row in table.cells[1:]
        }
        for table in iter_breakdown_tables(rows, columns)
    }


def test_each_column_divides_the_items(result):
    actual = get_bin_scores(result)
    assert actual["condition"] == {"Easy": (12, 1), "hard": (12, 0), "(blank)": (6, 0)}
    assert actual["novelty"] == {"Up to 0.3": (24, 0.5), "Above 0.3": (6, 0)}
    thirds = ["Up to 9.5", "Above 9.5, up to 19.5", "Above 19.5"]
    assert actual["mean rating"] == dict.fromkeys(thirds, (10, 0.4))
    assert actual["भाषा"] == dict.fromkeys(SCRIPTS, (10, 0.4))
    assert actual.keys() == {"condition", "novelty", "mean rating", "भाषा"}


def test_any_column_can_be_asked_for(result):
    actual = get_bin_scores(result, ["Note"])
    assert len(actual["note"]) == 30
    with pytest.raises(MetaphorError, match=r"--by mood: no item has that column.*condition"):
        get_bin_scores(result, ["mood"])


def test_other_scripts_reach_every_file(result, tmp_path, compile_latex):
    (directory := tmp_path / "report").mkdir()
    write_report([result], directory, ReportOptions())
    with (directory / "items.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["भाषा"] for row in csv.DictReader(file)} == {*SCRIPTS[:2], "'=A1"}
    for name in ("report.html", "tables.md"):
        assert all(text in (directory / name).read_text("utf-8") for text in SCRIPTS)
    assert "The column note has 30 values. Add --by note." in (directory / "report.html").read_text(
        "utf-8"
    )
    assert compile_latex((directory / "tables.tex").read_text("utf-8")) == []
