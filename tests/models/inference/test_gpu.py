"""A GPU gives what the CPU gives. Where there is one, the other tests train and tag on it too."""

import lm_eval
import pytest
import torch
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

from metaphor_models import Detector
from metaphor_models.inference.melbert_predictor import MelbertPredictor
from metaphor_models.text.splitting import Sentence

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

TEXTS = ["Cy devoured the poem. Di read the book.", "Flo devoured the novel."]


@pytest.mark.parametrize("kind", ["roberta", "bert", "distilbert"])
@pytest.mark.parametrize(
    "options",
    [{}, {"lora_rank": 4, "frozen_layers": 1}, {"per_target": True}],
    ids=["full", "lora", "per-target"],
)
def test_bf16_scores_are_close_to_cpu_scores(make_model, kind, options):
    model, tokenizer = make_model(kind, **options)
    sentences = [Sentence(text.split()) for text in TEXTS]
    on_cpu, on_gpu = (
        MelbertPredictor(model.to(device), tokenizer, fp32=device == "cpu").score(sentences)
        for device in ("cpu", "cuda")
    )
    assert on_gpu == [pytest.approx(scores, abs=0.03) for scores in on_cpu]


def test_the_gpu_is_the_default_and_names_the_same_domains(trained, trained_domains):
    def tag_texts(**device):
        detector = Detector.from_pretrained(trained, domains=trained_domains, **device)
        actual = [(m.word, m.source, m.target) for text in detector.predict(TEXTS) for m in text]
        return detector.device.partition(":")[0], actual

    actual = tag_texts(device="cpu")[1]
    assert [word for word, *_ in actual] == ["devoured"] * 2
    assert tag_texts() == ("cuda", actual)


def test_bundled_tagger_gives_the_same_scores():
    sentences = [text.split() for text in [*TEXTS, "Taxes are crushing the middle class ."]]
    on_gpu = Detector.from_pretrained()
    expected = Detector.from_pretrained(device="cpu", fp32=True).score_words(sentences)
    assert "|precision:bf16|" in str(on_gpu.options)
    assert on_gpu.score_words(sentences) == [pytest.approx(row, abs=0.03) for row in expected]


def test_a_probe_gets_the_same_likelihoods(encoders, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(encoders["roberta"])
    torch.manual_seed(0)
    config = GPT2Config(vocab_size=len(tokenizer), n_embd=32, n_layer=2, n_head=2)
    for part in (GPT2LMHeadModel(config), tokenizer):
        part.save_pretrained(tmp_path)

    def compute_likelihoods(device):
        (samples,) = lm_eval.simple_evaluate(
            model="hf",
            model_args={"pretrained": str(tmp_path)},
            device=device,
            tasks=["metaphor_word_pos_ll"],
            metadata={"metaphor_data": "starter"},
            limit=8,
        )["samples"].values()
        return [reply[0][0] for sample in samples for reply in sample["resps"]]

    assert compute_likelihoods("cuda") == pytest.approx(compute_likelihoods("cpu"), abs=1e-3)
