"""Read and write the files of `lm_eval --log_samples --output_path DIR`.

A sample's `resps` are the back end's responses, and `filtered_resps` are what was scored. Its `doc`
also has the fields of `build_doc_fields`.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path
from statistics import fmean
from typing import Any

from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.outputs import check_version
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.harness.migrations import migrate_sample, migrate_settings
from metaphor_tasks.probes.base import Answer, Doc, Probe, Reply, Scores
from metaphor_tasks.signature import Signature

LOG_FORMAT = 3
SCORING_FAILED = "scoring_failed"

_RESULTS_PATTERN = "*_????-??-??T*.json"
_SAMPLE_COLUMNS = ["doc_id", "doc", "resps", "metrics"]
_NOT_METRICS = {"bypass", SCORING_FAILED}
_ADDED_FIELDS = _ANSWERS, _CHOICES, _REPEATS = "parsed_answers", "choice_counts", "repeated_replies"


@dataclass(frozen=True)
class TaskLog:
    """One repeat of one task of a run. `docs`, `replies` and `scores` have an entry per item.

    Attributes:
        scores: Empty if the run was not scored.
        model: The harness's description of the model, which may hold paths and API keys.
        chosen_scorers: The scorer options of an unscored run, whose signature lacks them.
        own_wording: The prompt templates, if they came from a user's file.
        repeat: The index of the repeat, from 0.
        file: The results file that it was read from.
    """

    name: str
    task: str
    signature: Signature
    settings: Mapping[str, Any]
    docs: Sequence[Doc]
    replies: Sequence[Sequence[Reply]]
    scores: Sequence[Scores]
    model: Mapping[str, Any]
    date: str = ""
    chosen_scorers: Mapping[str, str] = field(default_factory=dict)
    own_wording: Mapping[str, str] = field(default_factory=dict)
    repeat: int = 0
    file: Path | None = field(default=None, compare=False)


def compute_means(rows: Sequence[Scores]) -> Scores:
    """Return the mean of each metric in `rows`. A row that lacks a metric is skipped for it."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: fmean(row[name] for row in rows if name in row) for name in names}


def build_doc_fields(
    answers: Sequence[Answer], repeats: Sequence[Sequence[Reply]], scores: Sequence[Scores] = ()
) -> dict[str, Any]:
    """Return the fields that a log adds to a document.

    Args:
        answers: The parsed answer to each question.
        repeats: Each repeat's replies. They are included only if there are several repeats. For
            log-likelihoods, each question's choice count is always included.
        scores: Each repeat's scores, which are included with its replies.
    """
    fields: dict[str, Any] = {_ANSWERS: list(answers)}
    if counts := [len(reply) for reply in repeats[0] if not isinstance(reply, str)]:
        fields[_CHOICES] = counts
    if len(repeats) > 1:
        pairs = zip_longest(repeats, scores)
        fields[_REPEATS] = [{"replies": replies, "scores": row or {}} for replies, row in pairs]
    return fields


def group_likelihoods(responses: Sequence[Any], counts: Sequence[int]) -> list[Reply]:
    """Return the log-likelihoods in the harness's `responses`, as one list per question.

    `counts` has each question's choice count. Raise ValueError unless they sum to `len(responses)`.
    """
    if sum(counts) != len(responses):
        raise ValueError(f"Expected {sum(counts)} log-likelihoods, got {len(responses)}.")
    likelihoods = [float(response[0]) for response in responses]
    return [likelihoods[start:end] for start, end in pairwise(accumulate(counts, initial=0))]


def read_logs(paths: Sequence[Path]) -> list[TaskLog]:
    """Return the task logs in `paths` (results files or directories), oldest first.

    Raise `MetaphorError` if a path is missing, a log is malformed, or there is no log.
    """
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise MetaphorError(f"{path}: no such file or directory.")
        files += path.rglob(_RESULTS_PATTERN) if path.is_dir() else [path]
    files = sorted({file.resolve(): file for file in files}.values(), key=_get_date)
    if logs := [log for file in files for log in _read_results(file)]:
        return logs
    raise MetaphorError(
        f"There is no run of a metaphor task in {', '.join(map(str, paths))}. "
        "Make one with `lm_eval ... --log_samples --output_path DIR`."
    )


def write_log(log: TaskLog, probe: Probe, directory: Path, number: int) -> None:
    """Write `log` to `directory`, with answers parsed by `probe` and `number` in the file names."""
    timestamp = f"{log.date}-{number:04}"
    metadata = {"log_format": LOG_FORMAT, "signature": str(log.signature), "settings": log.settings}
    optional = {"own_wording": log.own_wording, "repeat": log.repeat}
    metadata |= {key: value for key, value in optional.items() if value}
    means = {f"{name},none": mean for name, mean in compute_means(log.scores).items()}
    summary = {
        "model_name": log.name,
        "config": log.model,
        "configs": {log.task: {"metadata": metadata}},
        "results": {log.task: means},
    }
    (directory / f"results_{timestamp}.json").write_text(json.dumps(summary, indent=2), "utf-8")
    with (directory / f"samples_{log.task}_{timestamp}.jsonl").open("w", encoding="utf-8") as file:
        items = zip(log.docs, log.replies, log.scores, strict=True)
        for doc_id, (doc, replies, scores) in enumerate(items):
            responses: list[Any] = []
            for reply in replies:
                responses += [reply] if isinstance(reply, str) else [[value] for value in reply]
            sample = {
                "doc_id": doc_id,
                "doc": doc | build_doc_fields(probe.answers(doc, replies), [replies]),
                "resps": [[response] for response in responses],
                "filtered_resps": responses,
                "metrics": list(scores),
            }
            print(json.dumps(sample | scores), file=file)


def _get_date(file: Path) -> str:
    return file.stem.rpartition("_")[2]


def _read_results(file: Path) -> Iterator[TaskLog]:
    try:
        summary = json.loads(file.read_bytes())
        for task, config in summary["configs"].items():
            metadata = config.get("metadata") or {}
            if "signature" in metadata and "log_format" in metadata:
                yield from _read_task(file, summary, task, metadata)
    except OSError as error:
        raise MetaphorError(f"{file}: {error.strerror}.") from None
    except ValueError, LookupError, TypeError, AttributeError:
        raise MetaphorError(f"{file} is not a complete results file of lm_eval.") from None


def _read_task(
    file: Path, summary: Mapping[str, Any], task: str, metadata: Mapping[str, Any]
) -> Iterator[TaskLog]:
    log_format, model = metadata["log_format"], summary["config"]
    check_version(file, "log format", log_format, LOG_FORMAT)
    path = file.with_name(f"samples_{task}_{_get_date(file)}.jsonl")
    if not path.is_file():
        raise MetaphorError(f"{file} has no {path.name} beside it. Run lm_eval with --log_samples.")
    # Several ranks log their items in turn, and may repeat one as padding.
    rows = {row.cells["doc_id"]: row for row in read_table(path, _SAMPLE_COLUMNS)}
    samples = [_read_sample(rows[doc_id], log_format) for doc_id in sorted(rows)]
    signature = Signature.parse(metadata["signature"])
    if len(samples) != (count := signature.items.count):
        raise MetaphorError(f"{path} has {len(samples)} items, and the run had {count}.")
    name = summary.get("model_name") or model["model"]
    settings = migrate_settings(metadata["settings"], log_format, name, model)
    for repeat, items in enumerate(zip(*samples, strict=True), start=metadata.get("repeat", 0)):
        docs, replies, scores = map(list, zip(*items, strict=True))
        yield TaskLog(
            name,
            task,
            signature,
            settings,
            docs,
            replies,
            scores if all(scores) else [],
            model,
            _get_date(file),
            metadata.get("scorers", {}),
            metadata.get("own_wording", {}),
            repeat,
            file,
        )


def _read_sample(row: Row, log_format: int) -> list[tuple[Doc, list[Reply], Scores]]:
    """Return `(document, replies, scores)` for each repeat in `row`, a line of a samples file."""
    try:
        sample = migrate_sample(row.cells, log_format)
        doc = {key: value for key, value in sample["doc"].items() if key not in _ADDED_FIELDS}
        if repeats := sample["doc"].get(_REPEATS):
            return [(doc, repeat["replies"], _parse_scores(repeat["scores"])) for repeat in repeats]
        responses = sample["filtered_resps"]
        if isinstance(responses[0], list):
            replies = group_likelihoods(responses, sample["doc"][_CHOICES])
        else:
            replies = [response or "" for response in responses]
        return [(doc, replies, _parse_scores({name: sample[name] for name in sample["metrics"]}))]
    except ValueError, LookupError, TypeError, AttributeError:
        raise row.build_error("not a sample as lm_eval logs it") from None


def _parse_scores(values: Mapping[str, Any]) -> Scores:
    return {name: float(value) for name, value in values.items() if name not in _NOT_METRICS}
