"""The Python interface, and the fields that are derived at load."""

import json
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from metaphor_models import load_tags
from metaphor_models.analysis.concordance import build_concordance
from metaphor_models.analysis.training_labels import read_domain_labels, read_word_labels
from metaphor_models.analysis.validation import draw_sample
from metaphor_tasks.errors import MetaphorError


@pytest.mark.parametrize("output_format", ["csv", "review"])
def test_every_format_gives_the_same_tables(speech_files, output_format):
    expected, actual = (load_tags(speech_files[name]) for name in ("jsonl", output_format))
    columns = actual.metaphors.dropna(axis=1, how="all").columns
    assert {"word", "start", "score", "source_group", "sentence_start"} <= {*columns}
    assert_frame_equal(
        actual.metaphors[columns].reset_index(drop=True), expected.metaphors[columns]
    )
    assert_frame_equal(
        *(tags.documents.drop(columns=["text", "file"]) for tags in (actual, expected))
    )


def test_the_tables_join_by_document_number(speeches):
    tags = load_tags(speeches)
    joined = tags.metaphors.merge(tags.documents)
    assert joined.groupby("Party").size().to_dict() == {"Blue": 3, "Red": 4}
    assert list(tags.documents.words) == [11, 4, 6, 4]
    assert list(joined.loc[0, ["word", "start", "end", "source_group", "input_source"]]) == [
        *("attacked", 5, 13, "War and Violence", "TV")
    ]


def test_results_are_dataframes(speeches):
    tags = load_tags(speeches).select(pos="VERB", where={"party": ["Red", "Blue"]})
    counts = tags.count_by("target_group").set_index("target_group")
    assert counts.loc["Economy", ["metaphors", "per_1000_words"]].tolist() == [1, 40]
    assert tags.cross_tabulate("party", "source").loc["Blue"].to_dict() == {"War": 100, "Water": 0}
    tests = tags.compare_groups("party", "lemma", min_count=2).set_index("lemma")
    assert tests.p.notna().to_dict() == {"attack": True, "drown": False}
    assert [label.get_text() for label in tags.plot("lemma").axes[0].get_yticklabels()] == [
        "attack",
        "drown",
    ]
    with pytest.raises(MetaphorError, match="must be a column of years"):
        tags.fit_trend("party")
    with pytest.raises(MetaphorError, match="no field `domain`"):
        tags.select(domain="War")


def write_old_tags(path, metaphors, **fields):
    span = {"word": "a", "start": 0, "end": 1, "sentence": "a", "sentence_start": 0}
    document = {"version": 3, "document": "d", "words": 1, "text": "a", "columns": {}}
    path.write_text(json.dumps(document | fields | {"metaphors": [span | m for m in metaphors]}))
    return path


def test_old_tags_get_merged_synonyms_and_groups(tmp_path):
    def build_guesses(**confidences):
        return {"targets": [{"label": k, "confidence": v} for k, v in confidences.items()]}

    metaphors = [
        {"target": "Taxes"},
        {"target": "Taxation"},
        build_guesses(Money=0.4, Economy=0.3),
        build_guesses(Money=0.3, Love=0.3),
    ]
    tags = load_tags(write_old_tags(tmp_path / "old.jsonl", metaphors))
    assert list(tags.metaphors.target_group.fillna("")) == ["Economy"] * 3 + [""]
    assert [len(tags.select(target=name).metaphors) for name in ("Taxation", "taxes")] == [2, 2]


@pytest.mark.parametrize("signature", ["targets:2@ab", "domains:gordon@ab", "domains:./mine@ab"])
def test_labels_of_users_and_of_other_models_are_not_merged(tmp_path, signature):
    metaphors = [{"target": "Taxes"}, {"target": "Taxation"}]
    tags = load_tags(write_old_tags(tmp_path / "old.jsonl", metaphors, signature=signature))
    assert list(tags.select(target="Taxes").metaphors.target) == ["Taxes"]


def test_other_languages_are_left_out_and_reported(run_command, write_tags, rewrite_csv, caplog):
    path = write_tags([("a", "Go [in] now."), ("b", "Vamos [in] ya.")], "csv")
    rewrite_csv(path, lambda rows: rows[1].update(language="es"))
    assert "1 metaphors in 1 documents and 3 words" in run_command("stats", path, "-o", "m.txt")
    for text in (caplog.text, Path("m.txt").read_text("utf-8")):
        assert "Left out 1 non-English document(s): {'es': 1}." in text


SIGNATURE = "detector:base@11|precision:int8|threshold:0.57"


@pytest.mark.parametrize(
    ("other", "warning"),
    [
        (SIGNATURE, ""),
        (SIGNATURE.replace("base", "./copy"), ""),
        (SIGNATURE.replace("base@11", "large@22"), ": detector (base@11 against large@22)."),
        (f"{SIGNATURE}|content_only:yes", ": content_only (no against yes)."),
        ("", "not comparable: one has no signature"),
    ],
)
def test_files_that_were_tagged_differently_are_named(write_tags, caplog, other, warning):
    signatures = {"a": SIGNATURE, "b": other}
    load_tags(*(write_tags([(name, "Go [in].")], "jsonl", signatures[name]) for name in "ab"))
    assert warning in caplog.text
    assert bool(caplog.text) == bool(warning)


def test_counts_show_the_signature(write_tags, run_command):
    path = write_tags([("a", "Go [in].")], "review", SIGNATURE)
    assert run_command("stats", path).endswith(f"Tagged by {SIGNATURE}\n")


def edit_text(path, old, new):
    documents = [json.loads(line) for line in path.read_text().splitlines()]
    lines = [
        json.dumps(fields | {"text": fields["text"].replace(old, new)}) for fields in documents
    ]
    path.write_text("\n".join(lines))


@pytest.mark.parametrize(
    "use_offsets",
    [
        pytest.param(lambda path: list(read_word_labels(path)), id="word-labels"),
        pytest.param(lambda path: list(read_domain_labels(path)), id="domain-labels"),
        pytest.param(lambda path: build_concordance(load_tags(path), 0, False), id="kwic"),
        pytest.param(lambda path: draw_sample(load_tags(path), 4, 0, None), id="sample"),
    ],
)
def test_an_edit_that_shifts_offsets_names_the_file_and_the_document(write_tags, use_offsets):
    path = write_tags([("a", "😀 Go [in] now."), ("b", "They [attacked] us.")], "jsonl")
    edit_text(path, "us.", "all of us.")  # No metaphor moves.
    use_offsets(path)
    edit_text(path, "They", "We")
    with pytest.raises(MetaphorError) as error:
        use_offsets(path)
    expected = "document 'b': `text` has 'tacked a' at offsets 5 to 13, but `word` is 'attacked'."
    assert str(error.value).startswith(f"{path}, {expected}")


def test_counts_do_not_depend_on_offsets(write_tags, get_counts):
    path = write_tags([("a", "They [attacked] us.")], "jsonl")
    edit_text(path, "They", "We")
    assert get_counts(path) == {"attack": 1}
