"""Opening a page in a browser, and noting whatever it should not do."""

import contextlib
import io
import os
import shutil

import pypdf
import pytest

# Without these, Chromium calls home at every start.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Whether the element that has the focus is on the screen, with nothing over it.
FOCUS_IS_IN_VIEW = """(() => {
  const box = document.activeElement.getClientRects()[0];
  const onTop = document.elementFromPoint(box.left + Math.min(box.width / 2, 8), box.top + Math.min(box.height / 2, 8));
  return document.activeElement.contains(onTop);
})()"""
LIST_IS_DRAWN = "#viewer[open]:not([aria-busy])"


def find_browser(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
    return path


def assert_summary_fills_first_page(pdf):
    first, second = ("".join(page.extract_text().split()) for page in pypdf.PdfReader(io.BytesIO(pdf)).pages)
    assert "Theproblemsthathurtmost" in first
    assert "Thispageholdsthetext" in first
    assert "Allproblems" in second
    assert "Allproblems" not in first


@contextlib.contextmanager
def opened(browser, path, **options):
    """Fails if the page logs anything, throws, shows an alert or asks for anything but itself."""
    with browser.new_context(offline=True, **options) as context:
        page, faults = context.new_page(), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: faults.append(str(what)))
        page.on(
            "request", lambda request: request.url.startswith((path.as_uri(), "blob:")) or faults.append(request.url)
        )
        page.goto(path.as_uri())
        yield page
        assert faults == []
