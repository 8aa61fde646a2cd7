import json
import shutil

from typer.testing import CliRunner

from metaphor_models.cli import app


def test_train_on_overrides_recipe_data(write_recipe, labelled_csv, tmp_path):
    other = shutil.copy(labelled_csv, tmp_path / "other.csv")
    arguments = [str(write_recipe(epochs=1)), "--on", str(other), "-o", str(tmp_path / "model")]
    assert CliRunner().invoke(app, ["train", *arguments]).exit_code == 0
    assert "other.csv" in json.loads((tmp_path / "model/config.json").read_text())["trained_on"]


def test_evaluate_prints_training_data_and_saves_card(trained, labelled_csv, tmp_path):
    directory = shutil.copytree(trained, tmp_path / "model")
    arguments = ["evaluate", "--model", str(directory), "--on", str(labelled_csv), "--save"]
    printed = CliRunner().invoke(app, arguments).stdout
    assert "trained on toy.csv" in printed
    assert printed.endswith("| 100.0 (100.0-100.0) |\n")
    assert printed.strip() in (directory / "README.md").read_text("utf-8")
