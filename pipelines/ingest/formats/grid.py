"""What CSV files and spreadsheets share: a header, and untidy rows below it.

A *part* is a file, or a piece of one, with all that is needed to read it. A *fault* is a row that cannot be used, and
will be rejected. *Totals* are the rows of sums and means that people add under a table.
"""

from collections.abc import Callable
from typing import Any

from pipelines.ingest import rejects
from pipelines.ingest.cells import text_array
from pipelines.ingest.formats import totals
from pipelines.ingest.formats.header import Header, is_blank
from pipelines.ingest.names import column_keys, normalise_name
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.source import Source
from schemas.errors import UserError


def whole_grid(source: Source, format: str, header: Header, dialect: dict[str, Any], **details: Any) -> FilePart:
    """Return the one part that is a whole CSV file or sheet, with its header."""
    dialect |= {"start": header.start, "title_rows": header.title_rows}
    return source.part(format, header.names, wordings=list(header.wordings), dialect=dialect, **details)


class Grid:
    """Gathers the rows of a batch. It pads short ones, skips blank ones, and notes the faults."""

    def __init__(self, part: FilePart) -> None:
        """Work out from the part's header where its wanted columns are, and how wide a row must be."""
        indexes = {key: index for index, key in enumerate(column_keys(part.names))}
        self._path = part.path
        self._header = list(map(normalise_name, part.names))
        self._indexes = {name: indexes[name] for name in part.wanted}  # Of the columns that are read.
        # By field, such as "text": the index of its first column.
        index_of_field = {field: self._indexes.get(names[0]) for field, names in part.layout.columns.items()}
        self.rating_index = index_of_field.get("rating")
        self._text_index = index_of_field.get("text") or 0
        # A row with a longer text cannot be the header once more. The margin allows for stray blanks and signs.
        self._longest_name = max(map(len, part.names), default=0) + 8
        # A row is broken if it ends before its text, or before its rating, which only scoring can do without.
        last_needed = self._text_index if part.purpose == "scoring" else max(self._text_index, self.rating_index or 0)
        self._least_cells = last_needed + 1

        self.width = len(part.names)
        # A header may end in empty cells that its rows lack. A text that spills into them has lost its quotes.
        self.used_width = self.width  # The width without those cells.
        if any(part.names):
            headers = part.wordings or part.names
            named_or_read = [index for key, index in indexes.items() if headers[index] or key in self._indexes]
            self.used_width = max(named_or_read, default=-1) + 1

        self._rows: list[list[str]] = []
        self.numbers: list[int] = []  # Of each row's line in the file.
        self._faults: dict[int, str] = {}  # The reason, by the row's index.

    def add(self, row: list[str], number: int) -> bool:
        """Add a row, or a fault if its width is wrong. `number` is its line in the file.

        Return False for a blank row or a repeated header, and skip it.
        """
        # Most rows have the right width and a long text, and need none of these checks.
        if len(row) != self.used_width or len(row[self._text_index]) <= self._longest_name:
            if is_blank(row) or self._repeats_header(row, number):
                return False
            # Some programs leave out a row's last empty cells, and some add more.
            if len(row) < self._least_cells or not is_blank(row[self.used_width :]):
                return self.reject_for_width(row, number)
            row = row + [""] * (self.width - len(row))
        self._rows.append(row)
        self.numbers.append(number)
        return True

    def reject(self, reason: str, number: int) -> bool:
        """Add a blank row in place of a broken one, with the reason. Return True, as `add` does for an added row."""
        self._faults[len(self._rows)] = reason
        self._rows.append([""] * self.width)
        self.numbers.append(number)
        return True

    def reject_for_width(self, row: list[str], number: int) -> bool:
        return self.reject(rejects.TOTALS if totals.are_totals(row) else rejects.BAD_WIDTH, number)

    def may_end_batch(self) -> bool:
        """Whether the last rows do not look like totals. Only later rows tell whether such rows end the table."""
        return not totals.count_at_end(self._rows)

    def take(self, unit: str, raw: Callable[[int], str]) -> RawRows:
        """Return the gathered rows, with any totals at their end marked as faults, and start a new batch.

        `unit` is what the rows' numbers count, such as "line". `raw` gives the row at an index as the file has it.
        """
        for index in range(len(self._rows) - totals.count_at_end(self._rows), len(self._rows)):
            self._faults[index] = rejects.TOTALS
            self._rows[index] = [""] * self.width
        cells = {name: text_array([row[index] for row in self._rows]) for name, index in self._indexes.items()}
        rows = RawRows(cells, unit, self.numbers, raw, self._faults)
        self._rows, self.numbers, self._faults = [], [], {}
        return rows

    def _repeats_header(self, row: list[str], number: int) -> bool:
        """Whether a row is the header once more, as where files were joined. Raise if its order differs."""
        if not 2 <= self.used_width <= len(row) or normalise_name(row[self._text_index]) not in self._header:
            return False
        names, header = list(map(normalise_name, row[: self.used_width])), self._header[: self.used_width]
        is_only_numbers = not "".join(names).strip("0123456789")  # Such a row may as well be data.
        if sorted(names) != sorted(header) or is_only_numbers:
            return False
        if names != header:
            raise UserError(
                f"{self._path} has a second header at line {number:,}, with its columns in another order. "
                "Save that part as a file of its own."
            )
        return True
