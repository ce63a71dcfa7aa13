"""From a problem's name and examples to its centres among an input's complaints.

This is Rocchio's pseudo-relevance feedback: the complaints nearest to the examples move the centre towards the way in
which this input's authors put it.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.opinions.arrays import unit_length
from trainer.opinions.complaints import Centres, Complaints
from trainer.opinions.space import Points

# Tuned on apps, clothing, airline and takeaway_zh.
FEEDBACK_SIMILARITIES = (0.125, 0.22)  # From which a complaint moves a centre, in each round.
FEEDBACK_MARGIN = 0.04  # Another centre may be so much nearer.
MEANING_ANCHOR, WORD_ANCHOR = 0.7, 0.5  # The weight of the name and examples, beside 1 for the feedback.
FEEDBACK_PRIOR = 0.3  # Feedback of so little weight is half trusted.
SENSE_DISTANCE = 0.8  # Examples further apart, in cosine distance, get centres apart.
NAME_DISTANCE = 0.6
NEIGHBOURS = 10
_EXAMPLES_THAT_OUTVOTE_A_NAME = 3


def fit_prototypes(complaints: Complaints, anchors: Points, owners: Int64Array) -> tuple[Centres, Int64Array]:
    """Centres, and the problem of each. `anchors` are names and examples: each problem's together, its name first."""
    members = np.zeros((len(anchors), len(anchors)), np.float32)  # [anchors, senses]. There are fewer senses.
    problems: list[int] = []
    for problem in np.unique(owners):
        rows = np.flatnonzero(owners == problem)
        for sense in _senses(complaints, anchors.meanings[rows]):
            members[rows[sense], len(problems)] = 1
            problems.append(problem)
    members = members[:, : len(problems)]
    start = Centres(unit_length(members.T @ anchors.meanings), unit_length(anchors.words.transposed_times(members).T))
    centres = start
    for threshold in FEEDBACK_SIMILARITIES:
        centres = _with_feedback(start, complaints, member_weights(complaints.similarities(centres), threshold))
    return centres, np.array(problems, np.int64)


def member_weights(similarities: Float32Array, threshold: float) -> Float32Array:
    """[complaints, centres]: by how much a complaint passes the threshold, at its nearest centres."""
    is_nearest = similarities >= similarities.max(axis=1, keepdims=True, initial=0) - FEEDBACK_MARGIN
    weights: Float32Array = (similarities - threshold).clip(0) * is_nearest
    return weights


def _with_feedback(start: Centres, complaints: Complaints, weights: Float32Array) -> Centres:
    feedback = complaints.centres(weights)
    support = weights.sum(axis=0)[:, None]
    trust = support / (support + FEEDBACK_PRIOR)
    meanings = unit_length(trust * feedback.meanings + MEANING_ANCHOR * start.meanings)
    # The length is that which one language would give, so that a second one takes nothing from the first.
    lengths = np.linalg.norm(trust * unit_length(feedback.words) + WORD_ANCHOR * start.words, axis=1, keepdims=True)
    return Centres(meanings, (trust * feedback.words + WORD_ANCHOR * start.words) / np.maximum(lengths, 1e-6))


def _senses(complaints: Complaints, meanings: Float32Array) -> list[BoolArray]:
    """Groups of like anchors, of which the first is the name. Each gets a centre, so a merged problem keeps both."""
    # One sentence alone is too noisy to compare, so each is averaged with its nearest complaints.
    nearest = np.argsort(-meanings @ complaints.points.meanings.T, axis=1)[:, :NEIGHBOURS]
    profiles = unit_length(meanings + complaints.points.meanings[nearest].sum(axis=1))
    if len(meanings) <= _EXAMPLES_THAT_OUTVOTE_A_NAME:
        return _linked(profiles)
    # The name then decides no group. One that is unlike every group is a label, such as a team's, and is left out.
    groups = _linked(profiles[1:])
    distances = np.array([1 - (profiles[1:][group] @ profiles[0]).mean() for group in groups])
    has_name = (distances == distances.min()) & (distances < NAME_DISTANCE)
    return [np.append(named, group) for named, group in zip(has_name, groups, strict=True)]


def _linked(profiles: Float32Array) -> list[BoolArray]:
    if len(profiles) == 1:
        return [np.ones(1, np.bool_)]
    distances = (1 - profiles @ profiles.T)[np.triu_indices(len(profiles), 1)].clip(0)
    groups = fcluster(linkage(distances, "average"), SENSE_DISTANCE, "distance")
    return [groups == group for group in np.unique(groups)]
