"""Parse the answer to "does this sentence follow from that one?"."""

import re

from metaphor_tasks.parsers.yes_no import parse_binary_answer

# "No, the first is a metaphor" gives a reason here, and not a second answer.
_OF_METAPHOR = re.compile(r"\b(?:metaphor|figurative|literal)\w*", re.I)
_HYPOTHESIS = r"(?:the (?:second|hypothesis|statement|conclusion)|(?:sentence )?2|it\W*$)"
_ENTAILS = re.compile(
    rf"\b(?:(?:entails?|impl(?:y|ies)|supports?)(?= {_HYPOTHESIS}|\W*$)"
    r"|(?<!as )follows?(?= from|\W*$)"
    r"|(?:entailed|implied|inferred)(?= by| from|\W*$)|entailment(?=\W*$))"
)
_NEGATION = re.compile(r"n't\b|\b(?:no|not|non|never|cannot|neither)\b|\bfails? to\b")
_OTHER_LABEL = re.compile(
    rf"^\W*(?:(?:answer|label): |(?:it|this) is (?:an? )?)?"
    rf"(?:contradiction|neutral|not_entailment)\W*$|\bcontradicts (?:{_HYPOTHESIS}|the premise)"
)


def parse_entailment(reply: str | None) -> bool | None:
    """Return whether `reply` affirms entailment, or None if it gives no answer or both answers.

    It accepts a yes or no, as `parse_yes_no` does, or a statement such as "it does not follow".
    """
    return parse_binary_answer(_OF_METAPHOR.sub("such", reply or ""), _parse_statement)


def _parse_statement(clause: str) -> set[bool]:
    if match := _ENTAILS.search(clause):
        phrase = re.split("[,:]", clause[: match.start()])[-1]
        return {len(_NEGATION.findall(phrase)) % 2 == 0}
    return {False} if _OTHER_LABEL.search(clause) and not _NEGATION.search(clause) else set()
