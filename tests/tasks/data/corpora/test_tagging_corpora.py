from benchmarks.domain_list import load_metaphor_list
from metaphor_tasks.data.corpora.tagger_evaluation import load_film_reviews
from metaphor_tasks.data.corpora.vua import load_novelty


def test_the_film_reviews_keep_every_span_and_no_tag(public_data):
    reviews = load_film_reviews(public_data)
    spans = [span for review in reviews for span in review["spans"]]
    assert (len(reviews), len(spans), sum(span["creative"] for span in spans)) == (94, 2598, 190)
    assert not any("<node" in review["text"] for review in reviews)


def test_the_metaphor_list_tells_its_literal_rows_apart(public_data):
    rows = load_metaphor_list("valid", public_data)
    assert (len(rows), sum(row["metaphoric"] for row in rows)) == (120, 105)
    assert not any("Domain:" in row["sentence"] + row["target"] for row in rows)


def test_novelty_scores_count_the_empty_sentences_of_a_text(public_data):
    assert sum(map(len, load_novelty(public_data).values())) == 13691
