import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.benchmark import ABILITIES, BENCHMARK_GROUP, compute_metaphor_score
from metaphor_tasks.catalog import get_ranked_metric, list_member_tasks, read_task
from metaphor_tasks.harness.logs import compute_means
from metaphor_tasks.options import TaskOptions


def load_prompts(name, data):
    task = read_task(name, TaskOptions())
    return {
        doc["id"]: [question.prompt for question in task.probe.questions(doc)]
        for doc in task.load_docs(str(data)).rows
    }


def test_the_group_lists_the_abilities_with_their_ranked_metrics():
    assert [(task, get_ranked_metric(task)) for task in list_member_tasks(BENCHMARK_GROUP)] == [
        (ability.task, ability.metric) for ability in ABILITIES
    ]


@pytest.mark.parametrize("ability", ABILITIES, ids=lambda ability: ability.name)
def test_the_frozen_floor_is_the_best_baseline_on_the_frozen_items(ability, public_data):
    task = read_task(ability.task, TaskOptions())
    docs = task.load_docs(str(public_data))
    assert str(task.compute_signature(docs)) == ability.signature
    scores = [
        compute_means(task.probe.score(docs.rows, replies))[ability.metric]
        for replies in task.compute_baseline_replies(docs.rows).values()
    ]
    assert ability.floor == pytest.approx(max(scores))
    if ability.superset_task:
        superset = load_prompts(ability.superset_task, public_data)
        for doc_id, prompts in load_prompts(ability.task, public_data).items():
            assert superset[doc_id][: len(prompts)] == prompts


def test_the_score_is_the_mean_of_the_clipped_margins():
    scores = {ability.task: 0.0 for ability in ABILITIES}
    assert compute_metaphor_score(scores) == 0
    assert compute_metaphor_score(dict.fromkeys(scores, 1.0)) == 1
    assert compute_metaphor_score(scores | {"metaphor_figqa_lite": 0.85}) == pytest.approx(0.1)
    del scores["metaphor_impli"]
    with pytest.raises(MetaphorError, match="needs the scores of metaphor_impli"):
        compute_metaphor_score(scores)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("metaphor_crossed", "balanced_acc"),
        ("metaphor_crossed_ll", "pair_acc"),
        ("metaphor_word_pos_ll_lite", "pair_acc"),
        ("metaphor_impli_ll", "pair_acc"),
        ("metaphor_figqa_ll", "acc"),
    ],
)
def test_likelihood_yes_no_tasks_are_ranked_on_pairs(name, expected):
    assert get_ranked_metric(name) == expected
