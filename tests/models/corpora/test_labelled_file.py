import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphor_models.corpora.domain_labels import read_domains
from metaphor_models.corpora.labelled_file import read_labelled_words
from metaphor_tasks.errors import MetaphorError


def read_text_as_labels(tmp_path, text, name="labels.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return read_labelled_words(tmp_path / name)


def test_rows_of_one_sentence_are_joined(tmp_path):
    (sentence,) = read_text_as_labels(
        tmp_path,
        "Sentence;Word;Label;Occurrence;POS\n"
        "Time flies as flies don’t.;flies;TRUE;1;verb\n"
        "Time flies as flies don’t.;flies;0;2;\n"
        "Time flies as flies don’t.;don't;no;;\n",
    )
    assert sentence.words == ("Time", "flies", "as", "flies", "do", "n’t", ".")
    assert (sentence.labels, sentence.pos) == ({1: 1, 3: 0, 4: 0, 5: 0}, {1: "VERB"})


def test_melberts_format_is_read(tmp_path):
    (sentence,) = read_text_as_labels(
        tmp_path,
        "index\tlabel\tsentence\tPOS\tFGPOS\tw_index\n"
        'doc-1 7\t0\t" Hope fades .\tNOUN\tNN\t1\n'
        'doc-1 7\t1\t" Hope fades .\tVERB\tVBZ\t2\n',
        "train.tsv",
    )
    assert (sentence.text_id, sentence.labels) == ("doc-1", {1: 0, 2: 1})
    assert sentence.pos == {1: "NOUN", 2: "VERB"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Hope fades,fade,1", "line 2: 'fade' is not a whole word"),
        ("Go go,go,1", "line 2: 'go' occurs 2 times"),
        ("Go go,go,1,3", "line 2: `occurrence` must be from 1 to 2"),
        ("Hope fades,fades,maybe", "line 2: `label` must be"),
        ("Hope fades,fades,0.5", "line 2: `label` must be 1"),
        ("Hope fades,fades,NA", "line 2: `label` must be 1"),
        ("Go go,go,1,1.5", "line 2: `occurrence` must be from 1 to 2"),
        ("Hope fades,,1", "line 2: no `word`"),
        ("Hope fades,fades,1\nHope fades,fades,0", "line 3: an earlier row"),
        ("", "no labelled rows"),
    ],
)
def test_invalid_row_error_gives_line_number(tmp_path, rows, message):
    with pytest.raises(MetaphorError, match=message):
        read_text_as_labels(tmp_path, f"sentence,word,label,occurrence\n{rows}\n")


@given(st.lists(st.lists(st.sampled_from(['"', "go", ","]), min_size=1, max_size=4), min_size=1))
def test_melberts_format_has_no_quoting(tmp_path_factory, sentences):
    rows = [f"t{n} 1\t1\t{' '.join(item)}\t{len(item) - 1}\n" for n, item in enumerate(sentences)]
    text = "".join(["index\tlabel\tsentence\tw_index\n", *rows])
    actual = read_text_as_labels(tmp_path_factory.mktemp("melbert"), text, "train.tsv")
    assert [(list(item.words), item.labels) for item in actual] == [
        (words, {len(words) - 1: 1}) for words in sentences
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pandas.tsv", 'label\tsentence\tw_index\n1\t""" Go , now """\t1\n'),
        ("r.tsv", '"label"\t"sentence"\t"w_index"\n1\t""" Go , now """\t1\n'),
        ("any.csv", 'label,sentence,w_index\n1,""" Go , now """,1.0\n'),
    ],
)
def test_melberts_columns_may_be_saved_with_quoting(tmp_path, name, text):
    (sentence,) = read_text_as_labels(tmp_path, text, name)
    assert (sentence.words, sentence.labels) == (('"', "Go", ",", "now", '"'), {1: 1})


@pytest.mark.parametrize("form", ["{}", "{}.00", "{},0", "{}E+00", "+{}"])
def test_numbers_are_read_as_spreadsheets_write_them(tmp_path, form):
    rows = [f"Go go;go;{form.format(label)};{form.format(label + 1)}" for label in (0, 1)]
    (sentence,) = read_text_as_labels(
        tmp_path, "\n".join(["sentence;word;label;occurrence", *rows])
    )
    assert sentence.labels == {0: 0, 1: 1}


@pytest.mark.parametrize("mark", ["NA", "NaN"])
def test_missing_value_marker_is_read_as_empty_cell(tmp_path, mark):
    header = "sentence,word,label,occurrence,pos,text_id,source,target\n"
    text = header + "Hope fades,fades,1,{0},{0},{0},Light,{0}\n"
    assert read_text_as_labels(tmp_path, text.format(mark), "marked.csv") == read_text_as_labels(
        tmp_path, text.format("")
    )
    assert read_domains(tmp_path / "marked.csv") == read_domains(tmp_path / "labels.csv")
