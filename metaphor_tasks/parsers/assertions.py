"""Separate a reply's assertions from its questions, suppositions, concessions and retractions."""

import re
from collections.abc import Iterator

#: Words that introduce a conclusion.
THEREFORE = r"(?i:\b(?:so|therefore|thus|hence|overall|in short|in conclusion|in summary)\b)"

_SENTENCE_BREAK = re.compile(r"(?<=\n)|(?<=[.!?] )(?<!\be\.g\. )(?<!\bi\.e\. )")
# A clause starts at a semicolon, a dash, a bracket or a conjunction, but not in "anything but".
_CLAUSE_BREAK = re.compile(
    r"(?i)(?<=[;—)])|(?=\()|(?<=, )(?=(?:and|as|yet|which|making)\b)"
    r"|(?<!thing )(?=\b(?:but|so|because|since|although|though|while|whereas)\b)"
)
_CONTRAST = re.compile(r"(?:but|yet|whereas)\b", re.I)

# "If it said snail, …", "Had it said snail, …", "In another context, …". Not "as if", nor "if I
# had to choose".
_SUPPOSITION = re.compile(
    r"(?i)(?<!\bas )\bif\b(?! i (?:had|have) to| i must| anything)"
    r"|\b(?:unless|whether|otherwise|suppos(?:e|ing)|assuming|hypothetically|would have been)\b"
    r"|(?:^\W{0,4}|, |\b(?:but|though|although|and) )(?:had|were|should) "
    r"(?:it|the|this|that|there|we|you|they|he|she|i)\b"
    r"|\b(?:another|other|a different) (?:context|sentence|case|reading)s?\b"
)
_CONSEQUENCE = re.compile(r"\W{0,4}(?:then|in that case)\b", re.I)
# A view that is raised only to be set aside: "one might say yes", "at first sight it is A".
_TENTATIVE = re.compile(
    r"(?i)\b(?:tempt(?:ing|ed)|at first|initially|on the surface"
    r"|(?:some|others|many)(?: \w{1,12}){0,2} (?:say|argue|think|call|pick|choose)"
    r"|(?:one|you) (?:might|may|could) (?:say|argue|think|call|pick|choose))\b"
)
# "Although it looks like a metaphor, …": up to the comma.
_CONCESSION = re.compile(r"^(?:although|though|while)\b[^,\n]{0,200},", re.I)

_REVISION_MARKER = re.compile(
    r"(?i)(?:(?<=[.!?…,—] )|(?<=[\n…—])|(?<=\bbut )|(?<=\bno ))"
    r"(?:wait[,.!:—…]|actually,|correction\b|on (?:second thoughts?|reflection)\b|i mean,?(?= ))"
)


def list_asserted_clauses(text: str) -> list[str]:
    """Return the clauses of `text`, except questions, suppositions and tentative views."""
    return [clause for clause, is_asserted in _iter_clauses(text) if is_asserted]


def remove_unasserted_clauses(text: str) -> str:
    """Return `text` with each question, supposition or tentative clause replaced by a newline."""
    return "".join(clause if is_asserted else "\n" for clause, is_asserted in _iter_clauses(text))


def ends_in_supposition(text: str) -> bool:
    """Return whether `text` ends inside a supposition ("if ...") or a tentative clause."""
    return any(not is_asserted for _, is_asserted in list(_iter_clauses(f"{text}…"))[-1:])


def split_revisions(text: str) -> list[str]:
    """Return `text` split at self-corrections such as "Wait,", in reverse order."""
    return _REVISION_MARKER.split(text)[::-1]


def _iter_clauses(text: str) -> Iterator[tuple[str, bool]]:
    """Yield `(clause, is_asserted)` for each clause of `text`.

    Questions, suppositions ("if ...") and tentative views ("one might say ...") are not asserted. A
    supposition extends to a "but" or to the end of its sentence, and through a following "Then".
    """
    is_supposition = False
    for sentence in filter(None, _SENTENCE_BREAK.split(text)):
        is_supposition = is_supposition and bool(_CONSEQUENCE.match(sentence))
        is_question = sentence.rstrip().endswith("?")
        for clause in filter(None, _CLAUSE_BREAK.split(sentence)):
            clause = _CONCESSION.sub("", clause)
            is_supposition = is_supposition and not _CONTRAST.match(clause)
            is_supposition = is_supposition or bool(_SUPPOSITION.search(clause))
            yield clause, not (is_question or is_supposition or _TENTATIVE.search(clause))
