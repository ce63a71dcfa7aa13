"""Who and what a review is of, where a name alone does not tell: the reviewer, the item, and the item's name."""

from pipelines.ingest.columns.by_name import take_best_name
from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.names import is_called, plain, rank
from pipelines.ingest.wording import folded

_MOST_DISTINCT = 0.8  # The share of a column's values. With more, they do not recur as items do.
# In words, on average. A form takes a name in full, with two surnames in Spanish, and has no films to mistake it for.
_LONGEST_REVIEWER, _LONGEST_RESPONDENT = 3.5, 6


def place_bare_names(draft: Draft, known_name: str | None) -> None:
    """A column called `title` may hold the item's name, and one called `name` the item's or the reviewer's."""
    has_item = draft.one("item_id") is not None
    item_name = _release_title(draft) or known_name
    longest_name = _LONGEST_RESPONDENT if draft.is_survey else _LONGEST_REVIEWER
    for column in draft.free("item_id"):
        if not column.filled:
            continue
        is_name = is_called("name", column.name) and not column.is_prose
        is_place = is_called("place", column.name) and column.comes_in_runs
        may_be_reviewer = (has_item or column.variety >= 0.5) and column in draft.free("user_id")
        if column.name == item_name or is_place or (is_name and _names_item(draft, column)):
            draft.found.setdefault("item_id", [column])
        elif is_name and may_be_reviewer and column.could_be_people(longest_name):
            draft.found.setdefault("user_id", [column])


def take_recurring_thing(draft: Draft) -> None:
    """`Clothing ID` or `Product Purchased` is the item when nothing else is. A person's or an order's id never is."""
    if "item_id" in draft.found or not draft.options.reads_surveys:
        return
    things = [column for column in draft.guessable("item_id") if _is_things_id(column) and _recurs(draft, column)]
    things = things or [column for column in draft.guessable("item_id") if is_called("used_item", column.name)]
    if len(things) == 1 and things[0].filled and things[0].has_ids:
        draft.found["item_id"] = things
        draft.notes.append(f"{things[0].key!r} is taken for the item. If it is none, add --columns item_id=")


def take_item_name(draft: Draft, known_name: str | None) -> None:
    item = draft.one("item_id")
    if not item:
        name = draft.found.pop("item_name", [])
        if name and "item_name" in draft.options.columns:  # With no id beside it, the name is the id.
            draft.found["item_id"] = name
        return
    if "item_name" in draft.found or (is_called("items_name", item.name) and not _is_coded(item)):
        return
    names = [column for column in draft.guessable("item_name") if _is_name_of(item, column, known_name)]
    if names:
        draft.found["item_name"] = [max(names, key=lambda column: len(set(column.filled)))]


def drop_shared_review_ids(draft: Draft) -> None:
    """A `review_id` that so many different reviews share that the run would fail is some other thing's id."""
    ids, text, options = draft.one("review_id"), draft.one("text"), draft.options
    if ids and text and "review_id" not in options.columns and options.purpose == "training":
        pairs = {pair for pair in zip(ids.cells, text.cells, strict=True) if pair[0]}
        if len(pairs) - len(dict(pairs)) > options.max_rejects * len(ids.cells):
            draft.found["review_id"] = []
            draft.notes.append(f"{ids.key!r} is not taken for the review_id: different reviews share its values.")


def _release_title(draft: Draft) -> str | None:
    """Gives up a bare `title` that is a job's or the item's, and in the latter case returns its name."""
    title = draft.one("title")
    if not title or "title" in draft.fixed or not is_called("bare_title", title.name):
        return None
    is_job = draft.has("job") and bool(title.filled) and title.has_names and title.length < 4
    if not is_job and not _names_item(draft, title):
        return None
    del draft.found["title"]
    draft.bar("title", title)
    take_best_name(draft, "title")
    return None if is_job else title.name


def _names_item(draft: Draft, column: Column) -> bool:
    item, rating = draft.one("item_id"), draft.one("rating")
    if rating and len(set(rating.filled)) > 1 and column.determines(rating) and not column.comes_in_runs:
        return False  # Stock headlines, one for each rating.
    if item and item.variety < 0.9:
        return item.determines(column)
    is_title = is_called("bare_title", column.name)
    is_in_catalogue = (draft.has("book") and is_title) or (draft.has("catalogue") and column.has_names)
    is_repeated_name = is_title and column.variety <= 0.5 and column.has_names
    return bool(column.filled) and (is_in_catalogue or column.comes_in_runs or is_repeated_name)


def _is_things_id(column: Column) -> bool:
    words = folded(column.name).split()
    if not 2 <= len(words) <= 4 or "id" not in (words[0], words[-1]) or column.is_question:
        return False
    return not any(is_called("no_item", word) for word in words)


def _recurs(draft: Draft, column: Column) -> bool:
    user = draft.one("user_id")
    return len(set(column.filled)) > 1 and column.variety <= _MOST_DISTINCT and not (user and user.mirrors(column))


def _is_coded(column: Column) -> bool:
    return column.share(lambda cell: any(map(str.isdigit, cell)) and " " not in cell) > 0.9


def _is_name_of(item: Column, column: Column, known_name: str | None) -> bool:
    """It is called a name, and goes with the id. A department's name does too, but many items share it."""
    stem = plain(item.name).removesuffix("id")
    is_items = column.name == known_name or is_called("items_name", column.name) or plain(column.name) == stem
    is_items |= plain(column.name).startswith(stem) and is_called("some_name", column.name)
    if not (is_items or is_called("some_name", column.name)) or rank("user_id", column.name) is not None:
        return False
    if not column.has_words or _is_coded(column):
        return False
    ids, names = len(set(item.filled)), len(set(column.filled))
    if len(item.filled) - ids < 2:  # Too few ids recur to tell.
        return is_items
    if not item.determines(column):
        return False
    if is_items or is_called("name", column.name) or is_called("bare_title", column.name):
        return 2 * names >= ids
    return names > 2 and names >= 0.9 * ids
