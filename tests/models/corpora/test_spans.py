import csv
import json
import random

import pytest

from metaphor_models.corpora.spans import (
    convert_to_sentences,
    has_spans,
    load_marked_reviews,
    read_spans,
)
from metaphor_tasks.errors import MetaphorError

TEXT = "Its own plot runs out of steam. It drags."
SPANS = [(13, 30), (35, 40)]
TAGGED = "Its own plot <metaphor>runs out of steam</metaphor>. It <Metaphor>drags</Metaphor>."


def write_rows(path, *rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return path


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("tags.csv", {"id": 1, "Text": TAGGED}),
        ("offsets.csv", {"text": TEXT, "spans": json.dumps(SPANS)}),
        ("labelled.jsonl", {"text": TEXT, "spans": [[*span, "MET"] for span in SPANS[::-1]]}),
        ("objects.jsonl", {"text": TEXT, "spans": [{"start": a, "end": b} for a, b in SPANS]}),
    ],
)
def test_all_span_formats_parse_identically(tmp_path, name, row):
    path = write_rows(tmp_path / name, row)
    (marked,) = read_spans(path)
    assert has_spans(path)
    assert (marked.text, marked.spans) == (TEXT, SPANS)
    labels = [list(sentence.labels.values()) for sentence in convert_to_sentences([marked])]
    assert labels == [[0, 0, 0, 1, 1, 1, 1], [0, 1]]


def test_random_tags_round_trip_to_offsets(tmp_path):
    generator, rows, expected = random.Random(0), [], []
    for _ in range(50):
        cuts = sorted(generator.sample(range(len(TEXT) + 1), 2 * generator.randint(0, 4)))
        text = TEXT
        for number, cut in reversed(list(enumerate(cuts))):
            text = text[:cut] + ("</metaphor>" if number % 2 else "<metaphor>") + text[cut:]
        rows.append({"text": text})
        expected.append((TEXT, list(zip(cuts[::2], cuts[1::2], strict=True))))
    actual = read_spans(write_rows(tmp_path / "random.jsonl", *rows))
    assert [(marked.text, marked.spans) for marked in actual] == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": TEXT}, "no metaphor is marked"),
        ({"text": "It <metaphor>drags."}, "line 1: each <metaphor> needs"),
        ({"text": "It </metaphor>drags<metaphor>."}, "each <metaphor> needs"),
        ({"text": TAGGED, "spans": SPANS}, "both `spans` and <metaphor>"),
        ({"text": TEXT, "spans": "10-27"}, "must be a list of offsets"),
        ({"text": TEXT, "spans": [10, 27]}, "must be a list of offsets"),
        ({"text": TEXT, "spans": [[10, 99]]}, "10 to 99 is not a span of a text of 41"),
        ({"text": TEXT, "spans": [[14, 31]]}, "splits a word"),
        ({"text": TEXT, "spans": ["runs"]}, "'r' to 'u' is not a span"),
    ],
)
def test_invalid_spans_raise_error(tmp_path, row, message):
    with pytest.raises(MetaphorError, match=message):
        read_spans(write_rows(tmp_path / "bad.jsonl", row))


def test_word_label_file_is_not_detected_as_spans(labelled_csv):
    assert not has_spans(labelled_csv)


def test_the_film_reviews_have_their_published_size(public_data):
    reviews = load_marked_reviews(public_data)
    assert (len(reviews), sum(len(review.spans) for review in reviews)) == (94, 2598)
