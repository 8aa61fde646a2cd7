"""Align MUNCH's items with VUA's sentences, and filter out those that are unfit for a pair.

The filters are rules where a flaw has a regular form. `rejected.tsv` lists the rest, mostly
figurative uses that VUA labels literal. It is model-labelled, from reading each chosen control.
"""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from metaphor_tasks.data.corpora.munch import load_munch
from metaphor_tasks.data.corpora.vua import detokenize_words, load_vua18, load_vua20
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.sources import FROZEN
from metaphor_tasks.errors import MetaphorError

Span = tuple[int, int]

# Punctuation and accented letters are garbled in VUA's files, so only these runs are compared.
_RUN = re.compile(r"[A-Za-z0-9]+")
_CLITIC = re.compile(r"(?i)(?<=\w)n(?=['’]t\b)")
_JOINED_BEFORE = re.compile(r"\w[-'’/]?$|-$")
_JOINED_AFTER = re.compile(r"[-'’/]?\w|-")
_NOT_IN_VUA18: Mapping[str, Any] = {"words": [], "pos": [], "labels": []}


@dataclass(frozen=True)
class Token:
    """A word of a sentence. It is a `metaphor` if either version of VUA says so.

    `pos` is VUA-18's universal tag or, where `is_tagged` is false, the word's usual one, if any.
    """

    text: str
    start: int
    metaphor: bool
    pos: str | None
    is_tagged: bool = True

    @property
    def end(self) -> int:
        """The offset after the last character."""
        return self.start + len(self.text)


@dataclass(frozen=True, eq=False)
class VuaSentence:
    """A sentence of VUA. `metaphors` counts VUA-20's, and `is_test` is its part of VUA-20."""

    id: str
    text: str
    genre: str
    tokens: tuple[Token, ...]
    metaphors: int = 0
    is_test: bool = False

    @cached_property
    def length(self) -> int:
        """The word count, without stand-alone punctuation."""
        return sum(any(map(str.isalnum, word)) for word in self.text.split())

    def is_standalone_word(self, token: Token) -> bool:
        """Return False if `token` is part of a compound, a contraction or a possessive."""
        return not (
            _JOINED_BEFORE.search(self.text[: token.start])
            or _JOINED_AFTER.match(self.text, token.end)
        )


@dataclass(frozen=True, eq=False)
class MunchItem:
    """A MUNCH item. Its sentence has MUNCH's text, which sometimes differs from VUA's."""

    id: str
    sentence: VuaSentence
    target: Token
    paraphrases: tuple[str, ...] = ()


def load_corpus(
    usual_pos: Callable[[str], str | None], data: str | Path | None = None
) -> tuple[list[MunchItem], list[VuaSentence]]:
    """Load MUNCH and VUA, with a label and a POS tag for each word.

    Args:
        usual_pos: Returns the tag for a word that VUA-18 does not tag.
        data: The data directory.

    Returns:
        Every MUNCH item and every annotated sentence of VUA-20, in their published orders.
    """
    vua18 = {row["id"]: row for s in ("train", "val", "test") for row in load_vua18(s, data)}
    genres = {row["text_id"]: row["genre"] for row in vua18.values()}
    vua20: dict[str, dict[str, Any]] = {
        row["id"]: row | {"is_test": split == "test"}
        for split in ("train", "test")
        for row in load_vua20(split, data)
    }

    def build_sentence(row: Mapping[str, Any], text: str) -> VuaSentence:
        tagged = vua18.get(row["id"], _NOT_IN_VUA18)
        in_vua18, tokens = align_words(text, tagged["words"]), []
        for span, i in align_words(text, row["words"]).items():
            word, vua18_index = text[slice(*span)], in_vua18.get(span)
            marked = bool(
                row["labels"][i] or (vua18_index is not None and tagged["labels"][vua18_index])
            )
            pos = usual_pos(word.lower()) if vua18_index is None else tagged["pos"][vua18_index]
            tokens.append(Token(word, span[0], marked, pos, vua18_index is not None))
        genre = genres[row["text_id"]]
        return VuaSentence(
            row["id"], text, genre, tuple(tokens), sum(row["labels"]), row["is_test"]
        )

    items = []
    for row in load_munch(data):
        item_sentence = build_sentence(vua20[row["vua_id"]], row["sentence"])
        same = (t for t in item_sentence.tokens if (t.start, t.text) == (row["start"], row["word"]))
        target = next(same, Token(row["word"], row["start"], True, None, False))
        items.append(MunchItem(row["id"], item_sentence, target, tuple(row["paraphrases"])))
    annotated = (row for row in vua20.values() if row["annotated"])
    return items, [build_sentence(row, detokenize_words(row["words"])) for row in annotated]


def align_words(sentence: str, words: Sequence[str]) -> dict[Span, int]:
    """Map each run of letters and digits in `sentence` to the index of the word that holds it.

    A run that `words` lacks, such as a false start in speech, is left out.
    """
    spans = list(_iter_alphanumeric_spans(sentence))
    owned = [
        (word[a:b], i) for i, word in enumerate(words) for a, b in _iter_alphanumeric_spans(word)
    ]
    matcher = SequenceMatcher(
        None, [sentence[a:b] for a, b in spans], [run for run, _ in owned], autojunk=False
    )
    return {
        spans[span_index + k]: owned[word_index + k][1]
        for span_index, word_index, size in matcher.get_matching_blocks()
        for k in range(size)
    }


def _iter_alphanumeric_spans(text: str) -> Iterator[Span]:
    """Yield the spans of letters and digits, with `didn't` split as in VUA: `did`, `n`, `t`."""
    for run in _RUN.finditer(text):
        start, end = run.span()
        if end - start > 1 and _CLITIC.match(text, end - 1):
            yield start, end - 1
            start = end - 1
        yield start, end


MIN_WORD_COUNT = 4
_REJECTED = Path(__file__).with_name("rejected.tsv")

# VUA leaves out formulas and what the transcriber could not hear, and keeps hesitations.
_DAMAGED = re.compile(r"[\[\]>=]|\bformula\b")
_HESITATIONS = re.compile(r"\b(?:erm?|mm+|(\w+(?:'\w+)?),? \1)\b(?!')", re.I)
_ENDS = re.compile(r"[.!?:;…]\W{0,3}$")
# VUA takes `find out` as one word, and labels it literal where it has no other sense.
_PARTICLE = re.compile(r"(?: (?:it|them|him|her|me|us))? (?:up|out|off|over|down|away)\b")
# It does the same with set phrases and oaths, which a reader does not take literally.
_SET_PHRASES = re.compile(
    r"\b(?:of course|in (?:order|part|touch)|a great deal|by no means|subject to|got t[oa]"
    r"|(?:carr|tak)\w+ on|you know|I mean|bloody|hell)\b",
    re.IGNORECASE,
)
_MAX_HESITATION_COUNT = 1


def is_readable(sentence: VuaSentence) -> bool:
    """Return whether `sentence` has at least `MIN_WORD_COUNT` words."""
    return sentence.length >= MIN_WORD_COUNT


@cache
def is_complete_sentence(sentence: VuaSentence) -> bool:
    """Return whether `sentence` is not a heading, a fragment or a run of false starts."""
    return (
        is_readable(sentence)
        # Transcribers often leave a turn without a stop.
        and (sentence.genre == "conversation" or bool(_ENDS.search(sentence.text)))
        and not _DAMAGED.search(sentence.text)
        and len(_HESITATIONS.findall(sentence.text)) <= _MAX_HESITATION_COUNT
        and any(token.pos == "VERB" or not token.is_tagged for token in sentence.tokens)
        and not _is_rejected(sentence.id, "sentence")
    )


def is_truncated(sentence: VuaSentence) -> bool:
    """Return whether `sentence` has no stop, and ends on a word that needs a complement."""
    return not _ENDS.search(sentence.text) and sentence.tokens[-1].pos in ("ADP", "CCONJ", "DET")


def is_plainly_literal(sentence: VuaSentence, token: Token) -> bool:
    """Return whether VUA's label of literal is reliable for `token` in `sentence`."""
    return not (
        token.metaphor
        or not sentence.is_standalone_word(token)
        or (token.pos == "VERB" and _PARTICLE.match(sentence.text, token.end))
        or any(m.start() <= token.start < m.end() for m in _SET_PHRASES.finditer(sentence.text))
        or _is_rejected(sentence.id, token.text)
    )


def is_valid_twin(item_id: str) -> bool:
    """Return False if the twin of `item_id` is figurative too, or does not fit the sentence."""
    return not _is_rejected(item_id, "twin")


def _is_rejected(key: str, use: str) -> bool:
    return (key, use) in _load_rejections()


@cache
def _load_rejections() -> set[tuple[str, str]]:
    return {(row.text("id"), row.text("use")) for row in read_table(_REJECTED, ["id", "use"])}


TWINS = FROZEN / "twins.tsv"


def load_twins(items: Sequence[MunchItem], path: Path = TWINS) -> dict[str, str]:
    """Read the model-labelled literal twins, and validate them against MUNCH.

    Args:
        items: Every MUNCH item.
        path: The table of twins.

    Returns:
        By item id, the twin of each item whose target is its sentence's only metaphor. It is empty
        if the twin was rejected.

    Raises:
        MetaphorError: The table lists other items, or a twin that is not a paraphrase.
    """
    with path.open(encoding="utf-8", newline="") as file:
        rows = [(row["id"], row["twin"]) for row in csv.DictReader(file, delimiter="\t")]
    eligible = {item.id: item for item in items if item.sentence.metaphors == 1}
    twins = dict(rows)
    if [item_id for item_id, _ in rows] != list(eligible):
        raise MetaphorError(
            f"{path} must list each item with one metaphor once, in MUNCH's order. "
            f"Missing: {sorted(eligible.keys() - twins.keys())}. "
            f"Not eligible: {sorted(twins.keys() - eligible.keys())}."
        )
    for item_id, twin in rows:
        if twin and twin not in eligible[item_id].paraphrases:
            raise MetaphorError(
                f"{path} gives {item_id} the twin {twin!r}, which is not among its paraphrases: "
                f"{', '.join(eligible[item_id].paraphrases)}."
            )
    return twins
