"""The shell commands that reproduce an entry."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from metaphor_leaderboard.entries import UNKNOWN
from metaphor_leaderboard.results import BASELINE, DETECTOR, SHEETS
from metaphor_leaderboard.settings import get_thinking_flag
from metaphor_leaderboard.submission import Decoding, ModelInfo, Settings, Submission
from metaphor_tasks.catalog import list_families, list_member_tasks
from metaphor_tasks.signature import Signature

DETECTOR_NAMES = {"base": "Tagger (bundled)", "large": "MelBERT large (bundled)"}
DOMAIN_MODEL_NAMES = {
    "general": "General domain model (bundled)",
    "gordon": "Political domain model (bundled)",
}
_LOCAL_BACKENDS = ("hf", "hf-auto", "huggingface", "vllm", "sglang")
_REFERENCE_SCRIPT = "python scripts/reference_entries.py"
_DEFAULT_SEED = 1234  # The harness's default for every generator but Python's.
_HASHED_SETTINGS = {
    "template_args_hash": "arguments for the chat template",
    "stops_hash": "stop strings",
    "others_hash": "further decoding settings",
}

type Reproduction = tuple[list[str], list[str]]  # Commands, and notes on what they lack.


def build_reproduction(submission: Submission, tasks: Sequence[str]) -> Reproduction:
    """Return the commands that reproduce `tasks` of `submission`, and notes on missing settings."""
    model = submission.model
    if not tasks:
        return [], []
    if model.backend == BASELINE:
        return [_format_command(f"{_REFERENCE_SCRIPT} baselines again", _format_tasks(tasks))], []
    if model.backend == DETECTOR:
        return _build_detector_commands(submission, tasks)
    if model.backend == SHEETS:
        return [], ["No command gives these answers. `metaphor questions` writes such sheets."]
    tasks_by_flags, notes = defaultdict(list), []
    if model.backend not in _LOCAL_BACKENDS:
        notes.append("An entry keeps no address or key. Add those that the back end needs.")
    if not model.revision:
        notes.append("The entry names no commit, and the model's id may differ from its name.")
    for task in tasks:
        entry = submission.tasks[task]
        flags = list(_iter_lm_eval_flags(model, entry.settings))
        if scorers := Signature.parse(entry.signature).scorers:
            options = {f"metaphor_{option}": name for option, name in scorers.items()}
            flags.append(["--metadata", json.dumps(options)])
        tasks_by_flags[tuple(map(tuple, flags))].append(task)
        notes += _iter_missing_setting_notes(entry.settings)
    output_flags = ["--log_samples", "--output_path", "runs/again"]
    commands = [
        _format_command("lm_eval", *flags, _format_tasks(names), output_flags)
        for flags, names in tasks_by_flags.items()
    ]
    submit_flags = ["runs/again", "--name", model.name, "-o", "again"]
    submit_flags += (f"--trained-on={name}" for name in submission.trained_on if name != UNKNOWN)
    if any(submission.tasks[task].settings.system_instruction_text for task in tasks):
        submit_flags.append("--publish-instruction")
    return [*commands, _format_command("metaphor submit", submit_flags)], list(dict.fromkeys(notes))


def _build_detector_commands(submission: Submission, tasks: Sequence[str]) -> Reproduction:
    model = submission.model
    if keys := [key for key, name in DOMAIN_MODEL_NAMES.items() if name == model.name]:
        return [_format_command(_REFERENCE_SCRIPT, ["domains", "again", "--model", *keys])], []
    if not (sizes := [size for size, name in DETECTOR_NAMES.items() if name == model.name]):
        return [], ["This detector is not a bundled one, and its entry has no command."]
    tasks_by_scope = defaultdict(list)
    for task in tasks:
        signature = Signature.parse(submission.tasks[task].signature)
        tasks_by_scope[not signature.items.is_whole].append(task)
    commands, is_fp32 = list[str](), model.dtype == "float32"
    for is_held_out, names in tasks_by_scope.items():
        switches = {"--fp32": is_fp32, "--held-out": is_held_out, "--update": bool(commands)}
        flags = ["detector", "again", "--size", *sizes, *filter(switches.get, switches)]
        commands.append(_format_command(_REFERENCE_SCRIPT, flags, _format_tasks(names)))
    note = "It ran in int8. Rounding differs by processor and by release, and can flip a few items."
    return commands, [] if is_fp32 else [note]


def _iter_lm_eval_flags(model: ModelInfo, settings: Settings) -> Iterator[list[str]]:
    decoding, is_hf = settings.decoding or Decoding(), model.backend == "hf"
    arguments: dict[str, object] = {"model": model.name}
    if model.backend in _LOCAL_BACKENDS:
        arguments = {"pretrained": model.name, "revision": model.revision, "dtype": model.dtype}
    arguments["enable_thinking"] = get_thinking_flag(settings.model_dump())
    arguments["seed"] = None if is_hf else decoding.seed
    backend = "hf-cached" if decoding.stop_at_answer else model.backend
    yield ["--model", backend, *["--batch_size", "16"] * is_hf]
    yield ["--model_args", ",".join(f"{k}={v}" for k, v in arguments.items() if v is not None)]
    if settings.chat_template:
        yield ["--apply_chat_template"]
    if settings.system_instruction_text:
        yield ["--system_instruction", settings.system_instruction_text]
    if settings.shots:
        yield ["--num_fewshot", str(settings.shots)]
    if settings.shots_in_one_turn:
        yield ["--fewshot_as_multiturn", "false"]
    if (seeds := [decoding.seed if is_hf else None, settings.shots_seed]) != [None, None]:
        seeds = [0, _DEFAULT_SEED, *(_DEFAULT_SEED if seed is None else seed for seed in seeds)]
        yield ["--seed", ",".join(map(str, seeds))]
    excluded_keys = {"seed", "stop_at_answer", *_HASHED_SETTINGS}
    if not decoding.do_sample and not decoding.temperature:  # Greedy decoding is the default.
        excluded_keys |= {"do_sample", "temperature"}
    generation_kwargs = decoding.model_dump(exclude_none=True, exclude=excluded_keys)
    if decoding.stops_hash == "none":
        generation_kwargs["until"] = []
    if generation_kwargs:
        yield ["--gen_kwargs", json.dumps(generation_kwargs)]


def _iter_missing_setting_notes(settings: Settings) -> Iterator[str]:
    values = settings.model_dump(exclude_none=True)
    values |= values.get("decoding", {})
    if (is_thinking := get_thinking_flag(values)) is not None:
        del values["template_args_hash"]
    if is_thinking:
        yield "Add the model's `think_end_token` to --model_args. An entry does not record it."
    names = [name for key, name in _HASHED_SETTINGS.items() if values.get(key, "none") != "none"]
    if settings.system_instruction and not settings.system_instruction_text:
        names.append("a system instruction")
    yield from (f"The run also had {name}, which an entry does not publish." for name in names)


def _format_tasks(tasks: Sequence[str]) -> list[str]:
    """Return the `--tasks` flag for `tasks`, with each complete group replaced by its name."""
    groups = [family for family in list_families() if set(list_member_tasks(family)) <= set(tasks)]
    grouped_tasks = {task for group in groups for task in list_member_tasks(group)}
    return ["--tasks", ",".join([*groups, *(task for task in tasks if task not in grouped_tasks)])]


def _format_command(program: str, *lines: Sequence[str]) -> str:
    return f"{program} " + " \\\n  ".join(map(shlex.join, lines))
