"""Every name that a release's manual shows still exists."""

from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer
import yaml

from metaphor_cli import app
from metaphor_tasks.task_files import load_bundled_configs

DOCUMENTED_NAMES = yaml.safe_load(Path(__file__).with_name("documented_names.yaml").read_bytes())


@pytest.mark.parametrize(("module", "names"), DOCUMENTED_NAMES["python"].items())
def test_python_names_resolve(module, names):
    for name in names:
        assert resolve_name(f"{module}:{name}") is not None


@pytest.mark.parametrize(("command_line", "expected_flags"), DOCUMENTED_NAMES["commands"].items())
def test_commands_keep_their_flags(command_line, expected_flags):
    command = typer.main.get_command(app)
    for name in command_line.split():
        command = command.commands[name]
    flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert set(expected_flags) - flags == set()


def test_groups_and_tasks_keep_their_names_and_metrics():
    configs = load_bundled_configs()
    assert set(DOCUMENTED_NAMES["groups"]) - configs.keys() == set()
    for family in DOCUMENTED_NAMES["tasks"]:
        for name in family["names"]:
            metrics = {entry["metric"] for entry in configs[name]["metric_list"]}
            assert set(family["metrics"]) - metrics == set(), name
