import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc

from metaphor_models import Detector


@pytest.fixture(scope="module")
def nlp(trained, trained_domains):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    declared = project["project"]["entry-points"]["spacy_factories"]["metaphor"]
    EntryPoint(
        "metaphor", declared, "spacy_factories"
    ).load()  # As spaCy does once it is installed.
    nlp = spacy.blank("en")
    config = {"model": str(trained), "domains": str(trained_domains), "phrases": True}
    nlp.add_pipe("metaphor", config=config)
    return nlp


def test_spans_have_the_metaphors_fields_and_can_be_stored(nlp):
    doc = Doc(nlp.vocab).from_bytes(nlp("Bob read the poem.  Ann devoured the book.").to_bytes())
    (span,) = doc.spans["metaphors"]
    assert (span.text, span.start_char, span.label_) == ("devoured", 24, "METAPHOR")
    assert span._.metaphor["source"] == next(iter(span._.metaphor["sources"])) == "Food"
    assert list(doc.spans["metaphors"].attrs["scores"]) == [span._.metaphor["score"]]


def test_a_stream_is_read_in_batches(nlp, monkeypatch):
    sizes, predict = [], Detector.predict

    def record_batch_size(detector, texts, **options):
        sizes.append(len(texts))
        return predict(detector, texts, **options)

    monkeypatch.setattr(Detector, "predict", record_batch_size)
    docs = nlp.pipe(["Ann devoured up.", "", "Bob read the poem."], batch_size=2)
    assert [[span.text for span in doc.spans["metaphors"]] for doc in docs] == [
        ["devoured up"],
        [],
        [],
    ]
    assert sizes == [2, 1]


def test_a_saved_pipeline_loads(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    assert len(spacy.load(tmp_path)("Ann devoured the book.").spans["metaphors"]) == 1


@pytest.mark.slow
def test_several_processes_return_the_documents():
    program = """
import spacy
nlp = spacy.blank("en")
nlp.add_pipe("metaphor", config={"device": "cpu"})
for doc in nlp.pipe(["Taxes are crushing us."] * 4, n_process=2, batch_size=1):
    print(*(span._.metaphor["lemma"] for span in doc.spans["metaphors"]))
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=200)
    assert output == "crush\n" * 4
