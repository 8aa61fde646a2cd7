"""Turn split sentences into the padded token arrays that the tagger reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from metaphor_models.text.rendering import render_sentence

type Indices = NDArray[np.int64]

TOPIC_RADIUS = 16
"""The greatest distance in words between a metaphor and its topic. Offset 0 means no topic."""

# Few training sentences exceed `_MAX_SENTENCE_TOKENS`. A longer sentence, such as a
# transcript without punctuation, is read in overlapping windows.
_MAX_SENTENCE_TOKENS, _WINDOW_TOKENS = 126, 64
_MAX_WORD_TOKENS = 16


class Batch(NamedTuple):
    """A padded batch of windows. A window is a sentence, or an overlapping part of a long one.

    Attributes:
        inputs: The keyword arguments of the model.
        word_indices: By window and word, the word's index in the corpus.
        is_scored: By window and word, false for padding and for words that are only context.
    """

    inputs: dict[str, Indices]
    word_indices: Indices
    is_scored: NDArray[np.bool_]


@dataclass(frozen=True)
class EncodedCorpus:
    """Tokenized sentences as flat arrays, in which words are numbered across all sentences.

    Attributes:
        token_ids: Every word's tokens, without special tokens.
        token_types: 1 for a token of a capitalized word, if the encoder is uncased.
        token_offsets: The index of each word's first token, and then the token count.
        word_offsets: The index of each sentence's first word, and then the word count.
        windows: A row for each model input: the start and end of its words, and of the words
            that it scores. Exactly one window scores each word.
        special_ids: The tokens that open and close a window.
    """

    token_ids: NDArray[np.int32]
    token_types: NDArray[np.bool_]
    token_offsets: Indices
    word_offsets: Indices
    windows: Indices
    special_ids: tuple[int, int]

    @property
    def word_count(self) -> int:
        """The number of words, including punctuation."""
        return int(self.word_offsets[-1])

    def get_window_lengths(self) -> Indices:
        """Return each window's token count, including its two special tokens."""
        return self.token_offsets[self.windows[:, 1]] - self.token_offsets[self.windows[:, 0]] + 2

    def collate(self, window_indices: Indices) -> Batch:
        """Return the windows at `window_indices` as a batch, with a mask if any is padded."""
        start, end, scored_start, scored_end = self.windows[window_indices].T[..., None]
        word_indices = start + np.arange((end - start).max())
        is_word = word_indices < end
        is_scored = (scored_start <= word_indices) & (word_indices < scored_end)
        word_indices *= is_word

        first_token = self.token_offsets[start]
        length = self.token_offsets[end] - first_token
        columns = np.arange(-1, length.max() + 1)
        is_token = (columns >= 0) & (columns < length)
        token_indices = (first_token + columns) * is_token
        # Padding repeats the closing token, which the attention mask hides.
        special_ids = np.where(columns < 0, *self.special_ids)
        word_lengths = self.token_offsets[word_indices + 1] - self.token_offsets[word_indices]
        inputs = {
            "input_ids": np.where(is_token, self.token_ids[token_indices], special_ids),
            "token_type_ids": (self.token_types[token_indices] & is_token).astype(np.int64),
            "word_lengths": word_lengths * is_word,
        }
        if length.min() < length.max():
            inputs["attention_mask"] = (columns <= length).astype(np.int64)
        return Batch(inputs, word_indices, is_scored)


class WordEncoder:
    """Tokenizes each word separately, so that a repeated word is tokenized once."""

    def __init__(self, definition: str) -> None:
        """Load the tokenizer from `definition`, the text of a `tokenizer.json`."""
        self.definition = definition
        self._tokenizer = tokenizer = Tokenizer.from_str(definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A `</s>` in the user's text stays text.
        first, last = tokenizer.encode("").ids
        self._special_ids = first, last
        self._is_uncased = tokenizer.encode("A").ids == tokenizer.encode("a").ids
        self._tokenize_word = lru_cache(maxsize=200_000)(self._tokenize_uncached)

    def encode(self, sentences: Iterable[Sequence[str]]) -> EncodedCorpus:
        """Return the `EncodedCorpus` of `sentences`, each of which is a list of words."""
        token_ids: list[int] = []
        is_capitalized, token_offsets, word_offsets = [], [0], [0]
        windows: list[tuple[int, int, int, int]] = []
        for words in sentences:
            text, spans = render_sentence(words)
            previous_end = 0
            for start, end in spans:
                token_ids += self._tokenize_word(text[previous_end:end])
                token_offsets.append(len(token_ids))
                is_capitalized.append(self._is_uncased and text[start:end][:1].isupper())
                previous_end = end
            word_offsets.append(len(is_capitalized))
            windows += _split_into_windows(token_offsets, *word_offsets[-2:])
        return EncodedCorpus(
            np.array(token_ids, np.int32),
            np.array(is_capitalized, bool).repeat(np.diff(token_offsets)),
            np.array(token_offsets),
            np.array(word_offsets),
            np.array(windows, np.int64).reshape(-1, 4),
            self._special_ids,
        )

    def _tokenize_uncached(self, word: str) -> list[int]:
        token_ids: list[int] = self._tokenizer.encode(word, add_special_tokens=False).ids
        # Every word needs a token, even one whose characters the tokenizer drops.
        return token_ids[:_MAX_WORD_TOKENS] or [self._special_ids[1]]


def _split_into_windows(
    token_offsets: Sequence[int], start: int, end: int
) -> Iterator[tuple[int, int, int, int]]:
    """Split the sentence from word index `start` to `end` into overlapping windows, if it is long.

    `token_offsets` holds the index of each word's first token. Each window is four word indices:
    the start and end of its input, then the start and end of the words that it scores.
    """
    if token_offsets[end] - token_offsets[start] <= _MAX_SENTENCE_TOKENS:
        if start < end:
            yield start, end, start, end
        return
    offsets = np.array(token_offsets[start : end + 1])
    cuts = np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], _WINDOW_TOKENS // 2))
    for left, right in pairwise(sorted({*cuts.tolist(), end - start})):
        context_start = np.searchsorted(offsets, offsets[left] - _WINDOW_TOKENS // 4)
        context_end = np.searchsorted(offsets, offsets[right] + _WINDOW_TOKENS // 4, "right") - 1
        yield start + int(context_start), start + int(context_end), start + left, start + right


def group_by_length(lengths: Indices, batch_tokens: int, *, padded: bool) -> list[Indices]:
    """Group rows into batches of row indices, longest rows first.

    `lengths` holds each row's token count. A batch has at most `batch_tokens` tokens including
    padding, or else a single row. Unless `padded` is set, all rows of a batch have the same length.
    """
    order = np.argsort(-lengths, kind="stable")
    batches: list[Indices] = []
    start = 0
    while start < len(order):
        longest = int(lengths[order[start]])
        batch: Indices = order[start : start + max(1, batch_tokens // longest)]
        # Without these annotations, mypy spends minutes on NumPy's overloads.
        batch_lengths: Indices = lengths[batch]
        batches.append(batch if padded else batch[batch_lengths == batch_lengths[0]])
        start += len(batches[-1])
    return batches
