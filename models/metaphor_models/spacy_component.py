"""The spaCy component that `nlp.add_pipe("metaphor")` creates.

spaCy imports this module through an entry point for every pipeline, so the models are imported only
when the component is added.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup

if TYPE_CHECKING:
    from metaphor_models.metaphor import Metaphor

_DEFAULTS = {
    **dict.fromkeys(["model", "size", "sources", "targets", "device", "quantized"]),
    **dict.fromkeys(["threshold", "min_novelty"]),
    **dict.fromkeys(["fp32", "content_only", "phrases"], False),
}


@Language.factory(
    "metaphor",
    assigns=["doc.spans"],
    default_config={"spans_key": "metaphors", "domains": True, **_DEFAULTS},
)
class MetaphorFinder:
    """A spaCy component that stores each document's metaphors in `doc.spans[spans_key]`.

    `span._.metaphor` is a dict of the fields of `Metaphor`. spaCy passes `nlp` and `name`. The
    other arguments are the fields of `Options`, which spaCy requires as named parameters.
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        spans_key: str,
        model: str | None,
        size: str | None,
        domains: bool | str,
        device: str | None,
        threshold: float | None,
        content_only: bool,
        min_novelty: float | None,
        phrases: bool,
        sources: Any = None,
        targets: Any = None,
        quantized: bool | None = None,
        fp32: bool = False,
    ) -> None:
        arguments = locals()
        from metaphor_models import Detector, Options

        options = Options(**{field.name: arguments[field.name] for field in fields(Options)})
        self._detector, self._signature = Detector(options), str(options)
        self.name, self._key, self._process = name, spans_key, os.getpid()
        _register_extension()

    def __call__(self, doc: Doc) -> Doc:
        """Add the metaphor spans to `doc`, and return it."""
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        """Yield `docs` with their metaphor spans, tagging `batch_size` of them at a time."""
        from metaphor_models.distribution import iter_chunks

        _register_extension()  # A worker process has unpickled this object.
        if os.getpid() != self._process and "torch" in sys.modules:
            # Under `n_process` this is a fork, in which torch would wait for its parent's threads.
            sys.modules["torch"].set_num_threads(1)
        for batch in iter_chunks(docs, lambda doc: 1, batch_size):
            predictions = self._detector.predict([doc.text for doc in batch])
            for doc, metaphors in zip(batch, predictions, strict=True):
                spans = [_create_span(doc, metaphor) for metaphor in metaphors]
                scores = [metaphor.score for metaphor in metaphors]
                attrs = {"scores": scores, "signature": self._signature}
                doc.spans[self._key] = SpanGroup(doc, name=self._key, spans=spans, attrs=attrs)
                yield doc


def _register_extension() -> None:
    if not Span.has_extension("metaphor"):
        Span.set_extension("metaphor", default=None)


def _create_span(doc: Doc, metaphor: Metaphor) -> Span:
    """Return the span of `doc` that covers `metaphor`, whose fields are in `span._.metaphor`."""
    span = doc.char_span(metaphor.start, metaphor.end, "METAPHOR", alignment_mode="expand")
    assert span is not None
    # Plain data, so that `doc.to_bytes` and `n_process` can carry it.
    topic = metaphor.topic and metaphor.topic._asdict()
    guesses = {"sources": dict(metaphor.sources), "targets": dict(metaphor.targets)}
    span._.metaphor = asdict(metaphor) | guesses | {"topic": topic}
    return span
