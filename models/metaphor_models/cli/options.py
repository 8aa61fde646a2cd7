"""The options that several commands share."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metaphor_models.inference.bundled import Size
from metaphor_models.output import check_temporary_directory
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from metaphor_models.options import Options

Model = Annotated[
    str | None,
    typer.Option(
        help="A model's directory or Hub id, or melbert.", show_default="the bundled model"
    ),
]
SizeOption = Annotated[
    Size | None,
    typer.Option(help="Which bundled detector. The large one is slower.", show_default="base"),
]
Device = Annotated[
    str | None,
    typer.Option(help="The torch device: cpu, cuda, cuda:1, mps, ...", show_default="a GPU if any"),
]
Fp32 = Annotated[
    bool, typer.Option("--fp32", help="Compute in fp32, not in the faster int8 or bf16.")
]
Quantized = Annotated[
    bool | None,
    typer.Option(
        help="Run in int8, which only a tagger such as base can.", show_default="on a CPU"
    ),
]
DomainModel = Annotated[
    str | None,
    typer.Option(help="general, gordon, or a model's directory or Hub id.", show_default="general"),
]
_USER_LABELS_HELP = 'Your own {} domains: a file, "A, B", or "A: description; B: description".'
Sources = Annotated[str | None, typer.Option(help=_USER_LABELS_HELP.format("source"))]
Targets = Annotated[str | None, typer.Option(help=_USER_LABELS_HELP.format("target"))]
Data = Annotated[
    Path | None, typer.Option(help="A directory made by `metaphor data fetch`; also METAPHOR_DATA.")
]


def build_tagger_options(
    threshold: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The minimum score to report.", show_default="the model's"),
    ] = None,
    content_only: Annotated[
        bool,
        typer.Option("--content-only", help="Leave out prepositions and other function words."),
    ] = False,
    min_novelty: Annotated[
        float | None,
        typer.Option(min=-1, max=1, help="The minimum novelty to report. Try 0.2."),
    ] = None,
    phrases: Annotated[
        bool, typer.Option("--phrases", help="Join the words of one metaphor into a span.")
    ] = False,
    domains: Annotated[bool, typer.Option(help="Name each metaphor's source and target.")] = True,
    model: Model = None,
    size: SizeOption = None,
    domain_model: DomainModel = None,
    sources: Sources = None,
    targets: Targets = None,
    device: Device = None,
    quantized: Quantized = None,
    fp32: Fp32 = False,
) -> Options:
    """Return the `Options` whose fields are the arguments of the same names.

    `domain_model`, if given, replaces `domains`. Raise `MetaphorError` if `Options` rejects an
    argument, if `domain_model` is given and `domains` is false, or if no temporary file can be
    created.
    """
    flags = dict(locals())
    if flags.pop("domain_model") and not domains:
        raise MetaphorError("Give --domain-model or --no-domains, not both.")
    check_temporary_directory()
    from metaphor_models.options import Options

    flags["domains"] = domain_model or domains
    return Options(**flags)


def with_shared_flags(
    build: Callable[..., Any],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that adds the flags of `build` to a command.

    The result of `build` becomes the command's first argument.
    """
    shared = inspect.signature(build, annotation_format=Format.FORWARDREF).parameters

    def add_flags(command: Callable[..., None]) -> Callable[..., None]:
        def run_command(**flags: Any) -> None:
            command(build(**{name: flags.pop(name) for name in shared}), **flags)

        signature = inspect.signature(command, annotation_format=Format.FORWARDREF)
        _, *command_parameters = signature.parameters.values()
        all_parameters = (*command_parameters, *shared.values())
        parameters = [item.replace(kind=item.KEYWORD_ONLY) for item in all_parameters]
        vars(run_command)["__signature__"] = inspect.Signature(parameters)
        run_command.__annotations__ = {item.name: item.annotation for item in parameters}
        run_command.__name__, run_command.__doc__ = command.__name__, command.__doc__
        return run_command

    return add_flags
