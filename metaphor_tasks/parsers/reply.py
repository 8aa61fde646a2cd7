"""Preprocess a reply: remove its reasoning, its markup and any further questions that it adds."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from metaphor_tasks.parsers.assertions import ends_in_supposition

# gpt-oss. A decoder that drops special tokens leaves `analysisIt is…assistantfinalNo`.
_ANALYSIS = (
    r"<\|channel\|>analysis(?:<\|message\|>)?|\A\s{0,8}(?:assistant)?analysis(?=[^\W_]|\"\w)"
)
_FINAL = r"<\|channel\|>final(?:[^\n]{0,32}?<\|message\|>)?|assistantfinal(?: json)?"
_FINAL_ALONE = re.compile(
    r"\A\s{0,8}(?:(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
    r"|(?:assistant)?final(?=[A-Z]|\*\*\w))"
)

# Gemma. Without special tokens, a block opens with a `thought` line followed by prose. It ends at
# a missing space after a sentence (`…is literal.No`), or is empty if only one word follows.
_BARE_THOUGHT = r"\Athought\n(?= {0,4}[^a-z\s])"
_MISSING_SPACE = re.compile(r"\w\w[\"”)*]{0,3}[.!?][\"”)]?(?=(?:\*\*)?[A-Z](?!\.\w))")
_ONE_WORD = re.compile(r"\W{0,4}\w{1,40}\W{0,4}")

#: The opening and the closing marker of each format.
_FORMATS = {
    "think": (r"(?i:<think(?:ing)?>)", r"(?i:</think(?:ing)?>)"),
    "other_tag": (r"(?i:<(?:thought|reasoning)>)", r"(?i:</(?:thought|reasoning)>)"),
    "mistral": (r"(?i:\[think\])", r"(?i:\[/think\])"),
    "harmony": (_ANALYSIS, _FINAL),
    "gemma": (rf"<\|channel>thought|{_BARE_THOUGHT}", r"<channel\|>"),
}
_MARKER = re.compile(
    "|".join(
        f"(?P<opens_{name}>{opens})|(?P<closes_{name}>{closes})"
        for name, (opens, closes) in _FORMATS.items()
    )
)


class _ReasoningBlock(NamedTuple):
    opening: str | None  # None where the block began before the text did.
    start: int
    end: int | None  # None where it is still open.


def find_open_reasoning(text: str) -> str | None:
    """Return the opening marker of the reasoning block that `text` leaves open, or None."""
    return next((block.opening for block in _iter_blocks(text) if block.end is None), None)


def ends_reasoning(reply: str) -> bool:
    """Return whether a reasoning block ends in `reply`, wherever it was opened."""
    return any(block.end is not None for block in _iter_blocks(reply))


def ends_unopened_reasoning(reply: str) -> bool:
    """Return whether `reply` closes a reasoning block that the chat template opened."""
    first = next(_iter_blocks(reply), None)
    return first is not None and first.opening is None


def strip_reasoning(reply: str) -> str:
    """Return the text of `reply` after its last reasoning block, or '' if a block is unclosed.

    If nothing follows the last block, return the text before the first block.
    """
    blocks = list(_iter_blocks(reply))
    if not blocks:
        return _FINAL_ALONE.sub("", reply)
    if blocks[-1].end is None:
        return ""
    return reply[blocks[-1].end :].strip() or reply[: blocks[0].start]


def _iter_blocks(text: str) -> Iterator[_ReasoningBlock]:
    """Yield each reasoning block of `text`. Only a marker of the same format closes a block."""
    opening, format_name = None, ""
    final = _FINAL_ALONE.match(text)
    for marker in _MARKER.finditer(text, final.end() if final else 0):
        role, _, name = str(marker.lastgroup).partition("_")
        if opening is None and role == "opens":
            opening, format_name = marker, name
        elif opening is None:
            yield _ReasoningBlock(None, 0, marker.end())
        elif role == "closes" and name == format_name:
            yield _ReasoningBlock(opening[0].strip(), opening.start(), marker.end())
            opening = None
    if opening is not None:
        end = _find_unmarked_end(text, opening.end()) if opening[0] == "thought\n" else None
        yield _ReasoningBlock(opening[0].strip(), opening.start(), end)


def _find_unmarked_end(text: str, start: int) -> int | None:
    """Return the end offset in `text` of a Gemma reasoning block that has no closing token.

    The block's content begins at `start`. It is empty if only one word follows, and otherwise ends
    at the only sentence boundary without a space. Return None if there is not exactly one.
    """
    if _ONE_WORD.fullmatch(text, start):
        return start
    boundaries = [match.end() for match in _MISSING_SPACE.finditer(text, start)]
    return boundaries[0] if len(boundaries) == 1 else None


_END_OF_TURN = re.compile(
    r"<\|(?:return|end|im_end|eot_id|endoftext)\|>|<turn\|>|<end_of_turn>|<eos>|</s>"
)
_FENCE = re.compile(r"```(?:json|text|plaintext|python|markdown|csv|[a-z]{1,12}(?=\n\S))?")

# Commands and the delimiters of mathematics, but not the dollar sign of a price.
_LATEX = r"\\(?:boxed|text|math|emph)[a-z]{0,4}(?=\{)|\\[()\[\]]|(?<!\d)\$(?!\d)"
_HTML = r"</?[a-z]{1,8}>"
_MARKDOWN = r"[*`#{}]|(?<!\w)_++|(?<!_)_++(?!\w)"
_MARKUP = re.compile(f"{_LATEX}|{_HTML}|{_MARKDOWN}")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")

# "Final answer:", "the final answer is", a heading or a box. Not "his final answer was".
_FINAL_ANSWER = re.compile(
    r"(?i)(?<!\bhis )(?<!\bher )final answer\**(?: is\b(?! not\b):?| would be\b:?| ?:|(?=\n))\**"
    r"|(?=\\boxed\{)"
)
_NEXT_QUESTION = re.compile(r"\n(?:question(?: \d{1,3})?|q):", re.I)
_MAX_FINAL_ANSWERS = 8
_SUPPOSITION_CONTEXT_LENGTH = 300

_PROMPT_LINE = re.compile(
    r"^[ \t]{0,8}(?:question(?: \d{1,3})?|q|sentence):(?:(?!answer:).)*", re.I | re.M
)
_TITLE_WORD = re.compile(
    r"(?i)\b(?:answer|response|literal|figurative|metaphorical|words?|substitutes?|synonyms"
    r"|replacements?|alternatives|sentence|rewrit\w+|paraphrase|version)\b"
)


def extract_answer(reply: str | None) -> str:
    """Return the text of `reply` after its reasoning, and after its last "final answer" if any.

    Return '' if `reply` is None or its reasoning block is unclosed.
    """
    text = _FENCE.sub("", _END_OF_TURN.split(strip_reasoning(reply or ""))[0]).strip()
    markers = list(_FINAL_ANSWER.finditer(_NEXT_QUESTION.split(text)[0]))
    for marker in reversed(markers[-_MAX_FINAL_ANSWERS:]):
        before = text[max(0, marker.start() - _SUPPOSITION_CONTEXT_LENGTH) : marker.start()]
        if (answer := text[marker.end() :].strip()) and not ends_in_supposition(before):
            return answer
    return text


def strip_markup(text: str) -> str:
    """Return `text` without Markdown, HTML or LaTeX emphasis, and with straight quotes."""
    return _MARKUP.sub("", text).translate(_STRAIGHT_QUOTES)


class ReplyParser:
    """Base class of parsers. `metaphor_tasks.legacy` overrides their public attributes."""

    extract_answer = staticmethod(extract_answer)
    strip_markup = staticmethod(strip_markup)
    pleasantry = re.compile(
        r"(?i)(?:sure(?: thing)?|certainly|of course|okay|ok|(?:good|great) question|no problem)"
        r"(?:[.!]|, (?:i|here)\b(?!,)[^.!:\n]{0,60}[.!])"
    )

    def extract_body(self, reply: str | None) -> str:
        """Return `extract_answer(reply)` without an opening pleasantry or non-final headings."""
        text = self.extract_answer(reply)
        if (opening := self.pleasantry.match(text)) and text[opening.end() :].strip():
            text = text[opening.end() :]
        *lines, last = text.strip().splitlines() or [""]
        return "\n".join([*(line for line in lines if not _is_heading(line.strip())), last]).strip()


def _is_heading(line: str) -> bool:
    """Return whether `line` is a Markdown heading, or a bold title such as `**Answer**`."""
    is_bold = line.startswith("**") and line.endswith("**") and line.count("**") == 2
    return line.startswith("#") or (is_bold and "." not in line and bool(_TITLE_WORD.search(line)))


def split_reply(text: str) -> list[str]:
    """Return the parts of `text` between lines in the prompt's format, such as `Question: ...`.

    A chat model may echo such lines before its answer, and a base model may generate more questions
    after it. Callers use the first part that contains an answer.
    """
    return [part.strip() for part in _PROMPT_LINE.split(text) if part.strip()]


def extract_json(text: str) -> Any:
    """Return the JSON array or object that starts at the first bracket of `text`, or None."""
    opening = re.search(r"[\[{]", text)
    try:
        return opening and json.JSONDecoder().raw_decode(text, opening.start())[0]
    except ValueError, RecursionError:
        return None
