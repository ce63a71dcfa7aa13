"""Data frames of pandas, Polars and Arrow. Neither of the first two is imported: whoever holds a frame has done so."""

import sys
from typing import Any

import pyarrow as pa

from schemas.errors import UserError


def _is_of(library: str, value: object) -> bool:
    """Whether the value is a DataFrame of that library. It cannot be if the library was never imported."""
    return isinstance(value, getattr(sys.modules.get(library), "DataFrame", ()))


def is_frame(value: object) -> bool:
    return isinstance(value, pa.Table | pa.RecordBatch) or _is_of("pandas", value) or _is_of("polars", value)


def rows_of(frame: Any) -> list[dict[str, Any]]:
    """Return a frame's rows as dicts, to be read as any others are. Arrow would refuse a column of mixed types."""
    names = list(frame.column_names if isinstance(frame, pa.Table | pa.RecordBatch) else frame.columns)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"The frame has two columns named {repeated[0]!r}. Rename or drop one.")
    if _is_of("pandas", frame):
        cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        return [dict(zip(names, row, strict=True)) for row in cells]
    return list(frame.to_dicts() if _is_of("polars", frame) else frame.to_pylist())


def in_form_of(given: Any, table: pa.Table, *, same_rows: bool) -> Any:
    """Return `table` as the kind of frame that was `given`, or else as dicts. With `same_rows`, pandas' index stays."""
    if _is_of("pandas", given):
        # A plain column of booleans could hold no null.
        frame = table.to_pandas(types_mapper={pa.bool_(): sys.modules["pandas"].BooleanDtype()}.get)
        return frame.set_axis(given.index) if same_rows else frame
    if _is_of("polars", given):
        return sys.modules["polars"].from_arrow(table)
    return table if is_frame(given) else table.to_pylist()
