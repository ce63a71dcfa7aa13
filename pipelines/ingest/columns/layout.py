"""Turns the *draft*, the finished choice of a table's columns, into the Layout that workers read by.

A model keeps the layouts of its training files, so that it reads new files in the same way. A column's *key* is its
name, or `@` and its number.
"""

from collections import Counter
from typing import Any

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.date import order_from_another_column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.names import FIELDS, is_called, is_listed_name
from pipelines.ingest.part import Layout
from pipelines.ingest.ratings import is_for_or_against, is_unreadable_rating, stated_top, tidy_rating
from schemas.tables import kept_source


def as_layout(draft: Draft, trained: Layout, known: dict[str, Any]) -> Layout:
    """Return the finished draft as a Layout.

    `trained` is the layout of the training file that this table is like, and `known` its entry in layouts.toml. Either
    may be empty.
    """
    options, found = draft.options, draft.found
    rating = draft.column_for("rating") or Column(name="", key="")  # With no rating, an empty column stands in.
    stated_tops = Counter(filter(None, map(stated_top, rating.values)))  # The 5 of "4/5".
    commonest_top = max(sorted(stated_tops), key=stated_tops.__getitem__, default=trained.out_of)
    scale_has_zero = options.rating_scale is not None and options.rating_scale.values[0] <= 0
    # The fields that were given no column on purpose, less those that a later key of a JSON file may yet fill.
    left_out = {field for field in found if not found[field]} - draft.left_open
    texts = found.get("text", [])
    short_names = {column.key: _short_name(draft, column, trained) for column in texts}
    return Layout(
        names=[column.key for column in draft.columns],
        columns={field: [column.key for column in found[field]] for field in FIELDS if found.get(field)},
        kept={name: _kept_key(draft, name) for name in options.keep},
        settled=[field for field in FIELDS if field in draft.fixed or field in left_out],
        rating_words=dict(options.rating_words or trained.rating_words or _rating_words(rating)),
        out_of=commonest_top,
        zero_is_unrated=known.get("zero_is_unrated", trained.zero_is_unrated) and not scale_has_zero,
        has_verdicts=_holds_verdicts(rating),
        date_order=known.get("date_order") or order_from_another_column(draft),
        is_guess=draft.is_guess,
        is_date_guessed=_may_lose_dates(draft),
        notes=[f"The layout is that of {known['name']}.", *draft.notes] if known else draft.notes,
        wordings={column.key: column.wording for column in texts if column.wording not in ("", column.key)},
        short_names={key: name for key, name in short_names.items() if name != key},
    )


def _kept_key(draft: Draft, name: str) -> str | None:
    """Return the key of the column that a name in --keep means, if this table has it."""
    columns = draft.find(name) or draft.find(kept_source(name))
    return columns[0].key if columns else None


def _short_name(draft: Draft, column: Column, trained: Layout) -> str:
    """Return the name to show for a text column. It depends on the other columns, so that of training is kept."""
    is_trained = column.key in trained.columns.get("text", ())
    return trained.short_name(column.key) if is_trained else draft.short_name(column)


def _rating_words(rating: Column) -> dict[str, float | None]:
    """Return the rating of each answer in words, such as "Very good".

    In a survey, a few respondents write their own answer in place of one on the scale. Those answers get None, which
    means "not rated", so that the rest of the row still counts.
    """
    words = dict(rating.rating_words)
    if rating.is_question and rating.is_readable:
        written_in = [cell for cell in sorted(set(rating.filled)) if is_unreadable_rating(cell, words)]
        words |= dict.fromkeys(map(tidy_rating, written_in))
    return words


def _holds_verdicts(rating: Column) -> bool:
    """Whether the ratings are for or against, so that a 1 is a thumb up and not one star."""
    if is_called("verdict", rating.name) or rating.share(is_for_or_against) > 0.5:
        return True
    return rating.is_question and set(rating.ratings) == {0, 1}  # As Typeform writes yes and no.


def _may_lose_dates(draft: Draft) -> bool:
    """Whether a date such as 01/02/2024, whose order stays unknown, may be left unread and not stop the run.

    It may if the column was only guessed. It may in a survey too, since most last only a few days.
    """
    date = draft.column_for("date")
    if not date or "date" in draft.options.columns:
        return False
    return not is_listed_name("date", date.name) or draft.is_survey
