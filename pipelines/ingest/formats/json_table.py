"""Reads a table as pandas' `to_json` saves it, by column or by row.

    {"text": {"0": "Good", "1": "Bad"}, "stars": {"0": 5, "1": 1}}
    {"0": {"text": "Good", "stars": 5}, "1": {"text": "Bad", "stars": 1}}

A row's cells may lie all over the file, so it is read whole.
"""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

import ijson

from pipelines.ingest import decoding, streams
from pipelines.ingest.formats.json_array import JsonStream, place_of_reviews
from pipelines.ingest.limits import MAX_JSON_TABLE_BYTES
from pipelines.ingest.objects import keys_of, numbered_rows
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.source import Source
from schemas.errors import UserError

TITLE = "JSON table"
_BLOCK_BYTES = 1 << 20
_EVENTS_LOOKED_AT = 10_000


def recognises(source: Source) -> bool:
    """Whether the file starts as such a table. An array of reviews under a numbered key is none."""
    return _orientation(source.text) is not None and not place_of_reviews(source.text, source.options)


def inspect(source: Source) -> list[FilePart]:
    details = {"encoding": source.encoding, "dialect": {"is_by_column": _orientation(source.text) == "by column"}}
    rows, _ = _rows(source.part("json_table", (), **details))
    return [source.part("json_table", keys_of(rows), **details)]


def read(part: FilePart, batch_bytes: int) -> Iterator[RawRows]:
    rows, size = _rows(part)
    step = max(1, len(rows) * batch_bytes // size)  # The rows of about `batch_bytes`.
    for start in range(0, len(rows), step):
        yield numbered_rows(rows[start : start + step], part, start + 1)


def _orientation(start: bytes) -> Literal["by row", "by column"] | None:
    """Return "by row" if the outer keys number the rows, and "by column" if the inner ones do.

    `start` is the file's first bytes. The result is None unless they begin one object of objects, with such keys.
    """
    outer_keys: list[str] = []
    inner_keys: list[str] = []
    depth = 0  # How many objects and arrays are open.
    events = ijson.basic_parse(JsonStream([start], ""), multiple_values=True)
    with contextlib.suppress(ijson.JSONError, UnicodeError, UserError):  # Reading the file will say what is wrong.
        for event, value in islice(events, _EVENTS_LOOKED_AT):
            if event == "map_key":
                if depth == 1:
                    outer_keys.append(value)
                elif depth == 2:
                    inner_keys.append(value)
            elif event.startswith("end_"):
                depth -= 1
            elif depth < 2 and event != "start_map":
                return None  # The two outer levels must hold only objects.
            elif event.startswith("start_"):
                if depth == 0 and outer_keys:
                    return None  # A second object follows the first, as in JSON lines.
                depth += 1
    if not inner_keys:
        return None
    if all(map(str.isdecimal, inner_keys)):
        return "by column"
    return "by row" if all(map(str.isdecimal, outer_keys)) else None


def _rows(part: FilePart) -> tuple[list[Any], int]:
    """Read the whole table. Return its rows, each as an object, and the size of the JSON in bytes."""
    data = bytearray()
    for block in decoding.utf8_blocks(part, _BLOCK_BYTES):
        data += block
        if len(data) > MAX_JSON_TABLE_BYTES:
            raise UserError(
                f"{part.path} is a JSON table of over {MAX_JSON_TABLE_BYTES >> 20} MB. Save it as Parquet, or with "
                "to_json(orient='records')."
            )
    try:
        table = json.loads(data, strict=False)
    except (ValueError, RecursionError):
        raise streams.damaged(part.path, "its JSON is cut short or broken") from None
    if not part.dialect["is_by_column"]:
        return list(table.values()), len(data)
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    for column, cells in table.items():
        if not isinstance(cells, dict):
            raise streams.damaged(part.path, f"{column!r} is no column, as the keys before it are")
        for number, cell in cells.items():
            rows[number][column] = cell
    return list(rows.values()), len(data)
