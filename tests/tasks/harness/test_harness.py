import json
import logging
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import list_task_names, read_task
from metaphor_tasks.data.items import Items, load_items
from metaphor_tasks.options import DEFAULT_EMBEDDER, TaskOptions
from metaphor_tasks.probes.spatial import Spatial

TASK = "metaphor_shuffle_pos"


def test_the_three_groups_keep_their_members(manager):
    tasks = manager()
    groups = [tasks.load(name)["tasks"] for name in ("metaphor", "metaphor_ll", "metaphor_lite")]
    generative, likelihood, _ = groups
    assert [len(group) for group in groups] == [19, 15, 18]
    assert {task.OUTPUT_TYPE for task in likelihood.values()} == {"loglikelihood"}
    assert not any(task.config.generation_kwargs["do_sample"] for task in generative.values())


@pytest.mark.parametrize(("group", "reply"), [("metaphor", ""), ("metaphor_ll", math.nan)])
def test_a_run_in_which_nothing_parses_still_has_a_finite_table(run, group, reply):
    output = run(group, reply, limit=4).output
    for task in output["configs"]:
        values = [value for key, value in output["results"][task].items() if "," in key]
        assert output["results"][task]["unparsed,none"] == 1
        assert all(map(math.isfinite, values))


def test_every_task_has_three_wordings():
    for name in list_task_names():
        probes = [
            read_task(name, TaskOptions.read({"metaphor_prompt": n})).probe for n in (1, 2, "3")
        ]
        doc = probes[0].examples()[0]
        asked = [probe.questions(doc) for probe in probes]
        assert all(len({q.prompt for q in alike}) == 3 for alike in zip(*asked, strict=True))


def test_the_signature_changes_with_what_decides_comparability(run, public):
    def get_signature(options=None, **flags):
        return run(TASK, "Yes", options, **flags).metadata["signature"]

    plain = get_signature()
    assert plain.startswith(f"task:{TASK}|version:3|data:starter@")
    assert plain == get_signature({"embedder": "unused"}, limit=1000, num_fewshot=1)
    others = [
        get_signature({"prompt": 2}),
        get_signature(limit=2),
        get_signature(samples={TASK: [0, 2]}),
    ]
    assert len({plain, *others, get_signature(public, limit=2)}) == 5


def test_scorers_are_in_the_signature_of_the_tasks_that_use_them(run):
    assert "|embedder:" in run("metaphor_spatial", "", limit=2).metadata["signature"]
    assert "|word_vectors:" in run("metaphor_imagination_ml", "", limit=2).metadata["signature"]


def test_options_come_from_metadata_before_the_environment(monkeypatch):
    monkeypatch.setenv("METAPHOR_PROMPT", "2")
    monkeypatch.setenv("METAPHOR_DATA", "starter")
    monkeypatch.setenv("METAPHOR_API_KEY", "another program's")
    options = TaskOptions.read({"metaphor_prompt": 3, "pretrained": "gpt2"})
    assert options == TaskOptions(data="starter", prompt="3", word_vectors=DEFAULT_EMBEDDER)


def test_a_misspelt_variable_is_refused(monkeypatch):
    monkeypatch.setenv("METAPHOR_PROMT", "2")
    with pytest.raises(MetaphorError, match="Did you mean METAPHOR_PROMPT"):
        TaskOptions.read({})


@pytest.mark.parametrize(
    ("task", "options", "flags", "message"),
    [
        (TASK, {"promt": 2}, {}, "Unknown option `metaphor_promt`"),
        (TASK, {"prompt": 5}, {}, "choose one of 1, 2, 3, 4"),
        (TASK, {}, {"samples": {TASK: [-1]}}, "--samples"),
        (TASK, {}, {"num_fewshot": 500}, "--num_fewshot is 500"),
        ("metaphor", {"word_vectors": "./absent.txt"}, {"limit": 2}, "absent.txt"),
        ("metaphor", {"embedder": "./absent"}, {"limit": 2}, "absent"),
    ],
)
def test_refusals_come_before_any_generation(run, scripted, task, options, flags, message):
    model = scripted("Yes")
    with pytest.raises(MetaphorError, match=message):
        run(task, model, options, **flags)
    assert not model.requests


def test_unsorted_samples_are_logged_under_their_own_index(run):
    everything = run(TASK, "Yes").docs
    selected = run(TASK, "Yes", samples={TASK: [9, 2, 5, 2]}).samples
    assert [(s["doc_id"], s["doc"]) for s in selected] == [(i, everything[i]) for i in (2, 5, 9)]


def test_shots_are_balanced_and_never_show_the_item_itself(run):
    for sample in run(TASK, "Yes", num_fewshot=4).samples:
        examples, _, _ = sample["arguments"][0][0].rpartition("Question:")
        assert examples.count("Answer: Yes") == examples.count("Answer: No") == 2
        assert sample["doc"]["sentence"] not in examples
        assert sample["doc"]["control"]["sentence"] not in examples


def test_shots_show_every_answer_before_any_again(run):
    for prompt in run("metaphor_munch_judge", "A", num_fewshot=4, limit=5).prompts:
        assert sorted(re.findall(r"Answer: (\w+)", prompt)) == ["A", "B", "both", "neither"]


def test_a_second_prompt_gets_the_template_the_system_text_and_its_own_shots(run):
    flags = {"apply_chat_template": True, "system_instruction": "Be brief.", "num_fewshot": 2}
    result = run("metaphor_spatial", "It is.", limit=2, fewshot_as_multiturn=True, **flags)
    first, anchor, second = result.prompts
    for prompt in result.prompts:
        assert prompt.startswith("<system>Be brief.<user>")
        assert prompt.count("<assistant>") == 2
    assert [prompt.count("First:") for prompt in (first, anchor, second)] == [0, 3, 0]
    assert result.metadata["settings"]["system_instruction"] == "Be brief."


def test_predict_only_needs_no_scorer(run):
    result = run("metaphor_spatial", "It is.", {"embedder": "./absent"}, limit=2, predict_only=True)
    assert result.samples[0]["filtered_resps"] == ["It is.", "It is."]
    assert "polarity_acc" not in result.metrics


def test_the_request_cache_gives_no_stale_prompts(run):
    first = run(TASK, "Yes", limit=2, cache_requests=True)
    second = run(TASK, "Yes", {"prompt": 2}, limit=2, cache_requests=True)
    assert first.prompts != second.prompts == run(TASK, "Yes", {"prompt": 2}, limit=2).prompts


def test_the_reply_cache_serves_its_own_model_and_refuses_another(run, scripted, tmp_path):
    def run_cached(name):
        model = scripted("Yes")
        model.pretrained = name
        return run(TASK, model, limit=4, use_cache=str(tmp_path / "replies"))

    first, again = run_cached("one"), run_cached("one")
    assert (len(first.prompts), len(again.prompts), again.metrics) == (12, 0, first.metrics)
    with pytest.raises(MetaphorError, match="another model's replies"):
        run_cached("two")


def test_a_scoring_failure_loses_no_reply_and_no_other_task(run, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(Spatial, "score", lambda *args: 1 / 0)
    with caplog.at_level(logging.ERROR):
        output = run("metaphor", "Yes", limit=2).output
    (saved,) = (tmp_path / "cache" / "unscored").iterdir()
    records = [json.loads(line) for line in saved.read_text().splitlines()]
    assert [record["replies"] for record in records] == [["Yes", "Yes"]] * 2
    assert str(saved) in caplog.text
    assert output["results"]["metaphor_spatial"]["scoring_failed,none"] == 1
    assert output["results"][TASK]["acc,none"] == 1


def test_every_sample_has_the_metrics_that_the_config_lists(run, monkeypatch):
    """The harness's W&B logger looks them up so."""
    scores = [{"acc": 1.0, "balanced_acc": 0.5}, {"acc": 0.0}]
    monkeypatch.setattr("metaphor_tasks.probes.detection.Detection.score", lambda *args: scores)
    result = run(TASK, "Yes", limit=2)
    assert [entry["metric"] for entry in result.output["configs"][TASK]["metric_list"]] == ["acc"]
    assert (result.metrics["acc"], result.metrics["balanced_acc"]) == (0.5, 0.5)
    assert result.output["higher_is_better"][TASK]["balanced_acc"]


@pytest.mark.parametrize(("flag", "device"), [("cpu", "cpu"), ("cuda:0", None), (None, None)])
def test_the_scorers_get_the_device_unless_it_is_the_default(run, monkeypatch, flag, device):
    seen = []
    monkeypatch.setattr(Spatial, "load_scorers", lambda probe: seen.append(probe.device) or {})
    monkeypatch.setattr(Spatial, "score", lambda *args: [{"unparsed": 0.0}])
    run("metaphor_spatial", "It is.", limit=1, device=flag)
    assert seen == [device]


@pytest.mark.slow
def test_two_ranks_score_as_one(tmp_path):
    script = Path(__file__).with_name("ranked_run.py")
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("".join(f"{letter * 3} 1 {ord(letter) % 7}\n" for letter in "abcdefghij"))
    env = os.environ | {"METAPHOR_DATA": "starter", "METAPHOR_WORD_VECTORS": str(vectors)}
    env["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    commands = [[sys.executable, script, str(rank), tmp_path] for rank in (0, 1)]
    assert [p.wait(timeout=300) for p in [subprocess.Popen(c, env=env) for c in commands]] == [0, 0]
    single_rank, two_ranks = (
        json.loads((tmp_path / f"{ranks}.json").read_text()) for ranks in (1, 2)
    )
    assert 0 < single_rank["metaphor_imagination_ml"]["anchor_chance,none"] < 1
    for task, metrics in single_rank.items():
        assert two_ranks[task] == pytest.approx(metrics)


def test_a_probe_without_starter_items_draws_no_shots_from_its_test_items(run, monkeypatch):
    items = Items("mine", load_items("dev_pairs", "starter").rows)
    monkeypatch.setattr("metaphor_tasks.probes.base.Probe.load_items", lambda *args: items)
    with pytest.raises(MetaphorError, match=r"FigQA\.examples\(\) gives 0"):
        run("metaphor_figqa", "A", num_fewshot=2)
