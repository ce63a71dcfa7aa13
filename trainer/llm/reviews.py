"""The reviews that a language model reads: a random sample, which stays one as the input grows."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from schemas.dataset import Dataset
from trainer.llm.prompts import TEXT_TOKENS, clause_tokens
from trainer.tone.clauses import COLUMNS, Clauses

_FURTHER_REVIEWS = 10_000  # The classifier's shares among so many are far surer than their correction.
_SEED = 0x5A3B1E  # Keeps this draw apart from the others that go by a hash.


@dataclass(frozen=True)
class Review:
    user_id: str | None  # For erasure. It is never sent.
    text_key: int  # A hash of its sentences, by which it is found in a shard before that is cut into clauses.
    clauses: tuple[str, ...]

    @property
    def key(self) -> int:
        """A hash of its clauses, which an answer's clause numbers refer to."""
        return clauses_key(self.clauses)

    @property
    def shown(self) -> tuple[str, ...]:
        """The clauses that the language model reads: all, or as many as fit a request."""
        tokens = np.cumsum([clause_tokens(clause) for clause in self.clauses])
        fitting = int(np.searchsorted(tokens, TEXT_TOKENS, side="right"))
        return self.clauses[: max(fitting, 1)]


@dataclass(frozen=True)
class Draw:
    """The reviews whose ids have the lowest hashes. A new review takes its place among them by its hash."""

    sample: list[Review]
    further: list[Review]  # The next in that order.
    read_before: list[Review]  # Those outside the sample that have an answer, each text once.
    population: int  # All reviews but the pasted copies.

    @classmethod
    def of(cls, dataset: Dataset, size: int, answered: Collection[int]) -> Self:
        """Draw a sample of `size` reviews and the further ones, in one pass over the shards.

        `answered` are the text keys of the reviews that have a stored answer.
        """
        population = 0
        lowest: list[pa.Table] = []  # One table of the reviews with the lowest hashes so far, once a shard is read.
        with_answer: dict[int, Review] = {}  # By text key.
        for name in dataset.names("reviews"):
            shard = dataset.read_table(name, [*COLUMNS, "review_id", "user_id", "copy_of"])
            shard = shard.filter(shard["copy_of"].is_null())  # Without pasted copies.
            population += len(shard)
            shard = shard.append_column("rank", pa.array(draw_ranks(shard["review_id"].to_pylist())))
            lowest = [_lowest_ranked(pa.concat_tables([*lowest, shard]), size + _FURTHER_REVIEWS)]
            if answered:
                with_answer |= {review.text_key: review for review in _reviews_with_keys(shard, answered, dataset)}

        drawn = _reviews(lowest[0], dataset) if lowest else []
        sample, further = drawn[:size], drawn[size:]
        outside_sample = sorted(with_answer.keys() - {review.text_key for review in sample})
        return cls(sample, further, [with_answer[key] for key in outside_sample], population)


def _lowest_ranked(reviews: pa.Table, count: int) -> pa.Table:
    ordered = reviews.sort_by([("rank", "ascending"), ("review_id", "ascending")])
    return ordered.take(np.arange(min(count, len(ordered))))


def _reviews_with_keys(shard: pa.Table, text_keys: Collection[int], dataset: Dataset) -> list[Review]:
    """Return the shard's first review with each of these text keys, where it has one."""
    keys, first_rows = np.unique(_text_keys(shard), return_index=True)
    rows = first_rows[np.isin(keys, np.array(list(text_keys), np.uint64))]
    return _reviews(shard.take(rows), dataset)


def draw_ranks(review_ids: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([xxhash.xxh3_64_intdigest(name.encode(), _SEED) for name in review_ids], np.uint64)


def clauses_key(clauses: Sequence[str]) -> int:
    return xxhash.xxh3_64_intdigest("\n".join(clauses).encode())


def clause_spans(clauses: Clauses) -> list[slice]:
    """Return each review's slice of the clauses. Every review has at least one clause."""
    starts = np.flatnonzero(np.diff(clauses.reviews, prepend=-1)).tolist()
    return [slice(start, end) for start, end in pairwise([*starts, len(clauses.reviews)])]


def _text_keys(table: pa.Table) -> NDArray[np.uint64]:
    texts = pc.binary_join(table["sentences"], "\n").to_pylist()
    return np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)


def _reviews(table: pa.Table, dataset: Dataset) -> list[Review]:
    """Cut the table's reviews into clauses, and return them as `Review`s."""
    if not len(table):
        return []
    clauses = Clauses.of(table, dataset.languages)
    texts = clauses.texts.to_pylist()
    user_ids, keys, spans = table["user_id"].to_pylist(), _text_keys(table).tolist(), clause_spans(clauses)
    return [Review(user_id, key, tuple(texts[span])) for user_id, key, span in zip(user_ids, keys, spans, strict=True)]
