import doctest
from pathlib import Path

import evaluate
import pytest

import metaphor_metrics
from metaphor_metrics import MetricError, evaluate_module_path


@pytest.mark.parametrize("name", ["anchor_score", "cos_theta", "plane_distance"])
def test_the_example_on_the_card_runs(name):
    card = Path(evaluate_module_path(name), "README.md").read_text(encoding="utf-8")
    example = doctest.DocTestParser().get_doctest(card.replace("```", ""), {}, name, name, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 0
    assert failed == 0


def test_anchor_score_takes_a_file_and_empty_lists(tmp_path):
    (tmp_path / "v.txt").write_text("east 1 0\nwest -1 0\n")
    result = evaluate.load(evaluate_module_path("anchor_score")).compute(
        predictions=[[], ["east"]], references=[["east"], ["west"]], vectors=tmp_path / "v.txt"
    )
    assert result == {"anchor_score": -0.5, "scores": [0, -1]}


def test_cos_theta_with_only_degenerate_items_gives_no_nan():
    point = [[1.0, 0.0]]
    result = evaluate.load(evaluate_module_path("cos_theta")).compute(
        predictions=point, references=point, other_references=point, paraphrases=point
    )
    assert result == {"cos_theta": None, "degenerate": 1, "scores": [None]}


def test_the_path_in_a_wheel(tmp_path, monkeypatch):
    directory = tmp_path.resolve() / "metaphor_metrics" / "evaluate_modules" / "cos_theta"
    directory.mkdir(parents=True)
    (directory / "cos_theta.py").touch()
    monkeypatch.setattr(metaphor_metrics, "__file__", str(directory.parents[1] / "__init__.py"))
    assert evaluate_module_path("cos_theta") == str(directory)


def test_an_unknown_name_gets_the_list():
    with pytest.raises(MetricError, match="anchor_score, cos_theta, plane_distance"):
        evaluate_module_path("bleu")
