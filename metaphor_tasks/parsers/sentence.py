"""Parse the one sentence that a model was asked to write."""

import re
from itertools import dropwhile

from metaphor_tasks.parsers.reply import ReplyParser, extract_json

_ABOUT_THE_ANSWER = (
    r"\b(?:answer|response|output|sentence|literal|literally|meaning|means|paraphrased?|rewrite"
    r"|rewritten|rephrased|version|interpretation|here it is"
    r"|(?:plain|other|simple) (?:words|terms|english|language))\b"
)
# Text before a colon is a label if it refers to the answer and is not a complete statement.
# "The sentence means:" is a label, and "The sentence was harsh:" is not.
_LABEL = re.compile(
    rf"(?!(?:his|her|their) )(?=[^:.]{{0,120}}{_ABOUT_THE_ANSWER})"
    rf"(?:(?:\w{{1,12}}, )?here(?: is|'s) [^:.]{{0,180}}:"  # Here is the sentence you asked for:
    rf"|[^:.]{{0,180}}(?:{_ABOUT_THE_ANSWER}|\b(?:is|be|as|to|that|follows|metaphor)|\)):"
    r"|(?:(?!\b(?:is|was|are|were)\b)[^:.]){0,180}:(?= *+(?-i:[A-Z\"]))"  # Rewritten plainly: The
    r"|[^:.]{0,180} (?:is|be|as|means) (?=\"[^\" ]{1,40} ))",  # The meaning is "The bus
    re.I,
)
_ANNOUNCEMENT = re.compile(rf"(?i)here(?: is|'s) [^:.]{{0,60}}{_ABOUT_THE_ANSWER}[^:.]{{0,60}}\.$")
_ECHO = re.compile(r"(?:question|sentence|first|second|(?:original|metaphor)[\w ]{0,16}):", re.I)
_LIST_MARKER = re.compile(r"(?:[->•]|\d[.)]) ")
_REFUSAL = re.compile(
    r"(?i)(?:i'm sorry|i am sorry|sorry|i apologi[sz]e), (?:but|i)\b|as an ai\b"
    r"|(?:(?:could|can) you (?:please )?|please )(?:provide|share|give|clarify)[^.]{0,40}sentence"
    r"|i(?: can't| cannot| won't| don't| do not|(?:'m| am) (?:unable|not able) to)\b[^.]{0,60}"
    r"\b(?:sentences?|request|content|metaphor|rewrite|paraphrase"
    r"|(?:help|assist) with th(?:at|is))\b"
)

# The full stop of an initial or of one of these does not end a sentence.
_ABBREVIATION = (
    r"[A-HJ-Z]|Mrs?|Ms|Dr|Prof|St|Mt|Ft|Rev|Fr|Hon|Gen|Col|Maj|Capt|Lt|Sgt|Adm|Gov|Sen|Rep|Pres"
    r"|Messrs|vs|v|cf|e\.g|i\.e|approx"
)
_TIME_OF_DAY = r"[ap]\.m\.(?= (?:[A-Z][a-z]{2,5}day|[A-Z]{2,4})\b)"  # 9 a.m. Monday
# Indic scripts have no capitals, and Devanagari has its own full stop.
_FULL_STOP = re.compile(
    rf"\b(?:(?:{_ABBREVIATION})\.(?= )|{_TIME_OF_DAY})"
    r"|(?P<end>[.!?][\"']?(?= [\"']?[A-Z(\u0900-\u0dff]|$)|।[\"']?)"
)

# Tokens that cannot end a sentence. "his" is allowed after a verb: "the fault was his".
_DANGLING = re.compile(
    r"(?:[,;:(–—-]|\b(?:a|an|the|and|or|but|very|as|than|because|although|if|which|whose"
    r"|my|your|its|our|their|(?<!\bis )(?<!\bwas )his))$"
)
# Words that end a sentence only after a comparison, a relative or an infinitive: "as old as the
# house is", "hard to deal with".
_STRANDED = re.compile(r"\b(?:is|are|was|were|has|had|of|to|with|for|from|into|at|like)$")
_STRANDING = re.compile(
    r"\b(?:(?:as|than|like|what|who|where|how)(?: [\w']{1,20}){1,4} (?:is|are|was|were|has|had)"
    r"|(?:to|be|been|(?:what|who) \w{1,20})(?! (?:an?|the)\b)(?: [\w']{1,20}){1,2} "
    r"(?:of|to|with|for|from|into|at|like))$"
)
_MIN_TRUNCATED_WORD_COUNT = 50


class SentenceParser(ReplyParser):
    """Finds the first sentence of a reply, after any preamble."""

    label, announcement, refusal = _LABEL, _ANNOUNCEMENT, _REFUSAL
    full_stop, dangling, stranded = _FULL_STOP, _DANGLING, _STRANDED

    def parse_sentence(self, reply: str | None) -> str | None:
        """Return the first sentence of `reply`, or None if it is empty, refused or truncated.

        A sentence counts as truncated if it ends the reply without a full stop, and either looks
        unfinished (a final comma or "the", an open quotation) or the reply has 50 words or more.
        """
        text = self.extract_body(reply)
        if isinstance(fields := extract_json(text), dict):
            text = "\n".join(f"{k}: {v}" for k, v in fields.items() if isinstance(v, str))
        first, *others = self._find_content_lines(self.strip_markup(text)) or [""]
        if not first or self.refusal.match(first):
            return None
        if end := next((stop for stop in self.full_stop.finditer(first) if stop["end"]), None):
            return _strip_quotes(first[: end.end()])
        is_truncated = len(text.split()) >= _MIN_TRUNCATED_WORD_COUNT or self._is_unfinished(first)
        return None if is_truncated and not others else _strip_quotes(first)

    def _is_unfinished(self, line: str) -> bool:
        is_open_quotation = line[0] == '"' and line.count('"') == 1
        is_stranded = self.stranded.search(line) and not _STRANDING.search(line)
        return bool(is_open_quotation or is_stranded or self.dangling.search(line))

    def _find_content_lines(self, text: str) -> list[str]:
        """Return the lines of `text` without echoed prompt lines, preambles and labels."""
        lines = [line.strip() for line in text.splitlines() if any(map(str.isalpha, line))]
        # `Sentence: ...` is an echo where a labelled answer follows, and otherwise is the answer.
        if (remainder := list(dropwhile(_ECHO.match, lines))) and self.label.match(remainder[0]):
            lines = remainder
        lines = [line for line in lines if not line.lower().startswith("question:")]
        lines = [line for line in map(self._strip_label, lines) if line and not line.endswith(":")]
        return [line for line in lines if not self.announcement.match(line)]

    def _strip_label(self, line: str) -> str:
        line = re.split("→|->", line)[-1].strip()
        for label in (_LIST_MARKER, self.label):
            if match := label.match(line):
                line = line[match.end() :].strip()
        return line


def _strip_quotes(sentence: str) -> str:
    quote = sentence[0]
    if quote in "\"'" and quote in sentence[-2:]:
        return "".join(sentence[1:].rsplit(quote, 1)).strip() or sentence
    return sentence


parse_sentence = SentenceParser().parse_sentence
