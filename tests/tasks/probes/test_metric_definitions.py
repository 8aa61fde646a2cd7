import pytest

from metaphor_tasks.catalog import list_families, list_member_tasks, read_task
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Baseline, Metric, Probe


@pytest.mark.parametrize("family", list_families())
def test_our_metrics_have_names_in_words_and_our_baselines_say_what_they_do(family):
    probe = read_task(list_member_tasks(family)[0], TaskOptions()).probe
    labels = [probe.get_metric(name).label for name in (*probe.metrics, "unparsed")]
    assert len(set(labels)) == len(labels)
    assert not set(labels) & set(probe.metrics)
    assert all(isinstance(baseline, Baseline) for baseline in probe.baselines().values())


def test_a_sentence_will_do_for_a_metric():
    class Mine(Probe):
        metrics = {"wit": "How witty the reply is."}  # noqa: RUF012

    assert (Mine.get_metric("wit"), Mine.get_metric("wit").label) == (
        "How witty the reply is.",
        "wit",
    )
    assert (Mine.get_metric("other"), Mine.get_metric("other").unit) == ("", "items")


def test_a_metric_without_a_label_keeps_its_unit_and_direction():
    class Mine(Probe):
        metrics = {"gap": Metric("A gap.", unit="pairs", lower_is_better=True)}  # noqa: RUF012

    metric = Mine.get_metric("gap")
    assert (metric.label, metric.unit, metric.lower_is_better) == ("gap", "pairs", True)


@pytest.mark.parametrize("generates", [True, False])
@pytest.mark.parametrize("uses_template", [True, False])
def test_a_chat_template_is_advised_only_for_generation_without_one(generates, uses_template):
    advice = Probe.get_unparsed_advice(generates, uses_template)
    assert ("--apply_chat_template" in advice) == (generates and not uses_template)
