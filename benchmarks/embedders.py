"""How well each embedder places a right paraphrase: the ceiling of `polarity_acc`.

Also prints what odd-one-out scores on `metaphor_choice` without reading the metaphor.

    python benchmarks/embedders.py [EMBEDDER ...]
"""

import sys

import numpy as np

from metaphor_metrics import Embedder, load_embedder
from metaphor_tasks.data.items import load_items

CANDIDATES = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L12-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
]


def measure_accuracy(embedder: Embedder, quads: list[list[str]]) -> tuple[float, float, float]:
    """Return the accuracy of `embedder` on `quads`, its standard error, and odd-one-out accuracy.

    Each quad is a meaning, its two paraphrases, and the opposite meaning.
    """
    vectors = embedder.embed([text for quad in quads for text in quad]).reshape(len(quads), 4, -1)
    cosines = vectors @ vectors.swapaxes(1, 2)
    is_correct = cosines[:, 1:3, 0] > cosines[:, 1:3, 3]
    by_pair = is_correct.reshape(-1, 4).mean(axis=1)
    stderr = by_pair.std(ddof=1) / np.sqrt(len(by_pair))
    odd_one_out = cosines.sum(axis=2).argmin(axis=1) == 3
    return float(is_correct.mean()), float(stderr), float(odd_one_out.mean())


def main() -> None:
    quads = [
        [pair[f"meaning_{side}"], *pair[f"paraphrases_{side}"], pair[f"meaning_{3 - side}"]]
        for pair in load_items("train_pairs").rows.to_list()
        if pair["paraphrases_1"]
        for side in (1, 2)
    ]
    print(f"{2 * len(quads)} paraphrases\n")
    print("| Embedder | Ceiling | Odd-one-out |\n| --- | --- | --- |")
    for name in sys.argv[1:] or CANDIDATES:
        ceiling, stderr, odd_one_out = measure_accuracy(load_embedder(name), quads)
        print(f"| `{name}` | {ceiling:.3f} ± {stderr:.3f} | {odd_one_out:.3f} |", flush=True)


if __name__ == "__main__":
    main()
