import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metaphor_tasks.data.files.encoding import open_text
from metaphor_tasks.errors import MetaphorError

TEXT = "“We’re drowning,” said José, and the café didn’t reopen.\n"


@pytest.fixture
def decode(tmp_path):
    def decode_content(content, encoding=None):
        (tmp_path / "a.txt").write_bytes(content)
        with open_text(tmp_path / "a.txt", encoding) as file:
            return file.read()

    return decode_content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_unicode_is_decoded_without_a_warning(decode, caplog, encoding):
    assert (decode(TEXT.encode(encoding)), caplog.text) == (TEXT, "")


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman"])
@pytest.mark.parametrize("prefix_length", [0, 1_100_000])
def test_legacy_encoding_is_detected_and_named(decode, caplog, encoding, prefix_length):
    text = "Rents rose. " * (prefix_length // 12) + TEXT
    assert decode(text.encode(encoding)) == text
    assert f"read as {encoding}" in caplog.text


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman"])
@pytest.mark.parametrize(
    "text", ["It’s sinking.", "“Sink”", "A café", "Debt—a tide", "Wait…", "9\xa0km", "Zürich"]
)
def test_one_legacy_character_identifies_the_encoding(decode, encoding, text):
    assert decode(f"{text} Rents rose.".encode(encoding)) == f"{text} Rents rose."


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_any_utf8_text_is_decoded_as_utf8(decode, text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("prefix", ["", "a", "aa", "aaa"])
def test_sample_may_end_inside_a_character(decode, encoding, prefix):
    text = prefix + "a 😀😀😀😀" * 110_000
    assert decode(text.encode(encoding)) == text


def test_explicit_encoding_overrides_detection(decode, caplog):
    assert (decode("Łódź".encode("iso-8859-2"), "iso-8859-2"), caplog.text) == ("Łódź", "")


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        (b"Rents", "klingon", "`klingon` is not a text encoding"),
        ("Цены растут".encode("cp1251"), None, "has an unknown encoding"),
        (b"Rents", "hex", "`hex` is not a text encoding"),
        (b"caf\xe9 au lait", "utf8", r"a\.txt: b'caf.*is not valid utf-8"),
        ("é".encode() + b"a" * 1_100_000 + b"\xe9 ", None, "is not valid utf-8"),
    ],
    ids=range(5),
)
def test_undecodable_file_is_refused(decode, content, encoding, message):
    with pytest.raises(MetaphorError, match=message):
        decode(content, encoding)


def test_garbled_characters_do_not_stop_a_file_from_being_read(decode, caplog):
    text = "A nation¡¦s hope ¡V its youth ¡V isn¡¦t lost.\n" * 50
    assert decode(text.encode("cp1252")) == text
    assert "read as cp1252" in caplog.text
