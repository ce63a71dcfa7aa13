"""Columns that need no guess: those of the flags, of a model's training file, and of a known layout."""

from dataclasses import replace
from typing import Any

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.columns.refusals import MissingColumnError, listing
from pipelines.ingest.names import FIELDS, FILE_SPLIT, FILENAME, LISTED, column_number, known_layout, plain, rank
from pipelines.ingest.part import Layout


def follow_flags(draft: Draft) -> None:
    for field, given in draft.options.columns.items():
        if (field, given) == ("split", FILENAME):
            given = FILE_SPLIT
        names = [given] if given else []
        if field == "text" and not draft.find(given):
            names = given.split("+")
        draft.fix(field, [_flagged_column(draft, field, name.strip()) for name in names])


def follow_training(draft: Draft) -> Layout | None:
    """Where these rows have a text column of a training file, its columns play the parts that they did."""
    alike = [old for old in draft.options.trained_layouts if _counterparts(draft, old, "text")]
    if not alike:
        return None
    old = max(alike, key=lambda old: sum(bool(draft.find(name)) for name in old.names))
    seen = set(map(plain, old.names))
    for field in FIELDS:
        has_fields_name = plain(field) not in seen and any(column.name == field for column in draft.columns)
        if field in draft.found or has_fields_name:
            continue
        if present := [column for column in _counterparts(draft, old, field) if column in draft.free(field)]:
            draft.fix(field, present)
        elif field not in old.columns:
            draft.barred[field] = seen
    return old


def hide_unlisted_contents(draft: Draft) -> None:
    """Every guess needs contents, so this leaves only the listed names."""
    unlisted = [
        column for column in draft.free("") if not any(rank(field, column.name) in range(LISTED) for field in FIELDS)
    ]
    draft.columns = [replace(column, cells=()) if column in unlisted else column for column in draft.columns]


def follow_known_layout(draft: Draft) -> dict[str, Any]:
    known = known_layout(column.name for column in draft.columns)
    for field, name in known.get("columns", {}).items():
        free = [column for column in draft.find(name) if column in draft.free(field)]
        present = [column for column in free if column.filled or not column.cells]
        may_follow = draft.options.may_guess or field in ("rating", "date") or known["marks"] == [name]
        if field not in draft.found and may_follow and (present or not name):
            draft.fix(field, present[:1])
    return known


def _flagged_column(draft: Draft, field: str, name: str) -> Column:
    matches = draft.find(name)
    if not matches:
        cause = f"{draft.where} has no column {name!r}, which --columns names."
        raise MissingColumnError(f"{cause} {listing(draft.columns)}")
    if len(matches) > 1:
        draft.doubts[field] = matches
    return matches[0]


def _counterparts(draft: Draft, old: Layout, field: str) -> list[Column]:
    """The columns that training took for a field. One that was known by its number must still ask the same."""
    columns = []
    for key in old.columns.get(field, ()):
        matches = draft.find(key)[:1]
        if column_number(key) is not None and key in old.wordings:
            asking_the_same = [column for column in draft.columns if column.wording == old.wording(key)]
            if not set(matches) & set(asking_the_same):
                matches = [column for column in asking_the_same if column not in columns][:1]
        columns += [column for column in matches if column not in columns]
    return columns
