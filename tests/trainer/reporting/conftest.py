import json

import pytest

from tests.synthetic import synthetic_reviews
from tests.trainer.reporting.browser import CHROMIUM_FLAGS, find_browser
from tests.trainer.reporting.reports import (
    MARKUP,
    ODD_ASPECTS,
    ODD_ITEMS,
    UNSTRIPPED_MARKUP,
    make_report,
    worded_reviews,
    write_dataset,
)
from tests.trainer.reporting.shop import run_shop


@pytest.fixture(scope="session")
def odd_dataset(preprocess, tmp_path_factory):
    """Synthetic hotels on a half-star scale, with markup and formulas wherever a user's text can go."""
    rows = synthetic_reviews(1_200, seed=1, trips=True).to_pylist()
    names = dict(zip(sorted({row["item_id"] for row in rows}), ODD_ITEMS, strict=False))
    for number, row in enumerate(rows):
        row["item_id"] = "Seldom Seen" if number < 2 else names.get(row["item_id"], row["item_id"])
        row["user_id"] += MARKUP
        row["trip"] = f"={row['trip']}{MARKUP}"
        row["rating"] -= 0.5 * (number % 3 == 0)
        # Without the numbers, the same markup would make copies of many reviews.
        row["text"] = row["text"].replace(" the ", f" {number} {UNSTRIPPED_MARKUP} {number} the ")
    seeds = tmp_path_factory.mktemp("seeds") / "seeds.toml"
    seed_words = [
        ["room", "bed", "bathroom", "shower"],
        ["staff", "service", "concierge"],
        ["price", "cost"],
        ["wifi"],
        ["zeppelin"],
    ]
    aspects = zip([*ODD_ASPECTS, "value", "wifi", "unheard of"], seed_words, strict=True)
    seeds.write_text("[aspects]\n" + "".join(f"{json.dumps(name)} = {json.dumps(words)}\n" for name, words in aspects))
    return preprocess(rows, "--aspects", seeds, "--keep", "trip")


@pytest.fixture(scope="session")
def palate_report(odd_dataset, tmp_path_factory):
    return make_report(odd_dataset, tmp_path_factory.mktemp("palate"), "palate", epochs=1)


@pytest.fixture(scope="session")
def huan_report(odd_dataset, tmp_path_factory):
    return make_report(odd_dataset, tmp_path_factory.mktemp("huan"), "huan")


@pytest.fixture(scope="session")
def small_dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("small"), worded_reviews())


@pytest.fixture(scope="session")
def problem_report(tmp_path_factory):
    return run_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = find_browser("chromium", "chromium-browser", "google-chrome")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS) as chromium,
    ):
        yield chromium
