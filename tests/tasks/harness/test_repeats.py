from collections import Counter

import lm_eval
import pytest
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

from metaphor_tasks import MetaphorError, configs
from metaphor_tasks.harness.logs import compute_means, read_logs

TASK = "metaphor_word_end"
SAMPLING = {"temperature": 0.7}


@pytest.fixture
def manager(tmp_path):
    """Also has groups that ask each of a task's prompts three times, as in the manual."""
    for task in (TASK, f"{TASK}_ll"):
        (tmp_path / f"{task}.yaml").write_text(f"group: thrice_{task}\ntask: [{task}]\nrepeats: 3")
    directories, metadata = [configs.__path__[0], tmp_path], {"metaphor_data": "starter"}
    return lambda: TaskManager(include_path=directories, include_defaults=False, metadata=metadata)


@pytest.fixture
def seeds(server):
    """A server that says yes for an even seed. Gives the seeds that it was sent since last time."""
    server.respond = lambda body: (
        200,
        {"choices": [{"index": 0, "message": {"content": "No" if body["seed"] % 2 else "Yes"}}]},
    )

    def pop_seed_counts():
        bodies, server.bodies = server.bodies, []
        return Counter(body["seed"] for body in bodies)

    return pop_seed_counts


def test_empty_first_repeats_are_unparsed_and_the_others_are_scored(run_api, server):
    request_counts = Counter()

    def build_response(body):
        request_counts[prompt := str(body["messages"])] += 1
        message = {"content": "" if request_counts[prompt] == 1 else "Yes"}
        return 200, {"choices": [{"index": 0, "message": message}]}

    server.respond = build_response
    results = run_api(tasks=[f"thrice_{TASK}"], gen_kwargs=SAMPLING)["results"][TASK]
    assert [results["unparsed,none"], results["acc,none"]] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize("predict_only", [False, True])
@pytest.mark.parametrize("task", [TASK, f"{TASK}_ll"])
def test_every_repeat_is_scored_and_logged(
    manager, scripted, tmp_path, monkeypatch, task, predict_only
):
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)  # Takes seconds.
    asked = Counter()

    def get_reply(request):
        asked[id(request)] += 1
        word = "No" if asked[id(request)] == 2 else "Yes"
        return word if task == TASK else -float(word not in request.args[1])

    tracker = EvaluationTracker(output_path=str(tmp_path / "run"))
    output = lm_eval.simple_evaluate(
        scripted(get_reply),
        tasks=[f"thrice_{task}"],
        task_manager=manager(),
        evaluation_tracker=tracker,
        limit=2,
        predict_only=predict_only,
    )
    samples = output.pop("samples")
    tracker.save_results_aggregated(output, samples)
    tracker.save_results_samples(task, samples[task])
    logs = read_logs([tmp_path / "run"])
    assert [log.repeat for log in logs] == [0, 1, 2]
    assert logs[0].replies == logs[2].replies != logs[1].replies
    assert len(samples[task][0]["resps"][0]) == 3
    assert [compute_means(log.scores).get("acc") for log in logs] == (
        [None] * 3 if predict_only else [1, 0, 1]
    )
    if not predict_only:
        assert output["results"][task]["acc,none"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("flags", "sent"),
    [
        ({}, 1234),
        ({"torch_random_seed": 7}, 7),
        ({"torch_random_seed": 7, "model_args": {"seed": 8}}, 8),
        ({"torch_random_seed": 7, "gen_kwargs": SAMPLING | {"seed": 9}}, 9),
    ],
)
def test_the_seed_reaches_the_api_and_the_log(run_api, seeds, flags, sent):
    output = run_api(**{"gen_kwargs": SAMPLING} | flags)
    assert seeds() == {sent: 6}
    assert output["configs"][TASK]["metadata"]["settings"]["decoding"]["seed"] == sent


@pytest.mark.parametrize("concurrent", [1, 2])
def test_each_repeat_has_a_seed_of_its_own(run_api, seeds, concurrent):
    def run_with_seed(seed):
        arguments = {"num_concurrent": concurrent}
        output = run_api(
            model_args=arguments,
            tasks=[f"thrice_{TASK}"],
            gen_kwargs=SAMPLING,
            torch_random_seed=seed,
        )
        sent = seeds()
        for sample in output["samples"][TASK]:
            assert (
                sample["resps"] == [["No" if seed_value % 2 else "Yes" for seed_value in sent]] * 2
            )
        return sent

    first, again, other = run_with_seed(1), run_with_seed(1), run_with_seed(2)
    assert list(first.values()) == [6, 6, 6]
    assert first == again
    assert not first.keys() & other.keys()


def test_a_cache_passes_off_no_reply_as_another_draw(run_api, seeds, tmp_path, caplog):
    flags = {"use_cache": str(tmp_path / "cache"), "gen_kwargs": SAMPLING}
    run_api(**flags)
    run_api(**flags)
    assert seeds().total() == 6
    with pytest.raises(MetaphorError, match="another --seed"):
        run_api(torch_random_seed=2, **flags)
    run_api(tasks=[f"thrice_{TASK}"], **flags)
    assert seeds().total() == 18
    assert "only one of its repeats" in caplog.text
