"""The rows of totals and means that people add under a table."""

import re
from collections.abc import Sequence
from functools import cache

from pipelines.ingest.known import known

MOST_ROWS = 6  # A longer run of such rows is the table itself.
_FIGURE = re.compile(r"-?\d+(?:[ ,.]\d{3})*(?P<fraction>[.,]\d+)? ?%?")


def count_at_end(rows: Sequence[Sequence[str]]) -> int:
    """Return how many of the last rows sum up those above.

    They all look like totals, and the topmost must surely be totals, since "Average" beside 3 may be a review.
    """
    count = 0
    for number, row in enumerate(reversed(rows[-MOST_ROWS - 1 :]), 1):
        if not could_be_totals(row):
            break
        if number > MOST_ROWS:
            return 0
        if are_totals(row):
            count = number
    return count


def could_be_totals(row: Sequence[str]) -> bool:
    """Whether a row starts with a label such as "Total", and has nothing else but labels and figures."""
    cells = _filled(row)
    if not cells or not _is_label(cells[0]):
        return False
    return all(_is_label(cell) or _FIGURE.fullmatch(cell) for cell in cells)


def are_totals(row: Sequence[str]) -> bool:
    """Whether a row is surely totals, and no review.

    It must look like totals and hold a figure. And either its label is one for a sum, such as "Total", or a figure is
    finer than any rating, such as 4.27.
    """
    cells = _filled(row)
    if not could_be_totals(row) or not re.search(r"\d", "".join(cells)):
        return False
    return _label("sums").fullmatch(cells[0]) is not None or any(map(_is_finer_than_halves, cells))


def _filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _is_label(cell: str) -> bool:
    return any(_label(kind).fullmatch(cell) for kind in ("sums", "means"))


def _is_finer_than_halves(cell: str) -> bool:
    figure = _FIGURE.search(cell)
    if not figure or not figure["fraction"]:
        return False
    decimals = figure["fraction"].lstrip(".,").rstrip("0")
    return decimals not in ("", "5")


@cache
def _label(kind: str) -> re.Pattern[str]:
    """Return the pattern for a label of "sums" or of "means", such as "Average rating: 4.2"."""
    words = known("values")["totals"]
    pattern = rf"(?:{words[kind]}) (?:\s(?:{words['of_what']}))? \s?:? (?:\s?\d[\d.,]*)?"
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)
