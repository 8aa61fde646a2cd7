"""Normalize the values of fields and columns, parse them as times, and match them to patterns."""

import logging
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

import pandas as pd

from metaphor_models.domains.groups import get_canonical_label
from metaphor_models.domains.phrase import ROLES
from metaphor_models.text.typography import normalize_spelling
from metaphor_tasks.data.files.rows import MISSING
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

UNKNOWN = "(unknown)"
GROUP_FIELDS = ("source_group", "target_group")
FIELDS = ("word", "lemma", "pos", "topic", *ROLES, *GROUP_FIELDS, "mapping")
"""The properties of a metaphor by which it can be counted and selected."""

# What pandas and spreadsheets append to a year and to a date.
_PADDING = re.compile(r"^(-?\d+)[.,]00?$|^(\d{4}-\d\d-\d\d)[ T]00:00(?::00)?$")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[Ee][-+]?\d+)?")
_YEAR = re.compile(r"(?<!\d)([12]\d{3})(?:\d{4})?(?!\d)")
_DECADE_SUFFIX = re.compile(r"(?<=^\d{3}0)['’]?s$")
_DOTTED_DATE = re.compile(r"^(\d\d?)\.(\d\d?)\.(\d{4})")
_AMBIGUOUS_TIME = re.compile(r"(?:(?:0?\d|1[0-2])[-/]){2}\d|\d+\.\d+$")  # 01/02/2024 or 1999.5


@lru_cache(maxsize=100_000)
def normalize_word(word: str) -> str:
    """Return `word` in lower case, with straight apostrophes and no line-end hyphenation."""
    return " ".join(normalize_spelling(word).lower().replace("’", "'").split())


def normalize_cell(cell: str) -> str:
    """Return `cell` with single spaces, no trailing `.0` or `00:00`, and `""` if it is missing."""
    text = " ".join(cell.split())
    return "" if text in MISSING else _PADDING.sub(r"\1\2", text)


def map_unique(
    values: pd.Series, convert: Callable[[str], object], dtype: str = "str"
) -> pd.Series:
    """Return `convert` applied to `values`, as `dtype`. It runs once per distinct non-NA value."""
    codes, unique_values = pd.factorize(values)
    results = pd.array([convert(value) for value in unique_values.tolist()], dtype)
    return pd.Series(results.take(codes, allow_fill=True), values.index)


def merge_case_variants(values: pd.Series) -> pd.Series:
    """Return `values` with each in the letter case of its first occurrence, or `UNKNOWN` if ''."""
    spellings = {"": UNKNOWN}
    unified = map_unique(values, lambda value: spellings.setdefault(normalize_word(value), value))
    return unified.fillna(UNKNOWN)


def get_field_values(metaphors: pd.DataFrame, field: str) -> pd.Series:
    """Return the normalized `field` (one of `FIELDS`) of each of `metaphors`, or `UNKNOWN`."""
    if field == "mapping":
        values = metaphors.target.str.upper() + " is " + metaphors.source.str.upper()
    elif field == "topic":
        values = map_unique(metaphors.topic_lemma.fillna(metaphors.topic), normalize_word)
    elif field in ("word", "lemma"):  # The word form substitutes for a missing lemma.
        values = map_unique(metaphors[field].fillna(metaphors.word), normalize_word)
    else:
        values = merge_case_variants(metaphors[field])
    return values.fillna(UNKNOWN)


@lru_cache(maxsize=500_000)
def parse_time(value: str) -> tuple[int, ...]:
    """Return `(year, month, day)` or a prefix of it, or `()` if `value` is invalid or ambiguous."""
    if not (year := _YEAR.search(value)) or _AMBIGUOUS_TIME.match(value):
        return ()
    try:
        period = pd.Period(_DECADE_SUFFIX.sub("", _DOTTED_DATE.sub(r"\3-\2-\1", value)))
    except ValueError, OverflowError:
        return ()
    precision = {"Y": 1, "Q": 2, "M": 2}.get(period.freqstr[0], 3)
    parts = (period.year, period.month, period.day)
    return parts[:precision] if period.year == int(year[1]) else ()


def parse_sort_keys(values: Collection[str]) -> dict[str, tuple[float, ...]]:
    """Map each of `values` to a sort key: `(number,)` for a number, or else its `parse_time`.

    If every number is also a valid time, such as a year, the numbers get their `parse_time` too.
    """
    numbers = {value: (float(value),) for value in values if _NUMBER.fullmatch(value)}
    if all(map(parse_time, numbers)):
        numbers = {}
    return {value: numbers.get(value) or parse_time(value) for value in values}


def format_period(time: str, period: str) -> str:
    """Return the name of the period that contains `time`, such as `1960-1969`.

    `period` is `month`, `year`, `decade`, a number of years, or the comma-separated years in which
    periods start. Raise `MetaphorError` for any other `period`, or for `month` if `time` has no
    month.
    """
    period = {"year": "1", "decade": "10"}.get(period.lower(), period.lower())
    year, *month_and_day = parse_time(time)
    if period == "month" and month_and_day:
        return f"{year}-{month_and_day[0]:02}"
    if re.fullmatch(r"[1-9]\d{0,2}", period):
        starts: Sequence[int] = range(0, 10_000, int(period))
    elif re.fullmatch(r"\d{4}(?:, ?\d{4})*", period):
        starts = sorted(map(int, period.split(",")))
    else:
        raise MetaphorError(
            "--period takes `month` (for dates), `year`, a number of years such as 20, or the "
            f"years in which periods start, such as 1945,1990. Got {period!r} for {time!r}."
        )
    if (index := bisect_right(starts, year)) in (0, len(starts)):
        return f"from {starts[-1]}" if index else f"before {starts[0]}"
    start, end = starts[index - 1], starts[index] - 1
    return str(start) if start == end else f"{start}-{end}"


def find_matches(pattern: str, values: Collection[str]) -> list[str]:
    """Return the `values` that match `pattern`, ignoring case.

    `pattern` is a value, a wildcard with `*` and `?`, or a range such as `1945..1990` or `..1990`.
    An empty pattern matches `UNKNOWN`.
    """
    pattern = normalize_word(_PADDING.sub(r"\1\2", pattern.strip()))
    if pattern in ("", UNKNOWN):
        return [UNKNOWN]
    values = [value for value in values if value != UNKNOWN]
    limits = [limit.strip() for limit in pattern.split("..")]
    if len(limits) != 2 or not any(limits) or not all(parse_sort_keys({*limits} - {""}).values()):
        wildcard = pattern.replace("[", "[[]")
        return [value for value in values if fnmatchcase(normalize_word(value), wildcard)]
    keys = parse_sort_keys([*values, *limits])
    if invalid_values := [value for value in values if not keys[value]]:
        message = "%d value(s), such as %.40r, are in no range. Write numbers, or 1961-01-20."
        logger.warning(message, len(invalid_values), min(invalid_values))
    low, high = (keys[limit] for limit in limits)
    values = [value for value in values if keys[value] and low <= keys[value]]
    return [value for value in values if keys[value][: len(high)] <= high]


def match_patterns(
    values: pd.Series, patterns: Iterable[str], message: str, labels: Collection[str] = ()
) -> pd.Series:
    """Return a mask of the `values` that match any of `patterns`, as in `find_matches`.

    `labels` optionally lists the valid values. A pattern that matches no value and no label raises
    `MetaphorError` if there are `labels`, and otherwise logs a warning. Both start with `message`.
    """
    candidates, matching_values = {*labels, *values.unique().tolist()}, set[str]()
    for pattern in patterns:
        matching_values.update(matches := find_matches(pattern, candidates))
        if not matches:
            spellings = {normalize_word(value): value for value in sorted(candidates)}
            closest = get_close_matches(normalize_word(pattern), spellings, n=1, cutoff=0.7)
            hint = f" Did you mean `{spellings[closest[0]]}`?" if closest else ""
            if labels:
                raise MetaphorError(f"{message} `{pattern}`.{hint}")
            logger.warning("%s `%s`.%s", message, pattern, hint)
    return values.isin(matching_values)


def match_field(
    metaphors: pd.DataFrame, field: str, patterns: list[str], labels: Collection[str] = ()
) -> pd.Series:
    """Return a mask of the `metaphors` whose `field` matches any of `patterns`.

    A pattern may also name a topic's word form, or a synonym of a domain label. If `labels` lists
    the valid values, raise `MetaphorError` for a pattern that matches no label and no value.
    """
    values = get_field_values(metaphors, field)
    if field == "topic":
        values = pd.concat([values, metaphors.topic.dropna()])
    elif field in ROLES:
        names = values.unique().tolist()
        patterns = [
            pattern if find_matches(pattern, names) else get_canonical_label(field, pattern)
            for pattern in patterns
        ]
    mask = match_patterns(values, patterns, f"No metaphor has the {field}", labels)
    return mask.groupby(level=0, sort=False).any()
