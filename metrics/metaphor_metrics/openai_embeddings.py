"""Embed texts through an OpenAI-compatible endpoint, and cache each embedding on disk."""

import os
import re
from functools import cache
from itertools import batched
from pathlib import Path

import numpy as np
import openai

from metaphor_metrics.embedders import FunctionEmbedder, Matrix
from metaphor_metrics.errors import MetricError
from metaphor_metrics.storage import get_cache_directory, hash_json, hash_text, open_cache

# Text Embeddings Inference takes 32 texts a request by default, Gemini 100 and OpenAI 2,048.
_BATCH_SIZE = 32
_RETRY_COUNT = 15  # With the client's back-off, this outlasts a per-minute rate limit.
_INITIAL_RETRY_COUNT = 3
_TIMEOUT = openai.Timeout(120, connect=5)
_HINTS_BY_STATUS = {
    401: "Check OPENAI_API_KEY.",
    403: "Check that OPENAI_API_KEY may use this model.",
    404: "Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1.",
    429: "Check the account's quota and rate limits.",
}


def load_api_embedder(model: str) -> FunctionEmbedder:
    """Return an embedder for `model` at OPENAI_BASE_URL, with the key in OPENAI_API_KEY.

    Raise `MetricError` if `model` or the key is empty, the key or URL is malformed, a test request
    fails, or the cache cannot be opened.
    """
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    url = os.environ.get("OPENAI_BASE_URL", "").strip() or "https://api.openai.com/v1"
    if not model.strip():
        raise MetricError("Name a model after 'openai:', as in openai:text-embedding-3-small.")
    if not key:
        raise MetricError(f"openai:{model} needs OPENAI_API_KEY (any word, for a keyless server).")
    if not (key.isascii() and key.isprintable()):
        raise MetricError("OPENAI_API_KEY contains an invalid character. Copy it again.")
    if not url.lower().startswith(("http://", "https://")):
        raise MetricError("OPENAI_BASE_URL must begin with http:// or https://.")
    return _get_embedder(model, url.rstrip("/"), key, get_cache_directory())


class _ApiEmbedder(FunctionEmbedder):
    """Requests only the texts whose embeddings are not yet cached under `cache_root`."""

    def __init__(self, model: str, url: str, key: str, cache_root: Path) -> None:
        self.model, self.url, self.key = model, url, key
        try:
            self.client = openai.OpenAI(api_key=key, base_url=url, timeout=_TIMEOUT)
        except Exception as error:  # The type is that of whichever HTTP library the client uses.
            raise self._build_error(f"cannot be used ({error}).") from None
        width = self._request_embeddings(["test"], _INITIAL_RETRY_COUNT).shape[1]
        self.directory = cache_root / "embeddings/v2" / hash_json([url, model, width])[:32]
        with open_cache(self.directory):  # Report an unusable cache before any generation.
            super().__init__(f"openai:{model}", "", self._encode_texts, width)

    def _encode_texts(self, texts: list[str]) -> Matrix:
        with open_cache(self.directory) as store:
            missing_texts = [text for text in texts if hash_text(text) not in store]
            for batch in batched(missing_texts, _BATCH_SIZE, strict=False):
                vectors = self._request_embeddings(list(batch), _RETRY_COUNT)
                if (width := vectors.shape[1]) != self.width:
                    raise self._build_error(f"changed from {self.width} dimensions to {width}.")
                with store.transact():
                    # `add` keeps the first value, so concurrent processes use the same vector.
                    for text, vector in zip(batch, vectors, strict=True):
                        store.add(hash_text(text), vector.astype("<f4").tobytes())
            return np.stack([np.frombuffer(store[hash_text(text)], "<f4") for text in texts])

    def _request_embeddings(self, texts: list[str], retry_count: int) -> Matrix:
        embeddings = self.client.with_options(max_retries=retry_count).embeddings
        try:
            reply = embeddings.create(model=self.model, input=texts, encoding_format="float")
            by_index = {row.index or 0: row.embedding for row in reply.data}  # Gemini omits a 0.
            if sorted(by_index) != list(range(len(texts))):
                raise ValueError(f"the indices are not 0 to {len(texts) - 1}")
            vectors = np.array([by_index[index] for index in range(len(texts))], dtype=np.float32)
            if vectors.ndim != 2 or not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
                raise ValueError("an embedding is zero or not a list of finite numbers")
            return vectors
        except openai.APIStatusError as error:
            problem = f"answered {error.status_code}: {' '.join(error.response.text.split())}"
            raise self._build_error(problem, _HINTS_BY_STATUS.get(error.status_code, "")) from None
        except openai.APIConnectionError as error:
            problem = f"cannot be reached ({type(error.__cause__ or error).__name__})."
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            problem = f"did not return one embedding per text ({error!r})."
        raise self._build_error(problem)

    def _build_error(self, problem: str, hint: str = "Check OPENAI_BASE_URL.") -> MetricError:
        """Return an error with `problem` and `hint`, in which the key and password are redacted."""
        message = re.sub(r"://[^/\s]*@", "://", f"openai:{self.model} at {self.url} {problem}")
        message = re.sub(rf"(?<![\w/:-]){re.escape(self.key)}(?![\w/-])", "***", message)
        return MetricError(f"{message[:600]} {hint}".strip())


_get_embedder = cache(_ApiEmbedder)
