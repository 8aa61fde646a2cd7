"""Train a detector on metaphor labels: MelBERT and its baselines, or a tagger's fine-tuning."""

import logging
import shutil
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import load_file, save_file
from transformers import PreTrainedTokenizerBase, set_seed

from metaphor_models.corpora.model_labelled import load_written_sentences
from metaphor_models.corpora.public import DataDirectory
from metaphor_models.evaluation.measures import (
    Scores,
    compute_average_precision,
    compute_rates,
    count_outcomes,
    find_best_threshold,
)
from metaphor_models.inference.bundled import resolve_detector
from metaphor_models.inference.devices import choose_device
from metaphor_models.inference.melbert_predictor import MelbertPredictor
from metaphor_models.inference.model_files import (
    LEXICON,
    TAGGER,
    TOKENIZER,
    WEIGHTS,
    get_file,
    get_variant_name,
    read_config,
    report_load_errors,
)
from metaphor_models.inference.predictor import Predictor, TaggerSettings, load_word_encoder
from metaphor_models.inference.torch_backend import TorchPredictor
from metaphor_models.modeling.melbert import (
    MelbertConfig,
    MelbertModel,
    load_base_tokenizer,
    load_with_tokenizer,
    save_with_tokenizer,
)
from metaphor_models.modeling.metamapper import FrameModel
from metaphor_models.modeling.tagger import TaggerModel, load_tagger
from metaphor_models.text.splitting import Sentence, is_word
from metaphor_models.training.batches import MelbertBatches
from metaphor_models.training.distillation import create_soft_labels
from metaphor_models.training.recipe import DetectorRecipe, FinetuneRecipe, ModelSection
from metaphor_models.training.split import load_split
from metaphor_models.training.tagger_export import write_graph
from metaphor_models.training.tagger_targets import (
    TaggerBatches,
    apply_teacher_weights,
    average_teacher_outputs,
)
from metaphor_models.training.trainer import TrainingJob
from metaphor_tasks.data.files.formatting import format_markdown_table
from metaphor_tasks.data.seeding import shuffle_seeded
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

_SAMPLE_SIZE = 50
_MAX_TAGGED_PERCENT = 40  # No genre of VUA has even half this rate of metaphors.
_MIN_DEV_METAPHORS = 30
_METRIC_TITLES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "average_precision": "Average precision",
}


class DetectorJob(TrainingJob):
    """Trains a detector, and selects the epoch and the threshold with the best dev F1.

    The threshold is fixed and the last epoch is kept if the recipe sets a threshold, or if a
    fine-tuning run has too few dev metaphors.
    """

    model: MelbertModel | TaggerModel

    def __init__(
        self, recipe: DetectorRecipe | FinetuneRecipe, data: DataDirectory, fp32: bool
    ) -> None:
        """Load the model and the corpora that `recipe` names.

        `data` is the directory of public data, and `fp32` disables bf16.
        """
        self._fp32, self._recipe, self._options = fp32, recipe, recipe.training
        self._split = split = load_split(recipe.data, data)
        self.data = split.serialize()
        sentences, trained_on, corpora = split.train, split.describe(), split.corpora
        labels: Scores = [sentence.labels for sentence in sentences]
        if recipe.distillation:
            distilled = create_soft_labels(split.train, recipe.distillation, fp32)
            sentences, labels = distilled.sentences, distilled.labels
            corpora = corpora + distilled.corpora
            trained_on += f" and {distilled.description}"
        set_seed(recipe.training.seed)  # Loading a teacher draws random numbers.
        self._prepare_model(sentences, labels)
        config, is_trained = self.model.config, isinstance(recipe, FinetuneRecipe)
        config.trained_on = f"{config.trained_on}, then {trained_on}" if is_trained else trained_on
        config.corpora = sorted({*config.corpora, *corpora})
        config.threshold = recipe.training.threshold or config.threshold
        keeps_threshold = is_trained and not has_enough_metaphors(split.dev)
        self.selection_metric = "epoch" if recipe.training.threshold or keeps_threshold else "f1"
        self.description = f"{get_variant_name(config.to_dict())} on {config.trained_on}"
        self.dev_targets = sum(len(sentence.labels) for sentence in split.dev)
        self._scores_before = None
        if is_trained and split.dev:
            score = self._create_predictor().score
            self._scores_before = score_held_out(score, split.dev, config.threshold)

    def score_dev(self) -> dict[str, float]:
        """Return the dev metrics, and update the threshold unless it is fixed."""
        config, dev = self.model.config, self._split.dev
        if not dev:
            return {"threshold": config.threshold}
        score = self._create_predictor().score
        fixed_threshold = config.threshold if self.selection_metric == "epoch" else None
        scores = score_held_out(score, dev, fixed_threshold)
        config.threshold = scores["threshold"]
        return scores | {"words_marked": compute_tagged_percentage(score, dev, config.threshold)}

    def format_summary(self, best_metrics: Mapping[str, float]) -> list[str]:
        """Return table lines that compare `best_metrics` with any dev scores before training."""
        dev = self._split.dev
        return format_dev_summary(dev, self._scores_before, best_metrics) if dev else []

    def save(self, directory: Path) -> None:
        """Write the model into `directory`."""
        self._save_model(directory)
        if self._options.save_float16:
            weights = load_file(directory / WEIGHTS)
            float16_weights = {name: weight.half() for name, weight in weights.items()}
            save_file(float16_weights, directory / WEIGHTS, metadata={"format": "pt"})

    @abstractmethod
    def _prepare_model(self, sentences: Sequence[Sentence], labels: Scores) -> None:
        """Set `self.model`, and build `self.batches` from `sentences` and their `labels`."""

    @abstractmethod
    def _create_predictor(self) -> Predictor:
        """Return a predictor that uses the current weights."""

    @abstractmethod
    def _save_model(self, directory: Path) -> None: ...


class MelbertJob(DetectorJob):
    """Trains MelBERT or a baseline, from a pretrained encoder or from a trained model."""

    model: MelbertModel

    def _prepare_model(self, sentences: Sequence[Sentence], labels: Scores) -> None:
        if isinstance(self._recipe, FinetuneRecipe):
            name = self._recipe.model.detector
            self.model, self._tokenizer = load_with_tokenizer(MelbertModel, resolve_detector(name))
        else:
            self.model, self._tokenizer = _create_melbert(self._recipe.model)
        self.model.config.positive_weight = self._options.positive_weight
        self.batches = MelbertBatches(
            sentences, self.model, self._tokenizer, self._options, labels=labels
        )

    def _create_predictor(self) -> Predictor:
        return MelbertPredictor(self.model, self._tokenizer, self._fp32)

    def _save_model(self, directory: Path) -> None:
        save_with_tokenizer(self.model, self._tokenizer, directory)


class TaggerFinetuneJob(DetectorJob):
    """Fine-tunes a tagger on new metaphor labels.

    Training the shared encoder would degrade the other heads, so they are trained to keep their
    initial outputs. That loss covers the new sentences and up to as many model-written ones.
    """

    model: TaggerModel

    def _prepare_model(self, sentences: Sequence[Sentence], labels: Scores) -> None:
        assert isinstance(self._recipe, FinetuneRecipe)
        name, options = self._recipe.model.detector, self._options
        self._initial_model = resolve_detector(name)
        self.model = load_tagger(self._initial_model).to(choose_device(None))
        self.model.set_dropout(0.1)
        self._encoder = load_word_encoder(self._initial_model)
        written = [annotated.sentence for annotated in load_written_sentences()]
        replayed = shuffle_seeded(written, "replay")[: len(sentences)]
        words = [sentence.words for sentence in [*sentences, *replayed]]
        corpus = self._encoder.encode(words)
        targets = average_teacher_outputs([self._create_predictor().predict(words)])
        apply_teacher_weights(targets)
        targets["metaphor_weight"][:] = targets["logit_weight"][:] = 0
        for offset, sentence_labels in zip(corpus.word_offsets, labels, strict=False):
            rows = [offset + index for index in sentence_labels]
            values = np.array([*sentence_labels.values()])
            weights = 1 + (options.positive_weight - 1) * values
            targets["metaphor"][rows] = options.positive_weight * values / weights
            targets["metaphor_weight"][rows] = weights
        self.batches = TaggerBatches(corpus, targets, options.batch_tokens, options.seed)

    def _create_predictor(self) -> Predictor:
        settings = TaggerSettings.load(self._initial_model)
        return TorchPredictor(self.model, settings, self._encoder, self._fp32)

    def _save_model(self, directory: Path) -> None:
        self.model.save_pretrained(directory)
        for filename in (TOKENIZER, LEXICON):
            shutil.copyfile(get_file(self._initial_model, filename), directory / filename)

    def write_final_files(self, directory: Path) -> None:
        """Add the int8 graph to `directory`, unless the model is an adapter."""
        if not self.model.config.lora_rank:
            write_graph(directory)


def create_detector_job(
    recipe: DetectorRecipe | FinetuneRecipe, data: DataDirectory, fp32: bool
) -> TrainingJob:
    """Return the training job for `recipe`, reading corpora from `data`. `fp32` disables bf16.

    Raise `MetaphorError` if the model or the data cannot be loaded, or the data has too few labels.
    """
    if isinstance(recipe, FinetuneRecipe):
        name = recipe.model.detector
        if read_config(resolve_detector(name), "detector")["model_type"] == TAGGER:
            return TaggerFinetuneJob(recipe, data, fp32)
    return MelbertJob(recipe, data, fp32)


def score_held_out(
    score: Callable[[Sequence[Sentence]], Scores],
    dev: Sequence[Sentence],
    threshold: float | None = None,
) -> dict[str, float]:
    """Return the precision, recall, F1, average precision and threshold of `score` on `dev`.

    `score` maps sentences to probabilities. `threshold` defaults to the one with the best F1.
    """
    scores = score(dev)
    threshold = threshold or find_best_threshold(dev, scores)
    rates = compute_rates(count_outcomes(dev, scores, threshold).sum(axis=0)).tolist()
    values = [*rates, compute_average_precision(dev, scores)]
    return dict(zip(_METRIC_TITLES, values, strict=True)) | {"threshold": threshold}


def _create_melbert(section: ModelSection) -> tuple[MelbertModel, PreTrainedTokenizerBase]:
    frames = _load_frame_encoder(section)
    config = MelbertConfig(
        **section.model_dump(exclude={"layers", "frame_encoder"}),
        frame_config=frames.config.encoder_config if frames else None,
        corpora=frames.config.corpora if frames else [],
    )
    with report_load_errors(f"the encoder `{config.base_model}`"):
        model = MelbertModel.from_encoder(config, section.layers)
        tokenizer = load_base_tokenizer(config)
    if frames and model.frames:
        model.frames.load_state_dict(frames.encoder.state_dict())
    return model, tokenizer


def _load_frame_encoder(section: ModelSection) -> FrameModel | None:
    if section.frame_encoder is None:
        return None
    frames, _ = load_with_tokenizer(FrameModel, section.frame_encoder)
    if frames.config.base_model != section.base_model:
        raise MetaphorError(
            f"The frame encoder is built on {frames.config.base_model}. It must read the same "
            f"tokens as the detector, so train it on {section.base_model}."
        )
    frames.merge_adapter()
    return frames


def compute_tagged_percentage(
    score_sentences: Callable[[Sequence[Sentence]], Scores],
    sentences: Sequence[Sentence],
    threshold: float,
) -> float:
    """Return the percentage of words that `score_sentences` scores at `threshold` or above.

    The words come from a fixed sample of `sentences`.
    """
    sample = [Sentence(item.words) for item in shuffle_seeded(sentences, "marked")[:_SAMPLE_SIZE]]
    is_tagged = [
        score >= threshold
        for sentence, scores in zip(sample, score_sentences(sample), strict=True)
        for word, score in zip(sentence.words, scores.values(), strict=True)
        if is_word(word)
    ]
    return 100 * sum(is_tagged) / max(1, len(is_tagged))


def has_enough_metaphors(dev: Sequence[Sentence]) -> bool:
    """Return whether `dev` has at least `_MIN_DEV_METAPHORS` metaphors, for reliable scores."""
    return sum(sum(sentence.labels.values()) for sentence in dev) >= _MIN_DEV_METAPHORS


def format_dev_summary(
    dev: Sequence[Sentence], before: Mapping[str, float] | None, after: Mapping[str, float]
) -> list[str]:
    """Return the lines of a table of the scores on `dev`, `before` and `after` training.

    Log a warning if the model tags too many words, if its F1 fell, or if `dev` has few metaphors.
    """
    labels = [label for sentence in dev for label in sentence.labels.values()]
    if after.get("words_marked", 0) > _MAX_TAGGED_PERCENT:
        logger.warning(
            "The new model marks %.0f%% of all words in the held-out sentences. Label more words, "
            "especially literal ones, and fine-tune a trained model with `--from base`.",
            after["words_marked"],
        )
    if before and after["f1"] < before["f1"]:
        logger.warning("On the held-out texts, the new model is worse than the one it came from.")
    if not has_enough_metaphors(dev):
        logger.warning("So few metaphors were held out that these scores are unreliable.")
    stages = {"Before": before, "After": after} if before else {"Trained": after}
    rows = [
        [stage, *(f"{scores[name]:.1f}" for name in _METRIC_TITLES), f"{scores['threshold']:.2f}"]
        for stage, scores in stages.items()
    ]
    return [
        f"Scores in percent, on {len(labels):,} held-out words with {sum(labels):,} metaphors:\n",
        format_markdown_table(["Model", *_METRIC_TITLES.values(), "Threshold"], rows) + "\n",
    ]
