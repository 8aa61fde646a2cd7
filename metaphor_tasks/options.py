"""The `metaphor_*` options, from `lm_eval --metadata` or from the environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

from metaphor_metrics import DEFAULT_WORD_VECTORS
from metaphor_tasks.data.sources import STARTER
from metaphor_tasks.errors import MetaphorError

DEFAULT_EMBEDDER = "sentence-transformers/all-mpnet-base-v2"
SCORERS = ("embedder", "word_vectors")  # The options that affect only scoring.
_PREFIX = "metaphor_"


@dataclass(frozen=True)
class TaskOptions:
    """The options of a run. Each field is the option `metaphor_<field>`."""

    data: str | None = None
    items: str | None = None
    prompt: str = ""  # Empty selects the task's first prompt.
    embedder: str = DEFAULT_EMBEDDER
    word_vectors: str = DEFAULT_WORD_VECTORS

    @classmethod
    def read(cls, metadata: Mapping[str, Any]) -> TaskOptions:
        """Return the options set in `metadata`, falling back to environment variables.

        Raise MetaphorError for an unknown `metaphor*` key or a misspelled `METAPHOR_*` variable.
        """
        keys = [_PREFIX + field.name for field in fields(cls)]
        _reject_misspellings(metadata, keys)
        values = {}
        for key in keys:
            value = metadata.get(key, os.environ.get(key.upper()))
            if value not in (None, ""):
                values[key.removeprefix(_PREFIX)] = str(value)
        if values.get("data") == STARTER:
            values.setdefault("word_vectors", values.get("embedder", DEFAULT_EMBEDDER))
        return cls(**values)


def _reject_misspellings(metadata: Mapping[str, Any], keys: list[str]) -> None:
    for key in metadata:
        if key.lower().startswith("metaphor") and key not in keys:
            raise MetaphorError(f"Unknown option `{key}`. The options are {', '.join(keys)}.")
    # Other programs own variables that start with METAPHOR_, so only near misses are refused.
    names = [key.removeprefix(_PREFIX).upper() for key in keys]
    for variable in os.environ:
        name = variable.removeprefix(_PREFIX.upper())
        similar_names = get_close_matches(name, names, n=1, cutoff=0.65) if name != variable else []
        if similar_names and name not in names:
            raise MetaphorError(
                f"Unknown variable {variable}. Did you mean METAPHOR_{similar_names[0]}?"
            )
