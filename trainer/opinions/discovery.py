"""Finds the concrete problems of an input, as entries of a problems file: each a name and some examples.

The complaints of the *sample*, which is the clauses that the sentence encoder has embedded, are clustered into *groups*
(grouping.py). Each group is named with a phrase quoted from it (naming.py). Those that turn out to be no problem are
dropped, and the rest may get a better name (true_names.py).

An *entry* is a named group with its examples. The *surroundings* are what a group is judged against: all the sample's
clauses, complaints or not, and the synthetic problems that ship with Palate.
"""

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
ROOM_FOR_NEW = 5  # So many new problems may be found, however many are already listed.
FEWEST_AUTHORS = 3
# Tuned on apps, clothing, airline and takeaway_zh.
SPARE_GROUPS = 8  # For those that turn out to be no problem.
MOST_VAGUE = 0.17  # The share of a problem's clauses that do not say what is wrong.
EXAMPLES = 10
TYPICAL_SHARE = 0.5  # Of a group. The examples are spread over its more typical members.
_LONGEST_EXAMPLE = 200  # In characters, where a group has enough such members.


@dataclass(frozen=True)
class Discovered:
    """A problem that was found, with where its words come from."""

    problem: Problem
    name_row: int  # The sample's clause that the name quotes.
    example_rows: tuple[int, ...]  # Those of the examples, in their order.
    common_name: str  # A phrase that many authors wrote, or keywords that many use. Empty if there are none.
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
    """Return the problems that the sample's complaints state, those with the most authors first.

    `kept` are problems that are already listed. New ones are looked for only among the complaints that those do not
    cover. Without a `catalogue` of ready-made names, every name is a quote. `item_names` are those of the reviewed
    items: a problem that is named only after one of them is loose.
    """
    complaints = Complaints.of(sample, encoder.kinds)
    if len(complaints) < FEWEST_AUTHORS:
        return []

    def labels_by(problems: Sequence[Problem]) -> BoolArray:
        """Return which of the sample's clauses state which of these problems, [clauses, problems]."""
        classifier = uncorrected_classifier(problems, complaints, sample, encoder)
        return classifier.label(sample.texts, sample.vectors, sample.tones)

    most = max(MOST_PROBLEMS - len(kept), ROOM_FOR_NEW)
    kept_names = [problem.name for problem in kept]
    surroundings = _surroundings(sample, complaints, encoder)
    is_covered = labels_by(kept)[complaints.rows].sum(axis=1) > 0  # [complaints]: whether a kept problem has it
    groups = find_groups(complaints.points.meanings, surroundings, is_covered, most + SPARE_GROUPS, seed)
    found = entries_of(groups, sample, complaints, Namer(sample, complaints, encoder, kept_names))

    # An entry is judged by the clauses that it will be given, which may be more than its group.
    labels = labels_by([*kept, *(entry.problem for entry in found)])[:, len(kept) :]
    chosen = _choose_entries(labels, sample, encoder, surroundings, most)
    found = [found[number] for number in chosen]
    if catalogue is None:
        return found
    names = NameJudge(sample, complaints, encoder, catalogue, item_names).names(
        groups=[np.flatnonzero(labels[:, number]) for number in chosen],
        quotes=[entry.problem.name for entry in found],
        taken=kept_names,
    )
    return [_renamed([found[number] for number in name.groups], name, sample) for name in names]


def _choose_entries(
    labels: BoolArray, sample: Sample, encoder: Embedder, surroundings: Surroundings, most: int
) -> Int64Array:
    """Return up to `most` columns of `labels`, [clauses, entries], that are worth listing, by falling author count.

    An entry is dropped if it is no problem, has too few authors, or is mostly another wording of a far larger one.
    """
    author_counts = np.array([len(set(sample.authors[column])) for column in labels.T], np.int64)
    chosen = np.flatnonzero(_is_problem(labels, sample, encoder, surroundings) & (author_counts >= FEWEST_AUTHORS))
    is_other_wording = surroundings.is_offshoot(labels[:, chosen])
    chosen = chosen[~is_other_wording][:most]
    return chosen[np.argsort(-author_counts[chosen], kind="stable")]


def _renamed(entries: list[Discovered], name: TrueName, sample: Sample) -> Discovered:
    """Merge entries that earned the same name into one, which has that name and the examples of them all."""
    rows = tuple(row for entry in entries for row in entry.example_rows)
    first = entries[0]
    return replace(
        first,
        problem=Problem(name.text, tuple(sample.texts[row] for row in rows)),
        example_rows=rows,
        common_name=first.common_name + name.ending if first.common_name else "",
        is_quoted=name.is_quoted,
        is_loose=name.is_loose,
    )


def _is_problem(labels: BoolArray, sample: Sample, encoder: Embedder, surroundings: Surroundings) -> BoolArray:
    """Return whether each entry's clauses complain, of one thing, and say what that is.

    `labels`, [clauses, entries], says which of the sample's clauses each entry has.
    """
    vagueness = encoder.kinds.probabilities(sample.vectors)[:, KINDS.index("vague_complaint")]
    # An entry's mean vagueness must be low. Each of its clauses counts by how likely it is to be a complaint.
    weights = labels * surroundings.complaint_probabilities[:, None]
    is_concrete = vagueness @ weights <= MOST_VAGUE * weights.sum(axis=0)
    is_about_one_thing = surroundings.holds_together(labels)
    is_problem = is_about_one_thing & is_concrete
    if sample.tones is not None:  # People must also mind it, which mild remarks such as "a short walk" do not show.
        is_problem &= surroundings.is_grievance(labels, sample.tones)
    return np.asarray(is_problem)


def entries_of(groups: Float32Array, sample: Sample, complaints: Complaints, namer: Namer) -> list[Discovered]:
    """Give each group a quoted name and examples. A group for which no name is free is left out.

    `groups`, [complaints, groups], says how clearly each complaint belongs to each, and is 0 where it does not.
    """
    members = []  # For each group, its rows of the sample, the most typical first.
    for weights in groups.T:
        typical_first = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        members.append(complaints.rows[typical_first])
    similarity_to_centres = complaints.similarity(complaints.centres(groups))  # The namer scores phrases with it.
    names = namer.names(members, similarity_to_centres)
    entries = []
    for rows, name in zip(members, names, strict=True):
        if name:
            examples = _examples(sample, rows)
            problem = Problem(name.text, tuple(sample.texts[row] for row in examples))
            entries.append(Discovered(problem, name_row=name.row, example_rows=examples, common_name=name.common))
    return entries


def _surroundings(sample: Sample, complaints: Complaints, encoder: Embedder) -> Surroundings:
    """Place the synthetic problems that ship with Palate, and all the sample's clauses, in the complaints' space."""
    written = encoder.embed([problem.name for problem in read_written_text().problems])
    return Surroundings(
        written_problems=complaints.space.meanings(written),
        clauses=complaints.space.meanings(sample.vectors),
        complaint_probabilities=complaints.gate.probabilities(sample.vectors, sample.tones),
    )


def _examples(sample: Sample, rows: Int64Array) -> tuple[int, ...]:
    """Pick a group's examples, evenly spaced among its more typical clauses, and short ones if there are enough.

    `rows` are the group's rows of the sample, the most typical first. Some of them are returned.
    """
    typical = rows[: max(int(TYPICAL_SHARE * len(rows)), EXAMPLES)].tolist()
    short = [row for row in typical if len(sample.texts[row]) <= _LONGEST_EXAMPLE]
    choice = short if len(short) >= EXAMPLES else typical
    evenly_spaced = np.unique(np.linspace(0, len(choice) - 1, EXAMPLES).astype(int))
    return tuple(choice[place] for place in evenly_spaced)
