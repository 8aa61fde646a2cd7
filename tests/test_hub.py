"""Exports and uploads, against a stand-in for the Hub on loopback."""

import base64
import hashlib
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import datasets
import huggingface_hub
import pytest
from typer.testing import CliRunner

from metaphor_cli import app
from metaphor_models.inference.bundled import DOMAIN_MODELS
from metaphor_tasks.catalog import list_dataset_specs, list_task_names, read_task
from metaphor_tasks.data.export import load_export_configs
from metaphor_tasks.data.outputs import push_directory
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions

COMMIT = "0" * 40


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Authorization"] != "Bearer hf_right":
            return self.send_json(401, {"error": "Invalid credentials"})
        if self.path.endswith("/create"):
            self.server.created.append(json.loads(body))
        if "/preupload/" in self.path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            return self.send_json(
                200, {"files": [file | mode for file in json.loads(body)["files"]]}
            )
        if "/commit/" in self.path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    self.server.files[line["value"]["path"]] = base64.b64decode(
                        line["value"]["content"]
                    )
        url = f"{self.server.url}/me/items"
        return self.send_json(
            200, {"url": url, "commitUrl": f"{url}/commit/0", "commitOid": COMMIT}
        )

    def do_GET(self):
        match = re.fullmatch(r"/datasets/me/items/resolve/\w+/(.*)", self.path)
        content = self.server.files.get(match[1]) if match else None
        self.send_json(404 if content is None else 200, content or b"")

    do_HEAD = do_GET  # noqa: N815

    def send_json(self, status, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.files, server.created = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        constants = huggingface_hub.constants
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setenv("HF_TOKEN", "hf_right")
        yield server
        server.shutdown()


@pytest.mark.slow
def test_an_export_reads_back_equal_from_its_folder_and_from_the_hub(server, public_data, tmp_path):
    directory, configs = (
        tmp_path / "items",
        load_export_configs(str(public_data), list_dataset_specs()),
    )
    arguments = ["data", "export", str(directory), "--data", str(public_data), "--push", "me/items"]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert server.files == {path.name: path.read_bytes() for path in directory.iterdir()}
    assert [entry["type"] for entry in server.created] == ["dataset"]
    card = huggingface_hub.DatasetCard.load(directory / "README.md")
    tasks = [name for name in list_task_names() if not name.endswith(("_lite", "_pairs"))]
    assert [config["config_name"] for config in card.data["configs"]] == [*configs, *tasks]
    assert [entry["config_name"] for entry in card.data["configs"] if entry.get("default")] == [
        "munch_detection"
    ]
    for name in ("munch_words", "munch_judgements", "impli_entailments", "metaphor_impli_ll"):
        assert re.search(rf"\| \[`{name}`\].*non-commercial", card.text)
    sources = {"munch", "figqa", "mabl", "impli", "matched", "crossed", "vua", "gordon", "starter"}
    assert {name.partition("_")[0] for name in configs} == sources
    assert {"other", "apache-2.0", "cc-by-nc-sa-4.0"} <= set(card.data["license"])
    assert {"en", "kn"} <= set(card.data["language"])
    assert 'load_dataset("me/items", "munch_detection"' in card.text
    assert "slurs" in card.text
    assert "| `anomalous` | text | 120 | A meaningless" in card.text
    assert "|  |" not in card.text, "Each column is explained."
    assert "```bibtex\n\n" not in card.text
    *examples, question = map(json.loads, re.findall(r"(?s)```json\n(.*?)```", card.text))
    for config, example in zip(configs.values(), examples, strict=True):
        assert example in config.rows.to_list()
    assert question["prompt"]
    assert "MUNCH, VU Amsterdam Metaphor Corpus" in card.text
    for name, config in configs.items():
        loaded = datasets.load_dataset(str(directory), name, cache_dir=str(tmp_path / "datasets"))
        assert loaded["test"].to_list() == config.rows.to_list()
    (canary,) = set(configs["crossed_quartets"].rows["canary"])
    asked = datasets.load_dataset(
        str(directory),
        "metaphor_crossed_original",
        split="test",
        cache_dir=str(tmp_path / "datasets"),
    )
    assert list(asked["canary"]) == [canary] * 1200
    assert canary in card.text
    for name in ("shuffle_pos", "word_pos", "choice", "figqa", "munch_judge", "mabl_kn", "novel"):
        task = read_task(f"metaphor_{name}", TaskOptions())
        docs = task.load_docs(str(public_data))
        assert task.load_docs(str(directory)) == task.load_docs("me/items") == docs


def test_a_model_is_pushed_with_its_new_scores(server, tmp_path, monkeypatch):
    report = json.loads((DOMAIN_MODELS["general"] / "scores.json").read_bytes()) | {
        "trained_on": "new data"
    }
    monkeypatch.setattr("metaphor_models.evaluation.run.evaluate_model", lambda *_: report)
    directory = shutil.copytree(DOMAIN_MODELS["general"], tmp_path / "model")
    arguments = ["evaluate", "--model", str(directory), "--save", "--push", "me/items"]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert server.files == {path.name: path.read_bytes() for path in directory.iterdir()}
    assert json.loads(server.files["scores.json"]) == report
    assert [entry.get("type", "model") for entry in server.created] == ["model"]


def test_a_refusal_is_explained(server, tmp_path, monkeypatch):
    with pytest.raises(MetaphorError, match="no directory me/other"):
        read_task("metaphor_figqa", TaskOptions()).load_docs("me/other")
    monkeypatch.setenv("HF_TOKEN", "hf_wrong")
    with pytest.raises(MetaphorError, match=r"(?s)Could not push.*hf auth login"):
        push_directory(tmp_path, "me/items", "model")
