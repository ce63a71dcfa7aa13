"""Settles what one value cannot tell, and its whole column can.

Does the day come first? Is the id 7.0 the number 7? Do the files share a scale? These are settled once for each file
before the workers start, so that no two workers settle them differently.

An *order* is "dmy", "mdy" or "ymd". *Decimal* ids are those that are all written as 7.0 is. A *part* is a file, or a
piece of one, with all that is needed to read it.
"""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.cells import DECIMAL_ID, as_ids
from pipelines.ingest.dates import DATE_ORDERS, ambiguous_date_error, date_order_needed, readings_by_order
from pipelines.ingest.formats.registry import FORMATS
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.ratings import parse_ratings
from schemas.errors import UserError

_FIRST_LOOK_PARTS = 32
_FIRST_LOOK_BYTES = 2 << 20  # Over all parts, as is the next.
_SEARCH_BYTES = 256 << 20
_SMALLEST_LOOK = 32 << 10
_IDS = ("review_id", "user_id", "item_id")
_SHORT_NUMBER_FIRST = r"^\PN*\pN\pN?\PN+\pN"  # As in every date whose order is in question, in digits of any width.
_FEW_DATES = 8  # They are read sooner than Arrow compiles a pattern.


@dataclass
class _Findings:
    """What the rows of a file, or of a part of one, have shown so far."""

    orders: set[str] = field(default_factory=lambda: set(DATE_ORDERS))  # Those that fit every date so far.
    narrowed_by: list[str] = field(default_factory=list)  # The dates that ruled an order out, for a message.
    ambiguous: str | None = None  # The first date that has two meanings.
    decimal_ids: list[str] = field(default_factory=list)  # The fields whose ids are all written as 7.0 is.
    ratings: list[float] = field(default_factory=list, compare=False)  # Of its first rows, ascending.

    def add_dates(self, rows: RawRows, part: FilePart) -> None:
        """Rule out the orders that these rows' dates do not fit, and note the first ambiguous date."""
        cells = rows.of_field("date", part)
        if cells.null_count == len(cells) or not pa.types.is_string(cells.type):
            return
        if len(cells) > _FEW_DATES:  # Leave Python only the distinct dates whose order may be in question.
            cells = pc.unique(cells.filter(pc.match_substring_regex(cells, _SHORT_NUMBER_FIRST)))
        for date in filter(None, cells.to_pylist()):
            if days := readings_by_order(date, part.usual_date_order):
                if len(set(days.values())) > 1:
                    self.ambiguous = self.ambiguous or date
                self.narrow(set(days), [date])

    def narrow(self, orders: set[str], dates: list[str]) -> None:
        """Keep only these `orders`. `dates` are the evidence."""
        if self.orders - orders:
            self.orders &= orders
            self.narrowed_by += dates

    def merge(self, other: "_Findings") -> None:
        """Add what another part of the same file has shown."""
        self.narrow(other.orders, other.narrowed_by)
        self.ambiguous = self.ambiguous or other.ambiguous
        self.decimal_ids = [name for name in self.decimal_ids if name in other.decimal_ids]


def evenly_spread(parts: list[FilePart], most: int) -> list[FilePart]:
    """Return up to `most` of the parts, at even steps."""
    return parts[:: math.ceil(len(parts) / most)]


def probe_parts(parts: list[FilePart], pool: Executor) -> list[FilePart]:
    """Return the parts, each with its file's order of dates and its decimal ids. Stop if the files' scales differ.

    A few parts are read first. If they raise no question, the rest are not read.
    """
    some = evenly_spread(parts, _FIRST_LOOK_PARTS)
    first_look = list(pool.map(lambda part: _look(part, len(some)), some))
    _check_one_scale({part.where: findings.ratings for part, findings in zip(some, first_look, strict=True)})
    if all(findings == _Findings() for findings in first_look):  # No order is in question, and no id is decimal.
        return parts
    found = first_look if len(some) == len(parts) else pool.map(lambda part: _look(part, len(parts)), parts)
    by_file: dict[str, _Findings] = {}
    for part, findings in zip(parts, found, strict=True):
        if part.path in by_file:
            by_file[part.path].merge(findings)
        else:
            by_file[part.path] = findings
    shared_orders = set(DATE_ORDERS).intersection(*(file.orders for file in by_file.values()))
    return [
        replace(
            part,
            date_order=part.date_order or _order(part, by_file[part.path], shared_orders),
            decimal_ids=by_file[part.path].decimal_ids,
        )
        for part in parts
    ]


def _check_one_scale(ratings_by_table: dict[str, list[float]]) -> None:
    """Stop if one file or sheet seems to rate out of 5, while most of another's ratings are above 5.

    Each one's ratings are in ascending order.
    """
    out_of_five, higher = [], []
    for table, ratings in ratings_by_table.items():
        if len(ratings) < 20 or len(set(ratings)) < 4:  # Too few to tell, as in a file of only one rating.
            continue
        lowest, median, highest = ratings[0], ratings[len(ratings) // 2], ratings[-1]
        if highest == 5 and median >= 3:
            out_of_five.append(table)
        elif lowest < 5 < median:
            higher.append(table)
    if out_of_five and higher:
        raise UserError(
            f"{out_of_five[0]} rates up to 5 and {higher[0]} higher. Put them on one scale, or run them apart."
        )


def settle_dates(part: FilePart, rows: RawRows) -> str | None:
    """Return the order of the dates in rows that are the whole input, or None if they need none."""
    findings = _Findings()
    findings.add_dates(rows, part)
    return _order(part, findings, shared=set())


def _order(part: FilePart, findings: _Findings, shared: set[str]) -> str | None:
    """Return a file's order of dates, or None if it needs none. Raise if it is needed and nothing settles it.

    The file's own dates decide. Where they cannot, the orders `shared` by all files do, and then training's.
    """
    for orders in (findings.orders, shared):
        if len(orders) == 1:
            return next(iter(orders))
    if findings.ambiguous and part.usual_date_order in findings.orders:
        return part.usual_date_order
    if not findings.ambiguous or not part.need_date:
        return None
    is_file = bool(part.path)  # Rows given in Python have no path, and no flag to mend them.
    if not findings.orders and is_file:  # No one order fits all the file's dates.
        first, second = findings.narrowed_by[-2:]
        cause = (
            f"{part.path} mixes dates such as {first!r} and {second!r}, so {findings.ambiguous!r} could have the "
            "day or the month first."
        )
        raise date_order_needed(cause, readings_by_order(findings.ambiguous, part.usual_date_order))
    raise ambiguous_date_error(part, findings.ambiguous, findings.orders or DATE_ORDERS)


def _look(part: FilePart, part_count: int) -> _Findings:
    """Return what a part's first batch shows. `part_count` parts share the budget of bytes.

    While its dates are ambiguous, further batches are read: a file sorted by date starts with days below 13.
    """
    findings = _Findings()
    batch_bytes = max(_SMALLEST_LOOK, _FIRST_LOOK_BYTES // part_count)
    for number, rows in enumerate(FORMATS[part.format].read(part, batch_bytes), 1):
        if number == 1:
            if part.purpose == "training":  # Only then are the files' scales compared.
                read = parse_ratings(rows.of_field("rating", part), part.layout.rating_words, part.layout.out_of)
                findings.ratings = read.filter(pc.is_finite(read)).sort().to_pylist()
            findings.decimal_ids = [name for name in _IDS if _is_decimal(rows.of_field(name, part))]
        if part.date_order is None:
            findings.add_dates(rows, part)
        is_settled = not findings.ambiguous or len(findings.orders) < 2
        is_budget_spent = number * batch_bytes * part_count > _SEARCH_BYTES
        if is_settled or is_budget_spent:
            break
    return findings


def _is_decimal(cells: pa.Array) -> bool:
    return bool(pc.all(pc.match_substring_regex(as_ids(cells), DECIMAL_ID)).as_py())
