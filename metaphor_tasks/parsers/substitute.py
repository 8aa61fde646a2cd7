"""Parse the one word that a model offers in place of another."""

import re

from metaphor_tasks.data.word_forms import LETTERS, matches_any_word
from metaphor_tasks.parsers.assertions import remove_unasserted_clauses
from metaphor_tasks.parsers.candidates import LEAD_IN, CandidateParser
from metaphor_tasks.parsers.reply import split_reply

_QUOTED = re.compile(
    r"\*\*([^*\n]{1,60})\*\*|[\"“]([^\"”\n]{1,60})[\"”](?!:)|\B['‘]([\w -]{1,60})['’]\B"
)
# A quoted word that the reply rejects: `not "flew" but`, `"flew" would not do`.
_NAMED = r"(?:\*\*|[\"“'‘])[\w -]{1,60}[,.]?(?:\*\*|[\"”'’])"
_REJECTED = re.compile(
    rf"(?i)(?:\bnot|n't|\brather than|\binstead of|\bavoid)(?: use| say| choose| mean)? {_NAMED}"
    rf"|{_NAMED} (?:(?:is|does|would) ?(?:not|n't)"
    r"(?! literal| mean| (?:an? )?(?:metaphor|figurative))"
    r"|(?:is|would be) (?:too|wrong|also (?:an? )?(?:metaphor|figurative)))"
    r"|^not \w{1,30},? but\b"
)
# One word after "the answer is" or the like, which takes precedence over quoted words.
_DECLARED = re.compile(
    r"(?im)\b(?:answer|replacement|substitute|best word)(?: is:?| would be:?|:)\s{1,8}"
    r"[\"']?([^\W\d_][\w-]{0,40})(?:[.!]?[\"']|[.!]|$)"
)


class SubstituteParser(CandidateParser):
    """Finds the substitute that a reply offers, alone, in a list or in prose."""

    rejected, declared = _REJECTED, _DECLARED
    arrow = re.compile("→|->")
    word = re.compile(rf"{LETTERS}(?:['-]{LETTERS})*")

    def parse_substitute(self, reply: str | None, word: str, sentence: str) -> str | None:
        """Return the first substitute in `reply` for `word` of `sentence`, in lower case, or None.

        A form of `word` itself counts only if `reply` offers nothing else.
        """
        text = self.rejected.sub("", next(iter(split_reply(self.extract_body(reply))), ""))
        lines = filter(None, map(str.strip, text.splitlines()))
        first_line = next((line for line in lines if not self.strip_markup(line).endswith(":")), "")
        candidates = (
            self._find_line_candidates(first_line, sentence)
            or self.parse_candidates(text, padded=False)
            or self._find_quoted_words(text, sentence)
        )
        if " " in first_line:
            declared = self.declared.findall(remove_unasserted_clauses(self.strip_markup(text)))
            candidates = self._clean_entries(declared) + candidates
        return min(candidates, key=lambda other: matches_any_word(other, [word]), default=None)

    def _find_line_candidates(self, line: str, sentence: str) -> list[str]:
        """Return the candidate substitutes in the reply's `line`, in order of precedence.

        These are quoted words, the only word that is not in `sentence`, a word after a lead-in such
        as "is", and the entries of a list.
        """
        words = self.word.findall(self.strip_markup(line).lower())
        sentence_words = set(self.word.findall(sentence.lower()))
        new_words = [word for word in words if word not in sentence_words]
        introduced = self._clean_entries(LEAD_IN.split(self.strip_markup(line))[1:][-1:])
        has_lead_in = len(words) > 2 or self.arrow.search(line)
        return [
            *self._find_quoted_words(line, sentence),
            *(new_words if len(new_words) == 1 and len(words) > 2 else []),
            *(word for word in introduced if " " not in word and has_lead_in),
            *self.parse_candidates(line, padded=False),
        ]

    def _find_quoted_words(self, text: str, sentence: str) -> list[str]:
        """Return the quoted or bold words of `text`, except labels and phrases of `sentence`."""
        entries = self._clean_entries("".join(groups) for groups in _QUOTED.findall(text))
        entries = [entry for entry in entries if entry != "answer"]
        return [entry for entry in entries if " " not in entry or entry not in sentence.lower()]


parse_substitute = SubstituteParser().parse_substitute
