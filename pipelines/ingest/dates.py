"""Dates in their usual spellings, as milliseconds since 1970. Where a zone is named, they become UTC."""

import contextlib
import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from pipelines.ingest.cells import BLANKS, NARROW, as_text, map_distinct
from pipelines.ingest.piece import Piece

DATE_ORDERS = ("dmy", "mdy", "ymd")
TIMESTAMP = pa.timestamp("ms")

_EPOCH = datetime(1970, 1, 1)
_MILLISECOND = timedelta(milliseconds=1)
_FIRST, _LAST = ((datetime(year, 1, 1) - _EPOCH) // _MILLISECOND for year in (1000, 3000))
_UNREADABLE = np.iinfo(np.int64).min
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)

_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:e\+?\d\d)?", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})[-/. 年] ?(\d\d?)(?:[-/. 月] ?(\d\d?))?[日月]?\.?(?!\d)(.*)", re.ASCII)
_SHORT = re.compile(r"(?:[a-z]{3,9},? )?(\d\d?)([-/. ]) ?(\d\d?)(?:\2|,) ?(\d{4}|\d\d)(?![\d:])(.*)", re.ASCII)
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_LEAD_IN = re.compile(r"^(?:reviewed|posted|written)(?: in .* on| on)? |^'| \([a-z ]+\)$")
_OFFSET_FROM_GMT = re.compile(r"(?:gmt|utc) ?(?=[-+]\d)")  # dateutil would turn its sign round, as POSIX does.
_ZONE_HOURS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}


class AmbiguousDateError(Exception):
    """Its argument is a date that reads differently with the day or the month first."""


def ambiguous_date_message(path: str, date: str) -> str:
    orders = readings(date)
    doubt = "the year first or last" if "ymd" in orders else "the day or the month first"
    flags = " or ".join(f"--date_order {order}" for order in orders)
    return f"{path}: the date {date!r} could have {doubt}. Say which with {flags}."


def parse_dates(cells: pa.Array, piece: Piece) -> tuple[pa.Array, NDArray[np.bool_]]:
    """The dates, null where blank or unreadable, and which of them are unreadable."""

    def parse(cell: str) -> int | None:
        try:
            return _milliseconds(cell, piece.date_order)
        except AmbiguousDateError:
            if piece.usual_date_order in readings(cell):
                return _milliseconds(cell, piece.usual_date_order)
            if piece.need_date:
                raise
            return None

    if cells.null_count == len(cells):
        return pa.nulls(len(cells), TIMESTAMP), np.zeros(len(cells), np.bool_)
    milliseconds = _all_at_once(cells)
    if milliseconds is None:
        milliseconds = map_distinct(as_text(cells), parse, pa.int64())
    values = milliseconds.fill_null(0).to_numpy()
    unreadable = (values < _FIRST) | (values >= _LAST)
    blank = milliseconds.is_null().to_numpy(zero_copy_only=False)
    return pa.array(values, TIMESTAMP, mask=unreadable | blank), unreadable


def readings(cell: str, usual_order: str | None = None) -> dict[str, datetime]:
    """For a date such as 01/02/2024, the day that it means in each order in which it is valid. Else empty.

    24/01/15 is thought to have its year first only where that is the usual order.
    """
    match = _SHORT.fullmatch(_tidy(cell))
    if not match:
        return {}
    return _readings(match) | (_readings(match, "ymd") if usual_order == "ymd" else {})


def _all_at_once(cells: pa.Array) -> pa.Array | None:
    """Arrow's reading of a column that is all timestamps, all ISO 8601 or all epoch times in one unit."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _floor(cells.cast(TIMESTAMP) if pa.types.is_date(cells.type) else cells)
    if not pa.types.is_string(cells.type) and not pa.types.is_integer(cells.type):
        return None
    text = cells.cast(pa.string())
    text = pc.if_else(pc.equal(text, ""), pa.scalar(None, pa.string()), text)
    for pattern, factor in ((r"^[1-9]\d{8,9}$", 1000), (r"^[1-9]\d{11,12}$", 1)):
        if pc.all(pc.match_substring_regex(text, pattern)).as_py():
            return pc.multiply(text.cast(pa.int64()), factor)
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            text[:8].cast(pa.timestamp("us", zone))  # A cast that fails is slow, so try a few first.
            return _floor(text.cast(pa.timestamp("us", zone)))
    return None


def _floor(timestamps: pa.Array) -> pa.Array:
    ticks = timestamps.cast(pa.int64()).fill_null(0).to_numpy()
    unit = timestamps.type.unit
    values = ticks * 1000 if unit == "s" else ticks // {"ms": 1, "us": 10**3, "ns": 10**6}[unit]
    return pa.array(values, mask=timestamps.is_null().to_numpy(zero_copy_only=False))


def _tidy(cell: str) -> str:
    narrow = cell if cell.isascii() else cell.translate(NARROW)
    return _LEAD_IN.sub("", " ".join(narrow.lower().split())[:100])


def _milliseconds(cell: str, order: str | None) -> int | None:
    text = _tidy(cell)
    if text in BLANKS or text.startswith("0000-00-00"):
        return None
    try:
        moment = _parse(text, order)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, ArithmeticError):
        return _UNREADABLE
    except AmbiguousDateError:
        raise AmbiguousDateError(cell.strip()) from None
    return (moment - _EPOCH) // _MILLISECOND


def _parse(text: str, order: str | None) -> datetime:
    if _NUMBER.fullmatch(text):
        return _from_number(text.replace(",", "."))
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    if match := _YEAR_FIRST.fullmatch(text):
        return _at_time(datetime(int(match[1]), int(match[2]), int(match[3] or 1)), match[4])
    if match := _SHORT.fullmatch(text):
        days = _readings(match, order)
        if len(set(days.values())) > 1:
            raise AmbiguousDateError
        if days:
            return _at_time(days.popitem()[1], match[5])
    elif _MONTH_NAME.search(text):
        return _with_month_name(text)
    raise ValueError(text)


def _from_number(text: str) -> datetime:
    number = float(text)
    if text.isdecimal() and len(text) in (4, 8, 14) and 1900 <= int(text[:4]) <= 2100:
        return datetime.strptime(text, "%Y%m%d%H%M%S"[: len(text) - 2])
    if 20_000 <= number < 80_000:  # A spreadsheet's count of days: 1954 to 2119.
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if abs(number) < 1e8 and number != 0:  # As seconds it would fall before March 1973: more likely it is no date.
        raise ValueError(text)
    # Seconds, milli-, micro- or nanoseconds: only one of them gives a plausible year.
    per_second = next((10**power for power in (0, 3, 6) if abs(number) < 10 ** (11 + power)), 10**9)
    microseconds = int(text) * 10**6 // per_second if text.isdecimal() else round(number * 10**6 / per_second)
    return _EPOCH + timedelta(microseconds=microseconds)


def _readings(match: re.Match[str], order: str | None = None) -> dict[str, datetime]:
    first, separator, second, third = match.group(1, 2, 3, 4)
    spellings = {"dmy": (third, second, first), "mdy": (third, first, second)}
    if len(third) == 2 and len(first) == 2 and (separator == "-" or order == "ymd"):
        spellings["ymd"] = (first, second, third)
    days = {}
    for name, (year, month, day) in spellings.items():
        if order in (None, name):
            with contextlib.suppress(ValueError):
                days[name] = datetime(_full_year(int(year)), int(month), int(day))
    return days


def _full_year(year: int) -> int:
    return year if year > 99 else year + (1900 if year >= 69 else 2000)  # As strptime has it.


def _at_time(day: datetime, clock: str) -> datetime:
    if not clock:
        return day
    moment = _clock(clock.lstrip("t,_ "))
    return datetime.combine(day, moment.timetz())


@lru_cache(maxsize=1 << 17)
def _clock(text: str) -> datetime:
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(f"1970-01-01T{text.upper()}")
    return _dateutil(f"1970-01-01 {text}", _EPOCH)


def _with_month_name(text: str) -> datetime:
    moment = _dateutil(text, datetime(1004, 1, 1))
    if moment.year == 1004:  # It names no year.
        raise ValueError(text)
    return moment


def _dateutil(text: str, default: datetime) -> datetime:
    return parser.parse(_OFFSET_FROM_GMT.sub("", text).upper(), default=default, tzinfos=_zone_offset)


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    if name is None or offset is not None:
        return offset
    if name not in _ZONE_HOURS:
        raise ValueError(name)
    return _ZONE_HOURS[name] * 3600
