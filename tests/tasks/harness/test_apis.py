import json

import pytest
from lm_eval.loggers import EvaluationTracker
from requests import HTTPError

from metaphor_tasks import MetaphorError
from metaphor_tasks.harness.logs import read_logs

TASK = "metaphor_word_end"


def build_chat_response(content):
    return 200, {"choices": [{"index": 0, "message": {"content": content}}]}


def build_refusal(message):
    return 400, {"error": {"type": "invalid_request_error", "message": message}}


def simulate_openai(body):
    """A reasoning model of OpenAI's. Its reasoning is hidden, and spends the budget."""
    for name in ("stop", "max_tokens"):
        if name in body:
            return build_refusal(f"Unsupported parameter: '{name}'")
    if body.get("temperature", 1) != 1:
        return build_refusal("Unsupported value: 'temperature'")
    return build_chat_response("Yes" if body["max_completion_tokens"] > 1000 else "")


def simulate_anthropic(body):
    """A recent model of Anthropic's. Thinking comes in blocks of its own, before the text."""
    if "temperature" in body or not all(body.get("stop_sequences", [])):
        return build_refusal("temperature or stop_sequences")
    blocks = [
        {"type": "thinking", "thinking": "No, maybe", "signature": "0"},
        {"type": "redacted_thinking", "data": "0"},
        *({"type": "text", "text": text} for text in ("Answer:", " Yes")),
    ]
    return 200, {"content": blocks if body["max_tokens"] > 1000 else blocks[:1]}


def get_decoding(output):
    return output["configs"][TASK]["metadata"]["settings"]["decoding"]


@pytest.mark.parametrize("concurrent", [1, 2])
@pytest.mark.parametrize(
    ("backend", "respond"),
    [("openai-chat-completions", simulate_openai), ("anthropic-chat", simulate_anthropic)],
)
def test_a_strict_api_runs_with_the_flags_that_its_error_names(
    server, run_api, backend, respond, concurrent, caplog
):
    server.respond, arguments = respond, {"num_concurrent": concurrent}
    with pytest.raises(MetaphorError, match="The API refused") as refused:
        run_api(backend, arguments)
    flags = json.loads(str(refused.value).partition("--gen_kwargs '")[2].partition("'")[0])
    output = run_api(backend, arguments, gen_kwargs=flags)
    assert output["results"][TASK]["acc,none"] == 1
    sent = {key: value for key, value in get_decoding(output).items() if key != "seed"}
    assert sent == {"max_gen_toks": 4096, "until": [], "do_sample": True}

    output = run_api(backend, arguments, gen_kwargs=flags | {"max_gen_toks": 256})
    assert output["results"][TASK]["unparsed,none"] == 1
    assert '"max_gen_toks": 4096' in caplog.text


def test_another_failure_is_not_blamed_on_the_request(server, run_api):
    server.respond = lambda body: (401, {})
    with pytest.raises(HTTPError):
        run_api()


@pytest.mark.parametrize(
    ("model", "flags", "recorded"),
    [
        ("gpt-4o", {}, {"temperature": 0, "do_sample": False, "until": ["\n\nQuestion:"]}),
        ("o3", {}, {"temperature": 1, "do_sample": True, "until": [], "seed": 1234}),
        ("gpt-4o", {"temperature": 0.7}, {"temperature": 0.7, "do_sample": True, "seed": 1234}),
        ("o3", {"reasoning_effort": "low"}, {"reasoning_effort": "low", "max_gen_toks": 256}),
    ],
)
def test_the_recorded_decoding_is_what_was_sent(server, run_api, model, flags, recorded):
    server.respond = lambda body: build_chat_response("Yes")
    settings = get_decoding(run_api("openai-chat-completions", {"model": model}, gen_kwargs=flags))
    assert settings.items() >= recorded.items()
    assert settings["temperature"] == server.bodies[0]["temperature"]
    assert ("seed" in settings) == settings["do_sample"]


def test_a_budget_that_would_cut_a_prompt_is_refused(server, run_api, tokenizer_directory):
    def run_with_limit(budget, **arguments):
        arguments |= {"tokenizer": str(tokenizer_directory), "tokenizer_backend": "huggingface"}
        run_api("local-completions", arguments, gen_kwargs={"max_gen_toks": budget})
        return sorted(len(body["prompt"][0]) for body in server.bodies[-6:])

    server.respond = lambda body: (200, {"choices": [{"index": 0, "text": "Yes"}]})
    with pytest.raises(MetaphorError, match=r"max_length=N .* max_gen_toks=\d+ or less") as refused:
        run_with_limit(4096)
    assert not server.bodies
    most = int(str(refused.value).split("max_gen_toks=")[-1].split()[0])
    assert run_with_limit(most) == run_with_limit(4096, max_length=8192) == run_with_limit(1)
    with pytest.raises(MetaphorError, match="would cut the prompt"):
        run_with_limit(most + 1)


def test_half_a_surrogate_pair_leaves_the_samples_log_whole(server, run_api, tmp_path):
    server.respond = lambda body: build_chat_response("Yes \ud83d")
    tracker = EvaluationTracker(output_path=str(tmp_path))
    output = run_api(evaluation_tracker=tracker)
    samples = output.pop("samples")
    tracker.save_results_aggregated(output, samples)
    tracker.save_results_samples(TASK, samples[TASK])
    assert read_logs([tmp_path])[0].replies == [["Yes \ufffd"] * 2] * 3
