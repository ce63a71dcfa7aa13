from collections import Counter
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.selection.identity import identify
from pipelines.selection.ledger import ledger_of, repeat_keys
from pipelines.selection.repeats import CONFLICT, DUPLICATE, find_repeats
from pipelines.selection.settings import SelectionSettings, add_selection_flags
from pipelines.selection.splits import DAY, assign_splits, count_times, cuts_by_share
from schemas import tables
from schemas.cli import Parser
from schemas.errors import UserError

ROW = {"user_id": "al", "item_id": "x", "rating": 5.0, "date": datetime(2020, 1, 1), "text": "Fine"}


def identified(rows):
    return identify(pa.Table.from_pylist(rows, tables.RECORDS))


def marks(rows):
    records = pa.Table.from_pylist([{"has_clock_time": False} | row for row in rows], tables.RECORDS)
    keys = repeat_keys(ledger_of(records), records, 0)
    found = {row["row"]: row["mark"] for row in find_repeats(keys).to_pylist()}
    return [found.get(row, 0) for row in range(len(rows))]


def test_an_id_comes_from_user_item_date_and_text_but_never_the_rating():
    changes = [
        {"rating": 1.0},
        {"text": " Fine\n"},
        {"user_id": "bo"},
        {"item_id": "y"},
        {"date": None},
        {"text": "Bad"},
    ]
    first, *others = identified([ROW, *(ROW | change for change in changes)])["review_id"].to_pylist()
    assert [other == first for other in others] == [True, True, False, False, False, False]


def test_repeats_conflicts_and_anonymous_rows():
    anonymous = ROW | {"user_id": None}
    assert marks([ROW, ROW, ROW | {"item_id": "y"}]) == [0, DUPLICATE, 0]
    assert marks([ROW, ROW | {"rating": 1.0}, ROW]) == [CONFLICT, 0, DUPLICATE]
    assert marks([anonymous] * 3) == [1, 2, 3]
    assert marks([anonymous | {"review_id": "7"}] * 2) == [0, DUPLICATE]


@pytest.mark.parametrize("edited_text", ["Mended now", "Still broken", "Worse", "Better", "Fine"])
def test_of_a_reviews_versions_the_latest_stays(edited_text):
    first = ROW | {"review_id": "7", "date": datetime(2024, 1, 5), "rating": 1.0}
    edited = first | {"date": datetime(2024, 2, 1), "text": edited_text, "rating": 5.0}
    assert marks([first | {"date": None}, first, edited, first]) == [CONFLICT, CONFLICT, 0, DUPLICATE]


@given(st.data())
def test_the_row_that_stays_does_not_depend_on_order(data):
    fields = {"review_id": ["1", "2", None], "text": ["a", "b"], "rating": [1.0, 2.0], "split": ["train", "dev"]}
    row = st.fixed_dictionaries({name: st.sampled_from(values) for name, values in fields.items()})
    rows = data.draw(st.lists(row, min_size=1, max_size=12))

    def outcome(rows):
        return Counter(zip((frozenset(row.items()) for row in rows), marks(rows), strict=True))

    assert outcome(rows) == outcome(data.draw(st.permutations(rows)))


def test_a_random_split_is_eight_one_one_and_keeps_twins_together():
    rows = [ROW | {"text": f"Review {number}", "item_id": item} for number in range(5000) for item in "xy"]
    splits = assign_splits(identified(rows), SelectionSettings(), None)
    assert np.array_equal(splits[::2], splits[1::2])
    assert np.bincount(splits) / len(rows) == pytest.approx([0.8, 0.1, 0.1], abs=0.015)


@pytest.mark.parametrize("step", [1000, DAY // 7, 3 * DAY])
def test_a_time_split_meets_its_shares_exactly(step):
    moments, settings = np.arange(-50, 150) * step, SelectionSettings(split="time")
    days = cuts_by_share(count_times(moments, set()), settings)
    cuts = cuts_by_share(count_times(moments, set(days)), settings)
    splits = assign_splits(pa.table({"date": pa.array(moments, pa.timestamp("ms"))}), settings, cuts)
    assert splits.tolist() == [0] * 160 + [1] * 20 + [2] * 20


def settings_from(flags, fields=("date", "user_id")):
    parser = Parser("test")
    add_selection_flags(parser)
    return SelectionSettings.from_flags(parser.parse_args(flags.split()), fields, how_to_name=str)


def test_the_split_column_is_used_unless_a_flag_says_otherwise():
    assert settings_from("", ["split"]).split == "column"
    assert settings_from("--split random", ["split"]).split == "random"
    by_dates = settings_from("--split_dates 2016-01-01,2017-01-01", ["split", "date"])
    assert (by_dates.split, by_dates.split_dates) == ("time", (date(2016, 1, 1), date(2017, 1, 1)))


@pytest.mark.parametrize(
    ("flags", "fields", "message"),
    [
        ("--split time", [], "needs a date column"),
        ("--min_user_reviews 2", [], "needs a user column"),
        ("--split_shares 8:2", [], "three shares"),
        ("--split_shares 0:1:1", [], "three shares"),
        ("--split_shares 7:2:1", ["split"], "has a split column"),
        ("--split_dates 2017-01-01,2016-01-01", ["date"], "the earlier first"),
        ("--split random --split_dates 2016-01-01,2017-01-01", ["date"], "goes with neither"),
        ("--first_date 01/02/2016", ["date"], "not a day such as"),
        ("--first_date 2017-01-01 --last_date 2016-01-01", ["date"], "is after"),
        ("--min_user_reviews 9 --max_user_reviews 2", ["user_id"], "is above"),
    ],
)
def test_flags_that_cannot_work(flags, fields, message):
    with pytest.raises(UserError, match=message):
        settings_from(flags, fields)
