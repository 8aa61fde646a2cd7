import codecs
import csv
import io
import json
import re
import shutil
import socket
import subprocess
import sys
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from openpyxl import Workbook, load_workbook
from playwright.sync_api import expect

from metaphor_models.demo.server import MAX_BYTES, MAX_CHARACTERS
from metaphor_models.options import Options

TEXT = "Ann devoured the poem in May, grasped it, and devours more."
MARKUP = '<img src=x onerror="window.ran=1"> ${window.ran=1} {{value}} <b>bold</b>'


def submit_text(page, text=TEXT):
    page.get_by_label("Typed text").check()
    page.get_by_role("textbox", name="Text").fill(text)
    page.get_by_role("button", name="Find metaphors").click()


def upload_file(page, path):
    page.get_by_label("A file").check()
    page.get_by_label("File", exact=True).set_input_files(path)


def download_csv(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download CSV").click()
    return started.value.path().read_bytes()


def expect_marks(page, *words):
    expect(page.locator("mark")).to_have_text(list(words))


def test_the_switches_choose_what_is_shown_counted_and_downloaded(demo, server):
    submit_text(demo, f"{TEXT}\n\n{MARKUP}")
    expect_marks(demo, "devoured", "in", "devours")
    expect(demo.locator(".text")).to_contain_text(MARKUP)
    assert demo.locator("#result img, .text b").count() == 0
    submit_text(demo)
    by_lemma, by_source = (
        demo.get_by_label(f"Counts by {name}").locator("tbody tr")
        for name in ("dictionary form", "source")
    )
    expect(by_lemma).to_have_text(["devour 2 181.8", "in 1 90.9"])
    expect(by_source).to_have_text(["Food and Drink 2 181.8", "unsure 1 90.9"])
    assert not {"?", "`"} & set(demo.locator("main").inner_text())
    demo.get_by_role("switch", name="function words").check()
    expect_marks(demo, "devoured", "devours")
    demo.get_by_role("switch", name="conventional").check()
    expect(by_lemma).to_have_text(["devour 1 90.9"])
    rows = csv.DictReader(io.StringIO(download_csv(demo).decode("utf-8-sig")))
    assert [row["word"] for row in rows] == ["devoured"]
    assert server.detector.calls == 2
    hosts = {urlsplit(url).hostname for url in demo.requested if url.startswith("http")}
    assert hosts == {"127.0.0.1"}

    server.detector.rates_novelty = False
    submit_text(demo, "Bob devours it.")
    expect(demo.locator(".notice")).to_contain_text("does not rate novelty")
    expect_marks(demo, "devours")


def test_the_threshold_is_followed_while_tagging_as_typed_and_after_a_restart(demo, server):
    box, alert = demo.get_by_role("spinbutton"), demo.get_by_role("alert")
    server.detector.may_finish.clear()
    submit_text(demo)
    expect(demo.get_by_role("status")).to_contain_text("Looking")
    demo.get_by_role("slider").fill("0.2")
    server.detector.may_finish.set()
    expect_marks(demo, "devoured", "in", "grasped", "devours")

    box.clear()
    for key in "0.95":
        box.press(key)
        assert alert.text_content() == ""
    expect_marks(demo, "devoured")
    box.fill("7")
    box.blur()
    expect(alert).to_have_text("The threshold must be from 0.05 to 1.")
    expect(box).to_have_value("0.95")

    server.stop()
    box.fill("0.85")
    expect(alert).to_contain_text("The server does not answer")
    server.start()
    box.fill("0.7")
    expect_marks(demo, "devoured", "in", "devours")
    expect(alert).to_be_empty()
    assert server.detector.calls == 2


def test_a_workbook_is_read_whole_or_with_a_notice_and_stays_the_input(demo, tmp_path):
    book = Workbook()
    book.active.append(["text"])
    book.active.append(["Ann devoured it."])
    for name, rows in {"May": [["text"], ["Bob devours it."]], "Notes": [["by"], ["Cy"]]}.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "talks.xlsx")
    upload_file(demo, tmp_path / "talks.xlsx")
    expect_marks(demo, "devoured", "devours")
    expect(demo.locator(".notice")).to_contain_text("talks.xlsx, sheet Notes")
    demo.get_by_role("button", name="Find metaphors").click()
    expect(demo.get_by_role("status")).to_contain_text("2 metaphors in talks.xlsx")
    expect(demo.get_by_role("textbox", name="Text")).to_be_hidden()
    submit_text(demo)
    expect(demo.get_by_role("status")).to_contain_text("3 metaphors in the typed text")


def test_on_a_phone_nothing_is_clipped_and_a_refusal_is_in_view(demo, tmp_path):
    demo.set_viewport_size({"width": 390, "height": 500})
    submit_text(demo)
    expect(demo.locator("#metaphors")).to_contain_text("Natural Force")
    too_wide = "each => each.filter(box => box.scrollWidth > box.clientWidth).length"
    assert demo.locator("html, .long, .texts").evaluate_all(too_wide) == 0
    alert = demo.get_by_role("alert")
    submit_text(demo, "a" * (MAX_CHARACTERS + 1))
    expect(alert).to_contain_text("up to 50,000 characters, and this has 50,001. Use metaphor tag")
    expect(alert).to_be_in_viewport(ratio=1)
    expect(demo.get_by_role("button", name="Download CSV")).to_be_disabled()
    (tmp_path / "in.csv").write_text("<b>body</b>\nHello\n")
    upload_file(demo, tmp_path / "in.csv")
    expect(alert).to_have_text("in.csv, line 1: no column text. The header has <b>body</b>.")
    (tmp_path / "big.txt").write_text("a" * (MAX_BYTES + 1))
    upload_file(demo, tmp_path / "big.txt")
    expect(alert).to_contain_text("up to 5 MB")


def test_the_keyboard_reaches_the_slider_and_results_are_announced(demo):
    demo.get_by_role("textbox", name="Text").fill(TEXT)
    demo.keyboard.press("Tab")
    demo.keyboard.press("Enter")
    status, slider = demo.get_by_role("status"), demo.get_by_role("slider", name="Threshold")
    expect(status).to_have_text("3 metaphors in the typed text, of 11 words, or 273 per 1,000.")
    demo.keyboard.press("Tab")
    demo.keyboard.press("Tab")
    expect(slider).to_be_focused()
    expect(slider).to_have_css("outline-style", "solid")
    demo.keyboard.press("End")
    expect(status).to_contain_text("0 metaphors")


def test_a_mark_shows_its_topic_and_domains_and_leads_to_its_row(demo):
    submit_text(demo)
    marks, card = demo.locator("mark"), demo.locator("#card")
    marks.first.hover()
    expect(card).to_contain_text(re.compile(r"devoured.*Food and Drink.*Ann", re.DOTALL))
    card.get_by_role("button").click()
    expect(demo.locator("#metaphors tbody tr").first).to_be_focused()
    marks.nth(1).focus()
    expect(card).to_contain_text("perhaps Containers")
    expect(card).to_contain_text("group: Containment")
    demo.keyboard.press("Escape")
    expect(card).to_be_hidden()
    demo.keyboard.press("Enter")
    expect(demo.locator("#metaphors tbody tr").nth(1)).to_be_focused()


def test_a_phone_scrolls_to_the_result_and_a_tap_shows_a_mark(browser, server):
    phone = browser.new_page(viewport={"width": 390, "height": 600}, has_touch=True)
    phone.goto(f"http://127.0.0.1:{server.port}")
    submit_text(phone)
    expect(phone.locator(".text")).to_be_in_viewport(ratio=1)
    phone.locator("mark").last.tap()
    expect(phone.locator("#card")).to_be_in_viewport(ratio=1)
    expect(phone.locator("#card th")).to_have_text("devours")
    phone.close()


@pytest.mark.parametrize(("width", "height"), [(1366, 650), (390, 600)], ids=["laptop", "phone"])
def test_the_card_stays_in_view_and_beside_its_mark(demo, width, height):
    demo.set_viewport_size({"width": width, "height": height})
    submit_text(demo, f"{TEXT}\n" * 40)
    marks, card = demo.locator("mark"), demo.locator("#card")
    for position in ("start", "end"):
        marks.nth(30).evaluate("(mark, block) => mark.scrollIntoView({block})", position)
        marks.nth(30).focus()
        expect(card).to_be_in_viewport(ratio=1)
    demo.locator(".texts").evaluate("box => box.scrollTop += 40")
    demo.wait_for_function(
        """mark => {
            const gap = mark.getBoundingClientRect().top - card.getBoundingClientRect().bottom;
            return Math.abs(gap) < 2;
        }""",
        arg=marks.nth(30).element_handle(),
    )
    demo.locator(".texts").evaluate("box => box.scrollTop = box.scrollHeight")
    expect(card).to_be_hidden()


def test_a_row_leads_back_to_its_word(demo):
    submit_text(demo, f"{TEXT}\n" * 40)
    demo.locator("#metaphors tbody button").nth(100).click()
    expect(demo.locator("mark").nth(100)).to_be_focused()
    expect(demo.locator("mark").nth(100)).to_be_in_viewport()
    expect(demo.locator("#card")).to_be_in_viewport(ratio=1)


def test_the_page_reflects_the_options_of_the_server(demo, server):
    server.detector.options = Options(domains=False, content_only=True)
    demo.reload()
    submit_text(demo)
    expect_marks(demo, "devoured", "devours")
    assert not re.search("source|target", demo.locator("main").inner_text(), re.IGNORECASE)
    demo.get_by_role("switch", name="function words").uncheck()
    expect_marks(demo, "devoured", "in", "devours")


def test_a_control_keeps_the_scroll_position_and_no_word_breaks(demo):
    demo.set_viewport_size({"width": 600, "height": 700})
    submit_text(demo, f"{TEXT}\n" * 60)
    expect(demo.locator("mark")).to_have_count(180)
    lines = """cells => Math.max(...cells.map(cell => {
        const range = new Range();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
    }))"""
    assert demo.locator("#metaphors tbody button").evaluate_all(lines) == 1
    row = demo.locator("#metaphors tbody tr").nth(90).get_attribute("id")
    demo.locator(f"#{row}").evaluate("row => row.closest('.long').scrollTop = row.offsetTop")
    demo.locator(".texts").evaluate("box => box.scrollTop = 500")
    demo.get_by_role("switch", name="function words").check()
    expect(demo.locator("mark")).to_have_count(120)
    assert demo.locator(".texts").evaluate("box => box.scrollTop") == 500
    moved = "row => row.closest('.long').scrollTop - row.offsetTop"
    assert abs(demo.locator(f"#{row}").evaluate(moved)) < 2


def test_after_back_the_threshold_on_show_is_used(demo):
    demo.get_by_role("slider").fill("0.95")
    demo.goto(f"{demo.url}static/page.css")
    demo.go_back()
    expect(demo.get_by_role("spinbutton")).to_have_value("0.95")
    submit_text(demo)
    expect_marks(demo, "devoured")


def test_a_file_chosen_again_is_read_again(demo, tmp_path):
    for word in ("devoured", "devours"):
        (tmp_path / "in.txt").write_text(f"Ann {word} it.")
        upload_file(demo, tmp_path / "in.txt")
        expect_marks(demo, word)


def test_bad_and_foreign_rows_are_counted_and_the_rest_is_tagged(demo, tmp_path):
    german = "Der Hund läuft schnell über die große Straße nach Hause\n"
    (tmp_path / "in.csv").write_text(f"text\nAnn devoured it.\na\tb\nc\td\n{german * 300}", "utf-8")
    upload_file(demo, tmp_path / "in.csv")
    expect_marks(demo, "devoured")
    bad, foreign = demo.locator(".notice").all_inner_texts()
    assert bad.startswith("Left out 2 rows, first: in.csv, line 3: 2 cells")
    assert foreign.startswith("300 document(s) are not in English, such as in.csv:4 (de).")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice's `soffice` on PATH")
def test_libreoffice_opens_the_download_with_its_accents_and_no_formula(demo, tmp_path):
    table = 'text;note\r\n"Zoë devoured it,\nin “style”.";=1+1\r\n'
    (tmp_path / "in.csv").write_bytes(table.encode("utf-16"))
    upload_file(demo, tmp_path / "in.csv")
    expect_marks(demo, "devoured", "in")
    (tmp_path / "metaphors.csv").write_bytes(download_csv(demo))
    assert (tmp_path / "metaphors.csv").read_bytes().startswith(codecs.BOM_UTF8)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    # Commas, double quotes and UTF-8: with no import dialog, it ignores the byte order mark.
    command = ["soffice", profile, "--headless", "--infilter=CSV:44,34,76"]
    command += ["--convert-to", "xlsx", "metaphors.csv"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    header, *rows = load_workbook(tmp_path / "metaphors.xlsx").active.values
    first, _ = (dict(zip(header, row, strict=True)) for row in rows)
    assert [first[name] for name in ("document", "word", "score", "sentence", "note")] == [
        "in.csv:1",
        "devoured",
        0.97,
        "Zoë devoured it,\nin “style”.",
        "'=1+1",
    ]


def test_the_command_serves_the_default_model():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "metaphor_cli", "demo", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = f"http://127.0.0.1:{port}"
            assert address in server.stdout.readline()
            with urlopen(f"{address}/result?threshold=0.5", b"Taxes are crushing us.") as reply:
                html = json.load(reply)["html"]
        finally:
            server.kill()
    assert ">crushing</mark> us." in html
    assert "Taxation" in html
