"""Which of a table's columns is which field: the rules, in their order.

A *field* is something that Palate needs of a review, such as its text or rating. The *draft* is the choice of columns
so far. A *doubt* is a tie between columns for one field. A refusal costs the user seconds and a wrong guess the result,
so a doubt stops the run, or leaves the field out.
"""

from collections.abc import Sequence

from pipelines.ingest.columns import by_name, date, given, items, named_in_texts, rating, text
from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.columns.layout import as_layout
from pipelines.ingest.columns.refusals import doubt_error
from pipelines.ingest.names import FIELDS
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import Layout


def choose_layout(where: str, columns: Sequence[Column], options: InputOptions, required: Sequence[str]) -> Layout:
    """Apply every rule, and return the result. Raise if a field is in doubt, or a `required` one is missing.

    `where` names the table in messages.
    """
    draft = Draft(where, columns, options, required)

    # What needs no guess: the flags, a model's training file, and the layouts of known exports.
    given.follow_flags(draft)
    trained = given.follow_training(draft)
    if not options.may_guess:  # For a model from a release that went by names alone.
        given.hide_unlisted_contents(draft)
    known = given.follow_known_layout(draft)

    # What the headers say, where the contents fit.
    for field in FIELDS:
        by_name.take_best_name(draft, field)
    rating.take_overall_rating(draft)
    for field in FIELDS:
        by_name.take_listed_name(draft, field)
    text.join_halves(draft)
    by_name.add_complements(draft)
    items.place_bare_names(draft, known.get("item_name"))
    items.take_recurring_thing(draft)
    items.take_item_name(draft, known.get("item_name"))
    text.add_open_questions(draft)

    # What only the contents say.
    text.take_only_prose(draft)
    text.note_text_columns(draft)
    rating.take_evident_rating(draft)
    date.take_only_dates(draft)
    date.note_unusable_date(draft)
    named_in_texts.take_item_named_in_texts(draft)

    # Second thoughts.
    items.drop_shared_review_ids(draft)
    rating.question_the_rating(draft)
    rating.go_unrated(draft)
    _stop_if_in_doubt(draft)
    rating.stop_if_counting_downwards(draft)
    return as_layout(draft, trained or Layout(), known)


def _stop_if_in_doubt(draft: Draft) -> None:
    """Raise an error that suggests the likeliest columns, if any field is in doubt or missing."""
    suggestions = {field: rivals[:1] for field, rivals in draft.doubts.items()}
    # The chosen text may be only a headline, beside a longer column that holds the review's body.
    if "text" not in draft.doubts and (bodies := text.possible_bodies(draft)):
        headline_and_bodies = [*draft.found["text"], *bodies]
        draft.doubts["text"] = headline_and_bodies
        suggestions["text"] = headline_and_bodies  # All of them, to be joined.
    missing = [field for field in draft.required if not draft.column_for(field) and field not in draft.doubts]
    if "text" in missing:
        suggestions["text"] = text.likeliest_text(draft)
    # A field that is in `found` with no columns was left out on purpose.
    trains_without_rating = draft.options.purpose == "training" and "rating" in draft.found
    if "rating" in missing and not trains_without_rating:
        suggestions["rating"] = rating.possible_ratings(draft)[:1]
    if suggestions:
        raise doubt_error(draft, suggestions)
