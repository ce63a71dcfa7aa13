"""What a column settles for each of its values."""

from datetime import datetime

import pytest

from pipelines.ingest import plan, probe, rejects
from pipelines.ingest.options import InputOptions
from pipelines.ingest.read import read_part, records_from_dicts
from schemas.errors import UserError
from tests.pipelines.ingest.saving import as_parquet, as_sheets, read


def dated(*dates):
    return "text,rating,date\n" + "".join(f"Fine,4,{date}\n" for date in dates)


@pytest.mark.parametrize(("witness", "month"), [("25/12/2023", 2), ("12/25/2023", 1)])
def test_one_date_far_down_settles_the_order(save, monkeypatch, witness, month):
    monkeypatch.setattr(probe, "_FIRST_LOOK_BYTES", 0)
    assert read(save(dated(*["01/02/2024"] * 5000, witness))).records[0]["date"].month == month


def test_ambiguous_dates_stop_the_run_until_the_flag_settles_them(save):
    path = save(dated("01/02/2024", "03/04/2024"))
    with pytest.raises(UserError, match=r"'01/02/2024' could have the day or the month first.*--date_order"):
        read(path)
    assert [date.month for date in read(path, date_order="dmy").column("date")] == [2, 4]
    assert [date.month for date in read(path, date_order="mdy").column("date")] == [1, 3]


def test_dates_in_both_orders_stop_the_run(save):
    path = save(dated("01/02/2024", "25/12/2023", "12/25/2023"))
    with pytest.raises(UserError, match="mixes dates"):
        read(path)
    assert read(path, date_order="dmy").column("date")[1:] == [datetime(2023, 12, 25), None]


def test_a_worker_never_guesses_at_a_date_that_the_sample_did_not_show(save, monkeypatch):
    monkeypatch.setattr(probe, "_FIRST_LOOK_BYTES", 0)
    monkeypatch.setattr(plan, "_SAMPLE_BYTES", 0)
    with pytest.raises(UserError, match="--date_order"):
        read(save(dated(*["2024-01-01"] * 5000, "01/02/2024")))


def test_a_file_follows_its_own_dates_or_else_the_other_files(save, tmp_path):
    save(dated("01/02/2024"), "a.csv")
    save(as_parquet([{"text": "Fine", "rating": 4, "date": "25/12/2023"}]), "b.parquet")
    assert read(tmp_path).records[0]["date"].month == 2
    save(dated("12/25/2023", "01/02/2024"), "c.csv")
    with pytest.raises(UserError, match=r"a\.csv: the date"):
        read(tmp_path)
    assert [date.month for date in read(tmp_path / "[bc].*").column("date")] == [12, 12, 1]


def test_a_two_digit_year_between_dashes_may_come_first(save):
    with pytest.raises(UserError, match=r"--date_order.*ymd"):
        read(save(dated("24-01-15")))
    assert str(read(save(dated("24-01-15")), date_order="ymd").records[0]["date"].date()) == "2024-01-15"


def test_a_rating_out_of_another_top_is_rejected(save):
    result = read(save("text,rating\na,4/5\nb,2 out of 5\nc,4/10\nd,3\n"))
    assert (result.column("rating"), result.reasons) == ([4, 2, 3], [rejects.BAD_RATING])


def test_ids_lose_their_point_only_where_the_whole_column_has_one(save, tmp_path):
    save("text,rating,user,item\na,4,7.0,1.0\nb,4,,1\nc,4,12.0,1.10\n", "a.csv")
    save("text,rating,user\nd,4,7\n", "b.csv")
    result = read(tmp_path)
    assert result.column("user_id") == ["7", None, "12", "7"]
    assert result.column("item_id") == ["1.0", "1", "1.10", None]


def days(path, **reading):
    parts = plan.inspect_input(str(path), InputOptions(purpose="scoring", **reading)).parts
    dates = [date for part in parts for batch in read_part(part) for date in batch.records["date"].to_pylist()]
    return [date and str(date.date()) for date in dates]


@pytest.mark.parametrize(
    ("dates", "usual", "first"),
    [
        (["03/04/2021"], "dmy", "2021-04-03"),
        (["03/04/2021"], "mdy", "2021-03-04"),
        (["03/04/2021", "12/25/2021"], "dmy", "2021-03-04"),
        (["24/01/15"], "ymd", "2024-01-15"),
        (["25/12/2021"], "ymd", "2021-12-25"),
    ],
)
def test_the_usual_order_counts_where_the_input_settles_none(save, dates, usual, first):
    assert days(save(dated(*dates)), usual_date_order=usual)[0] == first
    batch = records_from_dicts([{"text": "Fine", "date": date} for date in dates], InputOptions(usual_date_order=usual))
    assert str(batch.records["date"][0].as_py().date()) == first


def test_the_usual_order_reaches_a_date_that_the_sample_did_not_show(save, monkeypatch):
    monkeypatch.setattr(probe, "_FIRST_LOOK_BYTES", 0)
    assert days(save(dated(*["2024-01-01"] * 5000, "01/02/2024")), usual_date_order="dmy")[-1] == "2024-02-01"


def test_the_usual_order_does_not_settle_a_file_that_has_both(save):
    with pytest.raises(UserError, match="mixes dates"):
        days(save(dated("01/02/2024", "25/12/2023", "12/25/2023")), usual_date_order="dmy")


def test_an_open_date_that_nothing_needs_is_missing(save):
    assert days(save(dated("01/02/2024", "2024-05-06")), need_date=False) == [None, "2024-05-06"]


def test_files_that_differ_have_no_one_order(save, tmp_path):
    save(dated("25/12/2023"), "a.csv")
    save(dated("2023-12-25"), "b.csv")
    assert plan.inspect_input(str(tmp_path), InputOptions()).date_order == "dmy"
    save(dated("12/25/2023"), "c.csv")
    assert plan.inspect_input(str(tmp_path), InputOptions()).date_order is None


def test_sheets_on_different_scales_are_not_pooled(save):
    def sheet(*ratings):
        return [["text", "rating"], *(["Fine", rating] for rating in ratings * 5)]

    with pytest.raises(UserError, match=r"sheet 'May' rates up to 5 and .*sheet 'June' higher"):
        read(save(as_sheets(May=sheet(1, 3, 4, 5, 5), June=sheet(2, 6, 8, 9, 10))))


def test_files_on_different_scales_are_not_pooled(save, tmp_path):
    for name, ratings in (("stars", [1, 3, 4, 5, 5]), ("points", [2, 6, 8, 9, 10])):
        save("text,rating\n" + "".join(f"Fine,{rating}\n" for rating in ratings * 5), f"{name}.csv")
    with pytest.raises(UserError, match=r"stars\.csv rates up to 5 and .*points\.csv higher"):
        read(tmp_path)


@pytest.mark.parametrize("rows", [2, 50])
@pytest.mark.parametrize("telling", ["２５／１２／２０２３", "10:30 25/12/2023", "10h30 25/12/2023"])
def test_any_spelling_of_a_date_settles_the_order_in_an_input_of_any_length(rows, telling):
    dates = [*["01/02/2024"] * rows, telling]
    batch = records_from_dicts([{"text": "Fine", "date": date} for date in dates], InputOptions())
    assert batch.records["date"][0].as_py() == datetime(2024, 2, 1)
