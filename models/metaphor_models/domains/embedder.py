"""The frozen sentence embedder whose vectors a linear domain model reads. It needs torch."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from metaphor_models.domains.features import CONTEXT_DECAY, normalize_vectors
from metaphor_models.domains.phrase import Phrase
from metaphor_models.inference.devices import get_max_batch_tokens
from metaphor_models.inference.model_files import report_load_errors
from metaphor_models.inference.predictor import EmbeddingCache, Floats
from metaphor_models.modeling.melbert import MelbertCollator, MelbertConfig, batch_by_length
from metaphor_models.modeling.melbert_examples import merge_duplicates
from metaphor_models.text.splitting import Sentence

_MAX_TOKENS = 128


class PhraseEmbedder:
    """Embeds words in isolation and in context, in fp32."""

    def __init__(self, name: str, revision: str | None, device: str) -> None:
        """Load `revision` of the encoder `name` on `device`, or raise `MetaphorError`."""
        with report_load_errors(f"the embedder `{name}`"):
            model = AutoModel.from_pretrained(name, revision=revision, dtype=torch.float32)
            tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
        self._model = model.to(device)
        self._collator = MelbertCollator(tokenizer, MelbertConfig(max_tokens=_MAX_TOKENS))
        self._cache = EmbeddingCache(self._embed_uncached, capacity=20_000)

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each of `texts`, which are words or short texts."""
        return np.stack(self._cache.get_vectors(texts))

    def embed_in_context(self, phrases: Sequence[Phrase]) -> Floats:
        """Return two vectors for each of `phrases`: its first word, and the surrounding tokens."""
        rows: dict[tuple[str, ...], dict[int, int]] = {}
        for phrase in phrases:
            rows.setdefault(phrase.words, {})[phrase.start] = 1
        sentences = [Sentence(words, labels) for words, labels in rows.items()]
        examples = merge_duplicates(self._collator.builder.build_examples(sentences))
        encoded = self._encode_rows([example.input_ids for example in examples])
        vectors = {}
        for example, states in zip(examples, encoded, strict=True):
            token_indices = np.arange(len(states), dtype=np.float32)
            for target in example.targets:
                distance = np.maximum(target.start - token_indices, token_indices - target.end + 1)
                vectors[sentences[target.sentence].words, target.position] = (
                    states[target.start : target.end].sum(axis=0),
                    (np.exp(-distance / CONTEXT_DECAY) * (distance > 0)) @ states,
                )
        return np.array([vectors[phrase.words, phrase.start] for phrase in phrases])

    def _embed_uncached(self, texts: list[str]) -> Iterable[tuple[str, Floats]]:
        encodable = [text.encode(errors="replace").decode() for text in texts]
        states = self._encode_rows(self._collator.builder.encode_isolated(encodable))
        return zip(texts, (normalize_vectors(row.mean(axis=0)) for row in states), strict=True)

    @torch.no_grad()
    def _encode_rows(self, rows: Sequence[Sequence[int]]) -> list[Floats]:
        """Return the last hidden states of each of `rows` of token ids."""
        states: dict[int, Floats] = {}
        device = self._model.device
        batch_tokens = get_max_batch_tokens(device)
        for batch in batch_by_length(range(len(rows)), lambda i: len(rows[i]), batch_tokens):
            padded = self._collator.pad_rows([rows[index] for index in batch])
            output = self._model(*(part.to(device) for part in padded))[0].cpu().numpy()
            states |= {i: row[: len(rows[i])] for i, row in zip(batch, output, strict=True)}
        return [states[index] for index in range(len(rows))]
