"""Time the loaded tagger through `predict`, spaCy and the demo, on a sentence and on a corpus.

    python benchmarks/tagging_interfaces.py [--words 100000]

Run it on an idle machine. The corpus is State of the Union addresses, from NLTK. The demo gets only
as much of it as its input limit allows. Each interface has its own detector, with an empty cache.
"""

import argparse
import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

import spacy
from aiohttp import ClientSession
from aiohttp.test_utils import TestServer
from nltk.corpus import state_union
from tagging import measure_seconds

from metaphor_models import Detector
from metaphor_models.demo.server import MAX_CHARACTERS, create_application

SENTENCES = [
    f"The new {official} promised to steer the city through the storm."
    for official in ("mayor", "governor", "council", "sheriff", "treasurer", "bishop", "judge")
]

type Tagger = Callable[[Sequence[str]], object]


def load_paragraphs(word_count: int) -> list[str]:
    """Return the first paragraphs of the addresses, with about `word_count` words in all."""
    paragraphs = []
    for paragraph in filter(str.strip, state_union.raw().splitlines()):
        paragraphs.append(paragraph)
        if (word_count := word_count - len(paragraph.split())) <= 0:
            break
    return paragraphs


def create_spacy_tagger() -> Tagger:
    """Return a function that runs a blank English pipeline with the `metaphor` component."""
    nlp = spacy.blank("en")
    nlp.add_pipe("metaphor", config={"device": "cpu"})
    return lambda texts: list(nlp.pipe(texts))


def create_demo_tagger(runner: asyncio.Runner) -> Tagger:
    """Return a function that posts texts to the demo on loopback, in the event loop of `runner`."""
    detector = Detector.from_pretrained(device="cpu")
    server = TestServer(create_application(detector))
    runner.run(server.start_server())

    async def post_texts(texts: Sequence[str]) -> object:
        async with ClientSession(raise_for_status=True) as session:
            url = server.make_url("/result").with_query(threshold=str(detector.threshold))
            async with session.post(url, data="\n\n".join(texts).encode()) as response:
                return await response.json()

    return lambda texts: runner.run(post_texts(texts))


def main() -> None:
    """Print each interface's median time on one sentence, and its rate on the corpus."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=100_000)
    paragraphs = load_paragraphs(parser.parse_args().words)
    with asyncio.Runner() as runner:
        interfaces = {
            "predict": (Detector.from_pretrained(device="cpu").predict, paragraphs),
            "spaCy": (create_spacy_tagger(), paragraphs),
            "demo": (create_demo_tagger(runner), ["\n\n".join(paragraphs)[:MAX_CHARACTERS]]),
        }
        for name, (tag_texts, texts) in interfaces.items():
            latency = median(measure_seconds(partial(tag_texts, [text])) for text in SENTENCES)
            word_count = sum(len(text.split()) for text in texts)
            rate = word_count / measure_seconds(partial(tag_texts, texts))
            print(
                f"{name}: one sentence in {1000 * latency:.0f} ms, "
                f"{word_count:,} words at {rate:,.0f} a second"
            )


if __name__ == "__main__":
    main()
