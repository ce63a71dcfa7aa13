"""The report's size and opening time on the beers, and on ten times their reviews. It needs Chromium on PATH.

The tenfold set repeats the prepared reviews under new ids, as new users and items, and is too large for the page to
hold. The model is `majority`, with no sentence encoder: neither changes much that takes room in the page.
"""

import argparse
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import pyarrow.compute as pc
from playwright.sync_api import Browser, sync_playwright

from benchmarks.corpora import add_corpora_flag, preprocess
from schemas import tables
from schemas.dataset import Dataset
from schemas.folder import DATASET
from schemas.output import claim
from tests.trainer.reporting.browser import CHROMIUM_FLAGS, LIST_IS_DRAWN

COPIES, OPENINGS = 10, 3
RUNS = {"beers": None, "tenfold": ("item_id",)}


def write_tenfold(data: str, output: Path, also_rename: tuple[str, ...]) -> str:
    """Write a dataset with ten copies of each review, under new ids, and return its path."""
    source = Dataset(data)
    with claim(str(output), DATASET, overwrite=True) as target:
        files = [target.add_bytes(name, source.read_bytes(name)) for name in source.artefacts]
        for split, copy in ((split, copy) for split in tables.SPLITS for copy in range(COPIES)):
            for number, shard in enumerate(source.reviews(split)):
                for name in ("review_id", "user_id", *also_rename):
                    ids = pc.binary_join_element_wise(shard[name], str(copy), "-")
                    shard = shard.set_column(shard.column_names.index(name), name, ids)
                files.append(target.add_shard(f"reviews/split={split}", f"{copy}-{number:04}", shard))
        details = {key: source.manifest[key] for key in (*Dataset.MANIFEST_KEYS, "reject_reasons")}
        target.commit(files, details | {"counts": {key: COPIES * n for key, n in source.manifest["counts"].items()}})
    return str(output)


def run(module: str, **flags: object) -> float:
    """Run a module with these flags, and return its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def write_page(data: str, model: str | None, page: Path) -> None:
    if not model:
        run("trainer.train", data=data, output=(model := f"{page}.model"), model="majority", embedding="none")
    print(f"{page.stem}: {run('trainer.report', data=data, model=model, output=page):.0f} CPU seconds to write")


def seconds_to_open(browser: Browser, path: Path) -> list[float]:
    """Time three steps: drawing the page, opening a first list, which unpacks the reviews, and a second."""
    with browser.new_context() as context:
        page, times = context.new_page(), [time.perf_counter()]
        page.goto(path.resolve().as_uri())
        page.wait_for_selector(".grid tbody tr", state="attached")
        times.append(time.perf_counter())
        for link in (".found a", "#review-list .facts a"):
            page.locator(link).first.click()
            page.wait_for_selector(LIST_IS_DRAWN)
            times.append(time.perf_counter())
        return [end - start for start, end in pairwise(times)]


def print_figures(pages: list[Path]) -> None:
    print(f"| reviews | page, MB | texts held | opens, s | first list, s | next list, s |\n|{' --- |' * 6}")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for path in pages:
            times = zip(*(seconds_to_open(browser, path) for _ in range(OPENINGS)), strict=True)
            held = re.findall(r"holds the text of ([\d,]+)", path.read_text("utf-8"))
            seconds = " | ".join(f"{statistics.median(step):.2f}" for step in times)
            print(f"| {path.stem} | {path.stat().st_size / 1e6:.1f} | {held[0]} | {seconds} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpora_flag(parser)
    parser.add_argument("--data", help="the beers, already prepared")
    parser.add_argument("--model", help="a model trained on --data")
    parser.add_argument("--pages", type=Path, help="a folder that keeps the pages, so that a rerun only times them")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pages = {name: (flags.pages or Path(scratch)) / f"{name}.html" for name in RUNS}
        data = flags.data
        for name in (name for name in RUNS if not pages[name].exists()):
            data = data or str(preprocess(flags.corpora / "beers.parquet", Path(scratch, "dataset")))
            if (renamed := RUNS[name]) is None:
                write_page(data, flags.model, pages[name])
            else:
                write_page(write_tenfold(data, Path(scratch, name), renamed), None, pages[name])
        print_figures(list(pages.values()))


if __name__ == "__main__":
    main()
