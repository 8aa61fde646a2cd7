"""Tagging that is killed and resumed, or spread over processes."""

import json
import os
import socket
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from metaphor_models import Detector, tagging
from metaphor_models.cli import app
from metaphor_models.readers import documents

SPEECH = "Ann devoured the book. Bob read the “poem” é. "

# Dies as `kill -9` would make it, halfway through the rows of its third chunk.
KILLED_RUN_SCRIPT = """
import os, signal, sys
from metaphor_cli import main
from metaphor_models import tagging
from metaphor_models.writers.serializers import Writer

tagging._CHUNK_CHARACTERS, write = 2000, Writer.write_document

def write_and_die(writer, tagged, number):
    write(writer, tagged, number)
    if tagged.document.id == "12":
        print("half a ro", end="", file=writer.stream, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)

Writer.write_document = write_and_die
main()
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Return a function that builds the arguments to tag speeches with `padding` spaces each."""
    monkeypatch.chdir(tmp_path)

    def build_arguments(speech_count, padding):
        texts = (f"{SPEECH}{'Cy ' * (number % 7)}{' ' * padding}" for number in range(speech_count))
        rows = (json.dumps({"id": number, "text": text}) for number, text in enumerate(texts))
        (tmp_path / "in.jsonl").write_text("\n".join(rows))
        return ["tag", "in.jsonl", "--id-column", "id", "--device", "cpu"]

    return build_arguments


def run_two_processes(*arguments):
    """Run `metaphor` with `arguments` in two CPU processes under `torchrun`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    address = ["--master-addr", "127.0.0.1", "--master-port", port]
    command = [*launcher, *address, "-m", "metaphor_cli", *map(str, arguments)]
    subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, check=True)


def test_a_killed_run_resumes_with_no_row_lost_or_doubled(command, tmp_path, monkeypatch):
    monkeypatch.setattr(tagging, "_CHUNK_CHARACTERS", 2000)
    arguments = [*command(23, padding=400), "-o"]
    CliRunner().invoke(app, [*arguments, "whole.csv"])
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_RUN_SCRIPT, *arguments, "cut.csv"], check=False
    )
    assert killed.returncode == -9
    assert (tmp_path / "cut.csv").read_bytes().endswith(b"half a ro")

    other = CliRunner().invoke(app, [*arguments, "cut.csv", "--threshold", "0.9"])
    assert "another threshold" in str(other.exception)
    assert "after 10 documents" in CliRunner().invoke(app, [*arguments, "cut.csv"]).stderr
    assert (tmp_path / "cut.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"in.jsonl", "whole.csv", "cut.csv"}


@pytest.mark.slow
def test_two_processes_write_what_one_does(command, tmp_path):
    arguments = command(50, padding=5000)  # Three chunks, so one process idles in the last round.
    CliRunner().invoke(app, [*arguments, "-o", "one.jsonl"])
    run_two_processes(*arguments, "-o", "two.jsonl")
    expected, actual = (
        (tmp_path / name).read_text().splitlines() for name in ("one.jsonl", "two.jsonl")
    )
    assert len(expected) == 50
    assert actual == expected


def test_a_world_size_without_a_launcher_is_explained():
    result = CliRunner().invoke(app, ["tag", "Time flies."], env={"WORLD_SIZE": "2"})
    assert "unset WORLD_SIZE" in str(result.exception)


@pytest.mark.slow
def test_two_processes_train_one_model(write_recipe, tmp_path):
    recipe = write_recipe({"lora_rank": 4, "frozen_layers": 1}, epochs=6, average_after_epochs=4)
    run_two_processes("train", recipe, "--no-heads", "--output", tmp_path)
    (metaphors,) = Detector.from_pretrained(tmp_path, domains=False).predict(
        ["Cy devoured the poem."]
    )
    assert [metaphor.word for metaphor in metaphors] == ["devoured"]


def test_an_oversized_document_is_reported_and_the_rest_go_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(documents, "MAX_CHARACTERS", 100)
    for name, size in (("a", 101), ("b", 100), ("c", 1000)):
        (tmp_path / f"{name}.txt").write_text("x" * size)
    result = CliRunner().invoke(app, ["tag", "a.txt", "b.txt", "c.txt"])
    assert result.stderr.count("may have 100 characters") == 2
    assert "b.txt: " in result.stdout
