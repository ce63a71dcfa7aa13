"""Fits one classifier for discovered and given problems, from the problems file and the sample alone.

The problems' names and examples give centres (prototypes.py). Where those get a known label wrong, a linear correction
is fitted on top (correction.py). Known labels are the file's examples and counter-examples, and any clauses that a
language model labelled. The *sample* is the input's clauses that the sentence encoder has embedded.

A clause's *evidence* for a problem is its score by the centres alone, before any correction. It is above 0 where the
clause is taken to state the problem. A clause's *tone* runs from -1 for a complaint to 1 for praise, or is NaN.
"""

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
_EXAMPLE_WEIGHT = 50.0  # An example or a counter-example.
_UNLABELLED_WEIGHT = 0.3  # One of the sample, whose score is held so that a correction stays local.
_UNLABELLED_CLAUSES = 5_000
_LABELS_THAT_HALVE = 200  # With so many known labels of a problem, the unlabelled clauses weigh half as much.
_EXAMPLE_MARGIN = 0.3  # How far an example should score above 0, and a counter-example below.
_EVIDENCE_PENALTY = 10.0  # See `fit_correction`.
# For further labelled clauses, most of which are negatives. Tuned on complaints about laptops and dining (in Chinese).
_POSITIVE_WEIGHT, _NEGATIVE_WEIGHT = 5.0, 2.0
_POSITIVE_MARGIN, _NEGATIVE_MARGIN = 1.2, 0.8
_LABELLED_EVIDENCE_PENALTY = 3.0


@dataclass(frozen=True)
class Labelled:
    """Clauses whose problems are known, such as those that a language model labelled."""

    texts: Sequence[str]
    labels: BoolArray  # [texts, problems]
    weights: Float32Array | float = 1.0  # Likewise. 0 where a clause was not read for a problem.


@dataclass(frozen=True)
class _TrainingSet:
    """What the correction is fitted to."""

    texts: list[str]
    targets: Float32Array  # [texts, problems]. The sign is the label, and the size is the margin that is enough.
    weights: Float32Array  # [texts, problems]. 0 where the label is unknown.

    def __add__(self, other: "_TrainingSet") -> "_TrainingSet":
        targets, weights = np.vstack([self.targets, other.targets]), np.vstack([self.weights, other.weights])
        return _TrainingSet(self.texts + other.texts, targets, weights)


def fit_classifier(
    problems: Sequence[Problem],
    sample: Sample,
    encoder: Embedder,
    embedder: Embedder | None = None,
    labelled: Labelled | None = None,
) -> ProblemClassifier:
    """Build a classifier from the problems' names and examples, and correct it where it gets a known label wrong.

    `encoder` gave the sample's vectors. `embedder` will embed the clauses that the classifier is used on. If that is
    the encoder's student, the correction is fitted on the student's vectors.
    """
    complaints = Complaints.of(sample, encoder.kinds)
    classifier = uncorrected_classifier(problems, complaints, sample, encoder)
    classifier = replace(classifier, heeds_tone=labelled is None)  # A language model's labels say more than tone.

    known = _known_labels(problems, labelled)
    unlabelled = sample.texts[-_UNLABELLED_CLAUSES:]
    if classifier.heeds_tone and sample.tones is not None:  # Then `known` has only the problems file's sentences.
        tones = np.append(_tones_of_examples(known, sample.texts, sample.tones), sample.tones[-_UNLABELLED_CLAUSES:])
    else:
        tones = np.full(len(known.texts) + len(unlabelled), np.nan, np.float32)

    embed = embedder.embed if isinstance(embedder, Student) else partial(_embed, sample=sample, encoder=encoder)
    penalty = _EVIDENCE_PENALTY if labelled is None else _LABELLED_EVIDENCE_PENALTY
    return _corrected(classifier, known, unlabelled, tones, embed, penalty)


def uncorrected_classifier(
    problems: Sequence[Problem], complaints: Complaints, sample: Sample, encoder: Embedder
) -> ProblemClassifier:
    """Return a classifier that goes only by the centres of the problems' names and examples, with no correction.

    `complaints` are those of the sample. They bring the `gate`, which says how likely a clause is to complain at all,
    and the `space` in which clauses are compared with centres.
    """
    texts = [text for problem in problems for text in (problem.name, *problem.examples)]
    problem_of_text = np.repeat(np.arange(len(problems)), [1 + len(problem.examples) for problem in problems])
    anchors = complaints.space.place(texts, _embed(texts, sample, encoder))
    centres, problem_of_centre = fit_prototypes(complaints, anchors, problem_of_text)
    # A problem may have several centres, which are adjacent. [problems]: the number of each one's first.
    first_centres = np.searchsorted(problem_of_centre, np.arange(len(problems)))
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
    """Return the encoder's vectors, [texts, width]. A text that is in the sample is not embedded again."""
    vectors = dict(zip(sample.texts, sample.vectors, strict=True))
    unread = [text for text in texts if text not in vectors]
    vectors.update(zip(unread, encoder.embed(unread), strict=True))
    return np.array([vectors[text] for text in texts], np.float32).reshape(len(texts), sample.vectors.shape[1])


def _known_labels(problems: Sequence[Problem], labelled: Labelled | None) -> _TrainingSet:
    """Return the problems' examples and counter-examples, followed by the `labelled` clauses."""
    examples = _examples_of(problems)
    if labelled is None:
        return examples
    targets = np.where(labelled.labels, _POSITIVE_MARGIN, -_NEGATIVE_MARGIN)
    weights = np.where(labelled.labels, _POSITIVE_WEIGHT, _NEGATIVE_WEIGHT) * labelled.weights
    return examples + _TrainingSet(list(labelled.texts), targets.astype(np.float32), weights.astype(np.float32))


def _examples_of(problems: Sequence[Problem]) -> _TrainingSet:
    """Return a row for each example and counter-example. It has a label only for the problem that lists it."""
    listed = [
        (text, number, sign)
        for number, problem in enumerate(problems)
        for texts, sign in ((problem.examples, 1), (problem.counter_examples, -1))
        for text in texts
    ]
    signs = np.zeros((len(listed), len(problems)), np.float32)
    for row, (_, number, sign) in enumerate(listed):
        signs[row, number] = sign
    weights: Float32Array = _EXAMPLE_WEIGHT * (signs != 0).astype(np.float32)
    return _TrainingSet([text for text, _, _ in listed], _EXAMPLE_MARGIN * signs, weights)


def _tones_of_examples(examples: _TrainingSet, sample_texts: list[str], sample_tones: Float32Array) -> Float32Array:
    """Return the tone of each example and counter-example, which is known only if the sample has that text.

    Any other gets the tone that makes its label hardest to get right, so that the label holds whatever its real tone:
    neutral for an example, and the harshest for a counter-example.
    """
    tone_of = dict(zip(sample_texts, sample_tones.tolist(), strict=True))
    hardest = np.where((examples.targets > 0).any(axis=1), 0.0, -1.0)
    return np.array([tone_of.get(text, tone) for text, tone in zip(examples.texts, hardest, strict=True)], np.float32)


def _corrected(
    classifier: ProblemClassifier,
    known: _TrainingSet,
    unlabelled: list[str],
    tones: Float32Array,
    embed: Callable[[Sequence[str]], Float32Array],
    evidence_penalty: float,
) -> ProblemClassifier:
    """Return the classifier with a correction for each problem on which it gets a `known` label wrong.

    The `unlabelled` clauses are trained to keep their uncorrected scores, so that little else changes. `tones` are the
    known clauses', then theirs. `evidence_penalty` holds the weight of the evidence near 1.
    """
    known_count = len(known.texts)
    known_vectors = embed(known.texts)
    predicted = classifier.label(known.texts, known_vectors, tones[:known_count])
    is_wrong = (predicted != (known.targets > 0)) & (known.weights > 0)
    columns = np.flatnonzero(is_wrong.any(axis=0))  # The problems to correct.
    if not len(columns):
        return classifier

    vectors = np.vstack([known_vectors, embed(unlabelled)])
    points = classifier.space.place(known.texts + unlabelled, vectors)
    complaint_probabilities = classifier.gate.lenient_probabilities(vectors, tones)
    evidence = classifier.prototypes.evidence(points, complaint_probabilities)  # [clauses, problems]
    training = known + _pseudo_labels(unlabelled, evidence[known_count:], known)
    scales, linear = fit_correction(
        points, evidence[:, columns], training.targets[:, columns], training.weights[:, columns], evidence_penalty
    )

    # [corrected problems, all problems]: a product with it puts each corrected problem's column in its place. The
    # others are left with a scale of 1 and a correction of 0.
    to_all = np.eye(len(classifier.names), dtype=np.float32)[columns]
    # The least probability of a complaint is lowered until no clause that is known to state a problem is shut out.
    positive_probabilities = complaint_probabilities[:known_count][(known.targets > 0).any(axis=1)]
    return replace(
        classifier,
        evidence_scales=1 + (scales - 1) @ to_all,
        correction=Linear(linear.meaning_weights @ to_all, linear.word_weights @ to_all, linear.biases @ to_all),
        least_probability=float(positive_probabilities.min(initial=classifier.least_probability)),
    )


def _pseudo_labels(texts: list[str], evidence: Float32Array, known: _TrainingSet) -> _TrainingSet:
    """Return unlabelled clauses as training rows whose labels are the uncorrected classifier's answers.

    They keep a correction from changing clauses that nobody labelled. `evidence`, [texts, problems], is that
    classifier's scores. The more true labels of a problem are `known`, the less these rows weigh for it.
    """
    targets = evidence.clip(-_EXAMPLE_MARGIN, _EXAMPLE_MARGIN)  # No wider margin is asked of them than of an example.
    label_counts = (known.weights > 0).sum(axis=0, dtype=np.float32)  # [problems]
    weight_of_problem = _UNLABELLED_WEIGHT / (1 + label_counts / _LABELS_THAT_HALVE)
    return _TrainingSet(texts, targets, weights=np.full(targets.shape, weight_of_problem, np.float32))
