"""Runs that differ only in their seed, or only in their wording."""

from dataclasses import replace
from itertools import compress
from statistics import fmean, stdev

import pytest

from metaphor_leaderboard.report import perturbations
from metaphor_leaderboard.report.comparisons import build_prompt_section, build_repeat_table
from metaphor_leaderboard.report.inputs import ReportOptions, build_rows
from metaphor_leaderboard.results import read_runs, write_run
from metaphor_leaderboard.submission import read_summary

TASK = "metaphor_crossed_original"


def to_sampled_run(run, seed, **settings):
    decoding = {"do_sample": True, "temperature": 0.7, "seed": seed}
    return replace(run, settings=run.settings | {"decoding": decoding} | settings)


def get_repeat_row(runs):
    report_rows = build_rows(runs, ReportOptions())
    (row,) = build_repeat_table(report_rows.models).rows
    return row, report_rows


@pytest.mark.parametrize(
    "another",
    [
        to_sampled_run,
        lambda run, _: to_sampled_run(run, 1234),
        lambda run, n: to_sampled_run(run, n, shots=2, shots_seed=n),
        lambda run, n: replace(run, model={"random_seed": n}),
        lambda run, n: replace(run, repeat=n),
    ],
    ids=["seed", "an API that ignores the seed", "shots", "greedy", "repeats"],
)
def test_runs_that_differ_by_chance_are_one_row(build_result, create_reply_function, another):
    runs = [
        another(build_result(TASK, create_reply_function(0.8, 0.2), data=None, limit=200), n)
        for n in range(3)
    ]
    scores = [run.means["balanced_acc"] for run in runs]
    row, report_rows = get_repeat_row([*runs, runs[0]])
    assert list(report_rows.models) == ["m [200 items]"]
    assert (row["Runs"], row["Lowest"], row["Highest"]) == (3, min(scores), max(scores))
    assert (row["Mean"].value, row["SD"]) == pytest.approx((fmean(scores), stdev(scores)))
    assert row["Flips"] == pytest.approx(2 * 0.8 * 0.2, abs=0.05)
    alone = runs[0].estimate("balanced_acc")
    assert row["Mean"].high - row["Mean"].low < alone.high - alone.low


def test_copies_of_a_run_add_no_certainty_and_never_flip(build_result, create_reply_function):
    run = build_result(TASK, create_reply_function(0.8, 0.2))
    row, _ = get_repeat_row([replace(run, repeat=n) for n in range(5)])
    assert (row["SD"], row["Flips"]) == (0, 0)
    assert vars(row["Mean"]) == pytest.approx(vars(run.estimate("balanced_acc")))


def test_the_f1_of_several_runs_is_the_mean_of_theirs(build_result):
    replies = [
        lambda doc, _: ", ".join(doc["words"]),
        lambda doc, _: ", ".join(compress(doc["words"], doc["labels"])) or "None",
    ]
    runs = [
        to_sampled_run(build_result("metaphor_tagging", reply), n)
        for n, reply in enumerate(replies)
    ]
    row, _ = get_repeat_row(runs)
    assert row["Mean"].value == pytest.approx(fmean(run.means["f1"] for run in runs))


def test_rescored_repeats_stay_apart(build_result, create_reply_function, tmp_path):
    run = replace(build_result(TASK, create_reply_function(1, 0)), date="2026-01-01T00")
    write_run([replace(run, repeat=n) for n in range(2)], tmp_path)
    assert get_repeat_row(read_runs([tmp_path]))[0]["Runs"] == 2


def test_an_entry_takes_the_first_repeat(build_result, create_reply_function, metaphor, tmp_path):
    runs = [build_result(TASK, create_reply_function(hits, 0), data=None) for hits in (1, 0)]
    facts = {"date": "2026-01-01T00-00-00.0", "model": {"model": "hf"}}
    write_run([replace(run, repeat=n, **facts) for n, run in enumerate(runs)], tmp_path)
    metaphor("submit", tmp_path, "--name", "m", "-o", tmp_path / "entry")
    assert read_summary(tmp_path / "entry").tasks[TASK].scores["acc"] == 1


def test_a_perturbation_is_not_blamed_for_other_shots(build_result, create_reply_function):
    original = to_sampled_run(
        build_result(TASK, create_reply_function(1, 0)), 1, shots=2, shots_seed=1
    )
    for seed, is_compared in ((1, True), (2, False)):
        end = to_sampled_run(
            build_result("metaphor_crossed_end", create_reply_function(1, 1)),
            seed,
            shots=2,
            shots_seed=seed,
        )
        assert (
            bool(
                perturbations.build_syntax_section(
                    build_rows([original, end], ReportOptions())
                ).findings
            )
            == is_compared
        )


@pytest.fixture
def verdict(build_result, create_reply_function):
    """On a model with these accuracies, by wording, on the original and the POS task."""

    def get_verdict(limit, skills):
        models = {
            prompt_name: {
                task: build_result(
                    task,
                    create_reply_function(skill, 1 - skill),
                    limit=limit,
                    prompt=prompt_name,
                    data=None,
                )
                for task, skill in zip((TASK, "metaphor_crossed_pos"), pair, strict=True)
            }
            for prompt_name, pair in skills.items()
        }
        section = build_prompt_section(models)
        assert len(section.tables[-1].rows) == len(skills) * (len(skills) - 1)
        return section.findings[0].verdict

    return get_verdict


def test_a_wording_that_helps_is_named_with_where_it_does(verdict):
    expected_text = verdict(200, {"1": (0.6, 1), "4": (0.9, 1)})
    assert expected_text == "Wording 4 scores higher than wording 1 under Original."


@pytest.mark.slow
def test_among_equal_wordings_one_is_named_at_most_one_time_in_twenty(verdict):
    verdicts = [verdict(40, dict.fromkeys("124", (0.7, 0.7))) for _ in range(60)]
    assert sum("scores higher" in element for element in verdicts) <= 3
