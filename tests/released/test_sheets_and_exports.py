"""The sheets, unscored replies and export that release c928a1f wrote still open."""

import csv
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from metaphor_cli import app
from metaphor_tasks.catalog import read_task
from metaphor_tasks.data.export import read_export
from metaphor_tasks.options import TaskOptions

RELEASED = Path(__file__).parent


def run_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def fill_column(sheet_name, column, values, output_directory):
    with (RELEASED / sheet_name).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    path = output_directory / sheet_name
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {column: value} for row, value in zip(rows, values, strict=True))
    return path


def test_question_sheet_is_scored(tmp_path):
    sheet = fill_column("question_sheet.csv", "answer", ["yes"] * 9, tmp_path)
    run_command("answers", sheet, "--data", "starter", "-o", tmp_path / "run")
    (results_path,) = tmp_path.glob("run/**/results*.json")
    scores = json.loads(results_path.read_bytes())["results"]["metaphor_shuffle_pos"]
    assert (scores["acc,none"], scores["balanced_acc,none"]) == (1, 0.5)


def test_unscored_replies_give_the_logged_scores():
    records = list(map(json.loads, (RELEASED / "unscored.jsonl").read_bytes().splitlines()))
    (log_path,) = RELEASED.glob("run-c928a1f/samples_metaphor_shuffle_pos_*")
    samples = map(json.loads, log_path.read_bytes().splitlines())
    probe = read_task("metaphor_shuffle_pos", TaskOptions()).probe
    scores = probe.score([row["doc"] for row in records], [row["replies"] for row in records])
    expected = [sample["balanced_acc"] for sample in samples]
    assert [row["balanced_acc"] for row in scores] == pytest.approx(expected)


def test_export_opens():
    quartets = read_export(str(RELEASED / "export-3"), "crossed_quartets")
    assert len(quartets) == 300
    assert {"frame", "argument_1", "predicate_2"} <= set(quartets.column_names)
