"""Measure the time and memory of `stats`, `kwic`, `sample` and `agree` on a generated corpus.

The corpus repeats one tagged document with other lemmas, whose frequencies follow Zipf's law.
"""

import random
import re
import string
import subprocess
import sys
import time
from contextlib import chdir
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import typer

from metaphor_models.domains.phrase import Guess
from metaphor_models.metaphor import Metaphor
from metaphor_models.readers.documents import Document
from metaphor_models.text.splitting import split_sentences
from metaphor_models.writers.formats import Format
from metaphor_models.writers.serializers import TaggedDocument, write_documents

SENTENCE = (
    "The committee has SLOT{:03} the plan for a year, and those who SLOT{:03} it at first now say "
    "that the town cannot pay. "
)
METAPHORS_PER_DOCUMENT, LEMMA_COUNT = 20, 20_000
# On Linux a child inherits its parent's peak memory, so a small process starts the command.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB", end="")
"""


def write_template(path: Path) -> None:
    """Write one tagged document to `path`, with a numbered SLOT for each variable string."""
    text = "".join(SENTENCE.format(n, n + 1) for n in range(0, METAPHORS_PER_DOCUMENT, 2))
    guesses = tuple(Guess(label, 0.3123) for label in ("Struggle", "Movement", "Building"))
    metaphors = [
        Metaphor(
            *word,
            0.9123,
            text[words[0].start : words[-1].end],
            lemma=word.text,
            pos="VERB",
            novelty=0.1234,
            source="Struggle",
            target="Politics",
            sources=guesses,
            targets=guesses,
        )
        for words in split_sentences(text)
        for word in words
        if word.text.startswith("SLOT")
    ]
    name, party = (f"SLOT{METAPHORS_PER_DOCUMENT + n:03}" for n in range(2))
    document = TaggedDocument(Document(name, text, {"party": party}), metaphors)
    write_documents(path, Format(path.suffix[1:]), [document], "")


def write_corpus(path: Path, metaphor_count: int) -> None:
    """Write tags with `metaphor_count` metaphors to `path`, in the format of its suffix."""
    write_template(path)
    lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    header = lines.pop(0) if path.suffix == ".csv" else ""
    parts = re.split(r"SLOT(\d{3})", "".join(lines))
    slots, rng = list(map(int, parts[1::2])), random.Random(0)
    lemmas = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(LEMMA_COUNT)]
    weights = list(accumulate(1 / rank for rank in range(1, LEMMA_COUNT + 1)))
    with path.open("w", encoding="utf-8") as file:
        file.write(header)
        for number in range(metaphor_count // METAPHORS_PER_DOCUMENT):
            values = rng.choices(lemmas, cum_weights=weights, k=METAPHORS_PER_DOCUMENT)
            values += [f"speech {number}", rng.choice(["Red", "Blue"])]
            parts[1::2] = [values[slot] for slot in slots]
            file.write("".join(parts))


def measure_command(command: str) -> None:
    """Print the wall time, CPU time and peak memory of `metaphor` with the arguments `command`."""
    arguments = [sys.executable, "-m", "metaphor_cli", *command.split()]
    start = time.perf_counter()
    usage = subprocess.check_output([sys.executable, "-c", LAUNCHER, *arguments], text=True)
    print(f"{command}: {time.perf_counter() - start:.1f} s ({usage})", flush=True)


def main(metaphors: int = 200_000) -> None:
    """Run each command once on a corpus of this many `metaphors`."""
    with TemporaryDirectory() as directory, chdir(directory):
        for name in ("tags.jsonl", "tags.csv"):
            write_corpus(Path(name), metaphors)
            measure_command(f"stats {name} --by lemma --compare party")
            measure_command(f"kwic {name} --sort left")
        measure_command("sample tags.jsonl --size 10000 -o blind.csv")
        sheet, rng = pd.read_csv("blind.csv"), random.Random(0)
        is_metaphor = [rng.random() < 0.5 for _ in sheet.index]
        for name in ("first.csv", "second.csv"):
            sheet["metaphor"] = [value != (rng.random() < 0.05) for value in is_metaphor]
            for role in ("source", "target"):
                sheet[role] = [f"domain {rng.randrange(120)}" for _ in sheet.index]
            sheet.to_csv(name, index=False)
        measure_command("agree first.csv second.csv -o disputes.csv")


if __name__ == "__main__":
    typer.run(main)
