"""Which of a table's columns is which field.

Flags decide first, then how a model's training file was read, then a known layout, then names and contents together,
and last contents alone. A refusal costs the user seconds and a wrong guess the result, so doubt stops the run.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.refusals import MissingColumnError, doubt_error, listing
from pipelines.ingest.names import (
    FIELDS,
    FILE_SPLIT,
    FILENAME,
    LISTED,
    WEAK,
    column_number,
    is_called,
    known_layout,
    plain,
    rank,
)
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import Layout
from pipelines.ingest.ratings import is_for_or_against, is_number, is_verdict, stated_top, word_set
from schemas.errors import UserError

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


def choose_layout(where: str, columns: Sequence[Column], options: InputOptions, required: Sequence[str]) -> Layout:
    choice = _Choice(where, columns, options)
    choice.follow_flags()
    remembered = choice.follow_training()
    if not options.may_guess:
        choice.hide_unlisted_contents()
    known = choice.follow_known_layout()
    for field in FIELDS:
        choice.go_by_name(field)
    for field in FIELDS:
        choice.take_listed_name(field)
    choice.join_halves()
    choice.add_complements()
    choice.place_names(known.get("item_name"))
    choice.go_by_contents(required)
    choice.check(required)
    return choice.layout(remembered, known)


class _Choice:
    def __init__(self, where: str, columns: Sequence[Column], options: InputOptions) -> None:
        self.where, self.columns, self.options = where, columns, options
        self.found: dict[str, list[Column]] = {}  # A field that is left out has no columns.
        self.fixed: set[str] = set()  # The fields that were not chosen by name or contents.
        self.doubts: dict[str, list[Column]] = {}  # The likeliest column first.
        self.barred: dict[str, set[str]] = {}  # The names that training had, and did not take for a field.
        self.parts: list[Column] = []  # They may belong to the text too.
        self.notes: list[str] = []
        self.is_guess = False

    def free(self, field: str) -> list[Column]:
        taken = [column for own in self.found.values() for column in own]
        return [c for c in self.columns if c not in taken and plain(c.key) not in self.barred.get(field, ())]

    def one(self, field: str) -> Column | None:
        return next(iter(self.found.get(field, ())), None)

    def find(self, name: str) -> list[Column]:
        if (index := column_number(name)) is not None:
            return [column for column in self.columns if not column.in_path][index : index + 1]
        own = [column for column in self.columns if column.name == name]
        return own or [
            c for c in self.columns if plain(name) and plain(c.name) == plain(name) and "@" not in (name[0], c.key[0])
        ]

    def has(self, kind: str) -> bool:
        return any(is_called(kind, column.name) for column in self.columns)

    def fix(self, field: str, columns: list[Column]) -> None:
        self.found[field] = columns
        self.fixed.add(field)

    def follow_flags(self) -> None:
        for field, given in self.options.columns.items():
            given = FILE_SPLIT if (field, given) == ("split", FILENAME) else given
            names = given.split("+") if field == "text" and not self.find(given) else [given] * bool(given)
            matches = [self.find(name.strip()) for name in names]
            for name, own in zip(names, matches, strict=True):
                if not own:
                    cause = f"{self.where} has no column {name.strip()!r}, which --columns names."
                    raise MissingColumnError(f"{cause} {listing(self.columns)}")
                if len(own) > 1:
                    self.doubts[field] = own
            self.fix(field, [own[0] for own in matches])

    def follow_training(self) -> Layout | None:
        """Where these rows have the text column of a training file, its columns play the parts that they did."""
        alike = [old for old in self.options.trained_layouts if any(map(self.find, old.columns.get("text", ())))]
        if not alike:
            return None
        old = max(alike, key=lambda old: sum(bool(self.find(name)) for name in old.names))
        seen = set(map(plain, old.names))
        for field in FIELDS:
            has_own_name = plain(field) not in seen and any(column.name == field for column in self.columns)
            if field in self.found or has_own_name:
                continue
            present = [c for name in old.columns.get(field, ()) for c in self.find(name)[:1] if c in self.free(field)]
            if present:
                self.fix(field, present)
            elif field not in old.columns:
                self.barred[field] = seen
        return old

    def hide_unlisted_contents(self) -> None:
        """Every guess needs contents."""
        unlisted = [c for c in self.free("") if not any(rank(field, c.name) in range(LISTED) for field in FIELDS)]
        self.columns = [replace(column, cells=()) if column in unlisted else column for column in self.columns]

    def follow_known_layout(self) -> dict[str, Any]:
        known = known_layout(column.name for column in self.columns)
        for field, name in known.get("columns", {}).items():
            present = [c for c in self.find(name) if c in self.free(field) and (c.filled or not c.cells)]
            may_follow = self.options.may_guess or field in ("rating", "date") or known["marks"] == [name]
            if field not in self.found and may_follow and (present or not name):
                self.fix(field, present[:1])
        return known

    def named(self, field: str) -> dict[Column, float]:
        """The free columns that are named for a field, with their ranks. A folder yields to a column."""
        ranks = {column: rank(field, column.name) for column in self.free(field)}
        if field == "user_id" and self.has("book") and self.options.may_guess:
            ranks = {column: own for column, own in ranks.items() if not plain(column.name).startswith("author")}
        if field == "text":  # A wine has a `body` too.
            ranks = {c: own for c, own in ranks.items() if not (len(c.filled) > 2 and c.share(is_number) > 0.9)}
        if field == "rating" and self.has_model_output():
            ranks = {column: own for column, own in ranks.items() if not is_called("label", column.name)}
        return {
            column: own + 0.5 * column.in_path
            for column, own in ranks.items()
            if own is not None and not (field == "rating" and own >= WEAK and is_called("never", column.name))
        }

    def go_by_name(self, field: str) -> None:
        if field in self.found:
            return
        named = self.named(field)
        fitting = [c for c in named if c.filled and (_FITS[field](c) or (named[c] < LISTED and field.endswith("_id")))]
        if field in ("text", "rating") and any(named[c] < LISTED and c.filled for c in named):
            fitting = [column for column in fitting if named[column] < WEAK]
        if field == "text":
            has_empty_text = any(named[column] < WEAK and not column.filled for column in named)
            fitting = [c for c in fitting if named[c] < WEAK or (c.is_prose and not has_empty_text)]
        if field == "rating":  # An item's mean rating may well be called `rating`.
            fitting = [column for column in fitting if not column.has_means and named[column] < WEAK] or fitting
        if fitting:
            best = min(named[column] for column in fitting)
            self.settle(field, [column for column in fitting if named[column] == best], best)

    def take_listed_name(self, field: str) -> None:
        """The rows beyond the sample may bear the name out."""
        listed = {column: own for column, own in self.named(field).items() if own < LISTED}
        if field not in self.found and listed:
            best = [column for column, own in listed.items() if own == min(listed.values())]
            if field != "title" or not best[0].filled:
                self.settle(field, [column for column in best if column.filled] or best, 0)

    def settle(self, field: str, rivals: list[Column], rank: float) -> None:
        if field == "text":
            rivals = sorted([c for c in rivals if c.is_prose] or rivals, key=lambda column: -column.length)
        elif field.endswith("_id"):
            rivals.sort(key=lambda column: (not plain(column.name).endswith("id"), -len(column.filled)))
        first, *others = rivals
        if not field.endswith("_id"):  # `add_complements` takes these.
            others = [column for column in others if not (column.filled and column.complements(first))]
        if field == "rating":
            others = [column for column in others if not first.ratings or column.ratings != first.ratings]
        elif field == "text":
            others = [column for column in others if not first.filled or column.cells != first.cells]
        else:  # Any of several guesses will do for a field that could as well have been left out.
            others = [column for column in others if rank < LISTED and not first.mirrors(column)]
        if others:
            self.doubts[field] = [first, *others]
        if field in ("text", "rating") and rank >= WEAK:
            self.notes.append(f"{first.key!r} is taken for the {field}: no column has a likelier name.")
            self.is_guess |= field == "text"
        self.found[field] = [first]

    def join_halves(self) -> None:
        pros, cons = ([c for c in self.free("text") if is_called(half, c.name)] for half in ("pros", "cons"))
        pros, cons = ([c for c in half if c.has_words or not c.filled][:1] for half in (pros, cons))
        if "text" not in self.fixed and self.options.may_guess and pros and cons:
            self.found["text"] = [*self.found.get("text", ()), *pros, *cons]

    def add_complements(self) -> None:
        for field in ("text", "rating", "date"):
            first, is_open = self.one(field), field not in self.options.columns and self.options.may_guess
            named = self.named(field) if first and first.filled and is_open else {}
            others = [c for c in named if named[c] < WEAK + (field == "date") and (not c.filled or _FITS[field](c))]
            if first and (others := [column for column in others if column.complements(first)]):
                self.found[field] += others

    def place_names(self, item_name: str | None) -> None:
        """A column called `title` may hold the item's name, and one called `name` the item's or the reviewer's."""
        title, item = self.one("title"), self.one("item_id")
        if title and "title" not in self.fixed and is_called("bare_title", title.name):
            is_persons = self.has("job") and bool(title.filled) and title.has_names and title.length < 4
            if is_persons or self.names_item(title):
                del self.found["title"]
                self.barred["title"] = {*self.barred.get("title", ()), plain(title.key)}
                self.go_by_name("title")
                item_name = None if is_persons else title.name
        for column in (column for column in self.free("item_id") if column.filled):
            is_name, is_place = is_called("name", column.name) and not column.is_prose, is_called("place", column.name)
            if column.name == item_name or (is_name and self.names_item(column)) or (is_place and column.comes_in_runs):
                self.found.setdefault("item_id", [column])
            elif (
                is_name
                and (item or column.variety >= 0.5)
                and column.could_be_people
                and column in self.free("user_id")
            ):
                self.found.setdefault("user_id", [column])

    def names_item(self, column: Column) -> bool:
        item, rating = self.one("item_id"), self.one("rating")
        if rating and len(set(rating.filled)) > 1 and column.determines(rating) and not column.comes_in_runs:
            return False  # Stock headlines, one for each rating.
        if item and item.variety < 0.9:
            return item.determines(column)
        is_in_catalogue = (self.has("book") and is_called("bare_title", column.name)) or (
            self.has("catalogue") and column.has_names
        )
        is_repeated_name = column.variety <= 0.5 and column.has_names and is_called("bare_title", column.name)
        return bool(column.filled) and (is_in_catalogue or column.comes_in_runs or is_repeated_name)

    def go_by_contents(self, required: Sequence[str]) -> None:
        """Where no name tells, one column alone that could be a field is that field."""
        tests: dict[str, Callable[[Column], bool]] = {
            "text": lambda column: column.is_prose,
            "rating": lambda column: column.can_only_be_ratings and "rating" in required,
            "date": lambda column: column.has_dates and not column.values[0].replace(".", "").isdecimal(),
        }
        for field, test in tests.items():
            if field in self.found or any(own < WEAK and field != "date" for own in self.named(field).values()):
                continue
            fitting = [c for c in self.free(field) if not (c.in_path or is_called("never", c.name)) and test(c)]
            if len(fitting) == 1 and not self.is_doubtful(fitting[0]):
                self.found[field] = fitting
                self.notes.append(f"{fitting[0].key!r} is taken for the {field}: no other column looks like one.")
                self.is_guess |= field == "text"
            elif len(fitting) > 1 and field in required:
                self.doubts[field] = sorted(fitting, key=lambda column: (self.is_doubtful(column), -column.length))

    def is_doubtful(self, column: Column) -> bool:
        if column.share(is_verdict) > 0.9:
            return self.has_model_output()
        return is_called("doubtful", column.name)

    def has_model_output(self) -> bool:
        return self.has("model_output") or any(map(_is_models_score, self.columns))

    def check(self, required: Sequence[str]) -> None:
        text, rating, item = map(self.one, ("text", "rating", "item_id"))
        if text and text.filled and "text" not in self.fixed:
            self.look_for_more_text(text)
        if rating and "rating" not in self.fixed and "rating" in required and _is_items_mean(rating, item):
            raise UserError(
                f"{self.where}: {rating.key!r} is the same in all of an item's reviews, so it seems to be the "
                f"item's mean rating. Name the reviewers' own with --columns rating=NAME. {listing(self.columns)}"
            )
        if rating and "rating" not in self.fixed and is_called("label", rating.name):  # Stars go before a label.
            self.notes.append(f"If a model gave {rating.key!r}, and not the reviewers, leave it out: --columns rating=")
            graded = [c for c in self.free("rating") if c.can_only_be_ratings and not is_called("never", c.name)]
            if graded := [column for column in graded if not self.is_doubtful(column)]:
                self.doubts.setdefault("rating", [*graded, rating])
        missing = [field for field in required if not self.found.get(field) and field not in self.doubts]
        if "rating" in missing and self.options.purpose == "training" and self.is_plainly_unrated():
            missing.remove("rating")
        offers = {field: own[:1] for field, own in self.doubts.items()} | {own: self.offer(own) for own in missing}
        if "text" in self.doubts and all(column.name.endswith("?") for column in self.doubts["text"]):
            offers["text"] = self.doubts["text"]  # A survey's answers belong together.
        if self.parts and "text" not in self.doubts:
            self.doubts["text"] = offers["text"] = [*self.found["text"], *self.parts]
        if offers:
            raise doubt_error(self.where, self.columns, self.options.columns, self.doubts, offers)

    def is_plainly_unrated(self) -> bool:
        """A column that is likely to be a rating stops the run, and one that only might be is named."""
        if "rating" in self.options.columns:
            return True
        free = [column for column in self.free("rating") if column.filled and not column.is_numbering]
        likely = [
            c for c in free if rank("rating", c.name) is not None or 0 < max(map(abs, c.ratings), default=0) <= 10
        ]
        if likely or self.options.rating_scale or self.options.rating_words or "text" not in self.found:
            return False
        graded = [c for c in free if c.ratings or 1 < len(set(c.filled)) <= min(11, len(c.filled) / 2)]
        kept = [column for name in self.options.keep for column in self.find(name)]
        names = " or ".join(repr(column.key) for column in graded[:6] if not column.in_path and column not in kept)
        hint = f" If {names} is one, say so with --columns rating=NAME." * bool(names)
        self.notes.append(f"No column is taken for a rating, so the reviews are judged by tone alone.{hint}")
        return True

    def look_for_more_text(self, text: Column) -> None:
        """What is called the review may be only its headline, or one of its parts."""
        is_listed = rank("text", text.name) in range(LISTED)
        for column in self.free("text"):
            if column.is_prose and column.variety > 0.8 and not is_called("never", column.name):
                is_body = {rank("text", column.name), rank("title", column.name)} != {None} and 2 * text.length < min(
                    column.length, 16
                )
                if is_body or (is_called("part", column.name) and not is_listed and column.length > 8):
                    self.parts.append(column)

    def offer(self, field: str) -> list[Column]:
        """The column that the user most likely means, if any could do."""
        free = [column for column in self.free(field) if not (column.in_path or is_called("never", column.name))]
        if field == "text":
            free = [column for column in free if column.has_words and not column.has_names]
            return (sorted(free, key=lambda column: -column.length) or self.found.get("title", []))[:1]
        free = [
            c for c in free if c.has_ratings and max(c.ratings) <= 10 and not (c.is_numbering or self.is_doubtful(c))
        ]
        return sorted(free, key=lambda column: -len(set(column.ratings)))[:1]

    def layout(self, remembered: Layout | None, known: dict[str, Any]) -> Layout:
        self.drop_shared_ids()
        if self.one("item_name") and "item_id" not in self.found:
            self.found["item_id"] = self.found.pop("item_name")
        rating, old = self.one("rating") or Column("", ""), remembered or Layout()
        tops = Counter(filter(None, map(stated_top, rating.values)))
        scale = self.options.rating_scale
        date = self.one("date")
        return Layout(
            names=[column.key for column in self.columns],
            columns={field: [column.key for column in self.found[field]] for field in FIELDS if self.one(field)},
            kept={name: next((column.key for column in self.find(name)), None) for name in self.options.keep},
            settled=[field for field in FIELDS if field in self.fixed or self.found.get(field) == []],
            rating_words=dict(self.options.rating_words or old.rating_words or word_set(rating.values)),
            out_of=max(sorted(tops), key=tops.__getitem__, default=old.out_of),
            zero_is_unrated=known.get("zero_is_unrated", old.zero_is_unrated) and not (scale and scale.values[0] <= 0),
            has_verdicts=is_called("verdict", rating.name) or rating.share(is_for_or_against) > 0.5,
            date_order=known.get("date_order"),
            is_guess=self.is_guess,
            is_date_guessed=bool(date and "date" not in self.options.columns and rank("date", date.name) not in (0, 1)),
            notes=[f"The layout is that of {known['name']}.", *self.notes] if known else self.notes,
        )

    def drop_shared_ids(self) -> None:
        """A `review_id` that so many different reviews share that the run would fail is some other thing's id."""
        ids, text = self.one("review_id"), self.one("text")
        if ids and text and "review_id" not in self.options.columns and self.options.purpose == "training":
            pairs = {pair for pair in zip(ids.cells, text.cells, strict=True) if pair[0]}
            if len(pairs) - len(dict(pairs)) > self.options.max_rejects * len(ids.cells):
                self.found["review_id"] = []
                self.notes.append(f"{ids.key!r} is not taken for the review_id: different reviews share its values.")


def _is_items_mean(rating: Column, item: Column | None) -> bool:
    is_constant = len(rating.filled) > 5 and len(set(rating.filled)) == 1
    goes_with_item = item is not None and item.variety < 0.3 and item.determines(rating)
    if rating.has_means:
        return is_constant or goes_with_item
    return goes_with_item and not is_constant and is_called("items_rating", rating.name)


def _is_models_score(column: Column) -> bool:
    is_named = is_called("label", column.name) or rank("rating", column.name) is not None
    return is_named and not column.has_ratings and 0 < max(map(abs, column.ratings), default=0) <= 1
