"""The state of the keyword expansion between passes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipelines.aspects import published
from pipelines.aspects.domains import FALLBACK, fitting_preset
from pipelines.aspects.guarded import Guard
from pipelines.aspects.keywords import Keywords
from pipelines.aspects.readings import readings
from pipelines.aspects.seeds import Seeds, load_seeds
from pipelines.aspects.statistics import PassCounts
from pipelines.aspects.word_space import WordSpace
from pipelines.core.arrays import Bools
from pipelines.text.vocabulary import Vocabulary

MAX_PASSES = 10


@dataclass(frozen=True)
class Expansion:
    seeds: Seeds
    chosen_by: str  # "user", "fit" (a preset that fits train) or "default" (none fits).
    keywords: Keywords
    passes: int = 0
    converged: bool = False
    unseen_seeds: tuple[str, ...] = ()
    guard: Guard | None = None

    @classmethod
    def start(cls, seeds: Seeds | None, method: str, vocabulary: Vocabulary, tokens: int) -> "Expansion":
        chosen_by = "user"
        if seeds is None:
            preset = fitting_preset(vocabulary, tokens)
            seeds, chosen_by = load_seeds(preset or FALLBACK), "fit" if preset else "default"
        return cls(seeds, chosen_by, Keywords.from_seeds(seeds, method, vocabulary))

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
        converged = len(keywords.entries) == len(self.keywords.entries) or number == MAX_PASSES
        guard = None if converged else guard
        return replace(self, keywords=keywords, passes=number, converged=converged, unseen_seeds=unseen, guard=guard)

    def to_json(self) -> dict[str, Any]:
        return {
            "preset": self.seeds.preset,
            "chosen_by": self.chosen_by,
            "passes": self.passes,
            "exclude": self.seeds.exclude,
            "unseen_seeds": self.unseen_seeds,
            **self.keywords.to_json(),
        }

    def _free_words(self, vocabulary: Vocabulary) -> Bools:
        taken = {own.stems for own in self.keywords.entries}
        taken |= {stems for phrase in self.seeds.exclude for stems in readings(phrase, vocabulary)}
        # The "special" of "special effects" would seem to keep that seed's company.
        taken |= {(stem,) for own in self.keywords.entries for stem in own.stems[:-1]}
        return np.array([(stem,) not in taken for stem in vocabulary.rows])
