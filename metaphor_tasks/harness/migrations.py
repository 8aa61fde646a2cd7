"""Migrate a run log of an earlier format to the current format on load.

Format 2 stores only the first repeat. Format 1 also lacks `choice_counts` and usable
`filtered_resps`, and records the requested decoding settings instead of the applied ones.
"""

from collections.abc import Mapping
from typing import Any


def migrate_sample(sample: Mapping[str, Any], log_format: int) -> Mapping[str, Any]:
    """Return `sample`, a line of a samples file in `log_format`, in the current format."""
    if log_format > 1:
        return sample
    responses = [repeats[0] for repeats in sample["resps"]]
    # Only a document with a control had a second question.
    question_count = 2 if sample["doc"].get("control") else 1
    counts = {"choice_counts": [len(responses) // question_count] * question_count}
    return {**sample, "doc": sample["doc"] | counts, "filtered_resps": responses}


def migrate_settings(
    settings: dict[str, Any], log_format: int, model_name: str, config: Mapping[str, Any]
) -> dict[str, Any]:
    """Return `settings`, logged in `log_format`, in the current format.

    For format 1, the applied decoding is inferred from `model_name` and the run's `config`.
    """
    if log_format > 1 or not (decoding := settings["decoding"]):
        return settings
    is_overridden = any(part in model_name for part in ("o1", "o3", "o4", "5"))
    if config["model"] == "openai-chat-completions" and is_overridden:
        decoding = decoding | {"do_sample": True, "temperature": 1, "until": []}
    elif config["model"] == "hf" and decoding.get("do_sample"):
        decoding = decoding | {"seed": config.get("torch_seed")}
    return settings | {"decoding": decoding}
