"""The subcommands for runs and entries. Each imports its dependencies when it runs."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from metaphor_tasks.data.outputs import create_output_directory
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from metaphor_leaderboard.results import Result

app = Typer()

Texts = list[str] | None  # The values of a repeatable option.
Runs = Annotated[list[Path], Argument(help="Results files or directories of `lm_eval`.")]
Submissions = Annotated[Path, Argument(help="An entry, or a directory of entries.")]
Output = Annotated[Path, Option("--output", "-o", help="A new or empty directory.")]
Embedder = Annotated[str | None, Option(help="Score with this `metaphor_embedder`.")]
WordVectors = Annotated[str | None, Option(help="Score with these `metaphor_word_vectors`.")]
Data = Annotated[str | None, Option(envvar="METAPHOR_DATA", help="The data directory.")]
Items = Annotated[str | None, Option(envvar="METAPHOR_ITEMS", help="A file of your items.")]
Prompt = Annotated[str | None, Option(envvar="METAPHOR_PROMPT", help="Prompt number or file.")]
Cache = Annotated[bool, Option(help="Reuse the scores of entries that this code has verified.")]
IncludePath = Annotated[
    list[Path] | None,
    Option("--include-path", "--include_path", help="A directory of your probes. Runs their code."),
]


@app.command("questions")
def write_questions(
    tasks: Annotated[str, Argument(help="Comma-separated tasks or groups.")],
    output: Annotated[Path, Option("--output", "-o", help="A new CSV file.")],
    size: Annotated[int | None, Option(min=1, help="Items or quartets to sample per task.")] = None,
    seed: Annotated[int, Option(help="The seed of the sample and the order.")] = 0,
    data: Data = None,
    items: Items = None,
    prompt: Prompt = None,
) -> None:
    """Write tasks' prompts as CSV sheets without the answers, for people or a batch API."""
    from metaphor_leaderboard.sheets import Questionnaire, assign_questions_to_sheets, write_sheets
    from metaphor_tasks.catalog import parse_task_list, read_task
    from metaphor_tasks.options import TaskOptions

    options = TaskOptions(data, items, prompt or "")
    all_tasks = (read_task(name, options) for name in parse_task_list(tasks))
    rows = assign_questions_to_sheets([Questionnaire(task, size, seed) for task in all_tasks])
    _, *paths = write_sheets(rows, output)
    print(f"Wrote {len(rows):,} questions to {output}.")
    if paths:
        print(f"They are also split into {paths[0].name} to {paths[-1].name}.", end=" ")
        print("Give each reader only one of those, so that nobody sees both halves of a pair.")


@app.command("answers")
def score_answers(
    sheets: Annotated[list[Path], Argument(help="Sheets of `questions`, filled in.")],
    output: Output,
    name: Annotated[str, Option(help="The readers' name in a report.")] = "Panel",
    allow_blanks: Annotated[bool, Option("--allow-blanks", help="Count blanks as wrong.")] = False,
    data: Data = None,
    items: Items = None,
    prompt: Prompt = None,
    embedder: Embedder = None,
    word_vectors: WordVectors = None,
) -> None:
    """Score filled-in sheets as a run, by the readers' majority, and give their agreement."""
    from metaphor_leaderboard.results import write_run
    from metaphor_leaderboard.sheets import describe_agreement, read_sheets, score_votes
    from metaphor_tasks.data.files.sheets import AnswerReader
    from metaphor_tasks.options import TaskOptions

    values = {"data": data, "items": items, "prompt": prompt}
    values |= _collect_scorers(embedder, word_vectors)
    options = TaskOptions.read({f"metaphor_{key}": value for key, value in values.items()})
    with create_output_directory(output) as directory:
        questionnaires = read_sheets(sheets, options, answer_reader := AnswerReader())
        results = [score_votes(answered, name, allow_blanks) for answered in questionnaires]
        write_run(results, directory)
    for result, questionnaire in zip(results, questionnaires, strict=True):
        print(_format_scores(result), describe_agreement(questionnaire), "", sep="\n")
    _print_warnings([*answer_reader.format_unread_counts(), *(r.unparsed_warning for r in results)])
    print(f"Wrote {output}. See it with `metaphor report {output}`.")


@app.command("rescore")
def rescore_runs(
    runs: Runs,
    embedder: Embedder = None,
    word_vectors: WordVectors = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write the new run here.")] = None,
    include_path: IncludePath = None,
) -> None:
    """Score logged replies again without the model, by default with the run's own scorers."""
    from metaphor_leaderboard.results import read_catalog_runs, write_run
    from metaphor_tasks.catalog import include_directories

    output_context = create_output_directory(output) if output else nullcontext()
    with include_directories(include_path or ()), output_context as directory:
        results, warnings = read_catalog_runs(runs)
        _print_warnings(warnings)
        results = [result.rescore(_collect_scorers(embedder, word_vectors)) for result in results]
        if directory:
            write_run(results, directory)
    print(*map(_format_scores, results), sep="\n")


@app.command("report")
def report_runs(
    runs: Annotated[list[Path], Argument(help="Runs of `lm_eval --log_samples`, or entries.")],
    output: Output = Path("report"),
    published: Annotated[bool, Option(help="Show published entries beside metaphor_bench.")] = True,
    ratings: Annotated[Path | None, Option(help="A rating sheet of these runs, filled in.")] = None,
    embedder: Embedder = None,
    word_vectors: WordVectors = None,
    embeddings: Annotated[bool, Option(help="Load the scorers that some baselines need.")] = True,
    by: Annotated[Texts, Option(help="An item column to give scores by. Repeatable.")] = None,
    name: Annotated[Texts, Option(help="OLD=NEW: rename a model, run path or row.")] = None,
    size: Annotated[Texts, Option(help="MODEL=7B: a model's parameters, for curves.")] = None,
    step: Annotated[Texts, Option(help="MODEL=500: a model's training step, for curves.")] = None,
    include_path: IncludePath = None,
    data: Data = None,
) -> None:
    """Compare models, with a summary to paste and with findings, tests, tables and figures."""
    from metaphor_leaderboard.report.inputs import ReportOptions, read_inputs
    from metaphor_leaderboard.report.writer import write_report
    from metaphor_tasks.catalog import include_directories

    scorers = _collect_scorers(embedder, word_vectors) if embeddings else None
    options = ReportOptions(
        scorers, name or (), size or (), step or (), by or (), ratings, published, data
    )
    with include_directories(include_path or ()), create_output_directory(output) as directory:
        results, warnings = read_inputs(runs, data)
        _print_warnings(warnings)
        summary = write_report(results, directory, options, warnings)
    if summary.name == "benchmark":
        print(summary.to_markdown())
    print(f"Wrote {output / 'report.html'}, and its first table as {output / 'summary.md'}")


@app.command("submit")
def submit_runs(
    runs: Runs,
    output: Output,
    trained_on: Annotated[Texts, Option(help="Its training data set, or none. Repeatable.")] = None,
    name: Annotated[str | None, Option(help="The name to publish, if not the Hub id.")] = None,
    tasks: Annotated[str | None, Option(help="Only these comma-separated tasks or groups.")] = None,
    update: Annotated[bool, Option("--update", help="Add to the entry in --output.")] = False,
    publish_instruction: Annotated[
        bool, Option("--publish-instruction", help="Show the runs' system instruction.")
    ] = False,
    note: Annotated[str | None, Option(help="Text for the entry's page.")] = None,
    caveat: Annotated[str | None, Option(help="A short warning for the entry's rows.")] = None,
) -> None:
    """Make a leaderboard entry of one model's runs."""
    from metaphor_leaderboard.entries import Declaration, select_tasks, update_entry, write_entry
    from metaphor_leaderboard.results import read_runs

    results = read_runs(runs) if tasks is None else select_tasks(read_runs(runs), tasks)
    if any(result.repeat for result in results):
        _print_warnings(["an entry holds one reply a prompt, so only the first repeat is entered."])
        results = [result for result in results if not result.repeat]
    declaration = Declaration(name, trained_on or (), publish_instruction, note, caveat)
    with nullcontext(output) if update else create_output_directory(output) as directory:
        entry = (update_entry if update else write_entry)(results, declaration, directory)
    if not publish_instruction and any(run.settings.get("system_instruction") for run in results):
        _print_warnings(["a run with a system instruction needs --publish-instruction for a rank."])
    _print_warnings(_format_unparsed_warning(run) for run in results if run.unparsed_warning)
    print(f"Wrote {output}: {entry.model.name} on {len(entry.tasks)} task(s),", end=" ")
    print(f"trained on {', '.join(entry.trained_on)}. Check it with `metaphor verify {output}`.")


@app.command("verify")
def verify_submissions(submissions: Submissions, data: Data = None, cache: Cache = True) -> None:
    """Recompute submissions' scores from their replies."""
    from metaphor_leaderboard.entries import find_submissions, verify_entry

    errors = []
    for directory in find_submissions(submissions):
        try:
            results = verify_entry(directory, data, cache).results
        except MetaphorError as error:
            errors.append(str(error))
            continue
        print(f"{directory}: the scores of {len(results)} task(s) follow from the replies.")
        if outdated_tasks := [task for task, result in results.items() if result.is_outdated]:
            print(f"  Of an earlier version, and not ranked: {', '.join(outdated_tasks)}")
    if errors:
        raise MetaphorError("\n".join(["Refused.", *errors]))
    print("This cannot show that the replies came from the model named.")


@app.command("site")
def build_site(
    submissions: Submissions = Path("leaderboard/submissions"),
    output: Output = Path("site"),
    data: Data = None,
    cache: Cache = True,
    repository: Annotated[str | None, Option(help="Its URL on GitHub, for links.")] = None,
) -> None:
    """Verify the submissions, and build the leaderboard's static site."""
    from metaphor_leaderboard.entries import find_submissions, verify_entry
    from metaphor_leaderboard.site.pages import Site, get_files_url

    files_url = get_files_url(repository, output)
    with create_output_directory(output) as directory:
        entries = [verify_entry(path, data, cache) for path in find_submissions(submissions)]
        Site(entries, data, cache).write(directory, files_url)
    print(f"Wrote {output / 'index.html'}")
    if not repository:
        print("To publish it, give --repository, so that its links to the docs work anywhere.")


def _print_warnings(warnings: Iterable[str]) -> None:
    for warning in filter(None, warnings):
        print(f"Warning: {warning}", file=sys.stderr)


def _format_unparsed_warning(result: Result) -> str:
    """Return the warning on the unparsed replies of `result`, with advice for its settings."""
    generates = isinstance(result.replies[0][0], str)
    advice = result.probe.get_unparsed_advice(generates, bool(result.settings.get("chat_template")))
    return f"{result.unparsed_warning} {advice}"


def _format_scores(result: Result) -> str:
    from metaphor_leaderboard.tables import Table

    name = f"{result.name}, repeat {result.repeat + 1}" if result.repeat else result.name
    table = Table("", result.task, str(result.signature), [{"Model": name, **result.means}])
    return table.to_markdown()


def _collect_scorers(embedder: str | None, word_vectors: str | None) -> dict[str, str]:
    scorers = {"embedder": embedder, "word_vectors": word_vectors}
    return {option: model for option, model in scorers.items() if model}
