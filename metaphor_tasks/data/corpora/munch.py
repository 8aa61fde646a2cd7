"""MUNCH (Tong, Choenni, Lewis and Shutova, 2024): sentences with one metaphorical word each.

A *control* is a literal sentence or word that is paired with a metaphor. A *twin* is the item's
sentence with a literal word in place of the metaphor. A *POS substitute* is a word of another part
of speech, which the `pos` perturbation inserts.
"""

import logging
import re
from dataclasses import replace
from pathlib import Path

from metaphor_tasks.data import item_files
from metaphor_tasks.data.corpora.vua import load_vua20_prose
from metaphor_tasks.data.files.rows import Row
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.sources import DataDirectory, load_frozen_table, read_data_csv
from metaphor_tasks.data.specs import CORPORA, DatasetSpec
from metaphor_tasks.data.word_forms import replace_combining_marks

logger = logging.getLogger(__name__)

GENERATION = "munch/for_generation.csv"
_GENRES = {"ACPROSE": "academic", "NEWS": "news", "FICTION": "fiction", "CONVRSN": "conversation"}
_ANSWERS = {(True, False): "A", (False, True): "B", (True, True): "both", (False, False): "neither"}
_MARKED_WORD = re.compile(r"<b>(-?)(.+?)-?</b>")


def load_munch(data: DataDirectory = None) -> list[Item]:
    """Return the 2,953 paraphrase items in `data`, in published order."""
    return [
        {
            "id": f"munch-{row['idx']}",
            "vua_id": row["sid"],
            **_parse_markup(row["s0"]),
            "paraphrases": row["human_ans"].split(),
            "genre": _GENRES[row["genre"]],
            "novelty": float(row["novelty"]),
        }
        for row in read_data_csv(GENERATION, data)
    ]


def load_judgements(data: DataDirectory = None) -> list[Item]:
    """Return the 1,492 items in `data` that ask which of two words paraphrases a metaphor.

    As published, if only one option is correct, it is `option_a`.
    """
    items = {item["id"]: item for item in load_munch(data)}
    shared_columns = ("sentence", "word", "start", "genre", "novelty")
    return [
        {
            "id": f"munch-judge-{row['i0']}",
            **{column: items[f"munch-{row['s0_idx']}"][column] for column in shared_columns},
            "option_a": _parse_markup(row["s1"])["word"],
            "option_b": _parse_markup(row["s2"])["word"],
            "answer": _ANSWERS[row["s1_label"] == "apt", row["s2_label"] == "apt"],
        }
        for row in read_data_csv("munch/for_judgement.csv", data)
    ]


def _parse_markup(markup: str) -> Item:
    """Return the `sentence` of `markup` without `<b>` tags, its bold `word`, and its offset.

    The offset has the key `start`. Hyphens at either end of the bold text are not part of `word`.
    """
    (match,) = _MARKED_WORD.finditer(markup)
    sentence = markup.replace("<b>", "").replace("</b>", "")
    return {"sentence": sentence, "word": match[2], "start": match.start() + len(match[1])}


def load_detection_items(data: DataDirectory) -> list[Item]:
    """Return the MUNCH items in `data`, with the fields that the detection tasks add.

    These are substitutes of another part of speech, literal replacements of the metaphor (twins),
    and literal control sentences from VUA.
    """
    test = load_vua20_prose("test", data)
    sentences = load_vua20_prose("train", data) | test
    items = load_munch(data)
    for item in items:
        item |= load_frozen_table("pos_substitutes")[item["id"]]
        for level in ("sentence", "word"):
            column = f"{level}_control"
            control = load_frozen_table(f"{column}s").get(item["id"], {})
            control_id = control.get("control_id", "")
            sentence = sentences.get(control_id)
            word, start = _get_control_word(sentence, control)
            item |= {column: sentence, f"{column}_word": word, f"{column}_start": start}
            item[f"{column}_id"] = control_id or None
            item[f"{level}_pair_in_vua_test"] = item["vua_id"] in test and control_id in test
    return items


def load_word_items(data: DataDirectory) -> list[Item]:
    """Return MUNCH from `data`, with the substitutes, twins and controls of task version 1."""
    items = load_munch(data)
    for item in items:
        item |= load_frozen_table("version1/pos_substitutes")[item["id"]]
        item |= load_frozen_table("twins").get(item["id"], {"twin": None})
        control = load_frozen_table("version1/controls").get(item["id"])
        item["control"], item["control_start"] = _get_control_word(item["sentence"], control)
    return items


def _get_control_word(sentence: str | None, control: Item | None) -> tuple[str | None, int | None]:
    """Return the word of `sentence` at the span in the frozen row `control`, and its offset."""
    if not (sentence and control):
        return None, None
    return sentence[int(control["start"]) : int(control["end"])], int(control["start"])


def read_words(path: str | Path) -> list[Item]:
    """Return the one-metaphor sentences in the table `path`. Raise `MetaphorError` if invalid."""
    items = item_files.read_items(path, ("sentence", "word"), _parse_word_item)
    for column in ("sentence_control", "word_control"):  # Probes test whether the column exists.
        if not any(item[column] for item in items):
            items = [{k: v for k, v in item.items() if not k.startswith(column)} for item in items]
    if _has_space_separated_lists(path):
        logger.warning(
            "%s: no `paraphrases` cell has a separator, so each is split at its spaces. "
            "To keep phrases whole, end any cell with |.",
            path,
        )
        for item in items:
            item["paraphrases"] = " ".join(item["paraphrases"]).split()
    return items


def _has_space_separated_lists(path: str | Path) -> bool:
    """Return whether the table at `path` separates paraphrases only by spaces, as MUNCH does."""
    rows = list(read_table(path, ["sentence", "word"]))
    if any(row.parse_strings("paraphrases") is not None for row in rows):
        return False
    cells = [row.get_optional_text("paraphrases") for row in rows]
    return not re.search("[|;,]", "".join(cells)) and any(len(cell.split()) > 1 for cell in cells)


def _parse_word_item(row: Row) -> Item:
    item = item_files.parse_mention(row)
    item["paraphrases"] = item_files.parse_list(row, "paraphrases", "[|;,]")
    item |= {"control": None, "control_start": None}
    if word := item_files.get_optional_text(row, "control"):
        word, start = item_files.locate_word(row, "sentence", word, "control_start")
        if start == item["start"]:
            raise row.build_error("`control` is the metaphorical word itself")
        item |= {"control": word, "control_start": start}
    item |= item_files.get_optional_texts(row, ("pos_substitute", "twin"))
    controls = ("twin", "control", "sentence_control")
    item |= item_files.get_optional_texts(row, (f"{name}_pos_substitute" for name in controls))
    item |= _parse_control_sentence(row, "word_control", item["word"])
    word = item_files.get_optional_text(row, "sentence_control_word")
    return item | _parse_control_sentence(row, "sentence_control", word)


def _parse_control_sentence(row: Row, column: str, word: str) -> Item:
    """Return the control sentence in `column` of `row`, its target word and the word's offset.

    The keys are `column`, `{column}_word` and `{column}_start`. The values are None if the cell is
    empty. The target is `word`, or the sentence's longest word if `word` is ''.
    """
    if not (sentence := item_files.get_optional_text(row, column)):
        return dict.fromkeys((column, f"{column}_word", f"{column}_start"))
    if sentence == item_files.get_text(row, "sentence"):
        raise row.build_error(f"`{column}` is the metaphor's own sentence")
    if word:
        word, start = item_files.locate_word(row, column, word, f"{column}_start")
    elif matches := list(re.finditer(r"\w+", replace_combining_marks(sentence))):
        start, end = max(matches, key=lambda match: len(match[0])).span()
        word = sentence[start:end]
    else:
        raise row.build_error(f"`{column}` has no words")
    return {column: sentence, f"{column}_word": word, f"{column}_start": start}


def read_judgements(path: str | Path) -> list[Item]:
    """Return the paraphrase judgements in the table `path`. Raise `MetaphorError` if invalid."""
    required = ("sentence", "word", "option_a", "option_b", "answer")
    return item_files.read_items(path, required, _parse_judgement)


def _parse_judgement(row: Row) -> Item:
    answers = {answer.lower(): answer for answer in _ANSWERS.values()}
    if (answer := answers.get(row.text("answer").lower())) is None:
        raise row.build_error(f"`answer` is `{row.text('answer')}`, not A, B, both or neither")
    options = item_files.get_texts(row, ("option_a", "option_b"))
    return item_files.parse_mention(row) | options | {"answer": answer}


WORDS = DatasetSpec("words", "munch", (CORPORA["munch"],), load_word_items, "words.tsv", read_words)
DETECTION = replace(
    WORDS,
    name="detection",
    corpora=(CORPORA["munch"], CORPORA["vua"]),
    load_public=load_detection_items,
)
JUDGEMENTS = DatasetSpec(
    "judgements", "munch", WORDS.corpora, load_judgements, "judgements.tsv", read_judgements
)
