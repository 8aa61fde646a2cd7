"""`hf-cached` against `hf`, on tiny models with random weights and a token per character."""

import string
import subprocess
import sys

import pytest
import torch
import transformers
from lm_eval.api.instance import Instance
from lm_eval.api.registry import get_model
from lm_eval.models.huggingface import HFLM
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

from metaphor_tasks import MetaphorError
from metaphor_tasks.harness.hf_cached import CachedHFLM

TASK = "metaphor_word_end"
VOCABULARY = ["<eos>", "<unk>", "[THINK]", "[/THINK]", *string.printable]
SIZES = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "eos_token_id": 0,
}
ATTENTION = {"num_attention_heads": 2, "num_key_value_heads": 2, "intermediate_size": 16}
CONFIGS = {
    "llama": transformers.LlamaConfig(**SIZES, **ATTENTION, initializer_range=0.5),
    "gpt2": transformers.GPT2Config(**SIZES, n_head=2, initializer_range=0.5),
    "sliding": transformers.MistralConfig(
        **SIZES, **ATTENTION, sliding_window=24, initializer_range=0.5
    ),
}
PROMPTS = [f"All prompts start alike: {'ab' * count}?" for count in range(1, 8)]


@pytest.fixture
def tokenizer():
    core = Tokenizer(models.WordLevel({token: i for i, token in enumerate(VOCABULARY)}, "<unk>"))
    core.pre_tokenizer, core.decoder = (
        pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated"),
        decoders.Fuse(),
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<eos>", pad_token="<eos>", unk_token="<unk>"
    )
    tokenizer.add_tokens(VOCABULARY[2:4], special_tokens=True)
    return tokenizer


@pytest.fixture
def create_lm(tokenizer):
    def create_backend(backend, name="llama", dtype=torch.float32, **arguments):
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(CONFIGS[name]).to(dtype)
        lm = backend(model, tokenizer=tokenizer, max_length=1024, **{"batch_size": 4} | arguments)
        lm.requests, lm.get_model_info = [], dict
        return lm

    return create_backend


def force_reply(lm, text):
    """Make `lm` reply with `text` to one batch of prompts."""
    reply_ids, prompt_lengths = [*lm.tok_encode(text), *[0] * 20], []

    def replace_logits(module, args, kwargs, output):
        if "attention_mask" not in kwargs:
            return
        prompt_lengths.append(length := kwargs["attention_mask"].shape[1])
        for column in range(-output.logits.shape[1], 0):
            output.logits[:, column, reply_ids[length - prompt_lengths[0] + column + 1]] = 1e9

    lm.model.register_forward_hook(replace_logits, with_kwargs=True)


@pytest.mark.parametrize(
    "settings",
    [{}, {"repetition_penalty": 1.5}, {"num_beams": 2}, {"until": ["q"]}, {"max_gen_toks": 90}],
)
@pytest.mark.parametrize("name", CONFIGS)
def test_replies_equal_those_of_hf(create_lm, name, settings):
    settings = {"until": ["!", "#", "-", "("], "max_gen_toks": 20, **settings}
    requests = [Instance("generate_until", {}, (prompt, settings), 0) for prompt in PROMPTS]
    expected = create_lm(HFLM, name).generate_until(requests)
    assert len(set(expected)) > 1
    lm = create_lm(CachedHFLM, name)
    # The second call drafts the tokens of the first.
    assert lm.generate_until(requests) == lm.generate_until(requests) == expected


@pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="needs torch for x86")
def test_large_layers_run_on_onednn_with_the_same_replies(create_lm, monkeypatch):
    monkeypatch.setattr("metaphor_tasks.harness.hf_cached._MIN_ONEDNN_WEIGHT_COUNT", 1)
    requests = [Instance("generate_until", {}, (text, {"max_gen_toks": 9}), 0) for text in PROMPTS]
    with torch.profiler.profile() as profile:
        replies = create_lm(CachedHFLM).generate_until(requests)
    assert "aten::mkldnn_linear" in {event.name for event in profile.events()}
    assert replies == create_lm(HFLM).generate_until(requests)


def test_repeated_text_takes_fewer_forward_passes(create_lm):
    lm, calls = create_lm(CachedHFLM), []
    force_reply(lm, text := "one two three " * 10 + "one two four")
    lm.model.register_forward_hook(lambda *_: calls.append(1))
    requests = [Instance("generate_until", {}, (prompt, {}), 0) for prompt in PROMPTS[:2]]
    assert lm.generate_until(requests) == [text] * 2
    assert len(calls) < len(text) / 3


def test_sampling_follows_the_seed_as_in_hf(create_lm):
    settings = {"do_sample": True, "temperature": 0.7, "top_k": 5, "max_gen_toks": 30}
    requests = [Instance("generate_until", {}, (prompt, settings), 0) for prompt in PROMPTS[:4]]
    expected, actual = (create_lm(cls).generate_until(requests) for cls in (HFLM, CachedHFLM))
    assert actual == expected


@pytest.mark.parametrize(
    ("arguments", "expected"), [({}, torch.float32), ({"dtype": "auto"}, torch.bfloat16)]
)
def test_a_cpu_computes_in_float32_by_default(create_lm, tokenizer, tmp_path, arguments, expected):
    create_lm(HFLM, dtype=torch.bfloat16).model.save_pretrained(tmp_path)
    lm = CachedHFLM(str(tmp_path), tokenizer=tokenizer, device="cpu", **arguments)
    assert lm.model.dtype == expected


@pytest.mark.parametrize("batch_size", [1, 4])
@pytest.mark.parametrize("name", CONFIGS)
def test_likelihoods_equal_those_of_hf(create_lm, name, batch_size):
    pairs = [(prompt, choice) for prompt in PROMPTS for choice in (" Yes", " No", "x")]
    requests = [Instance("loglikelihood", {}, pair, 0) for pair in pairs]
    expected, actual = (
        [
            value
            for value, _ in create_lm(backend, name, batch_size=batch_size).loglikelihood(requests)
        ]
        for backend in (HFLM, CachedHFLM)
    )
    assert actual == pytest.approx(expected, abs=1e-3)


def test_the_prefix_is_computed_once_and_finished_rows_leave_the_batch(create_lm):
    lm, shapes = create_lm(CachedHFLM, batch_size=8), []
    lm.model.get_input_embeddings().register_forward_hook(
        lambda _, args, __: shapes.append(args[0].shape)
    )
    settings = {"until": list(string.punctuation), "max_gen_toks": 20}
    lm.generate_until([Instance("generate_until", {}, (prompt, settings), 0) for prompt in PROMPTS])
    prefix_length = len(PROMPTS[0]) - 1
    assert shapes[:2] == [(1, prefix_length), (7, len(PROMPTS[-1]) - prefix_length)]
    assert shapes[-1][0] < 7


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("No, it is literal. It says so.", {}, "No, it is literal."),
        ('No, the word "rose" is literal.', {}, 'No, the word "'),
        ("No. It says so.", {"stop_at_answer": False}, "No. It says so."),
        ("Yes, maybe. Wait, no.", {}, "Yes, maybe. Wait, no."),
        ("<think>Yes. So.</think>No. It says so.", {}, "<think>Yes. So.</think>No."),
        ("<x:think>Yes. So.</x:think>No.", {}, "<x:think>Yes. So.</x:think>No."),
        ("Yes. So. END No. It says so.", {"think_end_token": "END"}, "No."),
        ("[THINK]Yes. So.[/THINK]No. It says so.", {"think_end_token": 3}, "No."),
    ],
)
def test_a_reply_stops_at_its_answer_and_never_inside_reasoning(
    run, create_lm, text, arguments, expected
):
    lm = create_lm(CachedHFLM, **arguments)
    force_reply(lm, text)
    result = run(TASK, lm, limit=1)
    assert result.samples[0]["filtered_resps"] == [expected] * 2
    stops_early = arguments.get("stop_at_answer", True)
    assert result.metadata["settings"]["decoding"].get("stop_at_answer", False) == stops_early


def test_reasoning_that_the_template_opens_is_not_cut(run, create_lm):
    lm = create_lm(CachedHFLM)
    lm.tokenizer.chat_template = "{{ messages[0].content }}\n<think>\n\n"
    force_reply(lm, "Yes. So.</think>No. It says so.")
    result = run(TASK, lm, limit=1, apply_chat_template=True)
    assert result.samples[0]["filtered_resps"] == ["Yes. So.</think>No."] * 2


@pytest.mark.parametrize(
    ("model_class", "config"),
    [
        (transformers.MambaForCausalLM, transformers.MambaConfig(**SIZES)),
        (transformers.T5ForConditionalGeneration, transformers.T5Config(**SIZES, d_ff=4, d_kv=2)),
    ],
)
def test_an_architecture_without_a_shareable_cache_is_refused(tokenizer, model_class, config):
    with pytest.raises(MetaphorError, match=f"cannot cache {model_class.__name__}"):
        CachedHFLM(model_class(config), tokenizer=tokenizer)


def test_a_16_bit_model_sums_its_likelihoods_in_float32(run, create_lm):
    result = run("metaphor_figqa_ll", create_lm(HFLM, dtype=torch.bfloat16), limit=2)
    sums = torch.tensor([value for row in result.samples for value, _ in row["filtered_resps"]])
    assert not torch.equal(sums, sums.bfloat16().float())


def test_a_tokenizer_that_cannot_encode_the_script_is_refused(run, create_lm, public):
    with pytest.raises(
        MetaphorError, match=r"cannot encode \d+% of the letters .* metaphor_mabl_hi"
    ):
        run("metaphor_mabl_hi", create_lm(HFLM), public, limit=2)


def test_it_is_registered():
    assert get_model("hf-cached") is CachedHFLM


@pytest.mark.parametrize("name", ["hf", "hf-cached"])
def test_without_the_extra_it_says_what_to_install(name):
    code = (
        "import sys; sys.modules['torch'] = None; import lm_eval.tasks, lm_eval.api.registry; "
        f"lm_eval.api.registry.get_model('{name}')"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert process.returncode == 1
    assert process.stderr.strip().endswith("pip install '.[hf]'")
    assert "Traceback" not in process.stderr
