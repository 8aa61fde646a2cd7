"""Model-labelled training data: sentences, domain labels and word lists.

A row's `marks` are separated by semicolons: `word>topic>Source>Target` for a metaphor, and `!word`
for a literal use. `word#2` is a word's second occurrence, and the topic `-` is none. A label such
as `Heat/Cooking` means that either is correct, and `none` that the word has no domain.
"""

from collections.abc import Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from metaphor_models.corpora.distillation_text import load_nltk_corpus
from metaphor_models.corpora.domain_labels import read_domains
from metaphor_models.corpora.public import DataDirectory
from metaphor_models.domains.phrase import ROLES, LabelledPhrase, Phrase
from metaphor_models.text.rendering import clean_words
from metaphor_models.text.splitting import Sentence, split_sentences, split_words
from metaphor_tasks.data.corpora.tagger_evaluation import load_film_reviews
from metaphor_tasks.data.corpora.vua import load_vua20
from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.files.tables import read_table

# No sentence in this file has a word pair of the `crossed` test corpus.
WRITTEN = Path(__file__).with_name("written.tsv")
CORRECTED = WRITTEN.with_name("corrected.tsv")

WORDS = Path(__file__).with_name("domain_words.tsv")
EXAMPLES = WORDS.with_name("domain_examples.tsv")
VUA_LABELS = WORDS.with_name("domain_vua.tsv")
REVIEW_LABELS = WORDS.with_name("domain_reviews.tsv")
FUNCTION_WORD_LABELS = WORDS.with_name("domain_function_words.tsv")


class AnnotatedSentence(NamedTuple):
    """A partly labelled sentence, and its metaphors with their topics and domains."""

    sentence: Sentence
    metaphors: list[LabelledPhrase]


def load_written_sentences() -> list[AnnotatedSentence]:
    """Return the bundled training sentences that a language model wrote and labelled."""
    rows = read_table(WRITTEN, ["sentence", "marks"])
    return [parse_marks(row.text("sentence"), row.text("marks")) for row in rows]


def load_corrected_sentences() -> list[AnnotatedSentence]:
    """Return the model-labelled sentences of speeches, poems, news and reviews in NLTK's corpora.

    Only offsets are bundled, so this raises `MetaphorError` if a corpus is not installed.
    """

    @cache
    def load_text(name: str) -> str:
        corpus, _, file = name.partition("/")
        return str(load_nltk_corpus(corpus).raw(file))

    sentences = []
    for row in read_table(CORRECTED, ["text", "start", "end", "marks"]):
        text = load_text(row.text("text"))[int(row.text("start")) : int(row.text("end"))]
        sentences.append(parse_marks(text, row.text("marks")))
    return sentences


def load_corrected_metaphors() -> tuple[list[LabelledPhrase], list[LabelledPhrase]]:
    """Return the metaphors of `load_corrected_sentences` as a training list and a held-out list.

    Every seventh sentence is held out. Its labels include alternatives that a second model
    accepted. Raise `MetaphorError` if an NLTK corpus is not installed.
    """
    splits: tuple[list[LabelledPhrase], list[LabelledPhrase]] = [], []
    for index, annotated in enumerate(load_corrected_sentences()):
        splits[index % 7 == 0].extend(annotated.metaphors)
    return splits


def parse_marks(text: str, marks: str) -> AnnotatedSentence:
    """Return `text` split into words and labelled by `marks`, which are separated by `; `.

    A mark is `word>topic>Source>Target` for a metaphor, or `!word` for a literal use.
    """
    words = [word.text for word in split_words(text)]
    labels, metaphors = {}, []

    def find_index(mark: str, anchor: int = 0) -> int:
        word, _, number = mark.partition("#")
        indices = [index for index, token in enumerate(words) if token == word]
        if number:
            return indices[int(number) - 1]
        return min(indices, key=lambda index: abs(index - anchor))

    for mark in marks.split("; "):
        word, *fields = mark.removeprefix("!").split(">")
        labels[index := find_index(word)] = int(bool(fields))
        if fields:
            phrase = Phrase(tuple(clean_words(words)), index, index + 1)
            topic = index if fields[0] == "-" else find_index(fields[0], index)
            domains = dict(zip(ROLES, fields[1:], strict=True))
            metaphors.append(LabelledPhrase(phrase, domains, (topic,)))
    return AnnotatedSentence(Sentence(words, labels), metaphors)


def load_general_examples(data: DataDirectory) -> tuple[list[LabelledPhrase], list[LabelledPhrase]]:
    """Return the general domain model's model-labelled training and calibration metaphors.

    The second list has held-out metaphors of speeches, poems and news, and function words of VUA.
    Neither overlaps the Master Metaphor List, a test set. `data` is the directory of public data.
    Raise `MetaphorError` if a corpus is missing.
    """
    vua = {row["id"]: tuple(row["words"]) for row in load_vua20("train", data)}
    train, dev = load_corrected_metaphors()
    train += [item for annotated in load_written_sentences() for item in annotated.metaphors]
    train += chain.from_iterable(read_domains(EXAMPLES).values())
    train += _load_vua_labels(VUA_LABELS, vua) + _load_review_labels(data)
    return train, dev + _load_vua_labels(FUNCTION_WORD_LABELS, vua)


def load_word_lists() -> dict[str, dict[str, str]]:
    """Return the model-written words of each domain label, in the format of `WordLists`."""
    lists: dict[str, dict[str, str]] = {}
    for row in read_table(WORDS, ["list", "label", "words"]):
        lists.setdefault(row.text("list"), {})[row.text("label")] = row.text("words")
    return lists


def _load_vua_labels(path: Path, words: Mapping[str, tuple[str, ...]]) -> list[LabelledPhrase]:
    phrases = []
    for row in read_table(path, ["id", "position", *ROLES]):
        index = int(row.text("position"))
        phrases.append(_attach_labels(Phrase(words[row.text("id")], index, index + 1), row))
    return phrases


def _load_review_labels(data: DataDirectory) -> list[LabelledPhrase]:
    labelled_ids = {row.text("id") for row in read_table(REVIEW_LABELS, ["id"])}
    sentences = {
        review["id"]: list(split_sentences(review["text"]))
        for review in load_film_reviews(data)
        if review["id"] in labelled_ids
    }
    return [
        _attach_labels(phrase, row)
        for row in read_table(REVIEW_LABELS, ["id", "start", "end", *ROLES])
        for sentence in sentences[row.text("id")]
        if (phrase := Phrase.from_offsets(sentence, int(row.text("start")), int(row.text("end"))))
    ]


def _attach_labels(phrase: Phrase, row: Row) -> LabelledPhrase:
    return LabelledPhrase(phrase, {role: row.text(role) for role in ROLES})
