"""Read one output file of `metaphor tag`, of any format and version, into DataFrames."""

import json
import logging
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import msgspec
import pandas as pd
import pyarrow as pa

from metaphor_models.analysis.migrations import migrate_rows
from metaphor_models.analysis.tag_tables import REQUIRED_COLUMNS, ROW_TYPES, TagTable
from metaphor_models.analysis.values import FIELDS
from metaphor_models.writers.destination import get_progress_path
from metaphor_models.writers.formats import OUTPUT_VERSION
from metaphor_tasks.data.files.encoding import open_text
from metaphor_tasks.data.files.rows import normalize_column_name
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.outputs import check_version
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

DOCUMENT_COLUMNS = ["document_number", "document", "words", "language", "signature", "text"]
_DOCUMENT_TYPES = dict.fromkeys(DOCUMENT_COLUMNS, "str") | {"document_number": int, "words": int}
_RESERVED_NAMES = {*DOCUMENT_COLUMNS, *ROW_TYPES, *FIELDS, "file", "folder"}

# A confidence is decoded as text, which is faster than parsing and formatting it.
_StoredGuess: Any = msgspec.defstruct("_StoredGuess", [("label", str), "confidence"], gc=False)
_HINTS = {name: {"str": str, "Int64": int}.get(dtype, float) for name, dtype in ROW_TYPES.items()}
_HINTS |= dict.fromkeys(["sources", "targets"], list[_StoredGuess])
_METAPHOR_FIELDS = [(name, hint | None, None) for name, hint in _HINTS.items()]
_StoredMetaphor: Any = msgspec.defstruct("_StoredMetaphor", _METAPHOR_FIELDS, gc=False)


class _StoredDocument(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1, le=OUTPUT_VERSION)]
    document: str | int
    words: int
    text: str
    columns: dict[str, Any]
    metaphors: list[_StoredMetaphor]
    language: str | None = None
    signature: str = ""


_DECODER = msgspec.json.Decoder(_StoredDocument, float_hook=str)


def read_tag_file(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables `Tags.documents` and `Tags.rows` for the tag file at `path`.

    Raise `MetaphorError` if a line is invalid, or the file's version exceeds `OUTPUT_VERSION`.
    """
    if get_progress_path(path).exists():
        logger.warning("%s is unfinished. Repeat its `metaphor tag` command to finish it.", path)
    is_json = _read_ascii_prefix(path).startswith(b"{")
    documents, input_columns, rows = _read_json_lines(path) if is_json else TagTable(path).read()
    documents = documents.reindex(columns=[*DOCUMENT_COLUMNS, "version"]).astype(_DOCUMENT_TYPES)
    migrate_rows(path, documents, rows)
    input_columns = input_columns.astype("str").rename(columns=escape_column_name)
    input_columns = input_columns.loc[:, ~input_columns.columns.duplicated()]
    return documents[DOCUMENT_COLUMNS].join(input_columns), rows


def is_tag_file(path: Path) -> bool:
    """Return whether `path` is an output of `metaphor tag` rather than another kind of table."""
    if (prefix := _read_ascii_prefix(path.expanduser())).startswith(b"{"):
        return b'"metaphors":' in prefix and b'"version":' in prefix
    with suppress(MetaphorError):
        return any(read_table(path, REQUIRED_COLUMNS, on_error=lambda error: None))
    return False


def escape_column_name(name: str) -> str:
    """Return the user's column `name`, prefixed with `input_` if it is in `_RESERVED_NAMES`."""
    return f"input_{name}" if normalize_column_name(name) in _RESERVED_NAMES else name


def _read_ascii_prefix(path: Path) -> bytes:
    """Return the ASCII bytes at the start of the file at `path`, or `b""` on a read error."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(4096).translate(None, bytes([0, *range(128, 256)])).lstrip()
    return b""


def _read_json_lines(path: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the documents, their input columns and the metaphor rows in the file at `path`."""
    with open_text(path) as file:  # A tagged novel exceeds the line length limit of `read_table`.
        lines = ((number, line) for number, line in enumerate(file, start=1) if line.strip())
        documents = pd.DataFrame(_decode_document(line, f"{path}, line {n}") for n, line in lines)
    documents["document_number"] = documents.index + 1
    metaphors = [metaphor for metaphors in documents.metaphors for metaphor in metaphors]
    numbers = documents.document_number.repeat(documents.metaphors.map(len))
    rows = pd.DataFrame({"document_number": numbers.array, "verdict": "yes", "is_reviewed": True})
    for name, dtype in ROW_TYPES.items():
        values = pa.array(list(map(attrgetter(name), metaphors)), dtype.lower())
        rows[name] = pd.array(values.to_pandas(), dtype)
    input_columns = pd.DataFrame(list(documents["columns"]), dtype=object)
    return documents, input_columns.map(_format_cell, na_action="ignore"), rows


def _decode_document(line: str, location: str) -> dict[str, Any]:
    """Return the fields of the JSON `line`, with `sources` and `targets` as text, as in CSV.

    Raise `MetaphorError`, naming `location`, if the line is invalid or its version is too new.
    """
    try:
        try:
            document = _DECODER.decode(line)
        except msgspec.DecodeError:  # Only `json` accepts NaN and lone surrogates. Replace them.
            fields = json.loads(line, parse_constant=lambda _: None)
            check_version(location, "output version", fields["version"], OUTPUT_VERSION)
            strict_json = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
            document = _DECODER.decode(strict_json)
    except ValueError, LookupError, TypeError, RecursionError:
        raise MetaphorError(f"{location}: not a complete document of `metaphor tag`.") from None
    for metaphor in document.metaphors:
        metaphor.sources = _format_guesses(metaphor.sources)
        metaphor.targets = _format_guesses(metaphor.targets)
    return msgspec.structs.asdict(document)


def _format_guesses(guesses: list[Any] | None) -> str | None:
    return "; ".join([f"{guess.label} {guess.confidence}" for guess in guesses or ()]) or None


def _format_cell(cell: object) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
