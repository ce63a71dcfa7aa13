"""A chunk's rows without their text. Every decision is made on these."""

import numpy as np
import pyarrow as pa

from pipelines.core.arrays import stable_hashes
from pipelines.selection.identity import identify
from pipelines.selection.repeats import KEY_COLUMNS
from schemas.tables import kept_columns


def ledger_of(records: pa.Table) -> pa.Table:
    ledger = identify(records).append_column("has_text", records["text"].is_valid())
    for name in ("user_id", "rating", "date", "split", "has_clock_time"):
        ledger = ledger.append_column(name, records[name])
    return ledger


def repeat_keys(ledger: pa.Table, records: pa.Table, chunk: int) -> pa.Table:
    """KEY_COLUMNS. The kept columns only choose among repeats, so that their order does not."""
    kept = records.select(kept_columns(records))
    columns = {
        "kept": stable_hashes(map(repr, kept.to_pylist())) if kept.num_columns else np.zeros(len(ledger), np.int64),
        "chunk": np.full(len(ledger), chunk),
        "row": np.arange(len(ledger), dtype=np.int32),
    }
    return pa.table({name: columns[name] if name in columns else ledger[name] for name in KEY_COLUMNS})
