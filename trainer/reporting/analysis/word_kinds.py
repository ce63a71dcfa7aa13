"""Which words name something concrete, and which only judge it ("super"), stand for all of it ("app") or are names.

The words of all the clauses stand in one array. An array of [words] has a value for each of those, and one of [stems]
has a value for each distinct stem. `words.types` spells each distinct word, `words.ids` has each word's index there,
and `words.owners` has its clause. `library` gives a language's word lists.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from schemas.arrays import BoolArray, Float64Array, Int64Array
from schemas.library import CLAUSE_START, library
from schemas.tokens import words as words_of
from trainer.data.person_names import CAPITALISING_NOUNS, NameFilter, Usage
from trainer.reporting.analysis.vocabulary import Vocabulary
from trainer.tone.words import Words

# Most are shares of a word's uses. They were set by reading the topics and the praise of twelve real exports.
_MOST_POINTED_AT, _WEIGHT_OF_REACH = 0.09, 3  # "This app" is the product itself, the more surely the more name it.
_BRAND_CAPITALISED, _BRAND_AFTER_ARTICLE = 0.15, 0.1  # Most people give a brand neither a capital nor an article.
_LEAST_AS_NOUN = 0.2
_MOST_ALONE = 0.25  # A word that is often a whole clause is a verdict, in any language.
_PRIOR_USES = 3  # Added to a word's uses, so that one or two prove nothing.


@dataclass(frozen=True)
class WordKinds:
    """Judges the words of a sample of clauses. All forms of a word are judged together, as one stem."""

    vocabulary: Vocabulary
    texts: pa.StringArray
    reviews: Int64Array  # [texts]: the review that each clause is from

    @cached_property
    def words(self) -> Words:
        return Words.of(self.texts, self._languages)

    @cached_property
    def stems(self) -> Int64Array:
        """[words]: each one's stem. The arrays of [stems] below go by these numbers."""
        of_types = [self._stem_numbers[self.vocabulary.stem(word)] for word in self.words.types]
        return np.array(of_types, np.int64)[self.words.ids]

    @cached_property
    def is_content(self) -> BoolArray:
        """[words]: whether each carries meaning. A verdict does, although some stop lists hold "good"."""
        of_types = np.array([self.vocabulary.is_content_word(word) for word in self.words.types], np.bool_)
        return of_types[self.words.ids] | self.is_verdict[self.stems]

    @cached_property
    def is_verdict(self) -> BoolArray:
        """[stems]: praise or blame that fits anything."""
        return self._listed({word for code in {*self._languages, "en"} for word in library(code).opinions})

    @cached_property
    def is_general(self) -> BoolArray:
        """[stems]: a verdict, or a word that fits any subject, such as "experience" or "family"."""
        libraries = [library(code) for code in {*self._languages, "en"}]
        return self.is_verdict | self._listed({word for lists in libraries for word in lists.vague | lists.people})

    @cached_property
    def is_product(self) -> BoolArray:
        """[stems]: whether each names what is reviewed as a whole, as shown by often following a word like "this".

        The more reviews use a stem, the less of that it needs.
        """
        demonstratives = {word for code in self._languages for word in library(code).demonstratives}
        uses_a_review = self._uses / self._review_count
        weights = 1 + _WEIGHT_OF_REACH * uses_a_review.clip(max=1)
        return self._share(self._follows(demonstratives)) * weights > _MOST_POINTED_AT

    @cached_property
    def is_noun(self) -> BoolArray:
        """[stems]: whether each is a noun, as shown by often standing beside words that go before or after nouns."""
        libraries = [library(code) for code in self._languages]
        # The list of what goes before a noun may hold CLAUSE_START, which is no word.
        before_nouns = {word for lists in libraries for word in lists.before_nouns - {CLAUSE_START}}
        after_nouns = {word for lists in libraries for word in lists.after_nouns}
        is_used_as_noun = self._follows(before_nouns) | self._precedes(after_nouns)
        return self._share(is_used_as_noun) >= _LEAST_AS_NOUN

    def has_name(self, text: str) -> bool:
        """Whether one of its words may be the name of a brand, a place or a person."""
        return any(map(self._is_name, words_of(text)))

    def is_vague_topic(self, name: str) -> bool:
        """Whether some part of a topic's name, such as "good & app", is nothing that a complaint could be about.

        A part is vague if it holds a name, or only words that are no subject. The library's own topics never are.
        """
        if any(name in library(code).topics for code in self._languages):
            return False  # "At this price" makes no product of the price.
        for part in name.split(" & "):
            stems = [self._stem_numbers.get(self.vocabulary.stem(word)) for word in words_of(part)]
            if self.has_name(part) or all(stem is not None and self._is_no_subject[stem] for stem in stems):
                return True
        return False

    @cached_property
    def _is_no_subject(self) -> BoolArray:
        """[stems]: whether each is general, or the product itself, or a verdict that the lists lack.

        Such a verdict is known by being no noun, and often the only content word of its clause.
        """
        content_words_by_clause = self.words.sums(self.is_content)
        is_alone = self.is_content & (content_words_by_clause == 1)[self.words.owners]  # [words]
        is_lone_verdict = (self._share(is_alone) > _MOST_ALONE) & ~self.is_noun
        return self.is_general | self.is_product | is_lone_verdict

    def _is_name(self, word: str) -> bool:
        """Whether a word may name a person, a brand or a place.

        `NameFilter` looks for people, who take no article. A brand may: "the Zorbo app". So a word that is often
        capitalised is also a name if the word lists alone would suspect it, or if it seldom has an article.
        """
        if self._names.may_be_name(word):
            return True
        usage = self._names.usage.get(word, Usage())  # Shares of its uses. An empty Usage is that of an unseen word.
        if usage.capitalised <= _BRAND_CAPITALISED:
            return False
        is_suspected_by_lists = NameFilter(self._languages, {word: Usage()}).may_be_name(word)
        # A capital says nothing in a language that gives one to every noun.
        main_language = self._languages[0]
        is_bare = usage.after_article < _BRAND_AFTER_ARTICLE and main_language not in CAPITALISING_NOUNS
        return is_suspected_by_lists or is_bare

    @cached_property
    def _names(self) -> NameFilter:
        """A filter for names, fitted on these clauses.

        Capitals count only beyond what is usual here, as some files are all titles: "Slow Internet Speed".
        """
        usages = NameFilter.fit(self.texts, self.reviews, self._languages).usage
        content = [usage for word, usage in usages.items() if self.vocabulary.is_content_word(word)] or [Usage()]
        capitalised, authors = [usage.capitalised for usage in content], [usage.authors + 1 for usage in content]
        usual = float(np.average(capitalised, weights=authors))  # How often a content word has a capital.
        beyond = {word: usage._replace(capitalised=usage.capitalised - usual) for word, usage in usages.items()}
        return NameFilter(self._languages, beyond)

    @cached_property
    def _review_count(self) -> int:
        return max(len(np.unique(self.reviews)), 1)

    @cached_property
    def _stem_numbers(self) -> dict[str, int]:
        return {stem: number for number, stem in enumerate(dict.fromkeys(map(self.vocabulary.stem, self.words.types)))}

    @cached_property
    def _uses(self) -> Int64Array:
        """[stems]: how often each is used."""
        return np.bincount(self.stems, minlength=len(self._stem_numbers))

    @cached_property
    def _opens_clause(self) -> BoolArray:
        """[words]: whether each is the first of its clause."""
        return np.diff(self.words.owners, prepend=-1) != 0

    @property
    def _languages(self) -> list[str]:
        return list(self.vocabulary.shards.dataset.languages)

    def _listed(self, listed: set[str]) -> BoolArray:
        """[stems]: whether each is the stem of one of the listed words."""
        stems = {self.vocabulary.stem(word) for word in listed}
        return np.array([stem in stems for stem in self._stem_numbers], np.bool_)

    def _follows(self, listed: set[str]) -> BoolArray:
        """[words]: whether each comes right after one of the listed words, in the same clause."""
        return np.roll(self.words.among(" ".join(listed)), 1) & ~self._opens_clause

    def _precedes(self, listed: set[str]) -> BoolArray:
        """[words]: whether each comes right before one of the listed words, in the same clause."""
        return np.roll(self.words.among(" ".join(listed)) & ~self._opens_clause, -1)

    def _share(self, is_such: BoolArray) -> Float64Array:
        """Given a mask of [words], return the share of each stem's uses that it marks, shrunk toward 0."""
        return np.bincount(self.stems, is_such, len(self._uses)) / (self._uses + _PRIOR_USES)
