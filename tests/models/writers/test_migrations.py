"""Unfinished runs that an earlier release began with its bundled models."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from metaphor_models.cli import app

COMMAND = ["tag", "in.txt", "--no-domains", "-o", "out.jsonl"]
# What releases 52874a6 and cd261f1 hashed for that command. The fifth item is the default model.
DIGEST = hashlib.sha256(b"Document(id='in.txt', text='Ann devoured it.', columns={})").hexdigest()
JOB = hashlib.sha256(f"('{DIGEST}', None, False, False, None, None, False)".encode()).hexdigest()


@pytest.fixture(autouse=True)
def unfinished_run(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / "released", tmp_path / "copy"))
    Path("in.txt").write_text("Ann devoured it.")
    Path("out.jsonl").write_text('{"finished": true}\n')


def write_record(**fields):
    record = {"job": f"{JOB}-jsonl", "documents": 1, "size": 19, **fields}
    Path("out.jsonl.progress").write_text(json.dumps(record))
    return record


@pytest.mark.parametrize("fields", [{"version": 1}, {"version": 3, "weights": "0" * 64}])
def test_todays_default_model_is_refused_with_the_step_and_nothing_changes(fields):
    record = write_record(**fields)
    assert "give --model" in str(CliRunner().invoke(app, COMMAND).exception)
    assert json.loads(Path("out.jsonl.progress").read_text()) == record
    assert Path("out.jsonl").read_text() == '{"finished": true}\n'


def test_run_resumes_when_the_earlier_model_is_given_by_its_directory():
    stored = json.loads(Path("cd261f1/unfinished-tags.jsonl.progress").read_text())
    write_record(version=3, weights=stored["weights"].split("-")[0])
    result = CliRunner().invoke(app, [*COMMAND, "--model", "cd261f1/detector"])
    assert "after 1 documents" in result.stderr
    assert Path("out.jsonl").read_text() == '{"finished": true}\n'
    assert not Path("out.jsonl.progress").exists()
