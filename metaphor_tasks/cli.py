"""The `metaphor data` subcommands."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from metaphor_tasks.errors import MetaphorError

app = typer.Typer(
    help="Fetch or export the public data, or rebuild the frozen tables.", no_args_is_help=True
)

Data = Annotated[
    Path | None, typer.Option(help="A data directory. Default: METAPHOR_DATA, or download.")
]


@app.command()
def fetch(
    directory: Annotated[Path, typer.Argument(help="The directory to download into.")],
    only: Annotated[
        list[str] | None, typer.Option(help="Fetch only this data set, such as munch. Repeatable.")
    ] = None,
) -> None:
    """Download the public data into a directory that METAPHOR_DATA can name."""
    from metaphor_tasks.data.sources import SOURCES, download_data_file

    corpus_names = sorted({name.partition("/")[0] for name in SOURCES})
    if unknown := set(only or []) - set(corpus_names):
        raise typer.BadParameter(f"{min(unknown)} is not one of {', '.join(corpus_names)}.")
    for name in SOURCES:
        if name.partition("/")[0] in (only or corpus_names):
            typer.echo(download_data_file(name, directory))


@app.command()
def build(
    directory: Annotated[Path, typer.Argument(help="Where to write the tables.")],
    data: Data = None,
) -> None:
    """Rebuild the bundled substitute words and literal controls. Needs a clone set up by `make`."""
    checkout = Path(__file__).parents[1]
    if not (checkout / "scripts/frozen_tables").is_dir():
        raise MetaphorError(
            "The tool that builds the tables is not in the wheel. In a clone of metaphor-tasks, "
            "run: python -m scripts.frozen_tables DIRECTORY"
        )
    paths = [str(path.absolute()) for path in (directory, data) if path]
    command = [sys.executable, "-m", "scripts.frozen_tables", *paths]
    raise typer.Exit(subprocess.call(command, env=os.environ | {"PYTHONPATH": str(checkout)}))


@app.command()
def export(
    directory: Annotated[Path, typer.Argument(help="A new or empty directory.")],
    push: Annotated[str | None, typer.Option(help="Also upload to this Hub id.")] = None,
    data: Data = None,
) -> None:
    """Write the probes' items and questions as Parquet, with a dataset card."""
    from metaphor_tasks.catalog import list_dataset_specs
    from metaphor_tasks.data import outputs
    from metaphor_tasks.data.export import load_export_configs, write_export
    from metaphor_tasks.question_tables import build_question_tables

    if push:
        outputs.validate_repo_id(push)
    with outputs.create_output_directory(directory) as temporary_directory:
        source = str(data) if data else None
        configs = load_export_configs(source, list_dataset_specs()) | build_question_tables(source)
        write_export(configs, temporary_directory, push or directory.name)
    if push:
        outputs.push_directory(directory, push, "dataset")
    typer.echo(f"Wrote {directory}" + (f", and pushed it to {push}" if push else ""))


@app.command()
def reviews(
    directory: Annotated[Path, typer.Argument(help="A new or empty directory.")], data: Data = None
) -> None:
    """Write the film reviews as text files, to try `metaphor tag` on."""
    from metaphor_tasks.data.corpora.tagger_evaluation import write_reviews
    from metaphor_tasks.data.outputs import create_output_directory
    from metaphor_tasks.data.specs import CORPORA

    with create_output_directory(directory) as temporary_directory:
        count = write_reviews(temporary_directory, data)
    info = CORPORA["film_reviews"]
    credit = f"They are from {info.citation}, {info.terms}."
    typer.echo(f"Wrote {count} reviews to {directory}. {credit}")
