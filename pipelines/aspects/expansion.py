"""The state of the keyword expansion between passes.

Each topic (or aspect) starts from a few keywords, its seeds. A pass labels a sample of the train split with the
keywords so far, counts the words by topic, and lets more words join: by the method of guarded.py or of published.py. A
complaint is a term that goes with low ratings. Those that no topic covers are suggested to the user as new seeds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipelines.aspects import published
from pipelines.aspects.discovery.seed_choice import Complaint
from pipelines.aspects.guarded import Guard
from pipelines.aspects.keywords import Keywords
from pipelines.aspects.seeds import Seeds
from pipelines.aspects.statistics import PassCounts
from pipelines.aspects.stem_sequences import stem_sequences
from pipelines.aspects.word_space import WordSpace
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray

MAX_PASSES = 10
_MAX_COMPLAINTS = 10


@dataclass(frozen=True)
class Expansion:
    seeds: Seeds
    chosen_by: str  # "user", or as `Discovery.choose_seeds` says.
    keywords: Keywords
    complaints: Sequence[Complaint] = ()  # Once it has converged, only those that no aspect covers.
    passes: int = 0
    converged: bool = False
    unseen_seeds: tuple[str, ...] = ()  # Those that never occur in train.
    guard: Guard | None = None  # The guarded method's model, from the first pass until the last.
    is_kept: bool = False  # The seeds are an earlier run's.
    sketch: Sequence[int] = ()  # Some hashes of train's reviews, by which the next run tells whether to keep the seeds.

    def after(self, counts: PassCounts, vocabulary: Vocabulary, space: WordSpace | None) -> "Expansion":
        """Return the state after one more pass, whose `counts` were taken with the keywords so far.

        `space` holds the word vectors of the guarded method, and is None for the others. The expansion has converged
        once a pass adds no word, or after MAX_PASSES.
        """
        pass_number = self.passes + 1
        keywords, guard = self.keywords, self.guard
        if space:
            guard = guard or Guard.fit(keywords, counts, space, vocabulary, self._free_words(vocabulary))
            keywords = guard.expand(keywords, counts, space, vocabulary, pass_number)
        elif keywords.expansion == "published":
            keywords = published.expand(keywords, counts, vocabulary, self._free_words(vocabulary), pass_number)

        unseen_seeds = self._unseen_seeds(counts, vocabulary) if pass_number == 1 else self.unseen_seeds
        state = replace(self, keywords=keywords, passes=pass_number, unseen_seeds=unseen_seeds, guard=guard)
        no_word_joined = len(keywords.entries) == len(self.keywords.entries)
        if no_word_joined or pass_number == MAX_PASSES:
            complaints = state._uncovered_complaints(counts, vocabulary)
            return replace(state, converged=True, guard=None, complaints=complaints)
        return state

    def to_json(self) -> dict[str, Any]:
        return {
            "preset": self.seeds.preset,
            "chosen_by": self.chosen_by,
            "passes": self.passes,
            "exclude": self.seeds.exclude,
            "unseen_seeds": self.unseen_seeds,
            "complaints": {complaint.phrase: complaint.share for complaint in self.complaints},
            **self.keywords.to_json(),
        }

    def _unseen_seeds(self, counts: PassCounts, vocabulary: Vocabulary) -> tuple[str, ...]:
        """Return the seeds that train never holds, given the counts of the first pass."""
        seen = set()
        for keyword, uses in zip(self.keywords.entries, counts.keyword_uses, strict=True):
            # A word that train has may be missing from its sample, or occur only inside a longer seed.
            is_in_vocabulary = len(keyword.stems) == 1 and keyword.stems[0] in vocabulary.rows
            if uses or is_in_vocabulary:
                seen.add(keyword.word)
        return tuple(dict.fromkeys(keyword.word for keyword in self.keywords.entries if keyword.word not in seen))

    def _uncovered_complaints(self, counts: PassCounts, vocabulary: Vocabulary) -> list[Complaint]:
        """Return the leading complaints that are no keyword, and whose sentences mostly hold none."""
        keyword_rows = {vocabulary.rows.get(stem) for keyword in self.keywords.entries for stem in keyword.stems}
        # Both are [vocabulary]: the sentences with each word. A complaint's `row` is that of its rarest word.
        sentences_without_keyword = counts.co_occurrences[:, -1]
        all_sentences = counts.sentences_with_word[:, -1]
        is_mostly_unlabelled = 2 * sentences_without_keyword > all_sentences
        uncovered = [
            complaint
            for complaint in self.complaints
            if complaint.row not in keyword_rows and is_mostly_unlabelled[complaint.row]
        ]
        return uncovered[:_MAX_COMPLAINTS]

    def _free_words(self, vocabulary: Vocabulary) -> BoolArray:
        """Return [vocabulary]: whether each word may still join, being neither a keyword nor excluded."""
        taken = {keyword.stems for keyword in self.keywords.entries}
        taken |= {stems for phrase in self.seeds.exclude for stems in stem_sequences(phrase, vocabulary)}
        # A phrase's leading words may not join: "special" would, just because it is part of the seed "special effects".
        taken |= {(stem,) for keyword in self.keywords.entries for stem in keyword.stems[:-1]}
        return np.array([(stem,) not in taken for stem in vocabulary.rows])
