"""Export each task's questions as a table, for use in other evaluation harnesses."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset, Features, Value

from metaphor_tasks.catalog import Task, get_document_source_task, list_task_names, read_task
from metaphor_tasks.data.export import ExportConfig
from metaphor_tasks.data.items import resolve_dataset_spec
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Doc, Docs
from metaphor_tasks.signature import Signature

_COLUMNS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_TEXT = Value("string")
_FEATURES = Features(
    dict.fromkeys(("id", *_COLUMNS), _TEXT)
    | {"answers": [_TEXT], "choices": [_TEXT], "in_lite": Value("bool")}
)


def build_question_tables(
    data: str | None, names: Sequence[str] | None = None
) -> dict[str, ExportConfig]:
    """Return a table of questions by task name, for the tasks `names` (default: all) on `data`.

    Lite tasks, which are subsets of others, are skipped. Raise MetaphorError if loading fails.
    """
    tasks = (read_task(name, TaskOptions()) for name in names or list_task_names())
    docs_by_source: dict[str, Docs] = {}
    tables = {}
    for task in (task for task in tasks if task.items is None):
        if (source_task := get_document_source_task(task.name)) not in docs_by_source:
            docs_by_source[source_task] = task.load_docs(data)
        tables[task.name] = _build_table(task, docs_by_source[source_task], data)
    return tables


def _build_table(task: Task, docs: Docs, data: str | None) -> ExportConfig:
    probe, spec, lite_ids = task.probe, resolve_dataset_spec(task.probe.kind), set()
    if (name := f"{task.name}_lite") in list_task_names():
        lite_docs = probe.select_subset(docs, read_task(name, TaskOptions()).items)
        lite_ids = {row["id"] for doc in lite_docs.rows for row in _iter_rows(task, doc)}
    canary = probe.load_items(data, None).rows[0].get("canary") if spec.is_bundled else None
    rows = [
        row | {"in_lite": row["id"] in lite_ids, "canary": canary}
        for doc in docs.rows
        for row in _iter_rows(task, doc)
    ]
    return ExportConfig(
        Dataset.from_list(rows, _FEATURES),
        spec.corpora,
        f"{probe.description} {probe.variant}".strip(),
        _COLUMNS,
        str(Signature.from_docs(task.name, task.version, probe, docs, docs.rows)),
    )


def _iter_rows(task: Task, doc: Doc) -> Iterator[dict[str, Any]]:
    questions = task.probe.questions(doc)
    for question, condition in zip(questions, task.probe.get_condition_names(doc), strict=True):
        yield {
            "id": f"{doc['id']}/{condition}",
            "item": doc["id"],
            "pair": doc.get("pair_id") or (doc["id"] if len(questions) > 1 else None),
            "condition": condition,
            "prompt": question.prompt,
            "answer": question.answer,
            "answers": doc.get("answers", []),
            "choices": list(question.choices),
        }
