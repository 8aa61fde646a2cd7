import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import read_task
from metaphor_tasks.options import TaskOptions

TASK = "metaphor_shuffle_original"
TERSE = 'Question: Is "{sentence}" a cliché? Reply as {"answer": "yes"}.\nAnswer:'


def get_first_prompts(task, path):
    probe = read_task(task, TaskOptions(prompt=str(path))).probe
    return [question.prompt for question in probe.questions(probe.load_docs("starter").rows[0])]


def test_a_run_asks_in_the_users_words_and_logs_them(run, tmp_path):
    (path := tmp_path / "terse.txt").write_text(TERSE, "utf-8")
    result = run(TASK, "Yes", {"prompt": str(path)}, limit=1)
    assert result.prompts[0] == TERSE.replace("{sentence}", result.docs[0]["sentence"])
    path.unlink()
    again = read_task(TASK, TaskOptions(), templates=result.metadata["own_wording"])
    assert again.probe.questions(result.docs[0])[0].prompt == result.prompts[0]
    prompt = again.compute_signature(again.load_docs("starter")).prompt
    assert prompt.name == "own"
    assert f"|prompt:{prompt}" in result.metadata["signature"]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("windows.TXT", (TERSE + " \n\n").replace("\n", "\r\n").encode("utf-16")),
        ("decomposed", TERSE.replace("é", "e\u0301").encode("utf-8-sig")),
        ("jinja.txt", TERSE.replace("{sentence}", "{{ sentence }}").encode()),
        ("block.yml", ("question: |\n  " + TERSE.replace("\n", "\n  ")).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_wording_is_the_same_however_it_was_saved(tmp_path, name, saved):
    (tmp_path / "clean.txt").write_text(TERSE, "utf-8")
    (tmp_path / name).write_bytes(saved)
    clean, other = (
        read_task(TASK, TaskOptions(prompt=str(tmp_path / file_name)))
        for file_name in ("clean.txt", name)
    )
    assert other.probe.templates == clean.probe.templates


@given(st.text('{}[]:!."0\\', max_size=8), st.text('{}[]:!."0\\', max_size=8))
def test_any_other_brace_is_text(tmp_path_factory, before, after):
    path = tmp_path_factory.getbasetemp() / "braces.txt"
    path.write_text(f"{before}<{{word}}>{after}")
    template = read_task(TASK, TaskOptions(prompt=str(path))).probe.templates["question"]
    assert template.format(word="{x}") == f"{before}<{{x}}>{after}"


def test_a_task_with_two_prompts_takes_both(tmp_path):
    path = tmp_path / "two.yaml"
    path.write_text("alone: Like {word}?\nin_context: Like {word} in {marked_sentence}")
    in_context, alone = get_first_prompts("metaphor_imagination_ml", path)
    assert in_context.lower().startswith(alone.lower().removesuffix("?") + " in ")


GROUP = """\
metaphor: Default
metaphor_shuffle: Figurative? {sentence}
metaphor_shuffle_pos: 2
metaphor_shuffle_end_lite: At the end? {sentence}
metaphor_word_lite:
  question: Is {word} figurative in {sentence}
metaphor_imagination:
  in_context: Like {word} in {marked_sentence}
  alone: Like {word}?
metaphor_figqq: 2
"""


def test_one_file_serves_a_group_whose_tasks_take_different_prompts(manager, tmp_path, caplog):
    (path := tmp_path / "group.yaml").write_text(GROUP)
    tasks = manager(prompt=str(path)).load(["metaphor_lite"])["tasks"]
    for name, prompt_name, start in [
        ("shuffle_middle", "own", "Figurative?"),
        ("shuffle_end", "own", "At the end?"),
        ("shuffle_pos", "2", "Question: Is any word"),
        ("word_pos", "own", "Is "),
        ("imagination_lm", "own", "Like "),
        ("figqa", "1", "Question:"),
    ]:
        task = tasks[f"metaphor_{name}_lite"]
        assert task.probe.options.prompt == prompt_name
        assert task.doc_to_text(task.docs.rows[0]).startswith(start)
    strays = {line.split("`")[1] for line in caplog.messages if "names none" in line}
    assert strays == {"metaphor_figqq"}


def test_a_field_that_is_left_out_is_named(tmp_path, caplog):
    (tmp_path / "a.txt").write_text("What does {metaphor} mean?")
    get_first_prompts("metaphor_figqa", tmp_path / "a.txt")
    assert "lacks {options}" in caplog.text


@pytest.mark.parametrize(
    ("task", "name", "text", "cause"),
    [
        (TASK, "a.txt", "Is it a metaphor?", "no field for the item. Put {sentence}"),
        (TASK, "a.txt", "", "no field for the item"),
        (TASK, "a.txt", "{sentnce}?", "has {sentnce}. This task fills in {sentence}"),
        (TASK, "a.txt", "{sentence}" * 2001, "20,000 characters"),
        (TASK, "a.yaml", "question: {sentence}", "is not text"),
        (TASK, "a.yaml", "question: Question: {sentence}", "not valid YAML"),
        (TASK, "a.yaml", "prompt: Is {sentence} one?", "just `question`"),
        (TASK, "a.yaml", "metaphor_word: 1", f"no wording for {TASK}"),
        (TASK, "a.yaml", "metaphor: 7", "has the wordings 1, 2, 3, 4"),
        (TASK, "a.yaml", "metaphor_shuffle:", "under `metaphor_shuffle`: this task takes"),
        ("metaphor_spatial", "a.txt", "{marked_metaphor}", "`interpretation` and `anchor`"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_wording_is_explained(tmp_path, task, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(MetaphorError) as error:
        get_first_prompts(task, tmp_path / name)
    assert cause in str(error.value)


@pytest.mark.parametrize("prompt", ["5", "own", "missing.txt", "Is {sentence} one? " * 30])
def test_what_is_no_wording_and_no_file_is_refused(prompt):
    with pytest.raises(MetaphorError, match="one of 1, 2, 3, 4, or name a file"):
        read_task(TASK, TaskOptions(prompt=prompt))
