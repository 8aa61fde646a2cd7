"""A metaphor as the tagger reports it, and the rule that joins its words into a phrase."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import NamedTuple

from metaphor_models.domains.phrase import Domains
from metaphor_models.text.grammar import is_content_word
from metaphor_models.text.rendering import clean_word
from metaphor_models.text.splitting import Word, split_sentences

_DETERMINERS = {"a", "an", "the", "my", "your", "his", "her", "its", "our", "their", "'s"}
_PARTICLES = {
    *("up", "down", "out", "off", "over", "away"),
    *("back", "through", "along", "around", "apart", "together"),
}


class Topic(NamedTuple):
    """The word that a metaphor describes, at `text[start:end]`."""

    word: str
    start: int
    end: int
    lemma: str


@dataclass(frozen=True)
class Metaphor(Domains):
    """A word used metaphorically, which is `text[start:end]`, with its domains.

    `pos` is a universal tag such as `VERB`. `novelty` runs from -1, for the most conventional
    metaphors, to 1. `pos`, `novelty`, `lemma` and `topic` are `None` if the model has no such head.
    """

    word: str
    start: int
    end: int
    score: float
    sentence: str = field(repr=False)
    _: KW_ONLY
    lemma: str | None = None
    pos: str | None = None
    novelty: float | None = None
    topic: Topic | None = None


def join_phrases(
    text: str, metaphors: Sequence[Metaphor], sentences: Sequence[list[Word]] | None = None
) -> list[Metaphor]:
    """Merge the metaphorical words of each phrase into one metaphor.

    Content words are merged if at most a determiner separates them, as in `turns the tables`, and
    include a following particle, as in `trots out`. Other function words stay separate.

    Args:
        text: The document.
        metaphors: Its single-word metaphors.
        sentences: Its sentences, if it is already split.

    Returns:
        The phrases. Each has the fields of its highest-scoring content word, and the highest
        novelty of its words.
    """
    by_start = {metaphor.start: metaphor for metaphor in metaphors}
    return [
        _merge_metaphors(
            text, words, [by_start[word.start] for word in words if word.start in by_start]
        )
        for sentence in sentences or split_sentences(text)
        for words in _iter_phrases(sentence, by_start)
    ]


def _iter_phrases(sentence: list[Word], by_start: Mapping[int, object]) -> Iterator[list[Word]]:
    """Yield the words of each phrase in `sentence`. `by_start` has the metaphors' start offsets."""

    def is_word_in(index: int, forms: set[str]) -> bool:
        return index < len(sentence) and clean_word(sentence[index].text).lower() in forms

    def is_content_metaphor(index: int) -> bool:
        word = sentence[index] if index < len(sentence) else None
        return word is not None and word.start in by_start and is_content_word(word.text)

    end = 0
    for start, word in enumerate(sentence):
        if start < end or word.start not in by_start:
            continue
        end, last = start + 1, start
        while is_content_metaphor(last):
            end = last + 1 + is_word_in(last + 1, _PARTICLES)
            last = end + is_word_in(end, _DETERMINERS)
        yield sentence[start:end]


def _merge_metaphors(text: str, words: list[Word], parts: list[Metaphor]) -> Metaphor:
    head = max(parts, key=lambda part: (is_content_word(part.word), part.score))
    novelty = max((part.novelty for part in parts if part.novelty is not None), default=None)
    start, end = words[0].start, words[-1].end
    return replace(head, word=text[start:end], start=start, end=end, novelty=novelty)
