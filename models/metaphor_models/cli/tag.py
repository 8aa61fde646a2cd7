"""`metaphor tag` and `metaphor demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metaphor_models.cli.options import build_tagger_options, with_shared_flags
from metaphor_models.writers.formats import Format
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from metaphor_models.options import Options


@with_shared_flags(build_tagger_options)
def run_tag(
    options: Options,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(help="Texts, files or directories. With none, or `-`, standard input."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="A table's text column.", show_default="text")
    ] = None,
    id_column: Annotated[str | None, typer.Option(help="The column that names each row.")] = None,
    keep_columns: Annotated[
        list[str] | None,
        typer.Option(help="The columns to copy, as in `year,party` or `none`.", show_default="all"),
    ] = None,
    whole_page: Annotated[
        bool, typer.Option("--whole-page", help="Keep menus, running heads and speakers' names.")
    ] = False,
    encoding: Annotated[
        str | None,
        typer.Option(help="The text files' encoding, such as mac_roman.", show_default="detected"),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write.")] = None,
    output_format: Annotated[
        Format | None,
        typer.Option(
            "--format", help="What to write.", show_default="by --output's suffix, else text"
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --output.")] = False,
) -> None:
    """Find the metaphors in text, and their domains. Run it again to resume an --output."""
    from metaphor_models.detector import Detector
    from metaphor_models.distribution import ProcessGroup
    from metaphor_models.readers.corpus import Corpus, ReadOptions
    from metaphor_models.tagging import tag_corpus
    from metaphor_models.writers.destination import Destination, lock_destination

    inputs, group = inputs or ["-"], ProcessGroup.from_environment()
    if group.size > 1 and "-" in inputs:
        raise MetaphorError("Several processes cannot share standard input. Name a file.")
    read_options = ReadOptions(column, id_column, keep_columns, whole_page, encoding)
    corpus, destination = Corpus(inputs, read_options, output), None
    with lock_destination(output if group.is_main else None):
        if group.is_main:
            destination = Destination(output, output_format, overwrite, corpus, options)
        detector = Detector(options)
        with group.connect():
            skipped_count = tag_corpus(detector, corpus, destination, group)
    if skipped_count:
        raise MetaphorError(f"Could not read {skipped_count} of the inputs; the rest were tagged.")


@with_shared_flags(build_tagger_options)
def run_demo(
    options: Options,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 7860,
) -> None:
    """Serve a page that tags pasted text or an uploaded file."""
    from metaphor_models.demo.server import run_server
    from metaphor_models.detector import Detector

    run_server(Detector(options), host, port)
