"""Read PDF files with PDFium, and remove running heads (page headers and footers) and numbering."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from statistics import median
from threading import Lock
from typing import Any, NamedTuple

from metaphor_models.readers.documents import ExtractedText, check_text_length, convert_superscript
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

_PDFIUM_LOCK = Lock()  # PDFium is not thread-safe, and the demo has threads.
_LINE = re.compile(r"\S[^\r\n]*")
_LINE_END_HYPHEN = "\ufffe"
_NUMBER = re.compile(r"(?<!\d)\d{1,4}(?!\d)")
_NUMBER_AFTER_TEXT = re.compile(r"(?<=[^\s\d])(\r\n| )?(\d{1,3}(?:[,–-]\d{1,3})*)(?!\w)")
_SEPARATE_NUMBER = re.compile(r"(?<![^\s\ufffe])\d{1,5}(?!\S)")
_PAGE_NUMBER = re.compile(r"[-–\[ ]*(?:(?:Page )?\d{1,3}(?: of \d+)?|[ivx]{1,6})[-–\] ]*")
_MIN_LINE_NUMBER_COUNT = 4
_MARGIN = 0.2  # As a share of the page's height, at its top and at its bottom.
_HEIGHT_TOLERANCE = 0.005
_MAX_MARGIN_LINES = 3
_MAX_PAGE_DISTANCE = 2  # Left-hand and right-hand pages often have different running heads.


class _Line(NamedTuple):
    """A line of a page. `text` omits the line number, and `height` is the y position (0 to 1)."""

    text: str
    full_text: str
    page_index: int
    height: float


def extract_pdf_text(path: Path, _encoding: str | None) -> ExtractedText:
    """Return the text of the PDF at `path`. Its main text has no headers, footers or line numbers.

    `_encoding` is ignored. Raise `MetaphorError` if the file is damaged, encrypted or too long.
    """
    with _PDFIUM_LOCK:
        pages = list(_read_pages(path))
    running_heads = set(_find_running_heads(pages))
    blank_pages = [str(n) for n, page in enumerate(pages, 1) if running_heads.issuperset(page)]
    if 0 < len(blank_pages) < len(pages):
        message = "%s: no running text on %d of %d pages, such as page %s. A scan needs OCR first."
        logger.warning(message, path, len(blank_pages), len(pages), blank_pages[0])
    lines = [line for page in pages for line in page]
    main_text = "\n".join(line.text for line in lines if line.text and line not in running_heads)
    return ExtractedText(main_text, "\n".join(line.full_text for line in lines))


def _read_pages(path: Path) -> Iterator[list[_Line]]:
    from pypdfium2 import PdfDocument, PdfiumError, raw

    character_count = 0
    try:
        with path.open("rb") as file, closing(PdfDocument(file)) as document:
            for page_index, page in enumerate(document):
                with closing(page):
                    character_count += (text_page := page.get_textpage()).count_chars()
                    check_text_length(path, character_count)
                    yield list(_PageLayout(text_page).iter_lines(page_index))
    except PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise MetaphorError(f"{path}: it is encrypted. Save a copy with no password.") from None
        raise MetaphorError(f"{path}: cannot be opened as a PDF ({error}).") from None


class _PageLayout:
    """A page's text and character positions. Deleted text becomes NUL, to preserve offsets."""

    def __init__(self, text_page: Any) -> None:
        self._text_page = text_page
        self._text: str = text_page.get_text_range()
        self._has_surrogate_pairs = len(self._text.encode("utf-16-le")) > 2 * len(self._text)
        self._vertical_axis = 0 if text_page.page.get_rotation() % 180 else 1

    def iter_lines(self, page_index: int) -> Iterator[_Line]:
        """Yield the lines of page `page_index` in reading order, without footnote marks."""
        page_bottom, page_top = self._text_page.page.get_bbox()[self._vertical_axis :: 2]
        full_text = text = _NUMBER_AFTER_TEXT.sub(self._convert_superscript_number, self._text)
        for match in self._find_line_numbers():
            text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
        for line in _LINE.finditer(full_text):
            bottom, _ = self._get_extent(line.start(), self._vertical_axis)
            height = (bottom - page_bottom) / (page_top - page_bottom or 1)
            line_text = _remove_padding(text[line.start() : line.end()])
            yield _Line(line_text, _remove_padding(line[0]), page_index, height)

    def _get_extent(self, offset: int, axis: int) -> tuple[float, float]:
        """Return the range along `axis` (0 for x, 1 for y) of the character at `offset`."""
        from pypdfium2.raw import FPDFText_GetCharIndexFromTextIndex

        if self._has_surrogate_pairs:  # PDFium counts UTF-16 code units.
            offset = len(self._text[:offset].encode("utf-16-le")) // 2
        index = max(0, FPDFText_GetCharIndexFromTextIndex(self._text_page, offset))
        box = self._text_page.get_charbox(index, loose=True)
        return box[axis], box[axis + 2]

    def _convert_superscript_number(self, match: re.Match[str]) -> str:
        text_bottom, text_top = self._get_extent(match.start() - 1, self._vertical_axis)
        bottom, top = self._get_extent(match.start(2), self._vertical_axis)
        text_size = text_top - text_bottom
        if text_bottom + 0.15 * text_size < bottom < text_top and top - bottom < 0.9 * text_size:
            preceding_text = self._text[max(0, match.start() - 4) : match.start()]
            return convert_superscript(match[2], preceding_text).ljust(len(match[0]), "\0")
        return match[0]

    def _get_text_start(self, line: re.Match[str]) -> float:
        """Return the x coordinate of `line`, skipping a leading number followed by a wide gap."""
        text_start, _ = self._get_extent(line.start(2), 0)
        if line[1]:
            digit_left, digit_right = self._get_extent(line.end(1) - 1, 0)
            if text_start - digit_right < digit_right - digit_left:
                return self._get_extent(line.start(), 0)[0]
        return text_start

    def _find_line_numbers(self) -> list[re.Match[str]]:
        """Return the numbers left of the text, if they count up in steps of 1 or 5."""
        lines = re.finditer(r"^(?:(\d+) +|(?!\d+\s*$))(\S)", self._text, re.MULTILINE)
        if not (line_starts := list(map(self._get_text_start, lines))):
            return []
        margin = median(line_starts)
        matches = _SEPARATE_NUMBER.finditer(self._text)
        numbers = [match for match in matches if self._get_extent(match.end() - 1, 0)[1] < margin]
        steps = [int(second[0]) - int(first[0]) for first, second in pairwise(numbers)]
        is_counter = len(numbers) >= _MIN_LINE_NUMBER_COUNT and median(steps) in (1, 5)
        return numbers if is_counter else []


def _remove_padding(text: str) -> str:
    """Return `text` without NUL padding, and with PDFium's line-end hyphens restored."""
    return re.sub(f"{_LINE_END_HYPHEN} ?", "-\n", text.replace("\0", "")).strip()


def _find_running_heads(pages: Sequence[Sequence[_Line]]) -> Iterator[_Line]:
    """Yield the header and footer lines of `pages`.

    These are page numbers, and margin lines that a nearby page repeats at the same height.
    """
    margins = [_get_margin_lines(page) for page in pages]
    for index, page_margins in enumerate(margins):
        nearby = margins[max(0, index - _MAX_PAGE_DISTANCE) : index + _MAX_PAGE_DISTANCE + 1]
        others = [line for page in nearby for margin in page for line in margin]
        for margin in page_margins:
            for line in margin:
                is_page_number = line is margin[0] and _PAGE_NUMBER.fullmatch(line.text)
                if not (is_page_number or any(_is_repeated_line(line, other) for other in others)):
                    break
                yield line


def _get_margin_lines(page: Sequence[_Line]) -> tuple[list[_Line], list[_Line]]:
    """Return the lines in the bottom margin and in the top margin of `page`, outermost first."""
    lines = sorted((line for line in page if line.text), key=lambda line: line.height)
    return (
        [line for line in lines[:_MAX_MARGIN_LINES] if line.height < _MARGIN],
        [line for line in lines[::-1][:_MAX_MARGIN_LINES] if line.height > 1 - _MARGIN],
    )


def _is_repeated_line(line: _Line, other: _Line) -> bool:
    """Return whether `line` and `other` match in height and text, apart from page numbers."""
    page_distance = line.page_index - other.page_index
    numbers = zip(_NUMBER.findall(line.text), _NUMBER.findall(other.text), strict=False)
    return (
        page_distance != 0
        and abs(line.height - other.height) < _HEIGHT_TOLERANCE
        and _NUMBER.split(line.text) == _NUMBER.split(other.text)
        and all(int(first) - int(second) in (0, page_distance) for first, second in numbers)
    )
