"""Reports that mix runs, lite runs and leaderboard entries."""

import csv
from dataclasses import replace

import pytest
from huggingface_hub import ModelCard

from metaphor_leaderboard.entries import Declaration, write_entry
from metaphor_leaderboard.measures import get_ranked_measure
from metaphor_leaderboard.ranking import rank_models
from metaphor_leaderboard.report import inputs
from metaphor_leaderboard.report.inputs import ReportOptions
from metaphor_leaderboard.report.writer import write_report
from metaphor_leaderboard.results import write_run
from metaphor_tasks.benchmark import ABILITIES
from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions

TASK = "metaphor_crossed_original"
RUN_FACTS = {"model": {"model": "hf"}, "date": "2026-01-01T00-00-00.0"}


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def build_run(build_result, create_reply_function):
    def build_run(name, task, skill):
        reply = create_reply_function(skill, 1 - skill)
        return replace(build_result(task, reply, name, data=None), **RUN_FACTS)

    return build_run


def test_a_full_run_is_compared_with_a_lite_one_on_the_shared_items(build_run, tmp_path):
    runs = [build_run("full", TASK, 0.95), build_run("lite", f"{TASK}_lite", 0.6)]
    write_report(runs, tmp_path, ReportOptions())
    (test,) = (
        row for row in read_rows(tmp_path / "csv/comparisons.csv") if row["Second"] == "lite"
    )
    assert (test["First"], test["Items"]) == ("full", "100")
    full_replies = dict(zip((doc["id"] for doc in runs[0].docs), runs[0].replies, strict=True))
    pairs = zip(runs[1].docs, runs[1].replies, strict=True)
    count = sum(a != b for doc, r in pairs for a, b in zip(full_replies[doc["id"]], r, strict=True))
    assert len(read_rows(tmp_path / "differences.csv")) == count > 0


def test_an_entry_gets_its_row_and_the_ranking_that_the_site_gives(build_run, metaphor, tmp_path):
    (run := tmp_path / "run").mkdir()
    (entry := tmp_path / "entry").mkdir()
    write_run([mine := build_run("mine", TASK, 0.9)], run)
    entered = [build_run("m", task, 0.7) for task in (TASK, "metaphor_crossed_end")]
    write_entry(entered, Declaration("entered", caveat="A caveat"), entry)
    metaphor("report", run, entry, "-o", tmp_path / "report")
    rows = read_rows(tmp_path / "report/csv/rankings.csv")
    assert [(row["Model"], row["Model notes"], row["Rank"]) for row in rows] == [
        ("mine", "", "1"),
        ("entered", "A caveat", "2"),
    ]
    ranking = rank_models(get_ranked_measure(TASK), {"a": {TASK: mine}, "b": {TASK: entered[0]}})
    test = read_rows(tmp_path / "report/csv/comparisons.csv")[0]
    assert float(test["Holm p"]) == ranking.ranked_tests["a", "b"].holm_p


@pytest.mark.slow
def test_a_benchmark_run_opens_beside_the_published_entries(
    build_result, public_data, compile_latex, tmp_path, monkeypatch
):
    def find_some_submissions(path):
        return [path / name for name in ("gpt2", "smollm3-3b", "word-list")]

    monkeypatch.setattr(inputs, "find_submissions", find_some_submissions)

    def create_correct_reply(task):
        probe = read_task(task, TaskOptions()).probe
        return lambda doc, number: probe.questions(doc)[number].answer

    runs = [
        build_result(a.task, create_correct_reply(a.task), "mine", data=str(public_data))
        for a in ABILITIES
    ]
    table = write_report(runs, tmp_path, ReportOptions(shows_published=True, data=str(public_data)))
    names = [row["Model"].text for row in table.rows]
    assert names[0] == "mine"
    assert (score := float(table.rows[0]["Score"].text)) > 99
    assert names[1:] == ["HuggingFaceTB/SmolLM3-3B"]
    assert "(figures/benchmark.png)" in (tmp_path / "summary.md").read_text("utf-8")
    assert compile_latex((tmp_path / "summary.tex").read_text("utf-8")) == []
    card = ModelCard(f"---\n{(tmp_path / 'model-index.yaml').read_text('utf-8')}---\n")
    first = card.data.eval_results[0]
    assert (card.data.model_name, first.metric_type, first.metric_value) == (
        "mine",
        "metaphor_score",
        score,
    )


@pytest.mark.parametrize(
    ("source", "is_listed"), [("figqa", True), ("own", False), ("starter", False)]
)
def test_model_index_lists_only_runs_on_the_public_items(
    build_result, public_data, tmp_path, source, is_listed
):
    run = build_result("metaphor_figqa_lite", lambda *_: "A", "mine", data=str(public_data))
    signature = replace(run.signature, data=replace(run.signature.data, name=source))
    write_report(
        [replace(run, signature=signature)], tmp_path, ReportOptions(data=str(public_data))
    )
    assert (
        "metaphor_figqa_lite" in (tmp_path / "model-index.yaml").read_text("utf-8")
    ) == is_listed
