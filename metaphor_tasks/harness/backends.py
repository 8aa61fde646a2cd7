"""Check a back end before a run, correct its faulty defaults, and record its settings."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any
from unicodedata import category

from lm_eval.api.instance import Instance
from lm_eval.api.model import TemplateLM
from lm_eval.defaults import DEFAULT_OTHER_SEED
from lm_eval.models.api_models import TemplateAPI
from lm_eval.models.utils import normalize_gen_kwargs

from metaphor_metrics.errors import require_extra
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.harness.api import NESTED_PARAMETERS, STOP_PARAMETERS
from metaphor_tasks.harness.evaluation import Evaluation, logger, require_names

TOKEN_LIMIT = "max_gen_toks"
TOKEN_LIMIT_KEYS = (TOKEN_LIMIT, "max_tokens", "max_new_tokens", "max_completion_tokens")
_MAX_SPECIAL_TOKENS = 8  # A prompt has at most one token per byte, plus this many.
_MAX_UNKNOWN_LETTER_RATE = 0.01


def is_backend(lm: Any, *class_names: str) -> bool:
    """Return whether the class of `lm`, or a base class, has one of `class_names`."""
    return any(cls.__name__ in class_names for cls in type(lm).__mro__)


def validate_backend(run: Evaluation, task: str, generates: bool) -> None:
    """Raise MetaphorError if the back end of `run` cannot run the task named `task`.

    That is the case for a log-likelihood task (`generates` is false) on a chat API, and for a
    generation task with a numeric `think_end_token` on a back end other than `hf`.
    """
    lm, end_token = run.lm, run.think_end_token
    if not generates and is_backend(lm, "LocalChatCompletion", "AnthropicChat"):
        raise MetaphorError(
            f"{task} needs log-likelihoods, which a chat API does not give. Run the tasks without "
            "`_ll`, or use --model local-completions."
        )
    if generates and str(end_token).isdigit() and not is_backend(lm, "HFLM"):
        raise MetaphorError(
            f"think_end_token={end_token} is a token id, which only `hf` takes. Give the tag's "
            "text, as in think_end_token='</think>', or omit it: the usual tags are recognized."
        )


def create_chat_renderer(lm: Any) -> Callable[..., Any] | None:
    """Return a function that renders chat messages with the template of the server behind `lm`.

    Return None unless `lm` tokenizes with a remote tokenizer, whose template lm-eval cannot apply.

    Raises:
        MetaphorError: The remote tokenizer has no chat template, or Transformers is not installed.
    """
    if getattr(lm, "tokenizer_backend", None) != "remote" or not lm.tokenized_requests:
        return None
    require_extra("hf", "A server's chat template", "transformers")
    from transformers import PreTrainedTokenizerBase

    tokenizer = lm.tokenizer
    if not isinstance(tokenizer, PreTrainedTokenizerBase):  # Already one with `tokenizer=NAME`.
        names = ("chat_template", "bos_token", "eos_token")
        settings = {name: tokenizer.tokenizer_info.get(name) for name in names}
        tokenizer = PreTrainedTokenizerBase(**settings)  # type: ignore[no-untyped-call]
    if not tokenizer.chat_template:
        raise MetaphorError(
            "The server's tokenizer has no chat template. Use --model local-chat-completions, or "
            "add tokenizer_backend=huggingface to --model_args."
        )
    return lambda messages, add_generation_prompt=True: tokenizer.apply_chat_template(
        messages,
        tokenize=False,
        add_generation_prompt=add_generation_prompt,
        continue_final_message=not add_generation_prompt,
    )


def validate_prompts(lm: Any, task: str, requests: Sequence[Instance]) -> None:
    """Raise MetaphorError, naming `task`, if `lm` would truncate or cannot encode `requests`."""
    if not (window := _get_context_window(lm)):
        return
    generates = requests[0].request_type == "generate_until"
    texts = [request.args[0] if generates else "".join(request.args) for request in requests]
    _validate_letter_coverage(getattr(lm, "tokenizer", None), task, texts)
    shares_window = generates and lm.backend != "seq2seq"  # An encoder has a window to itself.
    token_limit = int(requests[0].args[1].get(TOKEN_LIMIT) or 0) if shares_window else 0
    max_length = window - token_limit
    long_texts = (text for text in texts if len(text.encode()) + _MAX_SPECIAL_TOKENS > max_length)
    if (longest := max((len(lm.tok_encode(text)) for text in long_texts), default=0)) > max_length:
        alternative = f"pass --gen_kwargs {TOKEN_LIMIT}={window - longest} or less"
        raise MetaphorError(
            f"{task} needs {longest} tokens for a prompt and {token_limit} for its reply, so a "
            f"window of {window} would cut the prompt. Set the model's real window as "
            "max_length=N in --model_args (on vllm, max_model_len; on sglang, context_length), "
            f"or {alternative if longest < window else 'use fewer shots'}."
        )


def _get_context_window(lm: Any) -> int | None:
    """Return the maximum input length of `lm` in tokens, or None if `lm` does not truncate."""
    tokenizes = isinstance(lm, TemplateLM) and getattr(lm, "tokenized_requests", True)
    return getattr(lm, "max_length", None) if tokenizes else None


def _validate_letter_coverage(tokenizer: Any, task: str, texts: Sequence[str]) -> None:
    if (unknown_id := getattr(tokenizer, "unk_token_id", None)) is None:
        return
    counts = Counter("".join(texts))
    counts = Counter({letter: n for letter, n in counts.items() if category(letter)[0] in "LM"})
    non_ascii = (letter for letter in counts if not letter.isascii())
    encode = partial(tokenizer.encode, add_special_tokens=False)
    unknown_letters = [letter for letter in non_ascii if unknown_id in encode(letter)]
    rate = sum(counts[letter] for letter in unknown_letters) / counts.total()
    if rate > _MAX_UNKNOWN_LETTER_RATE:
        raise MetaphorError(
            f"The tokenizer cannot encode {rate:.0%} of the letters in the prompts of {task}, such "
            f"as {unknown_letters[0]!r}, so the model would not see the items. Leave that task out."
        )


def correct_hf_defaults(lm: Any, model_args: Mapping[str, Any]) -> None:
    """Make `lm` default to float32 log-likelihoods, and reload a wrongly tied output layer.

    The harness ties the weights of every T5, which destroys a trained output layer such as
    Flan-T5's. `model_args` locate the checkpoint. Back ends other than `hf` are left unchanged.
    """
    if not is_backend(lm, "HFLM"):
        return
    import torch

    require_names("HFLM", vars(lm), "softmax_dtype")
    lm.softmax_dtype = lm.softmax_dtype or torch.float32
    model = lm.model.get_base_model() if hasattr(lm.model, "get_base_model") else lm.model
    tied_keys, head = getattr(model, "all_tied_weights_keys", None), getattr(model, "lm_head", None)
    if head is None or tied_keys is None or any(key.startswith("lm_head.") for key in tied_keys):
        return
    if getattr(head, "weight", None) is not model.get_input_embeddings().weight:
        return
    location_keys = model_args.keys() & {"revision", "subfolder", "cache_dir", "token"}
    location = {key: str(model_args[key]) for key in location_keys}
    trained = model.from_pretrained(model.name_or_path, **location).lm_head.weight.data
    if lm.delta:
        trained += model.from_pretrained(lm.delta, **location).lm_head.weight.data
    # For an adapter, the harness has resized the vocabulary to the tokenizer's.
    weight = head.weight.data.clone()
    weight[: len(trained)] = trained[: len(weight)]
    head.weight = type(head.weight)(weight, requires_grad=False)
    logger.warning("Restored the output layer of %s, which lm-eval had tied.", model.name_or_path)


def normalize_generation_kwargs(
    requested: Mapping[str, Any], default_limit: object, lm: Any
) -> dict[str, Any]:
    """Return the `requested` generation arguments for `lm`, with one key for the token limit.

    An alias of `max_gen_toks` overrides the task's `default_limit`. The keys keep their order,
    which is part of a cache key. Raise MetaphorError if the limits conflict or are not positive
    integers, or if the limit or the temperature is None and `lm` needs a value.
    """
    limits = {key: requested[key] for key in TOKEN_LIMIT_KEYS if key in requested}
    if len(limits) > 1 and limits.get(TOKEN_LIMIT) == default_limit:
        del limits[TOKEN_LIMIT]
    aliases = set(TOKEN_LIMIT_KEYS) - {TOKEN_LIMIT}
    if is_backend(lm, "LocalChatCompletion"):  # Some servers accept only this name.
        aliases.remove("max_completion_tokens")
    kwargs = {key: value for key, value in requested.items() if key not in aliases}
    if limits:
        kwargs[TOKEN_LIMIT] = _parse_token_limit(limits)
    if isinstance(lm, TemplateAPI):
        if limits and kwargs[TOKEN_LIMIT] is None and _get_context_window(lm):
            raise MetaphorError(f"This back end needs a number for {TOKEN_LIMIT}.")
        return kwargs
    if requested.get("do_sample") and requested.get("temperature", 0) is None:
        raise MetaphorError("Only an API has a default temperature. Give one in --gen_kwargs.")
    return {key: value for key, value in kwargs.items() if value is not None}


def _parse_token_limit(limits: Mapping[str, Any]) -> int | None:
    numbers = {str(value).removesuffix(".0") for value in limits.values() if value is not None}
    if len(numbers) > 1 or not all(number.isdecimal() and int(number) for number in numbers):
        pairs = " and ".join(f"{key}={value}" for key, value in limits.items())
        raise MetaphorError(
            f"--gen_kwargs has {pairs}. Give one number of tokens, as {TOKEN_LIMIT}."
        )
    return int(numbers.pop()) if numbers else None


def get_prompt_settings(
    lm: Any, run_args: Mapping[str, Any], shot_count: int, shot_seed: int | None
) -> dict[str, Any]:
    """Return the few-shot, system prompt and chat template settings of the back end `lm`, to log.

    `run_args` are the arguments of `build_all_requests`. `shot_count` is the number of few-shot
    examples, and `shot_seed` is the seed that selects them.
    """
    is_chat = bool(run_args.get("apply_chat_template"))
    instruction = run_args.get("system_instruction")
    settings = {"chat_template": is_chat, "system_instruction": instruction, "shots": shot_count}
    if shot_count and shot_seed not in (None, DEFAULT_OTHER_SEED):
        settings["shots_seed"] = shot_seed
    if shot_count and is_chat and not run_args.get("fewshot_as_multiturn"):
        settings["shots_in_one_turn"] = True
    template_args = dict(getattr(lm, "chat_template_args", None) or {})
    if (enable_thinking := getattr(lm, "enable_thinking", None)) is not None:
        template_args["enable_thinking"] = enable_thinking
    if is_chat and template_args:
        settings["template_args"] = template_args
    return settings


def get_decoding_settings(lm: Any, requested: Mapping[str, Any]) -> dict[str, Any]:
    """Return the decoding settings that `lm` applies for `requested`, with any sampling seed."""
    if isinstance(lm, TemplateAPI):
        return _get_api_settings(lm, requested)
    if not isinstance(lm, TemplateLM):
        return dict(requested)
    if is_backend(lm, "SGLangLM"):  # It samples at any positive temperature.
        requested = {**requested, "do_sample": bool(requested.get("temperature"))}
    settings = dict(normalize_gen_kwargs(dict(requested)))
    if settings["do_sample"] and "seed" not in settings:
        if is_backend(lm, "VLLM", "SGLangLM"):
            seed = lm.model_args.get("seed", lm.model_args.get("random_seed"))
        else:
            import torch

            seed = torch.initial_seed()
        settings |= {} if seed is None else {"seed": seed}
    return settings


def _get_api_settings(lm: TemplateAPI, requested: Mapping[str, Any]) -> dict[str, Any]:
    # A back end overrides settings only in `_create_payload`. Its seed has no public name.
    messages = [{"role": "user", "content": ""}]
    payload: dict[str, Any] = lm._create_payload(
        messages, generate=True, gen_kwargs=deepcopy(requested), seed=lm._seed
    )
    payload |= payload.pop(NESTED_PARAMETERS, {})
    for key in ("messages", "prompt", "input_ids", "model"):
        payload.pop(key, None)
    for key in payload.keys() & TOKEN_LIMIT_KEYS:
        payload[TOKEN_LIMIT] = payload.pop(key)
    # Without the end-of-text token, which the harness adds for some back ends.
    sent_stops = [stop for key in STOP_PARAMETERS for stop in _to_list(payload.pop(key, None))]
    stops = [stop for key in ("until", *STOP_PARAMETERS) for stop in _to_list(requested.get(key))]
    payload["until"] = [stop for stop in sent_stops if stop in stops]
    payload["do_sample"] = payload.get("temperature") != 0
    if not payload["do_sample"]:
        payload.pop("seed", None)
    return payload


def _to_list(stops: str | list[str] | None) -> list[str]:
    return [stops] if isinstance(stops, str) else stops or []
