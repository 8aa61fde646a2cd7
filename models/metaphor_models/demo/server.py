"""Serve the page. The browser sends its input with each request, so a restart loses nothing."""

import asyncio
import logging
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from aiohttp import web
from markupsafe import Markup, escape

from metaphor_models.metaphor import Metaphor, join_phrases
from metaphor_models.output import report_write_errors
from metaphor_models.readers.corpus import SUFFIXES, Corpus, ReadOptions
from metaphor_models.readers.documents import Document
from metaphor_models.tagging import DocumentNotices
from metaphor_models.text.grammar import is_content_word
from metaphor_models.writers.formats import Format
from metaphor_models.writers.serializers import TaggedDocument, write_documents
from metaphor_tasks.data.outputs import create_template_environment
from metaphor_tasks.errors import MetaphorError

if TYPE_CHECKING:
    from metaphor_models.detector import Detector
    from metaphor_models.options import Options

MAX_CHARACTERS = 50_000
MAX_BYTES = 5_000_000
_MAX_ROWS = 5_000
_MIN_THRESHOLD = 0.05
_NOVELTY_THRESHOLD = 0.3  # The minimum novelty while the page's switch is on.
_CACHE_SIZE = 8
_TEMPLATES = create_template_environment("metaphor_models", "demo")
_SECURITY_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:"}
_NO_NOVELTY_NOTICE = "This model does not rate novelty, so conventional metaphors are still shown."


class _TaggedInput(NamedTuple):
    """An input's name, tagged documents and warnings, and the `options` that filter its tags."""

    name: str
    documents: list[TaggedDocument]
    notices: list[str]
    options: Options
    has_novelty: bool


def run_server(detector: Detector, host: str, port: int) -> None:
    """Serve the page for `detector`. Raise `MetaphorError` if `host` and `port` cannot be bound."""
    app = create_application(detector)
    message = f"The demo is at http://{host}:{port}. Ctrl-C stops it."
    try:
        web.run_app(app, host=host, port=port, print=lambda _: print(message, flush=True))
    except OSError:
        raise MetaphorError(f"Cannot listen on {host}:{port}. Try another --port.") from None


def create_application(detector: Detector) -> web.Application:
    """Return the web application that serves the page and tags posted input with `detector`."""
    executor = ThreadPoolExecutor(1)  # The detector is not thread-safe.
    tag_input = lru_cache(_CACHE_SIZE)(partial(_tag_input, detector))

    async def handle_input(request: web.Request) -> web.Response:
        render = _render_csv if request.match_info["view"] == "csv" else _render_result
        query, content = request.query, await request.read()

        def build_response() -> web.Response:
            try:
                return render(_filter_input(tag_input(query.get("file"), content), query))
            except MetaphorError as error:
                return web.json_response({"error": _format_message(str(error))}, status=422)

        return await asyncio.wrap_future(executor.submit(build_response))

    async def render_page(_: web.Request) -> web.Response:
        html = _TEMPLATES.get_template("page.jinja").render(
            options=detector.options,
            threshold=max(_MIN_THRESHOLD, round(detector.threshold, 4)),
            min_threshold=_MIN_THRESHOLD,
            novelty_threshold=_NOVELTY_THRESHOLD,
            suffixes=SUFFIXES,
            max_bytes=MAX_BYTES,
            max_characters=MAX_CHARACTERS,
        )
        return web.Response(text=html, content_type="text/html", headers=_SECURITY_HEADERS)

    app = web.Application(client_max_size=MAX_BYTES + 1)
    app.router.add_get("/", render_page)
    app.router.add_post("/{view:result|csv}", handle_input)
    app.router.add_static("/static", Path(__file__).with_name("static"))
    return app


def _tag_input(detector: Detector, file_name: str | None, content: bytes) -> _TaggedInput:
    """Tag `content` with `detector`. It is the upload `file_name`, or typed text if that is `None`.

    The lowest threshold is used, so that changing a filter needs no model run. Raise
    `MetaphorError` if the input is empty, unreadable or too long.
    """
    if file_name is None:
        documents, notices = [Document("text", content.decode(errors="replace"))], list[str]()
        _check_limit(len(documents[0].text), MAX_CHARACTERS, "characters")
    else:
        documents, notices = _read_upload(file_name, content)
    texts, sentences = [d.text for d in documents], [d.sentences for d in documents]
    if not any(map(str.strip, texts)):
        raise MetaphorError("There is no text to tag.")
    predictions = detector.predict_tokenized(
        texts, sentences, threshold=_MIN_THRESHOLD, content_only=False, phrases=False
    )
    (document_notices := DocumentNotices()).add_documents(documents)
    notices += document_notices.format_messages()
    has_novelty = {m.novelty for metaphors in predictions for m in metaphors} != {None}
    tagged = list(map(TaggedDocument, documents, predictions, strict=True))
    name = file_name or "the typed text"
    return _TaggedInput(name, tagged, notices, detector.options, has_novelty)


def _read_upload(name: str, content: bytes) -> tuple[list[Document], list[str]]:
    """Return the documents in `content`, read as `metaphor tag` reads `name`, and the warnings."""
    if (suffix := Path(name).suffix.lower()) not in SUFFIXES:
        raise MetaphorError(f"{name}: save it as one of {', '.join(SUFFIXES)}.")
    errors, log_handler = list[MetaphorError](), BufferingHandler(sys.maxsize)
    with report_write_errors("a temporary copy of the file"), TemporaryDirectory() as directory:
        (path := Path(directory, f"upload{suffix}")).write_bytes(content)
        logging.root.addHandler(log_handler)
        try:
            corpus = Corpus([str(path)], ReadOptions())
            _check_limit(corpus.character_count, MAX_CHARACTERS, "characters")
            documents = list(corpus.iter_documents(errors.append))
        except MetaphorError as error:
            raise MetaphorError(str(error).replace(str(path), name)) from None
        finally:
            logging.root.removeHandler(log_handler)
    _check_limit(len(documents), _MAX_ROWS, "rows")
    notices = [record.getMessage() for record in log_handler.buffer]
    if errors:
        notices.append(f"Left out {_format_count(len(errors), 'row')}, first: {errors[0]}")
    documents = [replace(item, id=item.id.replace(str(path), name)) for item in documents]
    return documents, [notice.replace(str(path), name) for notice in notices]


def _check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        cause = f"The page takes up to {limit:,} {unit}, and this has {count:,}"
        raise MetaphorError(f"{cause}. Use `metaphor tag` for more.")


def _filter_input(tagged: _TaggedInput, query: Mapping[str, str]) -> _TaggedInput:
    threshold = -1.0
    with suppress(ValueError):
        threshold = float(query.get("threshold", ""))
    if not _MIN_THRESHOLD <= threshold <= 1:
        raise MetaphorError(f"The threshold must be from {_MIN_THRESHOLD} to 1.")
    options = replace(tagged.options, threshold=threshold, content_only="content_only" in query)
    notices, documents = tagged.notices, []
    if "novel_only" in query and tagged.has_novelty:
        options = replace(options, min_novelty=max(_NOVELTY_THRESHOLD, options.min_novelty or 0))
    elif "novel_only" in query:
        notices = [*notices, _NO_NOVELTY_NOTICE]
    for document, all_metaphors in tagged.documents:
        metaphors = [
            metaphor
            for metaphor in all_metaphors
            if metaphor.score >= threshold
            and (not options.content_only or is_content_word(metaphor.word))
            and (options.min_novelty is None or (metaphor.novelty or 0) >= options.min_novelty)
        ]
        if options.phrases:
            metaphors = join_phrases(document.text, metaphors, document.sentences)
        documents.append(TaggedDocument(document, metaphors))
    return tagged._replace(documents=documents, notices=notices, options=options)


def _render_csv(tagged: _TaggedInput) -> web.Response:
    with TemporaryDirectory() as directory:
        path = Path(directory, "metaphors.csv")
        write_documents(path, Format.CSV, tagged.documents, str(tagged.options))
        return web.Response(body=path.read_bytes(), content_type="text/csv")


def _render_result(tagged: _TaggedInput) -> web.Response:
    """Return `tagged` as JSON: a one-sentence `summary`, and the `html` of texts and tables."""
    metaphors = [metaphor for item in tagged.documents for metaphor in item.metaphors]
    word_count = sum(item.document.word_count for item in tagged.documents)
    offsets = accumulate((len(item.document.text) for item in tagged.documents), initial=0)
    has_domains = tagged.options.domains is not False
    html = _TEMPLATES.get_template("result.jinja").render(
        notices=map(_format_message, tagged.notices),
        documents=[
            (item.document.id, list(_iter_segments(item, offset)))
            for item, offset in zip(tagged.documents, offsets, strict=False)
        ],
        metaphors=metaphors,
        counts=_count_metaphors(metaphors, has_domains),
        word_count=word_count,
        has_domains=has_domains,
        has_novelty=tagged.has_novelty,
        has_topics=any(metaphor.topic for metaphor in metaphors),
    )
    rate = f", or {1000 * len(metaphors) / word_count:.0f} per 1,000" if word_count else ""
    summary = f"{_format_count(len(metaphors), 'metaphor')} in {tagged.name}, "
    summary += f"of {_format_count(word_count, 'word')}{rate}."
    return web.json_response({"summary": summary, "html": html})


def _count_metaphors(
    metaphors: list[Metaphor], has_domains: bool
) -> dict[str, list[tuple[str | None, int]]]:
    heading = "Dictionary form" if all(metaphor.lemma for metaphor in metaphors) else "Word"
    forms = ((metaphor.lemma or metaphor.word).lower().split() for metaphor in metaphors)
    columns: dict[str, list[str | None]] = {heading: [" ".join(words) for words in forms]}
    if has_domains:
        columns["Source"] = [metaphor.source for metaphor in metaphors]
        columns["Target"] = [metaphor.target for metaphor in metaphors]
    return {
        heading: sorted(Counter(values).most_common(), key=lambda item: item[0] is None)
        for heading, values in columns.items()
    }


def _iter_segments(
    tagged: TaggedDocument, document_offset: int
) -> Iterator[tuple[str, Metaphor | None, int]]:
    """Split the text of `tagged` at its metaphors, and yield `(text, metaphor, offset)` tuples.

    `text` precedes `metaphor`, and `offset` is the metaphor's start plus `document_offset`. The
    last tuple has the remaining text, `None` and 0.
    """
    text, segment_start = tagged.document.text, 0
    for metaphor in tagged.metaphors:
        yield text[segment_start : metaphor.start], metaphor, document_offset + metaphor.start
        segment_start = metaphor.end
    yield text[segment_start:], None, 0


def _format_message(message: str) -> Markup:
    """Return `message` as escaped HTML, with the text between backticks in `<code>`."""
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(message))))


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
