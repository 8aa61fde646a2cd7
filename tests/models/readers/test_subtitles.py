import pytest

from metaphor_tasks.errors import MetaphorError

SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}A <i>tide</i>
of debt

2
00:00:02,000 --> 00:00:03,000
[gulls cry]

3
00:00:03,000 --> 00:00:04,000
rose in
1998
"""
VTT = """WEBVTT - Harbour towns

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.000 align:start
<v Ann>A tide of&nbsp;debt

NOTE Check the year.

00:03.000 --> 00:04.000
rose <00:03.500><c>in</c> 1998
"""
ROLLING = """WEBVTT

00:01.000 --> 00:02.000
\x20
A tide of debt

00:02.000 --> 00:02.010
A tide of debt
\x20

00:02.010 --> 00:03.000
A tide of debt
rose in 1998
"""


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize(
    ("name", "content"), [("a.srt", SRT), ("a.vtt", VTT), ("b.vtt", ROLLING)], ids=range(3)
)
def test_only_the_spoken_words_are_read(read, caplog, name, content, encoding, line_end):
    saved = content.replace("\n", line_end).encode(encoding)
    assert read(name, saved) == "A tide of debt\nrose in 1998"
    assert not caplog.text


def test_spaces_at_line_ends_change_nothing(read):
    assert read("a.srt", SRT.replace("\n", " \n")) == "A tide of debt\nrose in 1998"


def test_a_cue_that_is_said_twice_is_read_twice(read):
    cues = "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\nSink!\n\n" for n in (1, 2))
    assert read("a.vtt", f"WEBVTT\n\n{cues}") == "Sink!\nSink!"


def build_srt(cues):
    blocks = (f"{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{cue}\n" for n, cue in enumerate(cues))
    return "\n".join(blocks)


@pytest.mark.parametrize(
    "cues",
    [
        ["a b", "a b\n ", "a b\nc", "c\n ", "c\nd e", "d e\n "],
        ["a", "a\nb", "a\nb\nc", "b\nc\nd", "c\nd\ne"],
        ["a", "a b", "a b\nc", "c d", "c d\ne"],
        ["a b\n\nc", "d e"],
        ["Ann Lee: a b", "bob (he/him): c", "Ann Lee: d e"],
        ["ANN: a", "b", "c", "ANN: d", "e"],
        ["[Music] a b [Applause] c", "d [door slams]", "[Ann sighs]", "e"],
    ],
    ids=["padded", "three lines", "growing", "blank line", "Zoom", "broadcast", "sounds"],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\r\n", "\r"])
def test_each_spoken_word_is_read_once(read, cues, line_end):
    assert read("a.srt", build_srt(cues).replace("\n", line_end)).split() == list("abcde")


@pytest.mark.parametrize(
    "speech",
    [
        "If x < 5 the market sinks, and if x > 9 it soars.",
        "He said [the economy] is drowning.",
        "[The economy] is drowning.",
        "Remember: debt is a tide.",
    ],
)
def test_speech_that_resembles_markup_is_kept(read, speech):
    assert read("a.srt", build_srt([speech, "Yes."])) == f"{speech}\nYes."


def test_names_and_sounds_are_counted_or_kept(read, read_all):
    content = build_srt(["Ann Lee: Debt rose.", "Bob: It sank. [laughs]"])
    assert read_all("a.srt", content)[0].omitted_word_count == 4
    assert read("a.srt", content, whole_page=True) == "Ann Lee: Debt rose.\nBob: It sank. [laughs]"


def test_a_cue_with_damaged_times_keeps_its_text(read):
    assert read("a.srt", SRT.replace("00:00:04,000", "soon")) == "A tide of debt\nrose in 1998"


def test_subtitles_without_speech_are_refused(read):
    with pytest.raises(MetaphorError, match="no main text"):
        read("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n♪ [music] ♪\n")
