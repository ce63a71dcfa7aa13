"""Finds the concrete problems of an input, as entries of a problems file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainer.opinions.arrays import Integers
from trainer.opinions.classifier_fitting import uncorrected_classifier
from trainer.opinions.complaints import Complaints
from trainer.opinions.embedder import Embedder
from trainer.opinions.grouping import find_groups
from trainer.opinions.naming import Namer
from trainer.opinions.problem_file import Problem
from trainer.opinions.sample import Sample

MOST_PROBLEMS = 30
FEWEST_AUTHORS = 3
EXAMPLES = 8
_LONGEST_EXAMPLE = 160  # In characters.


@dataclass(frozen=True)
class Discovered:
    problem: Problem
    name_row: int  # The sample's clause that the name quotes.
    example_rows: tuple[int, ...]  # Those of the examples, in their order.
    common_name: str  # Made only of words that many authors use. Empty if there are none.


def discover(sample: Sample, encoder: Embedder, kept: Sequence[Problem] = (), seed: int = 0) -> list[Discovered]:
    """The largest first. With `kept`, only new problems, among the complaints that those do not cover."""
    complaints = Complaints.of(sample, encoder.kinds)
    if len(complaints) < FEWEST_AUTHORS:
        return []
    if kept:
        classifier = uncorrected_classifier(kept, complaints, sample, encoder)
        is_covered = classifier.label(sample.take(complaints.rows).texts, sample.vectors[complaints.rows]).any(axis=1)
    groups = find_groups(complaints, MOST_PROBLEMS, seed)
    if kept:
        groups = groups[:, is_covered @ groups < 0.3 * groups.sum(axis=0)]
    namer = Namer(sample, complaints.space, encoder)
    found = []
    for weights in groups.T[np.argsort(-(groups > 0).sum(axis=0), kind="stable")]:
        members = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        rows = complaints.rows[members]
        if len(set(sample.authors[rows])) < FEWEST_AUTHORS:
            continue
        name = namer.name(rows, complaints.similarity(complaints.centres(weights[:, None])))
        examples = _examples(sample, rows)
        problem = Problem(name.text, tuple(sample.texts[row] for row in examples))
        found.append(Discovered(problem, name.row, examples, name.common))
    return found


def _examples(sample: Sample, rows: Integers) -> tuple[int, ...]:
    typical = rows[: max(len(rows) // 3, EXAMPLES)]
    return tuple(typical[np.unique(np.linspace(0, len(typical) - 1, EXAMPLES).astype(int))].tolist())
