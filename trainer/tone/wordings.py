"""What a question asks for, in any language that the encoder knows, by the labelled questions most like it.

Those are the *written* questions: synthetic ones that ship with Palate. A *student* is the small, fast stand-in for the
encoder that a large input gets.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from schemas.arrays import Float32Array
from schemas.tokens import words
from trainer.opinions.adapter.written_text import read_written_text
from trainer.opinions.embedder import Embedder
from trainer.opinions.student import Student
from trainer.tone import cues

_ASKED_FOR = {"asks_faults": "complaints", "asks_merits": "praise", "asks_either": "open"}
# A wrong leaning turns every answer, so these are strict. Tuned on the written questions, each left out in turn.
_LEAST_SIMILARITY = 0.7
_LEAST_VOTES = 0.85
_TEMPERATURE = 0.05


@dataclass(frozen=True)
class WordingReader:
    embedder: Embedder | None

    def asked_for(self, wording: str) -> str | None:
        """Return "complaints", "praise", "neutral" or "open", or None if that cannot be told.

        Listed words go first. Failing those, it takes the label of the nearest written question, if that is near enough
        and wins a vote that is weighted by similarity. A student knows only the words of reviews, and is not asked.
        """
        listed = cues.asked_for(wording)
        if listed:
            return listed
        is_column_name = wording.isascii() and len(words(wording)) < 2  # "text", "Q7": not worth embedding.
        if is_column_name or not self.embedder or isinstance(self.embedder, Student):
            return None

        vectors, labels = self._written
        similarities = vectors @ self.embedder.embed([wording])[0]
        nearest = labels[similarities.argmax()]
        votes = softmax(similarities / _TEMPERATURE)[labels == nearest].sum()  # That label's share of them all.
        return str(nearest) if similarities.max() >= _LEAST_SIMILARITY and votes >= _LEAST_VOTES else None

    @cached_property
    def _written(self) -> tuple[Float32Array, np.ndarray]:
        """The written questions' embeddings, [questions, width], and what each asks for."""
        assert self.embedder
        by_kind = read_written_text().by_kind
        labels = {question: label for kind, label in _ASKED_FOR.items() for question in by_kind[kind]}
        return self.embedder.embed(list(labels)), np.array(list(labels.values()))
