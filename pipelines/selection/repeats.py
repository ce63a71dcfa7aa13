"""Decides which of the rows that share a review_id is kept.

The answer for a row is its *mark*: DUPLICATE, CONFLICT, an occurrence number from 1, or 0 if it is simply kept.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray

DUPLICATE = -1  # The same review once more.
CONFLICT = -2  # Another review under the same id.
REPEAT_MARKS = pa.schema([("chunk", pa.int64()), ("row", pa.int32()), ("mark", pa.int32())])
# In the order of sorting. `content` hashes user, item, date and text. ledger.py makes these columns.
KEY_COLUMNS = [
    *("review_id", "numbered", "date", "content", "split", "rating"),
    *("kept", "names", "has_clock_time", "chunk", "row"),
]


def find_repeats(keys: pa.Table) -> pa.Table:
    """Return (chunk, row, mark) for each row whose mark is not 0. `keys` has the KEY_COLUMNS of all rows of some ids.

    Of different rows with one id, the latest stays, as its author has probably edited it, and the others are conflicts.
    The other KEY_COLUMNS break ties. But a `numbered` row has a made-up id and no author or no text, and many people
    may write the same. Such rows all stay, with occurrence numbers, and are duplicates only if they agree in a time of
    day too.

    A chunk's first row is always listed, so that every chunk gets an answer.
    """
    keys = keys.sort_by([(name, "descending" if name == "date" else "ascending") for name in KEY_COLUMNS])
    same_id = _same_as_previous(keys, ["review_id", "numbered"])
    same_row = same_id & _same_as_previous(keys, ["content", "split", "rating"])
    is_numbered = keys["numbered"].to_numpy()
    is_duplicate = same_row & (~is_numbered | keys["has_clock_time"].to_numpy())

    # Number the distinct rows of each id from 1.
    distinct_so_far = np.cumsum(~is_duplicate)
    distinct_at_ids_start = np.maximum.accumulate(np.where(same_id, 0, distinct_so_far))
    occurrence = distinct_so_far - distinct_at_ids_start + 1

    marks = np.select([is_duplicate, is_numbered, same_id], [DUPLICATE, occurrence, CONFLICT], 0)
    is_listed = (marks != 0) | (keys["row"].to_numpy() == 0)
    return pa.table([keys["chunk"], keys["row"], marks], schema=REPEAT_MARKS).filter(is_listed)


def _same_as_previous(table: pa.Table, columns: list[str]) -> BoolArray:
    """Mark the rows that equal the row above in all these columns. Two nulls are equal."""
    same = np.arange(len(table)) > 0  # The first row has none above it.
    for name in columns:
        values = pc.dictionary_encode(table[name].combine_chunks(), null_encoding="encode").indices.to_numpy()
        same[1:] &= values[1:] == values[:-1]
    return same
