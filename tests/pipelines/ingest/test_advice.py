"""Advice names only what can help, in the file's own columns. The rows are synthetic."""

from pipelines.ingest.options import InputOptions, parse_columns
from pipelines.ingest.plan import inspect_input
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
