"""The hashes that say which review a row is. None of them reads the rating."""

import unicodedata

import pyarrow as pa
import xxhash

from pipelines.core.arrays import stable_hashes


def identify(records: pa.Table) -> pa.Table:
    """Rows of (review_id, twin_key, content, numbered), one for each record.

    A row with no id gets a hash of user, item, date and text. If it lacks a user or a text it is `numbered`:
    others may well say the same, so its id still needs an occurrence number. Ids and twins overlook blanks
    around a text and its Unicode form; `content`, which tells exact repeats, does not.
    """
    dates = records["date"].cast(pa.int64()).to_pylist()
    ids, users, items, texts = (records[name].to_pylist() for name in ("review_id", "user_id", "item_id", "text"))
    texts = [text or "" for text in texts]
    plain = [unicodedata.normalize("NFC", text.strip()) for text in texts]
    twins = [f"{user!r} {_digest(text)}" for user, text in zip(users, plain, strict=True)]
    hashes = [_digest(f"{twin} {item!r} {date}") for twin, item, date in zip(twins, items, dates, strict=True)]
    contents = [own if text == same else own + text for own, text, same in zip(hashes, texts, plain, strict=True)]
    columns = {
        "review_id": pa.array([own or hashed for own, hashed in zip(ids, hashes, strict=True)], pa.string()),
        "twin_key": stable_hashes(twins),
        "content": stable_hashes(contents),
        "numbered": pa.array(
            [not (own or (user and text)) for own, user, text in zip(ids, users, texts, strict=True)], pa.bool_()
        ),
    }
    return pa.table(columns)


def _digest(text: str) -> str:
    # 96 bits: among a billion reviews, 64 would collide once in forty runs.
    return xxhash.xxh3_128_hexdigest(text.encode())[:24]
