"""The models, tags, unfinished runs and blind sample that release c928a1f wrote still open."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from metaphor_cli import app
from metaphor_models import Detector

RELEASE = Path("c928a1f")
TAG_COMMAND = [
    *("tag", "speeches.csv", "--id-column", "id", "--keep-columns", "source,note"),
    *("--model", "c928a1f/detector", "--domain-model", "c928a1f/general"),
    *("--device", "cpu", "--fp32"),
]
FORMATS = {"tags.jsonl": "jsonl", "tags.csv": "csv", "review.csv": "review", "tags.txt": "text"}


@pytest.fixture(autouse=True)
def work_in_copy(tmp_path, monkeypatch):
    """The stored files refer to one another by relative paths."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("released"), tmp_path / "copy"))


def split_decimals(path):
    """Return the text between the decimal numbers of the file at `path`, and those numbers."""
    parts = re.split(r"(-?\d\.\d+)", re.sub(r"version:[\d.]+", "version:", path.read_text("utf-8")))
    return parts[::2], list(map(float, parts[1::2]))


def run_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.parametrize(
    ("model", "domains"), [("detector", "general"), ("detector", "domains"), ("saved", "general")]
)
def test_models_give_the_recorded_predictions(model, domains):
    detector = Detector.from_pretrained(
        RELEASE / model, domains=RELEASE / domains, device="cpu", fp32=True
    )
    for sample in json.loads((RELEASE / "answers.json").read_bytes())[f"detector {domains}"]:
        (words,) = detector.predict([sample["text"]], threshold=0)
        for word, expected in zip(words, sample["words"], strict=True):
            actual = [
                *(word.word, word.start, word.score, word.lemma, word.pos, word.novelty),
                *(word.source, word.target, word.sources[0].confidence, word.targets[0].confidence),
                word.topic and word.topic.word,
            ]
            assert actual == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("name", "output_format"), FORMATS.items())
def test_unfinished_output_resumes(name, output_format):
    output = RELEASE / f"unfinished-{name}"
    result = run_command(*TAG_COMMAND, "--format", output_format, "-o", output)
    assert "after 2 documents" in result.stderr
    (text, numbers), (expected_text, expected_numbers) = map(
        split_decimals, (output, RELEASE / name)
    )
    assert text == expected_text
    assert numbers == pytest.approx(expected_numbers, abs=2e-3)


def test_output_that_melbert_began_in_int8_resumes_on_torch():
    record = RELEASE / "unfinished-tags.jsonl.progress"
    record.write_text(record.read_text().replace("precision:fp32", "precision:int8"))
    result = run_command(*TAG_COMMAND[:-1], "-o", record.with_suffix(""))
    assert "after 2 documents" in result.stderr
    assert len(record.with_suffix("").read_text("utf-8").splitlines()) == 4


@pytest.mark.parametrize("name", ["tags.jsonl", "tags.csv", "review.csv"])
def test_output_is_counted(name):
    assert "3 metaphors in 4 documents and 24 words" in run_command("stats", RELEASE / name).stdout


@pytest.mark.parametrize(("model", "labels"), [("detector", "labels"), ("domains", "domains")])
def test_recipe_and_evaluation_report_rebuild_the_card(model, labels):
    directory = RELEASE / model
    (directory / "README.md").unlink()
    run_command("evaluate", "--model", directory, "--on", f"{labels}.csv", "--fp32", "--save")
    card = (directory / "README.md").read_text("utf-8")
    assert (directory / "recipe.yaml").read_text("utf-8") in card


def test_blind_sample_is_scored_with_its_key():
    with (RELEASE / "blind.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with (RELEASE / "coded.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            writer.writerow(row | {"metaphor": "yes" if row["word"] == "devoured" else "no"})
    output = run_command("agree", RELEASE / "coded.csv").stdout
    assert "6 coded words" in output
    assert "100.0 (" in output
