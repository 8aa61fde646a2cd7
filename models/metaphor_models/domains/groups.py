"""Canonical names of the domain labels, and their broader groups, as listed in `groups.tsv`.

The groups are the usual source and target domains of conceptual metaphor theory, with further
groups for image schemas and event structure. A `role` is `source` or `target`.
"""

import csv
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_TABLE_PATH = Path(__file__).with_name("groups.tsv")
_LABEL_SEPARATOR = "/"  # Gordon et al. join the sources of one metaphor, as in `Struggle/War`.


class _LabelEntry(NamedTuple):
    canonical_label: str
    group: str


def get_canonical_label(role: str, label: str) -> str:
    """Return the canonical name of `label` for `role`, or `label` itself if it is unknown.

    Case is ignored, and each part of a joined label is mapped: `Journey/Pathway` gives `Journey`.
    """
    canonical_labels = {entry.canonical_label for entry in _find_entries(role, label)}
    return _LABEL_SEPARATOR.join(sorted(canonical_labels)) or label


@lru_cache(maxsize=4096)
def get_group(role: str, label: str) -> str | None:
    """Return the group of `label` for `role`, ignoring case, or `None` if `label` is unknown.

    For a joined label such as `Struggle/War`, return the most frequent group of its parts. The
    earlier part wins a tie.
    """
    part_counts = Counter(entry.group for entry in _find_entries(role, label))
    return max(part_counts, key=part_counts.__getitem__, default=None)


def infer_group(
    role: str, guesses: Iterable[tuple[str, float]], threshold: float
) -> tuple[str, float] | None:
    """Return the group whose labels have the highest total probability, and that total.

    Args:
        role: `source` or `target`.
        guesses: Labels with their probabilities. A group's total is capped at 1, since separately
            calibrated probabilities can sum to more.
        threshold: The minimum total. Below it, the result is `None`.
    """
    totals: dict[str, float] = {}
    for label, probability in guesses:
        if group := get_group(role, label):
            totals[group] = min(1.0, totals.get(group, 0) + probability)
    best = max(totals.items(), key=lambda item: item[1], default=None)
    return best if best and best[1] >= threshold else None


def list_groups(role: str) -> list[str]:
    """Return the sorted names of the groups of `role`, which is `source` or `target`."""
    return sorted({entry.group for entry in _load_entries()[role].values()})


def _find_entries(role: str, label: str) -> list[_LabelEntry]:
    """Return the entry for `role` of each part of `label`, or `[]` if any part is unknown."""
    entries = _load_entries()[role]
    parts = [part.strip() for part in label.casefold().split(_LABEL_SEPARATOR)]
    return [entries[part] for part in parts] if all(part in entries for part in parts) else []


@cache
def _load_entries() -> dict[str, dict[str, _LabelEntry]]:
    """Return the table's entries, keyed by role and then by case-folded label."""
    entries: dict[str, dict[str, _LabelEntry]] = {}
    with _TABLE_PATH.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            entry = _LabelEntry(row["canonical_label"], row["group"])
            entries.setdefault(row["role"], {})[row["label"].casefold()] = entry
    return entries
