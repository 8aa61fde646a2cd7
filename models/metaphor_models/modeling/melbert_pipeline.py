"""MelBERT as a token classifier. A saved directory holds a copy of this module."""

from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor
from transformers import PreTrainedConfig

from metaphor_models.modeling.layers import MelbertHeads, get_lower_layers
from metaphor_models.modeling.melbert_examples import ExampleBuilder
from metaphor_models.modeling.pipeline import WordClassifier
from metaphor_models.text.splitting import Sentence, Word


class MelbertPipelineConfig(PreTrainedConfig):  # type: ignore[no-untyped-call]
    """Holds the fields of a `MelbertConfig`."""

    model_type = "melbert"
    logit_count = 1


class MelbertForTokenClassification(WordClassifier):
    """MelBERT for Transformers' pipeline, without per-target inputs or a frame encoder."""

    config_class = MelbertPipelineConfig

    def __init__(self, config: MelbertPipelineConfig) -> None:
        """Create the encoder and heads from `config`, with the weight names of `MelbertModel`."""
        super().__init__(config)
        self.heads = MelbertHeads(config, self.encoder.config.hidden_size)
        self.post_init()  # type: ignore[no-untyped-call]

    @cached_property
    def _builder(self) -> ExampleBuilder:
        return ExampleBuilder(self._tokenizer.backend_tokenizer.to_str(), self.config)

    def _score_words(self, sentences: list[list[Word]]) -> Iterator[tuple[Word, Tensor]]:
        split = [Sentence([word.text for word in words]) for words in sentences]
        for example in self._builder.build_examples(split):
            states = self.encoder(torch.tensor([example.input_ids], device=self.device))[0][0]
            contextual = torch.stack([states[t.start : t.end].mean(0) for t in example.targets])
            isolated = self._encode_isolated([target.word for target in example.targets])
            logits = self.heads(contextual, isolated, states.mean(0).expand_as(contextual))
            for target, logit in zip(example.targets, logits, strict=True):
                yield sentences[target.sentence][target.position], logit

    def _encode_isolated(self, words: list[str]) -> Tensor:
        depth = self.config.frozen_layers
        encoder = get_lower_layers(self.encoder, depth) if depth else self.encoder
        rows = {"input_ids": list(map(list, self._builder.encode_isolated(words)))}
        batch = self._tokenizer.pad(rows, return_tensors="pt").to(self.device)
        states, lengths = encoder(**batch)[0], batch.attention_mask.sum(dim=1).tolist()
        inner = (row[1 : length - 1] for row, length in zip(states, lengths, strict=True))
        return torch.stack([row.sum(0) / max(1, len(row)) for row in inner])
