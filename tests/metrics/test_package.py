import doctest
import subprocess
import sys
from pathlib import Path

import pooch

from metaphor_metrics.storage import get_cache_directory


def list_imported_modules(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_the_defaults_and_the_error_need_no_numpy():
    names = "DEFAULT_WORD_VECTORS, PINNED_REVISIONS, MetricError"
    loaded = list_imported_modules(f"from metaphor_metrics import {names}")
    assert "metaphor_metrics" in loaded
    assert "numpy" not in loaded


def test_every_name_imports_with_no_model_library_and_no_sibling_package():
    loaded = list_imported_modules("from metaphor_metrics import *")
    assert "metaphor_metrics.word_vectors" in loaded
    assert not loaded & {"torch", "gensim", "openai", "evaluate"}
    assert not loaded & {"metaphor_tasks", "metaphor_models"}


def test_cache_dir(monkeypatch, tmp_path):
    assert get_cache_directory() == tmp_path / "cache"
    monkeypatch.setenv("METAPHOR_CACHE", "")
    assert get_cache_directory() == pooch.os_cache("metaphor-tasks")


def test_the_examples_in_the_docs_give_what_they_show(monkeypatch, tmp_path):
    page = (Path(__file__).parents[2] / "docs/probes/metrics.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(page.replace("```", ""), {}, "metrics", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0
    assert failed == 0
