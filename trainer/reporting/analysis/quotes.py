"""The few clauses that stand for a count on the page itself. The list of reviews has the rest."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from schemas.tokens import words

# Chosen on the pages of apps and hotels, with benchmarks.report_quotes.
_READABLE_BYTES = 70  # Bytes, as a character says more in the scripts that need more of them.
_LONGEST_BYTES = 400
_FRAGMENT = 0.7  # The factor for a clause that starts in the middle of a sentence.
_MOST_ALIKE = 0.5  # The share of their words that two quotes may have in common.
_BASE_TYPICALITY = 0.01  # So that clauses with no typical word are still ranked, by their other merits.


class Candidate(NamedTuple):
    text: str
    review: int  # Its row in the ledger.
    support: float  # From 0 to 1: how plainly it is what it is counted for, by its tone, rating and other subjects.


class QuotePicker:
    def __init__(self, background: Iterable[str]) -> None:
        """`background` has clauses on all subjects, which show how common each word is in general."""
        bags = [set(words(text)) for text in background]
        self._uses, self._clauses = Counter(word for bag in bags for word in bag), len(bags)

    def pick(self, candidates: Sequence[Candidate], count: int, exemplars: Sequence[str] = ()) -> list[Candidate]:
        """Return up to `count` of the most typical candidates, of different reviews and in different words.

        A typical clause has words that the other candidates and the `exemplars` use, and other clauses do not.
        Exemplars are texts that say what the quotes are to show, such as a problem's name and examples.
        """
        candidates = [candidate for candidate in candidates if len(candidate.text.encode()) <= _LONGEST_BYTES]
        bags = [set(words(candidate.text)) for candidate in candidates]  # Each one's distinct words.
        weights = self._word_weights(bags, exemplars)

        def merit(at: int) -> float:
            typicality = math.fsum(weights[word] for word in bags[at]) / math.sqrt(len(bags[at]) + 1)
            return (typicality + _BASE_TYPICALITY) * _readability(candidates[at].text) * candidates[at].support

        def echoes(at: int, other: int) -> bool:
            is_alike = len(bags[at] & bags[other]) > _MOST_ALIKE * len(bags[at] | bags[other])
            return is_alike or candidates[at].review == candidates[other].review

        picked: list[int] = []
        for at in sorted(range(len(candidates)), key=merit, reverse=True):
            if len(picked) < count and not any(echoes(at, other) for other in picked):
                picked.append(at)
        return [candidates[at] for at in picked]

    def _word_weights(self, bags: list[set[str]], exemplars: Sequence[str]) -> dict[str, float]:
        """Return how characteristic each of the candidates' words is. `bags` has each candidate's distinct words."""
        uses = Counter(word for bag in bags for word in bag)
        in_exemplars = Counter(word for text in exemplars for word in set(words(text)))
        weights = {}
        for word in uses:
            share_of_others = (uses[word] - 1) / len(bags)  # A candidate's own use of it shows nothing.
            share_of_exemplars = in_exemplars[word] / max(len(exemplars), 1)
            weights[word] = self._weight(word, share_of_others + share_of_exemplars)
        return weights

    def _weight(self, word: str, share: float) -> float:
        """Return how characteristic a word is: its term of the KL divergence from the background, or 0 if it is rarer.

        `share` is its share of the other candidates, plus its share of the exemplars.
        """
        usual = (self._uses[word] + 1) / (self._clauses + 1)
        return share * math.log(share / usual) if share > usual else 0.0


def _readability(text: str) -> float:
    """Score a clause from 0 to 1, by a bell curve over the log of its length. Opening in lower case lowers that."""
    by_length = math.exp(-(math.log(len(text.encode()) / _READABLE_BYTES) ** 2))
    return by_length * (_FRAGMENT if text[0].islower() else 1)
