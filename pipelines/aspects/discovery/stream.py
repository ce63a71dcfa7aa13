"""One language's sample of train as one long sequence of terms. A term is a stem, or a phrase of up to four.

Terms are numbered. A single word has its row in the vocabulary for a number, and the phrases follow those. The library
is the language's built-in word lists.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pipelines.aspects.seeds import stems_of
from pipelines.aspects.statistics import content_words, name_shares
from pipelines.text.analysis import Tokens
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, FloatArray, IntArray
from schemas.library import CLAUSE_START, Library, library
from schemas.ragged import owners_of
from schemas.tables import PADDING_TOKEN as NO_TERM
from schemas.tokens import UNSPACED
from schemas.word_frequencies import listed_form

# These were chosen as the package's docstring says.
MIN_USES = 5  # For a term to be a phrase, or to name a topic.
_MIN_ASSOCIATION = 0.25  # Of a phrase: its uses, over the geometric mean of its two parts' uses.
_MIN_PARTICLE_SHARE = 0.4  # Of a word's uses, for it to form a phrase with a particle: "sign in".
_JOINING_ROUNDS = 2

_LONGEST_PHRASE = 2**_JOINING_ROUNDS


@dataclass(frozen=True)
class ReviewBatch:
    """Some of the sample's reviews."""

    tokens: Tokens
    ratings: FloatArray  # NaN where there is none.
    item_names: list[str | None]

    def in_language(self, code: str) -> "ReviewBatch":
        wanted = self.tokens.languages.to_numpy() == code
        item_names = list(compress(self.item_names, wanted))
        return ReviewBatch(self.tokens.of_reviews(wanted), self.ratings[wanted], item_names)


@dataclass(frozen=True)
class TermStream:
    """The reviews end to end. Each *position* holds one term, so a phrase has one position and several tokens."""

    code: str  # The language's.
    vocabulary: Vocabulary
    term_words: list[tuple[int, ...]]  # [terms]: the vocabulary rows of its words. Single words come first, in order.
    terms: IntArray  # [positions]: the term that stands there
    sentences: IntArray  # [positions]: the sentence that holds it
    first_tokens: IntArray  # [positions]: its first token
    token_spellings: pa.DictionaryArray  # [tokens], in lower case
    token_rows: IntArray  # [tokens]: its row in the vocabulary
    reviews: IntArray  # [sentences]: the review that holds it
    ratings: FloatArray  # [reviews]; NaN where there is none
    item_names: list[str | None]  # [reviews]

    @classmethod
    def of(cls, batches: Sequence[ReviewBatch], code: str, vocabulary: Vocabulary) -> "TermStream":
        """Lay the batches end to end, and join words into phrases. The order of the batches changes no count."""
        all_tokens = [batch.tokens for batch in batches]
        rows = np.concatenate([vocabulary.encode(tokens) for tokens in all_tokens]).astype(np.int64)
        # A batch's `types` are its distinct tokens, and its `ids` index them.
        words = [tokens.types["word"].combine_chunks().dictionary_encode().take(tokens.ids) for tokens in all_tokens]
        stream = cls(
            code=code,
            vocabulary=vocabulary,
            term_words=[(row,) for row in range(len(vocabulary))],
            terms=rows,
            sentences=owners_of(np.concatenate([np.diff(tokens.sentence_offsets) for tokens in all_tokens])),
            first_tokens=np.arange(len(rows)),
            token_spellings=pa.chunked_array(words).unify_dictionaries().combine_chunks(),
            token_rows=rows,
            reviews=owners_of(np.concatenate([np.diff(tokens.review_offsets) for tokens in all_tokens])),
            ratings=np.concatenate([batch.ratings for batch in batches]),
            item_names=[name for batch in batches for name in batch.item_names],
        )
        for _ in range(_JOINING_ROUNDS):
            stream = stream._with_phrases()
        return stream

    @property
    def library(self) -> Library:
        return library(self.code)

    @cached_property
    def uses(self) -> IntArray:
        """[terms]: how often each occurs."""
        return self.uses_at(np.ones(len(self.terms), np.bool_))

    def uses_at(self, positions: BoolArray) -> IntArray:
        """Return [terms]: how often each occurs at the marked positions."""
        return np.bincount(self.terms[positions], minlength=len(self.term_words))

    @cached_property
    def is_content(self) -> BoolArray:
        """[terms]: whether each is a content word or a phrase."""
        phrases = len(self.term_words) - len(self.vocabulary)
        return np.pad(content_words(self.vocabulary), (0, phrases), constant_values=True)

    @cached_property
    def capitalised(self) -> FloatArray:
        """[terms]: the share of each one's uses that have a capital, as names do. A phrase has its words' highest."""
        return self.extend_to_phrases(name_shares(self.vocabulary), np.maximum)

    @cached_property
    def in_reviews(self) -> sparse.csr_array:
        """[terms, reviews]: 1 where a review holds a term."""
        return self.incidence(self.reviews[self.sentences])

    def extend_to_phrases(self, word_values: FloatArray, combine: np.ufunc) -> FloatArray:
        """Return [terms] from a value for each word. A phrase gets its words' values, reduced by `combine`."""
        words = len(self.vocabulary)
        phrase_values = [combine.reduce(word_values[list(rows)]) for rows in self.term_words[words:]]
        return np.concatenate([word_values[:words], phrase_values])

    def with_variants(self, words: Iterable[str]) -> list[str]:
        """Return each word, followed by the other ways in which the reviews write it: 服務 for 服务."""
        spellings = []
        for word in words:
            spellings += [word, *self._variants.get(word, ())]
        return list(dict.fromkeys(spellings))

    def is_form_of(self, words: Collection[str]) -> BoolArray:
        """Return [terms]: whether each has the stems of one of these words or phrases."""
        found = np.zeros(len(self.term_words), np.bool_)
        found[[self.term_of(word) for word in self.with_variants(words)]] = True
        found[NO_TERM] = False
        return found

    def knows_words_of(self, phrase: str) -> bool:
        return all(stem in self.vocabulary.rows for stem in stems_of(phrase, self.code))

    def term_of(self, phrase: str) -> int:
        """Return the number of a word's or a phrase's term, or NO_TERM if it is none."""
        return self.term_of_stems(stems_of(phrase, self.code))

    def term_of_stems(self, stems: Sequence[str]) -> int:
        """Return the number of the term that has these stems, or NO_TERM if there is none."""
        rows = tuple(self.vocabulary.rows.get(stem, NO_TERM) for stem in stems)
        return rows[0] if len(rows) == 1 else self._phrase_terms.get(rows, NO_TERM)

    def terms_within(self, stems: Sequence[str]) -> set[int]:
        """Return every term that a run of consecutive `stems` spells."""
        found = set()
        for start in range(len(stems)):
            for length in range(1, _LONGEST_PHRASE + 1):
                found.add(self.term_of_stems(stems[start : start + length]))
        return found - {NO_TERM}

    def neighbours(self, offset: int) -> IntArray:
        """Return [positions]: the term `offset` positions further on, or NO_TERM if that is outside the sentence."""
        return np.where(self._stays_in_sentence(offset), np.roll(self.terms, -offset), NO_TERM)

    def has_neighbour(self, words: Collection[str], offset: int) -> BoolArray:
        """Return [positions]: whether one of these words stands `offset` positions further on, or back if negative.

        Spellings are compared, since "is" and "I" have one stem. If CLAUSE_START is among the words, it matches a comma
        or the sentence's edge.
        """
        matches_edge = CLAUSE_START in words
        is_listed = self._is_spelt_as({*words, ","} if matches_edge else words)
        return np.where(self._stays_in_sentence(offset), np.roll(is_listed, -offset), matches_edge)

    def incidence(self, groups: IntArray) -> sparse.csr_array:
        """Return [terms, groups], with 1 where a group holds a term. `groups` gives each position's group."""
        ones = np.ones(len(groups), np.int32)
        return sparse.csr_array((ones, (self.terms, groups)), (len(self.term_words), groups.max() + 1)).sign()

    def spelling(self, term: int, preferred: BoolArray) -> str:
        """Return a term's commonest spelling. Ties go to the alphabet.

        `preferred` is [positions]. If the term stands at any of those, only they are counted.
        """
        positions = np.flatnonzero(self.terms == term)
        if preferred[positions].any():
            positions = positions[preferred[positions]]
        tokens = self.first_tokens[positions][:, None] + np.arange(len(self.term_words[term]))  # [uses, words]
        spelling_numbers = self.token_spellings.indices.to_numpy()[tokens]  # Each row is the form of one use.
        forms, counts = np.unique(spelling_numbers, axis=0, return_counts=True)
        commonest_forms = forms[counts == counts.max()]
        words = min(self.token_spellings.dictionary.take(form).to_pylist() for form in commonest_forms)
        separator = "" if all(map(UNSPACED.fullmatch, words)) else " "
        return separator.join(words)

    @cached_property
    def _phrase_terms(self) -> dict[tuple[int, ...], int]:
        """Each phrase's term, by its words. Where two terms have the same words, the commoner one is kept."""
        phrases = range(len(self.vocabulary), len(self.term_words))
        return {self.term_words[term]: term for term in sorted(phrases, key=lambda term: self.uses[term])}

    @cached_property
    def _variants(self) -> dict[str, list[str]]:
        """The vocabulary's words that the word lists spell otherwise, by the lists' spelling."""
        variants = defaultdict(list)
        for word in self.vocabulary.table["word"].to_pylist():
            if (form := listed_form(word, self.code)) != word:
                variants[form].append(word)
        return variants

    def _stays_in_sentence(self, offset: int) -> BoolArray:
        """Return [positions]: whether the position `offset` further on is in the same sentence."""
        targets = np.arange(len(self.terms)) + offset
        exists = (targets >= 0) & (targets < len(targets))
        return exists & (np.roll(self.sentences, -offset) == self.sentences)

    def _is_spelt_as(self, words: Collection[str]) -> BoolArray:
        """Return [positions]: whether the first token there is one of these words."""
        spellings = pa.array(self.with_variants(words), pa.string())
        is_listed = pc.is_in(self.token_spellings.dictionary, spellings).to_numpy(zero_copy_only=False)
        found: BoolArray = is_listed[self.token_spellings.indices.to_numpy()[self.first_tokens]]
        return found

    def _with_phrases(self) -> "TermStream":
        """Return the stream with each pair of neighbours that are seldom apart joined into a new term."""
        term_count = len(self.term_words)
        may_join = self.is_content & ~self.is_form_of(self.library.opinions)  # [terms]
        following = self.neighbours(1)
        precedes_particle = self.has_neighbour(self.library.particles, 1)
        # The positions at which a phrase could start.
        starts = np.flatnonzero(may_join[self.terms] & (may_join[following] | precedes_particle))

        # Count the distinct pairs of terms there. A pair is packed into one number for that.
        pair_keys = self.terms[starts] * term_count + following[starts]
        pairs, pair_at_start, pair_uses = np.unique(pair_keys, return_inverse=True, return_counts=True)
        first, second = np.divmod(pairs, term_count)
        is_phrase = self._is_phrase(first, second, pair_uses, ends_in_particle=~may_join[second])

        # Where two phrases overlap, the commoner one is joined. The extra 0 is the neighbour of both ends.
        phrase_uses = np.zeros(len(self.terms) + 1, np.int64)
        phrase_uses[starts] = (pair_uses * is_phrase)[pair_at_start]
        beats_previous = phrase_uses[starts] > phrase_uses[starts - 1]
        beats_next = phrase_uses[starts] >= phrase_uses[starts + 1]  # A tie goes to the earlier one.
        wins = beats_previous & beats_next

        # Each phrase gets a new number, which takes its first position. Its second position is dropped.
        term_of_pair = term_count + np.cumsum(is_phrase) - 1
        terms = self.terms.copy()
        terms[starts[wins]] = term_of_pair[pair_at_start[wins]]
        is_kept = np.ones(len(terms), np.bool_)
        is_kept[starts[wins] + 1] = False
        halves = zip(first[is_phrase], second[is_phrase], strict=True)
        return replace(
            self,
            term_words=self.term_words + [self.term_words[a] + self.term_words[b] for a, b in halves],
            terms=terms[is_kept],
            sentences=self.sentences[is_kept],
            first_tokens=self.first_tokens[is_kept],
        )

    def _is_phrase(
        self, first: IntArray, second: IntArray, pair_uses: IntArray, ends_in_particle: BoolArray
    ) -> BoolArray:
        """Return [pairs]: whether the terms `first` and `second` stand together often enough to be one phrase.

        A particle, such as the "in" of "sign in", is common everywhere, so there only the first term's uses count.
        """
        is_collocation = pair_uses > _MIN_ASSOCIATION * np.sqrt(self.uses[first] * self.uses[second])
        is_phrasal_verb = pair_uses > _MIN_PARTICLE_SHARE * self.uses[first]
        is_phrase: BoolArray = np.where(ends_in_particle, is_phrasal_verb, is_collocation)
        is_phrase &= (pair_uses >= MIN_USES) & (first != second)
        return is_phrase
