"""Reads a JSON array of objects, bare or inside other values, and objects printed one after another.

ijson parses them as a stream, so memory does not grow with the file. The reviews' *place* is their path in ijson's
notation, where `item` stands for the elements of an array: `data.reviews.item`. A *part* is a file, or a piece of one,
with all that is needed to read it.
"""

import codecs
import contextlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import ijson

from pipelines.ingest import decoding, streams
from pipelines.ingest.formats.json_keys import first_keys
from pipelines.ingest.limits import MAX_JSON_DEPTH, MAX_RECORD_BYTES
from pipelines.ingest.names import named_fields, normalise_name
from pipelines.ingest.objects import numbered_rows
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.source import Source
from schemas.errors import UserError

TITLE = "JSON array"
_START = re.compile(rb'(?:\s++|//[^\r\n]*+)*+(?:\[\s*+(?:[\[\]{"\d]|null|$)|\{\s*+(?:["}]|$))')
_LENIENCE = {"multiple_values": True, "allow_comments": True}
_BLOCK_BYTES = 64 << 10
_BRACE_TO_BRACKET = bytes.maketrans(b"{", b"[")
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
# Python writes these, and the standard forbids them.
_NAN = re.compile(rb'(?<=[^\\]":)\s*+(?:NaN|-?Infinity)(?=\s*+[,}])')
_HALF_AN_EMOJI = re.compile(rb"\\(?:\\|u(?i:d[89ab]..\\ud[c-f]..|(d[89a-f]..)))")


def recognises(source: Source) -> bool:
    return _START.match(source.text) is not None


def inspect(source: Source) -> list[FilePart]:
    """Find where in the JSON the reviews are, and their keys. An empty array has no part."""
    dialect = {"place": place_of_reviews(source.text, source.options)}
    without_keys = source.part("json_array", encoding=source.encoding, dialect=dialect)
    keys = first_keys(_batches(without_keys, len(source.head) + 1), len(source.head), source.options)
    if source.is_whole and not source.text.strip(b"[] \t\r\n"):
        return []
    return [source.part("json_array", keys, encoding=source.encoding, dialect=dialect)]


def place_of_reviews(start: bytes, options: InputOptions) -> str:
    """Return the place of the objects that are most like reviews, or "" if they are in no array.

    `start` is the file's first bytes. An array whose keys name the text wins, then one with a rating, then the largest.
    """
    sizes: dict[str, Counter[str]] = defaultdict(Counter)  # By place, then by key: the characters of its values.
    with contextlib.suppress(ijson.JSONError, UnicodeError, UserError):  # Reading the file will say what is wrong.
        for prefix, event, value in islice(ijson.parse(JsonStream([start], ""), **_LENIENCE), 50_000):
            if event in ("string", "number", "boolean", "null"):
                # "data.reviews.item.author.name" is the key "author.name" in the place "data.reviews.item".
                place, item, key = f".{prefix}".rpartition(".item.")
                sizes[(place + item).strip(".")][key.strip(".")] += len(str(value))

    def merit(place: str) -> tuple[bool, bool, int]:
        keys = [key for key in sizes[place] if not key.endswith(".item")]  # Not lists of plain values.
        flagged_fields = {options.named_columns.get(normalise_name(key)) for key in keys}  # By --columns.
        fields = named_fields(keys) | flagged_fields
        return "text" in fields, "rating" in fields, sizes[place].total()

    if not sizes:  # No value could be parsed, so only the first character tells.
        return "item" if start.lstrip().startswith(b"[") else ""
    return max(sizes, key=merit)


def read(part: FilePart, batch_bytes: int) -> Iterator[RawRows]:
    first = 1
    for values in _batches(part, batch_bytes):
        yield numbered_rows(values, part, first)
        first += len(values)


def _batches(part: FilePart, batch_bytes: int) -> Iterator[list[Any]]:
    """Yield the parsed rows, from about `batch_bytes` of the file at a time."""
    stream = JsonStream(decoding.utf8_blocks(part, min(batch_bytes, _BLOCK_BYTES)), part.path)
    place = part.dialect["place"]
    if place in ("", "item"):  # The reviews are the file's outermost objects, so there can be none elsewhere.
        objects = ijson.items(stream, place, **_LENIENCE)
    else:
        objects = ijson.items(_refusing_other_reviews(ijson.parse(stream, **_LENIENCE), part), place)
    batch: list[Any] = []
    batch_start = rows_read = 0
    try:
        for value in objects:
            # An inner array counts as its elements, so that one reject never stands for many rows.
            batch += value if type(value) is list and value else [value]
            stream.last_value = stream.size
            rows_read += 1
            if stream.size - batch_start >= batch_bytes:
                yield batch
                batch, batch_start = [], stream.size
    except (ijson.JSONError, UnicodeError):
        raise streams.damaged(part.path, f"its JSON is cut short or broken after row {rows_read:,}") from None
    if batch:
        yield batch


def _refusing_other_reviews(events: Iterable[tuple[str, str, Any]], part: FilePart) -> Iterator[tuple[str, str, Any]]:
    """Pass ijson's events on, but stop the run if another array has reviews, which would be lost."""
    place = part.dialect["place"]
    text_endings = tuple(f".item.{name}" for name in part.layout.columns.get("text", ()))
    for event in events:
        prefix = event[0]  # The path of the event's value, such as "data.reviews.item.text".
        if prefix.endswith(text_endings) and not prefix.startswith(f"{place}."):
            name = place.removesuffix(".item")
            raise UserError(f"{part.path} seems to hold reviews outside {name!r} too. Put them all in one array.")
        yield event


class JsonStream:
    """Blocks of JSON as a file for ijson. It enforces the limits that ijson lacks, and mends what ijson refuses."""

    def __init__(self, blocks: Iterable[bytes], path: str) -> None:
        self._blocks, self._path = iter(blocks), path
        self._held = b""  # What followed the last closing brace.
        self.size = 0  # The bytes read so far.
        self.last_value = 0  # What `size` was when the last row was parsed. The caller sets it.
        sys.set_int_max_str_digits(0)  # Past Python's limit, ijson crashes.

    def read(self, size: int) -> bytes:
        """Return the next bytes, whatever `size` is. They end at a closing brace, so that no NaN or escape is cut."""
        if size == 0:  # ijson's test of whether the file is binary.
            return b""
        parts, self._held = [self._held], b""
        for block in self._blocks:
            is_first = self.size == 0
            parts.append(block.removeprefix(codecs.BOM_UTF8) if is_first else block)
            self.size += len(block)
            if self.size - self.last_value > MAX_RECORD_BYTES:
                raise decoding.record_too_large(self._path)
            last_brace = parts[-1].rfind(b"}")
            if last_brace >= 0:
                self._held = parts[-1][last_brace + 1 :]
                parts[-1] = parts[-1][: last_brace + 1]
                break
        return self._mended(b"".join(parts))

    def _mended(self, data: bytes) -> bytes:
        """Replace what Python writes and ijson refuses: NaN, Infinity and half an emoji. Refuse deep nesting."""
        brackets = data.translate(_BRACE_TO_BRACKET, delete=_ALL_BUT_BRACKETS)
        if b"[" * MAX_JSON_DEPTH in brackets:  # ijson's memory grows with the depth's square.
            raise UserError(f"{self._path} has JSON nested over the limit of {MAX_JSON_DEPTH:,} levels.")
        data = _NAN.sub(b"null", data) if b"NaN" in data or b"Infinity" in data else data
        # The pattern also matches an escaped backslash and a whole emoji, only to pass over them.
        return _HALF_AN_EMOJI.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)
