"""Resolve a model's name to a published model at a revision, or to local files."""

import glob
import hashlib
import os
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from metaphor_metrics.errors import MetricError
from metaphor_metrics.storage import hash_file

OPENAI_PREFIX = "openai:"
DEFAULT_WORD_VECTORS = "glove-wiki-gigaword-300"

_REVISIONS = tomllib.loads(Path(__file__).with_name("revisions.toml").read_text("utf-8"))
GENSIM_DATA_CHECKSUMS: dict[str, str] = _REVISIONS["gensim-data"]
PINNED_REVISIONS: dict[str, str] = _REVISIONS["hub"] | GENSIM_DATA_CHECKSUMS

_WITH_REVISION = re.compile(r"(.+)@([\w.-]+|refs/[\w/]+)")
# A Hub name has at most one slash, and neither begins like a path nor ends like a data file.
_PATH_LIKE = re.compile(
    r"^[./~]|\\|/.*/|/$|\.(txt|tsv|csv|vec|vectors|w2v|bin|kv|model|npy|gz|bz2|xz|zip)$", re.I
)


@dataclass(frozen=True)
class ModelSource:
    """A model of the Hub, gensim-data or an API, or local files if `path` is set."""

    name: str  # For local files, the base name and a prefix of their hash.
    revision: str = ""  # The requested revision, if any. For local files, their hash.
    path: Path | None = None


def resolve_model_source(text: str) -> ModelSource:
    """Resolve `text`, a `NAME` or `NAME@REVISION`, to local files or else to a published model.

    Raise `MetricError` if `text` is empty, is a path that does not exist, or names local files
    whose hash does not start with `REVISION`.
    """
    text = text.removesuffix("@")
    if not text.strip():
        raise MetricError("The name is empty.")
    if text.startswith(OPENAI_PREFIX):  # An API has no revisions, and its names may hold "@".
        return ModelSource(text)
    pinned = None if _get_absolute_path(text).exists() else _WITH_REVISION.fullmatch(text)
    name, revision = pinned.groups() if pinned else (text, "")
    if not (path := _get_absolute_path(name)).exists():
        if _PATH_LIKE.search(name):
            raise MetricError(f"No such file or directory: {path}")
        return ModelSource(name, revision)
    if not (digest := _hash_content(path)).startswith(revision):
        raise MetricError(f"{path} has the hash {digest[:12]}, not revision {revision}.")
    return ModelSource(f"{path.name}@{digest[:12]}", digest, path)


def _get_absolute_path(name: str) -> Path:
    # Unlike Path's methods, these accept an unknown ~user, and drop ".." but follow no link.
    return Path(os.path.abspath(os.path.expanduser(name)))  # noqa: PTH100, PTH111


def _hash_content(path: Path) -> str:
    """Return a hash of the directory or file at `path`, including gensim's array files."""
    if path.is_dir():
        names = {file.relative_to(path).as_posix(): file for file in path.rglob("*")}
        files = {name: file for name, file in names.items() if "/." not in f"/{name}"}
    else:
        arrays = path.parent.glob(f"{glob.escape(path.name)}.*.np[yz]")
        files = {file.name.removeprefix(path.name): file for file in (path, *arrays)}
    digest = hashlib.sha256()
    for name, file in sorted(files.items()):
        if file.is_file():
            status = file.stat()
            file_digest = _hash_file_once(file, status.st_size, status.st_mtime_ns)
            digest.update(os.fsencode(name) + file_digest)
    return digest.hexdigest()


@cache
def _hash_file_once(path: Path, size: int, mtime_ns: int) -> bytes:
    """Hash `path`. With `size` and `mtime_ns` in the cache key, a changed file is read again."""
    return bytes.fromhex(hash_file(path))
