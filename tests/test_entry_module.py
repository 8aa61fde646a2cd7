import subprocess
import sys
from unittest.mock import Mock

import pytest

import metaphor_cli
from metaphor_metrics import MetricError
from metaphor_tasks import MetaphorError


def test_the_commands_are_listed_without_importing_anything_heavy():
    heavy = ("torch", "numpy", "datasets", "pydantic", "huggingface_hub")
    code = f"import sys, metaphor_cli; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("error", "raised"),
    [(MetaphorError, SystemExit), (MetricError, SystemExit), (ValueError, ValueError)],
)
def test_only_a_bug_shows_a_traceback(monkeypatch, error, raised):
    monkeypatch.setattr(metaphor_cli, "app", Mock(side_effect=error("the cause")))
    with pytest.raises(raised, match="the cause"):
        metaphor_cli.main()


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_is_utf8_in_any_locale(monkeypatch, encoding):
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    command = [sys.executable, "-m", "metaphor_cli", "domains", "--sources", "Café; Море"]
    assert {"Café", "Море"} <= {*subprocess.check_output(command, encoding="utf-8").split()}
