"""The look-ups over many reviews at once, against the rules applied to one row at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.scale import RatingScale
from tests.trainer.datasets import review, table
from trainer.history import leniency, store
from trainer.history.folds import Folds
from trainer.history.keys import Keys, text_keys
from trainer.history.lookup import HistoryRows
from trainer.history.store import History, append_notes, without_text
from trainer.history.user_features import author_sums

SCALE = RatingScale((1, 2, 3, 4, 5))
LONG = "The pacing drags, but the ending lands."
TEXTS = ["Great!", "GREAT !", "Bad.", LONG, LONG.upper(), LONG.replace(" ", "\n"), *map(str, range(6))]
REVIEWS = st.builds(
    review,
    st.integers(0, 60),
    st.just([[2]]),
    rating=st.sampled_from(SCALE.values),
    user=st.sampled_from(["ann", "bo", None]),
    item=st.sampled_from(["inn", "pub", None]),
    day=st.sampled_from([None, 1, 2, 3, 4]),
    text=st.sampled_from(TEXTS),
)
SOME = st.lists(REVIEWS, min_size=1, max_size=40)


def noted(rows, fold=0):
    return append_notes(without_text(table(rows)), {"fold": np.full(len(rows), fold, np.int8)})


def is_copy(row, asked):
    words, asked_words = ("".join(each["text"].lower().split()) for each in (row, asked))
    users = {row["user_id"], asked["user_id"]}
    same_words = words == asked_words and (len(users) == 1 or (None in users and len(words) > 24))
    return same_words or row["review_id"] == asked["review_id"] or row["twin_key"] == asked["twin_key"]


def day(row):
    return row["date"].toordinal() if row["date"] else 0


def visible(rows, asked, side, by_time):
    numbers = [n for n, row in enumerate(rows) if row[side] and row[side] == asked[side] and not is_copy(row, asked)]
    numbers = [n for n in numbers if not (by_time and asked["date"] and day(rows[n]) > day(asked))]
    return sorted(numbers, key=lambda n: (day(rows[n]), rows[n]["twin_key"]))


@settings(max_examples=40, deadline=None)
@given(SOME, SOME, st.booleans())
def test_windows_sums_and_leniencies_cover_the_rows_that_the_rules_allow(stored, added, by_time):
    history = History(noted(stored), by_time=by_time, scale=SCALE).adding(noted(added))
    keys = dict(zip(text_keys(table(added)).tolist(), (row["text"] for row in added), strict=True))
    new = history._layers[1].table.to_pylist() if len(history) > len(stored) else []
    rows, asked = stored + [row | {"text": keys[row["text_key"]]} for row in new], stored + added
    for side, about_date in (("user_id", True), ("item_id", False)):
        for query, line in zip(
            asked, history.nearest(side, Keys.of(table(asked)), 2, about_date=about_date), strict=True
        ):
            numbers = visible(rows, query, side, by_time)
            before = sum(day(rows[n]) < day(query) for n in numbers) if about_date and query["date"] else len(numbers)
            first = max(min(before - 1, len(numbers) - 2), 0)
            assert line[line >= 0].tolist() == numbers[first : first + 2]
    marks = np.eye(len(rows))
    expected = [marks[visible(rows, query, "user_id", by_time)].sum(axis=0) for query in asked]
    np.testing.assert_array_equal(author_sums(table(asked), history, marks.__getitem__), expected)
    above = np.array([row["rating"] - 3 for row in rows])
    above = above - leniency.average_level(history.stored_layer, SCALE)
    others = [visible(rows, query, "user_id", by_time) for query in rows[len(stored) :]]
    found = history.take("leniency", np.arange(len(stored), len(rows)))
    np.testing.assert_allclose(found, [above[numbers].sum() / (len(numbers) + 3) for numbers in others], atol=1e-6)


def test_leniencies_are_the_same_however_the_authors_are_dealt_into_parts(monkeypatch):
    rows = [review(n, [[2]], 1.0 + n * n % 5, f"user-{n % 7 % 4}") for n in range(50)]
    history, folds = History(noted(rows)), np.arange(50) % 2
    whole = leniency.leniencies(history.stored_layer, SCALE, folds, by_time=False)
    monkeypatch.setattr(leniency, "_ROWS_AT_ONCE", 4)
    np.testing.assert_array_equal(leniency.leniencies(history.stored_layer, SCALE, folds, by_time=False), whole)


def test_the_window_widens_past_any_number_of_copies(monkeypatch):
    monkeypatch.setattr(store, "_ROWS_AT_ONCE", 30)
    rows = [review(n, [[2]], day=n, **({"text": "Same."} if 2 < n < 200 else {})) for n in range(202)]
    asked = Keys.of(table([review(900, [[2]], day=100, text=text) for text in ("Other.", "same.", "SAME.", "Else.")]))
    found = History(noted(rows)).nearest("user_id", asked, 4, about_date=True).tolist()
    assert found == [[98, 99, 100, 101], [1, 2, 200, 201], [1, 2, 200, 201], [98, 99, 100, 101]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Très bon café", "TRE\u0300S\u00a0BON\u2028CAFÉ"),
        ("Straße", "STRASSE"),
        ("sıcak", "SICAK"),
        ("a b", "a\u3000b"),
    ],
)
def test_a_text_key_overlooks_blanks_case_and_form_and_nothing_else(first, second):
    one, two, other = text_keys(table([review(0, [[2]], text=text) for text in (first, second, first + "?")]))
    assert one == two != other


def test_a_stock_phrase_by_other_people_is_another_review():
    rows = [review(n, [[2]], user=f"user-{n}", text="Great!") for n in range(6)]
    history = History(noted(rows[:3]), scale=SCALE).adding(noted(rows[3:]))
    asked = table([review(9, [[2]], user=user, text="great!") for user in (None, "new", "user-4")])
    assert (HistoryRows.find(asked, np.zeros(3, int), history).of_item >= 0).sum(axis=1).tolist() == [6, 6, 5]
    assert Folds.fit(table(rows)).was_trained_on(asked).tolist() == [False, False, True]


def test_an_unsigned_review_reads_no_row_whose_leniency_holds_its_rating():
    rows = [review(0, [[2]], item="pub", text=LONG), review(1, [[2]]), review(2, [[2]], user="other")]
    asked = table([review(9, [[2]], user=None, text=LONG.lower()), review(0, [[2]], user=None, text="Edited.")])
    found = HistoryRows.find(asked, np.zeros(2, int), History(noted(rows))).of_item
    assert [line[line >= 0].tolist() for line in found] == [[2], [2]]


def test_copies_within_training_share_a_fold():
    rows = [review(n, [[2]], user=f"user-{n}") for n in range(30)]
    copies = [review(30 + n, [[2]], user=None, text=LONG + " " * n) for n in range(10)]
    copies += [review(50 + n, [[2]], user=None, text="Great!" + " " * n) for n in range(10)]
    reviews = table([rows[0] | {"text": LONG}, *rows[1:], *copies])
    numbers = Folds.fit(reviews).of(reviews)
    assert set(numbers[30:40]) == {numbers[0]}
    assert len(set(numbers[40:])) == 1


def test_daily_additions_leave_what_one_addition_does():
    rows = [review(n, [[2]], 1.0 + n % 5, f"user-{n % 3}", day=n) for n in range(40)]
    daily = stored = History(noted(rows[:10]), scale=SCALE)
    for number in range(10, 40):
        daily = daily.adding(noted(rows[number - 1 : number + 1]))
    at_once, everything = stored.adding(noted(rows)), np.arange(40)
    assert [layer.table for layer in daily._layers] == [layer.table for layer in at_once._layers]
    np.testing.assert_array_equal(daily.take("leniency", everything), at_once.take("leniency", everything))


def test_the_work_for_a_prolific_author_grows_with_their_reviews_and_not_with_the_square(monkeypatch):
    rows, compared, are_copies = [review(n, [[2]], item=None, day=n) for n in range(3_000)], [], Keys.are_copies
    monkeypatch.setattr(Keys, "are_copies", lambda *given: compared.append(len(given[1])) or are_copies(*given))
    history = History(noted(rows[:1]), scale=SCALE).adding(noted(rows))
    assert HistoryRows.find(table(rows), np.zeros(len(rows), int), history).by_author.shape == (3_000, 128)
    assert sum(compared) < 300 * len(rows)
