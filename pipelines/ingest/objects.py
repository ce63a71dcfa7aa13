"""Rows that name their own keys, as JSON objects and Python dicts do. Any row may bring a new key."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

from pipelines.ingest import rejects
from pipelines.ingest.cells import text_array
from pipelines.ingest.names import FIELDS, LISTED, rank
from pipelines.ingest.part import FilePart, RawRows
from schemas.errors import UserError

_NESTED = (dict, list, tuple, set)
_KEY_DEPTH = 3  # Of names such as `review.author.id`.

Object = dict[Any, Any]


class Unparsed(str):
    """Stands in for a row that could not be parsed, and says why."""


def keys_of(values: Sequence[Any]) -> list[str]:
    """The keys that hold plain values. An object inside a row gives keys named `outer.inner`."""
    return _flatten([dict(value) for value in values if isinstance(value, Mapping)])[1]


def rows_from_objects(
    values: Sequence[Any], part: FilePart, unit: str, numbers: Sequence[int], raw: Callable[[int], str]
) -> RawRows:
    faults = {}
    if set(map(type, values)) - {dict}:
        faults = {index: _fault(value) for index, value in enumerate(values) if not isinstance(value, Mapping)}
        values = [{} if index in faults else dict(value) for index, value in enumerate(values)]
    objects, keys = _flatten(values)
    cells, late = {}, _late_columns(part, keys)
    for key in chain(part.wanted, *late.values()):
        column = [row.get(key) for row in objects]
        if not set(map(type, column)).isdisjoint(_NESTED):
            nested = {index for index, value in enumerate(column) if isinstance(value, _NESTED)}
            column = [rejects.as_json(value) if index in nested else value for index, value in enumerate(column)]
            if part.needs(key) or [key] in late.values():
                faults |= dict.fromkeys(nested, rejects.NESTED_VALUE)
        cells[key] = text_array(column)
    return RawRows(cells, unit, numbers, raw, faults, late)


def numbered_rows(values: Sequence[Any], part: FilePart, first: int) -> RawRows:
    """For objects that have no line of their own: a reject's raw record is its JSON."""
    numbers = range(first, first + len(values))
    return rows_from_objects(values, part, "row", numbers, lambda index: rejects.as_json(values[index]))


def _fault(value: object) -> str:
    return str(value) if isinstance(value, Unparsed) else rejects.BAD_JSON


def _flatten(objects: Sequence[Object]) -> tuple[Sequence[Object], list[str]]:
    outer: set[str] = set()
    if dict in set(map(type, chain.from_iterable(map(dict.values, objects)))):
        objects = [_flat(row, outer, _KEY_DEPTH) for row in objects]
        outer -= {key for row in objects for key in outer.intersection(row) if _is_plain(row[key])}
    keys = dict.fromkeys(chain.from_iterable(objects))
    return objects, [key for key in keys if isinstance(key, str) and key and key not in outer]


def _flat(row: Object, outer: set[str], depth: int, prefix: str = "") -> Object:
    flat = {f"{prefix}{key}": value for key, value in row.items()} if prefix else dict(row)
    for key, value in [item for item in flat.items() if type(item[1]) is dict]:
        while type(value) is dict and len(value) == 1 and str(next(iter(value))).startswith("$"):
            flat[key] = value = next(iter(value.values()))  # MongoDB writes {"$oid": ...} and {"$date": ...}.
        if type(value) is dict and depth > 1:
            outer.add(key)
            flat |= _flat(value, outer, depth - 1, f"{key}.")
    return flat


def _is_plain(value: object) -> bool:
    return value is not None and type(value) is not dict


def _late_columns(part: FilePart, keys: list[str]) -> dict[str, list[str]]:
    """The fields of keys that the sample did not show, where their names are listed ones."""
    layout, late = part.layout, dict[str, list[str]]()
    new = [key for key in keys if not any(f"{name}.".startswith(f"{key}.") for name in layout.names)]
    for field in (field for field in FIELDS if field not in layout.settled and layout.columns):
        for key in (key for key in new if rank(field, key) in range(LISTED)):
            planned = layout.columns.get(field, late.get(field))
            if field == "split" or (planned and rank(field, planned[0]) == rank(field, key)):
                raise UserError(
                    f"{part.path}: the key {key!r} could be {field}, but the first rows lack it. "
                    f"Choose with --columns {field}={'+'.join(planned or ())}, or give every row that key."
                )
            if not planned:
                late[field] = [key]
    return late
