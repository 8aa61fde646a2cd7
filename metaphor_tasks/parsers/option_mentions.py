"""Prepare a reply for `parse_choice`: mark its options, drop restatements, translate keywords."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from metaphor_tasks.data.word_forms import replace_combining_marks

#: The placeholder for a mention of options: their indices in brackets, as in ⟦1⟧ or ⟦0+2⟧.
MENTION = r"⟦[\d+]{1,64}⟧"
_CONTEXT_LENGTH = 80

# "A" starts a sentence as an article too: it is a label there only before a verb or a conjunction.
_AFTER_A_LABEL = (
    r"(?:is|isn't|was|does|doesn't|can|can't|cannot|could|would|wouldn't|and|or|nor|because|since"
    r"|as|but|only|also|best|fits|works|seems|says|means|suggests|implies|matches|captures|keeps"
    r"|conveys|describes|contradicts|changes|preserves)\b"
)
_ARTICLE = rf"(?<![a-z,] )A (?!{_AFTER_A_LABEL})[\"']?[a-z]"
# A small letter is a label only where it cannot be a word: "(b)", "b.", "answer: b", "option b".
_SMALL_LETTER = re.compile(
    r"(?m)(?:(?<=\()|(?<![^\n])|(?<=: )|(?<=: \")|(?<=\bis )|(?<=\bbe ))"
    r"[a-z](?=[).,\"](?!\w)| ?$| because\b)|(?<=\b[Oo]ption )[a-z]\b(?! (?!is\b)[a-z])"
)

_DECORATED = re.compile(
    rf"(?:\b(?:options?|letter) )?[\"'(\[]{{0,2}}({MENTION})(?:\.?[\"')\]]){{0,2}}"
)
_REPEATED = re.compile(rf"({MENTION})[.:,]? {{0,2}}(?:[-–—] )?\1")
# "A, C and D", but not "it is B, and A is wrong", where the second starts a clause of its own.
_LIST = re.compile(
    rf"{MENTION}(?!,(?: and)? {MENTION} (?:is|does|would))"
    rf"(?:(?:,? (?:and|or|nor|&) |, | ?/ ?){MENTION}){{1,7}}"
)
# "A fits, and so does B": what was said of one option is said of the next.
_LIKEWISE = re.compile(r"\b(?:so|as|nor) (?:does|is|can) $")
# Redundant words after "both" or "neither", such as "of the options".
_OF_THE_OPTIONS = rf"(?: of(?: the| these)?)?(?: (?:options?|words?|one|them|above|{MENTION}))?"


class OptionMention(NamedTuple):
    """The option labels that a reply names together, and the text on each side of them."""

    labels: frozenset[str]
    before: str
    after: str


def mark_options(text: str, options: Mapping[str, str], *, articles: bool = True) -> str:
    """Return `text` in lower case, with each label or text of `options` replaced by `⟦index⟧`.

    `options` has each option's text by label. If `articles` is true, an `A` that looks like the
    English article, as in "A snail", is not replaced.
    """
    text = re.sub("[⟦⟧]", "", text)
    text = _SMALL_LETTER.sub(lambda letter: letter[0].upper(), text)
    pattern, positions = _compile_option_names(tuple(options.items()), articles)
    text = pattern.sub(lambda name: f"⟦{positions[(name.lastindex or 1) - 1]}⟧", text)
    text = _REPEATED.sub(r"\1", _DECORATED.sub(r"\1", text.lower()))
    text = _LIST.sub(lambda run: _merge_option_placeholders(run[0], list(options)), text)
    for position, label in enumerate(options):
        if label in ("both", "neither"):
            text = re.sub(rf"(?<=⟦{position}⟧){_OF_THE_OPTIONS}", "", text)
    return text


def iter_mentions(text: str, labels: list[str]) -> Iterator[OptionMention]:
    """Yield the mentions in `text`, a result of `mark_options` for options with `labels`."""
    mention = None
    for placeholder in re.finditer(MENTION, text):
        positions = map(int, placeholder[0][1:-1].split("+"))
        mentioned_labels = frozenset(labels[position] for position in positions)
        before = text[max(0, placeholder.start() - _CONTEXT_LENGTH) : placeholder.start()]
        if mention and _LIKEWISE.search(before):
            mention = mention._replace(labels=mentioned_labels)
        else:
            after = text[placeholder.end() : placeholder.end() + _CONTEXT_LENGTH]
            mention = OptionMention(mentioned_labels, before, after)
        yield mention


@lru_cache(maxsize=64)  # Every item of `metaphor_source` has the same long list of options.
def _compile_option_names(
    options: tuple[tuple[str, str], ...], articles: bool
) -> tuple[re.Pattern[str], list[int]]:
    """Return a regex with a group for each label and text of `options`, and each group's option."""
    texts = [text for _, text in options]
    names = [
        (pattern, position)
        for position, (label, text) in enumerate(options)
        for pattern in (_build_text_pattern(text, texts), _build_label_pattern(label, articles))
        if pattern
    ]
    names.sort(key=lambda name: -len(name[0]))
    any_name = "|".join(f"({pattern})" for pattern, _ in names)
    regex = re.compile(rf"(?<![\w-])(?<!\w')(?:{any_name})(?!\w|['-]\w)")
    return regex, [position for _, position in names]


def _build_label_pattern(label: str, articles: bool) -> str:
    if len(label) > 1:
        return f"(?i:{re.escape(label)})" + ("|(?i:none)" if label == "neither" else "")
    return f"(?!{_ARTICLE})A" if articles and label in "Aa" else re.escape(label.upper())


def _build_text_pattern(option: str, options: list[str]) -> str | None:
    """Return a regex for the words of `option`, or None if they are not unique in `options`.

    One short word matches only before punctuation, a verdict or the end of the text.
    """
    words = _split_words(option)
    if not words or sum(_split_words(other) == words for other in options) > 1:
        return None
    pattern = r"(?i:{})".format(r"[^\w\n]{1,4}".join(words))
    return pattern if len(option) > 4 else rf"{pattern}(?= ?[^\w ]|$| (?:is|fits|works)\b)"


def _split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _merge_option_placeholders(text: str, labels: list[str]) -> str:
    """Return one placeholder, such as `⟦0+2⟧`, for all the option placeholders in `text`.

    If `labels` has `both`, a conjunction of the first two options gives that label's placeholder.
    """
    positions = list(dict.fromkeys(re.findall(r"\d+", text)))
    if "both" in labels and sorted(positions) == ["0", "1"] and not re.search("or|/", text):
        positions = [str(labels.index("both"))]
    return f"⟦{'+'.join(positions)}⟧"


# "(B) ", "B) ", "B. ", "B: ", "B - " or, `bare`, "B ". It may follow "The answer is" or a colon.
_HEADING = re.compile(
    r"(?i)(?P<lead>(?:the )?(?:(?:correct|best) )?(?:answer|option|choice)(?: is)?\s"
    r"|[^\n:]{3,40}:\s{1,4})??"
    r"(?:option )?[(\[]?(?P<letter>[a-z])(?:[)\]][.:]? ?|[.:] | [-–—] |(?P<bare> ))"
    r"(?= ?[\"']?\w)"
)
_MAX_RESTATEMENT_LENGTH = 1000
# The sentence's end, or the start of a remark on it.
_END = re.compile(
    r"[.!?](?!\w)|;|(?: [-–—(→]|—)(?! ?[A-Z]\b)|,(?= (?:which|this|that) )| (?=because\b)"
    r"|,? (?=(?:not|unlike|rather than|instead of) (?:option )?\(?[A-Z]\b)|$"
)
# The letter is the subject, as in "(A) suggests heat", or a remark follows at once.
_PREDICATE = re.compile(
    r"\W*(?:[a-z]+s(?= \w)|and|or|nor|are|can|cannot|could|would|might|may|also|only|best|[a-z]+n't"
    r"|(?i:th(?:is|at) (?:one|is|would|does)))\b"
)
# The option's whole text is the subject.
_VERB = re.compile(r"\W{1,2}(?:is|was|does|would|could|ca|makes|seems|sounds)(?:n|n't|nnot)?\b")
_JUDGEMENT = re.compile(
    r"\b(?:(?:in)?correct|wrong|false|inaccurate|irrelevant|unrelated|ruled|eliminated|opposite"
    r"|fits?|match(?:es)?|contradicts?|answer|option|wait|correction|literal)\b|[✗❌]"
    r"|(?:\bno|not|n't)(?: \w{1,8}){0,2} (?:mean\w{0,3}|sense|right|capture|know(?=\W*$))\b"
)
_NEGATIVES = {"no", "not", "nope", "never", "unlikely"}
_FUNCTION_WORDS = {"it", "this", "that", "the", "at", "all"}
_LIST_CONTINUATION = re.compile(rf"\W*(?:(?:and|or|nor) )?{MENTION}")


class _Overlap(NamedTuple):
    """The common word prefix of a line and an option's text.

    `end` is its end offset in the line. `ends_option` and `ends_line` are whether it covers all
    words of the option and of the line.
    """

    end: int
    ends_option: bool
    ends_line: bool


def strip_restatement(text: str, options: Mapping[str, str]) -> str:
    """Return `text` with a leading restated option, such as "(B) It was ...", reduced to `B`.

    `options` has each option's text by letter. A restatement is removed because a negation in it
    could be parsed as rejecting the option. If it matches another option's text better, it becomes
    both letters ("B or A"), which is parsed as no answer.
    """
    heading = _HEADING.match(text)
    if not heading or (letter := heading["letter"].upper()) not in options:
        return text
    line = text[heading.end() : heading.end() + _MAX_RESTATEMENT_LENGTH].partition("\n")[0]
    overlap = _measure_overlap(line, options[letter])
    stop = next(_END.finditer(line, overlap.end)).start()
    if heading["bare"] and not (overlap.end and len(line[: overlap.end].split()) > 1):
        return text
    if _is_remark(line[overlap.end : stop], letter, options, overlap):
        return text
    conflicts = [label for label in options if _matches_other_option(line, overlap, options[label])]
    if not conflicts and _contains_other_option(line[overlap.end : stop], letter, options):
        return text
    rest = text[heading.end() + stop :]
    if "?" in options[letter]:  # The `?` is part of the option's text, not a hedge.
        rest = rest.removeprefix("?")
    return (heading["lead"] or "") + " or ".join([letter, *conflicts]) + rest


def _measure_overlap(line: str, option: str) -> _Overlap:
    """Return the common word prefix of `line` and `option`. The last word may be truncated."""
    line_words, option_words = list(re.finditer(r"\w+", line)), _split_words(option)
    end = count = 0
    for word, expected in zip(line_words, option_words, strict=False):
        is_truncated = word.end() == len(line.rstrip()) and expected.startswith(word[0].lower())
        if word[0].lower() != expected and not is_truncated:
            break
        end, count = word.end(), count + 1
    return _Overlap(end, count == len(option_words), count == len(line_words))


def _matches_other_option(line: str, overlap: _Overlap, option: str) -> bool:
    """Return whether `line` matches the text `option` better than the option named by its letter.

    `overlap` is the common prefix of `line` and the option that the reply's letter names.
    """
    other = _measure_overlap(line, option)
    if other.end > overlap.end:
        return other.ends_option or (other.ends_line and len(_split_words(line)) > 1)
    is_complete = other.ends_option and other.ends_line and line.rstrip().endswith(".")
    return is_complete and other.end == overlap.end and not overlap.ends_option


def _is_remark(text: str, letter: str, options: Mapping[str, str], overlap: _Overlap) -> bool:
    """Return whether `text` comments on the option `letter` of `options` instead of restating it.

    In the reply, `text` follows the letter and `overlap`, the words that repeat the option.
    """
    option_text = translate_keywords(" ".join(options.values()).lower())
    remark = translate_keywords(text.lower())
    if any(judgement not in option_text for judgement in _JUDGEMENT.findall(remark)):
        return True
    if overlap.end:
        return overlap.ends_option and bool(_VERB.match(text))
    first, *others = _split_words(remark) or [""]
    if first in _NEGATIVES:
        return not set(_split_words(option_text)) & set(others) - _FUNCTION_WORDS
    return bool(_PREDICATE.match(text)) and first not in _split_words(options[letter])[:1]


def _contains_other_option(excerpt: str, letter: str, options: Mapping[str, str]) -> bool:
    """Return whether `excerpt` names any of `options` except `letter`, by label or in a list."""
    others = {label: text for label, text in options.items() if label != letter}
    labels = {label: "" for label in others if label not in options[letter].split()}
    by_label = labels and re.search(MENTION, mark_options(excerpt, labels))
    return bool(by_label or (others and _LIST_CONTINUATION.match(mark_options(excerpt, others))))


# Hindi and Kannada put "is" last, as in "उत्तर B है". With "not" in between, nothing is chosen.
_FINAL_IS = re.compile(r"(?<=\b[A-Z]) (?:सही )?(?:है|ಆಗಿದೆ)(?= ?[.।]|\s*$)")
# "Not" in Indonesian, Javanese, Sundanese, Swahili and Yoruba.
_NOT = re.compile(r"\b(?i:bukan|dudu|sanes|siy?o|kì í ṣe)(?= [A-Z]\b)")
_STOPS_AND_JOINERS = str.maketrans("।॥", "..", "\u200c\u200d")


def normalize_spelling(text: str) -> str:
    """Return `text` in NFC, with combining marks replaced so that they do not split words."""
    if text.isascii():
        return text
    composed = unicodedata.normalize("NFC", text.translate(_STOPS_AND_JOINERS))
    return replace_combining_marks(composed)


def normalize_reply(reply: str) -> str:
    """Return `normalize_spelling(reply)`, after two edits for replies in MABL's languages.

    A word for "not" before an option's letter is translated to English. A Hindi or Kannada "is"
    between a letter and the end of its sentence is removed.
    """
    text = _FINAL_IS.sub("", unicodedata.normalize("NFC", reply))
    return normalize_spelling(_NOT.sub("not", text))


def _build_word_pattern(words: list[str]) -> str:
    return rf"(?<![\w-])(?:{normalize_spelling('|'.join(words))})(?![\w-])"


_GLOSSARY = tomllib.loads(Path(__file__).with_name("glossary.toml").read_text("utf-8"))
_KEYWORDS = {name: _build_word_pattern(words) for name, words in _GLOSSARY["keywords"].items()}
_ANY_WORD = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _KEYWORDS.items()))
_FILLER = _build_word_pattern(_GLOSSARY["fillers"])
_IS = _build_word_pattern(["है", "ಆಗಿದೆ"])
_PHRASES = {
    r"(?<=⟧) correct (?:\w{1,16} )?not\b": " is not correct",
    rf"(?<=⟧)(?: {_FILLER}){{0,3}} correct\b": " is correct",
    rf"(?<=⟧) {_IS}(?= because|,)": "",
    rf"\banswer(?::? (?:{_FILLER}|correct)){{0,6}}:? (?=⟦\d+⟧ ?(?:[.,]|because|$))": "answer: ",
}
_ENGLISH = re.compile(
    r"\b(?:the|is|are|it|of|this|that|not|and|or|but|because|since|would|with|only|yes|answer|best"
    r"|(?:in)?correct|wrong|right|fits?|works|means|choose|pick|therefore|thus|wait|actually)\b"
)


def translate_keywords(text: str) -> str:
    """Return `text` with the keywords that choose or reject an option translated to English."""
    english = _ANY_WORD.sub(lambda word: word.lastgroup or "", text)
    if english != text:
        for pattern, phrase in _PHRASES.items():
            english = re.sub(pattern, phrase, english)
    return english


def is_non_english(text: str) -> bool:
    """Return whether `text` contains words but none of the common English reply words."""
    return bool(re.search(r"[^\W\d]{2}", text)) and not _ENGLISH.search(text)
