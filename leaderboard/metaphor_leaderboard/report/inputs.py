"""Read a report's runs and entries, and group them into uniquely labelled rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os.path import realpath
from pathlib import Path

from metaphor_leaderboard import results as run_logs
from metaphor_leaderboard.caching import cache_embeddings
from metaphor_leaderboard.entries import NONE, UNKNOWN, find_submissions, verify_entry
from metaphor_leaderboard.measures import BENCHMARK, TaskGroup, select_benchmark_results
from metaphor_leaderboard.results import BASELINE, SIZE, STEP, ModelResults, Result, ResultTable
from metaphor_leaderboard.settings import remove_seeds
from metaphor_leaderboard.submission import SUMMARY_FILE, read_summary
from metaphor_tasks.benchmark import ABILITIES
from metaphor_tasks.catalog import get_default_prompt_name
from metaphor_tasks.data.items import UNRANKED_SOURCES
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.signature import Pinned, Signature, Subset, compute_short_hash

_MULTIPLIERS = {"": 1.0, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
_SIGNATURE_RULE = "Models are compared only on the same data and prompt, and on shared items."


@dataclass(frozen=True)
class ReportOptions:
    """The options of `metaphor report`. If `scorers` is `None`, no scorer is loaded."""

    scorers: Mapping[str, str] | None = None
    names: Sequence[str] = ()
    sizes: Sequence[str] = ()
    steps: Sequence[str] = ()
    breakdown_columns: Sequence[str] = ()
    ratings_path: Path | None = None
    shows_published: bool = False
    data: str | None = None


@dataclass
class ReportRows:
    """A report's results by row label. `all_rows` has the `models`, and then the baselines."""

    models: dict[str, dict[str, Result]] = field(default_factory=dict)
    all_rows: dict[str, dict[str, Result]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    baselines_by_data: dict[Signature, dict[str, Result]] = field(default_factory=dict)

    def get_baselines(self, result: Result) -> ModelResults:
        """Return the baseline results that use the same data as `result`, by label."""
        return self.baselines_by_data.get(_get_data_signature(result), {})


def read_inputs(paths: Sequence[Path], data: str | None) -> tuple[list[Result], list[str]]:
    """Return the results of the runs and entries at `paths`, and a list of warnings.

    From an entry, only the tasks that the runs also have are read, or all tasks if none is shared.
    Entries are verified against the data directory `data`. Raise `MetaphorError` if a log is
    missing or malformed, an entry fails verification, or all the inputs are baselines.
    """
    paths = [path.parent if path.name == SUMMARY_FILE else path for path in paths]
    entries = {path: sorted(file.parent for file in path.rglob(SUMMARY_FILE)) for path in paths}
    run_paths = [path for path in paths if not entries[path] or any(path.rglob("samples_*.jsonl"))]
    results, warnings = run_logs.read_catalog_runs(run_paths) if run_paths else ([], [])
    run_tasks = {result.task for result in results}
    for directory in {realpath(d): d for path in paths for d in entries[path]}.values():
        if (submission := read_summary(directory)).model.backend == BASELINE:
            continue  # A report computes the baselines on its own items.
        sizes = {t: Signature.parse(e.signature).items.count for t, e in submission.tasks.items()}
        tasks = run_tasks & sizes.keys()
        for run_task in run_tasks - tasks:
            if variants := [task for task in sizes if _is_same_base_task(task, run_task)]:
                tasks.add(max(variants, key=sizes.__getitem__))
        results += verify_entry(directory, data, True, tasks or None).results.values()
    if not results:
        raise MetaphorError("These entries are all baselines. Name a model's run or entry too.")
    return results, warnings


def build_rows(results: Sequence[Result], options: ReportOptions) -> ReportRows:
    """Return `results` as labelled rows, with baselines added and seeds and repeats averaged.

    Raise `MetaphorError` if a run has no scores, a scorer cannot be loaded, or a name, size or step
    in `options` is malformed or matches no model.
    """
    results = [result.rescore(options.scorers) if options.scorers else result for result in results]
    new_labels, rows = _apply_options(results, options), ReportRows()
    warn, groups = rows.warnings.append, _group_repeats(results, rows.warnings)
    latest_runs = ({_get_deduplication_key(run): run for run in runs}.values() for runs in groups)
    results = [run_logs.pool_runs(list(runs)) for runs in latest_runs]
    reference_runs = {}  # By task, the run that the other runs' labels are relative to.
    for task in dict.fromkeys(result.task for result in results):
        runs = [result for result in results if result.task == task]
        counts = Counter(run.signature for run in runs)
        runs.sort(key=lambda r: (-len(r.docs), -counts[r.signature], not _has_default_prompt(r)))
        reference_runs[task] = runs[0]
        if len(counts) > 1:
            warn(f"{task} was run under {len(counts)} signatures. {_SIGNATURE_RULE}")
    if any(map(_get_scope_marks, results)):
        warn("Some runs are partial, outdated or on other items, as their rows say.")
    labels = [_build_label(result, reference_runs[result.task], results) for result in results]
    for label, result, runs in zip(_rename_rows(labels, new_labels), results, groups, strict=True):
        if len(result.runs) > 1:
            warn(f"{label} has several seeds or repeats. Its scores are their means.")
        if result.task in rows.models.setdefault(label, {}) or len(result.runs) < len(runs):
            warn(f"{label} ran {result.task} more than once. The latest run is shown.")
        if result.unparsed_warning:
            rows.warnings.insert(0, f"{label}: {result.unparsed_warning}")
        rows.models[label][result.task] = result
    for signature in dict.fromkeys(map(_get_data_signature, results)):
        if options.scorers is None and signature.scorers:
            warn(f"{signature.task} has no baselines, since embeddings were turned off.")
        else:
            runs = [result for result in results if _get_data_signature(result) == signature]
            rows.baselines_by_data[signature] = _compute_baselines(runs, options.scorers or {})
    rows.all_rows |= rows.models
    for task, result in reference_runs.items():
        for name, baseline in rows.get_baselines(result).items():
            label = _add_marks(name, _get_scope_marks(baseline))
            rows.all_rows.setdefault(label, {})[task] = baseline
    return rows


def collect_benchmark_rows(models: ResultTable, options: ReportOptions) -> ResultTable:
    """Return the benchmark results of `models`, plus published ones if `options.shows_published`.

    The result is empty if none of `models` has all the benchmark's tasks.
    """
    candidates = models if any(map(_has_benchmark_tasks, models.values())) else {}
    rows = {label: select_benchmark_results(row, options.data) for label, row in candidates.items()}
    if not any(map(BENCHMARK.get_columns, rows.values())):
        return {}
    entry_names = {run.name for row in rows.values() for run in row.values() if run.is_entry}
    published = load_published_results(options.data) if options.shows_published else {}
    for name in published.keys() - entry_names:
        rows[f"{name} [published]" if name in rows else name] = dict(published[name])
    return {label: results for label, results in sorted(rows.items()) if results}


def load_published_results(data: str | None) -> ResultTable:
    """Return by model the benchmark results of the bundled leaderboard entries.

    Raise `MetaphorError` if an entry fails verification on the data directory `data`.
    """
    package, rows = Path(__file__).parents[1], {}
    in_wheel, in_checkout = package / "submissions", package.parent / "submissions"
    tasks = {task for a in ABILITIES for task in (a.task, a.superset_task) if task}
    for directory in find_submissions(in_wheel if in_wheel.is_dir() else in_checkout):
        submission = read_summary(directory)
        if submission.model.backend != BASELINE and _has_benchmark_tasks(submission.tasks):
            try:
                results = verify_entry(directory, data, True, tasks).results
            except MetaphorError as error:
                raise MetaphorError(f"{error}\nPass --no-published to omit the entries.") from None
            rows[submission.model.name] = select_benchmark_results(results, data, True)
    return {name: results for name, results in rows.items() if BENCHMARK.get_columns(results)}


def parse_count(text: str) -> int | None:
    """Return the integer in `text`, such as `3000`, `20k`, `1.7B` or `7e9`; `None` if invalid."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?(?:e\d\d?)?) ?([kmbt]?)", text.lower())
    return round(float(match[1]) * _MULTIPLIERS[match[2]]) if match else None


def _has_benchmark_tasks(tasks: Container[str]) -> bool:
    return all(a.task in tasks or (a.superset_task or a.task) in tasks for a in ABILITIES)


def _apply_options(results: list[Result], options: ReportOptions) -> dict[str, str]:
    """Set the aliases, sizes and training steps from `options` on `results`, in place.

    Return the `--name` assignments, old name to new, that match no result.
    """
    new_labels: dict[str, str] = {}
    for old_name, new_name, indices in _match_assignments("--name", options.names, results):
        for index in indices:
            results[index] = replace(results[index], alias=new_name)
        new_labels |= {} if indices else {old_name: new_name}
    for flag, key, pairs in (("--size", SIZE, options.sizes), ("--step", STEP, options.steps)):
        for name, text, indices in _match_assignments(flag, pairs, results):
            if (value := parse_count(text)) is None or (key == SIZE and not value):
                raise MetaphorError(f"{flag}: `{text}` is not a number such as 3000, 360M or 1.7B.")
            if not indices:
                names = ", ".join(dict.fromkeys(result.display_name for result in results))
                raise MetaphorError(f"{flag}: `{name}` is no model or run. The models are {names}.")
            for index in indices:
                results[index] = replace(results[index], model={**results[index].model, key: value})
    return new_labels


def _match_assignments(
    flag: str, texts: Sequence[str], results: Sequence[Result]
) -> Iterator[tuple[str, str, list[int]]]:
    """Yield (key, value, indices of matching `results`) for each `KEY=VALUE` in `texts`.

    A key matches results by model name or, failing that, by a path that contains their file. Raise
    `MetaphorError`, naming the option `flag`, if a key or value is empty.
    """
    for text in texts:
        key, _, value = map(str.strip, text.rpartition("="))
        if not (key and value):
            raise MetaphorError(f"{flag} takes MODEL=VALUE, and not `{text}`.")
        indices = [index for index, run in enumerate(results) if key in (run.name, run.alias)]
        paths = {index: Path(realpath(run.file)) for index, run in enumerate(results) if run.file}
        yield key, value, indices or [i for i in paths if paths[i].is_relative_to(realpath(key))]


def _rename_rows(labels: Sequence[str], new_labels: Mapping[str, str]) -> list[str]:
    if unknown_labels := [label for label in new_labels if label not in labels]:
        problem = f"--name: `{unknown_labels[0]}` is no model, run or row. The rows are:"
        raise MetaphorError("\n".join([problem, *dict.fromkeys(labels)]))
    if len(set(renamed := [new_labels.get(label, label) for label in labels])) < len(set(labels)):
        raise MetaphorError("--name would give two rows one label.")
    return renamed


def _is_same_base_task(task: str, other_task: str) -> bool:
    """Return whether `task` and `other_task` differ at most in a `_lite` or `_pairs` suffix."""
    return len({(g.base, "_ll" in g.suffix) for g in map(TaskGroup, (task, other_task))}) == 1


def _group_repeats(results: Sequence[Result], warnings: list[str]) -> list[list[Result]]:
    """Return `results` in groups that differ at most in seed or repeat.

    An unscored run is dropped, with a message in `warnings`, if its model has a scored run of the
    task. If only other models ran a subset task, such as a lite one, a model's result for it is
    derived from its run of the full task.
    """
    scored_keys = {(result.name, result.task) for result in results if result.scores}
    superseded = [run for run in results if not run.scores and (run.name, run.task) in scored_keys]
    warnings += [f"A run of {run.task} by {run.name} has no scores." for run in superseded]
    results = [result.require_scores() for result in results if result not in superseded]
    existing_keys = {(result.model_key, result.task) for result in results}
    projections = [
        source.project(target.signature, target.docs)
        for target in {r.signature: r for r in results if r.signature.items.is_whole}.values()
        for source in results
        if (source.model_key, target.task) not in existing_keys
        and _is_same_base_task(source.task, target.task)
        and source.signature.scorers == target.signature.scorers
        and source.is_outdated == target.is_outdated
    ]
    groups = defaultdict(list)
    for run in filter(None, [*results, *projections]):
        unseeded = replace(run, settings=remove_seeds(run.settings))
        groups[run.model_key, run.signature, unseeded.settings_parts].append(run)
    return list(groups.values())


def _get_deduplication_key(run: Result) -> tuple[object, ...]:
    """Return a key that is equal only for duplicates of `run`.

    If the run sampled its replies, the key includes their hash, because APIs ignore seeds.
    """
    is_sampled = (run.settings.get("decoding") or {}).get("do_sample")
    seeds = map(run.model.get, run_logs.SEED_KEYS)
    replies_hash = compute_short_hash(run.replies) if is_sampled else None
    return run.name, run.repeat, run.settings_parts, replies_hash, *seeds


def _get_data_signature(result: Result) -> Signature:
    return replace(result.signature, prompt=Pinned(""), items=Subset(0, 0))


def _has_default_prompt(result: Result) -> bool:
    return result.prompt_name == get_default_prompt_name(result.task, result.signature.version)


def _build_label(result: Result, reference: Result, results: Sequence[Result]) -> str:
    """Return the row label of `result`: the model's name, with distinguishing notes in brackets.

    The notes give the settings that differ among the `results` with that name, and the signature
    parts that differ from the `reference` run of the task.
    """
    marks = _get_scope_marks(result)
    same_name = [other for other in results if other.display_name == result.display_name]
    if result.is_entry:  # An entry is one row, even if its tasks' settings differ.
        if result.file and any(other.file != result.file for other in same_name):
            marks["entry"] = f"entry {result.file.resolve().name}"
        return _add_marks(result.display_name, marks)
    same_name = [other for other in same_name if not other.is_entry]
    prompting, sampling, stopping = result.settings_parts
    if len({other.settings_parts[0] for other in same_name}) > 1:
        marks["prompting"] = prompting
    generative = [other for other in same_name if stopping and other.settings.get("decoding")]
    if len({other.settings_parts[2] for other in generative if other.task == result.task}) > 1:
        marks["decoding"] = f"{sampling}, {stopping}"  # Different tasks may stop differently.
    elif len({other.settings_parts[1] for other in generative}) > 1:
        marks["decoding"] = sampling
    for index, value in enumerate(result.checkpoint):
        if value and len({other.checkpoint[index] for other in same_name}) > 1:
            marks[f"checkpoint {index}"] = value.removeprefix("torch.")[: 20 if index else 60]
    if len({run.prompt_name for run in results}) > 1 and not all(map(_has_default_prompt, results)):
        # A prompt file's hash varies by probe, so show it only if a task has two custom prompts.
        custom_prompts = {r.prompt_name for r in results if r.own_wording and r.task == result.task}
        name = result.prompt_name if len(custom_prompts) > 1 else result.signature.prompt.name
        marks["prompt"] = "default wording" if _has_default_prompt(result) else f"wording {name}"
    for key, part in result.signature.parts.items():
        if part != (reference_part := reference.signature.parts.get(key, "")):
            part_name, reference_name = (getattr(p, "name", p) for p in (part, reference_part))
            short_mark = marks.get(key, f"{key} {part_name}")
            marks[key] = f"{key} {part}" if part_name == reference_name else short_mark
    return _add_marks(result.display_name, marks)


def _get_scope_marks(result: Result) -> dict[str, str]:
    """Return the notes for the row label of `result`, such as `{"items": "50 items"}`.

    The notes cover unranked data, an outdated version, declared training data and a partial run.
    """
    data, items = result.signature.data.name, result.signature.items
    marks = {"data": f"{data} data"} if data in UNRANKED_SOURCES else {}
    if result.is_outdated:
        marks["version"] = f"version {result.signature.version}"
    if training_data := [name for name in result.trained_on if name not in (NONE, UNKNOWN)]:
        marks["training"] = f"trained on {', '.join(training_data)}"
    return marks if items.is_whole or result.is_entry else marks | {"items": f"{items.count} items"}


def _add_marks(name: str, marks: Mapping[str, str]) -> str:
    return f"{name} [{'; '.join(marks.values())}]" if marks else name


def _compute_baselines(runs: Sequence[Result], scorers: Mapping[str, str]) -> dict[str, Result]:
    runs = sorted(runs, key=lambda run: -len(run.docs))
    docs = list({doc["id"]: doc for run in runs for doc in run.docs}.values())
    task = runs[0].load_task(scorers)
    probe, signature, baselines = cache_embeddings(task.probe), runs[0].signature, {}
    for name, replies in task.compute_baseline_replies(docs).items():
        scores, model = probe.score(docs, replies), {"model": BASELINE}
        result = Result(name, task.name, signature, {}, docs, replies, scores, model)
        baselines[f"Baseline: {name}"] = replace(result, own_wording=runs[0].own_wording)
    return baselines
