import json
import subprocess
import sys

import pytest

from metaphor_tasks.harness.logs import build_doc_fields, read_logs

SIGNATURE = "task:t|version:1|data:own@0|items:all-1|prompt:1@0"
GREEDY = {"until": ["\n\nQuestion:"], "do_sample": False, "temperature": 0.0}


@pytest.fixture
def read(tmp_path):
    def write_and_read(log_format, sample, decoding=None, name="m", backend="hf"):
        settings = {"decoding": decoding}
        metadata = {"log_format": log_format, "signature": SIGNATURE, "settings": settings}
        config = {"model": backend, "torch_seed": 7}
        summary = {"model_name": name, "config": config, "configs": {"t": {"metadata": metadata}}}
        (tmp_path / "results_2026-01-01T00.json").write_text(json.dumps(summary))
        line = json.dumps({"doc_id": 0, "metrics": [], **sample})
        (tmp_path / "samples_t_2026-01-01T00.jsonl").write_text(line)
        return read_logs([tmp_path])[0]

    return write_and_read


@pytest.mark.parametrize("replies", [[[1, 2]], [[1, 2], [3, 4], [5, 6]], [[1, 2, 3], [4, 5]]])
def test_log_likelihoods_are_grouped_as_the_log_says(read, replies):
    responses = [[str(value), "False"] for get_reply in replies for value in get_reply]
    doc = {"id": "a", "control": {"word": "w"}}
    sample = {
        "doc": doc | build_doc_fields([], [replies]),
        "resps": [],
        "filtered_resps": responses,
    }
    log = read(2, sample)
    assert (log.docs, log.replies) == ([doc], [replies])


@pytest.mark.parametrize(("control", "replies"), [(None, [[1, 2, 3, 4]]), (1, [[1, 2], [3, 4]])])
def test_format_1_has_a_second_question_where_there_is_a_control(read, control, replies):
    sample = {"doc": {"control": control}, "resps": [[[str(n), "False"]] for n in (1, 2, 3, 4)]}
    assert read(1, sample).replies == [replies]


def test_format_1_gets_the_decoding_that_was_sent(read):
    def read_decoding(*arguments):
        return read(1, {"doc": {}, "resps": [["Yes"]]}, *arguments).settings["decoding"]

    assert (
        read_decoding(GREEDY, "o3")
        == read_decoding(GREEDY, "gpt-4o", "openai-chat-completions")
        == GREEDY
    )
    assert read_decoding(GREEDY, "o3", "openai-chat-completions")["temperature"] == 1
    assert read_decoding({"do_sample": True})["seed"] == 7


@pytest.mark.parametrize("predict_only", [False, True])
def test_each_sample_shows_its_parsed_answers(run, predict_only):
    def get_reply(request):
        return "Hmm." if request.idx else "Yes, it is."

    result = run("metaphor_word_end", get_reply, limit=2, predict_only=predict_only)
    assert [doc["parsed_answers"] for doc in result.docs] == [[True, None]] * 2
    assert result.samples[0]["filtered_resps"] == ["Yes, it is.", "Hmm."]


def test_a_log_likelihood_sample_shows_an_answer_a_question(run):
    result = run("metaphor_word_end_ll", lambda request: -("Yes" in request.args[1]), limit=1)
    assert result.docs[0]["parsed_answers"] == [False, False]
    assert result.docs[0]["choice_counts"] == [2, 2]


def test_reading_logs_imports_no_harness():
    code = "import sys, metaphor_tasks.harness.logs; print({'torch', 'lm_eval'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
