"""One classifier for discovered and given problems, from the problems file and the sample alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from schemas.arrays import BoolArray, Float32Array
from trainer.opinions.classifier import ProblemClassifier, Prototypes, Thresholds
from trainer.opinions.complaints import Complaints
from trainer.opinions.correction import fit_correction
from trainer.opinions.embedder import Embedder
from trainer.opinions.problem_file import Problem
from trainer.opinions.prototypes import fit_prototypes
from trainer.opinions.sample import Sample
from trainer.opinions.space import Linear
from trainer.opinions.student import Student

# How much it counts to get a clause right.
_FILE_WEIGHT = 50.0  # An example or a counter-example.
_UNLABELLED_WEIGHT = 0.3  # One of the sample, whose verdict is held so that a correction stays local.
_UNLABELLED_CLAUSES = 5_000
_LABELS_THAT_HALVE = 200
_FILE_MARGIN = 0.3
_EVIDENCE_PENALTY = 10.0
# For further labelled clauses, most of which are negatives. Tuned on complaints about laptops and dining (in Chinese).
_POSITIVE_WEIGHT, _NEGATIVE_WEIGHT = 5.0, 2.0
_POSITIVE_MARGIN, _NEGATIVE_MARGIN = 1.2, 0.8
_LABELLED_EVIDENCE_PENALTY = 3.0


@dataclass(frozen=True)
class Labelled:
    """Clauses that someone has read."""

    texts: Sequence[str]
    labels: BoolArray  # [texts, problems]
    weights: Float32Array | float = 1.0  # Likewise. 0 where a clause was not read for a problem.


@dataclass(frozen=True)
class _Lessons:
    texts: list[str]
    targets: Float32Array  # [texts, problems], as `fit_correction` takes them
    weights: Float32Array

    def __add__(self, other: "_Lessons") -> "_Lessons":
        targets, weights = np.vstack([self.targets, other.targets]), np.vstack([self.weights, other.weights])
        return _Lessons(self.texts + other.texts, targets, weights)


def fit_classifier(
    problems: Sequence[Problem],
    sample: Sample,
    encoder: Embedder,
    embedder: Embedder | None = None,
    labelled: Labelled | None = None,
) -> ProblemClassifier:
    """`encoder` gave the sample's vectors. `embedder` will give those that are labelled, if it is not the encoder."""
    complaints = Complaints.of(sample, encoder.kinds)
    classifier = uncorrected_classifier(problems, complaints, sample, encoder)
    embed = embedder.embed if isinstance(embedder, Student) else partial(_embed, sample=sample, encoder=encoder)
    penalty = _EVIDENCE_PENALTY if labelled is None else _LABELLED_EVIDENCE_PENALTY
    known, unlabelled = _known_labels(problems, labelled), sample.texts[-_UNLABELLED_CLAUSES:]
    classifier = replace(classifier, heeds_tone=labelled is None)
    tones = np.full(len(known.texts) + len(unlabelled), np.nan, np.float32)
    if classifier.heeds_tone and sample.tones is not None:
        tones = np.append(_tones_of_quoted(known, sample.texts, sample.tones), sample.tones[-_UNLABELLED_CLAUSES:])
    return _corrected(classifier, known, unlabelled, tones, embed, penalty)


def uncorrected_classifier(
    problems: Sequence[Problem], complaints: Complaints, sample: Sample, encoder: Embedder
) -> ProblemClassifier:
    """By the names and examples alone."""
    texts = [text for problem in problems for text in (problem.name, *problem.examples)]
    owners = np.repeat(np.arange(len(problems)), [1 + len(problem.examples) for problem in problems])
    anchors = complaints.space.place(texts, _embed(texts, sample, encoder))
    centres, centre_problems = fit_prototypes(complaints, anchors, owners)
    first_centres = np.searchsorted(centre_problems, np.arange(len(problems)))
    thresholds = Thresholds()
    return ProblemClassifier(
        names=[problem.name for problem in problems],
        gate=complaints.gate,
        space=complaints.space,
        prototypes=Prototypes(complaints.similarity(centres), first_centres, thresholds),
        evidence_scales=np.ones(len(problems), np.float32),
        correction=Linear.zeros(complaints.space, len(problems)),
        least_probability=thresholds.complaint,
    )


def _embed(texts: Sequence[str], sample: Sample, encoder: Embedder) -> Float32Array:
    """With the sample's vectors, where it has the text."""
    vectors = dict(zip(sample.texts, sample.vectors, strict=True))
    unread = [text for text in texts if text not in vectors]
    vectors.update(zip(unread, encoder.embed(unread), strict=True))
    return np.array([vectors[text] for text in texts], np.float32).reshape(len(texts), sample.vectors.shape[1])


def _known_labels(problems: Sequence[Problem], labelled: Labelled | None) -> _Lessons:
    quoted = [
        (text, number, sign)
        for number, problem in enumerate(problems)
        for texts, sign in ((problem.examples, 1), (problem.counter_examples, -1))
        for text in texts
    ]
    signs = np.zeros((len(quoted), len(problems)), np.float32)
    for row, (_, number, sign) in enumerate(quoted):
        signs[row, number] = sign
    file_weights: Float32Array = _FILE_WEIGHT * (signs != 0).astype(np.float32)
    lessons = _Lessons([text for text, _, _ in quoted], _FILE_MARGIN * signs, file_weights)
    if labelled is None:
        return lessons
    targets = np.where(labelled.labels, _POSITIVE_MARGIN, -_NEGATIVE_MARGIN)
    weights = np.where(labelled.labels, _POSITIVE_WEIGHT, _NEGATIVE_WEIGHT) * labelled.weights
    return lessons + _Lessons(list(labelled.texts), targets.astype(np.float32), weights.astype(np.float32))


def _tones_of_quoted(quoted: _Lessons, texts: list[str], tones: Float32Array) -> Float32Array:
    """One that is not among `texts` is given the tone that would do it most harm, so that its label holds at any."""
    tone_of = dict(zip(texts, tones.tolist(), strict=True))
    worst = np.where((quoted.targets > 0).any(axis=1), 0.0, -1.0)
    return np.array([tone_of.get(text, tone) for text, tone in zip(quoted.texts, worst, strict=True)], np.float32)


def _corrected(
    classifier: ProblemClassifier,
    known: _Lessons,
    unlabelled: list[str],
    tones: Float32Array,
    embed: Callable[[Sequence[str]], Float32Array],
    evidence_penalty: float,
) -> ProblemClassifier:
    """Only a problem that gets a known label wrong is corrected. `tones` are the known clauses', then the others'."""
    known_vectors = embed(known.texts)
    known_labels = classifier.label(known.texts, known_vectors, tones[: len(known.texts)])
    is_wrong = (known_labels != (known.targets > 0)) & (known.weights > 0)
    columns = np.flatnonzero(is_wrong.any(axis=0))
    if not len(columns):
        return classifier

    texts, vectors = known.texts + unlabelled, np.vstack([known_vectors, embed(unlabelled)])
    points, probabilities = (
        classifier.space.place(texts, vectors),
        classifier.gate.lenient_probabilities(vectors, tones),
    )
    evidence = classifier.prototypes.evidence(points, probabilities)
    held = evidence[len(known.texts) :].clip(-_FILE_MARGIN, _FILE_MARGIN)
    # The more clauses are labelled, the less the prototypes' verdicts on the others count.
    held_weight = _UNLABELLED_WEIGHT / (1 + (known.weights > 0).sum(axis=0, dtype=np.float32) / _LABELS_THAT_HALVE)
    lessons = known + _Lessons(unlabelled, held, np.full(held.shape, held_weight, np.float32))
    scales, linear = fit_correction(
        points, evidence[:, columns], lessons.targets[:, columns], lessons.weights[:, columns], evidence_penalty
    )

    spread = np.eye(len(classifier.names), dtype=np.float32)[columns]  # From the corrected problems to all.
    positives = probabilities[: len(known.texts)][(known.targets > 0).any(axis=1)]
    return replace(
        classifier,
        evidence_scales=1 + (scales - 1) @ spread,
        correction=Linear(linear.meaning_weights @ spread, linear.word_weights @ spread, linear.biases @ spread),
        least_probability=float(positives.min(initial=classifier.least_probability)),
    )
