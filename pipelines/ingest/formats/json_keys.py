"""The keys of a JSON file's rows, which no header lists."""

from collections.abc import Iterable, Sequence
from typing import Any

from pipelines.ingest.limits import MAX_RECORD_BYTES
from pipelines.ingest.names import named_fields, plain
from pipelines.ingest.objects import keys_of
from pipelines.ingest.options import InputOptions


def first_keys(batches: Iterable[Sequence[Any]], batch_bytes: int, options: InputOptions) -> list[str]:
    """Those of the first batch, and of more while one that is needed is missing."""
    keys: dict[str, None] = {}
    named = options.named_columns
    needed = {*named.values(), "text", *["rating"] * (options.purpose != "scoring")}
    for number, values in enumerate(batches, 1):
        keys |= dict.fromkeys(keys_of(values))
        found = named_fields(list(keys)) - {*named.values()} | {named.get(plain(key)) for key in keys}
        is_complete = needed <= found and {*map(plain, options.keep)} <= {*map(plain, keys)}
        if is_complete or number * batch_bytes > MAX_RECORD_BYTES:
            break
    return list(keys)
