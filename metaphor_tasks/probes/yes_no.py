"""Probes that ask a yes/no question about an item and its controls, and their base class."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from metaphor_tasks.data.corpora import impli, matched_sentences
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.sources import load_shortcut_answers
from metaphor_tasks.parsers.entailment import parse_entailment
from metaphor_tasks.parsers.reply import extract_answer
from metaphor_tasks.parsers.yes_no import parse_yes_no
from metaphor_tasks.probes import base
from metaphor_tasks.probes.base import Baselines, Doc, Probe, Question, Reply, Scores

SHORTCUTS = "Cross-validated shortcuts"

_VERDICT_BEFORE_QUOTATION = re.compile(r'(?:Yes|No), the \w+ ["“]')
_CHOICES = ("Yes", "No")
_ANSWERS = {0: True, 1: False, None: None}


class YesNo(Probe):
    """Asks one question whose answer is yes, then one per control, whose answer is no."""

    ranked_by = "balanced_acc"
    likelihood_ranked_by = "pair_acc"
    answers_in_one_sentence = True
    parse = staticmethod(parse_yes_no)
    #: The metric prefix of each document field that may hold a control, in question order.
    partners: ClassVar[Mapping[str, str]] = {"control": ""}
    #: The name of the condition in which the answer is yes.
    positive: ClassVar[str] = "metaphor"

    def ask_each(self, subjects: Sequence[Mapping[str, str]]) -> list[Question]:
        """Return a question for each mapping of template fields in `subjects`.

        The first has the answer yes, and the others no. Raise MetaphorError for a missing field.
        """
        return [
            self.ask("question", "No" if index else "Yes", _CHOICES, **fields)
            for index, fields in enumerate(subjects)
        ]

    def get_condition_names(self, doc: Doc) -> list[str]:
        return [self.positive, *(name for name in self.partners if doc.get(name))]

    def answers(self, doc: Doc, replies: Sequence[Reply]) -> list[bool | None]:
        return [
            self.parse(reply)
            if isinstance(reply, str)
            else _ANSWERS[base.find_likeliest_index(reply)]
            for reply in replies
        ]

    def can_stop_generation(self, doc: Doc, reply: str) -> bool:
        """Return whether the unfinished `reply` about `doc` already has its final answer.

        That includes a yes or no followed by an opening quotation mark, as in `Yes, the word "`.
        """
        is_quoting = bool(_VERDICT_BEFORE_QUOTATION.fullmatch(extract_answer(reply)))
        return is_quoting or super().can_stop_generation(doc, reply)

    def _score_doc(self, doc: Doc, replies: Sequence[Reply]) -> Scores:
        answers = self.answers(doc, replies)
        scores = {"acc": float(answers[0] is True), "unparsed": answers.count(None) / len(answers)}
        prefixes = [prefix for name, prefix in self.partners.items() if doc.get(name)]
        for prefix, reply, answer in zip(prefixes, replies[1:], answers[1:], strict=True):
            match replies[0], reply:
                case [target_yes, target_no], [partner_yes, partner_no]:
                    margin = (target_yes - target_no) - (partner_yes - partner_no)
                    scores[f"{prefix}pair_acc"] = 0.5 if margin == 0 else float(margin > 0)
            scores[f"{prefix}false_alarm"] = float(answer is True)
            scores[f"{prefix}balanced_acc"] = (scores["acc"] + (answer is False)) / 2
        return scores

    def baselines(self) -> Baselines:
        return {f"Always {text.lower()}": base.create_constant_baseline(text) for text in _CHOICES}

    def chance(self, docs: Sequence[Doc]) -> Scores:
        return dict.fromkeys(self.metrics, 0.5)


class Entailment(YesNo, card="entailment"):
    """IMPLI: asks about a hypothesis that the metaphor entails, and one that it does not."""

    kind = impli.KIND
    parse = staticmethod(parse_entailment)
    partners: ClassVar = {"not_entailed": ""}
    positive = "entailed"

    def to_docs(self, item: Item) -> list[Doc]:
        texts = {name: item[name] for name in ("premise", "entailed", "not_entailed")}
        return [{"id": item["id"], "pair_id": item["id"], **texts}]

    def questions(self, doc: Doc) -> list[Question]:
        hypotheses = doc["entailed"], doc["not_entailed"]
        return self.ask_each([{"premise": doc["premise"], "hypothesis": h} for h in hypotheses])

    def baselines(self) -> Baselines:
        return super().baselines() | {SHORTCUTS: SHORTCUTS_BASELINE}


class NovelMetaphors(YesNo, card="novel"):
    """Asks about a metaphor, a matched literal sentence and any matched anomalous sentence."""

    kind = matched_sentences.KIND
    partners: ClassVar = {"literal": "", "anomalous": "anomaly_"}

    def to_docs(self, item: Item) -> list[Doc]:
        """Return the one document of `item`, with the item's source study as `genre`."""
        texts = {name: item[name] for name in ("metaphor", *self.partners)}
        return [{"id": item["id"], "pair_id": item["id"], "genre": item.get("source"), **texts}]

    def examples(self) -> list[Doc]:
        """Return the few-shot documents, with their `anomalous` sentences removed."""
        return [doc | {"anomalous": None} for doc in super().examples()]

    def questions(self, doc: Doc) -> list[Question]:
        return self.ask_each([{"sentence": sentence} for sentence in get_sentences(doc)])

    def _score_doc(self, doc: Doc, replies: Sequence[Reply]) -> Scores:
        scores = super()._score_doc(doc, replies)
        if doc["anomalous"]:
            scores["anomaly_effect"] = scores["anomaly_false_alarm"] - scores["false_alarm"]
        return scores

    def baselines(self) -> Baselines:
        return super().baselines() | {SHORTCUTS: SHORTCUTS_BASELINE}

    def chance(self, docs: Sequence[Doc]) -> Scores:
        return super().chance(docs) | {"anomaly_effect": 0.0}


def get_sentences(doc: Doc) -> list[str]:
    """Return the sentences of the `NovelMetaphors` document `doc`, with the metaphor first."""
    return [doc[name] for name in ("metaphor", *NovelMetaphors.partners) if doc[name]]


def _predict_with_shortcuts(doc: Doc, index: int) -> str | None:
    answers = load_shortcut_answers().get(doc["id"])
    return answers[index] if answers and index < len(answers) else None


SHORTCUTS_BASELINE = base.load_baseline("shortcuts", _predict_with_shortcuts)
