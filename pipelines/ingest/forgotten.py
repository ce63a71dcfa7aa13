"""The file that --forget names, and leaving its users out of the input."""

import codecs
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.cells import as_ids
from pipelines.ingest.records import Batch
from schemas import storage
from schemas.errors import UserError


def read_user_ids(path: str | None) -> list[str]:
    """Distinct, sorted, and tidied as the ids of reviews are."""
    if path is None:
        return []
    with storage.open_binary(storage.absolute(path)) as file:
        data = file.read()
    try:  # PowerShell's `>` writes UTF-16.
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text. Give --forget a text file with one user id a line.") from None
    return sorted(set(as_ids(pa.array(re.split("[\r\n]", text), pa.string())).drop_null().to_pylist()))


def without_users(batch: Batch, users: Sequence[str]) -> Batch:
    if not users:
        return batch
    theirs = pc.is_in(batch.records["user_id"], pa.array(users, pa.string()))
    records = batch.records.filter(pc.invert(theirs))
    # An unreadable row may be one of theirs, so none is stored or shown.
    rejects = batch.rejects.drop_columns("raw").append_column("raw", pa.repeat("", len(batch.rejects)))
    return batch._replace(records=records, rejects=rejects, forgotten=len(batch.records) - len(records))
