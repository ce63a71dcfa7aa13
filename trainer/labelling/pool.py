"""The *pool*: the clauses of a dataset in which its problems are looked for."""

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
    is_whole: bool  # Whether it has all of the dataset's reviews.
    clauses: Clauses  # The pool's.

    @classmethod
    def draw(cls, dataset: Dataset) -> Self:
        """Draw the share of the reviews that should have about POOL_CLAUSES clauses, and cut them into clauses."""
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
        """The names of the reviewed items, and their ids, as an id is often a name."""
        return [
            name
            for column in ("item_id", "name_of_item")
            for name in self.reviews[column].unique().drop_null().to_pylist()
        ]

    def user_ids(self, rows: Int64Array) -> pa.ChunkedArray:
        """Return the author of each of these clauses of the pool."""
        return self.reviews["user_id"].take(self.pool.reviews[rows])


def quick_tone(fitted: Saved, embedder: Embedder) -> QuickTone:
    """Restore the tone that `fit_tone` gave, without any pretrained classifier, which is slow."""
    weights = fitted.files.get(TONE_FILE)
    model = ToneModel(fitted.config["languages"], WordWeights.restore(weights) if weights else None, embedder)
    return QuickTone(model, stored_leanings(fitted.config))


def text_keys(texts: Sequence[str]) -> NDArray[np.uint64]:
    """Return a hash of each text, by which a model looks a clause up without storing it."""
    return np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)


def _estimate_tokens(dataset: Dataset) -> float:
    """Estimate the tokens of all reviews. The vocabulary counts only the train split's, so that is scaled up."""
    in_train = dataset.rows("train") + dataset.rows("train", rated=False)
    in_all = sum(dataset.files[name].rows or 0 for name in dataset.names("reviews"))
    return float(max(dataset.vocabulary["count"].to_numpy().sum(), 1) * in_all / max(in_train, 1))
