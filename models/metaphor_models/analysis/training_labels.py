"""Convert tagged output, or the reviewed part of a review sheet, into training labels."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from metaphor_models.analysis.concordance import SENTENCE_KEYS, split_corpus
from metaphor_models.analysis.tags import Tags, load_tags
from metaphor_models.domains.phrase import ROLES, Phrase
from metaphor_models.text.grammar import is_content_word
from metaphor_models.text.splitting import Sentence, split_words
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)


def read_word_labels(path: Path) -> Iterator[Sentence]:
    """Yield the sentences of the tag file at `path`, with metaphors labelled 1 and other words 0.

    A word has no label if it is punctuation, unsure or unreviewed, or if a filter of `metaphor tag`
    may have omitted it. Raise `MetaphorError` if the file is invalid or has no reviewed row.
    """
    tags, columns = _load_reviewed_tags(path), [*SENTENCE_KEYS, "sentence"]
    if tags.rows[columns].drop_duplicates().duplicated(SENTENCE_KEYS).any():
        raise MetaphorError(f"{path} has two texts for a sentence. Leave `sentence` as it was.")
    documents, signatures = tags.documents.set_index("document_number"), tags.signatures
    if (sentences := split_corpus(tags, tags.documents.dropna(subset="text"))[0]).empty:
        sentences = tags.rows.loc[tags.rows.is_reviewed, columns].drop_duplicates()
    verdict_maps = defaultdict[int, dict[int, str]](dict)
    # Where spans overlap, `yes` sorts last and overwrites the other verdicts.
    for row in tags.rows.dropna(subset="word").sort_values("verdict").itertuples():
        verdict_maps[row.document_number] |= dict.fromkeys(range(row.start, row.end), row.verdict)
    for number, offset, text in sentences.sort_values(SENTENCE_KEYS).to_numpy():
        words, labels, filters = [*split_words(text)], {}, signatures[documents.signature[number]]
        for index, word in enumerate(words):
            verdicts = map(verdict_maps[number].get, range(offset + word.start, offset + word.end))
            is_hidden = "content_only" in filters and not is_content_word(word.text)
            default = "unsure" if is_hidden or "min_novelty" in filters else "no"
            verdict = max(filter(None, verdicts), default=default)
            if verdict != "unsure" and not word.is_punctuation:
                labels[index] = int(verdict == "yes")
        if labels:
            yield Sentence([w.text for w in words], labels, text_id=documents.document[number])


def read_domain_labels(path: Path) -> Iterator[tuple[str, Phrase, dict[str, str]]]:
    """Yield the document id, phrase and domain labels of each reviewed metaphor in `path`.

    The labels' keys are `source` and `target`, and a metaphor with neither is skipped. Raise
    `MetaphorError` if the file is invalid or has no reviewed row.
    """
    tags = _load_reviewed_tags(path)
    tags.check_offsets()
    rows = tags.metaphors[tags.rows.is_reviewed[tags.metaphors.index]]
    for row in rows.merge(tags.documents[["document_number", "document"]]).to_dict("records"):
        labels = {role: row[role] for role in ROLES if pd.notna(row[role])}
        start, end = (row[key] - row["sentence_start"] for key in ("start", "end"))
        if labels and (phrase := Phrase.from_offsets([*split_words(row["sentence"])], start, end)):
            yield row["document"], phrase, labels


def _load_reviewed_tags(path: Path) -> Tags:
    """Return the tags at `path`, with the verdict `unsure` for each unreviewed row."""
    tags = load_tags(path)
    if (is_unreviewed := ~tags.rows.is_reviewed).any():
        advice = "Type yes under `verdict` in the rows that you read and left unchanged."
        if is_unreviewed.all():
            raise MetaphorError(f"{path}: no row has a verdict or an added word. {advice}")
        message = "%s: %d of %d rows show no sign of review, and are not used. %s"
        logger.warning(message, path, is_unreviewed.sum(), len(is_unreviewed), advice)
    elif tags.rows.word.notna().all() and (tags.rows.verdict == "yes").all():
        logger.warning(
            "%s rejects no word, so its tags are taken as correct. Unless you corrected them, a "
            "score on this file measures only agreement with the tagger that wrote it.",
            path,
        )
    tags.rows.loc[is_unreviewed, "verdict"] = "unsure"
    return tags
