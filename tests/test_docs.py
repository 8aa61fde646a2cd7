"""Every link in the Markdown pages, and every path into docs/ in the source, leads somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
DIRECTORIES = [
    "docs",
    "metaphor_tasks",
    "metrics",
    "models",
    "leaderboard",
    "benchmarks",
    "scripts",
    "tests",
]
DOC_PATH = re.compile(r"(?<![\w/])docs/[\w/-]+\.(?:md|png|tsv)(?:#[\w-]+)?")


def list_files(*suffixes):
    paths = [*ROOT.iterdir(), *(path for name in DIRECTORIES for path in (ROOT / name).rglob("*"))]
    return [path for path in paths if path.suffix in suffixes]


def parse_markdown(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def list_links(page):
    inline = [child for token in parse_markdown(page) for child in token.children or ()]
    return [link for child in inline if (link := child.attrGet("href") or child.attrGet("src"))]


def list_anchors(page):
    """The anchors that GitHub gives the page's headings."""
    tokens = parse_markdown(page)
    titles = [
        tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def is_resolvable(link, source, directory):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = directory / unquote(url.path) if url.path else source
    return target.exists() and (not url.fragment or unquote(url.fragment) in list_anchors(target))


def test_links_anchors_and_paths_resolve():
    linked = [(link, page, page.parent) for page in list_files(".md") for link in list_links(page)]
    named = [
        (path, source, ROOT)
        for source in list_files(".py", ".jinja", ".js", ".html", ".yaml", ".toml", ".md")
        for path in DOC_PATH.findall(source.read_text("utf-8"))
    ]
    assert linked
    assert named
    broken = [entry for entry in linked + named if not is_resolvable(*entry)]
    assert [f"{source.relative_to(ROOT)}: {link}" for link, source, _ in broken] == []
