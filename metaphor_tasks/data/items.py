"""Load a probe's items from the public data, an export, the starter set or a user's file."""

import logging
from dataclasses import dataclass
from uuid import uuid4

import pyarrow as pa
from datasets import Dataset

from metaphor_tasks.data.corpora import figqa, munch
from metaphor_tasks.data.export import is_export, read_export, read_export_version
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.sources import STARTER
from metaphor_tasks.data.specs import DatasetSpec
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

CUSTOM_SOURCE = "own"
UNRANKED_SOURCES = (STARTER, CUSTOM_SOURCE)
"""The sources of items whose scores are not comparable with the leaderboard's."""
DATASET_SPECS = {
    spec.name: spec
    for spec in (munch.WORDS, munch.DETECTION, munch.JUDGEMENTS, figqa.TRAIN_PAIRS, figqa.DEV_PAIRS)
}
"""The specifications that can be selected by name. The others are a `corpora` module's `KIND`."""


@dataclass(frozen=True)
class Items:
    """A table of items (`rows`) and its `source`: a data set's name, `starter` or `own`."""

    source: str
    rows: Dataset


def load_items(
    kind: DatasetSpec | str, data: str | None = None, items_file: str | None = None
) -> Items:
    """Load a table of items.

    Args:
        kind: A specification, or its name in `DATASET_SPECS`.
        data: A data directory, an export, an export's Hub id, or `starter`. By default, the public
            data is downloaded.
        items_file: A user's table, which takes precedence over `data`.

    Returns:
        The items and the name of their source.

    Raises:
        MetaphorError: `kind` is unknown, a file is missing or invalid, or a download fails.
    """
    spec = resolve_dataset_spec(kind)
    if items_file:
        return Items(CUSTOM_SOURCE, create_dataset(spec.read(items_file)))
    if data == STARTER:
        return Items(STARTER, create_dataset(spec.load_starter_items()))
    if spec.is_bundled or not (data and is_export(data)):
        return Items(spec.source, create_dataset(spec.load_public(data)))
    if spec is munch.DETECTION and read_export_version(data) == 1:
        logger.warning(
            "%s was exported without the controls from VUA, so its yes/no tasks cannot be compared "
            "with those on today's data. Run `metaphor data export` again.",
            data,
        )
        spec = munch.WORDS
    return Items(spec.source, read_export(data, spec.config))


def create_dataset(rows: list[Item]) -> Dataset:
    """Return `rows` as a `Dataset`. `Dataset.from_list` would spend most of its time on hashing."""
    return Dataset(pa.Table.from_pylist(rows), fingerprint=uuid4().hex)


def resolve_dataset_spec(kind: DatasetSpec | str) -> DatasetSpec:
    """Return the `DatasetSpec` that `kind` is or names. Raise `MetaphorError` if unknown."""
    if isinstance(kind, str) and kind not in DATASET_SPECS:
        raise MetaphorError(
            f"`kind` must be one of {', '.join(DATASET_SPECS)}, or the `KIND` of a module in "
            f"metaphor_tasks.data.corpora, got {kind!r}."
        )
    return DATASET_SPECS[kind] if isinstance(kind, str) else kind
