import shutil
from pathlib import Path

import pytest

from metaphor_models import Detector, MelbertModel
from metaphor_models.inference.bundled import DETECTORS
from metaphor_models.inference.model_files import WORD_HEADS
from metaphor_models.legacy.word_heads import find_bundled_heads, load_word_heads
from metaphor_models.modeling.melbert import save_with_tokenizer
from metaphor_tasks.errors import MetaphorError

RELEASED = Path("c928a1f/detector")
TEXT = "Bob read the poem. Ann devoured the book."


@pytest.fixture(autouse=True)
def work_in_copy(tmp_path, monkeypatch):
    """The stored models name their encoder by a relative path."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / "released", tmp_path / "copy"))


def predict_words(directory):
    return Detector.from_pretrained(directory, domains=False, threshold=0).predict([TEXT])[0]


def test_model_is_saved_with_its_heads():
    MelbertModel.from_pretrained(RELEASED).save_pretrained("saved")
    assert predict_words("saved") == predict_words(RELEASED)


def test_heads_are_not_saved_or_loaded_with_other_layers(make_model, tmp_path, caplog):
    model, tokenizer = make_model(lora_rank=2)
    model.word_heads = load_word_heads(RELEASED)
    save_with_tokenizer(model, tokenizer, tmp_path / "other")
    assert load_word_heads(tmp_path / "other") is None
    assert "are not saved" in caplog.text
    shutil.copy(RELEASED / WORD_HEADS, tmp_path / "other")
    with pytest.raises(MetaphorError, match="was fitted to"):
        load_word_heads(tmp_path / "other")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-9], "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: content.replace(b'version\\": 2', b'version\\": 3'), "Upgrade"),
    ],
)
def test_unreadable_file_raises_error(damage, message):
    path = RELEASED / WORD_HEADS
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(MetaphorError, match=f"{WORD_HEADS}.*{message}"):
        load_word_heads(RELEASED)


def test_model_without_heads_returns_none_and_rejects_min_novelty(detector):
    ((actual,),) = detector.predict([TEXT])
    assert (actual.lemma, actual.pos, actual.novelty) == (None, None, None)
    with pytest.raises(MetaphorError, match="gives no novelty"):
        detector.predict([TEXT], min_novelty=0)


@pytest.mark.parametrize("name", ["melbert", "large"])
def test_bundled_heads_fit_only_identical_frozen_layers(name, trained, tmp_path):
    same = shutil.copytree(DETECTORS[name], tmp_path / "same", ignore=lambda *_: [WORD_HEADS])
    assert find_bundled_heads(same).metadata == load_word_heads(DETECTORS[name]).metadata
    assert find_bundled_heads(trained) is None
