"""The labelled examples for all of the tagger's heads, in a common format."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from metaphor_models.corpora import public
from metaphor_models.corpora.domain_labels import load_gordon_phrases
from metaphor_models.corpora.model_labelled import (
    load_corrected_sentences,
    load_general_examples,
    load_word_lists,
    load_written_sentences,
)
from metaphor_models.corpora.sampling import select_held_out_texts
from metaphor_models.domains.inventory import load_inventory
from metaphor_models.domains.phrase import NO_DOMAIN, ROLES, LabelledPhrase
from metaphor_tasks.data.corpora.vua import load_novelty

_VUA_DEV_FRACTION = 0.07
_MODEL_LABEL_WEIGHT, _WORD_LIST_WEIGHT = 2.0, 0.2


@dataclass(frozen=True)
class TaggerExample:
    """A sentence with labels, keyed by head and then by word index.

    Attributes:
        values: The labels of `metaphor` (1 or 0) and `novelty`.
        classes: The accepted classes of `pos`, `source` and `target`, and offsets of `topic`.
        weight: The multiplier of the sentence's loss.
    """

    words: Sequence[str]
    values: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
    classes: Mapping[str, Mapping[int, Sequence[str | int]]] = field(default_factory=dict)
    weight: float = 1.0


@dataclass(frozen=True)
class TaggerData:
    """The examples to train on, and held-out ones.

    Attributes:
        dev: Held-out VUA texts, and held-out content words with topics and domains.
        domain_dev: The held-out words that calibrate the domains, including function words.
        class_names: The classes of `pos`, `source` and `target`.
    """

    train: list[TaggerExample]
    dev: list[TaggerExample]
    domain_dev: list[LabelledPhrase]
    class_names: dict[str, list[str]]


def load_tagger_data(data: public.DataDirectory) -> TaggerData:
    """Return the tagger's examples: VUA-20, Gordon et al.'s corpus and the model-labelled data.

    `data` is the directory of public data. Raise `MetaphorError` if a corpus is missing.
    """
    vua, novelty = public.load_vua20_sentences("train", data), load_novelty(data)
    dev_texts = select_held_out_texts(vua.values(), _VUA_DEV_FRACTION)
    train = [
        TaggerExample(
            sentence.words,
            {"metaphor": sentence.labels, "novelty": novelty.get(key, {})},
            {"pos": {index: [tag] for index, tag in sentence.pos.items()}},
        )
        for key, sentence in vua.items()
        if sentence.text_id not in dev_texts
    ]
    # Every seventh corrected sentence is held out for the domains.
    model_labelled = load_written_sentences() + [
        annotated for index, annotated in enumerate(load_corrected_sentences()) if index % 7
    ]
    train += [
        TaggerExample(sentence.words, {"metaphor": sentence.labels}, weight=_MODEL_LABEL_WEIGHT)
        for sentence, _ in model_labelled
    ]
    domain_train, domain_dev = load_general_examples(data)
    train += _group_by_sentence(load_gordon_phrases("train", data)[0] + domain_train)
    train += _load_word_list_examples()
    dev = [
        TaggerExample(sentence.words, {"metaphor": sentence.labels})
        for sentence in public.filter_scored_labels(vua, "train", "all_pos", data)
        if sentence.text_id in dev_texts and sentence.labels
    ]
    dev += _group_by_sentence(item for item in domain_dev if item.topics)
    class_names = {role: [*labels, NO_DOMAIN] for role, labels in load_inventory().items()}
    class_names["pos"] = sorted({tag for sentence in vua.values() for tag in sentence.pos.values()})
    return TaggerData(train, dev, domain_dev, class_names)


def _group_by_sentence(items: Iterable[LabelledPhrase]) -> list[TaggerExample]:
    sentences: dict[Sequence[str], dict[str, dict[int, Sequence[str | int]]]] = {}
    for item in items:
        classes, index = sentences.setdefault(item.phrase.words, {}), item.phrase.start
        for role, label in item.labels.items():
            classes.setdefault(role, {})[index] = label.split("/")
        classes.setdefault("topic", {})[index] = [topic - index for topic in item.topics]
    return [TaggerExample(words, classes=classes) for words, classes in sentences.items()]


def _load_word_list_examples() -> list[TaggerExample]:
    """Return a one-word example for each word in the domains' word lists."""
    labels: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    lists = load_word_lists()
    for role in ROLES:
        for label, words in lists[role].items():
            for word in words.split():
                labels[word][role].append(label)
    return [
        TaggerExample([word], {}, {role: {0: roles[role]} for role in roles}, _WORD_LIST_WEIGHT)
        for word, roles in labels.items()
    ]
