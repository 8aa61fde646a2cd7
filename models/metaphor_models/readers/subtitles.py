"""Read the spoken text of SRT and WebVTT files.

webvtt-py drops the text after a blank line in a cue or between `<` and `>`, and pysubs2 takes
WebVTT's cue identifiers and notes for speech. Only the text is needed, so patterns split the cues.
"""

import html
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from metaphor_models.readers.documents import ExtractedText, read_text
from metaphor_tasks.errors import MetaphorError

_TIMING_LINE = r"^[\d:.,]+ *-->.*$"
_CUE_HEADERS = {
    ".srt": re.compile(rf"(?:^\d+\n\n?)?{_TIMING_LINE}", re.MULTILINE),
    ".vtt": re.compile(rf"(?:^\n.+\n|^\d+\n)?{_TIMING_LINE}", re.MULTILINE),
}
_VTT_METADATA = re.compile(r"\n\n(?:NOTE|STYLE|REGION)\b.*(?:\n.+)*")
_MARKUP = re.compile(
    r"</?(?:[biusc]|v|br|font|lang|ruby|span)(?:[. /][^<>]*)?>|<[\d:.]{5,}>|\{\\[^{}]*\}|[♪♫]", re.I
)
_SPEAKER_LABEL = re.compile(r"(?:>+ *|- *)?([^\s:][^:]{0,40}):(?: +|$)")
_BRACKETS = re.compile(r"(?P<before>[\w,] )?(?P<brackets>\[[^\[\]]*\])(?=(?P<after> ?[^\s\[])?)")
_COMMON_SOUND = re.compile(r"music|applause|laugh|inaudible|cheer|crosstalk|noise|__", re.I)
_MAX_ROLL_UP_LINES = 4
_MIN_ROLLING_SHARE = 0.1  # Of the cues. Fewer repetitions than this are taken to be spoken.


def extract_subtitle_text(path: Path, encoding: str | None) -> ExtractedText:
    """Return one line per subtitle at `path`. The main text omits speakers and sound descriptions.

    Raise `MetaphorError` if the file does not decode as `encoding`, is too long or has no subtitle.
    """
    lines = re.split(r"\r*\n|\r", read_text(path, encoding))
    content = _VTT_METADATA.sub("", "\n".join(map(str.strip, lines)))
    _, *bodies = _CUE_HEADERS[path.suffix.lower()].split(content)
    if not bodies:
        raise MetaphorError(f"{path}: no cue was found, such as `00:00:01,000 --> 00:00:02,000`.")
    cues = [html.unescape(_MARKUP.sub("", body)).splitlines() for body in bodies]
    cues = _remove_roll_up_repeats([[*filter(None, map(str.split, cue))] for cue in cues])
    unlabelled_text = "\n".join(map(" ".join, _remove_speaker_labels(cues)))
    speech = _BRACKETS.sub(_replace_sound_description, unlabelled_text)
    main_text = "\n".join(" ".join(words) for words in map(str.split, speech.split("\n")) if words)
    return ExtractedText(main_text, "\n".join(" ".join(cue) for cue in cues if cue))


def _remove_roll_up_repeats(cues: list[list[list[str]]]) -> list[list[str]]:
    """Return each cue's lines as strings, without words that roll-up (scrolling) captions repeat.

    Each line of `cues` is a list of words. Nothing is removed if few consecutive cues overlap.
    """
    cues = [cue for cue in cues if cue]
    overlaps = [_count_repeated_words(previous, cue) for previous, cue in pairwise([[], *cues])]
    # A cue that is repeated whole may be spoken twice, so only partial overlaps are evidence.
    pairs = list(zip(cues, overlaps, strict=True))
    partial_count = sum(0 < overlap < sum(map(len, cue)) for cue, overlap in pairs)
    new_cues: list[list[str]] = []
    for cue, overlap in pairs:
        skip_count = overlap if partial_count >= _MIN_ROLLING_SHARE * len(cues) else 0
        new_cues.append([])
        for words in cue:
            if words[skip_count:]:
                new_cues[-1].append(" ".join(words[skip_count:]))
            skip_count = max(0, skip_count - len(words))
    return new_cues


def _count_repeated_words(previous_cue: list[list[str]], cue: list[list[str]]) -> int:
    """Return the number of words at the start of `cue` that repeat the end of `previous_cue`."""
    words = [word for line in cue for word in line]
    for line_count in range(_MAX_ROLL_UP_LINES, 0, -1):
        tail = [word for line in previous_cue[-line_count:] for word in line]
        if words[: len(tail)] == tail:
            return len(tail)
    return 0


def _remove_speaker_labels(cues: list[list[str]]) -> list[list[str]]:
    """Return `cues` without speaker labels, such as `Ann:`, at the start of a line.

    A label is removed if it is a name that recurs, or if most cues have a label.
    """
    matches = (_SPEAKER_LABEL.match(line) for cue in cues for line in cue)
    label_counts = Counter(match[1] for match in matches if match)
    is_transcript = label_counts.total() > max(1, len(cues) / 2)

    def remove_label(line: str) -> str:
        if not (match := _SPEAKER_LABEL.match(line)):
            return line
        is_name = (match[1].istitle() or match[1].isupper()) and len(match[1].split()) <= 3
        is_label = is_transcript or (is_name and label_counts[match[1]] > 1)
        return line[match.end() :] if is_label else line

    return [list(map(remove_label, cue)) for cue in cues]


def _replace_sound_description(match: re.Match[str]) -> str:
    """Return the replacement for a `_BRACKETS` match, which drops a description such as `[music]`.

    The bracketed text is kept only if it is inside a sentence and does not match `_COMMON_SOUND`.
    """
    before, after = match["before"] or "", match["after"] or ""
    is_in_sentence = after.islower() or (before and after)
    is_speech = is_in_sentence and not _COMMON_SOUND.search(match["brackets"])
    return match[0] if is_speech else f"{before} "
