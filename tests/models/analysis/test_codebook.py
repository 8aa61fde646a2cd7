import pytest

from metaphor_models import load_tags
from metaphor_models.analysis.values import get_field_values
from metaphor_tasks.errors import MetaphorError

HEADER = "lemma,topic,source,action,value,note"
TEXT = "America [attacked] and [wrestles]. The nation [marches], [drowning] [in] debt."


@pytest.fixture
def count_with_codebook(write_tags, tmp_path):
    def count_with_codebook(rules, by="source", output_format="jsonl", header=HEADER):
        (codebook := tmp_path / "codes.csv").write_text(f"{header}\n{rules}")
        tags = load_tags(write_tags([("a", TEXT)], output_format), codebook=codebook)
        return get_field_values(tags.metaphors, by).value_counts().to_dict()

    return count_with_codebook


@pytest.mark.parametrize("output_format", ["jsonl", "review"])
def test_words_are_left_out_relabelled_and_merged(count_with_codebook, caplog, output_format):
    rules = "in; dr*,,,exclude\nMarch,,,set source,Struggle\n,,struggle,Set Source,War,they overlap"
    assert count_with_codebook(rules, output_format=output_format) == {"War": 3}
    assert count_with_codebook(",America,,set topic,nation", "topic", output_format) == {
        "nation": 5
    }
    assert not caplog.text


def test_the_least_confidence_spares_only_the_researchers_own_labels(count_with_codebook):
    rules = 'march,,,set source,Road\n,,Struggle,set source,War\n,,,min confidence,"0,95"'
    assert count_with_codebook(rules) == {"Road": 1, "(unknown)": 4}
    assert count_with_codebook(",,,min confidence,0.85", "target") == {"(unknown)": 5}
    assert count_with_codebook(",,Water,min confidence,0.95")["(unknown)"] == 2


def test_a_rule_that_does_nothing_is_named(count_with_codebook, caplog):
    count_with_codebook(",,Strugle,set source,War\n,,,min confidence,0.9", output_format="review")
    assert "No metaphor has the source `Strugle`. Did you mean `Struggle`?" in caplog.text
    assert "line 2: no metaphor matches this rule" in caplog.text
    assert "line 3: no metaphor matches this rule, or has a confidence" in caplog.text


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("in,,,drop", "line 2: `action` must be exclude, set lemma"),
        (",,,exclude", "needs a condition"),
        ("in,,,set source", "give the new label"),
        (",,,min confidence,70", "from 0 to 1"),
        ("", "no rules"),
    ],
)
def test_a_bad_rule_is_explained(count_with_codebook, rules, message):
    with pytest.raises(MetaphorError, match=message):
        count_with_codebook(rules)


@pytest.mark.parametrize("column", ["lemmas", "party", "word class"])
def test_an_unknown_column_does_not_widen_a_rule(count_with_codebook, column):
    with pytest.raises(MetaphorError, match=f"the column `{column}` is not a condition"):
        count_with_codebook("attack,War,exclude", header=f"{column},source,action")


@pytest.mark.parametrize(
    ("column", "value", "remaining_count"),
    [
        ("document", "b", 5),
        ("document", "a", 0),
        ("source domain", "War", 4),
        ("Part of speech", "ADP", 4),
        ("source group", "War and Violence", 3),
    ],
)
def test_every_condition_applies(count_with_codebook, column, value, remaining_count):
    counts = count_with_codebook(f"*,{value},exclude", header=f"lemma,{column},action")
    assert sum(counts.values()) == remaining_count


def test_a_new_label_changes_the_group(count_with_codebook):
    rules = "march,,,set source,War\nwrestle,,,set source,Dance\n"
    rules += ",,War,set source,Battle\ndrown,,,set source_group,Sea"
    counts = count_with_codebook(rules, "source_group")
    assert counts == {"War and Violence": 2, "Sea": 1, "(unknown)": 2}
