"""The tagger's options, and their signature: one line that identifies models and settings."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Self

from metaphor_metrics.storage import hash_text
from metaphor_models.domains.inventory import Labels, parse_user_labels
from metaphor_models.domains.phrase import ROLES
from metaphor_models.inference import backends
from metaphor_models.inference.bundled import (
    DOMAIN_MODELS,
    format_model_name,
    resolve_detector,
    resolve_domain_model,
)
from metaphor_models.inference.model_files import (
    TAGGER,
    WORD_HEADS,
    compute_model_hash,
    find_file,
    open_model,
    read_config,
)
from metaphor_tasks.errors import MetaphorError


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `metaphor tag`, `Detector`, the spaCy component and the demo.

    `str(options)` returns the signature that every output stores. The constructor raises
    `MetaphorError` if a value is invalid or two options conflict.
    """

    model: str | Path | None = None
    """A detector's directory or Hub id, instead of a bundled one."""
    size: str | None = None
    """A bundled detector: `base`, the default, or `large`, which is slower."""
    domains: bool | str | Path = True
    """True for the general domain model, False for none, `gordon`, a directory or a Hub id."""
    sources: Labels | None = None
    """User-defined source labels, which replace the built-in ones. `targets` is analogous."""
    targets: Labels | None = None
    device: str | None = None
    """A torch device name. By default, a GPU if there is one."""
    quantized: bool | None = None
    """Whether to run in int8 on the CPU. By default, true if no GPU is used."""
    fp32: bool = False
    """Whether to compute in fp32 instead of int8 or bf16."""
    threshold: float | None = None
    """The minimum score of a metaphor. By default, the model's."""
    content_only: bool = False
    """Whether to leave out prepositions and other function words."""
    min_novelty: float | None = None
    """The minimum novelty to report, from -1 (conventional) to 1 (novel). Try 0.2."""
    phrases: bool = False
    """Whether to join the words of one metaphor into a span."""

    def __post_init__(self) -> None:
        resolve_detector(self.model, self.size)
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise MetaphorError(f"The threshold must be from 0 to 1, not {self.threshold}.")
        if self.min_novelty is not None and not -1 <= self.min_novelty <= 1:
            raise MetaphorError(
                f"The minimum novelty must be from -1 to 1, not {self.min_novelty}."
            )
        for role in ("source", "target"):
            if (labels := getattr(self, f"{role}s")) is not None:
                if self.domains is False:
                    raise MetaphorError("Your own sources and targets need a domain model.")
                object.__setattr__(self, f"{role}s", parse_user_labels(role, labels))

    @property
    def detector(self) -> str | Path:
        """The detector's directory or Hub id."""
        return resolve_detector(self.model, self.size)

    @property
    def user_labels(self) -> dict[str, dict[str, str]]:
        """The user-defined labels and their descriptions, keyed by `source` or `target`."""
        labels = {role: getattr(self, f"{role}s") for role in ROLES}
        return {role: value for role, value in labels.items() if value is not None}

    @property
    def uses_domain_heads(self) -> bool:
        """Whether the tagger's own heads predict the domains, without a separate model."""
        is_default = self.domains in (True, "general") and not self.user_labels
        is_general = is_default and self._resolve_domains() == DOMAIN_MODELS["general"]
        return is_general and read_config(self.detector)["model_type"] == TAGGER

    @property
    def domain_model(self) -> str | Path | None:
        """The directory or Hub id of the model that predicts the domains, or `None`."""
        return self.detector if self.uses_domain_heads else self._resolve_domains()

    def _resolve_domains(self) -> str | Path | None:
        if isinstance(self.domains, bool):
            return DOMAIN_MODELS["general"] if self.domains else None
        return resolve_domain_model(self.domains)

    @property
    def backend(self) -> backends.Backend:
        """The device and the precision that these options select on this machine."""
        return backends.choose_backend(self.detector, self.device, self.quantized, self.fp32)

    def with_overrides(self, **changes: object) -> Self:
        """Return a copy with the fields in `changes` replaced. A value of `None` is ignored."""
        overrides = {name: value for name, value in changes.items() if value is not None}
        return replace(self, **overrides)  # type: ignore[arg-type]

    def compute_detector_hash(self) -> str:
        """Return a short hash of the detector's configuration, weights and any word heads."""
        with open_model(self.detector) as location:
            heads = find_file(location, WORD_HEADS)
        return _compute_short_hash(compute_model_hash(self.detector), heads and heads.read_bytes())

    def __str__(self) -> str:
        """Return the signature: the models, hashes and settings as `name:value|name:value`."""
        detector, domain_model, threshold = self.detector, self.domain_model, self.threshold
        if threshold is None:
            threshold = read_config(detector, "detector")["threshold"]
        detector_hash, domains = self.compute_detector_hash(), "no"
        if self.uses_domain_heads:
            domains = f"general@{detector_hash}"
        elif domain_model:
            domain_hash = _compute_short_hash(compute_model_hash(domain_model))
            domains = f"{format_model_name(domain_model)}@{domain_hash}"
        fields = {
            "detector": f"{format_model_name(detector)}@{detector_hash}",
            "domains": domains,
            "sources": self.sources and f"own@{_compute_short_hash(self.sources)}",
            "targets": self.targets and f"own@{_compute_short_hash(self.targets)}",
            "precision": self.backend.precision,
            "threshold": f"{threshold:g}",
            "content_only": self.content_only and "yes",
            "min_novelty": self.min_novelty is not None and f"{self.min_novelty:g}",
            "phrases": self.phrases and "yes",
            "version": version("metaphor-tasks"),
        }
        return "|".join(f"{name}:{value}" for name, value in fields.items() if value)


def _compute_short_hash(*parts: object) -> str:
    return hash_text(ascii(parts))[:10]
