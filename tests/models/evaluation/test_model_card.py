import json
import shutil

import pytest
from huggingface_hub import ModelCard

from metaphor_models import MelbertConfig
from metaphor_models.evaluation.model_card import write_card
from metaphor_models.inference.bundled import DETECTORS, DOMAIN_MODELS
from metaphor_models.inference.model_files import read_config
from metaphor_models.training.recipe import read_recipe
from metaphor_models.training.run import train
from metaphor_tasks.errors import MetaphorError


@pytest.fixture(
    params=[DETECTORS["base"], *DOMAIN_MODELS.values()], ids=["detector", *DOMAIN_MODELS]
)
def bundled(request, tmp_path):
    """A bundled model's directory, and a copy without its weights and its card."""
    ignore = shutil.ignore_patterns("*.safetensors", "README.md")
    return request.param, shutil.copytree(request.param, tmp_path / "copy", ignore=ignore)


def test_bundled_cards_match_regenerated_cards(bundled):
    directory, copy = bundled
    write_card(copy)
    assert (copy / "README.md").read_text("utf-8") == (directory / "README.md").read_text("utf-8")
    assert ModelCard.load(copy / "README.md").data.license_name == "vua-non-commercial"


@pytest.mark.parametrize(
    ("text", "message"), [('{"version": 2}', "format version 2"), ('{"vers', "is damaged")]
)
def test_unreadable_training_record_raises_error(bundled, text, message):
    (bundled[1] / "training.json").write_text(text)
    with pytest.raises(MetaphorError, match=f"training.json .*{message}"):
        write_card(bundled[1])


def test_training_file_name_does_not_affect_licence(write_recipe, labelled_csv, tmp_path):
    recipe = read_recipe(write_recipe(epochs=1))
    recipe.data.train = str(shutil.copy(labelled_csv, tmp_path / "VUA-20 train"))
    train(recipe, tmp_path / "model")
    assert json.loads((tmp_path / "model/config.json").read_bytes())["corpora"] == []
    assert "non-commercial" not in (tmp_path / "model/README.md").read_text("utf-8")


def test_recorded_corpora_determine_licence(tmp_path):
    MelbertConfig(trained_on="some texts", corpora=["gordon", "vua"]).save_pretrained(tmp_path)
    write_card(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.license_name == "vua-non-commercial"
    assert "IARPA" in card.text


@pytest.mark.parametrize(
    ("trained_on", "corpora"),
    [
        ("VUA-18 train (9 labelled tokens in 2 sentences)", ["vua"]),
        ("VUA-like.csv (9 labelled tokens in 2 sentences)", []),
        (
            "VUA-20 train (9 labelled tokens in 2 sentences), then "
            "Gordon et al.'s train set (3 metaphors)",
            ["gordon", "vua"],
        ),
    ],
)
def test_a_checkpoint_that_lists_no_corpora_is_migrated(trained_on, corpora, tmp_path):
    config = {"model_type": "melbert", "checkpoint_version": 1, "trained_on": trained_on}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert read_config(tmp_path)["corpora"] == corpora
