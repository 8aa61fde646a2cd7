"""The subcommands for tagging, analysis and training. They import torch only when they run."""

import typer

from metaphor_models.cli.analysis import run_agree, run_kwic, run_sample, run_stats
from metaphor_models.cli.domains import run_domains
from metaphor_models.cli.evaluate import run_evaluate
from metaphor_models.cli.tag import run_demo, run_tag
from metaphor_models.cli.train import run_train

app = typer.Typer()
_ANALYSIS_COMMANDS = (run_stats, run_kwic, run_sample, run_agree)
for command in (run_tag, *_ANALYSIS_COMMANDS, run_domains, run_train, run_evaluate, run_demo):
    app.command(command.__name__.removeprefix("run_"))(command)
