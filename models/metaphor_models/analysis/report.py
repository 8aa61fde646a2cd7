"""Present a study as text tables, findings in words, a methods paragraph and an HTML page."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from math import inf, isnan
from typing import Any

import pandas as pd

from metaphor_metrics.significance import ALPHA
from metaphor_models.analysis.output import TextTable
from metaphor_models.analysis.study import RATE, Study
from metaphor_models.analysis.values import UNKNOWN
from metaphor_tasks.data.files.formatting import collapse_whitespace
from metaphor_tasks.data.outputs import create_template_environment

_ROW_COUNT, _COLUMN_COUNT, _LINE_COUNT, _FINDING_COUNT = 20, 6, 5, 5
_HEADINGS = {RATE: "per 1,000", f"versus_{RATE}": "per 1,000", "interval": "95% interval"}
_HEADINGS |= {"log_likelihood": "LL", "log_ratio": "log ratio", "p_holm": "p (Holm)"}


@dataclass
class Report:
    """Text and HTML output for `study`. `top` limits the rows shown, without changing results."""

    study: Study
    top: int | None

    @cached_property
    def figure(self) -> tuple[Any, str]:
        """The Matplotlib figure and its caption."""
        from metaphor_models.analysis.figures import draw_figure  # Matplotlib is slow to import.

        return draw_figure(self.study, self.top)

    def iter_tables(self) -> Iterator[TextTable]:
        """Yield the frequency table or cross-table, and any comparison and trend tables."""
        study = self.study
        if study.compare:
            yield self._tabulate_groups()
        if study.keys[1:]:
            yield self._tabulate_cells()
        if study.compare:
            yield from map(self._tabulate_keyness, study.rate_differences.itertuples())
        elif not study.keys[1:]:
            rows = study.table[study.table.is_complete]
            yield self._tabulate_frequencies(self.describe_corpus(), rows[rows.is_content])
            if not rows.is_content.all():
                yield self._tabulate_frequencies("Function words.", rows[~rows.is_content])
        if study.times:
            yield self._tabulate_trends()

    def iter_findings(self) -> Iterator[str]:
        """Yield a sentence for each significant trend or difference, or one that reports none."""
        if self.study.times:
            yield from self._describe_trends()
        if self.study.compare:
            yield from self._describe_comparison()

    def describe_corpus(self) -> str:
        """Return a sentence with the numbers of metaphors, documents and words, and the rate."""
        count, word_count = len(self.study.metaphors), self.study.documents.words.sum()
        size = f"{len(self.study.documents):,} documents and {word_count:,} words"
        return f"{count:,} metaphors in {size}: {1000 * count / word_count:.2f} per 1,000."

    def describe_unknown_values(self) -> str:
        """Return sentences on the metaphors and documents omitted for unknown values, or `""`."""
        study, text = self.study, ""
        if (shares := study.metaphors.groupby("group").is_unknown.mean()).any():
            template = "{1:.0%} in {0}" if study.compare else "{1:.0%}"
            listing = ", ".join(starmap(template.format, shares.filter(study.groups).items()))
            text += f"Metaphors with no {' or '.join(study.fields.values())}: {listing}. "
        if count := study.documents[study.column_keys].eq(UNKNOWN).any(axis=1).sum():
            names = " or ".join(study.names[key] for key in study.column_keys)
            text += f"Documents with no {names}: {count:,}. "
        return text and f"{text}They are in no row."

    def render(self, file_format: str, **context: object) -> str | bytes | pd.DataFrame:
        """Return the report in `file_format`.

        `csv` gives the table, `txt` the methods paragraph, `html` the page, and `pdf`, `svg` or
        `png` the figure. `context` has the template variables `validation`, `warnings` and
        `command`.
        """
        if file_format == "csv":
            study, limit = self.study, None if self.study.times else self.top
            if not study.compare:
                return study.counts[:limit]
            ranks = study.keyness.groupby("group").cumcount().to_numpy()
            return study.comparisons[ranks < (limit or inf)]
        if file_format == "txt":
            module = _render_template("methods.jinja", report=self, **context)
            paragraph = collapse_whitespace(str(module))
            references = [work for citation, work in module.works.items() if citation in paragraph]
            return "\n".join([paragraph, "", *references, ""])
        from metaphor_models.analysis.figures import render_figure

        if file_format != "html":
            return render_figure(self.figure[0], file_format)
        context["methods"] = self.render("txt", **context)
        context["image"] = b64encode(render_figure(self.figure[0], "svg")).decode()
        return str(_render_template("page.jinja", report=self, **context))

    @property
    def _unit_label(self) -> str:
        """The name of the tests' independent unit, with its count unless it is the document."""
        count = self.study.documents.unit.nunique()
        return "documents" if self.study.unit == "document" else f"{self.study.unit} ({count:,})"

    def _get_row_limit(self, row_count: int, is_timeline: bool) -> tuple[int, str]:
        """Return the row limit (`row_count` if `is_timeline`), and a truncation notice or ''."""
        limit = row_count if is_timeline else self.top or _ROW_COUNT
        return limit, f"The first {limit:,} of {row_count:,} rows:" if row_count > limit else ""

    def _tabulate_frequencies(self, title: str, rows: pd.DataFrame) -> TextTable:
        study, note = self.study, self.describe_unknown_values()
        limit, truncation = self._get_row_limit(len(rows), bool(study.times))
        columns = ["first", "metaphors", RATE, "documents"]
        if not study.fields:
            columns += ["words", "interval"]
            if study.unit != "document":
                note += f" Intervals have {self._unit_label} as the unit."
        columns += ["lemmas"] if "lemma" in study.metaphors else []
        table = _select_columns(rows[:limit], columns, study.names)
        return TextTable(f"{title} {truncation}", table, note)

    def _tabulate_cells(self) -> TextTable:
        study, column_count = self.study, self.top or _COLUMN_COUNT
        row_count, value_count = (len(study.rank_values(key)) for key in study.keys)
        limit, truncation = self._get_row_limit(row_count, bool(study.times))
        # Raw counts are comparable only if every cell has the same word total.
        has_rates = study.column_keys or study.compare
        table = study.cross_tabulate(limit, column_count, RATE if has_rates else "metaphors")
        if study.compare and study.keys[0] not in study.fields:
            sizes = study.documents.groupby([study.keys[0], "group"]).size()
            table.insert(0, "documents", sizes.loc[table.index].array, allow_duplicates=True)
        measure = "Rates per 1,000 words" if has_rates else "Metaphors"
        title = f"{self.describe_corpus()} {measure} by {' and '.join(study.by)}"
        if value_count > column_count:
            title += f", for its first {column_count} of {value_count:,} values"
        note = "" if study.compare else self.describe_unknown_values()
        return TextTable(f"{title}. {truncation}", table.reset_index(allow_duplicates=True), note)

    def _tabulate_groups(self) -> TextTable:
        study, units = self.study, self.study.documents.groupby("group").unit.nunique()
        unit_column = ["unit"] if study.unit != "document" else []
        columns = ["group", "documents", *unit_column, "words", "metaphors", RATE, "interval"]
        headings = {"group": study.compare, "unit": study.unit}
        table = _select_columns(study.count_cells().join(units, on="group"), columns, headings)
        return TextTable(f"Metaphors by {study.compare}.", table, self.describe_unknown_values())

    def _tabulate_keyness(self, test: Any) -> TextTable:
        study, group, versus = self.study, test.Index, test.versus
        rows = study.keyness[(study.keyness.group == group) & study.keyness.is_complete]
        is_timeline, note = bool(study.times) and not study.keys[1:], ""
        if rare_count := (rows.total < study.min_count).sum():
            note = f"{rare_count:,} row(s) with under {study.min_count} metaphors are not tested."
        rows = rows[(rows.total >= study.min_count) | is_timeline]
        if study.keys[1:]:  # The cross-table has the rates, so only significant rows are added.
            rows = rows[rows.p_holm < ALPHA]
            note = f"Only significant rows are listed. {note}" if len(rows) else ""
        limit, truncation = self._get_row_limit(len(rows), is_timeline)
        measures = ["metaphors", RATE, "documents"]
        columns = [*study.keys, *measures, *(f"versus_{name}" for name in measures)]
        columns += ["log_likelihood", "log_ratio", "p_holm"]
        columns += ["lemmas", "versus_lemmas"] if "lemma" in study.metaphors else []
        headings = study.names | {"documents": "docs", "versus_documents": "docs"}
        headings |= {"metaphors": group, "lemmas": f"lemmas in {group}"}
        headings |= {"versus_metaphors": versus, "versus_lemmas": f"lemmas in {versus}"}
        result = f"95% interval {test.low:z.1f} to {test.high:z.1f}, {_describe_p(test.p_holm)}"
        result = f"too few {self._unit_label} or metaphors to test" if isnan(test.p) else result
        title = f"{group} against {versus}: {test.value:+z.1f} metaphors per 1,000 words"
        title += f" ({result}). Every p has {self._unit_label} as the unit. {truncation}"
        return TextTable(title, _select_columns(rows[:limit], columns, headings), note)

    def _tabulate_trends(self) -> TextTable:
        study, rows = self.study, self.study.trends
        note = f"p is corrected for all {rows.p.count():,} line(s) that were tested, each with "
        note += f"{study.min_count} or more metaphors."
        title = f"The change per 1,000 words in a {''.join(rows.time_unit.unique())}"
        if study.keys[1:]:
            rows = rows[rows.line.isin(study.rank_values(study.keys[1])[: self.top or _LINE_COUNT])]
        table = _select_columns(_label_lines(rows), ["line", "change", "interval", "p_holm"], {})
        table["change"] = table.change.astype("str").where(rows.p.notna(), "too few to test")
        return TextTable(f"{title}, with {self._unit_label} as the unit.", table, note)

    def _describe_comparison(self) -> Iterator[str]:
        study, subject = self.study, " / ".join(self.study.by)
        rows = study.keyness[study.keyness.p_holm < ALPHA].sort_values("p", kind="stable")
        if rows.empty and (test_count := study.keyness.p.count()):
            yield (
                f"No {subject} differs by {study.compare} more than chance would explain "
                f"({test_count:,} tested). A larger corpus might show a difference."
            )
        elif rows.empty and not study.times:
            yield f"There are too few documents or metaphors to test any {subject}."
        yield from map(self._describe_difference, rows[:_FINDING_COUNT].to_dict("records"))
        if len(rows) > _FINDING_COUNT:
            yield f"{len(rows) - _FINDING_COUNT:,} more rows differ."
        for test in study.rate_differences[study.rate_differences.p_holm < ALPHA].itertuples():
            amount = f"{abs(test.value):.1f} {'more' if test.value > 0 else 'fewer'} of these"
            claim = f"{test.Index} has {amount} metaphors per 1,000 words than {test.versus}"
            yield f"Overall, {claim}, {_describe_p(test.p_holm)}."

    def _describe_difference(self, row: dict[str, Any]) -> str:
        study, is_higher = self.study, row["log_ratio"] > 0
        claim = f"{row['group']} has {'more' if is_higher else 'fewer'} metaphors"
        if study.column_keys:
            claim = f"In {' / '.join(row[key] for key in study.column_keys)}, {claim}"
        if study.fields:
            claim += " with " + " and ".join(f'{study.names[k]} "{row[k]}"' for k in study.fields)
            lemmas = row["lemmas" if is_higher else "versus_lemmas"]
            claim += f" ({lemmas})" if lemmas else ""
        rates = f"{row[RATE]:.2f} against {row[f'versus_{RATE}']:.2f} per 1,000 words"
        return f"{claim} than {row['versus']}: {rates}, {_describe_p(row['p_holm'])}."

    def _describe_trends(self) -> Iterator[str]:
        trends = self.study.trends[self.study.trends.p_holm < ALPHA]
        if not self.study.trends.p.count():
            yield "There are too few times or metaphors to test for a trend."
        elif trends.empty:
            yield "No rate rises or falls over time more than chance would explain."
        for trend in _label_lines(trends).itertuples():
            claim = f"The rate {'rises' if trend.change > 0 else 'falls'} over time"
            claim += "" if trend.line == "all" else f" for {trend.line}"
            amount = f"{abs(trend.change):.2f} per 1,000 words a {trend.time_unit}"
            yield f"{claim}, by {amount}, {_describe_p(trend.p_holm)}."


def _render_template(name: str, **context: object) -> Any:
    """Return the template `name` rendered with `context`, with its variables as attributes."""
    is_html = name == "page.jinja"
    templates = create_template_environment("metaphor_models", "analysis", autoescape=is_html)
    return templates.get_template(name).make_module(context)


def _select_columns(rows: pd.DataFrame, names: list[str], headings: dict[str, Any]) -> pd.DataFrame:
    """Return the columns `names` of `rows`, formatted for display and renamed by `headings`."""
    limits = zip(rows.low, rows.high, strict=True)
    intervals = ["" if isnan(low) else f"{low:z.2f} to {high:z.2f}" for low, high in limits]
    table = rows.assign(interval=intervals)[names]
    formats = {"p_holm": _format_p, "log_ratio": "{:+z.2f}".format, "change": "{:+z.2f}".format}
    for name in formats.keys() & names:
        table[name] = table[name].map(formats[name], na_action="ignore")
    return table.rename(columns=_HEADINGS | headings)


def _label_lines(trends: pd.DataFrame) -> pd.DataFrame:
    """Return `trends` with `line` prefixed by the group's name, omitting the placeholder `all`."""
    labels = trends.group + ", " + trends.line
    return trends.assign(line=labels.str.removeprefix("all, ").str.removesuffix(", all"))


def _format_p(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def _describe_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
