"""From a problem's name and examples to its centres among an input's complaints.

The name and the examples are the problem's *anchors*. Anchors that are alike make one *sense* of the problem, and each
sense gets a centre. The complaints nearest to a centre then move it towards the way in which this input's authors put
it. That is Rocchio's pseudo-relevance feedback.

A clause, like a centre, has two parts: its `meanings`, a reduced embedding, and its `words`, a TF-IDF vector.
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
NAME_DISTANCE = 0.6  # A name that is further from every group of examples is left out.
NEIGHBOURS = 10
_EXAMPLES_THAT_OUTVOTE_A_NAME = 3


def fit_prototypes(
    complaints: Complaints, anchors: Points, problem_of_anchor: Int64Array
) -> tuple[Centres, Int64Array]:
    """Return a centre for each sense of each problem, and the number of each centre's problem.

    Among the `anchors`, each problem's stand together, with its name first.
    """
    # [anchors, senses]: 1 where the anchor has that sense. There are at most as many senses as anchors.
    members = np.zeros((len(anchors), len(anchors)), np.float32)
    problem_of_sense: list[int] = []
    for problem in np.unique(problem_of_anchor):
        rows = np.flatnonzero(problem_of_anchor == problem)
        for has_sense in _senses(complaints, anchors.meanings[rows]):
            members[rows[has_sense], len(problem_of_sense)] = 1
            problem_of_sense.append(problem)
    members = members[:, : len(problem_of_sense)]

    start = Centres(unit_length(members.T @ anchors.meanings), unit_length(anchors.words.transposed_times(members).T))
    centres = start
    for threshold in FEEDBACK_SIMILARITIES:
        weights = _feedback_weights(complaints.similarities(centres), threshold)
        centres = _with_feedback(start, complaints, weights)
    return centres, np.array(problem_of_sense, np.int64)


def _feedback_weights(similarities: Float32Array, threshold: float) -> Float32Array:
    """Return how much each complaint moves each centre, from their `similarities`. Both are [complaints, centres].

    It is by how much the similarity passes the threshold, and 0 but for the complaint's nearest centres.
    """
    is_nearest = similarities >= similarities.max(axis=1, keepdims=True, initial=0) - FEEDBACK_MARGIN
    weights: Float32Array = (similarities - threshold).clip(0) * is_nearest
    return weights


def _with_feedback(start: Centres, complaints: Complaints, weights: Float32Array) -> Centres:
    """Blend the anchors' centres, `start`, with those of the complaints that have `weights`, [complaints, centres].

    The less weight a centre's complaints have in all, the less they are trusted.
    """
    feedback = complaints.centres(weights)
    support = weights.sum(axis=0)[:, None]
    trust = support / (support + FEEDBACK_PRIOR)
    meanings = unit_length(trust * feedback.meanings + MEANING_ANCHOR * start.meanings)
    words = trust * feedback.words + WORD_ANCHOR * start.words
    # The feedback's words are a sum of one vector for each language. Scaling the blend to unit length would let a
    # second language weaken the first. So it is divided by the length that it would have with one language.
    lengths = np.linalg.norm(trust * unit_length(feedback.words) + WORD_ANCHOR * start.words, axis=1, keepdims=True)
    return Centres(meanings, words / np.maximum(lengths, 1e-6))


def _senses(complaints: Complaints, meanings: Float32Array) -> list[BoolArray]:
    """Split one problem's anchors into senses, each a mask over the anchors. So a merged problem keeps both halves.

    `meanings` are the anchors' embeddings, [anchors, width], with the name first.
    """
    # One sentence alone is too noisy to compare, so each is averaged with its nearest complaints.
    nearest = np.argsort(-meanings @ complaints.points.meanings.T, axis=1)[:, :NEIGHBOURS]
    smoothed = unit_length(meanings + complaints.points.meanings[nearest].sum(axis=1))
    if len(meanings) <= _EXAMPLES_THAT_OUTVOTE_A_NAME:
        return _clusters(smoothed)
    # With enough examples, only they are clustered, and the name joins the nearest group. A name that is unlike every
    # group is a mere label, such as a team's, and is left out.
    name, examples = smoothed[0], smoothed[1:]
    groups = _clusters(examples)
    distances = np.array([1 - (examples[group] @ name).mean() for group in groups])
    has_name = (distances == distances.min()) & (distances < NAME_DISTANCE)  # [groups]
    return [np.append(named, group) for named, group in zip(has_name, groups, strict=True)]


def _clusters(vectors: Float32Array) -> list[BoolArray]:
    """Cluster unit vectors by average linkage on cosine distance. Return a mask over them for each cluster."""
    if len(vectors) == 1:
        return [np.ones(1, np.bool_)]
    distances = (1 - vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].clip(0)
    groups = fcluster(linkage(distances, "average"), SENSE_DISTANCE, "distance")
    return [groups == group for group in np.unique(groups)]
