"""The manual's probe, in a folder outside the package."""

import csv
import re
import shutil
from pathlib import Path

import lm_eval
import pytest
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

from metaphor_leaderboard.results import read_runs, write_run
from metaphor_tasks import MetaphorError, configs
from metaphor_tasks.catalog import include_directories, list_task_names, read_task
from metaphor_tasks.options import TaskOptions

MANUAL = (Path(__file__).parents[3] / "docs/probes/own-items.md").read_text("utf-8")
BUNDLED_CONFIGS = Path(configs.__path__[0])
BARE = """\
from metaphor_tasks.probes.base import Probe
from metaphor_tasks.probes.base import Metric

class Terse(Probe):
    kind, ranked_by = "words", "length"
    metrics = {"length": Metric("Letters in a reply.", "Length", lower_is_better=True)}

    def to_docs(self, item):
        return [{"id": item["id"], "text": item["sentence"]}]

    def questions(self, doc):
        return [self.ask("question", "", text=doc["text"])]

    def score(self, docs, replies):
        return [{"length": float(len(reply))} for (reply,) in replies]
"""
OTHERS = {
    "bare.py": BARE,
    # It has no version, title, baselines or parsed answers, and our tables have its name.
    "figqa.yaml": "task: figqa\nclass: !function metaphor_tasks.harness.ProbeTask\n"
    "probe: !function bare.Terse\nprompts: {1: {question: '{text}'}}\n"
    "metric_list: [{metric: length, aggregation: mean, higher_is_better: false}]",
    **{
        f"{name}.yaml": f"include: {BUNDLED_CONFIGS}/shuffle/metaphor_shuffle_{name}.yaml\n"
        f"task: mine_{name}\nmetadata: {{version: 1.0}}"
        for name in ("original", "end")
    },
    "mine.yaml": "group: mine\ntask: [mine_original, mine_end]",
    "thrice.yaml": "group: thrice\ntask: [metaphor_impli]\nrepeats: 3",
}


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("my_probes")
    manual_files = dict(re.findall(r"In `my_probes/(\S+)`:\n\n```\w+\n(.*?)```", MANUAL, re.DOTALL))
    rows = (f"{n},She spilled the beans {n}.,She spilled the milk {n}." for n in range(20))
    for name, text in (
        manual_files | OTHERS | {"idioms.csv": "id,idiom,literal\n" + "\n".join(rows)}
    ).items():
        (directory / name).write_text(text)
    return directory


@pytest.fixture(scope="module")
def runs(probes, scripted, tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    manager = TaskManager(
        include_path=[BUNDLED_CONFIGS, probes],
        include_defaults=False,
        metadata={"metaphor_data": "starter"},
    )
    models = {"good": lambda request: "No" if request.idx else "Yes", "wordy": "Yes, indeed."}
    for name, reply in models.items():
        tracker = EvaluationTracker(output_path=str(directory / name))
        output = lm_eval.simple_evaluate(
            scripted(reply),
            tasks=["idioms", "figqa", "mine", "thrice"],
            task_manager=manager,
            evaluation_tracker=tracker,
            limit=20,
            bootstrap_iters=0,
        )
        tracker.general_config_tracker.model_name = name
        samples = output.pop("samples")
        tracker.save_results_aggregated(output, samples)
        for task, task_samples in samples.items():
            tracker.save_results_samples(task, task_samples)
    return directory


def read_rows(directory, name):
    with (directory / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_included_probes_are_reported_as_ours_are(runs, probes, metaphor, tmp_path):
    metaphor("report", runs, "--include-path", probes, "-o", tmp_path)
    scores = {
        row["Model"]: row["balanced_acc"] for row in read_rows(tmp_path, "csv/own_idioms_scores")
    }
    assert scores == {
        "good": "1.0",
        "wordy": "0.5",
        "Baseline: Always yes": "0.5",
        "Baseline: Always no": "0.5",
    }
    text = (tmp_path / "tables.md").read_text("utf-8")
    text = re.sub(r" \\\[.*?\\\]", "", text)
    assert "**good is better than wordy. good beats the best baseline. wordy is not shown" in text
    assert "figqa, Length: **good is better than wordy.**" in text
    assert "Shuffle (mine): **No rise in false alarms" in text
    assert "left out" not in text
    assert "unparsed" not in {row["Outcome"] for row in read_rows(tmp_path, "items")}
    assert [row["Runs"] for row in read_rows(tmp_path, "csv/repeats")] == ["3", "3"]
    assert "idioms" not in list_task_names()


def test_they_rescore_by_their_own_code(runs, probes, metaphor, tmp_path):
    metaphor("rescore", runs, "--include-path", probes, "-o", tmp_path)
    before, after = (
        [(element.task, element.scores) for element in read_runs([index])]
        for index in (runs, tmp_path)
    )
    assert before == after


def test_without_the_flag_they_are_named_and_left_out_and_no_code_runs(
    runs, metaphor, tmp_path, monkeypatch
):
    monkeypatch.setattr("metaphor_tasks.task_files._import_file", pytest.fail)
    metaphor("report", runs, "-o", tmp_path / "report")
    warning = read_rows(tmp_path / "report", "csv/warnings")[0]["Warning"]
    assert "no task figqa, idioms, mine_end, mine_original. " in warning
    assert {row["Task"] for row in read_rows(tmp_path / "report", "items")} == {"metaphor_impli"}
    assert "## idioms" not in metaphor("rescore", runs)


def test_a_run_of_nothing_else_is_refused_with_the_flag_to_give(runs, probes, metaphor, tmp_path):
    with include_directories([probes]):
        write_run([element for element in read_runs([runs]) if element.task == "idioms"], tmp_path)
    with pytest.raises(MetaphorError, match=r"no task idioms.*--include-path"):
        metaphor("rescore", tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "idioms.py",
            "from pathlib",
            "from nowhere",
            "cannot import idioms.Idioms. ModuleNotFound",
        ),
        ("idioms.yaml", "idioms.Idioms", "idioms.Idiom", "no attribute 'Idiom'"),
        ("idioms.yaml", "idioms.Idioms", "idioms.Path", "no subclass of Probe"),
        ("idioms.yaml", "!function idioms", "idioms", "needs `probe: !function"),
    ],
)
def test_a_broken_probe_is_explained(probes, tmp_path, name, old, new, message):
    path = shutil.copytree(probes, tmp_path / "copy") / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(MetaphorError, match=message), include_directories([path.parent]):
        pass


def test_other_files_in_the_folder_do_no_harm(probes, tmp_path, caplog):
    directory = shutil.copytree(probes, tmp_path / "copy")
    others = ["- a list", "task: [", "task: theirs\nprocess_docs: !function missing.f", ""]
    for number, text in enumerate(others):
        (directory / f"{number}.yaml").write_text(text)
    with include_directories([directory]):
        assert read_task("idioms", TaskOptions()).probe.title == "Idioms"
    assert "1.yaml cannot be read" in caplog.text
    with (
        pytest.raises(MetaphorError, match="not a directory"),
        include_directories([directory / "idioms.yaml"]),
    ):
        pass
