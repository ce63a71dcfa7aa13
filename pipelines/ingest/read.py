"""A part of the input, or rows given in Python, as checked records and rejects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pipelines.ingest.columns.choice import choose_layout
from pipelines.ingest.columns.contents import Column
from pipelines.ingest.formats.registry import FORMATS
from pipelines.ingest.objects import keys_of, numbered_rows
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import FilePart, Layout
from pipelines.ingest.probe import settle_dates
from pipelines.ingest.records import Batch, check_rows


def read_part(part: FilePart, batch_bytes: int = 8 << 20) -> Iterator[Batch]:
    """Yield a file's rows, checked, in batches of about `batch_bytes`. They are never empty, and the same each time."""
    return (check_rows(rows, part) for rows in FORMATS[part.format].read(part, batch_bytes))


def records_from_dicts(rows: Sequence[Mapping[str, Any]], options: InputOptions) -> Batch:
    """Check rows as if they were the lines of a JSON file. The first one's position is "row 1"."""
    keys = keys_of(rows)
    part = options.applied_to(FilePart("", "json_lines", keys), layout_of_keys(tuple(keys), options))
    found = numbered_rows(rows, part, first=1)
    return check_rows(found, replace(part, date_order=settle_dates(part, found)))


@lru_cache(maxsize=64)
def layout_of_keys(keys: tuple[str, ...], options: InputOptions) -> Layout:
    """Choose the fields by the keys alone. If contents counted, a row's reading would depend on its batch."""
    return choose_layout("The rows", [Column(key, key) for key in keys], options, required=())
