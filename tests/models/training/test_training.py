import json

import pytest
import torch
from safetensors.torch import load_file

from metaphor_models import Detector
from metaphor_models.training.recipe import DataSection, read_recipe
from metaphor_models.training.run import train
from metaphor_models.training.split import load_split
from metaphor_models.training.trainer import JobTrainer, WeightAveraging
from metaphor_tasks.errors import MetaphorError


@pytest.mark.parametrize(
    "model",
    [{}, {"mip": False, "spv": False}, {"per_target": True, "lora_rank": 4}],
    ids=["full", "seq", "per-target"],
)
def test_models_learn_the_toy_task(write_recipe, tmp_path, model):
    train(
        read_recipe(
            write_recipe(model, batch_size=16, epochs=6 if not model.get("per_target") else 2)
        ),
        tmp_path,
    )
    (actual,) = Detector.from_pretrained(tmp_path, domains=False).predict(
        ["Cy devoured the poem. Cy read the poem."]
    )
    assert [metaphor.word for metaphor in actual] == ["devoured"]


def test_best_epoch_is_saved_with_threshold_and_card(trained, detector):
    record = json.loads((trained / "training.json").read_text())
    best = max(reversed(record["epochs"]), key=lambda epoch: epoch["f1"])
    assert [epoch["epoch"] for epoch in record["epochs"]] == [1, 2, 3]
    assert (record["chosen_epoch"], detector.threshold) == (best["epoch"], best["threshold"])
    card = (trained / "README.md").read_text("utf-8")
    assert "toy.csv (320 labelled tokens in 80 sentences)" in card
    assert "lora_rank: 4" in card
    assert "non-commercial" not in card
    assert not (trained / "checkpoints").exists()


@pytest.mark.parametrize("model", [{}, {"lora_rank": 4, "frozen_layers": 1}], ids=["full", "lora"])
def test_an_interrupted_run_resumes_to_the_same_weights(write_recipe, tmp_path, monkeypatch, model):
    recipe = read_recipe(
        write_recipe(model, checkpoint_steps=2, learning_rate=1e-3, average_after_epochs=0.1)
    )
    train(recipe, tmp_path / "complete")
    step, steps = JobTrainer.training_step, []

    def interrupt_sixth_step(trainer, *arguments):
        steps.append(trainer.state.global_step)
        if len(steps) == 6:
            raise KeyboardInterrupt
        return step(trainer, *arguments)

    monkeypatch.setattr(JobTrainer, "training_step", interrupt_sixth_step)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "resumed")
    half_written = tmp_path / "resumed/checkpoints/checkpoint-6"
    half_written.mkdir()
    (half_written / "trainer_state.json").write_text('{"global_st')
    with pytest.raises(MetaphorError, match="another recipe"):
        train(read_recipe(write_recipe(model)), tmp_path / "resumed")
    train(recipe, tmp_path / "resumed")
    assert steps[6] == 4
    expected, resumed = (
        load_file(tmp_path / name / "model.safetensors") for name in ("complete", "resumed")
    )
    torch.testing.assert_close(resumed, expected)


def test_averaging_saves_the_mean_of_the_later_steps(write_recipe, tmp_path, monkeypatch):
    record, recorded = WeightAveraging.on_optimizer_step, []

    def record_weights(callback, arguments, state, control, model, **others):
        recorded.append(model.heads.classifier.weight.detach().clone())
        record(callback, arguments, state, control, **others)

    monkeypatch.setattr(WeightAveraging, "on_optimizer_step", record_weights)
    train(read_recipe(write_recipe(epochs=1, average_after_epochs=0.5)), tmp_path)
    saved = load_file(tmp_path / "model.safetensors")["heads.classifier.weight"]
    torch.testing.assert_close(saved, torch.stack(recorded[round(len(recorded) / 2) :]).mean(dim=0))
    assert not torch.allclose(saved, recorded[-1])


@pytest.mark.slow
@pytest.mark.parametrize("max_file_size", [20_000, 150_000], ids=["weights", "optimizer"])
def test_full_disk_raises_error_and_training_resumes(
    write_recipe, tmp_path, full_disk, max_file_size
):
    recipe = read_recipe(write_recipe(epochs=1))
    with pytest.raises(MetaphorError, match="Free some disk space"), full_disk(max_file_size):
        train(recipe, tmp_path)
    train(recipe, tmp_path)
    assert json.loads((tmp_path / "training.json").read_text())["chosen_epoch"] == 1


def test_concurrent_run_in_same_directory_is_rejected(write_recipe, tmp_path, monkeypatch):
    recipe = read_recipe(write_recipe())
    monkeypatch.setattr(JobTrainer, "train", lambda *_, **__: train(recipe, tmp_path))
    with pytest.raises(MetaphorError, match="Another run is writing"):
        train(recipe, tmp_path)


def test_foreign_checkpoints_are_not_overwritten(write_recipe, tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/mine.ckpt").touch()
    with pytest.raises(MetaphorError, match="not empty"):
        train(read_recipe(write_recipe()), tmp_path)


def test_a_finished_model_is_not_overwritten(write_recipe, trained):
    with pytest.raises(MetaphorError, match="not empty"):
        train(read_recipe(write_recipe()), trained)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2", "recipe version 2"),
        ("kind: detector", "version: Field required"),
        ("version: 1\ntraining: {epoch: 3}", "training.epoch: unknown key"),
        ("version: 1\nmodel: {per_target: true, frozen_layers: 2}", "cannot freeze"),
        ("version: 1\nkind: parser", "`kind` must be one of"),
        ("version: [", "not valid YAML"),
    ],
)
def test_invalid_recipe_raises_error(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(MetaphorError, match=message):
        read_recipe(tmp_path / "bad.yaml")


def test_vua20_holds_out_complete_texts_of_every_genre(public_data):
    split = load_split(DataSection(), public_data)
    assert not {sentence.text_id for sentence in split.train} & {
        sentence.text_id for sentence in split.dev
    }
    assert split.corpora == ["vua"]
    assert len({sentence.genre for sentence in split.dev}) == 4
    assert all(len(sentence.labels) == len(sentence.words) for sentence in split.train)
