"""The launcher's look at the input: which files, in which formats, cut into which pieces."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from pipelines.ingest.columns import MissingColumnError
from pipelines.ingest.files import InputFile, find_files
from pipelines.ingest.formats.registry import inspect_file
from pipelines.ingest.limits import MAX_RECORD_BYTES
from pipelines.ingest.options import InputOptions
from pipelines.ingest.piece import Piece
from pipelines.ingest.probe import settle
from pipelines.ingest.source import Source
from schemas import storage
from schemas.cli import say
from schemas.errors import UserError

__all__ = ["InputPlan", "Piece", "inspect_input"]

_SAMPLE_BYTES = 4 << 20  # Over all files,
_SMALLEST_SAMPLE = 32 << 10  # but at least this much of each.
_LARGEST_SAMPLE = MAX_RECORD_BYTES + _SMALLEST_SAMPLE
_THREADS = 32


@dataclass(frozen=True)
class InputPlan:
    pieces: list[Piece]
    files: list[InputFile]
    skipped: list[str]  # Files, sheets and titles that hold no reviews.

    @property
    def text_bytes(self) -> int:
        return sum(piece.text_bytes for piece in self.pieces)

    @property
    def fields(self) -> set[str]:
        return {field for piece in self.pieces for field in piece.fields}

    @property
    def date_order(self) -> str | None:
        """That of every file that has one."""
        orders = {piece.date_order for piece in self.pieces} - {None}
        return orders.pop() if len(orders) == 1 else None

    def report_skipped(self) -> None:
        if skipped := self.skipped:
            say(f"Not read, as they hold no reviews: {', '.join(skipped[:5])}{', ...' * (len(skipped) > 5)}")


def inspect_input(
    pattern: str,
    options: InputOptions,
    *,
    need_rating: bool = True,
    skip_folder: str | None = None,
    usual_date_order: str | None = None,
    need_date: bool = True,
) -> InputPlan:
    """`skip_folder` is the output, which a folder or a glob must not take for input. The others are a Piece's."""
    listing = find_files(pattern, skip_folder)
    head_bytes = max(_SMALLEST_SAMPLE, _SAMPLE_BYTES // len(listing.files))

    def inspect(file: InputFile) -> tuple[list[Piece], list[str]]:
        source = Source.open(file, listing.root, options, need_rating, head_bytes)
        try:
            return inspect_file(source), source.skipped
        except MissingColumnError:
            if source.is_whole:
                raise
        with one_at_a_time:  # The first record may be a long one, or a key may first appear far down.
            source = Source.open(file, listing.root, options, need_rating, _LARGEST_SAMPLE)
            return inspect_file(source), source.skipped

    one_at_a_time = threading.Lock()
    pool = ThreadPoolExecutor(_THREADS if storage.is_remote(pattern) else 1)  # Threads only hide the network.
    try:
        found = list(pool.map(inspect, listing.files))
        pieces = [piece for in_file, _ in found for piece in in_file]
        if not pieces:
            raise UserError(f"{pattern} is empty: it holds no rows. Check the path, or export the reviews again.")
        if need_rating:
            _check_splits(pieces)
        pieces = [replace(piece, usual_date_order=usual_date_order, need_date=need_date) for piece in pieces]
        pieces = settle(pieces, pool)
    finally:
        pool.shutdown(cancel_futures=True)
    return InputPlan(pieces, listing.files, listing.skipped + [part for _, skipped in found for part in skipped])


def _check_splits(pieces: list[Piece]) -> None:
    paths = {"split" in piece.fields: piece.path for piece in reversed(pieces)}
    if len(paths) > 1:
        raise UserError(
            f"{paths[True]} gives each row's split, and {paths[False]} does not. "
            "Give every file a split, or have Palate make one with --columns split=."
        )
