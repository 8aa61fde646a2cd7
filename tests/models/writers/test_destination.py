"""One output has one writer and one model, and survives a full disk."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file
from typer.testing import CliRunner

from metaphor_models import tagging
from metaphor_models.cli import app
from metaphor_models.output import open_standard_output
from metaphor_tasks.errors import MetaphorError


@pytest.fixture
def tag(tmp_path, monkeypatch):
    """Tags 60 rows, five at a time, with models that a test may change."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / "released", tmp_path / "copy"))
    monkeypatch.setattr(tagging, "_CHUNK_CHARACTERS", 200)
    Path("in.csv").write_text("text,year\n" + "Ann devoured the book.,1999\n" * 60)
    command = ["tag", "in.csv", "--model", "detector", "--domain-model", "domains", "-o"]
    return lambda *arguments: CliRunner().invoke(app, [*command, *arguments])


@pytest.mark.parametrize("second", [["out.jsonl"], ["./out.jsonl", "--overwrite"], ["link.jsonl"]])
def test_a_second_run_on_one_output_is_refused(tag, monkeypatch, second):
    Path("link.jsonl").symlink_to("out.jsonl")
    tag_corpus, refused = tagging.tag_corpus, []

    def start_second_run(*arguments):
        monkeypatch.setattr(tagging, "tag_corpus", tag_corpus)
        refused.append(tag(*second).exception)
        return tag_corpus(*arguments)

    monkeypatch.setattr(tagging, "tag_corpus", start_second_run)
    assert tag("out.jsonl").exit_code == 0
    assert "Another run is writing" in str(refused)
    assert len(Path("out.jsonl").read_text().splitlines()) == 60
    assert list(Path().glob("out.*")) == [Path("out.jsonl")]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".txt"])
@pytest.mark.parametrize("free_bytes", [50, 6000])
def test_a_full_disk_gives_one_line_and_the_run_resumes(tag, full_disk, suffix, free_bytes):
    tag(f"whole{suffix}")
    with full_disk(free_bytes):
        error = tag(f"cut{suffix}").exception
    assert isinstance(error, MetaphorError)
    assert str(error).startswith(f"Cannot write cut{suffix}: ")
    assert "\n" not in str(error)
    assert ("Resuming" in tag(f"cut{suffix}").stderr) == (free_bytes > 50)
    assert Path(f"cut{suffix}").read_bytes() == Path(f"whole{suffix}").read_bytes()


def test_a_disk_with_no_space_for_a_temporary_file_is_named(tag, full_disk, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    with full_disk(0):
        error = tag("out.csv").exception
    assert "Make room on the disk, or set TMPDIR" in str(error)


def test_a_full_disk_behind_standard_output_is_named(full_disk, tmp_path, monkeypatch):
    with (tmp_path / "redirected").open("w") as stdout:
        monkeypatch.setattr(sys, "stdout", stdout)
        with (
            pytest.raises(MetaphorError, match="Cannot write standard output"),
            full_disk(10),
            open_standard_output() as stream,
        ):
            print("Hello" * 10, file=stream, flush=True)
        assert stdout.closed


@pytest.mark.parametrize("directory", ["detector", "domains", "encoder"])
def test_weights_that_were_replaced_are_refused_until_put_back(tag, full_disk, directory):
    with full_disk(6000):
        tag("out.jsonl")
    path, written = Path(directory, "model.safetensors"), Path("out.jsonl").read_bytes()
    original = path.read_bytes()
    save_file({name: weight + 1 for name, weight in load_file(path).items()}, "other")
    Path("other").replace(path)
    assert "unfinished run with another d" in str(tag("out.jsonl").exception)
    assert Path("out.jsonl").read_bytes() == written
    path.write_bytes(original)
    Path(directory, "README.md").write_text("A new card does not change the scores.")
    assert "Resuming" in tag("out.jsonl").stderr


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        (["--phrases"], "another phrases (no against yes)"),
        (["--keep-columns", "none"], "other inputs or options"),
        ([], "another precision (bf16 against fp32)"),
    ],
)
def test_another_option_is_refused_by_name(tag, full_disk, pretend_cpu, option, expected):
    pretend_cpu(bf16=True)
    with full_disk(6000):
        tag("out.jsonl")
    assert expected in str(tag("out.jsonl", *option or ["--fp32"]).exception)


def test_a_rank_without_a_group_writes_the_output(tag, monkeypatch):
    monkeypatch.setenv("RANK", "3")
    tag("out.jsonl")
    assert len(Path("out.jsonl").read_text().splitlines()) == 60


def test_a_record_of_a_later_release_is_named(tag):
    Path("out.csv").touch()
    Path("out.csv.progress").write_text(json.dumps({"version": 6}))
    assert "progress version 6" in str(tag("out.csv").exception)
