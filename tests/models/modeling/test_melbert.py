import json

import pytest
import torch
from safetensors.torch import load_file
from transformers import T5Config

from metaphor_models import MelbertConfig, MelbertModel
from metaphor_models.inference.backends import choose_backend, load_predictor
from metaphor_models.inference.melbert_predictor import MelbertPredictor
from metaphor_models.inference.model_files import get_variant_name
from metaphor_models.inference.predictor import EmbeddingCache
from metaphor_models.modeling.layers import get_lower_layers, get_upper_layers
from metaphor_models.modeling.melbert import (
    batch_by_length,
    load_with_tokenizer,
    save_with_tokenizer,
)
from metaphor_models.text.splitting import Sentence
from metaphor_models.training.batches import MelbertBatches
from metaphor_models.training.recipe import TrainingSection
from metaphor_tasks.errors import MetaphorError

SHORT = Sentence(["Ann", "devoured", "the", "book"])
LONGER = Sentence(["Bob", "lost", "the", "poem", ",", "the", "novel", "."])
VARIANTS = {
    "MelBERT (one pass)": {},
    "MelBERT (one pass, MIP only)": {"spv": False, "lora_rank": 2, "frozen_layers": 1},
    "MelBERT (one pass, SPV only)": {"mip": False},
    "RoBERTa_SEQ": {"mip": False, "spv": False},
    "MelBERT (per target)": {"per_target": True, "lora_rank": 2},
    "RoBERTa_BASE": {"per_target": True, "mip": False, "spv": False},
}


def score_first_sentence(model, tokenizer, *sentences):
    return MelbertPredictor(model, tokenizer, fp32=True).score(sentences or [SHORT])[0]


@pytest.mark.parametrize("kind", ["roberta", "bert", "distilbert"])
@pytest.mark.parametrize("name", VARIANTS)
def test_scores_are_unchanged_by_batching_and_saving(make_model, tmp_path, kind, name):
    model, tokenizer = make_model(kind, **VARIANTS[name])
    alone = score_first_sentence(model, tokenizer)
    assert get_variant_name(model.config.to_dict()) == name
    assert len(set(alone.values())) == len(SHORT.words)
    assert score_first_sentence(model, tokenizer, SHORT, LONGER, SHORT) == pytest.approx(
        alone, abs=1e-5
    )
    model.save_pretrained(tmp_path)
    assert score_first_sentence(MelbertModel.from_pretrained(tmp_path), tokenizer) == pytest.approx(
        alone
    )


def test_an_adapter_is_saved_without_its_base_and_merges_exactly(make_model, tmp_path):
    model, tokenizer = make_model(lora_rank=2, frozen_layers=1)
    model.save_pretrained(tmp_path / "adapter")
    saved = load_file(tmp_path / "adapter/model.safetensors")
    assert all(key.startswith("heads.") or (".1." in key and "lora" in key) for key in saved)
    merged, _ = load_with_tokenizer(MelbertModel, tmp_path / "adapter")
    merged.merge_adapter()
    assert not any("lora" in key for key in merged.state_dict())
    merged.save_pretrained(tmp_path / "full")
    reloaded = MelbertModel.from_pretrained(tmp_path / "full")
    assert score_first_sentence(reloaded, tokenizer) == pytest.approx(
        score_first_sentence(model, tokenizer), abs=1e-5
    )


@pytest.mark.parametrize("kind", ["roberta", "bert", "distilbert", "modernbert", "deberta-v2"])
@pytest.mark.parametrize("frozen", [0, 1])
def test_training_batches_give_the_scores_of_inference(make_model, kind, frozen):
    model, tokenizer = make_model(kind, frozen_layers=frozen)
    sentence = Sentence(LONGER.words, dict.fromkeys(range(len(LONGER.words)), 0))
    batches = MelbertBatches([sentence], model, tokenizer, TrainingSection())
    actual = model(**batches[0]).logits.sigmoid().tolist()
    assert actual == pytest.approx(
        list(score_first_sentence(model, tokenizer, sentence).values()), abs=1e-5
    )


@pytest.mark.parametrize("kind", ["roberta", "modernbert", "deberta-v2"])
def test_lower_and_upper_layers_compose_to_encoder(make_model, kind):
    encoder, ids = make_model(kind)[0].encoder, torch.arange(5, 25)[None]
    lower = get_lower_layers(encoder, 1)(input_ids=ids)[0]
    assert torch.equal(
        get_upper_layers(encoder, 1)(inputs_embeds=lower)[0], encoder(input_ids=ids)[0]
    )


def test_modernbert_can_be_truncated(encoders):
    config = MelbertConfig(base_model=str(encoders["modernbert"]))
    assert len(MelbertModel(MelbertModel.from_encoder(config, 1).config).encoder.layers) == 1


def test_a_model_saved_in_bf16_loads_in_fp32(make_model, tmp_path):
    model, tokenizer = make_model()
    save_with_tokenizer(model.bfloat16(), tokenizer, tmp_path / "full")
    model.encoder.save_pretrained(tmp_path / "base")
    on_base = MelbertModel.from_encoder(MelbertConfig(base_model=str(tmp_path / "base")))
    on_base.config.encoder_config["dtype"] = "bfloat16"
    save_with_tokenizer(on_base, tokenizer, tmp_path / "trained")
    loaded = [load_with_tokenizer(MelbertModel, tmp_path / name)[0] for name in ("full", "trained")]
    assert {w.dtype for item in [on_base, *loaded] for w in item.parameters()} == {torch.float32}


def test_bf16_is_close_to_fp32_and_does_not_modify_weights(make_model, tmp_path, pretend_cpu):
    pretend_cpu(bf16=True)
    model, tokenizer = make_model(lora_rank=2, frozen_layers=1)
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    (rounded,), exact = (
        MelbertPredictor(model, tokenizer).score([SHORT]),
        score_first_sentence(model, tokenizer),
    )
    assert rounded != exact
    assert rounded == pytest.approx(exact, abs=0.03)
    torch.testing.assert_close(dict(model.state_dict()), before, rtol=0, atol=0)
    save_with_tokenizer(model, tokenizer, tmp_path)
    for fp32, tolerance in ((True, 1e-5), (False, 0.03)):
        (actual,) = load_predictor(tmp_path, choose_backend(tmp_path, "cpu", False, fp32)).score(
            [SHORT]
        )
        assert actual == pytest.approx(exact, abs=tolerance)


def test_heads_model_interaction_of_their_two_vectors(make_model):
    heads = make_model(spv=False)[0].heads
    a, b, c, d = torch.randn(4, 1, 32)
    interaction = heads(a, c, a) - heads(a, d, a) - heads(b, c, a) + heads(b, d, a)
    assert interaction.abs().item() > 1e-3


def test_cache_encodes_each_word_once_until_it_is_evicted():
    requests = []

    def encode_words(words):
        requests.append(words)
        return [(word, word.upper()) for word in words]

    cache = EmbeddingCache(encode_words, capacity=2)
    assert cache.get_vectors(["the", "book", "the"]) == ["THE", "BOOK", "THE"]
    cache.get_vectors(["book", "poem"])
    assert cache.get_vectors(["the", "book"]) == ["THE", "BOOK"]
    assert requests == [["the", "book"], ["poem"], ["the"]]


def test_batches_hold_every_row_within_the_token_limit():
    lengths = [3, 50, 7, 7, 200, 4, 49, 8]
    assert batch_by_length(lengths, int, 100) == [[3, 4, 7, 7, 8], [49, 50], [200]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"checkpoint_version": 2}, "checkpoint version 2"),
        ({"model_type": "bert"}, "not a model made by"),
        ({"checkpoint_version": None}, "no valid checkpoint version"),
        ({"spv": False}, "do not fit"),
        ({"lora_rank": 3}, "do not fit"),
    ],
)
def test_incompatible_checkpoint_is_rejected(make_model, tmp_path, change, message):
    make_model(lora_rank=2)[0].save_pretrained(tmp_path)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(MetaphorError, match=message):
        load_with_tokenizer(MelbertModel, tmp_path)


def test_damaged_weights_are_reported(make_model, tmp_path):
    make_model(lora_rank=2)[0].save_pretrained(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(MetaphorError, match="Could not load"):
        load_with_tokenizer(MelbertModel, tmp_path)


def test_missing_directory_resembling_hub_id_raises_error(monkeypatch):
    def raise_connection_error(name):
        raise OSError("No connection.")

    monkeypatch.setattr(MelbertModel, "from_pretrained", raise_connection_error)
    with pytest.raises(MetaphorError, match=r"`absent/model` \(no such directory.*No connection"):
        load_with_tokenizer(MelbertModel, "absent/model")


def test_non_bert_encoder_is_rejected(tmp_path):
    T5Config().save_pretrained(tmp_path)
    with pytest.raises(MetaphorError, match="not a RoBERTa- or BERT-like encoder"):
        MelbertModel.from_encoder(MelbertConfig(base_model=str(tmp_path)))
