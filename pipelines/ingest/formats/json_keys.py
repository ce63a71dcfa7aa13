"""The keys of a JSON file's rows, which no header lists."""

from collections.abc import Iterable, Sequence
from typing import Any

from pipelines.ingest.limits import MAX_RECORD_BYTES
from pipelines.ingest.names import named_fields, normalise_name
from pipelines.ingest.objects import keys_of
from pipelines.ingest.options import InputOptions


def first_keys(batches: Iterable[Sequence[Any]], batch_bytes: int, options: InputOptions) -> list[str]:
    """Return the keys of the first batch of rows, and of further batches while a needed key is missing.

    Needed are the text, the rating except in scoring, and all that --columns and --keep name. The search gives up after
    MAX_RECORD_BYTES.
    """
    flagged = options.named_columns  # The field of each name in --columns.
    flagged_fields = set(flagged.values())
    needed_fields = flagged_fields | ({"text"} if options.purpose == "scoring" else {"text", "rating"})
    keys: dict[str, None] = {}
    for number, values in enumerate(batches, 1):
        keys |= dict.fromkeys(keys_of(values))
        names = set(map(normalise_name, keys))
        found_fields = named_fields(list(keys)) - flagged_fields  # A flagged field needs the very key that was named.
        found_fields |= {flagged[name] for name in names if name in flagged}
        is_complete = needed_fields <= found_fields and names.issuperset(map(normalise_name, options.keep))
        if is_complete or number * batch_bytes > MAX_RECORD_BYTES:
            break
    return list(keys)
