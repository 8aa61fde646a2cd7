"""Models' names, sizes and steps."""

import csv
from dataclasses import replace

import pytest

from metaphor_leaderboard.report.comparisons import build_curves, build_rankings, list_measures
from metaphor_leaderboard.report.inputs import ReportOptions, build_rows
from metaphor_leaderboard.results import write_run
from metaphor_tasks.errors import MetaphorError


@pytest.fixture(scope="module")
def run(build_result, create_reply_function):
    def build_run(name, skill=0.8, **model):
        result = build_result("metaphor_impli", create_reply_function(skill, 1 - skill), name)
        return replace(result, model=model, date="2026-01-01T00")

    return build_run


def get_positions(axis, runs):
    rows = build_rows(runs, ReportOptions())
    (ranking,) = build_rankings(rows, list_measures(rows.models))
    return [[position for position, _ in line] for line in build_curves(ranking, axis).values()]


def test_a_line_joins_the_sizes_of_one_model(run):
    sizes = {"org/Lm2-1.7B-it": 17, "org/Lm2-135M-it": 1, "t5-small": 2, "t5-xl": 30, "other": -1}
    runs = [run(name, model_num_parameters=size) for name, size in sizes.items()]
    assert get_positions("size", runs) == [[1, 17], [2, 30]]
    assert get_positions("step", runs) == get_positions("size", runs[:1]) == []


def test_a_step_is_read_from_a_revision_or_a_name(run):
    runs = [
        run("a", model_revision="step0"),
        run("a", model_revision="stage1-step20k-tokens84B"),
        run("a", model_revision="step3000"),
        *(run(f"out/checkpoint-{step}") for step in (1000, 500)),
    ]
    assert get_positions("step", runs) == [[0, 3000, 20_000], [500, 1000]]


@pytest.fixture(scope="module")
def directories(run, tmp_path_factory):
    """Two runs that logged one name, and a third."""
    root = tmp_path_factory.mktemp("runs")
    for directory, name, skill in (("a", "served", 0.5), ("b", "served", 1), ("c", "lr=0.1", 0.8)):
        (root / directory).mkdir()
        write_run([run(name, skill)], root / directory)
    return root


def test_models_runs_and_rows_take_names_sizes_and_steps(directories, metaphor, tmp_path):
    flags = [
        *("--name", f"{directories / 'a'}=Small", "--name", f"{directories / 'b'}/ = Large"),
        *("--name", "lr=0.1=Mine", "--name", "Mine [starter data]=Ours"),
        *("--size", "Small=360M", "--size", "Large=1.7b", "--size", "lr=0.1=7e10"),
        *("--step", "Small=0", "--step", "Large=20k"),
    ]
    metaphor("report", directories, *flags, "-o", tmp_path)
    with (tmp_path / "csv/by_size.csv").open(encoding="utf-8-sig") as file:
        assert {row["Model"]: int(row["Parameters"]) for row in csv.DictReader(file)} == {
            "Small [starter data]": 360_000_000,
            "Large [starter data]": 1_700_000_000,
            "Ours": 70_000_000_000,
        }
    assert {"by_size", "by_step"} <= {path.stem for path in (tmp_path / "figures").iterdir()}
    assert "served" not in (tmp_path / "tables.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--name", "sevred=A"], r"`sevred` is no model, run or row. The rows are:\nserved"),
        (["--name", "served"], "takes MODEL=VALUE"),
        (["--name", "served [starter data]=lr=0.1 [starter data]"], "is no model, run or row"),
        (["--name", "served [starter data]=A", "--name", "lr=0.1 [starter data]=A"], "two rows"),
        (["--size", "served=big"], "not a number"),
        (["--size", "served=0"], "not a number"),
        (["--step", "served=1,000"], "not a number"),
        (["--step", "sevred=1"], "The models are served, lr=0.1"),
    ],
)
def test_a_bad_name_or_number_is_explained(directories, metaphor, tmp_path, flags, message):
    with pytest.raises(MetaphorError, match=message):
        metaphor("report", directories, *flags, "-o", tmp_path)
