"""Rows of totals under a table of synthetic reviews."""

import pytest

from pipelines.ingest import rejects
from tests.pipelines.ingest.saving import as_sheets, describe, read

HEADER = ["review", "user", "rating", "votes"]
REVIEWS = [[f"The kettle lasted {n + 2} months", f"u{n}", str(n % 5 + 1), str(n)] for n in range(12)]
TEXTS = [row[0] for row in REVIEWS]


def as_lines(rows):
    return "\n".join(map(",".join, rows))


def as_sheet(rows):
    return as_sheets(Reviews=rows)


@pytest.mark.parametrize("saved", [as_lines, as_sheet])
@pytest.mark.parametrize("batch_bytes", [1, 1 << 20])
@pytest.mark.parametrize(
    "footer",
    [
        [["Total", "", "33", "66"]],
        [["", "Grand Total:", "", "66"]],
        [["Total responses: 12", "", "", ""]],
        [["Average", "", "2.75", "5.5"]],
        [["合計", "", "33", ""]],
        [["", "", "", ""], ["Summe", "", "33", "66"], ["Durchschnitt", "", "3", ""]],
        [["Total", "12"]],
    ],
)
def test_totals_are_no_review(save, saved, batch_bytes, footer):
    result = read(save(saved([HEADER, *REVIEWS, *footer])), batch_bytes=batch_bytes)
    assert result.column("text") == TEXTS
    assert result.reasons == [rejects.TOTALS] * sum(map(any, footer))


@pytest.mark.parametrize(
    "last",
    [
        ["Average", "", "3", "0"],
        ["Average", "", "2.5", ""],
        ["Total rubbish", "", "1", "0"],
        ["Total", "u99", "5", "0"],
    ],
)
def test_a_last_review_that_looks_like_totals_is_kept(save, last):
    assert read(save(as_lines([HEADER, *REVIEWS, last]))).column("text") == [*TEXTS, last[0]]


@pytest.mark.parametrize("batch_bytes", [1, 1 << 20])
def test_totals_stand_only_at_the_end(save, batch_bytes):
    path = save(as_lines([HEADER, *REVIEWS[:6], ["", "Total", "5", "0"], *REVIEWS[6:]]))
    result = read(path, batch_bytes=batch_bytes)
    assert (result.column("user_id")[6], result.rejects) == ("Total", [])


def test_totals_are_named_and_stop_nothing(save):
    said = describe(save(as_lines([HEADER, *REVIEWS, ["Total", "", "33", "66"]])))
    assert "1 x a row of totals" in said
    assert "Rating scale: 1 to 5" in said
    rejects.check_reject_share({rejects.TOTALS: 1}, {}, read=13, max_rejects=0)
