import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from metaphor_leaderboard import caching, entries
from metaphor_leaderboard.caching import cache_embeddings, load_task_docs
from metaphor_leaderboard.entries import Declaration, verify_entry, write_entry
from metaphor_leaderboard.submission import read_replies, write_replies
from metaphor_tasks.catalog import list_task_names, read_task
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.multiple_choice import MultipleChoice

TASK = "metaphor_figqa_lite"


@pytest.fixture
def entry(build_result, tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.setenv("METAPHOR_CACHE", str(tmp_path_factory.mktemp("cache")))
    write_entry([build_result("m", TASK, 0.8)], Declaration("m", ["none"]), tmp_path)
    return tmp_path


@pytest.fixture
def verify(entry, public_data):
    return lambda cache=True: verify_entry(entry, str(public_data), cache).results[TASK]


def test_replies_are_scored_once_for_each_version_of_the_code(verify, monkeypatch):
    calls, score = [], MultipleChoice.score
    monkeypatch.setattr(
        MultipleChoice, "score", lambda *element: calls.append(1) or score(*element)
    )
    assert verify() == verify()
    assert len(calls) == 1
    assert verify(cache=False) == verify()
    assert len(calls) == 2
    monkeypatch.setattr(caching, "hash_scoring_code", lambda: "another")
    verify()
    assert len(calls) == 3


def test_a_cached_entry_is_refused_once_its_replies_change(entry, verify):
    verify()
    write_replies(TASK, [(key, ["A"]) for key, _ in read_replies(TASK, entry)], entry)
    with pytest.raises(MetaphorError, match="claims acc"):
        verify()


def test_a_cached_entry_is_refused_once_its_claim_changes(entry, verify):
    verify()
    summary = entry / "submission.json"
    summary.write_text(summary.read_text().replace('"unparsed": 0.0', '"unparsed": 0.1'))
    with pytest.raises(MetaphorError, match="claims unparsed"):
        verify()


def test_a_cached_entry_is_refused_once_the_data_changes(entry, public_data, tmp_path_factory):
    data = shutil.copytree(public_data / "figqa", tmp_path_factory.mktemp("data") / "figqa")
    verify_entry(entry, str(data.parent), use_cache=True)
    for path in data.iterdir():
        path.write_bytes(path.read_bytes().replace(b" a ", b" A "))
    with pytest.raises(MetaphorError, match="not the published file"):
        verify_entry(entry, str(data.parent), use_cache=True)


def test_cached_replies_are_scored_again_on_other_documents(
    entry, public_data, verify, monkeypatch
):
    verify()
    docs, _ = load_task_docs(read_task(TASK, TaskOptions()), str(public_data))
    edited = replace(docs, rows=[doc | {"answer": "A"} for doc in docs.rows])
    monkeypatch.setattr(entries, "load_task_docs", lambda *_: (edited, "another hash"))
    with pytest.raises(MetaphorError, match="this release signs"):
        verify()


def test_a_second_verification_makes_no_document_and_no_prompt(verify, monkeypatch):
    caching._load_all_docs.cache_clear()
    first = verify()
    caching._load_all_docs.cache_clear()
    for costly in ("load_docs", "questions", "score"):
        monkeypatch.setattr(MultipleChoice, costly, None)
    assert verify() == first


def test_a_damaged_cache_is_named_and_can_be_passed_over(verify):
    scores = verify().scores
    (path,) = Path(os.environ["METAPHOR_CACHE"]).rglob("cache.db")
    path.write_bytes(b"corrupt" * 100)
    with pytest.raises(MetaphorError, match="Cannot use the cache"):
        verify()
    assert verify(cache=False).scores == scores


def test_the_codes_hash_follows_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(caching.resources, "files", lambda package: tmp_path)
    hashes = set()
    for name, text in (("parser.py", "a"), ("parser.py", "b"), ("table.tsv", "b")):
        (tmp_path / name).write_text(text)
        hashes.add(caching.hash_scoring_code.__wrapped__())
    assert len(hashes) == 3


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in list_task_names() if "mabl" not in name])
def test_shared_documents_are_each_tasks_documents(name):
    task = read_task(name, TaskOptions())
    assert load_task_docs(task, "starter")[0] == task.load_docs("starter")


def test_a_text_is_embedded_once_for_all_probes():
    class ByLength:
        name, revision, asked = "by length", "1", ()

        def embed(self, texts):
            self.asked += tuple(texts)
            return np.array([[len(text)] for text in texts])

    embedder = ByLength()
    for texts in (["a", "bb", "a"], ["ccc", "bb"], ["a"]):
        probe = read_task("metaphor_spatial", TaskOptions()).probe
        probe.embedder = embedder
        assert cache_embeddings(probe).embedder.embed(texts).tolist() == [[len(t)] for t in texts]
    assert embedder.asked == ("a", "bb", "ccc")


def test_a_store_keeps_embeddings_for_the_same_model_only(tmp_path, monkeypatch):
    monkeypatch.setenv("METAPHOR_CACHE", str(tmp_path))

    class Embedder:
        name = "model"

        def __init__(self, revision):
            self.revision, self.asked = revision, []

        def embed(self, texts):
            self.asked += texts
            return np.array([[len(text), 0.5] for text in texts])

    for revision, texts, asked in (("1", "ab", "ab"), ("1", "bca", "c"), ("2", "a", "a")):
        probe = read_task("metaphor_spatial", TaskOptions()).probe
        probe.embedder = embedder = Embedder(revision)
        texts = [letter * (ord(letter) - 96) for letter in texts]
        rows = cache_embeddings(probe, on_disk=True).embedder.embed(texts)
        assert rows.tolist() == [[len(text), 0.5] for text in texts]
        assert "".join(text[0] for text in embedder.asked) == asked
