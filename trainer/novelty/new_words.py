"""Words that recent reviews use and earlier ones all but lack.

A student gives no meaning to a word that it never met, so it scatters a new fault's clauses. Their words remain.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from schemas.arrays import BoolArray, Int64Array
from schemas.ragged import lengths_and_values, owners_of
from schemas.tokens import normalise, tokenise
from trainer.evaluation.excess import ALPHA, p_values
from trainer.novelty.scan import LEAST_RISE, MOST_EARLIER_SHARE, SIZES
from trainer.opinions.arrays import pack_arrays, unpack_arrays
from trainer.opinions.sample import author_numbers

_STEM_LENGTH = 5  # Cutting words short joins "charger" and "charging", in any language.
_UNLISTED_AUTHORS = 1  # A word of so few is not stored, as it may be a name.
_FEWEST_OF_COMPANION = 3  # Authors. Tuned on the faults that benchmarks/planted_faults.toml marks for it.
_CAPITALISES_NOUNS = ("de",)


@dataclass(frozen=True)
class Uses:
    """Each use of a word in some texts. Another language's word is another word."""

    texts: Int64Array  # [uses], as are the next two
    keys: Int64Array  # The language's hash in the high bits, and the stem's in the low 32.
    is_name: BoolArray  # It has a capital in the middle of its text.

    @classmethod
    def of(cls, texts: pa.StringArray, languages: NDArray[np.str_]) -> Self:
        spellings, ids, offsets = tokenise(texts)
        stems = [normalise(spelling).removesuffix("s")[:_STEM_LENGTH] for spelling in spellings]
        hashes = np.array([zlib.crc32(stem.encode()) for stem in stems], np.int64)
        codes, numbers = np.unique(languages, return_inverse=True)
        of_languages = np.array([zlib.crc32(code.encode()) >> 1 for code in codes], np.int64)[numbers]
        owners = owners_of(np.diff(offsets))
        is_name = np.array([spelling.istitle() for spelling in spellings], np.bool_)[ids]
        is_name &= (np.arange(len(ids)) > offsets[owners]) & ~np.isin(languages, _CAPITALISES_NOUNS)[owners]
        is_word = np.array([stem.isalpha() for stem in stems], np.bool_)[ids]
        return cls(owners[is_word], (of_languages[owners] << 32 | hashes[ids])[is_word], is_name[is_word])

    def authors_by_key(self, authors: Int64Array) -> tuple[Int64Array, Int64Array]:
        """The distinct keys, and how many use each. `authors` are those of the texts."""
        keys, numbers = np.unique(self.keys, return_inverse=True)
        shape = len(keys), authors.max(initial=0) + 1
        used = sparse.csr_array((np.ones(len(numbers)), (numbers, authors[self.texts])), shape)
        return keys, np.diff(used.indptr).astype(np.int64)


@dataclass(frozen=True)
class WordCounts:
    """Sums over some reviews, which name no author and spell no word."""

    keys: Int64Array  # Ascending.
    authors: Int64Array  # [keys]
    languages: Int64Array  # Their hashes, ascending.
    uses: Int64Array  # [languages]: of all words
    reviews: int

    @classmethod
    def of(cls, reviews: pa.Table) -> Self:
        counts, sentences = lengths_and_values(reviews["sentences"])
        owners = owners_of(counts)
        uses = Uses.of(sentences, np.array(reviews["language"].to_pylist(), np.str_)[owners])
        keys, authors = uses.authors_by_key(author_numbers(reviews["user_id"])[owners])
        languages, totals = np.unique(uses.keys >> 32, return_counts=True)
        is_listed = authors > _UNLISTED_AUTHORS
        return cls(keys[is_listed], authors[is_listed], languages, totals, len(reviews))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpack_arrays(data)
        return cls(arrays["keys"], arrays["authors"], arrays["languages"], arrays["uses"], int(arrays["reviews"]))

    def to_bytes(self) -> bytes:
        return pack_arrays(**vars(self))


def new_words(
    uses: Uses, authors: Int64Array, earlier: WordCounts, *, parts: int
) -> Iterator[tuple[Int64Array, float]]:
    """The clearest first: for each, the recent texts that have it or a companion, and their earlier share at most.

    Were nothing new, a word's authors would fall among the recent reviews as all the words of its language do.
    """
    keys, recent = uses.authors_by_key(authors)
    before = _looked_up(keys, earlier.keys, earlier.authors)
    recent_uses = _looked_up(keys >> 32, *np.unique(uses.keys >> 32, return_counts=True))
    shares = recent_uses / (recent_uses + _looked_up(keys >> 32, earlier.languages, earlier.uses))
    totals = recent + before
    variances = totals * shares * (1 - shares)
    tested = p_values(recent - totals * shares, variances, variances * (1 - 2 * shares)) / 2  # Only a rise counts.

    tried = len(np.union1d(keys[totals >= SIZES[0]], earlier.keys[earlier.authors >= SIZES[0]]))
    has_risen = recent * (1 - shares) >= LEAST_RISE * before * shares
    has_risen &= before <= MOST_EARLIER_SHARE * earlier.reviews
    is_new = has_risen & (recent >= SIZES[0]) & (tested * tried * parts <= ALPHA)
    for word in sorted(np.flatnonzero(is_new), key=tested.__getitem__):
        is_use = uses.keys == keys[word]
        if uses.is_name[is_use].mean() < 0.5:  # A new film or hotel is no new problem.
            # "Nest" may be too rare to pass by itself, but it rose too, and stands beside "wasp".
            beside = uses.keys[np.isin(uses.texts, uses.texts[is_use])]
            is_joined = has_risen & (recent >= _FEWEST_OF_COMPANION) & np.isin(keys, beside)
            earlier_authors = before[is_joined].clip(min=_UNLISTED_AUTHORS).sum()
            yield np.unique(uses.texts[np.isin(uses.keys, keys[is_joined])]), float(earlier_authors / earlier.reviews)


def _looked_up(wanted: Int64Array, keys: Int64Array, values: Int64Array) -> Int64Array:
    """0 for a key that is not there."""
    places = np.where(np.isin(wanted, keys), np.searchsorted(keys, wanted), len(keys))
    found: Int64Array = np.append(values, 0)[places]
    return found
