"""Finds the concrete problems of an input, as entries of a problems file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.opinions.adapter.written_text import read_written_text
from trainer.opinions.catalogue import Catalogue
from trainer.opinions.classifier_fitting import uncorrected_classifier
from trainer.opinions.complaints import Complaints
from trainer.opinions.embedder import Embedder
from trainer.opinions.grouping import Surroundings, find_groups
from trainer.opinions.kinds import KINDS
from trainer.opinions.naming import Namer
from trainer.opinions.problem_file import Problem
from trainer.opinions.sample import Sample
from trainer.opinions.true_names import NameJudge, TrueName

MOST_PROBLEMS = 30
ROOM_FOR_NEW = 5  # However many are kept.
FEWEST_AUTHORS = 3
# Tuned on apps, clothing, airline and takeaway_zh.
SPARE_GROUPS = 8  # For those that turn out to be no problem.
MOST_VAGUE = 0.17  # The share of a problem's clauses that do not say what is wrong.
EXAMPLES = 10
TYPICAL_SHARE = 0.5  # Of a group. The examples are spread over its more typical members.
_LONGEST_EXAMPLE = 200  # In characters, where a group has enough such members.


@dataclass(frozen=True)
class Discovered:
    problem: Problem
    name_row: int  # The sample's clause that the name quotes.
    example_rows: tuple[int, ...]  # Those of the examples, in their order.
    common_name: str  # Made only of words that many authors use. Empty if there are none.
    is_quoted: bool = True  # Otherwise the name is in Palate's words, and the two fields about the name do not apply.
    is_loose: bool = False  # The name is true of too few of the clauses to make a headline.


def discover(
    sample: Sample,
    encoder: Embedder,
    kept: Sequence[Problem] = (),
    seed: int = 0,
    catalogue: Catalogue | None = None,
    item_names: Collection[str] = (),
) -> list[Discovered]:
    """The largest first. With `kept`, only new problems, among the complaints that those do not cover.

    Without the encoder's `catalogue`, every name is a quote.
    """
    complaints = Complaints.of(sample, encoder.kinds)
    if len(complaints) < FEWEST_AUTHORS:
        return []

    def labels_by(problems: Sequence[Problem]) -> BoolArray:
        classifier = uncorrected_classifier(problems, complaints, sample, encoder)
        return classifier.label(sample.texts, sample.vectors, sample.tones)

    most = max(MOST_PROBLEMS - len(kept), ROOM_FOR_NEW)
    surroundings = _surroundings(sample, complaints, encoder)
    is_covered = labels_by(kept)[complaints.rows].sum(axis=1) > 0
    groups = find_groups(complaints.points.meanings, surroundings, is_covered, most + SPARE_GROUPS, seed)
    found = entries_of(
        groups, sample, complaints, Namer(sample, complaints, encoder, [problem.name for problem in kept])
    )

    # An entry is judged by the clauses that it will be given, which may be more than its group.
    labels = labels_by([*kept, *(entry.problem for entry in found)])[:, len(kept) :]
    author_counts = np.array([len(set(sample.authors[column])) for column in labels.T], np.int64)
    worthy = np.flatnonzero(_is_problem(labels, sample, encoder, surroundings) & (author_counts >= FEWEST_AUTHORS))
    worthy = worthy[~surroundings.is_offshoot(labels[:, worthy])][:most]
    worthy = worthy[np.argsort(-author_counts[worthy], kind="stable")]
    found = [found[number] for number in worthy]
    if catalogue is None:
        return found
    names = NameJudge(sample, complaints, encoder, catalogue, item_names).names(
        groups=[np.flatnonzero(labels[:, number]) for number in worthy],
        quotes=[entry.problem.name for entry in found],
        taken=[problem.name for problem in kept],
    )
    return [_renamed([found[number] for number in name.groups], name, sample) for name in names]


def _renamed(entries: list[Discovered], name: TrueName, sample: Sample) -> Discovered:
    """One entry, with the examples of them all."""
    rows = tuple(row for entry in entries for row in entry.example_rows)
    problem = Problem(name.text, tuple(sample.texts[row] for row in rows))
    return replace(entries[0], problem=problem, example_rows=rows, is_quoted=name.is_quoted, is_loose=name.is_loose)


def _is_problem(labels: BoolArray, sample: Sample, encoder: Embedder, surroundings: Surroundings) -> BoolArray:
    """[entries]: whether its clauses complain, of one thing, and say what that is."""
    vagueness = encoder.kinds.probabilities(sample.vectors)[:, KINDS.index("vague_complaint")]
    weights = labels * surroundings.complaint_probabilities[:, None]
    is_problem = surroundings.holds_together(labels) & (vagueness @ weights <= MOST_VAGUE * weights.sum(axis=0))
    if sample.tones is not None:
        is_problem &= surroundings.is_grievance(labels, sample.tones)
    return np.asarray(is_problem)


def entries_of(groups: Float32Array, sample: Sample, complaints: Complaints, namer: Namer) -> list[Discovered]:
    members = [
        complaints.rows[np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]] for weights in groups.T
    ]
    names = namer.names(members, complaints.similarity(complaints.centres(groups)))
    entries = []
    for rows, name in zip(members, names, strict=True):
        if name:
            examples = _examples(sample, rows)
            problem = Problem(name.text, tuple(sample.texts[row] for row in examples))
            entries.append(Discovered(problem, name.row, examples, name.common))
    return entries


def _surroundings(sample: Sample, complaints: Complaints, encoder: Embedder) -> Surroundings:
    written = encoder.embed([problem.name for problem in read_written_text().problems])
    meanings_of = complaints.space.meanings
    return Surroundings(
        meanings_of(written), meanings_of(sample.vectors), complaints.gate.probabilities(sample.vectors, sample.tones)
    )


def _examples(sample: Sample, rows: Int64Array) -> tuple[int, ...]:
    """`rows` are a group's, the most typical first."""
    typical = rows[: max(int(TYPICAL_SHARE * len(rows)), EXAMPLES)].tolist()
    short = [row for row in typical if len(sample.texts[row]) <= _LONGEST_EXAMPLE]
    choice = short if len(short) >= EXAMPLES else typical
    return tuple(choice[place] for place in np.unique(np.linspace(0, len(choice) - 1, EXAMPLES).astype(int)))
