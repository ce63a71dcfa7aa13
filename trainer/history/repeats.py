"""Which added rows a history already holds. A review counts once, however often it is given."""

import numpy as np

from schemas.arrays import BoolArray, Int64Array
from trainer.history.keys import NO_KEY, Keys, combined, places


def repeats(rows: Keys) -> BoolArray:
    """Mark the rows that repeat an earlier one.

    A row does if it has the same author and id, or the same author, words and item, where a missing item is any.
    Many anonymous people may write the same words, so theirs need the same id, words and item.
    """
    has_author, has_id, has_item = rows.user_id != NO_KEY, rows.review_id != NO_KEY, rows.item_id != NO_KEY
    found = has_author & has_id & _seen_before(combined(rows.user_id, rows.review_id))
    # The same words show in either of two hashes: of author and exact text, or of the text whatever its case.
    for words, has_words in ((rows.twin_key, True), (rows.text_key, rows.text_key != NO_KEY)):
        author_and_words = combined(rows.user_id, words)
        with_item = combined(author_and_words, rows.item_id)
        earlier_had_no_item = _seen_before(combined(author_and_words, NO_KEY), among=with_item)
        this_has_no_item = ~has_item & _seen_before(author_and_words)
        repeats_named = _seen_before(with_item) | earlier_had_no_item | this_has_no_item
        repeats_anonymous = has_id & has_item & _seen_before(combined(with_item, rows.review_id))
        found |= has_words & np.where(has_author, repeats_named, repeats_anonymous)
    return found


def _seen_before(keys: Int64Array, among: Int64Array | None = None) -> BoolArray:
    """Mark the rows whose key an earlier row has: in `keys` itself, or in `among` if that is given."""
    distinct, firsts = np.unique(keys if among is None else among, return_index=True)
    at, is_there = places(distinct, keys)
    return is_there & (firsts.take(at, mode="clip") < np.arange(len(keys)))
