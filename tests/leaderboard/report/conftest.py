"""Results made without the harness, whose replies a test chooses."""

from functools import cache
from random import Random

import pytest

from metaphor_leaderboard.results import Result
from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.signature import Signature

SETTINGS = {"chat_template": False, "system_instruction": None, "shots": 0, "decoding": None}


@cache
def _load_task(task_name, prompt, data, items):
    task = read_task(task_name, TaskOptions(prompt=prompt))
    return task, task.probe.select_subset(task.probe.load_docs(data, items), task.items)


@pytest.fixture(scope="module")
def create_reply_function():
    """Return a reply function that says yes at these rates, afresh each time.

    Each file has its own stream, so the order of the files cannot change a result.
    """
    random = Random(0)

    def create_function(hits, false_alarms):
        return lambda _, n: "Yes" if random.random() < (false_alarms if n else hits) else "No"

    return create_function


@pytest.fixture(scope="session")
def build_result():
    """Return a task's result, where `reply(doc, number)` answers each question."""

    def build_result(task_name, reply, name="m", items=None, limit=None, prompt="", data="starter"):
        task, all_docs = _load_task(task_name, prompt, data, items and str(items))
        docs = all_docs.rows[:limit]
        replies = [[reply(doc, n) for n in range(len(task.probe.questions(doc)))] for doc in docs]
        signature = Signature.from_docs(task_name, task.version, task.probe, all_docs, docs)
        scores = task.probe.score(docs, replies)
        return Result(name, task_name, signature, SETTINGS, docs, replies, scores, {})

    return build_result
