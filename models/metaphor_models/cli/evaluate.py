"""The command `metaphor evaluate`, which scores a model on test sets."""

import json
from pathlib import Path
from typing import Annotated

import typer

from metaphor_models.cli.options import Data, Device, Fp32, Model, Quantized, SizeOption
from metaphor_models.output import check_temporary_directory, report_write_errors
from metaphor_tasks.data.outputs import validate_repo_id
from metaphor_tasks.errors import MetaphorError


def run_evaluate(
    model: Model = None,
    size: SizeOption = None,
    on: Annotated[
        list[str] | None,
        typer.Option(
            help="vua20, vua18, verbs, mohx, raw (VUA-20 as raw text), gordon, film_reviews, or "
            "a file of labelled words or marked spans. May be repeated for a detector.",
            show_default="vua20, vua18, verbs and mohx; for a domain model, gordon",
        ),
    ] = None,
    domains: Annotated[
        bool, typer.Option("--domains", help="Score the model's domains, not its detection.")
    ] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Score a fixed sample of this many words per set.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    save: Annotated[
        bool, typer.Option("--save", help="Put the scores in the --model directory and its card.")
    ] = False,
    push: Annotated[
        str | None, typer.Option(help="After --save, upload the directory as this Hub id.")
    ] = None,
    device: Device = None,
    quantized: Quantized = None,
    data: Data = None,
    fp32: Fp32 = False,
) -> None:
    """Score a detector, a domain model or a frame encoder on its test sets."""
    directory = Path(model).expanduser() if model and save else None
    if save and (limit or not (directory and directory.is_dir())):
        raise MetaphorError("--save needs --model DIRECTORY, and no --limit.")
    if push:
        validate_repo_id(push)
        if not save:
            raise MetaphorError("--push needs --save, so that the card has the scores.")
    check_temporary_directory()

    from metaphor_models.evaluation.report import format_report
    from metaphor_models.evaluation.run import evaluate_model
    from metaphor_models.inference.backends import require_torch
    from metaphor_models.options import Options

    if push:
        require_torch("--push")
    options = Options(model=model, size=size, device=device, quantized=quantized, fp32=fp32)
    report = evaluate_model(options, domains, on or [], limit, data)
    serialized = json.dumps(report, indent=2)
    print(serialized if as_json else format_report(report))
    if directory:
        from metaphor_models.evaluation.model_card import SCORES, write_card

        with report_write_errors(directory):
            (directory / SCORES).write_text(serialized + "\n", "utf-8")
            write_card(directory)
        if push:
            from metaphor_models.publishing import push_model

            push_model(directory, push)
