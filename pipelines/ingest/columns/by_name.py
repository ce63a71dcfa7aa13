"""Columns that are named for a field, where their contents fit."""

from collections.abc import Callable

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.names import LISTED, WEAK, is_called, plain, rank
from pipelines.ingest.ratings import is_number

_LONGEST_TITLE = 20  # In words, on average.

_FITS: dict[str, Callable[[Column], bool]] = {
    "text": lambda column: column.has_words,
    "title": lambda column: column.has_words and column.length <= _LONGEST_TITLE,
    "rating": lambda column: column.has_ratings,
    "user_id": lambda column: column.has_ids and (column.is_varied or not is_called("bare_writer", column.name)),
    "item_id": lambda column: column.has_ids,
    "item_name": lambda column: True,
    "review_id": lambda column: column.variety > 0.95,
    "date": lambda column: column.has_dates,
    "split": lambda column: True,
}


def named_for(draft: Draft, field: str) -> dict[Column, float]:
    """The free columns that are named for a field, with their ranks. A folder yields to a column."""
    ranks: dict[Column, float] = {}
    for column in draft.free(field):
        name_rank = rank(field, column.name)
        if name_rank is not None and not _means_something_else(draft, field, column, name_rank):
            ranks[column] = name_rank + 0.5 * column.in_path
    return ranks


def take_best_name(draft: Draft, field: str) -> None:
    if field in draft.found:
        return
    ranks = named_for(draft, field)
    fitting = [column for column in ranks if column.filled and _fits(field, column, ranks[column])]
    if field == "text":  # A weak name does not stand in for a better one that is empty or holds something else.
        has_better = any(ranks[column] < (LISTED if column.filled else WEAK) for column in ranks)
        fitting = [column for column in fitting if ranks[column] < WEAK or (column.is_prose and not has_better)]
    if field == "rating":  # Weak names are weighed with the questions. An item's mean may well be called `rating`.
        fitting = [column for column in fitting if ranks[column] < WEAK]
        fitting = [column for column in fitting if not column.has_means] or fitting
    if fitting:
        best = min(ranks[column] for column in fitting)
        settle(draft, field, [column for column in fitting if ranks[column] == best], best)


def take_listed_name(draft: Draft, field: str) -> None:
    """Whatever its contents: the rows beyond the sample may bear the name out."""
    if field in draft.found:
        return
    ranks = {column: name_rank for column, name_rank in named_for(draft, field).items() if name_rank < LISTED}
    best = [column for column in ranks if ranks[column] == min(ranks.values())]
    if best and not (field == "title" and best[0].filled):
        settle(draft, field, [column for column in best if column.filled] or best, 0)


def settle(draft: Draft, field: str, rivals: list[Column], name_rank: float) -> None:
    """Takes the likeliest of the columns whose names rank alike. Any other that differs from it is a doubt."""
    if field == "text":
        prose = [column for column in rivals if column.is_prose]
        rivals = sorted(prose or rivals, key=lambda column: -column.length)
    elif field.endswith("_id"):
        rivals.sort(key=lambda column: (not plain(column.name).endswith("id"), -len(column.filled)))
    first, *others = rivals
    if others := [column for column in others if _is_rival(field, first, column, name_rank)]:
        draft.doubts[field] = [first, *others]
    if field == "text" and name_rank >= WEAK:
        draft.is_guess = True
    draft.found[field] = [first]


def add_complements(draft: Draft) -> None:
    """Columns that are never filled in the same row, as in two sites' exports put together, all count."""
    for field in ("text", "rating", "date"):
        first = draft.one(field)
        if not (first and first.filled and draft.options.may_guess) or field in draft.options.columns:
            continue
        weakest = WEAK + 1 if field == "date" else WEAK
        draft.found[field] += [
            column
            for column, name_rank in named_for(draft, field).items()
            if name_rank < weakest and (not column.filled or _FITS[field](column)) and column.complements(first)
        ]


def has_model_output(draft: Draft) -> bool:
    """Whether a sentiment model has written into this table."""
    return draft.has("model_output") or any(map(_is_models_score, draft.columns))


def is_agents_note(draft: Draft, column: Column) -> bool:
    is_note = is_called("note", column.name) or (is_called("remark", column.name) and draft.has("description"))
    return is_note and draft.has("help_desk") and draft.options.reads_surveys


def is_quiz_mark(draft: Draft, column: Column) -> bool:
    """In a workbook, "7 / 10" is a bare 7. A form that was made a quiz by mistake gives everyone 0."""
    if is_called("quiz_mark", column.name) or (column.has_quiz_marks and not column.is_question):
        return True
    if not draft.is_survey or not is_called("bare_score", column.name):
        return False
    follows_time = is_called("form_time", draft.columns[0].name) and column is draft.columns[1]
    return follows_time or set(column.ratings) == {0}


def _fits(field: str, column: Column, name_rank: float) -> bool:
    return (name_rank < LISTED and field.endswith("_id")) or _FITS[field](column)


def _means_something_else(draft: Draft, field: str, column: Column, name_rank: int) -> bool:
    """What a name stands for depends on the kind of table."""
    match field:
        case "text":  # A wine has a `body` too, and a ticket's notes are the agent's.
            is_numbers = len(column.filled) > 2 and column.share(is_number) > 0.9
            return is_numbers or is_agents_note(draft, column)
        case "title":  # A `Subject` may be picked from a list.
            may_be_picked = is_called("ticket_subject", column.name) or (bool(column.filled) and draft.is_survey)
            return may_be_picked and column.written_share < 0.5
        case "rating":
            if is_called("label", column.name) and (has_model_output(draft) or draft.is_survey):
                return True
            if name_rank >= LISTED and draft.is_survey and is_quiz_mark(draft, column):
                return True
            return name_rank >= WEAK and column not in draft.guessable(field)
        case "user_id":
            if column.is_masked:
                return True
            if name_rank > WEAK:  # Whoever raised a ticket.
                return not draft.options.reads_surveys
            return plain(column.name).startswith("author") and draft.has("book") and draft.options.may_guess
        case "item_id":
            return is_called("affiliation", column.name) and draft.is_survey and any(map(draft.asks, draft.columns))
    return False


def _is_rival(field: str, first: Column, other: Column, name_rank: float) -> bool:
    if not field.endswith("_id") and other.filled and other.complements(first):
        return False
    if field == "rating":
        return not first.ratings or other.ratings != first.ratings
    if field == "text":
        return not first.filled or other.cells != first.cells
    # Any of several guesses will do for a field that could as well have been left out.
    return name_rank < LISTED and not first.mirrors(other)


def _is_models_score(column: Column) -> bool:
    is_named = is_called("label", column.name) or rank("rating", column.name) is not None
    return is_named and not column.has_ratings and 0 < max(map(abs, column.ratings), default=0) <= 1
