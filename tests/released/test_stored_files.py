"""The release's runs and entries open, give the scores that they claim, and are shown apart."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from metaphor_cli import app
from metaphor_leaderboard.entries import verify_entry
from metaphor_leaderboard.report.inputs import ReportOptions, build_rows
from metaphor_leaderboard.results import read_runs
from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import read_task
from metaphor_tasks.data.export import ExportConfig, write_export
from metaphor_tasks.data.items import load_items
from metaphor_tasks.options import TaskOptions

HERE = Path(__file__).parent


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize(("run", "tasks"), [("run", 6), ("run-cd261f1", 4), ("run-c928a1f", 10)])
def test_a_run_rescores_as_its_version_scored_it(tmp_path, run, tasks):
    run_command("rescore", HERE / run, "-o", tmp_path)
    logged, again = read_runs([HERE / run]), read_runs([tmp_path])
    assert len(logged) == tasks
    for before, after in zip(logged, again, strict=True):
        assert (after.signature, after.replies) == (before.signature, before.replies)
        assert after.scores == [pytest.approx(row, abs=1e-5) for row in before.scores]


def test_todays_parser_would_score_that_run_otherwise():
    (old,) = (
        result for result in read_runs([HERE / "run"]) if result.task == "metaphor_shuffle_pos"
    )
    assert read_task(old.task, TaskOptions()).probe.score(old.docs, old.replies) != old.scores


def test_a_report_marks_the_version_and_reads_the_rating_sheet(tmp_path):
    assert all(
        "version 1" in label
        for label in build_rows(read_runs([HERE / "run"]), ReportOptions()).all_rows
    )
    header, *rows = (HERE / "rating_sheet.csv").read_text("utf-8-sig").splitlines()
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("\n".join([header, *(f"{row}{n % 3}" for n, row in enumerate(rows))]), "utf-8")
    run_command(
        "report", HERE / "run", "--no-embeddings", "--ratings", sheet, "-o", tmp_path / "out"
    )
    assert "Mann-Whitney" in (tmp_path / "out/tables.md").read_text("utf-8")


@pytest.mark.parametrize(("version", "tasks"), [(1, 8), (2, 6), (3, 3), (4, 4), (5, 4)])
def test_an_entry_verifies_and_an_edited_one_does_not(public_data, tmp_path, version, tasks):
    directory = shutil.copytree(HERE / f"submission-{version}", tmp_path / "entry")
    entry = verify_entry(directory, str(public_data))
    assert len(entry.results) == tasks
    summary = json.loads((directory / "submission.json").read_bytes())
    assert summary["version"] == version
    summary["tasks"][min(summary["tasks"])]["scores"]["unparsed"] += 0.01
    (directory / "submission.json").write_text(json.dumps(summary))
    with pytest.raises(MetaphorError, match="claims unparsed"):
        verify_entry(directory, str(public_data))


def test_the_site_shows_earlier_versions_apart(public_data, tmp_path):
    run_command("site", HERE / "submission-2", "--data", public_data, "-o", tmp_path)
    pages = {path.stem: path.read_text("utf-8") for path in tmp_path.iterdir()}
    assert "0.325" in pages["model-submission-2"]
    assert "0.450" in pages["model-submission-2"]
    assert [name for name in pages if ">0.325" in pages[name]] == ["model-submission-2"]


def test_an_export_without_the_controls_opens_with_a_warning(public_data, tmp_path, caplog):
    """A real one holds the data sets' sentences, so this one is made here, of the same items."""
    rows = load_items("words", str(public_data)).rows
    write_export({"munch_words": ExportConfig(rows, (), "", {})}, tmp_path, "items")
    (tmp_path / "export.json").write_text('{"version": 1}')
    docs = read_task("metaphor_word_pos", TaskOptions()).load_docs(str(tmp_path))
    assert len(docs.rows) == 880
    assert "metaphor data export" in caplog.text


def test_an_export_without_the_questions_opens(public_data, tmp_path):
    rows = load_items("judgements", str(public_data)).rows
    write_export({"munch_judgements": ExportConfig(rows, (), "", {})}, tmp_path, "items")
    (tmp_path / "export.json").write_text('{"version": 2}')
    task = read_task("metaphor_munch_judge", TaskOptions())
    assert task.load_docs(str(tmp_path)) == task.load_docs(str(public_data))
