"""The model doubts with "Yes, maybe" and then answers "No", so any yes is misread reasoning."""

import json
from itertools import cycle

import pytest
import torch
from lm_eval.loggers import EvaluationTracker
from lm_eval.models.huggingface import HFLM
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

from metaphor_tasks.catalog import read_task
from metaphor_tasks.harness.logs import read_logs
from metaphor_tasks.options import TaskOptions

TASK = "metaphor_word_end"
SHORT = "Yes, maybe. </think> No"
LONG = "Yes, maybe. " + "Hmm. " * 300 + "</think> No"
QUOTING = "Yes, maybe.\n\nQuestion: is it? </think> No"
END = {"think_end_token": "</think>"}


def serve_texts(server, *texts, names_the_stop=False):
    """As vLLM with no reasoning parser: the template has opened the block. A word is a token."""
    turns = cycle(texts)

    def build_response(body):
        words = next(turns).split(" ")
        text = " ".join(words[: body["max_tokens"]])
        choice = {"finish_reason": "length" if len(words) > body["max_tokens"] else "stop"}
        for stop in body.get("stop", []):
            if stop in text:
                text, choice = text.partition(stop)[0], {"finish_reason": "stop"}
                choice["stop_reason"] = stop if names_the_stop else None
        content = {"message": {"content": text}} if "messages" in body else {"text": text}
        return 200, {"choices": [{"index": 0, **choice, **content}]}

    server.respond = build_response


def count_answers(output, task=TASK):
    """Of yes, no and unparsed."""
    answers = [
        answer for sample in output["samples"][task] for answer in sample["doc"]["parsed_answers"]
    ]
    return [answers.count(answer) for answer in (True, False, None)]


@pytest.mark.parametrize("model_args", [{}, END, END | {"num_concurrent": 2}])
@pytest.mark.parametrize("cut", [LONG, QUOTING], ids=["budget", "stop"])
def test_a_cut_reply_is_unparsed_and_the_warning_fixes_it(server, run_api, model_args, cut, caplog):
    serve_texts(server, SHORT, cut)
    assert count_answers(run_api(model_args=model_args)) == [0, 3, 3]
    assert "3 of 6 replies are empty or cut off" in caplog.text
    flags = json.loads(caplog.text.partition("Pass --gen_kwargs '")[2].partition("'")[0])
    assert count_answers(run_api(model_args=model_args, gen_kwargs=flags)) == [0, 6, 0]


@pytest.mark.parametrize("cut", [LONG, QUOTING], ids=["budget", "stop"])
def test_reasoning_is_unparsed_even_if_every_reply_is_cut(server, run_api, cut, caplog):
    serve_texts(server, cut, names_the_stop=True)
    assert count_answers(run_api(model_args=END)) == count_answers(run_api()) == [0, 0, 6]
    assert "6 of 6 replies are empty or cut off" in caplog.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yes, it is. " + "Hmm. " * 300 + "</think> No", [0, 0, 6]),
        ("Yes, it is. " + "Hmm. " * 5000, [0, 0, 6]),
        ("Yes, it is. " + "Hmm. " * 300, [6, 0, 0]),
    ],
    ids=["reasoning", "never finishes", "long answer"],
)
def test_if_every_reply_is_cut_one_longer_reply_shows_the_template(
    server, run_api, text, expected, tmp_path
):
    serve_texts(server, text)
    for _ in range(2):
        assert count_answers(run_api(use_cache=str(tmp_path / "replies"))) == expected
    assert [body["max_tokens"] for body in server.bodies] == [256] * 6 + [4096]


def test_cut_replies_are_unparsed_if_the_longer_request_is_refused(server, run_api):
    cut = {"choices": [{"message": {"content": "Yes, it is. So"}, "finish_reason": "length"}]}
    server.respond = lambda body: (200, cut) if body["max_tokens"] == 256 else (400, {})
    assert count_answers(run_api()) == [0, 0, 6]


@pytest.mark.parametrize("nothing", ["", None])
def test_a_few_cuts_are_reported_where_the_server_keeps_the_reasoning_apart(
    server, run_api, caplog, nothing
):
    """As llama.cpp does. One prompt in six needs over a thousand tokens."""

    def build_response(body):
        is_cut = len(server.bodies) % 6 == 0 and body["max_tokens"] < 1000
        message = {"reasoning_content": "Yes, maybe.", "content": nothing if is_cut else "\n\nNo"}
        choice = {"message": message, "finish_reason": "length" if is_cut else "stop"}
        return 200, {"choices": [choice]}

    server.respond = build_response
    assert count_answers(run_api()) == [0, 5, 1]
    assert "1 of 6 replies are empty" in caplog.text
    flags = json.loads(caplog.text.partition("Pass --gen_kwargs '")[2].partition("'")[0])
    caplog.clear()
    assert count_answers(run_api(gen_kwargs=flags)) == [0, 6, 0]
    assert "are empty" not in caplog.text


def test_another_tasks_replies_show_the_template(server, run_api):
    serve_texts(server, "Yes, maybe. " + "Hmm. " * 300 + "</think> No")
    output = run_api(tasks=[TASK, "metaphor_imagination_ml"])  # Its budget is 400 tokens.
    assert count_answers(output) == [0, 0, 6]


@pytest.mark.parametrize("model_args", [{}, END])
@pytest.mark.parametrize("texts", [["No"], ["<think>Yes</think>No", "No."], [SHORT, *["No."] * 11]])
def test_a_reply_without_reasoning_is_still_an_answer(server, run_api, texts, model_args):
    serve_texts(server, *texts)
    assert count_answers(run_api(model_args=model_args, limit=6)) == [0, 12, 0]


def test_a_system_instruction_that_names_the_tag_opens_nothing(run):
    flags = {"apply_chat_template": True, "system_instruction": "Never write <think>"}
    assert run(TASK, "No", limit=2, **flags).metrics["unparsed"] == 0


def test_a_template_in_the_prompt_needs_no_other_reply(server, run_api, tokenizer_directory):
    serve_texts(server, LONG)
    arguments = {"tokenizer": str(tokenizer_directory), "tokenizer_backend": "huggingface"}
    assert count_answers(run_api("local-completions", arguments)) == [0, 0, 6]


def test_the_cache_and_the_log_give_the_live_scores(server, run_api, tmp_path):
    serve_texts(server, SHORT, LONG)
    flags = {"model_args": END, "use_cache": str(tmp_path / "replies")}
    tracker = EvaluationTracker(output_path=str(tmp_path))
    first, again = run_api(**flags), run_api(**flags, evaluation_tracker=tracker)
    assert (len(server.bodies), count_answers(first), count_answers(again)) == (
        6,
        [0, 3, 3],
        [0, 3, 3],
    )
    samples = again.pop("samples")
    assert "<think>" not in str([sample["resps"] for sample in samples[TASK]])
    tracker.save_results_aggregated(again, samples)
    tracker.save_results_samples(TASK, samples[TASK])
    (log,) = read_logs([tmp_path])
    assert read_task(TASK, TaskOptions()).probe.score(log.docs, log.replies) == log.scores


@pytest.mark.parametrize(
    ("chat", "opening", "closing", "end_token"),
    [
        (True, "", "</think>", None),
        (True, "", "</think>", "</think>"),
        (True, "", "</think>", 5),
        (False, "[THINK]", "[/THINK]", 7),  # Both are special, so the decoder drops them.
    ],
)
def test_a_local_model(run, tokenizer_directory, chat, opening, closing, end_token):
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_directory)
    model = GPT2LMHeadModel(GPT2Config(vocab_size=8, n_embd=2, n_layer=1, n_head=1))
    texts = cycle([f"{opening} Yes, maybe {closing} No", f"{opening} Yes, maybe"])

    def generate_tokens(input_ids, **_):
        return torch.cat([input_ids, torch.tensor([tokenizer.encode(next(texts))])], dim=1)

    model.generate = generate_tokens
    lm = HFLM(model, tokenizer=tokenizer, think_end_token=end_token)
    lm.requests, lm.get_model_info = [], dict
    assert count_answers(run(TASK, lm, limit=3, apply_chat_template=chat).output) == [0, 3, 3]
