"""Enter the trivial baselines, or a bundled model, on the leaderboard.

python scripts/reference_entries.py baselines leaderboard/submissions --update
python scripts/reference_entries.py detector leaderboard/submissions/tagger --replace
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from metaphor_leaderboard.caching import cache_embeddings, load_task_docs
from metaphor_leaderboard.entries import (
    NONE,
    SMALL_WORD_VECTORS,
    Declaration,
    stage_files,
    update_entry,
    write_entry,
)
from metaphor_leaderboard.results import BASELINE, DETECTOR, Result, is_held_out
from metaphor_leaderboard.settings import NO_PROMPTING
from metaphor_leaderboard.site.commands import DETECTOR_NAMES, DOMAIN_MODEL_NAMES
from metaphor_leaderboard.submission import SUMMARY_FILE, get_replies_path, read_summary
from metaphor_metrics.storage import hash_file, hash_json
from metaphor_models import Detector, Options
from metaphor_tasks.catalog import Task, list_task_names, parse_task_list, read_task
from metaphor_tasks.data.items import resolve_dataset_spec
from metaphor_tasks.data.outputs import create_output_directory
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Doc, Probe, Reply, get_target
from metaphor_tasks.probes.detection import WORD_LIST, Detection, WordDetection, get_mentions
from metaphor_tasks.probes.mapping import COMMONEST, Tagging, format_word_list
from metaphor_tasks.probes.yes_no import NovelMetaphors, get_sentences

DETECTOR_TASKS = "metaphor_shuffle,metaphor_word,metaphor_novel,metaphor_crossed,metaphor_tagging"
BASELINE_TRAINING_DATA = {WORD_LIST: "vua", COMMONEST: "gordon"}

Tasks = Annotated[str, typer.Option(help="Comma-separated tasks or groups.")]
Update = Annotated[bool, typer.Option("--update", help="Add to an existing entry.")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace an existing entry.")]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command("baselines")
def enter_baselines(directory: Path, tasks: Tasks = "", update: Update = False) -> None:
    """Write each baseline's entry into a subdirectory, by default for every task."""
    results_by_name = defaultdict(list)
    for task in read_tasks(tasks):
        docs = load_task_docs(task, None)[0].rows
        cache_embeddings(task.probe, on_disk=True)
        for name, replies in task.compute_baseline_replies(docs).items():
            results_by_name[name].append(build_result(task, docs, replies, model=BASELINE))
    for name, results in results_by_name.items():
        declaration = Declaration(name, [BASELINE_TRAINING_DATA.get(name, NONE)])
        save_entry(results, declaration, directory / name.lower().replace(" ", "-"), False, update)


@app.command("detector")
def enter_detector(
    directory: Path,
    tasks: Tasks = DETECTOR_TASKS,
    size: str = "base",
    held_out: Annotated[bool, typer.Option("--held-out", help="Omit its training items.")] = False,
    fp32: Annotated[bool, typer.Option("--fp32", help="As for `metaphor tag`.")] = False,
    replace: Replace = False,
    update: Update = False,
) -> None:
    """Write a bundled detector's entry for the tasks that ask what is a metaphor."""
    if size not in DETECTOR_NAMES:
        raise MetaphorError(f"--size must be {' or '.join(DETECTOR_NAMES)}, not `{size}`.")
    check_directory(directory, replace or update)
    # Where there is no int8, use fp32, because bf16 differs between machines.
    fp32 = Options(size=size, fp32=fp32).backend.precision != "int8"
    detector, results = Detector.from_pretrained(size=size, domains=False, fp32=fp32), []
    model_facts = {"model_sha": hash_weights(), "model_dtype": "float32" if fp32 else "int8"}
    for task in read_tasks(tasks):
        docs, corpora = (
            load_task_docs(task, None)[0].rows,
            resolve_dataset_spec(task.probe.kind).corpora,
        )
        if held_out and any("vua" in (corpus.key, *corpus.drawn_from) for corpus in corpora):
            docs = list(filter(is_held_out, docs))
        if not docs:
            raise MetaphorError(f"{task.name} has no held-out pair.")
        replies = predict_replies(detector, task.probe, docs)
        results.append(build_result(task, docs, replies, model=DETECTOR, **model_facts))
    save_entry(results, Declaration(DETECTOR_NAMES[size], ["vua"]), directory, replace, update)


@app.command("domains")
def enter_domain_model(directory: Path, model: str = "general", replace: Replace = False) -> None:
    """Write a bundled domain model's entry for `metaphor_source`: general, or gordon."""
    if model not in DOMAIN_MODEL_NAMES:
        raise MetaphorError(f"--model must be {' or '.join(DOMAIN_MODEL_NAMES)}, not `{model}`.")
    check_directory(directory, replace)
    (task,) = read_tasks("metaphor_source")
    docs = load_task_docs(task, None)[0].rows
    concepts = None if model == "gordon" else docs[0]["concepts"]  # These are gordon's labels.
    detector = Detector.from_pretrained(domains=model, sources=concepts, fp32=True)
    predictions = (detector.domains(m.sentence, m.start, m.end) for m in map(get_target, docs))
    # The task asks for one concept, so a joined label such as Struggle/War gives its first.
    replies: list[list[Reply]] = [[p.sources[0].label.partition("/")[0]] for p in predictions]
    result = build_result(task, docs, replies, model=DETECTOR, model_sha=hash_weights())
    save_entry([result], Declaration(DOMAIN_MODEL_NAMES[model], ["gordon"]), directory, replace)


def predict_replies(detector: Detector, probe: Probe, docs: Sequence[Doc]) -> list[list[Reply]]:
    """Return the replies of `detector` to the questions of `probe` about `docs`.

    A sentence is a metaphor if any word is marked, and a word if a marked word overlaps it.
    """
    if isinstance(probe, Tagging):
        predictions = detector.predict([doc["sentence"] for doc in docs])
        return [[format_word_list(m.word for m in metaphors)] for metaphors in predictions]
    if isinstance(probe, WordDetection):
        spans = [[(m.sentence, m.start, m.end) for m in get_mentions(doc)] for doc in docs]
    elif isinstance(probe, Detection):
        spans = [[(m.sentence, 0, len(m.sentence)) for m in get_mentions(doc)] for doc in docs]
    elif isinstance(probe, NovelMetaphors):
        spans = [[(text, 0, len(text)) for text in get_sentences(doc)] for doc in docs]
    else:
        raise MetaphorError(f"A detector cannot answer {probe.title}, which is no detection task.")
    sentences = list(dict.fromkeys(sentence for row in spans for sentence, _, _ in row))
    metaphors = dict(zip(sentences, detector.predict(sentences), strict=True))

    def get_reply(sentence: str, start: int, end: int) -> Reply:
        return "Yes" if any(m.start < end and start < m.end for m in metaphors[sentence]) else "No"

    return [[get_reply(*span) for span in row] for row in spans]


def hash_weights() -> str:
    """Return a hash of the bundled weights, which serves as an entry's revision."""
    paths = sorted(Path(str(resources.files("metaphor_models"))).glob("weights/**/*"))
    return hash_json(
        [hash_file(path) for path in paths if path.suffix in (".safetensors", ".onnx")]
    )


def read_tasks(task_list: str) -> list[Task]:
    """Return the tasks in `task_list` or, if it is empty, all tasks."""
    names = parse_task_list(task_list) if task_list else list_task_names()
    return [read_task(name, TaskOptions(word_vectors=SMALL_WORD_VECTORS)) for name in names]


def build_result(
    task: Task, docs: Sequence[Doc], replies: list[list[Reply]], **model_facts: str
) -> Result:
    """Return the scored result of `replies` to `docs` of `task`, by a model with `model_facts`."""
    signature = task.compute_signature(load_task_docs(task, None)[0], docs)
    scores, today = task.probe.score(docs, replies), date.today().isoformat()
    return Result("", task.name, signature, NO_PROMPTING, docs, replies, scores, model_facts, today)


def check_directory(directory: Path, may_exist: bool) -> None:
    """Raise `MetaphorError` before any work if `directory` has an entry, unless it `may_exist`."""
    if (directory / SUMMARY_FILE).exists() and not may_exist:
        raise MetaphorError(f"{directory} has an entry. Pass --replace or --update.")


def save_entry(
    results: Sequence[Result],
    declaration: Declaration,
    directory: Path,
    replace: bool,
    update: bool = False,
) -> None:
    """Write `results` with `declaration` to `directory`. Its entry needs `replace` or `update`."""
    has_entry = (directory / SUMMARY_FILE).exists()
    if has_entry and update:
        update_entry(results, declaration, directory)
    elif has_entry and replace:
        previous_tasks = read_summary(directory).tasks.keys()
        with stage_files(directory) as staging_directory:
            submission = write_entry(results, declaration, staging_directory)
        for task in previous_tasks - submission.tasks.keys():
            get_replies_path(task, directory).unlink(missing_ok=True)
    else:
        with create_output_directory(directory) as staging_directory:
            write_entry(results, declaration, staging_directory)


if __name__ == "__main__":
    try:
        app()
    except MetaphorError as error:
        sys.exit(str(error))
