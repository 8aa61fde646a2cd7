import csv
import io
import json
from collections import Counter

import pytest
import torch
import yaml
from typer.testing import CliRunner

from metaphor_models import Detector
from metaphor_models.cli import app
from metaphor_models.corpora import domain_labels
from metaphor_models.evaluation.domains import compute_accuracies
from metaphor_models.modeling.melbert import MelbertModel, load_with_tokenizer
from metaphor_models.modeling.metamapper import DomainBranch, MetaMapper
from metaphor_models.training.domain_split import DomainSplit, load_domain_split
from metaphor_models.training.metamapper import MetaMapperJob
from metaphor_models.training.recipe import DomainDataSection, GeneralDomainsRecipe, read_recipe
from metaphor_models.training.run import train
from metaphor_tasks.errors import MetaphorError


@pytest.fixture(scope="module")
def mapper(trained, trained_domains):
    return Detector.from_pretrained(trained, domains=trained_domains, device="cpu")


def test_user_labels_are_learned_and_none_is_never_predicted(mapper):
    (book,), (letter,) = mapper.predict(["Cy devoured the book.", "Cy devoured the letter."])
    assert (book.source, book.target) == ("Food", "Prose")
    assert (letter.source, letter.target) == ("Food", None)
    assert [guess.label for guess in book.targets] == ["Prose", "Verse"]
    assert book.targets[0].confidence > 0.5 > letter.targets[0].confidence
    assert letter.mapping().startswith("? is FOOD (")


def test_a_word_gets_the_same_domains_alone_as_in_a_batch(mapper):
    text = "Bob read the novel.  Ann devoured the poem."
    start = text.index("devoured")
    alone = mapper.domains(text, start, start + 8)
    (actual,) = mapper.predict(["Di devoured " + "a b c " * 90, text])[1]
    assert (alone.source, alone.target) == (actual.source, actual.target) == ("Food", "Verse")
    assert alone.targets[0].confidence == pytest.approx(actual.targets[0].confidence, abs=1e-4)


@pytest.mark.parametrize("span", [(3, 4), (5, 5), (-2, 3), (0, 99)])
def test_offsets_without_word_are_rejected(mapper, span):
    with pytest.raises(MetaphorError, match="no word"):
        mapper.domains("Ann devoured it.", *span)


def test_domain_model_is_skipped_without_metaphors_or_when_disabled(mapper, detector, monkeypatch):
    monkeypatch.setattr(
        mapper.mapper, "predict_probabilities", lambda *_: pytest.fail("ran the domain model")
    )
    assert mapper.predict(["Ann read the book."]) == [[]]
    (actual,) = detector.predict(["Ann devoured the book."])[0]
    assert (actual.source, actual.target, actual.sources) == (None, None, ())
    with pytest.raises(MetaphorError, match="domains=False"):
        detector.domains("Ann devoured it.", 4, 12)


def test_every_output_format_has_the_domains(trained, trained_domains):
    def run_tag(output_format):
        models = ["--model", str(trained), "--domain-model", str(trained_domains)]
        arguments = ["tag", *models, "--format", output_format, "Ed devoured the poem."]
        return CliRunner().invoke(app, arguments).stdout

    (metaphor,) = json.loads(run_tag("jsonl"))["metaphors"]
    assert metaphor["targets"][0] == {"label": "Verse", "confidence": metaphor["target_confidence"]}
    (row,) = csv.DictReader(io.StringIO(run_tag("csv")))
    assert (row["source"], row["target"]) == ("Food", "Verse")
    assert row["targets"].startswith(f"Verse {row['target_confidence']}; Prose ")
    assert "\n  devoured: VERSE (" in run_tag("text")


def test_wrong_model_kind_raises_error(trained, trained_domains):
    with pytest.raises(MetaphorError, match="is a domain model, and a detector is needed"):
        Detector.from_pretrained(trained_domains, domains=False)
    with pytest.raises(MetaphorError, match="is a detector, and a domain model is needed"):
        Detector.from_pretrained(trained, domains=trained)


def test_evaluate_scores_a_domain_model_on_a_file(trained_domains, domains_csv, tmp_path):
    (upper_case_path := tmp_path / "in.csv").write_text(
        domains_csv.read_text().replace("Food", "FOOD")
    )
    arguments = [
        "evaluate",
        "--model",
        str(trained_domains),
        "--on",
        str(upper_case_path),
        "--json",
    ]
    rows = json.loads(CliRunner().invoke(app, arguments).stdout)["estimates"]
    scores = {row["measure"]: (row["items"], row["value"]) for row in rows}
    assert scores["Source: exact match"] == (96, 100)
    assert scores["Target: exact match"] == (72, 100)
    assert scores["Target: none where there is none"] == (24, 100)


def test_training_on_sources_only(write_domains_recipe, domains_csv, trained, tmp_path):
    path = tmp_path / "sources.csv"
    path.write_text(domains_csv.read_text().replace("target", "notes", 1))
    train(read_recipe(write_domains_recipe(path)), tmp_path / "model")
    detector = Detector.from_pretrained(trained, domains=tmp_path / "model")
    actual = detector.domains("Ann bought the poem.", 4, 10)
    assert (actual.sources[0].label, actual.target, actual.targets) == ("Trade", None, ())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Ann ate it.,ate,,", "line 2: no domain"),
        ("Ann ate it.,drank,Food,", "line 2: 'drank' is not a whole word"),
        ("Ann ate it.,ate,Food,\nBob ate it.,ate,food,", "two or more `source` labels"),
    ],
)
def test_invalid_labels_raise_error(write_domains_recipe, tmp_path, rows, message):
    (tmp_path / "bad.csv").write_text(f"sentence,word,source,target\n{rows}\n")
    with pytest.raises(MetaphorError, match=message):
        train(read_recipe(write_domains_recipe(tmp_path / "bad.csv")), tmp_path / "model")


def test_every_label_has_a_training_example(tmp_path):
    rows = [f"Ann ate {n}.,ate,{'Food' if n % 2 else f'Rare {n}'}" for n in range(40)]
    (tmp_path / "in.csv").write_text("\n".join(["sentence,word,source", *rows]))
    section = DomainDataSection(train=str(tmp_path / "in.csv"), dev_fraction=0.5)
    split = load_domain_split(section, None, extended=True)
    assert len(split.domains["source"]) == 21
    assert {item.labels["source"] for item in split.dev} == {"Food"}


def test_existing_model_is_not_overwritten(trained):
    before = (trained / "config.json").read_bytes()
    recipe = GeneralDomainsRecipe(version=1, kind="general-domains")
    split = DomainSplit("empty", [], [], {}, 0, [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("metaphor_models.training.run.load_general_split", lambda _: split)
        with pytest.raises(MetaphorError, match="is not empty"):
            train(recipe, trained)
    assert (trained / "config.json").read_bytes() == before


def test_accuracies_match_worked_example():
    scores = compute_accuracies(["A/B", "A", "C", "C"], [["B", "C", "A/B"], ["A"], ["C"], []])
    assert {name: score.value for name, score in scores.items()} == pytest.approx(
        {"exact match": 50, "any of gold": 75, "top 3": 75, "macro F1": 100 * (1 + 2 / 3) / 4}
    )


@pytest.fixture
def metamapper_recipe(trained, domains_csv, tmp_path):
    recipe = {
        "version": 1,
        "kind": "metamapper",
        "model": {"detector": str(trained)},
        "data": {"train": str(domains_csv)},
        "training": {"epochs": 8, "learning_rate": 0.02, "batch_tokens": 64},
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    return read_recipe(tmp_path / "recipe.yaml")


def test_metamappers_branches_start_from_the_detector(trained):
    detector, _ = load_with_tokenizer(MelbertModel, trained)
    branch = DomainBranch.from_detector(detector, {"source": ["a", "b"], "target": ["c"]})
    branch_state, detector_state = branch.state_dict(), detector.state_dict()
    differing = {
        name for name in branch_state if not torch.equal(branch_state[name], detector_state[name])
    }
    assert differing == {"heads.classifier.weight", "heads.classifier.bias"}


def test_metamappers_loss_weighs_domains_on_true_metaphors_only(metamapper_recipe):
    job = MetaMapperJob(metamapper_recipe, None)
    model, batch = job.model.eval(), job.batches[0]
    assert isinstance(model, MetaMapper)
    inputs = {name: tensor for name, tensor in batch.items() if not name.endswith("labels")}
    logits, metaphors = (
        model.domains.split_by_role(model.domains(**inputs).logits),
        batch["labels"] == 1,
    )
    source, target = (
        torch.nn.functional.cross_entropy(
            logits[role][metaphors], batch[f"{role}_labels"][metaphors]
        )
        for role in ("source", "target")
    )
    detection = model.detection(**inputs, labels=batch["labels"]).loss
    torch.testing.assert_close(model(**batch)["loss"], detection + 100 * target + 100 * source)


@pytest.mark.slow
@pytest.mark.usefixtures("either_cpu")
def test_metamapper_saves_one_directory_per_branch(metamapper_recipe, tmp_path):
    train(metamapper_recipe, tmp_path / "both")
    detector = Detector.from_pretrained(
        tmp_path / "both/detection", domains=tmp_path / "both/domains"
    )
    (actual,) = detector.predict(["Flo bought the book."])[0]
    assert (actual.word, actual.sources[0].label) == ("bought", "Trade")
    assert "then domains.csv" in (tmp_path / "both/domains/README.md").read_text("utf-8")


def test_fp32_applies_to_both_metamapper_branches(metamapper_recipe, tmp_path, precisions):
    metamapper_recipe.training.epochs = 1
    train(metamapper_recipe, tmp_path / "both", fp32=True)
    assert precisions == {torch.float32}


def test_no_off_topic_subject_is_in_two_parts():
    with domain_labels._OPINIONS.open(encoding="utf-8") as file:
        pairs = {(row["subject"], row["split"]) for row in csv.DictReader(file, delimiter="\t")}
    assert set(Counter(subject for subject, _ in pairs).values()) == {1}
    assert len(domain_labels.load_off_topic_opinions("test")) == 80


def test_gordon_splits_have_published_sizes(public_data):
    parts = {
        part: domain_labels.load_gordon_phrases(part, public_data)
        for part in ("train", "dev", "test")
    }
    assert [len(items) + missing_count for items, missing_count in parts.values()] == [
        1000,
        128,
        301,
    ]
    train = parts["train"][0]
    assert max(len(item.phrase.words) for item in train) < 200
    sources = {item.labels["source"] for item in train}
    sources |= {concept for label in sources for concept in label.split("/")}
    assert {item.labels["source"] for item in domain_labels.load_source_lexicon(train)} <= sources
