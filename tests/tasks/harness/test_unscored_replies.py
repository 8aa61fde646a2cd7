import json

import pytest
from lm_eval.loggers import EvaluationTracker

from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions

TASK = "metaphor_word_end"
THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": "No, maybe"}]}


def read_unscored_files(tmp_path):
    return [
        [json.loads(line) for line in path.read_text().splitlines()]
        for path in (tmp_path / "cache" / "unscored").iterdir()
    ]


@pytest.mark.parametrize("concurrent", [1, 2])
@pytest.mark.parametrize(
    ("choices", "reply"),
    [
        ([{"message": {"content": [THINKING, {"type": "text", "text": "Y"}, "es"]}}], "Yes"),
        ([{"index": 0, "message": {"content": [THINKING]}}], ""),
        ([{"index": 0, "message": {"content": 1}}], "1"),
        ([], ""),
    ],
)
def test_any_content_becomes_text(server, run_api, choices, reply, concurrent, tmp_path):
    server.respond = lambda body: (200, {"choices": choices})
    output = run_api(model_args={"num_concurrent": concurrent})
    assert [sample["resps"] for sample in output["samples"][TASK]] == [[[reply]] * 2] * 3
    assert read_unscored_files(tmp_path) == []


@pytest.mark.parametrize(
    "step",
    [
        "metaphor_tasks.harness.task.ProbeTask.apply_filters",
        "metaphor_tasks.harness.summary._move_metric_first",
        "lm_eval.evaluator_utils._collect_results",
    ],
)
@pytest.mark.parametrize(("task", "reply"), [(TASK, "Yes"), (f"{TASK}_ll", -1.0)])
def test_no_later_error_loses_the_replies(run, monkeypatch, tmp_path, caplog, step, task, reply):
    caplog.set_level("INFO", "lm_eval")
    monkeypatch.setattr(step, lambda *args: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(task, reply, limit=2, use_cache=str(tmp_path / "replies") if task == TASK else None)
    (records,) = read_unscored_files(tmp_path)
    docs, replies = ([record[key] for record in records] for key in ("doc", "replies"))
    scores = read_task(task, TaskOptions()).probe.score(docs, replies)
    assert [row["unparsed"] for row in scores] == [task != TASK] * 2
    assert str(tmp_path / "cache" / "unscored") in caplog.text


def test_a_cache_directory_that_cannot_be_written_ends_no_run(run, tmp_path, caplog):
    (tmp_path / "cache").mkdir(exist_ok=True)
    (tmp_path / "cache" / "unscored").touch()
    assert run(TASK, "Yes", limit=1).metrics["acc"] == 1
    assert "Only --log_samples will have the replies" in caplog.text


def test_an_output_path_that_cannot_be_written_is_refused_first(server, run_api, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(MetaphorError, match="cannot be written"):
        run_api(evaluation_tracker=EvaluationTracker(output_path=str(tmp_path / "file" / "run")))
    assert not server.bodies
