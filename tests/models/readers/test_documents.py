import sys

import pytest

from metaphor_models.readers import documents
from metaphor_models.readers.documents import Document, convert_superscript
from metaphor_tasks.errors import MetaphorError


@pytest.mark.parametrize("suffix", [".docx", ".pdf", ".html", ".srt", ".vtt", ".xml"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04\0\x01\x02"])
def test_a_damaged_file_is_named(read, suffix, content):
    with pytest.raises(MetaphorError, match=f"broken{suffix}[: ]"):
        read(f"broken{suffix}", content)


def test_plain_english_sentence_does_not_load_the_language_classifier(monkeypatch):
    assert Document("a", "La vida es un camino largo.").language != "en"
    monkeypatch.delattr(documents, "_load_language_classifier")
    assert Document("a", "Rumours flooded villages.").language == "en"


def test_a_missing_library_names_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "mammoth", None)
    with pytest.raises(MetaphorError, match="extra `documents`"):
        read("a.docx", "")


@pytest.mark.parametrize(
    ("before", "raised", "expected"),
    [
        *(("It sank", mark, "") for mark in ("2", "3, 4", "5–7", "[a]", "[1][2]", "†")),
        *((before, "2", "") for before in ("the firm", "Ann's", "in 2010", "sank.")),
        *((before, "2", "²") for before in ("40 km", "9m", "x", "10")),
        ("the 4", "th", "th"),
        ("sank", "2 ", " "),
    ],
)
def test_raised_text_is_read_unless_it_is_a_note_mark(before, raised, expected):
    assert convert_superscript(raised, before) == expected
