"""Draws quoted complaints from reports, to be read and judged: is each a complaint, and about what it stands under?"""

import argparse
import html
import random
import re
from pathlib import Path

_HEADING_OR_QUOTES = re.compile(r'<h[34]>(.*?)</h[34]>|<ul class="quotes complaints">(.*?)</ul>', re.DOTALL)


def plain(markup: str) -> str:
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def quoted_complaints(page: Path) -> list[tuple[str, str]]:
    """Each with its heading. The reviews in the lists are all that were counted, and are no quotes."""
    found, subject = set(), ""
    for heading, quotes in _HEADING_OR_QUOTES.findall(page.read_text("utf-8")):
        subject = plain(heading.partition("</bdi>")[0]) or subject
        found |= {(subject, plain(quote)) for quote in re.findall(r"<q .*?</q>", quotes, re.DOTALL)}
    return sorted(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=30, help="at most, from each page")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    for page in flags.pages:
        found = quoted_complaints(page)
        drawn = random.Random(flags.seed).sample(found, min(flags.count, len(found)))
        print(f"{page}: {len(drawn)} of {len(found)}")
        for number, (subject, quote) in enumerate(sorted(drawn), 1):
            print(f"{number}. {subject}: {quote}")


if __name__ == "__main__":
    main()
