import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from metaphor_models import Detector, Options
from metaphor_tasks.errors import MetaphorError

TEXTS = [
    "Taxes are crushing the middle class.",
    "Grief devoured him, and the months crawled by.",
    "The talks dragged on " * 60,
]


@pytest.fixture
def hide_modules(monkeypatch):
    def patch_find_spec(*names):
        for module in ("metaphor_models.inference.backends", "metaphor_metrics.errors"):
            monkeypatch.setattr(
                f"{module}.find_spec", lambda name: None if name in names else find_spec(name)
            )

    return patch_find_spec


def test_int8_output_does_not_depend_on_the_batch_or_the_thread_count(monkeypatch):
    detector = Detector.from_pretrained(device="cpu", threshold=0, domains=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    together = detector.predict([*TEXTS, "Prices are crushing the working class."])
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for text, expected in zip(TEXTS, together, strict=False):
        scores = [word.score for word in detector.predict([text])[0]]
        assert scores == pytest.approx([word.score for word in expected], abs=1e-5)


def test_tagging_needs_no_torch_network_or_cache(tmp_path):
    program = """
import sys, metaphor_cli
metaphor_cli.app(["tag", "--device", "cpu", "Taxes are crushing us."], standalone_mode=False)
print(sorted({"torch", "transformers", "datasets", "pandas"} & sys.modules.keys()))
"""
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "HF_HUB_OFFLINE": "1"}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert "crushing (crush, VERB" in output
    assert output.endswith("\n[]\n")
    assert list(tmp_path.iterdir()) == []


def test_without_onnx_runtime_the_tagger_runs_on_torch_or_names_the_extra(
    hide_modules, pretend_cpu
):
    pretend_cpu(bf16=False)
    hide_modules("onnxruntime")
    assert Options(device="cpu").backend == ("cpu", "fp32")
    with pytest.raises(MetaphorError, match=r"Use Python 3\.14"):
        Detector.from_pretrained(quantized=True)
    hide_modules("onnxruntime", "torch")
    with pytest.raises(MetaphorError, match=r"Python 3\.15.*pip install '\.\[hf\]'"):
        Detector.from_pretrained()


@pytest.mark.parametrize("options", [{"fp32": True}, {"quantized": False}, {"device": "cuda"}])
def test_options_that_need_torch_name_the_extra(hide_modules, options):
    hide_modules("torch")
    with pytest.raises(MetaphorError, match=r"needs the extra `hf`"):
        Detector.from_pretrained(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cuda"}, "runs on the CPU"),
        ({"fp32": True}, "not both"),
    ],
)
def test_impossible_int8_options_are_refused(options, message):
    with pytest.raises(MetaphorError, match=message):
        Detector.from_pretrained(quantized=True, **options)


@pytest.mark.parametrize(
    "options",
    [{"size": "large"}, {"name": "melbert"}, {"domains": "gordon"}, {"sources": "War, Journey"}],
    ids=str,
)
def test_models_that_need_torch_name_the_extra(hide_modules, options):
    hide_modules("torch")
    with pytest.raises(MetaphorError, match=r"needs the extra `hf`"):
        Detector.from_pretrained(**options)


def test_melbert_runs_only_on_torch(pretend_cpu):
    pretend_cpu(bf16=False)
    assert Options(model="melbert", device="cpu").backend == ("cpu", "fp32")
    with pytest.raises(MetaphorError, match="cannot run in int8"):
        Detector.from_pretrained("melbert", quantized=True)


def test_damaged_graph_is_named(trained_tagger, tmp_path):
    graph = shutil.copytree(trained_tagger, tmp_path / "model") / "model.onnx"
    graph.write_bytes(graph.read_bytes()[:1000])
    with pytest.raises(MetaphorError, match=r"model\.onnx is damaged"):
        Detector.from_pretrained(graph.parent, quantized=True)
