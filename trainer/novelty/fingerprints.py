"""Reviews without their text: enough to compare later reviews with them, and small enough for a MODEL to keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from schemas.ragged import lengths_and_values, nest, offsets_of, owners_of
from trainer.opinions.arrays import Floats, Integers, Mask, unit_length
from trainer.opinions.ngrams import Hashed, Vocabulary
from trainer.opinions.sample import author_numbers
from trainer.opinions.space import Space

# Tuned on the faults that benchmarks/planted_faults.toml marks for it.
SKETCH_WIDTH = 512
WORD_SHARE = 0.5  # Of the cosine between two fingerprints. The rest is their meanings'.
_LARGEST = 127


def fingerprint(texts: Sequence[str], vectors: Floats, space: Space) -> NDArray[np.int8]:
    """[clauses, width]: what each means, beside a sketch of its words. Only a row's direction counts."""
    meanings, words = space.meanings(vectors), _word_sketch(texts, space.vocabulary)
    joined = np.hstack([np.sqrt(1 - WORD_SHARE) * meanings, np.sqrt(WORD_SHARE) * words])
    scales = _LARGEST / np.abs(joined).max(axis=1, keepdims=True, initial=1e-6)
    rounded: NDArray[np.int8] = np.round(joined * scales).astype(np.int8)
    return rounded


def _word_sketch(texts: Sequence[str], vocabulary: Vocabulary) -> Floats:
    """TF-IDF, folded by feature hashing. A word that the model never met counts as its rarest: it may be the news."""
    hashed = Hashed.of(texts)
    hashes = np.union1d(hashed.word_features.indices, hashed.pairs.indices).astype(np.int32)
    idf = np.full(len(hashes), vocabulary.idf.max(initial=1), np.float32)
    _, known, in_vocabulary = np.intersect1d(hashes, vocabulary.hashes, return_indices=True)
    idf[known] = vocabulary.idf[in_vocabulary]

    signs = np.where(hashes // SKETCH_WIDTH % 2, 1, -1).astype(np.float32)
    folding = sparse.csr_array((signs, (np.arange(len(hashes)), hashes % SKETCH_WIDTH)), (len(hashes), SKETCH_WIDTH))
    return unit_length((Vocabulary(hashes, idf).weigh(hashed).matrix() @ folding).toarray())


@dataclass(frozen=True)
class Fingerprints:
    """Of some reviews' complaints. A review with none is here too, as shares are of all."""

    user_ids: pa.ChunkedArray  # [reviews], as are the next three
    languages: NDArray[np.str_]
    lengths: Integers  # In characters.
    problems: Mask  # [reviews, the classifier's problems]
    owners: Integers  # [complaints]: the review of each, ascending
    points: NDArray[np.int8]  # [complaints, width]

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
    def authors(self) -> Integers:
        return author_numbers(self.user_ids)

    @property
    def complaint_counts(self) -> Integers:
        return np.bincount(self.owners, minlength=len(self))

    def table(self) -> pa.Table:
        """A row a review. It names the author, so that an erasure takes the row out."""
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
        problem_counts, numbers = lengths_and_values(table["problems"])
        problems = np.zeros((len(table), problem_count), np.bool_)
        problems[owners_of(problem_counts), numbers.to_numpy()] = True
        complaint_counts, points = lengths_and_values(table["complaints"])
        return cls(
            table["user_id"],
            np.array(table["language"].to_pylist(), np.str_),
            table["length"].to_numpy(),
            problems,
            owners_of(complaint_counts),
            pc.list_flatten(points).to_numpy().reshape(len(points), points.type.list_size),
        )
