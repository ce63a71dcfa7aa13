"""Reads dates in their usual spellings, as milliseconds since 1970. Where a zone is named, they become UTC.

An *order* is "dmy", "mdy" or "ymd". A date such as 01/02/2024 is *ambiguous*: it is valid in several orders. The `part`
is the file that is being read. Its `date_order` is the one that the flag or its own dates have settled, and its
`usual_date_order` is a fallback, from a model's training file or a known export.
"""

import contextlib
import re
import unicodedata
from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from babel.dates import get_month_names
from dateutil import parser

from pipelines.ingest.cells import BLANKS, as_mask, as_text, map_distinct, null_where
from pipelines.ingest.known import known
from pipelines.ingest.part import FilePart
from schemas.arrays import BoolArray
from schemas.errors import FlagNeededError, UserError

DATE_ORDERS = ("dmy", "mdy", "ymd")
TIMESTAMP = pa.timestamp("ms")

_EPOCH = datetime(1970, 1, 1)
_MILLISECOND = timedelta(milliseconds=1)
_FIRST, _LAST = ((datetime(year, 1, 1) - _EPOCH) // _MILLISECOND for year in (1000, 3000))
_UNREADABLE = np.iinfo(np.int64).min
_DAY_MILLISECONDS = 86_400_000
_ANY_ORDER = ""  # In place of an order, for a date that can be read in only one way.
_MOST_SECONDS = 10**11  # Since 1970: past the year 5000. As milliseconds, it is in 1973.
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_COMPACT_FORMATS = {4: "%Y", 8: "%Y%m%d", 14: "%Y%m%d%H%M%S"}  # By the number of digits.
_ZONE_HOURS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
_ZONES = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}

_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:e\+?\d\d)?", re.ASCII)
_CLOCK = re.compile(
    r"(\d\d?[:h]\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.? ?m\b\.?)?)"
    rf" ?(?:(?:gmt|utc)? ?([-+]\d\d?(?::?\d\d)?)\b|({'|'.join(_ZONES).lower()})\b)?",
    re.ASCII,
)
_YEAR_FIRST = re.compile(r"\D*(\d{4}) ?[-/. 年년] ?(\d\d?)(?: ?[-/. 月월] ?(\d\d?))?\D*", re.ASCII)
_YEAR_LAST = re.compile(r"\D*(\d\d?)([-/. ]) ?(\d\d?)(?:\2|,) ?(\d{4}|\d\d)\D*", re.ASCII)


def ambiguous_date_error(part: FilePart, date: str, fitting_orders: Collection[str] = DATE_ORDERS) -> UserError:
    """Return the error for a date such as 01/02/2024. `fitting_orders` are those that the other dates allow."""
    days = {
        order: day for order, day in readings_by_order(date, part.usual_date_order).items() if order in fitting_orders
    }
    doubt = "the year first or last" if "ymd" in days else "the day or the month first"
    if not part.path:  # Rows given in Python.
        return UserError(f"The date {date!r} could have {doubt}. Write it YYYY-MM-DD.")
    return date_order_needed(f"{part.path}: the date {date!r} could have {doubt}.", days)


def date_order_needed(cause: str, days: dict[str, datetime]) -> FlagNeededError:
    """Return the error that asks for --date_order. `days` has one date's meaning in each order.

    Only the user knows which is true, so the message gives the flag for each.
    """
    flags = " or ".join(f"--date_order {order}" for order in days)
    meanings = " or ".join(f"{day.day} {day:%B %Y}" for day in days.values())
    return FlagNeededError(cause, f"Say which with {flags}, which read it as {meanings}.", "--date_order", *days)


def parse_dates(cells: pa.Array, part: FilePart) -> tuple[pa.Array, BoolArray]:
    """Return the dates, null where blank or unreadable, and a mask of the unreadable ones.

    An ambiguous date with no order to settle it stops the run if the part needs its dates, and else is unreadable.
    """

    def parse(cell: str) -> int | None:
        """Return one cell's milliseconds, None if it is blank, or _UNREADABLE."""
        text = _tidy(cell)
        if text in BLANKS or text.startswith("0000-00-00"):
            return None
        meanings = _meanings(text, part)
        if len(meanings) > 1 and part.need_date:
            raise ambiguous_date_error(part, cell.strip())
        return (meanings.pop() - _EPOCH) // _MILLISECOND if len(meanings) == 1 else _UNREADABLE

    if cells.null_count == len(cells):
        return pa.nulls(len(cells), TIMESTAMP), np.zeros(len(cells), np.bool_)
    milliseconds = _all_at_once(cells)
    if milliseconds is None:
        milliseconds = map_distinct(as_text(cells), parse, pa.int64())
    values = milliseconds.fill_null(0).to_numpy()
    unreadable = (values < _FIRST) | (values >= _LAST)  # Outside the years 1000 to 2999, as _UNREADABLE is.
    blank = milliseconds.is_null().to_numpy(zero_copy_only=False)
    return pa.array(values, TIMESTAMP, mask=unreadable | blank), unreadable


def _meanings(text: str, part: FilePart) -> set[datetime]:
    """Return what a tidied date may mean in this file: nothing if it is unreadable, and several if it is ambiguous."""
    settled_order, usual_order = part.date_order, part.usual_date_order
    by_order = _moments(text, may_start_with_year=(settled_order or usual_order) == "ymd")
    if _ANY_ORDER in by_order:
        return {by_order[_ANY_ORDER]}
    if settled_order:  # It is binding: a date that is invalid in it is unreadable.
        return {by_order[settled_order]} if settled_order in by_order else set()
    if usual_order and usual_order in by_order:  # Only a preference: where it is invalid, the other orders count.
        return {by_order[usual_order]}
    return set(by_order.values())


def in_years(dates: pa.Array, years: list[int]) -> BoolArray:
    if not years:
        return np.zeros(len(dates), np.bool_)
    return as_mask(pc.is_in(pc.year(dates), pa.array(years, pa.int64())))


def have_clock_times(cells: pa.Array, dates: pa.Array) -> BoolArray:
    """Mark the dates that have a time of day. Midnight is none, in whichever zone it was written."""
    if dates.null_count == len(dates):
        return np.zeros(len(dates), np.bool_)
    if pa.types.is_timestamp(cells.type) and cells.type.tz:  # Judge by the local time, and not by UTC.
        dates = _to_milliseconds(pc.local_timestamp(cells))
    timed: BoolArray = dates.cast(pa.int64()).fill_null(0).to_numpy() % _DAY_MILLISECONDS > 0
    if timed.any() and pa.types.is_string(cells.type):  # "T00:00+02:00" is midnight, though not in UTC.
        timed &= ~as_mask(pc.match_substring_regex(cells, r"[T ]00:00(:00)?([^:]|$)"))
    return timed


def readings_by_order(cell: str, usual_order: str | None = None) -> dict[str, datetime]:
    """Return what a date such as 01/02/2024 means in each order in which it is valid.

    The result is empty for a cell that is no date, or whose order is not in question, such as "22 Apr 2015".
    """
    by_order = _moments(_tidy(cell), may_start_with_year=usual_order == "ymd")
    return {order: moment for order, moment in by_order.items() if order != _ANY_ORDER}


def unambiguous_date(cell: str) -> datetime | None:
    """Return the date if it can be read in only one order, as "22 Apr 2015" can. Otherwise None."""
    return _moments(_tidy(cell)).get(_ANY_ORDER)


def lack_order(cells: pa.Array, unreadable: BoolArray, part: FilePart) -> BoolArray:
    """Mark those of the `unreadable` dates that are only ambiguous, so that --date_order would mend them."""
    if part.date_order or not unreadable.any():
        return np.zeros(len(cells), np.bool_)
    written = null_where(~unreadable, as_text(cells))
    return as_mask(map_distinct(written, lambda cell: len(set(readings_by_order(cell).values())) > 1, pa.bool_()))


def is_date(cell: str) -> bool:
    """Whether the cell is a date and little else, of a year that a review could have."""
    return len(cell) <= 80 and any(1990 <= moment.year < 2100 for moment in _moments(_tidy(cell)).values())


def _all_at_once(cells: pa.Array) -> pa.Array | None:
    """Parse a whole column with Arrow, which is quick, into milliseconds since 1970.

    None unless the column is all timestamps, all ISO 8601, or all epoch times in one unit.
    """
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _to_milliseconds(cells.cast(TIMESTAMP) if pa.types.is_date(cells.type) else cells)
    if not pa.types.is_string(cells.type) and not pa.types.is_integer(cells.type):
        return None
    text = cells.cast(pa.string())
    text = null_where(pc.binary_length(text).to_numpy(False) == 0, text)
    is_digits = pc.all(pc.ascii_is_decimal(text)).as_py()
    epoch_seconds, epoch_milliseconds = r"^[1-9]\d{8,9}$", r"^[1-9]\d{11,12}$"
    for pattern, factor in ((epoch_seconds, 1000), (epoch_milliseconds, 1)):
        if is_digits and pc.all(pc.match_substring_regex(text, pattern)).as_py():
            return pc.multiply(text.cast(pa.int64()), factor)
    for zone in (None, "UTC"):  # ISO 8601 without an offset, and then with one.
        with contextlib.suppress(pa.ArrowInvalid):
            text[:8].cast(pa.timestamp("us", zone))  # A cast that fails is slow, so try a few first.
            return _to_milliseconds(text.cast(pa.timestamp("us", zone)))
    return None


def _to_milliseconds(timestamps: pa.Array) -> pa.Array:
    """Return timestamps of any unit as whole milliseconds, rounded down."""
    ticks = timestamps.cast(pa.int64()).fill_null(0).to_numpy()
    unit = timestamps.type.unit
    values = ticks * 1000 if unit == "s" else ticks // {"ms": 1, "us": 10**3, "ns": 10**6}[unit]
    return pa.array(values, mask=timestamps.is_null().to_numpy(zero_copy_only=False))


def _tidy(cell: str) -> str:
    """Return a date's text in lower case, with single spaces, and without a spreadsheet's leading apostrophe."""
    if not cell.isascii():  # Without accents, and with full-width forms as ASCII.
        cell = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", cell[:200])))
    return " ".join(cell[:200].lower().split()).removeprefix("'")


def _moments(text: str, *, may_start_with_year: bool = False) -> dict[str, datetime]:
    """Return what a tidied date means in each order in which it is valid. Empty if it is no date.

    A date whose order is not in question has the one key _ANY_ORDER. A date such as 01/02/03 is tried as "dmy"
    and "mdy", and also as "ymd" if `may_start_with_year` says so or if it has dashes.
    """
    try:
        if _NUMBER.fullmatch(text):
            return {_ANY_ORDER: _from_number(text.replace(",", "."))}
        with contextlib.suppress(ValueError):  # Raised unless it is ISO 8601.
            return {_ANY_ORDER: _in_utc(datetime.fromisoformat(text.upper()))}
        # Days and times of day each repeat far more than the two together, so they are parsed apart.
        clock = _CLOCK.search(text)
        without_clock = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
        days = _days(without_clock, may_start_with_year)
        time_of_day = time()
        if clock and days:
            digits, offset, zone_name = clock.groups()
            time_of_day = _time(digits, offset or zone_name or "")
        return {order: _in_utc(datetime.combine(day, time_of_day)) for order, day in days.items()}
    except (ValueError, ArithmeticError):
        return {}


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _from_number(text: str) -> datetime:
    """Read a bare number as 20240131 and the like, as a spreadsheet's day, or as an epoch time."""
    number = float(text)
    if text.isdecimal() and len(text) in _COMPACT_FORMATS and 1900 <= int(text[:4]) <= 2100:
        return datetime.strptime(text, _COMPACT_FORMATS[len(text)])
    if 20_000 <= number < 80_000:  # A spreadsheet's count of days: 1954 to 2119.
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if abs(number) < 1e8 and number != 0:  # As seconds it would fall before March 1973: more likely it is no date.
        raise ValueError(text)
    # Seconds, milli-, micro- or nanoseconds: only one of them gives a plausible year.
    per_second = next((unit for unit in (1, 10**3, 10**6) if abs(number) < _MOST_SECONDS * unit), 10**9)
    # As an integer where possible, since a float has too few digits for nanoseconds.
    microseconds = int(text) * 10**6 // per_second if text.isdecimal() else round(number * 10**6 / per_second)
    return _EPOCH + timedelta(microseconds=microseconds)


@lru_cache(maxsize=1 << 16)
def _days(text: str, may_start_with_year: bool) -> dict[str, datetime]:
    """Return the day that a date without its time means, in each order in which it is valid."""
    days = {}
    for order, (year, month, day) in _year_month_day(text, may_start_with_year).items():
        with contextlib.suppress(ValueError):
            days[order] = datetime(_full_year(year), int(month), int(day))
    return days


def _year_month_day(text: str, may_start_with_year: bool) -> dict[str, tuple[str, str | int, str | int]]:
    """Return a date's (year, month, day) for each order that it could be in. A missing day is the 1st.

    Words other than a month's name are passed over, as in "Reviewed in Spain on". A date such as 01/02/03 may start
    with its year only if `may_start_with_year` says so, or if it has dashes.
    """
    numbers = re.findall(r"[0-9]+", text)
    years = [number for number in numbers if len(number) == 4] or numbers[1:2]  # Else the 15 of "22 Apr 15".
    months = [_months()[word] for word in re.findall(r"[^\W\d]+", text) if word in _months()] if years else []
    if months and len(numbers) <= 2 and not text.endswith(" ago"):  # "ago" is also August in Spanish.
        year = years[0]
        month = months[-1]  # An earlier one may be a weekday: "mar." is Tuesday in Spanish.
        numbers.remove(year)
        day: str | int = numbers[0] if numbers else 1
        return {_ANY_ORDER: (year, month, day)}
    if match := _YEAR_FIRST.fullmatch(text):  # "2015/4/22", or "2015/4"
        return {_ANY_ORDER: (match[1], match[2], match[3] or 1)}
    if match := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text, re.ASCII):  # "04/2015"
        return {_ANY_ORDER: (match[2], match[1], 1)}
    if not (match := _YEAR_LAST.fullmatch(text)):  # "22/04/2015", or "22/04/15"
        return {}
    first, separator, second, third = match.groups()
    could_be_year_first = len(third) == len(first) == 2 and (separator == "-" or may_start_with_year)
    if could_be_year_first:
        return {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    return {"dmy": (third, second, first), "mdy": (third, first, second)}


def _full_year(year: str) -> int:
    """Give a year of two digits its century, as strptime does."""
    if len(year) > 2:
        return int(year)
    return int(year) + (1900 if int(year) >= 69 else 2000)


@cache
def _months() -> dict[str, int]:
    """Return the number of each month's name and abbreviation, in every language that dates are read in."""
    return {"sept": 9} | {
        _tidy(name).strip("."): number
        for language in known("values")["date_languages"].split()
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, language).items()
    }


@lru_cache(maxsize=1 << 17)
def _time(clock: str, zone: str) -> time:
    """Parse a time of day, such as "14h30" or "2:30 pm". `zone` is an offset, a zone's name or empty."""
    with_colons = clock.replace("h", ":").replace(" ", "")
    text = f"{with_colons} {zone}".upper()
    try:
        return time.fromisoformat(text.replace(" ", ""))  # It is quick, but knows only ISO 8601, such as "14:30+02".
    except ValueError:
        # dateutil is slow, but also reads "2:30", "PM" and the names of zones. The default day is dropped again.
        return parser.parse(text, default=_EPOCH, tzinfos=_ZONES).timetz()
