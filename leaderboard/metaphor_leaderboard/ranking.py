"""Paired tests, and the ranking of models on a measure. The report and the site both use these."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import ceil
from statistics import fmean

from metaphor_leaderboard.measures import BENCHMARK, Measure
from metaphor_leaderboard.results import BASELINE, SHEETS, ModelResults, Result, ResultTable, Score
from metaphor_leaderboard.tables import Cell, PValue, Record, Table, create_table
from metaphor_metrics import significance
from metaphor_metrics.significance import ALPHA, Column, Difference, estimate_difference
from metaphor_tasks.benchmark import ABILITIES
from metaphor_tasks.harness.logs import compute_means
from metaphor_tasks.probes.yes_no import YesNo

HELD_OUT_SCOPE = "on pairs held out from training"
_BIASED_ANSWER_RATE = 0.85
_SIDE_MEASURE = Measure("metaphor_shuffle_pos_pairs", "balanced_acc")

type TestsByPair = dict[tuple[str, str], PairedTest]  # Tests of first minus second, by names.


@dataclass(frozen=True)
class PairedTest:
    """The `change` from the mean `base` to the mean `value`, on `item_count` shared items.

    `holm_p` is the Holm-corrected p-value, and `digits` is the number of decimals shown.
    """

    item_count: int
    base: float
    value: float
    change: Difference
    holm_p: float
    digits: int = 3

    @property
    def sign(self) -> int:
        """The sign of the change if it is significant, and otherwise 0."""
        return 0 if self.holm_p >= ALPHA else 1 if self.change.value > 0 else -1

    def to_record(self, **labels: str) -> Record:
        """Return the test as a table row that starts with the cells in `labels`."""
        scores = {"Score": self.value, "Reference": self.base}
        cells = {heading: Cell(value, digits=self.digits) for heading, value in scores.items()}
        cells["Difference"] = Cell(self.change, digits=self.digits)
        p_values = {"Raw p": PValue(self.change.p), "Holm p": PValue(self.holm_p)}
        return {**labels, "Items": self.item_count, **cells, **p_values}

    def describe_change(self, subject: str) -> str:
        """Return a clause such as "on 90 items, `subject` from 0.5 to 0.7: +0.2, Holm p = 0.01"."""
        scores = f"from {self.base:z.{self.digits}f} to {self.value:z.{self.digits}f}"
        return f"on {self.item_count:,} items, {subject} {scores}: {self}"

    def __str__(self) -> str:
        sign = "+" if self.change.value > 0 else ""
        p_text = f"Holm p = {Cell(PValue(self.holm_p))}".replace("= <", "< ")
        return f"{sign}{Cell(self.change, digits=self.digits)}, {p_text}"


def run_paired_tests[K](
    pairs: Mapping[K, tuple[Sequence[Column], Sequence[Column]]], digits: int = 3
) -> dict[K, PairedTest]:
    """Run a paired test of first minus second for each of `pairs`, and return the tests by key.

    Each side of a pair has one column of per-item values per task. Pairs that share no item are
    omitted. The p-values are Holm-corrected together, and scores are shown with `digits` decimals.
    """
    changes = {key: change for key, pair in pairs.items() if (change := estimate_difference(*pair))}
    p_values, tests = significance.apply_holm_correction([c.p for c in changes.values()]), {}
    for (key, change), p_value in zip(changes.items(), p_values, strict=True):
        columns = zip(*pairs[key], strict=True)
        shared = [[second[id_][1] for id_ in second if id_ in first] for first, second in columns]
        count, base = sum(map(len, shared)), fmean(map(fmean, shared))
        tests[key] = PairedTest(count, base, base + change.value, change, p_value, digits)
    return tests


def join_names(names: Sequence[str]) -> str:
    """Return the non-empty list `names` joined by commas, with `and` before the last name."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@dataclass(frozen=True, eq=False)
class RankingRow:
    """One model or baseline in a ranking. `score` is its score on `results`."""

    name: str
    results: ModelResults
    score: Score
    scope: str = ""  # How its conditions differ from those of ranked models, if they do.
    is_comparable: bool = True  # False if trained on every item, or run with a hidden instruction.

    @property
    def first_result(self) -> Result:
        """The result on the measure's first task, which identifies the model."""
        return next(iter(self.results.values()))


@dataclass(frozen=True)
class Ranking:
    """The models, ranked ones first, and the baselines on one measure. Each list is best first."""

    measure: Measure
    models: Sequence[RankingRow]
    baselines: Sequence[RankingRow]

    @cached_property
    def ranked_models(self) -> list[RankingRow]:
        """The models that get a rank: those that ran all the items under comparable conditions."""
        return [row for row in self.models if row.is_comparable and not row.scope]

    @cached_property
    def ranked_tests(self) -> TestsByPair:
        """Holm-corrected tests of all pairs of ranked models, keyed by (better, worse) name."""
        return self._test_pairs(combinations(self.ranked_models, 2))

    @cached_property
    def model_tests(self) -> TestsByPair:
        """`ranked_tests`, plus separately Holm-corrected tests that involve unranked models."""
        pairs = combinations([row for row in self.models if row.is_comparable], 2)
        return self.ranked_tests | self._test_pairs((a, b) for a, b in pairs if a.scope or b.scope)

    @cached_property
    def baseline_tests(self) -> dict[str, tuple[str, PairedTest]]:
        """By model, the name of the best baseline on the model's items, and their paired test."""
        pairs = []
        for row in (row for row in self.models if row.is_comparable):
            scores = {
                baseline: self.measure.sign * score.value
                for baseline in (self.baselines if row.scope else self.baselines[:1])
                if (score := self.measure.estimate(_select_shared_items(baseline, row)))
            }
            pairs += [(row, max(scores, key=scores.__getitem__))] if scores else []
        return {model: (name, test) for (model, name), test in self._test_pairs(pairs).items()}

    @cached_property
    def outcomes(self) -> dict[str, int]:
        """By model, 1 or -1 if significantly better or worse than its best baseline, else 0."""
        tests = self.baseline_tests.items()
        return {name: test.sign * self.measure.sign for name, (_, test) in tests}

    @cached_property
    def ranks(self) -> dict[str, int]:
        """By ranked model, one more than the number of models that are significantly better."""
        ranks = {row.name: 1 for row in self.ranked_models}
        for (_, worse_model), test in self.ranked_tests.items():
            ranks[worse_model] += test.sign == self.measure.sign
        return ranks

    def describe_baseline_tests(self) -> str:
        """Return sentences on which models beat the best baseline, and which do not."""
        names_by_outcome, sentences = defaultdict(list), []
        for row in (row for row in self.models if row.name in self.outcomes):
            names_by_outcome[row.scope, self.outcomes[row.name]].append(row.name)
        for (scope, outcome), names in names_by_outcome.items():
            verb, beats = ("is", "beats") if len(names) == 1 else ("are", "beat")
            relation = {1: beats, 0: f"{verb} not shown to beat", -1: f"{verb} worse than"}[outcome]
            prefix = f"{scope.capitalize()}, " if scope else ""
            sentences.append(f"{prefix}{join_names(names)} {relation} the best baseline.")
        return " ".join(sentences)

    def iter_bias_findings(self) -> Iterator[str]:
        """Yield a warning for each model that gives the same yes/no answer to 85%+ of prompts."""
        is_yes_no = self.measure is not BENCHMARK and issubclass(self.measure.probe_class, YesNo)
        for row in self.models if is_yes_no else ():
            pairs = [s for run in row.results.values() for s in run.scores if "false_alarm" in s]
            if not (means := compute_means(pairs)):
                continue
            yes_rate = (means["acc"] + means["false_alarm"]) / 2
            rate, answer = max((yes_rate, "yes"), (1 - yes_rate - means["unparsed"], "no"))
            advice = "The task's log-likelihood form shows whether it orders the pairs rightly."
            if self.measure.metric == "pair_acc":
                advice = f"It puts {row.score.value:.0%} of the pairs in the right order."
            if rate >= _BIASED_ANSWER_RATE:
                yield (
                    f"{row.name} is biased: it answers {answer} to {rate:.0%} of the prompts, "
                    f"and its balanced accuracy is {means['balanced_acc']:.3f}. {advice}"
                )

    def to_record(self, row: RankingRow) -> Record:
        """Return the rank, the score and the test against the baseline of `row`, as table cells."""
        rank_cell = None
        if rank := self.ranks.get(row.name):
            tie = "=" if list(self.ranks.values()).count(rank) > 1 else ""
            rank_cell = Cell(f"{tie}{rank}", detail=f"of {len(self.ranks)}", sort_value=rank)
        verdict = Cell("Not compared") if self.baselines and not row.is_comparable else None
        if row.name in self.outcomes:
            baseline, test = self.baseline_tests[row.name]
            detail = f"{test.change.value:+z.3f}".replace("-", "−")
            detail += f" against {baseline}, {test.base:.3f} on the same items" if row.scope else ""
            text = {1: "Better", 0: "No clear difference", -1: "Worse"}[self.outcomes[row.name]]
            verdict = Cell(text, detail=detail, sort_value=test.change.value)
        score_cell = build_score_cell(self.measure, row.results, row.score, row.scope)
        record = {Cell("Rank", sorts_ascending=True): rank_cell, "Score": score_cell}
        return record | {"Against the best baseline": verdict}

    def _test_pairs(self, pairs: Iterable[tuple[RankingRow, RankingRow]]) -> TestsByPair:
        columns = {}
        for first, second in pairs:
            shared = _select_shared_items(first, second), _select_shared_items(second, first)
            if all(pair := tuple(map(self.measure.get_columns, shared))):
                columns[first.name, second.name] = pair[0], pair[1]
        return run_paired_tests(columns, self.measure.digits)


def rank_models(measure: Measure, rows: ResultTable) -> Ranking:
    """Return the ranking on `measure` of the models and baselines in `rows` that have a score.

    A model is unranked if it omitted items, was trained on any, answered on question sheets, or
    used an unpublished system instruction.
    """
    scored_rows = [
        RankingRow(name, {task: results[task] for task in measure.tasks}, score)
        for name, results in rows.items()
        if (score := measure.estimate(results))
    ]
    all_ids = {
        task: max((row.results[task].item_ids for row in scored_rows), key=len, default=None)
        for task in measure.tasks
    }
    baselines, models = [], []
    for row in sorted(scored_rows, key=lambda row: -measure.sign * row.score.value):
        unseen = {t: r.select_items(r.item_ids - r.training_ids) for t, r in row.results.items()}
        if row.first_result.backend == BASELINE:
            baselines.append(row)
        elif not (score := measure.estimate(unseen)) or _has_hidden_instruction(unseen.values()):
            models.append(replace(row, is_comparable=False))
        elif row.first_result.backend == SHEETS:
            models.append(RankingRow(row.name, unseen, score, "as a reference on blind sheets"))
        elif any(result.item_ids != all_ids[task] for task, result in unseen.items()):
            scope = HELD_OUT_SCOPE if row.first_result.is_entry else "on some of the items"
            models.append(RankingRow(row.name, unseen, score, scope))
        else:
            models.append(row)
    models.sort(key=lambda r: (not r.is_comparable, r.scope, -measure.sign * r.score.value))
    return Ranking(measure, models, baselines)


def build_name_cell(name: str, results: ModelResults, url: str = "") -> Cell:
    """Return a cell for the model `name`, with the caveats of its `results` and a link to `url`."""
    return Cell(name, url, tuple(dict.fromkeys(r.caveat for r in results.values() if r.caveat)))


def build_score_cell(
    measure: Measure, results: ModelResults, score: Score | None = None, scope: str = ""
) -> Cell | None:
    """Return a cell with the `measure` score of `results` and its caveats; `None` if no score.

    Pass `score` if it is already computed. If `scope` is `HELD_OUT_SCOPE`, the cell notes that only
    held-out pairs were scored.
    """
    if not (score := score or measure.estimate(results)):
        return None
    runs, marks = [results[task] for task in measure.tasks], []
    is_sample = not all(run.signature.items.is_whole for run in runs)
    if runs[0].backend == SHEETS:
        marks.append("reference, on a sample" if is_sample else "reference")
    elif scope == HELD_OUT_SCOPE or (runs[0].is_entry and is_sample):
        marks.append("held-out pairs only")
    if runs[0].backend != BASELINE and any(run.training_ids for run in runs):
        ids = [(run.get_column(measure.metric) or run.item_ids, run.training_ids) for run in runs]
        if share := fmean(id_ in training for scored, training in ids for id_ in scored):
            marks.append(f"trained on {f'up to {ceil(100 * share)}% of ' * (share < 1)}these items")
    if _has_hidden_instruction(runs):
        marks.append("hidden system instruction")
    rate = max(run.excessive_unparsed_rate or 0 for run in runs)
    if rate and measure.metric != "unparsed":
        marks.append(f"{'up to ' * (len(runs) > 1)}{rate:.0%} unparsed")
    detail = f"{score.item_count:,} {measure.definition.unit}"
    return Cell(score, marks=tuple(marks), detail=detail, digits=measure.digits)


def build_benchmark_table(ranking: Ranking, rows: ResultTable, urls: Mapping[str, str]) -> Table:
    """Return a table of the models in `ranking`, then those in `rows` that lack a benchmark task.

    `urls` maps the names of models and tasks to link targets.
    """
    scored_rows, records = {row.name: row for row in ranking.models}, list[Record]()
    for name in dict.fromkeys([*scored_rows, *sorted(rows, key=lambda name: -len(rows[name]))]):
        results = row.results if (row := scored_rows.get(name)) else rows[name]
        incomplete = {"Score": Cell(f"Lacks {len(ABILITIES) - len(results)} of the tasks")}
        name_cell = build_name_cell(name, results, urls.get(name, ""))
        record = {"Model": name_cell, **(ranking.to_record(row) if row else incomplete)}
        for ability in ABILITIES:
            score = Measure(ability.task, ability.metric).estimate(results)
            heading = Cell(ability.title, urls.get(ability.task, ""))
            record[heading] = score and Cell(100 * ability.normalize(score.value), digits=0)
        records.append(record | {"Shuffle pos, balanced accuracy": _SIDE_MEASURE.estimate(results)})
    return create_table("benchmark", records, measure=BENCHMARK)


def build_signature_table(rows: ResultTable) -> Table:
    """Return a table of the date, settings and signature of each run in `rows`."""
    records: dict[object, Record] = {}
    for label, row in rows.items():
        for run in (run for result in row.values() for run in result.runs):
            record = {"Model": label if len(rows) > 1 else None, "Task": run.task}
            record |= {"Date": run.date[:10] or None, "Settings": run.settings_text or None}
            records[*record.values(), run.signature] = record | {"Signature": str(run.signature)}
    return create_table("signatures", records.values())


def _select_shared_items(row: RankingRow, other: RankingRow) -> ModelResults:
    """Return the results of `row` on only the items that `other` also has."""
    return {task: r.select_items(other.results[task].item_ids) for task, r in row.results.items()}


def _has_hidden_instruction(results: Iterable[Result]) -> bool:
    """Return whether one of `results` is from an entry whose system instruction is unpublished."""
    settings = (result.settings for result in results if result.is_entry)
    return any(s["system_instruction"] and "system_instruction_text" not in s for s in settings)
