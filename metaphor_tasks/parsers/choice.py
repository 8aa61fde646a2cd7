"""Parse which of several options or concepts a reply chooses."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from metaphor_tasks.parsers import option_mentions
from metaphor_tasks.parsers.assertions import THEREFORE, remove_unasserted_clauses, split_revisions
from metaphor_tasks.parsers.option_mentions import MENTION, OptionMention, mark_options
from metaphor_tasks.parsers.reply import extract_answer, split_reply, strip_markup

_WRONG = r"(?:incorrect|wrong|false|inaccurate|irrelevant|unrelated|ruled out|eliminated|✗|❌)"
_RIGHT = r"(?:correct|right|best|closest|apt|accurate|appropriate|suitable|valid|✓|✅)"
_NOT = r"(?:\bnot|n't|\bcannot|\bnever)"
_ADVERBS = r"(?: (?:also|both|all|each|alone|\w{1,12}ly)){0,2}"
_IS = rf"{_ADVERBS} (?:is|are|was|seems?|would be){_ADVERBS}"
# A judgement after a label as a heading: "A: wrong", "A. This is correct".
_REMARK = r"[.:,]?\s{0,8}(?:[-–—→(] ?)?(?:(?:this|that|it|which)(?: one| option)?(?: is|'s) )?"

# "not A", "I would not choose A", "ruled out: A", "the wrong answer is A".
_REJECTED_BEFORE = re.compile(
    rf"(?:{_NOT}(?: (?:be|choose|pick|select|say|think|go|with|mean|that|it|is|the|answer)){{0,5}}"
    r"|\b(?:neither|rather than|instead of|unlike|except|than|over|rul(?:e|es|ed|ing) out"
    r"|eliminat\w{1,3}|exclud\w{1,3}|reject\w{0,3}|discard\w{0,3}|avoid|anything but)"
    rf"|{_WRONG}(?: (?:answer|option|choice|one)s?(?: is| are)?|(?=:))):? $"
)
# "A is incorrect", "A does not fit", "A contradicts it", "A would be right for a snail".
_REJECTED_AFTER = re.compile(
    rf" would (?:only )?(?:be {_RIGHT}|fit|work) (?:only )?(?:for|with|when)\b"
    rf"|{_IS} (?:{_WRONG}|out\b|too\b|less\b|the (?:opposite|wrong))"
    rf"|{_ADVERBS} (?:is|are|was|do|does|would|could|can|ca|wo) ?{_NOT}(?! {_WRONG}| only| change)"
    rf"|{_ADVERBS} (?:cannot|not|contradicts?|fails?|miss(?:es)?|changes?|makes? no)\b(?! ⟦)"
    rf"|{_REMARK}(?:{_WRONG}|not (?:{_RIGHT}|it)|no(?=[.,\n]|$))(?! (?:answer|option|choice)|:)"
    rf"|{_REMARK}(?:this|that|it) does ?{_NOT} (?:fit|match|work)"
)
# "Answer: B", "the best option is B", "my pick: B".
_DECLARED = re.compile(
    rf"\b(?:answer|(?:my|final|{_RIGHT}) (?:choice|pick|option|one|letter|interpretation|meaning"
    r"|paraphrase|match|fit))(?: here)?\"?(?: is:?| ?[:=-]|\n)\s{0,8}(?:\w{1,12}ly )?[\"'>]? ?$"
    r"|(?:^|\n|\")(?:choice|option|letter)\"?: ?$"
)
# "I choose B", "it must be B"; "B is correct", "B fits".
_ENDORSED_BEFORE = re.compile(
    rf"(?:\b(?:choose|pick|select|go(?:ing)? with|say|leaves|only|must be|but)"
    rf"|{_RIGHT}(?=:)|(?:fits|works|matches)(?: best)? is):? $"
)
_ENDORSED_AFTER = re.compile(
    rf"(?:{_IS}(?: the| an?)?| the)(?: most| only)? (?:{_RIGHT}|answer|better|good|fine|acceptable)"
    rf"|{_ADVERBS}(?: best| can| could| would)? (?:fits?|works?|match(?:es)?|captures?|keeps?"
    r"|preserves?|replaces?)\b"
    rf"|{_REMARK}(?:{_RIGHT}|yes)(?![\w:]| \w)"
)
# Lowest precedence, as the condition may be missed: "with a snail, the answer would be A".
_CONDITIONAL = re.compile(rf"(?:answer|{_RIGHT}(?: \w{{1,16}})?) would be:?\s{{1,8}}$")
_CONCLUDED = re.compile(rf"{THEREFORE}[,:]?(?: it is| it's)? $")
# A mention that ends its clause, where that clause has no negative word.
_ENDS_CLAUSE = re.compile(r" ?(?:[.,:;!(—–-]|\n|$)| (?:because|since|as|rather|instead|over|the)\b")
_NEGATIVE_CLAUSE = re.compile(
    rf"(?:{_NOT}|{_WRONG}|\b(?:no|least|worst|doubt|opposite)\b|contradict)(?:(?!, it)[^.;\n])*$"
)

# "Wait, no: B" and "actually B", which are rewritten so that they parse as self-corrections.
_RETRACTION = re.compile(r"\b(?:(?:wait|actually),? no[:,]|actually) (?=⟦)")

_OPENING = re.compile(rf"\W{{0,8}}?{MENTION}")
_ALONE = re.compile(r"[^\w\n⟦]{0,4}(?:\n|$)")
# The first two options at the start of a line or sentence, as when a reply enumerates them.
_FIRST, _SECOND = (
    re.compile(rf"(?:^[-•\d. ]{{0,4}}|\. )⟦{position}⟧(?! (?:is|does|would))", re.M)
    for position in (0, 1)
)
_TRUNCATED_AT_FIRST_OPTION = re.compile(r"⟦0⟧\W{1,8}this option [^⟦.]*")
_THE_OTHERS = re.compile(r"\b(?:others|other (?:options?|choices|answers)|explanation)\b")


def parse_choice(reply: str | None, options: Mapping[str, str]) -> str | None:
    """Return the label of the option that a reply chooses, or None if it chooses none or several.

    An option that the reply rejects, or chooses only under a supposition, does not count.

    Args:
        reply: The raw reply, which may name an option by its label or by its text.
        options: The text of each option, by label: `A`, `B` and so on, or a word such as `neither`.
    """
    return select_option(reply, options, _prepare_segment)


def select_option(
    reply: str | None,
    options: Mapping[str, str],
    prepare: Callable[[str, Mapping[str, str]], tuple[str, bool]],
) -> str | None:
    """Return the label in `options` that `reply` chooses, or None if it chooses none or several.

    `prepare(segment, options)` is called for each segment from `split_reply`. It must return the
    segment with its options marked as by `mark_options`, and whether the segment is non-English.
    """
    options = {label: option_mentions.normalize_spelling(text) for label, text in options.items()}
    answer_text = option_mentions.normalize_reply(strip_markup(extract_answer(reply)))
    for segment in split_reply(answer_text):
        text, is_non_english = prepare(segment, options)
        for revision in map(remove_unasserted_clauses, split_revisions(text)):
            if labels := _find_chosen_labels(revision.strip(), list(options), is_non_english):
                return labels.pop() if len(labels) == 1 else None
    return None


def _prepare_segment(segment: str, options: Mapping[str, str]) -> tuple[str, bool]:
    """Return `segment` with the mentions of `options` marked, and whether it is non-English."""
    text = mark_options(shortened := option_mentions.strip_restatement(segment, options), options)
    if is_non_english := option_mentions.is_non_english(text):
        text = mark_options(shortened, options, articles=False)
    return _RETRACTION.sub("wait, ", option_mentions.translate_keywords(text)), is_non_english


def _find_chosen_labels(text: str, labels: list[str], is_non_english: bool) -> set[str]:
    """Return the `labels` that `text` chooses, preferring explicit answers to implicit ones.

    If `is_non_english` and several labels are mentioned, only an explicit or endorsed one counts.
    """
    if _TRUNCATED_AT_FIRST_OPTION.fullmatch(text):
        return set()
    mentions = list(option_mentions.iter_mentions(text, labels))
    unrejected = [mention for mention in mentions if not _is_rejected(mention)]
    rejected = _collect_labels(mention for mention in mentions if _is_rejected(mention))
    opening = mentions[:1] if mentions[:1] == unrejected[:1] and _starts_with_answer(text) else []
    explicit = _collect_labels(m for m in opening if _ALONE.match(m.after))
    explicit = explicit or _collect_labels(filter(_is_declared_answer, unrejected))
    endorsed = _collect_labels(filter(_is_endorsed, unrejected))
    # In another language, any label may be rejected by a word that the glossary lacks.
    if is_non_english and len(_collect_labels(unrejected)) > 1:
        return explicit or endorsed - rejected
    leading = _collect_labels(m for m in opening if _ENDS_CLAUSE.match(m.after))
    concluded = (m for m in unrejected[-1:] if _CONCLUDED.search(m.before) and _is_favoured(m))
    if definite := explicit or leading or _collect_labels(concluded):
        return definite
    if {"both", "neither"} <= set(labels):
        if endorsed == set(labels[:2]):
            return {"both"}
        if not endorsed and (rejected >= set(labels[:2]) or _is_rejecting_both(mentions)):
            return {"neither"}
    if _FIRST.search(text) and _SECOND.search(text):
        unrejected = [mention for mention in unrejected if _CONDITIONAL.search(mention.before)]
    return (endorsed or _collect_labels(filter(_is_favoured, unrejected))) - rejected


def _collect_labels(mentions: Iterable[OptionMention]) -> set[str]:
    return {label for mention in mentions for label in mention.labels}


def _starts_with_answer(text: str) -> bool:
    """Return whether `text` starts with a mention of an option, and not with a list of options."""
    opening = _OPENING.match(text)
    if opening is None or not opening[0].endswith("⟦0⟧"):
        return opening is not None
    second = _SECOND.search(text)
    return second is None or any(
        restart.search(text, opening.end(), second.start()) for restart in (_FIRST, _THE_OTHERS)
    )


def _is_rejected(mention: OptionMention) -> bool:
    return bool(_REJECTED_BEFORE.search(mention.before) or _REJECTED_AFTER.match(mention.after))


def _is_rejecting_both(mentions: list[OptionMention]) -> bool:
    """Return whether one of `mentions` is the label `both`, followed by text like "are wrong"."""
    return any(m.labels == {"both"} and _REJECTED_AFTER.match(m.after) for m in mentions)


def _is_declared_answer(mention: OptionMention) -> bool:
    """Return whether `mention` follows a phrase that introduces the answer, such as "Answer:".

    `both` and `neither` count only if they are endorsed or end their clause, since they may be
    determiners, as in "Answer: both words are verbs".
    """
    is_determiner = mention.labels <= {"both", "neither"} and not _is_favoured(mention)
    return bool(_DECLARED.search(mention.before)) and not is_determiner


def _is_endorsed(mention: OptionMention) -> bool:
    is_chosen = _ENDORSED_BEFORE.search(mention.before) and _ENDS_CLAUSE.match(mention.after)
    return bool(is_chosen or _ENDORSED_AFTER.match(mention.after))


def _is_favoured(mention: OptionMention) -> bool:
    """Return whether `mention` is endorsed ("B is correct"), or ends a clause with no negation."""
    is_bare = _ENDS_CLAUSE.match(mention.after) and not _NEGATIVE_CLAUSE.search(mention.before)
    return bool(is_bare) or _is_endorsed(mention)


def parse_concept(reply: str | None, concepts: Sequence[str]) -> str | None:
    """Return the one of `concepts` that `reply` chooses, or None if it chooses none or several.

    `parse_choice` is tried first. It may fail because an explanation uses other concepts as
    ordinary words. The fallback is a case-sensitive search, which must find exactly one concept.
    That concept is returned unless `reply` negates or rejects it.
    """
    if label := parse_choice(reply, options := build_concept_options(concepts)):
        return label
    segment = next(iter(split_reply(strip_markup(extract_answer(reply)))), "")
    text = remove_unasserted_clauses(split_revisions(segment)[0])
    concept_by_name = {name: concept for concept, name in options.items()}
    any_name = "|".join(map(re.escape, sorted(concept_by_name, key=len, reverse=True)))
    if len(names := set(re.findall(rf"\b(?:{any_name})\b(?! [A-Z])", text))) != 1:
        return None
    (name,) = names
    mentions = list(option_mentions.iter_mentions(mark_options(text, {name: name}), [name]))
    is_negated = all(_NEGATIVE_CLAUSE.search(mention.before) for mention in mentions)
    return None if is_negated or any(map(_is_rejected, mentions)) else concept_by_name[name]


def build_concept_options(concepts: Sequence[str]) -> dict[str, str]:
    """Return a mapping from each of `concepts` to its text without a leading article `A`."""
    return {concept: concept.removeprefix("A ") for concept in concepts}  # As in "A God".
