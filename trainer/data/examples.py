"""Reviews as a network reads them, in memory or spilled to disk."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import Float32Array, Int64Array
from trainer.data.text import Text


@dataclass(frozen=True)
class Examples:
    text: Text
    aspects: NDArray[np.int32]  # [sentences]; bit i is aspect i
    users: Int64Array  # [reviews]; 0 is unknown
    items: Int64Array  # [reviews]; 0 is unknown
    features: Float32Array  # [reviews, features]

    def take(self, rows: Int64Array) -> "Examples":
        aspects = self.aspects[self.text.sentences_of(rows)]
        return Examples(self.text.take(rows), aspects, self.users[rows], self.items[rows], self.features[rows])


class DiskExamples:
    """A split in temporary files, from which any reviews can be taken.

    Shards follow the input, which may be sorted by rating or by item, and a shuffle buffer would not undo
    that. This allows a full shuffle with a few numbers a review in memory, and reads a remote shard only once.
    """

    def __init__(self, shards: Iterable[Examples]) -> None:
        self._tokens, self._sentences, self._features = _RaggedFile(), _RaggedFile(), _RaggedFile()
        # [reviews, 4], by shard: each review's length, longest sentence, user and item. These stay in memory.
        columns = [np.zeros((0, 4), np.int64)]
        for shard in shards:
            text = shard.text
            self._tokens.append(text.tokens, text.review_lengths)
            # Each sentence is a row of two numbers: its length, and its aspects' bits.
            self._sentences.append(np.stack([text.sentence_lengths, shard.aspects], axis=1), text.sentence_counts)
            self._features.append(shard.features, np.ones(len(shard.features), np.int64))
            columns.append(np.stack([text.review_lengths, text.longest_sentences, shard.users, shard.items], axis=1))
        self.lengths, self.longest_sentences, self._users, self._items = np.concatenate(columns).T

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: Int64Array) -> Examples:
        """Read the reviews with these row numbers back from disk."""
        tokens, _ = self._tokens.read(rows)
        features, _ = self._features.read(rows)
        sentences, sentence_counts = self._sentences.read(rows)
        sentence_lengths, aspects = sentences.T
        text = Text(tokens, sentence_lengths.copy(), sentence_counts)
        return Examples(text, aspects.astype(np.int32), self._users[rows], self._items[rows], features)

    def close(self) -> None:
        for part in (self._tokens, self._sentences, self._features):
            part.file.close()


class _RaggedFile:
    """An array in a temporary file, with a run of rows for each review.

    It is read and not mapped, so it adds nothing to resident memory.
    """

    def __init__(self) -> None:
        self.file: IO[bytes] = tempfile.TemporaryFile(prefix="palate-")  # noqa: SIM115
        self._starts = np.zeros(1, np.int64)  # [reviews + 1]: each one's first row, and then the end.
        self._empty: NDArray[Any] = np.zeros(0)  # No rows, but the type and the shape of those in the file.

    def append(self, values: NDArray[Any], lengths: Int64Array) -> None:
        """Add more reviews. Each takes as many rows of `values` as its entry of `lengths` says."""
        self.file.write(values.tobytes())
        self._starts = np.concatenate([self._starts, self._starts[-1] + np.cumsum(lengths)])
        self._empty = values[:0].copy()

    def read(self, reviews: Int64Array) -> tuple[NDArray[Any], Int64Array]:
        """Return the rows of the reviews with these numbers, end to end, and how many rows each has."""
        starts = self._starts[reviews]
        lengths = self._starts[reviews + 1] - starts
        row_shape = self._empty.shape[1:]
        row_bytes = self._empty.itemsize * int(np.prod(row_shape))
        data = bytearray()
        for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
            self.file.seek(start * row_bytes)
            data += self.file.read(length * row_bytes)
        return np.frombuffer(data, self._empty.dtype).reshape(lengths.sum(), *row_shape), lengths
