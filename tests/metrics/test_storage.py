import pytest

from metaphor_metrics.storage import (
    build_directory_once,
    hash_file,
    hash_json,
    hash_text,
    write_atomically,
)


def test_a_failed_write_leaves_the_old_file_and_no_temporary_file(tmp_path):
    def write_text(text):
        with write_atomically(tmp_path / "file") as temporary_path:
            temporary_path.write_text(text, "ascii")

    write_text("old")
    with pytest.raises(UnicodeError):
        write_text("né")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}


def test_a_directory_is_built_once_and_abandoned_temporary_ones_are_deleted(tmp_path):
    for name in ("a[1].0123abcd.new", "other.0123abcd.new"):
        (tmp_path / name).mkdir()
    for name in ("first", "second"):
        build_directory_once(
            tmp_path / "a[1]", lambda temporary_path, name=name: (temporary_path / name).touch()
        )
    assert {path.name for path in tmp_path.glob("*/")} == {"a[1]", "other.0123abcd.new"}
    assert [path.name for path in (tmp_path / "a[1]").iterdir()] == ["first"]


def test_hashes_are_sha256_and_ignore_key_order(tmp_path):
    (tmp_path / "file").write_bytes(b"abc")
    expected = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # FIPS 180-2.
    assert hash_text("abc") == hash_file(tmp_path / "file") == expected
    assert hash_json({"b": 1, "a": [2]}) == hash_text('{"a": [2], "b": 1}')
