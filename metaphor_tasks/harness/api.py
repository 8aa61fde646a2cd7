"""Patch the harness's API back ends, so that server errors are never scored as replies."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from aiohttp import ClientResponseError
from lm_eval.api.instance import Instance
from lm_eval.defaults import DEFAULT_OTHER_SEED
from requests import HTTPError

from metaphor_tasks.data.seeding import compute_stable_hash
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.harness import evaluation
from metaphor_tasks.harness.evaluation import FILTERED_REPLY, Evaluation, patch_method
from metaphor_tasks.harness.truncation import TruncationDetector

STOP_PARAMETERS = ("stop", "stop_sequences")
NESTED_PARAMETERS = "sampling_params"  # `sglang-generate` nests its settings under this key.
MODEL_NAMES_KEY = "metaphor_tasks.api_models"  # In the cache: the model names in the responses.

_FILTER_ERROR = re.compile('"content_filter"|"content_policy_violation"')
_BAD_REQUEST_STATUSES = (400, 422)
# The harness's 3 attempts would end a third of benchmark runs if one response in 20 failed.
_HARNESS_ATTEMPT_COUNT, _ATTEMPT_COUNT = 3, 6


class ApiAdapter:
    """Patches the API back end of `run`, and reports how each reply ended to `truncation`."""

    def __init__(self, run: Evaluation, truncation: TruncationDetector) -> None:
        self._run, self._truncation, self._repeat, lm = run, truncation, 0, run.lm
        if lm.max_retries == _HARNESS_ATTEMPT_COUNT and "max_retries" not in run.model_args:
            lm.max_retries = _ATTEMPT_COUNT
        patch_method(lm, "_create_payload", self._create_payload)
        patch_method(lm, "model_call", self._send_messages)
        patch_method(lm, "amodel_call", self._send_concurrently)
        patch_method(lm, "parse_generations", self._parse_generations)
        patch_method(lm, "parse_logprobs", self._parse_logprobs)
        patch_method(lm, "generate_until", self._generate_repeats)

    def _create_payload(self, create: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Return the request body from `create`, with the run's seed and no null parameters."""
        requested = kwargs.get("gen_kwargs") or {}
        unset_keys = {key for key, value in requested.items() if value is None}
        if "until" in requested and not requested["until"] and not self._run.lm.eos_string:
            unset_keys |= set(STOP_PARAMETERS) - requested.keys()
        if requested.get("max_completion_tokens"):
            unset_keys.add("max_tokens")
        if self._run.seed is not None and kwargs.get("seed") == DEFAULT_OTHER_SEED:
            kwargs["seed"] = self._run.seed
        payload = _drop_keys(create(*args, **kwargs), unset_keys)
        if self._repeat and "seed" in payload:
            # Adding the repeat's index would give runs with adjacent seeds the same samples.
            payload["seed"] = compute_stable_hash(payload["seed"], self._repeat) % 2**31
        return payload

    def _generate_repeats(
        self, generate: Callable[..., Any], requests: list[Instance], **kwargs: Any
    ) -> Any:
        """Return the replies of `generate` to `requests`, with a new seed for each repeat."""

        def send_repeat(repeat: int, group: list[Instance]) -> Any:
            self._repeat = repeat
            return generate(group, **kwargs)

        repeats = evaluation.list_repeat_indices(requests)
        return evaluation.send_in_groups(send_repeat, requests, repeats)

    def _send_messages(
        self, send: Callable[..., Any], messages: Sequence[Any], **kwargs: Any
    ) -> Any:
        """Return the API's responses to the prompts `messages`, requested through `send`.

        A blocked prompt gets a `content_filter` response. Raise MetaphorError for any other HTTP
        400 or 422, or for an error in a response's body. The harness retries on any exception.
        """
        try:
            return self._validate_responses(send(messages, **kwargs))
        except HTTPError as error:
            if error.response is None or error.response.status_code not in _BAD_REQUEST_STATUSES:
                raise
            if not (kwargs["generate"] and _FILTER_ERROR.search(error.response.text)):
                raise MetaphorError(
                    f"The API refused a request: {' '.join(error.response.text.split())[:400]}\n"
                    "If it takes no stop string or no temperature of 0, pass --gen_kwargs "
                    """'{"until": [], "temperature": null, "max_gen_toks": 4096}'. """
                    "If it requires `max_completion_tokens`, give the limit that name."
                ) from None
        if len(messages) > 1:  # The other prompts of the batch may be acceptable.
            return [self._send_messages(send, [message], **kwargs)[0] for message in messages]
        return [{"choices": [{"finish_reason": "content_filter"}]}]

    async def _send_concurrently(self, send: Callable[..., Any], **kwargs: Any) -> Any:
        try:
            return await send(**kwargs)
        except ClientResponseError as error:
            if error.status not in _BAD_REQUEST_STATUSES:
                raise
        # The harness has discarded the body that gives the reason, which `model_call` reads.
        lm, messages = self._run.lm, kwargs["messages"]
        settings = {key: kwargs.get(key) for key in ("generate", "gen_kwargs")}
        outputs = await asyncio.to_thread(lm.model_call, messages, **settings)
        if kwargs["generate"]:
            return lm.parse_generations(outputs)
        return lm.parse_logprobs(outputs, tokens=messages, ctxlens=kwargs["ctxlens"])

    def _validate_responses(self, outputs: Any) -> list[Any]:
        """Return the API response or responses `outputs` as a list, and record their model names.

        Raise MetaphorError if a response reports an error other than a content filter's.
        """
        responses = outputs if isinstance(outputs, list) else [outputs]
        for response in responses:
            errors = [part.get("error") for part in (response, *(response.get("choices") or ()))]
            for error in [response] if response.get("object") == "error" else filter(None, errors):
                if not _FILTER_ERROR.search(message := json.dumps(error, ensure_ascii=False)):
                    raise MetaphorError(f"The API answered with an error: {message[:400]}")
            names = self._run.cache_entries.get(MODEL_NAMES_KEY, [])
            if (name := to_text(response.get("model"))) and name not in names:
                self._run.cache_entries[MODEL_NAMES_KEY] = sorted([*names, name])
        return responses

    def _parse_logprobs(self, parse: Callable[..., Any], outputs: Any, **kwargs: Any) -> Any:
        return parse(outputs=self._validate_responses(outputs), **kwargs)

    def _parse_generations(self, parse: Callable[..., Any], outputs: Any, **kwargs: Any) -> Any:
        """Return the reply text, from `parse`, of each choice in the API responses `outputs`.

        A response without a `choices` key is treated as a single choice.
        """
        replies = []
        for response in self._validate_responses(outputs):
            choices = response.get("choices") or [response]
            for choice in sorted(choices, key=lambda choice: choice.get("index", 0)):
                content = (choice.get("message") or choice).get("content")
                text = to_text(content or choice.get("text"))
                # Every back end's shape, with the text alone: the harness fails on thinking blocks.
                blocks = text if isinstance(choice.get("content"), str) else [{"text": text}]
                fields = {"text": text, "message": {"content": text}, "content": blocks}
                normalized = {**response, **fields, "choices": [{**choice, **fields, "index": 0}]}
                (reply,) = parse(outputs=normalized, **kwargs)
                replies.append(self._record_ending(reply, text, choice))
        return replies

    def _record_ending(self, reply: str, raw_text: str, choice: Mapping[str, Any]) -> str:
        """Record whether a token limit or a stop string ended the API's `choice`; return `reply`.

        `raw_text` is `reply` before the harness processed it. If a content filter blocked the
        choice, return `FILTERED_REPLY` instead.
        """
        sglang = (choice.get("meta_info") or {}).get("finish_reason") or {}
        reason = choice.get("finish_reason") or sglang.get("type") or choice.get("stop_reason")
        if reason in ("content_filter", "refusal") or choice.get("error"):
            return FILTERED_REPLY
        # vLLM, SGLang and Anthropic name the stop string that ended a reply. OpenAI does not.
        stop = choice.get("stop_sequence") or choice.get("matched_stop") or sglang.get("matched")
        stop = stop or (choice.get("stop_reason") if reason == "stop" else None)
        hit_limit = reason in ("length", "max_tokens", "model_context_window_exceeded")
        self._truncation.record(reply, raw_text or reply, hit_limit, isinstance(stop, str))
        return reply


def _drop_keys(payload: Mapping[str, Any], keys: set[str]) -> dict[str, Any]:
    return {
        key: _drop_keys(value, keys) if key == NESTED_PARAMETERS else value
        for key, value in payload.items()
        if key not in keys and value is not None
    }


def to_text(content: object) -> str:
    """Return the text of a reply's `content`, without any chunks of reasoning.

    A lone surrogate becomes U+FFFD, since the harness could not write it to its samples log.
    """
    if isinstance(content, list):
        return "".join(map(to_text, content))
    if isinstance(content, dict):
        is_text = content.get("type", "text") in ("text", "output_text")
        return to_text(content.get("text")) if is_text else ""
    text = "" if content is None else str(content)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
