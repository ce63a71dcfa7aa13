"""A piece of the input, or rows given in Python, as checked records and rejects."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pipelines.ingest.dates import AmbiguousDateError, ambiguous_date_message
from pipelines.ingest.formats.registry import FORMATS
from pipelines.ingest.objects import rows_from_objects
from pipelines.ingest.piece import Piece
from pipelines.ingest.probe import settle_dates
from pipelines.ingest.records import Batch, check_rows
from pipelines.ingest.rejects import as_json
from schemas.errors import UserError

__all__ = ["Batch", "read_piece", "records_from_dicts"]


def read_piece(piece: Piece, batch_bytes: int = 8 << 20) -> Iterator[Batch]:
    """Batches of about `batch_bytes` of input, the same ones on every call. None of them is empty."""
    for rows in FORMATS[piece.format].read(piece, batch_bytes):
        try:
            batch = check_rows(rows, piece)
        except AmbiguousDateError as error:
            raise UserError(ambiguous_date_message(piece.path, str(error))) from None
        yield batch


def records_from_dicts(rows: Sequence[Mapping[str, Any]], need_rating: bool = False, **reading: Any) -> Batch:
    """Check rows as if they were the lines of a JSON file. The first one's position is "row 1".

    `reading` sets more fields of their Piece.
    """
    piece = Piece("rows", "json_lines", need_rating, **reading)
    found = rows_from_objects(rows, piece, "row", range(1, len(rows) + 1), lambda index: as_json(rows[index]))
    try:
        return check_rows(found, settle_dates(piece, found))
    except AmbiguousDateError as error:
        raise UserError(f"The date '{error}' could have the day or the month first. Write it YYYY-MM-DD.") from None
