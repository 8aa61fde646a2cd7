"""The tutorial's commands, with the bundled models, on one complete review and three excerpts."""

import json
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest
from typer.testing import CliRunner

from metaphor_cli import app

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/update_tutorial.py"))
PAGE = (SCRIPT["DOCS_DIRECTORY"] / "tutorial.md").read_text("utf-8")
QUOTED_REVIEW = "reviews/negative/21.txt"
DECIMAL = r"-?\d\.\d\d"


def truncate_reviews():
    paths = sorted({*Path("reviews").glob("*/*.txt")} - {Path(QUOTED_REVIEW)})
    for path in (paths.pop(0), paths.pop(), paths.pop()):
        path.write_text(f"{path.read_text('utf-8')[:200]}. It stinks.", "utf-8")
    for path in paths:
        path.unlink()


def run_command(arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    if arguments[:2] == ["data", "reviews"]:
        truncate_reviews()
    return result.stdout


def test_the_commands_give_the_figures_on_the_page(public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("METAPHOR_DATA", str(public_data))
    page = SCRIPT["insert_outputs"](PAGE, run_command)

    # The precision depends on the device, so the scores may differ slightly.
    actual, expected = (
        text[text.index("Grief [") : text.index("argument 1")] for text in (page, PAGE)
    )
    assert re.sub(DECIMAL, "", actual) == re.sub(DECIMAL, "", expected)
    actual, expected = (list(map(float, re.findall(DECIMAL, text))) for text in (actual, expected))
    assert actual == pytest.approx(expected, abs=0.05)

    actual, expected = (re.findall(f"(.*)  {QUOTED_REVIEW}", text) for text in (page, PAGE))
    assert actual == expected
    assert len(expected) == 3

    documents = list(map(json.loads, Path("tags.jsonl").read_text("utf-8").splitlines()))
    groups = Counter(item["source_group"] for line in documents for item in line["metaphors"])
    word_count = sum(line["words"] for line in documents)
    assert f"{groups.total()} metaphors in 4 documents and {word_count:,} words" in page
    del groups[None]
    ((group, count),) = groups.most_common(1)
    assert re.search(f"\n{group} +{count} +{1000 * count / word_count:.2f} ", page)

    assert "dislikes against likes" in page
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    methods = Path("methods.txt").read_text("utf-8")
    precision = re.search(r"\nall +(\d+\.\d) \(", page)[1]
    assert f"The tagger's precision was {precision}%" in methods
    assert "the source was set to Smell" in methods
