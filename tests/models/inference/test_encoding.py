import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphor_models.inference.encoding import WordEncoder, group_by_length

WORDS = st.sampled_from(["Cat", "unbelievably", ",", "", "\u200b", "[SEP]", "x1" * 24, "😀"])


@pytest.fixture(scope="module")
def encoder(encoders):
    return WordEncoder((encoders["bert"] / "tokenizer.json").read_text("utf-8"))


@settings(max_examples=40)
@given(st.lists(st.lists(WORDS, max_size=90), min_size=1, max_size=4))
def test_one_bounded_window_scores_each_word(encoder, sentences):
    corpus = encoder.encode([["Hello"], *sentences])
    batch = corpus.collate(np.arange(len(corpus.windows)))
    assert batch.word_indices[batch.is_scored].tolist() == list(range(corpus.word_count))
    lengths = corpus.get_window_lengths()
    assert lengths.max() <= 128
    assert (batch.inputs["word_lengths"].sum(axis=1) + 2).tolist() == lengths.tolist()


def test_padding_is_masked_and_capitals_are_marked(encoder):
    inputs = encoder.encode([["the", "Ann", "read"], ["Bob"]]).collate(np.arange(2)).inputs
    assert inputs["attention_mask"].tolist() == [[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]]
    assert inputs["token_type_ids"].tolist() == [[0, 0, 1, 0, 0], [0, 1, 0, 0, 0]]
    assert inputs["word_lengths"].tolist() == [[1, 1, 1], [1, 0, 0]]


@given(st.lists(st.integers(1, 12)), st.booleans())
def test_batches_hold_every_row_within_the_token_limit(lengths, padded):
    lengths = np.array(lengths, np.int64)
    batches = group_by_length(lengths, 10, padded=padded)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * lengths[batch].max() <= 10 for batch in batches)
    assert padded or all(len(set(lengths[batch])) == 1 for batch in batches)
