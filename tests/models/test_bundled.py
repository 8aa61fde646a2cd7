import json
from pathlib import Path

import pytest

from metaphor_models import Detector
from metaphor_models.inference.bundled import DETECTORS, DOMAIN_MODELS
from metaphor_models.training.recipe import read_recipe

RECIPES = Path(__file__).parents[2] / "models" / "recipes"
DIRECTORIES = [*DETECTORS.values(), *DOMAIN_MODELS.values()]


@pytest.fixture(scope="module")
def bundled():
    return Detector.from_pretrained(device="cpu")


def test_base_loads_silently_and_maps_a_metaphor(bundled, capfd):
    political, literal, culinary = Detector.from_pretrained().predict(
        [
            "Taxes are crushing the middle class.",
            "She is crushing the garlic with a knife.",
            "The garlic attacks the other flavours in this soup.",
        ]
    )
    (crushing,) = [metaphor for metaphor in political if metaphor.word == "crushing"]
    assert (crushing.target, crushing.source) == ("Taxation", "Physical Harm")
    assert crushing.target_group == "Economy"
    assert literal == []
    assert "Taxation" not in {metaphor.target for metaphor in culinary}
    assert capfd.readouterr() == ("", "")


def test_topic_has_offsets_into_its_text_and_names_the_target(bundled):
    text = "It rained. Last spring the Canadian republic was sailing into a storm."
    (sailing,) = (word for word in bundled.predict([text])[0] if word.word == "sailing")
    assert text[sailing.topic.start : sailing.topic.end] == sailing.topic.word == "republic"
    assert sailing.target == bundled.domains(text, sailing.start, sailing.end).target == "Nation"


def test_topic_is_never_punctuation_or_the_word_itself(bundled):
    (words,) = bundled.predict(["Grief -- , ; devoured ( ! ) him — whole"], threshold=0)
    topics = [(word.word, word.topic.word) for word in words if word.topic]
    assert ("devoured", "Grief") in topics
    assert all(topic.isalpha() and topic != word for word, topic in topics)


def test_no_target_only_restates_the_word(bundled):
    text = "We will defend freedom in every court."
    targets = dict(bundled.domains(text, 15, 22).targets)
    assert len(targets) == 3
    assert "Freedom" not in targets


def test_min_novelty_keeps_exactly_the_words_that_reach_it(bundled):
    text = "Her grief curdled as prices went up."
    (words,) = bundled.predict([text], threshold=0)
    novelty = {word.word: word.novelty for word in words}
    assert novelty["curdled"] > novelty["went"]
    (novel,) = bundled.predict([text], threshold=0, min_novelty=novelty["curdled"])
    expected = [word.word for word in words if word.novelty >= novelty["curdled"]]
    assert [word.word for word in novel] == expected


@pytest.mark.parametrize("directory", DIRECTORIES, ids=lambda directory: directory.name)
def test_directory_has_its_recipe_scores_and_notice(directory):
    name = {"tagger": "tagger-base", "melbert": "melbert-plain"}.get(directory.name, directory.name)
    recipe, stored = read_recipe(RECIPES / f"{name}.yaml"), read_recipe(directory / "recipe.yaml")
    assert recipe == stored.model_copy(update={"training": recipe.training and stored.training})
    trained_on = json.loads((directory / "scores.json").read_bytes())["trained_on"]
    assert trained_on in (directory / "README.md").read_text("utf-8")
    assert "non-commercial" in (directory / "NOTICE").read_text("utf-8")


def test_every_recipe_is_valid():
    assert {read_recipe(path).version for path in RECIPES.glob("*.yaml")} == {1}
