"""Format users' text for spreadsheets and Markdown, so that it is displayed and not interpreted."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")
# Characters that GitHub parses as markup, mathematics, a mention or a link. An underscore inside
# a word is not markup, so task names stay unescaped.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$!#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_JOINERS = "\u200c\u200d"  # Unprintable, but part of the spelling in Indic scripts.


def escape_cell(value: Any) -> str:
    """Return `value` as the text of a spreadsheet cell.

    None becomes '', and any other non-string becomes JSON. A string that a spreadsheet would
    evaluate as a formula is prefixed with `'`.
    """
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return str(value)  # As JSON writes it, but several times faster.
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False)
    is_formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    return f"'{value}" if is_formula and not _NUMBER.fullmatch(value) else value


def unescape_cell(cell: str) -> str:
    """Return `cell` without the apostrophe that `escape_cell` added, if it added one."""
    return cell[1:] if cell.startswith("'") and escape_cell(cell[1:]) == cell else cell


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return `header` and `rows` as an aligned Markdown table, with numbers left unformatted."""
    from tabulate import tabulate

    head, *body = ([escape_markdown(cell) for cell in row] for row in (header, *rows))
    return tabulate(body, head, tablefmt="github", disable_numparse=True)


def escape_markdown(text: str) -> str:
    """Return `text` on one line, with Markdown syntax escaped."""
    return _MARKUP.sub(r"\\\g<0>", collapse_whitespace(text))


def collapse_whitespace(text: str) -> str:
    """Return `text` with each run of whitespace or unprintable characters as one space."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() or char in _JOINERS else " " for char in text)
    return " ".join(text.split())
