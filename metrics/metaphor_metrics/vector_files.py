"""Read word vectors from GloVe, word2vec and gensim files. The content determines the format."""

import bz2
import gzip
import json
import lzma
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np

from metaphor_metrics.embedders import Matrix
from metaphor_metrics.errors import MetricError, require_extra

_OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PICKLE_PREFIX = b"\x80"
_UNSUPPORTED_PREFIXES = {
    b"PK\x03\x04": "this is a zip archive. Unpack it and name one file from it.",
    b"\xba\x16\x4f\x2f": "this is a fastText model. Use the .vec file that comes with it.",
    b"\x93NUMPY": "this array holds no words. Name the file that gensim saved beside it.",
    b"version https://git-lfs": "this is a Git LFS pointer. Run `git lfs pull`.",
}
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
_LINE_FORMAT = "a word and its numbers, separated by spaces, with decimal points"


def read_vectors(path: Path) -> tuple[list[str], Matrix]:
    """Return the words and the matrix of the vectors file at `path`, which may be compressed.

    Raise `MetricError` if it is empty or malformed, or is a pickle and gensim is not installed.
    """
    open_file = _OPENERS.get(path.suffix.lower(), open)
    try:
        with open_file(path, "rb") as file:
            head = file.read(1 << 16)
        for prefix, message in _UNSUPPORTED_PREFIXES.items():
            if head.startswith(prefix):
                raise MetricError(message)
        if head.startswith(_PICKLE_PREFIX):
            (words, matrix), declared_count = _read_gensim_pickle(path), None
        elif _is_word2vec_binary(head):
            with open_file(path, "rb") as file:
                words, matrix, declared_count = _parse_binary(file)
        else:
            encoding = json.detect_encoding(head)  # UTF-8, UTF-16 or UTF-32.
            with open_file(path, "rt", encoding=encoding, errors="surrogateescape") as file:
                words, matrix, declared_count = _parse_text(file)
        if declared_count not in (None, len(words)):
            raise MetricError(f"the header declares {declared_count} vectors, not {len(words)}.")
        if not words:
            raise MetricError("there are no vectors in this file.")
        if (invalid_rows := np.flatnonzero(~np.isfinite(matrix).all(axis=1))).size:
            raise MetricError(f"the vector of {words[invalid_rows[0]]!r} is not finite.")
    except Exception as error:  # Unpickling can raise anything, and so can each decompressor.
        raise MetricError(f"{path}: {error}") from error
    return words, matrix


def _read_gensim_pickle(path: Path) -> tuple[list[str], Matrix]:
    require_extra("gensim", "a pickle, unlike the output of `save_word2vec_format`,", "gensim")
    from gensim.models import KeyedVectors

    saved = KeyedVectors.load(str(path))
    vectors = getattr(saved, "wv", saved)  # A whole model holds its vectors in `wv`.
    return list(map(str, vectors.index_to_key)), np.asarray(vectors.vectors, dtype=np.float32)


def _is_word2vec_binary(head: bytes) -> bool:
    """Return whether `head` starts a word2vec file whose first vector is binary, not text."""
    if not (header := re.match(rb"\d+ (\d+) *\r?\n\s*\S+[ \t]", head)):
        return False
    width, remainder = int(header[1]), head[header.end() :]
    # A vector takes at least 2 * width - 1 bytes as text, and 4 * width as binary.
    is_numeric = re.fullmatch(rb"[-+.,\deE\s]*", remainder[: 2 * width - 1])
    return not is_numeric and re.search(rb"[^\s -~]", remainder[: 4 * width]) is not None


def _parse_binary(file: IO[bytes]) -> tuple[list[str], Matrix, int | None]:
    declared_count, width = map(int, file.readline().split())
    record = re.compile(rb"\n*([^ ]*) (.{%d})" % (4 * width), re.DOTALL)
    words, values, buffer = [], bytearray(), b""
    while chunk := file.read(1 << 20):
        buffer, offset = buffer + chunk, 0
        while match := record.match(buffer, offset):
            # The original word2vec tool truncates long words in the middle of a character.
            words.append(match[1].decode(errors="replace"))
            values += match[2]
            offset = match.end()
        buffer = buffer[offset:]
    return words, np.frombuffer(values, "<f4").reshape(len(words), width), declared_count


def _parse_text(lines: Iterable[str]) -> tuple[list[str], Matrix, int | None]:
    """Return the words, the matrix and the header's vector count (or None) in `lines`."""
    rows = _split_lines(lines)
    if (first_row := next(rows, None)) is None:
        return [], np.empty((0, 0), dtype=np.float32), None
    first_line_number, fields = first_row
    declared_count = None
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        declared_count, width = map(int, fields)
    else:
        width = len(list(takewhile(_NUMBER.fullmatch, reversed(fields[1:]))))
        rows = chain([first_row], rows)
    if width == 0:
        raise MetricError(f"line {first_line_number} is not {_LINE_FORMAT}.")

    words, values = [], array("f")
    for line_number, fields in rows:
        # Some of GloVe's words contain spaces, but a number after a word is a surplus value.
        word_parts = fields[:-width]
        if not word_parts or (len(word_parts) > 1 and _NUMBER.fullmatch(word_parts[-1])):
            raise MetricError(
                f"line {line_number} has {len(fields) - 1} values, "
                f"but line {first_line_number} sets {width}."
            )
        try:
            values.fromlist(list(map(float, fields[-width:])))
        except ValueError as error:
            raise MetricError(f"line {line_number} is not {_LINE_FORMAT}: {error}.") from None
        words.append(b" ".join(word_parts).decode())
    return words, np.frombuffer(values, np.float32).reshape(len(words), width), declared_count


def _split_lines(lines: Iterable[str]) -> Iterator[tuple[int, list[bytes]]]:
    """Yield the line number and whitespace-separated fields of each non-blank line of `lines`.

    The fields are bytes, because `str.split` would also split at no-break spaces inside words.
    """
    for line_number, line in enumerate(lines, start=1):
        try:
            fields = line.encode().split()
        except UnicodeEncodeError:
            raise MetricError(f"line {line_number} is not UTF-8 text. Save it as UTF-8.") from None
        if fields:
            yield line_number, fields
