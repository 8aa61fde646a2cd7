"""What classifiers that do not read can get on the pairs of the yes/no tasks.

python benchmarks/shortcuts.py

Each figure is a balanced accuracy over three five-fold cross-validations, with the pairs of one
MUNCH sentence kept together. The classifiers learn from the task's answers, which no model sees.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from metaphor_tasks.catalog import list_member_tasks, read_task
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.detection import get_mentions

REPEATS = 3
COUNTED = (
    *(r"\S+", ".", "[A-Z]", r"\d", r"\A\W*[A-Z]", r"[.!?]\W*\Z"),  # Length, capitals and digits.
    *map(re.escape, ",.;:?!'‘’\"()—-"),
    *(r" \W", r"\W ", r" [,.;:?!]", r" n't| 's", "  "),  # Spacing.
)


def count_surface_features(sentences: list[str]) -> list[list[int]]:
    return [[len(re.findall(pattern, sentence)) for pattern in COUNTED] for sentence in sentences]


CLASSIFIERS: dict[str, tuple[Callable[[list[str]], Any], Any]] = {
    "Surface, linear": (
        count_surface_features,
        make_pipeline(StandardScaler(), LogisticRegression()),
    ),
    "Surface, trees": (
        count_surface_features,
        HistGradientBoostingClassifier(max_depth=3, random_state=0),
    ),
    "Bag of words": (list, make_pipeline(CountVectorizer(binary=True), LogisticRegression())),
}


def compute_accuracies(task: str, classifiers: Iterable[str] = CLASSIFIERS) -> dict[str, float]:
    """By classifier."""
    docs = [doc for doc in read_task(task, TaskOptions()).load_docs(None).rows if doc["control"]]
    sentences = [mention.sentence for doc in docs for mention in get_mentions(doc)[:2]]
    labels, groups = [1, 0] * len(docs), np.repeat([doc["sentence_id"] for doc in docs], 2)
    splitters = (GroupKFold(shuffle=True, random_state=seed) for seed in range(REPEATS))
    folds = [fold for splitter in splitters for fold in splitter.split(labels, groups=groups)]
    return {
        name: cross_val_score(model, view(sentences), labels, cv=folds).mean()
        for name, (view, model) in CLASSIFIERS.items()
        if name in classifiers
    }


if __name__ == "__main__":
    for name in list_member_tasks("metaphor_shuffle") + list_member_tasks("metaphor_word"):
        print(
            name,
            *(f"{key} {value:.3f}" for key, value in compute_accuracies(name).items()),
            sep=" | ",
        )
