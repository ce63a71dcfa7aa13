"""The page's main paths in Firefox. Playwright drives only its own build of that, so Marionette does it here."""

import base64
import gc

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.trainer.reporting.browser import (
    FOCUS_IS_IN_VIEW,
    LIST_IS_DRAWN,
    assert_summary_fills_first_page,
    find_browser,
)
from tests.trainer.reporting.reports import UNSTRIPPED_MARKUP
from trainer.opinions.problem_file import parse_problems

# With these, Firefox looks up no host, and has no service to call.
OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


class Firefox:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def wait_for(self, condition):
        return Wait(self.driver, timeout=30, interval=0.05).until(lambda _: condition())

    def find(self, selector):
        return self.wait_for(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector))[0]

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def open_list(self, selector):
        self.find(selector).click()
        self.find(LIST_IS_DRAWN)

    def press(self, *keys):
        """Together."""
        actions = self.driver.actions.sequence("key", "keyboard")
        for key in keys:
            actions.key_down(key)
        for key in reversed(keys):
            actions.key_up(key)
        actions.perform()

    def download(self, selector, name):
        self.find(selector).click()
        path = self.downloads / name
        return self.wait_for(lambda: path.exists() and path.read_bytes())

    def printed(self):
        pdf = self.driver._send_message("WebDriver:Print", {"pageRanges": ["1-2"]}, key="value")
        return base64.b64decode(pdf)


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    saving["browser.download.alwaysOpenPanel"] = False  # It would take the focus from the page.
    driver = Marionette(
        bin=find_browser("firefox-esr", "firefox"),
        port=0,
        headless=True,
        prefs=OFFLINE | saving,
        gecko_log=str(folder / "gecko.log"),
        workspace=str(folder),
    )
    driver.start_session()
    yield Firefox(driver, folder)
    driver.quit(in_app=False, clean=True)
    driver.instance = None  # Its finalisers fail if they are left until Python exits.
    gc.collect()


@pytest.fixture
def firefox(started, problem_report):
    started.driver.set_window_rect(width=1100, height=450)
    started.driver.navigate("about:blank")
    started.driver.navigate(problem_report.path.as_uri())
    started.wait_for(lambda: started.evaluate("document.hasFocus()"))
    return started


def test_a_count_opens_its_reviews_which_are_searched_and_saved_and_back_returns(firefox, problem_report):
    firefox.open_list(".found a")
    assert firefox.find("#review-count").text == f"{problem_report.findings[0]['found']} reviews"
    clause = firefox.find("#review-list mark").text
    firefox.find("#review-list [value=wrong]").click()
    problems = parse_problems(firefox.download("#viewer .corrections button", "problems.toml"), "")
    assert [text for problem in problems for text in problem.counter_examples] == [clause]

    firefox.find("#clear-filters").click()
    firefox.find("#search").send_keys("zoe")
    firefox.wait_for(lambda: firefox.find("#review-count").text == "12 found in 600 reviews")
    assert UNSTRIPPED_MARKUP in firefox.find("#review-list").text
    assert firefox.download("#download-reviews", "reviews.csv").count(b"\"'=SUM(") == 12
    firefox.evaluate("history.back()")
    firefox.find("#viewer:not([open])")


def test_the_keyboard_opens_a_list_and_no_heading_covers_the_focus(firefox):
    firefox.find(".found a").send_keys(Keys.ENTER)
    firefox.find(LIST_IS_DRAWN)
    firefox.press(Keys.ESCAPE)
    firefox.wait_for(lambda: firefox.evaluate("document.activeElement.matches('.found a') && !location.hash"))
    firefox.evaluate("[...document.querySelectorAll('#problem-table-0 tbody a')].at(-1).focus()")
    for step in range(35):
        firefox.press(Keys.SHIFT, Keys.TAB)
        assert firefox.evaluate(FOCUS_IS_IN_VIEW), step


def test_at_a_phones_width_nothing_overflows_and_close_stays_in_view(firefox):
    firefox.driver.set_window_rect(width=360, height=800)
    width = firefox.evaluate("document.documentElement.clientWidth")
    assert firefox.evaluate("document.documentElement.scrollWidth") == width <= 500  # A window can be no narrower.
    firefox.open_list(".found a")
    firefox.find("#more-reviews").click()
    assert 0 <= firefox.evaluate("document.getElementById('close-viewer').getBoundingClientRect().top") < 60


def test_the_summary_prints_as_one_page(firefox):
    assert_summary_fills_first_page(firefox.printed())
