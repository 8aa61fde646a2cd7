import re

from metaphor_models.corpora.model_labelled import CORRECTED, load_written_sentences, parse_marks
from metaphor_models.domains.inventory import load_inventory
from metaphor_tasks.data.corpora.crossed import QUARTETS, read_quartets


def test_marks_are_parsed_to_word_indices():
    sentence, (ate, bit) = parse_marks(
        "Rust ate the gate, and rust bit; rust won.",
        "ate>Rust>Food>Things; bit>->Animal>none; !rust#2",
    )
    assert sentence.labels == {1: 1, 7: 1, 9: 0}
    assert (ate.topics, bit.topics, ate.labels) == (
        (0,),
        (7,),
        {"source": "Food", "target": "Things"},
    )


def test_every_label_is_in_the_inventory():
    labels = [
        item.labels.values()
        for annotated in load_written_sentences()
        for item in annotated.metaphors
    ]
    labels += re.findall(r">[^>;]+>([^>]+)>([^;\n]+)", CORRECTED.read_text("utf-8"))
    for inventory, role_labels in zip(
        load_inventory().values(), zip(*labels, strict=True), strict=True
    ):
        assert {name for label in role_labels for name in label.split("/")} <= {*inventory, "none"}


def test_no_written_sentence_pairs_the_words_of_a_crossed_quartet():
    pairs = [
        {*row[f"argument_{argument}"].lower().split(), row[f"predicate_{predicate}"].lower()}
        for row in read_quartets(QUARTETS)
        for argument in "12"
        for predicate in "12"
    ]
    sentences = [
        {word.lower() for word in annotated.sentence.words}
        for annotated in load_written_sentences()
    ]
    assert min(len(pairs), len(sentences)) > 100
    assert [pair for pair in pairs if any(pair <= words for words in sentences)] == []
