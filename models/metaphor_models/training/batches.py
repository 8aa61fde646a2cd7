"""MelBERT's training batches, which cache the frozen layers' states across epochs."""

from collections.abc import Mapping, Sequence
from itertools import batched

import torch
from torch import Tensor
from torch.utils.data import Dataset
from transformers import PreTrainedTokenizerBase

from metaphor_models.inference.melbert_predictor import IsolatedWordCache
from metaphor_models.modeling.melbert import MelbertCollator, MelbertModel, batch_by_length
from metaphor_models.text.splitting import Sentence
from metaphor_models.training.recipe import TrainingSection
from metaphor_tasks.data.seeding import shuffle_seeded

_MAX_CACHE_BYTES = 2 * 1024**3


class MelbertBatches(Dataset[dict[str, Tensor]]):
    """Each item is one batch of `MelbertModel.forward` arguments, including the labels.

    Each keyword in `extra_labels` adds a label tensor of that name, or overrides `labels`. Its
    value is indexed by sentence and then by word.
    """

    def __init__(
        self,
        sentences: Sequence[Sentence],
        model: MelbertModel,
        tokenizer: PreTrainedTokenizerBase,
        options: TrainingSection,
        **extra_labels: Sequence[Mapping[int, object]],
    ) -> None:
        collator = MelbertCollator(tokenizer, model.config)
        self._model, self._collator = model, collator
        self._labels = {"labels": [sentence.labels for sentence in sentences], **extra_labels}
        examples = shuffle_seeded(collator.builder.build_examples(sentences), options.seed)
        if size := options.batch_size:
            self._batches = list(map(list, batched(examples, size, strict=False)))
        else:
            max_tokens = options.batch_tokens
            self._batches = batch_by_length(examples, lambda item: len(item.input_ids), max_tokens)
        self._words = IsolatedWordCache(model, collator)
        self._cached_states: dict[int, dict[str, Tensor]] = {}
        self._free_cache_bytes = _MAX_CACHE_BYTES if options.epochs > 1 else 0

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        config, examples = self._model.config, self._batches[index]
        targets = [target for example in examples for target in example.targets]
        words = [target.word for target in targets]
        batch = self._collator.collate_sentences(examples)
        for name, labels in self._labels.items():
            batch[name] = torch.tensor([labels[item.sentence][item.position] for item in targets])
        if config.mip and config.frozen_layers:
            batch["isolated"] = self._words.get_vectors(words)
        elif config.mip:
            batch |= self._collator.collate_words(words)
        return batch | self._encode_frozen(index, batch)

    @torch.no_grad()
    def _encode_frozen(self, index: int, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        if index in self._cached_states:
            return self._cached_states[index]
        inputs = (batch[name].to(self._model.device) for name in ("input_ids", "attention_mask"))
        states = {name: tensor.cpu() for name, tensor in self._model.encode_frozen(*inputs).items()}
        if self._free_cache_bytes > 0:
            self._cached_states[index] = states
            self._free_cache_bytes -= sum(tensor.nbytes for tensor in states.values())
        return states
