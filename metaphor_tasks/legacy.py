"""The parsers and probes of superseded task versions, which reproduce stored runs' scores."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import ClassVar

from metaphor_metrics.significance import PooledMeasure
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.items import Items
from metaphor_tasks.parsers.candidates import parse_candidates, parse_marked_words
from metaphor_tasks.parsers.choice import build_concept_options, parse_choice, select_option
from metaphor_tasks.parsers.option_mentions import mark_options
from metaphor_tasks.parsers.reply import ReplyParser, split_reply
from metaphor_tasks.parsers.sentence import SentenceParser
from metaphor_tasks.parsers.substitute import SubstituteParser
from metaphor_tasks.perturb import Mention, perturb_sentence
from metaphor_tasks.probes.base import Doc, Docs, Probe, Reply, Scores, build_word_doc, get_target
from metaphor_tasks.probes.detection import Control, Detection, filter_paired_docs
from metaphor_tasks.probes.mapping import SourceConcept, Tagging
from metaphor_tasks.probes.multiple_choice import Mabl, MultipleChoice
from metaphor_tasks.probes.spatial import Spatial
from metaphor_tasks.probes.substitutes import Imagination, Paraphrase
from metaphor_tasks.probes.yes_no import YesNo

LEGACY_PROMPT = "1"
"""The default prompt of every superseded version."""

_NO_MATCH = re.compile("(?!)")  # Disables a rule that came later.
_THINK_TAGS = "think|thinking|thought|reasoning"
_THINK_OPENS = re.compile(rf"<(?:{_THINK_TAGS})>|\[think\]|<\|channel\|>analysis", re.I)
_THINK_CLOSES = re.compile(
    rf"</(?:{_THINK_TAGS})>|\[/think\]|<\|channel\|>final<\|message\|>|assistantfinal", re.I
)
_FENCE = re.compile(r"```[a-z]{0,12}")
_MARKUP = re.compile(
    r"\$?\\(?:boxed|text|textbf)\{|\}\$|</?[a-z]{1,8}>|[*`#{}]|(?<!\w)_++|(?<!_)_++(?!\w)"
)
_FINAL_ANSWER = re.compile(r"final answer\W{0,3}?(?: is| would be)?(?:\**:\**|(?= ))", re.I)
_THEREFORE = r"(?i:\b(?:so|therefore|thus|hence|overall|in short|in conclusion)\b)"


class _ReplyParser1(ReplyParser):
    @staticmethod
    def extract_answer(reply: str | None) -> str:
        text = _THINK_CLOSES.split(reply or "")[-1]
        text = _FENCE.sub("", _THINK_OPENS.split(text)[0])
        return (_FINAL_ANSWER.split(text)[-1] or text).strip()

    @staticmethod
    def strip_markup(text: str) -> str:
        return _MARKUP.sub("", text).translate(str.maketrans("‘’“”", "''\"\""))

    pleasantry = re.compile(
        r"(?:sure|certainly|of course|okay|ok)(?:[.!]|, (?:i|here)\b[^.!:\n]{0,60}[.!])", re.I
    )


class _WordParser1(_ReplyParser1, SubstituteParser):
    bullet = re.compile(r"\s{0,8}(?:[-+•·–]|\*(?=\s))")
    punctuation = "\"'.,;!…[] "
    candidate = re.compile(r"[^\W\d_]+(?:[ '-][^\W\d_]+)*")
    word = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
    filler = re.compile(r"(?:i|i'm|i'd|here|here's|hope this|as an ai|etc|unfortunately)(?: |$)")
    aside = re.compile("note:|n/a", re.I)
    stopped_words = and_so_on = for_example = opening_as = rejected = declared = arrow = _NO_MATCH


class _SentenceParser1(_ReplyParser1, SentenceParser):
    _topic = (
        r"\b(?:answer|sentence|literal|literally|meaning|means|paraphrase|rewrite|rewritten|version"
        r"|interpretation|here it is)\b"
    )
    label = re.compile(rf"[^:.]{{0,120}}{_topic}[^:.]{{0,60}}(?::| is (?=\"))", re.I)
    announcement = re.compile(rf"here(?: is|'s) [^:.]{{0,60}}{_topic}[^:.]{{0,60}}\.$", re.I)
    refusal = re.compile(
        r"(?i)(?:i'm sorry|i am sorry|sorry|i apologi[sz]e), (?:but|i)\b|as an ai\b"
        r"|i(?: can't| cannot| won't| don't| do not|(?:'m| am) (?:unable|not able) to)\b[^.]{0,60}"
        r"\b(?:sentences?|request|content|metaphor|(?:help|assist) with th(?:at|is))\b"
    )
    full_stop = re.compile(
        r"(?<!\b[A-Z])(?<!\b[DM]r)(?<!\b[MS][st])(?<!\bMrs)(?P<end>[.!?][\"']?)(?= [A-Z(]|$)"
    )
    dangling = re.compile(r"(?:[,;:(–—-]|\b(?:a|an|the|and|or|but|very|as|than|because|is|was))$")
    stranded = _NO_MATCH


_ECHOED_OPTIONS = re.compile(r"[\"']?\byes[\"']? ?(?:/|,? ?or|and|nor) ?[\"']?no\b[\"']?")
_QUOTATION = re.compile(r'"([^"\n]{0,600})"')
_CLAUSES = re.compile(r"[^.!?\n]+[.!?]*")
_REVISION_MARKER = re.compile(r"\b(?:wait|actually,|correction|on (?:second thought|reflection))")
_REFUSAL = re.compile(r"\bi (?:can't|cannot|won't|will not) (?:help|answer|assist|do)")

# "no" is an answer where it stands alone or starts a new clause, but not in "no doubt".
_CLAUSE_BREAK = r"[ \t]{0,3}(?:[^\w \t\"-]|\"(?!\w)|-[ -]|$)| (?:it|the|this|there|because)\b"
_VERDICT = rf"(yes\b|(?:no|nope|not really|true|false)\b(?={_CLAUSE_BREAK}))"
_OPENING = re.compile(rf"\W{{0,8}}(?:(?:well|sure|ok|okay|hmm|a|answer)[,:] )?{_VERDICT}")
_LABELLED = re.compile(
    r"(?m)(?:(?:answer|verdict|conclusion|response|result|label)\"?(?: ?[:=-]| is:?| would be)"
    rf"|(?:^metaphor|metaphor\w{{0,12}}\"):)\s{{0,8}}[\"'\[(]?{_VERDICT}"
)
_CLOSING = re.compile(rf"^\W{{0,8}}{_VERDICT}|{_THEREFORE}[,:]? {_VERDICT}")
_INSIDE = re.compile(rf"(?:^\W{{0,8}}|[,:;—–] ?|\b(?:say|is|with) )[\"']?(?!true|false){_VERDICT}")

# A clause with one of these hedges asserts nothing about the item's sentence.
_HEDGE = re.compile(
    r"\b(?:whether|if|unless|sorry|unable|not sure|unsure|unclear|may|might|could|can be|often"
    r"|asks|asking|need to|a metaphor is|metaphors are)\b"
)
_STATEMENT = re.compile(
    r"(?P<denied>\b(?:not|no|never|without|cannot)\b|n't\b)(?: \w{1,20}){0,4}? "
    r"(?P<denied_kind>metaphor|figurative|literal)"
    r"|(?:^\W{0,8}(?=\w{1,20}\W{0,8}$)|\b(?:contains?|has|uses|includes|is|it's|there's|used)"
    r"(?: (?:an?|one|in|its|used|being|indeed|clearly|purely|entirely)){0,3} )"
    r"(?P<kind>metaphor|figurative|literal)"
)


def parse_yes_no_version1(reply: str | None) -> bool | None:
    """Return True for a `reply` of yes, False for no, or else None, as task version 1 did."""
    answer = _ReplyParser1.strip_markup(_ReplyParser1.extract_answer(reply))
    for segment in split_reply(answer.lower()):
        text = _QUOTATION.sub(_drop_long_quotation, _ECHOED_OPTIONS.sub("", segment))
        for part in (_REVISION_MARKER.split(text)[-1], text):
            if (word := _find_verdict(part)) is not None:
                return word in ("yes", "true")
        if (stated := _find_stated_answer(text)) is not None:
            return stated
    return None


def _drop_long_quotation(quotation: re.Match[str]) -> str:
    return '""' if len(quotation[1].split()) > 2 else quotation[0]


def _split_clauses(text: str) -> list[str]:
    parts = _CLAUSES.findall(text.replace(", so ", ". so "))
    clauses = (part.strip() for part in parts if not part.endswith("?"))
    return [clause for clause in clauses if any(map(str.isalpha, clause))]


def _find_verdict(text: str) -> str | None:
    clauses = _split_clauses(text)
    if not clauses or _REFUSAL.search(clauses[0]):
        return None
    if opening := _OPENING.match(clauses[0]):
        return opening[1]
    clauses = [clause for clause in clauses if not _HEDGE.search(clause)] or [""]
    verdicts: list[str] = _LABELLED.findall("\n".join(clauses))
    verdicts = verdicts or ["".join(groups) for groups in _CLOSING.findall(clauses[-1])]
    verdicts = verdicts or [word for clause in clauses for word in _INSIDE.findall(clause)]
    return verdicts[-1] if verdicts else None


def _find_stated_answer(text: str) -> bool | None:
    """Return whether `text` states that there is a metaphor, or None if that is undetermined.

    A statement in the last concluding clause ("so ...") takes precedence over other clauses.
    """
    clauses = [clause for clause in _split_clauses(text) if not _HEDGE.search(clause)]
    concluding = [clause for clause in clauses if re.search(_THEREFORE, clause)]
    stated = _parse_statements(concluding[-1:]) or _parse_statements(clauses)
    return stated.pop() if len(stated) == 1 else None


def _parse_statements(clauses: list[str]) -> set[bool]:
    """Return the answers that `clauses` state: True if metaphorical or not literal, else False."""
    return {
        ((match["kind"] or match["denied_kind"]) != "literal") != bool(match["denied"])
        for clause in clauses
        for match in _STATEMENT.finditer(clause)
    }


_ANSWER_IS = r"(?i:\b(?:answer|choice|best option|correct option)\"?(?: is:?| would be| ?:))"
_CHOOSING = r"(?i:\b(?:option|choose|pick|select|go with|only|is))"
_GAP = r"\s{0,8}[\"'(\[]?(?i:option )?\(?"
_REJECTED = r"(?: is| does| are)(?: both)?(?: not|n't| incorrect| wrong)"
_A_AND_B = r"\b(?:(?i:both|options?) )?\(?A\)?(?: and| &|,) (?i:option )?\(?B\b\)?"


def parse_choice_version1(reply: str | None, options: Mapping[str, str]) -> str | None:
    """Return the label in `options` that `reply` chooses, or None unless it chooses exactly one."""
    for segment in split_reply(_ReplyParser1.strip_markup(_ReplyParser1.extract_answer(reply))):
        if {"both", "neither"} <= options.keys():
            segment = re.sub(rf"{_A_AND_B}{_REJECTED}|(?i:\bnone of)", "neither", segment)
            segment = re.sub(rf"{_A_AND_B}(?!,)", "both", segment)
        if (label := _find_chosen_label(segment, options)) is not None:
            return label
    return None


def _find_chosen_label(text: str, options: Mapping[str, str]) -> str | None:
    labels = {label.lower(): label for label in options}
    first_line = _normalize_words(text.partition("\n")[0])
    if first_line in labels:
        return labels[first_line]
    option_words = {label: _normalize_words(option) for label, option in options.items()}
    if matching_labels := [label for label in options if option_words[label] == first_line]:
        return matching_labels[0] if len(matching_labels) == 1 else None
    label = _build_label_pattern(options)
    concluded = rf"(?:{_THEREFORE},? {_GAP}{label}[^.\n]{{0,20}}|\. {label})\W{{0,4}}\Z"
    if matches := re.findall(_ANSWER_IS + _GAP + label, text) or re.findall(concluded, text):
        return labels["".join(matches[-1]).lower()]
    # Options that are merely repeated stand on successive lines.
    text = re.sub(rf"\A(?:\W{{0,4}}{label}[.):][^\n]*(?:\n|\Z)){{2,}}", "", text)
    if opening := re.match(_GAP + label, text):
        return labels[opening[1].lower()]
    label_matches = re.findall(rf"(?:{_CHOOSING}{_GAP}|\(){label}|\b{label}(?=[.)]|$)", text)
    chosen_labels = {labels["".join(groups).lower()] for groups in label_matches}
    padded = f" {_normalize_words(text)} "
    chosen_labels = chosen_labels or {key for key in options if f" {option_words[key]} " in padded}
    return chosen_labels.pop() if len(chosen_labels) == 1 else None


def _build_label_pattern(options: Mapping[str, str]) -> str:
    """Return a regex for a label of `options` that is not an article, rejected or in a list."""
    names = "|".join(label if len(label) == 1 else f"(?i:{label})" for label in options)
    return (
        rf"(?<!\bor )(?<!\band )(?!A (?!is\b|because\b|fits\b|can\b)\"?[a-z])({names})\b"
        rf"(?!['-]\w|{_REJECTED}|\)?(?:,| or| and| ?/) ?\(?(?:{names})\b)"
    )


def _normalize_words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def parse_choice_version2(reply: str | None, options: Mapping[str, str]) -> str | None:
    """Return the label in `options` that `reply` chooses, or None, under task version 2's rules.

    Unlike `parse_choice`, it neither strips a restated option nor translates non-English keywords.
    """
    return select_option(reply, options, lambda text, choices: (mark_options(text, choices), False))


def parse_concept_version1(reply: str | None, concepts: Sequence[str]) -> str | None:
    """Return the element of `concepts` that `parse_choice` finds in `reply`, or None."""
    return parse_choice(reply, build_concept_options(concepts))


class _Detection2(Detection):
    """Detection at task version 2, which had no `d_prime`, `bias` or `hard_balanced_acc`."""

    pooled: ClassVar[Mapping[str, PooledMeasure]] = {}

    def _score_doc(self, doc: Doc, replies: Sequence[Reply]) -> Scores:
        return YesNo._score_doc(self, doc, replies)


class _Detection1(_Detection2):
    """Version 1 took controls from the item's sentence, and did not adjust `a` or `an`."""

    kind = "words"
    parse = staticmethod(parse_yes_no_version1)

    def load_items(self, data: str | None, items_file: str | None) -> Items:
        return Probe.load_items(self, data, items_file)

    def get_control(self, item: Item) -> Control:
        if self.level == "word":
            return super().get_control(item)  # type: ignore[safe-super]
        twin = get_target(item).replace_word(item["twin"]) if item["twin"] else None
        return twin, item["twin_pos_substitute"]

    def to_docs(self, item: Item) -> list[Doc]:
        if not (target := self._perturb_mention(item, get_target(item), item["pos_substitute"])):
            return []
        control = self._perturb_mention(item, *self.get_control(item))
        literal = vars(control) if control and control != target else None
        return [{**build_word_doc(item, target), "original_word": item["word"], "control": literal}]

    def _perturb_mention(
        self, item: Item, mention: Mention | None, word: str | None
    ) -> Mention | None:
        perturbed = mention and perturb_sentence(mention, self.perturbation, item["id"], word)
        if perturbed and mention and self.perturbation == "pos":
            return mention.replace_word(perturbed.word)
        return perturbed

    def select_subset(self, docs: Docs, size: int | None) -> Docs:
        return docs if size is None else replace(docs, rows=filter_paired_docs(docs.rows)[:size])


class _Imagination1(Imagination):
    """Version 1 did not adjust `a` or `an`, and did not pin its word vectors."""

    parse = staticmethod(partial(_WordParser1().parse_candidates, padded=False))
    substitute = staticmethod(lambda mention, word: mention.replace_word(word))

    def load_scorers(self) -> dict[str, str]:
        return {"word_vectors": self.vectors.name}


class _Spatial1(Spatial):
    """Version 1 did not pin its embedder."""

    parse = staticmethod(_SentenceParser1().parse_sentence)

    def load_scorers(self) -> dict[str, str]:
        return {"embedder": self.embedder.name}


# By probe and version: a class that overrides the later changes, or the parser if only it differs.
_VERSIONS: dict[type, dict[int, type[Probe] | Callable[..., object]]] = {
    Detection: {1: _Detection1, 2: _Detection2},
    Imagination: {1: _Imagination1, 2: partial(parse_candidates, padded=False)},
    Mabl: {1: parse_choice_version2},
    MultipleChoice: {1: parse_choice_version1, 2: parse_choice_version2},
    Paraphrase: {1: _WordParser1().parse_substitute},
    SourceConcept: {1: parse_concept_version1},
    Spatial: {1: _Spatial1},
    Tagging: {1: lambda reply, _words: parse_marked_words(reply)},
}


@cache
def build_legacy_probe(probe: type[Probe], version: int) -> type[Probe] | None:
    """Return a subclass of `probe` that behaves as task `version` did, or None if it is unknown."""
    versions = next((_VERSIONS[cls] for cls in probe.__mro__ if cls in _VERSIONS), {})
    if (override := versions.get(version)) is None:
        return None
    if isinstance(override, type):
        return type(probe.__name__, (override, probe), {})
    return type(probe.__name__, (probe,), {"parse": staticmethod(override)})
