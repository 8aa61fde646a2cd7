"""Score the metaphors predicted in texts against annotated spans."""

import operator
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from metaphor_models.corpora import public
from metaphor_models.corpora.spans import (
    MarkedText,
    Span,
    has_spans,
    load_marked_reviews,
    read_spans,
)
from metaphor_models.evaluation.measures import (
    DetectionScores,
    compute_detection_scores,
    compute_scores_from_counts,
)
from metaphor_models.metaphor import Metaphor, join_phrases
from metaphor_models.text.grammar import is_content_word
from metaphor_models.text.splitting import Sentence
from metaphor_tasks.data.seeding import shuffle_seeded

FILM_REVIEWS = "film_reviews"

SpanMatcher = Callable[[Span, Span], bool]


@dataclass(frozen=True)
class SpanSet:
    """Texts with annotated spans, and their `name` in the report."""

    name: str
    texts: list[MarkedText]


def load_span_set(name: str, limit: int | None, data: public.DataDirectory) -> SpanSet | None:
    """Return the test set `name` if it is `film_reviews` or a file of spans, or else `None`.

    `data` is the directory of public data. With `limit`, whole texts are sampled until they have
    that many words. Raise `MetaphorError` if the file is invalid.
    """
    path = Path(name).expanduser()
    if name == FILM_REVIEWS:
        title, texts = "Film reviews", load_marked_reviews(data)
    elif path.is_file() and has_spans(path):
        title, texts = path.name, read_spans(path)
    else:
        return None
    if limit:
        texts = shuffle_seeded(texts, "sample")
        word_totals = np.cumsum([len(marked_text.text.split()) for marked_text in texts])
        texts = texts[: np.searchsorted(word_totals, limit) + 1]
    return SpanSet(title, texts)


def score_span_set(
    span_set: SpanSet, predictions: Sequence[Sequence[Metaphor]]
) -> list[dict[str, Any]]:
    """Return the report's rows for the `predictions` of `Detector.predict` on `span_set`."""
    tagged = list(zip(span_set.texts, predictions, strict=True))
    sentences = (item for pair in tagged for item in _iter_word_predictions(*pair))
    gold, word_scores = zip(*sentences, strict=True)
    spans = [item for pair in tagged for item in _group_spans_by_sentence(*pair)]
    content_gold = list(map(_filter_content_labels, gold))
    parts = {
        "all": compute_detection_scores(gold, word_scores, 1),
        "content words": compute_detection_scores(content_gold, word_scores, 1),
        "phrases that overlap": _compute_span_scores(spans, _has_overlap),
        "exact phrases": _compute_span_scores(spans, operator.eq),
    }
    return [{"set": span_set.name, "part": part, **asdict(item)} for part, item in parts.items()]


def _iter_word_predictions(
    text: MarkedText, metaphors: Sequence[Metaphor]
) -> Iterator[tuple[Sentence, dict[int, float]]]:
    starts = {metaphor.start for metaphor in metaphors}
    for words, sentence in text.iter_sentences():
        yield sentence, {index: float(word.start in starts) for index, word in enumerate(words)}


def _filter_content_labels(sentence: Sentence) -> Sentence:
    return sentence.select_labels(i for i in sentence.labels if is_content_word(sentence.words[i]))


def _group_spans_by_sentence(
    text: MarkedText, metaphors: Sequence[Metaphor]
) -> list[tuple[list[Span], list[Span]]]:
    """Return, for each sentence of `text`, the phrases of `metaphors` and the gold spans in it.

    A gold span is trimmed to whole words. Every span belongs to the sentence in which it starts.
    """
    sentences = [words for words, _ in text.iter_sentences()]
    words = [word for sentence in sentences for word in sentence if not word.is_punctuation]
    span_words = ([word for word in words if word.has_overlap(span)] for span in text.spans)
    gold = [(inside[0].start, inside[-1].end) for inside in span_words if inside]
    predicted = [(phrase.start, phrase.end) for phrase in join_phrases(text.text, metaphors)]
    starts = [sentence[0].start for sentence in sentences]
    by_sentence: list[tuple[list[Span], list[Span]]] = [([], []) for _ in sentences]
    for side, spans in enumerate((predicted, gold)):
        for span in spans:
            by_sentence[bisect_right(starts, span[0]) - 1][side].append(span)
    return by_sentence


def _compute_span_scores(
    sentences: list[tuple[list[Span], list[Span]]], is_match: SpanMatcher
) -> DetectionScores:
    counts = np.array([(_count_matches(*pair, is_match), *map(len, pair)) for pair in sentences])
    return compute_scores_from_counts(counts, int(counts[:, 2].sum()))


def _count_matches(predicted: list[Span], gold: list[Span], is_match: SpanMatcher) -> int:
    """Count the pairs of a `predicted` and a `gold` span that satisfy `is_match`, one-to-one."""
    unmatched = list(gold)
    for span in predicted:
        if match := next((other for other in unmatched if is_match(span, other)), None):
            unmatched.remove(match)
    return len(gold) - len(unmatched)


def _has_overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]
