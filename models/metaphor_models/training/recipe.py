"""A recipe: the YAML file that describes one reproducible training run."""

from pathlib import Path
from typing import Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from metaphor_models.inference.bundled import resolve_detector
from metaphor_models.inference.model_files import TAGGER, read_config
from metaphor_tasks.data.files.encoding import open_text
from metaphor_tasks.data.outputs import check_version
from metaphor_tasks.errors import MetaphorError

RECIPE_VERSION = 1


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class EncoderSection(_Section):
    """A recipe's encoder settings. All except `layers` are fields of `MelbertConfig`."""

    base_model: str = "FacebookAI/roberta-base"
    base_revision: str | None = None
    layers: int | None = Field(None, gt=0)
    frozen_layers: int = Field(0, ge=0)
    lora_rank: int | None = Field(None, gt=0)
    dropout: float = Field(0.1, ge=0, lt=1)
    max_tokens: int = Field(256, ge=16)


class ModelSection(EncoderSection):
    """A detector's settings. `frame_encoder` is the directory or Hub id of a frame encoder."""

    frame_encoder: str | None = None
    per_target: bool = False
    mip: bool = True
    spv: bool = True
    head_size: int = Field(256, gt=0)

    @model_validator(mode="after")
    def _check_frozen_layers(self) -> Self:
        if self.per_target and self.frozen_layers:
            raise ValueError(
                "a per-target model trains input embeddings, so it cannot freeze layers"
            )
        return self


class DataSection(_Section):
    """The data settings. `train` is `vua20`, `vua18` or a file.

    `dev_fraction` is the fraction to hold out. The `max_` fields limit the labelled words.
    """

    train: str = "vua20"
    dev_fraction: float = Field(0.07, ge=0, lt=1)
    max_train_targets: int | None = Field(None, gt=0)
    max_dev_targets: int | None = Field(None, gt=0)


class StartSection(_Section):
    """The `detector` to fine-tune: a bundled size, a directory or a Hub id."""

    detector: str = "base"


class DistillationSection(_Section):
    """Distillation settings. `unlabelled` maps `CORPUS` or `CORPUS/CATEGORY` to a token count.

    A gold label is mixed with the teachers' probability, which has the share `weight`.
    `model_labelled` is the number of copies of the model-labelled sentences to add. The teachers
    label the words of those sentences that have no label.
    """

    teachers: list[str] = Field(min_length=1)
    quantized: bool = False
    weight: float = Field(0.5, ge=0, le=1)
    unlabelled: dict[str, PositiveInt] = {}
    model_labelled: PositiveInt | None = None


class DomainModelSection(_Section):
    """A domain model's settings: a frozen sentence embedder, and each role's L2 penalty."""

    base_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    base_revision: str | None = None
    source_penalty: float = Field(0.1, ge=0)
    target_penalty: float = Field(0.01, ge=0)


class GeneralDomainsSection(DomainModelSection):
    """The general model's settings. `precision` is the minimum precision on the dev set."""

    source_penalty: float = Field(0.3, ge=0)
    target_penalty: float = Field(0.3, ge=0)
    precision: float = Field(0.7, gt=0, le=1)


class MetaMapperSection(_Section):
    """MetaMapper's loss weights, and the MelBERT `detector` that initializes both branches."""

    detector: str | None = None
    metaphor_weight: float = Field(1.0, ge=0)
    target_weight: float = Field(100.0, ge=0)  # At the paper's 20, targets are hardly learnt.
    source_weight: float = Field(100.0, ge=0)


class DomainDataSection(_Section):
    """The domain data settings. `train` is `gordon` (Gordon et al.'s corpus) or a file.

    `answered` is the minimum fraction of dev metaphors that must get a domain.
    """

    train: str = "gordon"
    dev_fraction: float = Field(0.15, gt=0, lt=1)
    answered: float = Field(0.98, gt=0, le=1)


class TrainingSection(_Section):
    """Training settings. If `batch_size` (in examples) is set, `batch_tokens` is ignored."""

    epochs: int = Field(3, gt=0)
    learning_rate: float = Field(3e-5, gt=0)
    warmup_epochs: float = Field(0.2, ge=0)
    average_after_epochs: float | None = Field(None, ge=0)
    weight_decay: float = Field(0.01, ge=0)
    positive_weight: float = Field(2.0, gt=0)
    batch_tokens: int = Field(400, gt=0)
    batch_size: int | None = Field(None, gt=0)
    checkpoint_steps: int = Field(100, gt=0)
    seed: int = Field(0, ge=0, lt=2**32)


class DetectorTrainingSection(TrainingSection):
    """A detector's training settings. If `threshold` is set, the last epoch is kept."""

    threshold: float | None = Field(None, gt=0, lt=1)
    save_float16: bool | None = None


def _create_default[Section: _Section](section: type[Section]) -> Section:
    return section.model_validate({})


class Recipe(_Section):
    """The fields of every kind of recipe. Only `version` is required."""

    version: int
    kind: str

    def to_yaml(self) -> str:
        """Return the recipe as YAML, including its default values."""
        return yaml.safe_dump(self.model_dump(exclude_none=True), sort_keys=False)


class DetectorRecipe(Recipe):
    """A recipe that trains MelBERT or one of its baselines from a pretrained encoder."""

    kind: Literal["detector"] = "detector"
    training: DetectorTrainingSection = _create_default(DetectorTrainingSection)
    model: ModelSection = _create_default(ModelSection)
    data: DataSection = _create_default(DataSection)
    distillation: DistillationSection | None = None

    @model_validator(mode="after")
    def _check_threshold(self) -> Self:
        if not self.data.dev_fraction and self.training.threshold is None:
            raise ValueError("with no held-out texts to choose it, `training.threshold` is needed")
        return self


class FinetuneRecipe(Recipe):
    """A recipe that fine-tunes a trained detector without changing its architecture."""

    kind: Literal["finetune"]
    training: DetectorTrainingSection = _create_default(DetectorTrainingSection)
    model: StartSection = _create_default(StartSection)
    data: DataSection = _create_default(DataSection)
    distillation: DistillationSection | None = None


class FramesRecipe(Recipe):
    """A recipe that trains a frame encoder, which predicts each word's FrameNet frame."""

    kind: Literal["frames"]
    training: TrainingSection = _create_default(TrainingSection)
    model: EncoderSection = _create_default(EncoderSection)


class DomainsRecipe(Recipe):
    """A recipe that trains a domain model on the labels of one corpus."""

    kind: Literal["domains"]
    training: TrainingSection | None = None  # Earlier releases used it.
    model: DomainModelSection = _create_default(DomainModelSection)
    data: DomainDataSection = _create_default(DomainDataSection)


class GeneralDomainsRecipe(Recipe):
    """A recipe that trains the general domain model, whose labels are the built-in inventory."""

    kind: Literal["general-domains"]
    training: TrainingSection | None = None  # Earlier releases used it.
    model: GeneralDomainsSection = _create_default(GeneralDomainsSection)


class MetaMapperRecipe(Recipe):
    """A recipe that jointly trains MetaMapper's detection and domain branches."""

    kind: Literal["metamapper"]
    training: TrainingSection = _create_default(TrainingSection)
    model: MetaMapperSection = _create_default(MetaMapperSection)
    data: DomainDataSection = _create_default(DomainDataSection)


class TaggerModelSection(_Section):
    """A tagger's encoder settings. All but the last two are fields of `TaggerConfig`.

    `initial_tagger` is a trained tagger of the same architecture, whose weights are continued.
    """

    base_model: str = "sentence-transformers/all-MiniLM-L12-v2"
    base_revision: str | None = None
    frozen_layers: int = Field(0, ge=0)
    lora_rank: int | None = Field(None, gt=0)
    dropout: float = Field(0.1, ge=0, lt=1)
    initial_tagger: str | None = None


class TaggerTrainingSection(TrainingSection):
    """A tagger's training settings. `threshold` is fixed, and the last epoch is kept."""

    head_learning_rate: float = Field(1e-3, gt=0)
    threshold: float = Field(0.38, gt=0, lt=1)


class TeachersSection(_Section):
    """The teacher `detectors`, and the `token_count` of text that they label (by default, all)."""

    detectors: list[str] = Field(min_length=1)
    token_count: int | None = Field(None, ge=0)


class TaggerRecipe(Recipe):
    """A recipe that trains a tagger. If `teachers` is set, it distils them on unlabelled text."""

    kind: Literal["tagger"]
    training: TaggerTrainingSection = _create_default(TaggerTrainingSection)
    model: TaggerModelSection = _create_default(TaggerModelSection)
    teachers: TeachersSection | None = None


JobRecipe = TaggerRecipe | DetectorRecipe | FinetuneRecipe | FramesRecipe | MetaMapperRecipe
AnyRecipe = JobRecipe | DomainsRecipe | GeneralDomainsRecipe
_KINDS: dict[str, type[AnyRecipe]] = {
    "tagger": TaggerRecipe,
    "detector": DetectorRecipe,
    "finetune": FinetuneRecipe,
    "frames": FramesRecipe,
    "domains": DomainsRecipe,
    "general-domains": GeneralDomainsRecipe,
    "metamapper": MetaMapperRecipe,
}


def read_recipe(path: Path) -> AnyRecipe:
    """Return the validated recipe in the YAML file at `path`.

    Raise `MetaphorError` if the file is not valid YAML, or has an unknown key or an invalid value.
    """
    try:
        with open_text(path) as file:
            fields = yaml.safe_load(file)
        kind = str(fields.get("kind", "detector")) if isinstance(fields, dict) else "detector"
        if isinstance(fields, dict) and "version" in fields:  # A missing key is named below.
            check_version(path, "recipe version", fields["version"], RECIPE_VERSION)
        if kind not in _KINDS:
            raise MetaphorError(f"{path}: `kind` must be one of {', '.join(_KINDS)}.")
        return _KINDS[kind].model_validate(fields)
    except yaml.YAMLError as error:
        raise MetaphorError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        problems = "".join(
            f"\n  {'.'.join(map(str, problem['loc'])) or 'the file'}: "
            + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        )
        raise MetaphorError(f"{path} is not a valid recipe:{problems}") from None


def create_finetune_recipe(detector: str, labels: str) -> FinetuneRecipe:
    """Return the recipe that fine-tunes `detector` on the file or corpus `labels`.

    It trains for only two epochs, to limit forgetting. Raise `MetaphorError` if `detector` is not a
    bundled size or a readable detector.
    """
    config = read_config(resolve_detector(detector), "detector")
    full_learning_rate = 5e-5 if config["model_type"] == TAGGER else 2e-5
    training = {
        "epochs": 2,
        "learning_rate": 3e-4 if config["lora_rank"] else full_learning_rate,
        "warmup_epochs": 0.1,
        "average_after_epochs": 1,
        "positive_weight": config.get("positive_weight", 1),
    }
    sections = {"model": {"detector": detector}, "data": {"train": labels, "dev_fraction": 0.2}}
    fields = {"version": RECIPE_VERSION, "kind": "finetune", "training": training}
    return FinetuneRecipe.model_validate(fields | sections)
