"""Atomic writes, content hashes, downloads and the on-disk cache, for every package."""

import glob
import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import diskcache
import platformdirs

from metaphor_metrics.errors import MetricError

_CONNECT_AND_READ_TIMEOUT = (5, 30)


def hash_text(text: str) -> str:
    """Return the SHA-256 hex digest of `text` encoded as UTF-8."""
    return hashlib.sha256(text.encode()).hexdigest()


def hash_json(value: object) -> str:
    """Return the SHA-256 hex digest of `value` serialized as JSON with sorted keys."""
    return hash_text(json.dumps(value, sort_keys=True))


def hash_file(path: Path, algorithm: str = "sha256") -> str:
    """Return the hex digest under `algorithm` of the file at `path`, which is read in chunks."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path at which to create a file or directory, then rename it to `path`.

    If the block raises an exception, `path` is unchanged.
    """
    temporary_path = path.with_name(f"{path.name}.{uuid4().hex[:8]}.new")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        shutil.rmtree(temporary_path, ignore_errors=True)
        temporary_path.unlink(missing_ok=True)


def get_cache_directory() -> Path:
    """Return `METAPHOR_CACHE`, or else the user's cache directory. It may not exist yet."""
    if configured_path := os.environ.get("METAPHOR_CACHE"):
        return Path(configured_path).expanduser().absolute()
    return platformdirs.user_cache_path("metaphor-tasks")


@contextmanager
def open_cache(directory: Path) -> Iterator[diskcache.Cache]:
    """Yield the key-value store in `directory`, which processes can share. It evicts nothing.

    Raise `MetricError` if the store is corrupt or not writable.
    """
    # SQLite's write-ahead log, the default, does not work on a cluster's network file system.
    settings = {"eviction_policy": "none", "sqlite_journal_mode": "delete"}
    try:
        with diskcache.Cache(directory, **settings) as cache:
            yield cache
    except (OSError, sqlite3.Error, diskcache.Timeout) as error:
        raise MetricError(
            f"Cannot use the cache {directory}: {error}. Delete it if it is corrupt, or set "
            "METAPHOR_CACHE to a writable directory."
        ) from error


def build_directory_once(directory: Path, build: Callable[[Path], None]) -> None:
    """Create the cache `directory` atomically, under a lock, unless it exists.

    `build` fills the empty directory that it receives. Raise `MetricError` if writing fails.
    """
    try:
        if directory.is_dir():
            return
        from filelock import FileLock

        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{directory}.lock"):
            if directory.is_dir():
                return
            # A process that was killed leaves its temporary directory behind.
            for stale_path in directory.parent.glob(f"{glob.escape(directory.name)}.*.new"):
                shutil.rmtree(stale_path, ignore_errors=True)
            with write_atomically(directory) as temporary_directory:
                temporary_directory.mkdir()
                build(temporary_directory)
    except OSError as error:
        raise MetricError(
            f"Cannot write the cache {directory}: {error}. Set METAPHOR_CACHE to a writable "
            "directory with enough free space."
        ) from error


def download_file(url: str, checksum: str, path: Path, hint: str) -> Path:
    """Download `url` to `path` under a lock, unless the file there has `checksum`. Return `path`.

    `checksum` is a SHA-256 or `md5:DIGEST`. On failure, raise `MetricError` ending in `hint`.
    """
    import pooch
    import requests
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            # pooch writes a temporary file, and renames it only once the hash matches.
            pooch.retrieve(url, checksum, path.name, path.parent, downloader=_stream_url)
        return path
    except requests.HTTPError as error:
        cause = f"the server answered {error.response.status_code}"
    except requests.RequestException as error:
        cause = f"the connection failed ({type(error).__name__})"
    except ValueError:
        cause = "the bytes received do not have the pinned checksum"
    except OSError as error:
        cause = f"cannot write {path.parent} ({error.strerror}); METAPHOR_CACHE moves the cache"
    raise MetricError(f"Could not download {url}: {cause}.\n{hint}")


def _stream_url(url: str, output_file: str, _pooch: object) -> None:
    """Download `url` to `output_file`. Unlike pooch's downloader, this honours Retry-After."""
    import requests
    from urllib3 import Retry

    retry = Retry(
        total=4,
        connect=0,
        read=0,
        other=0,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=1,
        retry_after_max=60,
        raise_on_status=False,
    )
    with requests.Session() as session, Path(output_file).open("wb") as file:
        for scheme in ("https://", "http://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        response = session.get(url, timeout=_CONNECT_AND_READ_TIMEOUT, stream=True)
        response.raise_for_status()
        file.writelines(response.iter_content(1 << 20))
