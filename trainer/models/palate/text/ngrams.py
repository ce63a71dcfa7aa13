"""TF-IDF over hashed word n-grams, with a review's opening and close counted apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import Float32Array, Int64Array
from schemas.ragged import owners_of, positions_of
from trainer.data.text import Text
from trainer.data.tfidf import inverse_document_frequencies, tfidf

# Words, pairs, triples, pairs with a gap; then the words and pairs of the first sentence, the last, and the title.
# The weights were chosen by the out-of-fold log loss on the corpora of docs/results.md.
_KIND_WEIGHTS = np.array([1, 0.8, 0.6, 0.6, 0.5, 0.4, 0.5], np.float32)
_KIND_BITS = 3
_TITLE_TOKENS = 6  # Dumps often run a title into the text.
_MOST_BITS = 24
_LEAST_REVIEWS = 3
_MOST_COLUMNS = 500_000
_ODD = np.uint64(0x9E3779B97F4A7C15)  # The multiplier of Fibonacci hashing: 2**64 over the golden ratio.


@dataclass(frozen=True)
class SparseRows:
    starts: NDArray[np.int32]  # [rows + 1]
    columns: NDArray[np.int32]  # [entries]
    values: Float32Array  # [entries]


class Ngrams:
    def __init__(self, bits: int, buckets: NDArray[np.int32], idf: Float32Array) -> None:
        """`buckets` are the hash values that have a column, and `idf` is each column's weight."""
        self.bits, self.buckets, self.idf = bits, buckets, idf
        self._columns = np.full(1 << bits, -1, np.int32)
        self._columns[buckets] = np.arange(len(buckets))

    @classmethod
    def fit(cls, texts: Iterable[Text], tokens: int) -> Self:
        """Keep the commonest n-grams of a corpus of about so many tokens. No rating is read."""
        bits = min(tokens.bit_length() + 4, _MOST_BITS)  # Over 16 hash values for each token, so that few collide.
        counts, total = np.zeros(1 << bits, np.int32), 0
        for text in texts:
            reviews, buckets, _ = _hashed(text, bits)
            # Each bucket counts once in a review. Asked for counts, `unique` sorts, which is quicker.
            present, _ = np.unique(reviews << bits | buckets, return_counts=True)
            np.add.at(counts, _low_bits(present, bits), np.int32(1))
            total += len(text.sentence_counts)
        kept = np.flatnonzero(counts >= _LEAST_REVIEWS)
        if len(kept) == 0:  # The solver needs a column.
            kept = np.zeros(1, np.int64)
        kept = kept[np.argsort(-counts[kept], kind="stable")[:_MOST_COLUMNS]]
        return cls(bits, kept.astype(np.int32), inverse_document_frequencies(counts[kept], total))

    def __len__(self) -> int:
        return len(self.buckets)

    def rows(self, text: Text) -> SparseRows:
        """Return each review's TF-IDF row, of unit length. It is empty where the review has no known n-gram."""
        reviews, buckets, kinds = _hashed(text, self.bits)
        ngram_columns = self._columns[buckets]
        # One number holds the review, the column and the kind, so that one sort counts and orders them.
        keys = (reviews << self.bits | ngram_columns) << _KIND_BITS | kinds
        keys, counts = np.unique(keys[ngram_columns >= 0], return_counts=True)
        reviews = keys >> (self.bits + _KIND_BITS)
        columns = _low_bits(keys >> _KIND_BITS, self.bits)
        values = tfidf(counts, self.idf[columns] * _KIND_WEIGHTS[_low_bits(keys, _KIND_BITS)], reviews)
        starts = np.searchsorted(reviews, np.arange(len(text.sentence_counts) + 1))
        return SparseRows(starts.astype(np.int32), columns.astype(np.int32), values)


def _hashed(text: Text, bits: int) -> tuple[Int64Array, Int64Array, Int64Array]:
    """Return each n-gram's review, its hash value of so many `bits`, and its kind, an index into _KIND_WEIGHTS.

    No n-gram crosses the end of a sentence.
    """
    lengths = text.review_lengths
    review = owners_of(lengths)  # [tokens], as are the next three
    place = positions_of(lengths)
    sentence = owners_of(text.sentence_lengths)
    tokens = text.tokens.astype(np.uint64)
    pair_starts = np.flatnonzero(sentence[:-1] == sentence[1:])
    triple_starts = np.flatnonzero(sentence[:-2] == sentence[2:])

    words = _mix(tokens + _ODD)
    pairs = _mix(words[pair_starts] + tokens[pair_starts + 1])
    gapped = _mix(words[triple_starts] - tokens[triple_starts + 2])
    triples = _mix(gapped + tokens[triple_starts + 1])
    starts = [np.arange(len(tokens)), pair_starts, triple_starts, triple_starts]  # One entry for each kind.
    hashes = [words, pairs, triples, gapped]

    # Three more kinds repeat the words and pairs of the first sentence, of the last, and of the title.
    ends = np.cumsum(text.sentence_counts)[review]  # [tokens]: the number of the next review's first sentence
    in_first_sentence = sentence == ends - text.sentence_counts[review]
    in_last_sentence = sentence == ends - 1
    for word_is_in in (in_first_sentence, in_last_sentence, place < _TITLE_TOKENS):
        pair_is_in = word_is_in[pair_starts]
        starts.append(np.concatenate([np.flatnonzero(word_is_in), pair_starts[pair_is_in]]))
        hashes.append(np.concatenate([words[word_is_in], pairs[pair_is_in]]))

    kinds = np.repeat(np.arange(len(hashes)), [len(values) for values in hashes])
    # The kind is mixed in, so that each has its own buckets. The top bits of the product are the hash value.
    buckets = (np.concatenate(hashes) + kinds.view(np.uint64)) * _ODD >> np.uint64(64 - bits)
    return review[np.concatenate(starts)], buckets.view(np.int64), kinds


def _low_bits(values: Int64Array, bits: int) -> Int64Array:
    return values & ((1 << bits) - 1)


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scramble the bits, as a step of a hash."""
    values = values * _ODD
    return values ^ values >> np.uint64(29)
