"""Dates in their usual spellings, as milliseconds since 1970. Where a zone is named, they become UTC."""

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

from pipelines.ingest.cells import BLANKS, as_mask, as_text, map_distinct, unless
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
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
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


def ambiguous_date(part: FilePart, date: str, fitting_orders: Collection[str] = DATE_ORDERS) -> UserError:
    """`fitting_orders` are those that the file's other dates allow."""
    days = {order: day for order, day in readings(date, part.usual_date_order).items() if order in fitting_orders}
    doubt = "the year first or last" if "ymd" in days else "the day or the month first"
    if not part.path:  # Rows given in Python.
        return UserError(f"The date {date!r} could have {doubt}. Write it YYYY-MM-DD.")
    return date_order_needed(f"{part.path}: the date {date!r} could have {doubt}.", days)


def date_order_needed(cause: str, days: dict[str, datetime]) -> FlagNeededError:
    """`days` has one date's meaning in each order. Only the user knows which is true, so each gets its command."""
    flags = " or ".join(f"--date_order {order}" for order in days)
    meanings = " or ".join(f"{day.day} {day:%B %Y}" for day in days.values())
    return FlagNeededError(cause, f"Say which with {flags}, which read it as {meanings}.", "--date_order", *days)


def parse_dates(cells: pa.Array, part: FilePart) -> tuple[pa.Array, BoolArray]:
    """The dates, null where blank or unreadable, and which of them are unreadable."""

    def parse(cell: str) -> int | None:
        text = _tidy(cell)
        if text in BLANKS or text.startswith("0000-00-00"):
            return None
        moments = _moments(text, part.date_order or part.usual_date_order)
        if order := part.date_order or (part.usual_date_order in moments and part.usual_date_order):
            moments = {name: moment for name, moment in moments.items() if name in (order, "")}
        if len(distinct := set(moments.values())) > 1 and part.need_date:
            raise ambiguous_date(part, cell.strip())
        return (distinct.pop() - _EPOCH) // _MILLISECOND if len(distinct) == 1 else _UNREADABLE

    if cells.null_count == len(cells):
        return pa.nulls(len(cells), TIMESTAMP), np.zeros(len(cells), np.bool_)
    milliseconds = _all_at_once(cells)
    if milliseconds is None:
        milliseconds = map_distinct(as_text(cells), parse, pa.int64())
    values = milliseconds.fill_null(0).to_numpy()
    unreadable = (values < _FIRST) | (values >= _LAST)
    blank = milliseconds.is_null().to_numpy(zero_copy_only=False)
    return pa.array(values, TIMESTAMP, mask=unreadable | blank), unreadable


def in_years(dates: pa.Array, years: list[int]) -> BoolArray:
    if not years:
        return np.zeros(len(dates), np.bool_)
    return as_mask(pc.is_in(pc.year(dates), pa.array(years, pa.int64())))


def have_clock_times(cells: pa.Array, dates: pa.Array) -> BoolArray:
    """Midnight is no time of day, in whichever zone it was written."""
    if dates.null_count == len(dates):
        return np.zeros(len(dates), np.bool_)
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        dates = _floor(pc.local_timestamp(cells))
    timed: BoolArray = dates.cast(pa.int64()).fill_null(0).to_numpy() % 86_400_000 > 0
    if timed.any() and pa.types.is_string(cells.type):
        timed &= ~as_mask(pc.match_substring_regex(cells, r"[T ]00:00(:00)?([^:]|$)"))
    return timed


def readings(cell: str, usual_order: str | None = None) -> dict[str, datetime]:
    """For a date such as 01/02/2024, the moment that it means in each order in which it is valid. Else empty."""
    return {order: moment for order, moment in _moments(_tidy(cell), usual_order).items() if order}


def plain_moment(cell: str) -> datetime | None:
    """That of a date whose order is not in question."""
    return _moments(_tidy(cell), None).get("")


def lack_order(cells: pa.Array, unreadable: BoolArray, part: FilePart) -> BoolArray:
    """Which of the unreadable dates --date_order would mend."""
    if part.date_order or not unreadable.any():
        return np.zeros(len(cells), np.bool_)
    written = unless(~unreadable, as_text(cells))
    return as_mask(map_distinct(written, lambda cell: len(set(readings(cell).values())) > 1, pa.bool_()))


def is_date(cell: str) -> bool:
    """A date and little else, of a year that a review could have."""
    return len(cell) <= 80 and any(1990 <= moment.year < 2100 for moment in _moments(_tidy(cell), None).values())


def _all_at_once(cells: pa.Array) -> pa.Array | None:
    """Arrow's reading of a column that is all timestamps, all ISO 8601 or all epoch times in one unit."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return _floor(cells.cast(TIMESTAMP) if pa.types.is_date(cells.type) else cells)
    if not pa.types.is_string(cells.type) and not pa.types.is_integer(cells.type):
        return None
    text = cells.cast(pa.string())
    text = unless(pc.binary_length(text).to_numpy(False) == 0, text)
    is_digits = pc.all(pc.ascii_is_decimal(text)).as_py()
    for pattern, factor in ((r"^[1-9]\d{8,9}$", 1000), (r"^[1-9]\d{11,12}$", 1)):
        if is_digits and pc.all(pc.match_substring_regex(text, pattern)).as_py():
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
    if not cell.isascii():  # Without accents, and with full-width forms as ASCII.
        cell = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", cell[:200])))
    return " ".join(cell[:200].lower().split()).removeprefix("'")


def _moments(text: str, order: str | None) -> dict[str, datetime]:
    """What a date may mean, by the order that it would be in. The key is "" where no order is in question."""
    try:
        if _NUMBER.fullmatch(text):
            return {"": _from_number(text.replace(",", "."))}
        with contextlib.suppress(ValueError):
            return {"": _in_utc(datetime.fromisoformat(text.upper()))}
        # Days and times of day each repeat far more than the two together, so they are parsed apart.
        clock = _CLOCK.search(text)
        days = _days(f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text, order == "ymd")
        at = _time(clock[1], clock[2] or clock[3] or "") if clock and days else time()
        return {name: _in_utc(datetime.combine(day, at)) for name, day in days.items()}
    except (ValueError, ArithmeticError):
        return {}


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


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


@lru_cache(maxsize=1 << 16)
def _days(text: str, may_start_with_year: bool) -> dict[str, datetime]:
    """Words other than a month's name are passed over, as in "Reviewed in Spain on"."""
    spellings: dict[str, tuple[str, str | int, str | int]] = {}
    numbers = re.findall(r"[0-9]+", text)
    years = [number for number in numbers if len(number) == 4] or numbers[1:2]
    months = [_months()[word] for word in re.findall(r"[^\W\d]+", text) if years and word in _months()]
    if months and len(numbers) <= 2 and not text.endswith(" ago"):
        numbers.remove(years[0])
        spellings[""] = years[0], months[-1], numbers[0] if numbers else 1  # The weekday "mar." comes first.
    elif match := _YEAR_FIRST.fullmatch(text):
        spellings[""] = match[1], match[2], match[3] or 1
    elif match := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text, re.ASCII):
        spellings[""] = match[2], match[1], 1
    elif match := _YEAR_LAST.fullmatch(text):
        first, separator, second, third = match.groups()
        spellings = {"dmy": (third, second, first), "mdy": (third, first, second)}
        if len(third) == len(first) == 2 and (separator == "-" or may_start_with_year):
            spellings["ymd"] = first, second, third
    days = {}
    for order, (year, month, day) in spellings.items():
        century = 0 if len(year) > 2 else 1900 if int(year) >= 69 else 2000  # As strptime has it.
        with contextlib.suppress(ValueError):
            days[order] = datetime(century + int(year), int(month), int(day))
    return days


@cache
def _months() -> dict[str, int]:
    return {"sept": 9} | {
        _tidy(name).strip("."): number
        for language in known("values")["date_languages"].split()
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, language).items()
    }


@lru_cache(maxsize=1 << 17)
def _time(clock: str, zone: str) -> time:
    text = f"{clock.replace('h', ':').replace(' ', '')} {zone}".upper()
    with contextlib.suppress(ValueError):
        return time.fromisoformat(text.replace(" ", ""))
    return parser.parse(text, default=_EPOCH, tzinfos=_ZONES).timetz()
