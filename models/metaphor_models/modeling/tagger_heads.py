"""The tagger's heads. This module and the modules that it imports are copied into saved models."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from metaphor_models.inference.encoding import TOPIC_RADIUS

_MASKED_LOGIT = -1e4
_TOPIC_WIDTH = 64


class TaggerHeads(nn.Module):
    """The heads for metaphor (MIP and SPV), part of speech, novelty, topic, source and target.

    MIP (Metaphor Identification Procedure) compares a word's contextual vector with the mean of its
    input embeddings. SPV (selectional preference violation) compares it with the sentence's mean.
    """

    def __init__(self, width: int, labels: Mapping[str, Sequence[str]]) -> None:
        """Create heads for states of size `width`, with the class names in `labels`."""
        super().__init__()
        self.mip = _build_mlp(2 * width, 256, 1)
        self.spv = _build_mlp(2 * width, 256, 1)
        self.pos = nn.Linear(width, len(labels["pos"]))
        self.novelty = _build_mlp(2 * width, 64, 1)
        self.topic_query = nn.Linear(width, _TOPIC_WIDTH)
        self.topic_key = nn.Linear(width, _TOPIC_WIDTH)
        self.topic_distance = nn.Embedding(2 * TOPIC_RADIUS + 1, 1)
        self.source = _build_mlp(2 * width, 384, len(labels["source"]))
        self.target = _build_mlp(3 * width, 384, len(labels["target"]))

    def forward(
        self, states: Tensor, embeddings: Tensor, word_lengths: Tensor
    ) -> dict[str, Tensor]:
        """Compute every output for every word.

        Args:
            states: The encoder's last states, by row and token. Token 0 is a special token.
            embeddings: The tokens' input embeddings.
            word_lengths: By row and word, the word's token count, or 0 for padding.

        Returns:
            By head, a tensor indexed by row and word. `novelty` is a score, and the others are
            logits. `topic` has a logit for each offset from `-TOPIC_RADIUS` to `TOPIC_RADIUS`.
        """
        word_ends = word_lengths.cumsum(1)[..., None] + 1
        token_index = torch.arange(states.shape[1], device=states.device)
        in_word = (token_index < word_ends) & (token_index >= word_ends - word_lengths[..., None])
        pooling = (in_word / word_lengths.clamp(min=1)[..., None]).to(states.dtype)
        contextual = pooling @ states
        isolated = functional.layer_norm(pooling @ embeddings, embeddings.shape[-1:])
        word = torch.cat([contextual, isolated.to(contextual.dtype)], -1)
        is_word = word_lengths > 0
        sentence = contextual.sum(1, keepdim=True) / is_word.sum(1)[:, None, None]
        in_sentence = torch.cat([contextual, sentence.to(word.dtype).expand_as(contextual)], -1)

        pair_logits, offset_logits = self._score_topics(contextual, is_word)
        topic = pair_logits.detach().softmax(-1).to(word.dtype) @ word
        return {
            "metaphor": (self.mip(word).float() + self.spv(in_sentence).float())[..., 0],
            "novelty": self.novelty(word).float()[..., 0],
            "pos": self.pos(contextual).float(),
            "topic": offset_logits,
            "source": self.source(word).float(),
            "target": self.target(torch.cat([contextual, topic], -1)).float(),
        }

    def _score_topics(self, contextual: Tensor, is_word: Tensor) -> tuple[Tensor, Tensor]:
        """Score every word in `contextual` as the topic of every word. `is_word` masks padding.

        Return the same logits twice. The last axis is the topic's word index in the first tensor,
        and its offset from `-TOPIC_RADIUS` to `TOPIC_RADIUS` in the second.
        """
        word_index = torch.arange(contextual.shape[1], device=contextual.device)
        offsets = word_index - word_index[:, None]
        logits = self.topic_query(contextual) @ self.topic_key(contextual).transpose(1, 2)
        buckets = (offsets + TOPIC_RADIUS).clamp(0, 2 * TOPIC_RADIUS)
        logits = logits.float() / _TOPIC_WIDTH**0.5 + self.topic_distance(buckets)[..., 0]
        is_candidate = (offsets.abs() <= TOPIC_RADIUS) & is_word[:, None]
        logits = logits.masked_fill(~is_candidate, _MASKED_LOGIT)
        padded = functional.pad(logits, (TOPIC_RADIUS, TOPIC_RADIUS), value=_MASKED_LOGIT)
        columns = word_index[:, None] + torch.arange(2 * TOPIC_RADIUS + 1, device=logits.device)
        return logits, padded.gather(2, columns.expand(logits.shape[0], -1, -1))


def _build_mlp(input_size: int, hidden_size: int, output_size: int) -> nn.Module:
    return nn.Sequential(
        nn.Dropout(),
        nn.Linear(input_size, hidden_size),
        nn.GELU(),
        nn.Linear(hidden_size, output_size),
    )
