import json

import pytest

from metaphor_leaderboard.results import read_runs
from metaphor_metrics.storage import get_cache_directory

SECRET = "sk-secret"


def test_items_cluster_by_pair(build_result):
    result = build_result("m", "metaphor_figqa_lite", 0.8)
    clusters = {item_id: cluster for item_id, (cluster, _) in result.get_column("acc").items()}
    assert clusters == {doc["id"]: doc["pair_id"] for doc in result.docs}
    first_id = result.docs[0]["id"]
    assert list(result.select_items({first_id}).get_column("acc")) == [first_id]


@pytest.mark.parametrize(
    ("task", "subset_task"),
    [
        ("metaphor_shuffle_pos", "metaphor_shuffle_pos_lite"),
        ("metaphor_shuffle_pos", "metaphor_shuffle_pos_pairs"),
        ("metaphor_tagging", "metaphor_tagging_lite"),
    ],
)
def test_a_projection_scores_what_a_run_of_the_subset_does(build_result, task, subset_task):
    superset, subset = (build_result("m", name, 0.7) for name in (task, subset_task))
    assert superset.project(subset.signature, subset.docs) == subset
    assert subset.project(superset.signature, superset.docs) is None


def test_replies_to_other_prompts_are_not_projected(build_result):
    source = build_result("m", "metaphor_crossed_end", 0.7)
    target = build_result("m", "metaphor_crossed_original_lite", 0.7)
    assert source.project(target.signature, target.docs) is None


def test_no_output_holds_a_credential(write_logged_run, metaphor, public_data, tmp_path):
    arguments = f"api_key={SECRET},base_url=http://user:{SECRET}@127.0.0.1/v1,revision=step7"
    name = f"http://user:{SECRET}@127.0.0.1/model?key={SECRET}"
    run = write_logged_run(name, "A", ["metaphor_figqa_lite"], arguments, data=public_data)
    summary = json.loads((path := next(run.rglob("results_*"))).read_text())
    summary["config"]["gen_kwargs"] = headers = {"extra_headers": {"Authorization": SECRET}}
    settings = summary["configs"]["metaphor_figqa_lite"]["metadata"]["settings"]
    settings |= {"decoding": settings["decoding"] | headers, "template_args": {"token": SECRET}}
    path.write_text(json.dumps(summary))
    printed = [
        metaphor("rescore", run, "-o", tmp_path / "rescored"),
        metaphor("report", run, "-o", tmp_path / "report"),
        metaphor("submit", run, "--name", "m", "-o", tmp_path / "entry"),
        metaphor("verify", tmp_path / "entry", "--data", public_data),
    ]
    paths = [*tmp_path.rglob("*"), *get_cache_directory().rglob("*")]
    assert [p for p in paths if p.is_file() and SECRET.encode() in p.read_bytes()] == []
    assert SECRET not in "".join(printed)
    (before,), (after,) = read_runs([run]), read_runs([tmp_path / "rescored"])
    assert (after.name, after.checkpoint[0]) == ("http://127.0.0.1/model", "step7")
    assert after.settings == before.settings
