"""Split a corpus into words, and list its metaphors with the text before and after them."""

import logging
import random
import sys
from array import array
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
import pandas as pd

from metaphor_models.analysis import values
from metaphor_models.analysis.tag_files import DOCUMENT_COLUMNS
from metaphor_models.analysis.tag_tables import ROW_TYPES
from metaphor_models.analysis.tags import Tags
from metaphor_models.text import splitting
from metaphor_models.text.splitting import split_sentences
from metaphor_tasks.data.files.formatting import collapse_whitespace
from metaphor_tasks.data.word_forms import get_lemmas
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

SENTENCE_KEYS = ["document_number", "sentence_start"]
_SORT_KEY_LENGTH = 30


def split_corpus(tags: Tags, documents: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the sentences and the words, without punctuation, of some `documents` of `tags`.

    The sentence table has `SENTENCE_KEYS` and `sentence`. The word table has `document_number`,
    `sentence_index`, `start` and `word`. Raise `MetaphorError` if a metaphor is not at its offsets,
    or if a document is from plain CSV, which lacks the full text.
    """
    tags.check_offsets()
    # A review sheet lists its sentences, each of which is split like a document at an offset.
    sheet_numbers = tags.rows.document_number[tags.rows.word.isna()]
    is_sheet = documents.document_number.isin(sheet_numbers)
    if documents.words[documents.text.isna() & ~is_sheet].any():
        raise MetaphorError("This needs the whole text, which plain CSV lacks. Tag to .jsonl.")
    rows = tags.rows[tags.rows.document_number.isin(documents.document_number[is_sheet])]
    rows = rows.assign(text=rows.sentence)
    texts = pd.concat([documents.assign(sentence_start=0)[~is_sheet], rows])
    texts = texts[[*SENTENCE_KEYS, "text"]].dropna().drop_duplicates(SENTENCE_KEYS)
    records, words, starts, lengths = [], list[str](), array("q"), []
    for number, offset, text in texts.sort_values(SENTENCE_KEYS).to_numpy():
        for tokens in split_sentences(text):
            start, end = tokens[0].start, tokens[-1].end
            records.append((number, offset + start, text[start:end]))
            words += [sys.intern(token.text) for token in tokens]
            starts.extend([offset + token.start for token in tokens])
            lengths.append(len(tokens))
    sentences = pd.DataFrame(records, columns=[*SENTENCE_KEYS, "sentence"])
    table = sentences.document_number.astype("int64").repeat(lengths).reset_index()
    table = table.assign(start=np.asarray(starts), word=pd.array(words, "str"))
    is_word = values.map_unique(table.word, splitting.is_word, "bool")
    return sentences, table[is_word].rename(columns={"index": "sentence_index"})


def add_contexts(words: pd.DataFrame, sentences: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return `words` with the columns `left` and `right`: the text before and after each word.

    Each has the rest of the word's sentence, and up to `count` adjacent `sentences` of its
    document.
    """
    keys, texts = sentences[SENTENCE_KEYS].to_numpy().tolist(), sentences.sentence.tolist()
    columns, lefts, rights = [*SENTENCE_KEYS, "sentence", "start", "word"], [], []
    for number, offset, sentence, start, word in words[columns].to_numpy().tolist():
        first, last = (bisect_left(keys, [number, end]) for end in (offset, offset + len(sentence)))
        before = texts[max(first - count, bisect_left(keys, [number])) : first]
        after = texts[last : min(last + count, bisect_left(keys, [number + 1]))]
        lefts.append(" ".join([*before, sentence[: start - offset]]))
        rights.append(" ".join([sentence[start - offset + len(word) :], *after]))
    return words.assign(left=pd.array(lefts, "str"), right=pd.array(rights, "str"))


def find_covering_rows(words: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """Return, for each of `words`, the index of the last of `rows` that spans its start, or -1."""
    rows = rows[["document_number", "start", "end"]].dropna().astype("int64")
    characters = rows.loc[rows.index.repeat(rows.end - rows.start)]
    starts = characters.start + characters.groupby(level=0).cumcount()
    indices = pd.Series(characters.index, characters.document_number * 2**32 + starts)
    indices = indices[~indices.index.duplicated(keep="last")]
    offsets = words.document_number * 2**32 + words.start
    return indices.reindex(offsets, fill_value=-1).set_axis(words.index)


def build_concordance(tags: Tags, context: int, literal: bool) -> pd.DataFrame:
    """Return a row for each metaphor of `tags`, with `context` more sentences on each side.

    If `literal`, the untagged uses of the selected words or lemmas are added. Raise `MetaphorError`
    if `literal` is true and the metaphor filters are not just `word` or just `lemma`, or if
    `split_corpus` fails.
    """
    if literal and list(tags.metaphor_filters) not in (["word"], ["lemma"]):
        raise MetaphorError("--literal needs --word or --lemma, and no other filter but --where.")
    lines, documents = tags.metaphors.assign(use="metaphor"), tags.documents
    has_context = documents.document_number.isin(lines.document_number) & (context > 0)
    sentences, words = split_corpus(tags, documents[has_context | literal])
    if literal:
        uses = _find_literal_uses(tags, words).merge(sentences.reset_index(names="sentence_index"))
        lines = pd.concat([lines, uses]).sort_values(["document_number", "start"])
    lines = add_contexts(lines, sentences, context)
    fields = [name for name in ROW_TYPES if name != "word" and "group" not in name]
    columns = ["document", "left", "word", "right", *fields, "use", "words", "signature"]
    input_columns = documents.columns.drop([*DOCUMENT_COLUMNS, "file", "folder"])
    lines = lines.merge(documents.drop(columns="text"), on="document_number")
    return lines[[*columns, *values.GROUP_FIELDS, *input_columns]]


def _find_literal_uses(tags: Tags, words: pd.DataFrame) -> pd.DataFrame:
    """Return the untagged `words` that match the `word` or `lemma` filter of `tags`."""
    for name in tags.tagger_filters:
        logger.warning("The metaphors that `tag` left out by `%s` are shown as literal.", name)
    ((field, patterns),) = tags.metaphor_filters.items()

    def find_match(word: str) -> str | None:
        names = get_lemmas(values.normalize_word(word)) if field == "lemma" else [word]
        matches = [name for pattern in patterns for name in values.find_matches(pattern, names)]
        return min((name for name in matches if name in names), key=len, default=None)

    words = words.assign(**{field: values.map_unique(words.word, find_match)}).dropna()
    words = words[find_covering_rows(words, tags.rows[tags.rows.verdict != "no"]) < 0]
    return words.assign(end=words.start + words.word.str.len(), use="literal")


def sort_concordance(lines: pd.DataFrame, order: str) -> pd.DataFrame:
    """Return `lines` in `order`: `left`, `right`, `word`, `score`, `novelty` or `random`."""
    if order in ("score", "novelty"):
        return lines.sort_values(order, ascending=False, kind="stable")
    if order == "random":
        rng = random.Random(0)
        keys = pd.Series([rng.random() for _ in lines.index])
    elif order == "word":
        keys = values.get_field_values(lines, "word")
    else:
        step = -1 if order == "left" else 1
        texts = (" ".join(text.lower().split()[::step]) for text in lines[order].tolist())
        keys = pd.Series([text[:_SORT_KEY_LENGTH] for text in texts])
    return lines.iloc[keys.argsort(kind="stable")]


def format_concordance(lines: pd.DataFrame, width: int) -> Iterator[str]:
    """Yield each of `lines` as text, with `width` characters on each side of the word's start."""
    target, source = (lines[role].str.upper().fillna("?") for role in ("target", "source"))
    mappings = (target + " is " + source).replace("? is ?", "")
    details = (mappings + (", said of " + lines.topic).fillna("")).str.removeprefix(", ")
    details = lines.document + ": " + details.where(lines.use == "metaphor", "literal")
    cells = lines[["left", "word", "right", "use"]].assign(detail=details)
    for left, word, right, use, detail in cells.to_numpy().tolist():
        opening, closing = "[]" if use == "metaphor" else "()"
        head = collapse_whitespace(f"{left[-2 * width :]}{opening}")[-width - 1 :]
        tail = collapse_whitespace(f"{word}{closing}{right[: 2 * width]}")
        tail = tail[: max(width, len(word) + 1)]
        yield f"{head:>{width + 1}}{tail:<{width}}  {collapse_whitespace(detail).rstrip(':')}"


def describe_literal_shares(lines: pd.DataFrame, field: str) -> Iterator[str]:
    """Yield a sentence per value of `field`, with its metaphorical and literal uses in `lines`."""
    for name, uses in lines.use.groupby(values.get_field_values(lines, field)):
        count, total = (uses == "metaphor").sum(), len(uses)
        yield (
            f"{name}: {count:,} of {total:,} uses are metaphors ({count / total:.0%}), and "
            f"{total - count:,} are literal ({1 - count / total:.0%})."
        )
