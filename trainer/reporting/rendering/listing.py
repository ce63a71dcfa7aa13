"""The rows of the tables that fit in the page, as scripts/tables.js reads them. The CSVs have every row.

A table has a row for each item, or for each value of a kept column, and a cell for each topic. A weak spot is a cell
that is significantly below the other rows'. A shade is the strength of a cell's colour.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from schemas.arrays import Int64Array
from trainer.reporting.analysis.breakdown import RATING, Breakdown
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.evidence import LEAST_GAP
from trainer.reporting.analysis.grouping import ALL, ITEMS
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.wording import Numbers

MOST_BYTES = 2_500_000
_MOST_ROWS = 25_000  # It bounds the work of sorting in a browser.

# A row's mentions of a topic, its complaints and their cost, its score with its interval, and its shade. The list stops
# where the rest is 0 or there is no score. None is unknown, for lack of tone.
Cell = list[float | None]


class Row(NamedTuple):
    place: int  # In the whole table.
    name: str  # As it is shown.
    reviews: int
    read: int
    mean: float | None  # None where nobody gave a rating.
    corrected: float | None  # The mean, corrected for harsh and generous reviewers.
    shade: int  # Of the mean, from -3 to 3. Beyond 1, it passed its test.
    first: int  # The topic to fix first, or -1.
    weakest: int  # The topic with the lowest score, or -1.
    cells: list[Cell]
    problems: dict[int, int]  # The count of each that was found.
    commoner: list[int]  # The problems that are clearly commoner than in the rest.
    id: str | None  # Where it is not the name that is shown.
    item_name: str | None  # In full.


def as_json(value: Any) -> Markup:
    return htmlsafe_json_dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def listed_rows(answers: Answers) -> list[list[Row]]:
    """Return, for each table, the rows that fit in MOST_BYTES, in the table's order.

    Rows with weak spots get room first, and then the most reviewed. The row of all reviews is always there.
    """
    makers, room = [_RowMaker(table, answers.ledger) for table in answers.tables], MOST_BYTES
    tables: list[list[Row]] = [[] for _ in makers]
    # The tables take turns, so that a long one leaves room for the others.
    # `number` is a table's, and `turn` is the row's rank among those that this table wants.
    turns = [(turn, number, row) for number, maker in enumerate(makers) for turn, row in enumerate(maker.wanted)]
    for _, number, row in sorted(turns):
        made = makers[number].row(row)
        room -= len(as_json(made).encode()) + len(",")
        if room < 0 and row != ALL:
            break
        tables[number].append(made)
    return [sorted(rows) for rows in tables]


class _RowMaker:
    """Makes the rows of one table. `wanted` has their numbers, in the order in which they deserve room."""

    def __init__(self, table: Breakdown, ledger: Ledger) -> None:
        numbers = Numbers(ledger.scale)
        self._table, self._shades = table, _shades(table, ledger.span)
        self._costliest, self._weakest = table.costliest(), table.weakest()
        self._item_names = ledger.item_names if table.column == ITEMS else {}
        # The rows with a low score, and then those in which some problem is commoner than in the rest.
        weak = [spot.row for spot in table.spots(sign=-1)] + np.flatnonzero(table.is_commoner.any(axis=1)).tolist()
        by_size = np.argsort(-table.reviews, kind="stable").tolist()
        self.wanted = [ALL]
        if table.compares:  # It has two groups or more.
            self.wanted = list(dict.fromkeys([ALL, *weak, *by_size]))[:_MOST_ROWS]

        # `numbers.cut` drops the decimals that the page has no use for. RATING is the last column, after the topics.
        self._means = numbers.cut(np.column_stack([table.scores[:, RATING], table.corrected]))  # [rows, 2]
        figures = [table.costs, table.scores[:, :RATING], table.lows[:, :RATING], table.highs[:, :RATING]]
        self._figures = numbers.cut(np.stack(figures, axis=2))  # [rows, topics, 4]

    def row(self, row: int) -> Row:
        table = self._table
        mean, corrected = (None if math.isnan(value) else value for value in self._means[row].tolist())
        return Row(
            place=row,
            name=table.labels[row],
            reviews=int(table.reviews[row]),
            read=int(table.read[row]),
            mean=mean,
            corrected=corrected,
            shade=int(self._shades[row, RATING]),
            first=int(self._costliest[row]),
            weakest=int(self._weakest[row]),
            cells=self._cells(row),
            problems={problem: count for problem, count in enumerate(table.problems[row].tolist()) if count},
            commoner=np.flatnonzero(table.is_commoner[row]).tolist(),
            id=None if table.names[row] == table.labels[row] else table.names[row],
            item_name=self._item_names.get(table.names[row]) if row != ALL else None,
        )

    def _cells(self, row: int) -> list[Cell]:
        """Return a row's Cell for each topic. Each is cut as short as it can be, to keep the page small."""
        table, cells = self._table, list[Cell]()
        for topic, (cost, score, low, high) in enumerate(self._figures[row].tolist()):
            mentions, complaints = int(table.mentions[row, topic]), int(table.complaints[row, topic])
            if not math.isnan(score):
                cells.append([mentions, complaints, cost, score, low, high, int(self._shades[row, topic])])
            elif not table.read[row]:  # None of the row's texts could be read, so its complaints are unknown.
                cells.append([mentions, None, None])
            elif complaints:
                cells.append([mentions, complaints, cost])
            else:
                cells.append([mentions] if mentions else [])
        return cells


def _shades(table: Breakdown, span: float) -> Int64Array:
    """Return each cell's shade, [rows, topics + 1], by its gap from the other rows. `span` is the scale's width.

    It is 0 for no gap to speak of, 1 for a gap that is not significant, 2 for one that is, and 3 if that is also wide.
    It is negative where the cell is below the rest.
    """
    gaps = np.nan_to_num(table.scores - table.rests) / span
    is_significant = table.signs != 0  # There, the sign is the gap's.
    if_significant = table.signs * np.where(np.abs(gaps) > 2 * LEAST_GAP, 3, 2)
    if_not = np.where(np.abs(gaps) > LEAST_GAP, np.sign(gaps), 0)
    return np.where(is_significant, if_significant, if_not).astype(np.int64)
