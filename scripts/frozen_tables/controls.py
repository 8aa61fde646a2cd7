"""Match each item with literal controls from VUA, for the shuffle tasks and for the word tasks."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from metaphor_tasks.data.seeding import compute_stable_hash
from metaphor_tasks.data.word_forms import get_lemmas_by_pos
from scripts.frozen_tables.corpus import (
    MunchItem,
    Token,
    VuaSentence,
    is_complete_sentence,
    is_plainly_literal,
    is_readable,
    is_truncated,
)
from scripts.frozen_tables.wordnet import CONTENT_POS

# Costs stay whole numbers, which add up alike on every machine. The seeded remainder breaks ties.
_TIE_BREAK = 10**6
_UNMATCHED = 10**12


def match_controls[Control](
    items: Sequence[MunchItem],
    controls: Mapping[str, Control],
    cost: Callable[[MunchItem, Control], int | None],
) -> Iterator[tuple[MunchItem, Control]]:
    """Pair as many items with controls as possible, at the least total cost.

    Args:
        items: The items.
        controls: The controls, by a name that seeds the tie-break.
        cost: Returns the cost of a pair, or None to forbid it.

    Yields:
        Each matched item with its control.
    """
    costs = np.full((len(items), len(controls)), _UNMATCHED)
    for row, item in enumerate(items):
        for column, (name, control) in enumerate(controls.items()):
            if (pair_cost := cost(item, control)) is not None:
                costs[row, column] = (
                    pair_cost * _TIE_BREAK + compute_stable_hash(item.id, name) % _TIE_BREAK
                )
    names = list(controls)
    for row, column in zip(*linear_sum_assignment(costs), strict=True):
        if costs[row, column] < _UNMATCHED:
            yield items[row], controls[names[column]]


MIN_CONTROL_WORD_COUNT = 5
MAX_WORD_COUNT_DIFFERENCE = 2

# Costs, in characters of difference in length.
_MARK, _WORD, _CAPITAL, _OTHER_POS = 14, 4, 6, 10
_NOT_BOTH_TEST, _SENTENCE_AGAIN, _NOT_UNDER_POS = 24, 30, 120
_MARKS = re.compile(r"[^a-z ]")

# VUA-18 tags these as verbs, adjectives, adverbs or nouns, like the content words.
_AUXILIARIES = """
    am are be been being is was were had has have having did do does doing done can could may
    might must need ought shall should will would gon wan got let"""
_FUNCTION_WORDS = """
    her his its mine my our own their your what whatever which who whom whose that this these those
    he him it me she them they us we you two far since whither
    all another any both each either enough every few least less many more most much neither no
    none one ones other others same several some such
    anybody anyone anything everybody everyone everything nobody nothing somebody someone something
    about above across after again ago along also anyway around as away back before behind below
    by down else even ever hence here how however in indeed just like never not now off on once only
    out over per quite rather so still then there therefore though through thus too under up very
    well when whenever where whereby wherever why yes yet"""
_EXCLUDED = frozenset((_AUXILIARIES + _FUNCTION_WORDS).split())

HasSubstitute = Callable[[Token], bool]


def select_sentence_controls(
    items: Sequence[MunchItem], sentences: Sequence[VuaSentence], has_substitute: HasSubstitute
) -> Iterator[tuple[MunchItem, VuaSentence, Token]]:
    """Match items with sentences that have no metaphor, and a similar length and genre.

    Args:
        items: The MUNCH items.
        sentences: VUA's sentences.
        has_substitute: Returns whether a word has a substitute in another part of speech.

    Yields:
        Each matched item, its control, and the control's word to perturb.
    """
    literal = {
        sentence.text: sentence
        for sentence in sentences
        if not any(token.metaphor for token in sentence.tokens) and not sentence.metaphors
        if sentence.length >= MIN_CONTROL_WORD_COUNT and is_complete_sentence(sentence)
        if find_content_words(sentence) and not is_truncated(sentence)
    }
    complete_items = [item for item in items if is_complete_sentence(item.sentence)]
    ordered_items = sorted(complete_items, key=lambda item: has_substitute(item.target))
    first_of_sentence = {item.sentence.id: item for item in ordered_items}

    @cache
    def get_control_word(control: VuaSentence, pos: str | None, substitutes: bool) -> Token:
        return choose_word(control, pos, has_substitute if substitutes else lambda _: False)

    def get_word_for_item(control: VuaSentence, item: MunchItem) -> Token:
        return get_control_word(control, item.target.pos, has_substitute(item.target))

    def compute_cost(item: MunchItem, control: VuaSentence) -> int | None:
        sentence = item.sentence
        if abs(sentence.length - control.length) > MAX_WORD_COUNT_DIFFERENCE:
            return None
        word = get_word_for_item(control, item)
        return (
            _compute_surface_distance(sentence, control)
            + _OTHER_POS * (word.pos != item.target.pos)
            + _NOT_BOTH_TEST * (not (sentence.is_test and control.is_test))
            + _SENTENCE_AGAIN * (first_of_sentence[sentence.id] is not item)
            + _NOT_UNDER_POS * (not (has_substitute(item.target) and has_substitute(word)))
        )

    for genre in sorted({item.sentence.genre for item in complete_items}):
        group_items = [item for item in complete_items if item.sentence.genre == genre]
        controls = {control.id: control for control in literal.values() if control.genre == genre}
        for item, control in match_controls(group_items, controls, compute_cost):
            yield item, control, get_word_for_item(control, item)


def find_content_words(sentence: VuaSentence) -> list[Token]:
    """Return the stand-alone content words of `sentence` that are not names."""
    return [
        token
        for token in sentence.tokens
        if token.pos in CONTENT_POS
        # Names are often mistagged as nouns; a capital is the safer sign of one.
        and token.text.islower()
        and len(token.text) > 1
        and token.text not in _EXCLUDED
        and token.pos in get_lemmas_by_pos(token.text)
        and sentence.is_standalone_word(token)
    ]


def choose_word(control: VuaSentence, pos: str | None, has_substitute: HasSubstitute) -> Token:
    """Return a word of `control`, preferring `pos`, then `has_substitute`, then an inner one."""
    ends = control.tokens[0], control.tokens[-1]
    return max(
        find_content_words(control),
        key=lambda token: (
            token.pos == pos,
            has_substitute(token),
            token not in ends,
            compute_stable_hash(control.id, token.start),
        ),
    )


def _compute_surface_distance(first: VuaSentence, other: VuaSentence) -> int:
    """Measure the difference in length, capitals and punctuation.

    Sentences without a metaphor are shorter, and have shorter words and more names. A pair that
    differs in the opposite direction offsets that bias, and costs less.
    """
    marks, others = _count_marks(first), _count_marks(other)
    characters, words = len(first.text) - len(other.text), first.length - other.length
    mark_difference = (marks - others).total() + (others - marks).total()
    signed_difference = characters - _CAPITAL * (marks["A"] - others["A"])
    return abs(characters) + _WORD * abs(words) + _MARK * mark_difference + signed_difference


@cache
def _count_marks(sentence: VuaSentence) -> Counter[str]:
    """Count the capitals, the digits and each punctuation mark."""
    marks = _MARKS.findall(sentence.text)
    return Counter("A" if mark.isupper() else "0" if mark.isdigit() else mark for mark in marks)


MAX_USE_COUNT = 3

# In words of difference in length.
_REUSED, _INCOMPLETE, _OTHER_GENRE, _UNTAGGED, _WORD_NOT_BOTH_TEST = 1000, 300, 100, 30, 20

_Use = tuple[VuaSentence, Token, int]


def select_word_controls(
    items: Sequence[MunchItem], sentences: Sequence[VuaSentence]
) -> Iterator[tuple[MunchItem, VuaSentence, Token]]:
    """Match items with literal uses of the same word in the same part of speech.

    A control is reused, up to `MAX_USE_COUNT` times, only if its word has too few literal uses.

    Args:
        items: The MUNCH items.
        sentences: VUA's sentences.

    Yields:
        Each matched item, its control, and the word in that control.
    """
    by_word: dict[tuple[str, str | None], list[MunchItem]] = defaultdict(list)
    for item in items:
        sentence, target = item.sentence, item.target
        if target.pos and is_readable(sentence) and sentence.is_standalone_word(target):
            by_word[target.text, target.pos].append(item)
    literal: dict[tuple[str, str | None], list[tuple[VuaSentence, Token]]] = defaultdict(list)
    for sentence in filter(is_readable, sentences):
        for token in sentence.tokens:
            if (token.text, token.pos) in by_word and is_plainly_literal(sentence, token):
                literal[token.text, token.pos].append((sentence, token))
    for word, group_items in by_word.items():
        uses = {
            f"{sentence.id} {token.start} {use_index}": (sentence, token, use_index)
            for use_index in range(MAX_USE_COUNT)
            for sentence, token in literal[word]
        }
        for item, (sentence, token, _) in match_controls(
            group_items, uses, _compute_word_control_cost
        ):
            yield item, sentence, token


def _compute_word_control_cost(item: MunchItem, use: _Use) -> int | None:
    sentence, (other, token, use_index) = item.sentence, use
    if other.id == sentence.id or other.text == sentence.text:
        return None
    return (
        _REUSED * use_index
        + _INCOMPLETE * (not is_complete_sentence(other))
        + _OTHER_GENRE * (other.genre != sentence.genre)
        + _UNTAGGED * (not token.is_tagged)
        + _WORD_NOT_BOTH_TEST * (not (sentence.is_test and other.is_test))
        + abs(other.length - sentence.length)
    )
