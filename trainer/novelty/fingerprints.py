"""Reviews without their text: enough to compare later reviews with them, and small enough for a MODEL to keep.

A complaint is a clause that states a problem. Its fingerprint is one vector of bytes: its sentence embedding, followed
by a sketch of its words, which is their TF-IDF vector hashed down to SKETCH_WIDTH columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from schemas.arrays import BoolArray, Float32Array, Int64Array
from schemas.ragged import lengths_and_values, nest, offsets_of, owners_of
from trainer.opinions.arrays import unit_length
from trainer.opinions.ngrams import Hashed, Vocabulary
from trainer.opinions.sample import author_numbers

# Tuned on the faults that benchmarks/planted_faults.toml marks for it.
SKETCH_WIDTH = 256
WORD_SHARE = 0.4  # Of the cosine between two complaints. The rest is their meanings'.
SHRINKAGE = 0.1  # In mean variances: what is added to each before whitening, however many the complaints.

_LARGEST = np.iinfo(np.int8).max


def fingerprint(texts: Sequence[str], vectors: Float32Array, vocabulary: Vocabulary) -> NDArray[np.int8]:
    """Return the fingerprint of each clause, [clauses, width], from its text and its embedding in `vectors`."""
    return np.hstack([_quantised(vectors), _quantised(_word_sketch(texts, vocabulary))])


def _quantised(rows: Float32Array) -> NDArray[np.int8]:
    """Scale each row to fill the range of int8, and round it. The scale is not kept, as only cosines are taken."""
    scales = _LARGEST / np.abs(rows).max(axis=1, keepdims=True, initial=1e-6)
    rounded: NDArray[np.int8] = np.round(rows * scales).astype(np.int8)
    return rounded


def _whitened(vectors: Float32Array, is_earlier: BoolArray) -> Float32Array:
    """Return the vectors, [complaints, width], centred, whitened and scaled to about unit length.

    The whitening is fitted on the rows that `is_earlier` marks. It shrinks the directions in which the earlier
    complaints vary, so that a complaint on a new subject stands apart.
    """
    centred = vectors - vectors.mean(axis=0)
    earlier = centred[is_earlier]
    variances, axes = np.linalg.eigh((earlier.T @ earlier).astype(np.float64))
    count, width = max(len(earlier), 1), vectors.shape[1]
    # Few complaints say little of the variances, so a floor evens those out. The fewer, the higher it is.
    variances = variances.clip(0) + max(variances.mean(), 1e-6) * (SHRINKAGE + width / count)
    whitened = centred @ (axes / np.sqrt(variances)).astype(np.float32)
    # An earlier complaint helped to shrink its own direction, so it would seem less like the others than a recent one.
    # Correcting by its leverage gives it the cosines that it would have if it had been left out of the fit.
    leverages = np.where(is_earlier, (whitened**2).sum(axis=1), 0)[:, None]
    corrected: Float32Array = unit_length(whitened) / np.sqrt(1 - leverages)
    return corrected


def _word_sketch(texts: Sequence[str], vocabulary: Vocabulary) -> Float32Array:
    """Return each text's TF-IDF vector, folded into SKETCH_WIDTH columns by signed feature hashing, at unit length.

    A word that the vocabulary lacks gets the highest IDF, as it may be the very word that names a new problem.
    """
    hashed = Hashed.of(texts)
    hashes = np.unique(hashed.word_features.indices).astype(np.int32)
    idf = np.full(len(hashes), vocabulary.idf.max(initial=1), np.float32)
    _, known, in_vocabulary = np.intersect1d(hashes, vocabulary.hashes, return_indices=True)
    idf[known] = vocabulary.idf[in_vocabulary]

    # A hash's remainder picks its column, and its next bit picks a sign, so that collisions cancel on average.
    signs = np.where(hashes // SKETCH_WIDTH % 2, 1, -1).astype(np.float32)
    folding = sparse.csr_array((signs, (np.arange(len(hashes)), hashes % SKETCH_WIDTH)), (len(hashes), SKETCH_WIDTH))
    return unit_length((Vocabulary(hashes, idf).weigh(hashed).matrix() @ folding).toarray())


@dataclass(frozen=True)
class Fingerprints:
    """Some reviews, and the fingerprints of their complaints.

    A review with no complaint is here too, as a problem's share is taken of all reviews.
    """

    user_ids: pa.ChunkedArray  # [reviews], as are the next two
    languages: NDArray[np.str_]
    lengths: Int64Array  # In characters.
    problems: BoolArray  # [reviews, problems]: whether the model's classifier finds each problem in it
    owners: Int64Array  # [complaints]: the review of each, ascending
    points: NDArray[np.int8]  # [complaints, width]: their fingerprints

    def __len__(self) -> int:
        return len(self.lengths)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            pa.chunked_array([*self.user_ids.chunks, *other.user_ids.chunks], pa.string()),
            np.append(self.languages, other.languages),
            np.append(self.lengths, other.lengths),
            np.vstack([self.problems, other.problems]),
            np.append(self.owners, other.owners + len(self)),
            np.vstack([self.points, other.points]),
        )

    @property
    def authors(self) -> Int64Array:
        return author_numbers(self.user_ids)

    @property
    def complaint_counts(self) -> Int64Array:
        return np.bincount(self.owners, minlength=len(self))

    def points_to_compare(self, is_earlier: BoolArray) -> Float32Array:
        """Return a vector of about unit length for each complaint, [complaints, width].

        The dot product of two is a weighted mean of their embeddings' cosine and their words' cosine, which is why each
        half is scaled by the root of its weight. `is_earlier`, [reviews], marks those that the whitening is fitted on.
        """
        meanings = _whitened(unit_length(self.points[:, :-SKETCH_WIDTH].astype(np.float32)), is_earlier[self.owners])
        words = unit_length(self.points[:, -SKETCH_WIDTH:].astype(np.float32))
        return np.hstack([(1 - WORD_SHARE) ** 0.5 * meanings, WORD_SHARE**0.5 * words])

    def table(self) -> pa.Table:
        """Return the stored form, a row for each review. It names the author, so that an erasure can find the row."""
        points = pa.FixedSizeListArray.from_arrays(self.points.ravel(), self.points.shape[1])
        return pa.table(
            {
                "user_id": self.user_ids,
                "language": pa.array(self.languages.tolist(), pa.string()),
                "length": self.lengths,
                "problems": nest(offsets_of(self.problems.sum(axis=1)), pa.array(self.problems.nonzero()[1])),
                "complaints": nest(offsets_of(self.complaint_counts), points),
            }
        )

    @classmethod
    def of_table(cls, table: pa.Table, problem_count: int) -> Self:
        """Read back what `table` wrote. There, a review has a list of problem numbers and a list of fingerprints."""
        problem_counts, numbers = lengths_and_values(table["problems"])
        problems = np.zeros((len(table), problem_count), np.bool_)
        problems[owners_of(problem_counts), numbers.to_numpy()] = True
        complaint_counts, points = lengths_and_values(table["complaints"])
        return cls(
            user_ids=table["user_id"],
            languages=np.array(table["language"].to_pylist(), np.str_),
            lengths=table["length"].to_numpy(),
            problems=problems,
            owners=owners_of(complaint_counts),
            points=pc.list_flatten(points).to_numpy().reshape(len(points), points.type.list_size),
        )
