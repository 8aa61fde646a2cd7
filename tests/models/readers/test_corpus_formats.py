"""CoNLL-U, vertical and TEI files are read by their structure, and the first two written back."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metaphor_models import Metaphor
from metaphor_models.domains.phrase import Guess
from metaphor_models.writers.formats import Format
from metaphor_models.writers.serializers import TaggedDocument, write_documents
from metaphor_tasks.errors import MetaphorError


def build_token(identifier, form, misc="_"):
    return "\t".join([identifier, form, *"_______", misc]) + "\n"


CONLLU = "".join(
    [
        "# newdoc id = a\n# meta::party = Red\n# speaker = Ann\n# sent_id = 1\n",
        build_token("1-2", "Don't"),
        build_token("1", "Do"),
        build_token("2", "n't"),
        build_token("3", "sink", "SpaceAfter=No"),
        build_token("3.1", "it"),
        build_token("4", "!"),
        "\n# speaker = Bob\n",
        build_token("1", "New York"),
        "\n# newdoc\n",
        build_token("1", "#"),
        "\n",
    ]
)
VERTICAL = """<corpus>
<doc id="a" party='R &amp; D'>
<s>
Do\tVB
<g/>
n't\tRB
sink\tVB
<g/>
!\t.
</s>
<s>
New York\tNP
</s>
</doc>
<doc year=1999>
<\tSYM
.\t.
&amp;
</doc>
</corpus>
"""
TEI = """<?xml version="1.0"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0">
  <teiHeader><fileDesc><titleStmt><title>Harbour towns</title></titleStmt></fileDesc></teiHeader>
  <text><body>
    <head rend="falling">Rents</head>
    <p>They <hi>soar</hi>ed<note>See page 9.</note> and
      <choice><sic>frose</sic><corr>froze</corr></choice> over <lb break="no"/>night.</p>
    <sp><speaker>Ann</speaker><s><w>Debt</w><w>rose</w><pc>.</pc></s></sp>
  </body></text>
</TEI>"""


def get_tokens(document):
    assert all(document.text[w.start : w.end] == w.text for s in document.sentences for w in s)
    return [[word.text for word in sentence] for sentence in document.sentences]


def write_back(path, output_format, documents, phrase="sink"):
    """Write `documents` with `phrase` marked where it occurs, and return the file's content."""
    tagged = []
    for document in documents:
        start = document.text.find(phrase)
        domains = {"source": "Body of Water", "sources": (Guess("Body of Water", 0.5),)}
        metaphor = Metaphor(phrase, start, start + len(phrase), 0.9, "", **domains)
        tagged.append(TaggedDocument(document, [metaphor] if start >= 0 else []))
    write_documents(path, output_format, tagged, "")
    return path.read_bytes().decode()


@pytest.mark.parametrize(
    ("name", "content", "party", "second_tokens"),
    [("a.conllu", CONLLU, "Red", [["#"]]), ("a.vert", VERTICAL, "R & D", [["<", "."], ["&"]])],
    ids=["CoNLL-U", "vertical"],
)
def test_tokens_sentences_and_attributes_are_kept(read_all, name, content, party, second_tokens):
    first, second = read_all(name, content)
    assert (first.id, first.text) == ("a", "Don't sink!\n\nNew York")
    assert get_tokens(first) == [["Do", "n't", "sink", "!"], ["New York"]]
    assert first.columns == {"id": "a", "party": party}
    assert (second.id[-len(name) - 2 :], get_tokens(second)) == (f"{name}:2", second_tokens)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_conllu_gains_only_misc_fields_and_loses_those_of_a_previous_run(
    read_all, tmp_path, line_end
):
    content, path = CONLLU.replace("\n", line_end), tmp_path / "out"
    output = write_back(path, Format.CONLLU, read_all("a.conllu", content))
    fields = "|Metaphor=Yes|MetaphorScore=0.9|MetaphorSource=Body of Water"
    assert output == content.replace("SpaceAfter=No", f"SpaceAfter=No{fields}")
    assert write_back(path, Format.CONLLU, read_all("a.conllu", output), "absent") == content


def test_vertical_gains_seven_columns_on_every_token(read_all, tmp_path):
    output = write_back(tmp_path / "out", Format.VERTICAL, read_all("a.vert", VERTICAL), "n't sink")
    rows = [line.split("\t") for line in output.splitlines()]
    assert ["\t".join(row[:2]) for row in rows] == VERTICAL.replace(";\n", ";\t_\n").splitlines()
    assert rows[6] == ["sink", "VB", "continued", "0.9", "_", "Body of Water", "_", "_", "_"]
    assert [row[2] for row in rows if row[1:]] == ["no", "yes", "continued", *["no"] * 5]


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.sampled_from(["<doc n=1>", "</doc>", "<text>", "<s>", "<g/>", "", "a", "."])))
def test_any_vertical_structure_keeps_every_line_and_token(read_all, lines):
    content = "".join(f"{line}\n" for line in lines)
    documents = read_all("a.vert", content)
    assert "".join(line for document in documents for line in document.source.lines) == content
    tokens = [token for document in documents for s in get_tokens(document) for token in s]
    assert tokens == [line for line in lines if line in ("a", ".")]


def test_tei_gives_its_running_text(read_all):
    (document,) = read_all("a.xml", TEI)
    assert document.text == "Rents\n\nThey soared and froze overnight.\n\nDebt rose."
    assert (document.columns, document.omitted_word_count) == ({"title": "Harbour towns"}, 4)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conllu", "# sent_id = 1\n1 Rents _ _\n", "line 2: a CoNLL-U token has"),
        ("a.vert", "<s>\nRents rose in the old town.\n", "line 2: a vertical file has"),
        ("a.xml", "<rss/>", "`<rss>` is not TEI"),
        ("a.txt", CONLLU, r"ends in \.conllu"),
        ("a.txt", VERTICAL, r"ends in \.vert"),
        ("a.txt", TEI, r"ends in \.xml"),
    ],
    ids=range(6),
)
def test_file_that_does_not_match_its_suffix_is_refused(read, name, content, message):
    with pytest.raises(MetaphorError, match=message):
        read(name, content)
