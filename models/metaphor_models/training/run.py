"""Run a recipe, and write the model and its card into a directory."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import assert_never

from safetensors import SafetensorError
from transformers import set_seed

from metaphor_models.corpora.public import DataDirectory
from metaphor_models.corpora.tagger_examples import load_tagger_data
from metaphor_models.distribution import ProcessGroup
from metaphor_models.evaluation.model_card import (
    RECIPE,
    TRAINING_RECORD,
    TRAINING_RECORD_VERSION,
    write_card,
)
from metaphor_models.inference.model_files import WORD_HEADS, suppress_transformers_output
from metaphor_models.legacy.word_heads import find_bundled_heads
from metaphor_models.output import report_write_errors
from metaphor_models.training import recipe as recipes
from metaphor_models.training.detection import MelbertJob, create_detector_job
from metaphor_models.training.domain_split import load_domain_split, load_general_split
from metaphor_models.training.domains import fit_domains
from metaphor_models.training.metamapper import FramesJob, MetaMapperJob
from metaphor_models.training.resuming import find_last_checkpoint, lock_run_directory
from metaphor_models.training.tagger import TaggerJob
from metaphor_models.training.trainer import JobTrainer, TrainingJob
from metaphor_tasks.errors import MetaphorError

_WRITE_ERROR_MARKERS = "while serializing", "inline_container", "iostream error"


def train(
    recipe: recipes.AnyRecipe,
    output: Path,
    data: DataDirectory = None,
    fp32: bool = False,
    heads: bool = False,
) -> None:
    """Train or resume `recipe`, and write the selected epoch's model and its card into `output`.

    `data` is the directory of public data. `fp32` disables bf16. With `heads`, a MelBERT detector
    gets any bundled word heads that fit its frozen layers. Raise `MetaphorError` if the data or a
    model cannot be loaded, or `output` is unwritable or holds other files.
    """
    if isinstance(recipe, recipes.DomainsRecipe | recipes.GeneralDomainsRecipe):
        _train_domains(recipe, output, data)
        return
    set_seed(recipe.training.seed)
    job, checkpoints = _create_job(recipe, data, fp32), output / "checkpoints"
    with _report_save_errors(output), lock_run_directory(checkpoints, recipe, job.data):
        trainer = JobTrainer(job, recipe.training, checkpoints, fp32)
        resumed = find_last_checkpoint(checkpoints)
        if trainer.args.should_save:
            action = f"Resuming {resumed}:" if resumed else "Training"
            print(f"{action} {job.description}", file=sys.stderr)
        with suppress_transformers_output():
            trainer.train(resume_from_checkpoint=resumed)
        trainer.accelerator.wait_for_everyone()
        if not trainer.args.should_save:
            return
        _save_best_epoch(trainer, job, recipe, output)
    shutil.rmtree(checkpoints)
    lacks_heads = isinstance(job, MelbertJob) and not (output / WORD_HEADS).exists()
    if heads and lacks_heads and (bundled_heads := find_bundled_heads(output)):
        bundled_heads.save(output)
        write_card(output)


def _train_domains(
    recipe: recipes.DomainsRecipe | recipes.GeneralDomainsRecipe, output: Path, data: DataDirectory
) -> None:
    if isinstance(recipe, recipes.DomainsRecipe):
        split = load_domain_split(recipe.data, data, extended=True)
    else:
        split = load_general_split(data)
    if not ProcessGroup.from_environment().is_main:
        return
    checkpoints = output / "checkpoints"
    with _report_save_errors(output), lock_run_directory(checkpoints, recipe, split.serialize()):
        fit_domains(split, recipe).save(output)
        (output / RECIPE).write_text(recipe.to_yaml(), "utf-8")
        write_card(output)
    shutil.rmtree(checkpoints)
    print(f"The model is in {output}.")


@contextmanager
def _report_save_errors(output: Path) -> Iterator[None]:
    """Convert a failed write to `output` into `MetaphorError`, even if it is not an `OSError`."""
    hint = "Free some disk space, then run the same command to resume."
    with report_write_errors(output, hint):
        try:
            yield
        except (SafetensorError, RuntimeError) as error:
            if not any(marker in str(error) for marker in _WRITE_ERROR_MARKERS):
                raise
            raise MetaphorError(f"Cannot write a checkpoint into {output}. {hint}") from error


def _save_best_epoch(
    trainer: JobTrainer, job: TrainingJob, recipe: recipes.AnyRecipe, output: Path
) -> None:
    best, best_directory = trainer.find_best_epoch()
    shutil.copytree(best_directory, output, dirs_exist_ok=True)
    job.write_final_files(output)
    record = {
        "version": TRAINING_RECORD_VERSION,
        "dev_targets": job.dev_targets,
        "chosen_epoch": round(best["epoch"]),
        "last_epoch_kept": job.selection_metric == "epoch",
        "epochs": [
            {name: round(value, 2) for name, value in epoch.items()}
            for epoch in trainer.get_epoch_metrics()
        ],
    }
    # MetaMapper has a directory for each branch.
    for config in best_directory.rglob("config.json"):
        directory = output / config.parent.relative_to(best_directory)
        (directory / RECIPE).write_text(recipe.to_yaml(), "utf-8")
        (directory / TRAINING_RECORD).write_text(json.dumps(record, indent=2) + "\n", "utf-8")
        write_card(directory)
    print(*job.format_summary(best), f"The model is in {output}.", sep="\n")


def _create_job(recipe: recipes.JobRecipe, data: DataDirectory, fp32: bool) -> TrainingJob:
    match recipe:
        case recipes.DetectorRecipe() | recipes.FinetuneRecipe():
            return create_detector_job(recipe, data, fp32)
        case recipes.TaggerRecipe():
            return TaggerJob(recipe, load_tagger_data(data), data, fp32)
        case recipes.FramesRecipe():
            return FramesJob(recipe, fp32)
        case recipes.MetaMapperRecipe():
            return MetaMapperJob(recipe, data, fp32)
    assert_never(recipe)
