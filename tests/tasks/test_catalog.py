import pytest

from metaphor_tasks.catalog import get_latest_version, list_member_tasks, list_task_names, read_task
from metaphor_tasks.options import TaskOptions


@pytest.mark.slow
def test_the_catalog_reads_the_yamls_as_the_harness_does(manager):
    assert manager().all_subtasks == sorted(list_task_names())
    loaded = manager().load([name for name in list_task_names() if "mabl" not in name])["tasks"]
    for name, harness_task in loaded.items():
        catalog_task = read_task(name, TaskOptions())
        assert (catalog_task.version, catalog_task.probe.templates) == (
            harness_task.VERSION,
            harness_task.probe.templates,
        )
        assert catalog_task.load_docs("starter") == harness_task.docs


@pytest.mark.slow
def test_lite_is_a_mixed_subset_in_under_3000_requests(public_data):
    requests = 0
    for name in list_member_tasks("metaphor_lite"):
        task = read_task(name, TaskOptions())
        docs = task.load_docs(str(public_data)).rows
        requests += len({question.prompt for doc in docs for question in task.probe.questions(doc)})
        assert len(docs) == task.items
        assert all(doc.get("control", True) for doc in docs)
        all_docs = (
            read_task(name.removesuffix("_lite"), TaskOptions()).load_docs(str(public_data)).rows
        )
        genres = {doc.get("genre") for doc in all_docs if doc.get("control", True)}
        assert {doc.get("genre") for doc in docs} == genres
    assert 2900 < requests <= 3000


def test_metaphor_all_has_every_generative_task_at_full_size():
    tasks = [read_task(name, TaskOptions()) for name in list_task_names()]
    expected = [task.name for task in tasks if task.generates and task.items is None]
    assert sorted(list_member_tasks("metaphor_all")) == sorted(expected)


def test_every_task_declares_all_its_superseded_versions():
    for name in list_task_names():
        versions = list(range(1, get_latest_version(name) + 1))
        assert [read_task(name, TaskOptions(), version).version for version in versions] == versions
