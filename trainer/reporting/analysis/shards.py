"""Reading a dataset's reviews a part at a time, by their rows in the ledger.

A shard is one Parquet file of reviews, and goes by its name. The ledger is the table of all reviews without their text.
A review's row is its number there, and its place is its position in its shard.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from schemas import tables
from schemas.arrays import BoolArray, Int64Array
from schemas.dataset import Dataset
from schemas.progress import with_progress
from trainer.labelling.rows import review_numbers
from trainer.reporting.analysis.item_names import COLUMNS as NAME_COLUMNS
from trainer.reporting.analysis.item_names import item_names
from trainer.reporting.analysis.ledger import Ledger

COLUMNS = [name for name in tables.REVIEWS.names if name != "text"]
_REVIEWS_AT_ONCE = 2_000
_READING = "reading the reviews"
_MOST_GROUPS = 10_000  # A kept column with more values is free text or an id, and would fill the memory.


class Shards:
    """Rows are numbered through train, dev and test, in the dataset's order. Then come the reviews with no rating.

    Pasted copies are passed over, so whatever reads the reviews from here counts each text once.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.names = [
            name for rated in (True, False) for split in tables.SPLITS for name in dataset.shards(split, rated=rated)
        ]
        self._is_counted = {name: _are_no_copies(dataset, name) for name in with_progress(self.names, _READING)}
        # [shards + 1]: each one's first row, and last the number of rows.
        self._starts = np.cumsum([0, *(self._is_counted[name].sum() for name in self.names)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def ledger(self) -> Ledger:
        """Read the ledger: the shards' reviews without their text, and then the ratings that have none.

        A kept column is dropped as soon as it has shown too many values to group by.
        """
        columns, kept = ["user_id", "item_id", "rating", "date"], list(self.dataset.kept_columns)
        values_seen: dict[str, set[str | None]] = {column: set() for column in kept}
        parts = []
        for name in with_progress([*self.names, *self.dataset.names("ratings")], _READING):
            part = self.dataset.read_table(name, [*columns, *kept])
            if name in self._is_counted:
                part = part.filter(self._is_counted[name])
            parts.append(part)
            for column in kept:
                values_seen[column].update(part[column].unique().to_pylist())
            kept = [column for column in kept if len(values_seen[column]) <= _MOST_GROUPS]
        ledger = Ledger.of(pa.concat_tables(part.select([*columns, *kept]) for part in parts), self.dataset.scale)
        return replace(ledger, item_names=self._item_names()) if len(ledger.items) else ledger

    def _item_names(self) -> dict[str, str]:
        shards = [*self.names, *self.dataset.names("ratings")]
        return item_names(self.dataset.scan(shards, NAME_COLUMNS, _READING))

    def rows(self, split: str) -> Int64Array:
        """Return the rows of a split's rated reviews."""
        earlier_splits = tables.SPLITS[: tables.SPLITS.index(split)]
        first_shard = sum(len(self.dataset.shards(earlier)) for earlier in earlier_splits)
        end_shard = first_shard + len(self.dataset.shards(split))
        return np.arange(self._starts[first_shard], self._starts[end_shard])

    def first_row(self, name: str) -> int:
        return int(self._starts[self.names.index(name)])

    def count_in(self, name: str) -> int:
        return int(self._is_counted[name].sum())

    def without_copies(self, name: str, sentence_rows: pa.Table) -> pa.Table:
        """Given all the sentence rows of one shard, drop those of its pasted copies."""
        is_counted = self._is_counted[name]
        return sentence_rows if is_counted.all() else sentence_rows.filter(is_counted[review_numbers(sentence_rows)])

    def column(self, rows: Int64Array, name: str) -> pa.ChunkedArray:
        """Read one column at these ascending rows, all of which have a text."""
        chunks = [chunk for _, part in self.parts(rows, [name]) for chunk in part[name].chunks]
        return pa.chunked_array(chunks, tables.REVIEWS.field(name).type)

    def parts(self, rows: Int64Array, columns: Sequence[str] = COLUMNS) -> Iterator[tuple[Int64Array, pa.Table]]:
        """Read the reviews at these ascending rows, and yield them in batches, each after its rows.

        Rows that have no text are passed over.
        """
        for name, wanted, places in self.places(rows):
            shard = self.dataset.read_table(name, columns)
            for first in range(0, len(wanted), _REVIEWS_AT_ONCE):
                part = slice(first, first + _REVIEWS_AT_ONCE)
                yield wanted[part], shard.take(places[part]).combine_chunks()

    def places(self, rows: Int64Array) -> Iterator[tuple[str, Int64Array, Int64Array]]:
        """Yield, for each shard that has some of these ascending rows, its name, those rows, and their places in it."""
        rows_by_shard = np.split(rows, np.searchsorted(rows, self._starts[1:]))
        visited = [number for number in range(len(self.names)) if len(rows_by_shard[number])]
        for number in with_progress(visited, _READING):
            name, wanted = self.names[number], rows_by_shard[number]
            yield name, wanted, np.flatnonzero(self._is_counted[name])[wanted - self._starts[number]]


def _are_no_copies(dataset: Dataset, shard: str) -> BoolArray:
    """Return a mask of the shard's reviews that are not pasted copies."""
    if not dataset.manifest["copies"]["reviews"]:  # It spares a visit to every file.
        return np.ones(dataset.files[shard].rows or 0, np.bool_)
    are_no_copies: BoolArray = dataset.read_table(shard, ["copy_of"])["copy_of"].is_null().to_numpy()
    return are_no_copies
