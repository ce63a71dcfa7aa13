"""What CSV files and spreadsheets share: a header somewhere near the top, and untidy rows below it."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pipelines.ingest import rejects
from pipelines.ingest.cells import text_array
from pipelines.ingest.dates import is_date
from pipelines.ingest.known import known
from pipelines.ingest.names import column_keys, named_fields, plain
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.ratings import is_number
from pipelines.ingest.source import Source
from schemas.errors import UserError

HEADER_SEARCH_ROWS = 100


class Header(NamedTuple):
    merit: tuple[int, ...]  # Compares the readings of one file: the higher, the likelier.
    names: list[str]  # Blank where the file has no header.
    start: int  # The index of the first row to read.
    title_rows: int = 0  # Those that are passed over, and are not blank.


def find_header(source: Source, rows: Sequence[list[str]]) -> Header:
    """The first row that names the fields; failing that, the first that is as wide as the table, if it is no data."""
    widths = Counter(len(row) for row in rows if not is_blank(row))
    width, alike = widths.most_common(1)[0] if widths else (0, 0)
    given = source.options.named_columns
    best, index = 0, None
    for number, row in enumerate(rows):
        found = named_fields(row[:500]) | {given[name] for name in map(plain, row[:500]) if name in given}
        merit = len(found) + 10 * ("text" in found)
        if len(found) > 1 and merit > best and ({"text", "rating"} <= found or not _is_data(row)):
            best, index = merit, number
            if "text" in found and ("rating" in found or len(found) > 2):
                break
    shape = (width > 1 and alike >= 0.6 * widths.total(), alike, width)
    if index is None:  # A spreadsheet pads a title to the table's width.
        full = (number for number, row in enumerate(rows) if len(row) >= width and 2 * sum(map(bool, row)) >= width)
        index = next((number for number in full if width < 2 or sum(map(bool, rows[number])) > 1), 0)
        if not rows or _is_data(rows[index]) or _recurs(rows[index], rows[index + 1 :]):
            return Header((0, *shape), [""] * width, 0)
        best = len(rows[index]) == 1 and "text" in named_fields(rows[index]) and width < 2
    # Sorting a file can leave reviews above its header, and they are no title.
    header = rows[index]
    above = (n for n in range(index) if len(rows[n]) == len(header) > 2 and all(rows[n]) and _is_data(rows[n]))
    start = next(above, index + 1)
    marks = tuple(known("values")["subheader"])
    while index < start < len(rows) and any(cell.startswith(marks) for cell in rows[start]):
        start += 1
    passed = sum(not is_blank(row) for row in rows[:start]) - (start > index)
    return Header((best, *shape), [name.strip()[:200] for name in header], start, passed)


def whole_grid(source: Source, format: str, header: Header, dialect: dict[str, Any], **details: Any) -> FilePart:
    dialect |= {"start": header.start, "title_rows": header.title_rows}
    return source.part(format, header.names, dialect=dialect, **details)


def _is_data(row: list[str]) -> bool:
    is_numbering = len(row) > 1 and row[1:] in ([str(n + first) for n in range(len(row) - 1)] for first in (0, 1))
    is_numbering &= row[0] in ("", "0")  # As pandas writes columns that have no names.
    return not is_numbering and (any(is_number(cell) or is_date(cell) for cell in row[:500]) or _is_sentence(row))


def _recurs(row: list[str], below: Sequence[list[str]]) -> bool:
    """Whether one of its cells stands twice more in that column, as a value does and a name does not."""
    alike = Counter(
        cell for other in below if other != row for cell, own in zip(other, row, strict=False) if cell == own
    )
    recurs = any(count > 1 and cell.strip() and not is_number(cell) for cell, count in alike.items())
    return recurs and "text" not in named_fields(row[:500])


def _is_sentence(row: list[str]) -> bool:
    return len(row) == 1 and row[0].count(" ") > 2 and not row[0].rstrip().endswith(("?", ":"))


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip("\ufeff\x1a \t\r\n\xa0")


class Grid:
    """Gathers the rows of a batch."""

    def __init__(self, part: FilePart) -> None:
        keys = column_keys(part.names)
        self._path, self._header = part.path, list(map(plain, part.names))
        self._indexes = {name: keys.index(name) for name in part.wanted}
        first = {field: self._indexes.get(own[0]) for field, own in part.layout.columns.items()}
        self.rating = first.get("rating")
        self._text = first.get("text") or 0
        self._name_length = max(map(len, part.names), default=0) + 8
        self._needed = 1 + max(self._text, self.rating or 0 if part.purpose != "scoring" else 0)
        self.width = len(keys)
        # A header may end in empty cells that its rows lack. A text that spills into them has lost its quotes.
        named = (index + 1 for index, key in enumerate(keys) if part.names[index] or key in self._indexes)
        self.used = max(named, default=0) if any(part.names) else self.width
        self._rows: list[list[str]] = []
        self.numbers: list[int] = []
        self._faults: dict[int, str] = {}

    def add(self, row: list[str], number: int) -> bool:
        """False for an empty row and a repeated header, which are no rows of the table."""
        if len(row) != self.used or len(row[self._text]) <= self._name_length:
            if is_blank(row) or self._repeats_header(row, number):
                return False
            # Some programs leave out a row's last empty cells, and some add more.
            if len(row) < self._needed or not is_blank(row[self.used :]):
                return self.reject(rejects.BAD_WIDTH, number)
            row = row + [""] * (self.width - len(row))
        self._rows.append(row)
        self.numbers.append(number)
        return True

    def reject(self, reason: str, number: int) -> bool:
        self._faults[len(self._rows)] = reason
        self._rows.append([""] * self.width)
        self.numbers.append(number)
        return True

    def take(self, unit: str, raw: Callable[[int], str]) -> RawRows:
        cells = {name: text_array([row[index] for row in self._rows]) for name, index in self._indexes.items()}
        rows = RawRows(cells, unit, self.numbers, raw, self._faults)
        self._rows, self.numbers, self._faults = [], [], {}
        return rows

    def _repeats_header(self, row: list[str], number: int) -> bool:
        if not 2 <= self.used <= len(row) or plain(row[self._text]) not in self._header:
            return False
        names, header = list(map(plain, row[: self.used])), self._header[: self.used]
        if sorted(names) != sorted(header) or not "".join(names).strip("0123456789"):
            return False
        if names != header:
            raise UserError(
                f"{self._path} has a second header at line {number:,}, with its columns in another order. "
                "Save that part as a file of its own."
            )
        return True
