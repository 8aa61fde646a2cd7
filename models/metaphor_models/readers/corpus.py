"""Resolve the arguments of `metaphor tag` to texts and files, and stream their documents."""

import hashlib
import json
import logging
import os
import re
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from metaphor_metrics.errors import require_extra
from metaphor_models.output import report_write_errors
from metaphor_models.readers import corpus_formats, pdf, subtitles, web_page, word
from metaphor_models.readers.corpus_formats import CONLLU_SUFFIXES, VERTICAL_SUFFIXES
from metaphor_models.readers.documents import Document, check_text_length, read_text
from metaphor_tasks.data.files.rows import normalize_column_name
from metaphor_tasks.data.files.tables import TABLE_SUFFIXES, read_table
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

type ErrorHandler = Callable[[MetaphorError], None]

_HTML_EXTRACTOR = web_page.extract_html_text, ["resiliparse", "selectolax"]
# By suffix, the text extractor and the modules of the extra `documents` that it imports.
_EXTRACTORS = {
    ".docx": (word.extract_word_text, ["mammoth"]),
    ".pdf": (pdf.extract_pdf_text, ["pypdfium2"]),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _HTML_EXTRACTOR),
    **dict.fromkeys((".srt", ".vtt"), (subtitles.extract_subtitle_text, [])),
}
_TEI_SUFFIXES = (".xml", ".tei")
_CORPUS_SUFFIXES = (*CONLLU_SUFFIXES, *VERTICAL_SUFFIXES, *_TEI_SUFFIXES)
SUFFIXES = (".txt", ".md", *_EXTRACTORS, *TABLE_SUFFIXES, *_CORPUS_SUFFIXES)

_UNSUPPORTED_SUFFIXES = (".doc", ".odt", ".rtf", ".xls", ".ods", ".json", ".zip", ".gz")
_PATH_LIKE = re.compile(r"[\w.~*-]+|[^\s/\\]*[/\\]\S*")
# By the suffix that it should have, how a corpus file starts.
_CORPUS_FORMAT_STARTS = {
    ".conllu": r"(?:#.*\n)*1(?:-\d+)?(?:\t[^\t\n]+){9}\n",
    ".vert": r"(?:<.*>\n)*?<(?:doc|text|s)\b.*>\n(?:<.*>\n)*[^ <\n]+(?:\t.*)?\n",
    ".xml": r"(?:<[?!][^>]*>\s*)*<(?:TEI|teiCorpus)\b",
}


@dataclass(frozen=True)
class ReadOptions:
    """The values of the `metaphor tag` flags with these names. `None` selects the default."""

    column: str | None = None
    id_column: str | None = None
    keep_columns: list[str] | None = None
    whole_page: bool = False
    encoding: str | None = None


class Corpus:
    """The input documents. They are scanned on construction, and read again on each iteration.

    Args:
        arguments: Texts, paths of files and directories, or `-` for standard input.
        options: How to read them.
        output: The output file, which must not be among the inputs.

    Attributes:
        suffixes: The lower-case suffixes of the inputs, with '' for a literal text.
        columns: The names of the columns that are copied to the output.
        character_count: The total length of the texts.
        digest: A hash of the documents.

    Raises:
        MetaphorError: If an argument names no file, or no document can be read.
    """

    def __init__(
        self, arguments: Sequence[str], options: ReadOptions, output: Path | None = None
    ) -> None:
        self.options = options
        self._sources = list(_resolve_arguments(arguments, options.encoding, output))
        self.suffixes = {s.suffix.lower() if isinstance(s, Path) else "" for s in self._sources}
        if (options.column or options.id_column) and self.suffixes.isdisjoint(TABLE_SUFFIXES):
            suffixes = ", ".join(TABLE_SUFFIXES)
            raise MetaphorError(f"--column and --id-column need a file that ends in {suffixes}.")
        self.character_count = 0
        columns: dict[str, object] = {}
        digest = hashlib.sha256()
        for document in self.scan_documents():
            content = document.source.lines if document.source else document.text
            digest.update(json.dumps([document.id, content, document.columns]).encode())
            self.character_count += len(document.text)
            columns |= document.columns
        self.digest = digest.hexdigest()
        self.columns = _select_columns(options.keep_columns, columns)

    def iter_documents(self, on_error: ErrorHandler) -> Iterator[Document]:
        """Yield the documents in order. Call `on_error` for each unreadable file or row."""
        selected = set(self.columns)
        for document in self._read_sources(on_error):
            cells = {name: cell for name, cell in document.columns.items() if name in selected}
            yield replace(document, columns=cells)

    def scan_documents(self) -> Iterator[Document]:
        """Yield the documents with all their columns, skipping unreadable ones without a warning.

        Raise `MetaphorError` if no document can be read.
        """
        errors: list[MetaphorError] = []
        documents = self._read_sources(lambda error: None if errors else errors.append(error))
        logging.disable(logging.WARNING)
        try:
            if (first_document := next(documents, None)) is None:
                raise errors[0] if errors else MetaphorError("There are no rows to tag.")
            yield first_document
            yield from documents
        finally:
            logging.disable(logging.NOTSET)

    def _read_sources(self, on_error: ErrorHandler) -> Iterator[Document]:
        for source in self._sources:
            try:
                if isinstance(source, Document):
                    yield source
                else:
                    yield from _read_file(source, self.options, on_error)
            except MetaphorError as error:
                on_error(error)
            except OSError as error:
                on_error(MetaphorError(f"{source}: {error.strerror}."))
            except MemoryError:
                on_error(MetaphorError(f"{source}: there is not enough memory to read it."))


def _read_file(path: Path, options: ReadOptions, on_error: ErrorHandler) -> Iterator[Document]:
    """Yield the documents of `path`, read with `options`. `on_error` gets each invalid table row.

    A file with an unknown suffix is read as plain text.
    """
    if (suffix := path.suffix.lower()) in TABLE_SUFFIXES:
        yield from _read_table_documents(path, options, on_error)
    elif suffix in _TEI_SUFFIXES:
        yield from corpus_formats.read_tei(path)
    elif suffix in _CORPUS_SUFFIXES:
        yield from corpus_formats.read_tokenized_file(path, options.encoding)
    elif suffix in _EXTRACTORS:
        yield _extract_document(path, options)
    else:
        yield Document(str(path), _read_prose(path, options.encoding))


def _extract_document(path: Path, options: ReadOptions) -> Document:
    extract_text, modules = _EXTRACTORS[path.suffix.lower()]
    require_extra("documents", f"Reading {path}", *modules)
    main_text, full_text = extract_text(path, options.encoding)
    check_text_length(path, len(text := full_text if options.whole_page else main_text))
    if not full_text:
        hint = "Run text recognition (OCR) on a scan, and save any other file as text"
        raise MetaphorError(f"{path}: no text was found. {hint}.")
    if not text:
        raise MetaphorError(f"{path}: no main text was found. --whole-page reads all of it.")
    return Document(str(path), text, {}, _count_words(full_text) - _count_words(text))


def _count_words(text: str) -> int:
    return sum(any(map(str.isalnum, token)) for token in text.split())


def _read_prose(path: Path, encoding: str | None) -> str:
    """Return `path` decoded as `encoding`. Raise `MetaphorError` if it has corpus markup."""
    text = read_text(path, encoding)
    for suffix, pattern in _CORPUS_FORMAT_STARTS.items():
        if re.match(pattern, text[:4000].replace("\r\n", "\n").lstrip()):
            raise MetaphorError(f"{path} has corpus markup. Give it a name that ends in {suffix}.")
    return text


def _read_table_documents(
    path: Path, options: ReadOptions, on_error: ErrorHandler
) -> Iterator[Document]:
    text_column, id_column, row_numbers = options.column or "text", options.id_column, count(1)
    text_key = normalize_column_name(text_column)

    def skip_row(error: MetaphorError) -> None:
        next(row_numbers)  # A row that cannot be read keeps its number.
        on_error(error)

    required = [text_column, id_column] if id_column else [text_column]
    for row in read_table(path, required, skip_row, encoding=options.encoding):
        try:
            if not (name := row.text(id_column) if id_column else f"{path}:{next(row_numbers)}"):
                raise row.build_error(f"`{id_column}` is empty")
            text = row.get_value(text_column)  # Not stripped, so that offsets match the cell.
            if not isinstance(text, str):
                text = row.get_optional_text(text_column)
        except MetaphorError as error:
            on_error(error)
        else:
            columns = [column for column in row.cells if normalize_column_name(column) != text_key]
            yield Document(name, text, {column: row.cells[column] for column in columns})


def _select_columns(arguments: Sequence[str] | None, columns: Collection[str]) -> list[str]:
    """Return the `columns` named in `arguments` (`--keep-columns`), or all if that is `None`."""
    if arguments is None:
        return list(columns)
    available_keys = set(map(normalize_column_name, columns))
    requested_keys = set[str]()
    for argument in arguments:
        is_one_name = normalize_column_name(argument) in available_keys
        names = [argument] if is_one_name else argument.split(",")
        requested_keys.update(map(normalize_column_name, names))
    if unknown_keys := requested_keys - available_keys - {"none", ""}:
        choices = ", ".join(f"`{name[:40]}`" for name in islice(columns, 20)) or "only text"
        raise MetaphorError(f"--keep-columns: no column `{min(unknown_keys)}` among {choices}.")
    return [name for name in columns if normalize_column_name(name) in requested_keys]


def _resolve_arguments(
    arguments: Sequence[str], encoding: str | None, output: Path | None
) -> Iterator[Document | Path]:
    """Yield the files in `arguments`, or a `Document` for standard input or a literal text.

    Standard input is decoded as `encoding`. Raise `MetaphorError` if an argument resembles a path
    that does not exist, or if `output` is among the inputs.
    """
    # `pathlib` raises on ordinary text, such as one that is too long for a file name.
    for number, argument in enumerate(arguments, start=1):
        name = os.path.expanduser(argument)  # noqa: PTH111
        if argument == "-":
            yield Document("stdin", _read_standard_input(encoding))
        elif os.path.exists(name):  # noqa: PTH110
            for path in _list_files(Path(name), output):
                if output and output.exists() and path.exists() and path.samefile(output):
                    raise MetaphorError(f"{output} is also an input. Write to another file.")
                yield path
        elif (
            _PATH_LIKE.fullmatch(argument)
            or name.lower().endswith(SUFFIXES + _UNSUPPORTED_SUFFIXES)
            or os.path.isdir(os.path.dirname(name))  # noqa: PTH112, PTH120
        ):
            hint = "To tag it as text, send it on standard input, as in `echo WORD | metaphor tag`"
            raise MetaphorError(f"{argument}: no such file or directory. {hint}.")
        else:
            yield Document(f"argument {number}", argument)


def _list_files(path: Path, output: Path | None) -> list[Path]:
    """Return the file `path`, or the supported files at any depth in the directory `path`.

    Raise `MetaphorError` if there is none, or if the directory contains `output`.
    """
    suffixes = ", ".join(SUFFIXES)
    if not path.is_dir():
        if path.suffix.lower() in _UNSUPPORTED_SUFFIXES or not path.is_file():
            raise MetaphorError(f"{path}: save it as one of {suffixes}.")
        return [path]
    if output and output.resolve().is_relative_to(path.resolve()):
        raise MetaphorError(f"{output} would be read as an input. Write it outside {path}.")
    files = sorted(
        file
        for file in path.rglob("*")
        if not file.is_dir()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    )
    if not (supported := [file for file in files if file.suffix.lower() in SUFFIXES]):
        raise MetaphorError(f"{path} has no file that ends in {suffixes}.")
    if skipped_count := len(files) - len(supported):
        logger.warning("%s: left out %d file(s) not ending in %s.", path, skipped_count, suffixes)
    return supported


def _read_standard_input(encoding: str | None) -> str:
    if sys.stdin.isatty():
        print("Type or paste the text, then press Ctrl-D.", file=sys.stderr)
    # The encoding is detected before the text is read, and a pipe can be read only once.
    with report_write_errors("a copy of standard input"), TemporaryDirectory() as directory:
        with (path := Path(directory, "stdin")).open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        try:
            return _read_prose(path, encoding)
        except MetaphorError as error:
            raise MetaphorError(str(error).replace(str(path), "Standard input")) from None
