"""The two questions of MetaMapper: which words are metaphors, and what is a metaphor's source."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from statistics import fmean
from typing import ClassVar

from metaphor_metrics.significance import PooledMeasure, compute_f1, compute_ratio
from metaphor_tasks.data.corpora import gordon, vua_targets
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.sources import load_metaphor_words
from metaphor_tasks.data.word_forms import find_words
from metaphor_tasks.parsers.candidates import match_listed_words, parse_sentence_words
from metaphor_tasks.parsers.choice import parse_concept
from metaphor_tasks.probes import base
from metaphor_tasks.probes.base import Baselines, Doc, Probe, Question, Reply, Scores
from metaphor_tasks.probes.detection import WORD_LIST

COMMONEST = "Commonest label"


class Tagging(Probe, card="tagging"):
    """Asks for a sentence's metaphors. Listed words outside a document's `words` are ignored."""

    kind = vua_targets.KIND
    ranked_by = "f1"
    parse = staticmethod(parse_sentence_words)
    pooled: ClassVar = {
        "f1": PooledMeasure(compute_f1, ("words_right", "words_marked", "words_gold")),
        "precision": PooledMeasure(compute_ratio, ("words_right", "words_marked")),
        "recall": PooledMeasure(compute_ratio, ("words_right", "words_gold")),
    }

    def to_docs(self, item: Item) -> list[Doc]:
        doc = {name: item[name] for name in ("id", "sentence", "words", "labels", "genre")}
        doc |= {"sentence_id": item["id"], "in_vua_test": bool(item.get("in_vua_test"))}
        return [doc] if item["words"] else []

    def questions(self, doc: Doc) -> list[Question]:
        answer = format_word_list(compress(doc["words"], doc["labels"]))
        return [self.ask("question", answer, sentence=doc["sentence"])]

    def answers(self, doc: Doc, replies: Sequence[Reply]) -> list[list[str] | None]:
        # Whole words, and their parts: a reply may name the `that` of `that's`.
        words = [*doc["words"], *find_words(doc["sentence"]), *re.findall(r"\w+", doc["sentence"])]
        return [self.parse(str(reply), words) for reply in replies]

    def _score_doc(self, doc: Doc, replies: Sequence[Reply]) -> Scores:
        (listed_words,) = self.answers(doc, replies)
        predictions = match_listed_words(doc["words"], listed_words or [])
        return {
            "exact_match": float(listed_words is not None and predictions == doc["labels"]),
            "words_right": float(sum(compress(predictions, doc["labels"]))),
            "words_marked": float(sum(predictions)),
            "words_gold": float(sum(doc["labels"])),
            "unparsed": float(listed_words is None),
        }

    def baselines(self) -> Baselines:
        mark_all = base.load_baseline("all_words", lambda doc, _: format_word_list(doc["words"]))
        word_list = base.load_baseline("all_listed_words", _select_listed_words)
        return {"Mark every word": mark_all, WORD_LIST: word_list}


class SourceConcept(Probe, card="source"):
    """Asks for a metaphor's source concept from a list. Several concepts may be correct."""

    kind = gordon.KIND
    ranked_by = "acc"
    parse = staticmethod(parse_concept)

    def to_docs(self, item: Item) -> list[Doc]:
        doc = base.build_word_doc(item) | {"answers": item["sources"], "concepts": item["concepts"]}
        return [doc | {"in_gordon_test": bool(item.get("in_gordon_test"))}]

    def questions(self, doc: Doc) -> list[Question]:
        fields = {"concepts": ", ".join(sorted(doc["concepts"])), **base.get_word_fields(doc)}
        return [self.ask("question", doc["answers"][0], **fields)]

    def answers(self, doc: Doc, replies: Sequence[Reply]) -> list[str | None]:
        return [self.parse(str(reply), doc["concepts"]) for reply in replies]

    def _score_doc(self, doc: Doc, replies: Sequence[Reply]) -> Scores:
        (concept,) = self.answers(doc, replies)
        return {"acc": float(concept in doc["answers"]), "unparsed": float(concept is None)}

    def baselines(self) -> Baselines:
        commonest = base.load_baseline("commonest_concept", lambda doc, _: doc["concepts"][0])
        return {COMMONEST: commonest}

    def chance(self, docs: Sequence[Doc]) -> Scores:
        return {"acc": fmean(len(doc["answers"]) / len(doc["concepts"]) for doc in docs)}


def _select_listed_words(doc: Doc, _question_index: int) -> str:
    return format_word_list(word for word in doc["words"] if word.lower() in load_metaphor_words())


def format_word_list(words: Iterable[str]) -> str:
    """Return the distinct lower-cased `words`, sorted and comma-separated, or the text "None"."""
    return ", ".join(sorted({word.lower() for word in words})) or "None"
