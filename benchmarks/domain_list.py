"""Score domains from raw text on examples of the Master Metaphor List.

    python benchmarks/domain_list.py [--split train] [--domain-model gordon]

The list's names are free text. A sentence counts as right when the label of any metaphor that was
found in it has a cosine of 0.5 or more with the gold name, by all-MiniLM-L6-v2. With the list's own
names as `sources` and `targets`, the label must be the gold name itself.
"""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from metaphor_models import Detector, Domains
from metaphor_models.domains.embedder import PhraseEmbedder
from metaphor_models.domains.phrase import ROLES
from metaphor_models.evaluation.measures import estimate_percentage
from metaphor_tasks.data.files.formatting import format_markdown_table
from metaphor_tasks.data.sources import DataDirectory, read_data_csv

JUDGE = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MIN_COSINE = 0.5


def get_answer(domains: Domains, role: str) -> str | None:
    label: str | None = getattr(domains, role)
    return label


def get_top_label(domains: Domains, role: str) -> str | None:
    return next((guess.label for guess in getattr(domains, f"{role}s") if guess.confidence), None)


def format_accuracies(
    rows: Sequence[dict[str, Any]],
    predictions: Sequence[Sequence[Domains]],
    choose: Callable[[Domains, str], str | None],
    is_match: Callable[[str, str], bool],
) -> list[str]:
    cells = []
    for role in ROLES:
        labels = [
            list(filter(None, (choose(domains, role) for domains in items)))
            for items in predictions
        ]
        pairs = zip(labels, rows, strict=True)
        accuracy = estimate_percentage(
            [[any(is_match(label, row[role]) for label in items)] for items, row in pairs]
        )
        cells.append(f"{accuracy.value:.1f} ({accuracy.low:.1f}-{accuracy.high:.1f})")
    return cells


def load_metaphor_list(split: str, data: DataDirectory = None) -> list[dict[str, Any]]:
    """Return `split` of the Master Metaphor List examples (Wachowiak and Gromann, 2023) in `data`.

    Each has `sentence`, the free-text domains `source` and `target`, and `metaphoric`.
    """
    examples = []
    for row in read_data_csv(f"metaphor_list/source-finetuning-{split}.csv", data):
        prompt = row["prompt"].removesuffix("Source Domain:")
        sentence, _, target = map(str.strip, prompt.partition("Target Domain:"))
        source = row["completion"].removesuffix("END").strip()
        example = {"sentence": sentence, "source": source, "target": target}
        examples.append(example | {"metaphoric": source != "not metaphoric"})
    return examples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["train", "valid"], default="valid")
    parser.add_argument("--domain-model")
    options = parser.parse_args()
    rows = [row for row in load_metaphor_list(options.split) if row["metaphoric"]]
    sentences = [row["sentence"] for row in rows]
    judge = PhraseEmbedder(*JUDGE, "cpu")

    def is_similar(label: str, gold: str) -> bool:
        first, second = judge.embed_texts([label, gold])
        return bool(first @ second >= MIN_COSINE)

    predictions = Detector.from_pretrained(domains=options.domain_model or True).predict(sentences)
    table = [
        ["Answers given", *format_accuracies(rows, predictions, get_answer, is_similar)],
        [
            "Likeliest label, even if unsure",
            *format_accuracies(rows, predictions, get_top_label, is_similar),
        ],
    ]
    if options.domain_model is None:
        sources, targets = (sorted({row[role] for row in rows}) for role in ROLES)
        with_list_labels = Detector.from_pretrained(sources=sources, targets=targets).predict(
            sentences
        )
        table += [
            [
                "The list's own names: answers given",
                *format_accuracies(rows, with_list_labels, get_answer, str.__eq__),
            ],
            [
                "The list's own names: likeliest",
                *format_accuracies(rows, with_list_labels, get_top_label, str.__eq__),
            ],
        ]
        print(f"The list has {len(sources)} source names and {len(targets)} target names.")
    print(f"A metaphor was found in {sum(map(bool, predictions))} of {len(rows)} sentences.\n")
    print(format_markdown_table(["Sentences right, %", "Source", "Target"], table))


if __name__ == "__main__":
    main()
