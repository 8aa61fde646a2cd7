"""VUA-20's test sentences as items to tag, with the words that the shared task scores."""

from pathlib import Path

from metaphor_tasks.data.corpora import vua
from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.item_files import Item, get_text, normalize_text, read_items
from metaphor_tasks.data.sources import DataDirectory
from metaphor_tasks.data.specs import CORPORA, DatasetSpec
from metaphor_tasks.data.word_forms import find_words


def load_targets(data: DataDirectory = None) -> list[Item]:
    """Return the VUA-20 test sentences in `data`, each with its scored `words` and `labels`."""
    targets = vua.load_vua20_targets("test", data=data)
    genres = {row["text_id"]: row["genre"] for row in vua.load_vua18("test", data)}
    return [
        {
            "id": row["id"],
            "sentence": vua.detokenize_words(row["words"]),
            "words": [row["words"][index] for index in labels],
            "labels": list(labels.values()),
            "genre": genres[row["text_id"]],
            "in_vua_test": True,
        }
        for row in vua.load_vua20("test", data)
        if (labels := targets.get(row["id"]))
    ]


def read_tagged_sentences(path: str | Path) -> list[Item]:
    """Return the sentences in the table at `path`, labelling the words in `metaphors` with 1.

    Raise `MetaphorError` if the table is invalid, or a listed word is not in its sentence.
    """
    return read_items(path, ["sentence"], _parse_tagged_row, may_be_empty=["metaphors"])


def _parse_tagged_row(row: Row) -> Item:
    words = find_words(sentence := get_text(row, "sentence"))
    entries = row.parse_strings("metaphors") or [row.get_optional_text("metaphors")]
    metaphors_text = " ".join(entries)
    metaphors = {word.casefold() for word in find_words(normalize_text(metaphors_text))}
    if unknown_words := metaphors - {word.casefold() for word in words}:
        raise row.build_error(f"`{min(unknown_words)}` is not a word of the sentence")
    return {
        "sentence": sentence,
        "words": words,
        "labels": [int(word.casefold() in metaphors) for word in words],
        "genre": row.get_optional_text("genre").lower() or None,
    }


KIND = DatasetSpec(
    "targets", "vua", (CORPORA["vua"],), load_targets, "tagged.tsv", read_tagged_sentences
)
