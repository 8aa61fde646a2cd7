"""Read Word files with mammoth, after rewriting the XML that it would misread."""

import logging
import re
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring
from zipfile import ZipFile

from metaphor_models.readers.documents import (
    ExtractedText,
    check_markup_size,
    check_text_length,
    convert_superscript,
)
from metaphor_tasks.data.files.tables import report_parse_errors
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # The start of an encrypted file, or of a `.doc`.
_OMITTED = {
    "footnoteReference": "footnotes",
    "endnoteReference": "endnotes",
    "altChunk": "an embedded document",
    "chart": "a chart",
    "relIds": "SmartArt",
}


def extract_word_text(path: Path, _encoding: str | None) -> ExtractedText:
    """Return the paragraphs, tables and text boxes at `path`, with tracked changes accepted.

    `_encoding` is ignored. Raise `MetaphorError` if the file is damaged, encrypted or too large.
    """
    import mammoth

    with path.open("rb") as file:
        if file.read(len(_OLE_SIGNATURE)) == _OLE_SIGNATURE:
            cause = "it has a password, or is an old .doc"
            raise MetaphorError(f"{path}: {cause}. Save it as .docx with no password.")
    with report_parse_errors(path, "a Word document"):
        document = _parse_part(path, r"word/document\d*\.xml")
        check_text_length(path, sum(len(text.text or "") for text in document.iterfind(".//{*}t")))
        _normalize_markup(document, _parse_part(path, r"word/styles\.xml"))
        with ZipFile(buffer := BytesIO(), "w") as archive:
            archive.writestr("word/document.xml", tostring(document, "utf-8"))
        paragraphs = mammoth.extract_raw_text(buffer).value.split("\n\n")
    text = "\n\n".join(filter(None, map(str.strip, paragraphs)))
    # Moved text is stored twice, and so is a shape, whose second copy is for older programs.
    copies = {*document.findall(".//{*}moveFrom//{*}t"), *document.findall(".//{*}Fallback//{*}t")}
    stored_text = "".join(t.text or "" for t in document.iterfind(".//{*}t") if t not in copies)
    omissions = [kind for tag, kind in _OMITTED.items() if document.findall(f".//{{*}}{tag}")]
    if len("".join(text.split())) < len("".join(stored_text.split())):
        omissions.append("text in equations or shapes")
    if kinds := " and ".join(omissions):
        logger.warning("%s: left out %s. To tag that too, save the file as PDF.", path, kinds)
    return ExtractedText(text, text)


def _parse_part(path: Path, pattern: str) -> Element:
    """Return the XML of the ZIP member of `path` that matches `pattern`, or an empty element."""
    with ZipFile(path) as archive:
        for part in archive.infolist():
            if re.fullmatch(pattern, part.filename):
                check_markup_size(path, part.file_size)
                with archive.open(part) as file:
                    check_markup_size(path, part.file_size, markup := file.read(part.file_size))
                return fromstring(markup)
    return Element("missing")


def _normalize_markup(document: Element, styles: Element) -> None:
    """Edit `document` in place so that mammoth reads only its visible text, given its `styles`.

    Hidden text, footnote marks and links are removed, and drop capitals join their paragraphs.
    """
    w = document.tag.removesuffix("document")  # The namespace, which differs in a Strict file.
    styles_by_id = {style.get(f"{w}styleId"): style for style in styles.iter(f"{w}style")}

    def get_value(element: Element | None, xpath: str) -> str | None:
        child = None if element is None else element.find(xpath, {"": w.strip("{}")})
        return None if child is None else child.get(f"{w}val", "1")

    def get_formatting(run: Element, paragraph: Element, name: str) -> str | None:
        """Return the property `name` from `run`, else its style, else the style of `paragraph`."""
        style_ids = (get_value(run, "rPr/rStyle"), get_value(paragraph, "pPr/pStyle"))
        owners = (run, *map(styles_by_id.get, style_ids))
        return next(filter(None, (get_value(owner, f"rPr/{name}") for owner in owners)), None)

    for element in document.iter():
        name = element.tag.removeprefix(w)
        if name in {"br", "cr", "ptab"}:  # mammoth's raw text omits these.
            element.tag, element.text = f"{w}t", "\n"
        elif name in {"fldSimple", "hyperlink", "dir", "bdo"}:
            element.tag = f"{w}smartTag"  # Its content is read, and nothing is looked up.
        elif name.endswith(("}blip", "}imagedata", "}hlinkClick")):
            element.clear()
    # Backwards, so that a text box's paragraphs come before the one that holds the box.
    for paragraph in reversed(list(document.iter(f"{w}p"))):
        preceding_text = ""
        for run in list(paragraph.iter(f"{w}r")):
            if get_formatting(run, paragraph, "vanish") in {"1", "true", "on"}:
                run.clear()
            is_superscript = get_formatting(run, paragraph, "vertAlign") == "superscript"
            for text in run.iterfind(f"{w}t"):
                if is_superscript:
                    text.text = convert_superscript(text.text or "", preceding_text)
                preceding_text = text.text or preceding_text
            run[:] = (child for child in run if child.tag != f"{w}rPr")  # This halves the work.
        frame = paragraph.find(f"{w}pPr/{w}framePr")
        if frame is not None and frame.get(f"{w}dropCap", "none") != "none":
            # A drop cap is a paragraph. With its mark deleted, it joins the next one.
            paragraph.insert(0, properties := Element(f"{w}pPr"))
            SubElement(SubElement(properties, f"{w}rPr"), f"{w}del")
    for body in document.iterfind(f"{w}body"):
        SubElement(body, f"{w}p")  # In case the last paragraph joins the next one.
