"""What to tell a user whose columns are in doubt."""

from collections.abc import Mapping, Sequence

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.rejects import excerpt
from schemas.errors import FlagNeededError


class MissingColumnError(FlagNeededError):
    """A sheet or a sample lacks a column; another may yet have it."""


def doubt_error(
    where: str,
    columns: Sequence[Column],
    given: Mapping[str, str],
    rivals: Mapping[str, Sequence[Column]],
    offers: Mapping[str, Sequence[Column]],
) -> FlagNeededError:
    """`offers` has the likeliest choice for each field in doubt. Those that have no `rivals` are missing."""
    if sum(column.name.endswith((".0", ".1")) for column in columns) > 2 and len(columns[0].cells) == 1:
        return FlagNeededError(f'{where} is saved column by column. Save it with pandas\' `orient="records"`.')
    causes, missing = [], [field for field in offers if field not in rivals]
    for field, own in rivals.items():
        names = " and ".join(repr(excerpt(column.name or column.key, 40)) for column in own[:5])
        causes.append(f"{where}: the columns {names} could each be {field}.")
    if missing:
        causes.append(f"{where} has no {' or '.join(missing)} column that Palate recognises. {listing(columns)}")
    typed = {field: "+".join(_as_typed(column, columns) for column in own) for field, own in offers.items()}
    flags = {**given, **{field: names or "NAME" for field, names in typed.items()}}
    value = ",".join(f"{field}={flags[field]}" for field in flags)
    otherwise = ", or narrow --input if this file holds no reviews" * ("text" in missing)
    otherwise += ", or with rating= and no name if the reviews are unrated" * (missing == ["rating"])
    error = MissingColumnError if missing else FlagNeededError
    return error(" ".join(causes), f"Choose with --columns {excerpt(value, 300)}{otherwise}.", "--columns", value)


def listing(columns: Sequence[Column]) -> str:
    names = [column.name or column.key for column in columns if not column.in_path]
    shown = ", ".join(repr(excerpt(name, 40)) for name in names[:40])
    return f"Its columns are {shown}{', ...' * (len(names) > 40)}." if names else "It names no columns."


def _as_typed(column: Column, columns: Sequence[Column]) -> str:
    return column.key if column.key.isprintable() and "=" not in column.key else f"@{columns.index(column) + 1}"
