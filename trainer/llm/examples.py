"""Examples for proposed problems. They show the user what each is, and keep it the same problem under a new name."""

from collections.abc import Sequence

import numpy as np

from trainer.llm.labels import Reading
from trainer.opinions.embedder import Embedder
from trainer.opinions.problem_file import Problem

_EXAMPLES = 3
_MOST_CANDIDATES = 200
_LONGEST = 140  # In characters.


def with_examples(problems: Sequence[Problem], readings: Sequence[Reading], embedder: Embedder) -> list[Problem]:
    """Return the problems, each with examples from the clauses that the language model labelled with it.

    They are those nearest to the mean of its clauses' embeddings, and short ones first. No two problems share one.
    """
    taken: set[str] = set()
    illustrated = []
    for place, problem in enumerate(problems):
        stating = (reading.texts[clause] for reading in readings for clause in np.flatnonzero(reading.labels[:, place]))
        texts = [text for text in dict.fromkeys(stating) if text not in taken][:_MOST_CANDIDATES]
        if texts:
            vectors = embedder.embed(texts)
            typical_first = [texts[row] for row in np.argsort(-vectors @ vectors.mean(axis=0), kind="stable")]
            texts = sorted(typical_first, key=lambda text: len(text) > _LONGEST)[:_EXAMPLES]
        taken.update(texts)
        illustrated.append(Problem(problem.name, tuple(texts)))
    return illustrated
