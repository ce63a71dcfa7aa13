"""Draws quoted complaints from reports, to be read and judged: is each a complaint, and about that aspect?

Every complaint that a page holds has the same chance, however many clicks away it is.
"""

import argparse
import json
import random
import re
from pathlib import Path


def quoted_complaints(page: Path) -> list[tuple[str, str]]:
    """Each with its aspect."""
    data = json.loads(re.search(r'id="data">(.*?)</script>', page.read_text("utf-8"), re.DOTALL)[1])
    found = {
        (aspect, "{}[{}]{}".format(*data["quotes"][number]))
        for table in data["tables"]
        for *_, cells in table["rows"]
        for aspect, cell in zip(data["aspects"], cells, strict=True)
        if cell and isinstance(cell[-1], list)
        for number in cell[-1][0] or ()
    }
    return sorted(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=100, help="shared evenly among the pages")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    for place, page in enumerate(flags.pages):
        found, count = quoted_complaints(page), len(range(place, flags.count, len(flags.pages)))
        print(f"{page}: {count} of {len(found):,}")
        for number, (aspect, quote) in enumerate(random.Random(flags.seed).sample(found, count), 1):
            print(f"{number}. {aspect}: {quote}")


if __name__ == "__main__":
    main()
