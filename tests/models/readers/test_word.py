import tracemalloc
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest

from metaphor_tasks.errors import MetaphorError

USUAL = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
STRICT = "http://purl.oclc.org/ooxml/wordprocessingml/main"
OTHERS = {
    "a": "http://schemas.openxmlformats.org/drawingml/2006/main",
    "m": "http://schemas.openxmlformats.org/officeDocument/2006/math",
    "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
    "r": "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
    "v": "urn:schemas-microsoft-com:vml",
}
STYLES = '<style w:styleId="Aside"><rPr><vanish/></rPr></style>'


def build_docx(body, namespace=USUAL):
    prefixes = " ".join(f'xmlns:{key}="{url}"' for key, url in (OTHERS | {"w": namespace}).items())
    parts = {"document": f"<body>{body}</body>", "styles": STYLES}
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            markup = f'<{name} xmlns="{namespace}" {prefixes}>{content}</{name}>'
            archive.writestr(f"word/{name}.xml", markup)
    return file.getvalue()


def build_run(text, style=""):
    return f"<r><rPr>{style}</rPr><t>{text}</t></r>"


DEBT, ROSE = build_run("Debt "), build_run("rose.")
BOX = f"<pict><v:textbox><txbxContent><p>{ROSE}</p></txbxContent></v:textbox></pict>"


def test_headings_and_tables_are_read_in_order(read):
    document = docx.Document()
    document.add_heading("Rents", level=0)
    document.add_table(1, 1).cell(0, 0).text = "They soared."
    document.add_paragraph("Wages froze.", style="List Bullet")
    document.save(file := BytesIO())
    assert read("a.DOCX", file.getvalue()) == "Rents\n\nThey soared.\n\nWages froze."


@pytest.mark.parametrize("namespace", [USUAL, STRICT])
@pytest.mark.parametrize(
    "content",
    [
        f"{DEBT}<del><r><delText>fell.</delText></r></del><ins>{ROSE}</ins>",
        f"<moveFrom>{ROSE}</moveFrom>{DEBT}<moveTo>{ROSE}</moveTo>",
        f"<pPr><rPr><del/></rPr></pPr>{DEBT}</p><p>{ROSE}",
        f"<pPr><rPr><del/></rPr></pPr>{DEBT}{ROSE}",
        f'<pPr><framePr w:dropCap="margin"/></pPr>{build_run("D")}</p><p>{build_run("ebt ")}{ROSE}',
        DEBT + build_run("never ", "<vanish/>") + build_run("rose.", '<vanish w:val="0"/>'),
        DEBT + build_run("never ", '<rStyle w:val="Aside"/>') + ROSE,
        f'{DEBT}{ROSE}</p><p><pPr><pStyle w:val="Aside"/></pPr>{ROSE}',
        DEBT + ROSE + build_run("12", '<vertAlign w:val="superscript"/>'),
        f'<hyperlink r:id="lost">{DEBT}</hyperlink><fldSimple>{ROSE}</fldSimple>',
        f'{DEBT}<r><pict><v:shape><v:imagedata r:id="lost"/></v:shape></pict></r>{ROSE}',
    ],
    ids=range(11),
)
def test_a_paragraph_is_as_word_shows_it(read, caplog, content, namespace):
    assert read("a.docx", build_docx(f"<p>{content}</p>", namespace)) == "Debt rose."
    assert not caplog.text


@pytest.mark.parametrize("kind", ["page", "column", "textWrapping"])
def test_a_break_separates_words(read, kind):
    body = f'<p><r><t>Debt</t><br w:type="{kind}"/><t>rose.</t></r></p>'
    assert read("a.docx", build_docx(body)) == "Debt\nrose."


def test_a_text_box_is_read_once(read, caplog):
    both = f"<mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}</mc:Fallback>"
    body = f"<p>{DEBT}<r><mc:AlternateContent>{both}</mc:AlternateContent></r></p>"
    assert read("a.docx", build_docx(body)) == "Debt\n\nrose."
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<r><footnoteReference w:id="1"/></r>', "footnotes"),
        ("<m:oMath><m:r><m:t>x</m:t></m:r></m:oMath>", "text in equations"),
        ('<altChunk r:id="a"/>', "an embedded document"),
        ("<r><drawing><a:chart/></drawing></r>", "a chart"),
    ],
)
def test_what_is_left_out_is_named(read, caplog, content, cause):
    assert read("a.docx", build_docx(f"<p>{ROSE}{content}</p>")) == "rose."
    assert f"a.docx: left out {cause}" in caplog.text


def test_only_an_encrypted_or_old_file_is_asked_for_its_password(read):
    with pytest.raises(MetaphorError, match="password"):
        read("a.docx", b"\xd0\xcf\x11\xe0" + bytes(99))
    with pytest.raises(MetaphorError, match=r"cannot be opened(?!.*password\b)"):
        read("a.docx", build_docx("<p>"))


def test_too_much_markup_is_refused_before_it_is_unpacked(read):
    content = build_docx(" " * 50_000_001)
    tracemalloc.start()
    try:
        with pytest.raises(MetaphorError, match="50 MB of markup"):
            read("a.docx", content)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_too_much_text_is_refused(read):
    with pytest.raises(MetaphorError, match="10,000,000 characters"):
        read("a.docx", build_docx(f"<p>{build_run('a' * 10_000_001)}</p>"))
