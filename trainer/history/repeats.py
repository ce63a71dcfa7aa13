"""Which added rows a history already holds. A review counts once, however often it is given."""

import numpy as np

from schemas.arrays import BoolArray, Int64Array
from trainer.history.keys import NOBODY, Keys, combined, places


def repeats(rows: Keys) -> BoolArray:
    """Whether an earlier row has its author and its id, or its author, words and item, where a missing item is any.

    Many anonymous people may write the same words, so theirs need the same id, words and item.
    """
    numbers = np.arange(len(rows.date))

    def after(theirs: Int64Array, ours: Int64Array) -> BoolArray:
        distinct, firsts = np.unique(theirs, return_index=True)
        at, found = places(distinct, ours)
        return found & (firsts.take(at, mode="clip") < numbers)

    named, has_id, has_item = rows.user_id != NOBODY, rows.review_id != NOBODY, rows.item_id != NOBODY
    ids = combined(rows.user_id, rows.review_id)
    found = named & has_id & after(ids, ids)
    for words, known in ((rows.twin_key, True), (rows.text_key, rows.text_key != NOBODY)):
        signed = combined(rows.user_id, words)
        placed = combined(signed, rows.item_id)
        exact = combined(placed, rows.review_id)
        by_author = after(placed, placed) | after(placed, combined(signed, NOBODY)) | ~has_item & after(signed, signed)
        found |= known & np.where(named, by_author, has_id & has_item & after(exact, exact))
    return found
