"""`Probe`, the base class of every experiment, and the types that it works with.

An *item* is a row of a data set. A *document* (`Doc`) is the unit that is scored, and has one or
more questions. A *control* is a literal counterpart of a document's metaphor.
"""

import re
import tomllib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar, Self

from metaphor_metrics.significance import PooledMeasure
from metaphor_tasks.data.item_files import EXTRA_COLUMNS, Item
from metaphor_tasks.data.items import Items, load_items
from metaphor_tasks.data.seeding import compute_stable_hash
from metaphor_tasks.data.sources import STARTER
from metaphor_tasks.data.specs import DatasetSpec
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.parsers.reply import extract_answer
from metaphor_tasks.perturb import Mention
from metaphor_tasks.signature import compute_short_hash

Doc = dict[str, Any]
Scores = dict[str, float]
Reply = str | list[float]  # A generated text, or the log-likelihood of each choice.
Answer = bool | str | list[str] | None  # A parsed reply, or None if it is unparsed.
# A baseline's reply to a document's question of this index, or None for an unknown document.
BaselineFunction = Callable[[Doc, int], str | None]
Baselines = dict[str, BaselineFunction]

MAX_UNPARSED_RATE = 0.2
_CARDS = tomllib.loads(Path(__file__).with_name("cards.toml").read_text("utf-8"))
_CONTROL_METRIC = re.compile(r"(hard_)?balanced_acc|pair_acc|false_alarm|d_prime|bias")
_CLAUSE_END = re.compile(r"\w[^\w\s]*[,.:;!)\n]|\A\W*\w+\W*\Z")
# Not the full stop of an option's letter or of "e.g.".
_SENTENCE_END = re.compile(r"\w\w[^\w\s]*[.!]|\w[^\w\n]*\n")
_LINE_END = re.compile(r"\w[^\w\n]*\n")
_DELIBERATION = re.compile(
    r"\A\W*(?:okay|ok|alright|so|first|let me|let's|(?:we|i) (?:need|must|have)|the user)\b"
    r"|\b(?:maybe|perhaps|hmm+|wait)\b",
    re.I,
)
_QUOTATION = re.compile(r'"[^"\n]*"?|“[^”\n]*”?')


class Metric(str):
    """A metric's definition, with its display `label` and the `unit` that it counts."""

    label: str
    unit: str
    lower_is_better: bool

    def __new__(
        cls, meaning: str, label: str = "", unit: str = "items", lower_is_better: bool = False
    ) -> Self:
        self = super().__new__(cls, meaning)
        self.label, self.unit, self.lower_is_better = label, unit, lower_is_better
        return self


@dataclass(frozen=True)
class Baseline:
    """A `BaselineFunction` with a one-sentence `description` and its `training_data`."""

    reply: BaselineFunction
    description: str
    training_data: str = "Nothing."

    def __call__(self, doc: Doc, question_index: int) -> str | None:
        return self.reply(doc, question_index)


@dataclass(frozen=True)
class Question:
    """A `prompt`, with the name of its template (`form`), a correct `answer` and any `choices`."""

    form: str
    prompt: str
    answer: str
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Docs:
    """A task's documents (`rows`), their `source`, and the count of unusable items (`left_out`)."""

    source: str
    rows: list[Doc]
    left_out: int


@dataclass(eq=False)
class Probe(ABC):
    """Converts items to documents, asks questions about each, and scores the replies.

    A subclass's further constructor arguments come from `probe_args` in the task's YAML file.
    """

    options: TaskOptions
    #: The prompt templates by name, as format strings.
    templates: Mapping[str, str]
    #: The device of the run's model, on which an embedder is loaded too.
    device: str | None = field(default=None, init=False)

    #: The probe's data set: a specification, or its name in `DATASET_SPECS`.
    kind: ClassVar[DatasetSpec | str]
    #: The probe's name in tables, and its question in one sentence.
    title: ClassVar[str] = ""
    description: ClassVar[str] = ""
    #: The metric that ranks models, if any, and its replacement in a log-likelihood task.
    ranked_by: ClassVar[str | None] = None
    likelihood_ranked_by: ClassVar[str | None] = None
    #: The title and the name of each metric that is shown but not ranked.
    diagnostics: ClassVar[Sequence[tuple[str, str]]] = ()
    #: Each metric's definition: a sentence, or a `Metric`. A task need not have them all.
    metrics: ClassVar[Mapping[str, str]] = {}
    #: The metrics that are functions of other metrics' totals.
    pooled: ClassVar[Mapping[str, PooledMeasure]] = {}
    #: The document fields by which a report breaks scores down.
    breakdowns: ClassVar[Sequence[str]] = ("genre", "novelty")
    #: The sentence for `variant`, by the value of the probe's argument.
    variants: ClassVar[Mapping[str, str]] = {}
    #: Whether a first sentence that parses is the whole answer, so that generation can stop there.
    answers_in_one_sentence: ClassVar[bool] = False
    unparsed_advice: ClassVar[str] = (
        "Give a base model --num_fewshot 4, or run the task's `_ll` form, if it has one."
    )

    def __init_subclass__(cls, card: str = "") -> None:
        """Set the subclass's attributes from the table named `card` in cards.toml, if any."""
        for name, value in _CARDS.get(card, {}).items():
            if name == "metrics":
                value = {**cls.metrics, **{key: Metric(**value[key]) for key in value}}
            setattr(cls, name, value)

    @classmethod
    def get_metric(cls, name: str) -> Metric:
        """Return the definition of the metric `name`. Its label defaults to `name`."""
        metric = {"unparsed": Metric(**_CARDS["unparsed"]), **cls.metrics}.get(name, "")
        metric = metric if isinstance(metric, Metric) else Metric(metric)
        return Metric(metric, metric.label or name, metric.unit, metric.lower_is_better)

    @classmethod
    def get_unparsed_advice(cls, generates: bool, uses_chat_template: bool) -> str:
        """Return a message that suggests options for a run with many unparsed replies.

        `generates` is false for a log-likelihood task, and `uses_chat_template` is true for a run
        with `--apply_chat_template`.
        """
        if not generates:
            return "Try dtype=float32."
        template_advice = "" if uses_chat_template else "Give a chat model --apply_chat_template. "
        return template_advice + cls.unparsed_advice

    @classmethod
    def get_ranked_metric(cls, generates: bool) -> str | None:
        """Return the name of the metric that ranks models, or None if the probe is unranked.

        `generates` is false for a log-likelihood task.
        """
        return cls.ranked_by if generates else cls.likelihood_ranked_by or cls.ranked_by

    @property
    def variant(self) -> str:
        """A sentence on how this task differs from the others of its group."""
        return ""

    @property
    def item_requirement(self) -> str:
        """The requirement on an item, quoted in the error if no item gives a document."""
        return "the documented columns"

    def load_items(self, data: str | None, items_file: str | None) -> Items:
        """Return the items of the user's table `items_file`, or else of the data source `data`.

        Raise MetaphorError if they are missing or malformed.
        """
        return load_items(self.kind, data, items_file)

    @abstractmethod
    def to_docs(self, item: Item) -> list[Doc]:
        """Return the documents of `item`, each with a stable `id`, or `[]` if it is unusable."""

    def load_docs(self, data: str | None, items_file: str | None = None) -> Docs:
        """Return the documents of the user's table `items_file`, or else of the source `data`.

        `data` is a data directory, an export, `starter`, or None for the default. The order is that
        of `sort_stratified`. Raise MetaphorError if loading fails or no item gives a document.
        """
        items, groups = self.load_items(data, items_file), []
        for item in items.rows.to_list():
            extra = {EXTRA_COLUMNS: item[EXTRA_COLUMNS]} if EXTRA_COLUMNS in item else {}
            if docs := self.to_docs(item):
                groups.append([doc | extra for doc in docs])
        if not groups:
            raise MetaphorError(
                f"{items_file or items.source}: no item has {self.item_requirement}."
            )
        return Docs(items.source, self.sort_stratified(groups), len(items.rows) - len(groups))

    def get_stratum(self, doc: Doc) -> Hashable:
        """Return the key by which `sort_stratified` groups `doc`, by default its genre."""
        return doc.get("genre")

    def sort_stratified(self, groups: Sequence[list[Doc]]) -> list[Doc]:
        """Return the documents of `groups` in a fixed pseudo-random order, keeping groups whole.

        Every prefix of the result has each `get_stratum` value in about its overall proportion.
        """
        groups = sorted(groups, key=lambda docs: compute_stable_hash("order", docs[0]["id"]))
        sizes, counts = Counter(self.get_stratum(docs[0]) for docs in groups), Counter[Hashable]()

        def compute_quantile(docs: list[Doc]) -> float:
            stratum = self.get_stratum(docs[0])
            counts[stratum] += 1
            return (counts[stratum] - 1) / sizes[stratum]

        return [doc for docs in sorted(groups, key=compute_quantile) for doc in docs]

    def select_subset(self, docs: Docs, size: int | None) -> Docs:
        """Return `docs` reduced to its first `size` documents, or all if `size` is None."""
        return replace(docs, rows=docs.rows[:size])

    def examples(self) -> list[Doc]:
        """Return the few-shot example documents: the starter set's, or `[]` if it has none."""
        docs = self.load_docs(STARTER)
        return docs.rows if docs.source == STARTER else []

    @abstractmethod
    def questions(self, doc: Doc) -> list[Question]:
        """Return the questions about `doc`."""

    def ask(self, form: str, answer: str, choices: Sequence[str] = (), **fields: str) -> Question:
        """Return a `Question` with `answer`, `choices` and `fill_template(form, **fields)`."""
        return Question(form, self.fill_template(form, **fields), answer, tuple(choices))

    def fill_template(self, form: str, **fields: str) -> str:
        """Return the template named `form`, formatted with `fields`.

        Raise MetaphorError if the template has a placeholder that is not in `fields`.
        """
        try:
            return self.templates[form].format(**fields)
        except KeyError as error:
            names = ", ".join(f"{{{name}}}" for name in fields)
            raise MetaphorError(
                f"The prompt template `{form}` has {{{error.args[0]}}}. This task fills in {names}."
            ) from None

    def get_condition_names(self, doc: Doc) -> list[str]:
        """Return the name that an export gives to each question about `doc`."""
        return [question.form for question in self.questions(doc)]

    def answers(self, doc: Doc, replies: Sequence[Reply]) -> Sequence[Answer]:
        """Return the parsed answer of each of `replies` to `doc`. The default is `[]`."""
        return []

    def can_stop_generation(self, doc: Doc, reply: str) -> bool:
        """Return whether the unfinished `reply` about `doc` already has its final answer."""
        return self.answers_in_one_sentence and self._starts_with_answer(doc, reply, _SENTENCE_END)

    def has_complete_answer(self, doc: Doc, reply: str) -> bool:
        """Return whether the first clause, sentence or line of `reply` to `doc` has its answer."""
        patterns = (_CLAUSE_END, _SENTENCE_END, _LINE_END)
        return any(self._starts_with_answer(doc, reply, pattern) for pattern in patterns)

    def _starts_with_answer(self, doc: Doc, reply: str, end_pattern: re.Pattern[str]) -> bool:
        opening = _find_answer_prefix(reply, end_pattern)
        answers = self.answers(doc, [opening]) if opening else []
        return bool(answers) and answers[0] is not None and answers == self.answers(doc, [reply])

    def load_scorers(self) -> dict[str, str]:
        """Load the models that scoring needs, and return their names for the signature."""
        return {}

    def score(self, docs: Sequence[Doc], replies: Sequence[Sequence[Reply]]) -> list[Scores]:
        """Return the metrics of each of `docs`. `replies` has one reply per question of each."""
        return self.add_pooled_metrics(list(map(self._score_doc, docs, replies, strict=True)))

    def _score_doc(self, doc: Doc, replies: Sequence[Reply]) -> Scores:
        raise NotImplementedError(f"{type(self).__name__} must define `score`.")

    def add_pooled_metrics(self, scores: list[Scores]) -> list[Scores]:
        """Add each `pooled` metric's per-document value to `scores` in place, and return them.

        The values are jackknife pseudo-values, whose mean is the metric. See `PooledMeasure`.
        """
        for name, metric in self.pooled.items():
            for index, value in metric.compute_pseudo_values(scores).items():
                scores[index][name] = value
        return scores

    def baselines(self) -> Baselines:
        """Return the trivial models that a score is compared with, by name."""
        return {}

    def chance(self, docs: Sequence[Doc]) -> Scores:
        """Return the expected score of random guessing on `docs`, for each metric that has one."""
        return {}


def get_target(item: Item) -> Mention:
    """Return the `Mention` of the target word of `item`, which may also be a document."""
    return Mention(item["sentence"], item["word"], item["start"])


def get_word_fields(doc: Doc) -> dict[str, str]:
    """Return the prompt fields `word` and `marked_sentence` for the target word of `doc`."""
    return {"word": doc["word"], "marked_sentence": get_target(doc).mark_word()}


def build_word_doc(item: Item, mention: Mention | None = None) -> Doc:
    """Return the document for `item`, about `mention` or by default the item's target word."""
    return {
        "id": item["id"],
        "sentence_id": compute_short_hash(item["sentence"]),
        **vars(mention or get_target(item)),
        "genre": item.get("genre"),
        "novelty": item.get("novelty"),
    }


def create_constant_baseline(reply: str, training_data: str = "Nothing.") -> Baseline:
    """Return the baseline that always gives `reply`, which was chosen on `training_data`."""
    return Baseline(lambda *_: reply, f"It replies “{reply}” to every question.", training_data)


def load_baseline(name: str, reply: BaselineFunction | None = None) -> Baseline:
    """Return the baseline that cards.toml describes under `name`.

    `reply` computes its replies. If `reply` is None, it gives the constant reply in cards.toml.
    """
    table = _CARDS["baselines"][name]
    return Baseline(reply, **table) if reply else create_constant_baseline(**table)


def find_likeliest_index(likelihoods: Sequence[float]) -> int | None:
    """Return the index of the highest of `likelihoods`, or None for a tie or NaN."""
    best = [i for i, value in enumerate(likelihoods) if all(value >= v for v in likelihoods)]
    return best[0] if len(best) == 1 else None


def get_excessive_unparsed_rate(scores: Sequence[Scores]) -> float | None:
    """Return the mean unparsed rate of `scores` if above `MAX_UNPARSED_RATE`, otherwise None."""
    rate = fmean(row.get("unparsed", 0.0) for row in scores) if scores else 0.0
    return rate if rate > MAX_UNPARSED_RATE else None


def assign_clusters(docs: Sequence[Doc], metric: str) -> list[str]:
    """Return a cluster id for each of `docs`. Scores within a cluster are not independent.

    If `metric` depends on controls, documents whose controls have the same words share a cluster.
    """
    clusters = [doc.get("pair_id") or doc.get("sentence_id") or doc["id"] for doc in docs]
    if not _CONTROL_METRIC.fullmatch(metric):
        return clusters
    from scipy.cluster.hierarchy import DisjointSet

    merged, cluster_by_control = DisjointSet(clusters), dict[tuple[str, ...], str]()
    for doc, cluster in zip(docs, clusters, strict=True):
        if isinstance(control := doc.get("control"), dict) and "sentence" in control:
            words = _sort_words(control["sentence"])
            merged.merge(cluster_by_control.setdefault(words, cluster), cluster)
    return [merged[cluster] for cluster in clusters]


@lru_cache(maxsize=100_000)
def _sort_words(sentence: str) -> tuple[str, ...]:
    return tuple(sorted(re.findall(r"\w+", sentence)))


def count_common_prefix(sequences: Sequence[Sequence[Hashable]]) -> int:
    """Return the number of leading elements that all `sequences` have in common."""
    is_shared = [len(set(column)) == 1 for column in zip(*sequences, strict=False)]
    return [*is_shared, False].index(False)


def _find_answer_prefix(reply: str, end_pattern: re.Pattern[str]) -> str | None:
    """Return the answer in `reply` up to the first `end_pattern` match outside quotations.

    Return None if there is no match, or the first sentence deliberates ("Let me", "maybe").
    """
    text = extract_answer(reply) + "\n" * reply.endswith("\n")
    # Punctuation and hedges inside a quotation are the item's, and not the model's.
    masked = _QUOTATION.sub(lambda quotation: "x" * len(quotation[0]), text)
    first_sentence = _SENTENCE_END.split(masked + "\n", maxsplit=1)
    if _DELIBERATION.search(masked[: len(first_sentence[0]) + 2]):
        return None
    end = end_pattern.search(masked)
    return text[: end.end()] if end else None
