"""`metaphor stats`, `kwic`, `sample` and `agree`. They import pandas only when they run."""

import logging
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import metaphor_models
from metaphor_models.cli.options import with_shared_flags
from metaphor_tasks.data.files.formatting import collapse_whitespace
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from metaphor_models.analysis.tags import Tags

Overwrite = Annotated[bool, Option("--overwrite", help="Replace --output.")]
Values = list[str] | None
SortOrder = Literal["left", "right", "word", "score", "novelty", "random"]

_BY_HELP = """lemma (the default), word, pos, topic, source, target, source_group, target_group,
mapping, document, folder, file, or a column. Give two for a cross-table."""
_PERIOD_HELP = "How to divide time: month, year, 20 (years), or at the years 1945,1990."
_CLUSTER_HELP = "The tests' independent unit: a column. By default speaker, author or document."
_OUTPUT_HELP = """Also write a table (.csv), a page (.html), a figure (.pdf, .svg, .png) or the
methods (.txt). May be repeated."""
_TABLE_FLAGS = ("metadata", "metadata_key", "codebook")
_FIGURE_SUFFIXES = (".pdf", ".svg", ".png")
_SUFFIXES = (".csv", ".html", *_FIGURE_SUFFIXES, ".txt")


def _create_filter(description: str, *names: str, **limits: Any) -> Any:
    return Option(*names, help=description, rich_help_panel="Filters", **limits)


@dataclass
class TagQuery:
    """The flags that `stats`, `kwic` and `sample` pass to `load_tags` and to `Tags.select`."""

    tags: Annotated[list[Path], Argument(help="Output of `metaphor tag`, or a review sheet.")]
    metadata: Annotated[Path | None, Option(help="A table of columns for the documents.")] = None
    metadata_key: Annotated[str, Option(help="The column to join --metadata by.")] = "document"
    codebook: Annotated[Path | None, Option(help="A table of rules to exclude and relabel.")] = None
    lemma: Annotated[Values, _create_filter("A lemma. Filters may repeat, or use * and ?.")] = None
    word: Annotated[Values, _create_filter("A word form or phrase.")] = None
    pos: Annotated[Values, _create_filter("A part of speech, such as VERB.")] = None
    topic: Annotated[Values, _create_filter("The word that the metaphor is said of.")] = None
    source: Annotated[Values, _create_filter("A source domain.")] = None
    target: Annotated[Values, _create_filter("A target domain.")] = None
    source_group: Annotated[Values, _create_filter("A source group, such as Journey.")] = None
    target_group: Annotated[Values, _create_filter("A target group, such as Economy.")] = None
    where: Annotated[Values, _create_filter("COLUMN=VALUE, or a range: year=1945..1990.")] = None
    content_only: Annotated[bool, _create_filter("No function words.", "--content-only")] = False
    min_score: Annotated[float | None, _create_filter("The minimum score.", min=0, max=1)] = None
    min_novelty: Annotated[float | None, _create_filter("The minimum novelty.", min=-1, max=1)] = (
        None
    )

    @property
    def input_paths(self) -> list[Path | None]:
        """The files that `load` reads, with `None` for a table that was not given."""
        return [*self.tags, self.metadata, self.codebook]

    @property
    def filters(self) -> dict[str, Any]:
        """The arguments of `Tags.select`. Raise `MetaphorError` if a `--where` has no `=`."""
        where = defaultdict(list)
        for condition in self.where or ():
            column, separator, value = condition.partition("=")
            if not separator:
                raise MetaphorError(f"--where takes COLUMN=VALUE, not {condition!r}.")
            where[column.strip().lower()].append(value)
        flags = vars(self) | {"where": where}
        return {name: flags[name] for name in flags if name not in ("tags", *_TABLE_FLAGS)}

    def load(self) -> Tags:
        """Return the tags with `metadata` and `codebook` applied, but no filters.

        Raise `MetaphorError` if a file is invalid, or `metadata_key` is set without `metadata`.
        """
        if self.metadata_key != "document" and not self.metadata:
            raise MetaphorError("--metadata-key needs --metadata.")
        tables = {name: getattr(self, name) for name in _TABLE_FLAGS}
        return metaphor_models.load_tags(*self.tags, **tables)


@with_shared_flags(TagQuery)
def run_stats(
    query: TagQuery,
    by: Annotated[Values, Option(help=_BY_HELP)] = None,
    compare: Annotated[str | None, Option(help="A column whose groups to compare.")] = None,
    period: Annotated[str | None, Option(help=_PERIOD_HELP)] = None,
    cluster_by: Annotated[str | None, Option(help=_CLUSTER_HELP)] = None,
    min_count: Annotated[int, Option(min=1, help="The minimum count to test a row.")] = 10,
    top: Annotated[int | None, Option(min=1, help="Rows to show: 20, or all in CSV.")] = None,
    coded: Annotated[list[Path] | None, Option(help="A coded `sample`, for the methods.")] = None,
    outputs: Annotated[list[Path] | None, Option("--output", "-o", help=_OUTPUT_HELP)] = None,
    overwrite: Overwrite = False,
) -> None:
    """Count the metaphors that `tag` found, compare groups, and follow them over time."""
    from metaphor_models.analysis import output, report, study, validation

    for path in outputs or ():
        output.check_output_path(path, _SUFFIXES, [*query.input_paths, *(coded or ())], overwrite)
    with _record_warnings() as warnings:
        tags, coded_sample = query.load(), validation.Validation(coded) if coded else None
        if coded_sample:
            coded_sample.key.check_corpus(tags)
        tags = tags.select(**query.filters)
        results = study.Study(tags, by or [], compare, period, cluster_by, min_count)
        summary = report.Report(results, top)
        tables = list(summary.iter_tables())
    command = shlex.join(["metaphor", *sys.argv[1:]])
    context = {"validation": coded_sample, "warnings": warnings, "command": command}
    for path in outputs or ():
        output.write_file(path, summary.render(path.suffix.lower()[1:], **context))
    figure_paths = [path for path in outputs or () if path.suffix.lower() in _FIGURE_SUFFIXES]
    captions = [f"{path}: {summary.figure[1]}" for path in figure_paths]
    paragraphs = (summary.iter_findings(), captions)
    texts = ["\n".join(map(collapse_whitespace, lines)) for lines in paragraphs]
    output.print_paragraphs(*tables, *texts, _format_provenance(tags))


@with_shared_flags(TagQuery)
def run_kwic(
    query: TagQuery,
    sort: Annotated[SortOrder | None, Option(help="How to order the lines.")] = None,
    limit: Annotated[int | None, Option(min=1, help="The maximum number of lines.")] = None,
    width: Annotated[int, Option(min=1, max=1000, help="Characters on each side.")] = 40,
    context: Annotated[int, Option(min=0, help="More sentences on each side.")] = 0,
    literal: Annotated[bool, Option("--literal", help="Also show the unmarked uses.")] = False,
    path: Annotated[Path | None, Option("--output", "-o", help="A .txt or .csv file.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show a concordance: each metaphor that `tag` found, with the words around it."""
    from metaphor_models.analysis import concordance, output

    output.check_output_path(path, (".txt", ".csv"), query.input_paths, overwrite)
    tags = query.load().select(**query.filters)
    if sort == "novelty":
        tags.check_field("novelty")
    all_lines = concordance.build_concordance(tags, context, literal)
    lines = (concordance.sort_concordance(all_lines, sort) if sort else all_lines)[:limit]
    texts: Iterable[str] = concordance.format_concordance(lines, width)
    if path:
        table = lines.assign(left=lines.left.str.strip(), right=lines.right.str.strip())
        output.write_file(path, table if path.suffix.lower() == ".csv" else "\n".join([*texts, ""]))
        texts = [f"Wrote {len(lines):,} line(s) to {path}"]
    if literal:
        texts = [*texts, *concordance.describe_literal_shares(all_lines, *tags.metaphor_filters)]
    output.print_paragraphs(*texts, separator="\n")
    print(_format_provenance(tags) if len(lines) else "No metaphor matches.", file=sys.stderr)


@with_shared_flags(TagQuery)
def run_sample(
    query: TagQuery,
    path: Annotated[Path, Option("--output", "-o", help="The .csv sheet to write.")],
    size: Annotated[int, Option(min=4, max=10_000, help="The number of words to sample.")] = 200,
    by: Annotated[str | None, Option(help="Draw equally from each value of this column.")] = None,
    seed: Annotated[int, Option(min=0, help="The random seed of the sample.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Draw marked and unmarked words as a blind sheet, to measure how accurate the tags are."""
    from metaphor_models.analysis import output, validation

    output.check_output_path(path, (".csv",), query.input_paths, overwrite)
    key = validation.draw_sample(query.load().select(**query.filters), size, seed, by)
    key_path = key.save(path)
    print(f"Wrote {len(key.items):,} words to {path}. In a copy, type yes or no under `metaphor`.")
    print(f"Keep {key_path} from the coders: it has the tagger's answers, for `metaphor agree`.")


def run_agree(
    sheets: Annotated[list[Path], Argument(help="Each coder's sheet, and any settled disputes.")],
    path: Annotated[Path | None, Option("--output", "-o", help="A .csv sheet of disputes.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Give the coders' agreement on a `sample`, the tagger's accuracy, and the corrected rate."""
    from metaphor_models.analysis import output, validation

    output.check_output_path(path, (".csv",), sheets, overwrite)
    coded_sample = validation.Validation(sheets)
    count = len(disputes := coded_sample.build_dispute_sheet())
    message = f"The coders differ on {count:,} word(s). -o writes a sheet to settle them."
    if path:
        output.write_file(path, disputes)
        message = f"Wrote {count:,} word(s) to {path}. Fill it in, and add it to the sheets."
    output.print_paragraphs(*coded_sample.iter_tables(), message if path or count else "")


def _format_provenance(tags: Tags) -> str:
    signatures = (line or "an older release, which stored no signature" for line in tags.signatures)
    return "\n".join(collapse_whitespace(f"Tagged by {signature}") for signature in signatures)


@contextmanager
def _record_warnings() -> Iterator[list[str]]:
    """Yield a list that is filled on exit with the distinct warnings logged in the block."""
    logging.basicConfig(format="%(message)s")  # Any handler disables the default one.
    logging.root.addHandler(recorder := BufferingHandler(sys.maxsize))
    try:
        yield (messages := list[str]())
    finally:
        logging.root.removeHandler(recorder)
    messages += dict.fromkeys(record.getMessage() for record in recorder.buffer)
