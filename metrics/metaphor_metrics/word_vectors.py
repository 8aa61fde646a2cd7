"""Load word vectors by name, look up words in them, and compute the anchor score of word lists.

A file is converted once to a NumPy matrix and a word index in the cache, and then memory-mapped.
"""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metaphor_metrics import storage
from metaphor_metrics.embedders import Matrix, create_embedder, normalize_rows
from metaphor_metrics.errors import MetricError, add_option_hint
from metaphor_metrics.model_sources import GENSIM_DATA_CHECKSUMS, ModelSource, resolve_model_source
from metaphor_metrics.vector_files import read_vectors

GENSIM_DATA_URL = "https://github.com/RaRe-Technologies/gensim-data/releases/download"
_GENSIM_DATA_NAME = re.compile(r"(glove|word2vec|fasttext|conceptnet)(-[a-z0-9]+)*")
_CONCEPTNET_PREFIX = "/c/en/"


@dataclass(frozen=True)
class WordVectors:
    """Maps words and phrases to vectors."""

    name: str  # The identifier in a result's signature. Never a path.
    revision: str  # The gensim-data checksum or the embedder's revision. Empty for a file.
    lookup: Callable[[Sequence[str]], Matrix]  # A unit row per word, or zeros if it has no vector.


def load_word_vectors(name: str, device: str | None = None) -> WordVectors:
    """Load word vectors, once per process. Any download or conversion happens now.

    Args:
        name: A gensim-data name, a vectors file or an embedder's name, with optional `@REVISION`.
        device: The torch device of an embedder.

    Raises:
        MetricError: The vectors cannot be found, downloaded or read.
        MetaphorError: `name` is a sentence-transformers model and the extra `hf` is missing.
    """
    try:
        source = resolve_model_source(name)
        if source.path and not source.path.is_dir():
            return _load_file(source, storage.get_cache_directory())
        if _GENSIM_DATA_NAME.fullmatch(source.name):
            return _load_file(_resolve_gensim_data(source), storage.get_cache_directory())
        embedder = create_embedder(source, device)
        return WordVectors(embedder.name, embedder.revision, embedder.embed)
    except (MetricError, OSError) as error:
        alternative = "the path of a local GloVe or word2vec file"
        raise add_option_hint(error, "metaphor_word_vectors", alternative) from error


def _resolve_gensim_data(model: ModelSource) -> ModelSource:
    """Return `model` with its checksum as the revision, after checking any requested revision."""
    if (checksum := GENSIM_DATA_CHECKSUMS.get(model.name)) is None:
        names = ", ".join(GENSIM_DATA_CHECKSUMS)
        raise MetricError(f"gensim-data has no {model.name!r}. It has: {names}.")
    if not checksum.startswith(model.revision):
        raise MetricError(f"The only revision of {model.name} is {checksum}, not {model.revision}.")
    return ModelSource(model.name, checksum)


@cache
def _load_file(source: ModelSource, cache_root: Path) -> WordVectors:
    """Memory-map the vectors of `source` from `cache_root`, converting its file on first use."""
    directory = cache_root / "word-vectors/v3" / source.revision[:32]
    storage.build_directory_once(directory, partial(_convert_file, source))
    try:
        indices: dict[str, int] = json.loads((directory / "words.json").read_bytes())
        matrix = np.load(directory / "vectors.npy", mmap_mode="r")
    except (OSError, EOFError, ValueError) as error:
        raise MetricError(f"Cannot read the cache {directory} ({error}). Delete it.") from error
    lookup = partial(_lookup_words, lambda word: matrix[indices[word]] if word in indices else None)
    return WordVectors(source.name, "" if source.path else source.revision, lookup)


def _convert_file(source: ModelSource, output_directory: Path) -> None:
    """Write the vectors of `source` to `output_directory`. A repeated word keeps its first row."""
    words, matrix = read_vectors(source.path or _fetch_gensim_data(source.name, source.revision))
    indices: dict[str, int] = {}
    for index, word in enumerate(words):
        indices.setdefault(word, index)
    for index, word in enumerate(words):  # Words are looked up in NFC.
        indices.setdefault(unicodedata.normalize("NFC", word), index)
    np.save(output_directory / "vectors.npy", matrix)
    (output_directory / "words.json").write_text(json.dumps(indices), "utf-8")


def _fetch_gensim_data(name: str, checksum: str) -> Path:
    """Return the path of the vectors `name` in gensim's data directory, or else download them.

    Raise `MetricError` if the file does not match the MD5 `checksum`.
    """
    file_name = f"{name}/{name}.gz"
    local_path = Path(os.environ.get("GENSIM_DATA_DIR", "~/gensim-data"), file_name).expanduser()
    if not local_path.is_file():
        path = storage.get_cache_directory() / "gensim-data" / file_name
        url = f"{GENSIM_DATA_URL}/{file_name}"
        hint = f"Check the network, or put a copy at {local_path}."
        return storage.download_file(url, f"md5:{checksum}", path, hint)
    if storage.hash_file(local_path, "md5") != checksum:
        raise MetricError(f"{local_path} does not match its checksum. Delete its directory.")
    return local_path


def _lookup_words(get_vector: Callable[[str], ArrayLike | None], words: Sequence[str]) -> Matrix:
    """Return a matrix with the unit-length vector of each of `words`, or zeros if it has none.

    `get_vector` returns the vector of an exact key, or None. An unknown phrase gets the mean of its
    words' vectors, if all exist. Raise `MetricError` if vectors differ in shape or are not finite.
    """

    @cache
    def find_vector(word: str) -> Matrix | None:
        for spelling in (word, word.title(), word.upper(), _CONCEPTNET_PREFIX + word):
            for key in dict.fromkeys(spelling.replace(" ", separator) for separator in " _-"):
                if (vector := get_vector(key)) is not None:
                    return np.asarray(vector, dtype=np.float32)
        return None

    vectors_by_index: dict[int, list[Matrix]] = {}
    for index, word in enumerate(words):
        parts = [word] if find_vector(word) is not None else re.findall(r"[^ _-]+", word)
        vectors = [vector for vector in map(find_vector, parts) if vector is not None]
        if vectors and len(vectors) == len(parts):
            vectors_by_index[index] = vectors
    shapes = {vector.shape for vectors in vectors_by_index.values() for vector in vectors}
    if len(shapes) > 1 or any(len(shape) != 1 for shape in shapes):
        raise MetricError(f"Word vectors must share one shape (d,), not {sorted(shapes)}.")
    matrix = np.zeros((len(words), shapes.pop()[0] if shapes else 0), dtype=np.float32)
    for index, vectors in vectors_by_index.items():
        matrix[index] = vectors[0] if len(vectors) == 1 else normalize_rows(vectors).sum(axis=0)
    if (invalid_rows := np.flatnonzero(~np.isfinite(matrix).all(axis=1))).size:
        raise MetricError(f"The vector of {words[int(invalid_rows[0])]!r} is not finite.")
    return normalize_rows(matrix)


def anchor_score(words_a: Iterable[str], words_b: Iterable[str], vectors: Any) -> float:
    """Return 1 if the lists share a word, else the highest cosine between a word of each.

    Case and spacing are ignored. A word with no vector counts only as an exact match. The score is
    0 if the lists share no word and either list has no word with a vector.

    Args:
        words_a: The first list of words or phrases.
        words_b: The second list.
        vectors: The result of `load_word_vectors`, a gensim `KeyedVectors`, or a mapping from word
            to vector.

    Raises:
        MetricError: A list is a string or holds a non-string, `vectors` has an unsupported type, or
            its vectors differ in shape or are not finite.
    """
    return float(anchor_scores([words_a], [words_b], vectors)[0])


def anchor_scores(
    lists_a: Sequence[Iterable[str]], lists_b: Sequence[Iterable[str]], vectors: Any
) -> NDArray[np.float64]:
    """Return the `anchor_score` of each list of `lists_a` with the matching list of `lists_b`.

    Each distinct word is looked up in `vectors` once. Raise `MetricError` as `anchor_score` does,
    or if `lists_a` and `lists_b` differ in length.
    """
    if len(lists_a) != len(lists_b):
        raise MetricError(f"Cannot pair {len(lists_a)} lists of words with {len(lists_b)}.")
    if any(isinstance(words, str) for words in (*lists_a, *lists_b)):
        raise MetricError("Expected a list of words but got a string. Split it into words first.")
    normalize_word = cache(_normalize_word)
    to_set = cache(lambda words: frozenset(filter(None, map(normalize_word, words))))
    pairs = [(to_set(tuple(a)), to_set(tuple(b))) for a, b in zip(lists_a, lists_b, strict=True)]
    scores = np.array([not a.isdisjoint(b) for a, b in pairs], dtype=np.float64)
    disjoint_indices = [index for index in np.flatnonzero(scores == 0) if all(pairs[index])]
    word_sets = {word_set for index in disjoint_indices for word_set in pairs[index]}
    words = sorted(set().union(*word_sets))  # Sorted, so that an embedder's batches are stable.
    matrix = _lookup_vectors(vectors, words)
    row_by_word = {words[row]: row for row in np.flatnonzero(matrix.any(axis=1)).tolist()}
    rows_by_set = {
        word_set: np.array(sorted(row_by_word[word] for word in word_set if word in row_by_word))
        for word_set in word_sets
    }
    for index in disjoint_indices:
        rows_a, rows_b = (rows_by_set[word_set] for word_set in pairs[index])
        if rows_a.size and rows_b.size:
            scores[index] = (matrix[rows_a] @ matrix[rows_b].T).max()
    return scores.clip(-1.0, 1.0)


def _lookup_vectors(vectors: Any, words: list[str]) -> Matrix:
    if isinstance(vectors, WordVectors):
        return vectors.lookup(words)
    if isinstance(vectors, Sequence) or not hasattr(vectors, "__getitem__"):
        raise MetricError(
            "vectors must be a mapping from word to vector, a gensim KeyedVectors or the result of "
            f"load_word_vectors(name), not {type(vectors).__name__}."
        )
    return _lookup_words(lambda word: vectors[word] if word in vectors else None, words)


def _normalize_word(word: str) -> str:
    if not isinstance(word, str):
        raise MetricError(f"Expected a word but got {word!r}.")
    return " ".join(unicodedata.normalize("NFC", word).replace("’", "'").lower().split())
