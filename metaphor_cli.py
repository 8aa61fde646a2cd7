"""The `metaphor` command. Each package owns its subcommands, and imports what they need on use."""

import gc
import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from metaphor_leaderboard.cli import app as leaderboard_app
from metaphor_models.cli import app as models_app
from metaphor_tasks import MetaphorError
from metaphor_tasks.cli import app as data_app

app = typer.Typer(
    help="Tag metaphors in text, train taggers, and report on runs of the probes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(models_app)
app.add_typer(leaderboard_app)
app.add_typer(data_app, name="data")


@app.callback(invoke_without_command=True)
def _print_version(
    is_requested: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if is_requested:
        print(f"metaphor-tasks {version('metaphor-tasks')}")
        raise typer.Exit


def main() -> None:
    """Run the command line. A `MetaphorError` prints its message with no traceback."""
    gc.set_threshold(200_000)  # At the default, the collector rescans large inputs many times.
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale's encoding may lack a character.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="metaphor")
    except MetaphorError as error:
        sys.exit(f"metaphor: {error}")


if __name__ == "__main__":
    main()
