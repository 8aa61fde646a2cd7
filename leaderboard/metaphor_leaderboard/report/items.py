"""Scores by a column of the items, every prompt with its reply, and where models differ."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from pathlib import Path

import numpy as np

from metaphor_leaderboard.measures import Measure
from metaphor_leaderboard.report.inputs import ReportRows
from metaphor_leaderboard.report.sections import list_task_families
from metaphor_leaderboard.results import Result, ResultTable, iter_results
from metaphor_leaderboard.tables import Cell, Record, Table, write_template
from metaphor_tasks.data.files.rows import Row, normalize_column_name
from metaphor_tasks.data.item_files import EXTRA_COLUMNS
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.probes.base import Answer, Doc, find_likeliest_index
from metaphor_tasks.signature import compute_short_hash

NOVELTY_THRESHOLD = 0.3  # The MUNCH novelty score above which the paper calls a metaphor novel.
_MAX_BIN_COUNT = 12
_BLANK = "(blank)"


@dataclass(frozen=True)
class Breakdown:
    """A `column` of the items of `tasks`. `bins` maps each value to its bin, in the bins' order."""

    column: str
    bins: dict[str, str]
    tasks: frozenset[str]
    warning: str  # Set, and no table is built, if an unrequested column has too many bins.

    def get_bin(self, doc: Doc) -> str:
        """Return the name of the bin that contains `doc`'s value of `column`."""
        return self.bins.get(_get_field_text(doc, self.column), _BLANK)


@dataclass(frozen=True)
class Exchange:
    """One prompt about `doc` and its reply, as the cells of a row of the report's `items.csv`."""

    doc: Doc
    item: Record  # The cells that are equal for all models.
    reply: Record
    compared_answer: str  # What models are compared on: the choice or, for free text, the outcome.


def find_breakdowns(models: ResultTable, requested_columns: Sequence[str]) -> list[Breakdown]:
    """Return a `Breakdown` for each item column that the scores of `models` can be grouped by.

    These are the columns that a probe declares, the user's extra columns, and `requested_columns`.
    Raise `MetaphorError` if a requested column is in no item.
    """
    requested_keys = list(map(normalize_column_name, requested_columns))
    runs_by_column, all_columns, breakdowns = defaultdict(list), dict[str, None](), []
    for _, run in iter_results(models):
        user_columns = {name: None for doc in run.docs for name in doc.get(EXTRA_COLUMNS) or ()}
        fields = dict.fromkeys(name for doc in run.docs for name in doc) | user_columns
        columns = [name for name in fields if any(_get_field_text(doc, name) for doc in run.docs)]
        all_columns |= dict.fromkeys(columns)
        for column in dict.fromkeys([*run.probe.breakdowns, *user_columns, *requested_keys]):
            if column in columns:
                runs_by_column[column].append(run)
    if unknown := [key for key in requested_keys if key not in all_columns]:
        names = ", ".join(all_columns)
        raise MetaphorError(f"--by {unknown[0]}: no item has that column. They have {names}.")
    for column, runs in runs_by_column.items():
        docs = {(doc["id"], doc.get("sentence_id")): doc for run in runs for doc in run.docs}
        values = [text for doc in docs.values() if (text := _get_field_text(doc, column))]
        bins, warning = _assign_bins(column, values), ""
        if (count := len(set(bins.values()))) > _MAX_BIN_COUNT and column not in requested_keys:
            warning = f"The column {column} has {count:,} values. Add --by {column}."
        breakdowns.append(Breakdown(column, bins, frozenset(run.task for run in runs), warning))
    return breakdowns


def iter_breakdown_tables(rows: ReportRows, breakdowns: Sequence[Breakdown]) -> Iterator[Table]:
    """Yield a table of the scores of `rows` per bin, for each of `breakdowns` and task family.

    A table is omitted if it would have fewer than two bins, or its breakdown has a warning.
    """
    for breakdown, family in product(breakdowns, list_task_families(rows.models)):
        runs = [(n, r) for n, r in family.select_results(rows.models) if r.task in breakdown.tasks]
        if breakdown.warning or len({breakdown.get_bin(d) for _, r in runs for d in r.docs}) < 2:
            continue
        column, title = breakdown.column, breakdown.column.replace("_", " ")
        heading = Cell(title.capitalize())  # As a `Cell`, it cannot collide with another heading.
        all_metrics = {metric: None for _, run in runs for metric in _list_metrics(run, breakdown)}
        records: list[Record] = []
        for names, run in runs:
            metrics = _list_metrics(run, breakdown)
            main_metric, sign = metrics[0], Measure(run.task, metrics[0]).sign
            baselines = (b.select_items(run.item_ids) for b in rows.get_baselines(run).values())
            best = max(baselines, key=lambda b: sign * b.means.get(main_metric, 0), default=None)
            subsets = run.select_items(run.get_column(main_metric)).group_items(breakdown.get_bin)
            for name in filter(subsets.get, dict.fromkeys([*breakdown.bins.values(), _BLANK])):
                subset = subsets[name]
                scores = {m: subset.estimate(m) if m in metrics else None for m in all_metrics}
                baseline = best.select_items(subset.item_ids) if best else None
                baseline_score = baseline.estimate(main_metric) if baseline else None
                record = {**names, heading: name, "Items": len(subset.docs), **scores}
                records.append({**record, "Best baseline": baseline_score and baseline_score.value})
        slug = column if re.fullmatch(r"\w{1,40}", column, re.ASCII) else compute_short_hash(column)
        yield family.create_table("breakdown", records, *all_metrics, slug=slug, column=title)


def iter_exchanges(run: Result) -> Iterator[Exchange]:
    """Yield an `Exchange` for each prompt of `run`, without any chat template or shots."""
    probe = run.probe
    # A pooled metric, such as F1, does not say whether one item is right.
    metric = "exact_match" if probe.ranked_by in probe.pooled else probe.ranked_by
    for doc, replies, scores in zip(run.docs, run.replies, run.scores, strict=True):
        # A probe may return no parsed answers, in which case the score determines the outcome.
        answers = probe.answers(doc, replies)
        triples = zip_longest(probe.questions(doc), replies, answers)
        for number, (question, reply, answer) in enumerate(triples, start=1):
            parsed, has_parser, expected, outcome = _format_answer(answer), bool(answers), "", ""
            if not isinstance(reply, str):
                index, has_parser = find_likeliest_index(reply), True
                parsed = "" if index is None else question.choices[index]
                pairs = zip(question.choices, reply, strict=True)
                reply = "\n".join(f"{choice.strip()}: {value:.3f}" for choice, value in pairs)
            if question.choices and has_parser:
                expected = question.answer
                outcome = "right" if parsed == expected else "wrong"
            elif number == 1 and metric in scores:  # The metric scores the first reply.
                expected = _format_answer(doc.get("answers") or question.answer)
                outcome = "right" if scores[metric] == 1 else "wrong" if expected else ""
            outcome = "unparsed" if has_parser and not parsed else outcome
            item = {"Task": run.task, "Item": doc["id"], "Question": number}
            item |= {"Prompt": question.prompt, "Right answer": expected}
            cells = {"Reply": reply, "Parsed answer": parsed, "Outcome": outcome}
            compared_answer = parsed if question.choices and parsed else expected and outcome
            yield Exchange(doc, item, cells, compared_answer)


def write_items(models: ResultTable, breakdowns: Sequence[Breakdown], directory: Path) -> None:
    """Write the prompts, replies and `breakdowns` columns of `models` into `directory`.

    The files are `items.csv`, `items.html` and, if any answers differ, `differences.csv`.
    """
    groups: dict[object, dict[str, Exchange]] = defaultdict(dict)  # By prompt, and then by model.
    for label, result in iter_results(models):
        for number, run in enumerate(result.runs, start=1):
            model = f"{label}, run {number}" if number > 1 else label
            for exchange in iter_exchanges(run):
                groups[*exchange.item.values()][model] = exchange
    records, differences, page_rows = list[Record](), list[Record](), []
    shown, text_indices = [b for b in breakdowns if not b.warning], dict[object, int]()
    for prompt_index, group in enumerate(groups.values()):
        first = next(iter(group.values()))
        fields = {Cell(b.column): _get_field_text(first.doc, b.column) for b in breakdowns}
        bins = [b.get_bin(first.doc) if first.item["Task"] in b.tasks else "" for b in shown]
        for model, exchange in group.items():
            record = {"Model": model, **exchange.item, **exchange.reply}
            records.append(record | fields)
            texts = [*record.values(), exchange.compared_answer, *bins]
            # The page stores each distinct text once, and its rows refer to texts by index.
            indices = [text_indices.setdefault(str(text), len(text_indices)) for text in texts]
            page_rows.append([prompt_index, *indices])
        if len({exchange.compared_answer for exchange in group.values()}) > 1:
            cells = {f"{h}: {m}": text for m in group for h, text in group[m].reply.items()}
            differences.append({**first.item, **cells, **fields})
    Table("", "", "", records).write_csv(directory / "items.csv")
    if differences:
        Table("", "", "", differences).write_csv(directory / "differences.csv")
    data = {"texts": list(text_indices), "rows": page_rows}
    values = {"has_differences": bool(differences), "breakdowns": shown, "data": data}
    write_template("report/items.html.jinja", directory / "items.html", **values)


def _get_field_text(doc: Doc, column: str) -> str:
    """Return the value of `column` in `doc` as text, or `""` if it is missing or not a scalar."""
    value = (doc.get(EXTRA_COLUMNS) or {}).get(column, doc.get(column))
    return "" if value is None or isinstance(value, list | dict) else str(value)


def _list_metrics(result: Result, breakdown: Breakdown) -> list[str]:
    """Return the metrics of `result` to show for each bin of `breakdown`, main metric first."""
    main_metric, probe = result.main_metric, result.probe
    others = ["acc", "false_alarm", *(metric for _, metric in probe.diagnostics), *probe.pooled]
    present = {name for scores in result.scores if main_metric in scores for name in scores}
    pair_bins = {(d["pair_id"], breakdown.get_bin(d)) for d in result.docs if d.get("pair_id")}
    if len(pair_bins) > len(dict(pair_bins)):
        # The bins split pairs, which invalidates metrics that have one value per pair or quartet.
        columns = {metric: result.get_column(metric).values() for metric in present}
        present = {m for m, column in columns.items() if len(dict(column)) < len(column)}
    return list(dict.fromkeys([main_metric, *(metric for metric in others if metric in present)]))


def _assign_bins(column: str, values: Sequence[str]) -> dict[str, str]:
    """Return the bin of each of the `values` of `column`: a numeric range, or else the value."""
    try:
        numbers = {t: Row(Path(), 0, {column: t}).parse_number(column) or 0.0 for t in set(values)}
    except MetaphorError:  # Texts that differ only in case share a bin.
        texts, spellings = sorted(set(values), key=lambda t: (t.casefold(), t)), dict[str, str]()
        return {text: spellings.setdefault(text.casefold(), text) for text in texts}
    sorted_numbers = sorted(numbers.items(), key=lambda item: item[1])
    if column == "novelty" and sorted_numbers[-1][1] <= 1:
        edges = [NOVELTY_THRESHOLD]
    elif len(set(numbers.values())) > _MAX_BIN_COUNT:
        thirds = np.quantile([numbers[text] for text in values], [1 / 3, 2 / 3], method="lower")
        edges = sorted(set(thirds.tolist()))
    else:
        return {text: f"{number:.10g}" for text, number in sorted_numbers}
    middle_bins = (f"Above {edges[0]:.10g}, up to {edge:.10g}" for edge in edges[1:])
    bins = [f"Up to {edges[0]:.10g}", *middle_bins, f"Above {edges[-1]:.10g}"]
    return {text: bins[bisect_left(edges, number)] for text, number in sorted_numbers}


def _format_answer(answer: Answer) -> str:
    if isinstance(answer, bool):
        return "Yes" if answer else "No"
    if isinstance(answer, list):
        return ", ".join(map(str, answer)) or "None"
    return "" if answer is None else str(answer)
