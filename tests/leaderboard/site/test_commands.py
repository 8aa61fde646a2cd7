"""The commands on the site's pages, run as a browser shows them.

A tiny random model lies where its name on the Hub leads, and a scripted detector replaces ours.
"""

import json
import re
import shlex
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from lm_eval.__main__ import cli_evaluate
from lm_eval.tasks import TaskManager
from typer.testing import CliRunner

import metaphor_tasks.configs
from metaphor_leaderboard.cli import app
from metaphor_leaderboard.results import read_runs
from metaphor_leaderboard.submission import read_replies, read_summary
from metaphor_tasks.catalog import list_member_tasks
from metaphor_tasks.data.seeding import choose_seeded, compute_stable_hash

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FIGQA, CROSSED = "metaphor_figqa_lite", "metaphor_crossed_original_lite"
REFERENCE = "python scripts/reference_entries.py"
TEMPLATE = "{% for turn in messages %}{{ turn.content }} {% endfor %}"
HF = f"lm_eval --model hf --batch_size 16 --log_samples --model_args pretrained={MODEL}"
ENTRIES = {
    "chat": f"""
        {HF},enable_thinking=False --apply_chat_template --gen_kwargs max_gen_toks=1 \
            --system_instruction "It's \\$5 a Yes" --tasks {CROSSED} --output_path runs/chat
        {HF.replace("hf", "hf-cached", 1)} --apply_chat_template --tasks metaphor_impli \
            --output_path runs/chat
        {HF} --num_fewshot 1 --seed 7 --gen_kwargs do_sample=True,temperature=2.0,max_gen_toks=2 \
            --tasks {FIGQA} --output_path runs/chat
        metaphor submit runs/chat --trained-on vua --publish-instruction -o entries/chat""",
    "api": f"""
        lm_eval --model local-chat-completions --model_args model=served,base_url=ADDRESS \
            --apply_chat_template --tasks {FIGQA} --log_samples --output_path runs/api
        metaphor submit runs/api --name served -o entries/api""",
    "detector": f"""
        {REFERENCE} detector entries/detector --size large --fp32 --tasks {CROSSED}
        {REFERENCE} detector entries/detector --size large --fp32 --update --held-out \
            --tasks metaphor_word_pos_lite""",
    "domains": f"{REFERENCE} domains entries/domains --model gordon",
    "always-a": f"{REFERENCE} baselines entries --tasks {FIGQA}",
}


class ScriptedDetector:
    """Its scores depend on how it was loaded, so a command that lacks a flag gives others."""

    def __init__(self, **options):
        self.salt = repr(options)

    def predict(self, texts):
        return [
            [
                SimpleNamespace(word=match[0], start=match.start(), end=match.end())
                for match in re.finditer(r"\w+", text)
                if compute_stable_hash(self.salt, match[0]) % 10 == 0
            ]
            for text in texts
        ]

    def domains(self, sentence, start, end):
        label = choose_seeded(["war", "journey"], self.salt, sentence)
        return SimpleNamespace(sources=[SimpleNamespace(label=label)])


class ChatServer(BaseHTTPRequestHandler):
    def do_POST(self):
        reply = choose_seeded("AB", self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(200)
        self.end_headers()
        choice = {"index": 0, "message": {"content": reply}}
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *args):
        pass


def create_task_manager(include_path, metadata):
    """Indexing the harness's own tasks would take ten seconds a command."""
    bundled = Path(metaphor_tasks.configs.__file__).parent
    return TaskManager(include_path=bundled, include_defaults=False, metadata=metadata)


def save_tiny_model(directory):
    """It writes one word and stops."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    words = ["?", "<eos>", "Yes", "No", "A", "B"]
    core = Tokenizer(
        models.WordLevel({word: index for index, word in enumerate(words)}, unk_token="?")
    )
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<eos>", chat_template=TEMPLATE
    )
    tokenizer.save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"vocab_size": len(words), "n_embd": 8, "n_layer": 1, "n_head": 1}
    model = GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=1, eos_token_id=1))
    model.generation_config.eos_token_id = list(range(len(words)))
    model.save_pretrained(directory)


@pytest.fixture(scope="module")
def shell(script, public_data, tmp_path_factory):
    """Runs lines of commands in this process, in a folder that has the entries and their site."""
    with pytest.MonkeyPatch.context() as patch, HTTPServer(("127.0.0.1", 0), ChatServer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        patch.chdir(tmp_path_factory.mktemp("clone"))
        patch.setenv("METAPHOR_DATA", str(public_data))
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr("metaphor_models.Detector.from_pretrained", ScriptedDetector)
        commit = SimpleNamespace(sha="abcdef0")
        patch.setattr("huggingface_hub.HfApi.model_info", lambda *_, **__: commit)
        patch.setattr("lm_eval.tasks.TaskManager", create_task_manager)
        save_tiny_model(MODEL)

        def run_commands(text):
            text = text.replace("ADDRESS", f"http://127.0.0.1:{server.server_port}/v1")
            for line in filter(str.strip, text.replace("\\\n", "").splitlines()):
                words = shlex.split(line.replace(REFERENCE, "reference"))
                if words[0] == "lm_eval":
                    patch.setattr(sys, "argv", words)
                    cli_evaluate()
                else:
                    program = {"metaphor": app, "reference": script.app}[words[0]]
                    ended = CliRunner().invoke(program, words[1:], catch_exceptions=False)
                    assert not ended.exit_code, ended.output

        try:
            run_commands("\n".join([*ENTRIES.values(), "metaphor site entries -o site"]))
            yield run_commands
        finally:
            server.shutdown()


@pytest.fixture
def shown(shell, page):
    def read_csv(name, selector):
        page.goto(Path(f"site/{name}.html").resolve().as_uri())
        return "\n".join(page.locator(selector).all_inner_texts())

    return read_csv


@pytest.mark.parametrize("name", ENTRIES)
def test_reproduce_it_gives_the_entry(shell, shown, name):
    commands, gaps = (shown(f"model-{name}", f"#reproduce {element}") for element in ("pre", "p"))
    assert ("address" in gaps) if name == "api" else not gaps
    commands = commands.replace("model=served", "model=served,base_url=ADDRESS")
    shell(commands.replace("again", f"again-{name}"))
    (made,) = Path(f"again-{name}").rglob("submission.json")
    first, again = Path("entries", name), made.parent
    undated = {"tasks": {"__all__": {"date"}}}
    summary = read_summary(first).model_dump(exclude=undated)
    assert read_summary(again).model_dump(exclude=undated) == summary
    for task in summary["tasks"]:
        assert read_replies(task, again) == read_replies(task, first)
    if name == "chat":  # The tiny model's replies hardly depend on its prompt.
        assert "enable_thinking=False" in commands
        assert "--model hf-cached" in commands


@pytest.mark.parametrize("name", [FIGQA, "metaphor_figqa_ll", "metaphor_crossed_lite"])
def test_run_it_runs_the_task(shell, shown, name):
    shell(shown(f"task-{name}", "#run pre") + " --limit 8")
    assert {element.task for element in read_runs([Path("runs", name)])} == set(
        list_member_tasks(name)
    )


def test_the_steps_to_enter_a_model_make_an_entry_that_verifies(shell, shown):
    shell(shown("enter", "ol pre").removeprefix("pip install '.[hf]'"))
    entry = read_summary(Path("leaderboard/submissions/my-model"))
    assert set(entry.tasks) == set(list_member_tasks("metaphor_bench"))


def test_an_update_keeps_what_the_entry_was_trained_on(shell):
    for more in ("figqa", "vua --update"):
        shell(f"metaphor submit runs/api --name served --trained-on {more} -o updated")
    assert read_summary(Path("updated")).trained_on == ["figqa", "vua"]
