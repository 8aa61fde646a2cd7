import pytest
from sqlitedict import SqliteDict

from metaphor_tasks import MetaphorError
from metaphor_tasks.signature import compute_short_hash

TASK = "metaphor_word_end"


@pytest.fixture
def cached(server, run_api, tmp_path):
    """Runs with one cache, and gives the number of requests that reached the server."""

    def run_cached(reply="Yes", **model_args):
        server.bodies.clear()
        server.respond = lambda _: (200, {"choices": [{"index": 0, "message": {"content": reply}}]})
        run_api(model_args=model_args, use_cache=str(tmp_path / "replies"))
        return len(server.bodies)

    return run_cached


@pytest.mark.parametrize(
    "name", ["lora_local_path", "subfolder", "load_in_4bit", "think_end_token", "yet_unheard_of"]
)
def test_any_other_argument_is_refused_by_name(cached, name):
    cached()
    with pytest.raises(MetaphorError, match=rf"other --model_args \({name}\)"):
        cached(**{name: "x"})


def test_another_address_is_refused(cached, server):
    cached()
    with pytest.raises(MetaphorError, match=r"\(base_url\)"):
        cached(base_url=f"http://127.0.0.1:{server.server_port}/v2")


def test_harmless_arguments_may_change_and_none_is_stored(cached, tmp_path):
    assert cached(api_key="secret-1", other="secret-2") == 6
    assert cached(api_key="secret-3", other="secret-2", num_concurrent=2, timeout=9) == 0
    assert b"secret" not in (tmp_path / "replies_rank0.db").read_bytes()


def test_a_cache_that_records_only_a_name_still_serves_that_model(cached, tmp_path):
    cached(subfolder="a")
    with SqliteDict(tmp_path / "replies_rank0.db", autocommit=True) as stored:
        del stored["metaphor_tasks.arguments"]
        stored["metaphor_tasks.model"] = compute_short_hash(["LocalChatCompletion", "m"])
    with pytest.raises(MetaphorError, match="another model's replies"):
        cached(model="n")
    assert cached(subfolder="a") == 0


def test_a_null_reply_is_asked_again(cached, caplog):
    assert [cached(None), cached(), cached()] == [6, 6, 0]
    assert "asks again for 6 cached replies, which are empty" in caplog.text


def test_a_stored_none_is_asked_again(run, tmp_path):
    cache = str(tmp_path / "replies")
    assert run(TASK, None, limit=2, use_cache=cache).metrics["unparsed"] == 1
    assert run(TASK, "Yes", limit=2, use_cache=cache).metrics["unparsed"] == 0
