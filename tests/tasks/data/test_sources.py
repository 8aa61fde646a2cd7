import hashlib
import multiprocessing
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from metaphor_cli import app
from metaphor_tasks import MetaphorError
from metaphor_tasks.data import sources
from metaphor_tasks.data.specs import CORPORA

BODY = b"id,text\n1,hello\n" * 100
NAME = "sample/file.csv"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hits += 1
        if self.path == "/missing":
            self.send_error(404)
            return
        if self.path == "/always-busy" or (self.path == "/busy" and self.server.hits == 1):
            self.send_response(429)
            self.send_header("Retry-After", "7" if self.path == "/busy" else "86400")
            self.end_headers()
            return
        body = BODY.upper() if self.path == "/other" else BODY
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        time.sleep(0.05)
        self.wfile.write(body[:100] if self.path == "/cut" else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def publish(monkeypatch):
    """Makes a path on a loopback server the only source there is."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hits = 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def set_source_url(path):
            url = f"http://127.0.0.1:{server.server_port}{path}"
            source = {"url": url, "sha256": hashlib.sha256(BODY).hexdigest()}
            monkeypatch.setattr(sources, "SOURCES", {NAME: source})
            return server

        yield set_source_url
        server.shutdown()


def test_a_file_is_downloaded_once(publish):
    server = publish("/file")
    assert [sources.locate_data_file(NAME).read_bytes() for _ in range(2)] == [BODY, BODY]
    assert server.hits == 1


@pytest.fixture
def waits(monkeypatch):
    """The seconds for which urllib3 would have slept."""
    seconds = []
    clock = SimpleNamespace(sleep=seconds.append, time=time.time)
    monkeypatch.setattr("urllib3.util.retry.time", clock)
    return seconds


def test_a_busy_server_is_asked_again_after_the_wait_that_it_names(publish, waits):
    server = publish("/busy")
    assert sources.locate_data_file(NAME).read_bytes() == BODY
    assert (server.hits, waits) == (2, [7])


def test_a_server_that_stays_busy_is_given_up_within_minutes(publish, waits):
    publish("/always-busy")
    with pytest.raises(MetaphorError, match="answered 429"):
        sources.locate_data_file(NAME)
    assert waits == [60] * 4


def test_a_damaged_cached_file_is_downloaded_again(publish):
    publish("/file")
    sources.locate_data_file(NAME).write_bytes(b"damaged")
    assert sources.locate_data_file(NAME).read_bytes() == BODY


def test_processes_that_start_together_share_one_download(publish):
    server = publish("/file")
    with multiprocessing.get_context("fork").Pool(4) as pool:
        paths = pool.map(sources.locate_data_file, [NAME] * 4, chunksize=1)
    assert [path.read_bytes() for path in paths] == [BODY] * 4
    assert server.hits == 1


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/missing", "answered 404"), ("/cut", "connection failed"), ("/other", "checksum")],
)
def test_a_failed_download_names_its_cause_and_leaves_no_file(publish, tmp_path, path, cause):
    publish(path)
    with pytest.raises(MetaphorError, match=cause):
        sources.locate_data_file(NAME)
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and file.suffix != ".lock"]


def test_without_a_network_a_run_stops_and_names_both_alternatives(run, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        source = {"url": f"http://127.0.0.1:{closed.getsockname()[1]}/", "sha256": "0" * 64}
        monkeypatch.setattr(sources, "SOURCES", dict.fromkeys(sources.SOURCES, source))
        with pytest.raises(MetaphorError, match=r"(?s)METAPHOR_DATA=DIR.*METAPHOR_DATA=starter"):
            run("metaphor_shuffle_pos", "Yes", {"data": None})


def test_fetch_makes_a_data_directory_which_is_checked_on_use(publish, tmp_path):
    publish("/file")
    with pytest.raises(MetaphorError, match=f"has no {NAME}"):
        sources.locate_data_file(NAME, tmp_path)
    assert CliRunner().invoke(app, ["data", "fetch", str(tmp_path)]).exit_code == 0
    assert sources.locate_data_file(NAME, tmp_path).read_bytes() == BODY
    (tmp_path / NAME).write_bytes(b"edited")
    with pytest.raises(MetaphorError, match="not the published file"):
        sources.locate_data_file(NAME, tmp_path)


def test_the_pinned_hashes_are_those_of_the_public_files(public_data):
    assert all(sources.locate_data_file(name, public_data).is_file() for name in sources.SOURCES)


def test_every_public_file_is_under_the_terms_of_one_corpus():
    files = [name for info in CORPORA.values() for name in info.files]
    assert sorted(files) == sorted(sources.SOURCES)
