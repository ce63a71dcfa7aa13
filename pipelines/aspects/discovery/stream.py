"""One language's sample of train as one row of terms: stems, and the phrases that they form."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pipelines.aspects.general_language import listed_form
from pipelines.aspects.seeds import stems_of
from pipelines.aspects.statistics import content_words, name_shares
from pipelines.text.analysis import Tokens
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, FloatArray, IntArray
from schemas.library import CLAUSE_START, Library, library
from schemas.ragged import owners_of
from schemas.tables import PADDING_TOKEN as NO_TERM
from schemas.tokens import UNSPACED

LEAST_USES = 5
_LEAST_BOND = 0.25  # Of a phrase: its uses, over the geometric mean of its two parts' uses.
_LEAST_WITH_PARTICLE = 0.4  # Of a word's uses.
_JOINS = 2
_LONGEST_PHRASE = 2**_JOINS


@dataclass(frozen=True)
class Batch:
    """Some of the sample's reviews."""

    tokens: Tokens
    ratings: FloatArray  # NaN where there is none.
    item_names: list[str | None]

    def in_language(self, code: str) -> "Batch":
        wanted = self.tokens.languages.to_numpy() == code
        return Batch(self.tokens.of_reviews(wanted), self.ratings[wanted], list(compress(self.item_names, wanted)))


@dataclass(frozen=True)
class Stream:
    code: str
    vocabulary: Vocabulary
    parts: list[tuple[int, ...]]  # Each term's vocabulary rows. The first terms are the vocabulary itself.
    terms: IntArray  # [places], as are the next two
    sentences: IntArray
    first_tokens: IntArray  # Into `spellings`.
    spellings: pa.DictionaryArray  # [tokens], in lower case
    rows: IntArray  # [tokens], in the vocabulary
    reviews: IntArray  # [sentences]
    ratings: FloatArray  # [reviews]; NaN where there is none
    item_names: list[str | None]  # [reviews]

    @classmethod
    def of(cls, samples: Sequence[Batch], code: str, vocabulary: Vocabulary) -> "Stream":
        """The order of the batches changes no count."""
        batches = [batch.tokens for batch in samples]
        terms = np.concatenate([vocabulary.encode(own) for own in batches]).astype(np.int64)
        words = [own.types["word"].combine_chunks().dictionary_encode().take(own.ids) for own in batches]
        stream = cls(
            code,
            vocabulary,
            [(row,) for row in range(len(vocabulary))],
            terms,
            owners_of(np.concatenate([np.diff(own.sentence_offsets) for own in batches])),
            np.arange(len(terms)),
            pa.chunked_array(words).unify_dictionaries().combine_chunks(),
            terms,
            owners_of(np.concatenate([np.diff(own.review_offsets) for own in batches])),
            np.concatenate([batch.ratings for batch in samples]),
            [name for batch in samples for name in batch.item_names],
        )
        for _ in range(_JOINS):
            stream = stream._with_phrases()
        return stream

    @property
    def library(self) -> Library:
        return library(self.code)

    @cached_property
    def uses(self) -> IntArray:
        return self.count(np.ones(len(self.terms), np.bool_))

    def count(self, places: BoolArray) -> IntArray:
        return np.bincount(self.terms[places], minlength=len(self.parts))

    @cached_property
    def is_content(self) -> BoolArray:
        """[terms]. Every phrase is."""
        return np.pad(content_words(self.vocabulary), (0, len(self.parts) - len(self.vocabulary)), constant_values=True)

    @cached_property
    def capitalised(self) -> FloatArray:
        """[terms]: how often each has a capital that marks a name."""
        return self.of_parts(name_shares(self.vocabulary), np.maximum)

    @cached_property
    def in_reviews(self) -> sparse.csr_array:
        """[terms, reviews]"""
        return self.presence(self.reviews[self.sentences])

    def of_parts(self, of_words: FloatArray, combine: np.ufunc) -> FloatArray:
        """[terms], from a value for each word."""
        words = len(self.vocabulary)
        of_phrases = [combine.reduce(of_words[list(parts)]) for parts in self.parts[words:]]
        return np.concatenate([of_words[:words], of_phrases])

    def with_variants(self, words: Iterable[str]) -> list[str]:
        """Each word, and the other ways in which the reviews write it: 服務 for 服务."""
        spellings = (spelling for word in words for spelling in (word, *self._variants.get(word, ())))
        return list(dict.fromkeys(spellings))

    def among(self, words: Collection[str]) -> BoolArray:
        """[terms]: whether each is a form of one of these words."""
        found = np.zeros(len(self.parts), np.bool_)
        found[[term for word in self.with_variants(words) if (term := self.term_of(word))]] = True
        return found

    def holds(self, phrase: str) -> bool:
        return all(stem in self.vocabulary.rows for stem in stems_of(phrase, self.code))

    def term_of(self, phrase: str) -> int:
        return self.term_of_stems(stems_of(phrase, self.code))

    def term_of_stems(self, stems: Sequence[str]) -> int:
        rows = tuple(self.vocabulary.rows.get(stem, NO_TERM) for stem in stems)
        return rows[0] if len(rows) == 1 else self._phrase_numbers.get(rows, NO_TERM)

    def terms_within(self, stems: Sequence[str]) -> set[int]:
        lengths = range(1, _LONGEST_PHRASE + 1)
        runs = (stems[start : start + length] for start in range(len(stems)) for length in lengths)
        return set(map(self.term_of_stems, runs)) - {NO_TERM}

    def neighbours(self, step: int) -> IntArray:
        """[places]: the term so many places on in the sentence, or NO_TERM."""
        return np.where(self._reaches(step), np.roll(self.terms, -step), NO_TERM)

    def beside(self, words: Collection[str], step: int) -> BoolArray:
        """[places]: whether one of these words stands there, as it is written: "is" and "I" have one stem."""
        found = np.roll(self._spelt({*words, ","} if CLAUSE_START in words else words), -step)
        return np.where(self._reaches(step), found, CLAUSE_START in words)

    def presence(self, groups: IntArray) -> sparse.csr_array:
        """[terms, groups], given each place's group: 1 where a group holds a term."""
        ones = np.ones(len(groups), np.int32)
        return sparse.csr_array((ones, (self.terms, groups)), (len(self.parts), groups.max() + 1)).sign()

    def spelling(self, term: int, preferred: BoolArray) -> str:
        """Its commonest, at the preferred places if it has any."""
        places = np.flatnonzero(self.terms == term)
        starts = self.first_tokens[places[preferred[places]] if preferred[places].any() else places]
        numbers = self.spellings.indices.to_numpy()[starts[:, None] + np.arange(len(self.parts[term]))]
        forms, counts = np.unique(numbers, axis=0, return_counts=True)
        words = min(self.spellings.dictionary.take(form).to_pylist() for form in forms[counts == counts.max()])
        return ("" if all(map(UNSPACED.fullmatch, words)) else " ").join(words)

    @cached_property
    def _phrase_numbers(self) -> dict[tuple[int, ...], int]:
        """Where one phrase came about in two ways, the commoner."""
        phrases = sorted(range(len(self.vocabulary), len(self.parts)), key=self.uses.__getitem__)
        return {self.parts[term]: term for term in phrases}

    @cached_property
    def _variants(self) -> dict[str, list[str]]:
        variants = defaultdict(list)
        for word in self.vocabulary.table["word"].to_pylist():
            if (form := listed_form(word, self.code)) != word:
                variants[form].append(word)
        return variants

    def _reaches(self, step: int) -> BoolArray:
        others = np.arange(step, len(self.terms) + step)
        return (others >= 0) & (others < len(others)) & (np.roll(self.sentences, -step) == self.sentences)

    def _spelt(self, words: Collection[str]) -> BoolArray:
        spellings = pa.array(self.with_variants(words), pa.string())
        listed = pc.is_in(self.spellings.dictionary, spellings).to_numpy(zero_copy_only=False)
        found: BoolArray = listed[self.spellings.indices.to_numpy()[self.first_tokens]]
        return found

    def _with_phrases(self) -> "Stream":
        """Neighbours that are seldom apart become one term. Where two such pairs overlap, the commoner does."""
        joins, following = self.is_content & ~self.among(self.library.verdicts), self.neighbours(1)
        places = np.flatnonzero(joins[self.terms] & (joins[following] | self.beside(self.library.particles, 1)))
        keys = self.terms[places] * len(self.parts) + following[places]
        pairs, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
        first, second = np.divmod(pairs, len(self.parts))
        bound = counts > _LEAST_BOND * np.sqrt(self.uses[first] * self.uses[second])
        bound = np.where(joins[second], bound, counts > _LEAST_WITH_PARTICLE * self.uses[first])
        bound &= (counts >= LEAST_USES) & (first != second)

        strength = np.zeros(len(self.terms) + 1, np.int64)
        strength[places] = (counts * bound)[numbers]
        wins = (strength[places] > strength[places - 1]) & (strength[places] >= strength[places + 1])
        terms, kept = self.terms.copy(), np.ones(len(self.terms), np.bool_)
        terms[places[wins]] = (len(self.parts) + np.cumsum(bound) - 1)[numbers[wins]]
        kept[places[wins] + 1] = False
        phrases = [self.parts[a] + self.parts[b] for a, b in zip(first[bound], second[bound], strict=True)]
        return replace(
            self,
            parts=self.parts + phrases,
            terms=terms[kept],
            sentences=self.sentences[kept],
            first_tokens=self.first_tokens[kept],
        )
