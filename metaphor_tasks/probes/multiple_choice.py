"""The tasks with lettered options: the four-way test, Fig-QA, MABL and MUNCH's judgements."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from string import ascii_uppercase
from typing import ClassVar

from metaphor_tasks.data.corpora import mabl
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.items import CUSTOM_SOURCE, Items, load_items
from metaphor_tasks.data.seeding import shuffle_seeded
from metaphor_tasks.data.sources import STARTER
from metaphor_tasks.data.specs import DatasetSpec
from metaphor_tasks.data.word_forms import replace_combining_marks
from metaphor_tasks.parsers.choice import parse_choice
from metaphor_tasks.probes import base
from metaphor_tasks.probes.base import Baselines, Doc, Probe, Question, Reply, Scores


class MultipleChoice(Probe, card="multiple_choice"):
    """A probe whose documents have `options`, in display order, and the correct `answer` label."""

    #: Answers that are offered beside the letters.
    other_labels: tuple[str, ...] = ()
    answers_in_one_sentence = True
    parse = staticmethod(parse_choice)

    def get_prompt_fields(self, doc: Doc) -> dict[str, str]:
        """Return the prompt's fields for `doc`, other than the options."""
        return {"metaphor": doc["metaphor"]}

    def questions(self, doc: Doc) -> list[Question]:
        lines = (f"{letter}. {text}" for letter, text in _assign_letters(doc).items())
        option_list = "\n".join(lines)
        fields = {"options": option_list, **self.get_prompt_fields(doc)}
        return [self.ask("question", doc["answer"], list(self._label_options(doc)), **fields)]

    def answers(self, doc: Doc, replies: Sequence[Reply]) -> list[str | None]:
        return [self._parse_label(reply, self._label_options(doc)) for reply in replies]

    def _parse_label(self, reply: Reply, options: dict[str, str]) -> str | None:
        if isinstance(reply, str):
            return self.parse(reply, options)
        index = base.find_likeliest_index(reply)
        return None if index is None else list(options)[index]

    def can_stop_generation(self, doc: Doc, reply: str) -> bool:
        """Return whether the unfinished `reply` about `doc` already has its final answer.

        The answer `A` is never final, because the reply may go on to list all options.
        """
        return super().can_stop_generation(doc, reply) and self.answers(doc, [reply]) != ["A"]

    def _score_doc(self, doc: Doc, replies: Sequence[Reply]) -> Scores:
        (label,) = self.answers(doc, replies)
        return {"acc": float(label == doc["answer"]), "unparsed": float(label is None)}

    def baselines(self) -> Baselines:
        return {"Always A": base.create_constant_baseline("A")}

    def chance(self, docs: Sequence[Doc]) -> Scores:
        return {"acc": fmean(1 / len(self._label_options(doc)) for doc in docs)}

    def _label_options(self, doc: Doc) -> dict[str, str]:
        return _assign_letters(doc) | {label: label for label in self.other_labels}


class FourWayChoice(MultipleChoice, card="four_way"):
    """Offers the correct meaning, the opposite meaning and two paraphrases of the opposite."""

    kind = "train_pairs"
    item_requirement = (
        "`paraphrases_1` or `paraphrases_2`; add them, or leave the four-way test out"
    )

    def to_docs(self, item: Item) -> list[Doc]:
        docs = []
        for doc in build_pair_docs(item):
            if paraphrases := item[f"paraphrases_{3 - doc['side']}"]:
                meanings = [doc["meaning"], doc["other_meaning"], *paraphrases]
                sentences = list(map(_normalize_sentence, meanings))
                options = shuffle_seeded(sentences, doc["id"])
                docs.append(_add_options(doc, options, options.index(sentences[0])))
        return docs


class FigQA(MultipleChoice, card="figqa"):
    """Asks which of its pair's two meanings a metaphor has. A constant answer scores 0.5."""

    kind: ClassVar[DatasetSpec | str] = "dev_pairs"
    ranked_by = "acc"

    def to_docs(self, item: Item) -> list[Doc]:
        options = [item["meaning_1"], item["meaning_2"]]
        return [_add_options(doc, options, doc["side"] - 1) for doc in build_pair_docs(item)]


class FigQAContinuation(FigQA):
    """The log-likelihood form of `FigQA`, which scores each meaning as a continuation."""

    def questions(self, doc: Doc) -> list[Question]:
        endings = [self.fill_template("ending", meaning=meaning) for meaning in doc["options"]]
        answer = endings[ascii_uppercase.index(doc["answer"])]
        return [self.ask("context", answer, endings, **self.get_prompt_fields(doc))]


@dataclass(eq=False)
class Mabl(FigQA, card="mabl"):
    """Fig-QA in one `language` of MABL. Options are shuffled, as their order leaks the answer."""

    language: str

    kind = mabl.KIND

    @property
    def variant(self) -> str:
        return f"The items are in {mabl.LANGUAGES[self.language]}."

    def load_items(self, data: str | None, items_file: str | None) -> Items:
        items = super().load_items(data, items_file)
        if items.source == CUSTOM_SOURCE:
            return items
        languages = items.rows.data["language"].to_pylist()
        indices = [index for index, language in enumerate(languages) if language == self.language]
        return Items(items.source, items.rows.select(indices))

    def to_docs(self, item: Item) -> list[Doc]:
        order, metaphor = shuffle_seeded((1, 2), item["pair_id"]), _add_full_stop(item["metaphor"])
        options = [_add_full_stop(item[f"meaning_{number}"]) for number in order]
        if options[0].casefold() == options[1].casefold():
            return []
        doc = {"id": item["id"], "pair_id": item["pair_id"], "metaphor": metaphor}
        return [_add_options(doc, options, order.index(item["answer"]))]

    def sort_stratified(self, groups: Sequence[list[Doc]]) -> list[Doc]:
        """Return the documents of `groups` in stratified order, keeping each pair adjacent."""
        pairs = defaultdict(list)
        for (doc,) in groups:
            pairs[doc["pair_id"]].append(doc)
        return super().sort_stratified(list(pairs.values()))

    def examples(self) -> list[Doc]:
        """Return the few-shot example documents, which are the starter set's English pairs."""
        rows = mabl.convert_pairs_to_rows(load_items(FigQA.kind, STARTER).rows)
        return self.sort_stratified([self.to_docs(row) for row in rows])

    def baselines(self) -> Baselines:
        trigrams = base.load_baseline("trigrams", _choose_by_trigrams)
        return super().baselines() | {"Most shared letters": trigrams}


class MablContinuation(Mabl, FigQAContinuation):
    """The log-likelihood form of `Mabl`, which scores each meaning as a continuation."""


class MunchJudgement(MultipleChoice, card="munch_judge"):
    """Asks which of two words paraphrases the metaphor: A, B, both or neither."""

    kind = "judgements"
    ranked_by = "acc"
    other_labels = ("both", "neither")
    get_prompt_fields = staticmethod(base.get_word_fields)

    def to_docs(self, item: Item) -> list[Doc]:
        order = shuffle_seeded("AB", item["id"])
        options = [item[f"option_{letter.lower()}"] for letter in order]
        answer = dict(zip(order, "AB", strict=True)).get(item["answer"], item["answer"])
        return [base.build_word_doc(item) | {"options": options, "answer": answer}]


def build_pair_docs(pair: Item) -> list[Doc]:
    """Return a document for each of the two metaphors of `pair`, whose meanings are opposite."""
    return [
        {
            "id": f"{pair['id']}-{side}",
            "pair_id": pair["id"],
            "side": side,
            "metaphor": pair[f"metaphor_{side}"],
            "meaning": pair[f"meaning_{side}"],
            "other_meaning": pair[f"meaning_{3 - side}"],
        }
        for side in (1, 2)
    ]


def count_shared_trigrams(metaphor: str, option: str) -> int:
    """Return the number of distinct character trigrams that `metaphor` and `option` share."""
    first, second = (
        {text[start : start + 3] for start in range(len(text) - 2)}
        for text in (metaphor.casefold(), option.casefold())
    )
    return len(first & second)


def _choose_by_trigrams(doc: Doc, _question_index: int) -> str:
    first, second = (count_shared_trigrams(doc["metaphor"], option) for option in doc["options"])
    return "B" if second > first else "A"


def _assign_letters(doc: Doc) -> dict[str, str]:
    return dict(zip(ascii_uppercase, doc["options"], strict=False))


def _add_options(doc: Doc, options: list[str], answer_index: int) -> Doc:
    return {**doc, "options": options, "answer": ascii_uppercase[answer_index]}


def _normalize_sentence(sentence: str) -> str:
    """Return `sentence` capitalized and with a full stop, so that all options look alike."""
    sentence = sentence[0].upper() + sentence[1:]
    return f"{sentence}." if sentence[-1].isalnum() else sentence


def _add_full_stop(sentence: str) -> str:
    """Return `sentence` with its script's full stop added, unless it ends in punctuation."""
    if not replace_combining_marks(sentence[-1]).isalnum():
        return sentence
    is_devanagari = "\u0900" <= sentence[-1] <= "\u097f"
    return sentence + ("।" if is_devanagari else ".")
