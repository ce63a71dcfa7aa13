"""Reads CSV, TSV and their kin. `inspect` looks at a file's start, and `read` yields its rows on a worker.

A *part* is a file, or a piece of one, with all that is needed to read it. Its *dialect* has the `separator`, the style
of `quotes`, whether a space follows each separator (`padded`), and the number of lines before the first row (`start`).
A Grid gathers a batch's rows, and a *fault* is a row that could not be parsed, which will be rejected.
The grid's `width` is the header's number of cells, and its `used_width` leaves out the empty ones at the end.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from pipelines.ingest import decoding, rejects, streams
from pipelines.ingest.formats.grid import Grid, whole_grid
from pipelines.ingest.formats.header import HEADER_SEARCH_ROWS, SEPARATORS, TEXT_MERIT, Header, find_header, is_blank
from pipelines.ingest.limits import MAX_RECORD_BYTES
from pipelines.ingest.names import known_layout
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.ratings import is_rating
from pipelines.ingest.source import Source
from schemas.errors import UserError

TITLE = "CSV"
_NO_SEPARATOR = "\udfff"  # No decoded text holds it, so a file of one column keeps its commas.
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_HEADER_SEARCH_LINES = 2000  # A survey's header holds whole pages of instructions.
_QUOTE_SAMPLE_LINES = 500  # They show the style of quoting, where the first quote comes late in a file.
# Short rows and lines take more memory than their bytes.
_ROW_OVERHEAD = 100
_LINE_OVERHEAD = 10

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))


def recognises(source: Source) -> bool:
    """Any text may be CSV, so this reader is tried last."""
    return True


def inspect(source: Source) -> list[FilePart]:
    """Find the file's header, separator and style of quoting. Return its one part, or none if it has no columns."""
    lines = [decoding.decode(line) for line in source.lines[:20_000]]
    header, separator = _header_and_separator(source, lines)
    dialect: dict[str, Any] = {
        "separator": separator if len(header.names) > 1 else _NO_SEPARATOR,
        "padded": header.start > 0 and f"{separator} " in lines[header.start - 1],  # By the header's last line.
    }
    if source.options.quotes:
        dialect["quotes"] = source.options.quotes
    elif known_layout(header.names).get("never_quotes"):  # The header is that of a known export.
        dialect["quotes"] = "none"
    else:
        dialect["quotes"] = _quote_style(lines[header.start :], dialect, len(header.names))
    return [whole_grid(source, "delimited", header, dialect, encoding=source.encoding)] if header.names else []


def read(part: FilePart, batch_bytes: int) -> Iterator[RawRows]:
    """Yield the rows in batches. A broken row is marked as a fault, but an unclosed quote stops the run."""
    lines = _Lines(part, min(batch_bytes, streams.BLOCK_BYTES))
    grid = Grid(part)
    last_lines: list[int] = []  # Of each row in the grid.
    for row, start, end in _parsed_rows(part, lines, grid.width):
        if end > start and _are_swallowed_rows(lines.between(start, end), part.dialect["separator"], grid):
            raise _unclosed_quote(part, start)
        if lines.has_undecoded_bytes and decoding.has_undecoded_bytes("".join(lines.between(start, end))):
            is_added = grid.reject(rejects.BAD_ENCODING, start)
        elif row is None:
            is_added = grid.reject(rejects.BAD_QUOTES, start)
        elif len(row) < grid.used_width and not is_blank(row) and not lines.line(end).endswith(("\n", "\r")):
            is_added = grid.reject_for_width(row, start)  # The file stops in the middle of a row.
        else:
            is_added = grid.add(row, start)
        if is_added:  # As a row or as a fault. Only blank rows and repeated headers are not.
            last_lines.append(end)
        if lines.size + _ROW_OVERHEAD * len(last_lines) >= batch_bytes and grid.may_end_batch():
            yield from _batch(grid, lines, last_lines)
            last_lines = []
    yield from _batch(grid, lines, last_lines)


def _parsed_rows(part: FilePart, lines: "_Lines", width: int) -> Iterator[tuple[list[str] | None, int, int]]:
    """Yield (cells, first line, last line) for each row. The cells are None if its quotes are misplaced.

    An error within one line costs at most that row. One that spans lines is an unclosed quote, which stops the run.
    """
    end = part.dialect["start"]
    for reader in _readers(iter(lines), part.dialect, width):
        lines_before = end  # Each reader's `line_num` counts only its own lines.
        while True:
            start = end + 1
            try:
                row = next(reader)
            except StopIteration:
                break
            except csv.Error as error:
                spans_lines = lines_before + reader.line_num > start
                ends_inside_quotes = "unexpected end" in str(error)
                if spans_lines or ends_inside_quotes:
                    raise _unclosed_quote(part, start) from None
                row = _despite_quotes(lines.line(start), part.dialect, width)
            lines.last_parsed = end = lines_before + reader.line_num
            yield row, start, end


class _Lines:
    """The file's decoded lines. It feeds the parser, and holds the batch's lines so that a reject can quote them."""

    def __init__(self, part: FilePart, block_bytes: int) -> None:
        self._part = part
        self._block_bytes = block_bytes
        self._held: list[str] = []
        self._first = 1  # The number of the first line held.
        self.last_parsed = 0  # The number of the last line of the last whole row. The caller sets it.
        self.size = 0  # Roughly the bytes that were parsed since `drop_parsed`.
        self.has_undecoded_bytes = False

    def __iter__(self) -> Iterator[str]:
        return islice(chain.from_iterable(self._blocks()), self._part.dialect["start"], None)

    def line(self, number: int) -> str:
        return self._held[number - self._first]

    def between(self, start: int, end: int) -> list[str]:
        """Return the lines numbered from `start` to `end`, both included."""
        return self._held[start - self._first : end - self._first + 1]

    def drop_parsed(self) -> None:
        del self._held[: max(0, self.last_parsed + 1 - self._first)]
        self._first, self.size = self.last_parsed + 1, 0

    def _blocks(self) -> Iterator[list[str]]:
        """Yield the decoded lines a block at a time, and stop the run if one record grows past the limit."""
        path, parsed_before, record_bytes = self._part.path, 0, 0
        for block in decoding.line_blocks(decoding.utf8_blocks(self._part, self._block_bytes), path):
            try:
                lines = list(map(bytes.decode, block))
            except UnicodeDecodeError:
                lines = list(map(decoding.decode, block))
                self.has_undecoded_bytes = True
            is_start_of_file = not self._held and self._first == 1
            if lines and is_start_of_file:
                lines[0] = lines[0].removeprefix("\ufeff")  # The byte-order mark.
            size = sum(map(len, block)) + _LINE_OVERHEAD * len(block)
            # If no row ended in the last block, one record is still growing.
            record_bytes = record_bytes + size if parsed_before == self.last_parsed else 0
            if record_bytes > MAX_RECORD_BYTES:
                raise decoding.record_too_large(f"{path}, from line {parsed_before + 1:,},")
            parsed_before = self.last_parsed
            self._held += lines
            yield lines
            self.size += size


def _batch(grid: Grid, lines: _Lines, last_lines: list[int]) -> Iterator[RawRows]:
    """Yield the grid's rows as one batch, if it has any, and then let go of their lines.

    `last_lines` has the number of each row's last line.
    """
    first_lines = grid.numbers

    def raw_text(index: int) -> str:
        return "".join(lines.between(first_lines[index], last_lines[index])).rstrip("\r\n")

    if last_lines:
        yield grid.take("line", raw_text)
    lines.drop_parsed()


def _readers(lines: Iterator[str], dialect: dict[str, Any], width: int) -> Iterator[Any]:
    """Yield the one or two CSV readers that together read all the lines. Exhaust each before asking for the next.

    One will do if the style of quoting is known. It is unknown if the file's start held no quote. Then a first reader
    stops before the first line that has one, and the lines from there on show the style for a second reader.
    """
    if dialect["quotes"] is not None:
        yield _reader(lines, dialect)
        return
    held_back: list[str] = []  # Taken from `lines`, and left for the second reader.

    def lines_before_first_quote() -> Iterator[str]:
        for line in lines:
            if '"' in line:
                held_back.append(line)
                return
            yield line

    yield _reader(lines_before_first_quote(), dialect)
    held_back.extend(islice(lines, _QUOTE_SAMPLE_LINES))
    quotes = _quote_style(held_back, dialect, width)
    yield _reader(chain(held_back, lines), dialect | {"quotes": quotes})


def _reader(lines: Iterable[str], dialect: dict[str, Any]) -> Any:
    """Return Python's CSV reader for a dialect."""
    # Without `strict`, an unclosed quote would swallow the rest of the file in silence.
    return csv.reader(
        lines,
        delimiter=dialect["separator"],
        skipinitialspace=dialect["padded"],
        quoting=csv.QUOTE_NONE if dialect["quotes"] == "none" else csv.QUOTE_MINIMAL,
        escapechar="\\" if dialect["quotes"] == "backslash" else None,
        strict=True,
    )


def _unclosed_quote(part: FilePart, line: int) -> UserError:
    return UserError(
        f"{part.path} has an unclosed quote in the row at line {line:,}, which hides the rows after it, or a record "
        f"over {MAX_RECORD_BYTES >> 20} MB. Mend that row; if the file never quotes its fields, add --quotes none."
    )


def _are_swallowed_rows(lines: list[str], separator: str, grid: Grid) -> bool:
    """Whether the lines of one parsed row are really several rows, which two stray quotes have joined.

    A review's paragraphs span lines too. But rows all have the table's width, and a rating in its column. Prose has
    commas, so without tabs it takes more to be sure.
    """
    width, rating_index = grid.used_width, grid.rating_index
    if width < 2 or lines[-1].count(separator) != width - 1:  # A quick test of one line, before all are split.
        return False
    rows = [line.split(separator) for line in lines if line.strip()]
    if any(len(row) != width for row in rows):
        return False
    if rating_index is None:
        return separator == "\t" and width > 2
    return all(is_rating(row[rating_index]) for row in rows) and (separator == "\t" or len(rows) > 2)


def _despite_quotes(line: str, dialect: dict[str, Any], width: int) -> list[str] | None:
    """Split a line that the CSV parser refused, such as `5,"Wow" is the word`, at its separators alone.

    Return None if that is not safe: the width is wrong, or a cell opens a quote that it does not close.
    """
    cells = line.rstrip("\r\n").split(dialect["separator"])
    if len(cells) != width:
        return None
    for index, cell in enumerate(cells):
        bare = cell.strip(" ")
        if _QUOTED.fullmatch(bare):
            cells[index] = bare[1:-1].replace('""', '"')
        elif bare.startswith('"') and bare.count('"') % 2:
            return None
    return cells


def _header_and_separator(source: Source, lines: list[str]) -> tuple[Header, str]:
    """Try each separator, and return the likeliest header with the separator that gave it."""
    headers: dict[str, Header] = {}  # By separator.
    for separator in _possible_separators(lines):
        headers[separator] = _header_with(separator, source, lines)
        names_text_and_another_field = headers[separator].merit.of_names >= TEXT_MERIT + 2  # Each field adds 1.
        if names_text_and_another_field:
            break
    best = max(headers, key=lambda separator: headers[separator].merit)
    return headers[best], best


def _possible_separators(lines: list[str]) -> list[str]:
    """Return the separators to try: the one that Excel's first line "sep=;" states, or else the usual ones."""
    stated = _SEPARATOR_LINE.match(lines[0]) if lines else None
    if stated is None:
        top = lines[:HEADER_SEARCH_ROWS]
        present = [separator for separator in SEPARATORS if any(separator in line for line in top)]
        return [*present, _NO_SEPARATOR]
    if stated[1] in '" \r\\':  # These mean something else to the parser.
        return [*SEPARATORS, _NO_SEPARATOR]
    return [stated[1]]


def _header_with(separator: str, source: Source, lines: list[str]) -> Header:
    """Return the header that this separator gives. Its `start` counts lines and not rows, which may span several."""
    reader = csv.reader(lines[:_HEADER_SEARCH_LINES], delimiter=separator, skipinitialspace=True)
    rows, last_lines = [], []
    for row in islice(reader, HEADER_SEARCH_ROWS):
        rows.append(row)
        last_lines.append(reader.line_num)
    header = find_header(source, rows)
    lines_before_data = last_lines[header.start - 1] if header.start and rows else 0
    return header._replace(start=lines_before_data)


def _quote_style(lines: list[str], dialect: dict[str, Any], width: int) -> str | None:
    """Return how these lines write a quote inside quotes: "doubled" or "backslash", or "none" if they never quote.

    The result is None if no line has a quote to tell by.
    """
    if not any('"' in line for line in lines):
        return None
    # Prose seldom holds a tab or a bar, so only a file with such a separator can do without quoting.
    separator = dialect["separator"]
    if separator not in (",", ";", _NO_SEPARATOR) and _are_quotes_only_text(lines, separator, width):
        return "none"
    if not any('\\"' in line for line in lines):
        return "doubled"
    return min(("doubled", "backslash"), key=lambda style: _misfits(lines, {**dialect, "quotes": style}, width))


def _are_quotes_only_text(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines split evenly at the separator alone, and most cells that hold a quote are not wrapped in them.

    A program that quotes would have wrapped every such cell.
    """
    rows = [line.rstrip("\r\n").split(separator) for line in lines if line.strip()]
    with_quotes = [cell.strip(" ") for row in rows for cell in row if '"' in cell]
    wrapped = sum(bool(_QUOTED.fullmatch(cell)) for cell in with_quotes)
    is_even = sum(len(row) == width for row in rows) >= 0.99 * len(rows)
    return is_even and wrapped < len(with_quotes) / 2


def _misfits(lines: list[str], dialect: dict[str, Any], width: int) -> int:
    """Count the signs that a style of quoting is wrong for these lines: errors, wrong widths and stray quotes."""
    reader = _reader(lines, dialect)
    misfits = 0
    while reader.line_num < len(lines):
        start = reader.line_num
        try:
            row = next(reader)
        except (csv.Error, StopIteration):
            # A row of several lines may be whole in the file, and broken only by the end of these lines.
            is_cut_by_sample = reader.line_num >= len(lines) and reader.line_num != start + 1
            if not is_cut_by_sample:
                misfits += 1
            continue
        if row and len(row) != width:
            misfits += 1
        if dialect["quotes"] == "backslash":  # With an escape character, the parser lets a stray quote pass.
            escaped_quotes = "".join(lines[start : reader.line_num]).replace("\\\\", "").count('\\"')
            if "".join(row).count('"') != escaped_quotes:
                misfits += 1
    return misfits
