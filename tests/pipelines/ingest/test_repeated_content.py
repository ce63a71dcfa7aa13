"""Exports that say a thing twice, in another sheet or another column. The rows are synthetic."""

from datetime import datetime

import pytest

from pipelines.ingest.options import InputOptions
from pipelines.ingest.plan import inspect_input
from schemas.errors import UserError
from tests.pipelines.ingest.saving import as_csv, as_sheets, describe, read

TEXTS = [f"The parcel for order {n} came late and the box was torn" for n in range(12)]
RESPONSES = [("date", "text", "town"), *((f"2024-03-{n + 1:02}", text, "Leeds") for n, text in enumerate(TEXTS))]


def test_a_pivot_table_and_a_working_copy_are_not_read_again(save):
    pivot = [("text", "Count"), *((text, 1) for text in sorted(TEXTS)), ("(blank)", 3)]
    working_copy = [row[:2] for row in RESPONSES[:8]]
    path = save(as_sheets(Pivot=pivot, Copy=working_copy, Responses=RESPONSES))
    assert read(path).column("text") == TEXTS
    assert "sheet 'Pivot' (it repeats 'Responses')" in describe(path)
    assert len(inspect_input(str(path), InputOptions()).layouts) == 1


@pytest.mark.parametrize("texts", [[*TEXTS[:9], "Nobody answered the phone all week"], ["Good", "Fine"]])
def test_a_sheet_that_may_hold_other_reviews_is_read(save, texts):
    first = [*RESPONSES, ("2024-04-01", "Good", "York"), ("2024-04-02", "Fine", "York")]
    path = save(as_sheets(First=first, Second=[("text", "shop"), *((text, "North") for text in texts)]))
    assert read(path).column("text") == [*TEXTS, "Good", "Fine", *texts]


def test_a_searchs_excerpts_are_no_further_text(save):
    rows = [
        {
            "title": f"Torn box number {n} again",
            "description": text,
            "highlight": f"rang the depot in <em>Leeds</em> on day {n} without any luck...",
            "title_highlight": f"Torn box number {n} again",
            "ticket_status": "open",
        }
        for n, text in enumerate(TEXTS)
    ]
    assert read(save(as_csv(rows))).column("text")[0] == f"Torn box number 0 again\n{TEXTS[0]}"


def test_answers_that_trail_off_are_no_excerpts(save):
    wishes = [f"Perhaps a van on day {n} would help..." for n in range(12)]
    rows = [{"What happened?": text, "What should we improve?": wish} for text, wish in zip(TEXTS, wishes, strict=True)]
    assert read(save(as_csv(rows))).column("text")[0] == f"{TEXTS[0]}\n{wishes[0]}"


def test_a_masked_name_is_no_user(save):
    assert read(save(as_csv([{"text": text, "userName": "****"} for text in TEXTS]))).column("user_id") == [None] * 12


def test_the_reviewers_verdict_goes_before_a_label(save):
    rows = "Fun,positive,recommended\nDull,negative,NOT_RECOMMENDED\n"
    path = save(f"text,sentiment,recommendation\n{rows}")
    assert read(path).column("rating") == [1, 0]
    assert "rating=recommendation" in describe(path)
    differing = save(f"text,sentiment,recommendation\n{rows}Hard,negative,recommended\n")
    assert read(differing).column("rating") == [1, 0, 1]


@pytest.mark.parametrize(
    ("spelt", "first"),
    [(("22-Apr-15", "18-May-15"), datetime(2015, 4, 22)), (("2022-04-15", "2018-05-15"), datetime(2022, 4, 15))],
)
def test_a_column_that_spells_the_days_out_settles_their_order(save, spelt, first):
    path = save(f"text,date,in full\nSlow,22-04-15,{spelt[0]}\nDear,18-05-15,{spelt[1]}\n")
    assert read(path).column("date")[0] == first


def test_a_column_of_other_days_settles_nothing(save):
    with pytest.raises(UserError, match="--date_order"):
        read(save("text,date,closed\nSlow,22-04-15,22-Apr-15\nDear,18-05-15,2-Jun-15\n"))
