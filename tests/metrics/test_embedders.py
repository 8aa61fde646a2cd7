import re
import shutil
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import sentence_transformers

from metaphor_metrics import (
    PINNED_REVISIONS,
    MetricError,
    anchor_score,
    is_degenerate,
    load_embedder,
    load_word_vectors,
)
from metaphor_metrics.errors import MetaphorError

NAME = "sentence-transformers/all-MiniLM-L6-v2"
WARM, COLD = "The soup was hot.", "The soup was not hot."


def test_embeds_as_the_library_does_and_a_directory_is_named_by_content(tmp_path, capfd):
    model = sentence_transformers.SentenceTransformer(NAME)
    model.save(str(tmp_path / "mine"), create_model_card=False)
    capfd.readouterr()
    embedder = load_embedder(str(tmp_path / "mine"))
    rows = embedder.embed([WARM, COLD, WARM])
    assert capfd.readouterr() == ("", "")
    np.testing.assert_allclose(rows, model.encode([WARM, COLD, WARM]), atol=1e-5)
    assert re.fullmatch(r"mine@[0-9a-f]{12}", embedder.name)
    assert embedder.revision == ""
    (tmp_path / "mine" / ".DS_Store").touch()
    moved = shutil.move(tmp_path / "mine", tmp_path / "cache" / "mine")
    assert load_embedder(f"{moved}/").name == embedder.name


def test_the_tolerance_lies_between_batch_noise_and_a_change_of_punctuation():
    embedder = load_embedder(NAME)
    r, r_other, changed = embedder.embed([WARM, COLD, WARM.replace(".", "!")])
    again = embedder.embed([WARM, *("padding " * length for length in range(1, 40))])[0]
    assert is_degenerate(r, r_other, again)
    assert not is_degenerate(r, r_other, changed)


def test_one_model_serves_as_embedder_and_word_vectors(monkeypatch):
    assert load_embedder(NAME) is load_embedder(NAME)
    monkeypatch.setattr(sentence_transformers, "SentenceTransformer", None)  # No second load.
    vectors = load_word_vectors(NAME)
    assert vectors.name == NAME
    near, far = (anchor_score(["huge"], [word], vectors) for word in ("enormous", "spoon"))
    assert 1 > near > far


@pytest.mark.parametrize(
    ("load", "option"),
    [(load_embedder, "metaphor_embedder"), (load_word_vectors, "metaphor_word_vectors")],
)
def test_failures_name_the_right_option(load, option, tmp_path, monkeypatch):
    hint = f'.*\n.*{option.upper()}=.*--metadata \'{{"{option}"'
    with pytest.raises(MetricError, match="holds no sentence-transformers model" + hint):
        load(str(tmp_path))
    with pytest.raises(MetricError, match="No such file or directory" + hint):
        load(str(tmp_path / "missing"))
    with pytest.raises(MetricError, match="The name is empty" + hint):
        load("")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(MetricError, match="not a local path.*revision main" + hint):
        load("nobody/nothing")


def test_a_bare_name_loads_the_pinned_commit_and_loads_it_once():
    embedder = load_embedder(NAME)
    assert (embedder.name, embedder.revision) == (NAME, PINNED_REVISIONS[NAME])
    assert load_embedder(f"{NAME}@{embedder.revision}") is embedder
    assert load_word_vectors(f"{NAME}@{embedder.revision}").revision == embedder.revision


def test_offline_the_revision_is_the_commit_that_the_cache_holds(tmp_path, monkeypatch):
    load_embedder(NAME)
    config = huggingface_hub.hf_hub_download(NAME, "config.json", revision=PINNED_REVISIONS[NAME])
    repository, commit = tmp_path / "models--sentence-transformers--copied", "c0" * 20
    shutil.copytree(Path(config).parent, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)

    embedder = load_embedder("copied")
    assert (embedder.name, embedder.revision) == ("copied", commit)
    assert load_embedder("copied@main") is load_embedder(f"copied@{commit}") is embedder
    with pytest.raises(MetricError, match=f"could not provide its revision {'d' * 40}"):
        load_embedder(f"copied@{'d' * 40}")


@pytest.mark.parametrize("load", [load_embedder, load_word_vectors])
def test_the_device_is_passed_on_and_a_bad_one_is_named(load, monkeypatch):
    with pytest.raises(MetricError, match="cannot use the device 'gpu'"):
        load(NAME, device="gpu")

    def raise_with_arguments(name, revision, device):
        raise OSError(f"asked for {revision} on {device}")

    monkeypatch.setattr(sentence_transformers, "SentenceTransformer", raise_with_arguments)
    with pytest.raises(MetricError, match=f"asked for {PINNED_REVISIONS[NAME]} on meta"):
        load(NAME, device="meta")


@pytest.mark.parametrize("load", [load_embedder, load_word_vectors])
def test_a_missing_extra_is_named_with_its_install_command(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(MetaphorError, match=r"openai:MODEL.*pip install '\.\[hf\]'"):
        load(NAME)
