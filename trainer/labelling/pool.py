"""The clauses of a dataset in which its problems are looked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from schemas.arrays import Int64Array
from schemas.dataset import Dataset
from schemas.digests import checksum
from trainer.data.drawing import drawn_reviews, in_draw_order
from trainer.folder.reading import TONE_FILE, Saved
from trainer.opinions.embedder import Embedder
from trainer.opinions.sample import POOL_CLAUSES, Pool, author_numbers
from trainer.tone.clauses import COLUMNS, Clauses
from trainer.tone.model import QuickTone, ToneModel
from trainer.tone.questions import stored_leanings
from trainer.tone.weights import WordWeights

_TOKENS_A_CLAUSE = 15  # As on hotel reviews.


@dataclass(frozen=True)
class DatasetPool:
    """Whole reviews, drawn by their hash from every split. A pasted text is there once."""

    pool: Pool
    reviews: pa.Table  # The rows that `pool.reviews` count.
    is_whole: bool
    clauses: Clauses  # The pool's.

    @classmethod
    def draw(cls, dataset: Dataset) -> Self:
        share = POOL_CLAUSES * _TOKENS_A_CLAUSE / _estimate_tokens(dataset)
        columns = [*COLUMNS, "review_id", "user_id", "item_id", "name_of_item", "sentence_parts"]
        reviews = in_draw_order(drawn_reviews(dataset, dataset.names("reviews"), columns, share))
        clauses = Clauses.of(reviews, dataset.languages)
        authors = author_numbers(reviews["user_id"])[clauses.reviews]
        pool = Pool(clauses.texts.to_pylist(), clauses.reviews, authors, clauses.languages)
        return cls(pool, reviews, share >= 1, clauses)

    @property
    def digest(self) -> str:
        return checksum("\n".join(self.pool.texts).encode() + self.pool.authors.tobytes())

    @property
    def item_names(self) -> list[str]:
        """An item's id is often its name."""
        return [
            name
            for column in ("item_id", "name_of_item")
            for name in self.reviews[column].unique().drop_null().to_pylist()
        ]

    def user_ids(self, rows: Int64Array) -> pa.ChunkedArray:
        """Of these clauses' authors."""
        return self.reviews["user_id"].take(self.pool.reviews[rows])


def quick_tone(fitted: Saved, embedder: Embedder) -> QuickTone:
    """From what `fit_tone` gave."""
    weights = fitted.files.get(TONE_FILE)
    model = ToneModel(fitted.config["languages"], WordWeights.restore(weights) if weights else None, embedder)
    return QuickTone(model, stored_leanings(fitted.config))


def text_keys(texts: Sequence[str]) -> NDArray[np.uint64]:
    return np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)


def _estimate_tokens(dataset: Dataset) -> float:
    """The vocabulary counts those of the train split."""
    in_train = dataset.rows("train") + dataset.rows("train", rated=False)
    in_all = sum(dataset.files[name].rows or 0 for name in dataset.names("reviews"))
    return float(max(dataset.vocabulary["count"].to_numpy().sum(), 1) * in_all / max(in_train, 1))
