"""The state of the keyword expansion between passes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipelines.aspects import published
from pipelines.aspects.discovery.survey import Complaint
from pipelines.aspects.guarded import Guard
from pipelines.aspects.keywords import Keywords
from pipelines.aspects.readings import readings
from pipelines.aspects.seeds import Seeds
from pipelines.aspects.statistics import PassCounts
from pipelines.aspects.word_space import WordSpace
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray

MAX_PASSES = 10
_MOST_COMPLAINTS = 10


@dataclass(frozen=True)
class Expansion:
    seeds: Seeds
    chosen_by: str  # "user", or as `Survey.choose_seeds` says.
    keywords: Keywords
    complaints: Sequence[Complaint] = ()  # Once it has converged, only those that no aspect covers.
    passes: int = 0
    converged: bool = False
    unseen_seeds: tuple[str, ...] = ()
    guard: Guard | None = None
    is_kept: bool = False  # The seeds are an earlier run's.
    sketch: Sequence[int] = ()  # Of train, by which the next run tells whether to keep them.

    def after(self, counts: PassCounts, vocabulary: Vocabulary, space: WordSpace | None) -> "Expansion":
        """The state after one more pass. Only the guarded method has a word space."""
        keywords, number, guard, unseen = self.keywords, self.passes + 1, self.guard, self.unseen_seeds
        if number == 1:
            # A seed may be missing from a sample of train, or occur only inside a longer one.
            found = zip(keywords.entries, counts.keyword_uses, strict=True)
            seen = {
                own.word for own, uses in found if uses or (len(own.stems) == 1 and own.stems[0] in vocabulary.rows)
            }
            unseen = tuple(dict.fromkeys(own.word for own in keywords.entries if own.word not in seen))
        if space:
            guard = guard or Guard.fit(keywords, counts, space, vocabulary, self._free_words(vocabulary))
            keywords = guard.expand(keywords, counts, space, vocabulary, number)
        elif keywords.expansion == "published":
            keywords = published.expand(keywords, counts, vocabulary, self._free_words(vocabulary), number)
        state = replace(self, keywords=keywords, passes=number, unseen_seeds=unseen, guard=guard)
        if len(keywords.entries) == len(self.keywords.entries) or number == MAX_PASSES:
            return replace(state, converged=True, guard=None, complaints=state._uncovered(counts, vocabulary))
        return state

    def to_json(self) -> dict[str, Any]:
        return {
            "preset": self.seeds.preset,
            "chosen_by": self.chosen_by,
            "passes": self.passes,
            "exclude": self.seeds.exclude,
            "unseen_seeds": self.unseen_seeds,
            "complaints": {own.phrase: own.share for own in self.complaints},
            **self.keywords.to_json(),
        }

    def _uncovered(self, counts: PassCounts, vocabulary: Vocabulary) -> list[Complaint]:
        """The complaints that are no keyword, and whose sentences mostly hold none."""
        keywords = {vocabulary.rows.get(stem) for own in self.keywords.entries for stem in own.stems}
        is_bare = 2 * counts.beside[:, -1] > counts.sentences_with[:, -1]
        return [own for own in self.complaints if own.row not in keywords and is_bare[own.row]][:_MOST_COMPLAINTS]

    def _free_words(self, vocabulary: Vocabulary) -> BoolArray:
        taken = {own.stems for own in self.keywords.entries}
        taken |= {stems for phrase in self.seeds.exclude for stems in readings(phrase, vocabulary)}
        # The "special" of "special effects" would seem to keep that seed's company.
        taken |= {(stem,) for own in self.keywords.entries for stem in own.stems[:-1]}
        return np.array([(stem,) not in taken for stem in vocabulary.rows])
