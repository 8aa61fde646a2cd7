import os
import subprocess
import sys
from pathlib import Path

import pytest

from metaphor_tasks_hook import _patch_task_manager


def run_python(*arguments, cwd, **env):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.slow
def test_the_bare_command_runs_a_real_model_from_any_directory(tmp_path):
    command = "-m lm_eval --tasks metaphor_shuffle_pos --limit 4 --device cpu --model hf"
    model = "--model_args=pretrained=google/flan-t5-small"
    done = run_python(*command.split(), model, cwd=tmp_path, METAPHOR_DATA="starter")
    assert done.returncode == 0, done.stderr
    table = [line.replace(" ", "").split("|") for line in done.stdout.splitlines() if "|" in line]
    assert table[2][1] == "metaphor_shuffle_pos(starteritems)"
    assert {row[5]: float(row[7]) for row in table[2:]}["unparsed"] == 0


def test_an_expected_failure_shows_no_traceback(tmp_path):
    code = (
        "import metaphor_tasks.configs as c; from lm_eval.tasks import TaskManager;"
        "TaskManager(include_path=c.__path__[0], include_defaults=False).load('metaphor_figqa')"
    )
    done = run_python("-c", code, cwd=tmp_path, METAPHOR_DATA="nowhere")
    assert done.returncode == 1
    assert "metaphor-tasks: The data directory nowhere has no" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(("switch", "watchers"), [("1", 1), ("0", 0)])
def test_the_hook_imports_nothing_and_can_be_turned_off(tmp_path, switch, watchers):
    code = (
        "import sys; print(sum(type(f).__name__ == '_HarnessFinder' for f in sys.meta_path),"
        "[m for m in sys.modules if m.startswith(('metaphor', 'lm_eval'))])"
    )
    done = run_python("-c", code, cwd=tmp_path, METAPHOR_TASKS_HOOK=switch)
    assert done.stdout.strip() == f"{watchers} ['metaphor_tasks_hook']"


def test_the_command_line_starts_without_torch(tmp_path):
    code = "import sys, metaphor_cli; print({'torch', 'datasets', 'lm_eval'} & set(sys.modules))"
    assert run_python("-c", code, cwd=tmp_path).stdout.strip() == "set()"


@pytest.fixture
def manager_class():
    class Manager:
        all_tasks = ("another_plugin",)

        def __init__(self, verbosity=None, include_path=None, include_defaults=True):
            self.include_path = include_path

    return Manager


def test_our_directory_is_added_once_and_before_the_users(manager_class):
    _patch_task_manager(manager_class)
    (configs_directory,) = manager_class().include_path
    assert (Path(configs_directory) / "metaphor.yaml").is_file()
    assert manager_class(None, "mine").include_path == [configs_directory, "mine"]
    assert manager_class(include_path=[str(configs_directory)]).include_path == [
        str(configs_directory)
    ]
    assert manager_class(include_defaults=False).include_path is None


def test_the_hook_stands_aside_for_a_harness_that_finds_our_tasks(manager_class):
    manager_class.all_tasks = ["metaphor"]
    _patch_task_manager(manager_class)
    assert manager_class().include_path is None
