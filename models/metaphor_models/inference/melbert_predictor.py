"""Run MelBERT and its baselines on torch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from metaphor_models.inference.devices import create_autocast_context, get_max_batch_tokens
from metaphor_models.inference.predictor import (
    EmbeddingCache,
    Floats,
    OnProgress,
    Outputs,
    Predictor,
    TaggerSettings,
    apply_sigmoid,
)
from metaphor_models.modeling.melbert import (
    MelbertCollator,
    MelbertModel,
    batch_by_length,
    pool_words,
)
from metaphor_models.modeling.melbert_examples import (
    MelbertExample,
    TargetWord,
    merge_duplicates,
)
from metaphor_models.text.splitting import Sentence


class ScoredBatch(NamedTuple):
    """The scored words of a batch, with their logits and vectors.

    The vectors come from the top frozen layer, or from the last layer if none is frozen.
    """

    targets: list[TargetWord]
    logits: Floats
    vectors: Floats


class IsolatedWordCache:
    """Caches the vectors of words encoded without context. Invalid once the weights change."""

    def __init__(self, model: MelbertModel, collator: MelbertCollator) -> None:
        """Encode words with `model`, in batches from `collator`."""
        self._model, self._collator = model, collator
        self._cache = EmbeddingCache(self._encode_words)

    @torch.no_grad()
    def get_vectors(self, words: Sequence[str]) -> Tensor:
        """Return a matrix with the context-free vector of each of `words`."""
        return torch.stack(self._cache.get_vectors(words))

    def _encode_words(self, words: list[str]) -> Iterator[tuple[str, Tensor]]:
        rows = dict(zip(words, self._collator.builder.encode_isolated(words), strict=True))
        for batch in batch_by_length(words, lambda word: len(rows[word]), 1024):
            padded = self._collator.pad_rows([rows[word] for word in batch])
            vectors = self._model.encode_words(*(part.to(self._model.device) for part in padded))
            # A view would keep its whole batch alive after the rest is evicted.
            yield from zip(batch, map(torch.clone, vectors.float()), strict=True)


class MelbertPredictor(Predictor):
    """Runs a MelBERT model whose weights no longer change, with its word heads if it has any."""

    def __init__(
        self, model: MelbertModel, tokenizer: PreTrainedTokenizerBase, fp32: bool = False
    ) -> None:
        """Wrap `model` and `tokenizer` for inference on its device. `fp32` disables bf16."""
        self.model, self._fp32 = model.train(False), fp32
        self.device = str(model.device)
        self._collator = MelbertCollator(tokenizer, model.config)
        self.builder = self._collator.builder
        self.settings = TaggerSettings(labels={}, lemma_rules={})
        if model.word_heads:
            self.settings = model.word_heads.settings
        self._isolated = IsolatedWordCache(model, self._collator)

    def encode_isolated(self, words: Sequence[str]) -> Floats:
        """Return the vector of each of `words`, encoded without context."""
        with create_autocast_context(self.model.device, self._fp32):
            return self._isolated.get_vectors(words).cpu().numpy()

    def predict(
        self, sentences: Sequence[Sequence[str]], on_progress: OnProgress | None = None
    ) -> Outputs:
        """Return each head's outputs for `sentences`. `on_progress` gets the fraction done."""
        offsets = np.cumsum([0, *map(len, sentences)])
        batches = list(self.run_batches([*map(Sentence, sentences)], on_progress))
        order = np.argsort([offsets[t.sentence] + t.position for b in batches for t in b.targets])
        outputs = {"metaphor": apply_sigmoid(np.concatenate([b.logits for b in batches])[order])}
        if heads := self.model.word_heads:
            vectors = np.vstack([batch.vectors for batch in batches])[order]
            outputs |= heads.predict(self, sentences, vectors)
        return outputs

    def score(
        self, sentences: Sequence[Sentence], on_progress: OnProgress | None = None
    ) -> list[dict[int, float]]:
        """Return the metaphor probabilities of each of `sentences`, keyed by word index.

        `on_progress` is called with the completed fraction.
        """
        scores = [dict.fromkeys(sentence.targets, 0.0) for sentence in sentences]
        for targets, logits, _ in self.run_batches(sentences, on_progress):
            for target, probability in zip(targets, apply_sigmoid(logits).tolist(), strict=True):
                scores[target.sentence][target.position] = probability
        return scores

    def run_batches(
        self, sentences: Sequence[Sentence], on_progress: OnProgress | None = None
    ) -> Iterator[ScoredBatch]:
        """Yield scored batches of `sentences`, passing the fraction done to `on_progress`."""
        examples = merge_duplicates(self.builder.build_examples(sentences))
        batch_tokens = get_max_batch_tokens(self.model.device)
        batches = batch_by_length(examples, lambda example: len(example.input_ids), batch_tokens)
        for done_count, batch in enumerate(batches, 1):
            yield self._run_batch(batch)
            if on_progress:
                on_progress(done_count / len(batches))

    @torch.no_grad()
    def _run_batch(self, batch: list[MelbertExample]) -> ScoredBatch:
        model, tensors = self.model, self._collator.collate_sentences(batch)
        inputs = {name: tensor.to(model.device) for name, tensor in tensors.items()}
        tokens = inputs["input_ids"], inputs["attention_mask"]
        targets = [target for example in batch for target in example.targets]
        with create_autocast_context(model.device, self._fp32):
            if model.config.mip:
                inputs["isolated"] = self._isolated.get_vectors([item.word for item in targets])
            inputs |= model.encode_frozen(*tokens)
            lower = inputs.get("lower_states")
            states = model.encode(*tokens, inputs.get("segment_ids"), lower)
            logits = model(**inputs, states=states).logits
        pieces = inputs["pieces"], inputs["piece_offsets"]
        vectors = pool_words(states if lower is None else lower, *pieces)
        return ScoredBatch(targets, logits.cpu().numpy(), vectors.cpu().numpy())
