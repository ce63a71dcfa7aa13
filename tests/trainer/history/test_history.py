import numpy as np

from tests.trainer.datasets import review, table
from trainer.history.keys import Keys
from trainer.history.store import COLUMNS, History, append_notes
from trainer.history.user_features import author_sums


def rows_of(*reviews):
    return table(list(reviews)).select(COLUMNS)


def numbers(history, rows):
    return [int(name.removeprefix("review-")) for name in history.take("review_id", rows)]


def found(history, asked, side="user_id", limit=100):
    (rows,) = history.nearest(side, Keys.of(rows_of(asked).drop_columns("rating")), limit)
    return numbers(history, rows[rows >= 0])


def earlier(history, asked):
    (counts,) = author_sums(rows_of(asked), history, np.eye(len(history), dtype=int).__getitem__, earlier_only=True)
    return sorted(numbers(history, np.arange(len(history)).repeat(counts.astype(int))))


def dated(number, **fields):
    return review(number, [[2]], day=number, **fields)


def test_history_is_oldest_first_without_the_review_itself_or_its_twins():
    twin = dated(4, twin_key=dated(2)["twin_key"], item="item-1")
    history = History(rows_of(dated(3), dated(1), dated(2), twin, dated(5, user="other")))
    assert found(history, dated(2)) == [1, 3]
    assert found(history, dated(2, twin_key=7)) == [1, 3, 4]  # Edited, but the id is the same.
    assert found(history, dated(2), "item_id") == [1, 3, 5]
    assert found(history, dated(2), "item_id", limit=2) == [3, 5]


def test_anonymous_is_not_one_user():
    history = History(rows_of(dated(1, user=None), dated(2, user=None)))
    assert found(history, dated(3, user=None)) == []
    assert found(history, dated(3, user=None), "item_id") == [1, 2]


def test_earlier_only_is_a_strict_order_with_ties_and_missing_dates_whatever_the_row_order():
    reviews = [review(n, [[2]], day=[None, 5, 5, 9][n % 4]) for n in range(12)]
    forward, backward = History(rows_of(*reviews)), History(rows_of(*reviews[::-1]))
    seen = [earlier(forward, asked) for asked in reviews]
    assert sorted(map(len, seen)) == list(range(12))
    assert seen == [earlier(backward, asked) for asked in reviews]
    assert not {3, 7, 11} & set(seen[1])


def test_by_time_hides_only_what_is_dated_later():
    history = History(rows_of(dated(1), dated(9), review(7, [[2]])), by_time=True).adding(rows_of(dated(2), dated(8)))
    assert found(history, dated(5)) == [7, 1, 2]
    assert found(history, review(5, [[2]])) == [7, 1, 2, 8, 9]


def test_an_added_review_is_never_counted_twice():
    stored = History(rows_of(dated(1), dated(2, user=None)))
    renamed = dated(1, review_id="review-77")
    history = stored.adding(
        rows_of(dated(1), renamed, renamed | {"item_id": None}, dated(2, user=None), dated(3), dated(3))
    )
    assert found(history, dated(9), "item_id") == [1, 2, 3]
    assert len(history) == 3
    assert len(stored) == 2


def test_an_id_that_another_user_also_has_is_another_review():
    history = History(rows_of(dated(1))).adding(rows_of(dated(1, user="newcomer")))
    assert found(history, dated(9, user="newcomer")) == [1]


def test_notes_come_from_stored_and_added_rows_alike():
    history = History(rows_of(dated(1))).with_notes({"score": np.array([0.5])})
    history = history.adding(append_notes(rows_of(dated(2)), {"score": np.array([0.25]), "wide": np.ones((1, 2))}))
    assert history.take("score", np.array([1, 0])).tolist() == [0.25, 0.5]
    assert history.take("wide", np.array([1, 0])).tolist() == [[1, 1], [0, 0]]


def test_copies_within_the_added_rows_count_once_even_without_their_item():
    copies = rows_of(dated(1), dated(1, review_id="review-77", item=None), dated(1, review_id="review-78"))
    assert len(History(rows_of()).adding(copies)) == 1


def test_a_limit_looks_past_any_number_of_twins():
    history = History(rows_of(dated(1), dated(2), dated(3), *(dated(n, twin_key=7) for n in range(4, 12))))
    assert found(history, dated(20, twin_key=7), limit=2) == [2, 3]
