"""The page, served in this process, on a detector whose answers are fixed."""

import asyncio
from threading import Event, Thread

import pytest
from aiohttp import web

from metaphor_models.demo.server import create_application
from metaphor_models.detector import Metaphor, Topic
from metaphor_models.domains.phrase import Guess
from metaphor_models.options import Options
from metaphor_models.text.splitting import split_words

# Score, lemma, novelty and source.
ANSWERS = {
    "devoured": (0.97, "devour", 0.5, "Food and Drink"),
    "devours": (0.9, "devour", 0.1, "Food and Drink"),
    "in": (0.8, "in", None, None),
    "grasped": (0.3, "grasp", -0.2, "Handling of Objects"),
}


class FixedDetector:
    threshold = 0.5
    options = Options(fp32=True)

    def __init__(self):
        self.calls, self.rates_novelty = 0, True
        self.may_finish = Event()
        self.may_finish.set()

    def predict_tokenized(self, texts, sentences, **options):
        self.calls += 1
        self.may_finish.wait(60)
        return [
            [self.build_metaphor(word, text) for word in split_words(text) if word.text in ANSWERS]
            for text in texts
        ]

    def build_metaphor(self, word, text):
        score, lemma, novelty, source = ANSWERS[word.text]
        return Metaphor(
            *word,
            score,
            text,
            lemma=lemma,
            novelty=novelty if self.rates_novelty else None,
            topic=Topic("Ann", 0, 3, "Ann") if word.text == "devoured" else None,
            source=source,
            source_group="Containment" if word.text == "in" else None,
            sources=(Guess(source or "Containers", 0.4), Guess("Body of Water/Natural Force", 0.2)),
        )


class Server:
    def __init__(self):
        self.detector, self.port, self._loop = FixedDetector(), 0, asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, daemon=True).start()

    def start(self):
        """Start on the previous port, if any, with an empty cache."""
        self._runner = web.AppRunner(create_application(self.detector))
        self._run_coroutine(self._runner.setup())
        self._run_coroutine(web.TCPSite(self._runner, "127.0.0.1", self.port).start())
        self.port = self._runner.addresses[0][1]

    def stop(self):
        self._run_coroutine(self._runner.cleanup())

    def _run_coroutine(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()


@pytest.fixture
def server():
    server = Server()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def demo(page, server):
    page.goto(f"http://127.0.0.1:{server.port}")
    return page
