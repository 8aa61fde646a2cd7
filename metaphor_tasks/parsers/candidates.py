"""Parse a list of words: substitutes, or the words of a sentence that a reply marks."""

import re
from collections.abc import Iterable, Sequence
from itertools import filterfalse

from metaphor_tasks.data.word_forms import LETTERS, find_words, matches_any_word
from metaphor_tasks.parsers.reply import ReplyParser, extract_json, split_reply

#: What comes right before the words in "some good ones are ..." or "it could be replaced with ...".
LEAD_IN = re.compile(r"\b(?:are|is|include|be|as|like|with|by|means) |→|->")

_MAX_WORDS = 3
_MAX_CATEGORIES = 6
_MIN_OPENING_ENTRY_COUNT = 4  # Prose may open with fewer short clauses: "Well, yes, of course, ..."
_NUMBER = r"\(?\d{1,3}[.):]"
_NUMBERED = re.compile(rf"[\s|]{{0,8}}\**(?:{_NUMBER}|\d{{1,3}} [-|]|\d{{1,3}}(?= \w))")
_NUMBER_IN_LINE = re.compile(rf"(?<=[\s,;]){_NUMBER}(?!\d)")
_GLOSS = re.compile(r":|\s[-=]>?|[–—(→|]|\.\s")
_GLOSSED_LINE = re.compile(r"[\w'-]{1,40}(?: \w{1,6})?(?::| - | ?[–—])")
_SEPARATOR = re.compile(r"[,;/|]")
_BOLD = re.compile(r"\*\*([^*\n]{1,60})\*\*")
_FUNCTION_WORD = re.compile(r"\b(?:a|an|the|is|are|was|i|it|this|that|to|of|in|and|or|not|you)\b")
_NONE = re.compile(
    r"(?i)\W*(?:answer:\W*)?(?:none|no|nothing|n/a)\s*(?:[\"'.:(—–-]|\n|$)|\[\s*\]$"
    r"|(?:none of|(?:there (?:is|are)|[\w ]{0,30}(?:has|contains)) no|no (?:words?|metaphor))"
    r"|[\w ]{0,30}(?:does not|doesn't) (?:contain|have|use)"
)
_QUOTED = re.compile(r'(?:"|“|\*\*)([^"“”*\n]{1,40})(?:"|”|\*\*)')


class CandidateParser(ReplyParser):
    """Finds the entries of a list of words in a reply."""

    bullet = re.compile(r"\s{0,8}(?:[-+•·–]|(?:\*|\(?[a-z][.)])(?=\s))")
    punctuation = "\"'.।,;!…[] "
    candidate = re.compile(rf"{LETTERS}(?:[ '-]{LETTERS})*")
    # Conversational filler. "I", "here" and "unfortunately" alone are valid candidates.
    filler = re.compile(
        r"(?:i'm|i'd|here's|here (?:is|are|you|they|it)|hope (?:this|that|these)|as an ai|etc"
        r"|but not)(?: |$)|(?:i|unfortunately) "
    )
    aside = re.compile(r"note:|n/a|avoid\b[^:,]{0,20}:|not:", re.I)
    stopped_words = re.compile(r" ?(?:[\w-]{1,40}\. ){2,}[\w-]{1,40}\.?")  # Rose. Grew. Swelled.
    and_so_on = re.compile(r"\b(?:and so (?:on|forth)|etc)\b")
    for_example = re.compile(r"\b(?:e\.g|i\.e)\.,?")
    opening_as = re.compile("as ")  # In "as high as hills", "as" is not a lead-in.

    def parse_candidates(self, reply: str | None, padded: bool = True) -> list[str]:
        """Return the distinct entries of a list of words, in order and in lower case.

        The list may be numbered, bulleted, comma-separated, JSON or glossed. Phrases of up to three
        words count. Preambles, headings, glosses, reasoning and prose do not.

        Args:
            reply: The raw reply.
            padded: Whether to accept a comma-separated line that starts with four short entries
                and continues with long phrases. If false, such a line is ignored as prose.
        """
        text = self.extract_body(reply)
        candidates = self._clean_entries(_find_json_entries(text))
        for segment in split_reply(text):
            candidates = candidates or self._clean_entries(self._find_list_entries(segment))
            if not candidates:
                candidates = self._clean_entries(self._find_plain_entries(segment, padded))
        return list(dict.fromkeys(candidates))

    def parse_marked_words(self, reply: str | None) -> list[str] | None:
        """Return the lower-case words that `reply` lists, quotes or puts in bold.

        The list is empty if `reply` says that there are none. Return None if it gives no answer.
        """
        text = next(iter(split_reply(self.extract_answer(reply))), "")
        if _NONE.match(self.strip_markup(text).strip()):
            return []
        quoted = [phrase for phrase in _QUOTED.findall(text) if len(phrase.split()) <= _MAX_WORDS]
        entries = self.parse_candidates(reply, padded=False) or quoted
        words = [word.lower() for entry in entries for word in find_words(entry)]
        return [] if words == ["none"] else list(dict.fromkeys(words)) or None

    def _clean_entries(self, entries: Iterable[str]) -> list[str]:
        """Return the `entries` that are a word or short phrase, in lower case and unpunctuated."""
        texts = (" ".join(self.strip_markup(entry).lower().split()) for entry in entries)
        phrases = (text.strip(self.punctuation) for text in texts)
        short_phrases = (phrase for phrase in phrases if phrase.count(" ") < _MAX_WORDS)
        return list(filterfalse(self.filler.match, filter(self.candidate.fullmatch, short_phrases)))

    def _find_list_entries(self, text: str) -> list[str]:
        """Return the words of the numbered entries of `text`, falling back to bulleted entries."""
        lines = text.splitlines()
        if any(len(_NUMBER_IN_LINE.findall(f" {line}")) > 1 for line in lines):
            lines = _NUMBER_IN_LINE.sub("\n1.", text).splitlines()
        for marker in (_NUMBERED, self.bullet):
            if entries := [line[match.end() :] for line in lines if (match := marker.match(line))]:
                headwords = (word for entry in entries for word in self._find_headwords(entry))
                return self._find_labelled_entries(entries) or list(headwords)
        return []

    def _find_labelled_entries(self, entries: list[str]) -> list[str]:
        """Return the words after the labels in `entries`, as in `Speed: fast` or `ran → fled`."""
        parts = [_GLOSS.split(self.strip_markup(entry).strip(), maxsplit=1) for entry in entries]
        words = [word for part in parts for word in _SEPARATOR.split(part[-1])]
        if any(len(part) == 1 for part in parts) or any(len(word.split()) != 1 for word in words):
            return []
        has_one_label = len(parts) > 1 and len({label for label, _ in parts}) == 1
        has_categories = len(parts) <= _MAX_CATEGORIES and all(":" in entry for entry in entries)
        return words if has_one_label or (has_categories and len(words) > len(parts)) else []

    def _find_headwords(self, entry: str) -> list[str]:
        """Return the candidate words of the list `entry`, without their explanation."""
        first, *others = _SEPARATOR.split(_GLOSS.split(self.strip_markup(entry).strip())[0])
        if len(first.split()) > _MAX_WORDS:
            return _BOLD.findall(entry)[:1]
        return [first, *(other for other in others if len(other.split()) == 1)]

    def _find_plain_entries(self, text: str, padded: bool) -> list[str]:
        """Return the entries of a list in `text` that has no numbers or bullets.

        `padded` is passed to `_split_inline_entries`.
        """
        lines = [line.strip() for line in self.strip_markup(text).splitlines()]
        lines = [line for line in lines if line and not line.endswith((":", "!", "?"))]
        lines = [line for line in lines if not self.aside.match(line)]
        glossed = [line for line in lines if _GLOSSED_LINE.match(line)]
        if len(lines) > 1 and len(glossed) > len(lines) / 2:
            headwords = [_GLOSS.split(line)[0] for line in glossed]
            return self._find_labelled_entries(glossed) or headwords
        candidates: list[str] = []
        for line in lines:
            entries = self._split_inline_entries(line, padded)
            if candidates and not entries and len(line.split()) > _MAX_WORDS + 1:
                break
            candidates += entries
        return candidates

    def _split_inline_entries(self, line: str, padded: bool) -> list[str]:
        """Return the entries of `line`, such as `Words: a, b (gloss) and c.`, or `[]` for prose.

        If `padded`, a list whose opening entries are valid is accepted however many others are not.
        """
        line = self.for_example.sub(":", re.sub(r"\([^()]{0,200}\)", "", line)).rpartition(":")[2]
        if self.stopped_words.fullmatch(line):
            line = line.replace(".", ",")
        line = self.and_so_on.split(re.split(r"\.\s|\s[-–—]\s", line)[0].lower())[0]
        entries = [entry.strip() for entry in _SEPARATOR.split(line) if entry.strip()]
        if len(entries) == 1:
            words = entries[0].split()
            if len(words) > _MAX_WORDS and not (_FUNCTION_WORD.search(line) or line.endswith(".")):
                return words
            is_sentence = len(words) > 1 and line.endswith(".") and _FUNCTION_WORD.match(words[0])
            return [] if is_sentence else self._clean_entries(entries)
        if entries:
            if len(entries[0].split()) > 2 and not self.opening_as.match(entries[0]):
                entries[0] = LEAD_IN.split(entries[0])[-1]
            entries[-1:] = filter(None, re.split(r"\b(?:and|or) ", entries[-1]))
        valid_entries = self._clean_entries(entries)
        opening_count = len(self._clean_entries(entries[:_MIN_OPENING_ENTRY_COUNT]))
        is_padded_list = padded and opening_count == _MIN_OPENING_ENTRY_COUNT
        return valid_entries if is_padded_list or len(valid_entries) > 0.7 * len(entries) else []


parse_candidates = CandidateParser().parse_candidates
parse_marked_words = CandidateParser().parse_marked_words


def _find_json_entries(text: str) -> list[str]:
    """Return the strings of a JSON array in `text`, which may be in an object or be truncated."""
    value = extract_json(text)
    if isinstance(value, dict):
        value = next((cell for cell in value.values() if isinstance(cell, list)), [*value.values()])
    heads = [
        entry.get("word") or next((cell for cell in entry.values() if isinstance(cell, str)), None)
        if isinstance(entry, dict)
        else entry
        for entry in value or []
    ]
    if entries := [_GLOSS.split(head)[0] for head in heads if isinstance(head, str)]:
        return entries
    opening = re.search(r'\[\s{0,16}"', text)
    return re.findall(r'"([^"\n]*)"', text[opening.start() :]) if opening else []


def match_listed_words(words: Sequence[str], listed: Sequence[str]) -> list[bool]:
    """Return one flag for each of a sentence's `words`: whether it matches a word in `listed`.

    `listed` has lower-case words from a reply. A listed word that is not among `words` matches any
    of them that has the same lemma.
    """
    lowered = [word.lower() for word in words]
    absent = [word for word in listed if word not in lowered]
    return [word in listed or matches_any_word(word, absent) for word in lowered]


def parse_sentence_words(reply: str | None, words: Sequence[str]) -> list[str] | None:
    """Return the lower-case words that `reply` lists as metaphors, or None if it is unparsed.

    `words` are the words of the sentence. A reply is also unparsed if it lists words but none of
    them matches `words`, as with "Yes.".
    """
    listed = parse_marked_words(reply)
    return listed if not listed or any(match_listed_words(words, listed)) else None
