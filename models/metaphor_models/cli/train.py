"""The command `metaphor train`, which trains or fine-tunes a model."""

from pathlib import Path
from typing import Annotated

import typer

from metaphor_models.cli.options import Data, Fp32
from metaphor_models.output import check_temporary_directory
from metaphor_tasks.errors import MetaphorError


def run_train(
    recipe: Annotated[
        Path | None, typer.Argument(help="A YAML recipe. With --from, none is needed.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The model's directory.", show_default="runs/RECIPE or runs/FILE"
        ),
    ] = None,
    on: Annotated[
        str | None,
        typer.Option(help="A corrected sheet, a labelled file or a corpus, to train on."),
    ] = None,
    data: Data = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            help="The detector to fine-tune: base, large, melbert, a directory or a Hub id.",
        ),
    ] = None,
    fp32: Fp32 = False,
    heads: Annotated[
        bool, typer.Option(help="Give MelBERT any bundled lemma and topic heads that fit it.")
    ] = True,
) -> None:
    """Fine-tune a detector on your labels, or train from a recipe. Run it again to resume."""
    from metaphor_models.inference.backends import require_torch

    require_torch("Training")
    if recipe and not start:
        from metaphor_models.training.recipe import (
            FramesRecipe,
            GeneralDomainsRecipe,
            TaggerRecipe,
            read_recipe,
        )

        parsed_recipe, name = read_recipe(recipe), recipe.stem
        if on:
            if isinstance(parsed_recipe, FramesRecipe):
                raise MetaphorError("A frame encoder is trained on FrameNet: --on does not apply.")
            if isinstance(parsed_recipe, GeneralDomainsRecipe):
                raise MetaphorError("To train on your own domains, use the recipe domains.yaml.")
            if isinstance(parsed_recipe, TaggerRecipe):
                raise MetaphorError("To fine-tune on your labels, give --from, not a recipe.")
            parsed_recipe.data.train = on
    elif start and on and not recipe:
        from metaphor_models.training.recipe import create_finetune_recipe

        parsed_recipe, name = create_finetune_recipe(start, on), Path(on).stem
    else:
        raise MetaphorError(
            "Give a recipe, or else both --from and --on, as in "
            "`metaphor train --from base --on review.xlsx`."
        )
    check_temporary_directory()

    from metaphor_models.training import run

    run.train(parsed_recipe, output or Path("runs", name), data, fp32, heads)
