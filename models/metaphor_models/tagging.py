"""Tag a corpus in chunks of documents, and write each chunk before the next is read."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import batched, islice
from typing import TYPE_CHECKING

from metaphor_models.distribution import ProcessGroup, iter_chunks
from metaphor_models.output import create_progress_bar, escape_control_characters
from metaphor_models.readers.corpus import Corpus
from metaphor_models.readers.documents import ENGLISH, Document
from metaphor_models.writers.destination import Destination
from metaphor_models.writers.serializers import TaggedDocument
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from metaphor_models.detector import Detector

logger = logging.getLogger(__name__)

_CHUNK_CHARACTERS = 100_000
_DOCUMENT_OVERHEAD = 20  # In characters, so that a chunk of empty rows is bounded too.


def tag_corpus(
    detector: Detector, corpus: Corpus, destination: Destination | None, group: ProcessGroup
) -> int:
    """Tag with `detector` the documents of `corpus` that `destination` lacks, and write them.

    The processes of `group` share the work, and only the main one has a `destination`. The output
    is the same for a group of any size, and after a resume. The main process returns the number of
    files and rows that could not be read, and the others return 0. Raise `MetaphorError` if the
    processes read different inputs, or the output cannot be written.
    """
    written_count = destination.progress["documents"] if destination else 0
    digests, written_counts = zip(*group.gather_values((corpus.digest, written_count)), strict=True)
    if len(set(digests)) > 1:
        raise MetaphorError("The processes read different inputs. Give each the same files.")
    bar = create_progress_bar(group.is_main)
    task, skipped_count = bar.add_task("Tagging", total=corpus.character_count), 0

    def report_skipped(error: MetaphorError) -> None:
        nonlocal skipped_count
        if group.is_main:
            skipped_count += 1
            bar.console.out(escape_control_characters(f"Skipped {error}"), highlight=False)

    def report_progress(fraction: float) -> None:
        bar.update(task, completed=finished_size + fraction * round_size)

    documents, notices = corpus.iter_documents(report_skipped), DocumentNotices()
    finished_size, round_size = _count_characters(islice(documents, written_counts[0])), 0
    with destination.open() if destination else nullcontext() as write_chunk:
        all_chunks = iter_chunks(
            documents, lambda d: len(d.text) + _DOCUMENT_OVERHEAD, _CHUNK_CHARACTERS
        )
        for round_chunks in batched(all_chunks, group.size, strict=False):
            chunks = [*round_chunks, *[[]] * (group.size - len(round_chunks))]  # One per process.
            finished_size += round_size
            round_size = sum(map(_count_characters, chunks))
            with bar:  # Hidden between rounds, since the output may go to the same terminal.
                predictions = detector.predict_tokenized(
                    [document.text for document in chunks[group.rank]],
                    [document.sentences for document in chunks[group.rank]],
                    on_progress=report_progress,
                )
            for chunk, metaphors in zip(chunks, group.gather_values(predictions), strict=True):
                if write_chunk:
                    notices.add_documents(chunk)
                    write_chunk(list(map(TaggedDocument, chunk, metaphors, strict=True)))
    for message in notices.format_messages():
        logger.warning("%s", escape_control_characters(message))
    return skipped_count


class DocumentNotices:
    """Counts the documents that are not English, and the words that the readers left out."""

    def __init__(self) -> None:
        self._foreign_count, self._foreign_example, self._omitted_word_count = 0, "", 0

    def add_documents(self, documents: Iterable[Document]) -> None:
        """Add `documents` to the counts."""
        for document in documents:
            self._omitted_word_count += document.omitted_word_count
            if document.language != ENGLISH:
                self._foreign_count += 1
                example = f"{document.id} (`{document.language}`)"
                self._foreign_example = self._foreign_example or example

    def format_messages(self) -> Iterator[str]:
        """Yield a warning for non-English documents and one for omitted words, if any."""
        if self._foreign_count:
            yield (
                f"{self._foreign_count:,} document(s) are not in English, such as "
                f"{self._foreign_example}. `metaphor stats` leaves them out."
            )
        if self._omitted_word_count:
            yield (
                f"Left out {self._omitted_word_count:,} word(s) that are not running text, such as "
                "menus, page numbers and speakers' names. `metaphor tag --whole-page` keeps them."
            )


def _count_characters(documents: Iterable[Document]) -> int:
    return sum(len(document.text) for document in documents)
