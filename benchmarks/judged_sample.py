"""Score topics and domains on marked words of speeches, poems and news, against a judge's verdicts.

    python benchmarks/judged_sample.py [--domain-model FOLDER] [--targets LABELS]
    python benchmarks/judged_sample.py --draw sample.tsv     # a new sample to judge

The sample is 100 content words that the detector marked in each of three of NLTK's corpora, in
texts that nothing bundled trained on. judged_sample.tsv is model-labelled, by a judge that wrote
none of the training data. From the sentence alone it said whether each word is a metaphor, and
which words could be called its topic. It then judged labels in random order, not knowing whose
they were. A label that it was not shown counts as wrong.
"""

import argparse
import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from plain_metaphors import find_nearest_noun, format_percentage

from metaphor_models import Detector, Metaphor
from metaphor_models.corpora.distillation_text import load_nltk_corpus
from metaphor_models.domains.groups import get_canonical_label, get_group
from metaphor_models.domains.phrase import ROLES
from metaphor_models.text.splitting import split_sentences
from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.seeding import shuffle_seeded

VERDICTS = Path(__file__).with_suffix(".tsv")
FILES = {"inaugural": ("19", "20"), "gutenberg": ("blake",), "reuters": ("test/",)}
SIZE = 100


def read_nltk_text(name: str) -> str:
    corpus, _, file = name.partition("/")
    return str(load_nltk_corpus(corpus).raw(file))


def draw_sample(path: Path) -> None:
    """Write the sample's offsets. Each sentence is tagged alone."""
    detector = Detector.from_pretrained(domains=False, content_only=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t")
        writer.writerow(["text", "start", "end", "word_start"])
        for corpus, prefixes in FILES.items():
            names = [
                f"{corpus}/{n}"
                for n in load_nltk_corpus(corpus).fileids()
                if n.startswith(prefixes)
            ]
            spans = [
                (name, words[0].start, words[-1].end)
                for name in shuffle_seeded(names, "judged")[:200]
                for words in split_sentences(read_nltk_text(name))
                if 5 <= len(words) <= 50
            ]
            marked = (
                (name, start, end, metaphor.start)
                for name, start, end in shuffle_seeded(spans, "judged")
                for metaphor in detector.predict([read_nltk_text(name)[start:end]])[0]
            )
            writer.writerows(islice(marked, SIZE))


def tag_judged_metaphors(
    detector: Detector, path: Path
) -> Iterator[tuple[Row, Metaphor, list[Metaphor]]]:
    """Print the share of metaphors at `path`, and yield each one's row, word and sentence."""
    rows = list(read_table(path, ["text", "start", "end", "word_start", "metaphor"]))
    print(
        "Marked words that are metaphors:",
        format_percentage([r.text("metaphor") == "1" for r in rows]),
    )
    rows = [row for row in rows if row.text("metaphor") == "1"]
    texts = [
        read_nltk_text(r.text("text"))[int(r.text("start")) : int(r.text("end"))] for r in rows
    ]
    for row, words in zip(rows, detector.predict(texts, threshold=0), strict=True):
        word = next(word for word in words if word.start == int(row.text("word_start")))
        yield row, word, words


def print_scores(detector: Detector) -> None:
    hits: dict[str, list[bool]] = {}
    for row, word, words in tag_judged_metaphors(detector, VERDICTS):
        for name, topic in (
            ("topic", word.topic),
            ("nearest noun", find_nearest_noun(words, word.start)),
        ):
            right = str(topic.start if topic else "-") in row.text("topic_starts").split("/")
            hits.setdefault(f"Right {name}", []).append(right)
        for role in ROLES:
            labels = row.text(f"{role}s").split("/")
            right = (answer := getattr(word, role)) in {
                get_canonical_label(role, x) for x in labels
            }
            groups = {get_group(role, label) for label in labels} - {None}
            is_right_group = getattr(word, f"{role}_group") in groups
            hits.setdefault(f"Given a right {role} group", []).append(is_right_group)
            hits.setdefault(f"Given a {role}", []).append(answer is not None)
            hits.setdefault(f"Given a right {role}", []).append(right)
            hits.setdefault(f"Right of the {role}s given", []).extend([right] * bool(answer))
    print(*(f"{name}: {format_percentage(values)}" for name, values in hits.items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw", type=Path)
    parser.add_argument("--domain-model", default=True)
    parser.add_argument("--targets")
    options = parser.parse_args()
    if options.draw:
        draw_sample(options.draw)
    else:
        print_scores(
            Detector.from_pretrained(domains=options.domain_model, targets=options.targets)
        )


if __name__ == "__main__":
    main()
