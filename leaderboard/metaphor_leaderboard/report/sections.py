"""The parts that a report is made of: sections, findings, figures, and families of tasks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from matplotlib.figure import Figure

from metaphor_leaderboard.measures import TaskGroup
from metaphor_leaderboard.ranking import PairedTest, join_names
from metaphor_leaderboard.results import Result, ResultTable
from metaphor_leaderboard.tables import TEXTS, Record, Table, create_table
from metaphor_tasks import catalog
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.detection import Detection

ORIGINAL = "Original"


@dataclass(frozen=True)
class Finding:
    """A conclusion about a `subject`, from `results`. `table` names the table with its test."""

    subject: str
    verdict: str
    evidence: str
    table: str
    results: Sequence[Result]

    @property
    def caution(self) -> str:
        """A sentence that names the models with many unparsed replies, if there are any."""
        names = {run.display_name: None for run in self.results if run.excessive_unparsed_rate}
        template = "Many replies of {} are unparsed, which may be the cause."
        return template.format(join_names(list(names))) if names else ""


@dataclass(frozen=True)
class Plot:
    """A figure, with the stem of its file names and its caption."""

    name: str
    caption: str
    figure: Figure


@dataclass
class Section:
    """The tables, figures and findings of the section that has the key `name` in texts.toml."""

    name: str
    parts: list[Table | Plot] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    collapsed_tables: list[Table] = field(default_factory=list)  # Hidden until they are clicked.

    @property
    def tables(self) -> list[Table]:
        """The tables that have rows."""
        parts = (*self.parts, *self.collapsed_tables)
        return [part for part in parts if isinstance(part, Table) and part.rows]

    def add_finding(
        self, key: str, subject: str, test: PairedTest, result: Result, **fields: object
    ) -> None:
        """Add a finding about `subject`, from the paired `test` on the run `result`.

        The sign of `test` selects a verdict of the table `key` in texts.toml. That table's evidence
        text is formatted with `test` and `fields`.
        """
        text = TEXTS["tables"][key]
        verdict, evidence = text["verdicts"][test.sign + 1], text["evidence"]
        evidence = evidence.format(test=test, **fields)
        self.findings.append(Finding(subject, verdict, evidence, key, [result]))


class Family(TaskGroup):
    """All the tasks of one probe that have the same `suffix`, such as `metaphor_word_ll`."""

    @property
    def stem(self) -> str:
        """The family's file name prefix, such as `word`, or `own_NAME` for a user's probe."""
        if catalog.is_included(self.name):
            return "own_" + re.sub(r"[^\w.-]", "_", self.base)
        return self.base.removeprefix("metaphor_")

    @cached_property
    def variants(self) -> dict[str, str]:
        """The family's task names, keyed by a short name such as `Original`, `POS` or `hi`."""
        variants = {}
        for task in self.tasks:
            name = task.removeprefix(f"{self.base}_").removesuffix(self.suffix)
            if isinstance(probe := catalog.read_task(task, TaskOptions()).probe, Detection):
                name = "POS" if probe.perturbation == "pos" else probe.perturbation.capitalize()
            variants[task if name in variants else name] = task
        return variants

    @property
    def is_perturbed(self) -> bool:
        """Whether the family is an original task and its perturbations."""
        return ORIGINAL in self.variants and len(self.tasks) > 1

    def select_results(self, rows: ResultTable) -> list[tuple[Record, Result]]:
        """Return a (Model and Task cells, result) pair for each result of the family in `rows`."""
        return [
            ({"Model": label, "Task": name if len(self.tasks) > 1 else None}, row[task])
            for label, row in rows.items()
            for name, task in self.variants.items()
            if task in row
        ]

    def create_table(
        self, key: str, records: Iterable[Record], *metrics: str, **fields: str
    ) -> Table:
        """Return a table of `records` with the title and note at `key` in texts.toml.

        Those texts are formatted with this family, the definitions of `metrics`, and `fields`.
        """
        definitions = {metric: self.probe_class.get_metric(metric) for metric in metrics}
        text = " ".join(f"{name}: {meaning}" for name, meaning in definitions.items() if meaning)
        metric, definition = next(iter(definitions.items()), ("", ""))
        values = {"family": self, "metric": metric, "definition": definition, "definitions": text}
        return create_table(key, records, **values, **fields)


def list_task_families(rows: ResultTable) -> list[Family]:
    """Return the families that `rows` have a result of, in the catalog's order."""
    tasks = {task for row in rows.values() for task in row}
    return [f for f in map(Family, catalog.list_families()) if tasks.intersection(f.tasks)]


def to_records(heading: str, rows: Mapping[str, Record]) -> list[Record]:
    """Return the `rows` that have any value, each with its key in a first column `heading`."""
    filled_keys = (key for key in rows if any(cell is not None for cell in rows[key].values()))
    return [{heading: key, **rows[key]} for key in filled_keys]
