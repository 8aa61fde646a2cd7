"""The Corpus of Rich Metaphor Annotation (Gordon et al., 2015), split by Sengupta et al. (2022)."""

import re
from collections import Counter
from pathlib import Path
from typing import Literal

from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.item_files import Item, normalize_text, parse_mention, read_items
from metaphor_tasks.data.sources import DataDirectory, read_data_csv
from metaphor_tasks.data.specs import CORPORA, DatasetSpec


def load_gordon(split: Literal["train", "dev", "test"], data: DataDirectory = None) -> list[Item]:
    """Return the sentences of `split` in `data`, with their `source` and `target` concepts.

    The corpus has no offsets, so `start` is the first occurrence of `word`, or None. `topic` is the
    words that name the target. A label may join several concepts with `/`.
    """
    rows = read_data_csv(f"gordon2015/sengupta2022/metaphor-scm-{split}-part1.csv", data)
    return [_parse_row(row) for row in rows]


def _parse_row(row: dict[str, str]) -> Item:
    sentence = row["Sentence"].partition("\t")[0]  # One cell has other records pasted after it.
    word = row["Source LM"].strip()
    pattern = re.escape(word)
    word_match = re.search(rf"(?<!\w){pattern}(?!\w)", sentence, re.IGNORECASE)
    match = word_match or re.search(pattern, sentence, re.IGNORECASE)
    return {
        "id": f"gordon-{row['']}",
        "sentence": sentence,
        "word": word,
        "start": match.start() if word and match else None,
        "topic": row["Target LM"].strip(),
        "source": row["Source CM"],
        "target": row["Target CM"],
    }


def load_sources(data: DataDirectory = None) -> list[Item]:
    """Return the test items in `data` whose `word` occurs in their `sentence`.

    An item's `sources` are its correct source concepts. Its `concepts` are all source concepts of
    the corpus, ordered by their frequency in the training split.
    """
    train, dev, test = (load_gordon(split, data) for split in ("train", "dev", "test"))
    counts = Counter(name for row in train for name in row["source"].split("/"))
    unseen = sorted({name for row in dev + test for name in row["source"].split("/")} - {*counts})
    return [
        {
            "id": row["id"],
            "sentence": row["sentence"],
            "word": row["sentence"][row["start"] :][: len(row["word"])],
            "start": row["start"],
            "sources": row["source"].split("/"),
            "concepts": [name for name, _ in counts.most_common()] + unseen,
            "in_gordon_test": True,
        }
        for row in test
        if row["start"] is not None
    ]


def read_sources(path: str | Path) -> list[Item]:
    """Return the items of the table at `path`. Raise `MetaphorError` if it is invalid.

    An item's `sources` are the concepts in its `source` cell. Its `concepts` are the distinct
    source concepts of the whole table, most frequent first.
    """
    spellings: dict[str, str] = {}

    def parse_row(row: Row) -> Item:
        entries = row.parse_strings("source") or re.split("[/|;]", row.text("source"))
        if not (names := [name for name in map(normalize_text, entries) if name]):
            raise row.build_error("`source` is empty")
        sources = [spellings.setdefault(name.casefold(), name) for name in names]
        return parse_mention(row) | {"sources": sources}

    items = read_items(path, ("sentence", "word"), parse_row, may_be_empty=["source"])
    counts = Counter(name for item in items for name in item["sources"])
    concepts = [name for name, _ in counts.most_common()]
    return [item | {"concepts": concepts} for item in items]


KIND = DatasetSpec(
    "sources", "gordon", (CORPORA["gordon"],), load_sources, "sources.tsv", read_sources
)
