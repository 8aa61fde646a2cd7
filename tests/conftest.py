import gc
import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

gc.set_threshold(200_000)  # As in `metaphor_cli.main`.

_PUBLIC_DATA = os.environ.get("METAPHOR_DATA", "")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """For `--dist loadgroup`, group by file, but train the toy models in only one process."""
    for item in items:
        group = "toy_models" if "encoders" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def scripted():
    """A model class that answers with `reply(request)` or a fixed text, and records requests."""
    from lm_eval.api.model import LM

    class Scripted(LM):
        tokenizer_name = "scripted"

        def __init__(self, reply):
            super().__init__()
            self.reply = reply if callable(reply) else lambda request: reply
            self.requests = []

        def generate_until(self, requests):
            self.requests += requests
            return [self.reply(request) for request in requests]

        def loglikelihood(self, requests):
            self.requests += requests
            return [(self.reply(request), False) for request in requests]

        def loglikelihood_rolling(self, requests):
            raise NotImplementedError

        def apply_chat_template(self, chat_history, add_generation_prompt=True):
            return "".join(f"<{turn['role']}>{turn['content']}" for turn in chat_history)

    return Scripted


@pytest.fixture(scope="session")
def public_data():
    """The directory of public data that METAPHOR_DATA names."""
    if not (_PUBLIC_DATA and Path(_PUBLIC_DATA).is_dir()):
        pytest.skip(
            "needs the public data: run `metaphor data fetch DIR` and set METAPHOR_DATA=DIR"
        )
    return Path(_PUBLIC_DATA).resolve()


@pytest.fixture(scope="module")
def browser():
    """Chromium, from PATH. The headless shell opens a page three times as fast as the others."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs `chromium` on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A browser page that records its URLs in `requested`, and can reach only 127.0.0.1."""
    page = browser.new_page()
    page.requested = []
    page.on("request", lambda request: page.requested.append(request.url))
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
    yield page
    page.close()
