"""The size of each generative task, and what models that understand nothing score on it.

python benchmarks/trivial_models.py
"""

from collections import Counter
from collections.abc import Callable
from statistics import fmean

from transformers import AutoTokenizer

from metaphor_tasks.catalog import Task, list_member_tasks, read_task
from metaphor_tasks.data.word_forms import get_lemmas, matches_any_word
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Doc, Reply
from metaphor_tasks.probes.spatial import CONSTANT_SENTENCE

# Shared words decide every score below, so any word vectors do.
SMALL_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
SPATIAL_ITEMS = 400

# Beside the leaderboard's baselines.
MORE_MODELS: dict[str, dict[str, Callable[[Doc], list[str]]]] = {
    "metaphor_choice": {"Shortest option": lambda doc: [min(doc["options"], key=len)]},
    "metaphor_munch_judge": {"Always B": lambda _: ["B"], "Always neither": lambda _: ["neither"]},
    "metaphor_spatial": {
        "Copy the meaning": lambda doc: [doc["meaning"], CONSTANT_SENTENCE],
        "Copy the opposite": lambda doc: [doc["other_meaning"], CONSTANT_SENTENCE],
    },
}


def find_best_constant(docs: list[Doc], length: int) -> str:
    """Words chosen greedily, with the answers in view, to hit as many documents as possible."""
    words: list[str] = []
    while len(words) < length:
        hits = Counter(
            lemma for doc in docs for lemma in sorted(set().union(*map(get_lemmas, doc["answers"])))
        )
        words.append(hits.most_common(1)[0][0])
        docs = [doc for doc in docs if not matches_any_word(words[-1], doc["answers"])]
    return ", ".join(words)


def print_scores(task: Task, model: str, docs: list[Doc], replies: list[list[Reply]]) -> None:
    scores = task.probe.score(docs, replies)
    names = sorted({name for row in scores for name in row})
    means = (f"{name} {fmean(row[name] for row in scores if name in row):.3f}" for name in names)
    print(f"{task.name}, {model}: {', '.join(means)}", flush=True)


def print_sizes(tasks: list[Task]) -> None:
    tokenizer = AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    print("| Task | Items | Left out | With a control | Requests | Prompt tokens |")
    for task in tasks:
        docs = task.load_docs(None)
        prompts = list(
            {question.prompt for doc in docs.rows for question in task.probe.questions(doc)}
        )
        controls = sum(bool(doc.get("control")) for doc in docs.rows)
        tokens = sum(map(len, tokenizer(prompts)["input_ids"]))
        counts = (len(docs.rows), docs.left_out, controls, len(prompts), tokens)
        print(f"| `{task.name}` |", *(f"{count:,} |" for count in counts))


def main() -> None:
    options = TaskOptions(word_vectors=SMALL_VECTORS)
    print_sizes(
        [
            read_task(name, options)
            for name in list_member_tasks("metaphor_all") + list_member_tasks("metaphor_lite")
        ]
    )

    for name in list_member_tasks("metaphor_all"):
        task = read_task(name, options)
        docs = task.load_docs(None).rows[: SPATIAL_ITEMS if name == "metaphor_spatial" else None]
        if "answers" in docs[0]:
            print(
                f"{name}, best words: {find_best_constant(docs, 1 if 'paraphrase' in name else 20)}"
            )
        for model, replies in task.compute_baseline_replies(docs).items():
            print_scores(task, model, docs, replies)
        for model, reply in MORE_MODELS.get(name, {}).items():
            print_scores(task, model, docs, [[*reply(doc)] for doc in docs])


if __name__ == "__main__":
    main()
