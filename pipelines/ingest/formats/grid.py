"""What CSV files and spreadsheets share: a header, and untidy rows below it."""

from collections.abc import Callable
from typing import Any

from pipelines.ingest import rejects
from pipelines.ingest.cells import text_array
from pipelines.ingest.formats import totals
from pipelines.ingest.formats.header import Header, is_blank
from pipelines.ingest.names import column_keys, plain
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.source import Source
from schemas.errors import UserError


def whole_grid(source: Source, format: str, header: Header, dialect: dict[str, Any], **details: Any) -> FilePart:
    dialect |= {"start": header.start, "title_rows": header.title_rows}
    return source.part(format, header.names, wordings=list(header.wordings), dialect=dialect, **details)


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
        headers = part.wordings or part.names
        named = (index + 1 for index, key in enumerate(keys) if headers[index] or key in self._indexes)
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
                return self.reject_for_width(row, number)
            row = row + [""] * (self.width - len(row))
        self._rows.append(row)
        self.numbers.append(number)
        return True

    def reject(self, reason: str, number: int) -> bool:
        self._faults[len(self._rows)] = reason
        self._rows.append([""] * self.width)
        self.numbers.append(number)
        return True

    def reject_for_width(self, row: list[str], number: int) -> bool:
        return self.reject(rejects.TOTALS if totals.are_totals(row) else rejects.BAD_WIDTH, number)

    def may_end_batch(self) -> bool:
        """Only the next row tells whether what looks like totals is at the table's end."""
        return not totals.count_at_end(self._rows)

    def take(self, unit: str, raw: Callable[[int], str]) -> RawRows:
        for index in range(len(self._rows) - totals.count_at_end(self._rows), len(self._rows)):
            self._faults[index] = rejects.TOTALS
            self._rows[index] = [""] * self.width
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
