"""Does balanced accuracy fall once the syntax is broken, and why?"""

import pytest

from metaphor_leaderboard.report.perturbations import iter_perturbed_runs
from metaphor_leaderboard.report.sections import Family

CROSSED = Family("metaphor_crossed")
FALLS = "Balanced accuracy falls once the syntax is broken: "


def find_fall(runs):
    (perturbed_runs,) = iter_perturbed_runs({"m": {run.task: run for run in runs}}, CROSSED)
    return perturbed_runs.find_accuracy_fall()


@pytest.fixture
def finding(build_result, create_reply_function):
    """Of a model with these rates of hits and false alarms, by perturbation."""

    def get_finding(limit=200, **by_task):
        runs = [
            build_result(
                f"metaphor_crossed_{name}", create_reply_function(*pair), limit=limit, data=None
            )
            for name, pair in by_task.items()
        ]
        return find_fall(runs)

    return get_finding


@pytest.mark.parametrize(
    ("pos", "end", "verdict"),
    [
        ((0.5, 0), (1, 0), f"{FALLS}under POS, by lost hits."),
        ((1, 0.5), (1, 0.5), f"{FALLS}under POS and End, by false alarms."),
        ((0.5, 0.5), (1, 0), f"{FALLS}under POS, by both lost hits and false alarms."),
        ((0, 0), (1, 1), f"{FALLS}under POS, by lost hits; under End, by false alarms."),
        ((1, 0), (1, 0), "No fall in balanced accuracy was found once the syntax is broken."),
    ],
)
def test_a_fall_is_stated_with_its_cause(finding, pos, end, verdict):
    actual = finding(original=(1, 0), pos=pos, end=end)
    assert actual.verdict == verdict
    assert "Under POS, on " in actual.evidence or pos == end


@pytest.mark.parametrize(
    ("original", "expected_text"),
    [((1, 1), "told from chance"), ((0, 0), "told from chance"), ((0.2, 0.8), "below chance")],
)
def test_a_model_that_fails_the_originals_is_not_said_to_fall(finding, original, expected_text):
    assert expected_text in finding(original=original, pos=(0, 1)).verdict


def test_unparsed_controls_are_no_false_alarms(build_result, create_reply_function):
    runs = [
        build_result("metaphor_crossed_original", create_reply_function(1, 0)),
        build_result("metaphor_crossed_end", lambda _, number: "Hm" if number else "Yes"),
    ]
    actual = find_fall(runs)
    assert actual.verdict.endswith("with no clear change in hits or false alarms alone.")
    assert "unparsed" in actual.caution


@pytest.mark.slow
def test_with_nothing_to_find_each_claim_is_made_at_most_one_time_in_twenty(finding):
    def compute_claim_rate(is_claimed, **by_task):
        return sum(is_claimed(finding(60, **by_task).verdict) for _ in range(80)) / 80

    good, guessing = (0.9, 0.1), (0.5, 0.5)
    assert compute_claim_rate(lambda text: FALLS in text, original=good, pos=good, end=good) <= 0.05
    assert (
        compute_claim_rate(
            lambda text: "told from chance" not in text, original=guessing, pos=guessing
        )
        <= 0.075
    )
    assert (
        compute_claim_rate(lambda text: "false alarms." in text, original=good, pos=(0.4, 0.1))
        <= 0.05
    )
