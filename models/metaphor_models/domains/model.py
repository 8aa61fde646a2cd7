"""The stored form of a domain model: a configuration, and a linear classifier for each role."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save

from metaphor_models.domains.features import Cue, Features
from metaphor_models.domains.mapper import apply_softmax
from metaphor_models.domains.phrase import ROLES
from metaphor_models.inference.model_files import (
    CONFIG,
    DOMAIN_MODEL,
    DOMAIN_MODEL_VERSION,
    WEIGHTS,
    get_file,
    read_config,
)
from metaphor_models.inference.predictor import Floats
from metaphor_models.legacy.domain_models import migrate_config, migrate_weights
from metaphor_models.text.grammar import LemmaRules


@dataclass(kw_only=True)
class DomainConfig:
    """A domain model's `config.json`. `lists` and `lemmas` define its `Lexicon`.

    The other dicts are keyed by role. Only the general model has `calibration` (the Platt slope and
    intercept), `matching` (the weights of `match_labels`) and `function_words` (the only function
    words that get a domain).
    """

    model_type: str = DOMAIN_MODEL
    checkpoint_version: int = DOMAIN_MODEL_VERSION
    base_model: str
    base_revision: str | None = None
    trained_on: str
    corpora: list[str]
    domains: dict[str, list[str]]
    lists: dict[str, dict[str, str]]
    lemmas: LemmaRules
    cues: dict[str, list[str]]
    thresholds: dict[str, float] = field(default_factory=dict)
    calibration: dict[str, list[float]] = field(default_factory=dict)
    matching: dict[str, list[float]] = field(default_factory=dict)
    function_words: dict[str, list[str]] = field(default_factory=dict)

    @property
    def reads_topics(self) -> bool:
        """Whether the target classifier was trained with topic features."""
        return any(cue.startswith(Cue.TOPIC_LIST) for cue in self.cues["target"])

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Create a configuration from the `stored` fields of any release's `config.json`.

        Raise `ValueError` if a field is missing.
        """
        stored = migrate_config(stored)
        if missing := [item.name for item in fields(cls) if item.name not in stored]:
            raise ValueError(f"its {CONFIG} has no `{missing[0]}`.")
        return cls(**{item.name: stored[item.name] for item in fields(cls)})


@dataclass
class DomainModel:
    """A linear domain model: its `config`, and its `weights` by name.

    The names are `centre` and, for each role, `ROLE.vectors`, `.cues`, `.bias` and `.labels`.
    """

    config: DomainConfig
    weights: dict[str, Floats]

    @classmethod
    def load(cls, location: str) -> Self:
        """Load the model in the directory or Hub id `location`.

        Raise `MetaphorError` if it is not a domain model, `FileNotFoundError` if it has no weights,
        and `ValueError` if they do not fit its configuration.
        """
        config = DomainConfig.from_dict(read_config(location, "domain model"))
        stored = migrate_weights(load_file(get_file(location, WEIGHTS)))
        for role in ROLES:
            shape = (len(config.cues[role]), len(config.domains[role]))
            if f"{role}.cues" not in stored or stored[f"{role}.cues"].shape != shape:
                raise ValueError(f"its weights do not fit its {CONFIG}.")
        return cls(config, {name: weight.astype(np.float32) for name, weight in stored.items()})

    def save(self, directory: Path) -> None:
        """Write the configuration and the float16 weights into `directory`."""
        (directory / CONFIG).write_text(json.dumps(asdict(self.config), indent=1) + "\n", "utf-8")
        weights = self.weights.items()
        float16_weights = {name: np.ascontiguousarray(array, np.float16) for name, array in weights}
        (directory / WEIGHTS).write_bytes(save(float16_weights))

    def predict_probabilities(self, role: str, features: Features) -> Floats:
        """Return the uncalibrated probabilities of the labels of `role`, given `features`."""
        dense = self.weights[f"{role}.vectors"]  # Not every model has rows for the topic.
        vectors = features.vectors.reshape(len(features.cues), -1)[:, : len(dense)]
        logits = vectors @ dense + self.weights[f"{role}.bias"]
        indices, table = self._cue_indices[role], self.weights[f"{role}.cues"]
        for row, cues in zip(logits, features.cues, strict=True):
            weights = {indices[cue]: weight for cue, weight in cues.items() if cue in indices}
            row += np.array([*weights.values()], np.float32) @ table[[*weights]]
        return apply_softmax(logits)

    @cached_property
    def _cue_indices(self) -> dict[str, dict[str, int]]:
        cues = self.config.cues
        return {role: {cue: index for index, cue in enumerate(cues[role])} for role in ROLES}
