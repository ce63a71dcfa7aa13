"""For the closing summary: how many sentences each aspect got, with an example, and each language's reviews."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from schemas import tables
from schemas.ragged import lengths_and_values, owners_of

_EXAMPLE_LENGTH = 12  # Tokens: long enough to read as a sentence, short enough for one line.
_EXAMPLE_CHARACTERS = 160


@dataclass(frozen=True)
class Coverage:
    total: int
    sentences: Counter[str]
    examples: dict[str, tuple[int, int, str]]  # The lowest (misfit, twin key, sentence), so order is no matter.
    reviews: Counter[tuple[str, bool]]  # By language, and by whether they have an aspect.

    @classmethod
    def of(cls, reviews: pa.Table, names: tuple[str, ...]) -> "Coverage":
        sentence_counts, sentences = lengths_and_values(reviews["sentences"])
        bits = lengths_and_values(reviews["sentence_aspects"])[1].to_numpy()
        off_length = np.abs(reviews["tokens"].combine_chunks().flatten().value_lengths().to_numpy() - _EXAMPLE_LENGTH)
        owners = owners_of(sentence_counts)
        keys, is_covered = reviews["twin_key"].to_numpy()[owners], np.bincount(owners, bits) > 0
        is_counted = reviews["copy_of"].is_null().to_numpy()[owners]
        counts, examples = Counter({tables.OTHERS: int((bits[is_counted] == 0).sum())}), {}
        for bit, name in enumerate(names):
            rows = np.flatnonzero(bits >> bit & is_counted)
            counts[name] = len(rows)
            if len(rows):
                misfit = off_length[rows] + _EXAMPLE_LENGTH * (bits[rows] != 1 << bit)
                rows = rows[misfit == misfit.min()]
                first = min(sentences.take(rows[keys[rows] == keys[rows].min()]).to_pylist())
                examples[name] = int(misfit.min()), int(keys[rows].min()), first[:_EXAMPLE_CHARACTERS]
        by_language = Counter(zip(reviews["language"].to_pylist(), is_covered.tolist(), strict=True))
        return cls(int(is_counted.sum()), counts, examples, by_language)

    def __add__(self, other: "Coverage") -> "Coverage":
        examples = {
            name: min(side[name] for side in (self.examples, other.examples) if name in side)
            for name in self.examples | other.examples
        }
        return Coverage(
            self.total + other.total, self.sentences + other.sentences, examples, self.reviews + other.reviews
        )

    def by_language(self) -> dict[str, Any]:
        """The commonest first."""
        counts = {code: self.reviews[code, True] + self.reviews[code, False] for code, _ in self.reviews}
        return {
            code: {
                "reviews": count,
                "share": count / self.reviews.total(),
                "coverage": self.reviews[code, True] / count,
            }
            for code, count in sorted(counts.items(), key=lambda own: (-own[1], own[0]))
        }

    def to_json(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {
            name: {"share": self.sentences[name] / self.total, "example": self.examples.get(name, (None,))[-1]}
            for name in (*names, tables.OTHERS)
        }
