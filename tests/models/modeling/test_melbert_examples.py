import pytest

from metaphor_models import MelbertConfig
from metaphor_models.modeling.melbert_examples import ExampleBuilder
from metaphor_models.text.splitting import Sentence


def build_examples(make_model, sentence, **options):
    model, tokenizer = make_model(**options)
    return ExampleBuilder(tokenizer.backend_tokenizer.to_str(), model.config).build_examples(
        [sentence]
    ), tokenizer


@pytest.mark.parametrize("per_target", [False, True])
def test_a_long_sentence_keeps_every_word_in_a_window(make_model, per_target):
    words = ["Ann", "read", "the", "poem", "book"] * 20
    examples, tokenizer = build_examples(
        make_model, Sentence(words), max_tokens=24, per_target=per_target
    )
    actual = [
        (target.position, tokenizer.decode(example.input_ids[target.start : target.end]).strip())
        for example in examples
        for target in example.targets
    ]
    assert actual == list(enumerate(words))
    assert max(len(example.input_ids) for example in examples) <= 24


def test_text_longer_than_any_sentence_is_read_in_short_windows(make_model):
    tokenizer = make_model()[1]
    builder = ExampleBuilder(tokenizer.backend_tokenizer.to_str(), MelbertConfig(max_tokens=256))
    assert len(builder.build_examples([Sentence(["read"] * 128)])) == 1
    examples = builder.build_examples([Sentence(["read"] * 1000)])
    assert {len(example.input_ids) for example in examples} == {50}
    assert [target.position for example in examples for target in example.targets] == [*range(1000)]


def test_the_published_input_marks_target_clause_and_pos(make_model):
    words = ["Ann", "read", ",", "Bob", "devoured", "the", ",", "book"]
    (example,), tokenizer = build_examples(
        make_model, Sentence(words, {4: 1}, {4: "VERB"}), per_target=True
    )
    assert (
        tokenizer.decode(example.input_ids) == "<s> Ann read, Bob devoured the, book</s> VERB</s>"
    )
    assert example.segment_ids == (0, 0, 0, 0, 2, 1, 2, 0, 0, 0, 3, 0)


def test_special_token_in_input_is_encoded_as_text(make_model):
    (example,), tokenizer = build_examples(make_model, Sentence(["<pad>", "</s>"]))
    assert not set(example.input_ids[1:-1]) & set(tokenizer.all_special_ids)


def test_max_tokens_matters_only_up_to_130(make_model):
    _, tokenizer = make_model()
    sentences = [Sentence(["a"] * length) for length in (128, 400)]
    short, at_limit, long = (
        ExampleBuilder(
            tokenizer.backend_tokenizer.to_str(), MelbertConfig(max_tokens=size)
        ).build_examples(sentences)
        for size in (129, 130, 512)
    )
    assert short != at_limit == long
