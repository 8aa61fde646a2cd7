"""From `metaphor questions`, through readers' spreadsheets, to a run."""

import csv
import json
from collections import Counter

import openpyxl
import pytest
from typer.testing import CliRunner

from metaphor_leaderboard.cli import app
from metaphor_leaderboard.entries import verify_entry
from metaphor_leaderboard.measures import get_ranked_measure
from metaphor_leaderboard.ranking import rank_models
from metaphor_leaderboard.results import read_runs
from metaphor_leaderboard.sheets import Questionnaire, assign_questions_to_sheets, get_pair_id
from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import list_member_tasks, read_task
from metaphor_tasks.options import TaskOptions

TASK = "metaphor_crossed_original"


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_sheet(rows, path, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture(scope="module")
def filled(metaphor, tmp_path_factory):
    """The rows of ten quartets, each with its right answer."""
    path = tmp_path_factory.mktemp("sheets") / "sheet.csv"
    metaphor("questions", TASK, "--size", 10, "-o", path)
    questionnaire = Questionnaire(read_task(TASK, TaskOptions()), 10, 0)
    right = {
        q.prompt: q.answer
        for doc in questionnaire.docs
        for q in questionnaire.task.probe.questions(doc)
    }
    return [row | {"answer": right[row["question"]]} for row in read_csv(path)]


@pytest.fixture
def score(metaphor, tmp_path):
    def score_sheets(*arguments):
        expected_text = metaphor("answers", *arguments, "-o", tmp_path / "run")
        return read_runs([tmp_path / "run"])[0].means, expected_text

    return score_sheets


def invert_answers(rows):
    return [row | {"answer": {"Yes": "no", "No": "yes."}[row["answer"]]} for row in rows]


@pytest.mark.parametrize("group", ["metaphor_crossed", "metaphor_shuffle", "metaphor_figqa"])
@pytest.mark.parametrize("seed", [0, 1])
def test_every_prompt_is_assigned_once_and_no_sheet_has_two_of_a_pair(group, seed):
    questionnaires = [
        Questionnaire(read_task(task, TaskOptions("starter")), None, seed)
        for task in list_member_tasks(group)
    ]
    sheets = {row["id"]: row["sheet"] for row in assign_questions_to_sheets(questionnaires)}
    assert len(sheets) == sum(len(questionnaire.prompts) for questionnaire in questionnaires)
    met = {
        (get_pair_id(doc), questionnaire.compute_id(question.prompt))
        for questionnaire in questionnaires
        for doc in questionnaire.docs
        for question in questionnaire.task.probe.questions(doc)
    }
    assert max(Counter((pair, sheets[code]) for pair, code in met).values()) == 1


def test_a_sheet_gives_no_answer_away(metaphor, tmp_path):
    metaphor("questions", TASK, "-o", tmp_path / "all.csv")
    questionnaire = Questionnaire(read_task(TASK, TaskOptions()), None, 0)
    for number in range(1, 5):
        rows = read_csv(tmp_path / f"all-{number}.csv")
        is_yes = [questionnaire.prompts[row["question"]][0][1] == 0 for row in rows]
        assert len(rows) == 300
        assert {(row["answer"], row["key"]) for row in rows} == {("", questionnaire.key)}
        assert 0.35 < sum(is_yes[:150]) / 150 < 0.65 > sum(is_yes[150:]) / 150 > 0.35


def test_a_sample_has_whole_quartets_and_follows_its_seed():
    first, again, other = (
        Questionnaire(read_task(TASK, TaskOptions()), 10, seed).docs for seed in (1, 1, 2)
    )
    assert first == again != other
    assert list(Counter(map(get_pair_id, first)).values()) == [2] * 10


def test_the_readers_sheets_make_a_run_that_report_reads(filled, score, metaphor, tmp_path):
    sheets = [
        save_sheet([row for row in filled if row["sheet"] == n], tmp_path / f"{n}.csv")
        for n in "1234"
    ]
    means, expected_text = score(*sheets, "--name", "Students")
    assert (means["balanced_acc"], means["quartet_acc"]) == (1, 1)
    assert "no agreement to give" in expected_text
    metaphor("report", tmp_path / "run", "-o", tmp_path / "report")
    assert "Students" in (tmp_path / "report/tables.md").read_text("utf-8")


def test_the_majority_is_scored_and_agreement_given(filled, score, tmp_path):
    third = invert_answers(filled[:10]) + filled[10:]
    rows = [
        row | {"reader": n} for n, element in enumerate([filled, filled, third]) for row in element
    ]
    means, expected_text = score(save_sheet(rows, tmp_path / "panel.csv"))
    yes = sum(row["answer"].lower().startswith("yes") for row in rows)
    alpha = 1 - (20 / 120) / (2 * yes * (120 - yes) / (120 * 119))
    assert means["balanced_acc"] == 1
    assert f"40 question(s), and tied on 0. Krippendorff's alpha is {alpha:.3f}" in expected_text


def test_ties_favour_neither_reader(filled, score, tmp_path):
    means, expected_text = score(
        save_sheet(filled, tmp_path / "a.csv"),
        save_sheet(invert_answers(filled), tmp_path / "b.csv"),
    )
    assert 0.25 < means["balanced_acc"] < 0.75
    assert "tied on 40" in expected_text


@pytest.mark.parametrize("kind", ["semicolons", "utf-16", "xlsx", "jsonl"])
def test_a_sheet_is_read_however_it_was_saved(filled, score, tmp_path, kind):
    rows, path = filled[::-1], tmp_path / f"a.{kind}"
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for cells in [list(map(str.title, rows[0])), *(list(row.values()) for row in rows)]:
            book.active.append(cells)
        book.save(path)
    elif kind == "jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    elif kind == "utf-16":
        path = save_sheet(rows, tmp_path / "a.txt", "utf-16", delimiter="\t")
    else:
        path = save_sheet(rows, tmp_path / "a.csv", "cp1252", delimiter=";")
    assert score(path)[0]["balanced_acc"] == 1


def test_blanks_are_refused_unless_they_may_count_as_wrong(filled, score, tmp_path):
    path = save_sheet(filled[4:], tmp_path / "a.csv")
    with pytest.raises(MetaphorError, match=r"4 of the 40 questions .* --allow-blanks"):
        score(path)
    assert score(path, "--allow-blanks")[0]["balanced_acc"] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": "q0"}, "line 3: `id` is 'q0', which is not in"),
        ({"key": "?"}, "line 3: `key` is not as"),
        ({"key": "sheet:9|seed:0|size:all|x"}, "Upgrade metaphor-tasks"),
        ({"answer": "?"}, "line 3: id q.* already has a different row"),
        ({"question": "Another?"}, "line 3: `question` does not match the key"),
    ],
)
def test_a_damaged_row_is_named(filled, score, tmp_path, change, cause):
    row = filled[0] | {"question": ""}
    with pytest.raises(MetaphorError, match=cause):
        score(save_sheet([row, row | change], tmp_path / "a.csv"))


def test_own_wording_and_other_items_must_be_named_again(metaphor, score, tmp_path):
    (prompt_name := tmp_path / "wording.txt").write_text("=Is this figurative? {sentence}")
    options = ["--data", "starter", "--prompt", prompt_name]
    metaphor("questions", TASK, "-o", tmp_path / "s.csv", *options)
    rows = read_csv(tmp_path / "s.csv")
    assert rows[0]["question"].startswith("'=Is this")
    path = save_sheet([row | {"answer": "no"} for row in rows], tmp_path / "a.csv")
    with pytest.raises(MetaphorError, match="Repeat the --data, --items and --prompt"):
        score(path)
    assert score(path, *options)[0]["false_alarm"] == 0
    assert "balanced_acc" in metaphor("rescore", tmp_path / "run")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([f"{TASK}_ll"], "log-likelihoods"), ([TASK, "--size", 301], "has 300"), ([TASK], "exists")],
)
def test_questions_refuses_and_overwrites_nothing(metaphor, tmp_path, arguments, cause):
    (tmp_path / "s-2.csv").write_text("answers")
    with pytest.raises(MetaphorError, match=cause):
        metaphor("questions", *arguments, "-o", tmp_path / "s.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["answers"]


def test_a_sample_is_entered_as_a_reference_with_no_rank(filled, score, metaphor, tmp_path):
    score(save_sheet(filled, tmp_path / "a.csv"))
    metaphor("submit", tmp_path / "run", "--name", "Panel", "-o", tmp_path / "entry")
    rows = {"Panel": verify_entry(tmp_path / "entry", None).results}
    ranking = rank_models(get_ranked_measure(TASK), rows)
    cell = ranking.to_record(ranking.models[0])["Score"]
    assert (ranking.ranks, cell.number, cell.marks) == ({}, 1, ("reference, on a sample",))


@pytest.mark.parametrize(("yes", "no"), [("y", "n"), ("1", "0"), ("TRUE", "FALSE")])
def test_short_answers_are_read_and_unread_ones_counted_by_reader(filled, tmp_path, yes, no):
    short = [row | {"answer": yes if row["answer"] == "Yes" else no} for row in filled]
    answers = {"a": short, "b": short, "c": [row | {"answer": "no"} for row in filled]}
    answers["d"] = [row | {"answer": "hm"} for row in filled[:3]]
    paths = [str(save_sheet(rows, tmp_path / f"{name}.csv")) for name, rows in answers.items()]
    output = CliRunner().invoke(app, ["answers", *paths, "-o", str(tmp_path / "run")])
    assert read_runs([tmp_path / "run"])[0].means["balanced_acc"] == 1
    alpha = 1 - (40 / 120) / (2 * 40 * 80 / (120 * 119))
    assert f"40 question(s), and tied on 0. Krippendorff's alpha is {alpha:.3f}" in output.stdout
    assert "d.csv: 3 answer(s) could not be read, such as 'hm'" in output.stderr
