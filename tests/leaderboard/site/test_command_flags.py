import shlex
import sys

from lm_eval._cli import HarnessCLI

from metaphor_leaderboard.site.commands import build_reproduction
from metaphor_leaderboard.submission import Submission
from metaphor_tasks.catalog import list_member_tasks
from metaphor_tasks.signature import compute_short_hash

SIGNATURE = "task:t|version:2|data:munch@0|items:all-1|prompt:1@0"
PLAIN = {"chat_template": False, "system_instruction": False, "shots": 0}


def build_commands(model, settings, signature=SIGNATURE):
    tasks = {
        task: {"signature": signature, "settings": PLAIN | element, "scores": {}}
        for task, element in settings.items()
    }
    return build_reproduction(
        Submission(version=4, model=model, trained_on=["vua"], tasks=tasks), list(tasks)
    )


def split_command(command):
    return shlex.split(command.replace("\\\n", ""))


def test_the_harness_reads_the_entrys_settings_from_the_command(monkeypatch):
    decoding = {"max_gen_toks": 16, "do_sample": True, "temperature": 0.7}
    settings = {"chat_template": True, "shots": 2, "shots_seed": 5, "shots_in_one_turn": True}
    settings["decoding"] = decoding | {"seed": 9, "stops_hash": "none"}
    model = {"name": "a/b", "backend": "hf", "revision": "abcdef0", "dtype": "float32"}
    commands, notes = build_commands(
        model,
        dict.fromkeys(list_member_tasks("metaphor_imagination"), settings) | {"metaphor_figqa": {}},
        f"{SIGNATURE}|word_vectors:v@1",
    )
    first, second, submit = map(split_command, commands)
    monkeypatch.setattr(sys, "argv", first)
    run = HarnessCLI().parse_args()
    assert run.model_args == {"pretrained": "a/b", "revision": "abcdef0", "dtype": "float32"}
    assert (run.tasks, run.num_fewshot, run.seed[2:]) == (["metaphor_imagination"], 2, [9, 5])
    assert (run.apply_chat_template, run.fewshot_as_multiturn) == (True, False)
    assert run.gen_kwargs == decoding | {"until": []}
    assert run.metadata == {"metaphor_word_vectors": "v@1"}
    assert "metaphor_figqa" in second
    assert "--apply_chat_template" not in second
    assert "--trained-on=vua" in submit
    assert not notes


def test_what_an_entry_does_not_publish_is_named():
    settings = {"system_instruction": True, "decoding": {"stops_hash": "0123456789"}}
    commands, notes = build_commands(
        {"name": "My model (v2)", "backend": "openai-chat"}, {"metaphor_figqa": settings}
    )
    assert "model=My model (v2)" in split_command(commands[0])
    for missing in ("address or key", "no commit", "system instruction", "stop strings"):
        assert missing in " ".join(notes)


def test_thinking_is_told_from_other_template_arguments():
    def describe_command(**arguments):
        settings = {"chat_template": True, "template_args_hash": compute_short_hash(arguments)}
        commands, notes = build_commands(
            {"name": "a/b", "backend": "hf"}, {"metaphor_figqa": settings}
        )
        return commands[0], " ".join(notes)

    command, gaps = describe_command(enable_thinking=True)
    assert "enable_thinking=True" in command
    assert "think_end_token" in gaps
    command, gaps = describe_command(enable_thinking=False, persona="poet")
    assert "enable_thinking" not in command
    assert "arguments for the chat template" in gaps


def test_a_detectors_command_has_its_size_and_its_items():
    model = {"name": "MelBERT large (bundled)", "backend": "detector"}
    held_out = SIGNATURE.replace("all-1", "1-of-2@0")
    (command,), _ = build_commands(model, {"metaphor_word_pos": {}}, held_out)
    assert split_command(command)[-5:] == [
        "--size",
        "large",
        "--held-out",
        "--tasks",
        "metaphor_word_pos",
    ]
