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

    Each of the `readings` is its labels of one review. No two problems share an example.
    """
    taken: set[str] = set()
    illustrated = []
    for number, problem in enumerate(problems):
        candidates = [text for text in _clauses_labelled(number, readings) if text not in taken]
        examples = _most_typical(candidates[:_MOST_CANDIDATES], embedder)
        taken.update(examples)
        illustrated.append(Problem(problem.name, tuple(examples)))
    return illustrated


def _clauses_labelled(problem_number: int, readings: Sequence[Reading]) -> list[str]:
    """Return the distinct clauses that have this problem. A reading's `labels` are [its clauses, problems]."""
    texts = (reading.texts[row] for reading in readings for row in np.flatnonzero(reading.labels[:, problem_number]))
    return list(dict.fromkeys(texts))


def _most_typical(texts: list[str], embedder: Embedder) -> list[str]:
    """Return the few texts that are nearest to the mean of their embeddings. A long one is only a last resort."""
    if not texts:
        return []
    vectors = embedder.embed(texts)
    typical_first = [texts[row] for row in np.argsort(-vectors @ vectors.mean(axis=0), kind="stable")]
    return sorted(typical_first, key=lambda text: len(text) > _LONGEST)[:_EXAMPLES]
