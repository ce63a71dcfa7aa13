"""Reads Excel and OpenDocument workbooks. Each sheet that holds reviews is a *part*, which one worker reads."""

import contextlib
import errno
import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum

from pipelines.ingest import rejects, streams
from pipelines.ingest.cells import cell_text
from pipelines.ingest.formats.grid import Grid, whole_grid
from pipelines.ingest.formats.header import HEADER_SEARCH_ROWS, find_header
from pipelines.ingest.limits import MAX_SHEET_CELLS, MAX_UNPACKED_BYTES
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.source import Source
from schemas.errors import UserError

TITLE = "workbook"
_ROW_OVERHEAD = 100  # A short row takes more memory than its characters.
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CELL_NAME = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^/>]*+>')  # A cell with only a style ends in "/>".


def recognises(source: Source) -> bool:
    return source.head.startswith((_ZIP, b"PK\x05\x06", _OLD_EXCEL))


def inspect(source: Source) -> list[FilePart]:
    """Return a part for each worksheet that is not empty."""
    whole = source.part("workbook")
    size = _checked_size(whole) if source.head.startswith(b"PK") else source.size
    parts = []
    with _open(whole) as book:
        for sheet in (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet):
            top = list(islice(_cells(book, sheet), HEADER_SEARCH_ROWS))
            if any(map(any, top)):
                parts.append(
                    whole_grid(source, "workbook", find_header(source, top), {"sheet": sheet}, text_bytes=size)
                )
    return parts


def read(part: FilePart, batch_bytes: int) -> Iterator[RawRows]:
    """Yield a sheet's rows below its header, in batches of about `batch_bytes`."""
    grid, sheet, start = Grid(part), part.dialect["sheet"], part.dialect["start"]
    held: list[list[str]] = []  # The batch's whole rows, for its rejects to quote.
    size = 0
    with _open(part) as book:
        for number, row in enumerate(islice(_cells(book, sheet), start, None), start + 1):
            # No separator can push a text into the next cell, so cells beside the table are only notes.
            if grid.add(row[: grid.used_width], number):
                held.append(row)
                size += sum(map(len, row)) + _ROW_OVERHEAD
            if size >= batch_bytes and grid.may_end_batch():
                yield _rows(grid, sheet, held)
                held, size = [], 0
    if held:
        yield _rows(grid, sheet, held)


def _rows(grid: Grid, sheet: str, held: list[list[str]]) -> RawRows:
    return grid.take(f"sheet {sheet}, row", lambda index: rejects.as_json(held[index]))


def _cells(book: CalamineWorkbook, name: str) -> Iterator[list[str]]:
    """Yield a sheet's rows as text. A cell merged down a column, as an item's name may be, counts in each row."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.start is None:
        return
    merges_from = defaultdict(list)  # By the row in which a merge starts: its column, and its last row.
    for (top, left), (bottom, _) in merged:
        merges_from[top].append((left, bottom))
    carried: dict[int, tuple[str, int]] = {}  # By column: the value, and the last row that it covers.
    _, first_column = sheet.start
    margin = [""] * first_column  # The empty columns on the left, which calamine leaves out.
    for index, cells in enumerate(sheet.iter_rows()):
        row = margin + [cell if type(cell) is str else cell_text(cell) or "" for cell in cells]
        if any(row):  # A blank row stays blank.
            for column, (value, bottom) in carried.items():
                if index <= bottom:
                    row[column] = value
        for column, bottom in merges_from.get(index, ()):
            if column < len(row):
                carried[column] = row[column], bottom
        yield row


@contextlib.contextmanager
def _open(part: FilePart) -> Iterator[CalamineWorkbook]:
    """Open a workbook. Within the block, calamine's errors are raised as a UserError."""
    with streams.open_seekable(part) as stream:
        data = io.BytesIO(stream.read())
    try:
        with CalamineWorkbook.from_filelike(data) as book:
            yield book
    except BaseException as error:  # A panic in calamine's Rust code is no Exception.
        if not isinstance(error, CalamineError | OSError) and type(error).__name__ != "PanicException":
            raise
        raise UserError(
            f"{part.path} is no workbook that Palate can open ({rejects.excerpt(str(error), 100)}): it may be damaged, "
            "or have a password. Save it again as .xlsx or CSV."
        ) from None


def _checked_size(whole: FilePart) -> int:
    """Return a zipped workbook's unpacked size. Refuse one that is too large to load, or is some other archive.

    A sheet is loaded whole, as a rectangle, so one stray cell far away can make it huge.
    """
    try:
        with streams.open_seekable(whole) as stream, zipfile.ZipFile(stream) as archive:
            if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
                raise streams.archive_error(whole.path, "zip", archive.namelist())
            members = [member for member in archive.infolist() if member.filename.endswith((".xml", ".bin"))]
            size = sum(member.file_size for member in members)
            if size > MAX_UNPACKED_BYTES:
                raise UserError(f"{whole.path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Save it as CSV.")
            for member in members:
                if "worksheets/" in member.filename and _extent(archive, member) > MAX_SHEET_CELLS:
                    raise UserError(
                        f"{whole.path} has a sheet that spans over {MAX_SHEET_CELLS:,} cells. "
                        "Delete stray cells far from the table, or save it as CSV."
                    )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        is_bad_seek = isinstance(error, OSError) and error.errno == errno.EINVAL  # To an offset in a damaged index.
        if not is_bad_seek and not streams.is_damage(error):  # The disk or the network failed.
            raise
        raise streams.damaged(whole.path, "it is not a whole workbook or zip archive") from None
    return size


def _extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """Return the number of cells in the rectangle that a sheet spans, from the cells' names in its XML."""
    width = height = 0
    tail = b""
    with archive.open(member) as stream:
        while block := stream.read(streams.BLOCK_BYTES):
            if names := _CELL_NAME.findall(tail + block):
                width = max(width, *map(_column_number, {letters for letters, _ in names}))
                height = max(height, *map(int, {digits for _, digits in names}))
            tail = block[-64:]  # A cell's name may straddle two blocks.
    return width * height


def _column_number(letters: bytes) -> int:
    """Return the number of a column's letters: A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
