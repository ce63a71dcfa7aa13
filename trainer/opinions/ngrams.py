"""Texts as TF-IDF vectors of words, their character n-grams, and pairs of words. No language needs to be known.

A feature is a hash, so a stored vocabulary quotes no review. The weighting is not that of `data/tfidf.py`: it is linear
in a text's words, so the matrix can stay in factors and a word's n-grams are found once for all its uses.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from schemas.arrays import Float32Array, Int64Array, IntArray
from schemas.ragged import owners_of
from schemas.tokens import normalise_all, tokenise

_HASH_BITS = 22
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_START_OF_TEXT = 1  # It stands for the hash of the word before the first.
_LONGEST_WORD = 24  # In characters. The rest has no n-grams.
_NGRAM_SIZES = (4, 5)
_WIDE_NGRAM_SIZES = (1, 2)  # Where one character is a syllable or a word.
_FIRST_WIDE_CHARACTER = 0x2E80
_WORD_WEIGHT, _PAIR_WEIGHT = 0.7, 0.5  # Beside 1 for all of a word's n-grams together.


@dataclass(frozen=True)
class Hashed:
    """The features of some texts, with a column for each hash value.

    The [texts, hashes] matrix is `words @ word_features + pairs`. So a word's features, which are itself and its
    character n-grams, are found once, however often it occurs.
    """

    words: sparse.csr_array  # [texts, distinct words]
    word_features: sparse.csr_array  # [distinct words, hashes]
    pairs: sparse.csr_array  # [texts, hashes]

    @classmethod
    def of(cls, texts: Sequence[str] | pa.StringArray) -> Self:
        spellings, word_ids, offsets = tokenise(pa.array(texts, pa.string()))
        return cls.of_words(normalise_all(spellings).to_pylist(), word_ids, offsets)

    @classmethod
    def of_words(cls, words: list[str], word_ids: IntArray, offsets: IntArray) -> Self:
        """Hash texts that are already tokenised.

        `words` are the distinct words, normalised. `word_ids` has each token's place among them, for all texts end to
        end. `offsets`, [texts + 1], says where each text's tokens start.
        """
        word_hashes = np.array([zlib.crc32(word.encode()) + 1 for word in words], np.uint64) * _MULTIPLIER
        counts = sparse.csr_array(
            (np.ones(len(word_ids), np.float32), word_ids, offsets), (len(offsets) - 1, len(words))
        )
        return cls(counts, _word_features(words, word_hashes), _pair_features(word_hashes[word_ids], offsets))


@dataclass(frozen=True)
class TfIdf:
    """A [texts, features] matrix, kept as `words @ word_features + pairs`. Products are several times faster so."""

    words: sparse.csr_array  # [texts, distinct words]
    word_features: sparse.csr_array  # [distinct words, features]
    pairs: sparse.csr_array  # [texts, features]

    def times(self, weights: Float32Array) -> Float32Array:
        """Return the matrix times `weights`: [features, width] gives [texts, width]. No row depends on another."""
        product: Float32Array = self.words @ (self.word_features @ weights) + self.pairs @ weights
        return product

    def transposed_times(self, values: Float32Array) -> Float32Array:
        """Return the transposed matrix times `values`: [texts, width] gives [features, width]."""
        product: Float32Array = self.word_features.T @ (self.words.T @ values) + self.pairs.T @ values
        return product

    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array(self.words @ self.word_features + self.pairs)

    def take(self, rows: NDArray[np.integer | np.bool_]) -> Self:
        return type(self)(self.words[rows], self.word_features, self.pairs[rows])


@dataclass(frozen=True)
class Vocabulary:
    hashes: NDArray[np.int32]  # [features]
    idf: Float32Array  # [features]

    @classmethod
    def fit(cls, hashed: Hashed, most_features: int) -> Self:
        """Keep the commonest features, of those that are in two texts or more, and work out their IDF."""
        by_text = hashed.words @ hashed.word_features + hashed.pairs  # [texts, hashes]
        hashes, counts = np.unique(by_text.indices, return_counts=True)  # How many texts have each.
        kept_count = min(most_features, (counts > 1).sum())
        kept = np.sort(np.argsort(-counts, kind="stable")[:kept_count])
        idf = np.log((by_text.shape[0] + 1) / counts[kept])
        return cls(hashes[kept].astype(np.int32), idf.astype(np.float32))

    def weigh(self, hashed: Hashed) -> TfIdf:
        """Return the texts' TF-IDF vectors, scaled to about unit length.

        A text's squared length is taken as the sum of its words' and its pairs', as if no two words shared a feature.
        The exact one would need the factors multiplied out.
        """
        word_features, pairs = self._known(hashed.word_features), self._known(hashed.pairs)
        squares = hashed.words @ _squared_lengths(word_features) + _squared_lengths(pairs)
        scales = 1 / np.sqrt(np.maximum(squares, 1))
        return TfIdf(_scale_rows(hashed.words, scales), word_features, _scale_rows(pairs, scales))

    @cached_property
    def _columns(self) -> NDArray[np.int32]:
        """For each possible hash value, its feature's column, or -1 if it is not in the vocabulary."""
        columns = np.full(1 << _HASH_BITS, -1, np.int32)
        columns[self.hashes] = np.arange(len(self.hashes))
        return columns

    def _known(self, by_hash: sparse.csr_array) -> sparse.csr_array:
        """Turn [rows, hashes] into [rows, features]: drop the unknown hashes, and weigh the others by their IDF."""
        columns = self._columns[by_hash.indices]
        is_known = columns >= 0
        offsets = np.append(0, np.cumsum(is_known))[by_hash.indptr]  # Where each row starts among the kept entries.
        values = by_hash.data[is_known] * self.idf[columns[is_known]]
        return sparse.csr_array((values, columns[is_known], offsets), (by_hash.shape[0], len(self.hashes)))


def _word_features(words: list[str], word_hashes: NDArray[np.uint64]) -> sparse.csr_array:
    """Return [words, hashes]: each word's character n-grams, which together have unit length, and the word itself."""
    word_of_ngram, ngram_hashes = _character_ngrams(words)
    ngram_weights = 1 / np.sqrt(np.bincount(word_of_ngram, minlength=len(words))[word_of_ngram])
    values = np.append(ngram_weights, np.full(len(words), _WORD_WEIGHT)).astype(np.float32)
    rows = np.append(word_of_ngram, np.arange(len(words)))
    columns = _buckets(np.append(ngram_hashes, word_hashes))
    return sparse.csr_array((values, (rows, columns)), (len(words), 1 << _HASH_BITS))


def _character_ngrams(words: list[str]) -> tuple[Int64Array, NDArray[np.uint64]]:
    """Return two arrays over all the words' character n-grams: the number of each one's word, and its hash.

    The words are laid end to end, each between "<" and ">". A rolling hash then grows by a character in each round,
    so that `hashes[i]` is that of the `size` characters from place i on.
    """
    bracketed = [f"<{word[:_LONGEST_WORD]}>" for word in words]
    characters = np.frombuffer("".join(bracketed).encode("utf-32-le"), np.uint32).astype(np.uint64)
    word_of_character = owners_of(np.array([len(word) for word in bracketed], np.int64))
    is_wide = characters >= _FIRST_WIDE_CHARACTER  # Chinese and the like, which get shorter n-grams.
    hashes = np.zeros(len(characters), np.uint64)
    found_words, found_hashes = [], []
    for size in range(1, max(_NGRAM_SIZES) + 1):
        count = max(len(characters) - size + 1, 0)  # Of the places at which an n-gram of this size can start.
        hashes = (hashes[:count] + characters[size - 1 :]) * _MULTIPLIER
        is_wanted = np.where(is_wide[:count], size in _WIDE_NGRAM_SIZES, size in _NGRAM_SIZES)
        is_wanted &= word_of_character[:count] == word_of_character[size - 1 :]  # It ends in the word where it starts.
        found_words.append(word_of_character[:count][is_wanted])
        found_hashes.append(hashes[is_wanted])
    return np.concatenate(found_words), np.concatenate(found_hashes)


def _pair_features(token_hashes: NDArray[np.uint64], offsets: IntArray) -> sparse.csr_array:
    """Return [texts, hashes]: the bigram of each token with the one before it, or with the start of its text.

    `token_hashes` are those of all texts end to end, and `offsets`, [texts + 1], says where each text's start.
    """
    previous = np.roll(token_hashes, 1)
    first_tokens = offsets[:-1][np.diff(offsets) > 0]
    previous[first_tokens] = _START_OF_TEXT
    # The shift makes the order of the two tokens count.
    hashes = _buckets(((previous >> np.uint64(7)) + token_hashes) * _MULTIPLIER)
    values = np.full(len(hashes), _PAIR_WEIGHT, np.float32)
    return sparse.csr_array((values, hashes, offsets), (len(offsets) - 1, 1 << _HASH_BITS))


def _buckets(hashes: NDArray[np.uint64]) -> NDArray[np.int32]:
    """Return each hash's top bits, which are its column."""
    return (hashes >> np.uint64(64 - _HASH_BITS)).astype(np.int32)


def _squared_lengths(rows: sparse.csr_array) -> Float32Array:
    squares = sparse.csr_array((rows.data**2, rows.indices, rows.indptr), rows.shape)
    lengths: Float32Array = squares @ np.ones(rows.shape[1], np.float32)
    return lengths


def _scale_rows(rows: sparse.csr_array, scales: Float32Array) -> sparse.csr_array:
    return sparse.csr_array((rows.data * scales.repeat(np.diff(rows.indptr)), rows.indices, rows.indptr), rows.shape)
