"""`--model hf-cached`: the harness's `hf` back end with prefix caching and early stopping.

It computes the prefix that a task's prompts share once, stops a reply when its answer is complete,
and removes finished rows from a batch. While replies repeat earlier text, it checks several
predicted tokens in one forward pass (speculative decoding), which does not change them.
"""

import inspect
import re
from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from torch.nn.functional import linear, pad
from torch.overrides import TorchFunctionMode
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.harness.evaluation import exit_on_user_error, send_in_groups
from metaphor_tasks.parsers.reply import ends_reasoning
from metaphor_tasks.probes.base import count_common_prefix

# A tag that opens reasoning in any format, including those that the parsers do not know.
_REASONING_TAG = re.compile(r"[<\[][^/\s<>\[\]]*(?:think|thought|reason)[^\s<>\[\]]*[>\]]", re.I)
_PUNCTUATION = re.compile(r"[^\w ]")
_SPARE_CACHE_LENGTH = 64
_NGRAM_LENGTH, _MAX_PREDICTED_COUNT = 6, 16
_MIN_ONEDNN_WEIGHT_COUNT = 2048 * 2048  # On smaller matrices, oneDNN is no faster than MKL.


class _OneDnnLinear(TorchFunctionMode):
    """Runs large float32 linear layers on oneDNN. On AMD CPUs, torch's default, MKL, is slower."""

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is linear and len(args) > 1 and _should_use_onednn(*args[:2]):
            return func(args[0].to_mkldnn(), *args[1:], **kwargs or {}).to_dense()
        return func(*args, **kwargs or {})


def _should_use_onednn(inputs: torch.Tensor, weight: torch.Tensor) -> bool:
    is_plain = type(weight) is torch.nn.Parameter and inputs.dtype == weight.dtype == torch.float32
    return is_plain and weight.numel() >= _MIN_ONEDNN_WEIGHT_COUNT and inputs.numel() > 0


class _BufferedLayer(DynamicLayer):  # type: ignore[no-untyped-call]
    """A cache layer with spare capacity. `DynamicLayer` copies its whole content for each token."""

    def update(self, key_states: Any, value_states: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        if not self.get_seq_length():
            return super().update(key_states, value_states)
        self.keys = _append_states(self.keys, key_states)
        self.values = _append_states(self.values, value_states)
        return self.keys, self.values


def _append_states(cached: Any, states: torch.Tensor) -> Any:
    """Return `cached` followed by `states`, as a view of a buffer that later calls reuse."""
    start, end, buffer = cached.shape[-2], cached.shape[-2] + states.shape[-2], cached._base
    if buffer is None or buffer.shape[-2] < end:
        buffer = pad(cached, (0, 0, 0, end - start + _SPARE_CACHE_LENGTH))
    buffer[..., start:end, :] = states
    return buffer[..., :end, :]


class CachedHFLM(HFLM):  # type: ignore[misc]
    """A decoder-only Transformers model. It takes the arguments of `hf`.

    Args:
        stop_at_answer: Whether to stop a reply to a metaphor task once its answer is complete.
        dtype: By default float32 on a CPU, and the checkpoint's type on other devices.

    Raises:
        MetaphorError: The architecture has no key-value cache that prompts can share.
    """

    @exit_on_user_error()
    def __init__(self, *args: Any, stop_at_answer: bool = True, **kwargs: Any) -> None:
        super().__init__(*args, **{"dtype": None} | kwargs)
        model = self.model.get_base_model() if self.peft else self.model
        parameters = inspect.signature(model.forward).parameters.keys()
        layers: list[Any] = DynamicCache(config=model.config).layers
        if not (
            self.backend == "causal"
            and {"cache", "position_ids", "logits_to_keep"} <= parameters
            and set(map(type, layers)) <= {DynamicLayer, DynamicSlidingWindowLayer}
        ):
            raise MetaphorError(
                f"hf-cached cannot cache {type(model).__name__}, which is not a decoder with only "
                "a key-value cache and position ids. Use --model hf."
            )
        self.stop_at_answer = stop_at_answer
        self._windows = [layer.sliding_window for layer in layers if layer.is_sliding]
        self._set_prefix([])

    def _create_model(self, *args: Any, dtype: Any, **kwargs: Any) -> None:
        default = "float32" if self.device.type == "cpu" else "auto"
        super()._create_model(*args, dtype=dtype or default, **kwargs)

    def _set_prefix(self, prompts: Sequence[list[int]]) -> None:
        """Cache the common token prefix of `prompts`, excluding each prompt's last token."""
        self._prefix_cache = Cache(layer_class_to_replicate=_BufferedLayer)
        length = count_common_prefix([prompt[:-1] for prompt in prompts])
        self._prefix = prompts[0][:length] if length else []
        if length:
            self._compute_logits([self._prefix], self._prefix_cache, logits_to_keep=1)

    def _create_cache(self, prompts: Sequence[list[int]]) -> Cache:
        """Return a key-value cache with one copy of the stored prefix for each of `prompts`.

        The cache is empty if any prompt does not start with that prefix.
        """
        if any(prompt[: len(self._prefix)] != self._prefix for prompt in prompts):
            return Cache(layer_class_to_replicate=_BufferedLayer)
        cache = deepcopy(self._prefix_cache)
        cache.batch_repeat_interleave(len(prompts))
        return cache

    def _compute_logits(self, rows: Any, cache: Cache, **inputs: Any) -> Any:
        """Return the logits for those tokens of `rows` that are not in `cache` yet."""
        input_ids = torch.as_tensor(rows, device=self.device)[:, cache.get_seq_length() :]
        dtype = self.mixed_precision_dtype
        precision = torch.autocast(self.device.type, dtype, enabled=dtype is not None)
        uses_mkl = self.device.type == "cpu" and not dtype and torch.backends.mkl.is_available()  # type: ignore[no-untyped-call]
        with torch.no_grad(), precision, _OneDnnLinear() if uses_mkl else nullcontext():
            return self.model(input_ids, cache=cache, use_cache=True, **inputs).logits

    def loglikelihood(self, requests: list[Instance], disable_tqdm: bool = False) -> list[Any]:
        """Return the log-likelihoods of `requests`. `disable_tqdm` hides the progress bar."""
        compute, tasks = super().loglikelihood, [request.task_name for request in requests]
        return send_in_groups(lambda _, group: compute(group, disable_tqdm), requests, tasks)

    def _loglikelihood_tokens(self, requests: list[Any], *args: Any, **kwargs: Any) -> Any:
        self._set_prefix([context for _, context, _ in requests])
        return super()._loglikelihood_tokens(requests, *args, **kwargs)

    def _model_call(self, inps: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        """Return the logits of the token batch `inps`, omitting the positions of a cached prefix.

        The harness indexes logits from the end of a row, so it does not need those positions.
        """
        if (cache := self._create_cache(inps.tolist())).get_seq_length():
            return self._compute_logits(inps, cache)
        return super()._model_call(inps, *args, **kwargs)

    def generate_until(self, requests: list[Instance], disable_tqdm: bool = False) -> list[str]:
        """Return the replies to `requests`. `disable_tqdm` hides the progress bar."""
        generate = super().generate_until

        def generate_task(_name: str, group: list[Instance]) -> Any:
            self._requests_by_prompt = {request.args[0]: request for request in group}
            self._set_prefix([self.tok_encode(prompt) for prompt in self._requests_by_prompt])
            return generate(group, disable_tqdm)

        return send_in_groups(generate_task, requests, [request.task_name for request in requests])

    def tok_batch_encode(self, strings: list[str], *args: Any, **kwargs: Any) -> Any:
        """Return `HFLM.tok_batch_encode(strings, *args, **kwargs)`; store the batch's requests."""
        self._batch_requests = [self._requests_by_prompt[prompt] for prompt in strings]
        return super().tok_batch_encode(strings, *args, **kwargs)

    def _model_generate(self, context: Any, max_length: int, stop: Any, **settings: Any) -> Any:
        """Return the left-padded prompts `context`, each followed by its reply, up to `max_length`.

        A reply ends at the end token, at one of the `stop` strings, or after a complete answer.
        """
        if (settings.get("num_beams") or self.model.generation_config.num_beams or 1) > 1:
            return super()._model_generate(context, max_length, stop, **settings)
        # `generate` then only prepares the `generation_config` and the `logits_processor`.
        settings["custom_generate"] = lambda *_, **prepared: prepared
        prepared = super()._model_generate(context, max_length, stop, **settings)
        config, process = prepared["generation_config"], prepared["logits_processor"]
        end_ids = np.ravel(config.eos_token_id).tolist()
        cache, mask = self._attach_prefix(context, settings["attention_mask"], max_length)
        length, active, hit_count = context.shape[1], list(range(len(context))), 0
        output = pad(context, (0, max_length - length), value=self.tokenizer.pad_token_id)
        while active and length < max_length:
            # More tokens are predicted while consecutive predictions are correct.
            count = min(hit_count + 1, _MAX_PREDICTED_COUNT, max_length - length)
            predicted = _predict_tokens(output[active, :length], count)
            all_logits = self._score_prediction(predicted[:, :-1], length, mask[active], cache)
            for logits in all_logits.float().unbind(1):
                scores = logits.new_zeros(len(output), logits.shape[1])  # `process` needs all rows.
                scores[active] = logits
                scores = process(output[:, :length], scores)
                tokens = scores.softmax(1).multinomial(1) if config.do_sample else scores.argmax(1)
                output[active, length] = tokens = tokens.view(-1)[active]
                hit_count = hit_count + 1 if torch.equal(tokens, predicted[:, length]) else 0
                length += 1
                replies = output[active, context.shape[1] : length].tolist()
                unfinished = [
                    index
                    for index, reply in enumerate(replies)
                    if reply[-1] not in end_ids
                    and not self._is_finished(active[index], reply, stop)
                ]
                if not hit_count or len(unfinished) < len(active):
                    break
            cache.crop(length - 1 - cache.get_seq_length())  # Removes the wrongly predicted tokens.
            if len(unfinished) < len(active):
                cache.batch_select_indices(torch.tensor(unfinished, dtype=torch.long))
                active = [active[index] for index in unfinished]
        return output

    def _attach_prefix(self, context: Any, mask: Any, max_length: int) -> tuple[Cache, Any]:
        """Return the prefix cache for the left-padded prompts `context`, and their attention mask.

        The mask is `mask` with the padding moved from before the cached prefix to after it. The
        prefix is not used if padded rows of `max_length` tokens would exceed a sliding window.
        """
        prompts = [row[flags].tolist() for row, flags in zip(context, mask.bool(), strict=True)]
        if not mask.all() and any(window < max_length for window in self._windows):
            prompts = [[]]  # Use no prefix: padding behind it would fill part of a sliding window.
        cache = self._create_cache(prompts)
        return cache, pad(mask, (cache.get_seq_length(), -cache.get_seq_length()), value=1)

    def _score_prediction(self, rows: Any, length: int, mask: Any, cache: Cache) -> Any:
        """Return the next-token logits of `rows` at each index from `length - 1`.

        Each row has `length` accepted tokens, followed by predicted ones. `mask` is the prompts'
        attention mask, and `cache` is the key-value cache, which this call extends.
        """
        mask = pad(mask, (0, rows.shape[1] - mask.shape[1]), value=1)
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, cache.get_seq_length() :]
        inputs = {"attention_mask": mask, "position_ids": positions}
        logit_count = rows.shape[1] - length + 1
        return self._compute_logits(rows, cache, logits_to_keep=logit_count, **inputs)

    def _is_finished(self, row: int, reply_ids: list[int], stop: list[str]) -> bool:
        """Return whether generation can end for `reply_ids`, the reply at batch index `row`.

        It can if the reply has one of the `stop` strings, or a complete answer after any reasoning.
        """
        decode = partial(self.tok_decode, skip_special_tokens=False)
        tail = decode(reply_ids[-max(map(len, stop)) :])
        if any(text and text in tail for text in stop):
            return True
        request = self._batch_requests[row]
        may_stop = self.stop_at_answer and hasattr(request, "can_stop")
        if not (may_stop and _PUNCTUATION.search(decode(reply_ids[-1:]))):
            return False
        reply = decode(reply_ids)
        if (end_tag := self.think_end_token) is not None:
            end_tag = decode([end_tag]) if isinstance(end_tag, int) else end_tag
            return end_tag in reply and bool(request.can_stop(reply.split(end_tag)[-1]))
        text = request.args[0].rstrip().rpartition("\n")[2] + reply  # With the prompt's last line.
        is_reasoning = _REASONING_TAG.search(text) and not ends_reasoning(text)
        return not is_reasoning and bool(request.can_stop(reply))


def _predict_tokens(rows: torch.Tensor, count: int) -> torch.Tensor:
    """Return `rows` of token ids, each extended by `count` predicted tokens.

    A prediction is the token that followed the previous occurrence of the row's final n-gram.
    """
    for _ in range(count):
        ngrams = pad(rows, (_NGRAM_LENGTH, 0)).unfold(1, _NGRAM_LENGTH, 1)  # Before each token.
        is_match = (ngrams[:, :-1] == ngrams[:, -1:]).all(2)
        last_match = is_match.cumsum(1).argmax(1, keepdim=True)
        rows = torch.cat([rows, rows.gather(1, last_match)], dim=1)
    return rows
