"""Read CoNLL-U, vertical (one token per line) and TEI XML corpus files."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from metaphor_models.readers.documents import (
    Document,
    TokenizedSource,
    check_markup_size,
    check_text_length,
)
from metaphor_models.text.splitting import Word
from metaphor_tasks.data.files.encoding import open_text, read_lines
from metaphor_tasks.data.files.tables import report_parse_errors
from metaphor_tasks.errors import MetaphorError

CONLLU_SUFFIXES = (".conllu", ".conll")
VERTICAL_SUFFIXES = (".vert", ".vrt", ".vertical")

_CONLLU_COLUMN_COUNT = 10
_CONLLU_ID = re.compile(r"(\d+)(?:-(\d+)|(\.\d+))?")
_CONLLU_COMMENT = re.compile(r"#\s*(?:newdoc[ _]|meta::)?([^=]*?)\s*=(.*)")
_SENTENCE_KEY = re.compile(r"sent_id|text(?:[_\[].*)?|translit|newpar.*|global\..*")
_TAG = re.compile(r"<(/?)([A-Za-z_][\w.:-]*)(\s.*|/)?>|<[?!].*>")
_ATTRIBUTE = re.compile(r"""(?<![\w.:-])([\w.:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_DOCUMENT_TAGS = ("doc", "text")
_SENTENCE_TAGS = ("s", "sentence", "p", "head", "u")
_SENTENCE_END = re.compile(r"[.!?]+")
# TEI elements.
_BLOCKS = {"ab", "cell", "closer", "div", "head", "item", "lg", "opener", "p", "s", "sp", "u"}
_LINE_BREAKS = {"cb", "l", "lb", "pb"}
_TOKENS = {"w", "pc"}
# Notes, deletions, running heads, descriptions, variant readings and speakers' names.
_OMITTED = {"del", "desc", "figDesc", "fw", "note", "rdg", "speaker", "stage", "teiHeader"}
_ORIGINAL_FORMS = {"abbr", "orig", "sic"}  # In a `<choice>`, the editor's form is read instead.
_HEADER_FIELDS = {
    "title": "teiHeader//titleStmt/title",
    "author": "teiHeader//titleStmt/author",
    "date": "teiHeader//sourceDesc//date",
}


@dataclass
class _DocumentBuilder(TokenizedSource):
    """Accumulates one document's lines, and builds its text from its tokens."""

    attributes: dict[str, str] = field(default_factory=dict)
    separator: str = ""  # What precedes the next token. A blank line starts a sentence.
    pieces: list[str] = field(default_factory=list)
    length: int = 0

    def add_token(self, form: str) -> None:
        """Append the token `form`, and record the last of `lines` as its source line."""
        if not self.sentences or self.separator == "\n\n":
            self.sentences.append([])
        start = self.length + len(self.separator)
        self.length = start + len(form)
        self.pieces += [self.separator, form]
        self.sentences[-1].append(Word(form, start, self.length))
        self.token_line_indexes.append(len(self.lines) - 1)
        self.separator = " "

    def remove_space(self) -> None:
        """Attach the next token to the last one, unless a sentence ends between them."""
        self.separator = self.separator.strip(" ")

    def finish_sentence(self) -> None:
        """Make the next token start a sentence."""
        self.separator = "\n\n" if self.sentences else ""


def read_tokenized_file(path: Path, encoding: str | None) -> Iterator[Document]:
    """Yield the documents of the CoNLL-U or vertical file `path`, decoded as `encoding`.

    Raise `MetaphorError` if the file does not decode, a line is invalid or a document is too long.
    """
    parse = _parse_conllu if path.suffix.lower() in CONLLU_SUFFIXES else _parse_vertical
    with open_text(path, encoding) as file:
        for number, builder in enumerate(parse(path, read_lines(file)), start=1):
            name = builder.attributes.get("id") or f"{path}:{number}"
            yield Document(name, "".join(builder.pieces), builder.attributes, source=builder)


def _parse_conllu(path: Path, lines: Iterator[str]) -> Iterator[_DocumentBuilder]:
    """Yield a document for each `# newdoc` in `lines`, or one if there is none.

    A `# key = value` comment of the first sentence is a document attribute, unless a later sentence
    gives the key another value. An invalid token raises `MetaphorError`, naming `path`.
    """
    builder = _DocumentBuilder()
    surface_form, last_part_id, has_space_after = "", 0, True  # Of the current multiword token.
    for line_number, line in enumerate(lines, start=1):
        check_text_length(path, builder.length)
        if builder.sentences and re.match(r"#\s*newdoc(?:\s*$|[ _]id\b)", line):
            yield builder
            builder = _DocumentBuilder()
        builder.lines.append(line)
        cells = line.rstrip("\r\n").split("\t")
        if line.isspace():
            builder.finish_sentence()
            last_part_id = 0
        elif line.startswith("#"):
            _update_attributes(builder, line)
        elif len(cells) != _CONLLU_COLUMN_COUNT or not (match := _CONLLU_ID.fullmatch(cells[0])):
            raise MetaphorError(
                f"{path}, from line {line_number}: a CoNLL-U token has an ID and 9 more "
                f"tab-separated columns, not {line[:60]!r}."
            )
        elif match[2]:
            surface_form, last_part_id = cells[1], int(match[2])
            has_space_after = "SpaceAfter=No" not in cells[-1]
        elif not match[3]:  # An ID such as 8.1 is an empty node, which is not in the text.
            builder.add_token(cells[1])
            is_prefix = int(match[1]) < last_part_id and surface_form.startswith(cells[1])
            is_last_part = int(match[1]) == last_part_id
            if is_prefix or (is_last_part and not has_space_after) or "SpaceAfter=No" in cells[-1]:
                builder.remove_space()
    yield builder


def _update_attributes(builder: _DocumentBuilder, comment: str) -> None:
    match = _CONLLU_COMMENT.match(comment[:10_000])
    if match and not _SENTENCE_KEY.fullmatch(key := match[1]):
        if not builder.sentences:
            builder.attributes[key] = match[2].strip()
        elif builder.attributes.get(key) != match[2].strip():
            builder.attributes.pop(key, None)


def _parse_vertical(path: Path, lines: Iterator[str]) -> Iterator[_DocumentBuilder]:
    """Yield a document for each `<doc>` or `<text>` in `lines`. Nested tags merge attributes.

    Outside `<s>`, a sentence ends at a blank line, a paragraph's end, `.`, `!` or `?`. An invalid
    token raises `MetaphorError`, naming `path`.
    """
    builder, is_in_sentence = _DocumentBuilder(), False
    open_tags: dict[str, dict[str, str]] = {}
    for line_number, line in enumerate(lines, start=1):
        check_text_length(path, builder.length)
        tag = _TAG.fullmatch(line.strip())
        name, is_opening = (tag[2], not tag[1]) if tag else (None, False)
        if tag and name in _DOCUMENT_TAGS:
            open_tags.pop(name, None)
            if is_opening:
                if builder.sentences or (builder.attributes and not open_tags):
                    yield builder
                    builder = _DocumentBuilder()
                pairs = _ATTRIBUTE.findall(tag[3] or "")
                open_tags[name] = {key: html.unescape("".join(value)) for key, *value in pairs}
                builder.attributes = {
                    key: value for values in open_tags.values() for key, value in values.items()
                }
        builder.lines.append(line)
        if name == "g":
            builder.remove_space()
        elif name in _SENTENCE_TAGS or name in _DOCUMENT_TAGS or line.isspace():
            builder.finish_sentence()
            is_in_sentence = is_opening and name in ("s", "sentence")
        elif not tag:
            form = line.rstrip("\r\n").split("\t")[0].strip()
            if not form or len(form.split()) > 4:
                raise MetaphorError(
                    f"{path}, from line {line_number}: a vertical file has one tag or one token a "
                    f"line, with tabs between its columns, not {line[:60]!r}."
                )
            builder.add_token(html.unescape(form) if ";" in form else form)
            if not is_in_sentence and _SENTENCE_END.fullmatch(form):
                builder.finish_sentence()
    yield builder


def read_tei(path: Path) -> Iterator[Document]:
    """Yield a document for each `<TEI>` element in `path`, with its title, author and date.

    Raise `MetaphorError` if the file is too large, is not well-formed or is not TEI.
    """
    check_markup_size(path, size := path.stat().st_size)
    check_markup_size(path, size, markup := path.read_bytes())
    with report_parse_errors(path, "TEI XML"):
        root = fromstring(markup)
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        if not (parts := [part for part in root.iter() if part.tag in ("TEI", "TEI.2")]):
            raise MetaphorError(f"{path}: `<{root.tag}>` is not TEI. Save other XML as text.")
        for number, part in enumerate(parts, start=1):
            yield _build_tei_document(str(path) if len(parts) == 1 else f"{path}:{number}", part)


def _build_tei_document(name: str, tei_element: Element) -> Document:
    omitted: list[str] = []
    bodies = tei_element.iterfind("text")
    text = "".join(piece for body in bodies for piece in _iter_text(body, omitted))
    text = re.sub(r" ?\0 ?", "", re.sub(" {2,}", " ", text))
    text = re.sub(r"\n{3,}", "\n\n", re.sub(r" ?\n ?", "\n", text)).strip()
    check_text_length(name, len(text))
    columns = {
        key: element.get("when") or " ".join(" ".join(element.itertext()).split())
        for key, xpath in _HEADER_FIELDS.items()
        if (element := tei_element.find(xpath)) is not None
    }
    return Document(name, text, columns, len(" ".join(omitted).split()))


def _iter_text(element: Element, omitted: list[str]) -> Iterator[str]:
    """Yield the text fragments of `element`. Append the text of `_OMITTED` tags to `omitted`."""
    yield _collapse_space(element.text)
    previous = None
    for child in element:
        if child.tag in _OMITTED:
            omitted.append("".join(child.itertext()))
        elif child.get("break") == "no":
            yield "\0"  # The white space around this marker is removed.
        elif not (element.tag == "choice" and child.tag in _ORIGINAL_FORMS):
            separator = "\n\n" if child.tag in _BLOCKS else ""
            is_next_word = child.tag == "w" and previous is not None and previous.tag in _TOKENS
            yield "\n" if child.tag in _LINE_BREAKS else " " if is_next_word else separator
            yield from _iter_text(child, omitted)
            yield separator
        yield _collapse_space(child.tail)
        previous = child


def _collapse_space(text: str | None) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text or "")
