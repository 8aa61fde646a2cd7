import random
from io import BytesIO

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from metaphor_tasks.errors import MetaphorError


def draw_line(text, y=150, x=9):
    return f"BT /F 12 Tf {x} {y} Td ({text}) Tj ET "


def build_pdf(*pages, password=None):
    def build_dictionary(**pairs):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in pairs.items()})

    font = build_dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer = PdfWriter()
    for drawing in pages:
        page = writer.add_blank_page(300, 300)
        page.update(build_dictionary(Resources=build_dictionary(Font=build_dictionary(F=font))))
        (content := StreamObject()).set_data(drawing.encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    writer.write(file := BytesIO())
    return file.getvalue()


def test_a_sentence_goes_on_overleaf_and_pages_without_text_are_named(read, caplog):
    assert (
        read("a.pdf", build_pdf(draw_line("Rents"), "", draw_line("soared."))) == "Rents\nsoared."
    )
    assert "no running text on 1 of 3 pages, such as page 2" in caplog.text


def test_a_scan_is_explained(read):
    with pytest.raises(MetaphorError, match=r"scan\.pdf: no text was found.*OCR"):
        read("scan.pdf", build_pdf("", ""))


def test_only_a_password_to_open_it_stops_a_file_being_read(read):
    assert read("a.pdf", build_pdf(draw_line("Rents"), password="")) == "Rents"
    with pytest.raises(MetaphorError, match="encrypted"):
        read("a.pdf", build_pdf(draw_line("Rents"), password="x"))


def test_overprinted_bold_is_read_once(read):
    assert (
        read("a.pdf", build_pdf(draw_line("Debt rose.") + draw_line("Debt rose.", x=9.4)))
        == "Debt rose."
    )


def test_a_hyphen_at_a_line_end_is_kept_with_its_break(read):
    assert (
        read("a.pdf", build_pdf(draw_line("It col-") + draw_line("lapsed.", 136)))
        == "It col-\nlapsed."
    )


@pytest.mark.parametrize(
    ("before", "rise", "size", "expected"),
    [("Debt", 5, 8, "Debt rose"), ("9 km", 5, 8, "9 km² rose"), ("Plan B", 0, 12, "Plan B2 rose")],
)
def test_a_small_raised_number_is_a_note_mark(read, before, rise, size, expected):
    number = f"/F {size} Tf {rise} Ts (2) Tj /F 12 Tf 0 Ts"
    text = read("a.pdf", build_pdf(f"BT /F 12 Tf 9 99 Td ({before}) Tj {number} ( rose) Tj ET"))
    assert text.split() == expected.split()


def test_running_heads_and_page_numbers_are_left_out_and_counted(read, read_all, caplog):
    body = ["A tide", "of debt", "swept", "in."]
    heads = ["Ann Lee", "Harbour towns, page 8", "Ann Lee", "Harbour towns, page 10"]
    pages = [
        draw_line(head, 280) + draw_line(text) + draw_line(f"- {number} -", 12)
        for number, (head, text) in enumerate(zip(heads, body, strict=True), start=7)
    ]
    assert read("a.pdf", build_pdf(*pages), whole_page=True).count("\n") == 11
    assert not caplog.text
    (document,) = read_all("a.pdf", build_pdf(*pages))
    assert (document.text, document.omitted_word_count) == ("\n".join(body), 16)


def test_pages_with_no_running_heads_lose_nothing(read, caplog):
    rng, words = random.Random(0), ["debt", "tide", "rose", "the", "of", "in 1998", "12", "sea"]
    pages = [
        {y: " ".join(rng.choices(words, k=6)) for y in range(280, 10, -15)} | {160: "A refrain"}
        for _ in range(30)
    ]
    drawn = ("".join(draw_line(text, y) for y, text in page.items()) for page in pages)
    assert read("a.pdf", build_pdf(*drawn)).split("\n") == [
        t for page in pages for t in page.values()
    ]
    assert not caplog.text


@pytest.mark.parametrize("step", [1, 5])
@pytest.mark.parametrize("is_number_first", [True, False])
def test_line_numbers_in_the_margin_are_left_out(read_all, step, is_number_first):
    lines, page = [f"{n} ships sank in {n + 1}" for n in range(20)], ""
    for number, text in enumerate(lines, start=1):
        y = 290 - 13 * number
        parts = [draw_line(number, y, x=5) * (number % step == 0), draw_line(text, y, x=40)]
        page += "".join(parts if is_number_first else parts[::-1])
    (document,) = read_all("a.pdf", build_pdf(page))
    assert (document.text.split("\n"), document.omitted_word_count) == (lines, 20 // step)


def test_lines_that_start_with_consecutive_numbers_are_kept(read):
    lines = [f"{number} ships sank" for number in range(1, 9)]
    page = "".join(draw_line(text, 220 - 13 * index) for index, text in enumerate(lines))
    assert read("a.pdf", build_pdf(page)).split("\n") == lines
