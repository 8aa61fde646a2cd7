import json
import shutil
from itertools import product

import nltk
import pytest
import torch
import yaml
from nltk.corpus.reader.framenet import AttrDict
from typer.testing import CliRunner

from metaphor_models import Detector, MelbertModel
from metaphor_models.cli import app
from metaphor_models.corpora import public
from metaphor_models.modeling.melbert import load_with_tokenizer
from metaphor_models.modeling.metamapper import FrameModel
from metaphor_models.training.recipe import read_recipe
from metaphor_models.training.run import train
from metaphor_tasks.errors import MetaphorError

FRAMES = {"devoured": "Ingestion", "read": "Reading_activity", "bought": "Commerce_buy"}


def build_documents():
    """Shaped as NLTK gives them: the first annotation set has the POS tags, and no frame."""

    def build_sentence(name, verb, noun):
        target = AttrDict(frameName=FRAMES[verb], Target=[(len(name) + 1, len(f"{name} {verb}"))])
        return AttrDict(text=f"{name} {verb} the {noun} .", annotationSet=[AttrDict(), target])

    return [
        AttrDict(
            filename=f"{name}-{noun}", sentence=[build_sentence(name, v, noun) for v in FRAMES]
        )
        for name, noun in product(["Ann", "Bob", "Cy", "Di", "Ed"], ["book", "poem", "novel"])
    ]


@pytest.fixture(scope="module")
def frames(encoders, tmp_path_factory):
    directory = tmp_path_factory.mktemp("frames")
    recipe = {
        "version": 1,
        "kind": "frames",
        "model": {"base_model": str(encoders["roberta"]), "lora_rank": 4},
        "training": {"epochs": 5, "learning_rate": 0.02, "batch_tokens": 64},
    }
    (directory / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(public, "_load_framenet_documents", build_documents)
        train(read_recipe(directory / "recipe.yaml"), directory / "model")
    return directory / "model"


def test_frames_are_predicted_on_held_out_documents(frames, monkeypatch):
    monkeypatch.setattr(public, "_load_framenet_documents", build_documents)
    parts = public.load_framenet()
    names = [{item.text_id for item in part} for part in (parts.train, parts.dev, parts.test)]
    assert sum(map(len, names)) == len(set.union(*names)) == 15
    printed = CliRunner().invoke(app, ["evaluate", "--model", str(frames), "--json"]).stdout
    accuracy = json.loads(printed)["estimates"][0]
    assert (accuracy["items"], accuracy["value"]) == (len(parts.test), 100)


@pytest.mark.slow
@pytest.mark.usefixtures("either_cpu")
@pytest.mark.parametrize("model", [{}, {"lora_rank": 4, "frozen_layers": 1}], ids=["full", "lora"])
def test_detector_stores_and_uses_frame_encoder_copy(frames, write_recipe, tmp_path, model):
    frames_copy = shutil.copytree(frames, tmp_path / "frames")
    train(
        read_recipe(write_recipe({**model, "frame_encoder": str(frames_copy)})), tmp_path / "model"
    )
    shutil.rmtree(frames_copy)
    original, _ = load_with_tokenizer(FrameModel, frames)
    original.merge_adapter()
    stored = MelbertModel.from_pretrained(tmp_path / "model").frames
    torch.testing.assert_close(stored.state_dict(), original.encoder.state_dict())

    detector = Detector.from_pretrained(tmp_path / "model", domains=False)
    assert [item.word for item in detector.predict(["Cy devoured the poem."])[0]] == ["devoured"]
    before = detector.score_words([["Cy", "read"]])
    next(detector.predictor.model.frames.parameters()).normal_()
    assert detector.score_words([["Cy", "read"]]) != before


def test_fp32_applies_to_frame_encoder(frames, tmp_path, monkeypatch, precisions):
    monkeypatch.setattr(public, "_load_framenet_documents", build_documents)
    recipe = read_recipe(frames / "recipe.yaml")
    recipe.training.epochs = 1
    train(recipe, tmp_path, fp32=True)
    assert precisions == {torch.float32}


def test_frame_encoder_with_other_tokenizer_is_rejected(frames, encoders, write_recipe, tmp_path):
    recipe = write_recipe({"base_model": str(encoders["bert"]), "frame_encoder": str(frames)})
    with pytest.raises(MetaphorError, match="same tokens"):
        train(read_recipe(recipe), tmp_path)


def test_missing_framenet_error_gives_install_command(monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [])
    with pytest.raises(MetaphorError, match=r"nltk\.downloader framenet_v17"):
        public.load_framenet()
