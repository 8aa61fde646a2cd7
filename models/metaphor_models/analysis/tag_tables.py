"""Read CSV tags or a review sheet, which may have been sorted and edited in a spreadsheet."""

import logging
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from metaphor_models.analysis.values import map_unique
from metaphor_models.domains.phrase import ROLES
from metaphor_models.writers import formats
from metaphor_models.writers.formats import RATE, VERDICT
from metaphor_tasks.data.files.formatting import unescape_cell
from metaphor_tasks.data.files.rows import MISSING, normalize_column_name
from metaphor_tasks.data.files.sheets import parse_answer
from metaphor_tasks.data.files.tables import read_dataframe
from metaphor_tasks.data.outputs import check_version
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

REQUIRED_COLUMNS = ("document", "sentence", "word", "start", "end", "words", "version")
_OFFSET_COLUMNS = ("start", "end", "topic_start", "topic_end", "sentence_start")
_SCORE_COLUMNS = ("novelty", "score", *(n for n in formats.CSV_COLUMNS if "confidence" in n))
_ROW_COLUMNS = """word lemma pos source target novelty score start end source_confidence
    target_confidence sources targets topic topic_lemma topic_start topic_end sentence
    sentence_start source_group source_group_confidence target_group target_group_confidence"""
ROW_TYPES = {
    name: "Int64" if name in _OFFSET_COLUMNS else "float64" if name in _SCORE_COLUMNS else "str"
    for name in _ROW_COLUMNS.split()
}
"""The stored fields of a metaphor, with their pandas types."""

_MAX_BLANK_RUN_LENGTH = 50
_STRICT_VERDICT_VERSION = 4
_LETTER = r"[^\W_]"
_UNSTABLE_CHARACTER = re.compile(r"[\n?]|[^\x00-\x7f]")

type Span = tuple[int, int]


class TagTable:
    """The cells of the table of tags at `path`. An invalid cell raises `MetaphorError`."""

    def __init__(self, path: Path) -> None:
        if (table := read_dataframe(path, REQUIRED_COLUMNS)).empty:
            raise MetaphorError(f"{path}: there are no rows.")
        self._path, self._line_numbers = path, table.index
        table = table.reset_index(drop=True).apply(_unescape_cells)
        self._cells = cells = table.rename(columns=normalize_column_name)
        self._version = int(self._read_column("version", "Int64").fillna(0).max())
        check_version(path, "output version", self._version, formats.OUTPUT_VERSION)
        is_sentence_row = ~cells.sentence.isin(["", "NA"]) & cells.start.isin(["", "NA"])
        self._is_review_sheet = RATE not in cells and ("context" in cells or is_sentence_row.any())
        self._split_columns(table)

    def _split_columns(self, table: pd.DataFrame) -> None:
        """Number the documents, and split `table` into the tagger's columns and the input's."""
        cells = self._cells
        columns = formats.REVIEW_COLUMNS if self._is_review_sheet else formats.CSV_COLUMNS
        output_columns = {*formats.select_version_fields(columns, self._version)} & {*cells}
        # Ids may repeat. Version 1 has no document number, so use the word count and rate instead.
        keys = output_columns & {"document_number"} or output_columns & {"words", RATE}
        self._document_numbers = cells.groupby(["document", *keys], sort=False).ngroup() + 1
        # An input column is constant within a document, so a `label` that varies holds verdicts.
        has_only_label = "label" in cells and VERDICT not in cells
        if has_only_label and cells.label.groupby(self._document_numbers).nunique().max() > 1:
            cells = cells.rename(columns={"label": VERDICT})
        is_output = cells.columns.isin([*output_columns, VERDICT])
        self._cells, self._input_columns = cells.loc[:, is_output], table.loc[:, ~is_output]

    def read(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """Return the documents, their input columns and the rows, or raise `MetaphorError`."""
        self._check_verdict_column()
        documents = pd.DataFrame({"document_number": self._document_numbers}).assign(
            document=self._cells.document.str.strip(),
            words=self._read_column("words", "Int64"),
            language=self._read_column("language"),
            signature=self._read_column("signature").fillna(""),
            version=self._version,
        )
        self._reject_rows(documents.words.isna(), "`words` is empty. To add a row, copy another")
        rows = self._read_rows()
        self._warn_of_deleted_rows(documents.words, rows)
        return documents.drop_duplicates("document_number"), self._input_columns, rows

    def _read_rows(self) -> pd.DataFrame:
        columns = {key: self._read_column(key, dtype) for key, dtype in ROW_TYPES.items()}
        rows = pd.DataFrame(columns)
        has_sentence = rows.sentence.notna() & self._is_review_sheet
        rows = rows.assign(
            document_number=self._document_numbers,
            word=rows.word.mask(rows.start.notna() & (self._cells.word == "NA"), "NA"),
            sentence=self._cells.sentence,
            verdict=self._parse_column(VERDICT, parse_answer, "str", "yes, no, ? or empty"),
            is_edited=False,
        )
        for role in ROLES if self._is_review_sheet else ():
            rows[role] = rows[role].str.rstrip(".")  # A reviewer may type `War.`
        lacks_offset = rows.sentence_start.isna()
        self._reject_rows(lacks_offset & has_sentence, "`sentence_start` is empty. Copy a row")
        message = "`start` is empty. To add metaphors, tag with --format review"
        self._reject_rows(lacks_offset & rows.word.notna() & rows.start.isna(), message)
        topics = _iter_changed_words(rows.dropna(subset="topic_start"), "topic", "topic_")
        retyped_indices = [row["index"] for row, span in topics if not span]
        rows.loc[retyped_indices, ["topic_lemma", "topic_start", "topic_end"]] = None
        rows = self._locate_words(rows[rows.word.notna() | has_sentence])
        if self._is_review_sheet:
            self._check_sentence_verdicts(rows)
        has_verdicts = self._is_review_sheet or VERDICT in self._cells
        rows = rows.assign(
            end=rows.start + rows.word.str.len().astype("Int64"),
            is_reviewed=_find_reviewed_rows(rows) if has_verdicts else True,
            verdict=rows.verdict.fillna("yes"),
        )
        return self._drop_contained_rows(rows).drop(columns=["origin", "is_edited"])

    def _check_sentence_verdicts(self, rows: pd.DataFrame) -> None:
        """Raise `MetaphorError` for `no` or `?` in the row of a sentence that has an unjudged word.

        That could mean that the words are wrong, or that no word is missing. A sheet of an earlier
        release must still open, so it keeps the second meaning, with a warning.
        """
        is_unjudged = rows.word.notna() & rows.verdict.isna()
        has_unjudged = is_unjudged.groupby(_get_sentence_keys(rows)).transform("any")
        is_ambiguous = has_unjudged & rows.word.isna() & rows.verdict.isin(["no", "unsure"])
        for index in rows.origin[is_ambiguous]:
            cause = "a sentence's verdict rejects none of its words. Give each word's row a verdict"
            if self._version >= _STRICT_VERDICT_VERSION:
                raise self._build_error(index, cause)
            logger.warning(self._build_error(index, cause))

    def _drop_contained_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return `rows` without the accepted words that lie within another accepted row's span.

        Of two equal spans, the one that a reviewer edited is kept. A partial overlap raises
        `MetaphorError`.
        """
        accepted = rows[rows.word.notna() & (rows.verdict == "yes") & self._is_review_sheet]
        order = {"document_number": True, "start": True, "end": False, "is_edited": False}
        accepted = accepted.sort_values(list(order), ascending=list(order.values()))
        covered_end = accepted.groupby("document_number").end.cummax()
        covered_end = covered_end.groupby(accepted.document_number).shift(fill_value=0)
        overlapping = accepted.assign(covered_end=covered_end)[accepted.start < covered_end]
        for row in overlapping.itertuples():
            if row.end > row.covered_end:
                cause = (
                    f"{row.word!r} partly overlaps the words of another row. Shorten one of them"
                )
                raise self._build_error(row.origin, cause)
            cause = f"{row.word!r} is within the words of another row, so it is not counted"
            logger.warning(self._build_error(row.origin, cause))
        return rows.drop(overlapping.index).reset_index(drop=True)

    def _locate_words(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return `rows` with `start` recomputed where `word` is not at the stored offsets.

        A cell of words separated by `;` becomes one row per word. `origin` is the index in `rows`.
        """
        records = []
        for row, span in _iter_changed_words(rows.dropna(subset="word"), "word", ""):
            queries = re.findall(r"[^;\s](?:[^;]*[^;\s])?", row["word"]) or [row["word"]]
            spans = [span] if span else [self._find_query_span(row, query) for query in queries]
            if not span:
                row |= dict.fromkeys(_SCORE_COLUMNS) | {"is_edited": True}
                is_replaced = row["start"] is not None and not _contains_row_start(spans[0], row)
                if is_replaced or spans[1:]:  # These cells describe another word.
                    row |= {"lemma": None, "pos": None}
            records += [
                row | {"word": row["sentence"][start:end], "start": row["sentence_start"] + start}
                for start, end in spans
            ]
        located = pd.DataFrame(records, [row["index"] for row in records], rows.columns)
        rows = pd.concat([rows.drop(located.index), located.astype(rows.dtypes)])
        return rows.sort_index(kind="stable").reset_index(names="origin")

    def _find_query_span(self, row: dict[str, Any], query: str) -> Span:
        """Return the span of `query` in the sentence of `row`, preferring one at the row's `start`.

        Raise `MetaphorError` if `query` does not occur, or if the occurrence is ambiguous.
        """
        spans = find_word_spans(query, row["sentence"])
        spans = [span for span in spans if _contains_row_start(span, row)] or spans
        if len(spans) == 1:
            return spans[0]
        cause = "is not in the sentence, as whole words"
        if spans:
            cause = f"occurs {len(spans)} times. Bracket it beside a neighbour, as in '[in] debt'"
        raise self._build_error(row["index"], f"{query[:40]!r} {cause}")

    def _check_verdict_column(self) -> None:
        """Warn of a missing or extra verdict column. Raise `MetaphorError` for a renamed one."""
        lacks_verdicts = self._is_review_sheet and VERDICT not in self._cells
        rule = f"Only a column named `{VERDICT}` is read, so"
        if similar_names := list(self._input_columns.filter(regex="(?i)^(?!input_).*verdict")):
            if lacks_verdicts:
                raise MetaphorError(f"{self._path}: {rule} rename `{similar_names[0]}`.")
            logger.warning("%s: %s `%s` rejects nothing.", self._path, rule, similar_names[0])
        elif lacks_verdicts:
            logger.warning("%s has no verdicts. %s every word is accepted.", self._path, rule)

    def _warn_of_deleted_rows(self, word_counts: pd.Series, rows: pd.DataFrame) -> None:
        numbers = set(self._read_column("document_number", "Int64").dropna().unique())
        if (missing_count := max(numbers, default=0) - len(numbers)) > 0:
            first_missing = next(number for number in count(1) if number not in numbers)
            logger.warning(
                "%s: `document_number` has a gap of %d document(s), the first being %d. If only "
                "rows without a metaphor were deleted, the rates are too high.",
                *(self._path, missing_count, first_missing),
            )
        rates = map_unique(self._read_column(RATE), _parse_decimal, "float64")
        counts = self._document_numbers.map(rows.groupby("document_number").word.count()).fillna(0)
        # The rate has one decimal, which does not determine the count of a longer document.
        is_changed = ((rates * word_counts / 1000 - counts).abs() > 0.5) & (word_counts < 10_000)
        if changed_count := self._document_numbers[is_changed].nunique():
            message = "%s: in %d document(s) the rows do not match `%s`. Were rows deleted?"
            logger.warning(message, self._path, changed_count, RATE)

    def _read_column(self, key: str, dtype: str = "str") -> pd.Series:
        """Return the column `key` as `dtype`, with NA for an empty cell or an absent column."""
        if dtype == "Int64":
            return self._parse_column(key, _parse_integer, dtype, "a whole number, in digits only")
        if dtype == "float64":
            expected = "a number from -1 to 1 (in some locales, a spreadsheet reads 0.308 as 308)"
            return self._parse_column(key, _parse_score, dtype, expected)
        cells = self._cells.reindex(columns=[key])[key].astype("str").str.strip()
        return cells.mask(cells.isin(["", "NA"]))  # R writes a missing value as NA.

    def _parse_column(
        self, key: str, parse: Callable[[str], object], dtype: str, expected: str
    ) -> pd.Series:
        """Return the column `key` as `dtype`, with each cell converted by `parse`.

        If `parse` returns `None`, raise `MetaphorError` saying that the cell must be `expected`.
        """
        cells = self._read_column(key)
        values = map_unique(cells, parse, dtype)
        if len(invalid := cells[cells.notna() & values.isna() & ~cells.isin(MISSING)]):
            cause = f"`{key}` must be {expected}, not {invalid.iloc[0][:40]!r}"
            raise self._build_error(invalid.index[0], cause)
        return values

    def _reject_rows(self, is_invalid: pd.Series, cause: str) -> None:
        if is_invalid.any():
            raise self._build_error(is_invalid.idxmax(), cause)

    def _build_error(self, index: int, cause: str) -> MetaphorError:
        return MetaphorError(f"{self._path}, line {self._line_numbers[index]}: {cause}.")


def _unescape_cells(cells: pd.Series) -> pd.Series:
    return map_unique(cells, unescape_cell) if cells.str.startswith("'").any() else cells


def _parse_integer(cell: str) -> int | None:
    """Return the number in a `cell` such as `1200`, `1200.0` or `1,200`. `1.000` is ambiguous."""
    if re.fullmatch(r"[1-9]\d{0,2}(?:[,.\s']\d{3}){1,2}(?<![,.]000)", cell):
        return int(re.sub(r"\D", "", cell))
    return int(match[1]) if (match := re.fullmatch(r"(\d{1,9})(?:[.,]00?)?", cell)) else None


def _parse_decimal(cell: str) -> float:
    return float(pd.to_numeric(cell.replace(",", ".").replace("−", "-"), errors="coerce"))


def _parse_score(cell: str) -> float | None:
    return score if abs(score := _parse_decimal(cell)) <= 1 else None


def _get_sentence_keys(rows: pd.DataFrame) -> list[pd.Series]:
    return [rows.document_number, rows.sentence_start.fillna(-1)]


def _find_reviewed_rows(rows: pd.DataFrame) -> pd.Series:
    """Return a mask of the `rows` that count as reviewed.

    A row is reviewed if it has a verdict or an edited word, or its sentence's row has a verdict. A
    run of up to `_MAX_BLANK_RUN_LENGTH` other rows is reviewed if a reviewed row follows it.
    However, if most verdicts on tagged words are `yes`, a blank verdict does not imply acceptance,
    so a run that has a tagged word is unreviewed.
    """
    has_verdict, is_tagged = rows.verdict.notna(), rows.word.notna() & ~rows.is_edited
    sentence_keys = _get_sentence_keys(rows)
    is_confirmed = (has_verdict & rows.start.isna()).groupby(sentence_keys).transform("any")
    has_input = has_verdict | rows.is_edited | is_confirmed
    runs = has_input.cumsum().where(~has_input)
    is_implied = (runs < has_input.sum()) & (runs.map(runs.value_counts()) <= _MAX_BLANK_RUN_LENGTH)
    if (rows.verdict[is_tagged & has_verdict] == "yes").mean() > 0.5:
        is_implied &= ~runs.isin(runs[is_tagged])
    return has_input | is_implied


def _iter_changed_words(
    rows: pd.DataFrame, key: str, prefix: str
) -> Iterator[tuple[dict[str, Any], Span | None]]:
    """Yield the `rows` whose cell `key` is not at the offsets `{prefix}start` and `{prefix}end`.

    Each item is `(row, span)`. `span` is the word's actual position in the sentence, or `None` if a
    reviewer retyped the word.
    """
    rows = rows.dropna(subset="sentence_start")
    offsets = rows[[f"{prefix}start", f"{prefix}end"]].sub(rows.sentence_start, axis=0).fillna(-1)
    cells = pd.concat([rows[key].fillna(""), rows.sentence, offsets], axis=1).reset_index()
    spans = {
        index: _find_original_span(word, sentence, start, end)
        for index, word, sentence, start, end in cells.to_numpy().tolist()
        if start < 0 or sentence[start:end] != word
    }
    for row in rows.loc[list(spans)].reset_index().to_dict("records"):
        yield row, spans[row["index"]]


def _contains_row_start(span: Span, row: dict[str, Any]) -> bool:
    """Return whether `span`, which is relative to the sentence, contains the `start` of `row`."""
    return row["start"] is not None and span[0] <= row["start"] - row["sentence_start"] < span[1]


def _find_original_span(word: str, sentence: str, start: int, end: int) -> Span | None:
    """Return the span of `word` near `start:end` in `sentence`, or `None` if it was retyped."""
    if not word or end < 0:
        return None
    # An editor may change line ends and accents, write `??` for an emoji, or read `3-4` as a date.
    max_shift, max_growth = (len(_UNSTABLE_CHARACTER.findall(text)) for text in (sentence, word))
    for span in sorted(find_word_spans(word, sentence), key=lambda span: abs(span[0] - start)):
        length_change = span[1] - span[0] - (end - start)
        if abs(span[0] - start) <= max_shift + 1 and abs(length_change) <= max_growth:
            return span
    is_number = re.search(r"\d", word) and re.search(r"\d", sentence[start:end])
    return (start, end) if is_number else None


def find_word_spans(query: str, sentence: str) -> list[Span]:
    """Return the spans of `query` as whole words in `sentence`, ignoring case.

    Brackets select a part of the query: `[in] debt` finds the `in` that precedes `debt`.
    """
    return [match.span(1) for match in _compile_query(query).finditer(sentence)]


@lru_cache(maxsize=50_000)
def _compile_query(query: str) -> re.Pattern[str]:
    bracketed = re.fullmatch(r"([^\[\]]*)\[([^\[\]]+)\]([^\[\]]*)", query)
    before, word, after = (
        re.sub("['’]", "['’]", r"\s+".join(map(re.escape, re.split(r"\s+", part))))
        for part in (bracketed.groups() if bracketed else ("", query, ""))
    )
    is_clitic = re.match(r"\[?n?['’]", query, re.IGNORECASE)
    opening = "" if is_clitic else f"(?<!{_LETTER})(?<!{_LETTER}-)"
    closing = f"(?:(?!-?{_LETTER})|(?=n['’]t))"
    return re.compile(f"{opening}{before}({word})(?={after}{closing})", re.IGNORECASE)
