"""Score a detector on plain metaphors and their literal twins, on crossed sentences, and on topics.

    python benchmarks/plain_metaphors.py [--model DIRECTORY | --size large]

plain_metaphors.tsv is model-written and model-labelled, by a writer of none of the training data.
The word to judge is in [brackets], and a metaphor's topic in {braces}.
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from metaphor_models import Detector, Metaphor
from metaphor_models.corpora.domain_labels import load_gordon_phrases
from metaphor_models.evaluation.measures import estimate_percentage
from metaphor_models.evaluation.report import format_estimate
from metaphor_tasks.data.corpora.crossed import ARGUMENT, PREDICATE, QUARTETS, read_quartets
from metaphor_tasks.data.files.tables import read_table

SENTENCES = Path(__file__).with_suffix(".tsv")
NOUNS = ("NOUN", "PROPN")


def format_percentage(hits: Sequence[bool]) -> str:
    """Format the percentage of `hits` that are true, with Wilson's interval."""
    estimate = estimate_percentage([[hit] for hit in hits])
    return f"{format_estimate(asdict(estimate))} of {len(hits)}"


def find_nearest_noun(words: Sequence[Metaphor], start: int) -> Metaphor | None:
    """The topic baseline: the noun of `words` nearest to offset `start`, or the later of two."""
    index = next(index for index, word in enumerate(words) if start < word.end)
    nouns = [
        (abs(n - index), -n) for n, word in enumerate(words) if word.pos in NOUNS and n != index
    ]
    return words[-min(nouns)[1]] if nouns else None


def find_offset(marked: str, sign: str) -> int:
    return len(re.sub(r"[][{}]", "", marked[: marked.index(sign)]))


def tag_sentences(
    detector: Detector, marked: Sequence[str]
) -> list[tuple[Metaphor, list[Metaphor]]]:
    """Return the bracketed word and all the words of each of the `marked` sentences."""
    predictions = detector.predict([re.sub(r"[][{}]", "", text) for text in marked], threshold=0)
    return [
        (next(word for word in words if find_offset(text, "[") < word.end), words)
        for text, words in zip(marked, predictions, strict=True)
    ]


def report_plain_metaphors(detector: Detector) -> None:
    rows = list(read_table(SENTENCES, ["kind", "metaphor", "literal"], quoted=False))
    pairs = [row for row in rows if row.text("metaphor")]
    metaphors = tag_sentences(detector, [row.text("metaphor") for row in pairs])
    hits = [word.score >= detector.threshold for word, _ in metaphors]
    literals = tag_sentences(detector, [row.text("literal") for row in rows])
    false_positives = [word.score >= detector.threshold for word, _ in literals]
    print(
        f"Plain metaphors found: {format_percentage(hits)}. "
        f"Twins marked: {format_percentage(false_positives[: len(hits)])}"
    )
    for kind in dict.fromkeys(row.text("kind") for row in rows):
        indices = [number for number, row in enumerate(rows) if row.text("kind") == kind]
        hit_count = sum(hits[number] for number in indices if number < len(hits))
        print(
            f"  {kind}: of {len(indices)}, {hit_count} found and "
            f"{sum(false_positives[n] for n in indices)} marked"
        )
    topics = [
        [bool(guess and guess.start <= find_offset(text, "{") < guess.end) for guess in guesses]
        for row, (word, words) in zip(pairs, metaphors, strict=True)
        if "{" in (text := row.text("metaphor"))
        for guesses in [(word.topic, find_nearest_noun(words, word.start))]
    ]
    print(
        "Their topics, and the nearest noun:",
        *map(format_percentage, zip(*topics, strict=True)),
        sep="\n  ",
    )


def report_crossed_sentences(detector: Detector) -> None:
    cells = [(argument, predicate) for argument in "12" for predicate in "12"]
    marked = [
        row["frame"]
        .replace(ARGUMENT, row[f"argument_{a}"])
        .replace(PREDICATE, f"[{row[f'predicate_{p}']}]")
        for row in read_quartets(QUARTETS)
        for a, p in cells
    ]
    is_marked = [word.score >= detector.threshold for word, _ in tag_sentences(detector, marked)]
    accuracy = estimate_percentage(
        [
            [is_marked[start + n] == (a != p) for n, (a, p) in enumerate(cells)]
            for start in range(0, len(is_marked), 4)
        ]
    )
    print(
        f"Crossed predicates right: {accuracy.value:.1f} ({accuracy.low:.1f}-{accuracy.high:.1f})"
    )


def report_political_topics(detector: Detector) -> None:
    """A topic is right if it is any word of Gordon's `Target LM`."""
    items = load_gordon_phrases("test", None)[0]
    texts = [" ".join(item.phrase.words) for item in items]
    hits = []
    for item, text, words in zip(items, texts, detector.predict(texts, threshold=0), strict=True):
        start = len(" ".join([*item.phrase.words[: item.phrase.start], ""]))
        guesses = (
            next(word for word in words if start < word.end).topic,
            find_nearest_noun(words, start),
        )
        hits.append(
            [bool(guess and text.count(" ", 0, guess.start) in item.topics) for guess in guesses]
        )
    print(
        "Gordon's topics, and the nearest noun:",
        *map(format_percentage, zip(*hits, strict=True)),
        sep="\n  ",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--size")
    options = parser.parse_args()
    detector = Detector.from_pretrained(options.model, size=options.size, domains=False)
    for measure in (report_plain_metaphors, report_crossed_sentences, report_political_topics):
        measure(detector)


if __name__ == "__main__":
    main()
