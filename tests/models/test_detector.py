import os
import pickle

import pytest
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphor_models import Detector
from metaphor_models.text.splitting import split_words
from metaphor_tasks.errors import MetaphorError


def test_predict_gives_words_with_offsets(detector):
    text = "Bob read the poem.\n\n  Ann devoured the book."
    (actual,), nothing, blank = detector.predict([text, "Ann lost the book.", ""])
    assert (actual.word, actual.start, actual.end) == ("devoured", 26, 34)
    assert (actual.sentence, actual.source, actual.target) == ("Ann devoured the book.", None, None)
    assert nothing == blank == []
    split = ["Ann", "devoured", "the", "book", "."]
    assert detector.score_words([[], split])[1][1] == pytest.approx(actual.score, abs=1e-5)


@settings(max_examples=30)
@given(st.text(st.characters()))
def test_at_threshold_zero_every_word_is_reported(detector, text):
    actual = detector.predict([text], threshold=0)[0]
    words = [word for word in split_words(text) if not word.is_punctuation]
    assert [(metaphor.word, metaphor.start, metaphor.end) for metaphor in actual] == words


def test_no_word_of_a_long_document_is_dropped(detector, monkeypatch):
    monkeypatch.setattr("metaphor_models.detector._CHUNK_WORDS", 700)
    progress = []
    text = "Ann read the book " * 600 + "x" * 5000
    assert len(detector.predict([text], threshold=0, on_progress=progress.append)[0]) == 2401
    assert progress == sorted(progress)
    assert progress[-1] == 1


def test_content_only_excludes_function_words(detector):
    (actual,) = detector.predict(["It wasn’t in the old book."], threshold=0, content_only=True)
    assert [metaphor.word for metaphor in actual] == ["old", "book"]


def test_empty_and_invalid_words_get_a_score(detector):
    (scores,) = detector.score_words([["", " ", "\ud800", "two words", ""]])
    assert len(scores) == 5
    assert all(0 <= score <= 1 for score in scores)


def test_invalid_arguments_raise_errors(detector, trained):
    with pytest.raises(TypeError, match="list of texts"):
        detector.predict("a string")
    with pytest.raises(TypeError, match="item 1 is NoneType"):
        detector.predict(["text", None])
    with pytest.raises(TypeError, match="lists of words"):
        detector.score_words(["not split"])
    with pytest.raises(MetaphorError, match="from 0 to 1"):
        detector.predict(["text"], threshold=50)
    with pytest.raises(MetaphorError, match="not available"):
        Detector.from_pretrained(trained, device="abacus")
    with pytest.raises(MetaphorError, match="no directory"):
        Detector.from_pretrained(trained / "missing")


def test_detector_pickles_as_its_options():
    detector = Detector.from_pretrained(device="cpu", content_only=True)
    detector.threshold = 0.2
    pickled = pickle.dumps(detector)
    texts = ["Taxes are crushing the middle class."]
    assert len(pickled) < 1000
    assert pickle.loads(pickled).predict(texts) == detector.predict(texts) != [[]]


def test_detector_works_in_the_processes_of_datasets_map(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ)  # `map` replaces it with a copy.
    detector = Detector.from_pretrained(device="cpu")
    dataset = Dataset.from_dict({"text": ["Taxes are crushing us.", "She ate an apple."]})
    tagged = dataset.map(lambda row: {"count": len(detector.predict([row["text"]])[0])}, num_proc=2)
    assert list(tagged["count"]) == [1, 0]


def test_no_phrases_give_no_outputs(detector):
    assert detector.predict_phrases([]) == ([], {})
