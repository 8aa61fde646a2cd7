import pytest
import torch
from lm_eval.models.huggingface import HFLM
from peft import LoraConfig, get_peft_model
from transformers import T5Config, T5ForConditionalGeneration

from metaphor_tasks.harness.backends import correct_hf_defaults


@pytest.mark.parametrize("extra", [None, "peft", "delta"])
def test_a_t5_keeps_its_own_output_layer(tokenizer_directory, tmp_path, extra):
    """As Flan-T5, it has more embeddings than tokens."""
    config = T5Config(vocab_size=12, d_model=4, d_kv=2, d_ff=4, num_layers=1, num_heads=1)
    model, trained = T5ForConditionalGeneration(config), torch.randn(12, 4)
    model.lm_head.weight = torch.nn.Parameter(trained)
    model.save_pretrained(tmp_path / "delta")
    get_peft_model(model, LoraConfig(task_type="SEQ_2_SEQ_LM")).save_pretrained(tmp_path / "peft")
    arguments = {extra: str(tmp_path / extra)} if extra else {}
    lm = HFLM(
        str(tmp_path / "delta"), tokenizer=str(tokenizer_directory), device="cpu", **arguments
    )
    embeddings = lm.model.get_input_embeddings().weight.clone()
    correct_hf_defaults(lm, arguments)
    expected = {None: trained, "peft": trained[:8], "delta": 2 * trained}[extra]
    assert torch.equal(lm.model.lm_head.weight, expected)
    assert torch.equal(lm.model.get_input_embeddings().weight, embeddings)
