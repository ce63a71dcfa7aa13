import io
from datetime import date, datetime

import openpyxl
import pytest

from pipelines.ingest.options import InputOptions
from pipelines.ingest.plan import inspect_input
from schemas.errors import UserError
from tests.pipelines.ingest.saving import as_sheets, read


def test_every_sheet_of_reviews_is_read_and_the_others_are_named(save):
    path = save(
        as_sheets(
            Notes=[["About this export"]],
            May=[[], [None, "Reviews of May"], [], [None, "User", "Stars", "Review"], [None, 7, 4.5, 100, "a note"]],
            Empty=[],
            June=[["text", "rating", "date"], ["Fine", "4,5", date(2021, 6, 1)], [], ["Poor", "#N/A"]],
        )
    )
    result = read(path)
    assert [(row["position"], row["user_id"], row["rating"], row["date"], row["text"]) for row in result.records] == [
        ("sheet May, row 5", "7", 4.5, None, "100"),
        ("sheet June, row 2", None, 4.5, datetime(2021, 6, 1), "Fine"),
        ("sheet June, row 4", None, None, None, "Poor"),
    ]
    assert not result.rejects
    assert inspect_input(str(path), InputOptions()).skipped == [
        f"{path}, sheet 'Notes'",
        f"1 row beside the header of {path}, sheet 'May'",
    ]


def test_with_no_sheet_of_reviews_the_likeliest_is_described(save):
    with pytest.raises(UserError, match=r"sheet 'Data' has no text column.*'Who', 'Pick'"):
        read(save(as_sheets(Notes=[["About"]], Data=[["Who", "Pick"], ["Al", 4]])))


def test_a_stray_cell_far_away_is_refused_before_it_fills_the_memory(save):
    book = openpyxl.Workbook()
    book.active.append(["text", "rating"])
    book.active["XFD1000000"] = "oops"
    book.save(sink := io.BytesIO())
    with pytest.raises(UserError, match="spans over"):
        read(save(sink.getvalue()))


def test_a_cell_merged_down_a_column_counts_in_each_row(save):
    book = openpyxl.Workbook()
    for row in (["item", "text", "rating"], ["Inn", "a", 4], [None, "b", 2], [], [None, "c", 1]):
        book.active.append(row)
    book.active.merge_cells("A2:A4")
    book.save(sink := io.BytesIO())
    result = read(save(sink.getvalue()))
    assert (result.column("item_id"), result.rejects) == (["Inn", "Inn", None], [])
