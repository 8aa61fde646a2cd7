"""Probes that ask for substitutes for a word: MUNCH's paraphrase task and imagination."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Literal

from metaphor_metrics import WordVectors, anchor_scores, load_word_vectors
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.word_forms import matches_any_word
from metaphor_tasks.parsers.candidates import parse_candidates
from metaphor_tasks.parsers.substitute import parse_substitute
from metaphor_tasks.perturb import substitute_word
from metaphor_tasks.probes import base
from metaphor_tasks.probes.base import Baselines, Doc, Probe, Question, Reply, Scores
from metaphor_tasks.signature import Pinned

_CANDIDATE_COUNT = 20
_PARTNER_COUNT = 10
_MAX_PARTNER_DISTANCE = 200


class Paraphrase(Probe, card="paraphrase"):
    """Asks for one literal substitute. Any inflection of a human paraphrase is correct."""

    kind = "words"
    ranked_by = "acc"
    item_requirement = "`paraphrases`; add that column, or leave the paraphrase task out"
    parse = staticmethod(parse_substitute)

    def to_docs(self, item: Item) -> list[Doc]:
        answers = item["paraphrases"]
        return [base.build_word_doc(item) | {"answers": answers}] if answers else []

    def questions(self, doc: Doc) -> list[Question]:
        return [self.ask("question", doc["answers"][0], **base.get_word_fields(doc))]

    def answers(self, doc: Doc, replies: Sequence[Reply]) -> list[str | None]:
        return [self.parse(str(reply), doc["word"], doc["sentence"]) for reply in replies]

    def _score_doc(self, doc: Doc, replies: Sequence[Reply]) -> Scores:
        (word,) = self.answers(doc, replies)
        if word is None:
            return {"acc": 0.0, "unparsed": 1.0}
        is_new = not matches_any_word(word, [doc["word"]])
        return {"acc": float(is_new and matches_any_word(word, doc["answers"])), "unparsed": 0.0}

    def baselines(self) -> Baselines:
        return {"Best constant words": base.load_baseline("best_word")}


@dataclass(eq=False)
class Imagination(Probe, card="imagination"):
    """Asks for substitutes for a word twice: with and without its sentence.

    The `direction` `ml` gives the metaphor and asks for literal words. `lm` gives the first
    literal paraphrase and asks for metaphors.
    """

    direction: Literal["ml", "lm"]

    kind = "words"
    ranked_by = "hit_rate"
    item_requirement = "`paraphrases`; add that column, or leave the literal-to-metaphor task out"
    parse = staticmethod(parse_candidates)
    substitute = staticmethod(substitute_word)
    unparsed_advice = "Small models often only repeat the given word, which is no candidate."

    @property
    def variant(self) -> str:
        return self.variants[self.direction]

    @cached_property
    def vectors(self) -> WordVectors:
        return load_word_vectors(self.options.word_vectors, self.device)

    def load_scorers(self) -> dict[str, str]:
        return {"word_vectors": str(Pinned(self.vectors.name, self.vectors.revision))}

    def to_docs(self, item: Item) -> list[Doc]:
        if self.direction == "ml":
            return [base.build_word_doc(item) | {"answers": item["paraphrases"]}]
        if not item["paraphrases"]:
            return []
        literal = self.substitute(base.get_target(item), item["paraphrases"][0])
        return [base.build_word_doc(item, literal) | {"answers": [item["word"]]}]

    def questions(self, doc: Doc) -> list[Question]:
        answer = ", ".join(doc["answers"])
        return [
            self.ask("in_context", answer, **base.get_word_fields(doc)),
            self.ask("alone", answer, word=doc["word"].lower()),
        ]

    def answers(self, doc: Doc, replies: Sequence[Reply]) -> list[list[str] | None]:
        """Return up to 20 candidates from each of `replies`, omitting forms of `doc`'s word."""
        lists = (
            [word for word in self.parse(str(reply)) if not matches_any_word(word, [doc["word"]])]
            for reply in replies
        )
        return [words[:_CANDIDATE_COUNT] or None for words in lists]

    def has_complete_answer(self, doc: Doc, reply: str) -> bool:
        """Return whether the truncated `reply` to `doc` has 20 candidates or a finished list."""
        is_full = len(self.answers(doc, [reply])[0] or ()) == _CANDIDATE_COUNT
        return is_full or super().has_complete_answer(doc, reply)

    def score(self, docs: Sequence[Doc], replies: Sequence[Sequence[Reply]]) -> list[Scores]:
        parsed = list(map(self.answers, docs, replies, strict=True))
        in_context, alone = ([pair[i] or [] for pair in parsed] for i in (0, 1))
        # Compare each `in_context` list with the `alone` list of its document, then of others.
        partners = [[i, *_find_unrelated_indices(docs, i)] for i in range(len(docs))]
        firsts = [in_context[i] for i, others in enumerate(partners) for _ in others]
        seconds = [alone[other] for others in partners for other in others]
        anchors, rows = iter(anchor_scores(firsts, seconds, self.vectors).tolist()), []
        for doc, first, second, others in zip(docs, in_context, alone, partners, strict=True):
            anchor_score, *chance = islice(anchors, len(others))
            scores = {
                "anchor_score": anchor_score,
                "overlap": float(bool(set(first) & set(second))),
                "unparsed": fmean([not first, not second]),
            }
            if chance:
                scores["anchor_chance"] = fmean(chance)
            if answers := doc["answers"]:
                scores["hit_rate"] = float(any(matches_any_word(word, answers) for word in first))
            rows.append(scores)
        return rows

    def baselines(self) -> Baselines:
        return {"Best constant words": base.load_baseline(f"best_words_{self.direction}")}


def _find_unrelated_indices(docs: Sequence[Doc], index: int) -> list[int]:
    """Return the indices of up to 10 `docs` whose word differs in lemma from that of `docs[index]`.

    The search starts after `index`, and wraps around at the end of `docs`.
    """
    end = index + min(len(docs), _MAX_PARTNER_DISTANCE)
    indices = (i % len(docs) for i in range(index + 1, end))
    partners = (i for i in indices if not matches_any_word(docs[i]["word"], [docs[index]["word"]]))
    return list(islice(partners, _PARTNER_COUNT))
