import bz2
import gzip
import lzma
import re
import shutil
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphor_metrics import MetricError, anchor_score, load_word_vectors
from metaphor_metrics.storage import get_cache_directory
from metaphor_metrics.vector_files import read_vectors

GLOVE = "east 2.0 0.0\ncafé 0.0 5.0\nslope 3.0 4.0\n"
WORDS, UNIT = ["east", "café", "slope", "unlisted"], [[1, 0], [0, 1], [0.6, 0.8], [0, 0]]


def write_file(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def encode_binary(table, separator=b""):
    records = (
        word.encode() + b" " + np.array(vector, "<f4").tobytes() + separator
        for word, vector in table.items()
    )
    return f"{len(table)} {len(next(iter(table.values())))}\n".encode() + b"".join(records)


TEXT_FORMS = {
    "glove.txt": GLOVE,
    "word2vec.vec": "3 2\n" + GLOVE,
    "text-despite-its-name.bin": "3 2\n" + GLOVE,
    "windows.txt": "\ufeff" + GLOVE.replace("\n", " \r\n\r\n"),
    "old-mac.txt": GLOVE.replace("\n", "\r"),
    "tabs.tsv": GLOVE.replace(" ", "\t").strip(),
    "wide.txt": GLOVE.encode("utf-16"),
    "odd-words.txt": GLOVE + ". . . 1 1\n1984 1 1\n\u00a0 1 1\n",
    "decomposed.txt": GLOVE.replace("é", "e\u0301"),
    "repeated-word.txt": GLOVE + "east 0 1\n",
    "glove.txt.gz": gzip.compress(GLOVE.encode()),
    "GLOVE.TXT.GZ": gzip.compress(GLOVE.encode()),
    "glove.txt.bz2": bz2.compress(GLOVE.encode()),
    "glove.txt.xz": lzma.compress(GLOVE.encode()),
}


@pytest.mark.parametrize("name", TEXT_FORMS)
def test_text_forms(tmp_path, name):
    vectors = load_word_vectors(write_file(tmp_path / name, TEXT_FORMS[name]))
    np.testing.assert_allclose(vectors.lookup(WORDS), UNIT, atol=1e-6)
    assert anchor_score(["East"], ["slope"], vectors) == pytest.approx(0.6)


@pytest.mark.parametrize("separator", [b"", b"\n"], ids=["gensim", "word2vec"])
@pytest.mark.parametrize(("name", "compress"), [("v", bytes), ("v.bin.gz", gzip.compress)])
def test_binary_word2vec(tmp_path, name, compress, separator):
    content = encode_binary({"east": [2, 0], "café": [0, 5], "slope": [3, 4]}, separator)
    vectors = load_word_vectors(write_file(tmp_path / name, compress(content)))
    np.testing.assert_allclose(vectors.lookup(WORDS), UNIT)


def test_binary_records_span_read_chunks(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(3000, 300)).astype(np.float32)
    table = {f"w{index}": row for index, row in enumerate(matrix)}
    write_file(tmp_path / "v.bin", encode_binary(table, b"\n"))
    words, actual = read_vectors(tmp_path / "v.bin")
    assert words == list(table)
    np.testing.assert_array_equal(actual, matrix)


def test_gensim_model_and_keyed_vectors(tmp_path):
    models = pytest.importorskip("gensim.models")
    model = models.Word2Vec([["east", "slope"]], vector_size=4, min_count=1, workers=1)
    model.save(str(tmp_path / "w.model"))
    model.wv.save(str(tmp_path / "v.kv"), separately=["vectors"])
    model.wv.save_word2vec_format(str(tmp_path / "v.bin"), binary=True)
    names = ["w.model", "v.kv", "v.bin"]
    for vectors in [model.wv, *(load_word_vectors(str(tmp_path / name)) for name in names)]:
        score = anchor_score(["east"], ["slope"], vectors)
        assert score == pytest.approx(model.wv.similarity("east", "slope"), abs=1e-6)


def test_a_pickle_names_the_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(MetricError, match=r"v\.kv: .*save_word2vec_format.*\[gensim\]"):
        load_word_vectors(write_file(tmp_path / "v.kv", b"\x80\x04"))


BAD_FILES = {
    "empty.txt": ("\n", "no vectors"),
    "prose.txt": ("just some words\n", "line 1 is not a word and its numbers"),
    "commas.csv": (GLOVE.replace(" ", ","), "line 1 is not"),
    "decimal-commas.txt": (GLOVE.replace(".", ","), "decimal points"),
    "short.txt": (GLOVE + "cut 1.0", "line 4 has 1 values"),
    "long.txt": (GLOVE + "more 1 2 3", "line 4 has 3 values"),
    "typo.txt": (GLOVE + "bad 1 x", "line 4 is not"),
    "nan.txt": (GLOVE + "bad 1 nan", "'bad' is not finite"),
    "cut.vec": ("9 2\n" + GLOVE, "declares 9 vectors, not 3"),
    "miscounted.vec": ("2 2\n" + GLOVE, "declares 2 vectors, not 3"),
    "latin.txt": (GLOVE.encode("cp1252"), "line 2 is not UTF-8"),
    "cut.gz": (gzip.compress(GLOVE.encode())[:-12], "ended before"),
    "cut.bin": (b"9 2\neast " + bytes(8), "declares 9 vectors, not 1"),
    "glove.zip": (b"PK\x03\x04", "Unpack it"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_and_leaves_nothing_cached(tmp_path, name):
    content, message = BAD_FILES[name]
    with pytest.raises(MetricError, match=f"{name}: .*{message}"):
        load_word_vectors(write_file(tmp_path / name, content))
    assert not [path for path in get_cache_directory().glob("word-vectors/v3/*") if path.is_dir()]


@pytest.mark.parametrize("name", ["glove.6B.300d.txt", "data/v.bin", "./v", "~/no/v", "a/b/c"])
def test_a_mistyped_path_is_reported_as_one(name):
    with pytest.raises(MetricError, match=r"No such file or directory.*\n.*METAPHOR_WORD_VECTORS="):
        load_word_vectors(name)


def test_the_name_follows_the_content_and_not_the_path(tmp_path):
    path = write_file(tmp_path / "v.txt", GLOVE)
    vectors = load_word_vectors(path)
    assert re.fullmatch(r"v\.txt@[0-9a-f]{12}", vectors.name)
    assert load_word_vectors(path) is vectors
    (tmp_path / "elsewhere").mkdir()
    assert load_word_vectors(shutil.copy(path, tmp_path / "elsewhere")).name == vectors.name
    changed = load_word_vectors(write_file(tmp_path / "v.txt", "east 0 1\n"))
    assert changed.name != vectors.name
    assert changed.lookup(["east"]).tolist() == [[0, 1]]


def test_a_revision_must_be_the_files_hash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vectors = load_word_vectors(write_file(tmp_path / "v.txt", GLOVE))
    assert vectors.revision == ""
    assert load_word_vectors(f"{vectors.name}@{vectors.revision}") is vectors
    write_file(tmp_path / "v.txt", "east 0 1\n")
    with pytest.raises(MetricError, match=f"not revision {vectors.name[-12:]}"):
        load_word_vectors(vectors.name)


def test_an_at_sign_in_a_files_name_is_no_revision(tmp_path):
    write_file(tmp_path / "v", "east 0 1\n")
    assert load_word_vectors(write_file(tmp_path / "v@2", GLOVE)).lookup(["east"]).tolist() == [
        [1, 0]
    ]


WORD = st.text(st.characters(categories=["L", "N", "P"]), min_size=1, max_size=6)
NUMBER = st.floats(allow_nan=False, allow_infinity=False, width=32)
VECTOR = st.lists(NUMBER, min_size=3, max_size=3)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    table=st.dictionaries(WORD, VECTOR, min_size=1, max_size=4),
    header=st.booleans(),
    space=st.sampled_from([" ", "\t", "  "]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_text_reads_back_however_it_was_saved(
    tmp_path_factory, table, header, space, line_end, encoding
):
    lines = [(len(table), 3)] * header + [(word, *vector) for word, vector in table.items()]
    path = tmp_path_factory.mktemp("vectors") / "v.txt"
    write_file(path, line_end.join(space.join(map(str, line)) for line in lines).encode(encoding))
    words, matrix = read_vectors(path)
    assert dict(zip(words, matrix.tolist(), strict=True)) == table
