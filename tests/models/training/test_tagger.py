import json
import shutil
from dataclasses import replace

import pytest

from metaphor_models import Detector
from metaphor_models.corpora import distillation_text
from metaphor_models.corpora.tagger_examples import TaggerExample
from metaphor_models.inference.encoding import TOPIC_RADIUS
from metaphor_models.training import tagger_distillation
from metaphor_models.training.recipe import (
    TaggerRecipe,
    TeachersSection,
    create_finetune_recipe,
    read_recipe,
)
from metaphor_models.training.run import train
from metaphor_models.training.tagger import TaggerJob
from metaphor_models.training.tagger_targets import encode_labels
from metaphor_tasks import MetaphorError


def test_accepted_classes_share_the_weight_and_unknown_ones_are_ignored(tagger_data):
    example = TaggerExample(["a", "b"], {"metaphor": {1: 1}}, {"pos": {0: ["VERB", "X", "DET"]}}, 2)
    targets = encode_labels([TaggerExample(["c"]), example], tagger_data.class_names)
    assert targets["metaphor_weight"].tolist() == [0, 0, 2]
    assert targets["pos"][1, :2].tolist() == [3, 0]
    assert targets["pos_weight"][1] == pytest.approx([0.1, 0.1, 0, 0, 0], abs=1e-3)


def test_run_fingerprint_covers_the_labels(encoders, tagger_data):
    recipe = TaggerRecipe(version=1, kind="tagger", model={"base_model": str(encoders["bert"])})
    relabelled = [replace(example, values={"metaphor": {0: 1}}) for example in tagger_data.train]
    first, repeated, changed = (
        TaggerJob(recipe, labelled).data
        for labelled in (tagger_data, tagger_data, replace(tagger_data, train=relabelled))
    )
    assert first == repeated != changed


def test_initial_tagger_supplies_the_weights(encoders, tagger_data, trained_tagger):
    model = {"base_model": str(encoders["bert"]), "initial_tagger": str(trained_tagger)}
    job = TaggerJob(TaggerRecipe(version=1, kind="tagger", model=model), tagger_data, fp32=True)
    assert job.score_dev()["f1"] == 100


def test_invalid_initial_tagger_fails_before_labelling(tagger_data, trained_tagger, tmp_path):
    teachers = {"detectors": ["no such teacher"]}
    for name, message in ((tmp_path / "absent", "no directory"), (trained_tagger, "`base_model`")):
        model = {"initial_tagger": str(name)}
        recipe = TaggerRecipe(version=1, kind="tagger", model=model, teachers=teachers)
        with pytest.raises(MetaphorError, match=message):
            TaggerJob(recipe, tagger_data)


def test_held_out_sentences_are_excluded_and_copies_differ_in_one_word():
    held_out = ["one", "two", "three", "four", "five", "six", "seven", "eight"]
    text = "Zero One two three four five six seven. The cat slept. The cat slept. Hi."
    sentences = distillation_text.select_sentences([(text, 1)], {"cat": ["law"]}, [held_out])
    assert sentences == [("The", "cat", "slept", "."), ("The", "law", "slept", ".")]


@pytest.mark.parametrize("precision", [{"quantized": True}, {"fp32": True}], ids=str)
def test_student_learns_every_head(trained_tagger, precision):
    detector = Detector.from_pretrained(trained_tagger, device="cpu", **precision)
    ((metaphor,),) = detector.predict(["Bob read the poem. Ann devoured the book."])
    assert (metaphor.lemma, metaphor.pos, metaphor.topic.word) == ("devour", "VERB", "book")
    assert (metaphor.sources[0].label, metaphor.targets[0].label) == ("Food", "Story")
    assert metaphor.novelty == pytest.approx(0.5, abs=0.15)


def test_held_out_scores_are_recorded_and_the_graph_names_no_source_file(trained_tagger):
    epochs = json.loads((trained_tagger / "training.json").read_bytes())["epochs"]
    assert (len(epochs), epochs[-1]["f1"]) == (5, 100)
    assert b".py" not in (trained_tagger / "model.onnx").read_bytes()


def test_teacher_labels_are_cached(trained_tagger, tagger_data, monkeypatch):
    monkeypatch.setenv("METAPHOR_CACHE", str(trained_tagger.parent / "cache"))
    monkeypatch.setattr(distillation_text, "read_paragraphs", lambda _: [("Di lost a novel.", 0)])
    monkeypatch.setattr(distillation_text, "load_substitutes", dict)
    monkeypatch.setattr(distillation_text, "load_test_sentences", lambda _: [])
    monkeypatch.setattr(tagger_distillation, "_predict_outputs", None)
    teachers = read_recipe(trained_tagger / "recipe.yaml").teachers
    sentences, targets = tagger_distillation.label_with_teachers(teachers, tagger_data, None, True)
    assert sentences[-1] == ("Di", "lost", "a", "novel", ".")
    assert len(targets["metaphor"]) == sum(map(len, sentences))


def test_token_count_of_zero_reads_no_other_text(trained_tagger, tagger_data, monkeypatch):
    monkeypatch.setattr(distillation_text, "read_paragraphs", None)
    teachers = TeachersSection(detectors=[str(trained_tagger)], token_count=0)
    labelled = replace(tagger_data, train=tagger_data.train[:2])
    monkeypatch.setattr(tagger_distillation.tagger_targets, "add_mapper_domains", lambda *_: None)
    sentences, _ = tagger_distillation.label_with_teachers(teachers, labelled, None, False)
    assert sentences == [example.words for example in labelled.train]


def test_token_count_selects_a_prefix_of_the_text():
    paragraphs = [(f"The {noun} slept.", 0) for noun in ("cat", "dog", "law")]
    sentences = distillation_text.select_sentences(paragraphs, {}, [])
    assert distillation_text.select_sentences(paragraphs, {}, [], 5) == sentences[:2]


@pytest.mark.slow
def test_bundled_detector_teaches_every_head_and_gold_labels_prevail(tagger_data, monkeypatch):
    text = "Taxes are crushing the middle class."
    monkeypatch.setattr(distillation_text, "read_paragraphs", lambda _: [(text, 0)])
    monkeypatch.setattr(distillation_text, "load_substitutes", dict)
    monkeypatch.setattr(distillation_text, "load_test_sentences", lambda _: [])
    section, detector = (
        TeachersSection(detectors=["melbert"]),
        Detector.from_pretrained(domains=False),
    )
    with pytest.raises(MetaphorError, match="same classes"):
        tagger_distillation.label_with_teachers(section, tagger_data, None, False)
    names = tagger_data.class_names | detector.predictor.settings.labels
    gold = TaggerExample(["Ann", "slept"], {"metaphor": {1: 1}}, {"pos": {1: ["NOUN"]}})
    labelled = replace(tagger_data, train=[gold], class_names=names)
    _, targets = tagger_distillation.label_with_teachers(section, labelled, None, False)
    slept, crushing = 1, 4
    assert [names["pos"][targets["pos"][row, 0]] for row in (slept, crushing)] == ["NOUN", "VERB"]
    assert 0.5 < targets["metaphor"][slept] < 0.7 < targets["metaphor"][crushing]
    assert targets["topic"][crushing, 0] == TOPIC_RADIUS - 2
    assert names["target"][targets["target"][crushing, 0]] == "Taxation"


def test_graph_alone_holds_the_weights_for_torch(trained_tagger, tmp_path):
    directory = shutil.copytree(trained_tagger, tmp_path / "model")
    (directory / "model.safetensors").unlink()
    words = [["Ann", "devoured", "the", "poem", "."]]
    actual, expected = (
        Detector.from_pretrained(name, fp32=True).score_words(words)[0]
        for name in (directory, trained_tagger)
    )
    assert actual != expected
    assert actual == pytest.approx(expected, abs=0.02)


@pytest.mark.slow
def test_fine_tuning_learns_corrections_and_keeps_the_other_heads(
    trained_tagger, labelled_csv, tmp_path
):
    corrections = tmp_path / "corrections.csv"
    corrections.write_text(labelled_csv.read_text().replace(",lost,0", ",lost,1"))
    recipe = create_finetune_recipe(str(trained_tagger), str(corrections))
    recipe.training.learning_rate, recipe.training.epochs = 0.003, 6
    train(recipe, tmp_path / "model", fp32=True)
    before, after = (
        Detector.from_pretrained(name, quantized=True).predict(
            ["Bob lost the poem. Ann devoured the book."]
        )[0]
        for name in (trained_tagger, tmp_path / "model")
    )
    assert [metaphor.word for metaphor in after] == ["lost", "devoured"]
    fields = [(m.pos, m.topic, m.sources[0].label, m.targets[0].label) for m in (*before, after[1])]
    assert fields[0] == fields[1]
