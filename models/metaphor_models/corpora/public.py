"""The public corpora as labelled sentences: VUA, MOH-X and FrameNet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal

from metaphor_models.corpora.sampling import select_held_out_texts
from metaphor_models.text.splitting import Sentence, split_words
from metaphor_tasks.data.corpora.tagger_evaluation import load_mohx
from metaphor_tasks.data.corpora.vua import (
    load_vua18,
    load_vua20,
    load_vua20_targets,
    load_vua20_test_pos,
)
from metaphor_tasks.errors import MetaphorError

DataDirectory = str | Path | None
"""The directory of public data, or `None` for the default."""
_TEST_FRACTION, _DEV_FRACTION = 0.15, 0.07


def load_vua18_sentences(
    split: Literal["train", "val", "test"], data: DataDirectory
) -> dict[str, Sentence]:
    """Return the labelled, POS-tagged sentences of VUA-18's `split`, keyed by id.

    `data` is the directory of public data.
    """
    sentences = {}
    for row in load_vua18(split, data):
        if row["annotated"]:
            labels, pos = dict(enumerate(row["labels"])), dict(enumerate(row["pos"]))
            sentences[row["id"]] = Sentence(row["words"], labels, pos, row["text_id"], row["genre"])
    return sentences


def load_vua20_sentences(
    split: Literal["train", "test"], data: DataDirectory
) -> dict[str, Sentence]:
    """Return VUA-20's annotated sentences of `split` by id, with a label on every token.

    VUA-20 has no genres and no POS tags. They are copied from VUA-18 where it has the same word,
    and for the test targets from MelBERT's file. `data` is the directory of public data.
    """
    vua18_sentences = load_vua18_sentences(split, data)
    if split == "train":
        vua18_sentences |= load_vua18_sentences("val", data)
    genres = {sentence.text_id: sentence.genre for sentence in vua18_sentences.values()}
    tags = load_vua20_test_pos(data) if split == "test" else {}
    sentences = {}
    for row in load_vua20(split, data):
        if row["annotated"]:
            key, words, text_id = row["id"], row["words"], row["text_id"]
            labels = dict(enumerate(row["labels"]))
            pos = tags.get(key) or dict(_align_pos_tags(words, vua18_sentences.get(key)))
            sentences[key] = Sentence(words, labels, pos, text_id, genres[text_id])
    return sentences


def filter_scored_labels(
    sentences: dict[str, Sentence],
    split: Literal["train", "test"],
    words: Literal["all_pos", "verb"],
    data: DataDirectory,
) -> list[Sentence]:
    """Return VUA-20's `sentences` with only the labels that its 2020 shared task scores.

    `words` selects all content words or only verbs. The list of scored words for `split` is read
    from the directory `data`.
    """
    targets = load_vua20_targets(split, words, data)
    return [replace(sentence, labels=targets.get(key, {})) for key, sentence in sentences.items()]


def load_mohx_sentences(data: DataDirectory) -> list[Sentence]:
    """Return MOH-X from the directory `data`. Each sentence has one labelled verb."""
    return [
        Sentence(row["words"], {row["position"]: row["label"]}, {row["position"]: "VERB"})
        for row in load_mohx(data)
    ]


def _align_pos_tags(words: Sequence[str], tagged: Sentence | None) -> Iterator[tuple[int, str]]:
    if tagged:
        matcher = SequenceMatcher(None, words, tagged.words, autojunk=False)
        for start, tagged_start, size in matcher.get_matching_blocks():
            yield from ((start + step, tagged.pos[tagged_start + step]) for step in range(size))


@dataclass(frozen=True)
class FrameNet:
    """The splits of FrameNet. A label is an index into `frames`. No document is in two splits."""

    frames: list[str]
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]


def load_framenet() -> FrameNet:
    """Return FrameNet in fixed splits. Each frame-evoking phrase is labelled on its first word.

    Raise `MetaphorError` if NLTK's `framenet_v17` is not installed.
    """
    documents = _load_framenet_documents()
    sentences = (sentence for document in documents for sentence in document.sentence)
    annotations = (item for sentence in sentences for item in _get_frame_annotations(sentence))
    frames = sorted({annotation.frameName for annotation in annotations})
    frame_indices = {frame: index for index, frame in enumerate(frames)}
    # Some sentences occur in several documents, or several times in one.
    distinct: dict[str, Sentence] = {}
    for document in documents:
        for sentence in document.sentence:
            if (labelled := _label_sentence(sentence, document.filename, frame_indices)).labels:
                distinct.setdefault(sentence.text, labelled)
    remaining, test = _split_by_document(list(distinct.values()), _TEST_FRACTION)
    return FrameNet(frames, *_split_by_document(remaining, _DEV_FRACTION), test)


def _load_framenet_documents() -> list[Any]:
    from nltk.corpus import framenet

    try:
        return sorted(framenet.docs(), key=lambda document: document.filename)
    except LookupError:
        raise MetaphorError(
            "FrameNet is not installed. Run `python -m nltk.downloader framenet_v17`, or set "
            "NLTK_DATA to a directory that has corpora/framenet_v17."
        ) from None


def _get_frame_annotations(sentence: Any) -> list[Any]:
    return [item for item in sentence.annotationSet if item.get("frameName") and item.get("Target")]


def _label_sentence(sentence: Any, document: str, frame_indices: dict[str, int]) -> Sentence:
    words = list(split_words(sentence.text))
    labels: dict[int, int] = {}
    for annotation in _get_frame_annotations(sentence):
        start = min(annotation.Target)[0]
        for position, word in enumerate(words):
            if word.start <= start < word.end:
                labels.setdefault(position, frame_indices[annotation.frameName])
    return Sentence([word.text for word in words], labels, text_id=document)


def _split_by_document(
    sentences: list[Sentence], fraction: float
) -> tuple[list[Sentence], list[Sentence]]:
    held_out_ids = select_held_out_texts(sentences, fraction)
    return (
        [sentence for sentence in sentences if sentence.text_id not in held_out_ids],
        [sentence for sentence in sentences if sentence.text_id in held_out_ids],
    )
