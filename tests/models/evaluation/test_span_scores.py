import json

import pytest
from typer.testing import CliRunner

from metaphor_models import Metaphor
from metaphor_models.cli import app
from metaphor_models.corpora.spans import MarkedText
from metaphor_models.evaluation.spans import SpanSet, load_span_set, score_span_set

TEXT = "The plot runs out of steam, and sinks in gloom. Rain fell."


def find_span(words):
    return TEXT.index(words), TEXT.index(words) + len(words)


def test_words_and_phrases_are_scored_separately():
    marked = MarkedText("1", TEXT, [find_span("runs out of steam"), find_span(" sinks ")])
    predictions = [
        Metaphor(word, *find_span(word), 1, TEXT) for word in ("runs", "steam", "sinks", "fell")
    ]
    rows = score_span_set(SpanSet("toy", [marked]), [predictions])
    assert {
        row["part"]: (row["metaphors"], row["precision"]["value"], row["recall"]["value"])
        for row in rows
    } == {
        "all": (5, 75, 60),
        "content words": (3, 75, 100),
        "phrases that overlap": (2, 50, 100),
        "exact phrases": (2, 25, 50),
    }


def test_evaluate_accepts_span_and_word_files_together(trained, labelled_csv, tmp_path):
    path = tmp_path / "mine.csv"
    lines = ["Cy <metaphor>devoured</metaphor> the poem.", "Di <metaphor>lost</metaphor> the book."]
    path.write_text("\n".join(["text", *lines]))
    arguments = ["evaluate", "--model", trained, "--on", path, "--on", labelled_csv, "--json"]
    printed = CliRunner().invoke(app, [*map(str, arguments), "--fp32"], catch_exceptions=False)
    rows = json.loads(printed.stdout)["rows"]
    assert [row["set"] for row in rows] == ["toy.csv"] + ["mine.csv"] * 4
    assert [row["f1"]["value"] for row in rows] == pytest.approx([100] + [200 / 3] * 4)


def test_limit_samples_complete_texts(public_data):
    texts = load_span_set("film_reviews", 3000, public_data).texts
    words = [len(marked.text.split()) for marked in texts]
    assert sum(words[:-1]) < 3000 <= sum(words)
