"""Tagged output, written by the real writers from texts whose metaphors are in [brackets]."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

from metaphor_models.cli import app
from metaphor_models.domains.phrase import Domains
from metaphor_models.readers.documents import Document
from metaphor_models.text.splitting import split_sentences
from metaphor_models.writers.formats import Format
from metaphor_models.writers.serializers import TaggedDocument, write_documents

SIGNATURE = "detector:base@1111111111|domains:general@2222222222|precision:int8|threshold:0.57"
WORD_FIELDS = {
    "attacked": ("attack", "VERB", 0.1, "War", "Argument"),
    "attacks": ("attack", "VERB", 0.2, "War", "Argument"),
    "drowning": ("drown", "VERB", 0.6, "Water", "Money"),
    "marches": ("march", "VERB", 0.3, "Journey", "Politics"),
    "wrestles": ("wrestle", "VERB", 0.3, "Struggle", "Politics"),
    "in": ("in", "ADP", -0.3, None, None),
}
TOPIC = re.compile(r"nations?|America|economy")


@dataclass(frozen=True, kw_only=True)
class StubMetaphor(Domains):
    word: str
    start: int
    end: int
    sentence: str
    score: float
    lemma: str
    pos: str
    novelty: float
    topic: tuple | None = None


def build_tagged_document(name, marked_text, columns=None):
    text = marked_text.replace("[", "").replace("]", "")
    sentences = [(words[0].start, words[-1].end) for words in split_sentences(text)]
    metaphors = []
    for number, match in enumerate(re.finditer(r"\[(.*?)\]", marked_text, re.DOTALL)):
        word, start = match[1], match.start() - 2 * number
        lemma, pos, novelty, source, target = WORD_FIELDS.get(word, (word, "NOUN", 0.0, None, None))
        first, last = next(span for span in sentences if start < span[1])
        noun = TOPIC.search(text, first, last)
        metaphors.append(
            StubMetaphor(
                word=word,
                start=start,
                end=start + len(word),
                sentence=text[first:last],
                score=0.7 if word == "in" else 0.95,
                lemma=lemma,
                pos=pos,
                novelty=novelty,
                source=source,
                sources=((source, 0.9),) if source else (),
                target=target,
                targets=((target, 0.8),) if target else (),
                topic=noun and (noun[0], *noun.span(), noun[0].removesuffix("s")),
            )
        )
    return TaggedDocument(Document(name, text, columns or {}), metaphors)


@pytest.fixture(scope="session")
def write_tags(tmp_path_factory):
    """Return a function that writes `(id, marked text, columns)` documents in a format."""

    def write_file(documents, output_format, signature=SIGNATURE):
        path = (
            tmp_path_factory.mktemp("tags")
            / f"tags.{'jsonl' if output_format == 'jsonl' else 'csv'}"
        )
        documents = [build_tagged_document(*fields) for fields in documents]
        write_documents(path, Format(output_format), documents, signature)
        return path

    return write_file


SPEECHES = [
    ("left/a.txt", "They [attacked] us and [attacked] it. We are [drowning] [in] debt.", "Red"),
    ("left/b.txt", "Nothing was said there.", "Red"),
    ("right/c.txt", "She [attacks] the plan [in] May.", "Blue"),
    ("right/c.txt", "We met [in] June.", "Blue"),
]


@pytest.fixture(scope="session")
def speech_files(write_tags):
    """By format, 7 metaphors in 25 words. Of 4 documents, 2 share an id and 1 has no metaphor."""
    documents = [(name, text, {"Party": party, "source": "TV"}) for name, text, party in SPEECHES]
    return {name: write_tags(documents, name) for name in ("jsonl", "csv", "review")}


@pytest.fixture
def speeches(speech_files):
    return speech_files["jsonl"]


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """Return a function that runs a command in an empty directory and returns its output."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (
        CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    )


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def read_output(run_command):
    """Return a function that returns the rows of the CSV that a command writes."""

    def read_output(*arguments):
        run_command(*arguments, "-o", "out.csv", "--overwrite")
        return read_rows("out.csv")

    return read_output


@pytest.fixture
def get_counts(read_output):
    """Return a function that returns the counts of `stats`, keyed by each row's first cell."""
    return lambda *arguments: {
        next(iter(row.values())): int(row["metaphors"]) for row in read_output("stats", *arguments)
    }


@pytest.fixture(scope="session")
def rewrite_csv():
    """Return a function that changes a CSV file's rows, and saves it as a spreadsheet might."""

    def rewrite_csv(path, update_rows, encoding="utf-8-sig", delimiter=","):
        rows = read_rows(path)
        rows = update_rows(rows) or rows
        with path.open("w", encoding=encoding, errors="replace", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)
        return path

    return rewrite_csv
