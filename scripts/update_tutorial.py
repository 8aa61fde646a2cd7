"""Run the commands of the tagger's tutorial and analysis example, and insert their output.

The example needs NLTK's `state_union` corpus.
"""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from metaphor_models.analysis.output import write_file
from metaphor_models.analysis.validation import SampleKey
from metaphor_tasks.data.corpora.tagger_evaluation import load_film_reviews

DOCS_DIRECTORY = Path(__file__).resolve().parents[1] / "docs" / "tagger"
_CONSOLE_BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.MULTILINE | re.DOTALL)
_NAMED_TABLE = re.compile(r"`(\w+\.csv)`[^`]*```csv\n([^`]*)```")


def insert_outputs(page: str, run_command: Callable[[list[str]], str]) -> str:
    """Run a page's commands in the current directory, after writing the tables that it shows.

    Args:
        page: Markdown with `$ metaphor` lines in `console` blocks.
        run_command: Returns the output of `metaphor` for a list of arguments.

    Returns:
        The page with each command followed by its current output.
    """
    for name, table in _NAMED_TABLE.findall(page):
        Path(name).write_text(table, "utf-8")

    def render_block(block: re.Match[str]) -> str:
        outputs = []
        for command in re.findall(r"^\$ metaphor .*", block[0], re.MULTILINE):
            if command.startswith("$ metaphor agree"):
                fill_blind_sheet()
            outputs.append(f"{command}\n{run_command(shlex.split(command)[2:])}".rstrip() + "\n")
        return "".join(outputs)

    return _CONSOLE_BLOCK.sub(render_block, page)


def fill_blind_sheet() -> None:
    """Write `coded.csv`, answering the blind sample with the film reviews' published labels."""
    spans = [review["spans"] for review in load_film_reviews()]
    key_path = next(Path().glob("sample-*.json"))
    sheet = SampleKey.load(key_path).items.reset_index()
    answers = [
        any(span["start"] <= start < span["end"] for span in spans[int(Path(document).stem) - 1])
        for document, start in zip(sheet.document, sheet.start, strict=True)
    ]
    write_file(
        Path("coded.csv"), sheet[["item", "word"]].assign(metaphor=answers, key=key_path.name)
    )


def run_metaphor(arguments: list[str]) -> str:
    """Return the standard output of `metaphor` with these `arguments`."""
    command = [sys.executable, "-m", "metaphor_cli", *arguments]
    return subprocess.check_output(command, encoding="utf-8")


def main() -> None:
    """Update both pages, and the example's figure."""
    import nltk

    with TemporaryDirectory() as directory, chdir(directory):
        corpus_path = str(nltk.data.find("corpora/state_union"))
        shutil.copytree(corpus_path, "state_union", ignore=shutil.ignore_patterns("README"))
        shutil.copy(DOCS_DIRECTORY / "state_union.csv", ".")
        for path in (DOCS_DIRECTORY / "tutorial.md", DOCS_DIRECTORY / "analysis.md"):
            path.write_text(insert_outputs(path.read_text("utf-8"), run_metaphor), "utf-8")
        shutil.copy("economy.svg", DOCS_DIRECTORY)


if __name__ == "__main__":
    main()
