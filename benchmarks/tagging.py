"""Time `metaphor tag`, with lemmas, topics and domains, beside a bare fp32 encoder.

    python benchmarks/tagging.py [--reviews 10] [--rounds 3] [--large] [--model DIRECTORY]
        [--compare PYTHON]

Run it on an idle machine. Each round times every variant on the same film reviews. A command's time
on one sentence is its start-up time, which its rate leaves out. `--model` adds a trained model, and
`--compare` the default command of another installation.
"""

import argparse
import csv
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import torch
from transformers import AutoModel

from metaphor_models import MelbertConfig
from metaphor_models.inference.bundled import DETECTORS
from metaphor_models.inference.devices import get_max_batch_tokens
from metaphor_models.inference.model_files import read_config, suppress_transformers_output
from metaphor_models.modeling.melbert import MelbertCollator, batch_by_length, load_base_tokenizer
from metaphor_models.text.splitting import Sentence, split_sentences
from metaphor_tasks.data.corpora.tagger_evaluation import load_film_reviews

CPU_FEATURES = ("avx2", "avx512_f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_bf16", "neon")
ONE_SENTENCE = "The new mayor promised to steer the city through the storm."


def prepare_bare_encoder(sentences: Sequence[Sentence]) -> Callable[[], object]:
    """Return a function that runs only the pretrained encoder on `sentences`, in sorted batches."""
    config = MelbertConfig.from_dict(read_config(DETECTORS["melbert"]))
    collator = MelbertCollator(load_base_tokenizer(config), config)
    with suppress_transformers_output():
        encoder = AutoModel.from_pretrained(
            config.base_model, revision=config.base_revision, add_pooling_layer=False
        ).requires_grad_(False)
    examples = collator.builder.build_examples(sentences)
    rows = dict.fromkeys(example.input_ids for example in examples)
    batches = batch_by_length(rows, len, get_max_batch_tokens(encoder.device))
    return lambda: [len(encoder(*collator.pad_rows(batch))) for batch in batches]


def run_tag_command(python: str, flags: Sequence[str], text_or_path: str | Path) -> None:
    """Run `metaphor tag` in the installation of `python`."""
    command = [python, "-P", "-m", "metaphor_cli", "tag", str(text_or_path), "--format", "jsonl"]
    subprocess.run([*command, "--device", "cpu", *flags], check=True, capture_output=True)


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the wall-clock time of one call of `function`."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def format_range(values: Sequence[float], digits: int) -> str:
    """Format the median of `values`, with their minimum and maximum."""
    middle, low, high = (f"{function(values):,.{digits}f}" for function in (median, min, max))
    return f"{middle} ({low}-{high})"


def main() -> None:
    """Print each variant's rate, its ratio to the bare encoder's, and its start-up time."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--model", metavar="DIRECTORY")
    parser.add_argument("--compare", metavar="PYTHON")
    options = parser.parse_args()
    texts = [review["text"] for review in load_film_reviews()][: options.reviews]
    sentences = [words for text in texts for words in split_sentences(text)]
    word_count = sum(not word.is_punctuation for words in sentences for word in words)
    run_bare = prepare_bare_encoder(
        [Sentence([word.text for word in words]) for words in sentences]
    )
    variants = [[], ["--fp32"], *[["--size", "large"]] * options.large]
    if options.model:
        variants.append(["--model", options.model])
    commands = {
        " ".join(flags) or "default": partial(run_tag_command, sys.executable, flags)
        for flags in variants
    }
    if options.compare:
        commands["other installation"] = partial(run_tag_command, options.compare, [])

    bare_seconds = []
    start_seconds: dict[str, list[float]] = {name: [] for name in commands}
    tagging_seconds: dict[str, list[float]] = {name: [] for name in commands}
    with TemporaryDirectory() as directory:
        corpus = Path(directory, "corpus.csv")
        with corpus.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([text] for text in ["text", *texts])
        for command in commands.values():
            command(ONE_SENTENCE)  # Downloads any encoder.
        for _ in range(options.rounds):
            bare_seconds.append(measure_seconds(run_bare))
            for name, command in commands.items():
                start_seconds[name].append(measure_seconds(partial(command, ONE_SENTENCE)))
                total = measure_seconds(partial(command, corpus))
                tagging_seconds[name].append(total - start_seconds[name][-1])

    cpu = torch.cpu.get_capabilities()
    print(cpu.get("cpu_name"), *filter(cpu.get, CPU_FEATURES), f"{torch.get_num_threads()} threads")
    bare_rates = [word_count / seconds for seconds in bare_seconds]
    print(f"Bare encoder, on {word_count:,} words: {format_range(bare_rates, 0)} words a second")
    for name, times in tagging_seconds.items():
        ratios = [bare / seconds for bare, seconds in zip(bare_seconds, times, strict=True)]
        print(
            f"{name}: {format_range([word_count / seconds for seconds in times], 0)} words a "
            f"second, {format_range(ratios, 1)} times the bare encoder, one sentence in "
            f"{format_range(start_seconds[name], 1)} s"
        )


if __name__ == "__main__":
    main()
