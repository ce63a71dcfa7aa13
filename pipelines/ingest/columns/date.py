"""The rules that find the date where no column is named for it, and its order where another column tells.

The *draft* is the choice of columns so far. An *order* is "dmy", "mdy" or "ymd", and says how to read 01/02/03.
`is_called(kind, name)` matches a header against a pattern in known/names.toml, and `mentions` looks for the words of a
list in known/questions.toml.
"""

from datetime import datetime

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.dates import DATE_ORDERS, readings_by_order, unambiguous_date
from pipelines.ingest.names import is_called, rank_of_name
from pipelines.ingest.wording import mentions

_COMPARED_ROWS = 200
_LONGEST_DATE = 4  # In words, on average.


def take_only_dates(draft: Draft) -> None:
    """Take the only column that holds dates, if no name gave the date.

    A survey's start and end are minutes apart, so the first of them will do.
    """
    if "date" in draft.found:
        return
    dated = [column for column in draft.guessable("date") if column.has_dates and not _may_be_other_numbers(column)]
    text_answers_a_question = any(column.is_question for column in draft.found.get("text", ()))
    if draft.is_survey or text_answers_a_question:
        forms_times = [column for column in dated if not column.is_question]  # Unlike "When did you stay?".
        dated = forms_times[:1]
    if len(dated) == 1 and not _is_doubtful(draft, dated[0]):
        draft.found["date"] = dated
        draft.notes.append(f"{dated[0].key!r} is taken for the date: no other column is likelier.")


def note_unusable_date(draft: Draft) -> None:
    """Add a note if a column is named as the date but holds none, as with a site's "3 days ago"."""
    if "date" in draft.found:
        return
    for column in draft.guessable("date"):
        is_named = rank_of_name("date", column.name) is not None
        has_numbers = column.share(lambda cell: any(map(str.isdigit, cell))) >= 0.5
        if is_named and has_numbers and not column.has_dates and 1 <= column.mean_words <= _LONGEST_DATE:
            example = column.values[0][:40]
            draft.notes.append(f"{column.key!r} is not taken for the date: {example!r} is no date with a year.")
            return


def order_from_another_column(draft: Draft) -> str | None:
    """Return the dates' order if another column spells the same days out, as 22-Apr-15 does beside 22-04-15.

    That column must spell out over half of the ambiguous dates, and agree with them in exactly one order. Else None.
    """
    date = draft.column_for("date")
    ambiguous = _ambiguous_dates(date) if date else {}
    if not ambiguous:
        return None
    for other in draft.free("date"):
        if not other.cells:
            continue
        spelt_out = {row: moment for row in ambiguous if (moment := unambiguous_date(other.cells[row]))}
        agreeing_orders = set(DATE_ORDERS)
        for row, moment in spelt_out.items():
            agreeing_orders &= {order for order, reading in ambiguous[row].items() if reading.date() == moment.date()}
        if len(agreeing_orders) == 1 and len(spelt_out) > len(ambiguous) / 2:
            return agreeing_orders.pop()
    return None


def _ambiguous_dates(column: Column) -> dict[int, dict[str, datetime]]:
    """Return, by row, what each ambiguous date means in each order. Empty if a date settles the column's order."""
    ambiguous = {}
    for row in range(0, len(column.cells), len(column.cells) // _COMPARED_ROWS + 1):
        by_order = readings_by_order(column.cells[row])
        if len(by_order) == 1:  # Such as 25/04/2015, which is valid in one order only.
            return {}
        if len(set(by_order.values())) > 1:
            ambiguous[row] = by_order
    return ambiguous


def _is_doubtful(draft: Draft, column: Column) -> bool:
    """Whether the name suggests some other date. A form's own times, such as `Time Started`, will do."""
    is_forms_time = draft.is_survey and mentions(column.wording, "dates")
    return is_called("doubtful", column.name) and not is_forms_time


def _may_be_other_numbers(column: Column) -> bool:
    """Whether it holds bare numbers under a header that names no date. 45352 may be a postcode."""
    return column.values[0].replace(".", "").isdecimal() and not mentions(column.wording, "dates")
