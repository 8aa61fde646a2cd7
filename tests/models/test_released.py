"""Files that earlier releases stored still open, and give the same scores.

Version 0.1.0 wrote the files in `released/`, and `cd261f1` those in the directory of that name, so
they are never regenerated. Their sentences are model-written, and the encoder is tiny and random.
"""

import csv
import json
import shutil
from importlib import import_module
from pathlib import Path

import pytest
import spacy
from typer.testing import CliRunner

from metaphor_models import Detector
from metaphor_models.cli import app
from metaphor_models.evaluation.model_card import write_card
from metaphor_models.training.recipe import read_recipe
from metaphor_models.training.trainer import JobTrainer
from metaphor_models.writers.formats import ADDED_IN
from metaphor_tasks.errors import MetaphorError

RELEASED = Path(__file__).with_name("released")
TAG = ["tag", "speeches.csv", "--id-column", "id", "--device", "cpu"]
TAG += ["--model", "detector", "--domain-model", "domains"]
SECOND = Path("cd261f1")
SECOND_TAG = [*TAG[:6], "--model", "cd261f1/detector", "--domain-model", "cd261f1/general"]
SECOND_TAG += ["--phrases", "--min-novelty", "0", "--sources", "Food, Trade"]
SECOND_TAG += ["--keep-columns", "source,note"]
SECOND_OUTPUTS = {"tags.jsonl": "jsonl", "tags.csv": "csv", "review.csv": "review"}


class InterruptedRunError(Exception):
    """Raised in place of training, after the fingerprint is accepted."""


@pytest.fixture(autouse=True)
def work_in_copy(tmp_path, monkeypatch, pretend_cpu):
    """The files name one another by relative paths. That version computed in fp32."""
    pretend_cpu(bf16=False)
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))


def run_command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def flatten_values(value):
    """Return every key and value in `value` in order, so that `approx` can compare nested data."""
    if isinstance(value, dict | list | tuple):
        parts = value.items() if isinstance(value, dict) else value
        return [leaf for part in parts for leaf in flatten_values(part)]
    return [value]


def read_tags(path, ignored_fields=()):
    def filter_fields(pairs):
        return {name: value for name, value in pairs if name not in ignored_fields}

    with Path(path).open(encoding="utf-8", newline="") as file:
        if path.endswith(".txt"):
            return file.readlines()
        if path.endswith(".jsonl"):
            return flatten_values(
                [json.loads(line, object_pairs_hook=filter_fields) for line in file]
            )
        cells = flatten_values([filter_fields(row.items()) for row in csv.DictReader(file)])
    words = [cell.replace(";", "").split(" ") for cell in cells]
    return [float(word) if word.startswith("0.") else word for word in flatten_values(words)]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_first_release_models_write_the_same_output(suffix):
    run_command(*TAG, "-o", f"new{suffix}")
    new, old = (
        read_tags(name + suffix, {"version", *ADDED_IN[2], *ADDED_IN[3], *ADDED_IN[4]})
        for name in ("new", "tags")
    )
    assert new == pytest.approx(old, abs=2e-4)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_first_release_unfinished_output_resumes(suffix, caplog):
    assert "after 2 documents" in run_command(*TAG, "-o", f"unfinished{suffix}").stderr
    assert read_tags(f"unfinished{suffix}") == pytest.approx(read_tags(f"tags{suffix}"), abs=2e-4)
    assert not Path(f"unfinished{suffix}.progress").exists()
    assert "kept no record of the weights" in caplog.text


@pytest.mark.parametrize(("name", "labels"), [("detector", "labels"), ("domains", "domains")])
def test_first_release_models_get_the_same_report(name, labels):
    run_command("evaluate", "--model", name, "--on", f"{labels}.csv", "--device", "cpu", "--save")
    new, old = (
        json.loads(Path(directory, name, "scores.json").read_bytes())
        for directory in (".", RELEASED)
    )
    assert new.pop("precision", "fp32") == "fp32"
    assert flatten_values(new) == pytest.approx(flatten_values(old))
    assert (RELEASED / name / "recipe.yaml").read_text() in Path(name, "README.md").read_text()


@pytest.mark.parametrize("name", ["detector", "domains"])
def test_first_release_training_run_resumes_only_with_its_data(name, monkeypatch):
    def raise_interruption(*_, **__):
        raise InterruptedRunError

    monkeypatch.setattr(JobTrainer, "train", raise_interruption)
    monkeypatch.setattr("metaphor_models.training.run.fit_domains", raise_interruption)
    (checkpoint := Path("run/checkpoints/checkpoint-2")).mkdir(parents=True)
    (checkpoint / "trainer_state.json").write_text('{"global_step": 2}')
    fingerprint = json.loads(Path("training_fingerprints.json").read_bytes())[name]
    checkpoint.with_name("fingerprint.txt").write_text(fingerprint)
    with pytest.raises(InterruptedRunError):
        run_command("train", f"{name}/recipe.yaml", "-o", "run")
    for path in (Path("labels.csv"), Path("domains.csv")):
        path.write_bytes(path.read_bytes().replace(b"poem", b"song"))
    with pytest.raises(MetaphorError, match="another recipe or other data"):
        run_command("train", f"{name}/recipe.yaml", "-o", "run")


def test_first_release_bundled_domain_model_gives_the_same_answers():
    """The bundled detector has new weights, so a word's `score` is not compared."""
    sample = json.loads(Path("bundled_scores.json").read_bytes())
    detector = Detector.from_pretrained(domains="gordon", device="cpu", fp32=True)
    actual = [
        (m.word, m.start, m.source, m.target, m.sources[0][1], m.targets[0][1])
        for words in detector.predict([item["text"] for item in sample], threshold=0)
        for m in words
    ]
    expected = [
        [value for name, value in word.items() if name != "score"]
        for item in sample
        for word in item["words"]
    ]
    assert flatten_values(actual) == pytest.approx(flatten_values(expected), abs=5e-4)


def predict_fields(detector, sample):
    """Return the fields that a release recorded, for every word of `sample`."""
    return [
        (
            *(m.word, m.start, m.score, m.lemma, m.pos, m.novelty),
            *(m.source, m.target, m.sources[0].confidence, m.targets[0].confidence),
        )
        for words in detector.predict([item["text"] for item in sample], threshold=0)
        for m in words
    ]


def get_recorded_fields(sample):
    return [word for item in sample for word in item["words"]]


@pytest.mark.parametrize(("name", "kind"), SECOND_OUTPUTS.items())
def test_the_second_releases_models_write_the_same_output(name, kind):
    run_command(*SECOND_TAG, "--format", kind, "-o", f"new-{name}")
    new, old = (
        read_tags(path, {"version", *ADDED_IN[3], *ADDED_IN[4]})
        for path in (f"new-{name}", f"cd261f1/{name}")
    )
    assert new == pytest.approx(old, abs=2e-3)


@pytest.mark.parametrize(("name", "kind"), [*SECOND_OUTPUTS.items(), ("tags.txt", "text")])
def test_the_second_releases_unfinished_output_resumes(name, kind):
    output = f"cd261f1/unfinished-{name}"
    assert "after 2 documents" in run_command(*SECOND_TAG, "--format", kind, "-o", output).stderr
    assert read_tags(output) == pytest.approx(read_tags(f"cd261f1/{name}"), abs=2e-3)


@pytest.mark.parametrize("name", SECOND_OUTPUTS)
def test_the_second_releases_output_is_counted(name):
    printed = run_command("stats", f"cd261f1/{name}").stdout
    assert printed.startswith("3 metaphors in 4 documents and 24 words")
    assert printed.splitlines()[4].split() == ["devour", "3", "125.00", "3"]


@pytest.mark.parametrize(
    "models", ["detector general", "finetuned domains", "metamapper/detection metamapper/domains"]
)
def test_the_second_releases_models_give_the_same_answers(models):
    model, domains = (SECOND / name for name in models.split())
    sample = json.loads((SECOND / "answers.json").read_bytes())[models]
    actual = predict_fields(Detector.from_pretrained(model, domains=domains, device="cpu"), sample)
    assert flatten_values(actual) == pytest.approx(
        flatten_values(get_recorded_fields(sample)), abs=2e-3
    )


def test_the_second_releases_recipes_and_records_make_their_cards():
    recipes = sorted(SECOND.rglob("recipe.yaml"))
    assert len(recipes) == 7
    for path in recipes:
        assert read_recipe(path).to_yaml() == path.read_text("utf-8")
        (card := path.with_name("README.md")).unlink()
        write_card(path.parent)
        assert path.read_text("utf-8") in card.read_text("utf-8")


def test_the_second_releases_spacy_pipeline_loads():
    import_module("metaphor_models.spacy_component")  # Registers the factory.
    nlp = spacy.util.load_model_from_config(spacy.util.load_config(SECOND / "spacy.cfg"))
    doc = nlp("Ann devoured the book.")
    assert [span._.metaphor["lemma"] for span in doc.spans["metaphors"]] == ["devour"]


@pytest.mark.parametrize("release", [".", SECOND])
def test_a_domain_recipe_of_either_release_trains(release, caplog):
    run_command("train", f"{release}/domains/recipe.yaml", "-o", "again")
    actual = Detector.from_pretrained("detector", domains="again").domains(
        "Cy read the poem.", 3, 7
    )
    assert (actual.source, actual.target) == ("Sight", "Verse")
    assert "needs no `training` settings" in caplog.text


@pytest.mark.slow
def test_the_previous_default_keeps_its_scores():
    sample = json.loads(RELEASED.with_name("golden_sample.json").read_bytes())
    actual = predict_fields(Detector.from_pretrained("melbert", device="cpu", fp32=True), sample)
    assert flatten_values(actual) == pytest.approx(
        flatten_values(get_recorded_fields(sample)), abs=2e-3
    )


def test_the_default_detector_keeps_its_scores():
    sample = json.loads(RELEASED.with_name("golden_base.json").read_bytes())
    actual = predict_fields(Detector.from_pretrained(device="cpu", fp32=True), sample)
    assert flatten_values(actual) == pytest.approx(
        flatten_values(get_recorded_fields(sample)), abs=2e-3
    )


def test_in_int8_the_default_detector_stays_close_to_its_scores():
    sample = json.loads(RELEASED.with_name("golden_base.json").read_bytes())
    pairs = list(
        zip(
            predict_fields(Detector.from_pretrained(quantized=True), sample),
            get_recorded_fields(sample),
            strict=True,
        )
    )
    errors = [abs(new[2] - old[2]) for new, old in pairs]
    assert max(errors) < 0.05
    assert sum(errors) / len(errors) < 0.004
    for field in (3, 4, 6, 7):  # Lemma, part of speech, source and target.
        allowed_count = 0 if field < 5 else 3
        assert sum(new[field] != old[field] for new, old in pairs) <= allowed_count
