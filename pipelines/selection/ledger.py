"""The *ledger* of a chunk of records: its rows without their text. Every decision about a row is made on these.

*Repeats* are rows that share a review_id. repeats.py sorts them by KEY_COLUMNS, and keeps the first.
"""

import numpy as np
import pyarrow as pa

from pipelines.core.arrays import stable_hashes
from pipelines.selection.identity import identify
from pipelines.selection.repeats import KEY_COLUMNS
from schemas.arrays import IntArray
from schemas.ragged import lengths_and_values, owners_of
from schemas.tables import kept_columns


def ledger_of(records: pa.Table) -> pa.Table:
    """Return the records' identities, and those of their columns that the rules read."""
    ledger = identify(records).append_column("has_text", records["text"].is_valid())
    for name in ("user_id", "rating", "date", "split", "has_clock_time"):
        ledger = ledger.append_column(name, records[name])
    return ledger


def repeat_keys(ledger: pa.Table, records: pa.Table, chunk: int) -> pa.Table:
    """Return the KEY_COLUMNS of each row, by which repeats are found. `chunk` is the chunk's number.

    Most come from the ledger. `kept` hashes the columns of --keep, and `names` the item's name and the questions. Those
    two only break ties among repeats, so that the order of the input does not decide which one stays.
    """
    kept = records.select(kept_columns(records))
    columns = {
        "kept": stable_hashes(map(repr, kept.to_pylist())) if kept.num_columns else np.zeros(len(ledger), np.int64),
        "names": _names_hash(records),
        "chunk": np.full(len(ledger), chunk),
        "row": np.arange(len(ledger), dtype=np.int32),
    }
    return pa.table({name: columns[name] if name in columns else ledger[name] for name in KEY_COLUMNS})


def _names_hash(records: pa.Table) -> IntArray:
    """Return a hash for each row, of its item's name and of the parts of its text.

    A part is a title or the answer to one question. Its question and its size in bytes are hashed.
    """
    hashes = _hashes(records["name_of_item"].combine_chunks())
    part_counts, parts = lengths_and_values(records["text_parts"])  # [rows], [the parts of all rows]
    # The division only mixes the size into the hash. The 1 keeps it from being by 0.
    part_hashes = _hashes(parts.field("question")) // (parts.field("bytes").to_numpy() + 1)
    row_of_part = owners_of(part_counts)
    np.bitwise_xor.at(hashes, row_of_part, part_hashes)
    return -hashes  # No hash is negative, so a row that has neither, and hashes to 0, now sorts last.


def _hashes(names: pa.StringArray) -> IntArray:
    """Return each name's hash, and 0 for a null."""
    if names.null_count == len(names):
        return np.zeros(len(names), np.int64)
    encoded = names.dictionary_encode()
    distinct_hashes = np.append(stable_hashes(encoded.dictionary.to_pylist()), 0)  # A null's index, -1, finds the 0.
    return distinct_hashes[encoded.indices.fill_null(-1).to_numpy()]
