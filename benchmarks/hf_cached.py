"""Time `--model hf-cached` beside `--model hf` on every task of `metaphor_bench`.

    python benchmarks/hf_cached.py [MODEL:REQUEST_COUNT ...] [--device cuda] [--cpu-time]

Both back ends share one float32 model and get the same prompts, in batches of the same size. These
are each task's REQUEST_COUNT prompts of median length, since a whole run batches prompts by length.
Each time is scaled to the task's full size, except that of the shared prefix, which a whole run
also computes only once. The default models take about eleven minutes on two cores.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from tabulate import tabulate

from metaphor_tasks.benchmark import ABILITIES
from metaphor_tasks.catalog import read_task
from metaphor_tasks.harness.hf_cached import CachedHFLM
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.yes_no import YesNo
from metaphor_tasks.task_files import load_bundled_configs

DEFAULT_MODELS = [
    "HuggingFaceTB/SmolLM2-135M-Instruct:32",
    "HuggingFaceTB/SmolLM2-360M-Instruct:8",
    "EleutherAI/pythia-70m:8",
]


@dataclass(frozen=True)
class Measurement:
    """One task's result. Each time is extrapolated to all of the task's requests."""

    task: str
    is_yes_no: bool
    hf_seconds: float
    cached_seconds: float
    same_answers: list[bool]
    distinct_answer_count: int


def measure_task(
    name: str, backends: list[HFLM], request_count: int, clock: Callable[[], float]
) -> Measurement:
    """Run `request_count` prompts of the task `name` on both `backends`."""
    options = TaskOptions.read({})
    task, settings = read_task(name, options), load_bundled_configs()[name]["generation_kwargs"]
    docs = task.load_docs(options.data).rows
    prompts = [(doc, question.prompt) for doc in docs for question in task.probe.questions(doc)]
    prompts.sort(key=lambda pair: len(backends[0].tok_encode(pair[1])))
    requests = []
    for doc, prompt in prompts[max(0, (len(prompts) - request_count) // 2) :][:request_count]:
        if backends[0].tokenizer.chat_template:
            prompt = backends[0].apply_chat_template([{"role": "user", "content": prompt}])
        requests.append(Instance("generate_until", doc, (prompt, settings), 0, (name, 0, 1)))
        requests[-1].can_stop = partial(task.probe.can_stop_generation, doc)
    seconds, answers = [], []
    for backend in backends:
        start = clock()
        replies = backend.generate_until(requests, disable_tqdm=True)
        total_seconds, start = clock() - start, clock()
        if isinstance(backend, CachedHFLM):
            backend._set_prefix([backend.tok_encode(request.args[0]) for request in requests])
        prefix_seconds = clock() - start
        scale = len(prompts) / len(requests)
        seconds.append((total_seconds - prefix_seconds) * scale + prefix_seconds)
        pairs = zip(requests, replies, strict=True)
        answers.append([repr(task.probe.answers(request.doc, [reply])) for request, reply in pairs])
    same = [expected == actual for expected, actual in zip(*answers, strict=True)]
    is_yes_no = isinstance(task.probe, YesNo)
    return Measurement(name, is_yes_no, seconds[0], seconds[1], same, len(set(answers[0])))


def format_row(label: str, measurements: list[Measurement]) -> list[object]:
    """Return the table row for the total of `measurements`."""
    hf_seconds = sum(measurement.hf_seconds for measurement in measurements)
    cached_seconds = sum(measurement.cached_seconds for measurement in measurements)
    same = [is_same for measurement in measurements for is_same in measurement.same_answers]
    distinct = measurements[0].distinct_answer_count if len(measurements) == 1 else ""
    ratio = hf_seconds / cached_seconds
    return [label, hf_seconds, cached_seconds, ratio, f"{sum(same)}/{len(same)}", distinct]


def main() -> None:
    """Print a table for each model."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=DEFAULT_MODELS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    for model in arguments.models:
        name, _, count = model.rpartition(":")
        hf = HFLM(name, device=arguments.device, dtype="float32", batch_size=arguments.batch_size)
        cached = CachedHFLM(hf.model, tokenizer=hf.tokenizer, batch_size=arguments.batch_size)
        results = [
            measure_task(ability.task, [hf, cached], int(count), clock) for ability in ABILITIES
        ]
        rows = [format_row(result.task, [result]) for result in results]
        rows.append(format_row("Yes/no tasks", [result for result in results if result.is_yes_no]))
        rows.append(format_row("Whole benchmark", results))
        headers = [name, "hf (s)", "hf-cached (s)", "Ratio", "Same answers", "Distinct answers"]
        print(tabulate(rows, headers, floatfmt=".1f"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
