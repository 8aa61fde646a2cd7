"""Usage: python -m scripts.frozen_tables OUTPUT_DIRECTORY [DATA_DIRECTORY]."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from metaphor_tasks.errors import MetaphorError
from scripts.frozen_tables.controls import select_sentence_controls, select_word_controls
from scripts.frozen_tables.corpus import (
    MunchItem,
    Token,
    VuaSentence,
    is_complete_sentence,
    is_valid_twin,
    load_corpus,
    load_twins,
)
from scripts.frozen_tables.substitutes import Substitutes
from scripts.frozen_tables.wordnet import WordNet

_Controls = dict[MunchItem, tuple[VuaSentence, Token]]
_CONTROL = ("id", "control_id", "start", "end")
_SUBSTITUTES = (
    "id",
    "pos_substitute",
    "twin",
    "twin_pos_substitute",
    "sentence_control_pos_substitute",
)


def build_tables(output_directory: Path, data: str | Path | None = None) -> None:
    """Validate `twins.tsv`, and write the tables of controls, substitutes and metaphor words.

    Args:
        output_directory: Where to write the four TSV files.
        data: The data directory. By default, `METAPHOR_DATA` or the download cache.

    Raises:
        MetaphorError: WordNet or the data is missing, or a table cannot be written.
    """
    wordnet = WordNet()
    substitutes = Substitutes(wordnet)
    items, sentences = load_corpus(wordnet.get_usual_pos, data)
    twins = load_twins(items)
    pieces = {item.target for item in items if not item.sentence.is_standalone_word(item.target)}

    def find_substitute(token: Token) -> str:
        return "" if token in pieces else substitutes.find(token.text, token.pos)

    word_controls = {
        item: (other, word) for item, other, word in select_word_controls(items, sentences)
    }
    sentence_controls = {
        item: (other, word)
        for item, other, word in select_sentence_controls(
            items, sentences, lambda t: bool(find_substitute(t))
        )
    }

    def build_substitute_row(item: MunchItem) -> Sequence[str]:
        twin = (
            twins.get(item.id, "")
            if is_complete_sentence(item.sentence) and is_valid_twin(item.id)
            else ""
        )
        # The twin stands in the target's place, so it has the target's part of speech.
        twin_substitute = substitutes.find(twin, item.target.pos) if twin else ""
        control_substitute = (
            find_substitute(sentence_controls[item][1]) if item in sentence_controls else ""
        )
        return item.id, find_substitute(item.target), twin, twin_substitute, control_substitute

    _write_table(
        output_directory / "word_controls.tsv", _CONTROL, _iter_control_rows(items, word_controls)
    )
    _write_table(
        output_directory / "sentence_controls.tsv",
        _CONTROL,
        _iter_control_rows(items, sentence_controls),
    )
    _write_table(
        output_directory / "pos_substitutes.tsv", _SUBSTITUTES, map(build_substitute_row, items)
    )
    paired = {
        sentence.id
        for item in sentence_controls
        for sentence in (item.sentence, sentence_controls[item][0])
    }
    others = (
        sentence for sentence in sentences if not sentence.is_test and sentence.id not in paired
    )
    _write_table(
        output_directory / "metaphor_words.tsv",
        ["word"],
        ([word] for word in _find_metaphor_words(others)),
    )


def _iter_control_rows(
    items: Sequence[MunchItem], controls: _Controls
) -> Iterator[Sequence[object]]:
    for item in filter(controls.__contains__, items):
        sentence, word = controls[item]
        yield item.id, sentence.id, word.start, word.end


def _find_metaphor_words(sentences: Iterable[VuaSentence]) -> list[str]:
    """Return the words that are a metaphor in at least half of their uses."""
    margins = Counter[str]()
    for token in (token for sentence in sentences for token in sentence.tokens):
        margins[token.text.lower()] += 1 if token.metaphor else -1
    return sorted(
        word for word in margins if margins[word] >= 0 and word.isalpha() and len(word) > 1
    )


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = "".join("\t".join(map(str, row)) + "\n" for row in (header, *rows))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise MetaphorError(
            f"Cannot write {path} ({error.strerror}). Name another directory."
        ) from error


if __name__ == "__main__":
    try:
        build_tables(Path(sys.argv[1]), *sys.argv[2:3])
    except MetaphorError as error:
        sys.exit(str(error))
