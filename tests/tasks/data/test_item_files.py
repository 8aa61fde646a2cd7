import json

import pytest

from metaphor_tasks import MetaphorError
from metaphor_tasks.catalog import read_task
from metaphor_tasks.data.corpora.figqa import read_pairs
from metaphor_tasks.data.corpora.munch import read_judgements, read_words
from metaphor_tasks.options import TaskOptions

WORDS = """\
sentence,word,paraphrases,pos_substitute,twin,twin_pos_substitute,control,control_pos_substitute
The rent soared last spring.,soared,rose|went up,lofty,rose,upward,rent,rentable
Her icy reply upset the waiter.,icy,unfriendly,frost,,,reply,responsive
"""
CONTROLS = """\
sentence,word,pos_substitute,twin,word_control,sentence_control,sentence_control_pos_substitute
The rent soared today.,soared,soarer,rose,The kite soared today.,The baker arrived early.,arrival
Her icy reply hurt.,icy,ice,NA,NaN,NA,#N/A
"""
PAIRS = """\
metaphor_1,meaning_1,metaphor_2,meaning_2,paraphrases_1,paraphrases_2
The tea was lava.,The tea was hot.,The tea was sleet.,The tea was cold.,It scalded.|It burned.,
"""
JUDGEMENTS = "sentence,word,option_a,option_b,answer\nThe rent soared.,soared,rose,flew,a\n"


@pytest.fixture
def save(tmp_path):
    def write_table(content, name="items.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return str(tmp_path / name)

    return write_table


@pytest.mark.parametrize(
    ("task", "content", "documents"),
    [
        ("metaphor_shuffle_pos", WORDS, 2),
        ("metaphor_word_pos", WORDS, 2),
        ("metaphor_imagination_lm", WORDS, 2),
        ("metaphor_munch_paraphrase", WORDS, 2),
        ("metaphor_spatial", PAIRS, 2),
        ("metaphor_figqa", PAIRS, 2),
        ("metaphor_choice", PAIRS, 1),
        ("metaphor_munch_judge", JUDGEMENTS, 1),
    ],
)
def test_each_probe_runs_on_a_users_file(run, save, task, content, documents):
    result = run(task, "Yes", {"items": save(content)})
    assert len(result.docs) == documents
    assert "|data:own@" in result.metadata["signature"]
    assert result.alias == f"{task} (own items)"


@pytest.mark.parametrize("task", ["metaphor_shuffle_end", "metaphor_word_end"])
def test_without_controls_only_what_was_measured_is_reported(run, save, task):
    result = run(task, "Yes", {"items": save("sentence,word\nRent soared again.,soared\n")})
    assert result.docs[0]["sentence"] == "Rent again soared."
    assert {name for name in result.metrics if "stderr" not in name} == {"acc", "unparsed"}


@pytest.mark.parametrize(
    ("task", "content", "control"),
    [
        ("metaphor_shuffle_pos", CONTROLS, "The baker arrival early."),
        ("metaphor_word_pos", CONTROLS, "The kite soarer today."),
        ("metaphor_shuffle_pos", WORDS, "The rent upward last spring."),
        ("metaphor_word_pos", WORDS, "The rentable soared last spring."),
    ],
)
def test_either_kind_of_control_gives_the_paired_metrics(run, save, task, content, control):
    result = run(task, "Yes", {"items": save(content)})
    assert control in [doc["control"]["sentence"] for doc in result.docs if doc["control"]]
    assert result.metrics["balanced_acc"] == 0.5


def test_a_mark_for_no_value_is_no_word(save):
    _, item = read_words(save(CONTROLS))
    assert [item[column] for column in CONTROLS.split("\n")[0].split(",")[3:]] == [None] * 4


def test_a_task_names_the_column_that_it_lacks(run, save):
    with pytest.raises(MetaphorError, match="no item has a `pos_substitute`"):
        run("metaphor_shuffle_pos", "Yes", {"items": save("sentence,word\nRent soared.,soared\n")})


def test_ids_and_signature_do_not_depend_on_row_order(run, save):
    header, *rows = WORDS.splitlines()
    files = [save(WORDS), save("\n".join([header, *reversed(rows)]), "reversed.csv")]
    first, second = (run("metaphor_shuffle_random", "Yes", {"items": file}) for file in files)
    assert first.metadata["signature"] == second.metadata["signature"]


def test_json_lines_with_real_types(save):
    row = {"id": 7, "sentence": " Cold tea, cold looks.", "word": "cold", "start": 11}
    row |= {"paraphrases": ["very unkind"], "novelty": 0.4}
    (item,) = read_words(save(json.dumps(row), "items.jsonl"))
    assert (item["id"], item["start"], item["paraphrases"]) == ("7", 10, ["very unkind"])


def test_odd_spaces_and_accents_are_tidied_and_the_offset_follows(save):
    (item,) = read_words(save('sentence,word,start\n"Cafe\u0301\u00a0rents\n soared.",soared,13\n'))
    assert (item["sentence"], item["start"]) == ("Caf\u00e9 rents soared.", 11)


def test_spaces_separate_only_in_a_file_with_no_other_separator(save, caplog):
    content = "sentence,word,paraphrases\nIt soared.,soared,went up\n"
    assert read_words(save(f"{content}It sank.,sank,fell|shrank"))[0]["paraphrases"] == ["went up"]
    assert not caplog.text
    assert read_words(save(content))[0]["paraphrases"] == ["went", "up"]
    assert "split at its spaces" in caplog.text


@pytest.mark.parametrize(
    "cell", ["rose grew", "rose|grew", "rose; grew", '"rose, grew"', "\"['rose', 'grew']\""]
)
def test_paraphrase_separators(save, cell):
    (item,) = read_words(save(f"sentence,word,paraphrases\nIt soared.,soared,{cell}\n"))
    assert item["paraphrases"] == ["rose", "grew"]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_words, "sentence,word\n", "no items"),
        (read_words, "sentence,word\nIt soared.,\n", "line 2: `word` is empty"),
        (read_words, "sentence,word\nIt soared.,soar\n", "not a word of the sentence"),
        (read_words, "sentence,word\ncold as cold,cold\n", "set `start` to 0 or 8"),
        (read_words, "sentence,word,start\nIt soared.,soared,4\n", "not at `start` 4"),
        (read_words, "sentence,word,novelty\nIt soared.,soared,high\n", "must be a number"),
        (
            read_words,
            "id,sentence,word\n1,a b,a\n1,c d,c\n",
            "line 3: the id `1` is already on line 2",
        ),
        (read_words, "sentence,word,control\nIt soared.,soared,soared\n", "word itself"),
        (read_words, f"sentence,word\n{'a ' * 3000}b,b\n", "longer than 5,000"),
        (read_words, CONTROLS.replace("The kite soared", "A kite rose"), "not a word of `word_con"),
        (read_words, "sentence,word,sentence_control\nIt sank,sank,It sank\n", "own sentence"),
        (read_words, "sentence,word,sentence_control\nIt sank,sank,...\n", "has no words"),
        (read_pairs, PAIRS.replace("cold", "hot"), "are the same"),
        (read_pairs, PAIRS.replace("|", " "), "two sentences"),
        (read_judgements, JUDGEMENTS.replace(",a\n", ",C\n"), "not A, B, both or neither"),
    ],
)
def test_bad_items_are_refused(save, read, content, message):
    with pytest.raises(MetaphorError, match=message):
        read(save(content))


@pytest.mark.parametrize(
    ("task", "content"),
    [
        ("metaphor_shuffle_end", CONTROLS),
        ("metaphor_figqa", PAIRS),
        ("metaphor_munch_judge", JUDGEMENTS),
    ],
)
def test_own_columns_reach_the_documents_and_leave_the_signature(save, task, content):
    header, *rows = content.splitlines()
    wider = "\n".join([f"{header},Speaker Age,unused", *(f"{row}, very  old,NA" for row in rows)])
    task = read_task(task, TaskOptions())
    plain, extended = (task.probe.load_docs(None, save(entry)) for entry in (content, wider))
    assert extended.rows == [
        doc | {"own_columns": {"speaker_age": "very old"}} for doc in plain.rows
    ]
    assert task.compute_signature(extended) == task.compute_signature(plain)
