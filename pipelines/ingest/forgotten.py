"""The file that --forget names, and leaving its users out of the input."""

import codecs

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.cells import as_ids
from schemas import storage
from schemas.errors import UserError


def read_user_ids(path: str) -> pa.Array:
    """Distinct, sorted, and tidied as the ids of reviews are."""
    with storage.open_binary(storage.absolute(path)) as file:
        data = file.read()
    try:  # PowerShell's `>` writes UTF-16.
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text. Give --forget a text file with one user id a line.") from None
    return as_ids(pa.array(text.replace("\r", "\n").split("\n"), pa.string())).drop_null().unique().sort()


def without_users(records: pa.Table, users: pa.Array) -> pa.Table:
    return records.filter(pc.invert(pc.is_in(records["user_id"], users))) if len(users) else records
