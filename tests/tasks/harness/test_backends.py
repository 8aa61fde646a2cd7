"""The harness's own back ends, on a loopback server or with a stand-in for their engines."""

import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import lm_eval
import pytest
from lm_eval.api.model import LM
from lm_eval.loggers import EvaluationTracker
from lm_eval.models.huggingface import HFLM
from lm_eval.models.sglang_causallms import SGLangLM
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

from metaphor_tasks import MetaphorError

TASK = "metaphor_word_end"
STRICT = {"until": [], "temperature": None, "max_gen_toks": 64}
CHATS = ["local-chat-completions", "openai-chat-completions", "anthropic-chat"]


def get_metadata(output):
    return output["configs"][TASK]["metadata"]


def get_decoding(output):
    return get_metadata(output)["settings"]["decoding"]


def create_responder(text, model="m", **choice):
    """A response that every API back end can read."""

    def build_response(body):
        if "stop_sequences" in body:
            return 200, {"model": model, "content": [{"type": "text", "text": text}]}
        answer = {"index": 0, "text": text, "message": {"content": text}, **choice}
        return 200, {"model": model, "text": text, "choices": [answer]}

    return build_response


@pytest.fixture
def api(server, run_api, tokenizer_directory):
    """As `run_api`, with a tokenizer for the back ends that need one."""
    server.respond = create_responder("Yes")

    def run_backend(backend, model_args=None, **flags):
        tokenizer_args = {"tokenizer": str(tokenizer_directory), "tokenizer_backend": "huggingface"}
        return run_api(
            backend, ({} if backend in CHATS else tokenizer_args) | (model_args or {}), **flags
        )

    return run_backend


@pytest.fixture
def engine(manager, tokenizer_directory, monkeypatch):
    """Runs `vllm` or `sglang`. What their engines were asked to sample with is in `engine.sent`."""
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)  # Takes seconds.
    with monkeypatch.context() as absent:
        for name in ("", ".lora.request", ".tokenizers", ".transformers_utils.tokenizer"):
            absent.setitem(sys.modules, f"vllm{name}", MagicMock(SamplingParams=dict))
        absent.setattr("importlib.metadata.version", lambda name: "0.1")
        from lm_eval.models.vllm_causallms import VLLM

    def run_backend(backend, reply="Yes", model_args=None, **flags):
        def generate_replies(requests, sampling_params, **_):
            run_backend.sent += sampling_params
            output = SimpleNamespace(outputs=[SimpleNamespace(text=reply)])
            return [output if backend == "vllm" else {"text": reply}] * len(requests)

        lm = object.__new__(VLLM if backend == "vllm" else SGLangLM)
        LM.__init__(lm)
        vars(lm).update(
            tokenizer=AutoTokenizer.from_pretrained(tokenizer_directory),
            model_args={"seed": 1234} if backend == "vllm" else {},
            think_end_token=(model_args or {}).get("think_end_token"),
            _max_length=2048,
            _max_gen_toks=256,
            _model_generate=generate_replies,
            add_bos_token=False,
            custom_prefix_token_id=None,
            batch_size=8,
            truncation_side="left",
        )
        return lm_eval.simple_evaluate(
            lm, model_args, tasks=[TASK], task_manager=manager(), limit=3, **flags
        )

    run_backend.sent = []
    return run_backend


@pytest.fixture
def hf(run, tokenizer_directory):
    def run_backend(**flags):
        config = GPT2Config(vocab_size=8, n_embd=2, n_layer=1, n_head=1)
        lm = HFLM(
            GPT2LMHeadModel(config), tokenizer=AutoTokenizer.from_pretrained(tokenizer_directory)
        )
        lm.requests, lm.get_model_info = [], dict
        return run(TASK, lm, limit=1, **flags).output

    return run_backend


@pytest.mark.parametrize("token", [7, "7"])
@pytest.mark.parametrize("backend", [*CHATS, "local-completions", "sglang-generate"])
def test_an_api_refuses_a_token_id_before_any_request(server, api, backend, token):
    with pytest.raises(MetaphorError, match="only `hf` takes"):
        api(backend, {"think_end_token": token})
    assert not server.bodies


@pytest.mark.parametrize("backend", ["vllm", "sglang"])
def test_an_engine_refuses_a_token_id_before_any_request(engine, backend):
    with pytest.raises(MetaphorError, match="only `hf` takes"):
        engine(backend, model_args={"think_end_token": 7})
    assert not engine.sent


@pytest.mark.parametrize("backend", CHATS)
def test_a_chat_api_refuses_likelihoods_before_any_request(server, api, backend):
    with pytest.raises(MetaphorError, match="needs log-likelihoods"):
        api(backend, tasks=[TASK, f"{TASK}_ll"])
    assert not server.bodies


@pytest.mark.parametrize("backend", ["vllm", "sglang"])
def test_an_engine_refuses_a_limit_that_would_cut_the_prompt(engine, backend):
    with pytest.raises(MetaphorError, match="on vllm, max_model_len; on sglang, context_length"):
        engine(backend, gen_kwargs={"max_gen_toks": 4096})


@pytest.mark.parametrize("backend", ["vllm", "sglang"])
def test_an_engine_strips_reasoning_at_think_end_token(engine, backend):
    output = engine(backend, "Yes, maybe </think> No", {"think_end_token": "</think>"})
    assert output["results"][TASK]["acc,none"] == output["results"][TASK]["unparsed,none"] == 0


@pytest.mark.parametrize("alias", ["max_tokens", "max_new_tokens", "max_completion_tokens"])
@pytest.mark.parametrize("backend", [*CHATS, "local-completions", "sglang-generate"])
def test_an_api_is_sent_one_budget(server, api, backend, alias):
    assert get_decoding(api(backend, gen_kwargs={alias: 99}))["max_gen_toks"] == 99
    sent = server.bodies[0].get("sampling_params", server.bodies[0])
    budgets = {key: value for key, value in sent.items() if key.startswith("max_")}
    assert list(budgets.values()) == [99]
    if backend == "local-chat-completions" and alias == "max_completion_tokens":
        assert alias in budgets


@pytest.mark.parametrize("alias", ["max_tokens", "max_new_tokens"])
@pytest.mark.parametrize("backend", ["vllm", "sglang"])
def test_an_engine_is_given_one_budget(engine, backend, alias):
    assert get_decoding(engine(backend, gen_kwargs={alias: 99}))["max_gen_toks"] == 99
    assert [value for key, value in engine.sent[0].items() if key.startswith("max_")] == [99]


@pytest.mark.parametrize(
    "flags", [{"max_gen_toks": 9, "max_tokens": 8}, {"max_tokens": 0}, {"max_gen_toks": "many"}]
)
def test_an_unclear_budget_is_refused(run, flags):
    with pytest.raises(MetaphorError, match="Give one number of tokens"):
        run(TASK, "Yes", limit=1, gen_kwargs=flags)


def test_a_request_keeps_the_key_that_caches_have_for_it(run):
    (sample,) = run(TASK, "Yes", limit=1, gen_kwargs={"max_gen_toks": 1, "top_p": 1}).samples
    assert list(sample["arguments"][0][1].items()) == [
        ("until", ["\n\nQuestion:"]),
        ("max_gen_toks", 1),
        ("do_sample", False),
        ("temperature", 0.0),
        ("top_p", 1),
    ]


def test_sglang_generate_records_what_it_sends(server, api):
    greedy = {"max_gen_toks": 256, "temperature": 0, "do_sample": False, "until": ["\n\nQuestion:"]}
    assert get_decoding(api("sglang-generate")) == greedy
    settings = get_decoding(api("sglang-generate", gen_kwargs=STRICT))
    assert settings == {"max_gen_toks": 64, "until": [], "do_sample": True}
    assert "temperature" not in server.bodies[-1]["sampling_params"]


def test_sglang_samples_by_its_temperature_alone(engine):
    settings = get_decoding(engine("sglang", gen_kwargs={"temperature": 0.7}))
    assert engine.sent[0]["temperature"] == settings["temperature"] == 0.7
    assert settings["do_sample"]
    assert "seed" not in settings


@pytest.mark.parametrize("backend", ["hf", "vllm", "sglang"])
def test_a_null_temperature_leaves_a_local_model_greedy(engine, hf, backend):
    def run_backend(flags):
        return hf(gen_kwargs=flags) if backend == "hf" else engine(backend, gen_kwargs=flags)

    assert not get_decoding(run_backend(STRICT))["do_sample"]
    with pytest.raises(MetaphorError, match="Give one in --gen_kwargs"):
        run_backend(STRICT | {"do_sample": True})


def test_a_servers_tokenizer_applies_its_chat_template(server, run_api, tmp_path):
    server.respond, server.tokenizer_info = (
        create_responder("Yes"),
        {"bos_token": "<s>", "eos_token": "</s>"},
    )
    with pytest.raises(MetaphorError, match="has no chat template"):
        run_api("local-completions")
    server.tokenizer_info["chat_template"] = (
        "{{ bos_token }}{% if tools %}?{% endif %}{% for turn in messages %}{{ turn.role }}: "
        "{{ turn.content }}{% endfor %}{% if add_generation_prompt %} bot:{% endif %}"
    )
    tracker = EvaluationTracker(output_path=str(tmp_path))
    assert (
        run_api("local-completions", evaluation_tracker=tracker)["results"][TASK]["acc,none"] == 1
    )
    prompt = "".join(map(chr, server.bodies[0]["prompt"][0]))
    assert (prompt[:9], prompt[-5:]) == ("<s>user: ", " bot:")


@pytest.mark.parametrize(
    ("backend", "flags", "resumes"),
    [
        ("vllm", {}, False),
        ("sglang", {}, True),
        ("sglang", {"do_sample": True, "temperature": 0.7}, False),
        ("local-chat-completions", {"temperature": 0.7}, True),
        ("local-chat-completions", {"do_sample": True, "temperature": 0.7}, False),
    ],
)
def test_a_cache_that_cannot_resume_says_so_first(
    api, engine, backend, flags, resumes, tmp_path, caplog
):
    caplog.set_level("INFO", "lm_eval")
    run_backend = api if backend in CHATS else engine
    run_backend(backend, gen_kwargs=flags, use_cache=str(tmp_path / "replies"))
    before, started, _ = caplog.text.partition("Running generate_until requests")
    assert started
    assert ("--use_cache cannot resume" in before) != resumes


@pytest.mark.parametrize("backend", [*CHATS, "local-completions"])
def test_the_model_that_answered_is_logged_even_from_the_cache(server, api, backend, tmp_path):
    server.respond, cache = create_responder("Yes", "m-2026-01"), str(tmp_path / "replies")
    for _ in range(2):
        assert get_metadata(api(backend, use_cache=cache))["api_models"] == ["m-2026-01"]
    assert len(server.bodies) == 6


def test_a_change_of_model_is_pointed_out(server, api, caplog):
    server.respond = lambda body: create_responder("Yes", "ab"[len(server.bodies) > 3])(body)
    assert get_metadata(api(CHATS[0]))["api_models"] == ["a", "b"]
    assert "was answered by a and b" in caplog.text


def test_a_budget_for_a_bare_answer_is_no_sign_of_reasoning(server, api, caplog):
    def build_response(body):
        reason = "length" if body["max_tokens"] == 1 else "stop"
        return create_responder("Yes", finish_reason=reason)(body)

    server.respond = build_response
    assert api(CHATS[0], gen_kwargs={"max_gen_toks": 1})["results"][TASK]["acc,none"] == 1
    assert "cut off" not in caplog.text
    server.respond = create_responder("The", finish_reason="length")
    api(CHATS[0], gen_kwargs={"max_gen_toks": 1})
    assert "6 of 6 replies are empty or cut off" in caplog.text
