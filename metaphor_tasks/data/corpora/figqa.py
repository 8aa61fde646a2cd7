"""Fig-QA (Liu, Cui, Zheng and Neubig, 2022), as pairs of metaphors with opposite meanings."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from metaphor_tasks.data import item_files
from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.sources import DataDirectory, load_frozen_table, read_data_csv
from metaphor_tasks.data.specs import CORPORA, DatasetSpec

_FILES = {"train": "figqa/train_xl.csv", "dev": "figqa/dev.csv"}
_PAIR_COLUMNS = ("metaphor_1", "meaning_1", "metaphor_2", "meaning_2")
_PARAPHRASE_COLUMNS = ("paraphrases_1", "paraphrases_2")
_PAIR_COUNT_IN_PAPER = 1_300


def load_figqa(split: Literal["train", "dev"], data: DataDirectory = None) -> list[Item]:
    """Return the pairs of `split` in `data` that pass `_is_well_formed`, in published order."""
    rows_by_id = defaultdict(list)
    for row in read_data_csv(_FILES[split], data):
        rows_by_id[f"figqa-{split}-{row['qid']}"].append(row)
    pairs = []
    for pair_id, rows in rows_by_id.items():
        first, second = sorted(rows, key=lambda row: row["labels"])
        if _is_well_formed(first, second):
            texts = first["startphrase"], first["ending1"], second["startphrase"], second["ending2"]
            pairs.append({"id": pair_id, **dict(zip(_PAIR_COLUMNS, texts, strict=True))})
    return pairs


def _is_well_formed(first: dict[str, str], second: dict[str, str]) -> bool:
    """Return whether `first` and `second` share two distinct endings, but no metaphor or label."""
    return (
        (first["ending1"], first["ending2"]) == (second["ending1"], second["ending2"])
        and first["ending1"].casefold() != first["ending2"].casefold()
        and first["startphrase"].casefold() != second["startphrase"].casefold()
        and first["labels"] != second["labels"]
    )


def load_train_pairs(data: DataDirectory) -> list[Item]:
    """Return the first 1,300 training pairs in `data`, with our paraphrases of their meanings."""
    pairs = load_figqa("train", data)[:_PAIR_COUNT_IN_PAPER]
    for pair in pairs:
        cells = load_frozen_table("choice_paraphrases").get(pair["id"], {})
        for column in _PARAPHRASE_COLUMNS:
            pair[column] = cell.split("|") if (cell := cells.get(column)) else []
    return pairs


def read_pairs(path: str | Path) -> list[Item]:
    """Return the metaphor pairs in the table at `path`. Raise `MetaphorError` if it is invalid."""
    return item_files.read_items(path, _PAIR_COLUMNS, _parse_pair)


def _parse_pair(row: Row) -> Item:
    item = item_files.get_texts(row, _PAIR_COLUMNS)
    item["anchor"] = item_files.get_optional_text(row, "anchor")  # For few-shot `Spatial` prompts.
    item_files.check_distinct(row, "metaphor_1", "metaphor_2")
    item_files.check_distinct(row, "meaning_1", "meaning_2")
    for column in _PARAPHRASE_COLUMNS:
        item[column] = item_files.parse_list(row, column, r"\|")
        if len(item[column]) not in (0, 2):
            raise row.build_error(f"`{column}` must hold two sentences, with | between them")
    return item


DEV_PAIRS = DatasetSpec(
    "dev_pairs", "figqa", (CORPORA["figqa"],), partial(load_figqa, "dev"), "pairs.tsv", read_pairs
)
TRAIN_PAIRS = replace(DEV_PAIRS, name="train_pairs", load_public=load_train_pairs)
