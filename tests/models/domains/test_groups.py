import pytest

from metaphor_models.domains.groups import get_canonical_label, get_group, infer_group, list_groups
from metaphor_models.domains.inventory import load_inventory


@pytest.mark.parametrize("role", ["source", "target"])
def test_every_inventory_label_is_in_the_group_of_its_canonical_label(role):
    labels = load_inventory()[role]
    assert {get_group(role, label) for label in labels} == set(list_groups(role))
    assert 18 <= len(list_groups(role)) <= 24
    for label in labels:
        canonical_label = get_canonical_label(role, label)
        assert canonical_label in labels
        assert get_canonical_label(role, canonical_label) == canonical_label
        assert get_group(role, canonical_label) == get_group(role, label)


@pytest.mark.parametrize(
    ("role", "label", "expected_label", "expected_group"),
    [
        ("target", "Taxes", "Taxation", "Economy"),
        ("target", "taxes", "Taxation", "Economy"),
        ("target", "Money", "Money", "Economy"),
        ("source", "Money", "Money", "Commerce"),
        ("source", "Pathway", "Journey", "Journey"),
        ("source", "Forward Movement", "Forward Movement", "Journey"),
        ("source", "Struggle/War", "Struggle/War", "War and Violence"),
        ("source", "Journey/Pathway", "Journey", "Journey"),
        ("source", "A God/Enslavement/Servant", "A God/Enslavement/Servant", "Law and Authority"),
        ("source", "Game/War", "Game/War", "Games and Sport"),
        ("source", "war/knitting", "war/knitting", None),
        ("target", "Brexit", "Brexit", None),
        ("target", "", "", None),
    ],
)
def test_canonical_label_and_group(role, label, expected_label, expected_group):
    assert get_canonical_label(role, label) == expected_label
    assert get_group(role, label) == expected_group


def test_inferred_group_has_the_highest_total_probability():
    guesses = [("Politics", 0.3), ("Money", 0.25), ("Taxes", 0.25), ("none", 0.2)]
    assert infer_group("target", guesses, threshold=0.5) == ("Economy", 0.5)
    assert infer_group("target", guesses, threshold=0.6) is None
