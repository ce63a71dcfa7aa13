"""The words of some texts, and which of them a negation reaches.

Tone reads these and not the vocabulary's tokens: after 300 reviews, "rude" may be too rare to have one.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import BoolArray, Float64Array, Int64Array, IntArray
from schemas.languages import language
from schemas.negation import NOT_NEGATED, negators_of
from schemas.ragged import owners_of, starts_of
from schemas.tokens import normalise_all, tokenise

_MORE_NEGATORS = (  # In English, beside those of `schemas.languages`.
    "cannot none nobody nowhere neither nor without barely scarcely rarely seldom "
    "aint arent cant couldnt didnt doesnt dont hasnt havent isnt wasnt werent wont wouldnt"
)
_SCOPE = 5  # In words. Stored models were fitted with it and with these lists, so none of them may change.
_SCOPE_ENDS = ", ! ? and but because since when if which while until only just this these for with about from"
# "Could not be happier" and "have never seen worse" affirm what they compare.
_UNSURPASSED = "could couldnt ca can cant cannot never"
_COMPARATIVES = "more better nicer happier friendlier easier cleaner worse ruder beat enough"


@dataclass(frozen=True)
class Words:
    """The words of all the texts, end to end. A punctuation mark or an emoji is a word too."""

    types: list[str]  # The distinct words, in lower case.
    ids: IntArray  # [words]: places in `types`
    lengths: Int64Array  # [texts]: how many words each has
    negations: str  # The negators, such as "not", with spaces between them.

    @classmethod
    def of(cls, texts: pa.StringArray, languages: Sequence[str] = ("en",)) -> Self:
        spellings, ids, offsets = tokenise(texts)
        negations = " ".join([_MORE_NEGATORS, *(word for code in languages for word in language(code).negations)])
        return cls(normalise_all(spellings).to_pylist(), ids, np.diff(offsets).astype(np.int64), negations)

    @cached_property
    def owners(self) -> Int64Array:
        """[words]: the text that holds each."""
        return owners_of(self.lengths)

    @cached_property
    def hashes(self) -> NDArray[np.uint32]:
        return np.array([zlib.crc32(word.encode()) for word in self.types], np.uint32)[self.ids]

    def among(self, listed: str) -> BoolArray:
        """Return whether each word is one of those `listed`, which has spaces between them."""
        wanted = set(listed.split())
        return np.fromiter(map(wanted.__contains__, self.types), np.bool_, len(self.types))[self.ids]

    def sums(self, values: NDArray[np.number | np.bool_]) -> Float64Array:
        """Sum a value for each word, [words], over each text, which gives [texts]."""
        return np.bincount(self.owners, values, len(self.lengths)).astype(np.float64, copy=False)

    @cached_property
    def is_negator(self) -> BoolArray:
        return self.among(self.negations)

    @cached_property
    def negators(self) -> Int64Array:
        """For each word, the position of the negator that reverses it, or NOT_NEGATED.

        A negator reaches the next few words of its text, up to a comma, a conjunction or another negator.
        """
        follows_negator = np.roll(self.is_negator, 1)
        is_conjunction = self.among("so as") & ~follows_negator  # In "not so good", "so" is no conjunction.
        ends_scope = self.among(_SCOPE_ENDS) | self.is_negator | is_conjunction
        first_words = starts_of(self.lengths)[self.lengths > 0]
        ends_scope[first_words] = True
        negators = negators_of(self.is_negator, ends_scope, _SCOPE)

        # "Could not be happier" affirms. So a negator that reaches a comparative, and that is or follows "could" or its
        # like, negates nothing.
        comparatives_negators = negators[self.among(_COMPARATIVES) & (negators != NOT_NEGATED)]
        words_before = np.maximum(comparatives_negators - 1, 0)
        is_modal = self.among(_UNSURPASSED)
        affirming = comparatives_negators[is_modal[comparatives_negators] | is_modal[words_before]]
        negators[np.isin(negators, affirming)] = NOT_NEGATED
        return negators

    @cached_property
    def is_negated(self) -> BoolArray:
        return np.not_equal(self.negators, NOT_NEGATED)
