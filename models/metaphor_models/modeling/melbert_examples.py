"""Convert sentences into MelBERT's token sequences. A target here is a word to be scored."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from metaphor_models.text.rendering import clean_word, render_sentence
from metaphor_models.text.splitting import Sentence

Span = tuple[int, int]

UNKNOWN_POS = "X"
_MAX_SUFFIX_TOKENS = 8  # In tokens: the POS tag or the repeated word after a per-target sentence.
# Few training sentences exceed `_MAX_SENTENCE_TOKENS`. Longer text, such as a transcript without
# punctuation, is read in windows of `_WINDOW_TOKENS`.
_MAX_SENTENCE_TOKENS, _WINDOW_TOKENS = 128, 48


class Segment(IntEnum):
    """A token's role relative to the target of a per-target example."""

    OTHER = 0
    TARGET = 1
    CLAUSE = 2
    POS = 3


class TargetWord(NamedTuple):
    """A word to score: its sentence and word indices, and its token span in the example."""

    sentence: int
    position: int
    word: str
    start: int
    end: int


@dataclass(frozen=True)
class MelbertExample:
    """One input row of MelBERT: its token ids, the words to score, and any `Segment` ids."""

    input_ids: tuple[int, ...]
    targets: list[TargetWord]
    segment_ids: tuple[int, ...] = ()


class ExampleBuilder:
    """Builds an example per sentence or per target, or overlapping windows of a long sentence."""

    def __init__(self, tokenizer_definition: str, config: Any) -> None:
        """Load the JSON `tokenizer_definition`. `config` has the fields of `MelbertConfig`."""
        self._tokenizer = Tokenizer.from_str(tokenizer_definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # A `</s>` in the user's text stays text.
        self._config, (self._first, self._last) = config, self._tokenizer.encode("").ids
        suffix_length = _MAX_SUFFIX_TOKENS + 1 if config.per_target else 0
        self._max_content_tokens = config.max_tokens - 2 - suffix_length

    def build_examples(self, sentences: Sequence[Sentence]) -> list[MelbertExample]:
        """Return the model inputs for `sentences`. Each word to score is in exactly one example."""
        if not sentences:
            return []
        rendered = [render_sentence(sentence.words) for sentence in sentences]
        encodings = self._tokenize([text for text, _ in rendered])
        examples: list[MelbertExample] = []
        for index, (ids, offsets) in enumerate(encodings):
            sentence, spans = sentences[index], _align_tokens(rendered[index][1], offsets)
            words = sentence.words
            targets = [
                TargetWord(index, position, clean_word(words[position]).lower(), *spans[position])
                for position in sentence.targets
            ]
            for shift, example in self._iter_windows(ids, targets):
                if self._config.per_target:
                    examples += self._iter_target_examples(example, sentence, spans, shift)
                else:
                    examples.append(example)
        return examples

    def encode_isolated(self, words: Sequence[str]) -> list[tuple[int, ...]]:
        """Return the token ids of `<s> word </s>` for each of `words`."""
        encodings = self._tokenize([f" {word}" for word in words])
        return [(self._first, *ids[: self._max_content_tokens], self._last) for ids, _ in encodings]

    def _tokenize(self, texts: list[str]) -> list[tuple[list[int], list[Span]]]:
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        return [(encoding.ids, encoding.offsets) for encoding in encodings]

    def _iter_windows(
        self, ids: list[int], targets: list[TargetWord]
    ) -> Iterator[tuple[int, MelbertExample]]:
        """Split the token `ids` into overlapping examples, each with the `targets` near its centre.

        Yield `(shift, example)`. Adding `shift` to an index in `ids` gives the example's index.
        """
        window_size = self._max_content_tokens
        if len(ids) > _MAX_SENTENCE_TOKENS:
            window_size = min(window_size, _WINDOW_TOKENS)
        windows: dict[int, list[TargetWord]] = {}
        for target in targets:
            centred = target.start - target.start % (window_size // 2) - window_size // 4
            windows.setdefault(max(0, min(centred, len(ids) - window_size)), []).append(target)
        for start, window_targets in windows.items():
            input_ids = (self._first, *ids[start : start + window_size], self._last)
            shift = 1 - start
            moved = [
                item._replace(start=item.start + shift, end=min(item.end + shift, len(input_ids)))
                for item in window_targets
            ]
            yield shift, MelbertExample(input_ids, moved)

    def _iter_target_examples(
        self, window: MelbertExample, sentence: Sentence, spans: list[Span], shift: int
    ) -> Iterator[MelbertExample]:
        """Yield an example `<s> sentence </s> POS </s>` for each word to score in `window`.

        Without the MIP and SPV heads, the word itself replaces its POS tag. `spans` holds the token
        span of each word of `sentence`, and adding `shift` converts it to indices in `window`.
        """
        commas = [-1, *(i for i, word in enumerate(sentence.words) if word == ","), len(spans)]
        for target in window.targets:
            segments = [Segment.OTHER] * len(window.input_ids)
            if self._config.mip or self._config.spv:
                text, kind = sentence.pos.get(target.position, UNKNOWN_POS), Segment.POS
                after = bisect_left(commas, target.position)
                start = max(1, spans[commas[after - 1] + 1][0] + shift)
                end = min(len(segments) - 1, spans[commas[after] - 1][1] + shift)
                segments[start:end] = [Segment.CLAUSE] * len(segments[start:end])
            else:
                text, kind = target.word, Segment.TARGET
            segments[target.start : target.end] = [Segment.TARGET] * (target.end - target.start)
            suffix = self.encode_isolated([text])[0][1:-1][:_MAX_SUFFIX_TOKENS]
            yield MelbertExample(
                (*window.input_ids, *suffix, self._last),
                [target],
                (*segments, *[kind] * len(suffix), Segment.OTHER),
            )


def merge_duplicates(examples: list[MelbertExample]) -> list[MelbertExample]:
    """Return `examples` with identical token sequences merged, so that each is encoded once."""
    merged: dict[tuple[tuple[int, ...], tuple[int, ...]], MelbertExample] = {}
    for example in examples:
        first = merged.setdefault((example.input_ids, example.segment_ids), example)
        if first is not example:
            first.targets.extend(example.targets)
    return list(merged.values())


def _align_tokens(words: list[Span], tokens: list[Span]) -> list[Span]:
    """Return the range of token indices of each word. `words` and `tokens` are character spans.

    A word that overlaps no token gets the next token.
    """
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    spans = []
    for start, end in words:
        first = bisect_right(ends, start)
        spans.append((first, max(first + 1, bisect_left(starts, end))))
    return spans
