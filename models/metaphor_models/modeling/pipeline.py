"""The tagger as a token classifier, for Transformers' Auto classes and pipeline.

A saved directory holds a copy of this module and of the modules that it imports.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import TokenClassifierOutput
from transformers.utils.hub import cached_file

from metaphor_models.inference.encoding import WordEncoder
from metaphor_models.modeling.tagger_heads import TaggerHeads
from metaphor_models.text.splitting import Word, split_sentences

LABELS = ("O", "B-METAPHOR", "I-METAPHOR")
_MASKED_LOGIT = -1e4


class WordClassifier(PreTrainedModel):  # type: ignore[no-untyped-call]
    """Labels each token with its word's label. Text of any length is split into sentences.

    The logits are shifted so that a probability of 0.5 is the model's threshold.
    """

    def __init__(self, config: PreTrainedConfig) -> None:
        """Create the encoder of `config`. A subclass adds the heads."""
        super().__init__(config)
        self.encoder = AutoModel.from_config(AutoConfig.for_model(**config.encoder_config))  # type: ignore[no-untyped-call]
        self.encoder.pooler = None

    @torch.no_grad()
    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, **_: Any
    ) -> TokenClassifierOutput:
        """Return label logits for each token of `input_ids`. `attention_mask` is ignored.

        Raise `ValueError` if the tokens do not encode a whole, unsplit text.
        """
        logits = torch.full((*input_ids.shape, len(LABELS)), _MASKED_LOGIT, device=self.device)
        logits[..., 0] = 0
        shift = torch.tensor(float(self.config.threshold)).logit(eps=1e-6).item()
        special = set(self._tokenizer.all_special_ids) - {self._tokenizer.unk_token_id}
        for row, ids in zip(logits, input_ids.tolist(), strict=True):
            columns = [column for column, token in enumerate(ids) if token not in special]
            text = self._tokenizer.decode(text_ids := [ids[column] for column in columns])
            encoded = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
            if encoded.input_ids != text_ids:
                raise ValueError("Give the text as it is, not split into words or truncated.")
            ends = [end for _, end in encoded.offset_mapping]
            for word, logit in self._score_words(list(split_sentences(text))):
                if not word.is_punctuation:
                    first, last = bisect_right(ends, word.start), bisect_right(ends, word.end)
                    row[columns[first], 1] = row[columns[first + 1 : last], 2] = logit - shift
        return TokenClassifierOutput(logits=logits)

    @cached_property
    def _tokenizer(self) -> Any:
        return AutoTokenizer.from_pretrained(self.name_or_path, trust_remote_code=False)

    def _score_words(self, sentences: list[list[Word]]) -> Iterator[tuple[Word, Tensor]]:
        """Yield each word of `sentences` with its metaphor logit."""
        raise NotImplementedError


class TaggerPipelineConfig(PreTrainedConfig):  # type: ignore[no-untyped-call]
    """Holds the fields of a `TaggerConfig`."""

    model_type = "metaphor-tagger"


class TaggerForTokenClassification(WordClassifier):
    """The tagger for Transformers' pipeline. Its input is byte tokens, to keep case and spacing."""

    config_class = TaggerPipelineConfig

    def __init__(self, config: TaggerPipelineConfig) -> None:
        """Create the encoder and heads from `config`, with the weight names of `TaggerModel`."""
        super().__init__(config)
        self.heads = TaggerHeads(self.encoder.config.hidden_size, config.labels)
        self.post_init()  # type: ignore[no-untyped-call]

    @cached_property
    def _word_encoder(self) -> WordEncoder:
        path = cached_file(str(self.name_or_path), "encoder_tokenizer.json")
        return WordEncoder(Path(str(path)).read_text("utf-8"))

    def _score_words(self, sentences: list[list[Word]]) -> Iterator[tuple[Word, Tensor]]:
        words = [word for sentence in sentences for word in sentence]
        corpus = self._word_encoder.encode([word.text for word in row] for row in sentences)
        for index in range(len(corpus.windows)):
            arrays, word_indices, is_scored = corpus.collate(np.array([index]))
            inputs = {key: torch.from_numpy(array).to(self.device) for key, array in arrays.items()}
            word_lengths = inputs.pop("word_lengths")
            embeddings = self.encoder.get_input_embeddings()(inputs["input_ids"])
            logits = self.heads(self.encoder(**inputs)[0], embeddings, word_lengths)["metaphor"]
            for word_index, logit in zip(word_indices[is_scored], logits[is_scored], strict=True):
                yield words[word_index], logit
