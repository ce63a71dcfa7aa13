"""The hashes that say which review a row is. None of them reads the rating."""

import pyarrow as pa

from pipelines.core.arrays import stable_hashes
from schemas.twins import digest, plain, signature, twin_key


def identify(records: pa.Table) -> pa.Table:
    """Rows of (review_id, twin_key, content, numbered), one for each record.

    A row with no id gets a hash of user, item, date and text. If it lacks a user or a text it is `numbered`:
    others may well say the same, so its id still needs an occurrence number. Ids and twins overlook blanks
    around a text and its Unicode form; `content`, which tells exact repeats, does not.
    """
    dates = records["date"].cast(pa.int64()).to_pylist()
    ids, users, items, texts = (records[name].to_pylist() for name in ("review_id", "user_id", "item_id", "text"))
    texts = [text or "" for text in texts]
    tidy = [plain(text) for text in texts]
    twins = [signature(user, digest(text)) for user, text in zip(users, tidy, strict=True)]
    hashes = [digest(f"{twin} {item!r} {date}") for twin, item, date in zip(twins, items, dates, strict=True)]
    contents = [
        hashed if text == tidied else hashed + text for hashed, text, tidied in zip(hashes, texts, tidy, strict=True)
    ]
    is_numbered = [not given and not (user and text) for given, user, text in zip(ids, users, texts, strict=True)]
    columns = {
        "review_id": pa.array([given or hashed for given, hashed in zip(ids, hashes, strict=True)], pa.string()),
        "twin_key": pa.array(map(twin_key, twins), pa.int64()),
        "content": stable_hashes(contents),
        "numbered": pa.array(is_numbered, pa.bool_()),
    }
    return pa.table(columns)
