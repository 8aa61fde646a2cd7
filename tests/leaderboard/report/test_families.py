"""The report knows these tasks only from their YAML and their probe."""

import csv

import pytest

from metaphor_leaderboard.report.inputs import ReportOptions
from metaphor_leaderboard.report.writer import write_report

PAIRS = """\
metaphor_1,meaning_1,metaphor_2,meaning_2
चाय लावा थी।,चाय गरम थी।,चाय बर्फ़ थी।,चाय ठंडी थी।
ಚಹಾ ಬೆಂಕಿ.,ಚಹಾ ಬಿಸಿ.,ಚಹಾ ಮಂಜು.,ಚಹಾ ತಣ್ಣಗಿದೆ.
"""


@pytest.fixture(scope="module")
def report(build_result, tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    (pairs := tmp_path_factory.mktemp("items") / "pairs.csv").write_text(PAIRS, "utf-8")
    results = [
        build_result("metaphor_novel", lambda _, number: "No" if number == 1 else "Yes"),
        build_result("metaphor_impli", lambda _, number: "Yes" if number else "Hm", limit=2),
        build_result("metaphor_impli_ll", lambda *_: [-1.0, -2.0]),
        build_result("metaphor_mabl_hi", lambda doc, _: doc["answer"], items=pairs),
        build_result("metaphor_mabl_kn_ll", lambda *_: [-2.0, -1.0], items=pairs),
    ]
    write_report(results, directory, ReportOptions())
    return directory


def read_rows(report, name):
    with (report / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_has_a_table_of_its_metrics_beside_its_baselines(report):
    for name, metric, score in (
        ("novel_scores", "anomaly_false_alarm", 1),
        ("impli_scores_ll", "balanced_acc", 0.5),
        ("mabl_scores", "acc", 1),
    ):
        model, *baselines = read_rows(report, f"csv/{name}")
        assert float(model[metric]) == score
        assert {row["Model"].partition(":")[0] for row in baselines} == {"Baseline"}
    assert {"Novel metaphors, Balanced accuracy", "MABL: hi, Accuracy"} <= read_rows(
        report, "csv/overview"
    )[0].keys()


def test_anomalous_sentences_bear_on_the_conjecture(report):
    (test,) = read_rows(report, "csv/anomaly_tests")
    assert (float(test["Reference"]), float(test["Difference"])) == (0, 1)
    assert float(test["Raw p"]) == pytest.approx(2 ** (1 - int(test["Items"])))
    assert "than literal ones, as the conjecture" in (report / "tables.md").read_text("utf-8")


def test_log_likelihoods_are_shown_with_their_choices(report):
    items = read_rows(report, "items")
    first, second, *_ = (row for row in items if row["Task"] == "metaphor_impli_ll")
    assert (first["Reply"], first["Parsed answer"]) == ("Yes: -1.000\nNo: -2.000", "Yes")
    assert (first["Outcome"], second["Outcome"]) == ("right", "wrong")
    outcomes = sorted(row["Outcome"] for row in items if row["Task"] == "metaphor_mabl_kn_ll")
    assert outcomes == ["right", "right", "wrong", "wrong"]


def test_the_page_of_items_finds_other_scripts(report, page):
    page.goto((report / "items.html").as_uri() + "#task=metaphor_mabl_hi")
    for query, actual in {"ಮಂಜು": 1, "बर्\u095e": 1, "गरम": 2}.items():
        page.get_by_label("Search").fill(query)
        assert page.get_by_role("status").inner_text() == f"1 to {actual} of {actual}"


def test_the_page_of_items_shows_all_that_are_not_right(report, page):
    page.goto((report / "items.html").as_uri() + "#task=metaphor_impli")
    for outcome, actual in {"wrong": 2, "unparsed": 2, "wrong or unparsed": 4}.items():
        page.get_by_label("Outcome").select_option(outcome)
        assert page.get_by_role("status").inner_text() == f"1 to {actual} of {actual}"
