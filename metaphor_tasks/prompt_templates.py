"""A user's prompt templates, from the file that `metaphor_prompt` names."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from metaphor_tasks.data.files.encoding import open_text
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.task_files import load_bundled_configs

logger = logging.getLogger(__name__)

PromptTemplates = Mapping[str, str]  # A task's format strings, by name.

CUSTOM_PROMPT = "own"
MAX_CHARACTERS = 20_000

# `{sentence}`, or `{{ sentence }}` as in the harness's own tasks. Any other brace is text.
_FIELD_OR_BRACE = re.compile(r"\{\{ *([^\W\d]\w*) *\}\}|\{ *([^\W\d]\w*) *\}|[{}]")


def resolve_prompt_templates(
    options: TaskOptions, prompts: Mapping[Any, PromptTemplates], task: str
) -> tuple[TaskOptions, PromptTemplates]:
    """Return `(options, templates)` for the prompt that `options.prompt` selects.

    `options.prompt` is a key of `prompts`, '' for the first key, or the path of a user's file. In
    the returned copy, it is the prompt's name. Raise MetaphorError if the file is missing or has no
    valid templates for the task named `task`.
    """
    templates_by_name = {str(number): templates for number, templates in prompts.items()}
    name = options.prompt or next(iter(templates_by_name))
    if name not in templates_by_name:
        name, templates = _load_templates(name, templates_by_name, task)
        templates_by_name[name] = templates
    return replace(options, prompt=name), templates_by_name[name]


def _load_templates(
    file_name: str, bundled: Mapping[str, PromptTemplates], task: str
) -> tuple[str, PromptTemplates]:
    """Return the name and templates of the prompt that the file `file_name` gives to `task`.

    The file may select one of the `bundled` prompts by name. Raise `MetaphorError` if it is missing
    or invalid, or has no prompt for `task`.
    """
    path, names = Path(file_name).expanduser(), ", ".join(sorted(bundled))
    if not path.is_file():
        raise MetaphorError(
            f"metaphor_prompt is `{file_name[:200]}`; choose one of {names}, "
            "or name a file with your own wording."
        )
    content, location = _read_file(path), str(path)
    default_name, defaults = next(iter(bundled.items()))
    keys = " and ".join(f"`{name}`" for name in defaults)
    if isinstance(content, dict) and not content.keys() & defaults.keys():
        if not (key := _find_task_key(task, content, path)):
            raise MetaphorError(
                f"{path} has no wording for {task}. It takes just {keys}, by themselves or "
                f"under `{task}:`. To keep our wording, add `{task}: default`."
            )
        content, location = content[key], f"{path}, under `{key}`"
        if (name := default_name if str(content).lower() == "default" else str(content)) in bundled:
            return name, bundled[name]
        if isinstance(content, int):
            raise MetaphorError(f"{location}: {task} has the wordings {names}.")
    content = {next(iter(defaults)): content} if isinstance(content, str) else content
    if not isinstance(content, dict) or content.keys() != defaults.keys():
        raise MetaphorError(f"{location}: this task takes a .yaml file with just {keys}.")
    return CUSTOM_PROMPT, {
        name: _parse_template(f"{location}: `{name}`", content[name], default)
        for name, default in defaults.items()
    }


def _read_file(path: Path) -> object:
    """Return the text of the file at `path`, or its parsed content if it is YAML."""
    with open_text(path) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise MetaphorError(f"{path}: a wording may have {MAX_CHARACTERS:,} characters.")
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text))
    try:
        return yaml.safe_load(text) if path.suffix.lower() in (".yaml", ".yml") else text
    except (yaml.YAMLError, RecursionError) as error:
        raise MetaphorError(
            f"{path} is not valid YAML. Put each prompt, indented, under `NAME: |`.\n{error}"
        ) from None


def _find_task_key(task: str, entries: Mapping[Any, object], path: Path) -> str | None:
    """Return the most specific key of `entries` for `task`; warn of unknown keys in `path`."""
    if key := next((name for name in _iter_keys(task) if name in entries), None):
        valid_keys = {key for name in (task, *load_bundled_configs()) for key in _iter_keys(name)}
        for unknown_key in entries.keys() - valid_keys:
            logger.warning("%s: `%s` names none of our tasks or groups.", path, unknown_key)
    return key


def _iter_keys(task: str) -> Iterator[str]:
    """Yield the keys that select `task`, longest name prefix first, with and without its suffix."""
    stem = re.sub("(_ll|_lite)+$", "", task)
    words, suffix = stem.split("_"), task.removeprefix(stem)
    for word_count in range(len(words), 0, -1):
        prefix = "_".join(words[:word_count])
        yield from (prefix + suffix, prefix + suffix.removesuffix("_lite"), prefix)


def _parse_template(location: str, text: object, default: str) -> str:
    """Return `text` as a format string, with a warning for each field of `default` that it lacks.

    Raise `MetaphorError`, naming `location`, if `text` is not a string or has no field.
    """
    if not isinstance(text, str):
        raise MetaphorError(f"{location} is not text. Put it, indented, under `NAME: |`.")
    fields, expected = _list_fields(text), _list_fields(default)
    if not fields:
        names = " and ".join(f"{{{name}}}" for name in expected)
        raise MetaphorError(f"{location} has no field for the item. Put {names} in it.")
    for name in expected:
        if not {name, f"marked_{name}", name.removeprefix("marked_")} & set(fields):
            logger.warning("%s lacks {%s}, so the model will not see that.", location, name)
    text = "\n".join(line.rstrip() for line in text.strip().split("\n"))
    return _FIELD_OR_BRACE.sub(_to_format_syntax, text)


def _list_fields(text: str) -> list[str]:
    names = (match[1] or match[2] for match in _FIELD_OR_BRACE.finditer(text))
    return list(dict.fromkeys(filter(None, names)))


def _to_format_syntax(match: re.Match[str]) -> str:
    return f"{{{name}}}" if (name := match[1] or match[2]) else match[0] * 2
