"""Identify function words without a POS tagger, and lemmatize by suffix rules."""

from collections.abc import Mapping

from metaphor_models.text.rendering import clean_word
from metaphor_models.text.word_list import parse_word_set

# An ambiguous word is classed by its more frequent use: `like` is listed, and `back` is not.
_FUNCTION_WORDS = parse_word_set("""
    a an the this that these those each every either neither some any no all both another such
    i me my mine myself you your yours yourself yourselves he him his himself she her hers herself
    it its itself we us our ours ourselves they them their theirs themselves 'em
    who whom whose which what whoever whatever whichever where when why how here there
    someone somebody something anyone anybody anything everyone everybody everything nobody nothing
    about above across after against along alongside amid among amongst around as at before behind
    below beneath beside besides between beyond by despite down during except for from in inside
    into like near of off on onto out outside over per since through throughout till to toward
    towards under underneath unlike until up upon versus via with within without
    and or but nor so yet if because although though unless whereas whether while whilst than
    be am is are was were been being have has had having do does did doing done
    can could may might must shall should will would ought ca wo sha ai
    not n't 's 're 've 'll 'm 'd na ta
""")

LemmaRules = dict[str, str]
"""Maps a suffix to its replacement. The longest match applies. `^` marks the start of a word."""


def is_content_word(word: str) -> bool:
    """Return whether `word` is not a determiner, pronoun, preposition, conjunction or auxiliary."""
    return clean_word(word).lower() not in _FUNCTION_WORDS


def lemmatize(word: str, pos: str, rules: Mapping[str, LemmaRules]) -> str:
    """Return the lemma of `word` by the `rules` for its part of speech `pos`, in lower case.

    A proper noun is returned unchanged. Only the last part of a hyphenated compound is lemmatized.
    """
    if pos == "PROPN":
        return word
    first, hyphen, last = word.lower().rpartition("-")
    return first + hyphen + apply_rules(last, rules.get(pos, {}))


def apply_rules(word: str, rules: LemmaRules) -> str:
    """Return the lower-case `word` with its longest suffix in `rules` replaced, if it has one."""
    anchored = f"^{word}"
    for start in range(len(anchored) if word.removeprefix("'").isalpha() else 0):
        if anchored[start:] in rules:
            return (anchored[:start] + rules[anchored[start:]]).removeprefix("^") or word
    return word
