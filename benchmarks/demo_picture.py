"""Renew docs/tagger/demo.png from the bundled models: python benchmarks/demo_picture.py

It needs `chromium` on PATH.
"""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

SCREENSHOT_PATH = Path(__file__).parents[1] / "docs/tagger/demo.png"


def take_screenshot(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 600})
        page.goto(address)
        page.get_by_role("button", name="Find metaphors").click()
        page.locator("#metaphors").wait_for(timeout=120_000)
        page.screenshot(path=SCREENSHOT_PATH, full_page=True)


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "metaphor_cli", "demo", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            if not (server.stdout and server.stdout.readline()):
                sys.exit("The demo did not start.")
            take_screenshot(f"http://127.0.0.1:{port}")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
