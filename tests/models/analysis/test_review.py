import random
import shutil
import subprocess
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphor_models import load_tags
from metaphor_models.analysis.training_labels import read_word_labels
from metaphor_models.corpora.domain_labels import read_domains
from metaphor_models.corpora.labelled_file import read_labelled_words
from metaphor_models.writers.formats import CSV_COLUMNS, select_version_fields
from metaphor_tasks.errors import MetaphorError

RELEASED = Path(__file__).parents[1] / "released"
DEBT = "We are [drowning] [in] debt in May. The plan stinks. She [attacked] it."
DOCUMENTS = [("a", DEBT), ("b", "Nothing here."), ("c", "")]


def format_labels(sentences):
    """Metaphors in [brackets], and words without a label in (parentheses)."""
    templates = {1: "[{}]", 0: "{}", None: "({})"}
    return [
        " ".join(
            templates[sentence.labels.get(index)].format(word)
            for index, word in enumerate(sentence.words)
        )
        for sentence in sentences
    ]


def as_version_1(rows):
    return [
        {name: row[name] for name in select_version_fields(row, 1)} | {"version": 1} for row in rows
    ]


def mark_rows_as_read(rows):
    """Type yes in the row of each sentence, as a reviewer does who has read all of them."""
    return [row if row["start"] else {**row, "verdict": row["verdict"] or "yes"} for row in rows]


@pytest.fixture(scope="module")
def write_reviewed(write_tags, rewrite_csv):
    def write_reviewed(documents, output_format="review", *signature):
        path = write_tags(documents, output_format, *signature)
        return rewrite_csv(path, mark_rows_as_read) if output_format == "review" else path

    return write_reviewed


@pytest.mark.parametrize("output_format", ["review", "jsonl", "csv"])
def test_unlisted_words_are_literal(write_reviewed, output_format):
    sentences = read_labelled_words(write_reviewed(DOCUMENTS, output_format))
    expected = [
        "We are [drowning] [in] debt in May (.)",
        "The plan stinks (.)",
        "She [attacked] it (.)",
        "Nothing here (.)",
    ]
    assert format_labels(sentences) == (expected[::2] if output_format == "csv" else expected)
    assert [sentence.text_id for sentence in sentences] == list(
        "aa" if output_format == "csv" else "aaab"
    )


def correct_rows(rows):
    rows[0]["word"] = "[in] may"
    rows[1]["verdict"], rows[2]["verdict"] = "Yes ", "no"
    rows[3]["word"] = "stinks; the plan"
    rows[5]["verdict"] = "?"


CORRECTED = [
    "We are [drowning] in debt [in] May (.)",
    "[The] [plan] [stinks] (.)",
    "She (attacked) it (.)",
    "Nothing here (.)",
]


def test_a_reviewer_accepts_rejects_adds_and_sorts(write_reviewed, rewrite_csv):
    sheet = rewrite_csv(write_reviewed(DOCUMENTS, "review"), correct_rows)
    assert format_labels(read_word_labels(sheet)) == CORRECTED
    rewrite_csv(sheet, random.Random(0).shuffle)
    assert sorted(format_labels(read_word_labels(sheet))) == sorted(CORRECTED)


def test_a_corrected_sheet_gives_domains_to_evaluate_on(write_reviewed, rewrite_csv):
    def update_rows(rows):
        rows[1]["source"] = "sea"
        rows[3].update(word="stinks", source="Smell")
        rows[5]["verdict"] = "no"

    texts = read_domains(
        rewrite_csv(write_reviewed(DOCUMENTS, "review"), update_rows), {"source": ["Sea"]}
    )
    assert [(sentence.phrase.text, sentence.labels) for sentence in texts.pop("a")] == [
        ("drowning", {"source": "Sea", "target": "Money"}),
        ("stinks", {"source": "Smell"}),
    ]
    assert not texts


def test_a_word_may_be_widened_or_its_row_copied_or_deleted(write_reviewed, rewrite_csv):
    def update_rows(rows):
        rows[2]["word"] = "in debt"
        return [*rows[:5], rows[1] | {"word": "May"}]

    assert format_labels(
        read_word_labels(rewrite_csv(write_reviewed(DOCUMENTS, "review"), update_rows))
    )[::2] == [
        "We are [drowning] [in] [debt] in [May] (.)",
        "She attacked it (.)",
    ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"word": "in"}, r"line 2: 'in' occurs 2 times.*'\[in\] debt'"),
        ({"word": "drown"}, "line 2: 'drown' is not in the sentence"),
        ({"word": "debt", "verdict": "x"}, "line 2: `verdict` must be yes, no"),
        ({"word": "debt", "words": ""}, "copy another"),
        ({"sentence": "We are rich."}, "two texts for a sentence"),
        ({"words": "1.000"}, "`words` must be a whole number, in digits only, not '1.000'"),
        ({"version": "99"}, "Upgrade"),
    ],
)
def test_a_mistake_in_the_sheet_is_named(write_reviewed, rewrite_csv, cells, message):
    sheet = rewrite_csv(
        write_reviewed(DOCUMENTS, "review"), lambda rows: [rows[0] | cells, *rows[1:3][::-1]]
    )
    if "sentence" in cells:
        rewrite_csv(sheet, lambda rows: rows[1].update(sentence="We are drowning in it."))
    with pytest.raises(MetaphorError, match=message):
        read_labelled_words(sheet)


@pytest.mark.parametrize("verdict", ["no", "?"])
def test_a_sentence_verdict_needs_word_verdicts(write_tags, rewrite_csv, caplog, verdict):
    sheet = write_tags([("a", "Go [in]. Stay here.")], "review")
    rewrite_csv(sheet, lambda rows: rows[2].update(verdict=verdict))
    assert len(load_tags(sheet).metaphors) == 1
    rewrite_csv(sheet, lambda rows: rows[0].update(verdict=verdict))
    with pytest.raises(MetaphorError, match="line 2: a sentence's verdict rejects none"):
        load_tags(sheet)
    rewrite_csv(sheet, lambda rows: [row | {"version": 3} for row in rows])
    assert len(load_tags(sheet).metaphors) == 1
    assert "line 2: a sentence's verdict rejects none" in caplog.text
    rewrite_csv(sheet, lambda rows: [row | {"version": 4, "verdict": "no"} for row in rows])
    assert load_tags(sheet).metaphors.empty


@pytest.mark.parametrize("output_format", ["review", "jsonl", "csv"])
def test_labels_with_no_sign_of_review_are_reported(write_reviewed, caplog, output_format):
    list(read_word_labels(write_reviewed(DOCUMENTS, output_format)))
    assert ("only agreement with the tagger" in caplog.text) == (output_format != "review")


SPECIAL_CHARACTERS = [
    ("007", '- A [true] “café”\r\nlost [3-4], 😀 [in] and\r\nin [=] it.\n\n"So" [it] goes.'),
    ("=2", "+1 is [up]."),
]


def test_the_sheet_survives_what_excel_does_to_it(write_reviewed, rewrite_csv):
    def convert_like_excel(rows):
        for row in rows:
            row["word"] = {"true": "TRUE", "3-4": "04-Mar"}.get(row["word"], row["word"])
            row["sentence"] = row["sentence"].replace("\r\n", "\n").replace("😀", "??")
            row["score"] = row["score"].replace(".", ",")

    def read_metaphors(path):
        return [
            s.words[index] for s in read_word_labels(path) for index in s.labels if s.labels[index]
        ]

    sheet = write_reviewed(
        [("a", "- A [true] lost [3-4] café\r\nis 😀 [in] and\r\nin it.")], "review"
    )
    assert read_metaphors(sheet) == ["true", "3-4", "in"]
    (sentence,) = read_word_labels(rewrite_csv(sheet, convert_like_excel, "cp1252", ";"))
    assert "[true] lost [3-4] café is (?) (?) [in] and in it" in format_labels([sentence])[0]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_sheet_survives_libreoffice(write_reviewed, rewrite_csv, tmp_path):
    sheet = rewrite_csv(write_reviewed([*DOCUMENTS, *SPECIAL_CHARACTERS], "review"), correct_rows)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["--headless", "--infilter=CSV:44,34,76", "--convert-to", "xlsx", "--outdir"]
    subprocess.run(["soffice", profile, *convert, tmp_path, sheet], check=True)
    assert format_labels(read_labelled_words(tmp_path / "tags.xlsx")) == format_labels(
        read_labelled_words(sheet)
    )


@pytest.mark.parametrize("name", ["tags.csv", "tags.jsonl"])
def test_the_releases_output_gives_labels(name):
    sentences = format_labels(read_labelled_words(RELEASED / name))
    assert [sentence for sentence in sentences if "[" in sentence] == [
        "Ann [devoured] the book (.)",
        "Di [devoured] the poem (,) Ed read the book (.)",
        "Flo [devoured] the letter (.)",
    ]


def test_the_releases_csv_is_located_by_start_or_left_unlabelled(write_tags, rewrite_csv, caplog):
    text = "Sit in it [in] debt. Sit in it in [debt]. Go in [in] [May]. Go in [in] June."
    path = rewrite_csv(write_tags([("a", text)], "csv"), as_version_1)
    assert format_labels(read_word_labels(path)) == [
        "Sit in it in [debt] (.)",
        "Go in [in] [May] (.)",
    ]
    assert "training skips the sentence" in caplog.text


def test_a_label_column_holds_verdicts_only_if_it_differs_within_a_document(
    write_tags, rewrite_csv
):
    def add_labels(rows):
        return [row | {"label": int(row["word"] != "in")} for row in rows]

    path = rewrite_csv(write_tags(DOCUMENTS, "csv"), add_labels)
    assert format_labels(read_labelled_words(path))[0] == "We are [drowning] in debt in May (.)"
    path = write_tags([("a", DEBT, {"label": "0"})], "csv")
    assert format_labels(read_labelled_words(path))[0] == "We are [drowning] [in] debt in May (.)"


WORDS = ["in", "[in]", "it", "[it]", "[it]'s", "do[n't]", "-", "=", "'-", '"', ".", "\r\n", "\n\n"]


@settings(max_examples=5, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=20).map(" ".join))
def test_the_sheet_gives_the_labels_that_json_lines_does(write_tags, write_reviewed, text):
    sheet, lines = (
        [
            [label for _, label in sorted(sentence.labels.items())]
            for sentence in read_word_labels(path)
        ]
        for path in (write_reviewed([("a", text)], "review"), write_tags([("a", text)], "jsonl"))
    )
    assert sheet == lines
    assert sum(map(sum, sheet)) == text.count("[")


@settings(max_examples=5, deadline=None)
@given(
    st.lists(st.sampled_from(["label", "Label", "verdict", "context", *CSV_COLUMNS]), unique=True),
    st.lists(st.sampled_from(["1", "0", "no", "?", ""]), min_size=4, max_size=4),
)
def test_every_format_has_the_same_metaphors_under_any_input_columns(write_tags, names, cells):
    texts = ["It is [in] debt.", "They [attacked] it.", DEBT, "Nothing here."]
    documents = [
        ("a", *fields)
        for fields in zip(texts, (dict.fromkeys(names, c) for c in cells), strict=True)
    ]
    for output_format in ("jsonl", "csv", "review"):
        tags = load_tags(write_tags(documents, output_format))
        assert list(tags.metaphors.document_number) == [1, 2, 3, 3, 3]
        assert len(tags.documents) == 4


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("", "We are [drowning] in debt (.)"),
        ("|content_only:yes", "(We) (are) [drowning] (in) debt (.)"),
        ("|min_novelty:0.2", "(We) (are) [drowning] (in) (debt) (.)"),
    ],
)
def test_words_that_a_filter_hid_are_not_literal(write_reviewed, field, expected):
    sheet = write_reviewed([("a", "We are [drowning] in debt.")], "review", f"threshold:0.5{field}")
    assert format_labels(read_labelled_words(sheet)) == [expected]


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ({2: "no"}, [0, 1, 2]),
        ({1: "no", 40: "no", 42: "no"}, [0, 1, 40, 41, 42]),
        ({1: "yes", 3: "yes", 4: "no"}, [1, 3, 4]),
    ],
)
def test_only_the_reviewed_sentences_are_learnt(
    write_tags, rewrite_csv, caplog, verdicts, expected
):
    def add_verdicts(rows):
        for number, verdict in verdicts.items():
            rows[2 * number + 1]["verdict"] = verdict

    sheet = write_tags([(str(number), "Go [in].") for number in range(50)], "review")
    with pytest.raises(MetaphorError, match="no row has a verdict or an added word"):
        read_labelled_words(sheet)
    sentences = read_labelled_words(rewrite_csv(sheet, add_verdicts))
    assert [int(sentence.text_id) for sentence in sentences] == expected
    assert "show no sign of review" in caplog.text


def test_decomposed_accents_do_not_make_a_word_count_as_retyped(write_tags, rewrite_csv):
    def normalize_to_nfd(rows):
        return [{name: normalize("NFD", cell) for name, cell in row.items()} for row in rows]

    sheet = write_tags([("a", "Zoé, Renée and José [attacked] the [façade].")], "review")
    metaphors = load_tags(rewrite_csv(sheet, normalize_to_nfd)).metaphors
    assert list(metaphors.score) == [0.95, 0.95]
    assert metaphors.lemma.iloc[0] == "attack"


def test_a_sheet_without_its_context_column_keeps_its_literal_sentences(
    write_reviewed, rewrite_csv
):
    def delete_context(rows):
        return [{name: row[name] for name in row if name != "context"} for row in rows]

    sentences = read_labelled_words(rewrite_csv(write_reviewed(DOCUMENTS), delete_context))
    assert format_labels(sentences)[1::2] == ["The plan stinks (.)", "Nothing here (.)"]


def test_a_period_after_a_typed_domain_is_ignored(write_tags, rewrite_csv):
    sheet = rewrite_csv(write_tags(DOCUMENTS, "review"), lambda rows: rows[1].update(source="War."))
    assert len(load_tags(sheet).select(source_group="War and Violence").metaphors) == 2
