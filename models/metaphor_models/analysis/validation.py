"""Sample words for human coders, and score the coders' agreement and the tagger's accuracy."""

import json
import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import pandas as pd

from metaphor_metrics.frequencies import estimate_accuracy
from metaphor_metrics.significance import Estimate, estimate_alpha, estimate_proportion
from metaphor_metrics.storage import hash_text
from metaphor_models.analysis import values
from metaphor_models.analysis.concordance import add_contexts, find_covering_rows, split_corpus
from metaphor_models.analysis.output import TextTable, write_file
from metaphor_models.analysis.tags import Tags
from metaphor_models.domains.groups import get_canonical_label, get_group
from metaphor_models.domains.phrase import ROLES
from metaphor_models.text.grammar import is_content_word
from metaphor_models.writers.formats import describe_signature_differences
from metaphor_tasks.data.files import sheets
from metaphor_tasks.data.files.formatting import collapse_whitespace
from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.outputs import check_version
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

_KEY_VERSION = 2  # Version 1 lacks the domain groups.
_ITEM_COLUMNS = ["stratum", "document", "start", "word", "context", *ROLES, *values.GROUP_FIELDS]
_BLANK_ANSWERS = {"metaphor": "", "source": "", "target": ""}
_ADJUDICATOR = "\0settled"  # The `coder` of the answers on a sheet of disagreements.


@dataclass
class SampleKey:
    """How a sample was drawn, and the tagger's answers, which the coders' sheet omits.

    Attributes:
        narrowed: Descriptions of the filters, such as `source War`, that selected the metaphors.
        words: The number of words in the corpus, by value of the column `by`.
        strata: The word count (`size`) by `group` and by whether they are metaphors (`marked`).
        items: The sampled words, indexed by their `item` number on the sheet.
    """

    seed: int
    signatures: list[str]
    by: str | None
    content_only: bool
    narrowed: list[str]
    words: dict[str, int]
    strata: pd.DataFrame
    items: pd.DataFrame

    def __post_init__(self) -> None:
        self.strata = pd.DataFrame(self.strata)[["group", "marked", "size"]]
        numbers = pd.RangeIndex(1, len(self.items) + 1, name="item")
        self.items = pd.DataFrame(self.items, columns=_ITEM_COLUMNS).set_axis(numbers)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the key that is stored at `path`. Raise `MetaphorError` if it is invalid."""
        try:
            fields = json.loads(path.read_bytes())
            check_version(path, "key version", fields.pop("version"), _KEY_VERSION)
            return cls(**fields)
        except OSError, ValueError, LookupError, TypeError, AttributeError:
            raise MetaphorError(f"{path} is not a valid sample key. Rerun `sample`.") from None

    def save(self, sheet_path: Path) -> Path:
        """Write the coders' sheet to `sheet_path` and this key beside it. Return the key's path."""
        items = self.items.astype(object).where(self.items.notna(), None)
        fields = {"version": _KEY_VERSION} | vars(self) | {"items": items}
        content = json.dumps(fields, indent=1, default=lambda rows: rows.to_dict("records")) + "\n"
        write_file(path := sheet_path.with_name(f"sample-{hash_text(content)[:8]}.json"), content)
        sheet = self.items[["context", "word"]].reset_index()
        write_file(sheet_path, sheet.assign(**_BLANK_ANSWERS, key=path.name))
        return path

    def check_corpus(self, tags: Tags) -> None:
        """Raise `MetaphorError` unless the sample matches the documents and tagger of `tags`."""
        compare = partial(describe_signature_differences, ignoring=["version"])
        if any(all(compare(line, other) for other in tags.signatures) for line in self.signatures):
            raise MetaphorError("The --coded sample is of tags with another signature.")
        words = self.items.reset_index().merge(tags.documents[["document", "document_number"]])
        is_unmarked = ~self.strata.marked[words.stratum].to_numpy()
        is_present = (find_covering_rows(words, tags.rows) >= 0) | is_unmarked
        if len(absent := self.items.drop(words["item"][is_present])):
            cause = f"these tags lack {absent.word.iloc[0]!r} in {absent.document.iloc[0]!r}"
            raise MetaphorError(f"The --coded sample is of another corpus: {cause}.")


def draw_sample(tags: Tags, size: int, seed: int, by: str | None) -> SampleKey:
    """Return a stratified sample of `size` words of `tags`, drawn with the random `seed`.

    Half of the words are from `tags.metaphors`, if it has enough. Each half is divided equally
    among the values of the field or column `by`. Raise `MetaphorError` if `split_corpus` fails, if
    `tags` has no metaphors, or if `size` is too small for two words in each stratum.
    """
    field, filters = by and tags.resolve_field(by), tags.metaphor_filters
    documents = tags.documents.assign(group=tags.get_column(by) if by and not field else "")
    documents = documents.set_index("document_number")
    sentences, words = split_corpus(tags, tags.documents)
    words = words[find_covering_rows(words, tags.rows[tags.rows.verdict == "unsure"]) < 0]
    if content_only := "content_only" in {*filters, *tags.tagger_filters}:
        words = words[values.map_unique(words.word, is_content_word, "bool")]
    words["row"] = find_covering_rows(words, tags.metaphors)
    words = words.assign(marked=words.row >= 0, group=words.document_number.map(documents.group))
    if field:
        words["group"] = words.row.map(values.get_field_values(tags.metaphors, field)).fillna("")
    by_stratum = words.groupby(["group", "marked"])
    if not (strata := by_stratum.size().reset_index(name="size")).marked.any():
        raise MetaphorError("No metaphor passes the filters, so there is nothing to check.")
    if size < (min_size := 4 * strata.marked.value_counts().max()):
        raise MetaphorError(f"For two words in every stratum, --size must be {min_size} or more.")

    rng = random.Random(seed)
    words = words.assign(stratum=by_stratum.ngroup(), priority=[rng.random() for _ in words.index])
    # Select round-robin over the strata, alternating marked and unmarked words.
    words = words.loc[words.groupby("stratum").priority.nlargest(size).index.get_level_values(-1)]
    words = words.assign(rank=words.groupby("stratum").cumcount()).sort_values(["rank", "stratum"])
    words["rank"] = words.groupby("marked").cumcount()
    order = list(words.sort_values(["rank", "marked"], ascending=[True, False]).index[:size])
    rng.shuffle(order)

    items = words.loc[order].join(sentences.drop(columns="document_number"), on="sentence_index")
    items = add_contexts(items, sentences, 1).join(documents.document, on="document_number")
    items = items.join(tags.metaphors[[*ROLES, *values.GROUP_FIELDS]], on="row").assign(
        context=(items.left + "[[" + items.word + "]]" + items.right).map(collapse_whitespace),
        word=items.word.map(collapse_whitespace),
    )
    criteria = [f"{name} {' or '.join(filters[name])}" for name in filters if name in values.FIELDS]
    criteria += ["a minimum novelty"] if "min_novelty" in {*filters, *tags.tagger_filters} else []
    sizes = documents.groupby("group", sort=False).words.sum().to_dict()
    return SampleKey(seed, [*tags.signatures], by, content_only, criteria, sizes, strata, items)


class Validation:
    """The coders' answers on the sample sheets at `paths`, and the tagger's accuracy on them.

    One sheet may be a completed `build_dispute_sheet`, whose answers override the others. A tie
    between coders counts as half a metaphor. Raise `MetaphorError` if the `SampleKey` file is
    missing, or if a sheet has no answers, has an invalid answer or does not match the key.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        if len({path.resolve() for path in paths}) < len(paths):
            raise MetaphorError("A sheet is named twice, so its coder would agree with themselves.")
        tables = {path: list(read_table(path, ["item", "metaphor", "key"])) for path in paths}
        names = {row.get_optional_text("key") for rows in tables.values() for row in rows} - {""}
        if len(names) != 1:
            raise MetaphorError(f"The sheets must be of one sample, not of {sorted(names)[:3]}.")
        self._key_name = Path(*names).name
        key_paths = [*(path.parent / self._key_name for path in paths), Path(self._key_name)]
        if not (key_path := next(filter(Path.is_file, key_paths), None)):
            raise MetaphorError(f"The sheets need their key, {self._key_name}. Put it beside them.")
        self.key = key = SampleKey.load(key_path)
        records = [record for path in paths for record in self._read_answers(path, tables[path])]
        answers = pd.DataFrame(records, columns=["coder", "item", "question", "answer"])
        is_adjudicated = answers.coder == _ADJUDICATOR
        self._answers, self._adjudications = answers[~is_adjudicated], answers[is_adjudicated]
        if not (coders := list(self._answers.coder.unique())):
            raise MetaphorError("Give the coders' own sheets too, beside the one of disagreements.")
        # An adjudicated answer outweighs all coders. Otherwise the most frequent answers remain.
        weights = 1 + is_adjudicated * len(coders)
        votes = weights.groupby([answers.question, answers["item"], answers.answer]).sum()
        top_votes = votes[votes == votes.groupby(["question", "item"]).transform("max")]
        self.coders, self._final_answers = coders, top_votes.index.to_frame(index=False)
        verdicts = self._final_answers.query("question == 'metaphor'")
        self._gold_labels = (verdicts.answer == "yes").groupby(verdicts["item"]).mean()
        self.coded_count = len(self._gold_labels)
        strata = key.strata.join(self._gold_labels.groupby(key.items.stratum).agg(["count", "sum"]))
        self._strata = strata[strata.marked | (not key.narrowed)]
        for group in self._strata.group[self._strata["count"].isna()]:
            raise MetaphorError(f"Too few rows are coded: a stratum of {group or 'all'} has none.")

    def iter_tables(self) -> Iterator[TextTable]:
        """Yield a table of inter-coder agreement, if any, and a table of the tagger's accuracy."""
        if rows := list(self.measure_agreement()):
            header = ["question", "words", "same answer, %", "Krippendorff's alpha"]
            title = f"Agreement of {len(self.coders)} coders, with 95% intervals."
            yield TextTable(title, pd.DataFrame(rows, columns=header))
        groups = [None, *filter(None, self._strata.group[self._strata.marked])]
        table = pd.DataFrame(map(self.measure_accuracy, groups))
        table.insert(0, self.key.by or "words", [group or "all" for group in groups])
        title = f"The tagger against {self.coded_count:,} coded words, with 95% intervals."
        yield TextTable(title, table, " ".join(self.iter_notes()))

    def build_dispute_sheet(self) -> pd.DataFrame:
        """Return a sheet of the words on which coders still disagree, with each coder's answers."""
        keys = ["item", "question"]
        answers = self._answers.pivot(index=keys, columns="coder", values="answer").fillna("-")
        is_adjudicated = answers.index.isin(self._adjudications.set_index(keys).index)
        answers = answers[(self._answers.groupby(keys).answer.nunique() > 1) & ~is_adjudicated]
        cells = (answers[self.coders] + ", ").groupby("item").sum().map(lambda cell: cell[:-2])
        summaries = ["; ".join(map(": ".join, row.items())) for row in cells.to_dict("records")]
        sheet = self.key.items.loc[cells.index, ["context", "word"]].reset_index()
        return sheet.assign(answers=summaries, **_BLANK_ANSWERS, key=self._key_name)

    def measure_agreement(self) -> Iterator[tuple[str, int, str, str]]:
        """Yield each question, with its word count, percent agreement and Krippendorff's alpha."""
        for question, answers in self._answers.groupby("question"):
            table = answers.pivot(index="item", columns="coder", values="answer").fillna("")
            units = [list(filter(None, row)) for row in table.to_numpy()]
            if units := [unit for unit in units if len(unit) > 1]:
                share = estimate_proportion(sum(len(set(unit)) == 1 for unit in units), len(units))
                alpha = _format_estimate(estimate_alpha(units), scale=1, digits=2)
                yield question, len(units), _format_estimate(share), alpha

    def measure_accuracy(self, group: str | None) -> dict[str, str]:
        """Return the tagger's precision, recall and rates as text, for `group` or all if `None`.

        Recall and rates are omitted if `group` is a field's value or the sample was filtered.
        """
        strata = self._strata if group is None else self._strata[self._strata.group == group]
        precision, recall, total = estimate_accuracy(strata.drop(columns="group").to_numpy(float))
        measures = {"precision, %": _format_estimate(precision)}
        word_count = sum(count for name, count in self.key.words.items() if group in (None, name))
        if word_count and not self.key.narrowed:
            marked_count = strata["size"][strata.marked].sum()
            measures["recall, %"] = _format_estimate(recall)
            measures["tagged, per 1,000"] = f"{1000 * marked_count / word_count:.1f}"
            measures["corrected, per 1,000"] = _format_estimate(total, scale=1000 / word_count)
        return {name: text for name, text in measures.items() if text}

    def iter_notes(self) -> Iterator[str]:
        """Yield sentences on the accuracy of the tagger's domains and on the estimates' limits."""
        decided = self._final_answers.drop_duplicates(["question", "item"], keep=False)
        metaphors = self.key.items.loc[self._gold_labels.index[self._gold_labels == 1]]
        for role in ROLES:
            rows = metaphors.join(decided.query("question == @role").set_index("item"), how="inner")
            labels = values.map_unique(rows[role], partial(_normalize_label, role))
            find_groups = partial(values.map_unique, convert=partial(get_group, role))
            groups = rows[f"{role}_group"].astype("str").fillna(find_groups(labels)).str.lower()
            coded_groups = find_groups(rows.answer).fillna(rows.answer).str.lower()
            pairs = {role: (labels, rows.answer), f"{role} group": (groups, coded_groups)}
            for name, (tagged, coded) in pairs.items():
                if count := tagged.count():
                    share = estimate_proportion(int((tagged == coded).sum()), int(count))
                    percentage = _format_estimate(share).replace(" (", "% (")
                    yield f"Its {name} was the coders' for {percentage} of {count:,} metaphors."
        if filters := " and ".join(self.key.narrowed):
            yield f"Only marked words with {filters} were checked, so recall is unknown."
        if tie_count := (self._gold_labels == 0.5).sum():
            yield f"{tie_count:,} word(s) on which the coders were tied count as half a metaphor."

    def _read_answers(self, path: Path, rows: list[Row]) -> Iterator[tuple[str, int, str, str]]:
        """Yield the coder, item, question and answer of each answered cell in `rows` of `path`."""
        # Only `build_dispute_sheet` writes `NAME: answer; NAME: answer` in every row.
        is_dispute_sheet = all(row.text("answers").count(": ") > 1 for row in rows)
        expected_cells = self.key.items[["word", "context"]].rename(str).to_dict("index")
        reader, coded_items = sheets.AnswerReader(strict=True), set()
        for item, row in sheets.match_rows_to_key(path, rows, "item", expected_cells):
            coder = _ADJUDICATOR if is_dispute_sheet else sheets.get_reader_name(row)
            verdict = reader.read_answer(row, "metaphor", sheets.parse_answer)
            if verdict in ("yes", "no"):
                coded_items.add(item)
                yield coder, int(item), "metaphor", str(verdict)
            for role in () if verdict == "no" else ROLES:
                if (label := row.get_optional_text(role)) not in ("", "?"):
                    yield coder, int(item), role, _normalize_label(role, label)
        if not is_dispute_sheet and (blank_count := len(expected_cells) - len(coded_items)):
            if not coded_items:
                raise MetaphorError(f"{path} has no answers. Type yes or no under `metaphor`.")
            logger.warning("%s: %d word(s) have neither yes nor no.", path, blank_count)


def _normalize_label(role: str, label: str) -> str:
    return values.normalize_word(get_canonical_label(role, label.rstrip(".")))


def _format_estimate(estimate: Estimate | None, scale: float = 100, digits: int = 1) -> str:
    if estimate is None:
        return ""
    numbers = (estimate.value, estimate.low, estimate.high)
    return "{} ({} to {})".format(*(f"{scale * number:z.{digits}f}" for number in numbers))
