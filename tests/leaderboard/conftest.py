"""Runs of scripted models, logged by the real harness."""

import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import lm_eval
import pytest
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager
from typer.testing import CliRunner

import metaphor_tasks.configs
from metaphor_leaderboard.caching import load_task_docs
from metaphor_leaderboard.cli import app
from metaphor_leaderboard.results import Result
from metaphor_tasks.catalog import read_task
from metaphor_tasks.data.seeding import choose_seeded, compute_stable_hash
from metaphor_tasks.options import TaskOptions

SMALL = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(autouse=True, scope="module")
def _no_options_from_outside(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("METAPHOR_")]:
            patch.delenv(name)
        patch.setenv("METAPHOR_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)  # Takes seconds.
        yield


@pytest.fixture(scope="session")
def create_guesser():
    """Return a scripted model's reply function, which is right about `skill` of the time."""

    def create_guesser(skill, extra=""):
        def get_reply(request):
            doc, is_right = (
                request.doc,
                compute_stable_hash(request.args[0], skill) % 100 < 100 * skill,
            )
            if request.request_type == "loglikelihood":
                return -(compute_stable_hash(*request.args) % 1000) / 100
            if "marked_metaphor" in doc:
                meaning = doc["meaning" if is_right else "other_meaning"]
                return (
                    f"It is {choose_seeded('abcdef', request.args[0])}."
                    if request.idx
                    else extra + meaning
                )
            if "options" in doc:
                return doc["answer"] if is_right else "A"
            if "answers" in doc:
                first = doc["answers"][0] if is_right else "thing"
                return f"{first}, {choose_seeded(['go', 'sea'], request.args[0])}"
            return "Yes" if is_right == (request.idx == 0) else "No"

        return get_reply

    return create_guesser


@pytest.fixture(scope="session")
def write_logged_run(scripted, tmp_path_factory):
    """Return the directory that `lm_eval --log_samples` would write."""

    def write_run(name, reply, tasks, model_args="", limit=None, **options):
        directory = tmp_path_factory.mktemp("run")
        options = {"data": "starter", "embedder": SMALL, "word_vectors": SMALL} | options
        predict_only = options.pop("predict_only", False)
        apply_chat_template = options.pop("apply_chat_template", False)
        manager = TaskManager(
            include_path=Path(metaphor_tasks.configs.__file__).parent,
            include_defaults=False,
            metadata={f"metaphor_{key}": str(value) for key, value in options.items()},
        )
        tracker = EvaluationTracker(output_path=str(directory))
        output = lm_eval.simple_evaluate(
            scripted(reply),
            model_args=model_args,
            tasks=tasks,
            task_manager=manager,
            evaluation_tracker=tracker,
            limit=limit,
            predict_only=predict_only,
            apply_chat_template=apply_chat_template,
            bootstrap_iters=0,
        )
        tracker.general_config_tracker.model_name = name
        tracker.general_config_tracker.model_name_sanitized = "model"
        samples = output.pop("samples")
        tracker.save_results_aggregated(output, samples)
        for task, task_samples in samples.items():
            tracker.save_results_samples(task, task_samples)
        return directory

    return write_run


@pytest.fixture(scope="session")
def metaphor():
    """Runs a subcommand and gives what it printed. Its errors are raised."""
    return lambda *arguments: (
        CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    )


@pytest.fixture
def compile_latex(tmp_path):
    """Typesets tables in ACL's two columns. Return the errors."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs `pdflatex` on PATH")
    start = r"""\documentclass[11pt,twocolumn,a4paper]{article}\usepackage{booktabs,graphicx}
\setlength{\textwidth}{16cm}\setlength{\columnsep}{0.6cm}\setlength{\textheight}{24.7cm}
\begin{document}"""

    def compile_tables(tables):
        (tmp_path / "paper.tex").write_text(start + tables + r"\end{document}", "utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
        log = subprocess.run(command, cwd=tmp_path, capture_output=True).stdout
        assert b"Output written" in log
        return re.findall(rb"^! .*|.*multiply.*", log, re.MULTILINE)

    return compile_tables


@pytest.fixture(scope="session")
def build_result(public_data):
    """Return a model's result on a public task, without the harness.

    It is right about `skill` of the time, or always writes `skill` if that is a text.
    """

    def build_result(name, task, skill, backend="hf", keep=None, version=None, **settings):
        task = read_task(task, TaskOptions(), version)
        all_docs = load_task_docs(task, str(public_data))[0]
        docs = list(filter(keep, all_docs.rows))

        def get_reply(question):
            if isinstance(skill, str):
                return skill
            wrong = next((choice for choice in question.choices if choice != question.answer), "?")
            return (
                question.answer
                if compute_stable_hash(name, question.prompt) % 100 < 100 * skill
                else wrong
            )

        replies = [list(map(get_reply, task.probe.questions(doc))) for doc in docs]
        return Result(
            name,
            task.name,
            task.compute_signature(all_docs, docs),
            {"chat_template": False, "shots": 0, "decoding": {"max_gen_toks": 8}} | settings,
            docs,
            replies,
            task.probe.score(docs, replies),
            {"model": backend},
            "2026-03-04T10-00-00.0",
        )

    return build_result


@pytest.fixture(scope="session")
def script():
    """Return the globals of scripts/reference_entries.py."""
    path = Path(__file__).parents[2] / "scripts/reference_entries.py"
    return SimpleNamespace(**runpy.run_path(str(path)))
