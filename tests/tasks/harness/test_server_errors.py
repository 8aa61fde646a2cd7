"""No server error becomes a score. Each test runs against a server on loopback."""

import lm_eval
import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions

TASK = "metaphor_word_end"
OVERLOADED = {"message": "The provider is overloaded", "code": 502}
FILTERED = {"error": {"code": "content_filter", "message": "The response was filtered"}}

pytestmark = pytest.mark.usefixtures("no_retry_delay")


@pytest.fixture
def no_retry_delay(monkeypatch):
    monkeypatch.setattr("tenacity.wait_exponential.__call__", lambda *args, **kwargs: 0)


def build_response(text, **choice):
    return 200, {"choices": [{"index": 0, "message": {"content": text}, "text": text, **choice}]}


def list_answers(output):
    return [answer for row in output["samples"][TASK] for answer in row["doc"]["parsed_answers"]]


@pytest.mark.parametrize("concurrency", [1, 2])
@pytest.mark.parametrize(
    "error_response",
    [
        {"error": OVERLOADED},
        {"object": "error", **OVERLOADED},
        {"choices": [{"message": {"content": "No"}, "error": OVERLOADED}]},
    ],
)
def test_an_error_with_status_200_is_retried(server, run_api, error_response, concurrency):
    arguments = {"max_retries": 5, "num_concurrent": concurrency}
    server.respond = lambda body: (
        build_response("Yes") if len(server.bodies) > 3 else (200, error_response)
    )
    assert list_answers(run_api(model_args=arguments)) == [True] * 6
    server.respond = lambda body: (200, error_response)
    with pytest.raises(MetaphorError, match="The provider is overloaded"):
        run_api(model_args=arguments)


@pytest.mark.parametrize("concurrency", [1, 2])
@pytest.mark.parametrize(
    "blocked",
    [(400, FILTERED), (200, FILTERED), build_response("No", finish_reason="content_filter")],
)
def test_a_filtered_prompt_is_one_unparsed_reply(
    server, run_api, blocked, concurrency, caplog, tmp_path
):
    task = read_task(TASK, TaskOptions())
    doc = task.load_docs("starter").rows[1]
    prompt = task.probe.questions(doc)[0].prompt
    server.respond = lambda body: (
        blocked if body["messages"][0]["content"] == prompt else build_response("Yes")
    )
    flags = {"model_args": {"num_concurrent": concurrency}, "use_cache": str(tmp_path / "replies")}
    output = run_api(**flags)
    assert list_answers(output) == [True, True, None, True, True, True]
    assert output["configs"][TASK]["metadata"]["filtered_items"] == [doc["id"]]
    assert f"blocked 1 prompt(s), which are unparsed. Items: {doc['id']}" in caplog.text
    assert "--gen_kwargs" not in caplog.text
    server.respond = lambda body: build_response("No")
    assert list_answers(run_api(**flags)) == [True, True, False, True, True, True]


def test_a_filtered_prompt_does_not_take_its_batch_with_it(server, run_api):
    def respond_to_batch(body):
        blocked_prompt = server.bodies[0]["prompt"][0]
        if blocked_prompt in body["prompt"]:
            return 400, FILTERED
        count = len(body["prompt"])
        return 200, {"choices": [{"index": index, "text": "Yes"} for index in range(count)]}

    server.respond = respond_to_batch
    arguments = {"tokenizer_backend": None, "batch_size": 3}
    answers = list_answers(run_api("local-completions", arguments, apply_chat_template=False))
    assert (answers.count(True), answers.count(None)) == (5, 1)


@pytest.mark.parametrize("backend", ["local-chat-completions", "anthropic-chat"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Okay, the user asks about a word. Yes, it might be, since", None),
        ("Yes, maybe. Let me check whether the", None),
        ("The sentence is literal only if", None),
        ("<think>Hmm.</think> The word is a metaphor only when", None),
        ("No", False),
        ("No, the word is used in its", False),
        ("<think>Hmm.</think> Yes. The word usually", True),
    ],
)
def test_a_cut_reply_needs_a_complete_answer(server, run_api, backend, text, expected):
    anthropic = {"content": [{"type": "text", "text": text}], "stop_reason": "max_tokens"}
    response = (
        (200, anthropic)
        if backend == "anthropic-chat"
        else build_response(text, finish_reason="length")
    )
    finished = {"content": [{"type": "text", "text": "No."}], **build_response("No.")[1]}
    server.respond = lambda body: response if body["max_tokens"] < 1000 else (200, finished)
    assert list_answers(run_api(backend, limit=1)) == [expected] * 2


def test_a_request_is_tried_six_times_by_default(server, manager):
    server.respond = lambda body: (200, {"error": OVERLOADED})
    arguments = {"model": "m", "base_url": f"http://127.0.0.1:{server.server_port}/v1"}
    with pytest.raises(MetaphorError, match="overloaded"):
        lm_eval.simple_evaluate(
            "local-chat-completions",
            arguments,
            [TASK],
            apply_chat_template=True,
            task_manager=manager(),
        )
    assert len(server.bodies) == 6
