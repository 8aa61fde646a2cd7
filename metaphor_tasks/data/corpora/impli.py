"""IMPLI's manually written metaphor pairs (Stowe, Utama and Gurevych, 2022)."""

import re
from functools import partial

from metaphor_tasks.data.item_files import Item, normalize_text, read_sentences
from metaphor_tasks.data.sources import DataDirectory, locate_data_file
from metaphor_tasks.data.specs import CORPORA, DatasetSpec

_SPACE_BETWEEN_TOKENS = re.compile(r" (?=[,;:.?!)’]|'(?:s|d|ve)\b)|(?<=[(‘]) ")


def load_impli(data: DataDirectory = None) -> list[Item]:
    """Return the 254 premises in `data` that have an entailed and a non-entailed hypothesis.

    If a premise has several hypotheses of one kind, its item has the first.
    """
    not_entailed = _load_hypotheses("manual_ne", data)
    return [
        {
            "id": f"impli-{index}",
            "premise": premise,
            "entailed": entailed,
            "not_entailed": not_entailed[premise],
        }
        for index, (premise, entailed) in enumerate(_load_hypotheses("manual_e", data).items())
        if premise in not_entailed
    ]


def _load_hypotheses(name: str, data: DataDirectory) -> dict[str, str]:
    hypotheses: dict[str, str] = {}
    for line in locate_data_file(f"impli/{name}.tsv", data).read_text("utf-8").splitlines():
        hypotheses.setdefault(*map(_normalize_sentence, line.split("\t")))
    return hypotheses


def _normalize_sentence(text: str) -> str:
    """Return `text` with uniform spacing and final punctuation, so that neither leaks the label."""
    text = _SPACE_BETWEEN_TOKENS.sub("", normalize_text(text)).rstrip(",;:")
    return text if re.search(r"[.?!]’?$", text) else f"{text}."


read_entailments = partial(read_sentences, required=("premise", "entailed", "not_entailed"))
KIND = DatasetSpec(
    "entailments", "impli", (CORPORA["impli"],), load_impli, "entailments.tsv", read_entailments
)
