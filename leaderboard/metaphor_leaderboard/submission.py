"""The stored form of a leaderboard entry: `submission.json`, and a file of replies per task.

Only the fields declared here are written, so nothing else from a run can leak into an entry. Text
that a reply copies from its item is stored as offsets, which keeps the data's sentences out.
"""

import datetime
import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, pairwise, takewhile
from operator import eq
from pathlib import Path
from typing import Annotated, Literal, Self, TypedDict

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from metaphor_leaderboard.migrations import SUBMISSION_VERSION, migrate_submission
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.perturb import MARK
from metaphor_tasks.probes.base import Doc, Reply
from metaphor_tasks.signature import compute_short_hash

SUMMARY_FILE = "submission.json"
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9 ._+()-]{0,79}(/[A-Za-z0-9][A-Za-z0-9 ._+()-]{0,79})?$"
_MAX_FILE_BYTES = 200_000_000
_MAX_LINE_BYTES = 10_000_000  # Once parsed, a line of short lists takes many times its size.
_MAX_REPLY_LENGTH = 10_000_000
_NEXT_WORDS = re.compile(r"\b(?=(?P<two>\w++\W++\w++)(?P<third>\W++\w++)?)")

type _Identifier = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]
type _Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{10}$")]
type _TaskName = Annotated[str, Field(pattern=r"^metaphor_[a-z_]+$")]
type _Span = tuple[str, int, int]  # The name of a field of the item, and start and end offsets.


class EncodedText(TypedDict):
    """A reply with the text that it copies from its item replaced by references.

    `echo` alternates literal text and (field, start, end) spans. `marks` has the offsets in the
    joined text at which the emphasis marker `**` was removed.
    """

    echo: list[str | _Span]
    marks: list[int]


type StoredReply = Reply | EncodedText
type ItemReplies = tuple[str, list[StoredReply]]  # An item's id and its replies.

_ITEM_REPLIES: TypeAdapter[ItemReplies] = TypeAdapter(ItemReplies)


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ModelInfo(_StrictModel):
    """The entered model. `backend` is lm_eval's `--model`, `baseline`, `detector` or `sheets`."""

    name: str = Field(pattern=NAME_PATTERN)
    backend: _Identifier
    revision: str | None = Field(None, pattern=r"^[0-9a-f]{7,64}$")
    parameters: int | None = Field(None, gt=0)
    dtype: _Identifier | None = None


class Decoding(_StrictModel):
    """The decoding settings that a run set. Stop strings other than the default are hashed."""

    max_gen_toks: int | None = None
    do_sample: bool | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    num_beams: int | None = None
    min_p: float | None = None
    repetition_penalty: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    reasoning_effort: _Identifier | None = None
    seed: int | None = None
    stop_at_answer: bool | None = None
    stops_hash: _Hash | Literal["none"] | None = None
    others_hash: _Hash | None = None


class Settings(_StrictModel):
    """A run's settings. Template arguments are hashed, as is an unpublished system instruction."""

    chat_template: bool
    system_instruction: bool
    system_instruction_hash: _Hash | None = None
    system_instruction_text: str | None = Field(None, max_length=20_000)
    template_args_hash: _Hash | None = None
    shots: int = Field(ge=0)
    shots_seed: int | None = None
    shots_in_one_turn: bool | None = None
    decoding: Decoding | None = None

    @model_validator(mode="after")
    def _check_instruction_hash(self) -> Self:
        text = self.system_instruction_text
        if text is not None and compute_short_hash(text) != self.system_instruction_hash:
            raise ValueError("the system instruction does not match its hash")
        return self


class TaskEntry(_StrictModel):
    """One task's run. `scores` is the submitter's claim, which verification checks."""

    date: datetime.date | None = None
    signature: str = Field(max_length=500)
    settings: Settings
    scores: dict[_Identifier, float]


class Submission(_StrictModel):
    """The schema of `submission.json`. The entry's page shows `note`, and tables show `caveat`."""

    version: int = SUBMISSION_VERSION
    model: ModelInfo
    trained_on: list[_Identifier] = Field(min_length=1)
    note: str | None = Field(None, max_length=1000)
    caveat: str | None = Field(None, max_length=100)
    tasks: dict[_TaskName, TaskEntry] = Field(min_length=1)


def describe_validation_error(error: ValidationError) -> str:
    """Return the field and the cause of the first failure in `error`, without the field's value."""
    failure = error.errors()[0]
    return f"{'.'.join(map(str, failure['loc'])) or 'the file'!r}: {failure['msg']}."


def get_replies_path(task: str, directory: Path) -> Path:
    """Return the path of the replies to `task` in the entry at `directory`."""
    return directory / f"{task}.jsonl.gz"


def write_summary(submission: Submission, directory: Path) -> None:
    """Write `submission` as the `submission.json` of `directory`."""
    text = submission.model_dump_json(indent=2, exclude_none=True)
    (directory / SUMMARY_FILE).write_text(text + "\n", "utf-8")


def write_replies(task: str, items: Iterable[ItemReplies], directory: Path) -> None:
    """Write the replies in `items` as the file of `task` in `directory`, reproducibly."""
    text = "".join(json.dumps(item, separators=(",", ":")) + "\n" for item in items)
    get_replies_path(task, directory).write_bytes(gzip.compress(text.encode(), mtime=0))


def read_summary(directory: Path) -> Submission:
    """Return the `submission.json` of `directory`, migrated to the current format.

    Raise `MetaphorError` if it is unreadable, is not JSON, or does not match the schema.
    """
    path = directory / SUMMARY_FILE
    try:
        fields = json.loads(path.read_bytes())
        is_object = isinstance(fields, dict)
        return Submission.model_validate(migrate_submission(fields, path) if is_object else fields)
    except ValidationError as error:
        raise MetaphorError(f"{path}: {describe_validation_error(error)}") from None
    except ValueError, RecursionError:
        raise MetaphorError(f"{path} is not valid JSON.") from None
    except OSError as error:
        raise MetaphorError(f"{path}: {error.strerror}.") from None


def read_replies(task: str, directory: Path) -> list[ItemReplies]:
    """Return an (item id, replies) pair for each item of `task` in the entry at `directory`.

    Raise `MetaphorError` if the file is missing, corrupt or too large, or a line is malformed.
    """
    path = get_replies_path(task, directory)
    try:
        with gzip.open(path) as file:
            content = file.read(_MAX_FILE_BYTES + 1)
    except OSError, EOFError, zlib.error:
        raise MetaphorError(f"{path.name} is missing or corrupt.") from None
    if len(content) > _MAX_FILE_BYTES:
        raise MetaphorError(f"{path.name} unpacks to more than {_MAX_FILE_BYTES:,} bytes.")
    items = []
    for line_number, line in enumerate(content.splitlines(), start=1):
        location = f"{path.name}, line {line_number}"
        if len(line) > _MAX_LINE_BYTES:
            raise MetaphorError(f"{location}: more than {_MAX_LINE_BYTES:,} bytes.")
        try:
            # Unlike pydantic's parser, Python's accepts the lone surrogates that models write.
            items.append(_ITEM_REPLIES.validate_python(json.loads(line)))
        except ValueError, RecursionError:
            raise MetaphorError(f"{location}: not an id and its replies.") from None
    return items


def encode_reply(reply: Reply, doc: Doc) -> StoredReply:
    """Return `reply` with text that it copies from `doc` replaced by (field, start, end) spans.

    Text counts as copied if it has at least three words, or is a complete two-word field.
    """
    if not isinstance(reply, str):
        return reply
    fields, segments = dict(_iter_text_fields(doc)), reply.split(MARK)
    text, offset = "".join(segments), 0
    parts: list[str | _Span] = []
    for match in _NEXT_WORDS.finditer(text):
        if match.start() >= offset and (span := _find_longest_span(match, fields)):
            parts += [text[offset : match.start()], span]
            offset = match.start() + span[2] - span[1]
    if not parts:
        return reply
    marks = list(accumulate(map(len, segments[:-1])))
    return EncodedText(echo=[*parts, text[offset:]], marks=marks)


def decode_reply(reply: StoredReply, doc: Doc) -> Reply:
    """Return the original text of `reply`, with its spans replaced by their text in `doc`.

    Raise `MetaphorError` if a span or marker offset is out of range, or the text is too long.
    """
    if not isinstance(reply, dict):
        return reply
    compute_decoded_length(reply, doc)
    fields = dict(_iter_text_fields(doc))
    text = "".join(
        part if isinstance(part, str) else fields[part[0]][part[1] : part[2]]
        for part in reply["echo"]
    )
    return MARK.join(text[start:end] for start, end in pairwise([0, *reply["marks"], len(text)]))


def compute_decoded_length(reply: StoredReply, doc: Doc) -> int:
    """Return the character count of the decoded `reply` to `doc`, or 0 for log-likelihoods.

    Raise `MetaphorError` if a span or marker offset is out of range, or the text is too long.
    """
    if not isinstance(reply, dict):
        return len(reply) if isinstance(reply, str) else 0
    subject, fields, length = f"A reply to {doc['id']}", dict(_iter_text_fields(doc)), 0
    for part in reply["echo"]:
        if not (isinstance(part, str) or 0 <= part[1] < part[2] <= len(fields.get(part[0], ""))):
            raise MetaphorError(f"{subject} refers to a span that is not in {part[0][:40]!r}.")
        length += len(part) if isinstance(part, str) else part[2] - part[1]
    if (total_length := length + len(MARK) * len(reply["marks"])) > _MAX_REPLY_LENGTH:
        raise MetaphorError(f"{subject} expands to more than {_MAX_REPLY_LENGTH:,} characters.")
    if any(start > end for start, end in pairwise([0, *reply["marks"], length])):
        raise MetaphorError(f"{subject} has marks out of order or outside its text.")
    return total_length


def _find_longest_span(match: re.Match[str], fields: Mapping[str, str]) -> _Span | None:
    """Return the longest span of `fields` that equals the text starting at `match`, or `None`."""
    spans = []
    for name, field in fields.items():
        start = field.find(match["two"] + match["third"]) if match["third"] else -1
        if field.rstrip(".!?") == match["two"]:
            start = 0
        if start >= 0:
            remainder = match.string[match.start() : match.start() + len(field)]
            prefix_length = sum(takewhile(bool, map(eq, remainder, field[start:], strict=False)))
            spans.append((name, start, start + prefix_length))
    return max(spans, key=lambda span: span[2] - span[1], default=None)


def _iter_text_fields(value: object, *path: object) -> Iterator[tuple[str, str]]:
    """Yield (dotted path, text) for each string nested in `value`. `path` prefixes each path."""
    if isinstance(value, str):
        yield ".".join(map(str, path)), value
    elif isinstance(value, Mapping | list):
        for key, child in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _iter_text_fields(child, *path, key)
