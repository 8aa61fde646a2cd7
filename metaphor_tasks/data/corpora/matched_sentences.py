"""Psycholinguists' stimuli: a novel metaphor and a literal sentence that end on the same noun."""

import json
from functools import partial

from metaphor_tasks.data.item_files import Item, normalize_text, read_sentences
from metaphor_tasks.data.sources import DataDirectory, locate_data_file
from metaphor_tasks.data.specs import CORPORA, DatasetSpec

_LABELS = {"metaphor": 2, "literal": 1, "anomalous": 0}


def load_matched_sentences(data: DataDirectory = None) -> list[Item]:
    """Return the 380 items in `data`: a `metaphor`, a `literal` and any `anomalous` sentence."""
    items = []
    for source in ("cardillo", "jankowiak"):
        lines = locate_data_file(f"{source}/{source}.jsonl", data).read_text("utf-8").splitlines()
        for record in map(json.loads, lines):
            sentences = (normalize_text(text).rstrip(" .") + "." for text in record["sentences"])
            by_label = dict(zip(record["labels"], sentences, strict=True))
            cells = {column: by_label.get(label) for column, label in _LABELS.items()}
            items.append({"id": f"{source}-{record['id']}", "source": source, **cells})
    return items


KIND = DatasetSpec(
    name="sentences",
    source="matched",
    corpora=(CORPORA["cardillo"], CORPORA["jankowiak"]),
    load_public=load_matched_sentences,
    starter_file="matched.tsv",
    read=partial(read_sentences, required=("metaphor", "literal"), optional=("anomalous",)),
)
