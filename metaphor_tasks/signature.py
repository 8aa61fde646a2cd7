"""A result's signature: one line that is equal for results that can be compared."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from metaphor_metrics.storage import hash_json
from metaphor_tasks.data.item_files import EXTRA_COLUMNS
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import SCORERS

if TYPE_CHECKING:
    from metaphor_tasks.probes.base import Doc, Docs, Probe

_SUBSET = re.compile(r"all-(?P<all>\d+)|(?P<count>\d+)-of-(?P<total>\d+)@(?P<pin>\w+)")


@dataclass(frozen=True)
class Pinned:
    """A name, and the hash or revision that fixes its content, as in `munch@ec2c50e64a`."""

    name: str
    pin: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the `Pinned` for `text`, which is `name@pin` or `name`."""
        return cls(*text.rsplit("@", 1))

    def __str__(self) -> str:
        return f"{self.name}@{self.pin}" if self.pin else self.name


@dataclass(frozen=True)
class Subset:
    """A selection of `count` of `total` items. `pin` hashes their ids, or is '' for all items."""

    count: int
    total: int
    pin: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the `Subset` for `text`, `all-N` or `K-of-N@pin`, or raise ValueError."""
        if not (match := _SUBSET.fullmatch(text)):
            raise ValueError(text)
        count, total = (int(match["all"] or match[name]) for name in ("count", "total"))
        return cls(count, total, match["pin"] or "")

    @property
    def is_whole(self) -> bool:
        """Whether the subset contains every item."""
        return not self.pin

    @property
    def name(self) -> str:
        """A label that tasks can share: `all` if `is_whole`, and otherwise the item `count`."""
        return "all" if self.is_whole else str(self.count)

    def __str__(self) -> str:
        return f"all-{self.total}" if self.is_whole else f"{self.count}-of-{self.total}@{self.pin}"


@dataclass(frozen=True)
class Signature:
    """The task, data, items, prompt and any scorer models that determine a result."""

    task: str
    version: str
    data: Pinned
    items: Subset
    prompt: Pinned
    embedder: Pinned | None = None
    word_vectors: Pinned | None = None

    @classmethod
    def from_docs(
        cls, task: str, version: object, probe: Probe, docs: Docs, evaluated: Sequence[Doc]
    ) -> Self:
        """Return the signature, without scorers, of `task` at `version`, run by `probe`.

        `evaluated` is the subset of `docs` that was run. A user's extra columns are not hashed.
        """
        contents = [{key: doc[key] for key in doc if key != EXTRA_COLUMNS} for doc in docs.rows]
        count, total = len(evaluated), len(docs.rows)
        subset_hash = "" if count == total else compute_short_hash([doc["id"] for doc in evaluated])
        return cls(
            task,
            str(version),
            Pinned(docs.source, compute_short_hash(contents)),
            Subset(count, total, subset_hash),
            Pinned(probe.options.prompt, compute_short_hash(probe.templates)),
        )

    @classmethod
    def parse(cls, line: str) -> Self:
        """Return the `Signature` that `line` serializes, or raise MetaphorError."""
        parts = dict(part.partition(":")[::2] for part in line.split("|"))
        try:
            data, prompt = (Pinned.parse(parts.pop(name)) for name in ("data", "prompt"))
            items = Subset.parse(parts.pop("items"))
            unscored = cls(parts.pop("task"), parts.pop("version"), data, items, prompt)
            return unscored.with_scorers(parts)
        except KeyError, TypeError, ValueError:
            raise MetaphorError(f"{line!r} is not a signature.") from None

    def with_scorers(self, scorers: Mapping[str, str]) -> Self:
        """Return a copy with the fields in `scorers`, a result of `Probe.load_scorers`, set."""
        return replace(self, **{name: Pinned.parse(text) for name, text in scorers.items()})  # type: ignore[arg-type]

    @property
    def parts(self) -> dict[str, str | Pinned | Subset]:
        """The fields that are not None, by name."""
        return {name: part for name, part in vars(self).items() if part is not None}

    @property
    def scorers(self) -> dict[str, str]:
        """The `name@pin` of each scorer model, by option name."""
        return {name: str(part) for name, part in self.parts.items() if name in SCORERS}

    def __str__(self) -> str:
        return "|".join(f"{name}:{part}" for name, part in self.parts.items())


def compute_short_hash(value: object) -> str:
    """Return the first 10 hex digits of the hash of `value`, which must be JSON-serializable."""
    return hash_json(value)[:10]
