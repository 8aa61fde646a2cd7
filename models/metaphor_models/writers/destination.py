"""The output of `metaphor tag`, and the progress record from which an unfinished file resumes."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from metaphor_metrics.storage import hash_json, write_atomically
from metaphor_models.output import lock_output, open_standard_output, report_write_errors
from metaphor_models.readers.corpus import Corpus
from metaphor_models.readers.corpus_formats import CONLLU_SUFFIXES, VERTICAL_SUFFIXES
from metaphor_models.writers.formats import OUTPUT_VERSION, Format, describe_signature_differences
from metaphor_models.writers.migrations import describe_legacy_differences, list_obsolete_fields
from metaphor_models.writers.serializers import TaggedDocument, Writer, open_output_file
from metaphor_tasks.data.outputs import check_version
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from metaphor_models.options import Options

_PROGRESS_VERSION = 5
_FORMATS_BY_SUFFIX = {
    ".txt": Format.TEXT,
    ".jsonl": Format.JSONL,
    ".csv": Format.CSV,
    **dict.fromkeys(CONLLU_SUFFIXES, Format.CONLLU),
    **dict.fromkeys(VERTICAL_SUFFIXES, Format.VERTICAL),
}
_RESUME_HINT = "Correct that, and repeat the command without --overwrite to resume."
_MODEL_HINT = (
    " If it began with the default model of 0.3.0, give --model melbert. For an older release, "
    "give --model and --domain-model their directories under its models/metaphor_models/weights."
)


def get_progress_path(output: Path) -> Path:
    """Return the path of the progress record, which exists while `output` is unfinished."""
    return output.with_name(f"{output.name}.progress")


def lock_destination(path: Path | None) -> AbstractContextManager[None]:
    """Return a context manager that locks the output `path`, if that is or will be a regular file.

    Enter it before reading the progress record. It raises `MetaphorError` if the lock is held.
    """
    if not (path and _is_regular_file(path) and path.parent.is_dir()):
        return nullcontext()
    return lock_output(path, Path(f"{path.resolve()}.lock"))


class Destination:
    """The file `path`, or standard output if that is `None`, validated before any work is done.

    `output_format` defaults to that of the path's suffix. Unless `overwrite` is set, an unfinished
    file resumes if it was begun with the same `corpus` and `options`.

    Attributes:
        progress: The progress record. The first `size` bytes of the file hold `documents`
            documents, and `fingerprint` is a hash of the input and the format.

    Raises:
        MetaphorError: If the format does not suit the input, or the file exists and cannot resume.
    """

    def __init__(
        self,
        path: Path | None,
        output_format: Format | None,
        overwrite: bool,
        corpus: Corpus,
        options: Options,
    ) -> None:
        self._path, self._corpus = path, corpus
        self._format = _choose_format(path, output_format, corpus)
        inputs = {"documents": corpus.digest, "columns": corpus.columns, "format": self._format}
        self.progress: dict[str, Any] = {
            "version": _PROGRESS_VERSION,
            "fingerprint": hash_json(inputs),
            "signature": str(options),
            "documents": 0,
            "size": 0,
            "output_version": OUTPUT_VERSION,
        }
        if path and not path.parent.is_dir():
            raise MetaphorError(f"{path}: there is no directory {path.parent}.")
        if path and path.exists() and not overwrite:
            self._restore_progress(path, options)

    @contextmanager
    def open(self) -> Iterator[Callable[[Sequence[TaggedDocument]], None]]:
        """Yield a function that writes documents and, for a file, updates the progress record.

        The record is deleted when the block succeeds. A write error raises `MetaphorError`.
        """
        path, progress, hint = self._path, self.progress, "A run with --output can be resumed."
        with self._open_file(path) if path else open_standard_output(hint) as stream:
            signature, version = progress["signature"], progress["output_version"]
            writer = Writer(stream, self._format, self._corpus.columns, signature, version)
            if not progress["size"]:
                writer.write_header()

            def write_chunk(documents: Sequence[TaggedDocument]) -> None:
                for tagged in documents:
                    progress["documents"] += 1
                    writer.write_document(tagged, progress["documents"])
                stream.flush()
                if path and path.is_file():
                    os.fsync(stream.fileno())
                    progress["size"] = os.fstat(stream.fileno()).st_size
                    self._save_progress(path)

            yield write_chunk
            writer.write_footer()
            stream.flush()

    def _restore_progress(self, path: Path, options: Options) -> None:
        """Update `progress` from the progress record of the unfinished output `path`.

        Raise `MetaphorError` if the record is missing or invalid, or is for other inputs or
        `options`.
        """
        stored = _read_progress(path)
        if stored["version"] < _PROGRESS_VERSION:
            difference = describe_legacy_differences(stored, self._corpus, options, self._format)
        else:
            is_same_input = stored.get("fingerprint") == self.progress["fingerprint"]
            difference = "" if is_same_input else "other inputs or options"
        if not difference and (signature := stored.get("signature")):
            ignored = ["version", *list_obsolete_fields(signature, options)]
            fields = describe_signature_differences(signature, str(options), ignored)
            difference = fields and f"another {fields}"
        if difference:
            is_model = any(name in difference for name in ("detector", "domains", "weights"))
            raise MetaphorError(
                f"{path} is an unfinished run with {difference}. Use the original settings to "
                f"resume it, or give --overwrite to start again.{_MODEL_HINT if is_model else ''}"
            )
        if stored["size"]:
            self.progress |= {key: stored[key] for key in ("documents", "size", "output_version")}

    def _save_progress(self, output: Path) -> None:
        with write_atomically(get_progress_path(output)) as path:
            path.write_text(json.dumps(self.progress), "utf-8")

    @contextmanager
    def _open_file(self, path: Path) -> Iterator[TextIO]:
        if document_count := self.progress["documents"]:
            print(f"Resuming {path} after {document_count:,} documents.", file=sys.stderr)
        with report_write_errors(path, _RESUME_HINT if _is_regular_file(path) else ""):
            if _is_regular_file(path):
                self._save_progress(path)
                path.touch()
                os.truncate(path, self.progress["size"])
            with open_output_file(path, "a", self._format) as file:
                yield file
            get_progress_path(path).unlink(missing_ok=True)


def _choose_format(path: Path | None, output_format: Format | None, corpus: Corpus) -> Format:
    suffix = path.suffix.lower() if path else ".txt"
    if not (output_format := output_format or _FORMATS_BY_SUFFIX.get(suffix)):
        raise MetaphorError(f"{path}: end it in {', '.join(_FORMATS_BY_SUFFIX)}, or give --format.")
    if output_format is Format.REVIEW and path and _is_regular_file(path) and suffix != ".csv":
        raise MetaphorError(f"{path}: a review sheet is written as CSV, so end it in .csv.")
    input_formats = set(map(_FORMATS_BY_SUFFIX.get, corpus.suffixes))
    if output_format in (Format.CONLLU, Format.VERTICAL) and input_formats != {output_format}:
        raise MetaphorError(f"To write `{output_format}`, every input must be in that format.")
    return output_format


def _is_regular_file(path: Path) -> bool:
    """Return whether `path` is or will be a regular file, and not a pipe or a device."""
    return path.is_file() or not path.exists()


def _read_progress(output: Path) -> dict[str, Any]:
    """Return the progress record of `output`. Raise `MetaphorError` if it has no valid one."""
    if not (path := get_progress_path(output)).exists():
        raise MetaphorError(f"{output} exists. Choose another name, or give --overwrite.")
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored: dict[str, Any] = {"output_version": 1} | json.loads(path.read_bytes())
        check_version(path, "progress version", stored["version"], _PROGRESS_VERSION)
        check_version(output, "output version", stored["output_version"], OUTPUT_VERSION)
        if stored["documents"] >= 0 and output.stat().st_size >= stored["size"]:
            return stored
    raise MetaphorError(f"{output} is an unfinished run that has been changed. Give --overwrite.")
