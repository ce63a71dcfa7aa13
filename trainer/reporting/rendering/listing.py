"""The part of the tables and of their quotes that fits in the page. The CSVs have every row."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from trainer.reporting.analysis.breakdown import ALL, ITEMS, Breakdown
from trainer.reporting.analysis.contents import Contents
from trainer.reporting.analysis.evidence import LEAST_GAP
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import SIDES
from trainer.reporting.wording import Numbers, ends

MOST_BYTES = 3_700_000
_SHARE_FOR_ROWS = 0.6  # At most. Quotes get the rest.
_MOST_ROWS = 25_000  # It bounds the work of sorting in a browser.


class Cell(NamedTuple):
    mentions: int
    complaints: int
    cost: float
    score: float
    low: float
    high: float
    shade: int  # From -3 to 3. Beyond 1, the cell passed its test.
    quotes: list[list[int] | None]  # For each side, their numbers. None if it has some, and they found no room.


class Row(NamedTuple):
    name: str  # As it is shown.
    reviews: int
    mean: float | None  # None where nobody gave a rating.
    corrected: float | None
    shade: int  # Of the mean.
    first: int  # Aspects, or -1, as is the next.
    weakest: int
    cells: list[Cell | list[float | None]]  # With no score, up to three fields. None is unknown, for lack of tone.
    item: tuple[str, str] | None  # Of an item that has a name: its id, and that name in full.


class ShownQuote(NamedTuple):
    before: str
    clause: str
    after: str
    rating: float | None  # Of its review.
    month: str


def as_json(value: Any) -> Markup:
    return htmlsafe_json_dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


@dataclass(frozen=True)
class Listing:
    tables: list[dict[int, Row]]  # By their place in the whole table, ascending.
    quotes: list[ShownQuote]

    @classmethod
    def of(cls, contents: Contents) -> Self:
        """Weak spots get a place first, then the most reviewed rows of every table, and then the quotes."""
        answers, room = contents.answers, MOST_BYTES
        makers = [_RowMaker(table, answers.ledger) for table in answers.tables]
        tables: list[dict[int, Row]] = [{} for _ in makers]
        turns = [(turn, number, row) for number, maker in enumerate(makers) for turn, row in enumerate(maker.wanted)]
        for _, number, row in sorted(turns):
            made = makers[number].row(row)
            if (room := room - _size(made)) < (1 - _SHARE_FOR_ROWS) * MOST_BYTES and row != ALL:
                break
            tables[number][row] = made

        numbers, chosen, ledger = dict[ShownQuote, int](), defaultdict[Any, list[int]](list), answers.ledger
        reviews = np.array([quote.review for _, quote in contents.quotes.picks], np.int64)
        months = np.where(np.isnat(dates := ledger.dates[reviews]), "", np.datetime_as_string(dates, "M")).tolist()
        ratings = [None if np.isnan(rating) else rating for rating in ledger.ratings[reviews].tolist()]
        for (cell, quote), rating, month in zip(contents.quotes.picks, ratings, months, strict=True):
            if cell[1] in tables[cell[0]]:
                shown = ShownQuote(*quote[:3], rating, month)
                if (room := room - len(f"{len(numbers)},") - (0 if shown in numbers else _size(shown))) < 0:
                    break
                chosen[cell].append(numbers.setdefault(shown, len(numbers)))
        for number, row, aspect, side in contents.quotes.quotable:
            if row in tables[number] and isinstance(own := tables[number][row].cells[aspect], Cell):
                own.quotes[side] = chosen.get((number, row, aspect, side))
        return cls([dict(sorted(rows.items())) for rows in tables], list(numbers))


def _size(value: Row | ShownQuote) -> int:
    return len(as_json(value).encode()) + 1


class _RowMaker:
    def __init__(self, table: Breakdown, ledger: Ledger) -> None:
        numbers = Numbers(ledger.scale)
        self._item_names = ledger.item_names if table.column == ITEMS else {}
        weak, by_size = (spot.row for spot in table.spots(-1)), np.argsort(-table.reviews, kind="stable").tolist()
        self.wanted = list(dict.fromkeys([ALL, *weak, *by_size]))[: _MOST_ROWS if table.compares else 1]
        low, high = ends(numbers.scale)
        gaps = np.nan_to_num(table.scores - table.rests) / (high - low)
        strengths = np.where(table.signs, 2 + (np.abs(gaps) > 2 * LEAST_GAP), np.abs(gaps) > LEAST_GAP)
        self._table, self._shades = table, (np.sign(gaps) * strengths).astype(int)
        self._firsts, self._weakest = table.firsts(), table.weakest()
        self._means = numbers.cut(np.column_stack([table.scores[:, -1], table.corrected]))
        figures = [table.costs, *(own[:, :-1] for own in (table.scores, table.lows, table.highs))]
        self._figures = numbers.cut(np.stack(figures, axis=2))

    def row(self, row: int) -> Row:
        table, shades, cells = self._table, self._shades[row].tolist(), list[Cell | list[float | None]]()
        columns = (own[row].tolist() for own in (table.mentions, table.complaints, self._figures))
        for mentions, complaints, (cost, score, low, high), shade in zip(*columns, shades, strict=False):
            if not math.isnan(score):
                cells.append(Cell(mentions, complaints, cost, score, low, high, shade, [[] for _ in SIDES]))
            elif not table.read[row]:
                cells.append([mentions, None, None])
            else:
                cells.append([mentions, complaints, cost] if complaints else [mentions] if mentions else [])
        mean, corrected = (None if math.isnan(own) else own for own in self._means[row].tolist())
        ranking = int(self._firsts[row]), int(self._weakest[row])
        name = self._item_names.get(table.names[row]) if row != ALL else None
        item = (table.names[row], name) if name else None
        return Row(table.labels[row], int(table.reviews[row]), mean, corrected, shades[-1], *ranking, cells, item)
