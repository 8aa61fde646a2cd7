"""MABL (Kabra et al., 2023): items in Fig-QA's format, in seven languages."""

from collections.abc import Iterable

from metaphor_tasks.data.corpora.figqa import read_pairs
from metaphor_tasks.data.item_files import Item, normalize_text
from metaphor_tasks.data.seeding import compute_stable_hash
from metaphor_tasks.data.sources import DataDirectory, read_data_csv
from metaphor_tasks.data.specs import CORPORA, DatasetSpec

LANGUAGES = dict(zip(CORPORA["mabl"].languages, CORPORA["mabl"].language_names, strict=True))


def load_mabl(data: DataDirectory = None) -> list[Item]:
    """Return the items of all languages in `data`. Items with equal meanings share a `pair_id`."""
    return [
        _parse_row(row, language, index)
        for language in LANGUAGES
        for index, row in enumerate(read_data_csv(f"mabl/{language}.csv", data))
    ]


def _parse_row(row: dict[str, str], language: str, index: int) -> Item:
    meanings = normalize_text(row["ending1"]), normalize_text(row["ending2"])
    pair_hash = compute_stable_hash(*sorted(text.casefold().rstrip(" .।") for text in meanings))
    return {
        "id": f"mabl-{language}-{index}",
        "language": language,
        "pair_id": f"mabl-{language}-pair-{pair_hash:016x}",
        "metaphor": normalize_text(row["startphrase"]),
        "meaning_1": meanings[0],
        "meaning_2": meanings[1],
        "answer": int(row["labels"]) + 1,
    }


def convert_pairs_to_rows(pairs: Iterable[Item]) -> list[Item]:
    """Return one item per metaphor of the Fig-QA `pairs`.

    An item's `answer` is 1 if `meaning_1` is correct, and 2 if `meaning_2` is.
    """
    return [
        pair
        | {"id": f"{pair['id']}-{side}", "pair_id": pair["id"]}
        | {"answer": side, "metaphor": pair[f"metaphor_{side}"]}
        for pair in pairs
        for side in (1, 2)
    ]


KIND = DatasetSpec(
    name="rows",
    source="mabl",
    corpora=(CORPORA["mabl"],),
    load_public=load_mabl,
    starter_file=None,
    read=lambda path: convert_pairs_to_rows(read_pairs(path)),
)
