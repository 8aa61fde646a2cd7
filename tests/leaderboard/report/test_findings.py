"""Each finding is stated of a model that it is true of, and seldom of any other."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from metaphor_leaderboard.report import comparisons, perturbations, semantics
from metaphor_leaderboard.report.comparisons import build_rankings, list_measures
from metaphor_leaderboard.report.inputs import ReportOptions, ReportRows, build_rows
from metaphor_tasks.probes.spatial import Spatial
from metaphor_tasks.probes.substitutes import Imagination

TASK = "metaphor_crossed_original"
LEANS = "Its interpretations lean to the intended meaning."
WORDS = [f"{a}{b}{c}o" for a in "bdfgklmnprt" for b in "aeiou" for c in "bdfgklmnprt"]


class Hashing:
    """Stands in for an embedder and for word vectors. Texts are close if they share words."""

    name, revision = "hashing", "1"

    def __init__(self):
        self.random, self.vectors = np.random.default_rng(0), {}

    def get_vector(self, word):
        if word not in self.vectors:
            self.vectors[word] = self.random.normal(size=32)
        return self.vectors[word]

    def embed(self, texts):
        rows = np.array([sum(map(self.get_vector, text.lower().split())) for text in texts])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.fixture
def telling_pairs(monkeypatch, tmp_path):
    """Pairs whose metaphors share a word with their meanings three times in four."""
    monkeypatch.setattr(Spatial, "embedder", Hashing())
    lines = ["metaphor_1,meaning_1,metaphor_2,meaning_2"]
    for n in range(60):
        a, b, c, d = WORDS[4 * n : 4 * n + 4]
        c, d = (a, b) if n % 4 else (c, d)
        lines.append(f"It is a {a} sea,It is {c} now,It is a {b} sea,It is {d} now")
    (path := tmp_path / "pairs.csv").write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("field", "expected_text"),
    [("meaning", LEANS), ("metaphor", "No sign"), ("other_meaning", "less often than a baseline")],
)
def test_meaning_is_judged_against_copying_and_not_against_chance(
    build_result, telling_pairs, field, expected_text
):
    run = build_result("metaphor_spatial", lambda doc, _: doc[field], items=telling_pairs)
    (finding,) = semantics.build_meaning_section(
        build_rows([run], ReportOptions({})), ReportOptions()
    ).findings
    assert expected_text in finding.verdict
    assert "for “Baseline: Copy the metaphor”" in finding.evidence
    assert (run.means["polarity_acc"] > 0.75) == (field != "other_meaning")


def test_without_the_baselines_meaning_is_not_judged(build_result, telling_pairs):
    run = build_result("metaphor_spatial", lambda doc, _: doc["metaphor"], items=telling_pairs)
    run = replace(run, signature=run.signature.with_scorers({"embedder": "hashing@1"}))
    rows = build_rows([run], ReportOptions())
    assert semantics.build_meaning_section(rows, ReportOptions()).findings == []
    assert "metaphor_spatial has no baselines, since embeddings were turned off." in rows.warnings


def test_a_measure_that_few_items_have_says_how_many(build_result, telling_pairs):
    def get_reply(doc, number):
        return "" if number and doc["side"] == 2 else ("It is so.", "It is not.")[number]

    report_rows = build_rows(
        [build_result("metaphor_spatial", get_reply, items=telling_pairs, limit=30)],
        ReportOptions({}),
    )
    cells = {
        row["Measure"]: list(row.values())[1]
        for row in semantics.build_meaning_section(report_rows, ReportOptions()).tables[1].rows
    }
    assert cells["cos θ"].item_count == 15
    assert (
        "n = 15"
        in semantics.build_meaning_section(report_rows, ReportOptions()).findings[0].evidence
    )


def test_anchoring_is_found_only_where_the_word_decides_the_list(build_result, monkeypatch):
    vectors, random = Hashing(), Random(0)
    monkeypatch.setattr(Imagination, "vectors", vectors)
    monkeypatch.setattr(
        "metaphor_tasks.probes.substitutes.anchor_scores",
        lambda firsts, seconds, _: np.array(
            [
                vectors.get_vector(a[0])[:3] @ vectors.get_vector(b[0])[:3]
                for a, b in zip(firsts, seconds, strict=True)
            ]
        ),
    )

    def is_anchored(reply):
        run = build_result("metaphor_imagination_ml", reply, limit=30)
        return (
            "anchors its list"
            in semantics.build_anchor_section(ReportRows({"m": {run.task: run}}))
            .findings[0]
            .verdict
        )

    assert is_anchored(lambda doc, _: Random(doc["word"].lower()).choice(WORDS))
    assert not is_anchored(lambda *_: "thing")
    assert sum(is_anchored(lambda *_: random.choice(WORDS)) for _ in range(40)) <= 2


def test_anomalies_are_seldom_said_to_pass_for_metaphors_where_they_do_not(
    build_result, create_reply_function
):
    runs = (build_result("metaphor_novel", create_reply_function(0.8, 0.3)) for _ in range(100))
    verdicts = [
        perturbations.build_syntax_section(ReportRows({"m": {run.task: run}})).findings[0].verdict
        for run in runs
    ]
    assert sum(not verdict.startswith("No sign") for verdict in verdicts) <= 5


def compare_models(runs):
    rows = build_rows(runs, ReportOptions())
    return comparisons.build_model_section(list(build_rankings(rows, list_measures(rows.models))))


@pytest.fixture
def compare_skills(build_result, create_reply_function):
    """Return a function that gives the finding on models with these accuracies, by name."""

    def compare_skills(limit=200, **skills):
        runs = [
            build_result(
                TASK, create_reply_function(skill, 1 - skill), name, limit=limit, data=None
            )
            for name, skill in skills.items()
        ]
        (finding,) = compare_models(runs).findings
        return finding

    return compare_skills


@pytest.mark.parametrize(
    ("skills", "verdict"),
    [
        ({"a": 0.7, "b": 1}, "b is better than a. b and a beat the best baseline."),
        (
            {"a": 1, "b": 1, "c": 0.3},
            "a is better than c, and cannot be told from b. a and b beat the best baseline. "
            "c is worse than the best baseline.",
        ),
        ({"a": 0, "b": 0.3}, "b is better than a. b and a are worse than the best baseline."),
        ({"a": 0.5}, "a is not shown to beat the best baseline."),
    ],
)
def test_which_is_better_is_said_in_words(compare_skills, skills, verdict):
    finding = compare_skills(**skills)
    assert finding.verdict.replace(" [200 items]", "") == verdict
    assert "not run as" not in finding.evidence


@pytest.mark.slow
def test_among_equals_a_winner_is_named_at_most_one_time_in_twenty(compare_skills):
    verdicts = [compare_skills(40, a=0.5, b=0.5, c=0.5).verdict for _ in range(60)]
    assert sum("is better" in verdict for verdict in verdicts) <= 3
    assert (
        sum(
            "beats" in verdict or "beat the" in verdict.replace("to beat", "")
            for verdict in verdicts
        )
        <= 3
    )


def test_a_test_between_models_that_were_run_differently_says_how(build_result):
    a, b = (build_result(TASK, lambda *_: "Yes", name) for name in "ab")
    a = replace(a, settings=a.settings | {"shots": 4, "decoding": {"max_gen_toks": 8}})
    b = replace(b, settings=b.settings | {"chat_template": True, "decoding": {"max_gen_toks": 64}})
    section = compare_models([a, b])
    expected = "plain prompt, 4 shots against chat template, 0 shots; 8 tokens against 64 tokens"
    assert expected in section.findings[0].evidence
    assert section.tables[-1].rows[0]["Run differently"] == expected


def test_every_wording_is_tested_against_the_baselines(build_result, create_reply_function):
    runs = [build_result(TASK, create_reply_function(1, 0), prompt=prompt) for prompt in "123"]
    findings = compare_models(runs).findings
    assert ["beats the best baseline" in finding.verdict for finding in findings] == [True] * 3


def test_the_caution_on_unparsed_replies_names_its_model(build_result, create_reply_function):
    good = build_result(TASK, create_reply_function(1, 0), "good")
    (finding,) = compare_models([good, build_result(TASK, lambda *_: "Hm", "mumbler")]).findings
    assert finding.caution == "Many replies of mumbler are unparsed, which may be the cause."
    assert "biased" not in finding.verdict


def test_a_model_that_always_says_yes_is_ranked_on_its_pairs_and_called_biased(build_result):
    def get_likelihoods(doc, number):
        is_ordered = Random(doc["id"]).random() < 0.92
        return [-1.0 if is_ordered == (number == 0) else -2.0, -5.0]

    run = build_result(f"{TASK}_ll", get_likelihoods, data=None)
    (finding,) = compare_models([run]).findings
    assert finding.verdict == (
        "m beats the best baseline. m is biased: it answers yes to 100% of the prompts, and "
        f"its balanced accuracy is 0.500. It puts {run.means['pair_acc']:.0%} of the pairs "
        "in the right order."
    )
