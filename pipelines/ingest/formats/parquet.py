"""Reads Parquet. A large file is cut into parts, which workers read side by side.

A part's *span* is its range of row groups, and its *wanted* columns are those that will be used. A *fault* is a row
with a broken value in a column that it *needs*, such as its text or an id. It will be rejected.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipelines.ingest import rejects, streams
from pipelines.ingest.cells import text_array
from pipelines.ingest.decoding import record_too_large
from pipelines.ingest.limits import MAX_RECORD_BYTES
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.source import PART_BYTES, Source
from schemas.errors import UserError

TITLE = "Parquet"
_LEAST_ROW_BYTES = 20
_SAMPLED_ROWS = 8
# Texts vary in length, so batches are put together from steps this small.
_ROWS_AT_A_TIME = 256
# Arrow rebuilds a categorical column's whole dictionary at every step.
_ROWS_AT_A_TIME_WITH_CATEGORIES = 1 << 15


def recognises(source: Source) -> bool:
    return source.head.startswith((b"PAR1", b"PARE"))


def inspect(source: Source) -> list[FilePart]:
    """Cut the file into parts of whole row groups, each with about PART_BYTES of text."""
    with _open(source.part("parquet")) as file:
        no_rows = pa.Table.from_batches([], file.schema_arrow)
        whole = source.part("parquet", _flatten(no_rows).column_names)
        sizes = [_text_bytes(file.metadata.row_group(index), source.path) for index in range(file.num_row_groups)]
    if source.compression:  # Every part would have to unpack the whole file.
        return [replace(whole, span=[0, len(sizes)], text_bytes=sum(sizes))]
    parts, start, size = [], 0, 0
    for end, group_size in enumerate(sizes, start=1):
        size += group_size
        if end == len(sizes) or size + sizes[end] > PART_BYTES:  # There is no next group, or it would not fit.
            parts.append(replace(whole, span=[start, end], text_bytes=size))
            start, size = end, 0
    return parts


def read(part: FilePart, batch_bytes: int) -> Iterator[RawRows]:
    """Yield the rows of the part's row groups, and check their number against the file's footer."""
    assert part.span is not None
    # A wanted column goes by its number, such as `@3`, where its name is shared. Parquet is read only by name.
    if any(part.needs(name) and name not in part.names for name in part.wanted):
        raise UserError(f"{part.path} has two columns of one name. Rename one of them.")
    first_group, end_group = part.span
    with _open(part) as file:
        # Rows are numbered from 1 over the whole file. `end` is one past the part's last.
        first = 1 + sum(file.metadata.row_group(index).num_rows for index in range(first_group))
        end = first + sum(file.metadata.row_group(index).num_rows for index in range(first_group, end_group))
        if end == first:
            return
        for table in _tables(file, part, end - first, batch_bytes):
            yield _rows(table, part, first)
            first += len(table)
        if first != end:
            raise streams.damaged(part.path, "it does not hold as many rows as its footer says")


@contextlib.contextmanager
def _open(part: FilePart) -> Iterator[pq.ParquetFile]:
    """Open the file. Within the block, an error that comes from bad data is raised as a UserError."""
    with streams.open_seekable(part) as stream:
        try:
            # With a buffer, a row group is read page by page and not whole.
            yield pq.ParquetFile(
                stream,
                buffer_size=streams.BLOCK_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="ms",
            )
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if not streams.is_damage(error):
                raise
            raise streams.damaged(part.path, f"it is not whole Parquet ({rejects.excerpt(str(error), 120)})") from None


def _text_bytes(group: pq.RowGroupMetaData, path: str) -> int:
    """Estimate a row group's text, as the bytes of its largest column of strings."""
    columns = (group.column(index) for index in range(group.num_columns))
    size = max(
        (column.total_uncompressed_size for column in columns if column.physical_type == "BYTE_ARRAY"), default=0
    )
    if size > MAX_RECORD_BYTES * max(group.num_rows, 1):
        raise record_too_large(path)
    return int(max(size, group.num_rows * _LEAST_ROW_BYTES))


def _tables(file: pq.ParquetFile, part: FilePart, rows: int, batch_bytes: int) -> Iterator[pa.Table]:
    """Yield the wanted columns of the part, which has `rows` rows, in tables of about `batch_bytes`.

    The file is read in small steps, which are gathered until they reach that size.
    """
    assert part.span is not None
    row_groups = range(*part.span)
    names = [name for name in part.wanted if name in part.names]
    has_categories = any(field.name in names and pa.types.is_dictionary(field.type) for field in file.schema_arrow)
    most_rows = _ROWS_AT_A_TIME_WITH_CATEGORIES if has_categories else _ROWS_AT_A_TIME
    # Estimate a row's size. The footer counts a repeated text once, so look at a few rows too.
    small_batches = file.iter_batches(_SAMPLED_ROWS, row_groups, names, use_threads=False)
    sample = next((batch for batch in small_batches if len(batch)), None)
    sampled_row_bytes = 0 if sample is None else _flatten(pa.table(sample)).nbytes // len(sample)
    row_bytes = int(max(1, part.text_bytes // rows, sampled_row_bytes))
    step_rows = max(1, min(most_rows, batch_bytes // row_bytes))
    held, size = [], 0
    for batch in file.iter_batches(step_rows, row_groups, names, use_threads=False):
        held.append(batch)
        decoded_bytes = len(batch) * row_bytes if has_categories else 0  # A category is stored once for all its rows.
        size += max(batch.get_total_buffer_size(), decoded_bytes)
        if size >= batch_bytes:
            yield _flatten(pa.Table.from_batches(held))
            held, size = [], 0
    if held:
        yield _flatten(pa.Table.from_batches(held))


def _flatten(table: pa.Table) -> pa.Table:
    """Give each member of a struct a column of its own, and replace categories by their values."""
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names)


def _rows(table: pa.Table, part: FilePart, first: int) -> RawRows:
    """Return a table as raw rows, numbered from `first`."""
    faults: dict[int, str] = {}
    cells = {name: _simplified(table[name], name, part, faults) for name in part.wanted if name in table.column_names}

    def raw(index: int) -> str:
        return rejects.as_json({name: _python_value(table[name][index]) for name in cells})

    return RawRows(cells, "row", range(first, first + len(table)), raw, faults)


def _simplified(column: pa.ChunkedArray, name: str, part: FilePart, faults: dict[int, str]) -> pa.Array:
    """Return a column as text, numbers or dates, which are the types that later checks know.

    The reason for each broken row is added to `faults`, by the row's index.
    """
    kind = column.type
    if pa.types.is_nested(kind):
        if part.needs(name):
            faults |= dict.fromkeys(range(len(column)), rejects.NESTED_VALUE)
        return text_array([rejects.as_json(_python_value(value)) if value.is_valid else None for value in column])
    if pa.types.is_floating(kind):
        return column.cast(pa.float64()).combine_chunks()
    is_only_date_column = part.layout.columns.get("date") == [name]
    holds_dates = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
    if pa.types.is_integer(kind) or (is_only_date_column and holds_dates):
        return column.combine_chunks()
    if "string" in str(kind) or "binary" in str(kind):  # Arrow has several types of each.
        return _as_utf8(column, name, part, faults)
    return text_array([_python_value(value) for value in column])


def _as_utf8(column: pa.ChunkedArray, name: str, part: FilePart, faults: dict[int, str]) -> pa.Array:
    """Return strings or bytes as valid UTF-8. If the column is needed, add the rows that were not to `faults`."""
    column = column.cast(pa.binary())
    if (pc.max(pc.binary_length(column)).as_py() or 0) > MAX_RECORD_BYTES:
        raise record_too_large(part.path)
    data = column.combine_chunks()
    try:
        return data.cast(pa.string())  # This checks the UTF-8, which reading Parquet does not.
    except pa.ArrowInvalid:
        values = data.to_pylist()
    broken = [index for index, value in enumerate(values) if value and value.decode(errors="ignore").encode() != value]
    if part.needs(name):
        faults |= dict.fromkeys(broken, rejects.BAD_ENCODING)
    return pa.array([value and value.decode(errors="replace") for value in values], pa.string())


def _python_value(value: pa.Scalar) -> object:
    """Return a cell as a Python value, or its raw bytes or ticks where Python cannot hold it."""
    try:
        return value.as_py()
    except UnicodeError as error:
        return getattr(error, "object", None)
    except (ValueError, OverflowError):  # A time that Python's datetime cannot hold.
        return getattr(value, "value", None)
