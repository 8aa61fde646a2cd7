import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from metaphor_models import Detector, Domains, Options
from metaphor_models.cli import app
from metaphor_models.corpora.domain_labels import read_domains
from metaphor_models.domains.features import Lexicon, extract_cues
from metaphor_models.domains.groups import get_group
from metaphor_models.domains.linear_mapper import load_mapper
from metaphor_models.domains.mapper import RoleDecoder, calibrate_probabilities
from metaphor_models.domains.phrase import Guess, Phrase
from metaphor_models.inference.bundled import (
    DETECTORS,
    DOMAIN_MODELS,
    resolve_detector,
    resolve_domain_model,
)
from metaphor_models.training.domain_calibration import find_threshold, select_reliable_words
from metaphor_models.training.domain_split import DomainSplit
from metaphor_models.training.recipe import GeneralDomainsRecipe
from metaphor_models.training.run import train
from metaphor_tasks.errors import MetaphorError

LISTS = {
    "source": {"Food": "devour gobble", "Game": "lose bet"},
    "usual": {"Verse": "gobble"},
    "target": {"Verse": "poem", "Prose": "book novel"},
}


def build_phrase(sentence, word):
    words = tuple(sentence.split())
    return Phrase(words, words.index(word), words.index(word) + 1)


@pytest.fixture(scope="module")
def general_model(encoders, domains_csv, tmp_path_factory):
    """The directory of a general model trained on `domains_csv`."""
    texts = list(read_domains(domains_csv).values())
    labels = {"source": ["Food", "Sight", "Trade", "Game"], "target": ["Prose", "Verse"]}
    descriptions = {role: dict.fromkeys(names, "a b") for role, names in labels.items()}
    domains = {role: [*names, "none"] for role, names in labels.items()}
    split = DomainSplit(
        "toys", [*texts[0], *texts[1], *texts[2]], texts[3], domains, 0, [], LISTS, descriptions, 16
    )
    recipe = GeneralDomainsRecipe(
        version=1,
        kind="general-domains",
        model={"base_model": str(encoders["bert"])},
    )
    directory = tmp_path_factory.mktemp("general")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("metaphor_models.training.run.load_general_split", lambda _: split)
        train(recipe, directory, fp32=True)
    return directory


@pytest.fixture(scope="module")
def predict_domains():
    detector = Detector.from_pretrained(device="cpu")
    return lambda phrases: detector.mapper.predict_domains(*detector.predict_phrases(phrases))


def test_model_predicts_trained_words_and_listed_words(general_model):
    inputs = [("Ed bought the poem .", "bought"), ("Ed gobbled the letter .", "gobbled")]
    bought, gobbled = load_mapper(general_model, "cpu", {}).predict_domains(
        [build_phrase(*item) for item in inputs], {}
    )
    assert (bought.source, bought.target) == ("Trade", "Verse")
    assert gobbled.sources[0].label == "Food"
    assert "General domain model" in (general_model / "README.md").read_text("utf-8")


def test_missing_target_is_printed_as_unsure(general_model, trained):
    arguments = [
        "tag",
        "--model",
        str(trained),
        "--domain-model",
        str(general_model),
        "Cy devoured the letter.",
    ]
    assert ", target unsure\n" in CliRunner().invoke(app, arguments).stdout
    (actual,) = json.loads(CliRunner().invoke(app, [*arguments, "--format", "jsonl"]).stdout)[
        "metaphors"
    ]
    assert (actual["source"], actual["target"], actual["target_confidence"]) == ("Food", None, None)


def test_describe_names_unsure_roles():
    guesses = {"sources": (Guess("War", 0.8),), "targets": (Guess("Love", 0.7),)}
    assert Domains(source="War", target="Love", **guesses).describe() == "LOVE (0.70) is WAR (0.80)"
    assert Domains(target="Love", **guesses).describe() == "target LOVE (0.70), source unsure"
    assert Domains(**guesses).describe() == "domains unsure"


def test_group_confidence_sums_its_labels_and_never_contradicts_the_label():
    decoder = RoleDecoder("target", ["Taxation", "Money", "Love", "none"])
    probabilities = np.array([[0.3, 0.3, 0.4, 0], [0.2, 0.2, 0.55, 0.05], [0.2, 0.2, 0, 0.6]])
    decoded = decoder.decode(probabilities, [build_phrase("It grew", "grew")] * 3)
    assert [(d["target"], d["target_group"], d["target_group_confidence"]) for d in decoded] == [
        (None, "Economy", pytest.approx(0.6)),
        ("Love", get_group("target", "Love"), pytest.approx(0.55)),
        (None, None, pytest.approx(0.4)),
    ]


def test_signature_hashes_user_label_content(tmp_path):
    lines = []
    for content in ("War\n", "War\r\n\r\n", "War: armies\n"):
        (tmp_path / "labels.txt").write_text(content, newline="")
        lines.append(str(Options(sources=tmp_path / "labels.txt")))
    assert lines[0] == lines[1] != lines[2]


def test_user_labels_require_general_model():
    with pytest.raises(MetaphorError, match="`gordon` knows only the labels that it was trained"):
        Detector.from_pretrained(domains="gordon", sources=["War"])


@pytest.mark.parametrize(
    ("resolve", "name"), [(resolve_domain_model, "gordon"), (resolve_detector, "melbert")]
)
def test_only_a_local_model_overrides_a_bundled_name(resolve, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    assert resolve(name) == (DOMAIN_MODELS | DETECTORS)[name]
    (tmp_path / name / "config.json").touch()
    assert resolve(name) == name


@pytest.mark.parametrize("removed", ["lemmas", "a cue"])
def test_corrupt_model_raises_error(general_model, tmp_path, removed):
    path = shutil.copytree(general_model, tmp_path / "copy") / "config.json"
    config = json.loads(path.read_bytes())
    _ = config.pop("lemmas") if removed == "lemmas" else config["cues"]["target"].pop()
    path.write_text(json.dumps(config))
    with pytest.raises(MetaphorError, match=r"Could not load .*config\.json"):
        load_mapper(path.parent, "cpu", {})


def test_lexicon_matches_inflections_and_compound_parts():
    lexicon = Lexicon(LISTS, lambda word: word.replace("lost", "lose"))
    words = ["lost", "bet-devour", "unlost", "read"]
    actual = [lexicon.find_labels("source", word) for word in words]
    assert actual == [["Game"], ["Game", "Food"], ["Game"], []]


def test_cue_weight_decays_with_distance():
    actual = extract_cues(
        build_phrase("The book says that the poem gobbles it", "gobbles"), Lexicon(LISTS, str)
    )
    assert actual["target:Verse"] == 1 > actual["target:Prose"] > 0


def test_threshold_is_lowest_that_reaches_precision():
    confidence, is_correct = np.array([0.2, 0.55, 0.6, 0.7, 0.9]), np.array([1, 0, 0, 1, 1], bool)
    many = np.repeat(confidence, 100), np.repeat(is_correct, 100)
    assert [find_threshold(*many, item) for item in (0.4, 0.6, 0.9)] == [0.5, 0.56, 0.61]


def test_small_sample_does_not_lower_threshold():
    assert find_threshold(np.array([0.6, 0.7, 0.8]), np.ones(3, bool), 0.7) == 0.81


def test_function_word_requires_enough_correct_answers():
    words = ["in"] * 5 + ["at"] * 5 + ["on"] * 4
    is_correct = np.array([1, 1, 1, 1, 0] + [1, 1, 1, 0, 0] + [1] * 4, bool)
    assert select_reliable_words(words, is_correct, 0.7) == ["in"]


def test_calibration_is_monotonic_and_bounded():
    probabilities = np.sort([0, 1, *np.random.default_rng(0).random(200)]).astype(np.float32)
    confidences = calibrate_probabilities(probabilities, [0.4, 0.3])
    assert (np.diff(confidences) >= 0).all()
    assert 0 < confidences[0] < confidences[-1] < 1
    assert calibrate_probabilities(probabilities, [1, 0]) == pytest.approx(probabilities, abs=1e-5)


def test_the_bundled_model_names_everyday_domains(predict_domains):
    inputs = [
        ("Her fury boiled over at the meeting .", "boiled"),
        ("We squandered the whole afternoon .", "squandered"),
        ("The film 's plot limps to its end .", "limps"),
    ]
    actual = predict_domains([build_phrase(*item) for item in inputs])
    assert [item.target for item in actual] == ["Anger", "Time", "Story"]
    assert actual[1].sources[0].label in ("Resource", "Money")


def test_unlisted_function_word_gets_no_domain(predict_domains):
    inputs = [build_phrase("She was pleased with that idea .", word) for word in ("with", "that")]
    for actual in predict_domains(inputs):
        assert (actual.source, actual.target) == (None, None)
        assert [guess.confidence for guess in actual.sources + actual.targets] == [0] * 6


def test_domains_are_independent_of_batch(predict_domains):
    inputs = build_phrase("His hopes crumbled .", "crumbled")
    others = [
        build_phrase("a b " * 200 + "grew \ud800", "grew"),
        build_phrase("His hopes crumbled .", "hopes"),
    ]
    (alone,), (*_, batched) = predict_domains([inputs]), predict_domains([*others, inputs])
    assert len(alone.targets) == 3
    assert dict(batched.targets) == pytest.approx(dict(alone.targets), abs=1e-4)


def test_user_labels_replace_one_role_and_may_all_be_rejected(trained):
    user_labels = {"Seafaring": "ships, sails and anchors", "Gardening": "", "Boxing": ""}
    detector = Detector.from_pretrained(trained, device="cpu", sources=user_labels)
    text = "Her anger capsized the plan, sprouted again and glittered."
    capsized, sprouted, glittered = (
        detector.domains(text, text.index(word), text.index(word) + len(word))
        for word in ("capsized", "sprouted", "glittered")
    )
    assert (capsized.sources[0].label, sprouted.sources[0].label) == ("Seafaring", "Gardening")
    assert glittered.source is None
    assert {label for label, _ in glittered.sources} == user_labels.keys()
    assert capsized.targets[0].label not in user_labels
