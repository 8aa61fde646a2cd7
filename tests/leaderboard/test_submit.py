from types import SimpleNamespace

import pytest

from metaphor_leaderboard.entries import (
    Declaration,
    list_training_data_names,
    select_tasks,
    update_entry,
    verify_entry,
    write_entry,
)
from metaphor_leaderboard.measures import Measure
from metaphor_leaderboard.ranking import rank_models
from metaphor_leaderboard.results import is_held_out
from metaphor_leaderboard.submission import read_summary
from metaphor_tasks.catalog import get_probe_class, list_task_names, read_task
from metaphor_tasks.data.items import resolve_dataset_spec
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions

FIGQA, JUDGE, POS = "metaphor_figqa_lite", "metaphor_munch_judge_lite", "metaphor_shuffle_pos"


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture
def entry(build_result, tmp_path):
    write_entry([build_result("m", FIGQA, "A")], Declaration("m", ["munch"]), tmp_path)
    return tmp_path


def test_an_update_adds_and_replaces_tasks_and_keeps_the_rest(build_result, entry, public_data):
    update_entry([build_result("m", JUDGE, 0)], Declaration("m", []), entry)
    update_entry([build_result("m", JUDGE, 1)], Declaration("m", []), entry)
    actual = verify_entry(entry, str(public_data))
    assert {task: element.means["acc"] for task, element in actual.results.items()} == {
        FIGQA: 0.5,
        JUDGE: 1,
    }
    assert actual.submission.trained_on == ["munch"]
    assert str(actual.submission.tasks[JUDGE].date) == "2026-03-04"


def test_an_update_by_another_model_changes_nothing(build_result, entry):
    before = read_files(entry)
    with pytest.raises(MetaphorError, match=r"the backend is hf in .* but vllm"):
        update_entry([build_result("m", FIGQA, 1, "vllm")], Declaration("m", []), entry)
    assert read_files(entry) == before


def test_a_replacement_is_whole_or_does_not_happen(build_result, entry, script):
    before = read_files(entry)
    with pytest.raises(MetaphorError, match="run twice"):
        script.save_entry([build_result("n", JUDGE, 1)] * 2, Declaration("n"), entry, replace=True)
    assert read_files(entry) == before
    script.save_entry([build_result("n", JUDGE, 1)], Declaration("n"), entry, replace=True)
    assert read_files(entry).keys() == {"submission.json", f"{JUDGE}.jsonl.gz"}


def test_tasks_are_selection_metric_name_and_a_missing_one_is_named(build_result):
    results = [build_result("m", task, 1) for task in (FIGQA, JUDGE)]
    assert select_tasks(results, JUDGE) == results[1:]
    assert select_tasks(results, f"{JUDGE}, {FIGQA},") == results
    for names, message in (
        ("metaphor_imagination", "lack metaphor_imagination_lm"),
        ("", "no task"),
    ):
        with pytest.raises(MetaphorError, match=message):
            select_tasks(results, names)


def test_a_detector_may_leave_out_its_training_items_and_no_others(
    build_result, public_data, tmp_path
):
    def submit_result(backend, keep):
        write_entry([build_result("m", POS, 1, backend, keep)], Declaration("m", ["vua"]), tmp_path)
        return verify_entry(tmp_path, str(public_data)).results[POS]

    assert all(doc["in_vua_test"] for doc in submit_result("detector", is_held_out).docs)
    with pytest.raises(MetaphorError, match="missing item"):
        submit_result("detector", lambda doc: is_held_out(doc) and doc["genre"] == "news")
    with pytest.raises(MetaphorError, match="without --limit"):
        submit_result("hf", is_held_out)


def test_baselines_join_the_entries_that_are_there(script, public_data, tmp_path, monkeypatch):
    monkeypatch.setenv("METAPHOR_DATA", str(public_data))
    for task in (FIGQA, JUDGE):
        script.enter_baselines(tmp_path, task, update=True)
    assert list(read_summary(tmp_path / "always-a").tasks) == [FIGQA, JUDGE]


def test_every_tasks_data_can_be_declared_as_training_data():
    assert {
        resolve_dataset_spec(get_probe_class(task).kind).source for task in list_task_names()
    } <= set(list_training_data_names())


@pytest.mark.parametrize(
    ("old", "new", "both"),
    [
        (["figqa"], ["vua"], ["figqa", "vua"]),
        (["none"], ["vua"], ["vua"]),
        (["unknown"], ["none"], ["none"]),
        (["unknown"], [], ["unknown"]),
    ],
)
def test_an_update_adds_to_what_was_declared(build_result, tmp_path, old, new, both):
    results = [build_result("m", FIGQA, "A")]
    write_entry(results, Declaration("m", old, note="A note.", caveat="A caveat"), tmp_path)
    updated = update_entry(results, Declaration("m", new, caveat=""), tmp_path)
    assert (updated.trained_on, updated.note, updated.caveat) == (both, "A note.", None)


@pytest.mark.parametrize(("new", "cause"), [("none", "cannot be combined"), ("vau", "Choose from")])
def test_a_declaration_is_neither_taken_back_nor_misspelt(build_result, entry, new, cause):
    with pytest.raises(MetaphorError, match=cause):
        update_entry([build_result("m", FIGQA, "A")], Declaration("m", [new]), entry)


@pytest.mark.parametrize("publish", [False, True])
def test_an_instruction_is_shown_or_the_entry_is_not_ranked(build_result, tmp_path, publish):
    task, text = "metaphor_crossed_original", "Say <b>yes</b> to idioms."
    result = build_result("m", task, 0.9, system_instruction=text)
    write_entry([result], Declaration("m", publish_instruction=publish), tmp_path)
    ranking = rank_models(
        Measure(task, "balanced_acc"), {"m": verify_entry(tmp_path, None).results}
    )
    assert (text in (tmp_path / "submission.json").read_text()) == bool(ranking.ranks) == publish
    marks = ranking.to_record(ranking.models[0])["Score"].marks
    assert marks == (() if publish else ("hidden system instruction",))


def test_a_detector_answers_for_the_word_at_the_offset(script):
    class LastWordDetector:
        def predict(self, texts):
            return [[SimpleNamespace(start=len(text) - 4, end=len(text))] for text in texts]

    mention = {"sentence": "tier by two-tier", "word": "tier"}
    doc = {**mention, "start": 12, "control": {**mention, "start": 0}}
    for task, expected in {"metaphor_word_pos": ["Yes", "No"], POS: ["Yes", "Yes"]}.items():
        probe = read_task(task, TaskOptions()).probe
        assert script.predict_replies(LastWordDetector(), probe, [doc]) == [expected]


def test_a_published_instruction_cannot_be_edited(build_result, tmp_path):
    result = build_result("m", "metaphor_crossed_original", 0.9, system_instruction="Say yes.")
    write_entry([result], Declaration("m", publish_instruction=True), tmp_path)
    path = tmp_path / "submission.json"
    path.write_text(path.read_text().replace("Say yes.", "Be brief."))
    with pytest.raises(MetaphorError, match="does not match its hash"):
        verify_entry(tmp_path, None)
