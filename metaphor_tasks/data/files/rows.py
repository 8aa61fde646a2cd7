"""A row of a user's table, and its cells as text, numbers and lists."""

import ast
import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from metaphor_tasks.errors import MetaphorError

# The missing-value markers of R, pandas, Excel and databases. `none`, `null` and `nil` are words.
MISSING = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", r"\N"}
_DECIMAL_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_LIST_START = re.compile(r"""\[\s*(?:\]$|['"]|np\.str_\()|c\(\"""")
_LIST_SYNTAX = re.compile(r"\[(?:[\s,)]|np\.str_\()*\]|c\([\s,]*\)")


@lru_cache(maxsize=1000)
def normalize_column_name(name: str) -> str:
    """Return `name` case-folded, with each run of spaces, hyphens and underscores as one `_`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Row:
    """The `cells`, by column name, of the row that starts on `line` of the table at `path`.

    `sheet` is the sheet's name if the table is a workbook with several sheets.
    """

    path: Path
    line: int
    cells: dict[str, Any]
    sheet: str = ""

    @property
    def location(self) -> str:
        """The row's location in its file, as `line 7` or ``sheet `May`, line 7``."""
        return f"sheet `{self.sheet}`, line {self.line}" if self.sheet else f"line {self.line}"

    def get_value(self, column: str) -> Any:
        """Return the cell of `column` as stored, or `None` if there is no such column."""
        if column in self.cells:
            return self.cells[column]
        key = normalize_column_name(column)
        cells = (cell for name, cell in self.cells.items() if normalize_column_name(name) == key)
        return next(cells, None)

    def text(self, column: str) -> str:
        """Return the cell of `column` as stripped text, or '' if there is no such column.

        Raise `MetaphorError` if the cell is a JSON array or object.
        """
        value = self.get_value(column)
        if isinstance(value, list | dict):
            raise self.build_error(f"`{column}` must be text, not a JSON array or object")
        return "" if value is None else str(value).strip()

    def get_optional_text(self, column: str) -> str:
        """Return `self.text(column)`, or '' if that is a missing-value marker such as `NA`."""
        text = self.text(column)
        return "" if text in MISSING else text

    def parse_number(self, column: str) -> float | None:
        """Return the cell of `column` as a number, or `None` if it has no value.

        Raises:
            MetaphorError: If the cell is not a finite number, or is ambiguous, like `1,000`.
        """
        if not (text := self.get_optional_text(column).replace("\N{MINUS SIGN}", "-")):
            return None
        if _DECIMAL_OR_THOUSANDS.fullmatch(text):
            raise self.build_error(
                f"`{column}` is `{text}`, and its comma could mark decimals or thousands. "
                f"Write {text.replace(',', '.')} or {text.replace(',', '')}"
            )
        with suppress(ValueError):
            if "_" not in text and math.isfinite(number := float(text.replace(",", "."))):
                return number
        raise self.build_error(f"`{column}` must be a number, not `{text[:40]}`")

    def parse_strings(self, column: str) -> list[str] | None:
        """Return the JSON, Python, NumPy or R list in the cell `column`, or `None` for plain text.

        Raises:
            MetaphorError: If the cell is a JSON object, a malformed list or a list of non-strings.
        """
        value = self.get_value(column)
        if isinstance(value, str) and _LIST_START.match(value.strip()):
            value = _parse_list(value.strip())
        elif not isinstance(value, list | dict):
            return None
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise self.build_error(f'`{column}` must be a whole list of texts, as in ["a", "b"]')
        return value

    def build_error(self, cause: str) -> MetaphorError:
        """Return an error with the message `cause`, prefixed by this row's file and line."""
        return MetaphorError(f"{self.path}, {self.location}: {cause}.")


def _parse_list(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    # Each string is parsed separately, because Python would join NumPy's `['a' 'b']` into one.
    with suppress(ValueError, SyntaxError):
        if _LIST_SYNTAX.fullmatch(_STRING.sub("", text)):
            return [ast.literal_eval(string) for string in _STRING.findall(text)]
    return None
