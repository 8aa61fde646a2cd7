import gzip
import hashlib
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

from metaphor_metrics import (
    DEFAULT_WORD_VECTORS,
    MetricError,
    anchor_score,
    load_word_vectors,
    storage,
    word_vectors,
)
from metaphor_metrics.storage import get_cache_directory

NAME = DEFAULT_WORD_VECTORS
ARCHIVE = gzip.compress(b"2 2\neast 1 0\nslope 3 4\n")
CHECKSUM = hashlib.md5(ARCHIVE).hexdigest()
HINT = "METAPHOR_WORD_VECTORS=sentence-transformers/all-MiniLM-L6-v2 or the path of a local"


@pytest.fixture(autouse=True)
def patch_checksum_and_sleep(monkeypatch):
    monkeypatch.setitem(word_vectors.GENSIM_DATA_CHECKSUMS, NAME, CHECKSUM)
    monkeypatch.setattr(time, "sleep", lambda _: None)


@pytest.fixture
def replies(serve, monkeypatch):
    """What the server will answer, in order, as (status, body)."""
    replies = []

    def get_response(path, *_):
        is_expected = replies and path == f"/{NAME}/{NAME}.gz"
        return (*replies.pop(0), {}) if is_expected else (404, b"", {})

    monkeypatch.setattr(word_vectors, "GENSIM_DATA_URL", serve(get_response))
    return replies


@pytest.fixture
def gensims_copy(tmp_path):
    copy = tmp_path / "gensim-data" / NAME / f"{NAME}.gz"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(ARCHIVE)
    return copy


def test_downloads_once_and_leaves_standard_output_alone(replies, capfd):
    replies.append((200, ARCHIVE))
    assert load_word_vectors(NAME).name == NAME
    assert capfd.readouterr().out == ""
    word_vectors._load_file.cache_clear()  # As in a new process.
    assert anchor_score(["east"], ["slope"], load_word_vectors(NAME)) == pytest.approx(0.6)


def test_a_download_is_retried_after_429(replies):
    replies += [(429, b""), (200, ARCHIVE)]
    assert load_word_vectors(NAME).lookup(["east"]).tolist() == [[1, 0]]


@pytest.mark.usefixtures("gensims_copy")
def test_the_revision_is_the_checksum_and_gensims_copy_needs_no_network():
    loaded = load_word_vectors(NAME)
    assert (loaded.name, loaded.revision) == (NAME, CHECKSUM)
    assert load_word_vectors(f"{NAME}@{CHECKSUM}") is loaded
    with pytest.raises(MetricError, match=f"only revision of {NAME} is {CHECKSUM}, not main"):
        load_word_vectors(f"{NAME}@main")


def test_other_vectors_in_gensims_directory_do_not_pass_for_the_model(gensims_copy):
    gensims_copy.write_bytes(gzip.compress(b"east 0 1\n"))
    with pytest.raises(MetricError, match="does not match its checksum"):
        load_word_vectors(NAME)


def test_a_corrupt_download_is_refused_and_can_be_tried_again(replies):
    replies += [(200, b"<html>Sign in</html>")]
    with pytest.raises(MetricError, match="checksum"):
        load_word_vectors(NAME)
    replies.append((200, ARCHIVE))
    assert load_word_vectors(NAME).lookup(["east"]).tolist() == [[1, 0]]


def test_a_misspelt_name_gets_the_list():
    with pytest.raises(MetricError, match=f"no 'glove-wiki-300'. It has: {NAME}"):
        load_word_vectors("glove-wiki-300")


def test_no_network():
    with pytest.raises(MetricError, match=f"(?s)Could not download .*{NAME}.*put a copy.*{HINT}"):
        load_word_vectors(NAME)


def test_a_server_that_never_answers_meets_the_timeout(monkeypatch):
    monkeypatch.setattr(storage, "_CONNECT_AND_READ_TIMEOUT", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(
            word_vectors, "GENSIM_DATA_URL", f"http://127.0.0.1:{silent.getsockname()[1]}"
        )
        with pytest.raises(MetricError, match=f"(?s)connection failed.*{HINT}"):
            load_word_vectors(NAME)


@pytest.fixture
def vectors_path(tmp_path):
    path = tmp_path / "v.txt"
    path.write_text("".join(f"w{number} {number} 1\n" for number in range(3000)))
    return path


def test_concurrent_loaders_convert_once(vectors_path, monkeypatch):
    read_vectors = Mock(wraps=word_vectors.read_vectors)
    monkeypatch.setattr(word_vectors, "read_vectors", read_vectors)
    with ThreadPoolExecutor(4) as pool:
        loaded = list(pool.map(load_word_vectors, [str(vectors_path)] * 4))
    assert read_vectors.call_count == 1
    assert [vectors.lookup(["w0"]).tolist() for vectors in loaded] == [[[0, 1]]] * 4


def test_the_converted_matrix_is_memory_mapped(vectors_path, monkeypatch):
    monkeypatch.setattr(np, "load", Mock(wraps=np.load))
    load_word_vectors(str(vectors_path))
    assert np.load.call_args.kwargs == {"mmap_mode": "r"}


@pytest.mark.parametrize("content", [b"", b"cut"])
@pytest.mark.parametrize("name", ["words.json", "vectors.npy"])
def test_a_corrupt_cache_is_reported(vectors_path, name, content):
    load_word_vectors(str(vectors_path))
    (path,) = get_cache_directory().glob(f"word-vectors/v3/*/{name}")
    word_vectors._load_file.cache_clear()
    path.write_bytes(content)
    with pytest.raises(MetricError, match="Delete it"):
        load_word_vectors(str(vectors_path))


def test_an_unusable_cache_directory_is_reported(vectors_path, monkeypatch):
    monkeypatch.setenv("METAPHOR_CACHE", str(vectors_path))
    with pytest.raises(MetricError, match="Set METAPHOR_CACHE"):
        load_word_vectors(str(vectors_path))
