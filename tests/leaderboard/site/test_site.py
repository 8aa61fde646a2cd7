import re
from math import ceil
from pathlib import Path

import pytest

from metaphor_leaderboard.caching import load_task_docs
from metaphor_leaderboard.entries import Declaration, verify_entry, write_entry
from metaphor_leaderboard.results import is_held_out
from metaphor_leaderboard.site.pages import Site
from metaphor_tasks.benchmark import ABILITIES
from metaphor_tasks.catalog import get_probe_class, list_families, list_task_names, read_task
from metaphor_tasks.data.seeding import compute_stable_hash
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.options import TaskOptions

POS, LITE, FIGQA = "metaphor_shuffle_pos", "metaphor_shuffle_pos_lite", "metaphor_figqa"
CROSSED = "metaphor_crossed_original"
REPOSITORY = "https://example.org/owner/name"
INSTRUCTION = "Count <b>idioms</b> too."
CAVEAT = "model-written and model-labelled, and may favour their writer's family"
BENCHMARK_SKILLS = {a.task: 0.8 for a in ABILITIES if a.superset_task not in (POS, FIGQA)}
PANEL = "Panel (model-answered)"


def is_in_sample(doc):
    return compute_stable_hash(doc.get("pair_id") or doc["id"]) % 2


@pytest.fixture(scope="module")
def site(build_result, metaphor, public_data, tmp_path_factory):
    entries, site = tmp_path_factory.mktemp("entries"), tmp_path_factory.mktemp("site")
    directories = {"good": "模型", "close": "модель"}
    for name, trained_on, skills, more in (
        ("good", "none", BENCHMARK_SKILLS | {POS: 0.9, FIGQA: 0.5}, {}),
        ("close", "none", {POS: 0.895, LITE: 0.9}, {"shots": 2}),
        ("guesser", "none", BENCHMARK_SKILLS | {POS: 0.45, FIGQA: 0.45}, {}),
        ("mumbler", "unknown", {POS: "Hm."}, {}),
        ("tuned", "figqa", {FIGQA: 1}, {}),
        ("tagger", "vua", {POS: 0.97}, {"backend": "detector"}),
        ("thrifty", "vua", {POS: 0.9}, {"backend": "detector", "keep": is_held_out}),
        ("slow", "none", {LITE: 0.95}, {"template_args": {"enable_thinking": False}}),
        ("old", "none", {POS: 1}, {"version": 2}),
        (PANEL, "none", {CROSSED: 0.99}, {"backend": "sheets", "keep": is_in_sample}),
        ("open", "none", {CROSSED: 0.5}, {"system_instruction": INSTRUCTION}),
        ("secretive", "none", {CROSSED: 1}, {"system_instruction": INSTRUCTION}),
        ("Always yes", "none", dict.fromkeys([POS, LITE, CROSSED], "Yes"), {"backend": "baseline"}),
        ("Always A", "none", {FIGQA: "A"}, {"backend": "baseline"}),
    ):
        (directory := entries / directories.get(name, name)).mkdir()
        results = [build_result(name, task, skill, **more) for task, skill in skills.items()]
        caveat = "Its family wrote the <b>items</b>" if name == PANEL else None
        declaration = Declaration(name, [trained_on], name == "open", caveat and "A note.", caveat)
        write_entry(results, declaration, directory)
    metaphor("site", entries, "--data", public_data, "--repository", REPOSITORY, "-o", site)
    return site


@pytest.fixture
def visit(site, page):
    page.set_viewport_size({"width": 390, "height": 800})
    return lambda name: page.goto((site / f"{name}.html").as_uri())


def get_first_line(text):
    return text.partition("\n")[0].strip()


def read_rows(page, section):
    """By the first cell's name, the texts of a row's cells."""
    texts = page.locator(f"#{section} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    )
    return {get_first_line(row[0]): row for row in texts}


def get_centers(parent, selector):
    boxes = (element.bounding_box() for element in parent.locator(selector).all())
    return [box["x"] + box["width"] / 2 for box in boxes]


def read_axis_values(parent, selector, axis):
    """The values at which the elements stand, as a reader takes them from the axis."""
    left, *_, right = get_centers(axis, "span")
    low, *_, high = map(float, axis.locator("span").all_text_contents())
    return [
        low + (high - low) * (index - left) / (right - left)
        for index in get_centers(parent, selector)
    ]


def test_an_instruction_is_shown_as_text_or_its_entry_is_marked_and_unranked(visit, page):
    visit(f"task-{CROSSED}")
    board = read_rows(page, "results")
    assert (get_first_line(board["open"][1]), board["secretive"][1::2]) == (
        "3",
        ["", "Not compared"],
    )
    assert "hidden system instruction" in board["secretive"][2]
    for name in ("open", "secretive"):
        visit(f"model-{name}")
        assert (INSTRUCTION in page.inner_text(".facts")) == (name == "open")


def test_a_margin_on_some_items_names_the_baselines_score_on_those(visit, page):
    visit(f"task-{POS}")
    _, _, score, beats = read_rows(page, "results")["tagger"]
    margin, baseline_score = re.search(
        r"(\S+) against Always yes, (\S+) on the same items", beats
    ).groups()
    assert float(score[:5]) - float(baseline_score) == pytest.approx(float(margin), abs=0.0011)


def test_entries_in_directories_of_other_scripts_have_their_own_pages(visit, page):
    for name in ("good", "close"):
        visit("entries")
        page.get_by_role("link", name=name, exact=True).click()
        assert page.inner_text("h1") == name


def test_an_entry_with_the_name_of_a_task_leaves_that_tasks_page(
    build_result, public_data, tmp_path
):
    write_entry([build_result(LITE, LITE, 0.9)], Declaration(LITE), tmp_path)
    urls = Site([verify_entry(tmp_path, str(public_data))], str(public_data), use_cache=False).urls
    assert urls[LITE] == f"task-{LITE}.html"
    assert urls[f"{LITE} [{tmp_path.name}]"].startswith("model-")


def test_a_baseline_says_what_it_does_and_a_measure_what_it_means(visit, page):
    visit(f"task-{POS}")
    page.locator("#results").get_by_role("link", name="Always yes").click()
    assert "It replies “Yes” to every question." in page.inner_text(".method")
    assert "Balanced accuracy" in page.inner_text("#scores-0 thead")
    page.locator("#scores-0 summary").click()
    assert get_probe_class(POS).get_metric("balanced_acc") in page.inner_text("#scores-0 dl")
    visit("model-slow")
    assert "thinking off, 0 shots, greedy" in page.inner_text(".facts")


def test_every_baseline_and_every_measure_is_described():
    for task in list_task_names():
        probe = read_task(task, TaskOptions()).probe
        assert all(
            element.description and element.training_data for element in probe.baselines().values()
        ), task
        assert all(probe.get_metric(name).label != name for name in probe.metrics), task


def test_the_papers_have_titles_and_links(visit, page):
    visit("reported")
    assert page.locator("h2 cite").last.inner_text().startswith("MetaMapper: Interpretable")
    assert page.locator("h2 + p a[href^='https://']").count() == page.locator("h2").count() == 2


@pytest.mark.parametrize(
    ("name", "section", "heading", "number", "sign"),
    [
        (f"task-{POS}", "results", "Against the best baseline", r"[+−][\d.]+", -1),
        ("reported", "probes", "Plane distance", r"[\d.]+", 1),
    ],
)
def test_a_column_sorts_by_value_best_first(visit, page, name, section, heading, number, sign):
    visit(name)
    button = page.locator(f"#{section}").get_by_role("button", name=heading)
    index = button.evaluate("button => button.parentElement.cellIndex")

    def get_arrow():
        return button.evaluate("button => getComputedStyle(button, '::after').content")

    assert "↕" in get_arrow()
    for way in (sign, -sign):
        button.click()
        texts = [
            re.search(number, row[index])[0]
            for row in read_rows(page, section).values()
            if row[index]
        ]
        values = [way * float(text.replace("−", "-").replace("None", "0")) for text in texts]
        assert values == sorted(values) != values[::-1]
        assert ("▲" if way > 0 else "▼") in get_arrow()


def test_the_focus_is_never_under_the_sticky_column(visit, page):
    page.set_viewport_size({"width": 800, "height": 800})
    visit(f"task-{POS}")
    buttons = page.locator("#scores thead button")
    buttons.last.focus()
    edge = page.locator("#scores th").first.evaluate("th => th.getBoundingClientRect().right")
    assert page.locator("#scores .scroll").evaluate("frame => frame.scrollLeft") > 0
    for _ in range(buttons.count() - 2):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate("document.activeElement.getBoundingClientRect().left") >= edge


def test_the_chart_puts_each_dot_at_its_score(visit, page):
    visit(f"task-{POS}")
    chart = page.locator("#results .chart")
    scores = [float(row[2].split()[0]) for row in read_rows(page, "results").values()]
    assert read_axis_values(chart, ".track .dot", chart.locator(".axis")) == pytest.approx(
        scores, abs=0.005
    )


def test_a_score_on_training_items_is_marked_wherever_it_stands(build_result, visit, page):
    result = build_result("tagger", POS, 0.97)
    pairs = [
        (doc, row) for doc, row in zip(result.docs, result.scores, strict=True) if doc["control"]
    ]
    held_out = [row["balanced_acc"] for doc, row in pairs if doc["in_vua_test"]]
    seen = f"trained on up to {ceil(100 - 100 * len(held_out) / len(pairs))}% of these items"
    visit(f"task-{POS}")
    fair = read_rows(page, "results")["tagger"][2]
    assert fair.startswith(f"{sum(held_out) / len(held_out):.3f}")
    assert fair.splitlines()[-2:] == ["held-out pairs only", f"{len(held_out)} pairs"]
    assert read_rows(page, "held-out")["tagger"][1].split() == ["=1", "of", "6"]
    assert page.locator("#held-out .mark", has_text="trained").count() == 0
    visit(f"task-{FIGQA}")
    assert read_rows(page, "results")["tuned"][1::2] == ["", "Not compared"]
    assert "trained on these items" in read_rows(page, "results")["tuned"][2]
    visit(f"task-{POS}")
    assert seen in read_rows(page, "scores")["tagger"][1]
    assert "held-out pairs only" in read_rows(page, "scores")["thrifty"][1]
    visit("model-tagger")
    assert all("trained on" in cell for cell in read_rows(page, "scores-0")["Shuffle: pos"][1:])


def test_the_keyboard_skips_the_tabs_and_sorts_best_first(visit, page):
    visit(f"task-{POS}")
    first = list(read_rows(page, "results"))
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    assert page.evaluate("!!document.activeElement.closest('main')")
    while page.evaluate("document.activeElement.innerText") != "Rank":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert list(read_rows(page, "results")) == first
    page.keyboard.press("Space")
    assert list(read_rows(page, "results")) == ["mumbler", "guesser", *first[:2], *first[4:]]
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    scores = [float(row[2].split()[0]) for row in read_rows(page, "results").values()]
    assert scores == sorted(scores, reverse=True)


def test_the_pages_fit_a_phone_and_need_no_network(visit, page):
    for name in ("tasks", "enter", "reported", "model-slow", f"task-{POS}", "index"):
        visit(name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
        tables = page.locator(".scroll")
        assert not any(tables.evaluate_all("all => all.map(e => e.scrollWidth > e.clientWidth)"))
    assert all(url.startswith(("file:", "data:")) for url in page.requested)


def test_every_task_has_a_page_and_every_link_leads_somewhere(site):
    pages = {path.name: path.read_text("utf-8") for path in site.iterdir()}
    assert {f"task-{name}.html" for name in (*list_task_names(), *list_families())} <= pages.keys()
    links = {(name, link) for name in pages for link in re.findall('<a href="(.*?)"', pages[name])}
    for name, link in links:
        file, _, anchor = link.partition("#")
        if link.startswith(f"{REPOSITORY}/blob/HEAD/"):
            assert (Path(__file__).parents[3] / file.partition("HEAD/")[2]).is_file()
        elif not link.startswith("https://"):
            assert f'id="{anchor or "content"}"' in pages[file or name], (name, link)


def test_a_tasks_page_counts_the_public_items_and_shows_none(site, visit, page, public_data):
    task = read_task(POS, TaskOptions())
    docs = load_task_docs(task, str(public_data))[0].rows
    visit(f"task-{POS}")
    text = page.inner_text("main")
    assert (
        f"{len(docs):,} items, {sum(len(task.probe.questions(doc)) for doc in docs):,} prompts"
        in text
    )
    assert task.probe.templates["question"] in text
    assert any(doc["sentence"] in text for doc in load_task_docs(task, "starter")[0].rows)
    assert not any(doc["sentence"] in text for doc in docs)
    assert "Chance, 0.5" in page.inner_text("#results .chart")
    assert task.probe.get_metric("false_alarm") in page.text_content("#scores dl")


def test_a_task_with_no_starter_item_shows_its_prompt_and_no_example(site):
    text = (site / "task-metaphor_mabl_sw.html").read_text("utf-8")
    assert "The items are in Swahili." in text
    assert "{metaphor}" in text
    assert "A right answer" not in text


def test_a_repository_must_be_an_address(metaphor, tmp_path):
    with pytest.raises(MetaphorError, match="a URL such as"):
        metaphor("site", "--repository", "owner/name", "-o", tmp_path)


def test_the_front_page_has_one_ranking_and_no_score_for_a_model_that_lacks_a_task(visit, page):
    visit("index")
    assert page.locator("table").count() == 1
    assert CAVEAT in page.inner_text("#benchmark")
    rows = read_rows(page, "benchmark")
    assert [get_first_line(row[1]) for row in rows.values()][:3] == ["1", "2", ""]
    assert (list(rows)[:2], rows["close"][2]) == (["good", "guesser"], "Lacks 6 of the tasks")
    _, _, score, *abilities, shuffle_pos = rows["good"]
    assert float(score.split()[0]) == pytest.approx(sum(map(int, abilities)) / 7, abs=0.5)
    chart = page.locator("#benchmark .chart")
    dot, _ = read_axis_values(chart, ".track .dot", chart.locator(".axis"))
    assert dot == pytest.approx(float(score.split()[0]), abs=0.3)
    visit(f"task-{POS}")
    assert read_rows(page, "results")["good"][2].startswith(shuffle_pos[:5])


def test_models_are_ranked_and_compared_with_the_best_baseline(visit, page):
    visit(f"task-{POS}")
    rows = read_rows(page, "results")
    assert {
        name: (get_first_line(row[1]), get_first_line(row[3])) for name, row in rows.items()
    } == {
        "good": ("=1", "Better"),
        "close": ("=1", "Better"),
        "guesser": ("3", "No clear difference"),
        "mumbler": ("4", "Worse"),
        "tagger": ("", "Better"),
        "thrifty": ("", "Better"),
        "Always yes": ("", ""),
    }
    assert "2026-03-04; plain prompt, 2 shots, greedy, 8 tokens" in rows["close"][0]
    assert "100% unparsed" in rows["mumbler"][2]
    assert page.inner_text("#results .verdict").endswith(
        "mumbler is worse than the best baseline. "
        "On pairs held out from training, tagger and thrifty beat the best baseline."
    )
    visit("task-metaphor_crossed")
    assert page.inner_text(".verdict") == "No model is ranked here yet."
    visit("model-old")
    assert read_rows(page, "scores-0")["Shuffle: pos"][1].startswith("1.000")
    assert not page.locator("#ranks, #reproduce pre").count()


def test_a_reference_has_no_rank_and_its_caveat_is_on_its_rows_and_page(visit, page):
    for name in ("index", "entries", f"task-{CROSSED}"):
        visit(name)
        assert (
            "Its family wrote the <b>items</b>"
            in page.locator("tr", has_text=PANEL).first.inner_text()
        )
    _, rank, score, verdict = read_rows(page, "results")[PANEL]
    assert (rank, get_first_line(verdict)) == ("", "Better")
    assert "reference, on a sample" in score
    page.locator("#results").get_by_role("link", name=PANEL).click()
    assert "has no rank" in page.inner_text(".lede")
    assert (page.inner_text("p.mark"), page.inner_text("#note")) == (
        "Its family wrote the <b>items</b>",
        "A note.",
    )
    assert CAVEAT in page.inner_text("#ranks")
