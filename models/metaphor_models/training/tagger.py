"""Train the tagger on labels, or on the outputs of teachers."""

from hashlib import sha256
from pathlib import Path

import torch
from torch.optim import Optimizer
from transformers import AutoTokenizer

from metaphor_models.corpora.public import DataDirectory
from metaphor_models.corpora.tagger_examples import TaggerData
from metaphor_models.domains.phrase import ROLES
from metaphor_models.inference.bundled import resolve_detector
from metaphor_models.inference.encoding import WordEncoder
from metaphor_models.inference.model_files import TOKENIZER, report_load_errors
from metaphor_models.inference.predictor import TaggerSettings, load_word_encoder
from metaphor_models.inference.torch_backend import TorchPredictor
from metaphor_models.modeling.tagger import TaggerConfig, TaggerModel, load_tagger
from metaphor_models.text.splitting import Sentence
from metaphor_models.training.detection import score_held_out
from metaphor_models.training.recipe import TaggerModelSection, TaggerRecipe
from metaphor_models.training.tagger_distillation import label_with_teachers
from metaphor_models.training.tagger_export import calibrate_domains, write_graph, write_lexicon
from metaphor_models.training.tagger_targets import TaggerBatches, encode_labels
from metaphor_models.training.trainer import TrainingJob
from metaphor_tasks.errors import MetaphorError


class TaggerJob(TrainingJob):
    """Trains a new tagger. Dev metrics are recorded every epoch, but the last epoch is kept."""

    selection_metric = "epoch"
    model: TaggerModel

    def __init__(
        self,
        recipe: TaggerRecipe,
        labelled: TaggerData,
        data: DataDirectory = None,
        fp32: bool = False,
    ) -> None:
        """Create the tagger that `recipe` describes, and its batches. `fp32` disables bf16.

        It trains on `labelled.train`, and on the outputs of any teachers. `data` is the directory
        of public data. Raise `MetaphorError` if a model or a corpus cannot be loaded.
        """
        section, options = recipe.model, recipe.training
        self._options, self._labelled, self._fp32 = options, labelled, fp32
        # The model loads first, so that an invalid one fails before hours of labelling.
        self.model, self._encoder = _create_tagger(section, labelled.class_names)
        self.model.set_dropout(section.dropout)
        trained_on = "VUA-20 train, Gordon et al.'s train set and model-labelled examples"
        if recipe.teachers:
            sentences, targets = label_with_teachers(recipe.teachers, labelled, data, fp32)
            teachers, token_count = recipe.teachers.detectors, sum(map(len, sentences))
            trained_on += f", with the labels of {' and '.join(teachers)}"
            trained_on += f" for {token_count:,} tokens"
        else:
            sentences = [example.words for example in labelled.train]
            targets = encode_labels(labelled.train, labelled.class_names)
        self.model.config.trained_on, self.model.config.threshold = trained_on, options.threshold
        corpus = self._encoder.encode(sentences)
        self.batches = TaggerBatches(corpus, targets, options.batch_tokens, options.seed)
        arrays = {"token_ids": corpus.token_ids, **targets}
        self.data = {name: sha256(array.data).hexdigest() for name, array in arrays.items()}
        self.description = f"a tagger on {trained_on}"
        self.dev_targets = sum(len(example.values.get("metaphor", ())) for example in labelled.dev)

    def create_optimizer(self) -> Optimizer:
        """Return AdamW, with a higher learning rate for the new heads."""
        options = self._options
        encoder = [weight for weight in self.model.encoder.parameters() if weight.requires_grad]
        groups = [
            {"params": encoder, "lr": options.learning_rate},
            {"params": list(self.model.heads.parameters()), "lr": options.head_learning_rate},
        ]
        return torch.optim.AdamW(
            groups, betas=(0.9, 0.98), eps=1e-6, weight_decay=options.weight_decay, fused=True
        )

    def score_dev(self) -> dict[str, float]:
        """Return the held-out F1, average precision, and accuracy of topics and domains."""
        dev, class_names = self._labelled.dev, self._labelled.class_names
        settings = TaggerSettings(labels=class_names, lemma_rules={})
        predictor = TorchPredictor(self.model, settings, self._encoder, self._fp32)
        sentences = [
            Sentence(example.words, {index: int(label) for index, label in labels.items()})
            for example in dev
            if (labels := example.values.get("metaphor"))
        ]
        scores = score_held_out(predictor.score, sentences, self._options.threshold)
        examples = [example for example in dev if example.classes]
        outputs = predictor.predict([example.words for example in examples])
        expected = encode_labels(examples, class_names)
        for head in ("topic", *ROLES):
            is_accepted = expected[f"{head}_weight"] > 0
            is_correct = is_accepted & (expected[head] == outputs[head].argmax(1)[:, None])
            scores[head] = 100 * float(is_correct.any(1)[is_accepted.any(1)].mean())
        return scores

    def save(self, directory: Path) -> None:
        """Write the model and its tokenizer into `directory`."""
        self.model.save_pretrained(directory)
        (directory / TOKENIZER).write_text(self._encoder.definition, "utf-8")

    def write_final_files(self, directory: Path) -> None:
        """Write the lexicon, the calibration and (without LoRA) the int8 graph to `directory`."""
        write_lexicon(directory)
        if not self.model.config.lora_rank:
            write_graph(directory)
        calibrate_domains(directory, self._labelled.domain_dev)


def _create_tagger(
    section: TaggerModelSection, class_names: dict[str, list[str]]
) -> tuple[TaggerModel, WordEncoder]:
    """Return the tagger that `section` describes, with heads for `class_names`, and its tokenizer.

    Raise `MetaphorError` if a model cannot be loaded, or if `section.initial_tagger` has another
    encoder or other classes.
    """
    fields = section.model_dump(exclude={"dropout", "initial_tagger"})
    fields["labels"] = class_names
    if name := section.initial_tagger:
        location = resolve_detector(name)
        model = load_tagger(location)
        for key, value in fields.items():
            if getattr(model.config, key) != value:
                raise MetaphorError(f"The `initial_tagger` {name} differs in `{key}`.")
        model.config.calibration = {}
        return model, load_word_encoder(location)
    config = TaggerConfig(**fields, corpora=["gordon", "vua"])
    with report_load_errors(f"the encoder `{config.base_model}`"):
        model = TaggerModel.from_encoder(config)
        tokenizer = AutoTokenizer.from_pretrained(config.base_model, revision=config.base_revision)
    # Token type 1 marks a capitalized word. Initialize it as a copy of type 0.
    token_types = model.encoder.get_parameter("embeddings.token_type_embeddings.weight")
    token_types.data[1:] = token_types.data[0]
    return model, WordEncoder(tokenizer.backend_tokenizer.to_str())
