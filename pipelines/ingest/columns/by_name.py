"""The rules that give a field the column that is named for it, where the contents fit.

A *field* is something that Palate needs of a review, such as its text or rating. The *draft* is the choice of columns
so far. A *doubt* is a tie between columns, which stops the run unless a later rule settles it.

A name's *rank* for a field says how surely it stands for that, from 0, the surest. Ranks below LISTED are *listed*
names, which count whatever the column holds. From WEAK on, a name often means something else. `is_called(kind, name)`
matches a header against a pattern in known/names.toml.

`options.reads_surveys` and `options.may_guess` are false only for a model from an earlier release, which must still
read its input as that release did.
"""

from collections.abc import Callable

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.names import LISTED, WEAK, WEAKEST, is_called, normalise_name, rank_of_name
from pipelines.ingest.ratings import is_number

_LONGEST_TITLE = 20  # In words, on average.

_FOLDER_PENALTY = 0.5  # Added to a rank, so that a folder's name yields to a column's of the same rank.

# Whether a column's contents could be each field.
_FITS: dict[str, Callable[[Column], bool]] = {
    "text": lambda column: column.has_words,
    "title": lambda column: column.has_words and column.mean_words <= _LONGEST_TITLE,
    "rating": lambda column: column.has_ratings,
    "user_id": lambda column: column.has_ids and (column.is_varied or not is_called("bare_writer", column.name)),
    "item_id": lambda column: column.has_ids,
    "item_name": lambda column: True,
    "review_id": lambda column: column.distinct_share > 0.95,
    "date": lambda column: column.has_dates,
    "split": lambda column: True,
}


def named_for(draft: Draft, field: str) -> dict[Column, float]:
    """Return the rank of each column that is named for a field and is not yet taken. Lower is surer."""
    ranks: dict[Column, float] = {}
    for column in draft.free(field):
        name_rank = rank_of_name(field, column.name)
        if name_rank is not None and not _means_something_else(draft, field, column, name_rank):
            ranks[column] = name_rank + _FOLDER_PENALTY if column.in_path else name_rank
    return ranks


def take_best_name(draft: Draft, field: str) -> None:
    """Give a field the best-named column whose contents fit it."""
    if field in draft.found:
        return
    ranks = named_for(draft, field)
    fitting = [column for column in ranks if column.filled and _fits(field, column, ranks[column])]
    if field == "text":
        # A weak name needs prose. Nor does it stand in for a listed name, or for a clear one whose column is empty.
        has_listed_name = any(name_rank < LISTED for name_rank in ranks.values())
        has_empty_clear_name = any(ranks[column] < WEAK and not column.filled for column in ranks)
        may_be_weak = not has_listed_name and not has_empty_clear_name
        fitting = [column for column in fitting if ranks[column] < WEAK or (may_be_weak and column.is_prose)]
    if field == "rating":
        # Weak names are left to rating.py, which weighs them against a survey's questions.
        fitting = [column for column in fitting if ranks[column] < WEAK]
        # An item's mean may well be called `rating`, so whole numbers go first.
        fitting = [column for column in fitting if not column.has_means] or fitting
    if fitting:
        best = min(ranks[column] for column in fitting)
        take_likeliest(draft, field, [column for column in fitting if ranks[column] == best], best)


def take_listed_name(draft: Draft, field: str) -> None:
    """Give a field a column with a listed name, whatever it holds: rows beyond the sample may fit."""
    if field in draft.found:
        return
    ranks = {column: name_rank for column, name_rank in named_for(draft, field).items() if name_rank < LISTED}
    best = [column for column in ranks if ranks[column] == min(ranks.values())]
    if not best:
        return
    if field == "title" and best[0].filled:  # `take_best_name` has seen its cells, and they are no titles.
        return
    filled = [column for column in best if column.filled]
    take_likeliest(draft, field, filled or best, name_rank=0)  # All listed ranks are treated alike there.


def take_likeliest(draft: Draft, field: str, rivals: list[Column], name_rank: float) -> None:
    """Give a field the likeliest of `rivals`, whose names all have `name_rank`. A close rival is a doubt.

    The likeliest text is the longest prose. The likeliest id has a name that ends in "id", and then the fewest blanks.
    """
    if field == "text":
        prose = [column for column in rivals if column.is_prose]
        rivals = sorted(prose or rivals, key=lambda column: -column.mean_words)
    elif field.endswith("_id"):
        rivals.sort(key=lambda column: (not normalise_name(column.name).endswith("id"), -len(column.filled)))
    first, *others = rivals
    if close_rivals := [column for column in others if _is_rival(field, first, column, name_rank)]:
        draft.doubts[field] = [first, *close_rivals]
    if field == "text" and name_rank >= WEAK:
        draft.is_guess = True  # No name says that this is a table of reviews.
    draft.found[field] = [first]


def add_complements(draft: Draft) -> None:
    """Give the text, the rating and the date any like-named column that is filled only where theirs is empty.

    Two sites' exports that were put together have such pairs.
    """
    if not draft.options.may_guess:
        return
    for field in ("text", "rating", "date"):
        chosen = draft.column_for(field)
        is_named_by_user = field in draft.options.columns
        if not chosen or not chosen.filled or is_named_by_user:
            continue
        rank_limit = WEAKEST if field == "date" else WEAK
        named = [column for column, name_rank in named_for(draft, field).items() if name_rank < rank_limit]
        # One that is empty in the sample may fit further down.
        fitting = [column for column in named if not column.filled or _FITS[field](column)]
        draft.found[field] += [column for column in fitting if column.complements(chosen)]


def has_model_output(draft: Draft) -> bool:
    """Whether a sentiment model has written into this table."""
    return draft.has_column_called("model_output") or any(map(_is_models_score, draft.columns))


def is_agents_note(draft: Draft, column: Column) -> bool:
    """Whether the column holds a help desk's notes on a ticket, and not the customer's words."""
    is_note = is_called("note", column.name) or (
        is_called("remark", column.name) and draft.has_column_called("description")
    )
    return is_note and draft.has_column_called("help_desk") and draft.options.reads_surveys


def is_quiz_score(draft: Draft, column: Column) -> bool:
    """Whether the column holds the points scored in a quiz, which look like ratings."""
    if is_called("quiz_mark", column.name) or (column.has_quiz_scores and not column.is_question):
        return True
    if not draft.is_survey or not is_called("bare_score", column.name):
        return False
    # In a workbook, "7 / 10" is a bare 7. But Google Forms puts a quiz's score second, after the time.
    follows_time = is_called("form_time", draft.columns[0].name) and column is draft.columns[1]
    is_all_zero = set(column.ratings) == {0}  # A form that was made a quiz by mistake gives everyone 0.
    return follows_time or is_all_zero


def _fits(field: str, column: Column, name_rank: float) -> bool:
    """Whether a column's contents could be the field. An id with a listed name may hold anything."""
    return (name_rank < LISTED and field.endswith("_id")) or _FITS[field](column)


def _means_something_else(draft: Draft, field: str, column: Column, name_rank: int) -> bool:
    """Whether, in this kind of table, the column's name does not stand for the field after all."""
    match field:
        case "text":  # A wine has a `body` too, and a ticket's notes are the agent's.
            is_numbers = len(column.filled) > 2 and column.share(is_number) > 0.9
            return is_numbers or is_agents_note(draft, column)
        case "title":  # A `Subject` may be picked from a list.
            may_be_picked = is_called("ticket_subject", column.name) or (bool(column.filled) and draft.is_survey)
            return may_be_picked and column.written_share < 0.5
        case "rating":
            if is_called("label", column.name) and (has_model_output(draft) or draft.is_survey):
                return True  # A `sentiment` or `label` that the writer did not give.
            if name_rank >= LISTED and draft.is_survey and is_quiz_score(draft, column):
                return True
            return name_rank >= WEAK and column not in draft.guessable(field)  # A mean or a model's, say.
        case "user_id":
            if column.is_masked:  # Every cell is ****.
                return True
            if name_rank > WEAK:  # Whoever raised a ticket, whom earlier releases did not take for the user.
                return not draft.options.reads_surveys
            is_books_author = normalise_name(column.name).startswith("author") and draft.has_column_called("book")
            return is_books_author and draft.options.may_guess
        case "item_id":  # In a survey, `Company` is where the respondent works.
            return is_called("affiliation", column.name) and draft.is_survey and any(map(draft.asks, draft.columns))
    return False


def _is_rival(field: str, first: Column, other: Column, name_rank: float) -> bool:
    """Whether the user must choose between `first`, the chosen column, and `other`, whose name has the same rank."""
    if not field.endswith("_id") and other.filled and other.complements(first):
        return False  # `add_complements` takes both.
    if field == "rating":  # Columns that hold the same need no choice.
        return not first.ratings or other.ratings != first.ratings
    if field == "text":
        return not first.filled or other.cells != first.cells
    # Any of several guesses will do for a field that could as well have been left out.
    return name_rank < LISTED and not first.mirrors(other)


def _is_models_score(column: Column) -> bool:
    """Whether the column is named as a rating or a label, but holds a model's scores from -1 to 1."""
    is_named = is_called("label", column.name) or rank_of_name("rating", column.name) is not None
    if not is_named or column.has_ratings:  # `has_ratings` means numbers as people give them, in coarse steps.
        return False
    return 0 < max(map(abs, column.ratings), default=0) <= 1
