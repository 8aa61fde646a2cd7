from dataclasses import replace

import pytest

from metaphor_leaderboard.report.inputs import ReportOptions, build_rows
from metaphor_leaderboard.results import read_runs
from metaphor_leaderboard.settings import describe_decoding, describe_prompting, to_public_settings
from metaphor_leaderboard.submission import Settings

GREEDY = {"until": ["\n\nQuestion:"], "max_gen_toks": 256, "do_sample": False, "temperature": 0.0}
PLAIN = {"chat_template": True, "system_instruction": None, "shots": 2, "decoding": GREEDY}
SAMPLED = {"do_sample": True, "temperature": 0.7, "seed": 1}
DECODINGS = [
    SAMPLED,
    SAMPLED | {"seed": 2},
    SAMPLED | {"temperature": None},
    SAMPLED | {"num_beams": 2},
    *(SAMPLED | {key: 0.5} for key in ("top_p", "min_p", "typical_p", "repetition_penalty")),
    SAMPLED | {"top_k": 5},
    {"num_beams": 2},
    {"max_gen_toks": 4096},
    {"stop_at_answer": True},
    *({"reasoning_effort": effort} for effort in ("low", "high", "a secret")),
    *({"thinking": {"budget_tokens": budget}} for budget in (1024, 2048)),
    *({"until": stops} for stops in ([], ["secret"], ["secret", "."])),
]
VARIANTS = [
    PLAIN,
    *(PLAIN | {"system_instruction": text} for text in ("A secret.", "Another secret.")),
    *(PLAIN | {"template_args": {"secret": value}} for value in (True, False)),
    PLAIN | {"shots_seed": 7},
    PLAIN | {"shots_in_one_turn": True},
    *(PLAIN | {"decoding": GREEDY | decoding} for decoding in DECODINGS),
]


def describe_both(settings):
    return describe_prompting(settings), describe_decoding(settings)


def test_the_usual_settings_read_shortly():
    assert describe_both(PLAIN) == ("chat template, 2 shots", ("greedy", "256 tokens"))


@pytest.mark.parametrize("settings", VARIANTS)
def test_an_entry_says_what_its_run_does_and_holds_none_of_its_text(settings):
    published = Settings(**to_public_settings(settings))
    assert describe_both(published.model_dump(exclude_none=True)) == describe_both(settings)
    assert "secret" not in published.model_dump_json() + str(describe_both(settings))


def test_runs_that_differ_in_any_setting_but_a_seed_have_their_own_rows(write_logged_run):
    first, second = read_runs(
        [write_logged_run("m", "A", ["metaphor_choice", "metaphor_figqa"], limit=2)]
    )
    runs = [replace(first, settings=settings) for settings in VARIANTS]
    assert len(build_rows(runs, ReportOptions()).models) == len(VARIANTS) - 2
    sampled = second.settings | {"decoding": GREEDY | SAMPLED}
    assert len(build_rows([first, replace(second, settings=sampled)], ReportOptions()).models) == 2
