"""The catalog of bundled and user-defined tasks and groups, usable without lm-eval."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import chain
from math import inf
from pathlib import Path
from string import ascii_uppercase
from typing import Any, cast

from metaphor_tasks.data.items import resolve_dataset_spec
from metaphor_tasks.data.specs import DatasetSpec
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.legacy import LEGACY_PROMPT, build_legacy_probe
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Doc, Docs, Probe, Question, Reply
from metaphor_tasks.prompt_templates import CUSTOM_PROMPT, PromptTemplates, resolve_prompt_templates
from metaphor_tasks.signature import Signature
from metaphor_tasks.task_files import Configs, FunctionReference, load_bundled_configs, load_configs

_INCLUDED: ContextVar[Configs | None] = ContextVar("included", default=None)


@dataclass(frozen=True)
class Task:
    """A task as its YAML file defines it.

    `generates` is false for a log-likelihood task. `items` is the document count of a lite task (a
    fixed subset of another task), or None for a full task.
    """

    name: str
    version: int
    generates: bool
    items: int | None
    probe: Probe

    def compute_baseline_replies(self, docs: Sequence[Doc]) -> dict[str, list[list[Reply]]]:
        """Return each baseline's replies to the questions of `docs`, by baseline name.

        A baseline that has no reply to some question is omitted.
        """
        questions_by_doc, replies = list(map(self.probe.questions, docs)), {}
        for name, baseline in self.probe.baselines().items():
            replies[name] = [
                [self._to_reply(baseline(doc, i), question) for i, question in enumerate(questions)]
                for doc, questions in zip(docs, questions_by_doc, strict=True)
            ]
        return {name: rows for name, rows in replies.items() if None not in chain(*rows)}

    def _to_reply(self, text: str | None, question: Question) -> Any:
        if self.generates or text is None:
            return text
        # If `text` is not a choice, read it as a letter: `A` is the first choice.
        labels = question.choices if text in question.choices else tuple(ascii_uppercase)
        answer_index = labels.index(text) if text in labels else 0
        return [0.0 if index == answer_index else -1.0 for index in range(len(question.choices))]

    def load_docs(self, data: str | None) -> Docs:
        """Return the task's documents from `data`. See `Probe.load_docs` for `data` and errors."""
        return self.probe.select_subset(self.probe.load_docs(data), self.items)

    def compute_signature(self, docs: Docs, evaluated: Sequence[Doc] | None = None) -> Signature:
        """Return the signature of a run on `evaluated`, a subset of `docs` (default: all of them).

        This loads the probe's embedder or word vectors, and raises MetaphorError if that fails.
        """
        rows = evaluated or docs.rows
        unscored = Signature.from_docs(self.name, self.version, self.probe, docs, rows)
        return unscored.with_scorers(self.probe.load_scorers())


def read_task(
    name: str,
    options: TaskOptions,
    version: object = None,
    templates: PromptTemplates | None = None,
) -> Task:
    """Return the task `name` at `version` (default: the latest), without loading its items.

    `options` configure its probe. `templates`, a user's prompt from a run log, override the prompt
    in `options`. Raise MetaphorError if this release lacks the task or the version.
    """
    if name not in list_task_names():
        raise MetaphorError(f"This release has no task `{name}`.")
    config, probe_class = _get_configs()[name], get_probe_class(name)
    latest_version = get_latest_version(name)
    number = str(latest_version if version is None or is_latest_version(name, version) else version)
    if number != str(latest_version):
        is_superseded = number.isdecimal() and int(number) < latest_version
        if not (is_superseded and (legacy_class := build_legacy_probe(probe_class, int(number)))):
            raise MetaphorError(
                f"This release has versions up to {latest_version} of {name}, and not {version}. "
                "Use the release that made the run."
            )
        probe_class = legacy_class
        options = replace(options, prompt=options.prompt or LEGACY_PROMPT)
    if templates:
        options = replace(options, prompt=CUSTOM_PROMPT)
    else:
        options, templates = resolve_prompt_templates(options, config["prompts"], name)
    probe = probe_class(options, templates, **config.get("probe_args", {}))
    return Task(name, int(number), _is_generative(name), config.get("items"), probe)


def get_latest_version(name: str) -> int:
    """Return the major version in the YAML file of the task `name`, or 1 if it has none."""
    major = _get_declared_version(name).partition(".")[0]
    return int(major) if major.isdecimal() else 1


def is_latest_version(name: str, version: object) -> bool:
    """Return whether `version` is the current version of the task `name`."""
    return str(version) == _get_declared_version(name)


def get_default_prompt_name(name: str, version: str | None = None) -> str:
    """Return the default prompt's name for the task `name` at `version` (default: the latest).

    Raise MetaphorError if this release lacks the task or the version.
    """
    return read_task(name, TaskOptions(), version).probe.options.prompt


def get_probe_class(name: str) -> type[Probe]:
    """Return the probe class of the task `name`, or of the first task of the group `name`."""
    return cast(type[Probe], _get_configs()[list_member_tasks(name)[0]]["probe"].load())


def get_ranked_metric(name: str) -> str | None:
    """Return the metric that the task or group `name` is ranked on, or None if it is unranked."""
    return get_probe_class(name).get_ranked_metric(_is_generative(list_member_tasks(name)[0]))


def get_title(name: str) -> str:
    """Return the title of the task or group `name`. A user-defined title includes `name`."""
    title = get_probe_class(name).title
    return title if not is_included(name) else f"{title} ({name})" if title else name


def list_dataset_specs() -> list[DatasetSpec]:
    """Return the data sets that the tasks read."""
    tasks = [*list_member_tasks("metaphor_all"), *list_task_names()]
    return list(dict.fromkeys(resolve_dataset_spec(get_probe_class(task).kind) for task in tasks))


def list_families() -> list[str]:
    """Return the names of the task families.

    A family is a group whose tasks share one probe class, or a task that is in no such group.
    """
    groups = _get_configs().keys() - list_task_names()
    groups = {name for name in groups if len({*map(get_probe_class, list_member_tasks(name))}) == 1}
    grouped = {task for group in groups for task in list_member_tasks(group)}
    order = {task: index for index, task in enumerate(list_member_tasks("metaphor_all"))}

    def get_sort_key(name: str) -> tuple[float, str]:
        stem = re.sub("(_ll|_lite|_pairs)+$", "", list_member_tasks(name)[0])
        return order.get(stem, inf), name

    return sorted({*groups, *list_task_names()} - grouped, key=get_sort_key)


def list_task_names() -> list[str]:
    """Return the names of all tasks, excluding groups."""
    return [name for name, config in _get_configs().items() if "group" not in config]


def list_member_tasks(name: str) -> list[str]:
    """Return the task names in the group `name`, or `[name]` if `name` is not a group."""
    if "group" not in (config := _get_configs().get(name, {})):
        return [name]
    return [task for member in config["task"] for task in list_member_tasks(member)]


def parse_task_list(names: str) -> list[str]:
    """Return the distinct tasks in `names`, a comma- or space-separated list of tasks and groups.

    Raise MetaphorError if the list is empty.
    """
    tasks = [task for name in names.replace(",", " ").split() for task in list_member_tasks(name)]
    if not tasks:
        raise MetaphorError("The list of tasks names no task.")
    return list(dict.fromkeys(tasks))


def get_document_source_task(name: str) -> str:
    """Return the first task with the same probe class and arguments as the task `name`."""

    def get_probe_key(task: str) -> tuple[object, object]:
        return _get_configs()[task]["probe"].name, _get_configs()[task].get("probe_args")

    return next(task for task in list_task_names() if get_probe_key(task) == get_probe_key(name))


@contextmanager
def include_directories(directories: Sequence[Path]) -> Iterator[None]:
    """Add the tasks in `directories` to the catalog within the block, importing their probes.

    A task with the name of a bundled task is ignored. Raise MetaphorError if a directory is
    missing, a task's config is invalid, or its probe cannot be imported.
    """
    bundled, included = load_bundled_configs(), Configs()
    for directory in directories:
        all_configs = load_configs(directory)
        configs = {name: config for name, config in all_configs.items() if name not in bundled}
        for name, config in configs.items():
            if "probe" in config and "group" not in config:
                _validate_config(f"{directory}: the task {name}", config)
                included[name] = {"output_type": "generate_until", **config}
        groups = [name for name, config in configs.items() if _is_group_of_tasks(config, included)]
        included |= {name: configs[name] for name in groups}
    token = _INCLUDED.set(bundled | included)
    try:
        yield
    finally:
        _INCLUDED.reset(token)


def is_included(name: str) -> bool:
    """Return whether the task or group `name` is from a user's directory."""
    return name in _get_configs() and name not in load_bundled_configs()


def _validate_config(location: str, config: dict[str, Any]) -> None:
    reference = config["probe"]
    if not (isinstance(reference, FunctionReference) and isinstance(config.get("prompts"), dict)):
        raise MetaphorError(f"{location} needs `probe: !function MODULE.CLASS` and `prompts`.")
    try:
        probe = reference.load()
    except Exception as error:
        raise MetaphorError(
            f"{location} cannot import {reference.name}. {type(error).__name__}: {error}"
        ) from error
    if not (isinstance(probe, type) and issubclass(probe, Probe)):
        raise MetaphorError(f"{location} names {reference.name}, which is no subclass of Probe.")


def _is_group_of_tasks(config: dict[str, Any], tasks: Configs) -> bool:
    members = config.get("task")
    is_group = "group" in config and isinstance(members, list) and bool(members)
    return is_group and all(isinstance(name, str) and name in tasks for name in config["task"])


def _is_generative(name: str) -> bool:
    return bool(_get_configs()[name]["output_type"] == "generate_until")


def _get_declared_version(name: str) -> str:
    """Return the version in the config of the task `name`, or lm-eval's default, `Yaml`."""
    return str((_get_configs()[name].get("metadata") or {}).get("version", "Yaml"))


def _get_configs() -> Configs:
    return _INCLUDED.get() or load_bundled_configs()
