"""Write the site: the front page, and a page for each task and each entry."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from urllib.parse import quote

from metaphor_leaderboard import measures
from metaphor_leaderboard import ranking as rankings
from metaphor_leaderboard.caching import load_task_docs
from metaphor_leaderboard.entries import Entry, list_training_data_names
from metaphor_leaderboard.ranking import Ranking, build_name_cell, build_score_cell, rank_models
from metaphor_leaderboard.results import BASELINE, DETECTOR, ModelResults, Result, is_held_out
from metaphor_leaderboard.site.commands import build_reproduction
from metaphor_leaderboard.tables import Cell, Record, Table, create_table, write_template
from metaphor_tasks.catalog import Task, list_families, list_member_tasks, read_task
from metaphor_tasks.data.items import resolve_dataset_spec
from metaphor_tasks.data.sources import SOURCES, STARTER
from metaphor_tasks.data.specs import CorpusInfo
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import MAX_UNPARSED_RATE, Question
from metaphor_tasks.signature import compute_short_hash


class Site:
    """The rankings and pages of `entries`. `data` and `use_cache` are as for `verify_entry`."""

    def __init__(self, entries: Sequence[Entry], data: str | None, use_cache: bool) -> None:
        families = {name: f for f in list_families() for name in (f, *list_member_tasks(f))}
        self.urls = {name: f"task-{name}.html" for name in families}
        self.entries: dict[str, Entry] = {}
        self.rows: dict[str, ModelResults] = {}
        self.benchmark_rows: dict[str, ModelResults] = {}
        # `urls` has the names of tasks too, so a model with such a name needs its directory.
        name_counts = Counter([*families, *(entry.submission.model.name for entry in entries)])
        for entry in sorted(entries, key=lambda entry: entry.submission.model.backend == BASELINE):
            model, directory = entry.submission.model, entry.directory.resolve().name
            name = f"{model.name} [{directory}]" if name_counts[model.name] > 1 else model.name
            slug = re.sub(r"[^a-z0-9]+", "-", directory.lower())
            if not directory.isascii() or f"model-{slug}.html" in self.urls.values():
                slug += f"_{compute_short_hash(directory)}"
            self.entries[name], self.urls[name] = entry, f"model-{slug}.html"
            results = measures.select_benchmark_results(entry.current_results, data, use_cache)
            self.rows[name] = entry.current_results | results
            if results and model.backend not in (BASELINE, DETECTOR):
                self.benchmark_rows[name] = results
        self.benchmark = rank_models(measures.BENCHMARK, self.benchmark_rows)
        self.task_pages = {name: TaskPage(name, family, self) for name, family in families.items()}

    def write(self, directory: Path, files_url: str) -> None:
        """Write every page into `directory`. `files_url` prefixes links to repository files."""
        corpora = {c.name: c for page in self.task_pages.values() for c in page.corpora}.values()

        def write_page(file_name: str, template: str, **values: object) -> None:
            values |= {"file_name": file_name, "files_url": files_url, "corpora": corpora}
            values |= {"task_pages": self.task_pages, "benchmark": self.benchmark}
            write_template(f"site/{template}.jinja", directory / file_name, **values)

        table = rankings.build_benchmark_table(self.benchmark, self.benchmark_rows, self.urls)
        write_page("index.html", "front", table=table, max_unparsed_rate=MAX_UNPARSED_RATE)
        write_page("tasks.html", "tasks")
        entries_table = create_table("entries", self._iter_entry_records())
        write_page("entries.html", "entries", table=entries_table)
        write_page("enter.html", "enter", sources=SOURCES, training_data=list_training_data_names())
        write_page("reported.html", "reported", papers=_read_papers())
        for name, page in self.task_pages.items():
            write_page(self.urls[name], "task", page=page)
        for name, entry in self.entries.items():
            reproduction = build_reproduction(entry.submission, list(entry.current_results))
            values = {"name": name, "entry": entry, "tables": list(self._iter_entry_tables(name))}
            write_page(self.urls[name], "entry", reproduction=reproduction, **values)

    def _iter_entry_records(self) -> Iterator[Record]:
        for name, entry in self.entries.items():
            name_cell = build_name_cell(name, entry.results, self.urls[name])
            is_baseline = entry.submission.model.backend == BASELINE
            trained_on = "Baseline" if is_baseline else ", ".join(entry.submission.trained_on)
            date, count = max(r.date for r in entry.results.values()) or None, len(entry.results)
            yield {"Entry": name_cell, "Date": date, "Tasks": count, "Trained on": trained_on}

    def _iter_entry_tables(self, name: str) -> Iterator[Table]:
        results, pages = self.entries[name].results, self.task_pages.values()
        rankings_by_link = {Cell(measures.BENCHMARK.title, "index.html"): self.benchmark}
        rankings_by_link |= {page.link: page.ranking for page in pages if page.ranking}
        records = [
            {"Task": link, "Measure": ranking.measure.definition.label, **ranking.to_record(row)}
            for link, ranking in rankings_by_link.items()
            for row in (*ranking.models, *ranking.baselines)
            if row.name == name
        ]
        caveats = {page.caveat: None for page in pages if page.name in results and page.caveat}
        yield Table("ranks", "Ranked measures", " ".join(caveats), records)
        groups: dict[tuple[bool, str], dict[Cell, Result]] = defaultdict(dict)
        for page in (page for page in pages if page.name in results):
            result = results[page.name]
            groups[result.is_outdated, page.probe_class.title][page.link] = result
        for index, ((is_outdated, title), runs) in enumerate(sorted(groups.items())):
            title += ": earlier versions, which are not ranked" if is_outdated else ""
            yield _build_metric_table(f"scores-{index}", title, "Task", runs)
        yield rankings.build_signature_table({name: results})


@dataclass(frozen=True)
class TaskPage(measures.TaskGroup):
    """The page on `site` of a task or group, which belongs to `family`."""

    family: str
    site: Site

    @cached_property
    def task(self) -> Task:
        """The task or, for a group, its first task."""
        return read_task(self.tasks[0], TaskOptions())

    @property
    def link(self) -> Cell:
        """A cell with the title, linked to this page."""
        return Cell(self.title, self.site.urls[self.name])

    @property
    def corpora(self) -> Sequence[CorpusInfo]:
        """The corpora that the task's items come from."""
        return resolve_dataset_spec(self.probe_class.kind).corpora

    @property
    def caveat(self) -> str:
        """The warnings about the corpora that the task's items come from, or `""` if none."""
        return " ".join(corpus.caveat for corpus in self.corpora if corpus.caveat)

    @cached_property
    def ranking(self) -> Ranking | None:
        """The ranking of the site's entries, or `None` if the task has no ranked metric."""
        measure = measures.get_ranked_measure(self.name)
        return rank_models(measure, self.site.rows) if measure else None

    @cached_property
    def complete_results(self) -> list[Result]:
        """For each task, the result of any one entry that ran all its items, if there is one."""
        runs = (row[task] for row in self.site.rows.values() for task in self.tasks if task in row)
        return list({run.task: run for run in runs if run.signature.items.is_whole}.values())

    @property
    def example(self) -> list[Question]:
        """Up to two questions about one item of the starter data, or `[]` if it has none."""
        try:
            docs, _ = load_task_docs(self.task, STARTER)
        except MetaphorError:  # The starter set has no items of this kind.
            return []
        return max((self.task.probe.questions(doc)[:2] for doc in docs.rows), key=len)

    def rank_on_held_out_pairs(self, ranking: Ranking) -> Ranking | None:
        """Return `ranking` recomputed on only the pairs in the VUA-20 test split.

        Return `None` if no model in `ranking` is limited to such held-out pairs.
        """
        if not any(row.scope == rankings.HELD_OUT_SCOPE for row in ranking.models):
            return None
        rows = {
            row.name: {task: run.filter_items(is_held_out) for task, run in row.results.items()}
            for row in (*ranking.models, *ranking.baselines)
        }
        return rank_models(ranking.measure, rows)

    def compute_chance(self, metric: str) -> float | None:
        """Return the score of a random guess on `metric`, or `None` if it is not defined."""
        rows = [result.probe.chance(result.docs) for result in self.complete_results]
        return fmean(row[metric] for row in rows) if rows and metric in rows[0] else None

    def build_ranking_table(self, ranking: Ranking) -> Table:
        """Return a table of the models in `ranking` with their settings, then the baselines."""
        records = []
        for row in (*ranking.models, *ranking.baselines):
            results = row.results.values()
            details = [max(r.date for r in results), *sorted({r.settings_text for r in results})]
            detail = "Baseline" if row in ranking.baselines else "; ".join(filter(None, details))
            name = build_name_cell(row.name, row.results, self.site.urls[row.name])
            records.append({"Entry": replace(name, detail=detail), **ranking.to_record(row)})
        return Table("ranking", ranking.measure.title, "", records)

    def build_score_table(self) -> Table:
        """Return a table of every entry's metrics on the task. A group's table has no rows."""
        rows, urls = {n: r for n, r in self.site.rows.items() if self.name in r}, self.site.urls
        runs = {build_name_cell(n, row, urls[n]): row[self.name] for n, row in rows.items()}
        return _build_metric_table("scores", "Every measure", "Entry", runs)


def get_files_url(repository: str | None, output: Path) -> str:
    """Return the URL prefix for links to the repository's files.

    It points to `repository` on GitHub if that is given. Otherwise it is the relative path from
    `output` to the working directory, or `""` if that is not a checkout. Raise `MetaphorError` if
    `repository` is not an HTTP URL.
    """
    if not repository:
        path = Path.cwd().relative_to(output.resolve(), walk_up=True).as_posix()
        return f"{quote(path)}/" if Path("docs/probes/leaderboard.md").is_file() else ""
    if not repository.startswith(("https://", "http://")):
        raise MetaphorError("--repository must be a URL such as https://github.com/OWNER/NAME.")
    return f"{repository.rstrip('/').removesuffix('.git')}/blob/HEAD/"


def _build_metric_table(name: str, title: str, heading: str, runs: Mapping[Cell, Result]) -> Table:
    """Return the table `name`, titled `title`, with a row per run and a column per metric.

    The keys of `runs` fill the first column, whose header is `heading`.
    """
    records, terms = list[Record](), dict[str, str]()
    for first_cell, run in runs.items():
        cells = {}
        for key in {key: None for key in [*run.probe.metrics, *run.means] if key in run.means}:
            metric = run.probe.get_metric(key)
            terms[metric.label] = metric
            column = Cell(metric.label, detail=key, sorts_ascending=metric.lower_is_better)
            cells[column] = build_score_cell(measures.Measure(run.task, key), {run.task: run})
        records.append({heading: first_cell, **cells})
    return Table(name, title, "", records, terms)


def _read_papers() -> list[dict[str, object]]:
    papers = tomllib.loads(Path(__file__).with_name("reported.toml").read_text("utf-8"))["papers"]
    for tables in (paper["tables"] for paper in papers):
        for index, table in enumerate(tables):
            ascending = table.get("lower_is_better", ())
            header = [Cell(name, sorts_ascending=name in ascending) for name in table["header"]]
            records = [dict(zip(header, row, strict=True)) for row in table["rows"]]
            tables[index] = Table(table["name"], table["title"], table["note"], records)
    return list(papers)
