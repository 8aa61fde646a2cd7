import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from metaphor_metrics import MetricError, anchor_score, load_embedder, load_word_vectors
from metaphor_metrics.openai_embeddings import _get_embedder
from metaphor_metrics.storage import get_cache_directory

NAME, KEY = "openai:text-embedding-3-small", "sk-made-up"


def create_vector(text):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=6)


def create_unit_vectors(texts):
    return [create_vector(text) / np.linalg.norm(create_vector(text)) for text in texts]


class FakeApi:
    """Takes 32 texts, as TEI does. Omits index 0, as Gemini does. Lists its answers in reverse."""

    def __init__(self):
        self.batches = []
        self.scripted = []

    def __call__(self, path, headers, body):
        if self.scripted and (reply := self.scripted.pop(0)):
            return reply
        if headers["Authorization"] != f"Bearer {KEY}":
            return 401, {"error": {"message": f"Wrong key: {headers['Authorization']}"}}, {}
        if path != "/v1/embeddings" or f"openai:{body['model']}" != NAME:
            return 404, {"error": {"message": "Not found"}}, {}
        texts = body["input"]
        if not all(texts) or len(texts) > 32:
            return 400, {"error": {"message": "Over a limit"}}, {}
        self.batches.append(texts)
        data = [
            {"index": i, "embedding": create_vector(text).tolist()} for i, text in enumerate(texts)
        ]
        del data[0]["index"]
        return 200, {"data": data[::-1]}, {}


@pytest.fixture(autouse=True)
def sleep_durations(monkeypatch):
    sleep_durations = []
    monkeypatch.setattr(time, "sleep", sleep_durations.append)
    return sleep_durations


@pytest.fixture
def api(serve, monkeypatch):
    api = FakeApi()
    monkeypatch.setenv("OPENAI_BASE_URL", serve(api) + "/v1/")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return api


def test_rows_are_unit_and_in_order_and_each_text_is_sent_once(api):
    embedder = load_embedder(NAME)
    assert embedder.name == NAME
    assert embedder.revision == ""
    assert load_embedder(NAME) is load_embedder(f"{NAME}@") is embedder
    rows = embedder.embed(["b", "a", "", "b", "\n", "half \ud83d"])
    np.testing.assert_allclose(
        rows, create_unit_vectors(["b", "a", " ", "b", " ", "half ?"]), atol=1e-6
    )
    assert embedder.embed([]).shape == (0, 6)
    assert api.batches[1:] == [["b", "a", " ", "half ?"]]


def test_requests_keep_to_the_strictest_limit(api):
    texts = [str(number) for number in range(65)]
    np.testing.assert_allclose(
        load_embedder(NAME).embed(texts), create_unit_vectors(texts), atol=1e-6
    )
    assert [len(batch) for batch in api.batches[1:]] == [32, 32, 1]


def test_an_at_sign_in_the_models_name_is_no_revision(api):
    api.scripted = [(200, {"data": [{"index": 0, "embedding": [1]}]}, {})]
    assert load_embedder("openai:model@003").name == "openai:model@003"


def test_retries_wait_as_told(api, sleep_durations):
    embedder = load_embedder(NAME)
    api.scripted = [(429, {}, {"Retry-After": "7.5"}), (503, b"busy", {})]
    np.testing.assert_allclose(embedder.embed(["a"]), create_unit_vectors(["a"]), atol=1e-6)
    assert sleep_durations[0] == pytest.approx(7.5, abs=0.5)


def test_retries_outlast_a_minute_and_then_end(api, sleep_durations):
    embedder = load_embedder(NAME)
    api.scripted = [(429, {"error": {"message": "Slow down"}}, {})] * 20
    with pytest.raises(MetricError, match=r"answered 429.*Slow down.*quota"):
        embedder.embed(["a"])
    assert 60 < sum(sleep_durations) < 120


def test_cached_embeddings_survive_a_failure_and_a_restart(api):
    embedder, texts = load_embedder(NAME), [str(number) for number in range(34)]
    api.scripted = [None, (400, {}, {})]
    with pytest.raises(MetricError, match="answered 400"):
        embedder.embed(texts)
    _get_embedder.cache_clear()
    np.testing.assert_allclose(
        load_embedder(NAME).embed(texts), create_unit_vectors(texts), atol=1e-6
    )
    assert api.batches[-1] == texts[32:]


def test_endpoints_do_not_share_a_cache(api, serve, monkeypatch):
    load_embedder(NAME).embed(["a"])
    other = FakeApi()
    monkeypatch.setenv("OPENAI_BASE_URL", serve(other) + "/v1")
    load_embedder(NAME).embed(["a"])
    assert api.batches[-1] == other.batches[-1] == ["a"]


def test_racing_callers_agree_on_a_vector(api, serve, monkeypatch):
    barrier = threading.Barrier(2, timeout=30)

    def return_distinct_vectors(path, headers, body):
        if body["input"] != ["shared"]:
            return api(path, headers, body)
        return api(path, headers, {**body, "input": [str(barrier.wait())]})

    monkeypatch.setenv("OPENAI_BASE_URL", serve(return_distinct_vectors) + "/v1")
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(load_embedder(NAME).embed, [["shared"]] * 2)
    assert sorted(api.batches[1:]) == [["0"], ["1"]]
    assert first.tolist() == second.tolist()


@pytest.mark.usefixtures("api")
@pytest.mark.parametrize(
    ("name", "environment", "message"),
    [
        (NAME, {"OPENAI_API_KEY": ""}, "needs OPENAI_API_KEY"),
        (NAME, {"OPENAI_API_KEY": "sk-secret"}, "401.*Check OPENAI_API_KEY"),
        (NAME, {"OPENAI_API_KEY": "“sk-secret”"}, "Copy it again"),
        (NAME, {"OPENAI_BASE_URL": "no-scheme"}, "must begin with http"),
        (NAME, {"OPENAI_BASE_URL": "http://127.0.0.1:port"}, "Check OPENAI_BASE_URL"),
        ("openai:misspelt", {}, "404.*Check the model's name"),
        ("openai:", {}, "Name a model"),
    ],
)
def test_loading_checks_the_settings(monkeypatch, name, environment, message):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(MetricError, match=f"{message}.*\n.*METAPHOR_EMBEDDER=") as caught:
        load_embedder(name)
    assert "secret" not in str(caught.value)


def test_a_dead_endpoint_fails_soon(monkeypatch, sleep_durations):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(MetricError, match="cannot be reached"):
        load_embedder(NAME)
    assert sum(sleep_durations) < 5


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"<html>", "one embedding per text"),
        ({"data": []}, "one embedding per text"),
        ({"data": [{"index": 1, "embedding": [1] * 6}]}, "indices"),
        ({"data": [{"index": 0, "embedding": [0] * 6}]}, "zero"),
        ({"data": [{"index": 0, "embedding": [1, 2]}]}, "from 6 dimensions to 2"),
    ],
)
def test_a_bad_answer_is_refused_and_not_cached(api, body, message):
    embedder = load_embedder(NAME)
    api.scripted = [(200, body, {})]
    with pytest.raises(MetricError, match=message):
        embedder.embed(["a"])
    np.testing.assert_allclose(embedder.embed(["a"]), create_unit_vectors(["a"]), atol=1e-6)


@pytest.mark.usefixtures("api")
def test_a_damaged_cache_is_found_at_load():
    load_embedder(NAME)
    (database,) = get_cache_directory().glob("embeddings/v2/*/cache.db")
    database.write_bytes(b"damaged" * 100)
    _get_embedder.cache_clear()
    with pytest.raises(MetricError, match="Delete it"):
        load_embedder(NAME)


@pytest.mark.usefixtures("api")
def test_serves_as_word_vectors():
    a, b = create_unit_vectors(["a", "b"])
    assert anchor_score(["a"], ["b"], load_word_vectors(NAME)) == pytest.approx(a @ b, abs=1e-6)
