"""Open a user's text file in its encoding, and stream its lines."""

import codecs
import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from charset_normalizer import CharsetMatch, from_bytes

from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 10_000_000
"""The maximum length of a row, a line or a document. A long novel has a third as many."""

_SAMPLE_SIZE = 1 << 20
_CODE_PAGES = ["cp1252", "mac_roman"]
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", *_CODE_PAGES]
_RARE_IN_ENGLISH = re.compile(r"[^\t-\r -~\xa0‘’“”–—…£€Ééäöü]|[a-z]É")
_MAX_GARBLING = 0.4
_HINT = "Save it as UTF-8, or name its encoding with `metaphor tag --encoding`."


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, declared_encoding: str | None = None
) -> Iterator[TextIO]:
    """Open the text file `path` in `encoding`, by default a detected one, keeping its line ends.

    `declared_encoding`, as in HTML's `<meta>`, applies only to a file that is not Unicode.

    Raises:
        MetaphorError: If the file cannot be opened, or the block reads bytes that do not decode.
    """
    try:
        encoding = codecs.lookup(encoding or _detect_encoding(path, declared_encoding)).name
        file = path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding, newline="")
    except OSError as error:
        raise MetaphorError(f"{path}: {error.strerror}.") from None
    except LookupError:
        raise MetaphorError(f"`{encoding}` is not a text encoding. Try cp1252.") from None
    with file:
        try:
            yield file
        except UnicodeDecodeError as error:
            context = error.object[max(0, error.start - 20) : error.end + 20]
            raise MetaphorError(f"{path}: {context!r} is not valid {encoding}. {_HINT}") from None


def read_lines(file: TextIO) -> Iterator[str]:
    """Yield the lines of `file` from its start, each truncated to `MAX_CHARACTERS + 1`."""
    file.seek(0)
    while line := file.readline(MAX_CHARACTERS + 1):
        remainder = line
        while remainder and not remainder.endswith(("\n", "\r")):
            remainder = file.readline(MAX_CHARACTERS)
        yield line


def _detect_encoding(path: Path, declared_encoding: str | None) -> str:
    """Return the encoding of `path`, detected from its first block that is not plain ASCII.

    `declared_encoding` overrides a detected code page or a failed detection. Raise `MetaphorError`
    if the block is not text, or mixes encodings.
    """
    with path.open("rb") as file:
        while (sample := file.read(_SAMPLE_SIZE)) and sample.isascii() and b"\0" not in sample:
            pass
    if len(sample) == _SAMPLE_SIZE:  # Truncate it at a character boundary of every encoding.
        ends = (end for end in range(_SAMPLE_SIZE, 0, -4) if sample[end - 2 : end].isascii())
        sample = sample[: next(ends, 0)]
    # No match is rejected for its score, because real corpora have a few garbled characters.
    matches = from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda m: (_score_garbling(m), _ENCODINGS.index(m.encoding)))
    is_garbled = _score_garbling(match) > _MAX_GARBLING
    if declared_encoding and (is_garbled or match.encoding in _CODE_PAGES):
        return declared_encoding
    if is_garbled:
        raise MetaphorError(f"{path} is not a text file, or has an unknown encoding. {_HINT}")
    if match.encoding in _CODE_PAGES:
        if not sample.decode(errors="ignore").isascii():
            raise MetaphorError(f"{path} mixes UTF-8 with another encoding. {_HINT}")
        examples = re.findall(r"\w{0,20}[^\0-\x7f]\w{0,20}", str(match))[:3]
        message = "%s is not UTF-8. It is read as %s, which gives %s. If that is wrong: %s"
        logger.warning(message, path, match.encoding, ", ".join(map(repr, examples)), _HINT)
    return match.encoding


def _score_garbling(match: CharsetMatch) -> float:
    """Return the fraction of characters in the decoded `match` that are rare in English.

    Return 0 for UTF-8 or a byte order mark. This replaces charset-normalizer's ranking, which
    misreads a quarter of short Mac Roman texts, and some UTF-8 ones.
    """
    text = str(match)
    if match.bom or (match.encoding == "utf_8" and text.count("\0") <= len(text) / 10):
        return 0
    return len(_RARE_IN_ENGLISH.findall(text)) / len(text)
