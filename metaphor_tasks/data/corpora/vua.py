"""The VU Amsterdam Metaphor Corpus (Steen et al., 2010), in its two shared-task versions.

A sentence has `id`, `text_id`, `words`, `labels` (1 for a metaphor) and `annotated`, which is false
for the part of one training text that nobody labelled.
"""

import ast
import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Literal

from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.sources import DataDirectory, read_data_csv

type Vua20Split = Literal["train", "test"]

_METAPHOR_PREFIX = "M_"
_UNANNOTATED_TEXT, _UNANNOTATED_SENTENCES = "b1g-fragment02", range(766, 1485)
_SPACE_WITHIN_PROSE = re.compile(
    r" (?=[,;:?!)\]’%]|\.(?!\d)|n't\b|'(?:s|d|m|ll|re|ve)?(?: |$))|(?<=[(\[‘]) ", re.IGNORECASE
)


def load_vua18(split: Literal["train", "val", "test"], data: DataDirectory = None) -> list[Item]:
    """Return the VUA-18 sentences of `split` in `data`, with their `genre` and universal `pos`."""
    encoding = "utf-8" if split == "test" else "latin-1"
    return [
        {
            "id": f"{row['txt_id']}-{row['sen_ix']}",
            "text_id": row["txt_id"],
            "genre": row["genre"],
            "words": row["sentence"].split(" "),
            "labels": ast.literal_eval(row["label_seq"]),
            "pos": ast.literal_eval(row["pos_seq"]),
            "annotated": _is_annotated(row["txt_id"], row["sen_ix"]),
        }
        for row in read_data_csv(f"vua18/VUA_seq_formatted_{split}.csv", data, encoding)
    ]


def load_vua20(split: Vua20Split, data: DataDirectory = None) -> list[Item]:
    """Return the non-empty VUA-20 sentences of `split` in `data`."""
    return [sentence for sentence in _read_vua20(split, data) if sentence["words"]]


def _read_vua20(split: Vua20Split, data: DataDirectory) -> list[Item]:
    encoding = "cp1252" if split == "train" else "utf-8"
    return [
        {
            "id": f"{row['txt_id']}-{row['sentence_id']}",
            "text_id": row["txt_id"],
            "words": [token.replace(_METAPHOR_PREFIX, "") for token in row["sentence_txt"].split()],
            "labels": [int(_METAPHOR_PREFIX in token) for token in row["sentence_txt"].split()],
            "annotated": _is_annotated(row["txt_id"], row["sentence_id"]),
        }
        for row in read_data_csv(f"vua20/vuamc_corpus_{split}.csv", data, encoding)
    ]


def _is_annotated(text_id: str, sentence_id: str) -> bool:
    return text_id != _UNANNOTATED_TEXT or int(sentence_id) not in _UNANNOTATED_SENTENCES


@cache  # Every shuffle and word task reads both splits.
def load_vua20_prose(split: Vua20Split, data: DataDirectory = None) -> dict[str, str]:
    """Return each sentence of `split` in `data` by id, joined by `detokenize_words`."""
    return {row["id"]: detokenize_words(row["words"]) for row in load_vua20(split, data)}


def detokenize_words(words: Sequence[str]) -> str:
    """Return `words` joined with MUNCH's spacing, so that spacing does not reveal the corpus."""
    return _SPACE_WITHIN_PROSE.sub("", " ".join(words))


def load_vua20_targets(
    split: Vua20Split, words: Literal["all_pos", "verb"] = "all_pos", data: DataDirectory = None
) -> dict[str, dict[int, int]]:
    """Return the labels that the shared task scores, by sentence id and word index.

    They are read from `split` in `data`. `words` is `all_pos` for all content words, or `verb`.
    """
    name = f"vua20/naacl_flp_{split}_gold_labels/{words}_tokens.csv"
    targets: dict[str, dict[int, int]] = {}
    for row in read_data_csv(name, data, fieldnames=["token", "label"]):
        text_id, sentence_id, position = row["token"].split("_")
        targets.setdefault(f"{text_id}-{sentence_id}", {})[int(position) - 1] = int(row["label"])
    return targets


def load_vua20_test_pos(data: DataDirectory = None) -> dict[str, dict[int, str]]:
    """Return MelBERT's POS tags of the test targets in `data`, by sentence id and word index."""
    tags: dict[str, dict[int, str]] = {}
    for row in read_data_csv("vua20/test.tsv", data, delimiter="\t", quoting=csv.QUOTE_NONE):
        tags.setdefault(row["index"].replace(" ", "-"), {})[int(row["w_index"])] = row["POS"]
    return tags


def load_novelty(data: DataDirectory = None) -> dict[str, dict[int, float]]:
    """Return the novelty scores in `data`, by VUA-20 sentence id and word index.

    The scores (Do Dinh et al., 2018) range from -1 (conventional) to 1 (novel). Their tokenization
    differs from VUA-20's, so a score is dropped if VUA-20 labels the word at its index as literal.
    """
    sentences_by_text = defaultdict(list)
    for sentence in _read_vua20("train", data) + _read_vua20("test", data):
        sentences_by_text[sentence["text_id"]].append(sentence)
    text_ids = sorted(sentences_by_text)
    scores: dict[str, dict[int, float]] = {}
    for row in read_data_csv("novelty/vuamc_novelty.csv", data):
        sentences = sentences_by_text[text_ids[int(row["text id"])]]
        index, position = int(row["sentence id"]), int(row["token id"])
        if index < len(sentences) and sentences[index]["labels"][position : position + 1] == [1]:
            scores.setdefault(sentences[index]["id"], {})[position] = float(row["score"])
    return scores
