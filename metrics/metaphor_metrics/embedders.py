"""Load a sentence embedder by name: a sentence-transformers model, or an OpenAI-compatible API."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import batched
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metaphor_metrics.errors import MetricError, add_option_hint, require_extra, summarize_error
from metaphor_metrics.model_sources import (
    OPENAI_PREFIX,
    PINNED_REVISIONS,
    ModelSource,
    resolve_model_source,
)

type Matrix = NDArray[np.float32]

_BATCH_SIZE = 64
_HUB_FAILURE = "{!r} is not a local path, and the Hub could not provide its revision {}"


class Embedder(Protocol):
    """Maps texts to vectors."""

    name: str  # The identifier in a result's signature. Never a path.
    revision: str  # The Hub commit that was loaded. Empty for a directory and for an API.

    def embed(self, texts: Sequence[str]) -> Matrix:
        """Return a unit-length row for each of `texts`, embedding each distinct text once."""


def load_embedder(name: str, device: str | None = None) -> Embedder:
    """Return the embedder `name`, which is loaded once per process and tested on one text.

    Args:
        name: `openai:MODEL`, or a sentence-transformers name or directory with any `@REVISION`.
        device: The torch device. By default, a GPU if there is one.

    Raises:
        MetricError: The model cannot be found, loaded or reached.
        MetaphorError: `name` is a sentence-transformers model and the extra `hf` is missing.
    """
    try:
        return create_embedder(resolve_model_source(name), device)
    except (MetricError, OSError) as error:
        raise add_option_hint(error, "metaphor_embedder", "a saved model's directory") from error


def create_embedder(source: ModelSource, device: str | None) -> Embedder:
    """Return the embedder of `source` on `device`.

    Raise `MetricError` if it cannot be loaded, and `MetaphorError` if it needs a missing extra.
    """
    if not source.path and source.name.startswith(OPENAI_PREFIX):
        from metaphor_metrics.openai_embeddings import load_api_embedder  # Slow to import.

        return load_api_embedder(source.name.removeprefix(OPENAI_PREFIX))
    if source.path and not source.path.is_dir():
        raise MetricError(f"{source.path} must be the directory of a sentence-transformers model.")
    feature = f"The embedder {source.name}, unlike an API (`openai:MODEL`),"
    require_extra("hf", feature, "sentence_transformers", "torch")
    location, commit = (str(source.path), "") if source.path else _resolve_on_hub(source)
    return _load_sentence_model(source.name, location, commit, device)


def normalize_rows(vectors: ArrayLike) -> Matrix:
    """Return `vectors` with each row scaled to length 1. A row of zeros is unchanged."""
    rows = np.asarray(vectors, dtype=np.float64)
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return (rows / np.where(lengths > 0, lengths, 1)).astype(np.float32)


@dataclass(eq=False)
class FunctionEmbedder:
    """An `Embedder` around `encode`, which receives one or more distinct, non-empty texts."""

    name: str
    revision: str
    encode: Callable[[list[str]], Matrix]
    width: int

    def embed(self, texts: Sequence[str]) -> Matrix:
        """Return a unit-length row for each of `texts`, embedding each distinct text once.

        Raise `MetricError` if `texts` is a string, or an embedding is zero or not finite.
        """
        if isinstance(texts, str):
            raise MetricError("Expected a list of texts but got a string.")
        # APIs reject lone surrogates and blank texts.
        texts = [text.encode(errors="replace").decode() if text.strip() else " " for text in texts]
        if not (indices := {text: index for index, text in enumerate(dict.fromkeys(texts))}):
            return np.empty((0, self.width), dtype=np.float32)
        vectors = self.encode(list(indices))
        if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise MetricError(f"{self.name} gave an embedding that is zero or not finite.")
        return normalize_rows(vectors)[[indices[text] for text in texts]]


@cache
def _resolve_on_hub(model: ModelSource) -> tuple[str, str]:
    """Return the repository and commit of `model`. Offline, they come from the Hub cache."""
    from huggingface_hub import resolve_revision
    from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS

    repository, cache_directory = model.name, os.getenv("SENTENCE_TRANSFORMERS_HOME")
    if "/" not in repository and repository.lower() not in ORIGINAL_TRANSFORMER_MODELS:
        repository = f"sentence-transformers/{repository}"  # The library's rule for short names.
    revision = model.revision or PINNED_REVISIONS.get(repository)
    with _wrap_model_loading(_HUB_FAILURE.format(model.name, revision or "main")):
        commit = resolve_revision(repository, revision=revision, cache_dir=cache_directory)
    return repository, commit.resolved


@cache
def _load_sentence_model(name: str, location: str, commit: str, device: str | None) -> Embedder:
    """Return an embedder named `name` on `device`, after testing it on one text.

    `location` is a Hub repository to load at `commit`, or a directory if `commit` is empty.
    """
    import torch
    from sentence_transformers import SentenceTransformer

    def encode_texts(texts: list[str]) -> Matrix:
        # The library batches by character count, which makes a quarter of the tokens padding.
        lengths = [np.asarray(model.preprocess([text]).get("input_ids")).size for text in texts]
        order = np.argsort(lengths, kind="stable")
        batches = batched((texts[index] for index in order), _BATCH_SIZE, strict=False)
        encode = partial(model.encode, batch_size=_BATCH_SIZE, show_progress_bar=False)
        rows = np.concatenate([encode(list(batch)) for batch in batches], dtype=np.float32)
        return rows[np.argsort(order)]

    with _wrap_model_loading(f"The embedder cannot use the device {device!r}; try 'cpu'"):
        torch.empty(0, device=device)
    local_failure = f"{location} holds no sentence-transformers model"
    with _wrap_model_loading(_HUB_FAILURE.format(location, commit) if commit else local_failure):
        # In half precision, rounding would exceed the geometry's tolerance.
        model = SentenceTransformer(location, revision=commit or None, device=device).float()
        return FunctionEmbedder(name, commit, encode_texts, encode_texts(["test"]).shape[1])


@contextmanager
def _wrap_model_loading(failure_message: str) -> Iterator[None]:
    """Hide progress output, and convert any exception to `MetricError` with `failure_message`."""
    from huggingface_hub.utils.tqdm import disable_progress_bars
    from transformers.utils.logging import set_tqdm_hook

    levels = {"huggingface_hub": logging.ERROR, "sentence_transformers": logging.WARNING}
    with ExitStack() as stack, disable_progress_bars():
        for name, level in levels.items():
            stack.callback(logging.getLogger(name).setLevel, logging.getLogger(name).level)
            logging.getLogger(name).setLevel(level)
        hook = set_tqdm_hook(lambda tqdm, args, kwargs: tqdm(*args, **kwargs | {"disable": True}))
        stack.callback(set_tqdm_hook, hook)
        try:
            yield
        except Exception as error:  # The Hub, torch and safetensors raise different types.
            raise MetricError(f"{failure_message}: {summarize_error(error)}") from error
