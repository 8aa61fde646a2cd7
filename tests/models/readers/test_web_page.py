import time

import pytest

from metaphor_tasks.errors import MetaphorError

TIDE = "A tide of debt has swept through the harbour towns since the spring."
MENU = "<nav><a href='/'>Home and away</a> <a href='/a'>Sport and weather</a></nav>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("meta", ["", "<meta charset=utf-8>", "<meta charset='latin1'>"])
def test_the_main_text_is_read_however_the_page_was_saved(read, encoding, meta):
    page = (
        f"<html><head>{meta}<style>p {{}}</style></head><body>{MENU}<article><h1>Rents</h1>"
        "<p>They <b>soared</b> &amp;\n <a href='/'>froze</a>.</p><script>x</script>"
        "<p>The café closed.</p></article><footer>Contact</footer></body></html>"
    )
    assert (
        read("a.html", page.encode(encoding)) == "Rents\n\nThey soared & froze.\n\nThe café closed."
    )


@pytest.mark.parametrize(
    "head",
    [
        "<meta charset='windows-1251'>",
        '<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=windows-1251">',
        '<?xml version="1.0" encoding="windows-1251"?>',
    ],
)
def test_a_declared_encoding_is_used(read, head):
    assert read("a.html", f"{head}<p>Омск froze.".encode("cp1251")) == "Омск froze."


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"<article><p>{TIDE}</article>" * 3, "\n\n".join([TIDE] * 3)),
        ("<font>Debt<br>" * 300, "\n".join(["Debt"] * 300)),
        (f"<p>Debt<img alt=sea src='data:,{'A' * 11_000_000}'><p>Tide", "Debt\n\nTide"),
        ("<blockquote>A tide\nof<br>debt</blockquote>rose", "A tide of\ndebt\n\nrose"),
        ("<pre>A tide\n  of debt</pre>", "A tide\nof debt"),
        ("<div>Debt</div>Tide<hr>Sea", "Debt\n\nTide\n\nSea"),
        ("<table><tr><td>Debt<td>Tide<tr><td>Sea</table>", "Debt\n\nTide\n\nSea"),
        (f"<ul><li>{TIDE}<li>Sea</ul>", f"{TIDE}\n\nSea"),
        ("Debt<i hidden>x<b hidden>y</b></i> <del>fell</del> rose", "Debt rose"),
        ("<body style='display:none'>Debt<p style='DISPLAY: none'>x", "Debt"),
        ("Debt<sup><a href=#n>[1]</a></sup> hit 9 km<sup>2</sup>", "Debt hit 9 km²"),
        ("<?xml version='1.0'?><html><head><title/><script src='a'/></head><p>Debt</p>", "Debt"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.parametrize("whole_page", [False, True])
def test_text_is_as_a_browser_shows_it(read, caplog, markup, expected, whole_page):
    assert read("a.html", markup, whole_page) == expected
    assert not caplog.text


def test_a_list_of_links_is_a_menu(read):
    links = "".join(f"<li><a href=/>{name}</a>" for name in ("Home", "Sport", "Weather"))
    assert read("a.html", f"<ul>{links}</ul><p>{TIDE}") == TIDE


def test_omitted_words_are_counted(read_all):
    assert read_all("a.html", MENU + f"<p>{TIDE}" * 9)[0].omitted_word_count == 6


@pytest.mark.parametrize(
    "inline",
    [
        "<time>economy</time>",
        '<a rel="tag" href="/t">economy</a>',
        '<span aria-expanded="false" class="share">economy</span>',
        "<button>economy</button>",
        '<x-tip role="navigation">economy</x-tip>',
    ],
)
def test_words_within_a_kept_paragraph_are_kept(read, inline):
    page = f"{MENU}<div><p>{TIDE}<p>The {inline} is sinking.</div>"
    assert read("a.html", page) == f"{TIDE}\n\nThe economy is sinking."


@pytest.mark.parametrize(
    "template",
    [
        '<div><p><a href="/a">{}</a></p></div>',
        '<blockquote class="twitter-tweet"><p>{}</p></blockquote>',
        '<div class="share-prices"><p>{}</p></div>',
        "<aside><p>{}</p></aside>",
    ],
)
def test_prose_inside_an_article_is_kept_but_comments_are_not(read, template):
    comments = '<div class="comments"><p>This is rubbish, sir.</div>'
    article = (
        f"<article><p>{TIDE}</p>{template.format('Prices sank overnight.')}{comments}</article>"
    )
    assert read("a.html", f"{MENU}<main>{article}</main>") == f"{TIDE}\n\nPrices sank overnight."


def test_the_whole_page_can_be_read(read):
    with pytest.raises(MetaphorError, match=r"no main text.*--whole-page"):
        read("a.html", MENU)
    assert read("a.html", MENU, whole_page=True) == "Home and away Sport and weather"


def test_a_page_of_many_blocks_takes_linear_time(read):
    start = time.process_time()
    assert read("a.html", "<div>Debt<sup>1</sup></div>" * 5000).split() == ["Debt"] * 5000
    assert time.process_time() - start < 2


def test_a_page_of_too_many_tags_is_refused(read):
    with pytest.raises(MetaphorError, match="1,000,000 tags"):
        read("a.html", "<p>a" * 1_000_001)


def test_a_table_of_contents_is_not_mistaken_for_the_headings_that_it_repeats(read):
    page = f"<nav><p>Debt</p></nav><h1>Rents</h1><p>{TIDE}<h2>Debt</h2>"
    assert read("a.html", page) == f"Rents\n\n{TIDE}\n\nDebt"
