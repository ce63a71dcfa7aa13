"""A review as a set of *shingles*, its runs of three words, and two small summaries of that set (Broder 1997).

A *band* is a hash of a few of the set's MinHashes. Bands are cheap, and reviews that share one may be alike. A *sketch*
is the set's lowest hashes. Two sketches estimate the *resemblance* (the Jaccard index) of their reviews.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipelines.core.arrays import stable_hashes
from pipelines.text.analysis import Tokens
from schemas.arrays import BoolArray, IntArray
from schemas.ragged import lengths_and_values, nest, offsets_of, spans

# Below this, strangers agree word for word: so they do in the corpora of app reviews and of Chinese takeaways.
LEAST_WORDS = 10
_SHINGLE_WORDS = 3
# Shared shingles must outnumber the others by this, so the shorter two reviews are, the closer they must be.
_LEAST_LEAD = LEAST_WORDS - _SHINGLE_WORDS + 1
_BEYOND_COINCIDENCE = 22  # Shared shingles. Fewer may be one author's stock phrases, as in the corpus of beers.
_LEAST_RESEMBLANCE = 0.6  # Shared shingles over all shingles. Three quarters of each text is then in the other.

# Two reviews share a band 86 times in 100 at a resemblance of 0.6, and 997 times in 1,000 at 0.8.
BANDS, _HASHES_A_BAND = 8, 3
_SKETCH_SIZE = 64  # Shorter reviews are compared exactly.
_PERMUTATIONS = stable_hashes(map(str, range(BANDS * _HASHES_A_BAND))).astype(np.uint32) | np.uint32(1)
_MIX_32, _MIX_64 = np.uint32(0x9E3779B1), np.uint64(0x9E3779B97F4A7C15)
_NO_SHINGLE = np.uint32(0xFFFFFFFF)


@dataclass(frozen=True)
class Shingles:
    """The hashed shingles of the reviews that are long enough to be copies.

    Letter case, punctuation and emoji play no part.
    """

    rows: IntArray  # [long reviews]: each one's place in the batch
    starts: IntArray  # [long reviews]: where its shingles start in `hashes`
    hashes: NDArray[np.uint32]  # [their words]: the shingle that starts at each word

    @classmethod
    def of(cls, tokens: Tokens) -> Self:
        """Hash the shingles of each review that has at least LEAST_WORDS words."""
        spellings = tokens.types["word"]  # The distinct tokens, which `tokens.ids` index.
        is_word_type = pc.utf8_is_alnum(pc.utf8_slice_codeunits(spellings, 0, 1)).to_numpy()
        # A word's hash is made odd, which leaves 0 for the tokens that are no words.
        odd_hashes = stable_hashes(spellings.to_pylist()).astype(np.uint32) | np.uint32(1)
        token_hashes = np.where(is_word_type, odd_hashes, np.uint32(0)).take(tokens.ids)
        is_word = token_hashes != 0

        review_offsets = tokens.sentence_offsets[tokens.review_offsets]  # [reviews + 1], in tokens
        word_counts = np.add.reduceat(is_word, review_offsets[:-1], dtype=np.int32)
        is_long = word_counts >= LEAST_WORDS
        word_hashes = token_hashes[is_word & np.repeat(is_long, np.diff(review_offsets))]
        offsets = offsets_of(word_counts[is_long])
        return cls(np.flatnonzero(is_long), offsets[:-1], _shingle_hashes(word_hashes, offsets))

    def bands(self) -> NDArray[np.uint64]:
        """Return each review's bands, [BANDS, long reviews]. A band is a hash of a few MinHashes."""
        bands = np.zeros((BANDS, len(self.rows)), np.uint64)
        permuted = np.empty_like(self.hashes)
        for number, permutation in enumerate(_PERMUTATIONS):
            np.multiply(self.hashes, permutation, out=permuted)  # An odd factor permutes the 32-bit integers.
            min_hashes = np.minimum.reduceat(permuted, self.starts)  # [long reviews]
            band = number % BANDS
            bands[band] = bands[band] * _MIX_64 + min_hashes
        return bands

    def sketches(self) -> pa.ListArray:
        """Return each long review's lowest distinct hashes: its bottom-k sketch."""
        # With its review's number in the high half, one sort orders every review's hashes.
        numbers = np.arange(len(self.rows), dtype=np.uint64) << np.uint64(32)
        ordered = np.repeat(numbers, np.diff(self.starts, append=len(self.hashes)))
        ordered |= self.hashes
        ordered.sort()
        distinct = ordered[_differ_from_previous(ordered)]
        starts = np.searchsorted(distinct, numbers)
        lengths = np.diff(starts, append=len(distinct)).clip(max=_SKETCH_SIZE)
        lowest = distinct[spans(starts, lengths)].astype(np.uint32)  # The cast drops the review's number.
        return nest(offsets_of(lengths), lowest)


def _shingle_hashes(word_hashes: NDArray[np.uint32], offsets: IntArray) -> NDArray[np.uint32]:
    """Return a hash of the run of words that starts at each word. `offsets` are where the reviews start."""
    hashes = word_hashes.copy()
    for step in range(1, _SHINGLE_WORDS):
        hashes *= _MIX_32
        hashes[:-step] += word_hashes[step:]
    hashes ^= hashes >> 15  # Mixes the high bits into the low ones.
    # A review's last runs reach into the next review. They become repeats of its first, which a set ignores.
    for step in range(1, _SHINGLE_WORDS):
        hashes[offsets[1:] - step] = hashes[offsets[:-1]]
    return hashes


def compare(sketches: pa.ChunkedArray, other_sketches: pa.ChunkedArray) -> tuple[BoolArray, BoolArray]:
    """Return two masks over pairs of sketches: those that are alike, and those that are so beyond coincidence.

    The lowest distinct hashes of a pair are a random sample of the two reviews' shingles. A hash that is in both
    sketches is a shared shingle.
    """
    merged = np.sort(np.hstack([_padded(sketches), _padded(other_sketches)]), axis=1)  # [pairs, 2 * _SKETCH_SIZE]
    is_new = _differ_from_previous(merged)  # False at the second of a shared hash.
    is_sampled = (merged != _NO_SHINGLE) & (is_new.cumsum(axis=1) <= _SKETCH_SIZE)
    shared = (is_sampled & ~is_new).sum(axis=1)
    sampled = (is_sampled & is_new).sum(axis=1)
    unshared = sampled - shared
    alike = (shared - unshared >= _LEAST_LEAD) & (shared >= _LEAST_RESEMBLANCE * sampled)
    return alike, alike & (shared >= _BEYOND_COINCIDENCE)


def _padded(sketches: pa.ChunkedArray) -> NDArray[np.uint32]:
    """Return the sketches as a matrix, [sketches, _SKETCH_SIZE], padded with _NO_SHINGLE."""
    lengths, hashes = lengths_and_values(sketches)
    padded = np.full((len(lengths), _SKETCH_SIZE), _NO_SHINGLE)
    padded[np.arange(_SKETCH_SIZE) < lengths[:, None]] = hashes.to_numpy()
    return padded


def _differ_from_previous(ordered: NDArray[np.unsignedinteger]) -> BoolArray:
    differ = np.ones(ordered.shape, np.bool_)
    differ[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    return differ
