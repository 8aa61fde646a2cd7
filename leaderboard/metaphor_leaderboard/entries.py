"""Create, update and verify leaderboard entries, under the leaderboard's rules."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from metaphor_leaderboard import submission as storage
from metaphor_leaderboard.caching import cache_embeddings, get_or_compute, load_task_docs
from metaphor_leaderboard.results import DETECTOR, SHEETS, SIZE, Result, Score, is_held_out
from metaphor_leaderboard.settings import to_public_settings
from metaphor_leaderboard.submission import ItemReplies, Submission, TaskEntry
from metaphor_metrics import DEFAULT_WORD_VECTORS, PINNED_REVISIONS
from metaphor_metrics.storage import hash_file
from metaphor_tasks import catalog
from metaphor_tasks.data.items import UNRANKED_SOURCES
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import DEFAULT_EMBEDDER, TaskOptions
from metaphor_tasks.probes.base import Doc, Reply, Scores
from metaphor_tasks.signature import Signature

NONE, UNKNOWN = "none", "unknown"
SMALL_WORD_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
# An allow-list, so that a signature cannot make the verifier load an arbitrary model.
_ALLOWED_SCORERS = {
    "embedder": [DEFAULT_EMBEDDER],
    "word_vectors": [DEFAULT_WORD_VECTORS, SMALL_WORD_VECTORS],
}
_MAX_TASK_CHARACTERS = 200_000_000
_TOLERANCE = 1e-9
_EMBEDDING_TOLERANCE = 1e-3  # Another machine's rounding can flip an item that is nearly tied.

type _ScoredReplies = tuple[set[str], list[list[Reply]], list[Scores], dict[str, Score | None]]


@dataclass(frozen=True)
class Declaration:
    """The submitter's metadata for an entry, from the options of `metaphor submit`."""

    name: str | None = None
    trained_on: Sequence[str] = ()
    publish_instruction: bool = False
    note: str | None = None
    caveat: str | None = None


@dataclass(frozen=True)
class Entry:
    """The `submission` in `directory`, with its recomputed `results` by task."""

    directory: Path
    submission: Submission
    results: dict[str, Result]

    @property
    def current_results(self) -> dict[str, Result]:
        """By task name, the results on the task's latest version. Only these are ranked."""
        return {task: result for task, result in self.results.items() if not result.is_outdated}


def list_training_data_names() -> list[str]:
    """Return the valid values of `--trained-on`."""
    keys = (corpus.key for spec in catalog.list_dataset_specs() for corpus in spec.corpora)
    return [*dict.fromkeys(filter(None, keys)), NONE, UNKNOWN]


def select_tasks(results: Sequence[Result], task_list: str) -> list[Result]:
    """Return the `results` of the comma-separated tasks and groups in `task_list`.

    Raise `MetaphorError` if one of those tasks has no result.
    """
    tasks = catalog.parse_task_list(task_list)
    if missing_tasks := sorted(set(tasks) - {result.task for result in results}):
        raise MetaphorError(f"--tasks: the runs lack {', '.join(missing_tasks)}.")
    return [result for result in results if result.task in tasks]


def write_entry(results: Sequence[Result], declaration: Declaration, directory: Path) -> Submission:
    """Write one model's `results` with its `declaration` into `directory`, and return the summary.

    Raise `MetaphorError` if the results mix models, repeat a task, lack scores or use items, a
    prompt or a scorer that the leaderboard does not accept, or if a value cannot be published.
    """
    if len(names := sorted({result.name for result in results})) > 1:
        raise MetaphorError(f"An entry is one model, and these runs are of {', '.join(names)}.")
    if len({result.checkpoint for result in results}) > 1:
        raise MetaphorError("An entry is one model, and these runs differ in revision or dtype.")
    if repeated_tasks := _list_duplicates(result.task for result in results):
        raise MetaphorError(f"{repeated_tasks[0]} was run twice. Name the results files to enter.")
    try:
        tasks = {run.task: _write_task(run, declaration, directory) for run in results}
        submission = Submission(
            model=_build_model_info(results[0], declaration.name),
            trained_on=_validate_training_data(declaration.trained_on or [UNKNOWN]),
            note=declaration.note or None,
            caveat=declaration.caveat or None,
            tasks=dict(sorted(tasks.items())),
        )
    except ValidationError as error:
        raise MetaphorError(f"Cannot publish {storage.describe_validation_error(error)}") from None
    storage.write_summary(submission, directory)
    return submission


def update_entry(results: Sequence[Result], declaration: Declaration, entry: Path) -> Submission:
    """Add `results` and `declaration` to the directory `entry`, and return its new summary.

    Raise `MetaphorError` if `results` are not of the entry's model, or as `write_entry` does.
    """
    previous = storage.read_summary(entry)
    with stage_files(entry) as staging_directory:
        submission = write_entry(results, declaration, staging_directory)
        for key, previous_value in previous.model:
            if (value := getattr(submission.model, key)) != previous_value:
                raise MetaphorError(
                    f"An entry is one model, and the {key} is {previous_value} in {entry} but "
                    f"{value} in these runs."
                )
        declared = [*declaration.trained_on, *set(previous.trained_on) - {NONE, UNKNOWN}]
        submission.trained_on = _validate_training_data(declared or previous.trained_on)
        submission.note = previous.note if declaration.note is None else submission.note
        submission.caveat = previous.caveat if declaration.caveat is None else submission.caveat
        submission.tasks = dict(sorted((previous.tasks | submission.tasks).items()))
        storage.write_summary(submission, staging_directory)
    return submission


@contextmanager
def stage_files(directory: Path) -> Iterator[Path]:
    """Yield a temporary directory whose files move into `directory` if the block succeeds.

    An `OSError` is raised as `MetaphorError`.
    """
    try:
        with TemporaryDirectory(prefix=".", dir=directory) as staging_directory:
            yield Path(staging_directory)
            for path in sorted(Path(staging_directory).iterdir()):  # The summary sorts last.
                path.replace(directory / path.name)
    except OSError as error:
        raise MetaphorError(f"Could not write {directory}: {error}") from None


def find_submissions(path: Path) -> list[Path]:
    """Return `[path]` if `path` has a `submission.json`, and otherwise its subdirectories.

    Raise `MetaphorError` if it has neither.
    """
    if (path / storage.SUMMARY_FILE).is_file():
        return [path]
    if directories := sorted(child for child in path.glob("[!.]*") if child.is_dir()):
        return directories
    raise MetaphorError(f"There is no submission in {path}. Make one with `metaphor submit`.")


def verify_entry(
    directory: Path, data: str | None, use_cache: bool = False, tasks: Container[str] | None = None
) -> Entry:
    """Return the entry in `directory`, with its `tasks` (by default all) scored again.

    `data` is the public data directory. If `use_cache`, scores are cached on disk. Raise
    `MetaphorError` if a file is missing, unexpected or malformed, if a run's items, prompt or
    scorer is not allowed, or if a claimed score differs from the recomputed one.
    """
    submission, results = storage.read_summary(directory), {}
    paths = {storage.get_replies_path(task, directory) for task in submission.tasks}
    paths.add(directory / storage.SUMMARY_FILE)
    try:
        if path := min(paths.symmetric_difference(directory.glob("[!.]*")), default=None):
            problem = "is missing" if path in paths else "is not part of the submission"
            raise MetaphorError(f"{path.name} {problem}.")
        _validate_training_data(submission.trained_on)
        for task in (task for task in submission.tasks if tasks is None or task in tasks):
            results[task] = _compute_result(submission, task, directory, data, use_cache)
            _check_claimed_scores(results[task], submission.tasks[task].scores)
    except (MetaphorError, OSError) as error:
        raise MetaphorError(f"{directory}: {error}") from None
    return Entry(directory, submission, results)


def decode_replies(
    task: catalog.Task, docs: Sequence[Doc], items: Sequence[ItemReplies]
) -> list[list[Reply]]:
    """Return the stored replies in `items`, decoded and in the order of the `docs` of `task`.

    Raise `MetaphorError` if an item is repeated, missing or unknown, or a reply is invalid.
    """
    stored, expected_ids = dict(items), {doc["id"] for doc in docs}
    for problem, ids in {
        "duplicate": _list_duplicates(item_id for item_id, _ in items),
        "missing": expected_ids - stored.keys(),
        "unknown": stored.keys() - expected_ids,
    }.items():
        if ids:
            raise MetaphorError(f"{task.name} has {len(ids)} {problem} item(s): {min(ids)!r}.")
    lengths = (storage.compute_decoded_length(r, doc) for doc in docs for r in stored[doc["id"]])
    if any(total > _MAX_TASK_CHARACTERS for total in accumulate(lengths)):
        raise MetaphorError(f"{task.name} has more than {_MAX_TASK_CHARACTERS:,} characters.")
    decoded = [[storage.decode_reply(reply, doc) for reply in stored[doc["id"]]] for doc in docs]
    for doc, replies in zip(docs, decoded, strict=True):
        shape = [None if isinstance(reply, str) else len(reply) for reply in replies]
        if shape != [None if task.generates else len(q.choices) for q in task.probe.questions(doc)]:
            raise MetaphorError(f"{task.name}: the replies to {doc['id']} do not fit its prompts.")
    return decoded


def _list_duplicates(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _check_signature(signature: Signature, backend: str) -> None:
    """Raise `MetaphorError` unless `signature` meets the leaderboard's rules.

    A run needs the public data, the default prompt and an allowed scorer. It also needs all the
    items, unless `backend` is `DETECTOR` or `SHEETS`.
    """
    task, items, scorers = signature.task, signature.items, signature.scorers
    if (source := signature.data.name) in UNRANKED_SOURCES:
        raise MetaphorError(f"{task} ran on {source} items. The leaderboard takes the public data.")
    # A detector may omit the items that it was trained on, and question sheets may be a sample.
    if not items.is_whole and backend not in (DETECTOR, SHEETS):
        count = f"{items.count} of {items.total}"
        raise MetaphorError(f"{task} ran on {count} items. Run it without --limit or --samples.")
    default_prompt = catalog.get_default_prompt_name(task, signature.version)
    if (prompt := signature.prompt.name) != default_prompt:
        raise MetaphorError(f"{task} ran with wording {prompt}. Use wording {default_prompt}.")
    for option, models in _ALLOWED_SCORERS.items():
        pinned_models = [f"{model}@{PINNED_REVISIONS[model]}" for model in models]
        if option in scorers and scorers[option] not in models + pinned_models:
            raise MetaphorError(
                f"{task} was scored with {scorers[option]}. Score it as the leaderboard does: "
                f"metaphor rescore RUN --{option.replace('_', '-')} {models[0]} -o RESCORED"
            )


def _validate_training_data(declared_names: Iterable[str]) -> list[str]:
    """Return the `--trained-on` values `declared_names`, sorted and deduplicated.

    Raise `MetaphorError` if a name is unknown, or `none` is combined with another name.
    """
    names, valid_names = sorted(set(declared_names)), list_training_data_names()
    if (name := min(set(names) - set(valid_names), default=None)) is not None:
        raise MetaphorError(f"--trained-on has no `{name}`. Choose from {', '.join(valid_names)}.")
    if len(names) > 1 and NONE in names:
        raise MetaphorError("--trained-on none cannot be combined with another value.")
    return names


def _write_task(result: Result, declaration: Declaration, directory: Path) -> TaskEntry:
    _check_signature(result.signature, result.backend)
    public_settings = to_public_settings(result.settings, declaration.publish_instruction)
    settings, scores = storage.Settings(**public_settings), result.require_scores().means
    entry = TaskEntry(signature=str(result.signature), settings=settings, scores=scores)
    with suppress(ValueError):  # The date comes from the log's file name, which may be changed.
        entry.date = date.fromisoformat(result.date[:10])
    pairs = zip(result.docs, result.replies, strict=True)
    items = ((doc["id"], [storage.encode_reply(r, doc) for r in replies]) for doc, replies in pairs)
    storage.write_replies(result.task, items, directory)
    return entry


def _build_model_info(result: Result, name: str | None) -> storage.ModelInfo:
    model = result.model
    # A local directory can look like a Hub id, but has no commit. Prefer an adapter's commit.
    commit = model.get("peft_sha", model.get("delta_sha", model.get("model_sha")))
    if name is None and not (commit and re.fullmatch(storage.NAME_PATTERN, result.name)):
        raise MetaphorError("The run has no Hub commit, so its name may be a path. Give --name.")
    if name and not re.fullmatch(storage.NAME_PATTERN, name):
        raise MetaphorError("--name takes letters, digits, spaces, ._+()- and at most one slash.")
    # An entry can mix `hf` and `hf-cached`. Each task's `stop_at_answer` distinguishes them.
    return storage.ModelInfo(
        name=name or result.name,
        backend="hf" if result.backend == "hf-cached" else result.backend,
        revision=commit or None,
        parameters=result.parameter_count,
        dtype=str(model.get("model_dtype") or "").removeprefix("torch.") or None,
    )


def _compute_result(
    submission: Submission, name: str, directory: Path, data: str | None, use_cache: bool
) -> Result:
    """Return the result of the task `name` of `submission`, scored from the replies in `directory`.

    `data` is the data directory, and `use_cache` allows cached scores. Raise `MetaphorError` if the
    task's stored signature differs from the one that this release computes.
    """
    model, claim = submission.model, submission.tasks[name]
    signature = Signature.parse(claim.signature)
    _check_signature(signature, model.backend)
    task = catalog.read_task(name, TaskOptions(**signature.scorers), signature.version)
    all_docs, docs_hash = load_task_docs(task, data, use_cache)
    settings = claim.settings.model_dump(exclude_none=True)
    model_info = {"model": model.backend, SIZE: model.parameters}
    result = Result(model.name, name, signature, settings, all_docs.rows, [], [], model_info)

    def score_replies() -> _ScoredReplies:
        items, docs = storage.read_replies(name, directory), all_docs.rows
        item_ids = {item_id for item_id, _ in items}
        if not signature.items.is_whole:  # Sheets may be any sample, a detector only held-out.
            is_entered = (lambda d: d["id"] in item_ids) if model.backend == SHEETS else is_held_out
            docs = list(filter(is_entered, docs)) or docs
        replies = decode_replies(task, docs, items)
        if (expected := task.compute_signature(all_docs, docs)) != signature:
            raise MetaphorError(f"{name} is signed {signature}, and this release signs {expected}.")
        scores = cache_embeddings(task.probe, use_cache).score(docs, replies)
        scored = replace(result, docs=docs, scores=scores)
        return item_ids, replies, scores, {m: scored.estimate(m) for m in scored.means if use_cache}

    replies_hash = hash_file(storage.get_replies_path(name, directory))
    key = ["scores", name, claim.signature, model.backend, docs_hash, replies_hash]
    item_ids, replies, scores, estimates = get_or_compute(key, score_replies, use_cache)
    result = replace(
        result,
        docs=[doc for doc in all_docs.rows if doc["id"] in item_ids],
        replies=replies,
        scores=scores,
        date=str(claim.date or ""),
        file=directory,
        trained_on=tuple(submission.trained_on),
        caveat=submission.caveat or "",
    )
    result.estimates.update(estimates)
    return result


def _check_claimed_scores(result: Result, claimed_scores: Scores) -> None:
    if metric := min(result.means.keys() ^ claimed_scores.keys(), default=None):
        raise MetaphorError(f"{result.task}: the score `{metric}` was added or removed.")
    tolerance = _EMBEDDING_TOLERANCE if result.signature.scorers else _TOLERANCE
    for metric, value in result.means.items():
        if abs(value - claimed_scores[metric]) > tolerance:
            claim = f"{result.task} claims {metric} {claimed_scores[metric]:.6g}"
            raise MetaphorError(f"{claim}, but its replies score {value:.6g}.")
