"""Detect replies that were truncated inside their reasoning or before their answer.

If a chat template opens the reasoning, a truncated reply has no tag and looks like an answer. It
is marked before it is scored and logged, so that rescoring also treats it as unparsed.
"""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple
from unittest.mock import patch

from lm_eval.models.utils import postprocess_generated_text

from metaphor_tasks.harness.evaluation import (
    FILTERED_REPLY,
    Evaluation,
    patch_method,
    require_names,
)
from metaphor_tasks.parsers.reply import (
    ends_reasoning,
    ends_unopened_reasoning,
    find_open_reasoning,
)
from metaphor_tasks.signature import compute_short_hash

_TEMPLATE_TAIL_LENGTH = 40  # A template's opening tag is within this many characters of the end.
_MAX_STRAY_TAG_RATE = 0.1  # A higher rate of unopened closing tags implies such a template.
_REASONING_TOKEN_LIMIT = 4096


class _Ending(NamedTuple):
    """How a reply ended, before `think_end_token` removed its reasoning. Cached as a tuple."""

    closes_reasoning: bool
    closes_unopened: bool
    leaves_open: bool
    is_interrupted: bool = False
    hit_token_limit: bool = False


class TruncationDetector:
    """Records how the replies of the evaluation `run` end, and marks the truncated ones."""

    def __init__(self, run: Evaluation) -> None:
        self._run, self._end_tag = run, run.think_end_token
        self._strips_reasoning = bool(getattr(run.lm, "think_end_token", None))

    def record(
        self, reply: str, raw_text: str, hit_limit: bool = False, hit_stop: bool = False
    ) -> None:
        """Record how `raw_text`, the unprocessed text of `reply`, ended.

        `hit_limit` and `hit_stop` say whether the token limit or a stop string ended it.
        """
        entries, key = self._run.cache_entries, _get_ending_key(reply)
        if self._strips_reasoning or hit_limit or hit_stop or key in entries:
            entries[key] = (*self._parse_ending(raw_text)[:3], hit_limit or hit_stop, hit_limit)

    def patch_local_backend(self) -> None:
        """Record each reply of a local back end before `think_end_token` is applied to it."""
        if not self._strips_reasoning:
            return
        lm, raw_texts, name = self._run.lm, deque[str](), "postprocess_generated_text"
        # The harness keeps no copy of what it strips, and only that function receives it.
        methods = filter(None, (vars(cls).get("generate_until") for cls in type(lm).__mro__))
        modules = {key: method.__module__ for method in methods for key in method.__code__.co_names}
        require_names(f"{type(lm).__name__}.generate_until", modules, name)

        def record_reply(generation: str, stop: Any, think_end_token: str | None) -> str:
            reply: str = postprocess_generated_text(generation, stop, think_end_token)
            self.record(reply, raw_texts.popleft() if raw_texts else generation)
            return reply

        def generate_texts(generate: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            with patch.object(sys.modules[modules[name]], name, record_reply):
                return generate(*args, **kwargs)

        def generate_tokens(generate: Callable[..., Any], context: Any, **kwargs: Any) -> Any:
            rows = generate(context=context, **kwargs)
            for row in rows[:, context.shape[1] if lm.backend == "causal" else 0 :].tolist():
                raw_texts.append(lm.tok_decode(row, skip_special_tokens=False))
            return rows

        patch_method(lm, "generate_until", generate_texts)
        if isinstance(lm.think_end_token, int):  # `hf` then strips tokens, and not text.
            self._end_tag = lm.tok_decode([lm.think_end_token], skip_special_tokens=False)
            patch_method(lm, "_model_generate", generate_tokens)

    def mark_truncated(self, prompt: object, reply: str, is_complete: Callable[[str], bool]) -> str:
        """Return the text to score for `reply` to `prompt`, which is text or chat messages.

        A reply that was truncated inside its reasoning is prefixed with `<think>`. Any other
        truncated reply becomes '' unless `is_complete(reply)`. All other replies are unchanged.
        """
        if not reply or find_open_reasoning(reply) or not (ending := self._get_ending(reply)):
            return reply
        if ending.leaves_open or self._ends_inside_reasoning(prompt, ending):
            return "<think>" + reply
        if ending.hit_token_limit:
            return reply if is_complete(reply) else ""
        # Only a base model ends every reply with the stop string, which starts a new line.
        if ending.is_interrupted and not isinstance(prompt, str):
            return reply if is_complete(reply + "\n") else ""
        return reply

    def _ends_inside_reasoning(self, prompt: object, ending: _Ending) -> bool:
        """Return whether a reply with `ending` stops in a reasoning block that `prompt` opened."""
        if ending.closes_reasoning:
            return False
        if not isinstance(prompt, str):
            return bool(self._end_tag and ending.is_interrupted) or self._template_opens_reasoning
        tail = prompt.rstrip()[-_TEMPLATE_TAIL_LENGTH:]
        is_opened = (tag := find_open_reasoning(tail)) and tail.endswith(tag)
        return bool(is_opened or (self._end_tag and self._template_opens_reasoning))

    @cached_property
    def _template_opens_reasoning(self) -> bool:
        """Whether the chat template appears to open a reasoning block, judging by the replies.

        It does if over 10% of the finished replies close a block that they did not open. If all
        replies are truncated, one chat request is resent with a higher token limit. If that reply
        is truncated too, the result is True.
        """
        answered = [
            (request, reply)
            for task in self._run.tasks.values()
            for request in task.instances
            for reply in request.resps
            if isinstance(reply, str) and reply not in ("", FILTERED_REPLY)
        ]
        request = answered[0][0]
        unopened_flags = self._list_unopened_flags([reply for _, reply in answered])
        if not unopened_flags and not isinstance(request.args[0], str):
            prompt, settings = request.args
            limit = get_higher_token_limit(settings)
            limits = {key: limit for key in settings if key.startswith("max_")}
            retry = replace(request, arguments=(prompt, settings | limits | {"until": []}))
            with suppress(Exception):  # Such as a limit beyond the server's window.
                replies = (self._run.cache or self._run.lm).generate_until([retry])
                unopened_flags = self._list_unopened_flags(replies)
            return all(unopened_flags)
        return sum(unopened_flags) > _MAX_STRAY_TAG_RATE * len(unopened_flags)

    def _list_unopened_flags(self, replies: list[str]) -> list[bool]:
        """Return one flag per reply: whether it closes a reasoning block that it did not open.

        `replies` that were truncated before a closing tag, or whose ending is unknown, are skipped.
        """
        return [
            ending.closes_unopened
            for ending in filter(None, map(self._get_ending, replies))
            if ending.closes_reasoning or not ending.is_interrupted
        ]

    def _get_ending(self, reply: str) -> _Ending | None:
        """Return how `reply` ended, or None if its reasoning was stripped before recording."""
        if recorded := self._run.cache_entries.get(_get_ending_key(reply)):
            return _Ending(*recorded)
        return None if self._strips_reasoning else self._parse_ending(reply)

    def _parse_ending(self, text: str) -> _Ending:
        leaves_open = bool(find_open_reasoning(text))
        if ends_reasoning(text):
            return _Ending(True, ends_unopened_reasoning(text), leaves_open)
        closes = bool(self._end_tag) and str(self._end_tag) in text  # An unrecognized format.
        return _Ending(closes, closes and not leaves_open, leaves_open)


def get_higher_token_limit(settings: dict[str, Any]) -> int:
    """Return a token limit above that of the generation `settings`, enough for most reasoning."""
    return max(_REASONING_TOKEN_LIMIT, 4 * int(settings.get("max_gen_toks") or 0))


def _get_ending_key(reply: str) -> str:
    return f"metaphor_tasks.ending.{compute_short_hash(reply)}"
