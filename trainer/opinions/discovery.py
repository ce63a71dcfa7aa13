"""Finds the concrete problems of an input, as entries of a problems file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainer.opinions.adapter.written_text import read_written_text
from trainer.opinions.arrays import Integers
from trainer.opinions.classifier_fitting import uncorrected_classifier
from trainer.opinions.complaints import Complaints
from trainer.opinions.embedder import Embedder
from trainer.opinions.grouping import Surroundings, find_groups
from trainer.opinions.naming import Namer
from trainer.opinions.problem_file import Problem
from trainer.opinions.sample import Sample

MOST_PROBLEMS = 30
ROOM_FOR_NEW = 5  # However many are kept.
FEWEST_AUTHORS = 3
# Tuned on apps, clothing, airline and takeaway_zh.
EXAMPLES = 10
TYPICAL_SHARE = 0.5  # Of a group. The examples are spread over its more typical members.
_LONGEST_EXAMPLE = 200  # In characters, where a group has enough such members.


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
    classifier = uncorrected_classifier(kept, complaints, sample, encoder)
    is_covered = classifier.label(sample.take(complaints.rows).texts, sample.vectors[complaints.rows]).any(axis=1)
    most = max(MOST_PROBLEMS - len(kept), ROOM_FOR_NEW)
    groups = find_groups(complaints.points.meanings, _surroundings(sample, complaints, encoder), is_covered, most, seed)

    namer = Namer(sample, complaints.space, encoder, taken=[problem.name for problem in kept])
    similarity = complaints.similarity(complaints.centres(groups))
    found = []
    for group in np.argsort(-np.count_nonzero(groups, axis=0), kind="stable"):
        weights = groups[:, group]
        rows = complaints.rows[np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]]
        if len(set(sample.authors[rows])) >= FEWEST_AUTHORS and (name := namer.name(rows, similarity.only(group))):
            examples = _examples(sample, rows)
            problem = Problem(name.text, tuple(sample.texts[row] for row in examples))
            found.append(Discovered(problem, name.row, examples, name.common))
    return found


def _surroundings(sample: Sample, complaints: Complaints, encoder: Embedder) -> Surroundings:
    written = encoder.embed([problem.name for problem in read_written_text().problems])
    meanings_of = complaints.space.meanings
    return Surroundings(meanings_of(written), meanings_of(sample.vectors), encoder.kinds.states_problem(sample.vectors))


def _examples(sample: Sample, rows: Integers) -> tuple[int, ...]:
    """`rows` are a group's, the most typical first."""
    typical = rows[: max(int(TYPICAL_SHARE * len(rows)), EXAMPLES)].tolist()
    short = [row for row in typical if len(sample.texts[row]) <= _LONGEST_EXAMPLE]
    choice = short if len(short) >= EXAMPLES else typical
    return tuple(choice[place] for place in np.unique(np.linspace(0, len(choice) - 1, EXAMPLES).astype(int)))
