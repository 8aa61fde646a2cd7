"""The Python interface to corpus analysis: `load_tags` and the `Tags` that it returns."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from metaphor_models.analysis import values
from metaphor_models.analysis.study import Study
from metaphor_models.analysis.tag_files import read_tag_file
from metaphor_models.analysis.tag_tables import ROW_TYPES
from metaphor_models.analysis.user_tables import apply_codebook, find_column, join_metadata
from metaphor_models.domains.groups import list_groups
from metaphor_models.domains.inventory import load_inventory
from metaphor_models.domains.phrase import ROLES
from metaphor_models.text.grammar import is_content_word
from metaphor_models.writers import formats
from metaphor_tasks.data.files.formatting import collapse_whitespace
from metaphor_tasks.data.files.rows import normalize_column_name
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)

type Patterns = str | float | Iterable[str | float]

_POS_TAGS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN SCONJ SYM VERB X"


def load_tags(
    *paths: str | Path,
    metadata: str | Path | None = None,
    metadata_key: str = "document",
    codebook: str | Path | None = None,
) -> Tags:
    """Return the output of `metaphor tag`, without the documents that are not in English.

    Args:
        *paths: JSON Lines files, CSV files or corrected review sheets, from any release.
        metadata: A table whose columns are added to the documents.
        metadata_key: The column by which `metadata` is joined.
        codebook: A table of rules that exclude, relabel and merge metaphors.

    Raises:
        MetaphorError: If `paths` is empty or has a duplicate, or a file is invalid.
    """
    if not paths:
        raise MetaphorError("`load_tags` needs at least one path. Does your pattern match a file?")
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise MetaphorError("A file is named twice, so its metaphors would count twice.")
    document_tables, row_tables, spellings = list[pd.DataFrame](), [], dict[str, str]()
    for path in paths:
        documents, rows = read_tag_file(Path(path).expanduser())
        for table in (documents, rows):
            table["document_number"] += sum(map(len, document_tables))
        documents.columns = [spellings.setdefault(normalize_column_name(c), c) for c in documents]
        document_tables.append(documents.assign(file=str(path)))
        row_tables.append(rows)
    documents = pd.concat(document_tables, ignore_index=True)
    rows = pd.concat(row_tables, ignore_index=True)
    documents["folder"] = documents.document.str.replace("\\", "/").str.rpartition("/")[0]
    _check_signatures(documents)
    _warn_of_repeated_documents(documents)
    if metadata:
        documents = join_metadata(documents, Path(metadata), metadata_key)
    if not (is_english := documents.language.str.match(" *en", case=False, na=True)).all():
        counts = documents.language[~is_english].value_counts()
        logger.warning("Left out %d non-English document(s): %r.", counts.sum(), counts.to_dict())
        documents = documents[is_english]
        rows = rows[rows.document_number.isin(documents.document_number)]
    rules = apply_codebook(Path(codebook), documents, rows) if codebook else []
    is_metaphor = rows.word.notna() & (rows.verdict == "yes")
    return Tags(documents, rows.loc[is_metaphor, ["document_number", *ROW_TYPES]], rows, rules)


@dataclass(repr=False)
class Tags:
    """A tagged corpus as DataFrames that join on `document_number`.

    A field is a property of a metaphor, and a column is a property of a document. The methods that
    count take the `options` of `Study` (`compare`, `period`, `cluster_by` and `min_count`), and
    raise `MetaphorError` under the conditions that `Study` lists.

    Attributes:
        documents: One row for each document, including those without a metaphor.
        metaphors: One row for each accepted metaphor that passes the filters.
        rows: All stored rows, with a `verdict` (`yes`, `no` or `unsure`) and `is_reviewed`. A
            review sheet also has a row without a `word` for each sentence.
        codebook_rules: A description of each codebook rule that was applied.
        document_filters: The patterns that selected the documents, by column.
        metaphor_filters: The other arguments of `select` that were given.
    """

    documents: pd.DataFrame
    metaphors: pd.DataFrame
    rows: pd.DataFrame
    codebook_rules: list[str] = field(default_factory=list)
    document_filters: dict[str, list[str]] = field(default_factory=dict)
    metaphor_filters: dict[str, Any] = field(default_factory=dict)

    def select(self, *, where: Mapping[str, Patterns] | None = None, **filters: Any) -> Self:
        """Return the filtered corpus. Only `where` changes the word count that rates use.

        Args:
            where: By column, the values of the documents to keep. A value may contain `*` and `?`,
                or be a range such as `"1945..1990"`.
            **filters: By field, such as `target_group`, the values of the metaphors to keep. Also
                `content_only`, `min_novelty` and `min_score`. A missing score counts as 1.

        Raises:
            MetaphorError: If a column, a field, a domain or a part of speech does not exist.
            TypeError: If `where` is not a mapping.
        """
        if not isinstance(where, Mapping | None):
            raise TypeError(f"`where` must be a mapping such as {{'year': 1961}}, not {where!r}.")
        document_filters = {name: _list_patterns(value) for name, value in (where or {}).items()}
        filters = {
            name: _list_patterns(value) if name in values.FIELDS else value
            for name, value in filters.items()
            if value is not None and value is not False
        }
        is_selected = pd.Series(True, self.documents.index)
        for column, patterns in document_filters.items():
            message = f"No document has the {column}"
            is_selected &= values.match_patterns(self.get_column(column), patterns, message)
        mask = self.metaphors.document_number.isin(self.documents.document_number[is_selected])
        for name, value in filters.items():
            mask &= self._match_filter(name, value)
        return replace(
            self,
            documents=self.documents[is_selected],
            metaphors=self.metaphors[mask],
            document_filters=self.document_filters | document_filters,
            metaphor_filters=self.metaphor_filters | filters,
        )

    def count_by(self, *by: str, **options: Any) -> pd.DataFrame:
        """Return the count, rate and 95% interval of each value of the fields or columns `by`.

        `options` are the keyword arguments of `Study`, here and in the methods below.
        """
        return Study(self, by, **options).counts

    def cross_tabulate(self, rows: str, columns: str, **options: Any) -> pd.DataFrame:
        """Return the rate per 1,000 words for each pair of values of `rows` and `columns`."""
        return Study(self, (rows, columns), **options).cross_tabulate()

    def compare_groups(self, compare: str, *by: str, **options: Any) -> pd.DataFrame:
        """Return tests of whether the rate of each value of `by` differs between groups.

        The groups are the values of the document column `compare`.
        """
        return Study(self, by, compare=compare, **options).comparisons

    def fit_trend(self, time: str, *by: str, **options: Any) -> pd.DataFrame:
        """Return the slope of the rate over the column `time`, for each value of `by`.

        Raise `MetaphorError` unless `time` holds years or dates.
        """
        if not (study := Study(self, (time, *by), **options)).times:
            raise MetaphorError(f"`{time}` must be a column of years or dates.")
        return study.trends

    def plot(self, *by: str, top: int | None = None, **options: Any) -> Figure:
        """Return a Matplotlib figure of the rates of the first `top` values of `by`."""
        from metaphor_models.analysis.figures import draw_figure

        return draw_figure(Study(self, by, **options), top)[0]

    def get_column(self, name: str) -> pd.Series:
        """Return the normalized document column `name`. Raise `MetaphorError` if it is absent."""
        if (column := find_column(self.documents, name)) is None:
            names = self.documents.columns.drop(["document_number", "words", "signature", "text"])
            listing = ", ".join(f"`{other[:40]}`" for other in sorted(names)[:20])
            raise MetaphorError(f"There is no column `{name}`. There are {listing}.")
        cells = values.map_unique(self.documents[column].astype("str"), values.normalize_cell)
        return values.merge_case_variants(cells)

    def resolve_field(self, name: str) -> str | None:
        """Return the metaphor field that `name` denotes, or `None` if `name` is not a field.

        If the documents have a column `topic`, that name denotes the column. `topic_lemma` always
        denotes the field `topic`. Raise `MetaphorError` if `check_field` rejects the field.
        """
        if (key := normalize_column_name(name)) == "topic" and find_column(self.documents, key):
            logger.warning("`topic` is the documents' column. The metaphors' is `topic_lemma`.")
        elif (key := "topic" if key == "topic_lemma" else key) in values.FIELDS:
            self.check_field(key)
            return key
        return None

    def check_field(self, name: str) -> None:
        """Log a warning for each input file that has metaphors without the field `name`.

        For a domain or a topic, some missing values are normal and are not logged. Raise
        `MetaphorError` if `name` is `pos`, `novelty` or `topic`, and all of a file's metaphors lack
        it.
        """
        rows = self.rows[self.rows.word.notna() & (self.rows.verdict == "yes")]
        is_missing = rows[list(ROLES) if name == "mapping" else [name]].isna().all(axis=1)
        files = rows.document_number.map(self.documents.set_index("document_number").file)
        for path, count, total in is_missing.groupby(files).agg(["sum", "size"]).itertuples():
            problem = f"{path}: {count:,} of {total:,} metaphors have no {name}"
            if count == total and name in ("pos", "novelty", "topic"):
                raise MetaphorError(f"{problem}. Tag the texts again, with a bundled detector.")
            if count and name == "lemma":
                logger.warning("%s, so the word form is used.", problem)
            elif count == total or (count and name in ("pos", "novelty")):
                logger.warning("%s.", problem)

    def check_offsets(self) -> None:
        """Raise `MetaphorError` if a document's `text` lacks a metaphor's `word` at its offsets."""
        documents = self.documents.dropna(subset="text").set_index("document_number")
        texts = documents.text.to_dict()
        rows = self.rows[self.rows.document_number.isin(documents.index) & self.rows.word.notna()]
        spans = rows[["document_number", "word", "start", "end"]].fillna({"start": 0, "end": 0})
        for number, word, start, end in spans.to_numpy().tolist():
            if (actual := texts[number][start:end]) != word:
                raise MetaphorError(
                    f"{documents.file[number]}, document {documents.document[number]!r}: `text` "
                    f"has {actual[:40]!r} at offsets {start} to {end}, but `word` is "
                    f"{word[:40]!r}. Undo the edit, or tag the edited text again."
                )

    @property
    def signatures(self) -> dict[str, dict[str, str]]:
        """By distinct signature, its fields: the tagger's models and options. '' has no fields."""
        return {line: formats.parse_signature(line) for line in self.documents.signature.unique()}

    @property
    def tagger_filters(self) -> set[str]:
        """The options of `metaphor tag` that suppressed metaphors, such as `content_only`."""
        return {*formats.FILTER_FIELDS} & set[str]().union(*self.signatures.values())

    def _match_filter(self, name: str, value: Any) -> pd.Series:
        metaphors = self.metaphors
        if name == "content_only":
            return values.map_unique(metaphors.word, is_content_word, "bool")
        if name == "min_score":
            return metaphors.score.fillna(1) >= value
        if name == "min_novelty":
            self.check_field("novelty")
            return metaphors.novelty >= value
        if name not in values.FIELDS:
            raise MetaphorError(f"There is no field `{name}`. There are {values.FIELDS}.")
        self.check_field(name)
        groups = {f"{role}_group": list_groups(role) for role in ROLES}
        labels = ({"pos": _POS_TAGS.split()} | load_inventory() | groups).get(name, ())
        return values.match_field(metaphors, name, value, labels)


def _list_patterns(patterns: Patterns) -> list[str]:
    return [str(patterns)] if isinstance(patterns, str | float | int) else list(map(str, patterns))


def _warn_of_repeated_documents(documents: pd.DataFrame) -> None:
    """Log a warning if several files have a document with the same id, length and tagger."""
    keys = ["document", "words", "signature"]
    distinct = documents.drop_duplicates([*keys, "file"])
    if len(repeats := distinct[distinct.duplicated(keys)]):
        logger.warning(
            "%d document(s), such as %r in %s, have the id and length of one in an earlier file. "
            "If they are the same texts, their metaphors count twice.",
            *(len(repeats), *repeats.iloc[0][["document", "file"]]),
        )


def _check_signatures(documents: pd.DataFrame) -> None:
    """Log a warning if `documents` were tagged with different models or options."""
    first, *others = documents.drop_duplicates("signature").itertuples()
    for other in others:
        if changes := formats.describe_signature_differences(first.signature, other.signature):
            changes = changes if first.signature and other.signature else "one has no signature"
            message = "%s and %s were not tagged alike, so their counts are not comparable: %s."
            logger.warning(message, first.file, other.file, collapse_whitespace(changes))
