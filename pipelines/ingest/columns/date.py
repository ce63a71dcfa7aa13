"""The date where no column is named for it, and its order where another column tells."""

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.dates import DATE_ORDERS, plain_moment, readings
from pipelines.ingest.names import is_called, rank
from pipelines.ingest.wording import mentions

_COMPARED_ROWS = 200
_LONGEST_DATE = 4  # In words, on average.


def take_only_dates(draft: Draft) -> None:
    """One column alone that holds dates. A survey's start and end are minutes apart, so the first of them will do."""
    if "date" in draft.found:
        return
    dated = [column for column in draft.guessable("date") if column.has_dates and not _may_be_other_numbers(column)]
    if draft.is_survey or any(column.is_question for column in draft.found.get("text", ())):
        dated = [column for column in dated if not column.is_question][:1]
    if len(dated) == 1 and not _is_doubtful(draft, dated[0]):
        draft.found["date"] = dated
        draft.notes.append(f"{dated[0].key!r} is taken for the date: no other column is likelier.")


def say_why_undated(draft: Draft) -> None:
    """A site's "3 days ago" counts from a day that the file does not give."""
    if "date" in draft.found:
        return
    for column in draft.guessable("date"):
        is_named = rank("date", column.name) is not None
        has_numbers = column.share(lambda cell: any(map(str.isdigit, cell))) >= 0.5
        if is_named and has_numbers and not column.has_dates and 1 <= column.length <= _LONGEST_DATE:
            example = column.values[0][:40]
            draft.notes.append(f"{column.key!r} is not taken for the date: {example!r} is no date with a year.")
            return


def order_told_by_twin(draft: Draft) -> str | None:
    """Another column may spell the same days out, as 22-Apr-15 does beside 22-04-15."""
    date = draft.one("date")
    if not date:
        return None
    rows = range(0, len(date.cells), len(date.cells) // _COMPARED_ROWS + 1)
    doubtful = {}
    for row in rows:
        days = readings(date.cells[row])
        if len(days) == 1:
            return None  # The column settles its own order.
        if len(set(days.values())) > 1:
            doubtful[row] = days
    if not doubtful:
        return None
    for twin in draft.free("date"):
        spelt = {row: moment for row in doubtful if twin.cells and (moment := plain_moment(twin.cells[row]))}
        orders = [
            order
            for order in DATE_ORDERS
            if all(order in doubtful[row] and doubtful[row][order].date() == spelt[row].date() for row in spelt)
        ]
        if len(orders) == 1 and 2 * len(spelt) > len(doubtful):
            return orders[0]
    return None


def _is_doubtful(draft: Draft, column: Column) -> bool:
    """A form's own times, such as `Time Started`, are those of the response."""
    is_forms_time = draft.is_survey and mentions(column.wording, "dates")
    return is_called("doubtful", column.name) and not is_forms_time


def _may_be_other_numbers(column: Column) -> bool:
    """45352 may be a spreadsheet's day or a postcode, and only the header tells."""
    return column.values[0].replace(".", "").isdecimal() and not mentions(column.wording, "dates")
