"""Crossed quartets: one sentence template filled with two arguments and two predicates.

`predicate_1` is literal with `argument_1` and metaphorical with `argument_2`, and vice versa.
"""

import re
from pathlib import Path

from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.item_files import (
    Item,
    check_distinct,
    get_optional_texts,
    get_texts,
    read_items,
)
from metaphor_tasks.data.sources import FROZEN
from metaphor_tasks.data.specs import CORPORA, DatasetSpec

QUARTETS = FROZEN / "quartets.tsv"
ARGUMENT, PREDICATE = "{argument}", "{predicate}"
_REQUIRED_COLUMNS = ("frame", "argument_1", "argument_2", "predicate_1", "predicate_2")


def read_quartets(path: str | Path) -> list[Item]:
    """Return one quartet per row of the table at `path`. Raise `MetaphorError` if it is invalid."""
    return read_items(path, _REQUIRED_COLUMNS, _parse_quartet)


def _parse_quartet(row: Row) -> Item:
    item = get_texts(row, _REQUIRED_COLUMNS)
    if sorted(re.findall(r"\{[^{}]*\}|[{}]", item["frame"])) != [ARGUMENT, PREDICATE]:
        raise row.build_error(
            f"`frame` must have {ARGUMENT} and {PREDICATE} once, and no other brace"
        )
    check_distinct(row, "argument_1", "argument_2")
    check_distinct(row, "predicate_1", "predicate_2")
    if len(item["argument_1"].split()) != len(item["argument_2"].split()):
        raise row.build_error("`argument_1` must have as many words as `argument_2`")
    predicate_columns = ("substitute_1", "substitute_2", "familiarity_1", "familiarity_2")
    return item | get_optional_texts(row, (*predicate_columns, "kind", "crossing", "canary"))


KIND = DatasetSpec(
    name="quartets",
    source="crossed",
    corpora=(CORPORA["crossed"],),
    load_public=lambda _data: read_quartets(QUARTETS),
    starter_file="quartets.tsv",
    read=read_quartets,
    is_bundled=True,
)
