"""The report's scores, and its comparisons of models, sizes, training steps, prompts and seeds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, product
from statistics import fmean, stdev

from metaphor_leaderboard.measures import Measure, get_ranked_measure
from metaphor_leaderboard.ranking import (
    PairedTest,
    Ranking,
    build_name_cell,
    build_score_cell,
    join_names,
    rank_models,
    run_paired_tests,
)
from metaphor_leaderboard.report import figures
from metaphor_leaderboard.report.inputs import ReportRows, parse_count
from metaphor_leaderboard.report.items import iter_exchanges
from metaphor_leaderboard.report.sections import Finding, Section, list_task_families, to_records
from metaphor_leaderboard.results import STEP, ModelResults, Result, ResultTable, iter_results
from metaphor_leaderboard.tables import Cell, Record, Table, create_table
from metaphor_tasks.catalog import list_families
from metaphor_tasks.signature import Pinned, Subset

_CHOICE_STEMS = ("choice", "figqa", "munch_judge", "munch_paraphrase")
_SIZE_IN_NAME = re.compile(r"(?i)[-_ ](\d+(\.\d+)?[mb]|small|base|large|xx?l)(?![a-z\d])")
_STEP_IN_NAME = re.compile(r"(?i)[-_ /]?(?:step|checkpoint|ckpt)[-_ ]?(\d+k?)")
_RELATIONS = {1: "is better than", 0: "cannot be told from", -1: "is worse than"}


def list_measures(models: ResultTable) -> list[Measure]:
    """Return each task family's ranked measure, if one of `models` has a score on it.

    If a model ran only some of a family's tasks, each of those tasks gets a measure too.
    """
    measures = []
    for measure in filter(None, map(get_ranked_measure, list_families())):
        incomplete_rows = [row for row in models.values() if not row.keys() >= set(measure.tasks)]
        tasks = [task for task in measure.tasks if any(task in row for row in incomplete_rows)]
        measures += [measure, *(Measure(task, measure.metric) for task in tasks)]
    return [measure for measure in measures if any(map(measure.get_columns, models.values()))]


def build_rankings(rows: ReportRows, measures: Sequence[Measure]) -> Iterator[Ranking]:
    """Yield rankings of `rows` on each of `measures`, one per distinct data set and prompt."""
    for measure in measures:
        groups: dict[object, dict[str, ModelResults]] = defaultdict(dict)
        for label, row in rows.models.items():
            if measure.get_columns(row):
                key = tuple(replace(row[t].signature, items=Subset(0, 0)) for t in measure.tasks)
                groups[key][label] = row
        for models in groups.values():
            baselines: dict[str, dict[str, Result]] = defaultdict(dict)
            first_row, *_ = models.values()
            for task in measure.tasks:
                for label, baseline in rows.get_baselines(first_row[task]).items():
                    baselines[label][task] = baseline
            yield rank_models(measure, {**models, **baselines})


def build_overview(rows: ResultTable, measures: Sequence[Measure]) -> Table:
    """Return a table of the scores of `rows`, with a column for each of `measures`."""
    records: list[Record] = []
    for label, row in rows.items():
        cells = {Cell(m.heading, detail=m.name): build_score_cell(m, row) for m in measures}
        records += [{"Model": build_name_cell(label, row), **cells}] if any(cells.values()) else []
    terms = {m.heading: f"{m.probe_class.description} {m.definition}" for m in measures}
    return replace(create_table("overview", records), terms=terms)


def iter_task_tables(rows: ResultTable) -> Iterator[Table]:
    """Yield score tables of `rows` for the task families without a report section of their own."""
    families = list_task_families(rows)
    for suffix in dict.fromkeys(f.suffix for f in families if f.stem in _CHOICE_STEMS):
        groups = [f.name for f in families if f.stem in _CHOICE_STEMS and f.suffix == suffix]
        measures = [Measure(group, metric) for group in groups for metric in ("acc", "unparsed")]
        scores = {m.heading: {label: m.estimate(rows[label]) for label in rows} for m in measures}
        yield create_table("choices", to_records("Measure", scores), suffix=suffix)
    for family in families:
        if not (family.is_perturbed or family.stem in ("spatial", "imagination", *_CHOICE_STEMS)):
            results = family.select_results(rows)
            metrics = dict.fromkeys(m for _, run in results for m in (run.main_metric, *run.means))
            records: list[Record] = [
                {**names, "Items": len(result.docs), **{m: result.estimate(m) for m in metrics}}
                for names, result in results
            ]
            yield family.create_table("scores", records, *metrics)


def build_model_section(rankings: Sequence[Ranking]) -> Section:
    """Return the report section with the findings, ranks and paired tests of `rankings`."""
    ranks, tests = list[Record](), list[Record]()
    for ranking in rankings:
        measure = ranking.measure.heading
        for row in ranking.models:
            name = build_name_cell(row.name, row.results)
            ranks.append({"Measure": measure, "Model": name, **ranking.to_record(row)})
        baseline_tests = {(model, b): test for model, (b, test) in ranking.baseline_tests.items()}
        for (first, second), test in (ranking.model_tests | baseline_tests).items():
            record = test.to_record(Measure=measure, First=first, Second=second)
            differences = _describe_differing_settings(ranking, first, second)
            tests.append({**record, "Run differently": differences or None})
    findings = [finding for finding in map(_build_finding, rankings) if finding.verdict]
    rank_table, test_table = create_table("rankings", ranks), create_table("comparisons", tests)
    return Section("models", [rank_table], findings, [test_table])


def build_curve_section(rankings: Sequence[Ranking]) -> Section:
    """Return the report section that plots `rankings` against model size and training step."""
    section = Section("curves")
    for axis, title in {"size": "Parameters", "step": "Training step"}.items():
        curves = [
            (ranking, lines) for ranking in rankings if (lines := build_curves(ranking, axis))
        ]
        records: list[Record] = [
            {"Measure": ranking.measure.heading, "Model": row.name, title: x, "Score": row.score}
            for ranking, lines in curves
            for x, row in chain(*lines.values())
        ]
        section.parts += [figures.plot_curves(axis, title, curves)] if curves else []
        section.parts.append(create_table("curve", records, axis=axis))
    return section


def build_curves(ranking: Ranking, axis: str) -> figures.Lines:
    """Return the (size or step, model) points of `ranking`, grouped into named curves to plot.

    `axis` is `size` or `step`. Models share a curve if their prompting is equal and their names
    differ only in that value. The result is empty if there are fewer than two distinct values.
    """
    points, lines = [], defaultdict(list)
    for row in ranking.models:
        run = row.first_result
        steps = _STEP_IN_NAME.findall(f"{run.name} {run.checkpoint[0]}") or [""]
        values = {"size": run.parameter_count, "step": run.model.get(STEP, parse_count(steps[-1]))}
        if (x := values.pop(axis)) is not None:
            name = (_SIZE_IN_NAME if axis == "size" else _STEP_IN_NAME).sub("", run.name)
            points.append((x, row, (name, run.settings_parts[0], *values.values())))
    for x, row, key in sorted(points, key=lambda point: point[0]):
        lines[key].append((x, row))
    if len({x for x, _, _ in points}) < 2:
        return {}
    names = (dict.fromkeys(row.name for _, row in (line[0], line[-1])) for line in lines.values())
    return dict(zip(map(" to ".join, names), lines.values(), strict=True))


def build_prompt_section(models: ResultTable) -> Section:
    """Return the report section that compares runs of `models` that differ only in their prompt."""
    findings, test_records, score_records = [], list[Record](), list[Record]()
    groups = _group_by_prompt(models)
    for (model, runs_by_task), family in product(groups.items(), list_task_families(models)):
        pairs, results = {}, list[Result]()
        for name, task in family.variants.items():
            if not (runs := runs_by_task.get(task)):
                continue
            results += runs.values()
            metric = results[-1].main_metric
            means = {prompt: run.means.get(metric, 0) for prompt, run in runs.items()}
            for a, b in combinations(sorted(runs, key=means.__getitem__, reverse=True), 2):
                pairs[name, a, b] = [runs[a].get_column(metric)], [runs[b].get_column(metric)]
            scores = {f"Wording {p}": runs[p].estimate(metric) for p in sorted(runs)}
            names = {"Model": model, "Task": task, "Metric": metric}
            score_range = max(means.values()) - min(means.values())
            score_records.append({**names, "Range": score_range, **scores})
        if tests := run_paired_tests(pairs):
            subject = f"{model}, {Measure(family.name, metric).heading}"
            verdict, evidence = _describe_prompt_tests(tests, len(family.tasks) > 1)
            findings.append(Finding(subject, verdict, evidence, "wording_tests", results))
        for (name, a, b), test in tests.items():
            task = family.variants[name]
            test_records.append(test.to_record(Model=model, Task=task, First=a, Second=b))
    tables = [create_table("wordings", score_records), create_table("wording_tests", test_records)]
    return Section("prompts", [*tables], findings)


def build_repeat_table(models: ResultTable) -> Table:
    """Return a table of the score variation across seeds or repeats for each task of `models`."""
    records: list[Record] = []
    for label, result in iter_results(models):
        metric = result.main_metric
        if len(scores := [run.means[metric] for run in result.runs if metric in run.means]) > 1:
            names = {"Model": label, "Task": result.task, "Metric": metric}
            mean: Record = {"Runs": len(scores), "Mean": result.estimate(metric)}
            spread = {"SD": stdev(scores), "Lowest": min(scores), "Highest": max(scores)}
            records.append({**names, **mean, **spread, "Flips": _compute_flip_rate(result)})
    return create_table("repeats", records)


def _compute_flip_rate(result: Result) -> float | None:
    """Return the share of answers that differ, over all pairs of the pooled runs of `result`.

    Return `None` if there is only one run, or no question has an expected answer.
    """
    exchanges = map(iter_exchanges, result.runs)
    answers = [[e.compared_answer for e in run if e.item["Right answer"]] for run in exchanges]
    flips = [a != b for pair in combinations(answers, 2) for a, b in zip(*pair, strict=True)]
    return fmean(flips) if flips else None


def _build_finding(ranking: Ranking) -> Finding:
    """Return a finding that compares one model with the others and the baseline in `ranking`.

    That model is the best of the user's runs or, if there are none, the best leaderboard entry.
    """
    model = min(ranking.models, key=lambda row: row.first_result.is_entry).name
    tests = {pair: test for pair, test in ranking.model_tests.items() if model in pair}
    names_by_relation = {relation: list[str]() for relation in _RELATIONS.values()}
    for (first, second), test in tests.items():
        name, direction = (second, 1) if first == model else (first, -1)
        names_by_relation[_RELATIONS[direction * test.sign * ranking.measure.sign]].append(name)
    verdicts, evidence = [ranking.describe_baseline_tests(), *ranking.iter_bias_findings()], []
    if tests:
        claims = (f"{r} {join_names(names)}" for r, names in names_by_relation.items() if names)
        verdicts.insert(0, f"{model} {', and '.join(claims)}.")
        (first, second), test = min(tests.items(), key=lambda item: abs(item[1].change.value))
        evidence.append(f"From {second} to {first}, {test.describe_change('the score goes')}.")
        if differences := _describe_differing_settings(ranking, first, second):
            evidence.append(f"{first} was not run as {second} was: {differences}.")
    if model in ranking.baseline_tests:
        baseline, test = ranking.baseline_tests[model]
        evidence.append(f"From {baseline} to {model}, {test.describe_change('the score goes')}.")
    results = [result for row in ranking.models for result in row.results.values()]
    verdict = " ".join(filter(None, verdicts))
    return Finding(ranking.measure.heading, verdict, " ".join(evidence), "comparisons", results)


def _describe_differing_settings(ranking: Ranking, first: str, second: str) -> str:
    """Return the settings that differ between the models `first` and `second` of `ranking`."""
    rows, differences = {row.name: row.results for row in ranking.models}, []
    for task in ranking.measure.tasks if second in rows else ():
        parts = (rows[name][task].settings_parts for name in (first, second))
        differences += [(a, b) for a, b in zip(*parts, strict=True) if a and b and a != b]
    return "; ".join(f"{a} against {b}" for a, b in dict.fromkeys(differences))


def _group_by_prompt(models: ResultTable) -> dict[str, dict[str, dict[str, Result]]]:
    """Return the runs of `models` that differ only in prompt, by model, task and prompt name."""
    groups = defaultdict(list)
    for label, result in iter_results(models):
        signature = replace(result.signature, prompt=Pinned(""))
        groups[result.model_key, signature, result.settings_text].append((label, result))
    varied = [group for group in groups.values() if len(group) > 1]
    names = [(f"{r.display_name} ({r.settings_parts[0]})", r.task) for (_, r), *_ in varied]
    results: dict[str, dict[str, dict[str, Result]]] = defaultdict(dict)
    for (name, task), group in zip(names, varied, strict=True):
        model = name if names.count((name, task)) == 1 else group[0][0]  # Such as two checkpoints.
        results[model][task] = {run.prompt_name: run for _, run in group}
    return results


def _describe_prompt_tests(
    tests: Mapping[tuple[str, str, str], PairedTest], is_group: bool
) -> tuple[str, str]:
    """Return the verdict and evidence text for `tests`, naming the tasks if `is_group`."""
    tasks_by_claim = defaultdict(list)
    for task, higher, lower in (key for key, test in tests.items() if test.sign == 1):
        tasks_by_claim[f"Wording {higher} scores higher than wording {lower}"].append(task)
    claims = (f"{c}{f' under {join_names(t)}' * is_group}." for c, t in tasks_by_claim.items())
    verdict = " ".join(claims) or "No difference between the wordings was found."
    (task, higher, lower), test = min(tests.items(), key=lambda item: item[1].change.p)
    pair = f"From wording {lower} to wording {higher}{f' under {task}' * is_group}"
    return verdict, f"{pair}, {test.describe_change('the score goes')}."
