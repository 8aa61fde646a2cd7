"""Apply a user's own tables to the tags: metadata about the documents, and a codebook of rules."""

import logging
import re
import reprlib
from pathlib import Path

import pandas as pd

from metaphor_models.analysis.tag_files import escape_column_name
from metaphor_models.analysis.values import FIELDS, match_field, normalize_cell, normalize_word
from metaphor_models.domains.groups import get_canonical_label, get_group
from metaphor_models.domains.phrase import ROLES
from metaphor_models.readers.corpus import SUFFIXES
from metaphor_tasks.data.files.formatting import unescape_cell
from metaphor_tasks.data.files.rows import Row, normalize_column_name
from metaphor_tasks.data.files.tables import read_dataframe, read_table
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

_CONDITIONS = (*FIELDS, "document")
_ALIASES = {"source_domain": "source", "target_domain": "target", "part_of_speech": "pos"}
_IGNORED_COLUMN = re.compile(r"action$|value$|note|comment|remark|reason|column_\d|unnamed")
_WRITABLE_FIELDS = ("lemma", "topic", *ROLES, "source_group", "target_group")
_SET_ACTIONS = {f"set_{field}": field for field in _WRITABLE_FIELDS}
_format_list = reprlib.Repr(maxlist=10, maxstring=80).repr


def find_column(table: pd.DataFrame, name: str) -> str | None:
    """Return the column of `table` called `input_{name}` or `name`, ignoring case, or `None`."""
    key, columns = normalize_column_name(name), {normalize_column_name(c): c for c in table}
    return columns.get(f"input_{key}") or columns.get(key)


def join_metadata(documents: pd.DataFrame, path: Path, key: str) -> pd.DataFrame:
    """Return `documents` with the columns of the table at `path` added or replaced.

    The table's column `key` is matched with the documents' column of that name, or else with their
    ids. Raise `MetaphorError` if a key is empty or has conflicting rows, or if no row matches.
    """
    table = read_dataframe(path, [key]).map(normalize_cell)
    names = table.pop(find_column(table, key)).map(unescape_cell)
    table = table.assign(**{key: names.map(_normalize_path)}).drop_duplicates()
    if (is_invalid := (table[key] == "") | table[key].duplicated()).any():
        cause = f"`{key}` is empty, or an earlier row has other values for it"
        raise MetaphorError(f"{path}, line {is_invalid.idxmax()}: {cause}.")
    table = table.set_index(key).rename(columns=escape_column_name)

    column = find_column(documents, key)
    is_path = column is None or normalize_column_name(key) in ("document", "folder", "file")
    values = documents["document" if column in (None, "file") else column].astype("str").fillna("")
    matches = pd.Series({cell: _find_key(cell, table.index, is_path) for cell in values.unique()})
    if matches.isna().all():
        raise MetaphorError(
            f"{path}: no row matches a document. Its `{key}` has {_format_list([*names])}, and the "
            f"documents have {_format_list([*matches.index])}."
        )
    is_shared = matches.notna() & matches.duplicated() & is_path
    for problem, cases in {
        "row(s) match no document": names[~names.map(_normalize_path).isin(matches)],
        "document(s) have no row": matches.index[matches.isna()],
        "row(s) match files in several directories": matches[is_shared].unique(),
    }.items():
        if len(cases):
            logger.warning("%s: %d %s: %s.", path, len(cases), problem, _format_list([*cases]))
    added_keys = set(map(normalize_column_name, table))
    replaced_columns = [name for name in documents if normalize_column_name(name) in added_keys]
    added_columns = table.reindex(values.map(matches)).set_axis(documents.index)
    return documents.drop(columns=replaced_columns).join(added_columns)


def _normalize_path(name: str) -> str:
    return normalize_word(name).replace("\\", "/").removeprefix("./")


def _find_key(value: str, keys: pd.Index, is_path: bool) -> str | None:
    """Return the one of `keys` that equals the normalized `value`, or `None`.

    If `is_path`, a key may omit the leading directories and the file suffix of `value`.
    """
    parts = _normalize_path(normalize_cell(value)).split("/")
    for index in range(len(parts) if is_path else 1):
        if (name := "/".join(parts[index:])) in keys:
            return name
        if is_path and name.endswith(SUFFIXES) and (stem := name.rpartition(".")[0]) in keys:
            return stem
    return None


def apply_codebook(path: Path, documents: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """Apply the codebook at `path` to the `rows` of `documents` in place.

    Each rule has an `action`, an optional `value`, and conditions under field names, with `;`
    between alternatives. Return the rules' descriptions. Raise `MetaphorError` if there is no rule,
    or one is invalid.
    """
    document_ids = rows.document_number.map(documents.set_index("document_number").document)
    descriptions = []
    for rule in read_table(path, ["action"]):
        conditions = _read_conditions(rule)
        metaphors = rows.assign(document=document_ids)[rows.word.notna() & (rows.verdict == "yes")]
        index = metaphors.index
        for field, patterns in conditions:
            index = index.intersection(metaphors.index[match_field(metaphors, field, patterns)])
        description, index = _apply_action(rule, {field for field, _ in conditions}, rows, index)
        if index.empty:
            logger.warning(rule.build_error("no metaphor matches this rule, or has a confidence"))
        clauses = " and ".join(f"the {field} was {' or '.join(p)}" for field, p in conditions)
        descriptions.append(f"{description} where {clauses}" if clauses else description)
    if not descriptions:
        raise MetaphorError(f"{path}: there are no rules.")
    return descriptions


def _read_conditions(rule: Row) -> list[tuple[str, list[str]]]:
    """Return the field and patterns of each condition in `rule`. An unknown column is an error."""
    conditions = []
    for column in filter(rule.get_optional_text, rule.cells):
        field = _ALIASES.get(normalize_column_name(column), normalize_column_name(column))
        if field in _CONDITIONS:
            conditions.append((field, [*filter(None, re.split(r"\s*;\s*", rule.text(column)))]))
        elif not _IGNORED_COLUMN.match(field):
            advice = f"Name it {', '.join(_CONDITIONS)}, or `note` if it is a comment"
            raise rule.build_error(f"the column `{column}` is not a condition. {advice}")
    return conditions


def _apply_action(
    rule: Row, condition_fields: set[str], rows: pd.DataFrame, index: pd.Index
) -> tuple[str, pd.Index]:
    """Apply the action of `rule` in place to the `rows` at `index`.

    `condition_fields` are the fields that the rule has conditions on. Return a description of the
    action and the index of the affected rows. Raise `MetaphorError` if the rule is invalid.
    """
    action = normalize_column_name(rule.text("action"))
    if action == "min_confidence":
        if (minimum := rule.parse_number("value")) is None or not 0 <= minimum <= 1:
            raise rule.build_error("`value` must be a confidence from 0 to 1")
        for role in [r for r in ROLES if {r, f"{r}_group"} & condition_fields] or ROLES:
            confidences = rows.loc[index, f"{role}_confidence"]
            group_confidences = rows.loc[index, f"{role}_group_confidence"].fillna(confidences)
            rows.loc[index[confidences < minimum], role] = None
            rows.loc[index[group_confidences < minimum], f"{role}_group"] = None
        index = rows.loc[index].filter(like="confidence").dropna(how="all").index
        return f"domains with a confidence under {minimum:g} were taken as unknown", index
    if action != "exclude" and action not in _SET_ACTIONS:
        actions = f"exclude, {', '.join(_SET_ACTIONS)} or min confidence".replace("set_", "set ")
        raise rule.build_error(f"`action` must be {actions}, not {rule.text('action')[:40]!r}")
    if not condition_fields:
        raise rule.build_error(f"the rule needs a condition, in a column {', '.join(_CONDITIONS)}")
    if action == "exclude":
        rows.loc[index, "verdict"] = "no"
        return "words were left out", index
    if not (value := " ".join(rule.get_optional_text("value").split())):
        raise rule.build_error("give the new label under `value`, or `none`")
    field, label = _SET_ACTIONS[action], None if normalize_word(value) == "none" else value
    if field == "topic":
        rows.loc[index, ["topic_lemma", "topic_start", "topic_end"]] = None
    elif field in ROLES:
        # A renamed or merged domain keeps its confidence, and its group unless `label` has one.
        is_renamed, group = field in condition_fields, label and get_group(field, label)
        if group or not (is_renamed and label):
            rows.loc[index, f"{field}_group"] = group
        if not is_renamed:
            rows.loc[index, [f"{field}_confidence", f"{field}_group_confidence"]] = None
        if label and not (rows[field] == label).any():
            label = get_canonical_label(field, label)
    rows.loc[index, field] = label
    return f"the {field} was set to {value}", index
