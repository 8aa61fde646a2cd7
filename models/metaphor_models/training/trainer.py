"""`transformers.Trainer` with weight averaging and a dev evaluation after each epoch."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sized
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any, cast

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import Dataset
from transformers import (
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)

from metaphor_models.inference.devices import choose_device, supports_bf16
from metaphor_models.training.recipe import TrainingSection

_MEAN_KEY = "mean_weight"


class TrainingJob(ABC):
    """A model that is ready to train, with its training and dev data."""

    selection_metric: str
    """The dev metric whose maximum selects the epoch, or `epoch` to select the last."""

    model: nn.Module
    batches: Dataset[dict[str, Tensor]]
    """Each item is the arguments of one call to the model, which returns a `loss`."""

    data: Mapping[str, object]
    """The training and dev data as JSON values. A run resumes only if they are unchanged."""

    description: str
    dev_targets: int

    @abstractmethod
    def score_dev(self) -> dict[str, float]:
        """Return the dev metrics, and set the model's thresholds from them."""

    def create_optimizer(self) -> Optimizer | None:
        """Return the model's own optimizer, or `None` for the Trainer's."""
        return None

    def write_final_files(self, directory: Path) -> None:  # noqa: B027
        """Add export files, such as an int8 graph, to the final model in `directory`."""

    def format_summary(self, best_metrics: Mapping[str, float]) -> list[str]:
        """Return lines to print about the selected epoch, whose dev metrics are `best_metrics`."""
        return []

    @abstractmethod
    def save(self, directory: Path) -> None:
        """Write the model's current weights into `directory`."""


class WeightAveraging(TrainerCallback):
    """Keeps a running mean of the weights over the later steps (Izmailov et al., 2018).

    The mean is in the optimizer's state, so that checkpoints save and restore it.
    """

    def __init__(self, after_epochs: float) -> None:
        self._after_epochs = after_epochs

    @torch.no_grad()
    def on_optimizer_step(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        """Update the mean from `kwargs["optimizer"]`, once `after_epochs` epochs have passed.

        The Trainer passes `args` and `state`, which give the progress, and `control`, unused here.
        """
        skipped_steps = round(self._after_epochs * state.max_steps / args.num_train_epochs)
        if (count := state.global_step + 1 - skipped_steps) > 0:
            for weight, weight_state in kwargs["optimizer"].state.items():
                if _MEAN_KEY in weight_state:
                    weight_state[_MEAN_KEY].lerp_(weight, 1 / count)
                else:
                    weight_state[_MEAN_KEY] = weight.clone()


@contextmanager
def use_averaged_weights(optimizer: Optimizer) -> Iterator[None]:
    """Use the running mean of each weight within the block, if `optimizer` stores one."""

    def swap_weights() -> None:
        for weight, weight_state in optimizer.state.items():
            if _MEAN_KEY in weight_state:
                weight.data, weight_state[_MEAN_KEY] = weight_state[_MEAN_KEY], weight.data

    swap_weights()
    try:
        yield
    finally:
        swap_weights()


class JobTrainer(Trainer):
    """Trains `job`, writing checkpoints and each new best model into `directory`."""

    def __init__(
        self, job: TrainingJob, options: TrainingSection, directory: Path, fp32: bool
    ) -> None:
        self._job, self._directory = job, directory
        device = choose_device(None)
        bf16 = not fp32 and supports_bf16(device)
        if bf16:
            _cast_base_weights(job.model)
        super().__init__(
            model=job.model,
            args=_build_training_arguments(options, directory, device, bf16),
            train_dataset=_AutocastDataset(job.batches, device) if bf16 else job.batches,
            data_collator=itemgetter(0),
            callbacks=[_EpochEndCallback()],
            optimizers=(job.create_optimizer(), None),
        )
        self.model_accepts_loss_kwargs = False  # Each loss is already a mean over its batch.
        self.remove_callback(PrinterCallback)
        if options.average_after_epochs is not None:
            self.add_callback(WeightAveraging(options.average_after_epochs))

    def get_epoch_metrics(self) -> list[dict[str, float]]:
        """Return the `epoch`, `step` and dev metrics of each finished epoch."""
        return [
            {name.removeprefix("eval_"): value for name, value in entry.items()}
            for entry in self.state.log_history
            if any(name.startswith("eval_") for name in entry)
        ]

    def find_best_epoch(self) -> tuple[dict[str, float], Path]:
        """Return the best epoch's metrics and model directory. The later epoch wins a tie."""
        best = max(reversed(self.get_epoch_metrics()), key=itemgetter(self._job.selection_metric))
        return best, self._directory / f"best-{best['step']}"

    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        """Return the dev metrics, and save the model if they are the best so far."""
        with use_averaged_weights(cast(Optimizer, self.optimizer)):
            with torch.autocast(self.args.device.type, torch.bfloat16, enabled=self.args.bf16):
                metrics = {f"eval_{name}": value for name, value in self._job.score_dev().items()}
            self.log(metrics)
            best, directory = self.find_best_epoch()
            is_last = self.state.global_step == self.state.max_steps
            is_candidate = is_last or self._job.selection_metric != "epoch"
            if is_candidate and best["step"] == self.state.global_step and self.args.should_save:
                self._job.save(directory)
        self.control.should_evaluate = False
        return metrics


class _AutocastDataset(Dataset[dict[str, Tensor]]):
    """Builds batches under autocast, because building a batch runs the frozen layers."""

    def __init__(self, batches: Dataset[dict[str, Tensor]], device: torch.device) -> None:
        self._batches, self._device = batches, device

    def __len__(self) -> int:
        return len(cast(Sized, self._batches))

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        with torch.autocast(self._device.type, torch.bfloat16):
            return self._batches[index]


def _cast_base_weights(model: nn.Module) -> None:
    """Cast the frozen layers that LoRA wraps in `model` to bf16. They are never saved."""
    for module in model.modules():
        if isinstance(module, LoraLayer):
            module.get_base_layer().bfloat16()


class _EpochEndCallback(TrainerCallback):
    """Evaluates before an epoch's last checkpoint, so that an interruption cannot skip it."""

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        if state.global_step % math.ceil(state.max_steps / args.num_train_epochs) == 0:
            control.should_log = control.should_evaluate = control.should_save = True

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        if args.disable_tqdm and state.is_world_process_zero:
            values = ", ".join(f"{name} {value:.4g}" for name, value in kwargs["logs"].items())
            print(f"step {state.global_step}/{state.max_steps}: {values}", file=sys.stderr)


class _OneDevicePerProcess(TrainingArguments):
    """Disables `DataParallel`, which would split a batch. Use `accelerate launch` instead."""

    @property
    def n_gpu(self) -> int:
        return min(1, int(super().n_gpu))


def _build_training_arguments(
    options: TrainingSection, directory: Path, device: torch.device, bf16: bool
) -> TrainingArguments:
    return _OneDevicePerProcess(
        output_dir=str(directory),
        num_train_epochs=options.epochs,
        learning_rate=options.learning_rate,
        # Below 1, this is a fraction of all steps.
        warmup_steps=min(options.warmup_epochs / options.epochs, 0.999),
        weight_decay=options.weight_decay,
        seed=options.seed,
        per_device_train_batch_size=1,
        use_cpu=device.type == "cpu",
        bf16=bf16,
        save_steps=options.checkpoint_steps,
        save_total_limit=2,
        logging_steps=25,
        logging_nan_inf_filter=False,  # It waits for the GPU at every step.
        disable_tqdm=not sys.stderr.isatty(),
        report_to="none",
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=False,
    )
