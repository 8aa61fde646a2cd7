import gzip
import json
import shutil
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from metaphor_leaderboard.cli import app
from metaphor_leaderboard.entries import Declaration, verify_entry, write_entry
from metaphor_leaderboard.results import read_runs
from metaphor_leaderboard.submission import read_summary
from metaphor_tasks.errors import MetaphorError

SECRETS = "api_key=sk-secret,base_url=http://127.0.0.1:9/v1,tokenizer=/home/someone/model"
TASKS = ["metaphor_figqa", "metaphor_figqa_ll", "metaphor_word_pos"]
REPLIES = "metaphor_figqa.jsonl.gz"


@pytest.fixture(scope="module")
def board(write_logged_run, create_guesser, metaphor, public_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("board")
    for name, skill, trained_on, tasks in (
        ("good", 0.9, "none", TASKS),
        ("tuned", 1, "figqa", TASKS[:1]),
    ):
        run = write_logged_run(
            "/home/someone/model", create_guesser(skill), tasks, SECRETS, data=public_data
        )
        metaphor("submit", run, "--name", name, "--trained-on", trained_on, "-o", directory / name)
    return directory


@pytest.fixture
def entry(board, tmp_path):
    return shutil.copytree(board / "good", tmp_path / "entry")


def rewrite_file(path, change):
    if path.suffix == ".gz":
        lines = gzip.decompress(path.read_bytes()).decode().splitlines()
        path.write_bytes(gzip.compress("\n".join(change(lines)).encode()))
    else:
        path.write_text(change(path.read_text()))


def test_an_entry_verifies_and_holds_no_secrets_or_items(board, entry, metaphor, public_data):
    printed = metaphor("verify", board, "--data", public_data)
    assert printed.count("follow from the replies") == 2
    assert "cannot show that the replies came from" in printed
    summary = (entry / "submission.json").read_text()
    assert json.loads(summary)["model"] == {"name": "good", "backend": "Scripted"}
    assert not any(word in summary for word in ("secret", "http", "/home", "Question"))
    lines = map(json.loads, gzip.decompress((entry / REPLIES).read_bytes()).splitlines())
    assert {reply for _, (reply,) in lines} == {"A", "B"}


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("submission.json", lambda s: s.replace('"acc": 0.9', '"acc": 0.99', 1), "claims acc"),
        ("submission.json", lambda s: s.replace('"unparsed"', '"style"'), "added or removed"),
        ("submission.json", lambda s: s.replace("figqa@", "starter@"), "starter items"),
        ("submission.json", lambda s: s.replace("figqa@", "figqa@0"), "this release signs"),
        ("submission.json", lambda s: s.replace("|prompt", "|embedder:a/b|prompt"), "with a/b"),
        ("submission.json", lambda s: s.replace('"good"', '"<b>"'), "model.name"),
        ("submission.json", lambda s: s.replace('"metaphor_figqa"', '"../x"'), "tasks"),
        ("submission.json", lambda s: s.replace('"version": ', '"version": 9'), "Upgrade"),
        ("submission.json", lambda s: s.replace("version:3", "version:0"), "and not 0"),
        ("submission.json", lambda s: s[:-9], "not valid JSON"),
        (REPLIES, lambda lines: lines[1:], "1 missing item"),
        (REPLIES, lambda lines: [*lines, lines[0]], "1 duplicate item"),
        (REPLIES, lambda lines: [*lines, '["new",["A"]]'], "1 unknown item"),
        (REPLIES, lambda lines: [*lines, " " * 10**7 + "[]"], "more than 10,000,000 bytes"),
        (REPLIES, lambda lines: [*lines, "{"], "line 1095"),
        (
            REPLIES,
            lambda lines: [element.replace('["B"]', '["A"]') for element in lines],
            "claims acc",
        ),
        (
            REPLIES,
            lambda lines: [element.replace('["B"]', "[[0,1]]") for element in lines],
            "do not fit",
        ),
    ],
)
def test_tampering_is_refused_by_name(entry, metaphor, public_data, name, change, message):
    rewrite_file(entry / name, change)
    with pytest.raises(MetaphorError, match=message):
        metaphor("verify", entry, "--data", public_data)


def test_a_model_that_repeats_the_item_publishes_none(
    write_logged_run, metaphor, public_data, tmp_path
):
    run = write_logged_run(
        "m", lambda request: request.doc["options"][0], TASKS[:1], data=public_data
    )
    metaphor("submit", run, "--name", "m", "-o", tmp_path)
    (logged,) = read_runs([run])
    published = gzip.decompress((tmp_path / REPLIES).read_bytes()).decode()
    assert not any(reply in published for (reply,) in logged.replies if reply.count(" ") > 1)
    verified = verify_entry(tmp_path, str(public_data)).results[TASKS[0]]
    assert verified.replies == logged.replies


def test_runs_that_cannot_be_ranked_are_refused(write_logged_run, metaphor, public_data, tmp_path):
    def write_run(name="m", **options):
        return write_logged_run(name, "A", TASKS[:1], **{"data": public_data} | options)

    complete, named = write_run(), ["--name", "m"]
    for arguments, message in (
        ([write_run(data="starter"), *named], "starter items"),
        ([write_run(limit=5), *named], "5 of 1094 items. Run it without --limit"),
        ([write_run(prompt=3), *named], "wording 3"),
        ([complete, write_run(), *named], "run twice"),
        ([complete, write_run("other"), *named], "one model"),
        ([complete], "--name"),
        ([complete, "--name", "/home/someone"], "--name takes letters"),
    ):
        with pytest.raises(MetaphorError, match=message):
            metaphor("submit", *arguments, "-o", tmp_path / "entry")
    assert list(tmp_path.iterdir()) == []


def test_a_local_adapter_on_a_public_model_needs_a_name(write_logged_run, public_data, tmp_path):
    (result,) = read_runs([write_logged_run("client/adapter", "A", TASKS[:1], data=public_data)])
    public = {"model": "hf", "model_sha": "a" * 40}
    entry = write_entry([replace(result, model=public)], Declaration(None, ["none"]), tmp_path)
    assert (entry.model.name, entry.model.revision) == ("client/adapter", "a" * 40)
    with pytest.raises(MetaphorError, match="--name"):
        write_entry(
            [replace(result, model=public | {"peft_sha": ""})],
            Declaration(None, ["none"]),
            tmp_path,
        )


def test_submit_takes_the_named_tasks_and_warns_of_unparsed_replies(
    write_logged_run, public_data, tmp_path
):
    tasks = ["metaphor_figqa_lite", "metaphor_munch_judge_lite"]
    run = write_logged_run(
        "m", lambda element: "A" if "word" in element.doc else "Hm.", tasks, data=public_data
    )

    def get_warnings(*arguments):
        command = ["submit", str(run), "--name", "m", "-o", str(tmp_path), *arguments]
        return CliRunner().invoke(app, command, catch_exceptions=False).stderr

    assert get_warnings("--tasks", tasks[1]) == ""
    assert list(read_summary(tmp_path).tasks) == tasks[1:]
    assert f"100% of the replies to {tasks[0]} are unparsed" in get_warnings("--update")
    assert list(read_summary(tmp_path).tasks) == tasks


@pytest.mark.parametrize("uses_chat_template", [False, True])
def test_submit_advises_a_chat_template_only_if_the_run_had_none(
    write_logged_run, public_data, tmp_path, uses_chat_template
):
    options = {"data": public_data, "apply_chat_template": uses_chat_template}
    run = write_logged_run("m", lambda _: "Hm.", ["metaphor_figqa_lite"], **options)
    command = ["submit", str(run), "--name", "m", "-o", str(tmp_path)]
    warning = CliRunner().invoke(app, command, catch_exceptions=False).stderr
    assert "are unparsed" in warning
    assert ("--apply_chat_template" in warning) != uses_chat_template
