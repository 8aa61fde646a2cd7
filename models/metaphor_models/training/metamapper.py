"""Train MetaMapper's frame encoder, and its two branches."""

from itertools import chain
from pathlib import Path
from statistics import fmean

from metaphor_models.corpora.domain_labels import label_all_words
from metaphor_models.corpora.public import DataDirectory, load_framenet
from metaphor_models.domains.phrase import ROLES, LabelledPhrase
from metaphor_models.evaluation.frames import compute_frame_hits
from metaphor_models.inference.bundled import DETECTORS, resolve_detector
from metaphor_models.inference.melbert_predictor import MelbertPredictor
from metaphor_models.inference.model_files import report_load_errors
from metaphor_models.modeling.melbert import (
    MelbertModel,
    load_base_tokenizer,
    load_with_tokenizer,
    save_with_tokenizer,
)
from metaphor_models.modeling.metamapper import (
    UNLABELLED,
    DomainBranch,
    FrameConfig,
    FrameModel,
    MetaMapper,
)
from metaphor_models.training.batches import MelbertBatches
from metaphor_models.training.detection import score_held_out
from metaphor_models.training.domain_split import DomainSplit, load_domain_split
from metaphor_models.training.recipe import FramesRecipe, MetaMapperRecipe
from metaphor_models.training.split import SentenceSplit
from metaphor_models.training.trainer import TrainingJob


class FramesJob(TrainingJob):
    """Trains a frame encoder. Dev documents select the epoch, and test documents are unused."""

    selection_metric = "accuracy"
    model: FrameModel

    def __init__(self, recipe: FramesRecipe, fp32: bool = False) -> None:
        self._fp32 = fp32
        framenet = load_framenet()
        name = "FrameNet 1.7 full texts"
        self._split = SentenceSplit(name, framenet.train, framenet.dev, ["framenet"])
        self.data = self._split.serialize()
        config = FrameConfig(
            frames=framenet.frames,
            **recipe.model.model_dump(exclude={"layers"}),
            trained_on=self._split.describe(),
            corpora=self._split.corpora,
        )
        with report_load_errors(f"the encoder `{config.base_model}`"):
            self.model = FrameModel.from_encoder(config, recipe.model.layers)
            self._tokenizer = load_base_tokenizer(config)
        self.batches = MelbertBatches(framenet.train, self.model, self._tokenizer, recipe.training)
        self.description = f"a frame encoder on {config.trained_on}"
        self.dev_targets = sum(len(sentence.labels) for sentence in framenet.dev)

    def score_dev(self) -> dict[str, float]:
        """Return the accuracy on the dev documents, in percent."""
        predictor = MelbertPredictor(self.model, self._tokenizer, self._fp32)
        is_correct = compute_frame_hits(predictor, self._split.dev)
        return {"accuracy": 100 * fmean(chain.from_iterable(is_correct))}

    def save(self, directory: Path) -> None:
        """Write the model and its tokenizer into `directory`."""
        save_with_tokenizer(self.model, self._tokenizer, directory)


class MetaMapperJob(TrainingJob):
    """Trains MetaMapper's detection and domain branches jointly."""

    selection_metric = "mean"
    model: MetaMapper

    def __init__(self, recipe: MetaMapperRecipe, data: DataDirectory, fp32: bool = False) -> None:
        self._fp32 = fp32
        self._split = split = load_domain_split(recipe.data, data, extended=False)
        self.data = split.serialize()
        name = resolve_detector(recipe.model.detector or DETECTORS["melbert"])
        detection, self._tokenizer = load_with_tokenizer(MelbertModel, name)
        detection.config.trained_on += f", then {split.describe()}"
        detection.config.corpora = sorted({*detection.config.corpora, *split.corpora})
        detection.config.positive_weight = recipe.training.positive_weight
        weights = {key: getattr(recipe.model, f"{key}_weight") for key in ("metaphor", *ROLES)}
        branch = DomainBranch.from_detector(detection, split.domains)
        self.model = MetaMapper(detection, branch, weights)
        sentences = [label_all_words(item) for item in split.train]
        labels = {
            f"{role}_labels": [_get_class_indices(split, item, role) for item in split.train]
            for role in ROLES
        }
        self.batches = MelbertBatches(
            sentences, detection, self._tokenizer, recipe.training, **labels
        )
        self.description = f"MetaMapper on {split.describe()}"
        self.dev_targets = len(split.dev)

    def score_dev(self) -> dict[str, float]:
        """Return the dev scores of both branches, and set their thresholds."""
        dev, branch = self._split.dev, self.model.domains
        predictor = MelbertPredictor(branch, self._tokenizer, self._fp32)
        sentences = [item.phrase.to_sentence() for item in dev]
        probabilities = branch.predict_probabilities(predictor, sentences)
        branch.config.thresholds, scores = self._split.calibrate(probabilities)
        predictor = MelbertPredictor(self.model.detection, self._tokenizer, self._fp32)
        scores |= score_held_out(predictor.score, [label_all_words(item) for item in dev])
        self.model.detection.config.threshold = scores["threshold"]
        return scores

    def save(self, directory: Path) -> None:
        """Write the branches into the subdirectories `detection` and `domains` of `directory`."""
        save_with_tokenizer(self.model.detection, self._tokenizer, directory / "detection")
        save_with_tokenizer(self.model.domains, self._tokenizer, directory / "domains")


def _get_class_indices(split: DomainSplit, item: LabelledPhrase, role: str) -> dict[int, int]:
    """Return by word the index in `split.domains[role]` of the label of `item`, or `UNLABELLED`."""
    label = split.domains[role].index(item.labels[role]) if role in item.labels else UNLABELLED
    is_metaphor = label_all_words(item).labels
    return {index: label if is_metaphor[index] else UNLABELLED for index in is_metaphor}
