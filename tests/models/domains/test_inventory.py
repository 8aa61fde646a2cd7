import csv
import io
import json
import random

import pytest
from typer.testing import CliRunner

from metaphor_models.cli import app
from metaphor_models.corpora.model_labelled import (
    EXAMPLES,
    FUNCTION_WORD_LABELS,
    REVIEW_LABELS,
    VUA_LABELS,
    load_word_lists,
)
from metaphor_models.domains.groups import get_canonical_label
from metaphor_models.domains.inventory import MAX_LABELS, load_inventory, parse_user_labels
from metaphor_models.domains.phrase import ROLES
from metaphor_models.inference.bundled import DOMAIN_MODELS
from metaphor_tasks.errors import MetaphorError

EXPECTED_LABELS = {"Sailing": "ships, anchors", "War": ""}


def load_stored_labels(name):
    return json.loads((DOMAIN_MODELS[name] / "config.json").read_bytes())["domains"]


def run_domains_command(*arguments):
    return CliRunner().invoke(app, ["domains", *arguments], catch_exceptions=False).stdout


@pytest.mark.parametrize("role", ROLES)
def test_the_inventory_has_gordons_concepts_and_is_the_default_models(role):
    described = load_inventory()[role]
    concepts = {
        concept for label in load_stored_labels("gordon")[role] for concept in label.split("/")
    }
    assert concepts - {"none"} < described.keys()
    assert all(described.values())
    assert load_stored_labels("general")[role] == [*described, "none"]


def test_every_label_of_the_training_data_is_in_the_inventory():
    inventory = load_inventory()
    for path in (EXAMPLES, VUA_LABELS, REVIEW_LABELS, FUNCTION_WORD_LABELS):
        rows = list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t"))
        for role in ROLES:
            assert {label for row in rows for label in row[role].split("/")} <= {
                *inventory[role],
                "none",
            }
    for name, by_label in load_word_lists().items():
        assert by_label.keys() <= inventory["source" if name == "source" else "target"].keys()


@pytest.mark.parametrize(
    ("value", "labels"),
    [
        ("War,Journey", {"War": "", "Journey": ""}),
        (" War ,  Body of  Water, war,", {"War": "", "Body of Water": ""}),
        ("Sailing: ships, anchors; War", EXPECTED_LABELS),
        ("Sailing: ships, anchors\nWar\n", EXPECTED_LABELS),
        ("Struggle/War", {"Struggle/War": ""}),
        (["Hearth, home", "War"], {"Hearth, home": "", "War": ""}),
        ({"Sailing": "ships, anchors", "War": None}, EXPECTED_LABELS),
    ],
)
def test_labels_are_parsed_from_strings_and_collections(value, labels):
    assert parse_user_labels("source", value) == labels


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffSailing: ships, anchors\r\n\r\nWar"),
        ("a.txt", "1. Sailing\tships, anchors\n- War\n"),
        ("a.txt", "label\tdescription\nSailing\tships, anchors\nWar\t\n"),
        ("a.txt", "role\tlabel\tdescription\nsource\tSailing\tships, anchors\nsource\tWar\t\n"),
        ("a.csv", "Label;Definition\nSailing;ships, anchors\nWar;NA\n"),
        ("a.csv", 'role,label,description\nSource,Sailing,"ships, anchors"\n,War,\ntarget,Love,\n'),
        ("a.jsonl", '{"label": "Sailing", "description": "ships, anchors"}\n{"label": "War"}\n'),
    ],
)
def test_labels_are_read_from_a_file(tmp_path, name, content):
    (path := tmp_path / name).write_text(content, "utf-8", newline="")
    assert (
        parse_user_labels("source", path)
        == parse_user_labels("source", str(path))
        == EXPECTED_LABELS
    )


def test_label_file_may_have_any_name(tmp_path):
    for name in ("labels", "war, sea.md"):
        (path := tmp_path / name).write_text("War\n")
        assert parse_user_labels("source", str(path)) == {"War": ""}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("", "no source labels"),
        ([], "no source labels"),
        ("missing.csv", "missing.csv: No such file"),
        ("my/labels.md", "my/labels.md: No such file"),
        ("./labels", "labels: No such file"),
        ("War: fights, Journey: trips", "cannot tell the labels"),
        ("War, Journey: trips", "cannot tell the labels"),
        ("War: fights; war: armies", "given twice"),
        (": ships", "has no name"),
        ("War, None", "left unsure"),
        (["x" * 81], "too long"),
        ([f"L{number}" for number in range(MAX_LABELS + 1)], "over 1,000 labels"),
    ],
)
def test_invalid_labels_raise_error(value, message):
    with pytest.raises(MetaphorError, match=message):
        parse_user_labels("source", value)


def test_invalid_row_error_gives_line_number(tmp_path):
    (path := tmp_path / "a.csv").write_text("role,label\nsource,War\nvehicle,Sea\n")
    with pytest.raises(MetaphorError, match="line 3: `role` must be source or target"):
        parse_user_labels("source", path)


def test_ambiguous_line_is_rejected(tmp_path):
    (path := tmp_path / "a.txt").write_text("Sea\nWar, Journey\n")
    with pytest.raises(MetaphorError, match="line 2: `War, Journey` could be one label or several"):
        parse_user_labels("source", path)


def test_random_string_parses_or_raises_metaphor_error():
    generator = random.Random(0)
    parsed_count = 0
    for _ in range(500):
        typed = "".join(generator.choices("ab é,;:\n./\0", k=generator.randrange(12)))
        try:
            labels = parse_user_labels("target", typed)
        except MetaphorError:
            continue
        assert labels
        assert parse_user_labels("target", labels) == labels
        parsed_count += 1
    assert 50 < parsed_count < 450


def test_listed_csv_round_trips(tmp_path):
    (path := tmp_path / "all.csv").write_text(run_domains_command("--format", "csv"), "utf-8")
    for role, labels in load_inventory().items():
        canonical = {get_canonical_label(role, label) for label in labels}
        assert parse_user_labels(role, path) == {label: labels[label] for label in canonical}


def test_the_command_lists_a_models_labels_or_the_users():
    assert "Armies, weapons and battles" in run_domains_command()
    assert " Economy:\n" in run_domains_command()
    assert "  Struggle/War\n" in run_domains_command("--domain-model", "gordon")
    assert run_domains_command("--sources", "Sea: waves").startswith(
        "Sources (1)\n  Sea  waves\nTargets ("
    )
    rows = list(
        csv.reader(io.StringIO(run_domains_command("--format", "csv", "--sources", "=SUM(A1)")))
    )
    assert rows[1] == ["source", "'=SUM(A1)", "", ""]
