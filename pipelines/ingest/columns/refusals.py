"""What to tell a user whose columns are in doubt. A flag that is suggested works as it stands.

The *draft* is the choice of columns so far. A field, such as the text, is *in doubt* if several columns tie for it.
"""

import shlex
from collections.abc import Mapping, Sequence

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.rejects import excerpt
from pipelines.ingest.wording import short_names
from schemas.errors import FlagNeededError

_LISTED_COLUMNS = 40


class MissingColumnError(FlagNeededError):
    """A sheet or a sample lacks a column; another may yet have it."""


def doubt_error(draft: Draft, suggestions: Mapping[str, Sequence[Column]]) -> FlagNeededError:
    """Return the error that says which fields are in doubt or missing, and how to choose.

    `suggestions` has the likeliest columns, if there are any, for each such field. JSON that was saved column by
    column gets advice of its own, since it is read as one row, and no choice of columns would help.
    """
    where, columns = draft.where, draft.columns
    numbered_keys = sum(column.name.endswith((".0", ".1")) for column in columns)  # "text.0", "text.1", ...
    if numbered_keys > 2 and len(columns[0].cells) == 1:  # All in one row.
        return FlagNeededError(f'{where} is saved column by column. Save it with pandas\' `orient="records"`.')
    causes = []
    for field, rivals in draft.doubts.items():
        names = " and ".join(repr(excerpt(draft.short_name(column), 70)) for column in rivals[:5])
        causes.append(f"{where}: the columns {names} could each be {field}.")
    missing = [field for field in suggestions if field not in draft.doubts]
    if not missing:
        return flag_error(draft, " ".join(causes), suggestions)
    causes.append(f"{where} has no {' or '.join(missing)} column that Palate recognises.")
    cause = " ".join([*causes, listing(columns)])
    if unknown := [field for field in missing if not suggestions[field]]:
        otherwise = ", or narrow --input if this file holds no reviews" if "text" in unknown else ""
        return MissingColumnError(cause, f"If one is the {unknown[0]}, name it in --columns{otherwise}.")
    return flag_error(draft, cause, suggestions, MissingColumnError)


def flag_error(
    draft: Draft, cause: str, suggestions: Mapping[str, Sequence[Column]], kind: type[FlagNeededError] = FlagNeededError
) -> FlagNeededError:
    """Return an error of this `kind` that gives `cause`, and a value of --columns with the suggested columns."""
    value = draft.flag_with(suggestions)
    advice = f"Choose with --columns {shlex.quote(value)}."
    return kind(cause, advice, "--columns", value)  # With the flag and its value, the command can be shown mended.


def how_to_choose(draft: Draft, field: str, columns: Sequence[Column]) -> str:
    """Return a sentence, with a space before it, on how to choose one of `columns`. Empty if there are none."""
    if not columns:
        return ""
    value = shlex.quote(draft.flag_with({field: columns[:1]}))
    first = "it" if len(columns) == 1 else "the first"
    return f" {draft.quoted_names(columns)} could be chosen: for {first}, add --columns {value}"


def listing(columns: Sequence[Column]) -> str:
    """Return a sentence that lists a table's columns."""
    names = short_names([column.wording or column.key for column in columns if not column.in_path])
    shown = ", ".join(repr(excerpt(name, 70)) for name in names[:_LISTED_COLUMNS])
    if not names:
        return "It names no columns."
    return f"Its columns are {shown}{', ...' if len(names) > _LISTED_COLUMNS else ''}."
