"""Advice names only what can help, in the file's own columns. The rows are synthetic."""

import shlex

import pytest

from pipelines import run
from pipelines.ingest.options import InputOptions, parse_columns
from pipelines.ingest.plan import inspect_input
from schemas.cli import exit_status
from tests.pipelines.ingest.saving import as_csv, describe, read

ROWS = [
    {"text": f"Visit {n} went well", "row": 100 + n, "who": f"p{n % 8}", "came": "2024-03-01", "left": "2024-03-02"}
    for n in range(12)
]


def test_the_order_of_dates_is_not_suggested_where_they_lack_a_year(save):
    said = describe(save("text,date\nFine,March 25\nPoor,03/04\n"))
    assert "each needs a year" in said
    assert "--date_order" not in said


def test_the_order_of_dates_is_suggested_where_it_mends_them(save):
    path = save("text,posted on\nFine,01/02/2024\nPoor,03/04/2024\n")
    assert "give --date_order dmy" in describe(path)
    assert "undated" not in describe(path, date_order="dmy")


@pytest.mark.parametrize(
    ("dates", "days", "meanings"),
    [
        (["01/02/2024"], {"dmy": "2024-02-01", "mdy": "2024-01-02"}, "1 February 2024 or 2 January 2024"),
        (["01/02/2024", "25/12/2023", "12/25/2023"], {"dmy": "2024-02-01", "mdy": "2024-01-02"}, "1 February 2024 or"),
        (["10-02-11", "24-01-15"], {"dmy": "2011-02-10", "ymd": "2010-02-11"}, "10 February 2011 or 11 February 2010"),
    ],
    ids=["two orders", "mixed", "another date rules an order out"],
)
def test_an_ambiguous_date_gets_a_command_that_runs_for_each_order(save, capsys, dates, days, meanings):
    rows = [{"text": f"Visit {n}", "rating": n % 5 + 1, "date": date} for n, date in enumerate(dates * 40)]
    path = save(as_csv(rows), "my reviews.csv")
    assert exit_status(run.main, ["--check", "--input", str(path)]) == 2
    message, *commands = capsys.readouterr().err.partition("error: ")[2].splitlines()
    assert meanings in message
    for command, (order, day) in zip(commands, days.items(), strict=True):
        flags = shlex.split(command)[1:]
        assert flags[-2:] == ["--date_order", order]
        assert exit_status(run.main, flags) == 0
        assert f"date={day}" in "".join(capsys.readouterr())


def test_dates_that_count_back_from_an_unknown_day_are_explained(save):
    rows = [{"text": f"Sem luz na rua {n}", "data": f"Há {n} dias"} for n in range(2, 9)]
    assert "'data' is not taken for the date: 'Há 2 dias' is no date" in describe(save(as_csv(rows)))


def test_a_missing_field_is_offered_the_columns_that_could_be_it(save):
    path = save(as_csv(ROWS))
    plan = inspect_input(str(path), InputOptions())
    assert plan.how_to_name("date") == "'came', 'left' could be chosen: for the first, add --columns date=came"
    flag = plan.how_to_name("user_id").rpartition("--columns ")[2]
    assert read(path, columns=parse_columns(flag)).column("user_id")[:2] == ["p0", "p1"]


def test_the_offer_keeps_the_columns_that_were_given(save):
    plan = inspect_input(str(save(as_csv(ROWS))), InputOptions(columns={"text": "text"}))
    assert plan.how_to_name("date").endswith("--columns text=text,date=came")


def test_where_no_column_could_be_the_field_all_are_listed(save):
    plan = inspect_input(str(save("text,rating\nFine,4\n")), InputOptions())
    assert plan.how_to_name("date").startswith("Its columns are 'text', 'rating'.")
