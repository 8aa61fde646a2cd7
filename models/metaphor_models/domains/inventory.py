"""The built-in inventory of domain labels, and the parser of user-defined labels."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from metaphor_models.domains.phrase import NO_DOMAIN, ROLES
from metaphor_tasks.data.files.encoding import open_text, read_lines
from metaphor_tasks.data.files.tables import TABLE_SUFFIXES, read_table
from metaphor_tasks.errors import MetaphorError

Labels = Iterable[str] | Mapping[str, str] | str | Path
"""User-defined domains: names, a mapping of names to descriptions, or a file of either."""

MAX_LABELS, MAX_NAME_LENGTH, MAX_DESCRIPTION_LENGTH = 1000, 80, 1000
_INVENTORY = Path(__file__).with_name("inventory.tsv")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
# A suffix, or the start of a path. A slash alone is not enough: `Struggle/War` is a label.
_PATH_LIKE = re.compile(r"(?:[A-Z]:)?[\w ./\\~-]*\w\.[a-z]{2,5}|(?:~|\.{0,2})[/\\][\w ./\\-]+")
_CELL_SEPARATOR = re.compile(r"[\t,;]")
_SYNTAX_HINT = 'Write "War, Journey", or with descriptions "War: armies, battles; Journey: travel".'


def load_inventory() -> dict[str, dict[str, str]]:
    """Return the built-in domain labels and their descriptions, keyed by `source` and `target`."""
    with _INVENTORY.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {
        role: {row["label"]: row["description"] for row in rows if row["role"] == role}
        for role in ROLES
    }


def parse_user_labels(role: str, value: Labels) -> dict[str, str]:
    """Parse user-defined domain labels.

    Args:
        role: `source` or `target`.
        value: Names, a mapping of names to descriptions, a file, or a comma-separated string.

    Returns:
        Each label with its description, which may be empty.

    Raises:
        MetaphorError: There are no labels or over `MAX_LABELS`, or `value` cannot be parsed. Or a
            label is empty, too long, reserved, or repeated with a different description.
        TypeError: A name or a description is not a string.
    """
    labels: dict[str, tuple[str, str]] = {}
    for location, *texts in _iter_entries(role, value):
        if not all(isinstance(text, str) for text in texts):
            raise TypeError(f"{role}s are names, or a dict from names to descriptions.")
        name, description = (" ".join(text.split()) for text in texts)
        if cause := _find_label_error(name, description, labels):
            raise MetaphorError(f"{location}: {cause}.")
        labels.setdefault(name.casefold(), (name, description))
    if not labels:
        is_path = isinstance(value, str | Path) and _is_path_like(value)
        location = f" in {value}" if is_path else ""
        raise MetaphorError(f"There are no {role} labels{location}. Give at least one.")
    return dict(labels.values())


def _find_label_error(
    name: str, description: str, previous_labels: Mapping[str, tuple[str, str]]
) -> str | None:
    if not any(map(str.isalnum, name)):
        return "a label has no name"
    if len(name) > MAX_NAME_LENGTH or len(description) > MAX_DESCRIPTION_LENGTH:
        return (
            f"`{name[:40]}` is too long. A name may have {MAX_NAME_LENGTH} characters, and a "
            f"description {MAX_DESCRIPTION_LENGTH:,}"
        )
    if name.casefold() in (NO_DOMAIN, "unsure"):
        return f"`{name}` needs no label, since a metaphor that fits none is left unsure"
    if name.casefold() not in previous_labels:
        is_full = len(previous_labels) == MAX_LABELS
        return f"there are over {MAX_LABELS:,} labels" if is_full else None
    if previous_labels[name.casefold()][1] != description:
        return f"`{name}` is given twice, with different descriptions"
    return None


def _iter_entries(role: str, value: Labels) -> Iterator[tuple[str, str, str]]:
    """Yield `(error location, name, description)` for each label of `role` in `value`."""
    location = f"Your {role}s"
    if isinstance(value, Mapping):
        yield from ((location, name, text or "") for name, text in value.items())
    elif not isinstance(value, str | Path):
        yield from ((location, name, "") for name in value)
    elif not _is_path_like(value):
        yield from _parse_label_string(location, str(value))
    elif _is_table(path := Path(value).expanduser()):
        yield from _read_label_table(role, path)
    else:
        yield from _read_label_lines(path)


def _is_path_like(value: str | Path) -> bool:
    """Return whether `value` is an existing file, or has the suffix or syntax of a path."""
    if isinstance(value, Path) or value.lower().endswith((".txt", *TABLE_SUFFIXES)):
        return True
    # Not `Path.is_file`, which raises `OSError` if `value` is too long for a file name.
    return bool(_PATH_LIKE.fullmatch(value)) or os.path.isfile(value)  # noqa: PTH113


def _is_table(path: Path) -> bool:
    """Return whether `path` is a table: it has a table's suffix, or a `label` column header."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        return True
    with open_text(path) as file:
        first_line = next(filter(str.strip, read_lines(file)), "")
    cells = [cell.strip(' "\r\n') for cell in _CELL_SEPARATOR.split(first_line.lower())]
    return ":" not in first_line and "label" in cells


def _parse_label_string(location: str, text: str) -> Iterator[tuple[str, str, str]]:
    for entry in filter(str.strip, re.split(r"[;\n]" if ":" in text else r"[;,\n]", text)):
        name, _, description = entry.partition(":")
        if "," in name or ":" in description:
            raise MetaphorError(
                f"{location}: cannot tell the labels of `{entry[:80]}` apart. {_SYNTAX_HINT}"
            )
        yield location, name, description


def _read_label_lines(path: Path) -> Iterator[tuple[str, str, str]]:
    with open_text(path) as file:
        for number, line in enumerate(read_lines(file), start=1):
            location = f"{path}, line {number}"
            name, _, description = _BULLET.sub("", line).replace("\t", ":", 1).partition(":")
            if "," in name or ";" in name:
                raise MetaphorError(
                    f"{location}: `{name.strip()[:40]}` could be one label or several. Write one a "
                    "line, with a colon before any description, or use a table."
                )
            if line.strip():
                yield location, name, description


def _read_label_table(role: str, path: Path) -> Iterator[tuple[str, str, str]]:
    for row in read_table(path, ["label"]):
        row_role = row.get_optional_text("role").casefold().removesuffix("s")
        if row_role not in ("", *ROLES):
            raise row.build_error(f"`role` must be source or target, not `{row.text('role')[:40]}`")
        if row_role in ("", role):
            description = row.get_optional_text("description") or row.get_optional_text(
                "definition"
            )
            yield f"{path}, {row.location}", row.text("label"), description
