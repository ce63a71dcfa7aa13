"""The page in Chromium. test_firefox.py repeats the main paths."""

import csv
import io
import re
from pathlib import Path

import pytest

from tests.trainer.reporting.browser import FOCUS_IS_IN_VIEW, LIST_IS_DRAWN, assert_summary_fills_first_page, opened
from tests.trainer.reporting.reports import (
    MARKUP,
    ODD_ASPECTS,
    ODD_ITEMS,
    UNSTRIPPED_MARKUP,
    make_report,
    worded_reviews,
    write_dataset,
)
from tests.trainer.reporting.shop import ITEMS, LONE_ITEM, run_shop, shop_reviews
from trainer.opinions.problem_file import parse_problems
from trainer.reporting.analysis import held_reviews
from trainer.reporting.rendering import archive

PHONE = {"width": 360, "height": 700}
ITEM_TABLE = "#problem-table-0"


@pytest.fixture
def page(browser, problem_report):
    with opened(browser, problem_report.path) as page:
        yield page


def open_list(page, selector):
    page.locator(selector).first.click()
    page.wait_for_selector(LIST_IS_DRAWN)


def count(page):
    return page.inner_text("#review-count")


def names(page, table=ITEM_TABLE):
    return page.locator(f"{table} tbody th").all_text_contents()


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path().read_bytes()


def sheet(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def search(page, words):
    page.fill("#search", words)
    page.wait_for_selector("#review-count:has-text('found in')")


def test_every_link_lists_as_many_reviews_as_its_figure_says(page):
    open_list(page, f"{ITEM_TABLE} tbody th a")
    links = page.evaluate(
        """[...document.querySelectorAll('a[href^="#reviews"][href*="of="]')].map((link) => {
          const address = link.getAttribute("href");
          const filter = filterAt(address);
          const { total, listed } = selectReviews(filter);
          return { address, text: link.textContent, of: filter.of, total, listed: listed.length };
        })"""
    )
    assert {key for link in links for key in re.findall(r"[?&](\w+)=", link["address"])} >= {
        *("problem", "topic", "tone", "set", "in0", "in1", "from", "to", "read", "search")
    }
    for link in links:
        assert link["total"] == link["of"], link
        assert 0 < link["listed"] <= link["of"] if "search=" in link["address"] else link["listed"] == link["of"], link
        if shown := re.search(r"^(\d+)$|\((\d+)\)$|(\d+) reviews?$", link["text"]):
            assert int(shown[shown.lastindex]) == link["of"], link


def test_a_count_opens_its_reviews_and_back_returns(page, problem_report):
    worst, link = problem_report.findings[0], f"#problem-{problem_report.data['leadingProblems'][0]} td a"
    page.locator(link).first.scroll_into_view_if_needed()
    height = page.evaluate("scrollY")
    page.locator(link).first.dblclick()
    page.wait_for_selector(LIST_IS_DRAWN)
    assert (page.inner_text("#viewer-title"), count(page)) == (worst["problem"], f"{worst['found']} reviews")
    assert page.locator("#review-list li").count() == page.locator("#review-list li:has(mark)").count() == 30

    page.locator("#review-list .facts a").first.click()
    page.go_back()
    assert count(page) == f"{worst['found']} reviews"
    page.go_back()
    page.wait_for_selector("#viewer", state="hidden")
    assert page.evaluate("scrollY") == height > 0

    page.go_forward()
    page.wait_for_selector(LIST_IS_DRAWN)
    page.locator("#review-list .facts a").first.click()
    page.click("#close-viewer")
    page.wait_for_url(problem_report.path.as_uri())


def test_filters_narrow_the_list_and_the_download_is_what_it_shows(page):
    open_list(page, ".scope a")
    page.select_option("[name=in0]", label=ODD_ITEMS[0])
    page.select_option("[name=in1]", label=f"=web{MARKUP}")
    page.select_option("[name=from]", label="March 2024")
    page.select_option("#order", "oldest")
    wanted = [row for row in shop_reviews() if (row["item_id"], row["channel"]) == (ODD_ITEMS[0], f"=web{MARKUP}")]
    wanted = sorted((not row["text"], f"{row['date']:%F}") for row in wanted if row["date"].month >= 3)
    rows = sheet(downloaded(page, "#download-reviews"))
    assert count(page) == f"{len(wanted)} reviews"
    assert [row["date"] for row in rows] == [day for _, day in wanted]
    assert {(row["item_id"], row["channel"]) for row in rows} == {(f"'{ODD_ITEMS[0]}", f"'=web{MARKUP}")}


def test_a_search_ignores_case_and_accents_and_text_stays_text(page):
    open_list(page, ".scope a")
    search(page, 'ZOE "on a"')
    assert count(page) == "12 found in 600 reviews"
    assert page.locator("#review-list li").first.locator("u").all_text_contents() == ["Zoë", "on a"]
    assert UNSTRIPPED_MARKUP in page.inner_text("#review-list")
    assert page.locator("img").count() == 0
    assert all(row["text"].startswith("'=SUM(") for row in sheet(downloaded(page, "#download-reviews")))


def test_a_long_review_unfolds(page):
    open_list(page, ".scope a")
    page.evaluate("replaceFilter({ search: 'tuesday 59 ordered' })")
    assert "Tuesday 30 ordered" in page.inner_text("#review-list")  # What was searched for is never folded away.
    page.evaluate("replaceFilter({ in0: shown.selection.listed[0].groups[0] })")
    while page.is_visible("#more-reviews"):
        page.click("#more-reviews")
    assert "Tuesday 30 ordered" not in page.inner_text("#review-list")
    page.click(".unfold")
    assert " ".join(f"Tuesday {day} ordered yesterday." for day in range(60)) in page.inner_text("#review-list")


def test_a_group_has_its_own_problems_and_trend(page, problem_report):
    open_list(page, "#problem-table-1 tbody th a:has(:text-is('app'))")
    found = [
        row for row in problem_report.sheet("problems-by-group") if (row["column"], row["value"]) == ("channel", "app")
    ]
    ranked = page.locator("#profile ol").first.locator("li").all_text_contents()
    assert sorted(line.rpartition(" ")[0] for line in ranked) == sorted(row["problem"] + row["found"] for row in found)
    tip = page.locator("#profile .columns a").first.get_attribute("data-tip")
    page.locator("#profile .columns a").first.click()
    assert count(page).split()[0] == re.search(r"(\d+) of", tip)[1]


def test_corrections_are_saved_as_a_problems_file_that_keeps_the_examples(page, problem_report):
    before = parse_problems(Path(problem_report.model, "problems.toml").read_bytes(), "")
    open_list(page, ".found a")
    problem = next(problem for problem in before if problem.name == page.inner_text("#viewer-title"))
    while page.is_visible("#more-reviews"):
        page.click("#more-reviews")
    clauses = page.locator("#review-list li mark:first-of-type").all_text_contents()
    wrong = clauses.index(problem.examples[0])
    right, undone = [at for at, clause in enumerate(clauses) if clause not in problem.examples][:2]
    for at, feedback in ((wrong, "right"), (wrong, "wrong"), (right, "right"), (undone, "wrong"), (undone, "wrong")):
        page.locator("#review-list li").nth(at).locator(f"[value={feedback}]").click()
    page.click("#rename")
    page.fill("#new-name", new_name := f'Ours "\\ {MARKUP}')
    page.keyboard.press("Enter")
    assert page.text_content(".what h3") == new_name
    assert page.inner_text("#viewer .corrections b") == "3 corrections."

    after = parse_problems(downloaded(page, "#viewer .corrections button"), "")
    corrected = after.pop(before.index(problem))
    assert after == [other for other in before if other != problem]
    assert corrected.name == new_name
    assert corrected.examples == (*problem.examples[1:], clauses[right])
    assert corrected.counter_examples == (problem.examples[0],)


def test_a_rerun_counts_by_the_corrections_that_the_page_saved(browser, tmp_path):
    """Two reviews are marked wrong and a third right, and the problem is renamed."""
    first_run, new_name = run_shop(tmp_path), 'Our "worst" fault'
    before, old_names = first_run.findings[0], {row["problem"] for row in first_run.sheet("problems")}
    with opened(browser, first_run.path) as page:
        open_list(page, ".found a")
        clauses = page.locator("#review-list li mark:first-of-type").all_text_contents()
        first_wrong, second_wrong, right = list(dict.fromkeys(clauses))[:3]
        for clause, choice in ((first_wrong, "wrong"), (second_wrong, "wrong"), (right, "right")):
            page.locator("#review-list li").nth(clauses.index(clause)).locator(f"[value={choice}]").click()
        page.click("#rename")
        page.fill("#new-name", new_name)
        page.keyboard.press("Enter")
        Path(first_run.model, "problems.toml").write_bytes(downloaded(page, "#viewer .corrections button"))

    rerun = run_shop(tmp_path)
    counts = {row["problem"]: int(row["found"]) for row in rerun.sheet("problems")}
    assert counts.keys() == old_names - {before["problem"]} | {new_name}
    assert before["found"] / 2 < counts[new_name] < before["found"]
    with opened(browser, rerun.path) as corrected:
        open_list(corrected, f".what h3 a:has-text('{new_name}')")
        while corrected.is_visible("#more-reviews"):
            corrected.click("#more-reviews")
        counted = set(corrected.locator("#review-list mark").all_text_contents())
    assert counted & {first_wrong, second_wrong, right} == {right}


def test_a_page_with_no_room_for_all_says_what_it_holds(browser, problem_report, tmp_path, monkeypatch):
    monkeypatch.setattr(held_reviews, "MOST_TEXTS", 200)
    monkeypatch.setattr(archive, "MOST_COUNTED", 400)
    report, found = problem_report.again(tmp_path / "full.html"), problem_report.findings[0]["found"]
    assert "holds the text of 200 reviews, a sample of the 590" in report.summary.replace(" ,", ",")
    with opened(browser, report.path) as page:
        open_list(page, ".found a")
        drawn = int(re.fullmatch(rf"(\d+) of {found} reviews, drawn at random", count(page))[1])
        assert 10 < drawn == len(sheet(downloaded(page, "#download-reviews"))) < found
        search(page, "e")
        assert re.fullmatch(rf"\d+ found in a sample: \d+ of {found} reviews", count(page))
        page.select_option("[name=rating]", "1")
        assert "of about" in count(page)


def test_a_redacted_page_still_gives_an_items_problems(browser, problem_report, tmp_path):
    with opened(browser, problem_report.again(tmp_path / "redacted.html", redact=True).path) as page:
        open_list(page, f"{ITEM_TABLE} tbody th a")
        assert page.locator("#profile li").count() > 3
        assert page.locator("#profile a, #review-list").count() == 0


def test_a_tables_search_ignores_case_accents_and_word_order(page):
    page.fill(f"{ITEM_TABLE} input", "zoe CAFE")
    assert names(page) == [ODD_ITEMS[2]]
    page.fill(f"{ITEM_TABLE} input", "(.*")
    assert page.inner_text(f"{ITEM_TABLE} .count") == "No item matches."
    page.fill(f"{ITEM_TABLE} input", "")
    first_rows = len(names(page))
    page.click(f"{ITEM_TABLE} .more")
    assert sorted(names(page)) == sorted([*ITEMS, LONE_ITEM])
    assert page.evaluate("document.activeElement.textContent") == names(page)[first_rows]


def test_sorting_by_rating_puts_a_lone_review_last_and_the_download_follows(page):
    for is_descending in (False, True):
        page.click(f"{ITEM_TABLE} [data-sort=mean]")
        page.click(f"{ITEM_TABLE} .more")
        *rows, lone = sheet(downloaded(page, f"{ITEM_TABLE} .download"))
        means = [float(row["mean_rating"]) for row in rows]
        assert means == sorted(means, reverse=is_descending)
        assert (lone["item_id"], lone["mean_rating"]) == (LONE_ITEM, "1")
        assert [row["item_id"].replace("'", "") for row in (*rows, lone)] == names(page)


@pytest.mark.parametrize(("table", "name"), [(0, "items.csv"), (1, "groups.csv")])
def test_the_download_by_topic_has_the_lines_of_the_csv_beside_the_page(table, name, page, problem_report):
    page.click("#topic-tables summary")
    lines = downloaded(page, f"#table-{table} .download").splitlines()
    assert sorted(lines) == sorted(problem_report.beside(name).read_bytes().splitlines())


def test_a_chart_gives_its_figures_on_hover_as_its_table_does(page):
    page.locator("#problem-trends .target").first.hover()
    period, share, number = re.fullmatch(r"(.*): (.*), (\d+) of \d+ reviews", page.inner_text("#tip")).groups()
    cells = page.locator("#problem-trends tbody tr").first.locator("> *").all_text_contents()
    assert (cells[0], cells[3]) == (period, share)
    open_list(page, "#problem-trends .target")
    assert count(page) == f"{number} reviews"


def test_the_keyboard_opens_a_list_and_comes_back_to_where_it_was(page):
    page.focus(".found a")
    page.keyboard.press("Enter")
    page.wait_for_selector(LIST_IS_DRAWN)
    for _ in range(15):
        page.keyboard.press("Tab")
        assert page.evaluate(f"viewer.contains(document.activeElement) && {FOCUS_IS_IN_VIEW}")
    page.keyboard.press("Escape")
    page.wait_for_selector(".found a:focus")


@pytest.mark.parametrize(("viewport", "steps"), [({"width": 1100, "height": 300}, 30), (PHONE, 10)])
def test_no_sticky_heading_covers_the_focus(viewport, steps, page):
    """The short window goes up under the headings, and the narrow one left under the first column."""
    page.set_viewport_size(viewport)
    page.click(f"{ITEM_TABLE} .more")
    page.locator(f"{ITEM_TABLE} tbody a").last.focus()
    for step in range(steps):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(FOCUS_IS_IN_VIEW), step


def test_on_a_phone_nothing_overflows_and_close_stays_in_view(browser, problem_report):
    with opened(browser, problem_report.path, viewport=PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        open_list(page, ".found a")
        page.click("#show-filters")
        assert page.is_visible("[name=topic]")
        page.click("#more-reviews")
        page.locator("#review-list li").last.scroll_into_view_if_needed()
        assert page.evaluate("byId('viewer-body').scrollWidth") == PHONE["width"]
        assert 0 <= page.locator("#close-viewer").bounding_box()["y"] < 60


def test_paper_has_the_summary_on_one_page_and_every_column_and_no_window(page):
    page.click("#topic-tables summary")
    open_list(page, ".found a")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 900})  # A4, less the margins.
    assert page.is_hidden("#viewer")
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    for table in (ITEM_TABLE, "#table-0"):
        last = page.locator(f"{table} th[scope=col]").last.bounding_box()
        assert last["x"] + last["width"] <= 688
    lengthen = "(text) => text.append(' and on'.repeat(15))"
    page.evaluate(f"document.querySelectorAll('header q, header bdi').forEach({lengthen})")
    assert_summary_fills_first_page(page.pdf(format="Letter", page_ranges="1-2"))  # It is shorter than A4.


def test_without_scripts_the_summary_is_the_same(browser, page, problem_report):
    with opened(browser, problem_report.path, java_script_enabled=False) as plain:
        assert plain.inner_text("header") == page.inner_text("header")
        assert "need scripts" in plain.inner_text("#where")


def test_attention_figures_fit_a_phone_and_keep_names_as_text(browser, huan_report):
    with opened(browser, huan_report.path, viewport=PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        weakest = page.locator("#table-0 tbody .narrow-only a").first.bounding_box()
        assert weakest["x"] + weakest["width"] <= 360
        assert page.locator("img, script").count() == 4
        assert UNSTRIPPED_MARKUP in page.inner_text("#samples")
        assert set(ODD_ASPECTS) <= set(page.locator("#priorities th").all_text_contents())
        label = page.locator("#trend-0 [role=img]").get_attribute("aria-label")
        assert label == f"Complaints about {ODD_ASPECTS[0]} over time"


@pytest.mark.parametrize("language", ["en", "fi"])  # Nothing reads the tone of the second.
def test_an_item_with_a_name_is_found_by_name_or_id_and_downloads_with_both(language, browser, tmp_path):
    named = {"item-0": "Grand", "item-1": "Grand", "item-2": f"=Inn{MARKUP}"}
    rows = [row | {"name_of_item": named.get(row["item_id"]), "language": language} for row in worded_reviews(70)]
    report = make_report(write_dataset(tmp_path / "data", rows), tmp_path)
    with opened(browser, report.path) as page:
        assert downloaded(page, "#table-0 .download") == report.beside("items.csv").read_bytes()
        page.evaluate("document.querySelector('#table-0 input').hidden = false")  # So few rows need no search.
        page.fill("#table-0 input", "grand")
        assert names(page, "#table-0") == ["Grand (item-0)", "Grand (item-1)"]
        page.fill("#table-0 input", "item-2")
        assert names(page, "#table-0") == [named["item-2"]]
        open_list(page, "#table-0 tbody th a")
        assert page.inner_text("#profile").startswith("Item item-2.")
        assert count(page) == f"{sum(row['item_id'] == 'item-2' for row in rows)} reviews"


def test_a_title_and_each_answer_start_a_line(browser, preprocess, tmp_path):
    rows = [
        {
            "title": f"Night {night}",
            "pros": f"A lovely room {night}. Kind staff.",
            "cons": f"Bed {night} was awful.",
            "rating": 1 + night % 5,
        }
        for night in range(30)
    ]
    with opened(browser, make_report(preprocess(rows, "--aspects", "hotel"), tmp_path).path) as page:
        open_list(page, ".scope a")
        page.select_option("[name=tone]", "complaint")
        review = page.locator("#review-list .text").first
        night = review.inner_text().split()[1]
        lines = [f"Night {night}", f"pros: A lovely room {night}. Kind staff.", f"cons: Bed {night} was awful."]
        assert review.inner_text().splitlines() == lines
        assert review.locator("mark").all_text_contents() == [f"Bed {night} was awful."]
