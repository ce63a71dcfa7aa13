"""Time splits and filters, through the whole command."""

from collections import Counter
from datetime import datetime

import pyarrow as pa
import pytest

from pipelines.ingest import tasks
from pipelines.ingest.rejects import NO_DATE
from schemas import tables


def reviews_by(user, years):
    return [
        {
            "user_id": user,
            "rating": 1 + number % 5,
            "date": year and datetime(year, 12, 31, 23, number),
            "text": f"Stay {number}",
        }
        for number, year in enumerate(years)
    ]


def rows_of(dataset, split):
    return pa.concat_tables(dataset.reviews(split)).to_pylist()


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """So that a user's reviews lie in several chunks."""
    monkeypatch.setattr(tasks, "_MB", 250)


def test_the_recipe_of_the_lexicon_paper(preprocess):
    regulars = [
        row for user in range(10) for row in reviews_by(f"regular-{user}", [2010, 2011, 2015, 2016, 2017, 2018])
    ]
    others = [
        *reviews_by("rare", [2010, 2011, 2016, 2018]),
        *reviews_by("prolific", [2012] * 6),
        *reviews_by("newcomer", [2016, 2016, 2017]),
        *reviews_by(None, [2012] * 3),
        *reviews_by("undated", [None]),
    ]
    rows = sorted(regulars + others, key=lambda row: row["text"])
    flags = "--first_date 2011-01-01 --last_date 2017-12-31 --split_dates 2016-01-01,2017-01-01 --expansion none"
    flags += " --min_user_reviews 3 --max_user_reviews 5 --only_train_users --sample_users 4"
    dataset = preprocess(rows, *flags.split())

    assert dataset.manifest["counts"] == {"read": 77, "kept": 16, "duplicates": 0, "filtered": 60, "rejected": 1}
    assert dataset.manifest["reject_reasons"] == {NO_DATE: 1}
    assert dataset.split_by_time
    years = {split: Counter(row["date"].year for row in rows_of(dataset, split)) for split in tables.SPLITS}
    assert years == {"train": {2011: 4, 2015: 4}, "dev": {2016: 4}, "test": {2017: 4}}
    users = set(dataset.users()["user_id"].to_pylist())
    assert all(user.startswith("regular") for user in users)
    assert {row["user_id"] for row in rows_of(dataset, "test")} == users

    other_sample = preprocess(rows, *flags.split(), "--sample_seed", 1).users()["user_id"].to_pylist()
    assert len(other_sample) == 4
    assert set(other_sample) != users


def test_a_time_split_by_shares(preprocess):
    dataset = preprocess(
        reviews_by("al", [2020] * 50)[::-1], "--split", "time", "--split_shares", "6:3:1", "--expansion", "none"
    )
    minutes = [sorted(row["date"].minute for row in rows_of(dataset, split)) for split in tables.SPLITS]
    assert minutes == [list(range(30)), list(range(30, 45)), list(range(45, 50))]
