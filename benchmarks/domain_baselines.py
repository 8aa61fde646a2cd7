"""Score simple classifiers on Gordon et al.'s test set, as `metaphor evaluate --domains` would.

python benchmarks/domain_baselines.py
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from metaphor_models.evaluation.domains import compute_accuracies
from metaphor_models.evaluation.measures import estimate_percentage
from metaphor_models.evaluation.report import format_estimate
from metaphor_tasks.data.corpora.gordon import load_gordon
from metaphor_tasks.data.files.formatting import format_markdown_table

Rows = Sequence[dict[str, Any]]


def rank_by_frequency(train: Rows, test: Rows, role: str) -> list[list[str]]:
    return [[label for label, _ in Counter(row[role] for row in train).most_common()]] * len(test)


def rank_by_svm(
    train: Rows, test: Rows, role: str, column: str, **features: Any
) -> list[list[str]]:
    model = make_pipeline(TfidfVectorizer(**features), LinearSVC(random_state=0))
    model.fit([row[column] for row in train], [row[role] for row in train])
    margins = model.decision_function([row[column] for row in test])
    return [list(model.classes_[(-row).argsort()]) for row in margins]


def main() -> None:
    train, test = load_gordon("train"), load_gordon("test")
    training_words = {row["word"].lower() for row in train}
    baselines = {
        ("source", "Majority"): rank_by_frequency(train, test, "source"),
        ("source", "SVM, character 3-5-grams of the word"): rank_by_svm(
            train, test, "source", "word", analyzer="char_wb", ngram_range=(3, 5)
        ),
        ("target", "Majority"): rank_by_frequency(train, test, "target"),
        ("target", "SVM, TF-IDF of the sentence"): rank_by_svm(
            train, test, "target", "sentence", sublinear_tf=True
        ),
    }
    rows = []
    for (role, name), rankings in baselines.items():
        scores = compute_accuracies([row[role] for row in test], rankings)
        scores["unseen words"] = estimate_percentage(
            [
                [row[role] == ranking[0]]
                for row, ranking in zip(test, rankings, strict=True)
                if row["word"].lower() not in training_words
            ]
        )
        rows.append([role, name, *(format_estimate(asdict(score)) for score in scores.values())])
    print(format_markdown_table(["Domain", "Baseline", *scores], rows))


if __name__ == "__main__":
    main()
