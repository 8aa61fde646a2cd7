import os
from pathlib import Path

import lm_eval
import pytest
from lm_eval.api.model import LM
from lm_eval.tasks import TaskManager

import metaphor_tasks.configs

CONFIGS = Path(metaphor_tasks.configs.__file__).parent
SMALL_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


class Run:
    """What a test wants to know about one task of a finished run."""

    def __init__(self, output, model, task):
        self.output = output
        self.prompts = [request.args[0] for request in model.requests]
        results = output["results"][task]
        self.metrics = {
            key.partition(",")[0]: value for key, value in results.items() if "," in key
        }
        self.alias = results["alias"]
        self.samples = output["samples"].get(task, [])
        self.docs = [sample["doc"] for sample in self.samples]
        self.metadata = output["configs"].get(task, {}).get("metadata")


@pytest.fixture(autouse=True)
def _no_options_from_outside(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("METAPHOR_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("METAPHOR_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def manager():
    """Makes a task manager with our tasks alone, on the starter set unless told otherwise."""

    def create_manager(**options):
        defaults = {"data": "starter", "embedder": SMALL_EMBEDDER, "word_vectors": SMALL_EMBEDDER}
        metadata = {f"metaphor_{key}": value for key, value in (defaults | options).items()}
        return TaskManager(include_path=CONFIGS, include_defaults=False, metadata=metadata)

    return create_manager


@pytest.fixture
def run(manager, scripted, monkeypatch):
    """Runs a scripted model on a task through the real harness."""
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)  # Takes seconds.

    def run_task(task, reply, options=None, **flags):
        model = reply if isinstance(reply, LM) else scripted(reply)
        output = lm_eval.simple_evaluate(
            model=model, tasks=[task], task_manager=manager(**(options or {})), **flags
        )
        return Run(output, model, task)

    return run_task


@pytest.fixture
def public(public_data):
    """The options of a run on the public data."""
    return {"data": str(public_data)}
