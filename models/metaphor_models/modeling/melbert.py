"""MelBERT (Choi et al., 2021) and its baselines as one `PreTrainedModel`, and its collator."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import (
    AutoConfig,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.modeling_outputs import TokenClassifierOutput

from metaphor_models.inference.model_files import CHECKPOINT_VERSION, open_model
from metaphor_models.legacy.word_heads import WordHeads, get_layers_id, load_word_heads
from metaphor_models.modeling.encoder import EncoderModel, prepare_encoder, select_hub_options
from metaphor_models.modeling.layers import MelbertHeads, get_lower_layers, get_upper_layers
from metaphor_models.modeling.melbert_examples import ExampleBuilder, MelbertExample, Segment
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

_MAX_PADDING = 48  # In tokens. Above this, a separate batch is cheaper than the padding.


class MelbertConfig(PreTrainedConfig):  # type: ignore[no-untyped-call]
    """The configuration of MelBERT, its ablations and its baselines: a recipe's `model` section.

    `mip` and `spv` enable the heads of `MelbertHeads`. `per_target` encodes a sentence once per
    scored word. With neither head, this is RoBERTa_SEQ, or RoBERTa_BASE if `per_target`.
    `encoder_config` configures `base_model`, truncated to the layers in use, and `frame_config` any
    frame encoder. `trained_on` describes the training data, and `corpora` lists its public corpora,
    which determine the licence of the weights.
    """

    model_type = "melbert"

    checkpoint_version: int = CHECKPOINT_VERSION
    base_model: str = "FacebookAI/roberta-base"
    base_revision: str | None = None
    encoder_config: dict[str, Any] = field(default_factory=dict)
    frame_config: dict[str, Any] | None = None
    per_target: bool = False
    mip: bool = True
    spv: bool = True
    head_size: int = 256
    dropout: float = 0.1
    frozen_layers: int = 0
    lora_rank: int | None = None
    max_tokens: int = 256
    positive_weight: float = 1.0
    threshold: float = 0.5
    trained_on: str = "nothing"
    corpora: list[str] = field(default_factory=list)

    @property
    def logit_count(self) -> int:
        """The number of logits for each word."""
        return 1


class MelbertModel(EncoderModel):
    """Computes one metaphor logit per word. `word_heads` holds any heads loaded with it."""

    config_class: type[MelbertConfig] = MelbertConfig
    config: MelbertConfig
    word_heads: WordHeads | None = None

    def __init__(self, config: MelbertConfig, encoder: PreTrainedModel | None = None) -> None:
        """Create new heads on `encoder`, by default a random encoder built from `config`."""
        super().__init__(config)
        encoder_config = AutoConfig.for_model(**config.encoder_config)
        # RoBERTa reserves two position embeddings for padding.
        config.max_tokens = min(config.max_tokens, encoder_config.max_position_embeddings - 2)
        width, frame_config = encoder_config.hidden_size, config.frame_config
        frame_width = AutoConfig.for_model(**frame_config).hidden_size if frame_config else 0
        self.heads = MelbertHeads(config, width + frame_width)
        self.segments = nn.Embedding(len(Segment), width) if config.per_target else None
        self.post_init()  # type: ignore[no-untyped-call]
        self.frames = prepare_encoder(frame_config) if frame_config else None
        self._attach_encoder(encoder)

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], **kwargs: Any) -> Self:  # type: ignore[override]
        """Return the model and any word heads in the directory or Hub id `name`.

        `kwargs` and the errors are those of `EncoderModel.from_pretrained`.
        """
        model = super().from_pretrained(name, **kwargs)
        model.word_heads = load_word_heads(name, **select_hub_options(kwargs))
        return model

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        """Save the model, passing `args` and `kwargs` to Transformers' `save_pretrained`.

        The word heads are saved too, unless the encoder layers that they read have changed.
        """
        super().save_pretrained(*args, **kwargs)
        directory = Path(args[0] if args else kwargs["save_directory"])
        if self.word_heads and self.word_heads.metadata["fitted_to"] == get_layers_id(directory):
            self.word_heads.save(directory)
        elif self.word_heads:
            logger.warning("The word heads read layers that have changed, so they are not saved.")
            self.word_heads = None

    def encode_frozen(self, input_ids: Tensor, attention_mask: Tensor) -> dict[str, Tensor]:
        """Run the frozen modules on `input_ids` and `attention_mask`.

        The result has `lower_states` if layers are frozen, and `frame_states` with a frame encoder.
        """
        parts: dict[str, nn.Module | None] = {"frame_states": self.frames}
        if self.config.frozen_layers:
            parts["lower_states"] = get_lower_layers(self.encoder, self.config.frozen_layers)
        return {
            name: part(input_ids=input_ids, attention_mask=attention_mask)[0]
            for name, part in parts.items()
            if part is not None
        }

    def encode_words(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Return a vector for each `<s> word </s>` row of `input_ids` and `attention_mask`.

        The vector comes from the top frozen layer if there is one, so it is constant across epochs.
        """
        depth = self.config.frozen_layers
        encoder = get_lower_layers(self.encoder, depth) if depth else self.encoder
        states = encoder(input_ids=input_ids, attention_mask=attention_mask)[0]
        inner = functional.pad(attention_mask[:, 2:], (1, 1))  # Without `<s>` and `</s>`.
        return compute_masked_mean(self._append_frames(states, input_ids, attention_mask), inner)

    def encode(
        self, input_ids: Tensor, mask: Tensor, segment_ids: Tensor | None, lower: Tensor | None
    ) -> Any:
        """Return the encoder's last states for `input_ids`, `mask` and `segment_ids`.

        If `lower`, the output of the frozen layers, is given, only the upper layers are run.
        """
        if lower is not None:
            upper = get_upper_layers(self.encoder, self.config.frozen_layers)
            return upper(inputs_embeds=lower, attention_mask=mask)[0]
        if self.segments is not None:
            embedded = self.encoder.get_input_embeddings()(input_ids) + self.segments(segment_ids)
            return self.encoder(inputs_embeds=embedded, attention_mask=mask)[0]
        return self.encoder(input_ids=input_ids, attention_mask=mask)[0]

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        pieces: Tensor,
        piece_offsets: Tensor,
        segment_ids: Tensor | None = None,
        word_ids: Tensor | None = None,
        word_mask: Tensor | None = None,
        word_index: Tensor | None = None,
        isolated: Tensor | None = None,
        lower_states: Tensor | None = None,
        frame_states: Tensor | None = None,
        states: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> TokenClassifierOutput:
        """Return the logits of a batch's scored words, and the loss if `labels` is given.

        `MelbertCollator` supplies `input_ids`, `attention_mask`, `pieces`, `piece_offsets`,
        `segment_ids`, `word_ids`, `word_mask` and `word_index`. `isolated`, `lower_states`,
        `frame_states` and the final `states` are optional precomputed values. Raise `ValueError` if
        `config.mip` is set and neither `isolated` nor `word_ids` with `word_mask` is given.
        """
        if states is None:
            states = self.encode(input_ids, attention_mask, segment_ids, lower_states)
        states = self._append_frames(states, input_ids, attention_mask, frame_states)
        if self.config.mip and isolated is None:
            if word_ids is None or word_mask is None:
                raise ValueError("MIP needs `isolated`, or `word_ids` and `word_mask`.")
            isolated = self.encode_words(word_ids, word_mask)[word_index]
        contextual = pool_words(states, pieces, piece_offsets)
        is_per_target = self.config.per_target
        sentence = states[:, 0] if is_per_target else compute_masked_mean(states, attention_mask)
        rows = pieces[piece_offsets] // states.shape[1]
        logits = self.heads(contextual, isolated, sentence[rows]).float()
        loss: Any = None if labels is None else self._compute_loss(logits, labels)
        return TokenClassifierOutput(loss=loss, logits=logits)

    def _compute_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        weight = logits.new_full((), self.config.positive_weight)
        return functional.binary_cross_entropy_with_logits(
            logits, labels.float(), pos_weight=weight
        )

    def _append_frames(
        self, states: Tensor, input_ids: Tensor, mask: Tensor, frame_states: Tensor | None = None
    ) -> Tensor:
        """Return `states` joined with `frame_states`, by default computed from `input_ids`.

        The MIP and SPV heads read both halves of each joined vector. `mask` is the attention mask.
        """
        if self.frames is None:
            return states
        if frame_states is None:
            frame_states = self.frames(input_ids=input_ids, attention_mask=mask)[0]
        return torch.cat([states, frame_states], dim=-1)

    def _get_frozen_modules(self) -> list[nn.Module]:
        return super()._get_frozen_modules() + ([] if self.frames is None else [self.frames])


def load_with_tokenizer[Model: MelbertModel](
    model_class: type[Model], name: str | Path
) -> tuple[Model, PreTrainedTokenizerBase]:
    """Return a `model_class` and its tokenizer, loaded from the directory or Hub id `name`.

    Raise `MetaphorError` if either cannot be loaded.
    """
    with open_model(name) as location:
        model = model_class.from_pretrained(location)
        if model.config.lora_rank:
            return model, load_base_tokenizer(model.config)
        if Path(location).is_dir() and not Path(location, "tokenizer_config.json").exists():
            raise MetaphorError(f"{name} has no tokenizer. Save the encoder's tokenizer there.")
        return model, AutoTokenizer.from_pretrained(location, trust_remote_code=False)


def save_with_tokenizer(
    model: MelbertModel, tokenizer: PreTrainedTokenizerBase, directory: Path
) -> None:
    """Save `model` into `directory`, with its `tokenizer` unless it is an adapter."""
    model.save_pretrained(directory)
    if not model.config.lora_rank:
        tokenizer.save_pretrained(directory)


def load_base_tokenizer(config: MelbertConfig) -> PreTrainedTokenizerBase:
    """Load the tokenizer of the pretrained encoder that `config` names."""
    tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(
        config.base_model, revision=config.base_revision
    )
    return tokenizer


def pool_words(states: Tensor, pieces: Tensor, piece_offsets: Tensor) -> Tensor:
    """Return a vector for each word: the mean of `states` over the word's tokens.

    `states` is indexed by row and token. `pieces` lists every word's tokens, as indices into the
    flattened rows. `piece_offsets` holds the index in `pieces` at which each word starts.
    """
    return functional.embedding_bag(pieces, states.flatten(0, 1).float(), piece_offsets)


def compute_masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Return each row's mean of `states` over the tokens in `mask`."""
    weights = mask.unsqueeze(-1).to(states.dtype)
    return (states * weights).sum(dim=1) / weights.sum(dim=1).clamp(min=1)


class MelbertCollator:
    """Pads examples into the arguments of `MelbertModel.forward`."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, config: MelbertConfig) -> None:
        self.builder = ExampleBuilder(tokenizer.backend_tokenizer.to_str(), config)
        self._padding: int = tokenizer.pad_token_id

    def collate_sentences(self, examples: Sequence[MelbertExample]) -> dict[str, Tensor]:
        """Return the padded arguments of `MelbertModel.forward` for `examples`.

        `pieces` and `piece_offsets` locate the tokens of each scored word, as in `pool_words`.
        """
        input_ids, mask = self.pad_rows([example.input_ids for example in examples])
        width = input_ids.shape[1]
        bags = [
            range(row * width + target.start, row * width + target.end)
            for row, example in enumerate(examples)
            for target in example.targets
        ]
        batch = {
            "input_ids": input_ids,
            "attention_mask": mask,
            "pieces": torch.tensor([piece for bag in bags for piece in bag]),
            "piece_offsets": torch.tensor([0, *accumulate(map(len, bags[:-1]))]),
        }
        if examples[0].segment_ids:
            batch["segment_ids"] = _pad_sequences([example.segment_ids for example in examples], 0)
        return batch

    def collate_words(self, words: Sequence[str]) -> dict[str, Tensor]:
        """Return `word_ids` and `word_mask`, with a padded row for each distinct word of `words`.

        The result also has `word_index`, which gives the row of each item of `words`.
        """
        rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
        word_ids, mask = self.pad_rows(self.builder.encode_isolated(list(rows)))
        index = torch.tensor([rows[word] for word in words])
        return {"word_ids": word_ids, "word_mask": mask, "word_index": index}

    def pad_rows(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Return `rows` of token ids padded on the right, and their attention mask."""
        mask_rows = [[1] * len(row) for row in rows]
        return _pad_sequences(rows, self._padding), _pad_sequences(mask_rows, 0)


def batch_by_length[T](
    items: Iterable[T], get_length: Callable[[T], int], max_tokens: int
) -> list[list[T]]:
    """Return `items` sorted by `get_length`, in batches of up to `max_tokens` padded tokens."""
    batches: list[list[T]] = []
    token_count, max_padding = 0, max(_MAX_PADDING, max_tokens // 16)
    for item in sorted(items, key=get_length):
        token_count += get_length(item)
        padded_count = get_length(item) * (len(batches[-1]) + 1) if batches else max_tokens + 1
        if padded_count > max_tokens or padded_count - token_count > max_padding:
            batches.append([])
            token_count = get_length(item)
        batches[-1].append(item)
    return batches


def _pad_sequences(rows: Sequence[Sequence[int]], padding_id: int) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[padding_id] * (width - len(row))] for row in rows])
