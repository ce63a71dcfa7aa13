"""Turns rows that name their own keys, as JSON objects and Python dicts do, into columns.

The columns were chosen from the first rows, but any row may bring a new key. One that names a field, such as the date,
is a *late* column. A *fault* is a row that cannot be used, and will be rejected. A *part* is a file, or a piece of one,
with all that is needed to read it.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

from pipelines.ingest import rejects
from pipelines.ingest.cells import text_array
from pipelines.ingest.names import FIELDS, is_listed_name, rank_of_name
from pipelines.ingest.part import FilePart, RawRows
from schemas.errors import UserError

_NESTED = (dict, list, tuple, set)
_KEY_DEPTH = 3  # Of names such as `review.author.id`.

Object = dict[Any, Any]


class Unparsed(str):
    """Stands in for a row that could not be parsed, and says why."""


def keys_of(values: Sequence[Any]) -> list[str]:
    """Return the rows' keys that hold plain values. An object inside a row gives keys named `outer.inner`."""
    _, keys = _flatten([dict(value) for value in values if isinstance(value, Mapping)])
    return keys


def rows_from_objects(
    values: Sequence[Any], part: FilePart, unit: str, numbers: Sequence[int], raw: Callable[[int], str]
) -> RawRows:
    """Gather the wanted keys of some objects into columns.

    A value that is no object, or that has a list or an object where a needed value belongs, is a fault. `numbers` are
    the values' positions in the file, counted in `unit`, and `raw` gives the value at an index as it was written.
    """
    faults = {}
    if set(map(type, values)) - {dict}:  # A quick test first, since nearly always all are dicts.
        faults = {index: _fault(value) for index, value in enumerate(values) if not isinstance(value, Mapping)}
        values = [{} if index in faults else dict(value) for index, value in enumerate(values)]
    objects, keys = _flatten(values)
    late = _late_columns(part, keys)
    cells = {}
    late_keys = list(chain.from_iterable(late.values()))
    for key in chain(part.wanted, late_keys):
        column = [row.get(key) for row in objects]
        if not set(map(type, column)).isdisjoint(_NESTED):
            nested = {index for index, value in enumerate(column) if isinstance(value, _NESTED)}
            column = [rejects.as_json(value) if index in nested else value for index, value in enumerate(column)]
            if part.needs(key) or key in late_keys:
                faults |= dict.fromkeys(nested, rejects.NESTED_VALUE)
        cells[key] = text_array(column)
    return RawRows(cells, unit, numbers, raw, faults, late)


def numbered_rows(values: Sequence[Any], part: FilePart, first: int) -> RawRows:
    """Return rows for objects that have no line of their own. A reject's raw record is then its JSON."""
    numbers = range(first, first + len(values))
    return rows_from_objects(values, part, "row", numbers, lambda index: rejects.as_json(values[index]))


def _fault(value: object) -> str:
    return str(value) if isinstance(value, Unparsed) else rejects.BAD_JSON


def _flatten(objects: Sequence[Object]) -> tuple[Sequence[Object], list[str]]:
    """Return the objects with their inner keys lifted out as `outer.inner`, and the keys of plain values."""
    object_keys: set[str] = set()
    all_values = chain.from_iterable(map(dict.values, objects))
    if dict in set(map(type, all_values)):  # Else the rows are flat already.
        objects = [_flat(row, object_keys, _KEY_DEPTH) for row in objects]
        # A key that holds an object in one row and a plain value in another is still a column.
        object_keys -= {key for row in objects for key in object_keys.intersection(row) if _is_plain(row[key])}
    keys = dict.fromkeys(chain.from_iterable(objects))
    return objects, [key for key in keys if isinstance(key, str) and key and key not in object_keys]


def _flat(row: Object, object_keys: set[str], depth: int, prefix: str = "") -> Object:
    """Lift out one object's inner keys, down to `depth` levels. Keys that hold objects are added to `object_keys`."""
    flat = {f"{prefix}{key}": value for key, value in row.items()} if prefix else dict(row)
    inner_objects = [(key, value) for key, value in flat.items() if type(value) is dict]
    for key, value in inner_objects:
        # Unwrap the values that MongoDB writes as {"$oid": ...} or {"$date": {"$numberLong": ...}}.
        while type(value) is dict and len(value) == 1 and str(next(iter(value))).startswith("$"):
            (value,) = value.values()
            flat[key] = value
        if type(value) is dict and depth > 1:
            object_keys.add(key)
            flat |= _flat(value, object_keys, depth - 1, f"{key}.")
    return flat


def _is_plain(value: object) -> bool:
    return value is not None and type(value) is not dict


def _late_columns(part: FilePart, keys: list[str]) -> dict[str, list[str]]:
    """Return, by field, a key that surely names it and that the sampled rows did not have.

    Raise if such a key is as good as the one that was chosen, or is a split, which the earlier rows would lack.
    """
    layout = part.layout
    if not layout.columns:  # These rows are the sample itself.
        return {}
    # A key is not new if the sample had it, or had keys inside it.
    new_keys = [key for key in keys if not any(f"{name}.".startswith(f"{key}.") for name in layout.names)]
    late: dict[str, list[str]] = {}
    for field in FIELDS:
        for key in new_keys:
            if field in layout.settled or not is_listed_name(field, key):  # A settled field may not change any more.
                continue
            chosen = layout.columns.get(field, late.get(field))  # The keys that the field has so far, if any.
            is_as_sure_a_name = chosen and rank_of_name(field, chosen[0]) == rank_of_name(field, key)
            if field == "split" or is_as_sure_a_name:
                raise UserError(
                    f"{part.path}: the key {key!r} could be {field}, but the first rows lack it. "
                    f"Choose with --columns {field}={'+'.join(chosen or ())}, or give every row that key."
                )
            if not chosen:
                late[field] = [key]
    return late
