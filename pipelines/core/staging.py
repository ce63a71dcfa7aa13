"""Tables that one stage leaves for the next. Beam carries only their names."""

import pyarrow as pa

from schemas import storage
from schemas.output import Output


def pack(table: pa.Table, compression: str = "lz4") -> bytes:
    """Serialise a table as a compressed Arrow IPC file."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table)
    data: bytes = sink.getvalue().to_pybytes()
    return data


def unpack(data: bytes) -> pa.Table:
    return pa.ipc.open_file(data).read_all()


def stage(output: Output, folder: str, key: str, table: pa.Table) -> None:
    """Leave a table for a later step, which reads it with `staged`. A task that runs twice writes the same bytes."""
    storage.write_bytes(output.scratch(folder, key), pack(table))


def staged(output: Output, folder: str, key: str) -> pa.Table:
    return unpack(storage.read_bytes(output.scratch(folder, key)))
