"""The rows of Arrow tables, by group."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from pipelines.core.arrays import stable_hashes
from schemas.arrays import IntArray


def split_by(table: pa.Table, groups: IntArray) -> Iterator[tuple[int, pa.Table]]:
    """Yield each group's number and its rows, where `groups` holds the group of each row.

    The rows are copied, as a pickled slice would carry its whole parent.
    """
    order = np.argsort(groups, kind="stable")
    numbers, starts = np.unique(groups[order], return_index=True)
    rows_by_group = np.split(order, starts[1:])  # An empty table gives one piece and no number, hence `strict=False`.
    for number, rows in zip(numbers.tolist(), rows_by_group, strict=False):
        yield number, table.take(rows)


def into_buckets(table: pa.Table, column: str, buckets: int) -> Iterator[tuple[int, pa.Table]]:
    """Split a table into buckets by a hash of a string column, so that rows that agree there stay together."""
    encoded = table[column].combine_chunks().dictionary_encode()
    bucket_of_value = stable_hashes(encoded.dictionary.to_pylist()) % buckets  # Each distinct value is hashed once.
    return split_by(table, bucket_of_value[encoded.indices.to_numpy()])


def sum_rows(parts: Iterable[pa.Table], keys: list[str]) -> pa.Table:
    """Sum every other column over the rows that agree in `keys`."""
    table = pa.concat_tables(parts)
    values = [name for name in table.column_names if name not in keys]
    sums = table.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in values])
    return sums.rename_columns({f"{name}_sum": name for name in values}).select(table.column_names)
