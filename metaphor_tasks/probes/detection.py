"""Metaphor detection under perturbed syntax: the shuffle, word and crossed tasks."""

import logging
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from metaphor_metrics.significance import PooledMeasure, compute_criterion, compute_d_prime
from metaphor_tasks.data.corpora import crossed
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.items import Items
from metaphor_tasks.data.sources import load_metaphor_words
from metaphor_tasks.data.specs import DatasetSpec
from metaphor_tasks.perturb import PERTURBATIONS, Mention, perturb_sentence, substitute_word
from metaphor_tasks.probes import base
from metaphor_tasks.probes.base import Baselines, Doc, Docs, Question, Reply, Scores
from metaphor_tasks.probes.yes_no import SHORTCUTS, SHORTCUTS_BASELINE, YesNo

logger = logging.getLogger(__name__)

WORD_LIST = "Word list"  # The baseline that looks words up among VUA's frequent metaphors.
_LONG_WORD_LENGTH = 7

# A literal word in its sentence, and the word's POS substitute.
Control = tuple[Mention | None, str | None]


@dataclass(eq=False)
class Detection(YesNo, card="detection"):
    """Asks a yes/no question about a metaphor and any literal control, after a `perturbation`."""

    perturbation: str

    kind: ClassVar[DatasetSpec | str] = "detection"
    pooled: ClassVar[Mapping[str, PooledMeasure]] = {
        "d_prime": PooledMeasure(compute_d_prime, ("acc", "false_alarm")),
        "bias": PooledMeasure(compute_criterion, ("acc", "false_alarm")),
    }
    partners: ClassVar[Mapping[str, str]] = {"control": "", "twin": "twin_"}
    #: `sentence` or `word`: which of an item's controls this probe takes.
    level: ClassVar[str] = "sentence"
    pos_columns: ClassVar[str] = "a `pos_substitute`"

    @property
    def variant(self) -> str:
        return self.variants[self.perturbation]

    @property
    def item_requirement(self) -> str:
        if self.perturbation == "pos":
            return f"{self.pos_columns}; complete the table, or leave the POS task out"
        return f"a sentence that `{self.perturbation}` can change"

    @abstractmethod
    def get_control(self, item: Item) -> Control:
        """Return the literal control of `item`, and its substitute in the `pos` perturbation."""

    def to_docs(self, item: Item) -> list[Doc]:
        literal = self.get_control(item)
        target, control = _perturb_pair(item, literal, self.perturbation)
        if target is None:
            return []
        names = sorted(PERTURBATIONS, key=lambda name: name != "pos")  # `pos` fails most often.
        controls = (_perturb_pair(item, literal, name)[1] for name in names)
        fields = {
            "original_word": item["word"],
            "control": vars(control) if control else None,
            "always_paired": bool(control) and all(controls),
            "in_vua_test": bool(control and item.get(f"{self.level}_pair_in_vua_test")),
        }
        return [base.build_word_doc(item, target) | fields]

    def get_stratum(self, doc: Doc) -> Hashable:
        return doc["genre"], doc["control"] is not None

    def select_subset(self, docs: Docs, size: int | None) -> Docs:
        """Return `docs` if `size` is None, or else `size` documents without their `twin` field.

        Documents that have a control under every perturbation are preferred.
        """
        if size is None:
            return docs
        rows = [doc for doc in docs.rows if doc["always_paired"]] or filter_paired_docs(docs.rows)
        return _drop_twins(docs, self.sort_stratified([[doc] for doc in rows])[:size])

    def questions(self, doc: Doc) -> list[Question]:
        targets = map(vars, get_mentions(doc))
        fields = [{"sentence": row["sentence"], **base.get_word_fields(row)} for row in targets]
        return self.ask_each(fields)

    def baselines(self) -> Baselines:
        word_list = _create_baseline("listed_word_in_sentence", _has_listed_word)
        return super().baselines() | {WORD_LIST: word_list}

    def chance(self, docs: Sequence[Doc]) -> Scores:
        return super().chance(docs) | dict.fromkeys(self.pooled, 0.0)


class SentenceDetection(Detection, card="shuffle"):
    """Asks whether a sentence has a metaphor. The control is a different, literal sentence.

    A twin is the item's sentence with the metaphor replaced by a literal word. Twins are a
    diagnostic, and serve as the controls if there is no `sentence_control` column.
    """

    def load_items(self, data: str | None, items_file: str | None) -> Items:
        items = super().load_items(data, items_file)
        if "sentence_control" not in items.rows.column_names and any(items.rows["twin"]):
            logger.warning("No item has a `sentence_control`, so the twins serve as controls.")
        return items

    def get_control(self, item: Item) -> Control:
        if "sentence_control" not in item:
            return _build_twin(item)
        return _read_control(item, "sentence_control"), item["sentence_control_pos_substitute"]

    def to_docs(self, item: Item) -> list[Doc]:
        has_twin = item["twin"] and "sentence_control" in item
        twin = _perturb_pair(item, _build_twin(item), self.perturbation)[1] if has_twin else None
        return [{**doc, "twin": vars(twin) if twin else None} for doc in super().to_docs(item)]

    def _score_doc(self, doc: Doc, replies: Sequence[Reply]) -> Scores:
        scores = super()._score_doc(doc, replies)
        if doc["control"] and len(set(map(_has_listed_word, get_mentions(doc)[:2]))) == 1:
            scores["hard_balanced_acc"] = scores["balanced_acc"]
        return scores


class PairedSentenceDetection(SentenceDetection, card="shuffle_pairs"):
    """`SentenceDetection` on only the items that have a control, without the twin question."""

    def select_subset(self, docs: Docs, size: int | None) -> Docs:
        return _drop_twins(docs, filter_paired_docs(docs.rows)[:size])

    def baselines(self) -> Baselines:
        return super().baselines() | {SHORTCUTS: SHORTCUTS_BASELINE}


class WordDetection(Detection, card="word"):
    """Asks about one word. The control is the same word, used literally in another sentence.

    Without a `word_control` column, the control is a literal word of the item's sentence.
    """

    level = "word"

    def get_control(self, item: Item) -> Control:
        if "word_control" in item:
            return _read_control(item, "word_control"), item["pos_substitute"]
        if not item["control"]:
            return None, None
        control = Mention(item["sentence"], item["control"], item["control_start"])
        return control, item["control_pos_substitute"]

    def load_docs(self, data: str | None, items_file: str | None = None) -> Docs:
        """Return `Probe.load_docs(data, items_file)`, filtered by `filter_paired_docs`."""
        docs = super().load_docs(data, items_file)
        pairs = filter_paired_docs(docs.rows)
        return Docs(docs.source, pairs, docs.left_out + len(docs.rows) - len(pairs))

    def baselines(self) -> Baselines:
        long_word = _create_baseline("long_word", lambda m: len(m.word) >= _LONG_WORD_LENGTH)
        lookup = _create_baseline("listed_word", lambda m: m.word.lower() in load_metaphor_words())
        return YesNo.baselines(self) | {"Yes to long words": long_word, WORD_LIST: lookup}


class Crossed(Detection, card="crossed"):
    """Detection on the items of `corpora.crossed`, with one document for each predicate."""

    kind = crossed.KIND
    pos_columns = "`substitute_1` and `substitute_2`"
    select_subset = YesNo.select_subset  # It keeps each quartet's documents adjacent.

    def get_control(self, item: Item) -> Control:
        return item["literal"], item["pos_substitute"]

    def to_docs(self, item: Item) -> list[Doc]:
        """Return a document for each predicate of `item`, or `[]` if a perturbation fails."""
        docs = []
        for side in (1, 2):
            half_item = {
                "id": item["id"],
                **vars(build_sentence(item, 3 - side, side)),
                "literal": build_sentence(item, side, side),
                "pos_substitute": item[f"substitute_{side}"],
            }
            fields = {
                "id": f"{item['id']}-{side}",
                "pair_id": item["id"],
                "kind": item["kind"],
                "crossing": item["crossing"],
                "familiarity": item[f"familiarity_{side}"],
            }
            docs += [doc | fields for doc in super().to_docs(half_item) if doc["control"]]
        return docs if len(docs) == 2 else []

    def get_stratum(self, doc: Doc) -> Hashable:
        return doc.get("kind")

    def score(self, docs: Sequence[Doc], replies: Sequence[Sequence[Reply]]) -> list[Scores]:
        """Return the scores of `docs` for `replies`.

        The first of each item's two documents also gets `quartet_acc`. It is 1 if all four answers
        about the two documents are correct, and otherwise 0.
        """
        scores, quartets = super().score(docs, replies), defaultdict(list)
        for doc, row in zip(docs, scores, strict=True):
            quartets[doc["pair_id"]].append(row)
        for first, *rest in quartets.values():
            if rest:
                first["quartet_acc"] = float(first["balanced_acc"] == rest[0]["balanced_acc"] == 1)
        return scores

    def chance(self, docs: Sequence[Doc]) -> Scores:
        return super().chance(docs) | {"quartet_acc": 0.5**4}


def get_mentions(doc: Doc) -> list[Mention]:
    """Return the `Mention` that each question of `doc` asks about, with the metaphor first."""
    controls = [Mention(**doc[name]) for name in Detection.partners if doc.get(name)]
    return [base.get_target(doc), *controls]


def filter_paired_docs(docs: list[Doc]) -> list[Doc]:
    """Return the `docs` that have a control, or all `docs` if none has a control."""
    return [doc for doc in docs if doc["control"]] or docs


def build_sentence(quartet: Item, argument: int, predicate: int) -> Mention:
    """Return the predicate's `Mention` in the frame of `quartet`, with both slots filled.

    `argument` and `predicate`, each 1 or 2, select the words to fill in.
    """
    frame = _fill_slot(quartet["frame"], crossed.ARGUMENT, quartet[f"argument_{argument}"]).sentence
    mention = _fill_slot(frame, crossed.PREDICATE, word := quartet[f"predicate_{predicate}"])
    text, start = mention.sentence[0].upper() + mention.sentence[1:], mention.start
    return Mention(text, text[start : start + len(word)], start)


def _fill_slot(frame: str, slot: str, word: str) -> Mention:
    return substitute_word(Mention(frame.replace(slot, word, 1), word, frame.index(slot)), word)


def _drop_twins(docs: Docs, rows: list[Doc]) -> Docs:
    return replace(docs, rows=[{key: doc[key] for key in doc if key != "twin"} for doc in rows])


def _has_listed_word(mention: Mention) -> bool:
    return not load_metaphor_words().isdisjoint(re.findall(r"\w+", mention.sentence.lower()))


def _perturb_pair(item: Item, literal: Control, name: str) -> tuple[Mention | None, Mention | None]:
    """Return the metaphor of `item` and the control `literal`, after the perturbation `name`.

    The metaphor is None if the perturbation cannot change it. The control is None if it is missing,
    equals the metaphor, or either perturbation fails.
    """
    control, substitute = literal
    target = perturb_sentence(base.get_target(item), name, item["id"], item["pos_substitute"])
    control = target and control and perturb_sentence(control, name, item["id"], substitute)
    return target, control if control != target else None


def _read_control(item: Item, name: str) -> Mention | None:
    return Mention(item[name], item[f"{name}_word"], item[f"{name}_start"]) if item[name] else None


def _build_twin(item: Item) -> Control:
    twin = substitute_word(base.get_target(item), item["twin"]) if item["twin"] else None
    return twin, item["twin_pos_substitute"]


def _create_baseline(name: str, is_yes: Callable[[Mention], bool]) -> base.Baseline:
    return base.load_baseline(name, lambda doc, i: "Yes" if is_yes(get_mentions(doc)[i]) else "No")
