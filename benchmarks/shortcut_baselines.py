"""What shortcuts get on the MABL, IMPLI and novel-metaphor tasks, and on the shuffle pairs.

python benchmarks/shortcut_baselines.py [--write]

A classifier is a logistic regression, cross-validated in five folds with each pair kept together.
It learns from the task's answers, which no model sees. `--write` stores the held-out answers of the
best one on each yes/no task, which are the leaderboard's baseline.
"""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

from metaphor_tasks.catalog import list_member_tasks, read_task
from metaphor_tasks.data.sources import FROZEN
from metaphor_tasks.data.word_forms import replace_combining_marks
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Doc
from metaphor_tasks.probes.detection import get_mentions
from metaphor_tasks.probes.multiple_choice import count_shared_trigrams
from metaphor_tasks.probes.yes_no import get_sentences

Features = dict[str, float]
# What a classifier may see of a text, and of the premise or metaphor that it is offered for.
View = Callable[[str, str], Features]
# An item's premise or metaphor, then its right text, then the wrong ones.
Case = tuple[str, Sequence[str]]


def split_words(text: str) -> list[str]:
    return re.findall(r"\w+", replace_combining_marks(text.casefold()))


def extract_bag_of_words(_: str, text: str) -> Features:
    return {f"has {word}": 1 for word in split_words(text)}


def extract_first_word(_: str, text: str) -> Features:
    return {f"starts {split_words(text)[0]}": 1}


def extract_lengths(context: str, text: str) -> Features:
    return {
        "words": len(split_words(text)),
        "characters": len(text) / 5,
        "more words": len(split_words(text)) - len(split_words(context)),
        "more characters": (len(text) - len(context)) / 5,
    }


def extract_overlap(context: str, text: str) -> Features:
    first, second = split_words(context), split_words(text)
    return {
        "shared": len(set(first) & set(second)),
        "dropped": len(set(first) - set(second)),
        "added": len(set(second) - set(first)),
        "same start": first[0] == second[0],
        "same end": first[-1] == second[-1],
    }


def combine_views(*views: View) -> View:
    return lambda *texts: {name: value for view in views for name, value in view(*texts).items()}


def predict_held_out(cases: Sequence[Case], pairs: Sequence[str], view: View) -> list[list[float]]:
    """For each text, the log-odds that it is the right one. Only a case's first two are learnt."""
    features = [[view(context, text) for text in texts] for context, texts in cases]
    odds: list[list[float]] = [[] for _ in cases]
    for train, test in GroupKFold(shuffle=True, random_state=0).split(cases, groups=pairs):
        model = make_pipeline(DictVectorizer(), LogisticRegression(max_iter=1000))
        model.fit(
            [values for index in train for values in features[index][:2]], [1, 0] * len(train)
        )
        flat = iter(
            model.decision_function([values for index in test for values in features[index]])
        )
        for index in test:
            odds[index] = [next(flat) for _ in features[index]]
    return odds


def evaluate_yes_no(docs: list[Doc], cases: list[Case], views: Mapping[str, View]) -> list[str]:
    """Print each view's balanced accuracy, and give the best one's rows for the frozen table."""
    pairs = [doc["pair_id"] for doc in docs]
    odds = {name: predict_held_out(cases, pairs, view) for name, view in views.items()}

    def compute_accuracy(name: str, genre: str | None = None) -> float:
        rows = zip(docs, odds[name], strict=True)
        return fmean(
            (int(values[0] > 0) + int(values[1] <= 0)) / 2
            for doc, values in rows
            if genre in (None, doc.get("genre"))
        )

    genres = sorted({doc["genre"] for doc in docs if "genre" in doc})
    for name in views:
        parts = (f"{genre} {compute_accuracy(name, genre):.3f}" for genre in genres)
        print(f"  {name}: {compute_accuracy(name):.3f}", *parts, sep=" | ")
    answers = (
        np.where(np.array(values) > 0, "Yes", "No")
        for values in odds[max(views, key=compute_accuracy)]
    )
    return [f"{doc['id']}\t{' '.join(values)}\n" for doc, values in zip(docs, answers, strict=True)]


def evaluate_two_options(docs: list[Doc]) -> dict[str, float]:
    """Each shortcut's accuracy. A tie goes to the first option."""
    right = ["AB".index(doc["answer"]) for doc in docs]
    cases = [
        (doc["metaphor"], (doc["options"][index], doc["options"][1 - index]))
        for doc, index in zip(docs, right, strict=True)
    ]

    def compute_accuracy(odds: Iterable[Sequence[float]]) -> float:
        return fmean(
            a > b or (a == b and index == 0) for (a, b), index in zip(odds, right, strict=True)
        )

    views = {
        "Option alone": extract_bag_of_words,
        "Length": extract_lengths,
        "Word overlap": extract_overlap,
    }
    pairs = [doc["pair_id"] for doc in docs]
    letters = ([count_shared_trigrams(context, text) for text in texts] for context, texts in cases)
    accuracies = {
        name: compute_accuracy(predict_held_out(cases, pairs, view)) for name, view in views.items()
    }
    return accuracies | {"Most shared letters": compute_accuracy(letters)}


def load_docs(task: str) -> list[Doc]:
    return read_task(task, TaskOptions()).load_docs(None).rows


def main() -> None:
    by_task = {
        task: evaluate_two_options(load_docs(task)) for task in list_member_tasks("metaphor_mabl")
    }
    rows = list(by_task.values())
    by_task["metaphor_mabl"] = {name: fmean(row[name] for row in rows) for name in rows[0]}
    for task, row in by_task.items():
        print(task, *(f"{name} {value:.3f}" for name, value in row.items()), sep=" | ")

    print("metaphor_impli")
    docs = load_docs("metaphor_impli")
    cases: list[Case] = [(doc["premise"], (doc["entailed"], doc["not_entailed"])) for doc in docs]
    views: dict[str, View] = {
        "Hypothesis alone": extract_bag_of_words,
        "Length": extract_lengths,
        "Word overlap": extract_overlap,
    }
    lines = evaluate_yes_no(docs, cases, views | {"All three": combine_views(*views.values())})

    print("metaphor_novel")
    docs = load_docs("metaphor_novel")
    cases = [("", get_sentences(doc)) for doc in docs]
    views = {
        "Length": extract_lengths,
        "First word": extract_first_word,
        "Bag of words": extract_bag_of_words,
    }
    lines += evaluate_yes_no(docs, cases, views | {"All three": combine_views(*views.values())})

    print("metaphor_shuffle_pos_pairs")
    # Items that share a sentence stay in one fold.
    docs = [
        doc | {"pair_id": doc["sentence_id"]} for doc in load_docs("metaphor_shuffle_pos_pairs")
    ]
    cases = [("", [mention.sentence for mention in get_mentions(doc)]) for doc in docs]
    lines += evaluate_yes_no(docs, cases, views | {"All three": combine_views(*views.values())})

    if "--write" in sys.argv:
        (FROZEN / "shortcuts.tsv").write_text("id\tanswers\n" + "".join(sorted(lines)), "utf-8")


if __name__ == "__main__":
    main()
