"""Which of a table's columns could be a field that a command needs, and that no column was taken for."""

from collections.abc import Collection, Sequence

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.columns.refusals import how_to_choose, listing


def how_to_name(draft: Draft, field: str, taken: Collection[str]) -> str:
    """Return advice on naming a missing field's column: the likely ones if there are any, or else a list of all.

    `taken` has the keys of the other fields' columns.
    """
    free = [column for column in draft.columns if column.key not in taken and column.filled and not column.in_path]
    choice = how_to_choose(draft, field, _possible(free, field)).strip()
    return choice or f"{listing(draft.columns)} If one is the {field}, name it in --columns."


def _possible(columns: Sequence[Column], field: str) -> list[Column]:
    """Return the columns that could be the date, or else an id, the likeliest first."""
    if field == "date":
        return [column for column in columns if column.has_dates]
    ids = [column for column in columns if column.has_ids and column.is_varied and not column.has_dates]
    # Where every value differs, it may only number the rows.
    return sorted(ids, key=lambda column: (column.distinct_share == 1, -column.distinct_share))
