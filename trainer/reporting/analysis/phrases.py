"""The phrases that recur in an aspect's complaints, or in its praise, and seldom elsewhere.

An aspect is a topic, and a side is 0 for complaints or 1 for praise. A content word is one that is neither a stop word
nor a negation.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from schemas.negation import NOT_NEGATED, negators_of
from schemas.tokens import spellings
from trainer.reporting.analysis.vocabulary import Vocabulary

# Set by judgement.
_SHOWN = 6
_LONGEST = 4  # In words.
_LEAST_USES = 3
_EXAMPLES = 7  # The uses that are read for a phrase's spelling and its neighbours.
_NEGATION_REACH = 2  # In words.
_LEAST_RATIO = 3  # Against the aspect's other side, and against the other aspects.
_PRIOR_CLAUSES = 100  # As if the others had so many more, with half a use: they may be few.
_SINGLE_WORD = 0.15  # Its weight: "small" says less than "small room", and is always the commoner.
Words = tuple[str, ...]
Kind = tuple[int, int]  # An aspect and a side.


class _Occurrence(NamedTuple):
    written: str
    word_before: str  # "" at the start of its clause, as is the next at the end.
    word_after: str


class _Phrase(NamedTuple):
    stems: set[str]  # Of its content words.
    clauses: set[int]

    def repeats(self, other: Self) -> bool:
        """Whether it adds nothing to the other: one's stems are all in the other, or it shares most of its clauses.

        So "room was small" repeats "small rooms", and "hot water" repeats "no hot water".
        """
        shares_most_clauses = len(self.clauses & other.clauses) > len(self.clauses) / 2
        return self.stems <= other.stems or other.stems <= self.stems or shares_most_clauses


class PhraseFinder:
    def __init__(self, vocabulary: Vocabulary, clauses: Mapping[Kind, Sequence[str]]) -> None:
        """`clauses` has a sample of texts for each aspect and side."""
        self._negations, self._dataset = vocabulary.negations, vocabulary.shards.dataset
        self._clauses, self._is_content = clauses, cache(vocabulary.is_content_word)
        self._stem = vocabulary.stem
        self._uses = {kind: self._index(texts) for kind, texts in clauses.items()}

    def phrases(self, aspect: int, side: int) -> Iterator[str]:
        """Yield the most distinctive phrases of one aspect and side, each as it is most often written.

        Fragments are skipped, as is a phrase that repeats a better one.
        """
        uses, clauses, merits = self._uses[aspect, side], self._clauses[aspect, side], self._merits(aspect, side)
        shown: list[_Phrase] = []
        for words in sorted(merits, key=lambda words: (-merits[words], -len(words), words)):
            phrase = _Phrase({self._stem(word) for word in words if self._is_content(word)}, set(uses[words]))
            if any(phrase.repeats(other) for other in shown):
                continue
            occurrences = [self._find(words, clauses[at].lower()) for at in uses[words][:_EXAMPLES]]
            if self._is_fragment(words, occurrences):
                continue
            shown.append(phrase)
            yield statistics.mode(occurrence.written for occurrence in occurrences)
            if len(shown) == _SHOWN:
                return

    def _merits(self, aspect: int, side: int) -> dict[Words, float]:
        """Score the phrases that are far commoner here than on the aspect's other side, and than in other aspects.

        A phrase's merit is its uses, times the log of how many times as common it is.
        """
        other_side = [(aspect, 1 - side)]
        other_aspects = [(other, its_side) for other, its_side in self._uses if its_side == side and other != aspect]
        merits = {}
        for words, clauses in self._uses[aspect, side].items():
            if len(clauses) < _LEAST_USES:
                continue
            rate = len(clauses) / len(self._clauses[aspect, side])
            ratio = rate / max(self._rate(words, other_side), self._rate(words, other_aspects))
            if ratio >= _LEAST_RATIO:
                merits[words] = len(clauses) * math.log(ratio) * (_SINGLE_WORD if len(words) == 1 else 1)
        return merits

    def _is_fragment(self, words: Words, occurrences: list[_Occurrence]) -> bool:
        """Whether the phrase is part of a longer one, because the same content word always stands beside it.

        "Annoyed by a hidden" is a fragment if "fee" always follows.
        """
        neighbours = [[occurrence.word_after for occurrence in occurrences]]
        if len(words) < _LONGEST:  # A phrase that is too long to show is shown by its end.
            neighbours.append([occurrence.word_before for occurrence in occurrences])
        return any(len(set(beside)) == 1 and self._is_content(beside[0]) for beside in neighbours)

    def _rate(self, words: Words, kinds: Sequence[Kind]) -> float:
        """The smoothed share of those kinds' clauses that hold the phrase."""
        uses = sum(len(self._uses[kind].get(words, ())) for kind in kinds)
        return (uses + 0.5) / (sum(len(self._clauses[kind]) for kind in kinds) + _PRIOR_CLAUSES)

    def _index(self, clauses: Sequence[str]) -> dict[Words, list[int]]:
        """For each phrase, the numbers of the clauses that hold it."""
        uses: dict[Words, list[int]] = defaultdict(list)
        for number, clause in enumerate(clauses):
            for phrase in self._phrases_in(tuple(spellings(clause.lower(), self._dataset.text_format))):
                uses[phrase].append(number)
        return uses

    def _phrases_in(self, words: Words) -> set[Words]:
        """Return the phrases of one clause: runs of up to _LONGEST words that cross no punctuation.

        A phrase ends with a content word. It opens with a negation, or with a content word that is not negated, so that
        "not very clean" never gives "clean".
        """
        found: set[Words] = set()
        openings: list[int] = []  # The positions since the last punctuation at which a phrase may open.
        negated = self._negated(words)
        for at, word in enumerate(words):
            if self._is_content(word):
                if at not in negated:
                    openings.append(at)
                found.update([words[first : at + 1] for first in openings[-_LONGEST:] if at - first < _LONGEST])
            elif word in self._negations:
                openings.append(at)
            elif not word[-1].isalnum():  # Punctuation.
                openings = []
        return found

    def _negated(self, words: Words) -> set[int]:
        """The positions that a negation reaches: the next few words, up to any punctuation."""
        if self._negations.isdisjoint(words):
            return set()
        is_negator = np.array([word in self._negations for word in words])
        is_punctuation = np.array([not (word[-1].isalnum() or self._is_content(word)) for word in words])
        is_negated = negators_of(is_negator, is_punctuation, _NEGATION_REACH) != NOT_NEGATED
        return set(np.flatnonzero(is_negated).tolist())

    def _find(self, words: Words, clause: str) -> _Occurrence:
        """Find the phrase's first use in a clause that has it, and return how it is written and the words beside it."""
        spans = self._dataset.token_spans(clause)
        tokens = tuple(clause[start:end] for start, end in spans)
        first = next(at for at in range(len(tokens)) if tokens[at : at + len(words)] == words)
        last = first + len(words) - 1
        start, end = spans[first][0], spans[last][1]
        touches_word_before = first > 0 and spans[first - 1][1] == start
        if touches_word_before and not words[0].isalpha():  # It opens with the n't of didn't, which is shown whole.
            start = spans[first - 1][0]
        return _Occurrence(
            written=clause[start:end],
            word_before=tokens[first - 1] if first > 0 else "",
            word_after=tokens[last + 1] if last + 1 < len(tokens) else "",
        )
