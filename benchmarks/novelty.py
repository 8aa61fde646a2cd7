"""Measure a detector's novelty, parts of speech and lemmas, in the precision that `tag` uses.

python benchmarks/novelty.py [--model DIRECTORY]
"""

import argparse
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from nltk.corpus import framenet
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from wordfreq import zipf_frequency

from metaphor_models import Detector
from metaphor_models.corpora import public
from metaphor_models.text.grammar import lemmatize
from metaphor_models.text.rendering import clean_words
from metaphor_models.text.splitting import split_sentences, split_words
from metaphor_tasks.data.corpora.tagger_evaluation import load_film_reviews
from metaphor_tasks.data.corpora.vua import load_novelty
from metaphor_tasks.data.seeding import shuffle_seeded

TAGGED_SENTENCES, FRAMENET_DOCUMENTS, FRAMENET_SENTENCES = 600, 12, 30
FRAMENET_POS = {"n": "NOUN", "v": "VERB", "a": "ADJ", "adv": "ADV"}


class Description(NamedTuple):
    """The fields of a word that this benchmark scores."""

    lemma: str
    pos: str
    novelty: float


class WordDescriber:
    """Predicts the fields of any word, whether or not the detector would mark it."""

    def __init__(self, model: str | None) -> None:
        self._predictor = Detector.from_pretrained(model, domains=False).predictor

    def __call__(self, locations: Sequence[tuple[Sequence[str], int]]) -> list[Description]:
        """Each item is a sentence and an index into it."""
        sentences = list(dict.fromkeys(tuple(words) for words, _ in locations))
        offsets = dict(zip(sentences, accumulate(map(len, sentences), initial=0), strict=False))
        outputs, settings = self._predictor.predict(sentences), self._predictor.settings
        descriptions = []
        for words, index in locations:
            row = offsets[tuple(words)] + index
            tag = settings.labels["pos"][outputs["pos"][row].argmax()]
            lemma = lemmatize(clean_words(words)[index], tag, settings.lemma_rules)
            descriptions.append(Description(lemma, tag, float(outputs["novelty"][row])))
        return descriptions


def compute_rarity(locations: Sequence[tuple[Sequence[str], int]]) -> list[float]:
    return [-zipf_frequency(words[index], "en") for words, index in locations]


def report_crowd_novelty(describe: WordDescriber) -> None:
    scores = load_novelty()
    rated = [
        ((sentence.words, index), score)
        for key, sentence in public.load_vua20_sentences("test", None).items()
        for index, score in scores.get(key, {}).items()
    ]
    locations, gold = zip(*rated, strict=True)
    novelty = [item.novelty for item in describe(locations)]
    model_rho, rarity_rho = (
        spearmanr(values, gold).statistic for values in (novelty, compute_rarity(locations))
    )
    print(
        f"Spearman, {len(gold):,} metaphors of VUA-20 test: "
        f"{model_rho:.3f}; rarity {rarity_rho:.3f}"
    )
    for minimum in (0.0, 0.1, 0.2, 0.3):
        selected = np.array(gold)[np.array(novelty) >= minimum]
        print(
            f"  at least {minimum}: {len(selected) / len(gold):.0%}, "
            f"crowd's mean {selected.mean():.2f}"
        )


def report_creative_spans(describe: WordDescriber) -> None:
    spans, creative = [], []
    for review in load_film_reviews():
        words = [
            (word, (split, index))
            for sentence in split_sentences(review["text"])
            for split in [[word.text for word in sentence]]
            for index, word in enumerate(sentence)
            if not word.is_punctuation
        ]
        for span in review["spans"]:
            if span_words := [
                p for w, p in words if w.start < span["end"] and span["start"] < w.end
            ]:
                spans.append(span_words)
                creative.append(span["creative"])
    lengths, is_creative = np.array([*map(len, spans)]), np.array(creative)
    locations, ends = [location for span in spans for location in span], lengths.cumsum()
    print(f"AUC, {sum(creative)} creative of {len(spans):,} film spans, by their highest word")
    novelty = [description.novelty for description in describe(locations)]
    for name, values in (("novelty", novelty), ("rarity", compute_rarity(locations))):
        highest = np.array([span.max() for span in np.split(np.array(values), ends[:-1])])
        # A long span has more chances of a high word, and creative spans are longer.
        wins = np.sign(highest[is_creative, None] - highest[~is_creative]) / 2 + 0.5
        is_same_length = lengths[is_creative, None] == lengths[~is_creative]
        print(
            f"  {name}: {wins.mean():.3f}; "
            f"among spans of one length {wins[is_same_length].mean():.3f}"
        )
    print(f"  number of words: {roc_auc_score(creative, lengths):.3f}")


def report_vua_tags(describe: WordDescriber) -> None:
    sample = shuffle_seeded(list(public.load_vua18_sentences("test", None).values()), "tags")[
        :TAGGED_SENTENCES
    ]
    words = [
        (sentence, index)
        for sentence in sample
        for index, tag in sentence.pos.items()
        if tag != "PUNCT"
    ]
    predictions = describe([(sentence.words, index) for sentence, index in words])
    is_correct = np.array(
        [
            predicted.pos == sentence.pos[index]
            for predicted, (sentence, index) in zip(predictions, words, strict=True)
        ]
    )
    metaphors = is_correct[[sentence.labels.get(index) == 1 for sentence, index in words]]
    print(
        f"POS, VUA-18 test: {is_correct.mean():.1%} of {len(is_correct):,} words, "
        f"{metaphors.mean():.1%} of {len(metaphors):,} metaphors"
    )


def report_framenet_lemmas(describe: WordDescriber) -> None:
    """FrameNet names each word that evokes a frame by its lemma and part of speech."""
    locations, gold = [], []
    numbers = sorted(document.ID for document in framenet.docs_metadata())
    for number in shuffle_seeded(numbers, "lemmas")[:FRAMENET_DOCUMENTS]:
        for sentence in framenet.doc(number).sentence[:FRAMENET_SENTENCES]:
            words = list(split_words(sentence.text))
            positions = {(word.start, word.end): index for index, word in enumerate(words)}
            for annotation in sentence.annotationSet:
                lemma, _, pos = annotation.get("luName", "").rpartition(".")
                target = annotation.get("Target", [])
                is_single_word = len(target) == 1 and target[0] in positions and lemma.isalpha()
                if is_single_word and pos in FRAMENET_POS:
                    locations.append(([word.text for word in words], positions[target[0]]))
                    gold.append((lemma.lower(), FRAMENET_POS[pos]))
    lemmas, tags = np.array(gold).T
    predictions = describe(locations)
    predicted_lemmas = np.array([str(item.lemma).lower() for item in predictions])
    unchanged = np.array([words[index].lower() for words, index in locations])
    predicted_tags = np.array(["NOUN" if item.pos == "PROPN" else item.pos for item in predictions])
    print(
        f"FrameNet, {len(gold):,} words: lemma {np.mean(predicted_lemmas == lemmas):.1%} "
        f"(the word itself {np.mean(unchanged == lemmas):.1%}), "
        f"POS {np.mean(predicted_tags == tags):.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", help="a detector's directory")
    describe = WordDescriber(parser.parse_args().model)
    for measure in (
        report_crowd_novelty,
        report_vua_tags,
        report_framenet_lemmas,
        report_creative_spans,
    ):
        measure(describe)


if __name__ == "__main__":
    main()
