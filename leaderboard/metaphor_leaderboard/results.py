"""One model's replies to one task with their scores, and reading and writing them as run logs."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from statistics import fmean
from typing import Self

from metaphor_leaderboard import settings as run_settings
from metaphor_metrics import MetricError
from metaphor_metrics.significance import Column, Estimate, PseudoValues, estimate_mean
from metaphor_tasks import catalog
from metaphor_tasks.data.items import resolve_dataset_spec
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.harness.logs import TaskLog, compute_means, read_logs, write_log
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Doc, Probe, assign_clusters, get_excessive_unparsed_rate
from metaphor_tasks.signature import Pinned, Signature, Subset, compute_short_hash

BASELINE, DETECTOR, SHEETS = "baseline", "detector", "sheets"  # Back ends outside lm_eval.
SIZE, STEP = "model_num_parameters", "training_step"  # Keys of `Result.model`.
SEED_KEYS = ("random_seed", "numpy_seed", "torch_seed", "fewshot_seed")
_CHECKPOINT_KEYS = ("model_sha", "peft_sha", "delta_sha", "model_dtype")
# Any other key of a logged model, such as `model_args` or `gen_kwargs`, can hold a credential.
_PUBLIC_MODEL_KEYS = ("model", "model_revision", SIZE, STEP, *_CHECKPOINT_KEYS, *SEED_KEYS)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|\?.*")

type ModelResults = Mapping[str, Result]  # One model's results, by task name.
type ResultTable = Mapping[str, ModelResults]  # Several models' results, by row label.


@dataclass(frozen=True)
class Score(Estimate):
    """An estimate from `item_count` items. `is_partial` is true if other items lack the metric."""

    item_count: int
    is_partial: bool = False


@dataclass(frozen=True)
class Result(TaskLog):
    """One model's logged replies and scores on one task, with the statistics derived from them."""

    alias: str = ""  # The name that the user gave the model, if any.
    pooled_runs: tuple[Result, ...] = ()  # The seeds or repeats whose mean scores it holds.
    trained_on: tuple[str, ...] = ()  # As an entry declares. Empty unless read from an entry.
    caveat: str = ""  # An entry's short warning, which tables show beside its name.
    estimates: dict[str, Score | None] = field(default_factory=dict, init=False, compare=False)
    _columns: dict[str, Column] = field(default_factory=dict, init=False, compare=False)

    @property
    def display_name(self) -> str:
        """The alias, or else the logged name."""
        return self.alias or self.name

    @property
    def backend(self) -> str:
        """The harness's `--model`, or `BASELINE`, `DETECTOR` or `SHEETS`."""
        return str(self.model.get("model", ""))

    @property
    def parameter_count(self) -> int | None:
        """The model's size, or `None` if it is unknown, which the harness logs as -1."""
        return max(self.model.get(SIZE) or 0, 0) or None

    @property
    def is_entry(self) -> bool:
        """Whether the result was read from a leaderboard entry."""
        return bool(self.trained_on)

    @property
    def runs(self) -> tuple[Result, ...]:
        """The pooled runs or, if the result is not pooled, only the result itself."""
        return self.pooled_runs or (self,)

    @property
    def checkpoint(self) -> tuple[str, ...]:
        """The revision, step, commits and dtype, which distinguish models that share a name."""
        step = f"step {self.model[STEP]}" if STEP in self.model else ""
        revision, *others = (self.model.get(key) for key in ("model_revision", *_CHECKPOINT_KEYS))
        return str(revision or ""), step, *(str(value or "") for value in others)

    @property
    def model_key(self) -> tuple[object, ...]:
        """A key that is equal for all the results of one model checkpoint."""
        return self.display_name, self.is_entry and self.file, self.checkpoint

    @cached_property
    def settings_parts(self) -> tuple[str, str, str]:
        """The prompting, sampling and stopping settings, each as text."""
        prompting = run_settings.describe_prompting(self.settings)
        return prompting, *run_settings.describe_decoding(self.settings)

    @property
    def settings_text(self) -> str:
        """All the settings as one text, or `""` if no language model was prompted."""
        is_prompted = self.backend not in (BASELINE, DETECTOR, SHEETS)
        return ", ".join(filter(None, self.settings_parts)) if is_prompted else ""

    @property
    def main_metric(self) -> str:
        """The ranked metric or, if the result does not have one, its first metric."""
        metric = catalog.get_ranked_metric(self.task)
        return metric if metric and metric in self.means else next(iter(self.means))

    @property
    def prompt_name(self) -> str:
        """The prompt's number or, for a prompt from a user's file, `own@` and its hash."""
        return str(self.signature.prompt) if self.own_wording else self.signature.prompt.name

    @cached_property
    def probe(self) -> Probe:
        """The task's probe at the run's version, with no scorer loaded."""
        return self._read_task({}).probe

    @cached_property
    def is_outdated(self) -> bool:
        """Whether the task now has a later version."""
        return not catalog.is_latest_version(self.task, self.signature.version)

    @cached_property
    def excessive_unparsed_rate(self) -> float | None:
        """The share of unparsed replies if it exceeds `MAX_UNPARSED_RATE`, and otherwise `None`."""
        return get_excessive_unparsed_rate(self.scores)

    @property
    def unparsed_warning(self) -> str:
        """The warning to show if many replies are unparsed, and otherwise `""`."""
        template = "{:.0%} of the replies to {} are unparsed, and count as wrong."
        return template.format(rate, self.task) if (rate := self.excessive_unparsed_rate) else ""

    @cached_property
    def means(self) -> dict[str, float]:
        """Each metric's mean over the items that have it, as the harness reports it."""
        return compute_means(self.scores)

    @cached_property
    def item_ids(self) -> frozenset[str]:
        """The ids of the documents."""
        return frozenset(doc["id"] for doc in self.docs)

    @cached_property
    def training_ids(self) -> frozenset[str]:
        """The ids of the documents that the model may have been trained on.

        These are the documents from a data set in `trained_on`, except those in its test split.
        """
        corpora = resolve_dataset_spec(self.probe.kind).corpora if self.is_entry else ()
        keys = {key for corpus in corpora for key in (corpus.key, *corpus.drawn_from)}
        fields = [f"in_{key}_test" for key in keys.intersection(self.trained_on)]
        return frozenset(doc["id"] for name in fields for doc in self.docs if not doc.get(name))

    def get_column(self, metric: str) -> Column:
        """Return (cluster id, `metric` value) by item id. Dependent items share a cluster."""
        if metric not in self._columns:
            self._columns[metric] = self._compute_column(metric)
        return self._columns[metric]

    def estimate(self, metric: str) -> Score | None:
        """Return the mean of `metric` with its interval, or `None` if no item has it."""
        if metric not in self.estimates:
            self.estimates[metric] = estimate_score([self.get_column(metric)], len(self.docs))
        return self.estimates[metric]

    def filter_items(self, predicate: Callable[[Doc], object]) -> Self:
        """Return the result on only the documents for which `predicate` is true."""
        if all(mask := [predicate(doc) for doc in self.docs]):
            return self
        subset = replace(
            self,
            docs=list(compress(self.docs, mask)),
            replies=list(compress(self.replies, mask)),
            scores=list(compress(self.scores, mask)),
            pooled_runs=tuple(run.filter_items(predicate) for run in self.pooled_runs),
        )
        vars(subset)["probe"] = self.probe  # Fills the cached property, which is slow to compute.
        return subset

    def select_items(self, item_ids: Container[str]) -> Self:
        """Return the result on only the documents with `item_ids`."""
        return self.filter_items(lambda doc: doc["id"] in item_ids)

    def group_items(self, get_key: Callable[[Doc], str]) -> dict[str, Self]:
        """Return the result split by the value of `get_key` for each document, keyed by value."""
        ids_by_key = defaultdict(set)
        for doc in self.docs:
            ids_by_key[get_key(doc)].add(doc["id"])
        return {key: self.select_items(item_ids) for key, item_ids in ids_by_key.items()}

    def require_scores(self) -> Self:
        """Return the result, or raise `MetaphorError` if it has replies but no scores."""
        if not self.scores:
            advice = "Run `metaphor rescore RUN -o RESCORED`, and use that."
            raise MetaphorError(f"{self.name} has replies to {self.task} but no scores. {advice}")
        return self

    def load_task(self, scorers: Mapping[str, str]) -> catalog.Task:
        """Return the task with its scoring models loaded. Raise `MetaphorError` if loading fails.

        `scorers` maps `embedder` or `word_vectors` to a model that overrides the logged one.
        """
        logged_scorers = {**self.chosen_scorers, **self.signature.scorers}
        for option, scorer in logged_scorers.items():
            # A signature has a local scorer's file name and hash. The environment has its path.
            path = Path(os.environ.get(f"METAPHOR_{option.upper()}", ""))
            if Pinned.parse(scorer).name in (path.name, Pinned.parse(path.name).name):
                logged_scorers[option] = str(path.parent / scorer)
        task = self._read_task({**logged_scorers, **scorers})
        try:
            task.probe.load_scorers()
        except MetricError as error:
            advice = "Name another with --embedder or --word-vectors."
            raise MetaphorError(f"{error.__cause__ or error}\n{advice}") from None
        return task

    def rescore(self, scorers: Mapping[str, str]) -> Self:
        """Return a copy with recomputed scores. `scorers` and errors are as for `load_task`."""
        probe = self.load_task(scorers).probe
        signature = self.signature.with_scorers(probe.load_scorers())
        return replace(self, signature=signature, scores=probe.score(self.docs, self.replies))

    def project(self, signature: Signature, docs: Sequence[Doc]) -> Result | None:
        """Return a result for a subset task, such as a lite one, built from this run's replies.

        `signature` and `docs` are the subset task's. Return `None` if one of its prompts has no
        reply here. As an exception, a partial run whose items are all in `docs` gives a partial
        result.
        """
        if self.pooled_runs:
            runs = list(filter(None, (run.project(signature, docs) for run in self.pooled_runs)))
            return pool_runs(runs) if runs else None
        shared_docs = [doc for doc in docs if doc["id"] in self.item_ids]
        if len(shared_docs) < len(docs):
            if self.signature.items.is_whole or len(shared_docs) < len(self.docs):
                return None
            ids_hash = compute_short_hash([doc["id"] for doc in shared_docs])
            signature = replace(signature, items=Subset(len(shared_docs), len(docs), ids_hash))
        target = replace(self, task=signature.task, signature=signature, docs=shared_docs)
        indices_by_id, replies = {doc["id"]: index for index, doc in enumerate(self.docs)}, []
        indices = [indices_by_id[doc["id"]] for doc in shared_docs]
        for doc, index in zip(shared_docs, indices, strict=True):
            prompts = [question.prompt for question in target.probe.questions(doc)]
            sent_prompts = [question.prompt for question in self.probe.questions(self.docs[index])]
            if sent_prompts[: len(prompts)] != prompts:
                return None
            replies.append(self.replies[index][: len(prompts)])
        if signature.scorers:  # Copying the scores avoids loading the embedder.
            return replace(target, replies=replies, scores=[self.scores[i] for i in indices])
        return replace(target, replies=replies, scores=target.probe.score(shared_docs, replies))

    def _read_task(self, scorers: Mapping[str, str]) -> catalog.Task:
        options = TaskOptions(prompt=self.prompt_name, **scorers)
        return catalog.read_task(self.task, options, self.signature.version, self.own_wording)

    def _compute_column(self, metric: str) -> Column:
        pooled_metric = self.probe.pooled.get(metric)
        if pooled_metric and len(self.runs) > 1:
            # The F1 of the runs' mean counts is not the mean of their F1s.
            columns = [run.get_column(metric) for run in self.runs]
            clusters = {key: cluster for column in columns for key, (cluster, _) in column.items()}
            return PseudoValues(
                (key, (cluster, fmean(column[key][1] for column in columns if key in column)))
                for key, cluster in clusters.items()
            )
        rows = zip(self.docs, assign_clusters(self.docs, metric), self.scores, strict=True)
        items = [(doc["id"], cluster, scores) for doc, cluster, scores in rows if metric in scores]
        if not pooled_metric:
            return {key: (cluster, scores[metric]) for key, cluster, scores in items}
        # The stored pseudo-values are wrong for a subset of the items.
        values = pooled_metric.compute_pseudo_values([scores for *_, scores in items])
        return PseudoValues({items[i][0]: (items[i][1], value) for i, value in values.items()})


def iter_results(rows: ResultTable) -> Iterator[tuple[str, Result]]:
    """Yield a (row label, result) pair for each result in `rows`."""
    return ((label, result) for label, row in rows.items() for result in row.values())


def is_held_out(doc: Doc) -> bool:
    """Return whether `doc` is a pair with both sentences in the VUA-20 corpus's test split."""
    return bool(doc.get("in_vua_test"))


def pool_runs(runs: Sequence[Result]) -> Result:
    """Merge `runs`, the seeds or repeats of one task, into a result with per-item mean scores.

    The replies and metadata are those of the first run.
    """
    rows_by_item = zip(*(run.scores for run in runs), strict=True)
    scores = list(map(compute_means, rows_by_item)) if len(runs) > 1 else runs[0].scores
    settings = run_settings.remove_seeds(runs[0].settings)
    return replace(runs[0], settings=settings, scores=scores, pooled_runs=tuple(runs))


def estimate_score(columns: Sequence[Column], doc_count: int) -> Score | None:
    """Return the mean of the means of `columns` with its interval, or `None` if one is empty.

    The score is marked as partial if the columns have fewer than `doc_count` items in total.
    """
    if not (estimate := estimate_mean(columns)):
        return None
    item_count = sum(map(len, columns))
    return Score(estimate.value, estimate.low, estimate.high, item_count, item_count < doc_count)


def read_runs(paths: Sequence[Path]) -> list[Result]:
    """Return the results logged under `paths`, with credentials removed.

    Raise `MetaphorError` if a log is missing or malformed.
    """
    results = []
    for log in read_logs(paths):
        if isinstance(arguments := log.model.get("model_args") or "", str):
            arguments = dict(pair.strip().partition("=")[::2] for pair in arguments.split(","))
        model = {key: log.model[key] for key in _PUBLIC_MODEL_KEYS if key in log.model}
        # Only the `hf` back end logs the revision outside the model's arguments.
        model["model_revision"] = model.get("model_revision") or arguments.get("revision")
        name = _URL_CREDENTIALS.sub("", log.name) if "://" in log.name else log.name
        settings = run_settings.redact_settings(log.settings)
        results.append(Result(**vars(replace(log, name=name, model=model, settings=settings))))
    return results


def read_catalog_runs(paths: Sequence[Path]) -> tuple[list[Result], list[str]]:
    """Return the results under `paths` whose tasks are in the catalog, and warnings for the rest.

    Raise `MetaphorError` if a log is missing or invalid, or no result's task is in the catalog.
    """
    results = read_runs(paths)
    unknown_tasks = sorted({result.task for result in results} - set(catalog.list_task_names()))
    advice = "For a probe of your own, name the directory of its YAML with --include-path."
    message = f"This release has no task {', '.join(unknown_tasks)}. {advice}"
    if not (results := [result for result in results if result.task not in unknown_tasks]):
        raise MetaphorError(message)
    return results, [f"Some runs are left out. {message}"] if unknown_tasks else []


def write_run(results: Sequence[Result], directory: Path) -> None:
    """Write `results` into `directory`, so that `read_runs` returns them in the same order."""
    for index, result in enumerate(results):
        write_log(result, result.probe, directory, index)
