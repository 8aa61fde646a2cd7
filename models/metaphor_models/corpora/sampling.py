"""Deterministic sampling of a corpus's labels, and of texts to hold out."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from metaphor_models.text.splitting import Sentence
from metaphor_tasks.data.seeding import shuffle_seeded


def sample_labels(sentences: list[Sentence], label_count: int | None) -> list[Sentence]:
    """Return `sentences` with a fixed sample of `label_count` labels, or all labels if `None`."""
    if label_count is None:
        return sentences
    label_indices = [(row, index) for row, item in enumerate(sentences) for index in item.labels]
    sampled: dict[int, dict[int, int]] = {}
    for sentence_index, word_index in sorted(shuffle_seeded(label_indices, "sample")[:label_count]):
        label = sentences[sentence_index].labels[word_index]
        sampled.setdefault(sentence_index, {})[word_index] = label
    return [replace(item, labels=sampled.get(row, {})) for row, item in enumerate(sentences)]


def select_held_out_texts(sentences: Collection[Sentence], fraction: float) -> set[str]:
    """Return the ids of the texts of `sentences` to hold out.

    In each genre, at least one text is selected, and the selected texts have about `fraction` of
    the labels. Duplicates of a selected text are selected too.
    """
    held_out_ids: set[str] = set()
    canonical_ids = map_duplicate_texts(sentences)
    for genre in {sentence.genre for sentence in sentences}:
        sizes: Counter[str] = Counter()
        for sentence in sentences:
            if sentence.genre == genre:
                sizes[canonical_ids[sentence.text_id]] += len(sentence.labels)
        remaining_size, genre_ids = fraction * sizes.total(), []
        for text_id in shuffle_seeded(sorted(sizes), "dev"):
            if sizes[text_id] <= 1.25 * remaining_size:
                genre_ids.append(text_id)
                remaining_size -= sizes[text_id]
        held_out_ids.update(genre_ids or [min(sorted(sizes), key=sizes.__getitem__)])
    return {text_id for text_id in canonical_ids if canonical_ids[text_id] in held_out_ids}


def map_duplicate_texts(sentences: Collection[Sentence]) -> dict[str, str]:
    """Map each text id of `sentences` to the first id with the same words, ignoring case."""
    contents: dict[str, set[str]] = {}
    for sentence in sentences:
        words = " ".join(filter(str.isalnum, sentence.words)).casefold()
        contents.setdefault(sentence.text_id, set()).add(words)
    first_ids: dict[frozenset[str], str] = {}
    return {key: first_ids.setdefault(frozenset(words), key) for key, words in contents.items()}
