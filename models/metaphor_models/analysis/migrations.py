"""Fill in, at load, the fields that older versions of the tagging output lack."""

import logging
from collections import Counter
from functools import partial
from pathlib import Path

import pandas as pd

from metaphor_models.analysis.tag_tables import find_word_spans
from metaphor_models.analysis.values import map_unique
from metaphor_models.domains.groups import get_canonical_label, get_group, infer_group
from metaphor_models.domains.phrase import ROLES

logger = logging.getLogger(__name__)

_FIRST_VERSION_WITH_GROUPS = 4
_MIN_GROUP_CONFIDENCE = 0.5


def migrate_rows(path: Path, documents: pd.DataFrame, rows: pd.DataFrame) -> None:
    """Merge synonymous labels in `rows`, and add domain groups and sentence offsets, in place.

    `documents` has the version and the signature of each document in the file at `path`. Only the
    labels of the domain model `general` are merged, and user-defined labels get no group.
    """
    documents = documents.set_index("document_number")
    is_old = rows.document_number.map(documents.version < _FIRST_VERSION_WITH_GROUPS)
    is_general = rows.document_number.map(~documents.signature.str.contains("domains:(?!general@)"))
    for role in ROLES:
        is_standard = rows.document_number.map(~documents.signature.str.contains(f"{role}s:"))
        labels, group = rows[role].where(is_standard), f"{role}_group"
        rows.update({role: map_unique(labels[is_general], partial(get_canonical_label, role))})
        # A label always determines its group, because a reviewer may have replaced the label.
        rows[group] = rows[group].where(labels.isna(), map_unique(labels, partial(get_group, role)))
        guesses = rows[f"{role}s"][is_standard & is_old & labels.isna()].dropna()
        groups = [_infer_stored_group(role, cell) for cell in guesses.tolist()]
        rows.update(pd.DataFrame(groups, guesses.index, [group, f"{group}_confidence"]))
    _add_sentence_starts(path, documents.text.dropna(), rows)


def _infer_stored_group(role: str, cell: str) -> tuple[str | None, float | None]:
    """Return the `role` group and its confidence for a `cell` such as `War 0.41; Struggle 0.3`."""
    pairs = (guess.rpartition(" ") for guess in cell.split("; "))
    guesses = [(label, float(number)) for label, _, number in pairs if get_group(role, label)]
    return infer_group(role, guesses, _MIN_GROUP_CONFIDENCE) or (None, None)


def _add_sentence_starts(path: Path, texts: pd.Series, rows: pd.DataFrame) -> None:
    """Fill in the missing `sentence_start` of `rows` in place. Output version 1 lacks it.

    A sentence is searched for in its document's entry in `texts`, or else located from its word's
    offset. Ambiguous rows become unreviewed, with a warning that names `path`.
    """
    candidates = {}
    for row in rows[rows.sentence_start.isna()].itertuples():
        if text := texts.get(row.document_number):
            starts = [text.find(row.sentence, max(0, row.end - len(row.sentence)))]
        else:
            starts = [row.start - start for start, _ in find_word_spans(row.word, row.sentence)]
        candidates[row.Index] = [(row.document_number, row.sentence, s) for s in starts if s >= 0]
    # Where a word occurs twice, the offset that most words of the sentence imply is the right one.
    votes = Counter(candidate for options in candidates.values() for candidate in options)
    best_starts = {}
    for index, options in candidates.items():
        most_votes = max((votes[option] for option in options), default=0)
        best_starts[index] = [option[-1] for option in options if votes[option] == most_votes]
    rows.loc[list(candidates), "sentence_start"] = [max([0, *s]) for s in best_starts.values()]
    if ambiguous := [index for index, starts in best_starts.items() if len(starts) != 1]:
        rows.loc[ambiguous, "is_reviewed"] = False
        logger.warning(
            "%s: for %d word(s), this older CSV does not say which occurrence in the sentence is "
            "meant. A concordance shows the first, and training skips the sentence.",
            *(path, len(ambiguous)),
        )
