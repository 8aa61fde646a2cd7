"""Spatial analysis: compare the embeddings of a model's and of human interpretations."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from metaphor_metrics import Embedder, geometry, load_embedder
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.parsers.sentence import parse_sentence
from metaphor_tasks.perturb import Mention
from metaphor_tasks.probes import base
from metaphor_tasks.probes.base import Baselines, Doc, Probe, Question, Reply, Scores
from metaphor_tasks.probes.multiple_choice import build_pair_docs
from metaphor_tasks.signature import Pinned

CONSTANT_SENTENCE = "It has a certain quality."
_WORD = re.compile(r"\w+(?:['’-]\w+)*")


class Spatial(Probe, card="spatial"):
    """Asks for a metaphor's meaning, and for a paraphrase of both meanings of its pair.

    Scoring embeds four sentences: the model's meaning (M), its paraphrase (S), the reference
    meaning (R) and the opposite meaning (R').
    """

    kind = "train_pairs"
    ranked_by = "polarity_acc"
    parse = staticmethod(parse_sentence)

    @cached_property
    def embedder(self) -> Embedder:
        return load_embedder(self.options.embedder, self.device)

    def load_scorers(self) -> dict[str, str]:
        return {"embedder": str(Pinned(self.embedder.name, self.embedder.revision))}

    def to_docs(self, item: Item) -> list[Doc]:
        docs = build_pair_docs(item)
        for doc, other in zip(docs, reversed(docs), strict=True):
            span = find_differing_span(doc["metaphor"], other["metaphor"])
            doc |= {"marked_metaphor": span.mark_word(), "example_anchor": item.get("anchor", "")}
        return docs

    def questions(self, doc: Doc) -> list[Question]:
        meanings = doc["meaning"], doc["other_meaning"]
        first, second = meanings if doc["side"] == 1 else reversed(meanings)  # One prompt per pair.
        return [
            self.ask("interpretation", doc["meaning"], marked_metaphor=doc["marked_metaphor"]),
            self.ask("anchor", doc["example_anchor"], first=first, second=second),
        ]

    def answers(self, doc: Doc, replies: Sequence[Reply]) -> list[str | None]:
        return [self.parse(str(reply)) for reply in replies]

    def get_references(self, doc: Doc) -> list[str]:
        """Return the meaning and opposite meaning of `doc`, normalized like a parsed reply."""
        return [self.parse(text) or text for text in (doc["meaning"], doc["other_meaning"])]

    def score(self, docs: Sequence[Doc], replies: Sequence[Sequence[Reply]]) -> list[Scores]:
        rows, answered, texts = [], [], list[str]()
        for doc, pair in zip(docs, replies, strict=True):
            meaning, anchor = answers = self.answers(doc, pair)
            scores = {"polarity_acc": 0.0, "degenerate": 0.0, "unparsed": answers.count(None) / 2}
            rows.append(scores)
            if meaning:  # If S is unparsed, M is its placeholder, and S's metrics are omitted.
                answered.append((scores, bool(anchor)))
                texts += [meaning, *self.get_references(doc), anchor or meaning]
        if not answered:
            return rows
        m, r, r_other, s = self.embedder.embed(texts).reshape(len(answered), 4, -1).swapaxes(0, 1)
        polarity = np.einsum("nd,nd->n", m, r - r_other) > 0
        similarity = geometry.reference_similarity(m, r, r_other)
        distance = geometry.plane_distance(m, r, r_other, s)
        cosine = geometry.cos_theta(m, r, r_other, s)
        degenerate = geometry.is_degenerate(r, r_other, s)
        for index, (scores, has_anchor) in enumerate(answered):
            scores["polarity_acc"] = float(polarity[index])
            scores["reference_similarity"] = float(similarity[index])
            if has_anchor:
                scores["plane_distance"] = float(distance[index])
                scores["degenerate"] = float(degenerate[index])
                if not degenerate[index]:
                    scores["cos_theta"] = float(cosine[index])
        return rows

    def baselines(self) -> Baselines:
        return {
            "One constant sentence": base.create_constant_baseline(CONSTANT_SENTENCE),
            "Copy the metaphor": base.load_baseline(
                "copy_metaphor", lambda doc, index: CONSTANT_SENTENCE if index else doc["metaphor"]
            ),
        }

    def chance(self, docs: Sequence[Doc]) -> Scores:
        return {"polarity_acc": 0.5}


def find_differing_span(metaphor: str, other: str) -> Mention:
    """Return the span of `metaphor` that differs from `other`, or all its words if none does."""
    matches = list(_WORD.finditer(metaphor))
    words, other_words = [match[0].lower() for match in matches], _WORD.findall(other.lower())
    prefix_length = base.count_common_prefix([words, other_words])
    reversed_tails = [words[prefix_length:][::-1], other_words[prefix_length:][::-1]]
    suffix_length = base.count_common_prefix(reversed_tails)
    span = matches[prefix_length : len(matches) - suffix_length] or matches
    start, end = (span[0].start(), span[-1].end()) if span else (0, len(metaphor))
    return Mention(metaphor, metaphor[start:end], start)
