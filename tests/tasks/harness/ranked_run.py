"""One of two ranks of a scripted run. Rank 0 then repeats the run alone."""

import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from lm_eval import evaluate
from lm_eval.models.dummy import DummyLM
from lm_eval.tasks import TaskManager

import metaphor_tasks.configs
from metaphor_tasks.data.seeding import choose_seeded

TASKS = ["metaphor_imagination_ml", "metaphor_shuffle_pos", "metaphor_word_end_ll"]
SAMPLES = {"metaphor_figqa": [3]}  # Fewer items than ranks.
REPLIES = ["Yes", "No", *(letter * 3 for letter in "abcdefghij")]


class Ranked(DummyLM):
    device = "cpu"

    def __init__(self, rank, ranks):
        super().__init__()
        self._rank, self._world_size = rank, ranks

    def generate_until(self, requests):
        return [choose_seeded(REPLIES, request.args[0]) for request in requests]

    def loglikelihood(self, requests):
        return [(choose_seeded(range(-99, 0), request.args), False) for request in requests]

    def gather_object(self, value, dst=0):
        values = [None] * self.world_size
        dist.all_gather_object(values, value)
        return values

    def all_gather(self, tensor):
        return torch.stack(self.gather_object(tensor))

    def barrier(self):
        dist.barrier()


def run_rank(rank, ranks, directory):
    configs = Path(metaphor_tasks.configs.__file__).parent
    tasks = TaskManager(include_path=configs, include_defaults=False).load([*TASKS, *SAMPLES])
    samples = {task: list(range(41)) for task in TASKS} | SAMPLES
    output = evaluate(lm=Ranked(rank, ranks), task_dict=tasks, samples=samples)
    if rank == 0:
        (directory / f"{ranks}.json").write_text(json.dumps(output["results"]))


if __name__ == "__main__":
    rank, directory = int(sys.argv[1]), Path(sys.argv[2])
    dist.init_process_group(
        "gloo", init_method=(directory / "store").as_uri(), rank=rank, world_size=2
    )
    run_rank(rank, 2, directory)
    dist.destroy_process_group()
    if rank == 0:
        run_rank(0, 1, directory)
