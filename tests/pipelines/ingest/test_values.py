"""Ratings, dates, ids and texts, however they are spelled."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pytest

from pipelines.ingest import rejects
from pipelines.ingest.options import InputOptions
from pipelines.ingest.read import records_from_dicts
from schemas.errors import UserError


def one(purpose="training", **row):
    """The record that a row gives, or the reason why it gives none."""
    batch = records_from_dicts([{"text": "Fine.", "rating": 4} | row], InputOptions(purpose=purpose))
    return batch.records.to_pylist()[0] if batch.records else batch.rejects["reason"][0].as_py()


@pytest.mark.parametrize(
    "cell",
    [
        *(4.5, "4,5", " 4.50 ", "4.5 out of 5 stars", "4,5 von 5 Sternen", "4.5/5", "Rated 4.5 of 5", "4½"),
        *("４．５", "４．５／５"),
        *(
            "4 1/2 stars",
            "★★★★½",
            "4.5★",
            "4.5-star",
            "４.５",
            "4.5E+00",
            "4,5 de 5 estrellas",
            "Bewertet mit 4,5 von 5 Sternen",
            "Noté 4,5 sur 5 étoiles",
        ),
        *("4,5 su 5 stelle", "4.5 star rating", "4,5 estrelas", "4,5 звезды", "4.5分", Decimal("4.5"), np.float32(4.5)),
    ],
)
def test_ratings_of_four_and_a_half(cell):
    assert one(rating=cell)["rating"] == 4.5


@pytest.mark.parametrize(
    ("cell", "rating"),
    [
        ("★★☆☆☆", 2),
        ("Five stars", 5),
        (True, 1),
        ("−1", -1),
        ("1/2", 1),
        ("1 Stern", 1),
        ("Ein Stern", 1),
        ("1 étoile", 1),
        ("1 stella", 1),
        ("Not Recommended", 0),
        ("positivo", 1),
        ("Neutral", 0.5),
    ],
)
def test_other_ratings(cell, rating):
    assert one(rating=cell)["rating"] == rating


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        *((cell, rejects.BAD_RATING) for cell in ("good", "4 or 5", "3-4", float("inf"), "1e999", "4/5/2020")),
        ([4], rejects.NESTED_VALUE),
    ],
)
def test_an_unusable_rating_costs_a_row_only_in_training(cell, reason):
    assert one(rating=cell) == reason
    assert one(rating=cell, purpose="scoring")["rating"] is None


@pytest.mark.parametrize(
    "cell",
    [
        *("2021-03-25", "2021/3/25", "2021.03.25", "20210325", 20210325, "25/03/2021", "3/25/21", "25.03.2021"),
        *("March 25, 2021", "25 Mar 2021", "25-Mar-21", "Thursday, 25th March 2021", "03 25, 2021", "2021年3月25日"),
        *("Reviewed in the United States on March 25, 2021", 1616630400, 1616630400.0, "1616630400000", 44280),
        *("25 mar. 2021", "25. März 2021", "25 mars 2021", "25 de marzo de 2021", "25 de março de 2021"),
        *("gio 25 marzo 2021", "25 maart 2021", "25 marca 2021", "25 марта 2021 г.", "25 Mart 2021, Perşembe"),
        *("Rezension aus Deutschland vom 25. März 2021", "2021. 3. 25.", "2021년 3월 25일"),
        *(1616630400 * 10**6, 1616630400 * 10**9, "1.6166304E+09", date(2021, 3, 25), np.datetime64("2021-03-25")),
    ],
)
def test_spellings_of_one_day(cell):
    assert one(date=cell)["date"] == datetime(2021, 3, 25)


@pytest.mark.parametrize(
    "cell",
    [
        *("2021-03-25T14:30:00", "2021-03-25 14:30", "2021-03-25T14:30:00.000000000Z", "2021-03-25 16:30:00+02:00"),
        *("2021-03-25 14:30:00 UTC", "2021-03-25 09:30:00 -0500", "3/25/2021 2:30 PM", "25.03.2021, 14:30"),
        *("Thu, 25 Mar 2021 14:30:00 GMT", "Thu Mar 25 2021 15:30:00 GMT+0100 (Central European Standard Time)"),
        *("Mar 25, 2021 7:30 am PDT", "20210325143000", 44280 + 14.5 / 24, datetime(2021, 3, 25, 14, 30, tzinfo=UTC)),
        *("25 mars 2021 à 14h30", "25.03.2021, 14:30 Uhr", "Thu Mar 25 07:30:00 -0700 2021"),
        datetime(2021, 3, 25, 15, 30, tzinfo=timezone(timedelta(hours=1))),
    ],
)
def test_spellings_of_one_moment(cell):
    assert one(date=cell)["date"] == datetime(2021, 3, 25, 14, 30)


@pytest.mark.parametrize(
    "cell",
    [
        "2 weeks ago",
        "1 year 2 months ago",
        "vor 2 Monaten",
        "March 25",
        "2021-02-30",
        "31/31/2021",
        "14:30",
        7,
        "9" * 30,
    ],
)
def test_an_unreadable_date_is_not_guessed(cell):
    batch = records_from_dicts([{"text": "Fine.", "rating": 4, "date": cell}], InputOptions())
    assert (batch.records["date"].to_pylist(), batch.remarks) == ([None], {"unreadable_dates": 1})


@pytest.mark.parametrize("cell", ["", None, "NULL", "NaT", "0000-00-00 00:00:00"])
def test_a_blank_date_is_no_fault(cell):
    assert one(date=cell)["date"] is None


def test_an_ambiguous_date_is_refused():
    with pytest.raises(UserError, match="03/04/2021"):
        one(date="03/04/2021")


@pytest.mark.parametrize(
    ("cell", "name"),
    [("007", "007"), ("NA", "NA"), ("7.0", "7.0"), (7.0, "7"), (np.int64(7), "7"), (" a ", "a"), ("e\u0301", "é")],
)
def test_ids_are_strings(cell, name):
    assert one(user_id=cell)["user_id"] == name


@pytest.mark.parametrize("cell", ["", " ", None, float("nan")])
def test_a_blank_id_is_null(cell):
    assert one(user_id=cell)["user_id"] is None


@pytest.mark.parametrize("text", [None, "", " \n", "<br/> &nbsp;", "<p></p>", " <sssss> ", "\u200b\0"])
def test_markup_and_blanks_are_no_text(text):
    assert one(text=text)["text"] is None
    assert one(text=text, rating=None) == rejects.EMPTY
    assert one(text=text, purpose="scoring") == rejects.NO_TEXT


@pytest.mark.parametrize("text", [" <b>Good</b>&amp;\r\n", "NA", "null", "👍", "...", "<3", "a\0b", "好"])
def test_text_is_kept_as_read(text):
    assert one(text=text)["text"] == text


def test_half_an_emoji_does_not_cost_the_row():
    assert one(text="Good \ud83d")["text"] == "Good \ufffd"


def test_limits_count_characters():
    assert len(one(text="é" * 2_000_000)["text"]) == 2_000_000
    assert one(text="a" * 2_000_001) == rejects.LONG_TEXT
    assert one(user_id="a" * 2_001) == rejects.LONG_ID


@pytest.mark.parametrize(("cell", "split"), [("Train ", "train"), ("valid", "dev"), ("VAL", "dev"), ("test", "test")])
def test_names_of_splits(cell, split):
    assert one(split=cell)["split"] == split


def test_rows_may_be_anything_and_name_their_fields_as_files_do():
    batch = records_from_dicts(
        [{"reviewText": "Fine", "reviewerID": 7}, "text", None, {1: 2}], InputOptions(purpose="scoring")
    )
    assert batch.records.select(["user_id", "position"]).to_pylist() == [{"user_id": "7", "position": "row 1"}]
    assert batch.rejects["reason"].to_pylist() == [rejects.BAD_JSON, rejects.BAD_JSON, rejects.NO_TEXT]
    assert records_from_dicts([], InputOptions()).read == 0


def test_a_date_typed_in_full_width_forms():
    assert one(date="２０２１／３／２５")["date"] == datetime(2021, 3, 25)


@pytest.mark.parametrize("cell", [None, "", "Null", "N/A", float("nan")])
def test_a_text_with_no_rating_is_a_review_but_no_history(cell):
    assert one(rating=cell)["rating"] is None
    assert one(rating=cell, purpose="history") == rejects.NO_RATING


@pytest.mark.parametrize(
    ("title", "text", "whole"),
    [
        ("Noisy", "We did not sleep.", "Noisy\nWe did not sleep."),
        ("Noisy", "", "Noisy"),
        ("", "We did not sleep.", "We did not sleep."),
        pytest.param(" " * 255, "We did not sleep.", "We did not sleep.", id="padded as by CHAR(255)"),
        ("N/A", "We did not sleep.", "We did not sleep."),
        ("Noisy!", "noisy, and far away.", "noisy, and far away."),
        ("We did not sle…", "We did not sleep.", "We did not sleep."),
        ('"We did not sleep"', "We did not sleep.", "We did not sleep."),
        ("Good", "Goodness, the noise.", "Good\nGoodness, the noise."),
        ("Five Stars", "It works.", "It works."),
        ("4.0 out of 5 stars\nSturdy", "It works.", "Sturdy\nIt works."),
        ("5 stars for the view", "It works.", "5 stars for the view\nIt works."),
    ],
)
def test_a_title_is_the_first_sentence_unless_the_site_made_it(title, text, whole):
    assert one(title=title, text=text)["text"] == whole
