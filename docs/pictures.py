"""Takes the manual's pictures of the report that `make demo` writes. It needs Chromium on PATH.

python docs/pictures.py out/synthetic-reviews/report.html
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parent

with sync_playwright() as playwright, playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser:
    page = browser.new_page(viewport={"width": 1240, "height": 640})
    page.goto(Path(sys.argv[1]).resolve().as_uri())
    page.locator("#summary").screenshot(path=DOCS / "report.png")
    page.locator("#summary .leading").screenshot(path=DOCS / "guide/problems.png")
    page.locator("#summary .answers").screenshot(path=DOCS / "guide/answers.png")

    page.locator("#summary .leading h3 a").first.click()
    page.wait_for_selector("#viewer[open]:not([aria-busy])")
    page.locator("#viewer").screenshot(path=DOCS / "guide/reviews.png")
    page.get_by_role("button", name="Right", exact=True).first.click()
    page.locator("#viewer").screenshot(path=DOCS / "guide/correcting.png")
