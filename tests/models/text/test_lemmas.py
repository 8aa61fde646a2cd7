import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_models.inference.bundled import DETECTORS
from metaphor_models.inference.predictor import TaggerSettings
from metaphor_models.text.grammar import lemmatize
from metaphor_models.training.lemma_rules import fit_suffix_rules

WORDS = st.text("abe", min_size=1, max_size=5)


@given(st.dictionaries(WORDS, WORDS))
def test_learned_rules_reproduce_their_training_lemmas(lemmas):
    rules = {"VERB": fit_suffix_rules(lemmas)}
    assert {word: lemmatize(word, "VERB", rules) for word in lemmas} == lemmas


@pytest.mark.parametrize(
    ("word", "pos", "lemma"),
    [
        ("Underwent", "VERB", "undergo"),
        ("leaves", "VERB", "leave"),
        ("wolves", "NOUN", "wolf"),
        ("crushing", "VERB", "crush"),
        ("crushing", "ADJ", "crushing"),
        ("deepest", "ADJ", "deep"),
        ("doomscrolling", "VERB", "doomscroll"),
        ("spoon-fed", "VERB", "spoon-feed"),
        ("'s", "VERB", "be"),
        ("Towards", "ADP", "towards"),
        ("Achilles", "PROPN", "Achilles"),
        ("1990s", "NOUN", "1990s"),
        ("", "NOUN", ""),
    ],
)
def test_bundled_rules_lemmatize(word, pos, lemma):
    assert lemmatize(word, pos, TaggerSettings.load(DETECTORS["base"]).lemma_rules) == lemma
