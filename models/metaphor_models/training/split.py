"""A recipe's training sentences, and the dev texts that select the epoch and the threshold."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from metaphor_models.corpora import public
from metaphor_models.corpora.labelled_file import read_labelled_words
from metaphor_models.corpora.sampling import (
    map_duplicate_texts,
    sample_labels,
    select_held_out_texts,
)
from metaphor_models.corpora.spans import convert_to_sentences, has_spans, read_spans
from metaphor_models.text.splitting import Sentence
from metaphor_models.training.recipe import DataSection
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

_MIN_CLASS_COUNT = 10


@dataclass(frozen=True)
class SentenceSplit:
    """Training and dev sentences. No text has sentences in both parts."""

    name: str
    train: list[Sentence]
    dev: list[Sentence]
    corpora: list[str]

    def serialize(self) -> dict[str, object]:
        """Return the JSON values that a run's fingerprint hashes. The keys must not change."""
        train, dev = (
            [[item.words, item.labels, item.pos, item.text_id, item.genre] for item in part]
            for part in (self.train, self.dev)
        )
        return {"name": self.name, "train": train, "dev": dev}

    def describe(self) -> str:
        """Return the name and size of the training data, for the model card."""
        label_count = sum(len(sentence.labels) for sentence in self.train)
        return f"{self.name} ({label_count:,} labelled tokens in {len(self.train):,} sentences)"


def load_split(section: DataSection, data: public.DataDirectory) -> SentenceSplit:
    """Return the split that `section` specifies. `data` is the directory of public data.

    VUA-18 has a dev set. From other data, complete texts are held out, independently of the seed.
    Raise `MetaphorError` if `section.train` is an invalid file, or if the train or dev part has too
    few metaphors or literal words.
    """
    if section.train == "vua18":
        name = "VUA-18 train"
        train = list(public.load_vua18_sentences("train", data).values())
        dev = list(public.load_vua18_sentences("val", data).values())
        if not section.dev_fraction:
            name, train, dev = "VUA-18 train and dev", train + dev, []
    else:
        if section.train == "vua20":
            name, by_id = "VUA-20 train", public.load_vua20_sentences("train", data)
            labelled = list(by_id.values())
            scored = public.filter_scored_labels(by_id, "train", "all_pos", data)
        else:
            name = Path(section.train).name
            labelled = scored = _read_user_sentences(Path(section.train), section.dev_fraction)
        fraction = section.dev_fraction
        held_out_ids = select_held_out_texts(labelled, fraction) if fraction else set()
        train = [sentence for sentence in labelled if sentence.text_id not in held_out_ids]
        dev = [sentence for sentence in scored if sentence.text_id in held_out_ids]
    train = [item for item in sample_labels(train, section.max_train_targets) if item.labels]
    dev = [item for item in sample_labels(dev, section.max_dev_targets) if item.labels]
    split = SentenceSplit(name, train, dev, ["vua"] if section.train in ("vua18", "vua20") else [])
    _check_class_counts(split, "training", split.train, _MIN_CLASS_COUNT)
    if section.dev_fraction:
        _check_class_counts(split, "held-out", split.dev, 1)
    return split


def _read_user_sentences(path: Path, dev_fraction: float) -> list[Sentence]:
    is_marked = has_spans(path)
    sentences = convert_to_sentences(read_spans(path)) if is_marked else read_labelled_words(path)
    if not dev_fraction or len(set(map_duplicate_texts(sentences).values())) > 1:
        return sentences
    message = "%s has one text, so sentences are held out. Expect lower scores on other texts."
    logger.warning(message, path.name)
    return [replace(sentence, text_id=" ".join(sentence.words)) for sentence in sentences]


def _check_class_counts(
    split: SentenceSplit, part: str, sentences: list[Sentence], min_count: int
) -> None:
    counts = Counter(label for sentence in sentences for label in sentence.labels.values())
    if min(counts[0], counts[1]) < min_count:
        raise MetaphorError(
            f"The {part} part of {split.name} needs both metaphors and literal words, at least "
            f"{min_count} of each, and has {counts[1]:,} and {counts[0]:,}. Label more texts."
        )
