"""Reads one JSON object a line. A large uncompressed file is cut into parts, which workers read side by side.

A part's *span* is its range of bytes, and it has the lines that start there. A *fault* is a row that could not be
parsed, which will be rejected.
"""

import ast
import contextlib
import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import orjson
import pyarrow.compute as pc

from pipelines.ingest import decoding, rejects, streams
from pipelines.ingest.formats.json_array import place_of_reviews
from pipelines.ingest.formats.json_keys import first_keys
from pipelines.ingest.objects import Unparsed, rows_from_objects
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.source import PART_BYTES, Source

TITLE = "JSON lines"
_LINES_TO_RECOGNISE = 21
_SMALL_BLOCK_BYTES = 1 << 16
_LONGEST_PYTHON_LITERAL = 1 << 20  # Python's parser needs a hundred times its input in memory.
# It takes what programs write and the standard forbids: NaN, half an emoji, a raw tab in a string.
_DECODER = json.JSONDecoder(strict=False)
_VALUE_START = re.compile(r"[^\s,\ufeff]")  # Blanks, commas and byte-order marks may stand between values.
_LONG_INTEGER = r"^-?\d{19,}$"  # It may have over 64 bits, and orjson rounds those.


def recognises(source: Source) -> bool:
    """Whether the first line, or most of the first lines, are whole objects that wrap no array of reviews."""
    lines = source.first_lines(_LINES_TO_RECOGNISE)
    # An array, or an object that is spread over lines, is one document, although inner lines may be whole objects.
    is_array = source.text.lstrip().startswith(b"[")
    if not lines or is_array or lines[0].rstrip().endswith((b"[", b"{")):
        return False
    is_object = [_holds_only_objects(line) for line in lines]
    are_most_objects = 2 * sum(is_object) >= len(lines)
    if not (is_object[0] or are_most_objects):
        return False
    first_object = lines[is_object.index(True)]
    return not place_of_reviews(first_object, source.options)  # It finds an array of reviews inside the object.


def _holds_only_objects(line: bytes) -> bool:
    values = _parse_leniently(line)
    return bool(values) and all(isinstance(value, dict) for value in values)


def inspect(source: Source) -> list[FilePart]:
    """Find the rows' keys, and cut a large plain UTF-8 file into parts of about PART_BYTES."""
    without_keys = source.part("json_lines", encoding=source.encoding)
    batch_bytes = len(source.head)  # As much as was read to recognise the file.

    def batches_of_values() -> Iterator[list[Any]]:
        for _numbers, lines in decoding.numbered_lines(without_keys, batch_bytes):
            values, _ = _parse(lines, _parse_quickly)
            yield values

    keys = first_keys(batches_of_values(), batch_bytes, source.options)
    whole = source.part("json_lines", keys, encoding=source.encoding)
    count = math.ceil(source.size / PART_BYTES)
    can_be_cut = not source.compression and source.encoding in (None, "utf-8") and b"\n" in source.head
    if count < 2 or not can_be_cut:
        return [whole]
    edges = [source.size * index // count for index in range(count + 1)]
    return [
        replace(whole, span=[start, end], encoding="utf-8", text_bytes=end - start) for start, end in pairwise(edges)
    ]


def read(part: FilePart, batch_bytes: int) -> Iterator[RawRows]:
    """Yield the part's rows in batches. A batch with very long integers is parsed again, more slowly and exactly."""
    blocks = _lines_in_span(part, batch_bytes) if part.span else decoding.numbered_lines(part, batch_bytes)
    for places, lines in blocks:
        rows = _rows(part, places, lines, _parse_quickly)
        if any(pc.any(pc.match_substring_regex(cells, _LONG_INTEGER)).as_py() for cells in rows.cells.values()):
            rows = _rows(part, places, lines, _parse_leniently)
        if rows.numbers:  # Each row has one, so there are none if all the lines were blank.
            yield rows


def _lines_in_span(part: FilePart, batch_bytes: int) -> Iterator[tuple[list[int], list[bytes]]]:
    """Yield the byte offsets and the lines that start within the part's span, a block at a time."""
    assert part.span is not None
    start, end = part.span
    offset = max(start - 1, 0)  # The line that holds this byte belongs to the part before.
    with streams.open_stored(part, block_bytes=_SMALL_BLOCK_BYTES) as stream:
        stream.seek(offset)

        def read_block() -> bytes:
            """Read up to the span's end, and beyond it only in small steps, to finish the last line."""
            left_in_span = end - stream.tell()
            return stream.read(min(batch_bytes, max(left_in_span, _SMALL_BLOCK_BYTES)))

        for lines in decoding.line_blocks(iter(read_block, b""), part.path):
            *offsets, offset = accumulate(map(len, lines), initial=offset)  # Each line's start, and the next block's.
            inside = [index for index, line_start in enumerate(offsets) if start <= line_start < end]
            yield [offsets[index] for index in inside], [lines[index] for index in inside]
            if offset >= end:
                return
    raise streams.damaged(part.path, "it became shorter during the run")


def _rows(part: FilePart, places: list[int], lines: list[bytes], parse: Callable[[bytes], list[Any]]) -> RawRows:
    """Parse lines into rows. `places` are the lines' numbers or byte offsets.

    A broken line becomes a fault. But if it has the text's key over twice, it would hide many reviews, so the run
    stops.
    """
    values, line_indexes = _parse(lines, parse)
    rows = rows_from_objects(
        values,
        part,
        unit="byte" if part.span else "line",
        numbers=[places[line_index] for line_index in line_indexes],
        raw=lambda index: decoding.decode(lines[line_indexes[index]].rstrip(b"\r\n")),
    )
    text_column = part.layout.columns.get("text", [None])[0]  # None while the columns are still being chosen.
    text_key = f'"{text_column}":'
    for index, reason in rows.faults.items():
        if reason in (rejects.BAD_JSON, rejects.BAD_ENCODING) and rows.raw(index).count(text_key) > 2:
            raise streams.damaged(part.path, f"{rows.unit} {rows.numbers[index]:,} is broken and holds several reviews")
    return rows


def _parse(lines: list[bytes], parse: Callable[[bytes], list[Any]]) -> tuple[list[Any], list[int]]:
    """Return the values on all the lines that are not blank, and the index of the line that each came from."""
    values, sources = [], []
    for index, line in enumerate(lines):
        if line.isspace():
            continue
        for value in parse(line):
            values.append(value)
            sources.append(index)
    return values, sources


def _parse_quickly(line: bytes) -> list[Any]:
    try:
        return [orjson.loads(line)]
    except orjson.JSONDecodeError:
        return _parse_leniently(line)


def _parse_leniently(line: bytes) -> list[Any]:
    """Return the JSON objects on a line. There may be several, where files were joined with no line break between.

    Unlike orjson, this takes NaN and the like, and keeps long integers exact. It stops at the first thing that is no
    JSON object. The rest of the line then becomes one last value: a dict if it is written as in Python, or else an
    `Unparsed`, which stands for a row to reject.
    """
    try:
        text = line.decode()
    except UnicodeDecodeError:
        return [Unparsed(rejects.BAD_ENCODING)]
    objects: list[Any] = []
    end = 0  # Of the last object.
    while next_value := _VALUE_START.search(text, end):
        start = next_value.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            return [*objects, _python_dict_or_unparsed(text[start:])]
        if type(value) is not dict:
            return [*objects, Unparsed(rejects.BAD_JSON)]
        objects.append(value)
    return objects


def _python_dict_or_unparsed(text: str) -> Any:
    """Parse a Python dict, as some of Amazon's 2014 files hold, or else return an `Unparsed`."""
    if text.startswith("{'") and len(text) <= _LONGEST_PYTHON_LITERAL:
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(text)
    return Unparsed(rejects.BAD_JSON)
