"""Read web pages. selectolax parses them as a browser does, and Resiliparse finds the main text."""

import re
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from metaphor_models.readers.documents import (
    MAX_MARKUP_SIZE,
    ExtractedText,
    check_markup_size,
    convert_superscript,
)
from metaphor_tasks.data.files.encoding import open_text

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_CHARSET = re.compile(rb"""<(?:meta|\?xml)\s[^<>]*?(?:charset|encoding)\s*=["'\s]*([\w-]+)""", re.I)
# XHTML may close these in the opening tag. In HTML each would then extend to the end of the page.
_SELF_CLOSED = re.compile(r"""<(a|iframe|script|style|textarea|title)(\s[^<>]*["'\s]|\s)?/>""")
# CSS selectors.
_INVISIBLE = """
    [hidden], [style*="display:none" i], [style*="display: none" i], img, area, del, rt, rp
"""
_BLOCKS = """
    address, article, aside, blockquote, caption, center, dd, div, dt, figcaption, footer, form,
    h1, h2, h3, h4, h5, h6, header, hr, legend, li, main, nav, p, pre, section, summary, td, th
"""
_NOT_ARTICLE = "nav, footer, aside:not(article *), #comments, .comments, .comment, .comment-list"
# Each paragraph starts with a marker, which identifies it in Resiliparse's plain-text output. The
# markers are unassigned code points, so that they hardly change a block's share of link text.
_MARKER_CODES = range(0x40000, 0xE0000)
_MARKED_PARAGRAPH = re.compile("([\U00040000-\U000dffff])([^\U00040000-\U000dffff]*)")
_SENTENCE_END = re.compile(r"\w[.!?…]['\"’”)]*(?:\s|$)")
_MIN_PROSE_WORDS = 3


def extract_html_text(path: Path, encoding: str | None) -> ExtractedText:
    """Return the visible text of the page at `path`, decoded as `encoding` if that is given.

    The main text has the paragraphs that Resiliparse selects, and all prose inside `<article>` or
    `<main>`. A page that is too large or does not decode raises `MetaphorError`.
    """
    if (body := _parse_visible_body(path, encoding)) is None:
        return ExtractedText("", "")
    paragraphs = _extract_paragraphs(body)
    main_markers = {marker for marker, _ in _extract_paragraphs(body, main_only=True)}
    _remove_elements(body, _NOT_ARTICLE)
    articles = body.css("article:not(article *)") or body.css("main:not(main *)")
    article_characters = set("".join(article.text() for article in articles))
    main_text = "\n\n".join(
        text
        for marker, text in paragraphs
        if marker in main_markers or (marker in article_characters and _is_prose(text))
    )
    return ExtractedText(main_text, "\n\n".join(text for _, text in paragraphs))


def _parse_visible_body(path: Path, encoding: str | None) -> LexborNode | None:
    """Return the `<body>` of the page at `path`, decoded as `encoding` or as the page declares.

    Hidden text and footnote marks are removed, and a marker character precedes each block.
    """
    from resiliparse.parse.encoding import map_encoding_to_html5
    from selectolax.lexbor import LexborHTMLParser  # Resiliparse's own editing is quadratic.

    with path.open("rb") as binary_file:
        match = _CHARSET.search(binary_file.read(4096))
    declared = map_encoding_to_html5(match[1].decode(), fallback_utf8=False) if match else None
    with open_text(path, encoding, None if declared == "utf-8" else declared) as file:
        markup = file.read(MAX_MARKUP_SIZE + 1)
    check_markup_size(path, len(markup), markup.encode())
    if (body := LexborHTMLParser(_SELF_CLOSED.sub(r"<\1\2></\1>", markup)).body) is None:
        return None
    _remove_elements(body, _INVISIBLE)
    for node in reversed(body.css("sup")):
        node.replace_with(convert_superscript(node.text(), node.prev.text() if node.prev else ""))
    for node in body.css("p :is(button, label)"):  # Resiliparse omits form controls.
        node.unwrap()
    markers = map(chr, cycle(_MARKER_CODES))
    for node in [body, *body.css(_BLOCKS)]:
        if node.first_child:
            node.first_child.insert_before(next(markers))
        node.insert_after(next(markers))
    return body


def _remove_elements(body: LexborNode, selector: str) -> None:
    for node in reversed(body.css(f":is({selector})")):
        if node.tag != "body":  # Some pages are hidden until a script has run.
            node.decompose()


def _is_prose(text: str) -> bool:
    return len(text.split()) >= _MIN_PROSE_WORDS and bool(_SENTENCE_END.search(text))


def _extract_paragraphs(body: LexborNode, main_only: bool = False) -> list[tuple[str, str]]:
    """Return `(marker, text)` for each paragraph of `body`; if `main_only`, of its main content."""
    from resiliparse.extract.html2text import extract_plain_text

    # Resiliparse treats any list near the root as a menu, so nest the body in extra elements.
    markup = f"<!DOCTYPE html><div><div><div>{body.inner_html}"
    content = extract_plain_text(markup, main_content=main_only, comments=False, list_bullets=False)
    return [
        (marker, re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.strip, text.strip().split("\n")))))
        for marker, text in _MARKED_PARAGRAPH.findall(content)
        if text.strip()
    ]
