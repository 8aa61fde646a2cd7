"""Unlabelled text of many genres from NLTK's corpora, for teacher models to label."""

import html
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from metaphor_models.corpora import public
from metaphor_models.corpora.domain_labels import load_gordon_phrases
from metaphor_models.corpora.spans import convert_to_sentences, load_marked_reviews
from metaphor_models.text.splitting import Sentence, split_sentences, split_words
from metaphor_tasks.data.seeding import shuffle_seeded
from metaphor_tasks.data.word_forms import get_lemma
from metaphor_tasks.errors import MetaphorError

# Neither overlaps the test sets, which come from the British National Corpus and film reviews.
CORPORA = ("brown", "masc_tagged")
_QUOTES = {"``": "“", "''": "”"}
_MAX_SAMPLED_WORDS = 100  # A longer sentence is a table or a list.

_LINE, _BLANK_LINE, _INDENT = r"\n+", r"\n\s*\n", r"\n {5,}"
# By corpus, a pattern of its files and the separator of its paragraphs. Inaugural addresses, Blake
# and Reuters' test part are left out, since evaluation samples are drawn from them.
_PLAIN_CORPORA = {
    "abc": (".*", _LINE),
    "gutenberg": ("(?!bible|blake|shakespeare).*", _BLANK_LINE),
    "movie_reviews": (".*", _LINE),
    "reuters": ("training/.*", _INDENT),
    "sentence_polarity": (".*", _LINE),
    "state_union": (".*", _LINE),
    "subjectivity": (".*", _LINE),
    "webtext": (".*", _LINE),
}
_TAG_SEPARATORS = {"brown": "/", "masc_tagged": "_"}
_SUBSTITUTED_TAGS = {"jj", "nn", "nns", "vb", "vbd", "vbg", "vbn", "vbz"}
_NGRAM_LENGTH = 7
_MIN_WORDS, _MAX_WORDS, _MAX_SUBSTITUTED_WORDS = 3, 64, 20

type Paragraph = tuple[str, float]
"""Some text, and the expected number of copies of each sentence with one word substituted."""


def sample_unlabelled_text(name: str, token_count: int) -> list[Sentence]:
    """Return a fixed sample of distinct sentences, with about `token_count` tokens in total.

    `name` is one of `CORPORA`, optionally followed by `/CATEGORY`. Raise `MetaphorError` if the
    corpus or the category is unknown, or if the corpus is not installed.
    """
    sample: dict[tuple[str, ...], None] = {}
    for tokens in shuffle_seeded(_load_sentences(name), name):
        texts = (_QUOTES.get(token, token) for token in tokens)
        words = tuple(word.text for text in texts for word in split_words(text))
        if words not in sample and 0 < len(words) <= _MAX_SAMPLED_WORDS:
            sample[words], token_count = None, token_count - len(words)
            if token_count <= 0:
                break
    return [Sentence(words) for words in sample]


def load_nltk_corpus(name: str) -> Any:
    """Return NLTK's reader of the corpus `name`. Raise `MetaphorError` if it is not installed."""
    import nltk.corpus

    try:
        getattr(nltk.corpus, name).ensure_loaded()
    except LookupError:
        raise MetaphorError(
            f"NLTK's `{name}` is not installed. Run `python -m nltk.downloader {name}`."
        ) from None
    return getattr(nltk.corpus, name)


def _load_sentences(name: str) -> list[list[str]]:
    corpus, _, category = name.partition("/")
    if corpus not in CORPORA:
        raise MetaphorError(f"Unlabelled text comes from {' or '.join(CORPORA)}, not `{corpus}`.")
    categories = (reader := load_nltk_corpus(corpus)).categories()
    if category and category not in categories:
        raise MetaphorError(f"`{corpus}` has no `{category}`. It has {', '.join(categories)}.")
    return list(reader.sents(categories=category or None))


def read_paragraphs(data: public.DataDirectory) -> Iterator[Paragraph]:
    """Yield the text and the substitution rate of paragraphs of NLTK's corpora (12 million words).

    WordNet's examples are skipped for the verbs of the test set MOH-X, which is read from the
    directory `data`. Raise `MetaphorError` if a corpus is not installed.
    """
    for name, (pattern, separator) in _PLAIN_CORPORA.items():
        corpus = load_nltk_corpus(name)
        for file_id in filter(re.compile(pattern).fullmatch, corpus.fileids()):
            yield from ((text, 0.4) for text in re.split(separator, corpus.raw(file_id)))
    for name, separator in _TAG_SEPARATORS.items():
        for line in load_nltk_corpus(name).raw().splitlines():
            yield " ".join(token.rpartition(separator)[0] for token in line.split()), 0.4
    for text in load_nltk_corpus("twitter_samples").strings():
        yield html.unescape(re.sub(r"^RT |https?:\S+|@\w+:?", "", text)), 0.4
    # NLTK's own reader takes minutes to parse FrameNet's annotations.
    for path in sorted(Path(load_nltk_corpus("framenet").root.path, "lu").glob("*.xml")):
        for text in re.findall("<text>(.*?)</text>", path.read_text("utf-8")):
            yield html.unescape(text), 0.4
    # MOH-X was drawn from WordNet's examples, so the senses of its verbs are left out.
    mohx = public.load_mohx_sentences(data)
    verbs = {get_lemma(item.words[index].lower()) for item in mohx for index in item.labels}
    for synset in load_nltk_corpus("wordnet").all_synsets():
        if synset.pos() != "v" or verbs.isdisjoint(synset.lemma_names()):
            for text in filter(None, synset.examples()):
                yield text[0].upper() + text[1:] + "." * text[-1].isalnum(), 2


def load_substitutes() -> dict[str, list[str]]:
    """Map content words of the Brown corpus to words with the same part of speech.

    More frequent words are repeated in each list. Raise `MetaphorError` if Brown is not installed.
    """
    tag_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for token in load_nltk_corpus("brown").raw().split():
        word, _, tag = token.rpartition("/")
        if word.isalpha() and word.islower():
            tag_counts[word][tag] += 1
    words_by_tag: dict[str, list[str]] = defaultdict(list)
    substitutes = {}
    for word, counts in sorted(tag_counts.items()):
        [(tag, count)] = counts.most_common(1)
        if tag in _SUBSTITUTED_TAGS and count >= max(2, 0.6 * counts.total()):
            substitutes[word] = words_by_tag[tag]
            words_by_tag[tag] += [word] * round(count**0.5)
    return substitutes


def load_test_sentences(data: public.DataDirectory) -> list[Sequence[str]]:
    """Return the words of every public test sentence, from the directory `data`."""
    sentences = [
        *public.load_vua20_sentences("test", data).values(),
        *public.load_mohx_sentences(data),
        *convert_to_sentences(load_marked_reviews(data)),
    ]
    phrases = (item.phrase for item in load_gordon_phrases("test", data)[0])
    return [sentence.words for sentence in sentences] + [phrase.words for phrase in phrases]


def select_sentences(
    paragraphs: Iterable[Paragraph],
    substitutes: dict[str, list[str]],
    excluded: Collection[Sequence[str]],
    token_count: int | None = None,
) -> list[Sequence[str]]:
    """Split `paragraphs` into distinct sentences, and add copies with one word substituted.

    Substituting a random word with the same POS tag creates unusual word combinations.

    Args:
        paragraphs: Pairs of a text and the expected number of copies of each of its sentences.
        substitutes: For a word, the words that may replace it.
        excluded: Held-out sentences. A sentence that shares seven consecutive words with one of
            them, or all its words, is dropped.
        token_count: If given, stop after the paragraph at which this many tokens are selected.

    Returns:
        The sentences, in the same order on every run.
    """
    excluded_ngrams = {ngram for words in excluded for ngram in _list_ngrams(words)}
    generator, sentences = random.Random(0), dict[Sequence[str], None]()
    remaining_count = math.inf if token_count is None else token_count
    for text, copy_rate in paragraphs:
        if remaining_count <= 0:
            break
        prose = " ".join(text.replace("``", "“").replace("''", "”").split())
        for sentence in split_sentences(prose):
            words = tuple(word.text for word in sentence)
            is_new = _MIN_WORDS <= len(words) <= _MAX_WORDS and words not in sentences
            if not is_new or not excluded_ngrams.isdisjoint(_list_ngrams(words)):
                continue
            sentences[words], remaining_count = None, remaining_count - len(words)
            indices = [index for index, word in enumerate(words) if word in substitutes]
            if indices and len(words) <= _MAX_SUBSTITUTED_WORDS:
                for index in generator.choices(indices, k=int(copy_rate + generator.random())):
                    substitute = generator.choice(substitutes[words[index]])
                    sentences[*words[:index], substitute, *words[index + 1 :]] = None
                    remaining_count -= len(words)
    return list(sentences)


def _list_ngrams(words: Sequence[str]) -> list[tuple[str, ...]]:
    tokens = tuple(word.lower() for word in words if word.isalpha())
    starts = range(max(1, len(tokens) - _NGRAM_LENGTH + 1))
    return [tokens[start : start + _NGRAM_LENGTH] for start in starts]
