"""The report sections on interpretations (spatial tasks) and anchor scores (imagination tasks).

R and R' are a metaphor's reference meaning and its opposite. M is a model's interpretation, and S
is its paraphrase of R and R'. Plane distance is from M to the plane of R, R' and S, as embeddings.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from statistics import fmean, stdev
from typing import cast

import numpy as np
from scipy import stats

from metaphor_leaderboard.caching import cache_embeddings
from metaphor_leaderboard.measures import Measure
from metaphor_leaderboard.ranking import run_paired_tests
from metaphor_leaderboard.report import figures, sections
from metaphor_leaderboard.report.comparisons import build_rankings
from metaphor_leaderboard.report.inputs import ReportOptions, ReportRows
from metaphor_leaderboard.report.items import NOVELTY_THRESHOLD
from metaphor_leaderboard.report.sections import Family, Plot, Section, to_records
from metaphor_leaderboard.results import ModelResults, Result, ResultTable
from metaphor_leaderboard.tables import Cell, PValue, Record, Table, Value, create_table
from metaphor_metrics.significance import Difference, compute_bootstrap_intervals
from metaphor_tasks.catalog import is_included
from metaphor_tasks.data.files.sheets import AnswerReader, match_rows_to_key
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.seeding import shuffle_seeded
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.probes.spatial import Spatial
from metaphor_tasks.probes.substitutes import Imagination
from metaphor_tasks.signature import compute_short_hash

RATING_SHEET_VERSION = 1
_RATING_POOL_SIZE, _RATING_SAMPLE_SIZE, _RATINGS = 200, 25, (0, 1, 2)
_PERMUTATION_COUNT, _EXAMPLE_COUNT = 1999, 3
_CORRELATED_METRICS = {"reference_similarity": "Reference similarity", "cos_theta": "cos θ"}
_QUANTILES = {"5%": 0.05, "25%": 0.25, "Median": 0.5, "75%": 0.75, "95%": 0.95}


@dataclass(frozen=True)
class RatingItem:
    """A `model`'s interpretation to rate. `is_near` is whether its plane distance is low."""

    model: str
    is_near: bool
    cells: dict[str, str | None]


def build_meaning_section(rows: ReportRows, options: ReportOptions) -> Section:
    """Return the report section on interpretation geometry for `rows`, configured by `options`."""
    section, records = Section("meaning"), []
    all_runs, model_runs = _select_spatial_runs(rows.all_rows), _select_spatial_runs(rows.models)
    measures = [Measure(t, "polarity_acc") for t in sorted({r.task for r in model_runs.values()})]
    for ranking in build_rankings(rows, measures):
        for label, (baseline, test) in ranking.baseline_tests.items():
            if (task := model_runs[label].task) == ranking.measure.name:
                result = rows.models[label][task]
                fields = {"baseline": baseline, "distance": Cell(result.estimate("plane_distance"))}
                section.add_finding("polarity_tests", label, test, result, **fields)
                records.append(test.to_record(Model=label, Baseline=baseline))
    parts = section.parts = [create_table("polarity_tests", records)]
    families = [f for f in sections.list_task_families(rows.models) if f.stem == "spatial"]
    parts += [_build_geometry_table(rows.all_rows, family) for family in families]
    if model_runs:
        parts.append(figures.plot_geometry({k: _get_points(r) for k, r in model_runs.items()}))
    parts.append(create_table("correlations", _iter_correlations(all_runs), n=_PERMUTATION_COUNT))
    parts.append(create_table("examples", _iter_examples(model_runs)))
    if options.scorers is not None:
        parts.append(create_table("s_anchor", _iter_cosines(all_runs, options.scorers)))
    if options.ratings_path:
        parts.append(read_ratings(options.ratings_path, sample_rating_items(rows.models)))
    return section


def build_anchor_section(rows: ReportRows) -> Section:
    """Return the report section on the anchor scores of `rows`.

    An anchor score compares a model's word lists with and without the sentence as context.
    """
    section, records = Section("words"), []
    for label, row in rows.models.items():
        results = _sort_runs(row)
        runs = {r.probe.direction.upper(): r for r in results if isinstance(r.probe, Imagination)}
        pairs = {
            direction: ([run.get_column("anchor_score")], [run.get_column("anchor_chance")])
            for direction, run in sorted(runs.items(), reverse=True)
        }
        for direction, test in run_paired_tests(pairs).items():
            section.add_finding("anchor_tests", f"{label}, {direction}", test, runs[direction])
            records.append(test.to_record(Model=label, Direction=direction))
    section.parts.append(create_table("anchor_tests", records))
    for family in sections.list_task_families(rows.models):
        section.parts += _iter_anchor_parts(rows, family) if family.stem == "imagination" else ()
    return section


def sample_rating_items(models: ResultTable) -> dict[str, RatingItem]:
    """Return a sample of the interpretations by `models` for people to rate, by sheet row key.

    For each model, up to 25 are drawn from the 200 items with the lowest plane distance, and up to
    25 from the 200 with the highest.
    """
    items = {}
    for label, run in _select_spatial_runs(models).items():
        indices = _sort_by_distance(run)
        size = min(_RATING_POOL_SIZE, len(indices) // 2)
        for is_near, pool in ((True, indices[:size]), (False, indices[len(indices) - size :])):
            for index in shuffle_seeded(sorted(pool), "ratings", is_near)[:_RATING_SAMPLE_SIZE]:
                doc, text = run.docs[index], _parse_replies(run, index)[0]
                item_hash = compute_short_hash([run.name, str(run.signature), doc["id"], text])
                cells = {"metaphor": doc["metaphor"], "interpretation": text}
                items[f"v{RATING_SHEET_VERSION}-{item_hash}"] = RatingItem(label, is_near, cells)
    return dict(sorted(items.items()))


def read_ratings(path: Path, items: Mapping[str, RatingItem]) -> Table:
    """Read the rating sheet at `path`, and return a table with a row for each model in `items`.

    A row compares the ratings of interpretations with low and high plane distance. Raise
    `MetaphorError` if a sheet row is not in `items`, a rating is not 0, 1 or 2, or no model has two
    rated items in both groups.
    """
    sheet_key = {key: {"metaphor": item.cells["metaphor"]} for key, item in items.items()}
    reader, ratings = AnswerReader("0, 1 or 2", strict=True), defaultdict(list)
    for key, row in match_rows_to_key(path, read_table(path, ["key", "rating"]), "key", sheet_key):
        if (rating := reader.read_answer(row, "rating", _parse_rating)) is not None:
            ratings[key].append(rating)
    records: list[dict[str, Value]] = []
    for model in sorted({item.model for item in items.values()}):
        keys = [key for key, item in items.items() if item.model == model]
        near = [ratings[key] for key in keys if items[key].is_near and ratings[key]]
        far = [ratings[key] for key in keys if not items[key].is_near and ratings[key]]
        records.append(record := dict[str, Value](Model=model))
        for heading, group in {"Near the plane": near, "Far from it": far}.items():
            record[heading] = ", ".join(str(sum(r.count(n) for r in group)) for n in _RATINGS)
        record["Not rated"] = len(keys) - len(near + far)
        if min(len(near), len(far)) > 1:  # An item with several readers counts once.
            delta = compare_ratings(list(map(fmean, near)), list(map(fmean, far)))
            record |= {"Δ": delta, "p": PValue(delta.p)}
    if not any("p" in record for record in records):
        raise MetaphorError(f"{path} has too few ratings to compare. Give each row 0, 1 or 2.")
    return create_table("ratings", records)


def compare_ratings(near: Sequence[float], far: Sequence[float]) -> Difference:
    """Return mean(`near`) - mean(`far`), with a bootstrap interval and a Mann-Whitney p-value."""
    groups = np.array(near), np.array(far)
    (delta,) = compute_bootstrap_intervals(
        lambda a, b: a.mean() - b.mean(), *groups, resamples=10**4
    )
    p_value = float(stats.mannwhitneyu(near, far).pvalue) if len({*near, *far}) > 1 else 1.0
    if delta.low == delta.high:  # Neither group varies, so resampling shows no uncertainty.
        return Difference(delta.value, -inf, inf, p_value)
    return Difference(delta.value, delta.low, delta.high, p_value)


def _parse_rating(text: str) -> float | None:
    try:
        return rating if (rating := float(text.replace(",", "."))) in _RATINGS else None
    except ValueError:
        return None


def _sort_runs(row: ModelResults) -> list[Result]:
    """Return the results of `row` sorted with users' tasks first, then by ascending item count."""
    return sorted(row.values(), key=lambda run: (not is_included(run.task), len(run.docs)))


def _select_spatial_runs(rows: ResultTable) -> dict[str, Result]:
    """Return one run of a `Spatial` task for each of `rows` that has any, by row label.

    Bundled tasks are preferred, then more items. Of several seeds or repeats, the first is used.
    """
    runs = ((label, result.runs[0]) for label in rows for result in _sort_runs(rows[label]))
    return {label: run for label, run in runs if isinstance(run.probe, Spatial)}


def _sort_by_distance(run: Result) -> list[int]:
    """Return the indices of the items of `run` that have a plane distance, nearest first."""
    indices = [index for index, scores in enumerate(run.scores) if "plane_distance" in scores]
    return sorted(indices, key=lambda index: run.scores[index]["plane_distance"])


def _parse_replies(run: Result, index: int) -> list[str | None]:
    """Return the parsed interpretation and paraphrase of the item at `index` in `run`."""
    return cast(Spatial, run.probe).answers(run.docs[index], run.replies[index])


def _get_points(run: Result) -> dict[str, np.ndarray]:
    """Return the (plane distance, metric value) points of `run`, by the metric's title."""
    rows = [scores for scores in run.scores if "plane_distance" in scores]
    return {
        title: np.array([(s["plane_distance"], s[m]) for s in rows if m in s]).reshape(-1, 2)
        for m, title in _CORRELATED_METRICS.items()
    }


def _build_geometry_table(rows: ResultTable, family: Family) -> Table:
    cells: dict[str, dict[str, Value]] = defaultdict(dict)
    for metric in [*family.probe_class.metrics, "unparsed"]:
        title = family.probe_class.get_metric(metric).label
        for label, result in ((k, r[family.name]) for k, r in rows.items() if family.name in r):
            cells[title][label] = result.estimate(metric)
            values = [value for _, value in result.get_column(metric).values()]
            if metric in ("plane_distance", "cos_theta") and len(values) > 1:
                cells[f"{title}, SD"][label] = stdev(values)
    return family.create_table("geometry", to_records("Measure", cells))


def _iter_correlations(runs: Mapping[str, Result]) -> Iterator[Record]:
    for label, run in runs.items():
        for title, points in _get_points(run).items():
            if len(points) > 2 and (np.ptp(points, axis=0) > 1e-6).all():
                method = stats.PermutationMethod(_PERMUTATION_COUNT, batch=200, random_state=0)
                rho, p_value = stats.pearsonr(*stats.rankdata(points, axis=0).T, method=method)
                test = {"Spearman ρ": float(rho), "p": PValue(p_value)}
                yield {"Model": label, "With": title, "Items": len(points), **test}


def _iter_cosines(runs: Mapping[str, Result], scorers: Mapping[str, str]) -> Iterator[Record]:
    """Yield table rows with quantiles of the cosines between paraphrases and reference meanings.

    The texts come from `runs`. `scorers` can override the embedder that a run logged.
    """
    for label, run in runs.items():
        probe, texts = cast(Spatial, cache_embeddings(run.load_task(scorers).probe)), []
        for index, doc in enumerate(run.docs):
            if paraphrase := _parse_replies(run, index)[1]:
                texts += [paraphrase, *probe.get_references(doc)]
        if not texts:
            continue
        s, r, opposite = probe.embedder.embed(texts).reshape(len(texts) // 3, 3, -1).swapaxes(0, 1)
        for name, values in {
            "cos(S, R)": np.vecdot(s, r),
            "cos(S, R')": np.vecdot(s, opposite),
            "cos(R, R')": np.vecdot(r, opposite),
            "Gap between cos(S, R) and cos(S, R')": abs(np.vecdot(s, r - opposite)),
        }.items():
            quantiles = {title: float(np.quantile(values, q)) for title, q in _QUANTILES.items()}
            yield {"Model": label, "Measure": name, **quantiles}


def _iter_examples(runs: Mapping[str, Result]) -> Iterator[Record]:
    for label, run in runs.items():
        indices = _sort_by_distance(run)
        for index in dict.fromkeys(indices[:_EXAMPLE_COUNT] + indices[-_EXAMPLE_COUNT:]):
            doc, row = run.docs[index], run.scores[index]
            interpretation, paraphrase = _parse_replies(run, index)
            texts = {"Metaphor": doc["metaphor"], "R": doc["meaning"], "R'": doc["other_meaning"]}
            geometry = {"Plane distance": row["plane_distance"], "cos θ": row.get("cos_theta")}
            yield {"Model": label, **texts, "S": paraphrase, "M": interpretation, **geometry}


def _iter_anchor_parts(rows: ReportRows, family: Family) -> Iterator[Table | Plot]:
    anchor_scores: dict[str, dict[str, Value]] = defaultdict(dict)
    hit_rates: dict[str, dict[str, Value]] = defaultdict(dict)
    for name, task in sorted(family.variants.items()):
        subsets = {k: _split_by_genre(row[task]) for k, row in rows.all_rows.items() if task in row}
        direction = f"({name.upper()})"
        for label, results in subsets.items():
            for subset, result in results.items():
                anchor_scores[f"{subset} {direction}"][label] = result.estimate("anchor_score")
                hit_rates[f"{subset} {direction}"][label] = result.estimate("hit_rate")
            anchor_scores[f"Chance {direction}"][label] = results["All"].estimate("anchor_chance")
            hit_rates[f"Unparsed {direction}"][label] = results["All"].estimate("unparsed")
        if models := {label: subsets[label] for label in rows.models if label in subsets}:
            caption = f"{family.title} {direction}: the distribution of anchor scores by genre."
            figure = figures.draw_anchor_scores(models)
            yield Plot(f"{family.stem}_{name}{family.suffix}", caption, figure)
    for metric, scores in {"anchor_score": anchor_scores, "hit_rate": hit_rates}.items():
        yield family.create_table("imagination", to_records("Measure", scores), metric)


def _split_by_genre(result: Result) -> dict[str, Result]:
    """Return `result` on all items, on each genre and on novel metaphors, by subset name."""
    genres = result.group_items(lambda doc: (doc["genre"] or "").capitalize())
    subsets = {"All": result} | {genre: genres[genre] for genre in sorted(genres) if genre}
    novel = result.filter_items(lambda doc: (doc["novelty"] or 0) > NOVELTY_THRESHOLD)
    return subsets | {f"Novelty above {NOVELTY_THRESHOLD}": novel}
