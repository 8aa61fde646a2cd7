"""Parse the answer to "is this a metaphor?", given as a yes or no or as a statement."""

import re
from collections.abc import Callable, Iterable
from itertools import filterfalse

from metaphor_tasks.parsers.assertions import THEREFORE, list_asserted_clauses, split_revisions
from metaphor_tasks.parsers.reply import extract_answer, split_reply, strip_markup

_ECHOED_OPTIONS = re.compile(r"[\"']?\byes[\"']? ?(?:/|,? ?or|and|nor) ?[\"']?no\b[\"']?")
_UNDECIDED = re.compile(r"\W{0,8}yes and no\b")
_QUOTATION = re.compile(r'"([^"\n]{0,600})"(:?)')
_REFUSAL = re.compile(
    r"[^.!?\n]{0,200}\bi (?:can't|cannot|won't|will not) (?:help|answer|assist|do)"
)

# "no" is an answer before punctuation or a new clause ("no he is"), but not in "no doubt".
_PUNCTUATION = r"[ \t]{0,3}(?:[^\w \t\"-]|\"(?!\w)|-[ -]|$)"
_NEW_CLAUSE = r" (?:it|its|the|this|that|there|s?he|they|we|i|because|since|as|not)\b"
_VERDICT = (
    r"((?:yes|yeah|yep)\b(?!-\w)"
    r"|(?:no|nope|not really|not at all|probably not|true(?!, \w)|false)\b"
    rf"(?={_PUNCTUATION}|{_NEW_CLAUSE}))"
)
_YES = ("yes", "yeah", "yep", "true")
_QUOTED_ANSWER = re.compile(rf"{_VERDICT}\W?|metaphor(?:ical)?|figurative|literal")
# The model's answer to the opposite question, "Is it literal? No." or "Literal: no".
_OF_LITERALNESS = re.compile(
    r"(?m)(?:^|(?<=\. ))(?:(?=[^.?\n]{0,120}literal)(?:(?!metaphor|figurative)[^.?\n]){1,160}\?"
    rf"|[- ]{{0,4}}literal\w{{0,2}}:) {_VERDICT}"
)

# The positions of a verdict. There is no verdict in "Yes? Let me see" or in "Yes is tempting".
_OPENING = re.compile(
    r"\W{0,8}(?:(?:well|sure|ok|okay|hmm|a|answer)[,:.!]\s{1,4}"
    rf"|(?:actually|technically|probably|definitely),? )?{_VERDICT}"
    r"(?!\?|\"? (?:is|would be|seems) (?:tempting|wrong|incorrect|not)\b)"
)
_ALONE = re.compile(r"\W{0,4}(?:\n|$)")
_LABEL = r"(?:answer|verdict|conclusion|response|result|label)"
_LABELLED = re.compile(
    rf"(?:{_LABEL}(?: to [\w ]{{1,20}}?)?\"?(?: ?[:=-]| is:?)|(?:^metaphor|metaphor\w{{0,12}}\"):)"
    rf"\s{{0,8}}[\"'\[(]?{_VERDICT}",
    re.MULTILINE,
)
_CLOSING = re.compile(rf"(?:^\W{{0,8}}|{THEREFORE}[,:]? ){_VERDICT}")
_INSIDE = re.compile(
    rf"(?:^\W{{0,8}}|[,:–] ?|\b(?:say|is|be|with|but) )[\"']?(?!true|false){_VERDICT}"
)
_DECLINED = re.compile(r"(?:\bnot|n't|\bcannot|\bnever|\bwrong to) (?:say|be|answer|go with) \S+")

# A clause with one of these hedges asserts nothing about the item's sentence.
_HEDGE = re.compile(
    r"\b(?:sorry|unable|not sure|unsure|unclear|may|might|could|can be|often|usually|sometimes"
    r"|only seems|would be (?:an? )?\w{1,16} (?:for|with|in|when)|asks|asking|need to|between"
    r"|a metaphor is|(?<!\bno )metaphors are|the rest|other words are)\b"
)
# Clauses before this phrase describe other uses: "it is literal of food, but here …".
_BUT_HERE = re.compile(r"(?:but|yet|whereas|however),? (?:here|in this)\b")

# Returns the answers that a clause states without a yes or a no.
type StatementParser = Callable[[str], set[bool]]


def parse_yes_no(reply: str | None) -> bool | None:
    """Return True for a `reply` of yes, False for no, or None if it gives neither or both.

    The order of precedence is: a "final answer", an opening yes or no that is not retracted, a
    later one, and a statement such as "the sentence is literal". Reasoning, questions, suppositions
    and quoted sentences are ignored.
    """
    return parse_binary_answer(reply, _parse_metaphor_statement)


def parse_binary_answer(reply: str | None, parse_clause: StatementParser) -> bool | None:
    """Return True for a `reply` of yes, False for no, or None if it gives neither or both.

    `parse_clause` returns the answers that a clause states without the word yes or no.
    """
    for segment in split_reply(strip_markup(extract_answer(reply)).lower()):
        if _QUOTATION.fullmatch(segment) and _OPENING.match(segment):
            segment = segment.strip('"')
        if _UNDECIDED.match(segment):
            return None
        text = _QUOTATION.sub(_mask_quotation, _ECHOED_OPTIONS.sub("", segment))
        text = _OF_LITERALNESS.sub("", text)
        if not _REFUSAL.match(text) and (answers := _find_answers(text, parse_clause)):
            return answers.pop() if len(answers) == 1 else None
    return None


def _mask_quotation(quotation: re.Match[str]) -> str:
    """Return "it" for the match `quotation`, or its text if it is a verdict or JSON key."""
    is_answer_or_key = quotation[2] or _QUOTED_ANSWER.fullmatch(quotation[1])
    return quotation[0] if is_answer_or_key else "it"


def _find_answers(text: str, parse_clause: StatementParser) -> set[bool]:
    """Return the answers (True for yes) that `text` gives after its self-corrections.

    `text` is split at markers such as "Wait,". The result has the answers of the last part with an
    explicit yes or no, plus those that `parse_clause` finds in the last later part with any.
    """
    stated_answers: set[bool] = set()
    for revision in split_revisions(text):
        clauses = list(filterfalse(_HEDGE.search, list_asserted_clauses(revision)))
        if verdicts := _find_verdicts(revision, clauses, parse_clause):
            return verdicts | stated_answers
        stated_answers = stated_answers or _parse_statements(clauses, parse_clause)
    return stated_answers


def _find_verdicts(text: str, clauses: list[str], parse_clause: StatementParser) -> set[bool]:
    """Return the explicit yes/no answers (True for yes) in `text`, which asserts `clauses`.

    An answer at the start has precedence, then one after a label such as "answer:", then one in the
    last clause. `parse_clause` adds the answer that a justification or conclusion states.
    """
    clauses = [_DECLINED.sub("", clause) for clause in clauses]
    labelled = _LABELLED.findall("".join(clauses))
    closing = _CLOSING.findall(clauses[-1]) if clauses else []
    if opening := _OPENING.match(text):
        if _ALONE.match(text, opening.end()):
            return _to_booleans([opening[1]])
        justified_answers = _parse_justification(text[opening.end() :], parse_clause)
        return _to_booleans([opening[1], *labelled]) | justified_answers
    if labelled or closing:
        return _to_booleans(labelled or closing)
    inline_answers = _to_booleans(word for clause in clauses for word in _INSIDE.findall(clause))
    return inline_answers and inline_answers | _parse_statements(
        _find_conclusion(clauses), parse_clause
    )


def _parse_justification(text: str, parse_clause: StatementParser) -> set[bool]:
    """Return the answer that `parse_clause` finds in the first asserted clause of `text`.

    `text` is the rest of a reply after its yes or no. The set is empty if the clause is hedged or
    gives both answers.
    """
    clause = "".join(list_asserted_clauses(text)[:1]).strip(" ,")
    answers = set() if _HEDGE.search(clause) or "dead metaphor" in clause else parse_clause(clause)
    return answers if len(answers) == 1 else set()


def _to_booleans(verdicts: Iterable[str]) -> set[bool]:
    return {verdict in _YES for verdict in verdicts}


def _find_conclusion(clauses: list[str]) -> list[str]:
    return [clause for clause in clauses if re.search(THEREFORE, clause)][-1:]


def _parse_statements(clauses: list[str], parse_clause: StatementParser) -> set[bool]:
    """Return the answers that `parse_clause` finds in `clauses`, ignoring any before "but here".

    If the last concluding clause ("so ...") states an answer, the other clauses are ignored too.
    """
    starts = [index for index, clause in enumerate(clauses) if _BUT_HERE.match(clause)]
    clauses = clauses[max(starts, default=0) :]
    concluded = {answer for clause in _find_conclusion(clauses) for answer in parse_clause(clause)}
    return concluded or {answer for clause in clauses for answer in parse_clause(clause)}


# Not "metaphor-free", and not "literally impossible", which is said of metaphors.
_KEYWORD = re.compile(
    r"\b(?:metaphor\w{0,8}|figurative\w{0,2}|figure of speech|(?P<literal>literal\w{0,2}))\b"
    r"(?!-free| (?:impossib|false|untrue|absurd|nonsens|not\b|cannot|can't|unable))"
)
# Negation ends with its phrase: "a simile, not a metaphor", "has no wings and is a metaphor".
_PHRASE_BREAK = re.compile(r"[,:]| - |(?= (?:and|rather than|instead of|as opposed to|nor) )")

# Negative words that deny nothing.
_EMPHATIC = re.compile(
    r"\b(?:(?:no|without(?: an?y?)?|little|not|n't) (?:doubt|question|denying)"
    r"|(?:cannot|can't) (?:deny|be denied)|nothing (?:but|more than|less than)"
    r"|not only(?! literal))\b"
)
_NEGATION = re.compile(
    r"n't\b|\b(?:no|not|non|never|cannot|none|nothing|neither|nor|without|hardly|unlikely|doubt"
    r"|lacks?|devoid|free of|false|wrong|incorrect|far from|anything but|rather than|instead of"
    r"|as opposed to|fails?|disagree|deny)\b"
)
# What may stand between a negation and the word that it denies: "I do not think that it is being
# used as a metaphor". After other words, as in "not a very fresh metaphor", its scope is unknown.
_WITHIN_NEGATION = re.compile(
    r"(?:\W|\b(?:an?|the|any|its|it|this|that|there|here|in|as|of|to|with|about|s"
    r"|is|are|be|being|been|seems?|appears?|contains?|ha(?:s|ve)|includes?|involves?|employs?"
    r"|us(?:e|es|ed|ing)|meant|intended|taken?|read|interpreted|understood|considered|counts?"
    r"|functions?|think|believe|see|find|say|call|consider|words?|verb|sentence|phrase|example"
    r"|really|actually|truly|strictly|purely|clear|obvious|apparent|real|true|actual|at all)\b)*+"
)
# The words before an affirmed keyword: a verb, or only a conjunction, as in "but a metaphor".
_AFFIRMING = re.compile(
    r"(?:\b(?:is|are|'s|be|contains?|has|uses?|used|using|includes|employs|meant|making it"
    r"|(?:functions|serves|acts|works|counts) as)"
    r"(?: (?:one|in|as|its|used|being|indeed|here|all|\w{1,16}ly"
    r"|an? (?:example|type|kind) of)){0,3}"
    r"(?: (?:an?|the)(?: \w{1,16})?)?"
    r"|^\W{0,8}(?:but|so|and)(?: rather| instead)?(?: as)?(?: an?)?) $"
)
# "Metaphorical." as the whole clause.
_BARE = re.compile(r" ?(?:an? )?\w{1,16}[^\w:]{0,8}")


def _parse_metaphor_statement(clause: str) -> set[bool]:
    """Return the answers that `clause` states: True if metaphorical or not literal, else False."""
    answers = set()
    if _BARE.fullmatch(clause):
        clause = f"is {clause.strip()}"
    for phrase in _PHRASE_BREAK.split(_EMPHATIC.sub("is", clause)):
        start = 0
        for keyword in _KEYWORD.finditer(phrase):
            if (is_affirmed := _get_polarity(phrase[start : keyword.start()])) is not None:
                answers.add(is_affirmed != bool(keyword["literal"]))
            start = keyword.end()
    return answers


def _get_polarity(prefix: str) -> bool | None:
    """Return True if `prefix` affirms the word after it, False if it negates it, or else None."""
    _, *after_negations = _NEGATION.split(prefix)
    if not after_negations:
        return True if _AFFIRMING.search(prefix) else None
    if all(_WITHIN_NEGATION.fullmatch(words) for words in after_negations):
        return len(after_negations) % 2 == 0
    return None
