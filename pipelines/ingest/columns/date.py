"""The date, where no column is named for it."""

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.names import is_called
from pipelines.ingest.wording import mentions


def take_only_dates(draft: Draft) -> None:
    """One column alone that holds dates. A survey's start and end are minutes apart, so the first of them will do."""
    if "date" in draft.found:
        return
    dated = [column for column in draft.guessable("date") if column.has_dates and not _may_be_other_numbers(column)]
    if draft.is_survey or any(column.is_question for column in draft.found.get("text", ())):
        dated = [column for column in dated if not column.is_question][:1]
    if len(dated) == 1 and not is_called("doubtful", dated[0].name):
        draft.found["date"] = dated
        draft.notes.append(f"{dated[0].key!r} is taken for the date: no other column is likelier.")


def _may_be_other_numbers(column: Column) -> bool:
    """45352 may be a spreadsheet's day or a postcode, and only the header tells."""
    return column.values[0].replace(".", "").isdecimal() and not mentions(column.wording, "dates")
