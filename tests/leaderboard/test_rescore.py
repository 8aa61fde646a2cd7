import json
import shutil

import pytest

from metaphor_leaderboard.results import read_runs
from metaphor_tasks.errors import MetaphorError

TASKS = [
    "metaphor_shuffle_pos",
    "metaphor_word_end_ll",
    "metaphor_munch_judge_ll",
    "metaphor_munch_paraphrase",
    "metaphor_imagination_ml",
    "metaphor_spatial",
]


@pytest.fixture(scope="module")
def run(write_logged_run, create_guesser):
    return write_logged_run("guesser", create_guesser(0.7), TASKS, limit=12, prompt=2)


def read_live_scores(directory):
    results = json.loads(next(directory.rglob("results_*")).read_text())["results"]
    return {
        task: {key[:-5]: value for key, value in row.items() if "," in key and "stderr" not in key}
        for task, row in results.items()
    }


def test_the_same_settings_give_the_live_scores(run, metaphor, tmp_path):
    assert "polarity_acc" in metaphor("rescore", run, "-o", tmp_path / "again")
    logged, again = read_runs([run]), read_runs([tmp_path / "again"])
    assert {result.task: result.means for result in again} == {
        task: pytest.approx(scores) for task, scores in read_live_scores(run).items()
    }
    assert [(element.signature, element.replies) for element in again] == [
        (element.signature, element.replies) for element in logged
    ]


def test_a_rescored_run_shows_the_same_answers(run, metaphor, tmp_path):
    def read_answers(directory, task):
        lines = next(directory.rglob(f"samples_{task}_2*")).read_text().splitlines()
        return [json.loads(line)["doc"]["parsed_answers"] for line in lines]

    metaphor("rescore", run, "-o", tmp_path / "again")
    for task in TASKS:
        assert all(read_answers(run, task))
        assert read_answers(tmp_path / "again", task) == read_answers(run, task)


def test_other_vectors_change_only_their_task(run, metaphor, tmp_path):
    (tmp_path / "tiny.txt").write_text("go 1 0\nsea 0 1\nthing -1 -1\n")
    metaphor("rescore", run, "--word-vectors", tmp_path / "tiny.txt", "-o", tmp_path / "other")
    pairs = zip(read_runs([run]), read_runs([tmp_path / "other"]), strict=True)
    ((before, after),) = [(a, b) for a, b in pairs if a.signature != b.signature]
    assert after.signature.word_vectors.name == "tiny.txt"
    assert after.means["hit_rate"] == before.means["hit_rate"]
    assert after.means["anchor_chance"] != before.means["anchor_chance"]
    with pytest.raises(MetaphorError, match="--word-vectors"):
        metaphor("rescore", run, "--word-vectors", tmp_path / "missing.txt")


def test_a_run_without_scores_gets_them(write_logged_run, create_guesser, metaphor, tmp_path):
    run = write_logged_run(
        "guesser",
        create_guesser(1),
        ["metaphor_figqa", "metaphor_imagination_ml"],
        predict_only=True,
    )
    with pytest.raises(MetaphorError, match="metaphor rescore"):
        metaphor("report", run, "-o", tmp_path / "report")
    printed = metaphor("rescore", run)
    assert "| guesser | 1.000 | 0.000 |" in " ".join(printed.split())
    assert "word_vectors:sentence-transformers/all-MiniLM-L6-v2" in printed
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("samples_*pos*", None, "--log_samples"),
        ("samples_*pos*", lambda text: text.split("\n", 1)[1], "has 11 items, and the run had 12"),
        ("samples_*pos*", lambda text: text[:-50], "line 12"),
        ("results_*", lambda text: text[:-50], "not a complete results file"),
        ("results_*", lambda text: text.replace('format": 3', 'format": 4'), "Upgrade"),
        ("results_*", lambda text: text.replace("version:2", "version:9"), "and not 9"),
    ],
)
def test_a_damaged_run_is_explained(run, metaphor, tmp_path, pattern, damage, message):
    path = next(shutil.copytree(run, tmp_path / "run").rglob(pattern))
    if damage:
        path.write_text(damage(path.read_text()))
    else:
        path.unlink()
    with pytest.raises(MetaphorError, match=message):
        metaphor("rescore", tmp_path / "run")


def test_a_directory_with_files_is_left_alone(run, metaphor):
    with pytest.raises(MetaphorError, match="not an empty"):
        metaphor("rescore", run, "-o", run)


def test_a_run_in_the_users_wording_rescores_without_its_file(
    write_logged_run, create_guesser, metaphor, tmp_path
):
    (path := tmp_path / "terse.txt").write_text("Metaphor? {sentence}")
    directory = write_logged_run(
        "guesser", create_guesser(0.7), ["metaphor_shuffle_end"], limit=2, prompt=path
    )
    path.unlink()
    metaphor("rescore", directory, "-o", tmp_path / "again")
    (again,) = read_runs([tmp_path / "again"])
    assert again.prompt_name.startswith("own@")
    assert again.probe.questions(again.docs[0])[0].prompt.startswith("Metaphor? ")


def test_the_variable_locates_the_local_vectors_of_a_run(
    write_logged_run, metaphor, tmp_path, monkeypatch
):
    (path := tmp_path / "tiny.txt").write_text("go 1 0\nsea 0 1\n")
    run = write_logged_run("m", "go, sea", ["metaphor_imagination_ml"], limit=2, word_vectors=path)
    (signature,) = (result.signature for result in read_runs([run]))
    for index, value in enumerate([path, tmp_path / str(signature.word_vectors)]):
        monkeypatch.setenv("METAPHOR_WORD_VECTORS", str(value))
        assert str(signature) in metaphor("rescore", run)
        metaphor("report", run, "-o", report := tmp_path / f"report-{index}")
        assert "Baseline: Best constant words" in (report / "csv/anchor_score.csv").read_text()
    path.write_text("go 1 1\nsea 0 1\nsky 1 0\n")
    with pytest.raises(MetaphorError, match="--word-vectors"):
        metaphor("rescore", run)
