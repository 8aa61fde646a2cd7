"""The input, output and training examples of a domain model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from metaphor_models.text.rendering import clean_words
from metaphor_models.text.splitting import Sentence, Word

ROLES = ("source", "target")
NO_DOMAIN = "none"
"""The label of a metaphor whose domain is none of the others."""


@dataclass(frozen=True)
class Phrase:
    """The metaphorical words `words[start:end]` of a tokenized sentence.

    `topic` is the index of the word that they describe, if it is known.
    """

    words: tuple[str, ...]
    start: int
    end: int
    topic: int | None = None

    @classmethod
    def from_offsets(cls, sentence: Sequence[Word], start: int, end: int) -> Self | None:
        """Return the words of `sentence` that overlap characters `start` to `end`, or `None`."""
        indices = [index for index, word in enumerate(sentence) if word.has_overlap((start, end))]
        if not indices:
            return None
        words = clean_words([word.text for word in sentence])
        return cls(tuple(words), indices[0], indices[-1] + 1)

    @property
    def text(self) -> str:
        """The phrase's words in lower case."""
        return " ".join(self.words[self.start : self.end]).lower()

    @property
    def topic_text(self) -> str:
        """The topic word in lower case, or the empty string."""
        return "" if self.topic is None else self.words[self.topic].lower()

    def to_sentence(self) -> Sentence:
        """Return a `Sentence` in which only the phrase's first word is labelled, as a metaphor."""
        return Sentence(self.words, {self.start: 1})


@dataclass(frozen=True)
class LabelledPhrase:
    """A metaphor with domain `labels`, keyed by `source`, `target` or both.

    `topics` holds the indices of the words that the metaphor describes. A metaphor that is labelled
    as having no topic has its own index there.
    """

    phrase: Phrase
    labels: dict[str, str]
    topics: tuple[int, ...] = ()


class Guess(NamedTuple):
    """A domain label, and the probability that it is correct."""

    label: str
    confidence: float


@dataclass(frozen=True, kw_only=True)
class Domains:
    """A metaphor's domains. A domain is `None` if unsure. Target fields mirror source fields.

    Attributes:
        sources: The three likeliest sources. The first is `source`, unless that is `None`.
        source_group: The group of `source`. If `source` is `None`, the likeliest group, provided
            that its confidence is at least 0.5.
        source_group_confidence: The confidence of the group of `source`, or of the likeliest group
            if `source` is `None`.
    """

    source: str | None = None
    target: str | None = None
    sources: tuple[Guess, ...] = ()
    targets: tuple[Guess, ...] = ()
    source_group: str | None = None
    target_group: str | None = None
    source_group_confidence: float | None = None
    target_group_confidence: float | None = None

    def mapping(self) -> str:
        """Return the mapping, such as `TAXATION (0.97) is THEFT (0.52)`. `?` means unsure."""
        return " is ".join(
            _format_label(label, guesses) if label else "?"
            for label, guesses in ((self.target, self.targets), (self.source, self.sources))
        )

    def describe(self) -> str:
        """Return `mapping()` if both domains are known, else text such as `domains unsure`."""
        if self.source and self.target:
            return self.mapping()
        if self.source:
            return f"source {_format_label(self.source, self.sources)}, target unsure"
        if self.target:
            return f"target {_format_label(self.target, self.targets)}, source unsure"
        return "domains unsure"


def _format_label(label: str, guesses: Sequence[Guess]) -> str:
    return f"{label.upper()} ({guesses[0].confidence:.2f})"
