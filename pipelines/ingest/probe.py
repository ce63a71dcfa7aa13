"""What one value cannot tell, and its column can.

Does the day come first? What are ratings out of? Is the id 7.0 the number 7?
The launcher settles these once, so that no two workers settle them differently.
"""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.cells import DECIMAL_ID, as_ids
from pipelines.ingest.dates import DATE_ORDERS, ambiguous_date_message, readings
from pipelines.ingest.formats.registry import FORMATS
from pipelines.ingest.piece import Piece, Rows
from pipelines.ingest.ratings import stated_top
from schemas.errors import UserError

_FIRST_LOOK_PIECES = 32
_FIRST_LOOK_BYTES = 2 << 20  # Over all pieces, as is the next.
_SEARCH_BYTES = 256 << 20
_SMALLEST_LOOK = 32 << 10


@dataclass
class _Findings:
    orders: set[str] = field(default_factory=lambda: set(DATE_ORDERS))  # Those that fit every date so far.
    narrowed_by: list[str] = field(default_factory=list)
    ambiguous: str | None = None
    tops: Counter[float] = field(default_factory=Counter)
    decimal_ids: list[str] = field(default_factory=list)

    @property
    def may_differ_by_file(self) -> bool:
        return bool(self.narrowed_by or self.ambiguous or self.decimal_ids)

    def add_dates(self, rows: Rows, piece: Piece) -> None:
        dates = [date for date, _ in _matching(rows, "date", r"^\D*\d\d?[-/. ]+\d")]
        for date in [*dates, piece.constants.get("date") or ""]:
            if days := readings(date, piece.usual_date_order):
                if len(set(days.values())) > 1:
                    self.ambiguous = self.ambiguous or date
                self.narrow(set(days), [date])

    def narrow(self, orders: set[str], dates: list[str]) -> None:
        if self.orders - orders:
            self.orders &= orders
            self.narrowed_by += dates


def settle(pieces: list[Piece], pool: Executor) -> list[Piece]:
    some = pieces[:: -(-len(pieces) // _FIRST_LOOK_PIECES)]
    first_look = list(pool.map(lambda piece: _look(piece, len(some)), some))
    if tops := sum((findings.tops for findings in first_look), Counter[float]()):
        pieces = [replace(piece, out_of=max(sorted(tops), key=tops.__getitem__)) for piece in pieces]
    if not any(findings.may_differ_by_file for findings in first_look):
        return pieces
    found = first_look if len(some) == len(pieces) else pool.map(lambda piece: _look(piece, len(pieces)), pieces)
    by_file: dict[str, _Findings] = {}
    for piece, findings in zip(pieces, found, strict=True):
        file = by_file.setdefault(piece.path, findings)
        file.narrow(findings.orders, findings.narrowed_by)
        file.ambiguous = file.ambiguous or findings.ambiguous
        file.decimal_ids = [name for name in file.decimal_ids if name in findings.decimal_ids]
    shared = set(DATE_ORDERS).intersection(*(file.orders for file in by_file.values()))
    return [
        replace(
            piece,
            date_order=piece.date_order or _order(piece, by_file[piece.path], shared),
            decimal_ids=by_file[piece.path].decimal_ids,
        )
        for piece in pieces
    ]


def settle_dates(piece: Piece, rows: Rows) -> Piece:
    """For rows that are the whole input."""
    findings = _Findings()
    findings.add_dates(rows, piece)
    order = _order(replace(piece, need_date=False), findings, set())  # Reading them names a date that stays open.
    return replace(piece, date_order=order, usual_date_order=None)


def _order(piece: Piece, findings: _Findings, shared: set[str]) -> str | None:
    """A file's own dates decide. Where they cannot, the other files do, if they agree, and then training's."""
    for orders in (findings.orders, shared):
        if len(orders) == 1:
            return next(iter(orders))
    if not findings.ambiguous:
        return None
    if piece.usual_date_order in findings.orders:
        return piece.usual_date_order
    if not piece.need_date:
        return None
    if not findings.orders:
        first, second = findings.narrowed_by[-2:]
        raise UserError(
            f"{piece.path} mixes dates such as {first!r} and {second!r}, so {findings.ambiguous!r} could have the "
            "day or the month first. Say which with --date_order dmy or --date_order mdy."
        )
    raise UserError(ambiguous_date_message(piece.path, findings.ambiguous))


def _look(piece: Piece, pieces: int) -> _Findings:
    """Reads one batch, and on from there while the dates are ambiguous: a sorted file starts on the 1st."""
    findings = _Findings()
    batch_bytes = max(_SMALLEST_LOOK, _FIRST_LOOK_BYTES // pieces)
    searched = 0
    for rows in FORMATS[piece.format].read(piece, batch_bytes):
        for rating, count in _matching(rows, "rating", r"\D"):
            if top := stated_top(rating):
                findings.tops[top] += count
        if not searched:
            findings.decimal_ids = [name for name in rows.cells if name.endswith("_id") and _is_decimal(rows, name)]
        if piece.date_order is None:
            findings.add_dates(rows, piece)
        searched += batch_bytes
        if not findings.ambiguous or len(findings.orders) < 2 or searched * pieces > _SEARCH_BYTES:
            break
    return findings


def _is_decimal(rows: Rows, field: str) -> bool:
    ids = as_ids(rows.cells[field])
    return bool(pc.all(pc.match_substring_regex(ids, DECIMAL_ID)).as_py())


def _matching(rows: Rows, field: str, pattern: str) -> Iterator[tuple[str, int]]:
    """A field's distinct texts that match, with their counts."""
    cells = rows.cells.get(field)
    if cells is not None and pa.types.is_string(cells.type):
        for entry in pc.value_counts(cells.filter(pc.match_substring_regex(cells, pattern))).to_pylist():
            yield entry["values"], entry["counts"]
