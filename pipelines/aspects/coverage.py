"""How many sentences each aspect got, with an example, for the closing summary."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from schemas import tables
from schemas.ragged import owners_of

_EXAMPLE_LENGTH = 12  # Tokens: long enough to read as a sentence, short enough for one line.
_EXAMPLE_CHARACTERS = 160


@dataclass(frozen=True)
class Coverage:
    total: int
    sentences: Counter[str]
    examples: dict[str, tuple[int, int, str]]  # The lowest (misfit, twin key, sentence), so order is no matter.

    @classmethod
    def of(cls, reviews: pa.Table, names: tuple[str, ...]) -> "Coverage":
        labels, sentences = (
            reviews["sentence_aspects"].combine_chunks(),
            reviews["sentences"].combine_chunks().flatten(),
        )
        bits = labels.flatten().to_numpy()
        off_length = np.abs(reviews["tokens"].combine_chunks().flatten().value_lengths().to_numpy() - _EXAMPLE_LENGTH)
        keys = reviews["twin_key"].to_numpy()[owners_of(labels.value_lengths().to_numpy())]
        counts, examples = Counter({tables.OTHERS: int((bits == 0).sum())}), {}
        for bit, name in enumerate(names):
            rows = np.flatnonzero(bits >> bit & 1)
            counts[name] = len(rows)
            if len(rows):
                misfit = off_length[rows] + _EXAMPLE_LENGTH * (bits[rows] != 1 << bit)
                rows = rows[misfit == misfit.min()]
                first = min(sentences.take(rows[keys[rows] == keys[rows].min()]).to_pylist())
                examples[name] = int(misfit.min()), int(keys[rows].min()), first[:_EXAMPLE_CHARACTERS]
        return cls(len(bits), counts, examples)

    def __add__(self, other: "Coverage") -> "Coverage":
        examples = {
            name: min(side[name] for side in (self.examples, other.examples) if name in side)
            for name in self.examples | other.examples
        }
        return Coverage(self.total + other.total, self.sentences + other.sentences, examples)

    def to_json(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {
            name: {"share": self.sentences[name] / self.total, "example": self.examples.get(name, (None,))[-1]}
            for name in (*names, tables.OTHERS)
        }
