from metaphor_tasks.data.corpora.tagger_evaluation import load_mohx
from metaphor_tasks.data.corpora.vua import (
    load_vua18,
    load_vua20,
    load_vua20_targets,
    load_vua20_test_pos,
)


def test_vua18_has_a_label_and_a_tag_per_token(public_data):
    rows = load_vua18("val", public_data)
    assert (len(rows), sum(len(row["words"]) for row in rows)) == (1550, 38628)
    assert all(len(row["words"]) == len(row["labels"]) == len(row["pos"]) for row in rows)


def test_vua20_marks_become_labels_and_the_unannotated_stretch_is_flagged(public_data):
    rows = load_vua20("train", public_data)
    unannotated = [row for row in rows if not row["annotated"]]
    assert len(rows) == 12109
    assert not any("M_" in word for row in rows for word in row["words"])
    assert {row["text_id"] for row in unannotated} == {"b1g-fragment02"}
    assert sum(any(row["labels"]) for row in unannotated) < len(unannotated) / 100


def test_vua20_targets_agree_with_the_marks_and_have_tags(public_data):
    labels = {row["id"]: row["labels"] for row in load_vua20("test", public_data)}
    tags = load_vua20_test_pos(public_data)
    for words, expected in (("all_pos", (22196, 3982)), ("verb", (5873, 1761))):
        targets = load_vua20_targets("test", words, public_data)
        actual = [
            (key, index, label)
            for key, held_out in targets.items()
            for index, label in held_out.items()
        ]
        assert (len(actual), sum(label for _, _, label in actual)) == expected
        assert all(
            labels[key][index] == label and index in tags[key] for key, index, label in actual
        )


def test_mohx_points_at_a_word_of_each_sentence(public_data):
    rows = load_mohx(public_data)
    assert len(rows) == 647
    assert all(row["words"][row["position"]].isalpha() for row in rows)
    assert {row["label"] for row in rows} == {0, 1}
