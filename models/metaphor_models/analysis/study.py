"""Count metaphors by fields and columns, compare groups of documents, and fit trends."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from metaphor_metrics import frequencies
from metaphor_metrics.significance import ALPHA, apply_holm_correction
from metaphor_models.analysis import values
from metaphor_models.analysis.user_tables import find_column
from metaphor_models.analysis.values import UNKNOWN
from metaphor_models.text.grammar import is_content_word
from metaphor_tasks.data.files.rows import normalize_column_name
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from metaphor_models.analysis.tags import Tags

logger = logging.getLogger(__name__)

RATE, REST = "per_1000_words", "the rest"

_CLUSTER_COLUMNS = ("speaker", "author", "writer", "president", "user", "username", "participant")
_MEASURES = ["metaphors", RATE, "documents", "words"]
_SUMS = ["metaphors", "words", "metaphors_squared", "words_squared", "products"]
_MAX_GROUP_COUNT = 50
_MIN_YEARS_FOR_DECADES = 30
_DATE_LIKE = re.compile(r"\d+[-/.]\w+[-/.]\d+|[A-Za-z]+ (?:\d\d?, )?\d{4}")


@dataclass
class Study:
    """The counts and tests for one question about a corpus.

    Args:
        tags: The corpus.
        by: One or two fields or columns to count by. The default is `lemma`.
        compare: The column whose groups are compared.
        period: How to divide the time column, as for `format_period`.
        cluster_by: The column whose values are the independent units of the tests and intervals.
            The default is a column such as `speaker` or `author`, or else `document`.
        min_count: The minimum number of metaphors that a row or a trend needs to be tested.

    Attributes:
        keys: The internal names of `by` (`first` and `second`), in display order. Tables use these,
            so that a user's column names cannot collide with those of the results.
        names: By key, the name that the user gave.
        fields: By key, the metaphor field. Keys of document columns are in `column_keys` instead.
        times: By period, its mean year. Empty unless the first key is a time column.
        groups: The values of the column `compare`, or `["all"]` without `compare`.

    Raises:
        MetaphorError: If `by` has a duplicate or over two names, a column is missing, `period` has
            no time column, or the corpus has no words. Also if `compare` does not have 2 to 50
            values, or is given while `by` has that column or `document`.
    """

    tags: Tags
    by: Sequence[str]
    compare: str | None = None
    period: str | int | None = None
    cluster_by: str | None = None
    min_count: int = 10

    def __post_init__(self) -> None:
        tags, by_names = self.tags, set(map(normalize_column_name, self.by))
        if len(self.by) > min(2, len(by_names)):
            raise MetaphorError("Give --by once, or twice with different names for a cross-table.")
        if not tags.documents.words.any():
            raise MetaphorError("No document has words to count, or none matches --where.")
        self.names = dict(zip(("first", "second"), self.by or ["lemma"], strict=False))
        fields = {key: tags.resolve_field(name) for key, name in self.names.items()}
        self.fields = {key: field for key, field in fields.items() if field}
        self.column_keys = [key for key in self.names if key not in self.fields]
        columns = {key: normalize_column_name(self.names[key]) for key in self.column_keys}
        if self.compare:
            if {"document", normalize_column_name(self.compare)} & {*columns.values()}:
                raise MetaphorError("No value of --by is in two groups, so choose another --by.")
            columns["group"] = normalize_column_name(self.compare)
        self._build_documents(columns)
        self._build_metaphors()

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Each combination of values of `keys`, in display order, with its `total` metaphors."""
        labels = (self.metaphors if self.fields else self.documents)[self.keys].drop_duplicates()
        totals = self.metaphors.groupby(self.keys).size().reset_index(name="total")
        labels = labels.merge(totals, how="left").fillna({"total": 0})
        is_complete, first = labels[self.keys].ne(UNKNOWN).all(axis=1), labels[self.keys[0]]
        is_word_list = self.keys == ["first"] and "lemma" not in self.metaphors
        labels = labels.assign(
            is_complete=is_complete,
            is_content=first.map(is_content_word).astype(bool) if is_word_list else True,
            position=first.map(self._positions).where(is_complete).fillna(0),
        )
        order = ["is_complete", "is_content", "position", "total", *self.keys]
        ascending = [name == "position" or name in self.keys for name in order]
        return labels.sort_values(order, ascending=ascending, ignore_index=True)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The counts for each row of `labels` in each group, indexed like `labels`."""
        return self._add_counts(pd.concat(self.labels.assign(group=name) for name in self.groups))

    @property
    def counts(self) -> pd.DataFrame:
        """The counts, rates and 95% intervals for each value of `by`, by group if `compare`."""
        columns = [*(["group"] if self.compare else []), *_MEASURES, "low", "high", "lemmas"]
        return self._select_columns(self.table[self.table.words > 0], columns)

    def rank_values(self, key: str) -> list[str]:
        """Return the known values of `key` by descending count.

        If `key` is the first of `keys` and has times or numbers, they are in ascending order.
        """
        counts = self.labels[self.labels.is_complete].groupby(key).total.sum()
        ranked = list(counts.sort_values(ascending=False, kind="stable").index)
        if key != self.keys[0]:
            return ranked
        return list(self.times) or sorted(ranked, key=lambda value: self._positions.get(value, 0))

    def count_cells(self, *key_values: Sequence[str]) -> pd.DataFrame:
        """Return a row of counts and rates for each group and each combination of `key_values`.

        `key_values[i]` lists values of `self.keys[i]`. If it is empty, there is a row per group.
        """
        keys = [*self.keys[: len(key_values)], "group"]
        cells = pd.MultiIndex.from_product([*key_values, self.groups], names=keys)
        return self._add_counts(cells.to_frame(index=False).astype("str"))

    def cross_tabulate(
        self, row_count: int | None = None, column_count: int | None = None, measure: str = RATE
    ) -> pd.DataFrame:
        """Return a cross-table of `measure`, such as `metaphors`, by the two `keys`.

        It has up to `row_count` values of the first key, and `column_count` values of the second.
        """
        firsts, seconds = map(self.rank_values, self.keys)
        firsts, seconds = firsts[:row_count], seconds[:column_count]
        cells = self.count_cells(firsts, seconds).set_index([self.keys[0], "group", self.keys[1]])
        index = pd.MultiIndex.from_product([firsts, self.groups], names=[self.by[0], self.compare])
        table = cells[measure].unstack().reindex(index, columns=pd.Index(seconds, name=self.by[1]))
        return table.dropna(how="all") if self.compare else table.droplevel(1)

    @cached_property
    def rate_differences(self) -> pd.DataFrame:
        """Each group's rate per 1,000 words minus the rate of its comparison group, `versus`."""
        word_counts = self.documents.groupby(["group", "unit"]).words.sum()
        return self._compare_ratios(self.metaphors, word_counts)

    @cached_property
    def keyness(self) -> pd.DataFrame:
        """The tests of whether the rate of each row of `labels` differs between groups.

        Each group is tested against the group in its column `versus`. Its rows are sorted by
        p-value, or by time if the study counts by time and by no field.
        """
        tables = []
        order = {} if self.times and not self.fields else {"p": True, "log_likelihood": False}
        for group, versus in self.rate_differences.versus.items():
            table, others = (self.table[self.table.group == name] for name in (group, versus))
            if self.groups[2:]:
                others = self._add_counts(self.labels.assign(group=REST), excluded_group=group)
            is_comparable = table.is_complete & (table.words > 0) & (others.words > 0)
            sums = np.stack([side.loc[is_comparable, _SUMS] for side in (table, others)], axis=1)
            tests = pd.DataFrame(frequencies.compute_keyness(sums), table.index[is_comparable])
            table = table.join([tests, others.add_prefix("versus_")]).assign(versus=versus)
            table["p"] = table.p.where(table.total >= self.min_count)
            tables.append(table.sort_values(list(order), ascending=list(order.values())))
        sizes = self.metaphors.groupby(["group", "unit"]).size()
        if self._compare_ratios(self.metaphors.query("is_unknown"), sizes).p_holm.min() < ALPHA:
            logger.warning(
                "The groups differ in the share of metaphors with no %s. That alone lowers every "
                "rate of the group that has more of them.",
                " or ".join(self.fields.values()),
            )
        return _add_holm_p(pd.concat(tables))

    @property
    def comparisons(self) -> pd.DataFrame:
        """The counts and the tests of `keyness`, with the user's column names."""
        sides = ["group", *_MEASURES, "versus", *(f"versus_{name}" for name in _MEASURES)]
        tests = ["log_likelihood", "log_ratio", "p", "p_holm", "lemmas", "versus_lemmas"]
        return self._select_columns(self.keyness, sides + tests)

    @cached_property
    def trends(self) -> pd.DataFrame:
        """The slope of metaphors per 1,000 words over time, by group and by value of `keys[1]`.

        The column `change` is the slope per decade or per year, as the column `time_unit` says.
        """
        key, records = [*self.keys, "all"][1], []
        lines = self.rank_values(key) if self.keys[1:] else ["all"]
        metaphors = self.metaphors.dropna(subset="time")
        line_indices = metaphors.groupby(["group", key]).indices
        for group in self.groups:
            dated = self.documents[self.documents.group == group].dropna(subset="time")
            for line in lines:
                documents = dated if key in self.fields else dated[dated[key] == line]
                indices = line_indices.get((group, line), [])
                record = {"group": group, "line": line, "metaphors": len(indices)}
                if len(indices) >= self.min_count:
                    counts = metaphors.document_number.iloc[indices].value_counts()
                    counts = counts.reindex(documents.document_number, fill_value=0)
                    rows = np.column_stack([counts, documents[["words", "time", "unit"]]])
                    record |= vars(frequencies.fit_rate_trend(rows))
                if len(documents):
                    records.append(record)
        is_long = np.ptp(list(self.times.values())) >= _MIN_YEARS_FOR_DECADES
        columns = ["group", "line", "metaphors", "value", "low", "high", "p"]
        trends = _scale_tests(pd.DataFrame(records, columns=columns), 10_000 if is_long else 1000)
        trends["time_unit"] = "decade" if is_long else "year"
        return trends.rename(columns={"value": "change"})

    @cached_property
    def _positions(self) -> dict[str, float]:
        """The numeric sort key of each value of `keys[0]`, if they are all times or numbers."""
        if self.times or self.keys[0] in self.fields or self.by[0] == "document":
            return self.times
        keys = values.parse_sort_keys({*self.documents[self.keys[0]]} - {UNKNOWN})
        return {value: key[0] for value, key in keys.items()} if all(keys.values()) else {}

    def _build_documents(self, columns: dict[str, str]) -> None:
        """Build `documents` with the user's `columns`, and derive times, units and groups."""
        cells = {key: self.tags.get_column(name) for key, name in columns.items()}
        documents = self.tags.documents[["document_number", "words"]]
        self.documents = documents.assign(all="all", group="all", time=np.nan).assign(**cells)
        time_key = self._convert_times(columns)
        self.keys = sorted(self.names, key=lambda key: key != time_key)
        self.by = [self.names[key] for key in self.keys]
        self.unit = self._assign_units(list(columns.values()))
        self.groups = self._select_groups(time_key == "group") if self.compare else ["all"]
        self.times: dict[str, float] = {}
        if time_key in self.keys:
            self.times = dict(self.documents.groupby(time_key).time.mean().dropna().sort_values())

    def _build_metaphors(self) -> None:
        """Set `metaphors` to a table of each metaphor's `fields`, lemma and document columns."""
        examples = {} if {"word", "lemma"} & set(self.fields.values()) else {"lemma": "lemma"}
        metaphors = self.tags.metaphors[["document_number"]]
        for key, name in (self.fields | examples).items():
            metaphors[key] = values.get_field_values(self.tags.metaphors, name)
        self.metaphors = metaphors.merge(self.documents, on="document_number")
        self.metaphors["is_unknown"] = self.metaphors[list(self.fields)].eq(UNKNOWN).any(axis=1)

    def _convert_times(self, columns: dict[str, str]) -> str | None:
        """Set `documents.time` from the first of `columns` with years or dates, and return its key.

        With `period`, that column's values become period names. If there is no such column, return
        `None`, or raise `MetaphorError` if `period` is set.
        """
        for key, name in columns.items():
            cells = self.documents[key].mask(self.documents[key] == UNKNOWN)
            is_candidate = name != "document" and (self.period or key != "group")
            if is_candidate and _is_time_column(name, cells.dropna().unique().tolist()):
                self.documents["time"] = values.map_unique(cells, _convert_to_years, "float64")
                if self.period:
                    format_period = partial(values.format_period, period=str(self.period))
                    self.documents[key] = values.map_unique(cells, format_period).fillna(UNKNOWN)
                return key
        if self.period:
            examples = [
                f"`{name}` has {min(self.documents[key], key=_is_time_or_unknown)!r}."
                for key, name in columns.items()
            ]
            message = "--period needs a column of years or dates, in --by or --compare."
            raise MetaphorError(" ".join([message, *examples]))
        return None

    def _assign_units(self, counted_names: list[str]) -> str:
        """Set `documents.unit` to a cluster id, and return the name of the clustering column.

        That is `cluster_by`, or else the first of `_CLUSTER_COLUMNS` with several values, or else
        `document`. The search of `_CLUSTER_COLUMNS` stops at a name in `counted_names`.
        """
        tags, default = self.tags, "document"
        for name in takewhile(lambda name: name not in counted_names, _CLUSTER_COLUMNS):
            if find_column(tags.documents, name) and len({*tags.get_column(name)} - {UNKNOWN}) > 1:
                default = name
                break
        unit = self.cluster_by or default
        self.documents["unit"] = -self.documents.document_number
        if normalize_column_name(unit) != "document":  # A document with no value is its own unit.
            clusters = tags.get_column(unit)
            self.documents.loc[clusters != UNKNOWN, "unit"] = clusters.groupby(clusters).ngroup()
        return unit

    def _select_groups(self, is_time: bool) -> list[str]:
        """Drop ungrouped documents, and return the group names, in time order if `is_time`."""
        is_grouped = (self.documents.group != UNKNOWN) & (self.documents.words > 0)
        if count := (~is_grouped).sum():
            logger.warning("Left out %d document(s) with no `%s` or no words.", count, self.compare)
        self.documents = self.documents[is_grouped]
        times = self.documents.groupby("group").time.mean()
        if not 2 <= len(times) <= _MAX_GROUP_COUNT:
            expected = f"2 to {_MAX_GROUP_COUNT} values of `{self.compare}`"
            raise MetaphorError(f"A comparison needs {expected}, and it has {len(times)}.")
        return list((times.sort_values() if is_time else times).index)

    def _add_counts(self, rows: pd.DataFrame, excluded_group: str | None = None) -> pd.DataFrame:
        """Return `rows` with their counts, rates, intervals and most frequent lemmas.

        If `excluded_group` is given, all other groups are counted together as the group `REST`.
        """
        documents, metaphors = (
            table[table.group != excluded_group].assign(group=REST) if excluded_group else table
            for table in (self.documents, self.metaphors)
        )
        field_keys = [key for key in self.fields if key in rows]
        column_keys = ["group", *(key for key in self.column_keys if key in rows)]
        counts = reference = _sum_units(documents, metaphors, rows, column_keys, field_keys)
        if column_keys[1:]:
            reference = _sum_units(documents, metaphors, rows, ["group"], field_keys)
        with np.errstate(divide="ignore", invalid="ignore"):  # A row may have no words.
            limits = frequencies.compute_rate_intervals(counts[_SUMS], reference[_SUMS])
        counts[["low", "high"]] = np.where(counts[["words"]] > 0, 1000 * limits, np.nan)
        counts[RATE] = 1000 * counts.metaphors / counts.words
        if "lemma" not in metaphors or metaphors.empty:
            return counts.assign(lemmas="")
        keys = [*column_keys, *field_keys]
        shares = metaphors.groupby(keys).lemma.value_counts(normalize=True).sort_index()
        shares = shares.sort_values(ascending=False, kind="stable").groupby(keys).head(3)
        texts = shares.index.get_level_values("lemma") + shares.map(" {:.0%}, ".format)
        lemmas = texts.groupby(keys).sum().str.removesuffix(", ").rename("lemmas")
        return counts.join(lemmas, on=keys).fillna({"lemmas": ""})

    def _compare_ratios(self, metaphors: pd.DataFrame, sizes: pd.Series) -> pd.DataFrame:
        """Return a test of each group's rate against the rate of the other groups combined.

        A rate is the number of `metaphors` per 1,000 of `sizes`, a series indexed by group and
        unit.
        """
        counts = metaphors.groupby(["group", "unit"]).size()
        ratios, tests = pd.DataFrame({"count": counts, "size": sizes}).fillna(0), {}
        for group in self.groups if self.groups[2:] else self.groups[:1]:
            is_member = ratios.index.get_level_values("group") == group
            sides = (ratios[mask].groupby("unit").sum() for mask in (is_member, ~is_member))
            tests[group] = vars(frequencies.compare_rates(*sides))
        versus = REST if self.groups[2:] else self.groups[1]
        return _scale_tests(pd.DataFrame(tests).T, 1000).assign(versus=versus)

    def _select_columns(self, table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
        return table[[*self.keys, *columns]].rename(columns=self.names).reset_index(drop=True)


def _is_time_column(name: str, cells: list[str]) -> bool:
    """Return whether all `cells` are times. Warn about the column `name` if only some are."""
    invalid = [cell for cell in cells if not values.parse_time(cell)]
    if invalid and (len(invalid) < len(cells) / 2 or any(map(_DATE_LIKE.match, invalid))):
        message = "`%s` is not read as time, because of %.40r. Write years, or dates as 1961-01-20."
        logger.warning(message, name, min(invalid))
    return bool(cells) and not invalid


def _is_time_or_unknown(cell: str) -> bool:
    return cell == UNKNOWN or bool(values.parse_time(cell))


def _convert_to_years(time: str) -> float:
    year, month, day = (*values.parse_time(time), 1, 1)[:3]
    return year + (month - 1) / 12 + (day - 1) / 372


def _sum_units(
    documents: pd.DataFrame,
    metaphors: pd.DataFrame,
    rows: pd.DataFrame,
    column_keys: list[str],
    field_keys: list[str],
) -> pd.DataFrame:
    """Return `rows` with the sums over units that `_SUMS` names, and a count of `documents`.

    A row selects `documents` by `column_keys`, and their `metaphors` by `field_keys`. If there are
    `field_keys`, the document count includes only documents that have a matching metaphor.
    """
    keys, unit_keys = [*column_keys, *field_keys], [*column_keys, "unit"]
    units = documents.groupby(unit_keys).words.agg(words="sum", documents="size")
    sizes = units.assign(words_squared=units.words**2).groupby(column_keys).sum()
    uses = metaphors.groupby([*keys, "unit"], sort=False).document_number
    uses = uses.agg(metaphors="size", documents="nunique").reset_index()
    uses["metaphors_squared"] = uses.metaphors**2
    uses["products"] = uses.metaphors * uses.join(units.words, on=unit_keys).words
    sums = uses.drop(columns="unit").groupby(keys, sort=False).sum()
    del (sizes if field_keys else sums)["documents"]
    table = rows.merge(sums.reset_index(), how="left").set_axis(rows.index)
    table = table.join(sizes, on=column_keys)
    return table.fillna(0).astype(dict.fromkeys([*sums, *sizes], "int64"))


def _scale_tests(tests: pd.DataFrame, scale: float) -> pd.DataFrame:
    """Return `tests` with estimates and intervals multiplied by `scale`, and `p_holm` added.

    A test with an unbounded interval gets NaN for its limits and its p-value.
    """
    tests[["value", "low", "high"]] *= scale
    tests.loc[tests.high == np.inf, ["low", "high", "p"]] = np.nan
    return _add_holm_p(tests)


def _add_holm_p(tests: pd.DataFrame) -> pd.DataFrame:
    p_values, is_tested = np.full(len(tests), np.nan), tests.p.notna()
    p_values[is_tested] = apply_holm_correction(tests.p[is_tested].tolist())
    return tests.assign(p_holm=p_values)
