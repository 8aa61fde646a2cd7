"""The output formats, their fields and their signature. `metaphor --help` imports this module."""

from collections.abc import Collection, Iterable
from enum import StrEnum

OUTPUT_VERSION = 4
RATE = "metaphors_per_1000_words"
"""A column of plain CSV, which a review sheet never has."""
VERDICT = "verdict"

ADDED_IN = {
    2: ("lemma", "pos", "novelty", "sentence_start", "document_number"),
    3: ("topic", "topic_lemma", "topic_start", "topic_end", "signature"),
    4: (
        *("source_group", "source_group_confidence", "target_group", "target_group_confidence"),
        *("language", "omitted_words"),
    ),
}
"""By output version, the fields that it added."""

CSV_COLUMNS = (
    *("document", "sentence", "word", "start", "end", "score"),
    *("source", "source_confidence", "target", "target_confidence", "sources", "targets"),
    *("words", RATE, "version", *ADDED_IN[2], *ADDED_IN[3], *ADDED_IN[4]),
)
REVIEW_COLUMNS = (
    *("document", "context", "word", VERDICT, "topic", "source", "target", "lemma", "pos"),
    *("novelty", "score", "sentence", "start", "end", "sentence_start", "words"),
    *("document_number", "version", *ADDED_IN[3][1:], "source_group", "target_group", "language"),
)
FILTER_FIELDS = ("content_only", "min_novelty")
"""The signature fields of the options that leave out words which the model marks."""


class Format(StrEnum):
    """The values of `--format`."""

    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    REVIEW = "review"
    CONLLU = "conllu"
    VERTICAL = "vertical"


def select_version_fields(fields: Iterable[str], version: int) -> list[str]:
    """Return those of `fields` that the output of this `version` has."""
    if version == OUTPUT_VERSION:  # For speed.
        return list(fields)
    later_fields = {name for added, names in ADDED_IN.items() if added > version for name in names}
    return [name for name in fields if name not in later_fields]


def parse_signature(signature: str) -> dict[str, str]:
    """Return a dict of the fields in `signature`, which has the form `name:value|name:value`."""
    return dict(part.partition(":")[::2] for part in signature.split("|") if part)


def describe_signature_differences(first: str, second: str, ignoring: Collection[str] = ()) -> str:
    """Return a description of the differences between signatures `first` and `second`, or ''.

    It names each differing field with both values. A value of the form `name@hash` is compared by
    hash. The fields named in `ignoring` are skipped.
    """
    first_fields, second_fields = parse_signature(first), parse_signature(second)
    differences = []
    for name in first_fields | second_fields:
        values = first_fields.get(name, "no"), second_fields.get(name, "no")
        if name not in ignoring and len({value.rpartition("@")[2] for value in values}) > 1:
            differences.append(f"{name} ({values[0]} against {values[1]})")
    return ", ".join(differences)
