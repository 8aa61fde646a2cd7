"""Every entry point takes the same options, which print as one signature."""

import csv
import inspect
import io
import json
import shutil
from dataclasses import fields, replace

import pytest
import typer
from typer.testing import CliRunner

import metaphor_cli
from metaphor_models import Detector, Options
from metaphor_models.cli import app
from metaphor_models.inference.bundled import DETECTORS
from metaphor_models.spacy_component import MetaphorFinder

TEXT = "Ann devoured the book."
NAMES = {field.name for field in fields(Options)}
CHANGES = {
    "size": "large",
    "domains": "gordon",
    "sources": "War",
    "targets": "Love",
    "quantized": False,
    "fp32": True,
    "threshold": 0.9,
    "content_only": True,
    "min_novelty": 0.0,
    "phrases": True,
}


def run_tag(trained, *options):
    arguments = ["tag", TEXT, "--model", str(trained), "--no-domains", "--device", "cpu"]
    return CliRunner().invoke(app, [*arguments, *options], catch_exceptions=False).stdout


def test_every_entry_point_accepts_every_option():
    commands = typer.main.get_command(app).commands
    for name in ("tag", "demo"):
        assert {item.name for item in commands[name].params} >= NAMES
    assert inspect.signature(MetaphorFinder).parameters.keys() >= NAMES


def test_every_option_that_changes_the_tags_changes_the_signature(trained):
    assert NAMES - CHANGES.keys() == {"model", "device"}
    default = Options(device="cpu")
    for name, value in (CHANGES | {"model": trained}).items():
        assert str(replace(default, **{name: value})) != str(default)
    assert str(default).startswith("detector:base@")
    assert "|precision:int8|" in str(default)


def test_every_format_stores_what_python_prints(trained):
    options = {"domains": False, "device": "cpu", "threshold": 0.25, "phrases": True}
    detector = Detector.from_pretrained(trained, **options)
    line = str(detector.options)
    assert "|threshold:0.25|phrases:yes|" in line
    flags = "--threshold", "0.25", "--phrases", "--format"
    assert run_tag(trained, *flags, "text").endswith(f"{line}\n")
    assert json.loads(run_tag(trained, *flags, "jsonl"))["signature"] == line
    for kind in ("csv", "review"):
        rows = csv.DictReader(io.StringIO(run_tag(trained, *flags, kind)))
        assert {row["signature"] for row in rows} == {line}
    assert [item.word for item in detector.predict(["Ann devoured up."])[0]] == ["devoured up"]
    assert detector.predict(["Ann devoured up."], phrases=False)[0][0].word == "devoured"


def test_line_ends_do_not_change_a_models_hash(tmp_path):
    config = shutil.copytree(DETECTORS["base"], tmp_path / "clone") / "config.json"
    config.write_bytes(config.read_bytes().replace(b"\n", b"\r\n"))
    assert str(Options(model=config.parent, fp32=True)) == str(Options(fp32=True)).replace(
        ":base@", ":./clone@"
    )


@pytest.mark.parametrize(
    ("quantized", "fp32", "precision"),
    [(None, False, "int8"), (False, False, "bf16"), (None, True, "fp32")],
)
def test_cpu_defaults_to_int8(pretend_cpu, quantized, fp32, precision):
    pretend_cpu(bf16=True)
    assert Options(device="cpu", quantized=quantized, fp32=fp32).backend == ("cpu", precision)


def test_the_version_is_printed():
    printed = CliRunner().invoke(metaphor_cli.app, ["--version"]).stdout
    assert printed == f"metaphor-tasks {str(Options()).rpartition(':')[2]}\n"
