import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from schemas.scale import RatingScale
from tests.trainer.datasets import review, table
from trainer.history.keys import Keys
from trainer.history.store import COLUMNS, History
from trainer.history.user_features import author_sums, rating_features, rating_statistics

# Few values, so that ids, twins and dates often coincide.
REVIEWS = st.builds(
    review,
    st.integers(0, 8),
    st.just([[2]]),
    user=st.sampled_from(["ann", "bo", None]),
    item=st.sampled_from(["inn", "pub", "bar"]),
    day=st.sampled_from([None, 1, 2, 3]),
    twin_key=st.integers(-2, 3),
)
SOME = st.lists(REVIEWS, max_size=20)


def rows_seen(history, reviews, earlier_only):
    keys = Keys.of(reviews)
    for line, date, twin in zip(
        history.nearest("user_id", keys, len(history) + 1), keys.date, keys.twin_key, strict=True
    ):
        rows = line[line >= 0]
        dates, twins = history.take("date", rows), history.take("twin_key", rows)
        yield rows[(dates < date) | (dates == date) & (twins < twin)] if earlier_only else rows


@given(SOME, st.none() | SOME, st.lists(REVIEWS, min_size=1, max_size=20))
def test_the_sums_cover_exactly_the_rows_that_the_history_gives(stored, added, asked):
    for by_time in (False, True):
        history = History(table(stored).select(COLUMNS), by_time=by_time)
        history = history if added is None else history.adding(table(added).select(COLUMNS))
        marks, reviews = np.eye(len(history)), table(asked + stored).drop_columns("rating")
        for earlier_only in (False, True):
            listed = rows_seen(history, reviews, earlier_only)
            found = author_sums(reviews, history, marks.__getitem__, earlier_only=earlier_only)
            np.testing.assert_array_equal(found, [marks[rows].sum(axis=0) for rows in listed])


def test_a_prolific_authors_rows_are_read_a_few_times_and_not_once_for_each_review(monkeypatch):
    reviews = table([review(number, [[2]], rating=1.0 + number % 5, day=number) for number in range(500)])
    history, taken = History(reviews.select(COLUMNS)), []
    take = history.take
    monkeypatch.setattr(history, "take", lambda name, rows: taken.append(len(rows)) or take(name, rows))
    found = rating_features(reviews, history, RatingScale((1, 2, 3, 4, 5)), earlier_only=True)
    expected = rating_statistics(np.array([np.bincount(np.arange(count) % 5, minlength=5) for count in range(500)]))
    np.testing.assert_array_equal(found, expected)
    assert sum(taken) <= 10 * len(reviews)
