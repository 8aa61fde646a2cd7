import csv
import io
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from metaphor_leaderboard.report.comparisons import build_prompt_section
from metaphor_leaderboard.report.inputs import ReportOptions, build_rows
from metaphor_leaderboard.report.items import iter_exchanges
from metaphor_leaderboard.report.semantics import sample_rating_items
from metaphor_leaderboard.results import read_runs
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.signature import Pinned

HOSTILE = "=<img src=x onerror=window.ran=1> $x^ & \\input{a} | 100% "
TASKS = ["metaphor_shuffle", "metaphor_imagination_ml", "metaphor_spatial", "metaphor_figqa"]


@pytest.fixture(scope="module")
def runs(write_logged_run, create_guesser):
    return [
        write_logged_run("good", create_guesser(0.95), TASKS, limit=60),
        write_logged_run(HOSTILE, create_guesser(0.5, HOSTILE), TASKS, limit=60),
    ]


@pytest.fixture(scope="module")
def report(runs, metaphor, tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    metaphor("report", *runs, "-o", directory)
    return directory


def read_table(directory, name):
    """Without the marks that every row of the shared report has."""
    text = (
        (directory / f"{name}.csv").read_text("utf-8-sig").replace(" [starter data; 60 items]", "")
    )
    return list(csv.DictReader(io.StringIO(text)))


def test_the_tables_hold_the_runs_scores_beside_baselines(report, runs):
    live = {result.task: result.means for result in read_runs(runs[:1])}
    shuffle = {row["Model"]: row for row in read_table(report, "csv/shuffle_acc")}
    good = shuffle["good"]
    assert float(good["POS"]) == live["metaphor_shuffle_pos"]["acc"]
    assert float(good["POS low"]) < float(good["POS"]) <= float(good["POS high"])
    assert shuffle["Baseline: Always yes"]["Random"] == "1.0"
    anchors = {row["Measure"]: row for row in read_table(report, "csv/anchor_score")}
    assert {"All (ML)", "News (ML)", "Novelty above 0.3 (ML)", "Chance (ML)"} <= anchors.keys()
    assert float(anchors["All (ML)"]["Baseline: Best constant words"]) == 1
    geometry = {row["Measure"]: row for row in read_table(report, "csv/geometry")}
    assert float(geometry["Polarity accuracy"]["Baseline: One constant sentence"]) == 0.5
    assert "Plane distance, SD" in geometry
    assert {path.stem for path in (report / "figures").iterdir()} == {
        "geometry",
        "imagination_ml",
        "models",
        "shuffle",
    }


def test_a_perturbation_is_compared_on_the_items_it_shares(report, runs):
    results = {result.task: result for result in read_runs(runs[:1])}
    before, after = (
        {doc["id"]: row["acc"] for doc, row in zip(element.docs, element.scores, strict=True)}
        for element in (results["metaphor_shuffle_original"], results["metaphor_shuffle_end"])
    )
    shared = before.keys() & after.keys()
    (row,) = [
        row
        for row in read_table(report, "csv/shuffle_changes")
        if (row["Model"], row["Task"]) == ("good", "End")
    ]
    assert int(row["Items"]) == len(shared) < len(before)
    assert float(row["Difference"]) == pytest.approx(
        sum(after[key] - before[key] for key in shared) / len(shared)
    )


def test_the_better_model_wins_its_paired_test(report):
    rows = [
        row
        for row in read_table(report, "csv/comparisons")
        if row["Measure"] == "Shuffle, Balanced accuracy"
    ]
    assert (rows[0]["First"], len(rows)) == ("good", 3)
    assert float(rows[0]["Difference low"]) > 0
    assert float(rows[0]["Holm p"]) < 0.001


def test_baselines_do_not_enlarge_the_family_of_models(report):
    first, *others = [
        r
        for r in read_table(report, "csv/comparisons")
        if r["Measure"] == "Shuffle, Balanced accuracy"
    ]
    assert first["Raw p"] == first["Holm p"]
    assert all(row["Second"].startswith("Baseline") for row in others)


def test_other_signatures_get_their_own_rows(write_logged_run, create_guesser, metaphor, tmp_path):
    runs = [
        write_logged_run("m", create_guesser(skill), ["metaphor_figqa"], **options)
        for skill, options in ((0, {}), (1, {}), (0, {"prompt": 2}), (1, {"limit": 4}))
    ]
    metaphor("report", *runs, "--by", "answer", "-o", tmp_path)
    always_a = [
        row for row in read_table(tmp_path, "csv/figqa_by_answer") if "wording 2" in row["Model"]
    ]
    assert {row["Answer"]: row["acc"] for row in always_a} == {"A": "1.0", "B": "0.0"}
    assert {
        row["Model"]: row["Fig-QA, Accuracy"] for row in read_table(tmp_path, "csv/overview")
    } == {
        "m [starter data; default wording]": "1.0",
        "m [starter data; wording 2]": "0.5",
        "m [starter data; 4 items; default wording]": "1.0",
        "Baseline: Always A [starter data]": "0.5",
    }
    compared = read_table(tmp_path, "csv/comparisons")
    assert [row["Items"] for row in compared if not row["Second"].startswith("Baseline")] == ["4"]
    assert [row["Range"] for row in read_table(tmp_path, "csv/wordings")] == ["0.5"]
    for name in ("report.html", "tables.md", "tables.tex"):
        text = (tmp_path / name).read_text("utf-8")
        assert "under 3 signatures" in text
        assert "more than once" in text


def test_a_users_wordings_join_the_spread(write_logged_run, tmp_path):
    runs = [write_logged_run("m", "Yes", ["metaphor_shuffle_end"], limit=4)]
    for count, reply in enumerate(["No", "Hm"], start=1):
        (path := tmp_path / "mine.txt").write_text(f"{count}: {{sentence}} Figurative?")
        runs.append(write_logged_run("m", reply, ["metaphor_shuffle_end"], limit=4, prompt=path))
        path.unlink()
        models = build_rows(read_runs(runs), ReportOptions()).models
        (row,) = build_prompt_section(models).tables[0].rows
        scores = {key[8:]: row[key].value for key in row if key.startswith("Wording ")}
        assert [name[:3] for name in scores] == ["4", *["own"] * count]
    assert sorted(scores.values()) == [0, 0.5, 0.5]
    assert next(iter_exchanges(*read_runs(runs[-1:]))).item["Prompt"].startswith("2: ")


def test_no_row_joins_runs_that_differ(write_logged_run):
    first, second = read_runs(
        [write_logged_run("m", "Yes", ["metaphor_word_end", "metaphor_word_pos"])]
    )
    sampled = {**first.settings, "decoding": {"do_sample": True, "temperature": 0.7}}
    for results, labels in (
        ([first, second], ["m [starter data]"]),
        ([replace(first, scores=[]), first], ["m [starter data]"]),
        (
            [first, replace(second, signature=replace(second.signature, data=Pinned("munch")))],
            ["m [starter data]", "m"],
        ),
        (
            [first, replace(second, model={"model_revision": "step9"})],
            ["m [starter data]", "m [starter data; step9]"],
        ),
        (
            [first, replace(first, settings=sampled)],
            [
                "m [starter data; greedy, 256 tokens]",
                "m [starter data; sampled at temperature 0.7, default tokens]",
            ],
        ),
    ):
        assert list(build_rows(results, ReportOptions()).models) == labels


def test_the_rating_sheet_is_blind_and_reads_back(report, runs, metaphor, tmp_path):
    sheet = read_table(report, "rating_sheet")
    assert (len(sheet), list(sheet[0])) == (100, ["key", "metaphor", "interpretation", "rating"])
    (spatial_run,) = [result for result in read_runs(runs[:1]) if result.task == "metaphor_spatial"]
    scores = {True: [1] + [2] * 24, False: [0] * 11 + [1] * 7 + [2] * 7}
    lines = [
        f"{key};{scores[item.is_near].pop()}"
        for key, item in sample_rating_items({"m": {spatial_run.task: spatial_run}}).items()
    ]
    filled = tmp_path / "filled.csv"
    filled.write_bytes("\r\n".join(["My ratings", "", "Key;Rating", *lines]).encode("utf-16"))
    metaphor("report", *runs, "--ratings", filled, "--no-embeddings", "-o", tmp_path / "rated")
    unrated, rated = read_table(tmp_path / "rated", "csv/ratings")
    assert (rated["Near the plane"], rated["Far from it"]) == ("0, 1, 24", "11, 7, 7")
    assert (float(rated["Δ"]), unrated["Not rated"]) == (pytest.approx(1.12), "50")
    for line, message in (
        (f"{sheet[0]['key']},3", "line 2: `rating`"),
        ("v1-0,1", "line 2: `key` is"),
    ):
        filled.write_text(f"key,rating\n{line}\n")
        with pytest.raises(MetaphorError, match=message):
            metaphor("report", *runs, "--ratings", filled, "--no-embeddings", "-o", tmp_path / "x")


def test_each_table_has_its_own_latex_which_compiles(report, compile_latex):
    files = sorted((report / "latex").iterdir())
    assert [file.stem for file in files] == sorted(file.stem for file in (report / "csv").iterdir())
    texts = [file.read_text("utf-8") for file in files]
    for file, text in zip(files, texts, strict=True):
        assert rf"\label{{tab:{file.stem}}}" in text
        assert text in (report / "tables.tex").read_text("utf-8")
    assert compile_latex("\\clearpage".join(texts)) == []


def test_the_questions_on_meaning_and_on_words_are_answered(report):
    polarity = {row["Model"]: row for row in read_table(report, "csv/polarity_tests")}
    assert float(polarity["good"]["Holm p"]) < 0.01
    text = (report / "tables.md").read_text("utf-8")
    assert text.startswith("## Overview")
    assert text.count("**Its interpretations lean to the intended meaning.**") == 1
    assert [row["Direction"] for row in read_table(report, "csv/anchor_tests")] == ["ML", "ML"]


def test_the_items_agree_with_the_scores(report, runs):
    rows = [row for row in read_table(report, "items") if row["Model"] == "good"]
    for result in read_runs(runs[:1]):
        metric = "acc" if "acc" in result.means else result.probe.ranked_by
        firsts = [row for row in rows if (row["Task"], row["Question"]) == (result.task, "1")]
        assert [row["Outcome"] == "right" for row in firsts] == [s[metric] for s in result.scores]
        assert [row["Reply"] for row in firsts] == [replies[0] for replies in result.replies]
    assert not any(row["Model"].startswith("=") for row in read_table(report, "items"))


def test_the_page_stands_alone_in_a_browser(report, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((report / "report.html").as_uri())
    assert [url for url in page.requested if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].map((each) => each.naturalWidth > 0)") == [True] * 4
    assert page.evaluate("window.ran") is None
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert HOSTILE.strip() in page.locator("#overview").inner_text()
    assert "<img src=x" in page.locator("#examples td:nth-child(6)").last.inner_text()
    links = page.evaluate("[...document.links].map((each) => each.getAttribute('href'))")
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map((each) => '#' + each.id)")
    assert len(ids) == len(set(ids))
    assert [
        element for element in links if element not in ids and not (report / element).is_file()
    ] == []
    written = {f"{element.parent.name}/{element.name}" for element in report.glob("*/*")}
    assert written - set(links) == {"csv/warnings.csv", "latex/warnings.tex"}


def test_a_table_link_opens_its_collapsed_table_every_time(report, page):
    page.goto((report / "report.html").as_uri())
    for _ in range(2):
        assert not page.locator("#comparisons table").is_visible()
        page.locator("a[href='#comparisons']").first.click()
        assert page.locator("#comparisons table").is_visible()
        page.locator("#comparisons summary").press("Enter")


def test_on_a_phone_every_cell_is_in_view(report, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((report / "report.html").as_uri())
    right_edges = page.evaluate("""() => {
        for (const details of document.querySelectorAll("details")) details.open = true;
        return [...document.querySelectorAll("td")].map((td) => td.getBoundingClientRect().right);
    }""")
    assert max(right_edges) <= 390
    assert page.locator("#comparisons td[data-label='Holm p']").first.is_visible()


def test_the_report_opens_with_a_table_and_a_figure_to_paste(report, compile_latex, tmp_path):
    header = read_table(report, "csv/overview")[0].keys()
    assert {"Shuffle, Balanced accuracy", "Fig-QA, Accuracy"} <= header
    assert "Detectable" not in (report / "tables.md").read_text("utf-8")
    assert "(figures/models.png)" in (report / "summary.md").read_text("utf-8")
    (tmp_path / "figures").symlink_to(report / "figures")
    assert compile_latex((report / "summary.tex").read_text("utf-8")) == []


def test_paging_at_the_foot_of_the_items_survives_back(report, page):
    page.goto((report / "items.html").as_uri())
    page.get_by_label("Task").select_option("metaphor_figqa")
    for _ in range(2):
        page.get_by_role("button", name="Next").last.click()
    assert page.get_by_role("status").inner_text() == "101 to 120 of 120"
    page.get_by_role("link", name="The report").click()
    for expected in ("101 to 120 of 120", "51 to 100 of 120"):
        page.go_back()
        expect(page.get_by_role("status")).to_have_text(expected)


def test_the_page_of_items_filters_by_keyboard_on_a_phone(report, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((report / "items.html").as_uri())
    count, rows = page.get_by_role("status"), read_table(report, "items")
    assert count.inner_text() == f"1 to 50 of {len(rows):,}"
    page.get_by_role("button", name="Next").first.press("Enter")
    assert count.inner_text() == f"51 to 100 of {len(rows):,}"
    page.get_by_label("Search").press_sequentially("ONERROR")
    assert count.inner_text() == "1 to 50 of 60"
    assert "<img src=x" in page.locator("#items td:nth-child(4)").first.inner_text()
    assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 390]
    page.get_by_label("Search").fill("")
    for key in ("Tab", "Tab", "End"):
        page.keyboard.press(key)
    page.reload()
    assert count.inner_text() == f"1 to 50 of {len(read_table(report, 'differences')):,}"
    first, second = page.locator("#items td:nth-child(5)").all_inner_texts()[:2]
    assert first != second
    page.get_by_label("Search").fill("no such text")
    assert count.inner_text() == "Nothing matches."
