import json
import shutil
import subprocess
import sys

import pytest
from huggingface_hub import ModelCard
from transformers import AutoTokenizer
from typer.testing import CliRunner

from metaphor_models import Detector
from metaphor_models.cli import app
from metaphor_models.modeling.melbert import save_with_tokenizer
from metaphor_models.modeling.melbert_pipeline import MelbertForTokenClassification
from metaphor_tasks.errors import MetaphorError

TEXTS = [
    "Grief devoured the book, and the months crawled by.  Mr. Hill's PLANS WENT UP IN SMOKE.",
    "She didn't chew on the half-baked idea 😀 for long.\n\n" + "The talks dragged on " * 40,
    "",
]
WITHOUT_OUR_PACKAGE = """
import json, sys
sys.modules["metaphor_models"] = sys.modules["metaphor_tasks"] = None
from transformers import pipeline
for directory in sys.argv[2:]:
    tagger = pipeline(
        "token-classification", directory, trust_remote_code=True, aggregation_strategy="simple"
    )
    texts = json.loads(sys.argv[1])
    print(json.dumps([[[m["start"], m["end"]] for m in tagger(text)] for text in texts]))
"""


@pytest.mark.slow
def test_the_pipeline_and_our_loader_mark_the_same_words(trained_tagger, tmp_path, monkeypatch):
    options = {"domains": False, "device": "cpu", "fp32": True}
    models, expected_spans = {tmp_path / "tagger": trained_tagger, tmp_path / "base": None}, []
    for directory, model in models.items():
        detector = Detector.from_pretrained(model, **options)
        detector.save_pretrained(directory)
        expected = detector.predict(TEXTS)
        assert Detector.from_pretrained(directory, **options).predict(TEXTS) == expected
        assert "devour" in {metaphor.lemma for metaphor in expected[0]}
        expected_spans.append([[[item.start, item.end] for item in row] for row in expected])
        card = ModelCard.load(directory / "README.md").data
        assert card.pipeline_tag == "token-classification"
    metrics = {(result.dataset_name, result.metric_type) for result in card.eval_results}
    assert ("VUA-20", "f1") in metrics

    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    command = [sys.executable, "-c", WITHOUT_OUR_PACKAGE, json.dumps(TEXTS), *models]
    lines = subprocess.check_output(command).splitlines()
    assert list(map(json.loads, lines)) == expected_spans


@pytest.mark.parametrize(("threshold", "expected_label"), [(0, 1), (1, 0)])
def test_the_pipeline_model_accepts_an_extreme_threshold(
    trained, tmp_path, threshold, expected_label
):
    Detector.from_pretrained(trained, domains=False, threshold=threshold).save_pretrained(tmp_path)
    model = MelbertForTokenClassification.from_pretrained(tmp_path)
    inputs = AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=False)(
        "Ann", return_tensors="pt"
    )
    assert model(**inputs).logits[0, 1].argmax() == expected_label


def test_save_rejects_nonempty_directory_and_per_target_model(
    detector, trained, make_model, tmp_path
):
    with pytest.raises(MetaphorError, match="is not empty"):
        detector.save_pretrained(trained)
    save_with_tokenizer(*make_model(per_target=True), tmp_path)
    with pytest.raises(MetaphorError, match="only one-pass models"):
        Detector.from_pretrained(tmp_path, domains=False).save_pretrained(tmp_path / "copy")


@pytest.fixture
def uploaded_files(monkeypatch):
    """The content of each file that would be uploaded, by its name."""
    files = {}

    def record_upload(directory, repo_id, repo_type):
        files.update({path.name: path.read_bytes() for path in directory.iterdir()})

    monkeypatch.setattr("metaphor_models.publishing.push_directory", record_upload)
    return files


def test_push_to_hub_uploads_the_saved_directory(detector, uploaded_files, tmp_path_factory):
    detector.push_to_hub("lab/tagger")
    assert {"README.md", "tokenizer.json", "melbert_pipeline.py"} < uploaded_files.keys()
    local_root = bytes(tmp_path_factory.getbasetemp())
    assert [name for name, content in uploaded_files.items() if local_root in content] == []


def test_evaluate_uploads_no_local_path(
    trained, labelled_csv, uploaded_files, tmp_path, tmp_path_factory
):
    directory = shutil.copytree(trained, tmp_path / "model")
    options = ["--model", directory, "--on", labelled_csv, "--save", "--push", "lab/tagger"]
    CliRunner().invoke(app, ["evaluate", *map(str, options)], catch_exceptions=False)
    local_root = bytes(tmp_path_factory.getbasetemp())
    assert [name for name, content in uploaded_files.items() if local_root in content] == []
    assert b"train: toy.csv" in uploaded_files["README.md"]
    assert local_root in (directory / "recipe.yaml").read_bytes()
