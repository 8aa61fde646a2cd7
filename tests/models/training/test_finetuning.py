import json
import shutil

import pytest
import torch
import yaml
from safetensors.torch import load_file
from typer.testing import CliRunner

from metaphor_models import Detector
from metaphor_models.cli import app
from metaphor_models.corpora import distillation_text
from metaphor_models.corpora.labelled_file import read_labelled_words
from metaphor_models.text.splitting import Sentence
from metaphor_models.training import distillation
from metaphor_models.training.detection import create_detector_job, format_dev_summary
from metaphor_models.training.recipe import (
    DataSection,
    DistillationSection,
    create_finetune_recipe,
    read_recipe,
)
from metaphor_models.training.run import train
from metaphor_models.training.split import load_split
from metaphor_tasks.errors import MetaphorError


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def parse_table_rows(printed):
    """Return the rows of the Markdown table in `printed`, keyed by their first cell."""
    return {line.split()[1]: line.split()[3::2] for line in printed.splitlines() if "| " in line}


@pytest.fixture
def corrections(labelled_csv, tmp_path):
    """`lost` is a metaphor too."""
    path = tmp_path / "corrections.csv"
    path.write_text(labelled_csv.read_text().replace(",lost,0", ",lost,1"))
    return path


@pytest.mark.usefixtures("either_cpu")
def test_from_needs_no_recipe_and_prints_scores_before_and_after(
    trained, detector, corrections, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rows = parse_table_rows(run_command("train", "--from", trained, "--on", corrections).stdout)
    assert rows["Before"][:3] == ["100.0", "50.0", "66.7"]
    directory = tmp_path / "runs/corrections"
    last = json.loads((directory / "training.json").read_bytes())["epochs"][-1]
    assert float(rows["After"][2]) == pytest.approx(last["f1"], abs=0.06)
    tuned = Detector.from_pretrained(directory, domains=False, device="cpu")
    words = [["Cy", "lost", "the", "poem", "."]]
    assert tuned.score_words(words)[0][1] > detector.score_words(words)[0][1]
    assert tuned.threshold == detector.threshold
    card = (directory / "README.md").read_text("utf-8")
    assert "then corrections.csv" in card
    assert "The last epoch was kept" in card


def test_enough_held_out_metaphors_choose_a_new_threshold(trained, detector, corrections, tmp_path):
    header, *rows = corrections.read_text().splitlines()
    many = tmp_path / "many.csv"
    many.write_text("\n".join([header, *(f"{copy}{row}" for copy in "abcd" for row in rows)]))
    printed = run_command("train", "--from", trained, "--on", many, "-o", tmp_path / "tuned").stdout
    rows = parse_table_rows(printed)
    tuned = Detector.from_pretrained(tmp_path / "tuned", domains=False, device="cpu")
    assert float(rows["Before"][4]) == detector.threshold
    assert float(rows["After"][4]) == tuned.threshold < detector.threshold
    assert float(rows["After"][2]) > float(rows["Before"][2])


@pytest.mark.parametrize("arguments", [[], ["--from", "base"], ["a.yaml", "--from", "base"]])
def test_train_requires_recipe_or_model_and_labels(arguments):
    with pytest.raises(MetaphorError, match="Give a recipe, or else both"):
        run_command("train", *arguments)


def test_too_few_labels_are_rejected(labelled_csv, tmp_path):
    few = tmp_path / "few.csv"
    few.write_text("\n".join(labelled_csv.read_text().splitlines()[:11]))
    with pytest.raises(MetaphorError, match="at least 10 of each"):
        load_split(DataSection(train=str(few)), None)


def test_single_text_holds_out_sentences(labelled_csv, tmp_path, caplog):
    header, *rows = labelled_csv.read_text().splitlines()
    single_text_path = tmp_path / "one.csv"
    single_text_path.write_text(
        "\n".join([header, *(f"only,{row.partition(',')[2]}" for row in rows)])
    )
    split = load_split(DataSection(train=str(single_text_path), dev_fraction=0.25), None)
    assert (len(split.train), len(split.dev)) == (72, 24)
    assert "has one text" in caplog.text


def test_duplicate_texts_are_in_the_same_split(labelled_csv, tmp_path):
    header, *rows = labelled_csv.read_text().splitlines()
    copies = [f"{copy}{row}" for copy in "abcde" for row in rows]
    (tmp_path / "in.csv").write_text("\n".join([header, *copies]))
    split = load_split(DataSection(train=str(tmp_path / "in.csv"), dev_fraction=0.2), None)
    assert split.dev
    assert not {sentence.words for sentence in split.dev} & {
        sentence.words for sentence in split.train
    }


def test_overprediction_logs_warning(write_recipe, tmp_path, caplog):
    train(read_recipe(write_recipe(epochs=1, learning_rate=1e-6, threshold=0.01)), tmp_path)
    assert "marks 100% of all words" in caplog.text


@pytest.mark.parametrize(("after", "warns"), [(49, True), (51, False)])
def test_lower_f1_logs_warning(caplog, after, warns):
    scores = dict.fromkeys(("precision", "recall", "f1", "average_precision", "threshold"), 50)
    format_dev_summary([Sentence("ab", {0: 0, 1: 1})] * 30, scores, scores | {"f1": after})
    assert [("is worse" in message) for message in caplog.messages] == [True] * warns


def test_threshold_is_required_without_dev_set(write_recipe, tmp_path):
    path = write_recipe(epochs=1, save_float16=True)
    recipe = yaml.safe_load(path.read_text())
    recipe["data"]["dev_fraction"] = 0
    path.write_text(yaml.safe_dump(recipe))
    with pytest.raises(MetaphorError, match=r"`training\.threshold` is needed"):
        read_recipe(path)
    recipe["training"]["threshold"] = 0.4
    path.write_text(yaml.safe_dump(recipe))
    train(read_recipe(path), tmp_path)
    assert Detector.from_pretrained(tmp_path, domains=False).threshold == 0.4
    assert "in 96 sentences" in (tmp_path / "README.md").read_text("utf-8")
    weights = load_file(tmp_path / "model.safetensors").values()
    assert {weight.dtype for weight in weights} == {torch.float16}


def test_teacher_labels_are_unweighted_and_cached(trained, detector, labelled_csv, monkeypatch):
    unlabelled_sentence = Sentence(("Flo", "devoured", "a", "novel"))
    monkeypatch.setattr(distillation, "sample_unlabelled_text", lambda *_: [unlabelled_sentence])
    section = DistillationSection(teachers=[str(trained)], weight=0.25, unlabelled={"brown": 4})
    first = read_labelled_words(labelled_csv)[0]
    soft_labels = distillation.create_soft_labels([first], section)
    mixed, teacher_scores = (
        [score / (score + 2 * (1 - score)) for score in scores]
        for scores in detector.score_words([first.words, unlabelled_sentence.words])
    )
    expected = {index: 0.25 * mixed[index] + 0.75 * label for index, label in first.labels.items()}
    assert soft_labels.labels == [
        pytest.approx(expected, abs=0.02),
        pytest.approx(dict(enumerate(teacher_scores)), abs=0.02),
    ]
    monkeypatch.setattr(distillation, "load_predictor", None)
    assert distillation.create_soft_labels([first], section) == soft_labels


@pytest.mark.parametrize("fp32", [True, False])
def test_fp32_applies_to_teachers_and_dev_scores(trained, labelled_csv, tmp_path, precisions, fp32):
    recipe = create_finetune_recipe(str(trained), str(labelled_csv))
    recipe.training.epochs = 1
    recipe.distillation = DistillationSection(teachers=[str(trained)])
    train(recipe, tmp_path, fp32=fp32)
    assert (precisions == {torch.float32}) == fp32


def test_unlabelled_text_is_a_fixed_sample_of_distinct_sentences(monkeypatch):
    sentences = [["``", "Don't", "''", str(number % 50)] for number in range(100)]
    monkeypatch.setattr(distillation_text, "_load_sentences", lambda _: sentences)
    sample = distillation_text.sample_unlabelled_text("brown", 200)
    assert sample == distillation_text.sample_unlabelled_text("brown", 200)
    assert len({sentence.words for sentence in sample}) == len(sample) == 40
    assert sample[0].words[:4] == ("“", "Do", "n't", "”")


def test_corpora_overlapping_test_sets_are_rejected():
    with pytest.raises(MetaphorError, match="comes from brown or masc_tagged"):
        distillation_text.sample_unlabelled_text("movie_reviews", 10)


def test_from_and_model_resolve_a_bundled_name_alike(trained, corrections, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained, "melbert")
    job = create_detector_job(create_finetune_recipe("melbert", str(corrections)), None, fp32=True)
    expected = Detector.from_pretrained("melbert", domains=False).config["base_model"]
    assert job.model.config.base_model == expected != "FacebookAI/roberta-base"
