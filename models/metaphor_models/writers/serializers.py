"""Serialize tagged documents as text, JSON Lines, CSV, a review sheet, CoNLL-U or vertical."""

import csv
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TextIO

from rich.console import Console
from rich.text import Text

from metaphor_models.output import escape_control_characters
from metaphor_models.readers.documents import Document
from metaphor_models.writers import formats
from metaphor_models.writers.formats import OUTPUT_VERSION, RATE, Format, select_version_fields
from metaphor_tasks.data.files.formatting import collapse_whitespace, escape_cell
from metaphor_tasks.data.files.rows import normalize_column_name

if TYPE_CHECKING:
    from metaphor_models.metaphor import Metaphor

type _Record = dict[str, Any]

_CSV_FIELDS = {Format.CSV: formats.CSV_COLUMNS, Format.REVIEW: formats.REVIEW_COLUMNS}
_CONTEXT_WORD_COUNT = 6
_TOKEN_FIELDS = ("score", "novelty", "source", "source_group", "target", "target_group")
_MISC_KEYS = {name: "Metaphor" + name.title().replace("_", "") for name in ("", *_TOKEN_FIELDS)}


class TaggedDocument(NamedTuple):
    """A document and its metaphors, in the order of the text."""

    document: Document
    metaphors: Sequence[Metaphor]


class Writer:
    """Writes a header, documents and a footer to `stream` in `output_format`.

    `columns` are the input's columns that are copied, and `signature` describes the tagger's
    options. A resumed file keeps the output `version` that it started with.
    """

    def __init__(
        self,
        stream: TextIO,
        output_format: Format,
        columns: Sequence[str],
        signature: str,
        version: int = OUTPUT_VERSION,
    ) -> None:
        self.stream, self._format, self._columns = stream, output_format, columns
        self._signature, self._version = signature, version
        self._csv_fields = select_version_fields(_CSV_FIELDS.get(output_format, ()), version)
        self._console = Console(file=stream, soft_wrap=True)

    def write_header(self) -> None:
        """Write the column names, if the format has any."""
        if self._csv_fields:
            self._write_csv_rows([_build_header(self._csv_fields, self._columns)])

    def write_document(self, tagged: TaggedDocument, number: int) -> None:
        """Write the document `tagged`, whose 1-based position in the output is `number`."""
        document, word_count = tagged.document, tagged.document.word_count
        summary = {
            "version": self._version,
            "document": document.id,
            "words": word_count,
            RATE: round(1000 * len(tagged.metaphors) / word_count, 1) if word_count else None,
            "document_number": number,
            "language": document.language,
            "omitted_words": document.omitted_word_count,
            "signature": self._signature,
        }
        if self._format is Format.TEXT:
            self._write_marked_text(tagged, summary[RATE])
        elif self._format is Format.JSONL:
            self._write_json_line(tagged, summary)
        elif self._csv_fields:
            build_rows = _iter_review_rows if self._format is Format.REVIEW else _iter_csv_rows
            rows = [summary | row for row in build_rows(tagged)] or [summary]
            input_cells = list(map(document.columns.get, self._columns))
            self._write_csv_rows([[*map(row.get, self._csv_fields), *input_cells] for row in rows])
        else:
            self.stream.writelines(_annotate_lines(tagged, self._format))

    def write_footer(self) -> None:
        """Write the signature, if the format has no field for it."""
        signature = escape_control_characters(self._signature)
        if self._format in (Format.CONLLU, Format.VERTICAL):
            print(f"Signature: {signature}", file=sys.stderr)
        elif self._format is Format.TEXT and select_version_fields(["signature"], self._version):
            self._console.print(Text(signature, "dim"))

    def _write_marked_text(self, tagged: TaggedDocument, rate: object) -> None:
        """Write the text of `tagged` with its metaphors marked, then their details and `rate`."""
        has_colour = self._console.color_system and not self._console.no_color
        (document, metaphors), styled, offset = tagged, Text(), 0
        for metaphor in metaphors:
            word = escape_control_characters(metaphor.word)
            styled.append(escape_control_characters(document.text[offset : metaphor.start]))
            styled.append(*(word, "bold underline magenta") if has_colour else (f"[{word}]",))
            offset = metaphor.end
        ending = document.text[offset:].rstrip() + "".join(map(_format_details, metaphors))
        styled.append(escape_control_characters(ending))
        counts = f"{len(metaphors):,} of {document.word_count:,} words, {rate} per 1,000"
        footer = f"{document.id}: {counts if document.word_count else 'no words'}\n"
        self._console.print(styled, Text(escape_control_characters(footer), "dim"), sep="\n")

    def _write_json_line(self, tagged: TaggedDocument, summary: _Record) -> None:
        # Python reads and writes `NaN` and `Infinity`, which are not JSON.
        columns = json.loads(json.dumps(tagged.document.columns), parse_constant=lambda _: None)
        summary, *metaphors = (
            {name: record[name] for name in select_version_fields(record, self._version)}
            for record in (summary, *_build_records(tagged))
        )
        content = {"metaphors": metaphors, "text": tagged.document.text, "columns": columns}
        print(json.dumps(summary | content), file=self.stream)

    def _write_csv_rows(self, rows: Sequence[Sequence[Any]]) -> None:
        escaped_rows = (map(escape_cell, row) for row in rows)
        if self.stream.isatty():
            escaped_rows = (map(escape_control_characters, row) for row in escaped_rows)
        csv.writer(self.stream).writerows(escaped_rows)


def open_output_file(path: Path, mode: Literal["a", "w"], output_format: Format) -> TextIO:
    """Return `path` opened with `mode` as UTF-8, with a BOM if `output_format` is a CSV format."""
    # Without the byte-order mark, Excel reads UTF-8 as Windows-1252.
    encoding = "utf-8-sig" if output_format in _CSV_FIELDS else "utf-8"
    return path.open(mode, encoding=encoding, errors="backslashreplace", newline="")


def write_documents(
    path: Path, output_format: Format, documents: Sequence[TaggedDocument], signature: str
) -> None:
    """Write `documents` and `signature` to `path` in `output_format`, with no progress record."""
    columns = dict.fromkeys(name for tagged in documents for name in tagged.document.columns)
    with open_output_file(path, "w", output_format) as file:
        writer = Writer(file, output_format, list(columns), signature)
        writer.write_header()
        for number, tagged in enumerate(documents, start=1):
            writer.write_document(tagged, number)
        writer.write_footer()


def _build_header(fields: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Return `fields` followed by `columns`. A duplicate column name gets the prefix `input_`."""
    names, used_keys, key_counts = list(fields), {*fields, formats.VERDICT, RATE}, Counter[str]()
    for name in columns:
        key_counts[key := normalize_column_name(name)] += 1
        if key_counts[key] > 2:  # A number, because repeated prefixes would grow quadratically.
            name = f"{name}_{key_counts[key]}"
        while normalize_column_name(name) in used_keys:
            name = f"input_{name}"
        names.append(name)
        used_keys.add(normalize_column_name(name))
    return names


def _format_details(metaphor: Metaphor) -> str:
    """Return a line with the lemma, POS, novelty, topic and domains of `metaphor`, or else ''."""
    novelty = None if metaphor.novelty is None else f"novelty {metaphor.novelty:z.2f}"
    topic = metaphor.topic and f"said of {metaphor.topic.word}"
    fields = ", ".join(filter(None, [metaphor.lemma, metaphor.pos, novelty, topic]))
    mapping = f": {metaphor.describe()}" if metaphor.sources or metaphor.targets else ""
    details = (f" ({fields})" if fields else "") + mapping
    return f"\n  {' '.join(metaphor.word.split())}{details}" if details else ""


def _iter_sentences(tagged: TaggedDocument) -> Iterator[tuple[int, str, list[_Record]]]:
    """Yield the offset, text and metaphor records of each sentence of `tagged` that has a word."""
    pending = list(reversed(tagged.metaphors))
    for words in tagged.document.sentences:
        if not all(word.is_punctuation for word in words):
            start, end, records = words[0].start, words[-1].end, []
            while pending and pending[-1].start < end:
                records.append(_build_record(pending.pop()) | {"sentence_start": start})
            yield start, tagged.document.text[start:end], records


def _build_records(tagged: TaggedDocument) -> list[_Record]:
    return [record for _, _, records in _iter_sentences(tagged) for record in records]


def _build_record(metaphor: Metaphor) -> _Record:
    record = {name: getattr(metaphor, name) for name in ("word", "start", "end", "sentence")}
    record["score"] = _round_number(metaphor.score)
    for role in ("source", "target"):
        label, guesses = getattr(metaphor, role), getattr(metaphor, f"{role}s")
        group = getattr(metaphor, f"{role}_group")
        group_confidence = getattr(metaphor, f"{role}_group_confidence") if group else None
        record |= {
            role: label,
            f"{role}_confidence": _round_number(guesses[0][1]) if label else None,
            f"{role}s": [{"label": name, "confidence": _round_number(p)} for name, p in guesses],
            f"{role}_group": group,
            f"{role}_group_confidence": _round_number(group_confidence),
        }
    novelty = _round_number(metaphor.novelty)
    record |= {"lemma": metaphor.lemma, "pos": metaphor.pos, "novelty": novelty}
    word, start, end, lemma = metaphor.topic or (None,) * 4
    return record | {"topic": word, "topic_lemma": lemma, "topic_start": start, "topic_end": end}


def _round_number(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def _iter_csv_rows(tagged: TaggedDocument) -> Iterator[_Record]:
    """Yield a row per metaphor in `tagged`, with its source and target lists as one cell each."""
    for record in _build_records(tagged):
        for name in ("sources", "targets"):
            record[name] = "; ".join(f"{g['label']} {g['confidence']}" for g in record[name])
        yield record


def _iter_review_rows(tagged: TaggedDocument) -> Iterator[_Record]:
    """Yield for each sentence of `tagged` a row for additions, and then a row per metaphor."""
    for start, text, records in _iter_sentences(tagged):
        yield {"context": collapse_whitespace(text), "sentence": text, "sentence_start": start}
        for record in records:
            before = text[: record["start"] - start].split(" ")[-_CONTEXT_WORD_COUNT - 1 :]
            after = text[record["end"] - start :].split(" ")[: _CONTEXT_WORD_COUNT + 1]
            context = f"{' '.join(before)}[{record['word']}]{' '.join(after)}"
            yield record | {"context": collapse_whitespace(context)}


def _annotate_lines(tagged: TaggedDocument, output_format: Format) -> list[str]:
    """Return the source lines of `tagged`, with each token's tags added in `output_format`."""
    source, pending = tagged.document.source, _build_records(tagged)[::-1]
    assert source is not None
    lines, words = list(source.lines), (word for words in source.sentences for word in words)
    width = max((lines[index].count("\t") + 1 for index in source.token_line_indexes), default=0)
    for word, index in zip(words, source.token_line_indexes, strict=True):
        if pending and pending[-1]["end"] <= word.start:
            pending.pop()
        values: dict[str, str] = {}  # The key '' is the metaphor flag.
        if pending and (record := pending[-1])["start"] <= word.start:
            values[""] = "yes" if record["start"] == word.start else "continued"
            values |= {key: str(record[key]) for key in _TOKEN_FIELDS if record[key] is not None}
        cells = (content := lines[index].rstrip("\r\n")).split("\t")
        if output_format is Format.CONLLU:
            cells[-1] = _update_misc_column(cells[-1], values)
        else:
            cells += ["_"] * (width - len(cells))
            cells += [values.get("", "no"), *(values.get(name, "_") for name in _TOKEN_FIELDS)]
        lines[index] = "\t".join(cells) + lines[index][len(content) :]
    if lines and not lines[-1].endswith(("\n", "\r")):
        lines[-1] += "\n"
    if output_format is Format.CONLLU and lines and not lines[-1].isspace():
        lines.append("\n")  # The next file's first sentence must not join this one.
    return lines


def _update_misc_column(misc: str, values: dict[str, str]) -> str:
    """Return the CoNLL-U MISC cell `misc`, with its `Metaphor*` fields replaced by `values`."""
    items = [] if misc in ("_", "") else misc.split("|")
    items = [item for item in items if item.partition("=")[0] not in _MISC_KEYS.values()]
    for name, value in values.items():
        items.append(f"{_MISC_KEYS[name]}={value.replace('|', '/') if name else value.title()}")
    return "|".join(items) or "_"
