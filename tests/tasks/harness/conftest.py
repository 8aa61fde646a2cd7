"""A server on the loopback interface, and tiny local models, for the harness's real back ends."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import lm_eval
import pytest

TASK = "metaphor_word_end"
TEMPLATE = "{% for turn in messages %}{{ turn.content }} {% endfor %}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tokenize":  # A token a character.
            self.send_json(200, {"tokens": list(map(ord, body["prompt"]))})
        else:
            self.server.bodies.append(body)
            self.send_json(*self.server.respond(body))

    def do_GET(self):
        self.send_json(200 if self.server.tokenizer_info else 404, self.server.tokenizer_info)

    def send_json(self, status, response):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(response).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    """Answers with `server.respond(body)`, a status and a response, and keeps the `bodies`."""
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "made-up")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.tokenizer_info = [], None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_api(server, manager, monkeypatch):
    """Runs an API back end against the server, on three items of two questions each."""
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)  # Takes seconds.

    def run_evaluation(backend="local-chat-completions", model_args=None, tasks=(TASK,), **flags):
        address = f"http://127.0.0.1:{server.server_port}/v1/completions"
        return lm_eval.simple_evaluate(
            backend,
            {"model": "m", "base_url": address, "max_retries": 1} | (model_args or {}),
            tasks=list(tasks),
            task_manager=manager(),
            **{"apply_chat_template": True, "limit": 3} | flags,
        )

    return run_evaluation


@pytest.fixture(scope="session")
def tokenizer_directory(tmp_path_factory):
    """A token a word. Its chat template opens the reasoning, and `[/THINK]` is special."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    words = ["?", "<eos>", "Yes,", "maybe", "No", "</think>", "[THINK]", "[/THINK]"]
    core = Tokenizer(
        models.WordLevel({word: index for index, word in enumerate(words)}, unk_token="?")
    )
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<eos>", chat_template=TEMPLATE + "<think>\n"
    )
    tokenizer.add_tokens(words[-2:], special_tokens=True)
    directory = tmp_path_factory.mktemp("tokenizer")
    tokenizer.save_pretrained(directory)
    return directory
