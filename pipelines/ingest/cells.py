"""Cells of any type as text, so that a value means the same however it was saved."""

import datetime
import decimal
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray
from schemas.unicode_forms import normalised

# What exports write for a missing rating or date. Ids and texts are never matched against it.
BLANKS = frozenset({"", "-", "--", "?", "\\n", "#n/a", "<na>", "n/a", "na", "nan", "nat", "nil", "none", "null"})
DECIMAL_ID = r"^(-?\d+)\.0$"  # As pandas writes a column of numbers that has a blank.
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # For str.translate: full-width forms to ASCII.
NULL_TEXT = pa.nulls(1, pa.string())[0]  # `pa.scalar` would import pandas, even for --help.


def cell_text(value: Any) -> str | None:
    """Return a Python value as text, or None if it is missing. A whole number has no decimals: 7.0 is "7"."""
    if value is None or (isinstance(value, float | np.floating) and math.isnan(value)):
        return None
    if isinstance(value, str):
        # A JSON escape can leave half an emoji, which UTF-8 cannot hold.
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | np.floating | decimal.Decimal) and math.isfinite(value) and value == int(value):
        return str(int(value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value)


def text_array(values: Sequence[Any]) -> pa.Array:
    """Return Python values as an Arrow string array. Arrow converts them at once if they are all valid strings."""
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError):
        return pa.array([str(value) if type(value) is int else cell_text(value) for value in values], pa.string())


def as_text(cells: pa.Array) -> pa.Array:
    """Return an Arrow array of any flat type as strings: 7.0 is "7"."""
    if pa.types.is_string(cells.type) or pa.types.is_integer(cells.type):
        return cells.cast(pa.string())
    return map_distinct(cells, cell_text, pa.string())


def as_ids(cells: pa.Array, decimal: bool = False) -> pa.Array:
    """Return the cells as ids: trimmed, with accents composed, and null where blank. `decimal` ids lose ".0"."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.string())
    ids = pc.utf8_trim_whitespace(as_text(cells))
    if decimal:
        ids = pc.replace_substring_regex(ids, DECIMAL_ID, r"\1")
    if pc.all(pc.string_is_ascii(ids)).as_py() is False:  # None would mean that all are null.
        ids = map_distinct(ids, lambda name: normalised("NFC", name), pa.string())
    return null_where(pc.binary_length(ids).to_numpy(False) == 0, ids)


def as_mask(flags: pa.Array) -> BoolArray:
    """Return Arrow booleans as a NumPy mask, in which null is false."""
    if flags.null_count == len(flags):
        return np.zeros(len(flags), np.bool_)
    mask: BoolArray = (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)
    return mask


def null_where(mask: BoolArray, values: pa.Array) -> pa.Array:
    """Return `values`, with null wherever `mask` is true."""
    return pc.if_else(mask, pa.scalar(None, values.type), values) if mask.any() else values


def map_distinct(cells: pa.Array, function: Callable[[Any], Any], result_type: pa.DataType) -> pa.Array:
    """Apply a Python function once to each distinct value. Nulls stay null."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), result_type)
    encoded = cells.dictionary_encode()
    return pa.array([function(value) for value in encoded.dictionary.to_pylist()], result_type).take(encoded.indices)
