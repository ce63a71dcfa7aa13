"""What the analysis knows of the reviews' texts, in numbers.

A mention is one review naming one topic. A text is a review that has one, and goes by its row in the ledger. A tone
runs from -1 to 1, and the two sides are COMPLAINT and PRAISE. A root is the signed square root of a tone.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from schemas.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from trainer.reporting.analysis import summing
from trainer.reporting.analysis.summing import ALL_CLAUSES, COMPLAINT, PRAISE, SIDES
from trainer.reporting.analysis.tally import Tally

__all__ = ["ALL_CLAUSES", "COMPLAINT", "PRAISE", "ROW_COLUMNS", "SIDES", "Mentions"]

ROW_COLUMNS = ["sentence", "offset", "text", "aspects", "problems", "tone"]


@dataclass(frozen=True)
class Mentions:
    aspect_names: list[str]
    # The types are narrow, as there may be tens of millions of mentions.
    reviews: NDArray[np.int32]  # [mentions]: rows of the ledger, ascending
    aspects: NDArray[np.int8]  # [mentions], as are the next five
    tones: Float32Array  # NaN in a language that no source of tone knows.
    # The mean of the tones' signed roots: the rest of a review sways a tone's size, and never its sign.
    roots: Float32Array
    weights: Float32Array  # How much it counts in its topic's score.
    moods: Float32Array  # How far the root of the review's other topics is above the usual.
    sizes: Float32Array  # In clauses. One on two topics is half each's.
    tallies: NDArray[np.int16]  # [mentions, sides]: the clauses that complain, and those that praise

    read: Int64Array  # The rows whose text has a tone or a problem: what every share is a share of.
    lengths: Int64Array  # [texts], in characters
    mass: Float32Array  # [texts, sides]: the summed strength of all complaints, and of all praise
    peaks: Float32Array  # [texts, sides]: the strength of the strongest complaint, and of the strongest praise
    text_tallies: NDArray[np.int32]  # [texts, sides + 1]: the clauses on each side, and then all
    coverage: float  # The share of texts that name a topic.

    problems: Tally
    problem_mildness: Float64Array  # [problems]: the share of each one's clauses that are no plain complaint
    vague_topics: frozenset[int] = frozenset()  # Named by such words as "good & app". They make no finding.
    loose_problems: frozenset[int] = frozenset()  # Their names fit too few of their clauses. Nor do they make one.

    @classmethod
    def collect(
        cls, parts: Iterable[pa.Table], core_words: Mapping[str, str], problem_names: Sequence[str] = ()
    ) -> Self:
        """Sum tables of sentence rows, each of which holds whole reviews, in the ledger's order.

        `core_words` has, by topic, a regular expression for its surest keywords, or else "".
        """
        sums = (summing.Sums.of(rows, core_words, problem_names) for rows in parts)
        return cls.of_sums(sums, list(core_words), problem_names)

    @classmethod
    def of_sums(cls, parts: Iterable[summing.Sums], aspect_names: list[str], problem_names: Sequence[str]) -> Self:
        """Join the sums of consecutive parts of the ledger, and work out the moods, which need all of them."""
        # MENTION and TEXT are the types of record arrays. Each list starts with an empty part, as there may be none.
        mention_parts, text_parts = [np.zeros(0, summing.MENTION)], [np.zeros(0, summing.TEXT)]
        problem_parts = [sparse.csr_array((0, len(problem_names)), dtype=np.int32)]
        mild_clauses = np.zeros(len(problem_names))  # [problems]: each one's clauses that are no plain complaint
        for sums in parts:
            sums.mentions["review"] += sum(map(len, text_parts))  # Each part numbers its reviews from 0.
            mention_parts.append(sums.mentions)
            text_parts.append(sums.texts)
            problem_parts.append(sums.problems)
            mild_clauses += sums.mild_clauses
        texts = np.concatenate(text_parts)
        problems = Tally(list(problem_names), sparse.vstack(problem_parts, format="csr").tocsc())

        def column(name: str) -> NDArray[Any]:
            return np.concatenate([part[name] for part in mention_parts])

        tones, roots, weights = column("tone"), column("root"), column("weight")
        total_weight = max(weights[~np.isnan(tones)].sum(dtype=np.float64), 1e-12)
        usual_root = float(np.nansum(roots * weights, dtype=np.float64) / total_weight)
        # "rest_root" sums the roots of the review's clauses on other topics, and "rest_size" counts them. So a mood is
        # their mean less the usual root. The 1 shrinks it toward 0 where they are few.
        moods = (column("rest_root") - usual_root * column("rest_size")) / (column("rest_size") + 1)
        return cls(
            aspect_names=aspect_names,
            reviews=column("review"),
            aspects=column("topic"),
            tones=tones,
            roots=roots,
            weights=weights,
            moods=moods,
            sizes=column("size"),
            tallies=column("tallies"),
            read=np.flatnonzero(texts["has_tone"] | (problems.clauses.sum(axis=1) > 0)),
            lengths=texts["length"].astype(np.int64),
            mass=texts["mass"],
            peaks=texts["peaks"],
            text_tallies=texts["tallies"],
            coverage=float(texts["has_topic"].sum() / max(len(texts), 1)),
            problems=problems,
            problem_mildness=mild_clauses / problems.clauses.sum(axis=0).clip(min=1),
        )

    @property
    def has_tone(self) -> bool:
        return bool(len(self.read))

    @property
    def text_count(self) -> int:
        """How many reviews have a text. They are the ledger's first rows."""
        return len(self.lengths)

    @property
    def mostly_complains(self) -> BoolArray:
        """[texts]: whether its complaints outweigh its praise."""
        return self.mass[:, COMPLAINT] > self.mass[:, PRAISE]

    @cached_property
    def named(self) -> Tally:
        """The topics that each review names, in whatever tone."""
        return self._tally(np.ones(len(self.reviews), np.int16))

    @cached_property
    def complaints(self) -> Tally:
        return self._tally(self.tallies[:, COMPLAINT])

    @cached_property
    def praise(self) -> Tally:
        return self._tally(self.tallies[:, PRAISE])

    def _tally(self, clauses: NDArray[np.int16]) -> Tally:
        """Turn a count of clauses for each mention into a Tally of [texts, topics]."""
        has_any = clauses > 0
        places = self.reviews[has_any], self.aspects[has_any]
        return Tally(
            self.aspect_names, sparse.csc_array((clauses[has_any], places), (self.text_count, len(self.aspect_names)))
        )
