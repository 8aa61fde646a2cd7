"""Caches of the work that entries and baselines share: documents, scores and embeddings."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import resources
from importlib.metadata import distributions
from itertools import batched
from pathlib import Path
from typing import cast

import diskcache
import numpy as np

from metaphor_metrics import Embedder
from metaphor_metrics.embedders import Matrix
from metaphor_metrics.storage import get_cache_directory, hash_file, hash_json, open_cache
from metaphor_tasks.catalog import Task, get_document_source_task, read_task
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Docs, Probe
from metaphor_tasks.probes.spatial import Spatial

_LIBRARIES = ("lemminflect", "numpy", "scipy", "sentence-transformers", "torch", "transformers")
_EMBEDDING_BATCH_SIZE = 2048  # Bounds the work lost on interruption, and the lock's duration.


def get_or_compute[T](key: object, compute: Callable[[], T], use_cache: bool) -> T:
    """Return `compute()`, cached on disk by `key` and the scoring code's hash if `use_cache`.

    Raise `MetaphorError` if the cache cannot be read or written.
    """
    if not use_cache:
        return compute()
    key_hash = hash_json([hash_scoring_code(), key])
    with _connect_store() as store:
        value = store.get(key_hash)
    if value is None:
        value = compute()  # Outside `_connect_store`, which would report its errors as the cache's.
        with _connect_store() as store:
            store[key_hash] = value
    return cast(T, value)


@cache
def hash_scoring_code() -> str:
    """Return a hash of the files that compute scores, and of their libraries' versions."""
    paths = sorted(Path(__file__).parent.glob("*.py"))
    for package in ("metaphor_tasks", "metaphor_metrics"):
        paths += sorted(Path(str(resources.files(package))).rglob("*"))
    files = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    versions = [[info.version for info in distributions(name=name)] for name in _LIBRARIES]
    return hash_json([versions, [(path.name, hash_file(path)) for path in files]])


def load_task_docs(task: Task, data: str | None, use_cache: bool = False) -> tuple[Docs, str]:
    """Return the documents of `task` from the directory `data`, and a hash of the full data set.

    With `use_cache`, the documents are stored on disk until a file in the data directory changes.
    Raise `MetaphorError` if the data is missing or invalid.
    """
    directory = data or os.environ.get("METAPHOR_DATA")
    paths = sorted(Path(directory).expanduser().rglob("*")) if directory and use_cache else []
    stats = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    source_task, data_hash = get_document_source_task(task.name), hash_json([directory, stats])
    docs, docs_hash = _load_all_docs(source_task, task.version, data, data_hash, use_cache)
    return task.probe.select_subset(docs, task.items), docs_hash


@cache
def _load_all_docs(
    task_name: str, version: int, data: str | None, data_hash: str, use_cache: bool
) -> tuple[Docs, str]:
    def load_docs() -> tuple[Docs, str]:
        docs = read_task(task_name, TaskOptions(), version).probe.load_docs(data)
        return docs, hash_json(vars(docs))

    return get_or_compute(["docs", task_name, version, data_hash], load_docs, use_cache)


def cache_embeddings(probe: Probe, on_disk: bool = False) -> Probe:
    """Wrap the embedder of a `Spatial` `probe` in a cache, in place, and return `probe`.

    The cache is in memory and, if `on_disk`, on disk too. Other probes are unchanged.
    """
    if isinstance(probe, Spatial):
        probe.embedder = _get_cached_embedder(probe.embedder, on_disk)  # type: ignore[arg-type]
    return probe


class _CachedEmbedder:
    def __init__(self, embedder: Embedder, on_disk: bool) -> None:
        self.embedder, self.name, self.revision = embedder, embedder.name, embedder.revision
        self.on_disk, self.vectors = on_disk, dict[str, Matrix]()

    def embed(self, texts: Sequence[str]) -> Matrix:
        new_texts = (text for text in dict.fromkeys(texts) if text not in self.vectors)
        for batch in batched(new_texts, _EMBEDDING_BATCH_SIZE, strict=False):
            vectors = self._embed_on_disk(batch) if self.on_disk else self.embedder.embed(batch)
            self.vectors.update(zip(batch, vectors, strict=True))
        return np.array([self.vectors[text] for text in texts])

    def _embed_on_disk(self, texts: Sequence[str]) -> list[Matrix]:
        keys = {text: hash_json([self.name, self.revision, text]) for text in texts}
        with _connect_store() as store:
            if new_texts := [text for text in texts if keys[text] not in store]:
                vectors = self.embedder.embed(new_texts)
                with store.transact(retry=True):
                    for text, vector in zip(new_texts, vectors, strict=True):
                        store[keys[text]] = vector.astype("<f4").tobytes()
            return [np.frombuffer(store[keys[text]], "<f4") for text in texts]


_get_cached_embedder = cache(_CachedEmbedder)


@contextmanager
def _connect_store() -> Iterator[diskcache.Cache]:
    directory = get_cache_directory() / "verified" / "v1"
    try:
        yield _open_store(directory)
    except (OSError, sqlite3.Error, diskcache.Timeout) as error:
        raise MetaphorError(f"Cannot use the cache {directory}: {error}. Delete it.") from error


@cache
def _open_store(directory: Path) -> diskcache.Cache:
    """Return the cache in `directory`, opened once per process. It reconnects after closing."""
    with open_cache(directory) as store:
        return store
