"""Write a task's prompts as CSV sheets without the answers, and score the filled-in sheets."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from statistics import multimode
from typing import Any, Self

from metaphor_leaderboard.results import SHEETS, Result
from metaphor_leaderboard.settings import NO_PROMPTING
from metaphor_leaderboard.tables import Table
from metaphor_metrics.significance import estimate_alpha
from metaphor_tasks.catalog import Task, read_task
from metaphor_tasks.data.files.sheets import Answer, AnswerReader, match_rows_to_key, parse_answer
from metaphor_tasks.data.files.tables import read_table
from metaphor_tasks.data.outputs import check_version
from metaphor_tasks.data.seeding import choose_seeded, compute_stable_hash
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions
from metaphor_tasks.probes.base import Doc, Docs
from metaphor_tasks.probes.yes_no import YesNo
from metaphor_tasks.prompt_templates import CUSTOM_PROMPT
from metaphor_tasks.signature import Signature, compute_short_hash

SHEET_VERSION = 1
_COLUMNS = ("id", "sheet", "question", "answer", "key")
_KEY_PATTERN = re.compile(r"sheet:(\d+)\|seed:(-?\d+)\|size:(\d+|all)\|(.+)")

type Vote = tuple[Hashable, str]  # A reader's parsed answer, and its text.


@dataclass(frozen=True)
class Questionnaire:
    """The questions of `task`, on all its items or on `size` items sampled with `seed`."""

    task: Task
    size: int | None
    seed: int
    # By answered prompt, the readers' votes. A list is empty if no answer parses.
    votes: dict[str, list[Vote]] = field(default_factory=dict)

    @classmethod
    def from_key(cls, key: str, options: TaskOptions) -> Self:
        """Return the questionnaire that a sheet's `key` cell describes, rebuilt with `options`.

        Raise `MetaphorError` if `key` is malformed, or its signature differs from the rebuilt one.
        """
        if not (match := _KEY_PATTERN.fullmatch(key)):
            raise MetaphorError("`key` is not as `metaphor questions` wrote it")
        check_version("The sheet", "version", int(match[1]), SHEET_VERSION)
        signature, size = Signature.parse(match[4]), None if match[3] == "all" else int(match[3])
        if signature.prompt.name != CUSTOM_PROMPT:
            options = replace(options, prompt=signature.prompt.name)
        rebuilt = cls(read_task(signature.task, options, signature.version), size, int(match[2]))
        if rebuilt.signature != signature:
            raise MetaphorError(
                f"the sheet is signed {signature}, and these options give {rebuilt.signature}. "
                "Repeat the --data, --items and --prompt that made it"
            )
        return rebuilt

    @cached_property
    def all_docs(self) -> Docs:
        """The task's documents. A log-likelihood task raises `MetaphorError`."""
        name, probe = self.task.name, self.task.probe
        if not self.task.generates:
            raise MetaphorError(f"{name} compares log-likelihoods. Use {name.replace('_ll', '')}.")
        docs = probe.load_docs(probe.options.data, probe.options.items)
        return probe.select_subset(docs, self.task.items)

    @cached_property
    def docs(self) -> Sequence[Doc]:
        """The documents of `size` randomly sampled pairs, or all documents if `size` is `None`.

        If any pair has a literal control sentence, only such pairs are sampled. Raise
        `MetaphorError` if fewer than `size` pairs are eligible.
        """
        docs = self.all_docs.rows
        if self.size is None:
            return docs
        pair_ids = set(map(get_pair_id, [doc for doc in docs if doc.get("control")] or docs))
        if self.size > len(pair_ids):
            raise MetaphorError(f"--size is {self.size}, and {self.task.name} has {len(pair_ids)}.")
        shuffled_ids = sorted(pair_ids, key=partial(compute_stable_hash, "sheet", self.seed))
        sampled_ids = set(shuffled_ids[: self.size])
        return [doc for doc in docs if get_pair_id(doc) in sampled_ids]

    @cached_property
    def signature(self) -> Signature:
        """The signature of a run on `docs`."""
        task = self.task
        return Signature.from_docs(task.name, task.version, task.probe, self.all_docs, self.docs)

    @cached_property
    def key(self) -> str:
        """The text of the sheets' `key` column, from which the questionnaire can be rebuilt."""
        return f"sheet:{SHEET_VERSION}|seed:{self.seed}|size:{self.size or 'all'}|{self.signature}"

    @cached_property
    def prompts(self) -> dict[str, list[tuple[Doc, int]]]:
        """The (document, question index) pairs in which each distinct prompt occurs."""
        prompts = defaultdict(list)
        for doc in self.docs:
            for index, question in enumerate(self.task.probe.questions(doc)):
                prompts[question.prompt].append((doc, index))
        return dict(prompts)

    def compute_id(self, prompt: str) -> str:
        """Return an opaque id for `prompt`, prefixed so that spreadsheets read it as text."""
        return "q" + compute_short_hash([self.task.name, self.seed, prompt])

    def parse_vote(self, prompt: str, text: str) -> Vote | None:
        """Return (parsed answer, text) for a reader's `text` on `prompt`; `None` if unparsed."""
        probe, (doc, index) = self.task.probe, self.prompts[prompt][0]
        if isinstance(probe, YesNo) and parse_answer(text) in (Answer.YES, Answer.NO):
            text = str(parse_answer(text)).capitalize()
        answers = probe.answers(doc, [text] * len(probe.questions(doc)))
        if (answer := answers[index] if answers else text) is None:
            return None
        return frozenset(answer) if isinstance(answer, list) else answer, text


def get_pair_id(doc: Doc) -> str:
    """Return the id of the pair or quartet that `doc` belongs to, or else its own id."""
    return str(doc.get("pair_id") or doc["id"])


def assign_questions_to_sheets(questionnaires: Sequence[Questionnaire]) -> list[dict[str, Any]]:
    """Return a row for each prompt of `questionnaires`, assigned to the smallest eligible sheet.

    No sheet has two prompts about one pair, even from different tasks: an original sentence would
    reveal its shuffled form.
    """
    questions, ids_by_pair = {}, defaultdict(list)
    for questionnaire in questionnaires:
        for prompt, occurrences in questionnaire.prompts.items():
            pairs = {(questionnaire.all_docs.source, get_pair_id(doc)) for doc, _ in occurrences}
            question_id = questionnaire.compute_id(prompt)
            questions[question_id] = questionnaire.key, prompt, pairs
            for pair in pairs:
                ids_by_pair[pair].append(question_id)
    sizes = dict.fromkeys(range(1, max(map(len, ids_by_pair.values())) + 1), 0)
    sheets_by_id: dict[str, int] = {}
    rows: list[dict[str, Any]] = []
    for question_id, (key, prompt, pairs) in sorted(questions.items()):
        excluded = {sheets_by_id.get(other) for pair in pairs for other in ids_by_pair[pair]}
        candidates = (sheet for sheet in sizes if sheet not in excluded)
        sheet = min(candidates, key=sizes.__getitem__, default=len(sizes) + 1)
        sheets_by_id[question_id], sizes[sheet] = sheet, sizes.get(sheet, 0) + 1
        rows.append(dict(zip(_COLUMNS, (question_id, sheet, prompt, "", key), strict=True)))
    return sorted(rows, key=lambda row: row["sheet"])


def write_sheets(rows: Sequence[Mapping[str, Any]], path: Path) -> list[Path]:
    """Write all `rows` to the CSV file `path`, and return the paths of the files written.

    If the rows span several sheets, each sheet is also written to a numbered file beside `path`.
    Raise `MetaphorError` if `path` does not end in `.csv`, or a file exists or cannot be written.
    """
    if path.suffix.lower() != ".csv":
        raise MetaphorError(f"The sheets are CSV files, so end {path} with .csv.")
    rows_by_path, sheet_count = {path: rows}, max(row["sheet"] for row in rows)
    for sheet in range(1, sheet_count + 1) if sheet_count > 1 else ():
        sheet_path = path.with_stem(f"{path.stem}-{sheet:0{len(str(sheet_count))}}")
        rows_by_path[sheet_path] = [row for row in rows if row["sheet"] == sheet]
    if existing_path := next(filter(Path.exists, rows_by_path), None):
        raise MetaphorError(f"{existing_path} exists, and may hold answers. Choose another name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for sheet_path, sheet_rows in rows_by_path.items():
            Table("", "", "", sheet_rows).write_csv(sheet_path)
    except OSError as error:
        raise MetaphorError(f"Could not write {path}: {error}") from None
    return list(rows_by_path)


def read_sheets(
    paths: Sequence[Path], options: TaskOptions, answer_reader: AnswerReader
) -> list[Questionnaire]:
    """Read the filled-in sheets at `paths`, and return their questionnaires with the votes added.

    `options` must be those that the sheets were written with. Each file is one reader, unless it
    has a `reader` column. `answer_reader` records the answers that do not parse. Raise
    `MetaphorError` if a row does not match its `key`, a task has two samples, or every answer is
    blank.
    """
    by_key: dict[str, Questionnaire] = {}
    questions: dict[str, tuple[Questionnaire, str]] = {}
    for path in {path.resolve(): path for path in paths}.values():
        rows = list(read_table(path, ["id", "answer", "key"]))
        for row in (row for row in rows if row.text("key") not in by_key):
            try:
                new = by_key[row.text("key")] = Questionnaire.from_key(row.text("key"), options)
            except MetaphorError as error:
                raise row.build_error(str(error).rstrip(".")) from None
            questions |= {new.compute_id(prompt): (new, prompt) for prompt in new.prompts}
        expected_cells = {id_: {"question": prompt} for id_, (_, prompt) in questions.items()}
        for question_id, row in match_rows_to_key(path, rows, "id", expected_cells):
            questionnaire, prompt = questions[question_id]
            parse_vote = partial(questionnaire.parse_vote, prompt)
            vote = answer_reader.read_answer(row, "answer", parse_vote)
            if row.get_optional_text("answer"):
                questionnaire.votes.setdefault(prompt, []).extend([vote] if vote else [])
    if len({questionnaire.task.name for questionnaire in by_key.values()}) < len(by_key):
        raise MetaphorError("The sheets hold different samples of one task. Read each separately.")
    if not any(questionnaire.votes for questionnaire in by_key.values()):
        raise MetaphorError("The sheets have no answer yet. Fill in the column `answer`.")
    return list(by_key.values())


def score_votes(questionnaire: Questionnaire, name: str, allow_blanks: bool) -> Result:
    """Return the majority answers to `questionnaire` as a scored run of the model `name`.

    An unanswered question counts as wrong if `allow_blanks`, and otherwise raises `MetaphorError`.
    """
    task, prompts, docs = questionnaire.task, questionnaire.prompts, questionnaire.docs
    if not allow_blanks and (blanks := [p for p in prompts if p not in questionnaire.votes]):
        raise MetaphorError(
            f"{len(blanks)} of the {len(prompts)} questions of {task.name} have no answer, "
            f"such as {questionnaire.compute_id(blanks[0])}. Name every reader's sheet, or "
            "count those as wrong with --allow-blanks."
        )
    replies_by_prompt = dict.fromkeys(prompts, "")
    for prompt, votes in questionnaire.votes.items():
        sorted_votes = sorted(votes, key=lambda vote: vote[1])
        if modes := multimode(answer for answer, _ in sorted_votes):
            majority = choose_seeded(modes, questionnaire.seed, prompt)
            replies_by_prompt[prompt] = dict(sorted_votes)[majority]
    replies = [[replies_by_prompt[q.prompt] for q in task.probe.questions(doc)] for doc in docs]
    signature = questionnaire.signature.with_scorers(task.probe.load_scorers())
    scores, date = task.probe.score(docs, replies), datetime.now().isoformat().replace(":", "-")
    model, is_custom = {"model": SHEETS}, signature.prompt.name == CUSTOM_PROMPT
    result = Result(name, task.name, signature, NO_PROMPTING, docs, replies, scores, model, date)
    return replace(result, own_wording=task.probe.templates if is_custom else {})


def describe_agreement(questionnaire: Questionnaire) -> str:
    """Return a sentence on the ties and the agreement among the readers of `questionnaire`."""
    units = [[answer for answer, _ in votes] for votes in questionnaire.votes.values()]
    if not (units := [unit for unit in units if len(unit) > 1]):
        return "No question has two readable answers, so there is no agreement to give."
    alpha, tie_count = estimate_alpha(units), sum(len(multimode(unit)) > 1 for unit in units)
    alpha_text = "not defined, as all gave one answer" if alpha is None else f"{alpha.value:.3f}"
    counts = f"Several readers answered {len(units):,} question(s), and tied on {tie_count:,}."
    return f"{counts} Krippendorff's alpha is {alpha_text}."
