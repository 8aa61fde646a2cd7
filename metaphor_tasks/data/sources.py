"""Locate, download and read the public data files, and read the bundled tables about them."""

import csv
import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from metaphor_metrics.storage import download_file, get_cache_directory, hash_file
from metaphor_tasks.errors import MetaphorError

type DataDirectory = str | Path | None
"""A directory made by `metaphor data fetch`. None means `METAPHOR_DATA`, or else a download."""

STARTER = "starter"
FROZEN = Path(__file__).with_name("frozen")
SOURCES: dict[str, dict[str, str]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
"""The `url` and `sha256` of each public file, by its path in a data directory."""

_OFFLINE_HINT = (
    "To work offline, run `metaphor data fetch DIR` elsewhere, copy DIR here and set "
    "METAPHOR_DATA=DIR. Or set METAPHOR_DATA=starter to use the small bundled set."
)


def locate_data_file(name: str, data: DataDirectory = None) -> Path:
    """Return the path of the file `name`, a key of `SOURCES`, in the data directory `data`.

    Raise `MetaphorError` if the file is missing, has the wrong checksum or cannot be downloaded.
    """
    data = data or os.environ.get("METAPHOR_DATA")
    if not data:
        return download_data_file(name, get_cache_directory() / "data")
    if data == STARTER:
        raise MetaphorError(
            f"The starter set has no {name}. Unset METAPHOR_DATA to download it, "
            "or name a directory made by `metaphor data fetch DIR`."
        )
    path = Path(data).expanduser() / name
    hint = f"Run `metaphor data fetch {data}` to download it."
    if not path.is_file():
        raise MetaphorError(f"The data directory {data} has no {name}. {hint}")
    if hash_file(path) != SOURCES[name]["sha256"]:
        raise MetaphorError(f"{path} is not the published file: its SHA-256 differs. {hint}")
    return path


def download_data_file(name: str, directory: Path) -> Path:
    """Download the file `name`, a key of `SOURCES`, into `directory` and return its path.

    A valid copy is reused. Raise `MetaphorError` if the download fails.
    """
    source = SOURCES[name]
    return download_file(source["url"], source["sha256"], directory / name, _OFFLINE_HINT)


def read_data_csv(
    name: str, data: DataDirectory, encoding: str = "utf-8", **options: Any
) -> list[dict[str, str]]:
    """Return the rows of the public CSV file `name` in `data`, decoded with `encoding`.

    `options` go to `csv.DictReader`. Raise `MetaphorError` as `locate_data_file` does.
    """
    with locate_data_file(name, data).open(encoding=encoding, newline="") as file:
        return list(csv.DictReader(file, **options))


@cache
def load_frozen_table(name: str, key_column: str = "id") -> dict[str, dict[str, Any]]:
    """Return the rows of the bundled table `name` by `key_column`, with None for an empty cell."""
    with (FROZEN / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        return {
            row[key_column]: {column: cell or None for column, cell in row.items()}
            for row in csv.DictReader(file, delimiter="\t")
        }


@cache
def load_metaphor_words() -> frozenset[str]:
    """Return the words labelled as metaphors in at least half of their VUA training occurrences."""
    return frozenset(load_frozen_table("metaphor_words", "word"))


@cache
def load_shortcut_answers() -> dict[str, list[str]]:
    """Return, by item id, the answers of the classifiers in `benchmarks/shortcut_baselines.py`."""
    return {key: row["answers"].split() for key, row in load_frozen_table("shortcuts").items()}
