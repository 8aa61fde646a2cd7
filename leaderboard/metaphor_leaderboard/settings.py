"""A run's prompting and decoding settings, in a form that is safe to publish, and as text.

Logged settings can hold arbitrary user values, including credentials passed in `--gen_kwargs`.
The public form keeps known numeric settings and replaces all other values with a hash.
"""

import re
from collections.abc import Mapping
from typing import Any

from metaphor_tasks.signature import compute_short_hash

NO_PROMPTING = {"chat_template": False, "system_instruction": None, "shots": 0, "decoding": None}
"""The settings of a result that no language model produced."""

_DEFAULT_STOPS = ["\n\nQuestion:"]
_METHOD_KEYS = ("max_gen_toks", "do_sample", "temperature", "num_beams", "stop_at_answer")
_PENALTY_KEYS = ("repetition_penalty", "presence_penalty", "frequency_penalty")
_SAMPLING_KEYS = ("top_p", "top_k", "min_p", *_PENALTY_KEYS, "reasoning_effort", "seed")


def redact_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` with template arguments and unknown decoding values hashed. Idempotent."""
    redacted = dict(settings)
    if arguments := redacted.pop("template_args", None):
        redacted["template_args_hash"] = compute_short_hash(arguments)
    if not (decoding := redacted.get("decoding")):
        return redacted
    private = {key: value for key, value in decoding.items() if value is not None}
    public_keys = [key for key, value in private.items() if _is_public_setting(key, value)]
    public = {key: private.pop(key) for key in public_keys}
    if (stops := private.pop("until", _DEFAULT_STOPS)) != _DEFAULT_STOPS:
        public["stops_hash"] = compute_short_hash(stops) if stops else "none"
    if private:
        public["others_hash"] = compute_short_hash(private)
    return redacted | {"decoding": public}


def to_public_settings(settings: Mapping[str, Any], include_text: bool = False) -> dict[str, Any]:
    """Return `settings` redacted for publication in a leaderboard entry.

    The system instruction is replaced by a flag and a hash. If `include_text`, its text is added.
    """
    public = {key: value for key, value in redact_settings(settings).items() if value is not None}
    if (instruction := public.get("system_instruction")) and isinstance(instruction, str):
        public["system_instruction_hash"] = compute_short_hash(instruction)
        public["system_instruction_text"] = instruction if include_text else None
    return public | {"system_instruction": bool(instruction)}


def remove_seeds(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` without the values that `--seed` determines."""
    unseeded = {key: value for key, value in settings.items() if key != "shots_seed"}
    if decoding := settings.get("decoding"):
        unseeded["decoding"] = {key: value for key, value in decoding.items() if key != "seed"}
    return unseeded


def get_thinking_flag(settings: Mapping[str, Any]) -> bool | None:
    """Return `enable_thinking` if it was the only template argument in `settings`, else `None`."""
    flags_by_hash = {compute_short_hash({"enable_thinking": flag}): flag for flag in (False, True)}
    return flags_by_hash.get(settings.get("template_args_hash", ""))


def describe_prompting(settings: Mapping[str, Any]) -> str:
    """Return the prompting part of `settings` as text, such as `chat template, 4 shots`."""
    public = to_public_settings(settings)
    parts = ["chat template" if public["chat_template"] else "plain prompt"]
    if (is_thinking := get_thinking_flag(public)) is not None:
        parts.append("thinking on" if is_thinking else "thinking off")
    elif "template_args_hash" in public:
        parts.append(f"template arguments {public['template_args_hash']}")
    if public["system_instruction"]:
        parts.append(f"system instruction {public.get('system_instruction_hash', '')}".strip())
    shots = f"{public['shots']} shot{'' if public['shots'] == 1 else 's'}"
    shots += " in one turn" if public.get("shots_in_one_turn") else ""
    shots += f" of seed {public['shots_seed']}" if "shots_seed" in public else ""
    return ", ".join([*parts, shots])


def describe_decoding(settings: Mapping[str, Any]) -> tuple[str, str]:
    """Return the decoding method and stop conditions in `settings`, like (`greedy`, `8 tokens`)."""
    if not (decoding := redact_settings(settings).get("decoding")):
        return "no generation", ""
    temperature, method = decoding.get("temperature"), "greedy"
    if temperature and decoding.get("do_sample") is False:
        # Only format 1 logs have this: local models decoded greedily, and APIs sampled.
        method = f"temperature {temperature:g} with do_sample off"
    elif temperature is not None and (temperature or decoding.get("do_sample")):
        method = f"sampled at temperature {temperature:g}"
    elif decoding.get("do_sample"):
        method = "sampled at the default temperature"
    if (beam_count := decoding.get("num_beams", 1)) > 1:
        method = f"{beam_count} beams" if method == "greedy" else f"{method}, {beam_count} beams"
    method += "".join(f", {key} {decoding[key]}" for key in _SAMPLING_KEYS if key in decoding)
    method += f", other settings {decoding['others_hash']}" if "others_hash" in decoding else ""
    limit = decoding.get("max_gen_toks", "default")
    stopping = f"stop strings {decoding['stops_hash']}, " if "stops_hash" in decoding else ""
    stopping += f"{limit} token{'' if limit == 1 else 's'}"
    return method, stopping + (", stopped at the answer" if decoding.get("stop_at_answer") else "")


def _is_public_setting(key: str, value: object) -> bool:
    if key == "reasoning_effort":
        return isinstance(value, str) and bool(re.fullmatch("[a-z]{1,16}", value))
    is_number = key in _METHOD_KEYS + _SAMPLING_KEYS and isinstance(value, int | float)
    return is_number or key in ("stops_hash", "others_hash")
