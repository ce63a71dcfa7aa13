"""The clauses of a dataset in which its problems are looked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from schemas.arrays import Float32Array, Int64Array
from schemas.dataset import Dataset
from schemas.digests import checksum
from trainer.folder.reading import TONE_FILE, Saved
from trainer.opinions.embedder import Embedder
from trainer.opinions.sample import POOL_CLAUSES, Pool, author_numbers
from trainer.tone.clauses import COLUMNS, Clauses
from trainer.tone.model import ToneModel
from trainer.tone.questions import Asked, stored_leanings
from trainer.tone.weights import WordWeights

_TOKENS_A_CLAUSE = 15  # As on hotel reviews.
_DRAWS = 2**20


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
        parts = []
        for name in dataset.names("reviews"):
            shard = dataset.read_table(
                name, [*COLUMNS, "review_id", "user_id", "twin_key", "copy_of", "sentence_parts"]
            )
            is_drawn = (shard["twin_key"].to_numpy() >> 8) % _DRAWS < share * _DRAWS
            parts.append(shard.filter(is_drawn & shard["copy_of"].is_null().to_numpy()))
        reviews = pa.concat_tables(parts).sort_by([("twin_key", "ascending"), ("review_id", "ascending")])
        clauses = Clauses.of(reviews, dataset.languages)
        authors = author_numbers(reviews["user_id"])[clauses.reviews]
        pool = Pool(clauses.texts.to_pylist(), clauses.reviews, authors, clauses.languages)
        return cls(pool, reviews, share >= 1, clauses)

    @property
    def digest(self) -> str:
        return checksum("\n".join(self.pool.texts).encode() + self.pool.authors.tobytes())

    def user_ids(self, rows: Int64Array) -> pa.ChunkedArray:
        """Of these clauses' authors."""
        return self.reviews["user_id"].take(self.pool.reviews[rows])


def tones_of(reviews: pa.Table, clauses: Clauses, fitted: Saved, embedder: Embedder) -> Float32Array:
    """[clauses], by what `fit_tone` gave. A pretrained classifier is too slow to be asked."""
    weights = fitted.files.get(TONE_FILE)
    model = ToneModel(fitted.config["languages"], WordWeights.restore(weights) if weights else None, embedder)
    return model.of_answers(clauses, Asked.of(reviews, clauses.sentences), stored_leanings(fitted.config))


def text_keys(texts: Sequence[str]) -> NDArray[np.uint64]:
    return np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)


def _estimate_tokens(dataset: Dataset) -> float:
    """The vocabulary counts those of the train split."""
    in_train = dataset.rows("train") + dataset.rows("train", rated=False)
    in_all = sum(dataset.files[name].rows or 0 for name in dataset.names("reviews"))
    return float(max(dataset.vocabulary["count"].to_numpy().sum(), 1) * in_all / max(in_train, 1))
