import re

import pytest

from tests.trainer.reporting.browser import opened
from tests.trainer.reporting.reports import (
    MARKUP,
    ODD_ASPECTS,
    ODD_ITEMS,
    UNSTRIPPED_MARKUP,
    make_report,
    worded_reviews,
    write_dataset,
)
from trainer.reporting.rendering.page import FIRST_ROWS


def names(page):
    return page.locator("#table-0 tbody th").all_text_contents()


@pytest.fixture
def page(browser, palate_report):
    with opened(browser, palate_report.path) as page:
        yield page


def test_search_ignores_case_accents_and_word_order(page, palate_report):
    assert len(names(page)) == FIRST_ROWS
    page.fill("#table-0 input", "zoe CAFE")
    assert names(page) == [ODD_ITEMS[2]]
    page.fill("#table-0 input", "seldom")  # It is not among the first rows, and has too few mentions for a score.
    assert (names(page), page.locator("#table-0 tbody td button").count()) == (["Seldom Seen"], 0)
    page.fill("#table-0 input", "(.*")
    assert page.inner_text("#table-0 .count") == "No item matches."
    page.fill("#table-0 input", "")
    page.click("#table-0 .more")
    assert len(names(page)) == len(palate_report.csv)
    assert page.is_hidden("#table-0 .more")
    assert page.evaluate("document.activeElement.textContent") == names(page)[FIRST_ROWS]


def test_sorting_puts_the_worst_first_and_blanks_last(page, palate_report):
    def scores():
        page.click("#table-0 .more")
        by_name = {row["item_id"].replace("'", ""): row["value_score"] for row in palate_report.csv}
        return [float(by_name[name] or "inf") for name in names(page)]

    page.locator("#table-0").get_by_role("button", name="value", exact=True).click()
    rising = scores()
    assert rising == sorted(rising)
    page.click("[aria-sort='ascending'] button")
    assert scores() == [*rising[-2::-1], float("inf")]


def test_a_cell_opens_its_complaints_and_praise_as_text_and_stays_open(page):
    page.dblclick("#table-0 thead td:not(.narrow-only) button")
    assert page.text_content("#detail-title") == f"All reviews: {ODD_ASPECTS[0]}"
    shown = page.locator("#quotes .complaints li:visible")
    assert shown.count() == 4
    page.click("#more-quotes")
    clauses = page.locator("#quotes mark").all_text_contents()
    assert shown.count() == page.locator("#quotes .complaints li").count() > 4
    assert all(any(word in clause for word in ("room", "bed", "shower")) for clause in clauses)
    assert any(UNSTRIPPED_MARKUP in clause for clause in clauses)
    assert page.locator("img").count() == 0

    shown.first.hover()
    page.mouse.down()
    page.mouse.move(2, 300)
    page.mouse.up()
    assert page.is_visible("#detail")
    page.mouse.click(2, 300)
    assert page.is_hidden("#detail")


def test_a_headline_opens_what_it_names(page, palate_report):
    for card, target in [(0, ODD_ASPECTS[0]), (1, "wifi")]:
        page.locator(".findings a").nth(card).click()
        assert page.text_content(":target bdi") == target
    page.locator(".findings a").nth(2).click()
    spot = next(own for own in palate_report.findings if own["kind"] == "weak_spot")
    assert page.text_content("#detail-title").endswith(f"{spot['item']}: {spot['aspect']}")


def test_a_chart_gives_its_figures_on_hover_as_its_table_does(page):
    page.locator("#trends .target").first.hover()
    period, share = re.fullmatch(r"(.*): (.*), \d+ of \d+ reviews", page.inner_text("#tip")).groups()
    cells = page.locator("#trends tbody tr").first.locator("> *").all_text_contents()
    assert (cells[0], cells[6]) == (period, share)


@pytest.mark.parametrize(("table", "name"), [(0, "items.csv"), (1, "groups.csv")])
def test_the_download_is_the_csv_beside_the_page(table, name, page, palate_report):
    with page.expect_download() as download:
        page.click(f"#table-{table} .download")
    assert download.value.path().read_bytes() == palate_report.beside(name).read_bytes()


def test_a_page_with_no_tone_opens_its_rows_and_downloads_its_blanks(browser, tmp_path):
    rows = [row | {"language": "fi"} for row in worded_reviews(60)]
    report = make_report(write_dataset(tmp_path / "data", rows), tmp_path)
    with opened(browser, report.path) as page:
        with page.expect_download() as download:
            page.click("#table-0 .download")
        assert download.value.path().read_bytes() == report.beside("items.csv").read_bytes()
        page.click("#table-0 thead th[scope=row] button")
        assert page.inner_text("#detail-summary").endswith(re.search(r"mean rating ([\d.]+)", report.html)[1] + ".")


def test_headings_stay_in_view_and_paper_holds_every_column_and_no_window(page):
    page.click("#table-0 .more")
    page.locator("#table-0 tbody tr").last.scroll_into_view_if_needed()
    assert page.locator("#table-0 thead").bounding_box()["y"] >= page.locator("#table-0 .scroll").bounding_box()["y"]
    page.click("#table-0 tbody th button")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 640, "height": 900})  # A4, less margins of 2 cm.
    assert page.is_hidden("#detail")
    assert page.evaluate("document.documentElement.scrollWidth") == 640
    last = page.locator("#table-0 th[scope=col]").last.bounding_box()
    assert last["x"] + last["width"] <= 640


def test_without_scripts_the_first_rows_are_the_same(browser, page, palate_report):
    with opened(browser, palate_report.path, java_script_enabled=False) as plain:
        assert plain.is_visible("#table-0 input")
        assert plain.locator(".grid").all_inner_texts() == page.locator(".grid").all_inner_texts()
        assert plain.inner_text("#table-0 .count") == page.inner_text("#table-0 .count")


def test_attention_figures_fit_a_phone_and_keep_names_as_text(browser, huan_report):
    with opened(browser, huan_report.path, viewport={"width": 360, "height": 700}) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        weakest = page.locator("#table-0 tbody .narrow-only button").first.bounding_box()
        assert weakest["x"] + weakest["width"] <= 360
        assert page.locator("img, script").count() == 2
        assert MARKUP in page.inner_text("#extremes")
        assert UNSTRIPPED_MARKUP in page.inner_text("#samples")
        assert set(ODD_ASPECTS) <= set(page.locator("#priorities th").all_text_contents())
        label = page.locator("#trend-0 [role=img]").get_attribute("aria-label")
        assert label == f"Complaints about {ODD_ASPECTS[0]} over time"


def test_an_item_with_a_name_is_found_by_name_or_id_and_downloads_with_both(browser, tmp_path):
    rows = worded_reviews(70)
    named = {"item-0": "Grand", "item-1": "Grand", "item-2": f"=Inn{MARKUP}"}
    rows = [row | {"name_of_item": named.get(row["item_id"])} for row in rows]
    report = make_report(write_dataset(tmp_path / "data", rows), tmp_path)
    with opened(browser, report.path) as page:
        with page.expect_download() as download:
            page.click("#table-0 .download")
        assert download.value.path().read_bytes() == report.beside("items.csv").read_bytes()
        page.evaluate("document.querySelector('#table-0 input').hidden = false")  # So few rows need no search.
        page.fill("#table-0 input", "grand")
        assert names(page) == ["Grand (item-0)", "Grand (item-1)"]
        page.fill("#table-0 input", "item-2")
        assert names(page) == [named["item-2"]]
        page.click("#table-0 tbody th button")
        assert page.inner_text("#detail-summary").startswith("Item item-2.")
