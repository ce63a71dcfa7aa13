"""Which of the rows that share an id is the review."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray

DUPLICATE = -1
CONFLICT = -2
REPEAT_MARKS = pa.schema([("chunk", pa.int64()), ("row", pa.int32()), ("mark", pa.int32())])
KEY_COLUMNS = [
    *("review_id", "numbered", "content", "split", "rating"),
    *("kept", "names", "has_clock_time", "chunk", "row"),
]


def find_repeats(keys: pa.Table) -> pa.Table:
    """Return REPEAT_MARKS for the rows that need one: DUPLICATE, CONFLICT, or an occurrence number from 1.

    A chunk's first row always gets one, 0 if it is simply kept, so that no chunk goes unmentioned.

    Of different rows with one id, the lowest content hash stays, then the first split by name, then the lowest rating.
    Only among identical rows does the position decide. Numbered rows repeat each other only if they agree in a time of
    day too.
    """
    keys = keys.sort_by([(name, "ascending") for name in KEY_COLUMNS])
    same_id = _same_as_previous(keys, ["review_id", "numbered"])
    same_row = same_id & _same_as_previous(keys, ["content", "split", "rating"])
    numbered = keys["numbered"].to_numpy()
    repeats = same_row & (~numbered | keys["has_clock_time"].to_numpy())
    distinct_so_far = np.cumsum(~repeats)
    distinct_at_ids_start = np.maximum.accumulate(np.where(same_id, 0, distinct_so_far))
    occurrence = distinct_so_far - distinct_at_ids_start + 1
    marks = np.select([repeats, numbered, same_id], [DUPLICATE, occurrence, CONFLICT], 0)
    return pa.table([keys["chunk"], keys["row"], marks], schema=REPEAT_MARKS).filter(
        (marks != 0) | (keys["row"].to_numpy() == 0)
    )


def _same_as_previous(table: pa.Table, columns: list[str]) -> BoolArray:
    """Mark the rows that equal the row above in all these columns. Two nulls are equal."""
    same = np.arange(len(table)) > 0
    for name in columns:
        values = pc.dictionary_encode(table[name].combine_chunks(), null_encoding="encode").indices.to_numpy()
        same[1:] &= values[1:] == values[:-1]
    return same
