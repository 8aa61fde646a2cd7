"""Metadata of the public corpora, and specifications of the data sets that probes read."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.sources import SOURCES, STARTER
from metaphor_tasks.errors import MetaphorError


@dataclass(frozen=True)
class CorpusInfo:
    """A corpus's citation, licence terms and data directories."""

    name: str
    citation: str
    licences: tuple[str, ...]  # As the Hugging Face Hub spells them.
    terms: str
    directories: tuple[str, ...] = ()  # Its subdirectories of a data directory.
    languages: tuple[str, ...] = ("en",)  # ISO 639-1 codes.
    language_names: tuple[str, ...] = ("English",)
    bibtex: str = ""
    content_note: str = ""
    key: str = ""  # The name for `--trained-on`, if a task uses the corpus's labels.
    drawn_from: tuple[str, ...] = ()  # The keys of the data sets that have the same labels.
    caveat: str = ""  # Shown beside every score on this corpus.

    @property
    def files(self) -> list[str]:
        """The file names to pass to `locate_data_file`."""
        return [name for name in SOURCES if name.partition("/")[0] in self.directories]


CORPORA = msgspec.toml.decode(
    Path(__file__).with_name("corpora.toml").read_bytes(), type=dict[str, CorpusInfo]
)


@dataclass(frozen=True)
class DatasetSpec:
    """A table of items, and how to load it from each source."""

    name: str
    source: str  # The name of the public items in a signature.
    corpora: tuple[CorpusInfo, ...]  # The corpora whose text the public items contain.
    load_public: Callable[[str | None], list[Item]]  # Takes a data directory.
    starter_file: str | None  # None if the starter set has no such items.
    read: Callable[[str | Path], list[Item]]  # Reads a user's file or `starter_file`.
    is_bundled: bool = False  # Whether the public items ship in the package.

    @property
    def config(self) -> str:
        """The name of this data set's table in the output of `metaphor data export`."""
        return f"{self.source}_{self.name}"

    def load_starter_items(self) -> list[Item]:
        """Return the items of `starter_file`. Raise `MetaphorError` if there is no such file."""
        if self.starter_file is None:
            raise MetaphorError(
                f"The starter set is in English, and has no items like {self.corpora[0].name}'s. "
                "Leave those tasks out, as the group `metaphor` does, or unset METAPHOR_DATA."
            )
        return self.read(Path(__file__).with_name(STARTER) / self.starter_file)
