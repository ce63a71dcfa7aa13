"""The rules that find the reviewer, the item and the item's name, where a header alone does not tell.

The *item* is the thing that is reviewed. The *draft* is the choice of columns so far. A *bare* name is a header such as
`title` or `name`, which does not say whose it is. `is_called(kind, name)` matches a header against a pattern in
known/names.toml.

One column *determines* another if each of its values goes with one value there. A column *comes in runs* if most rows
repeat the one above, as in a file that has one item after another.

`options.reads_surveys` is false only for a model from an earlier release, which must still read its input as that
release did.
"""

from pipelines.ingest.columns.by_name import take_best_name
from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.names import is_called, normalise_name, rank_of_name
from pipelines.ingest.wording import folded

_MOST_DISTINCT = 0.8  # The share of a column's values. With more, they do not recur as items do.
# In words, on average. A form takes a name in full, with two surnames in Spanish, and has no films to mistake it for.
_LONGEST_REVIEWER, _LONGEST_RESPONDENT = 3.5, 6


def place_bare_names(draft: Draft, known_name: str | None) -> None:
    """Take a column called `title`, `name` or `place` for the item or the reviewer, where its contents tell which.

    A field that has a column keeps it. `known_name` is the column of the item's name, if this is a known export.
    """
    has_item = draft.column_for("item_id") is not None
    item_name = _release_title(draft) or known_name
    longest_name = _LONGEST_RESPONDENT if draft.is_survey else _LONGEST_REVIEWER
    for column in draft.free("item_id"):
        if not column.filled:
            continue
        is_name = is_called("name", column.name) and not column.is_prose
        is_place = is_called("place", column.name) and column.comes_in_runs  # Else it is where the reviewer lives.
        if column.name == item_name or is_place or (is_name and _names_item(draft, column)):
            draft.found.setdefault("item_id", [column])
        elif is_name and column in draft.free("user_id"):
            may_be_item = not has_item and column.distinct_share < 0.5  # Its names recur, and nothing else is the item.
            if not may_be_item and column.could_be_people(longest_name):
                draft.found.setdefault("user_id", [column])


def take_recurring_thing(draft: Draft) -> None:
    """Take a column such as `Clothing ID` or `Product Purchased` for the item, if nothing else is.

    A person's or an order's id is never taken.
    """
    if "item_id" in draft.found or not draft.options.reads_surveys:
        return
    things = [column for column in draft.guessable("item_id") if _is_things_id(column) and _recurs(draft, column)]
    things = things or [column for column in draft.guessable("item_id") if is_called("used_item", column.name)]
    if len(things) == 1 and things[0].filled and things[0].has_ids:
        draft.found["item_id"] = things
        draft.notes.append(f"{things[0].key!r} is taken for the item. If it is none, add --columns item_id=")


def take_item_name(draft: Draft, known_name: str | None) -> None:
    """Find the column that holds a readable name for each item id. Of several, take the most varied.

    With no item ids there are no such names, and a column that --columns gives for them becomes the ids.
    """
    item = draft.column_for("item_id")
    if not item:
        name = draft.found.pop("item_name", [])
        if name and "item_name" in draft.options.columns:
            draft.found["item_id"] = name
        return
    if "item_name" in draft.found:
        return
    if is_called("items_name", item.name) and not _is_coded(item):  # The ids are readable names already.
        return
    names = [column for column in draft.guessable("item_name") if _is_name_of(item, column, known_name)]
    if names:
        draft.found["item_name"] = [max(names, key=lambda column: len(set(column.filled)))]


def drop_shared_review_ids(draft: Draft) -> None:
    """Give up a `review_id` that so many different reviews share that the run would fail. It is another thing's id."""
    ids, text, options = draft.column_for("review_id"), draft.column_for("text"), draft.options
    is_named_by_user = "review_id" in options.columns
    if not ids or not text or is_named_by_user or options.purpose != "training":
        return
    reviews = {(review_id, cell) for review_id, cell in zip(ids.cells, text.cells, strict=True) if review_id}
    # Only one review may keep each id, and the others would be rejected.
    conflicts = len(reviews) - len({review_id for review_id, _ in reviews})
    if conflicts > options.max_rejects * len(ids.cells):
        draft.found["review_id"] = []
        draft.notes.append(f"{ids.key!r} is not taken for the review_id: different reviews share its values.")


def _release_title(draft: Draft) -> str | None:
    """Undo the choice of a column called just `title` as the review's title, if it holds jobs or the items' names.

    The next best column becomes the title. Return the released column's name if it names the item, or else None.
    """
    title = draft.column_for("title")
    if not title or "title" in draft.fixed or not is_called("bare_title", title.name):
        return None
    is_job = draft.has_column_called("job") and bool(title.filled) and title.has_names and title.mean_words < 4
    if not is_job and not _names_item(draft, title):
        return None
    del draft.found["title"]
    draft.bar("title", title)
    take_best_name(draft, "title")
    return None if is_job else title.name


def _names_item(draft: Draft, column: Column) -> bool:
    """Whether a column called `title` or `name` holds the item's name."""
    item, rating = draft.column_for("item_id"), draft.column_for("rating")
    goes_with_rating = rating and len(set(rating.filled)) > 1 and column.determines(rating)
    if goes_with_rating and not column.comes_in_runs:
        return False  # Stock headlines, one for each rating.
    if item and item.distinct_share < 0.9:  # Item ids recur, so a name must recur with them.
        return item.determines(column)

    # With no ids to go by, the other headers or the column's own repeats must show it.
    is_title = is_called("bare_title", column.name)
    is_books_title = is_title and draft.has_column_called("book")
    is_in_catalogue = draft.has_column_called("catalogue") and column.has_names  # Beside a genre or a price, say.
    is_repeated_name = is_title and column.distinct_share <= 0.5 and column.has_names
    return bool(column.filled) and (is_books_title or is_in_catalogue or column.comes_in_runs or is_repeated_name)


def _is_things_id(column: Column) -> bool:
    """Whether the name is like `Clothing ID`: a few words with "id" at one end, and none such as "order"."""
    words = folded(column.name).split()
    if not 2 <= len(words) <= 4 or "id" not in (words[0], words[-1]) or column.is_question:
        return False
    return not any(is_called("no_item", word) for word in words)


def _recurs(draft: Draft, column: Column) -> bool:
    """Whether its values recur as items' ids do, and are not just the users under other ids."""
    user = draft.column_for("user_id")
    return (
        len(set(column.filled)) > 1 and column.distinct_share <= _MOST_DISTINCT and not (user and user.mirrors(column))
    )


def _is_coded(column: Column) -> bool:
    """Whether nearly all values are codes: a single word with a digit."""
    return column.share(lambda cell: any(map(str.isdigit, cell)) and " " not in cell) > 0.9


def _is_name_of(item: Column, column: Column, known_name: str | None) -> bool:
    """Whether `column` holds the names of the ids in `item`: it is called a name, and each id has one value there.

    A department's name passes that too, but many items share it. So there must be nearly as many names as ids, or half
    as many where the header is a sure one, such as `Product Name`.
    """
    stem = normalise_name(item.name).removesuffix("id")  # "product", of "Product ID".
    is_called_name = is_called("some_name", column.name)
    is_called_items_name = (
        column.name == known_name
        or is_called("items_name", column.name)
        or normalise_name(column.name) == stem
        or (normalise_name(column.name).startswith(stem) and is_called_name)
    )
    if not (is_called_items_name or is_called_name) or rank_of_name("user_id", column.name) is not None:
        return False
    if not column.has_words or _is_coded(column):
        return False
    distinct_ids, distinct_names = len(set(item.filled)), len(set(column.filled))
    if len(item.filled) - distinct_ids < 2:  # Too few ids recur to tell.
        return is_called_items_name
    if not item.determines(column):
        return False
    if is_called_items_name or is_called("name", column.name) or is_called("bare_title", column.name):
        return distinct_names >= distinct_ids / 2
    return distinct_names > 2 and distinct_names >= 0.9 * distinct_ids
