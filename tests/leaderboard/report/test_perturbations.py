import re

import pytest

from metaphor_leaderboard.report import perturbations
from metaphor_leaderboard.report.inputs import ReportOptions, build_rows

ORIGINAL, POS, END = (f"metaphor_shuffle_{name}" for name in ("original", "pos", "end"))


def get_correct_reply(doc, number):
    return "No" if number else "Yes"


def create_constant_reply(reply):
    return lambda *_: reply


def get_table_rows(report_rows, name):
    tables = perturbations.build_syntax_section(report_rows).tables
    return [row for table in tables if table.name == name for row in table.rows]


def test_a_model_that_takes_oddity_for_metaphor_is_found_out(build_result):
    runs = [
        build_result(ORIGINAL, get_correct_reply),
        build_result(POS, create_constant_reply("Yes")),
        build_result(END, get_correct_reply),
    ]
    report_rows = build_rows(runs, ReportOptions())
    pairs = sum(bool(doc["control"]) for doc in runs[1].docs)
    for metric, change in {"false_alarm": 1, "acc": 0, "balanced_acc": -0.5}.items():
        pos, end = get_table_rows(report_rows, f"shuffle_{metric}_tests")
        assert (pos["Task"], pos["Items"], pos["Difference"].number) == ("POS", pairs, change)
        assert pos["Holm p"] == min(1, 2 * pos["Raw p"])
        assert (end["Difference"].number, end["Holm p"]) == (0, 1)
        assert end["Difference"].value.low < 0 < end["Difference"].value.high
    (finding,) = perturbations.build_syntax_section(report_rows).findings
    assert finding.verdict == "False alarms rise under POS, as the conjecture predicts."
    assert "from 0.000 to 1.000" in finding.evidence


@pytest.mark.parametrize(
    ("before", "after", "expected_text"),
    [
        ("No", "No", ["No rise", "hardly ever says yes"]),
        ("Yes", "No", ["They fall under POS"]),
        ("Yes", "Hm", ["They fall under POS", "Many replies of m are unparsed"]),
    ],
)
def test_a_finding_says_what_weakens_it(build_result, before, after, expected_text):
    report_rows = build_rows(
        [
            build_result(ORIGINAL, create_constant_reply(before)),
            build_result(POS, create_constant_reply(after)),
        ],
        ReportOptions(),
    )
    (finding,) = perturbations.build_syntax_section(report_rows).findings
    assert [
        element
        for element in expected_text
        if element not in finding.verdict + finding.evidence + finding.caution
    ] == []
    assert any("100% of the replies" in element for element in report_rows.warnings) == (
        after == "Hm"
    )


def test_runs_are_compared_across_limits_and_not_across_wordings_or_models(build_result):
    original = build_result(ORIGINAL, get_correct_reply, limit=40)
    (row,) = get_table_rows(
        build_rows([original, build_result(POS, get_correct_reply)], ReportOptions()),
        "shuffle_acc_tests",
    )
    assert 0 < row["Items"] <= 40
    for other in (
        build_result(POS, get_correct_reply, prompt="2"),
        build_result(POS, get_correct_reply, name="n"),
    ):
        report_rows = build_rows([original, other], ReportOptions())
        assert (
            get_table_rows(report_rows, "shuffle_acc_tests")
            == perturbations.build_syntax_section(report_rows).findings
            == []
        )


def test_own_items_are_compared_only_where_they_are_the_same(build_result, tmp_path):
    for name, sentence in {"a": "Rents soared in May.", "b": "Hopes soared in May."}.items():
        (tmp_path / f"{name}.csv").write_text(f"id,sentence,word\n1,{sentence},soared\n")
    for name, verdicts in {"a": 1, "b": 0}.items():
        runs = [
            build_result(ORIGINAL, get_correct_reply, items=tmp_path / "a.csv"),
            build_result(END, get_correct_reply, items=tmp_path / f"{name}.csv"),
        ]
        findings = perturbations.build_syntax_section(build_rows(runs, ReportOptions())).findings
        assert ["have no controls" in element.verdict for element in findings] == [True] * verdicts


def test_the_evidence_quotes_the_perturbation_that_the_verdict_names(build_result):
    def get_mixed_reply(doc, _):
        return "Yes" if len(doc["id"] + doc["original_word"]) % 2 else "No"

    replies = {
        ORIGINAL: get_mixed_reply,
        POS: create_constant_reply("No"),
        END: create_constant_reply("Yes"),
    }
    rows = build_rows(
        [build_result(task, reply) for task, reply in replies.items()], ReportOptions()
    )
    (finding,) = perturbations.build_syntax_section(rows).findings
    assert finding.verdict.startswith("False alarms rise under End,")
    assert re.match(r"Under End, on \d+ items, they go from 0\.\d+ to 1\.000", finding.evidence)
