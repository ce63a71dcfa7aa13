"""The rules for columns that need no guess: those of the flags, of a model's training file, and of a known export.

A *field* is something that Palate needs of a review, such as its text or rating. The *draft* is the choice of columns
so far. A *layout* says which column is which field. A *listed* name is one that stands for a field whatever the column
holds.
"""

from dataclasses import replace
from typing import Any

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.columns.refusals import MissingColumnError, listing
from pipelines.ingest.names import (
    FIELDS,
    FILE_SPLIT,
    FILENAME,
    column_number,
    is_listed_name,
    known_layout,
    normalise_name,
)
from pipelines.ingest.part import Layout


def follow_flags(draft: Draft) -> None:
    """Give each field in --columns the columns that it names. `text=A+B` names several."""
    for field, given in draft.options.columns.items():
        if (field, given) == ("split", FILENAME):
            given = FILE_SPLIT  # Not the whole name, but the split that it holds.
        names = [given] if given else []  # `rating=` leaves the field out.
        if field == "text" and not draft.find(given):  # A column's own name may hold a plus.
            names = given.split("+")
        draft.fix(field, [_flagged_column(draft, field, name.strip()) for name in names])


def follow_training(draft: Draft) -> Layout | None:
    """If this table has the text column of a training file, give the fields the columns that they had there.

    Return that file's layout. Of several, it is the one that shares the most columns with this table.
    """
    alike = [layout for layout in draft.options.trained_layouts if _counterparts(draft, layout, "text")]
    if not alike:
        return None
    trained = max(alike, key=lambda layout: sum(1 for name in layout.names if draft.find(name)))
    trained_names = set(map(normalise_name, trained.names))
    for field in FIELDS:
        # A column that has the field's very name, and that training lacked, is left to the rules that go by name.
        has_exact_name = any(column.name == field for column in draft.columns)
        has_new_exact_name = has_exact_name and normalise_name(field) not in trained_names
        if field in draft.found or has_new_exact_name:
            continue
        if present := [column for column in _counterparts(draft, trained, field) if column in draft.free(field)]:
            draft.fix(field, present)
        elif field not in trained.columns:  # Training saw those columns, and took none for this field.
            draft.barred[field] = trained_names
    return trained


def hide_unlisted_contents(draft: Draft) -> None:
    """Turn guessing off, by emptying each free column that has no listed name. Every guess needs contents."""
    free = draft.free(field="")  # No column is barred from "", so these are all that no field has taken.
    unlisted = [column for column in free if not any(is_listed_name(field, column.name) for field in FIELDS)]
    draft.columns = [replace(column, cells=()) if column in unlisted else column for column in draft.columns]


def follow_known_layout(draft: Draft) -> dict[str, Any]:
    """If the header is that of an export in layouts.toml, take its columns. Return that entry, or an empty one.

    An entry's `marks` are the names by which it is recognised. Its `columns` give each field's name, or "" for none.
    """
    known = known_layout(column.name for column in draft.columns)
    for field, name in known.get("columns", {}).items():
        free = [column for column in draft.find(name) if column in draft.free(field)]
        present = [column for column in free if column.filled or not column.cells]  # Not those seen to be empty.
        # A model from a release that did not guess columns follows only a part of the entry.
        is_only_mark = known["marks"] == [name]
        may_follow = draft.options.may_guess or field in ("rating", "date") or is_only_mark
        if field in draft.found or not may_follow:
            continue
        if present:
            draft.fix(field, present[:1])
        elif not name:  # This export is known to have no such field.
            draft.fix(field, [])
    return known


def _flagged_column(draft: Draft, field: str, name: str) -> Column:
    """Return the column that --columns names. Raise if there is none; record a doubt if there are several."""
    matches = draft.find(name)
    if not matches:
        cause = f"{draft.where} has no column {name!r}, which --columns names."
        raise MissingColumnError(f"{cause} {listing(draft.columns)}")
    if len(matches) > 1:
        draft.doubts[field] = matches
    return matches[0]


def _counterparts(draft: Draft, trained: Layout, field: str) -> list[Column]:
    """Return this table's columns that match those that training took for a field.

    A column that training knew only by its number, such as `@3`, must still ask the same question. If it has moved, it
    is looked for by that question.
    """
    columns = []
    for key in trained.columns.get(field, ()):
        matches = draft.find(key)[:1]
        is_known_by_number = column_number(key) is not None
        if is_known_by_number and key in trained.wordings:  # A `wording` is the question that a column asks.
            asking_the_same = [column for column in draft.columns if column.wording == trained.wording(key)]
            has_moved = set(matches).isdisjoint(asking_the_same)
            if has_moved:
                matches = [column for column in asking_the_same if column not in columns][:1]
        columns += [column for column in matches if column not in columns]
    return columns
