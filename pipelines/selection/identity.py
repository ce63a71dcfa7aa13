"""The hashes that say which review a row is. None of them reads the rating."""

import pyarrow as pa

from pipelines.core.arrays import stable_hashes
from schemas.twins import canonical_text, digest, signature, twin_key


def identify(records: pa.Table) -> pa.Table:
    """Return a table with four columns that identify each record.

        review_id  the given id, or else a hash of user, item, date and text
        twin_key   a hash of user and text, which is shared where one review is posted on several items
        content    a hash of user, item, date and the exact text, which tells exact repeats
        numbered   whether it has no given id, and lacks a user or a text. Others may well say the same, so its id
                   will need an occurrence number.

    The first two overlook blanks around a text, and its Unicode form.
    """
    dates = records["date"].cast(pa.int64()).to_pylist()
    ids, users, items, texts = (records[name].to_pylist() for name in ("review_id", "user_id", "item_id", "text"))
    review_ids, twin_keys, contents, are_numbered = [], [], [], []
    for given_id, user, item, date, text in zip(ids, users, items, dates, texts, strict=True):
        text = text or ""
        tidied = canonical_text(text)
        user_and_text = signature(user, digest(tidied))
        row_hash = digest(f"{user_and_text} {item!r} {date}")
        review_ids.append(given_id or row_hash)
        twin_keys.append(twin_key(user_and_text))
        contents.append(row_hash if text == tidied else row_hash + text)
        are_numbered.append(not given_id and not (user and text))
    columns = {
        "review_id": pa.array(review_ids, pa.string()),
        "twin_key": pa.array(twin_keys, pa.int64()),
        "content": stable_hashes(contents),
        "numbered": pa.array(are_numbered, pa.bool_()),
    }
    return pa.table(columns)
