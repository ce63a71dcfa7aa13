"""The part of the table that fits in the page. The CSV has the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from trainer.reporting.items import ALL, ItemTable
from trainer.reporting.ledger import Ledger
from trainer.reporting.mentions import Mentions
from trainer.reporting.quotes import BEST, PER_SIDE, WORST, Quote, Quotes, fetch_quotes, pick_quotes
from trainer.reporting.wording import Numbers

MOST_BYTES = 4_000_000
_MOST_ROWS, _MOST_QUOTES = 25_000, 80_000  # They bound the work of filling those bytes, and of sorting in a browser.
_LEADING_ROWS = 100  # These get all their quotes before any other row gets a place.


class Cell(NamedTuple):
    mentions: int
    score: float
    low: float
    high: float
    tone: int
    worst: list[Quote]
    best: list[Quote]

    @property
    def complaint(self) -> str | None:
        """Of the worst sentences, the one least likely to be misread: short, and from a low rating."""

        def doubt(quote: Quote) -> tuple[bool, float]:
            return len(quote.text) > 130, np.inf if quote.rating is None else quote.rating

        return min(self.worst, key=doubt).text if self.worst else None


class Row(NamedTuple):
    name: str
    reviews: int
    mean: float | None  # None for an item that nobody rated.
    corrected: float | None
    cells: list[Cell | int]  # Too few mentions for a score leave only their number.


def as_json(value: Any) -> Markup:
    return htmlsafe_json_dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


@dataclass(frozen=True)
class Listing:
    rows: dict[int, Row]  # By their place in the whole table, ascending.
    weak_spots: list[tuple[int, int]]
    items_left_out: int

    @classmethod
    def of(cls, ledger: Ledger, table: ItemTable, mentions: Mentions, *, quoting: bool) -> Self:
        """Items get a place, with a quote for each side of each cell, while there is room. What is left buys quotes."""
        spots = table.weak_spots()
        leading = list(dict.fromkeys([ALL, *(row for row, _ in spots), *range(min(len(table), _LEADING_ROWS))]))
        wanted = list(dict.fromkeys([*leading, *range(min(len(table), _MOST_ROWS))]))
        quotes: Quotes = {}
        if quoting:
            wanted, quotes = _quotes_within_bounds(ledger, table, mentions, wanted)
        maker, depths, sizes = _RowMaker(table, quotes, Numbers(ledger.scale)), dict[int, int](), dict[int, int]()
        room, first = MOST_BYTES, set(leading)
        for least in range(1, PER_SIDE + 1):
            for row in list(depths) or wanted:
                depth = PER_SIDE if row in first else least
                size = len(as_json(maker.row(row, depth)).encode()) + 1
                if size - sizes.get(row, 0) > room:
                    break
                room -= size - sizes.get(row, 0)
                depths[row], sizes[row] = depth, size
        rows = {row: maker.row(row, depths[row]) for row in sorted(depths)}
        return cls(rows, [spot for spot in spots if spot[0] in rows], len(table) - len(rows))


def all_rows(table: ItemTable, numbers: Numbers) -> Iterator[Row]:
    """Every item, without quotes."""
    maker = _RowMaker(table, {}, numbers)
    return (maker.row(row, 0) for row in range(1, len(table)))


def _quotes_within_bounds(
    ledger: Ledger, table: ItemTable, mentions: Mentions, wanted: list[int]
) -> tuple[list[int], Quotes]:
    """As many of the `wanted` rows as _MOST_QUOTES can serve, and their quotes."""
    picks = pick_quotes(table, mentions)
    turns = np.full(len(table), len(wanted))
    turns[wanted] = np.arange(len(wanted))
    picks = picks[turns[picks["row"]] < len(wanted)]
    turn = turns[picks["row"]]
    rounds = picks["rank"] * (turn >= _LEADING_ROWS)
    order = np.lexsort((turn, rounds))
    if len(order) > _MOST_QUOTES and rounds[order[_MOST_QUOTES]] == 0:
        wanted = wanted[: turn[order[_MOST_QUOTES]]]
    return wanted, fetch_quotes(ledger, picks[order[:_MOST_QUOTES]])


class _RowMaker:
    def __init__(self, table: ItemTable, quotes: Quotes, numbers: Numbers) -> None:
        self._table, self._quotes, self._kept, self._tones = table, quotes, numbers.kept, table.tones()

    def row(self, row: int, depth: int) -> Row:
        table = self._table
        mean, corrected = (
            None if own is None or np.isnan(own[row]) else self._kept(own[row])
            for own in (table.means, table.corrected)
        )
        cells = [self._cell(row, aspect, depth) for aspect in range(self._tones.shape[1])]
        return Row(table.names[row], int(table.reviews[row]), mean, corrected, cells)

    def _cell(self, row: int, aspect: int, depth: int) -> Cell | int:
        grid = self._table.grid
        if np.isnan(grid.scores[row, aspect]):
            return int(grid.counts[row, aspect])
        score, low, high = (self._kept(values[row, aspect]) for values in (grid.scores, grid.lows, grid.highs))
        worst, best = (self._quotes.get((row, aspect, side), [])[:depth] for side in (WORST, BEST))
        return Cell(int(grid.counts[row, aspect]), score, low, high, int(self._tones[row, aspect]), worst, best)
