"""Which added rows a history already holds. A review counts once, however often it is given."""

import numpy as np

from schemas.arrays import BoolArray, Int64Array
from trainer.history.keys import NO_KEY, Keys, combined, places


def repeats(rows: Keys) -> BoolArray:
    """Whether an earlier row has its author and its id, or its author, words and item, where a missing item is any.

    Many anonymous people may write the same words, so theirs need the same id, words and item.
    """
    numbers = np.arange(len(rows.date))

    def after(theirs: Int64Array, ours: Int64Array) -> BoolArray:
        """Whether each row's key in `ours` is that of an earlier row in `theirs`."""
        distinct, firsts = np.unique(theirs, return_index=True)
        at, found = places(distinct, ours)
        return found & (firsts.take(at, mode="clip") < numbers)

    named, has_id, has_item = rows.user_id != NO_KEY, rows.review_id != NO_KEY, rows.item_id != NO_KEY
    ids = combined(rows.user_id, rows.review_id)
    found = named & has_id & after(ids, ids)
    for words, known in ((rows.twin_key, True), (rows.text_key, rows.text_key != NO_KEY)):
        signed = combined(rows.user_id, words)
        placed = combined(signed, rows.item_id)
        exact = combined(placed, rows.review_id)
        same_item, earlier_had_no_item = after(placed, placed), after(placed, combined(signed, NO_KEY))
        by_author = same_item | earlier_had_no_item | (~has_item & after(signed, signed))
        found |= known & np.where(named, by_author, has_id & has_item & after(exact, exact))
    return found
