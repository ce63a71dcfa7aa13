"""The history: rated reviews without their text, looked up by author or by item.

A review is never shown itself or its copies, since their rating is the one that is sought.

The rows lie in up to three tables, called layers. Stored rows are training's. Saved rows were written to the model's
folder later, and added rows last for one job or call. A note is a column that a model adds, such as its scores of the
text, or the cross-validation fold. A leniency is how generously a row's author rated their other reviews. A side is the
id to look up by, and a window is the range of an author's or item's rows that is read for one review.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from schemas import tables
from schemas.arrays import Float32Array, Int64Array
from schemas.dataset import Dataset
from schemas.scale import RatingScale
from trainer.history.index import Layer, within
from trainer.history.keys import NO_KEY, TEXT_KEY, UNDATED, Keys, hashes, is_distinctive, places, text_keys
from trainer.history.leniency import average_level, leniencies_of
from trainer.history.repeats import repeats

Side = Literal["user_id", "item_id"]
RowNumbers = Int64Array

COLUMNS = ["review_id", "user_id", "item_id", "rating", "date", "twin_key"]
SCHEMA = pa.schema([tables.REVIEWS.field(name) for name in COLUMNS])
NO_ROW = -1

_ROWS_AT_ONCE = 200_000
_ENOUGH_FOR_AN_AVERAGE = 100
_ROWS_ASKED_FOR_AUTHOR = 8  # Of those with an anonymous review's words or id, the latest.
_SPARE_ROWS, _WIDENING = 8, 8  # A window has room for so many copies of a review, and then for so many times more.


class _Windows(NamedTuple):
    """Some reviews' rows of the history, end to end. Each review's are in order of date."""

    review_numbers: Int64Array  # [rows]: the review that each is for
    rows: Int64Array  # [rows]
    dates: Int64Array  # [rows]
    copy_counts: Int64Array  # [reviews]: how many copies of each were left out


class History:
    """Rows are numbered: first the stored ones, in the order given, then any that were saved or added later."""

    def __init__(self, table: pa.Table, *, by_time: bool = False, scale: RatingScale | None = None) -> None:
        """`table` has COLUMNS, and any notes of a model's. `by_time` hides rows dated after a review.

        With a `scale`, added rows get a leniency, if their notes give their fold.
        """
        self.by_time, self._scale = by_time, scale
        self._layers = [Layer(table, first_row=0)]  # Then one for all saved rows, and one for all added rows.
        self._base: Self | None = None  # This history without its added rows, if it has any.

    @classmethod
    def of_train(cls, dataset: Dataset) -> Self:
        """Return the history of a dataset's train split. Row i is row i of `dataset.reviews("train")`."""
        shards = dataset.scan(dataset.shards("train"), [*COLUMNS, "text"], "reading train's ratings")
        table = pa.concat_tables([without_text(tables.REVIEWS.empty_table()), *map(without_text, shards)])
        return cls(table, by_time=dataset.split_by_time, scale=dataset.scale)

    @property
    def stored(self) -> pa.Table:
        return self._layers[0].table

    @property
    def stored_layer(self) -> Layer:
        return self._layers[0]

    def __len__(self) -> int:
        return sum(layer.table.num_rows for layer in self._layers)

    def with_notes(self, notes: Mapping[str, NDArray[Any]]) -> Self:
        """Return a history of the stored rows, with a model's notes as further columns."""
        noted = type(self)(append_notes(self.stored, notes), by_time=self.by_time, scale=self._scale)
        if notes:  # Whoever wrote them has looked rows up, so the keys are known.
            noted.stored_layer.keys = self.stored_layer.keys
        return noted

    def with_saved(self, table: pa.Table) -> Self:
        """Return a history of the stored rows and these saved ones, which `unseen` once gave."""
        return self._of_layers([self.stored_layer, Layer(table, first_row=self.stored.num_rows)])

    def adding(self, table: pa.Table) -> Self:
        """Return a history that also holds those of these rows that are new to it. This one stays as it is."""
        table, keys = self._unseen(table)
        if table.num_rows == 0:
            return self
        base = self if self._base is None else self._base
        # The stored and saved layers are shared, with their indexes. Rows that were added before join the new layer.
        earlier = self._layers[len(base._layers) :]
        added = Layer(pa.concat_tables([*(layer.table for layer in earlier), table]).combine_chunks(), len(base))
        added.keys = Keys.joined([*(layer.keys for layer in earlier), keys])
        extended = self._of_layers([*base._layers, added])
        extended._base = base
        return extended

    def unseen(self, table: pa.Table) -> pa.Table:
        """The rows that `adding` would add. Only the history of their authors and items is indexed for this."""
        users = table["user_id"].drop_null()
        items = table["item_id"].filter(table["user_id"].is_null()).drop_null()  # Anonymous rows are found by item.
        near = pc.field("user_id").isin(users.unique()) | pc.field("item_id").isin(items.unique())
        relevant_history = self._of_layers([Layer(layer.table.filter(near), first_row=0) for layer in self._layers])
        new_rows, _ = relevant_history._unseen(table)
        return new_rows

    def nearest(
        self, side: Side, reviews: Keys, limit: int, *, about_date: bool = False, folds: Int64Array | None = None
    ) -> NDArray[np.int32]:
        """Return up to `limit` rows of each review's author or item: [reviews, longest], padded with NO_ROW.

        They are the latest, or with `about_date` those around the review's date, and come oldest first. With `folds`,
        only rows of each review's fold count.
        """
        keys = getattr(reviews, side) if folds is None else within(getattr(reviews, side), folds)
        found, longest = np.full((len(keys), limit), NO_ROW, np.int32), 0
        # An item may have a million rows, so only a window is read: `limit` rows, and some spare ones to make up for
        # the review's copies. A review that has more copies than that is looked up again, with a wider window.
        pending, spare_rows = np.flatnonzero(keys != NO_KEY), _SPARE_ROWS
        while len(pending):
            step, to_widen = max(_ROWS_AT_ONCE // (limit + spare_rows), 1), []
            for start in range(0, len(pending), step):
                part = pending[start : start + step]
                part_reviews = reviews if len(part) == len(keys) else reviews.take(part)
                windows = self._windows(
                    side, keys[part], part_reviews, limit + spare_rows, about_date, by_fold=folds is not None
                )
                to_widen.append(part[windows.copy_counts > spare_rows])
                review_numbers, columns, rows = _closest(windows, limit, part_reviews.date if about_date else None)
                found[part[review_numbers], columns] = rows
                longest = max(longest, int(columns.max(initial=-1)) + 1)
            pending, spare_rows = np.concatenate(to_widen), spare_rows * _WIDENING
        return found if longest == limit else found[:, :longest].copy()

    def all_of(self, side: Side, names: Int64Array) -> tuple[RowNumbers, Keys]:
        """Return the row numbers and keys of all rows of these authors or items, by their hashes. Nothing is hidden."""
        rows, keys = [], []
        for layer in self._layers:
            groups = layer.groups(side)
            starts, ends = groups.spans(np.unique(names))
            _, found = groups.rows(starts, ends)
            rows.append(found + layer.first_row)
            keys.append(layer.keys.take(found))
        return np.concatenate(rows), Keys.joined(keys)

    def authors(self, reviews: Keys) -> Int64Array:
        """Return the hash of each review's author.

        A review that names none gets the author of a row with the same distinctive words, or else with the same id.
        """
        authors = reviews.user_id.copy()
        if authors.all():  # Every review names its author: NO_KEY is 0.
            return authors
        words = np.where(is_distinctive(reviews.text_key), reviews.text_key, NO_KEY)
        for name, keys in ((TEXT_KEY, words), ("review_id", reviews.review_id)):
            for layer in self._layers:  # Only the reviews that still have no author are looked up.
                groups = layer.groups(name)
                starts, ends = groups.spans(np.where(authors == NO_KEY, keys, NO_KEY), most=_ROWS_ASKED_FOR_AUTHOR)
                review_numbers, rows = groups.rows(starts, ends)
                # Any author's hash is above NO_KEY. Of several, the highest wins.
                np.maximum.at(authors, review_numbers, layer.keys.user_id[rows])
        return authors

    def take(self, name: str, rows: RowNumbers) -> NDArray[Any]:
        """Return a column at these rows: [rows], or [rows, width] for a column of lists. Dates are milliseconds.

        A row whose layer lacks the column gets zeros. Leniencies are brought up to date with the later layers.
        """
        layers = [layer for layer in self._layers if name in layer.names]
        if len(self._layers) == 1 and layers:  # The usual case, the quick way.
            return layers[0].column(name)[rows]
        template = layers[0].column(name) if layers else np.zeros(0, np.float32)
        values = np.zeros((len(rows), *template.shape[1:]), template.dtype)
        for layer in layers:
            inside = (rows >= layer.first_row) & (rows < layer.first_row + layer.table.num_rows)
            values[inside] = layer.column(name)[rows[inside] - layer.first_row]
        if name == "leniency":  # Later rows change the leniency of their authors' earlier ones.
            for changed, leniencies in self._new_leniencies:
                at, found = places(changed, rows)
                values[found] = leniencies[at[found]]
        return values

    def stored_counts(self, side: Side, reviews: pa.Table) -> RowNumbers:
        """How many stored rows each review's author or item has, itself included."""
        starts, ends = self._layers[0].groups(side).spans(hashes(reviews[side]))
        return ends - starts

    def _windows(
        self, side: Side, keys: Int64Array, reviews: Keys, reach: int, about_date: bool, by_fold: bool
    ) -> _Windows:
        """Return the rows of each review's author or item that are worth choosing from, less the review's copies.

        `keys` are the reviews' hashes on that `side`. A window has the latest `reach` rows of each layer, or with
        `about_date` as many on either side of the review's date. `by_time` hides the rows that are dated after it.
        """
        parts, copy_counts = [], np.zeros(len(keys), np.int64)
        for layer in self._layers:
            if layer.table.num_rows == 0:
                continue
            groups = layer.groups(side, by_fold=by_fold)
            starts, ends = groups.spans(keys)
            if self.by_time:  # A millisecond later, so that rows of the very same date stay.
                ends = groups.places_of_dates(starts, ends, _or_latest(reviews.date) + 1)
            if (longest := (ends - starts).max()) == 0:
                continue
            if longest > reach:
                middles = groups.places_of_dates(starts, ends, _or_latest(reviews.date)) if about_date else ends
                starts, ends = np.maximum(starts, middles - reach), np.minimum(ends, middles + reach)
            review_numbers, rows = groups.rows(starts, ends)
            if (copies := layer.keys.are_copies(rows, reviews, review_numbers)).any():
                copy_counts += np.bincount(review_numbers[copies], minlength=len(keys))
                review_numbers, rows = review_numbers[~copies], rows[~copies]
            parts.append((review_numbers, rows + layer.first_row, layer.keys.date[rows]))
        if not parts:
            return _Windows(review_numbers=keys[:0], rows=keys[:0], dates=keys[:0], copy_counts=copy_counts)
        review_numbers, rows, dates = parts[0]
        if len(parts) > 1:  # Merge the layers' rows, by review and then by date.
            review_numbers, rows, dates = map(np.concatenate, zip(*parts, strict=True))
            order = np.lexsort((self.take("twin_key", rows), dates, review_numbers))
            review_numbers, rows, dates = review_numbers[order], rows[order], dates[order]
        return _Windows(review_numbers, rows, dates, copy_counts)

    def _of_layers(self, layers: list[Layer]) -> Self:
        history = type(self)(self.stored, by_time=self.by_time, scale=self._scale)
        history._layers = layers
        return history

    def _unseen(self, table: pa.Table) -> tuple[pa.Table, Keys]:
        """Return those of the rows that neither the history nor an earlier one of them repeats, and their keys."""
        table = table.sort_by([(name, "ascending") for name in ("date", "twin_key", "review_id", "rating")])
        keys = Keys.of(table)
        _, by_authors = self.all_of("user_id", keys.user_id)
        _, of_items = self.all_of("item_id", keys.item_id[keys.user_id == NO_KEY])
        # The history's rows go first, so that a new row which is among them counts as a repeat.
        known_count = len(by_authors.date) + len(of_items.date)
        is_new = ~repeats(Keys.joined([by_authors, of_items, keys]))[known_count:]
        return table.filter(is_new), keys.take(np.flatnonzero(is_new))

    @cached_property
    def _new_leniencies(self) -> list[tuple[RowNumbers, Float32Array]]:
        """The leniencies that saved and added rows change, as training would have given them.

        Each later layer has an entry: all the rows of its authors, ascending, and their leniencies.
        """
        last, scale = self._layers[-1], self._scale
        if len(self._layers) == 1 or scale is None or "fold" not in last.names:
            return []
        rows, keys = self.all_of("user_id", last.keys.user_id)
        classes, folds = scale.classes(self.take("rating", rows)), self.take("fold", rows)
        # The average is training's, which no added rating can move. Only a deleted history leaves it to those added.
        # If they are too few, it is the middle of the scale, which is level 0.
        first = next(layer for layer in self._layers if layer.table.num_rows)
        is_enough = first is self.stored_layer or first.table.num_rows >= _ENOUGH_FOR_AN_AVERAGE
        average = average_level(first, scale) if is_enough else 0
        order = np.argsort(rows)
        leniencies = leniencies_of(keys, classes, folds, len(scale), average, by_time=self.by_time)
        changed = rows[order], leniencies[order]
        of_saved_layer = [] if self._base is None else self._base._new_leniencies
        return [*of_saved_layer, changed]


def without_text(reviews: pa.Table) -> pa.Table:
    """REVIEWS rows as a history keeps them."""
    return append_notes(reviews.select(COLUMNS).cast(SCHEMA), {TEXT_KEY: text_keys(reviews)})


def append_notes(table: pa.Table, notes: Mapping[str, NDArray[Any]]) -> pa.Table:
    """Add each note, [rows] or [rows, width], as a column."""
    for name, values in notes.items():
        if values.ndim == 2:
            column = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        else:
            column = pa.array(values)
        table = table.append_column(name, column)
    return table


def _closest(windows: _Windows, limit: int, dates: Int64Array | None) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Keep `limit` rows for each review: those around its date, or else the latest.

    Return each kept row's review, its place among that review's rows, and its number.
    """
    review_numbers, review_count = windows.review_numbers, len(windows.copy_counts)
    counts = np.bincount(review_numbers, minlength=review_count)
    first_rows = counts.cumsum() - counts
    columns = np.arange(len(review_numbers)) - first_rows[review_numbers]
    if counts.max() <= limit:
        return review_numbers, columns, windows.rows
    skipped = counts - limit  # [reviews]: how many of each one's oldest rows are left out
    if dates is not None:  # Skip fewer, so that half of the kept rows are from before the review.
        earlier = np.bincount(review_numbers[windows.dates < _or_latest(dates)[review_numbers]], minlength=review_count)
        skipped = np.minimum(skipped, earlier - limit // 2)
    columns -= np.maximum(skipped, 0)[review_numbers]
    is_kept = (columns >= 0) & (columns < limit)
    return review_numbers[is_kept], columns[is_kept], windows.rows[is_kept]


def _or_latest(dates: Int64Array) -> Int64Array:
    """Return the dates, with the latest possible one for an undated review, which may see every row."""
    return np.where(dates == UNDATED, np.iinfo(np.int64).max - 1, dates)
