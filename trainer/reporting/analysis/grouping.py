"""The rows of a table of items, or of a kept column's values."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.names import NOBODY, Names

ALL = 0  # The row of all reviews together.
ITEMS = "item_id"  # The column that makes the table of items.
_BLANK_LABEL = "(not given)"
_LEAST_NUMBERED = 0.8  # Where so many of a column's values hold a digit, they have an order, as versions do.
_LEAST_OF_NEWEST = 10  # Reviews. A later version with fewer is a test build, or a slip.
_LEAST_EARLIER = 0.25  # Of the reviews, before the newest version's first. Bands of age have an order and no newest.


@dataclass(frozen=True)
class Grouping:
    """Row ALL is every review. The groups follow, the most reviewed first, or else in their order."""

    column: str
    rows: Names  # The rows' names, and each review's row.
    labels: list[str]  # [rows]: what a reader is shown, which for an item may be its name
    is_ordered: bool  # The groups have an order, as versions do.
    blank_row: int | None  # The last, for the reviews that name no group while others do.
    newest: int | None  # The row of the latest version.

    @classmethod
    def of(cls, column: str, groups: Names, ledger: Ledger) -> Self:
        """Lay out the rows for one column, of which `groups` has each review's value.

        Values that mostly hold digits are sorted as versions. Others, and items, are sorted by their number of reviews.
        """
        numbered = [name for name in groups.names if re.search(r"\d", name)]
        is_ordered = column != ITEMS and len(numbered) >= _LEAST_NUMBERED * len(groups)
        if is_ordered:
            order = sorted(range(len(groups)), key=lambda group: version_key(groups.names[group]))
        else:
            order = np.argsort(-groups.sums(), kind="stable").tolist()
        names = ["All reviews", *(groups.names[group] for group in order)]
        labels = [names[ALL], *(ledger.item_labels[name] if column == ITEMS else name for name in names[1:])]

        blank_row = None
        if len(groups) and (groups.numbers == NOBODY).any():  # Some reviews name a group, and some do not.
            blank_row = len(names)
            names.append("")
            labels.append(_BLANK_LABEL)
        ranks = np.argsort(order)  # [groups]: each one's position in `order`
        # Row 0 is ALL, so a group's row is its rank plus 1. A review in no group has -1, and picks the appended entry.
        row_of_group = np.append(ranks + 1, blank_row or NOBODY)
        rows = Names(names, row_of_group[groups.numbers])
        newest = _newest(rows, blank_row, ledger) if is_ordered else None
        return cls(column, rows, labels, is_ordered, blank_row, newest)

    @cached_property
    def compared(self) -> Names:
        """Each review's row, for the tests. The blank row takes no part, as why a value is missing is seldom known."""
        return Names(self.rows.names, np.where(self.rows.numbers == self.blank_row, NOBODY, self.rows.numbers))


def version_key(name: str) -> list[tuple[int, int, str]]:
    """Return a sort key under which 1.9 comes before 1.10, and 2.0-beta before 2.0.

    Each run of digits or letters gives a triple: its kind, its number of digits, and its text.
    """
    word, end_of_name, number = range(3)  # In the order in which they sort.
    keys = []
    for part in re.findall(r"\d+|[^\W\d]+", re.sub(r"^v(?=\d)", "", name.lower())):
        if part.isdecimal():
            digits = part.lstrip("0")  # Kept as text, as `int` refuses thousands of digits.
            keys.append((number, len(digits), digits))
        else:
            keys.append((word, 0, part))
    return [*keys, (end_of_name, 0, name)]


def _newest(rows: Names, blank_row: int | None, ledger: Ledger) -> int | None:
    """Return the row of the newest version: the last in order that has enough dated reviews.

    The result is None if few reviews came before its first. The values are then no versions, but something like age
    bands.
    """
    is_dated = ~np.isnat(ledger.dates)
    dated_counts = rows.at(is_dated).sums()[:blank_row]  # [rows], less the blank one if there is one
    well_used_rows = np.flatnonzero(dated_counts >= _LEAST_OF_NEWEST)
    if not len(well_used_rows):
        return None
    newest = int(well_used_rows[-1])
    first_date = ledger.dates[is_dated & (rows.numbers == newest)].min()
    earlier_share = np.mean(ledger.dates[is_dated] < first_date)
    return newest if earlier_share >= _LEAST_EARLIER else None
