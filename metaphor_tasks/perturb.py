"""Mark, move or replace a word of a sentence, or shuffle all its words."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count, pairwise

from metaphor_tasks.data.seeding import choose_seeded, shuffle_seeded

MARK = "**"
"""The delimiter on each side of the word that a prompt asks about."""
PERTURBATIONS = ("original", "pos", "random", "beginning", "middle", "end")

# A capital A within a sentence is a name, as in `plan A`.
_ARTICLE = re.compile(r"(?:(?<![\w'’-])an?|(?:^|(?<=[.!?:] )|(?<=[‘“\"(]))A[nN]?)(?= [‘“\"'(]?$)")
_VOWEL_SOUND = re.compile(
    r"(?!eu|ewe|once|one\b|uni(?![mn]|de)|u[bkrst][aeiou])[aeiou]|h(?:eir|onest|onou?r|our)", re.I
)
# Compounds, contractions, plural possessives, prices and numbers each move as one word.
_WORD = re.compile(r"[£$€]?\w+(?:[-'’/&.\xad]\w+|(?<=\d)[,:]\d\w*)*(?:%|(?<=s)'(?!\w))?")
_ENCLOSING = {"()", "[]", "‘’", "“”", '""', "''"}
_CLAUSE_PUNCTUATION = ",;:"


@dataclass(frozen=True)
class Mention:
    """`word` as it occurs in `sentence` at the character offset `start`."""

    sentence: str
    word: str
    start: int

    @property
    def end(self) -> int:
        """The offset after the last character."""
        return self.start + len(self.word)

    def replace_word(self, word: str) -> Mention:
        """Return a copy with the word replaced by `word`, with matching capitalization."""
        if len(self.word) > 1 and self.word.isupper():
            word = word.upper()
        elif self.word[0].isupper():
            word = word[0].upper() + word[1:]
        elif word.istitle():
            word = word.lower()
        sentence = self.sentence[: self.start] + word + self.sentence[self.end :]
        return Mention(sentence, word, self.start)

    def mark_word(self) -> str:
        """Return the sentence with the word in **bold**."""
        return self.sentence[: self.start] + MARK + self.word + MARK + self.sentence[self.end :]


def substitute_word(mention: Mention, word: str) -> Mention:
    """Return `mention` with its word replaced by `word`, and a preceding `a` or `an` adjusted."""
    replaced = mention.replace_word(word)
    if not (old_article := _ARTICLE.search(replaced.sentence[: replaced.start])):
        return replaced
    suffix = "N" if old_article[0] == "AN" else "n"
    article = old_article[0][0] + suffix * bool(_VOWEL_SOUND.match(word))
    start, end = old_article.span()
    sentence = replaced.sentence[:start] + article + replaced.sentence[end:]
    return Mention(sentence, replaced.word, replaced.start + len(article) - len(old_article[0]))


@lru_cache(maxsize=100_000)  # The tasks of a group request the same perturbations.
def perturb_sentence(
    mention: Mention, kind: str, seed: str, substitute: str | None = None
) -> Mention | None:
    """Return `mention` under the perturbation `kind`, or None if that cannot change the sentence.

    `original` returns `mention`. `pos` replaces the word with `substitute`, a word of another part
    of speech. `random` shuffles all words. `beginning`, `middle` and `end` move the word there.
    `seed` determines the random choices.
    """
    if kind == "original":
        return mention
    if kind == "pos":
        result = substitute_word(mention, substitute) if substitute else mention
    else:
        layout = _SentenceLayout(mention)
        layout.reorder(kind, seed)
        result = layout.to_mention(mention.word)
    return result if result.sentence != mention.sentence else None


class _SentenceLayout:
    """A mention's sentence as `gaps[0] + words[0] + gaps[1] + ... + gaps[-1]`.

    The mention starts at the character `offset` of `words[target]`. If it spans several words, they
    are one element of `words`.
    """

    def __init__(self, mention: Mention) -> None:
        spans = [match.span() for match in _WORD.finditer(mention.sentence)]
        before = [span for span in spans if span[1] <= mention.start]
        after = [span for span in spans if span[0] >= mention.end]
        bounds = [mention.start, mention.end, *chain(*spans[len(before) : len(spans) - len(after)])]
        cuts = [0, *chain(*before), min(bounds), max(bounds), *chain(*after), len(mention.sentence)]
        pieces = [mention.sentence[start:end] for start, end in pairwise(cuts)]
        self.words, self.gaps = pieces[1::2], pieces[::2]
        self.target, self.offset = len(before), mention.start - min(bounds)

    def to_mention(self, word: str) -> Mention:
        """Return the mention of `word`, the target, in the sentence's current order."""
        pieces = [gap + text for gap, text in zip(self.gaps, [*self.words, ""], strict=True)]
        start = sum(map(len, pieces[: self.target])) + len(self.gaps[self.target])
        return Mention("".join(pieces), word, start + self.offset)

    def reorder(self, kind: str, seed: str) -> None:
        """Apply the perturbation `kind` with `seed`, unless the sentence is too short for it."""
        last = len(self.words) - 1
        if kind == "random":
            self._shuffle_words(seed)
        elif kind != "middle":
            self._move_target({"beginning": 0, "end": last}[kind])
        elif inner_indices := [index for index in range(1, last) if index != self.target]:
            self._move_target(choose_seeded(inner_indices, seed, "middle"))

    def _shuffle_words(self, seed: str) -> None:
        if len(set(self.words)) < 2:
            return
        for attempt in count():
            order = shuffle_seeded(range(len(self.words)), seed, "random", attempt)
            if (words := [self.words[index] for index in order]) != self.words:
                self.words, self.target = words, order.index(self.target)
                return

    def _move_target(self, index: int) -> None:
        """Move the target word, with any quotes or brackets around it, to `index`."""
        if index == self.target:
            return
        word = self.words.pop(self.target)
        before, after = self.gaps[self.target], self.gaps.pop(self.target + 1)
        while before[-1:] + after[:1] in _ENCLOSING:
            word, before, after = before[-1] + word + after[0], before[:-1], after[1:]
            self.offset += 1
        self.gaps[self.target] = self._merge_gaps(before, after)
        self.gaps.insert(min(index + 1, len(self.words)), " ")
        self.words.insert(index, word)
        self.target = index

    def _merge_gaps(self, before: str, after: str) -> str:
        """Return one separator to replace `before` and `after`, the gaps around a removed word."""
        if self.target == 0:
            return before + after.lstrip(_CLAUSE_PUNCTUATION).lstrip()
        gap = before.rstrip().rstrip(_CLAUSE_PUNCTUATION) + after
        if self.target == len(self.words):
            return gap
        if not after[:1].strip():
            gap = before + after.lstrip()
        return gap if " " in gap else f"{gap} "
