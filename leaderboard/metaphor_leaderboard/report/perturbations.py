"""The report section on how syntactic perturbations, such as a moved word, change yes/no answers.

A hit is a metaphor that the model calls a metaphor. A false alarm is a literal control sentence
that it calls a metaphor.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from metaphor_leaderboard.ranking import PairedTest, join_names, run_paired_tests
from metaphor_leaderboard.report import figures, sections
from metaphor_leaderboard.report.inputs import ReportRows
from metaphor_leaderboard.report.sections import ORIGINAL, Family, Finding, Section
from metaphor_leaderboard.results import Result, ResultTable, iter_results
from metaphor_leaderboard.tables import Record, create_table

_TESTED_METRICS = ("false_alarm", "acc", "balanced_acc")
_RARE_RATE = 0.05
# Keyed by (whether hits fell, whether false alarms rose).
_CAUSES = {
    (True, False): "by lost hits",
    (False, True): "by false alarms",
    (True, True): "by both lost hits and false alarms",
    (False, False): "with no clear change in hits or false alarms alone",
}


@dataclass(frozen=True)
class PerturbedRuns:
    """The runs of the model `label` on a `family`: `original`, and `perturbed` by variant name."""

    label: str
    family: Family
    original: Result
    perturbed: Mapping[str, Result]

    @cached_property
    def tests(self) -> dict[str, dict[str, PairedTest]]:
        """Paired tests of each perturbed run against the original, by metric and perturbation.

        They use only the items that have a literal control sentence. The extra key `changes` has
        tests of `acc` on all items.
        """
        tests = {metric: self._run_tests(metric, paired_only=True) for metric in _TESTED_METRICS}
        return tests | {"changes": self._run_tests("acc", paired_only=False)}

    def find_accuracy_fall(self) -> Finding | None:
        """Return a finding on whether perturbation lowers balanced accuracy, and why.

        Return `None` if no perturbed run shares an item that has a control with the original.
        """
        alarms, hits, balanced = (self.tests[metric] for metric in _TESTED_METRICS)
        if not balanced:
            return None
        column = self.original.get_column("balanced_acc")
        chance = {item_id: (cluster, 0.5) for item_id, (cluster, _) in column.items()}
        (margin,) = run_paired_tests({"": ([column], [chance])}).values()
        evidence = f"The original's balanced accuracy is {margin.value:z.3f}. Less 0.5: {margin}."
        if margin.sign < 1:
            relation = "is below" if margin.sign else "cannot be told from"
            verdict = f"It {relation} chance on the original sentences, so a fall shows nothing."
            return self._create_finding(verdict, evidence, "balanced_acc")
        names_by_cause = defaultdict(list)
        for name, test in balanced.items():
            if test.sign == -1:
                names_by_cause[_CAUSES[hits[name].sign == -1, alarms[name].sign == 1]].append(name)
        falls = [f"under {join_names(names)}, {cause}" for cause, names in names_by_cause.items()]
        verdict = "No fall in balanced accuracy was found once the syntax is broken."
        if falls:
            verdict = f"Balanced accuracy falls once the syntax is broken: {'; '.join(falls)}."
        name = min(balanced, key=lambda name: (balanced[name].sign, balanced[name].change.value))
        evidence += (
            f" Under {name}, {balanced[name].describe_change('it goes')}. Hits change by "
            f"{hits[name]}, and false alarms by {alarms[name]}."
        )
        return self._create_finding(verdict, evidence, "balanced_acc_tests")

    def find_false_alarm_rise(self) -> Finding | None:
        """Return a finding on whether perturbation raises the false-alarm rate.

        Return `None` if no perturbed run shares items with the original.
        """
        alarms, hits, balanced = (self.tests[metric] for metric in _TESTED_METRICS)
        rises, falls = ([name for name in alarms if alarms[name].sign == sign] for sign in (1, -1))
        # Cite a perturbation from the verdict, preferably POS, which the paper's conjecture uses.
        if not (names := rises or falls or list(alarms or self.tests["changes"])):
            return None
        name = "POS" if "POS" in names else names[0]
        if not alarms:
            verdict = "These items have no controls, so the conjecture cannot be tested."
            evidence = f"Under {name}, accuracy changes by {self.tests['changes'][name]}."
            return self._create_finding(verdict, evidence, "changes")
        verdict = "No rise in false alarms was found."
        if rises:
            verdict = f"False alarms rise under {join_names(rises)}, as the conjecture predicts."
        verdict += f" They fall under {join_names(falls)}." if falls else ""
        evidence = (
            f"Under {name}, {alarms[name].describe_change('they go')}. Accuracy on those items "
            f"changes by {hits[name]}, and balanced accuracy by {balanced[name]}."
        )
        yes_rates = [alarms[name].base, alarms[name].value, hits[name].base, hits[name].value]
        if max(yes_rates) < _RARE_RATE or min(yes_rates) > 1 - _RARE_RATE:
            frequency = "hardly ever" if max(yes_rates) < _RARE_RATE else "nearly always"
            evidence += f" It {frequency} says yes, to controls or metaphors, so this shows little."
        return self._create_finding(verdict, evidence, "false_alarm_tests")

    def _run_tests(self, metric: str, paired_only: bool) -> dict[str, PairedTest]:
        original = self.original.filter_items(lambda doc: doc["control"] or not paired_only)
        # The sentence id distinguishes the items of two files that have the same item ids.
        keys, pairs = {(doc["id"], doc["sentence_id"]) for doc in original.docs}, {}
        for name, result in self.perturbed.items():
            shared = result.filter_items(lambda doc: (doc["id"], doc["sentence_id"]) in keys)
            shared = shared.filter_items(lambda doc: doc["control"] or not paired_only)
            pairs[name] = [shared.get_column(metric)], [original.get_column(metric)]
        return run_paired_tests(pairs)

    def _create_finding(self, verdict: str, evidence: str, table_kind: str) -> Finding:
        family, results = self.family, [self.original, *self.perturbed.values()]
        table = f"{family.stem}_{table_kind}{family.suffix}"
        return Finding(f"{self.label}, {family.title}", verdict, evidence, table, results)


def build_syntax_section(rows: ReportRows) -> Section:
    """Return the report section on syntactic perturbations for `rows`."""
    section, answered_keys, anomaly_records = Section("syntax"), set(), []
    families = (f for f in sections.list_task_families(rows.models) if f.is_perturbed)
    # The crossed tasks come first. A lite task gives no finding if the full one was run.
    for family in sorted(families, key=lambda f: (f.stem != "crossed", "_lite" in f.suffix)):
        records: dict[str, list[Record]] = defaultdict(list)
        for runs in iter_perturbed_runs(rows.models, family):
            for metric, tests in runs.tests.items():
                records[metric] += (tests[n].to_record(Model=runs.label, Task=n) for n in tests)
            if (key := (runs.label, family.name.removesuffix("_lite"))) not in answered_keys:
                answered_keys.add(key)
                fall = runs.find_accuracy_fall() if family.stem == "crossed" else None
                section.findings += filter(None, [fall, runs.find_false_alarm_rise()])
        section.parts += figures.plot_perturbations(rows.models, family)
        for metric in _TESTED_METRICS:
            section.parts.append(family.create_table("perturbation", records[metric], metric))
        section.collapsed_tables.append(family.create_table("changes", records["changes"]))
        for metric in [*family.probe_class.metrics, "unparsed"]:
            scores = {
                label: {n: row[t].estimate(metric) for n, t in family.variants.items() if t in row}
                for label, row in rows.all_rows.items()
            }
            table = family.create_table("detection", sections.to_records("Model", scores), metric)
            section.collapsed_tables.append(table)
    for label, result in iter_results(rows.models):
        pair = [result.get_column("anomaly_false_alarm")], [result.get_column("false_alarm")]
        for subject, test in run_paired_tests({f"{label}, {result.task}": pair}).items():
            section.add_finding("anomaly_tests", subject, test, result)
            anomaly_records.append(test.to_record(Model=label, Task=result.task))
    section.parts.append(create_table("anomaly_tests", anomaly_records))
    return section


def iter_perturbed_runs(rows: ResultTable, family: Family) -> Iterator[PerturbedRuns]:
    """Yield the original and perturbed runs of `family` for each model in `rows` that has both.

    `--limit` can split a model's runs over several rows. A perturbed run in a row with no original
    is therefore matched to an original that has the same model, data and settings.
    """
    original_task = family.variants[ORIGINAL]
    names = {task: name for name, task in family.variants.items() if name != ORIGINAL}
    unmatched = [r for row in rows.values() if original_task not in row for r in row.values()]
    for label, row in rows.items():
        if original := row.get(original_task):
            results = [*sorted(unmatched, key=lambda result: len(result.docs)), *row.values()]
            conditions = _get_conditions(original)
            matches = {run.task: run for run in results if _get_conditions(run) == conditions}
            if perturbed := {names[task]: matches[task] for task in names if task in matches}:
                yield PerturbedRuns(label, family, original, perturbed)


def _get_conditions(result: Result) -> tuple[object, ...]:
    """Return the model, data and settings of `result`, which must be equal in compared runs."""
    shot_seeds = {run.settings.get("shots_seed") for run in result.runs}
    prompting = result.signature.prompt, result.settings_parts[:2], shot_seeds
    return result.model_key, result.signature.data.name, result.is_outdated, prompting
