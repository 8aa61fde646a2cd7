"""Load metaphors labelled with domains, from Gordon et al.'s corpus or a user's file.

An off-topic metaphor is one whose target is none of that corpus's political targets.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from metaphor_models.analysis.tag_files import is_tag_file
from metaphor_models.analysis.training_labels import read_domain_labels
from metaphor_models.corpora import public
from metaphor_models.corpora.labelled_file import find_word
from metaphor_models.corpora.public import DataDirectory
from metaphor_models.corpora.sampling import select_held_out_texts
from metaphor_models.domains.phrase import NO_DOMAIN, ROLES, LabelledPhrase, Phrase
from metaphor_models.text.splitting import Sentence, Word, split_words
from metaphor_tasks.data.corpora.gordon import load_gordon
from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.seeding import choose_seeded, shuffle_seeded
from metaphor_tasks.data.word_forms import get_lemma
from metaphor_tasks.errors import MetaphorError

Part = Literal["train", "dev", "test"]

_OPINIONS = Path(__file__).with_name("off_topic.tsv")
_LEXICON = Path(__file__).with_name("lexicon.tsv")
_VUA_SENTENCE_COUNTS = {"train": 600, "dev": 120, "test": 400}


def load_gordon_phrases(part: Part, data: DataDirectory) -> tuple[list[LabelledPhrase], int]:
    """Return the metaphors in the split `part` of Gordon et al.'s corpus, from directory `data`.

    The second result counts the rows skipped because their word is not found in their sentence.
    """
    rows, phrases = load_gordon(part, data), []
    for row in rows:
        if (start := row["start"]) is not None:
            words = list(split_words(row["sentence"]))
            if phrase := Phrase.from_offsets(words, start, start + len(row["word"])):
                topics = _find_overlapping_words(words, row["sentence"], row["topic"])
                phrases.append(LabelledPhrase(phrase, {role: row[role] for role in ROLES}, topics))
    return phrases, len(rows) - len(phrases)


def _find_overlapping_words(
    words: Sequence[Word], sentence: str, substring: str
) -> tuple[int, ...]:
    """Return the indices of the `words` of `sentence` that overlap any match of `substring`."""
    matches = re.finditer(re.escape(substring), sentence, re.I)
    spans = [match.span() for match in matches if substring]
    return tuple(index for index, word in enumerate(words) if any(map(word.has_overlap, spans)))


def label_all_words(example: LabelledPhrase) -> Sentence:
    """Return the sentence of `example`, with its metaphor labelled 1 and all other words 0."""
    words, metaphor = example.phrase.words, range(example.phrase.start, example.phrase.end)
    return Sentence(words, {index: int(index in metaphor) for index in range(len(words))})


def load_source_lexicon(annotated: Sequence[LabelledPhrase]) -> list[LabelledPhrase]:
    """Return model-written one-word examples of source domains.

    A word is skipped if a metaphor in `annotated` has the same lemma.
    """
    lemmas = {get_lemma(item.phrase.text) for item in annotated}
    return [
        LabelledPhrase(Phrase((word,), 0, 1), {"source": row.text("source")})
        for row in read_table(_LEXICON, ["source", "words"])
        for word in row.text("words").split()
        if get_lemma(word) not in lemmas
    ]


def load_off_topic_opinions(part: Part) -> list[LabelledPhrase]:
    """Return the model-written off-topic metaphors of the split `part`, with target `NO_DOMAIN`."""
    return [
        LabelledPhrase(_parse_phrase(row)[1], {"target": NO_DOMAIN})
        for row in read_table(_OPINIONS, ["split", "sentence", "word"])
        if row.text("split") == part
    ]


def load_off_topic_vua(part: Part, data: DataDirectory) -> list[LabelledPhrase]:
    """Return a fixed sample of VUA's fiction and conversation metaphors, with target `NO_DOMAIN`.

    `part` is the split, and `data` is the directory of public data.
    """
    split: Literal["train", "test"] = "test" if part == "test" else "train"
    vua = public.load_vua20_sentences(split, data)
    sentences = [
        sentence
        for sentence in public.filter_scored_labels(vua, split, "all_pos", data)
        if sentence.genre in ("fiction", "conversation") and any(sentence.labels.values())
    ]
    if part != "test":
        held_out_ids = select_held_out_texts(sentences, 0.15)
        is_dev = part == "dev"
        sentences = [item for item in sentences if (item.text_id in held_out_ids) == is_dev]
    phrases = []
    for sentence in shuffle_seeded(sentences, "off topic")[: _VUA_SENTENCE_COUNTS[part]]:
        metaphor_indices = [index for index, label in sentence.labels.items() if label]
        index = choose_seeded(metaphor_indices, *sentence.words)
        phrase = Phrase(tuple(sentence.words), index, index + 1)
        phrases.append(LabelledPhrase(phrase, {"target": NO_DOMAIN}))
    return phrases


def read_domains(
    path: Path, model_labels: Mapping[str, Sequence[str]] | None = None
) -> dict[str, list[LabelledPhrase]]:
    """Read a table or a review sheet whose rows give a metaphor's source, target or both.

    Args:
        path: The file.
        model_labels: By role, labels whose letter case replaces that of the file. Any other label
            keeps the case of its first row.

    Returns:
        The metaphors, keyed by text id.

    Raises:
        MetaphorError: A row is invalid, or the file has no labelled rows.
    """
    texts: dict[str, list[LabelledPhrase]] = {}
    spellings = {
        (role, label.casefold()): label
        for role in ROLES
        for label in (NO_DOMAIN, *(model_labels or {}).get(role, ()))
    }
    rows = read_domain_labels(path) if is_tag_file(path) else _read_rows(path)
    for text_id, phrase, raw_labels in rows:
        labels = {}
        for role, raw_label in raw_labels.items():
            label = " ".join(raw_label.split())
            labels[role] = spellings.setdefault((role, label.casefold()), label)
        key = text_id or " ".join(phrase.words)
        texts.setdefault(key, []).append(LabelledPhrase(phrase, labels))
    if not texts:
        raise MetaphorError(f"{path}: there are no labelled rows.")
    return texts


def _read_rows(path: Path) -> Iterator[tuple[str, Phrase, dict[str, str]]]:
    for row in read_table(path, ["sentence", "word"]):
        labels = {role: label for role in ROLES if (label := row.get_optional_text(role))}
        if not labels:
            raise row.build_error("no domain. Give one in a column `source` or `target`")
        yield *_parse_phrase(row), labels


def _parse_phrase(row: Row) -> tuple[str, Phrase]:
    text_id, words, positions = find_word(row)
    return text_id, Phrase(tuple(words), positions.start, positions.stop)
