"""The crossed, tagging and source tasks, and the measures that are no mean of items' scores."""

import csv
from itertools import compress

import pytest

from metaphor_leaderboard.report.inputs import ReportOptions
from metaphor_leaderboard.report.writer import write_report


def tag_even_length_sentences(doc, _):
    """Right on the sentences of even length, and silent on the rest."""
    words = list(compress(doc["words"], doc["labels"]))
    return ", ".join(words) if words and len(doc["sentence"]) % 2 == 0 else "None"


def reject_fresh_metaphors(doc, number):
    return "No" if number or doc["familiarity"] == "fresh" else "Yes"


@pytest.fixture(scope="module")
def runs(build_result, create_reply_function):
    runs = [
        build_result("metaphor_crossed_original", reject_fresh_metaphors, limit=120, data=None),
        build_result("metaphor_shuffle_original", create_reply_function(0.8, 0.3)),
        build_result("metaphor_tagging", tag_even_length_sentences),
        build_result("metaphor_source", lambda doc, _: doc["answers"][-1]),
    ]
    return {run.task: run for run in runs}


@pytest.fixture(scope="module")
def rows(runs, tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    write_report(list(runs.values()), directory, ReportOptions(breakdown_columns=["sentence_id"]))
    assert "U+2032" not in (directory / "tables.tex").read_text("utf-8")

    def read_csv(name):
        with (directory / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read_csv


@pytest.mark.parametrize(
    ("stem", "metrics"),
    [
        ("crossed", ["d_prime", "bias", "quartet_acc"]),
        ("shuffle", ["d_prime", "hard_balanced_acc", "twin_balanced_acc", "twin_false_alarm"]),
    ],
)
def test_each_metric_of_detection_has_a_table_that_counts_its_items(rows, runs, stem, metrics):
    run = runs[f"metaphor_{stem}_original"]
    for metric in metrics:
        model, items = rows(f"csv/{stem}_{metric}")[0], sum(metric in row for row in run.scores)
        assert float(model["Original"]) == pytest.approx(run.means[metric])
        assert int(model.get("Original n") or len(run.docs)) == items


def test_a_part_scores_what_a_run_on_just_its_items_would(rows, runs):
    run = runs["metaphor_crossed_original"]
    for field in ("kind", "crossing", "familiarity"):
        for part in rows(f"csv/crossed_by_{field}"):
            mask = [doc[field] == part[field.capitalize()] for doc in run.docs]
            alone = run.probe.score(
                list(compress(run.docs, mask)), list(compress(run.replies, mask))
            )
            for metric in {"bias", "d_prime", "quartet_acc"} & part.keys():
                values = [row[metric] for row in alone if metric in row]
                expected = pytest.approx(sum(values) / len(values)) if values else None
                assert (float(part[metric]) if part[metric] else None) == expected


def test_quartets_are_not_broken_down_by_what_differs_within_them(rows):
    assert "quartet_acc" in rows("csv/crossed_by_kind")[0]
    parts = {row["Familiarity"]: row for row in rows("csv/crossed_by_familiarity")}
    assert [parts[name]["balanced_acc"] for name in ("conventional", "fresh")] == ["1.0", "0.5"]
    assert "quartet_acc" not in parts["fresh"]


def test_the_baselines_f1_is_that_of_each_part_too(rows):
    parts = rows("csv/tagging_by_sentence_id")
    assert {row["f1"] for row in parts} == {"0.0", "1.0"}
    assert all(0 <= float(row["Best baseline"]) <= 1 for row in parts)


def test_a_bias_of_zero_does_not_get_the_interval_of_a_share(build_result, create_reply_function):
    actual = build_result("metaphor_crossed_original", create_reply_function(1, 0)).estimate("bias")
    assert actual.low == -actual.high


def test_tagging_and_source_have_tables_and_outcomes(rows, runs):
    assert {"Tagging, F1", "Source concept, Accuracy"} <= rows("csv/overview")[0].keys()
    assert rows("csv/source_scores")[0]["acc"] == "1.0"
    items = [row for row in rows("items") if row["Task"] == "metaphor_tagging"]
    exact = [row["exact_match"] for row in runs["metaphor_tagging"].scores]
    assert [row["Outcome"] for row in items] == [
        ("wrong", "right")[int(element)] for element in exact
    ]
    assert {row["Outcome"] for row in items if row["Parsed answer"] == "None"} == {"right", "wrong"}
    assert {row["Outcome"] for row in rows("items") if row["Task"] == "metaphor_source"} == {
        "right"
    }
