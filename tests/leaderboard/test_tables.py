from math import inf

from metaphor_leaderboard.results import Score
from metaphor_leaderboard.tables import Cell, PValue, Table
from metaphor_metrics.significance import Estimate

SCORE = Estimate(-0.5, -0.75, -0.25)


def create_table(header, rows, name="t", title="T", note=""):
    return Table(name, title, note, [dict(zip(header, row, strict=True)) for row in rows])


SCORES = create_table(
    ["Model", "Empty", "acc", "p"],
    [
        [
            "=a|<b>\nc",
            None,
            Cell(Score(0.5, 0.25, 0.75, 7, True), marks=("a mark",)),
            PValue(1.234e-6),
        ],
        ["007", None, Estimate(-0.0001, -inf, inf), PValue(0.5)],
    ],
    note="A note.",
)


def test_markdown_rounds_the_numbers_and_escapes_the_text():
    lines = [" ".join(line.split()) for line in SCORES.to_markdown().splitlines()]
    assert lines[:5] == ["## T", "", "A note.", "", "| Model | acc | p |"]
    assert lines[6:] == [
        r"| =a\|\<b\> c | 0.500 (0.250, 0.750) n = 7 †1 | 1.23e-06 |",
        "| 007 | 0.000 | 0.500 |",
        "",
        r"†1 a mark.",
    ]


def test_csv_is_unrounded_and_holds_no_formula(tmp_path):
    SCORES.write_csv(path := tmp_path / "scores.csv")
    assert path.read_bytes().decode("utf-8-sig").split("\r\n") == [
        "Model,acc,acc low,acc high,acc n,acc notes,p",
        '"\'=a|<b>\nc",0.5,0.25,0.75,7,a mark,1.234e-06',
        "007,-0.0001,,,,,0.5",
        "",
    ]


def test_latex_escapes_the_text():
    hostile = "<b> $x^ & \\input{a} | 1% [x] 漢\x1b"
    assert (
        r"\textless{}b\textgreater{} \$x\textasciicircum{} \& \textbackslash{}input\{a\} "
        r"\textbar{} 1\% {[}x{]} (U+6F22) & $-$0.500 & \textless{}0.001 \\"
    ) in create_table("abc", [[hostile, -0.5, PValue(1e-5)]]).to_latex()


def test_a_table_has_a_caption_and_one_label_however_many_floats_it_takes():
    latex = create_table("ab", [["m", SCORE]] * 60, note="A note.").to_latex()
    assert latex.count(r"\caption{T. A note.}\label{tab:t}") == latex.count(r"\label") == 1
    assert latex.count(r"\caption") == latex.count(r"\begin{table}") > 1
    assert latex.count(r"m & $-$0.500 ($-$0.750, $-$0.250) \\") == 60


def test_wide_and_long_tables_compile(compile_latex):
    unbroken = [["W" * 30, "x" * 5000], ["नदी बहती है " * 9, "ನದಿ ಹರಿಯುತ್ತದೆ"]]
    tables = [
        create_table("abcd", [["some words " * 9] * 4] * 12, "texts"),
        create_table("abcdefghi", [["m" * 40, *[SCORE] * 8]] * 30, "scores"),
        create_table("ab", unbroken, "unbroken"),
    ]
    assert compile_latex("\\clearpage".join(map(Table.to_latex, tables))) == []


def test_every_character_compiles_at_the_start_of_a_row(compile_latex):
    rows = [[character, 1] for character in [*map(chr, range(0x400)), *"‘’“”–—…漢🙂\ud83d"]]
    assert compile_latex(create_table(["{a}", "{b}"], rows, "t", "θ 100%", "þ").to_latex()) == []
