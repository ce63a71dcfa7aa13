"""Groups complaints by the problem that they state.

Plain k-means cuts a large problem into several, and must put every complaint somewhere. So it only proposes groups
here. Each drifts to the nearest dense place (mean shift), and those that explain most without overlapping are kept.
"""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from trainer.opinions.arrays import Floats, Integers, unit_length
from trainer.opinions.complaints import Complaints

# Tuned on apps, clothing, airline and takeaway_zh.
PROPOSALS = 80
COMPLAINTS_PER_PROPOSAL = 6  # At least.
SHIFTS = 3
SHIFT_SIMILARITY, MEMBER_SIMILARITY = 0.25, 0.2
OVERLAP_PENALTY = 0.5
TWIN_COSINE = 0.7
_KMEANS_ROUNDS = 8


def find_groups(complaints: Complaints, most: int, seed: int = 0) -> Floats:
    """[complaints, groups]: how clearly each complaint belongs to each group. Most entries are 0."""
    weights = _proposals(complaints.points.meanings, seed)
    for _ in range(SHIFTS):
        weights = (_similarities(complaints, weights) - SHIFT_SIMILARITY).clip(0)
    gains = (_similarities(complaints, weights) - MEMBER_SIMILARITY).clip(0)
    weights = _nearest_only(gains[:, _cover(gains, most)])
    for _ in range(2):
        weights = _nearest_only((_similarities(complaints, weights) - MEMBER_SIMILARITY).clip(0))
    return _merge_twins(complaints, weights[:, weights.any(axis=0)])


def _similarities(complaints: Complaints, weights: Floats) -> Floats:
    return complaints.similarities(complaints.centres(weights))


def _nearest_only(weights: Floats) -> Floats:
    nearest: Floats = weights * (weights >= weights.max(axis=1, keepdims=True, initial=0))
    return nearest


def _proposals(meanings: Floats, seed: int) -> Floats:
    """Spherical k-means, on meaning alone, so that no group starts from a language or a name."""
    count = min(PROPOSALS, max(len(meanings) // COMPLAINTS_PER_PROPOSAL, 1))
    centres = kmeans_plusplus(meanings, count, random_state=seed)[0]
    for _ in range(_KMEANS_ROUNDS):
        weights = _nearest_only((meanings @ centres.T - MEMBER_SIMILARITY).clip(0))
        centres = unit_length(weights.T @ meanings)
    return weights


def _cover(gains: Floats, most: int) -> Integers:
    """Greedily, the groups that add most to how well the complaints are explained."""
    explained = np.zeros((len(gains), 1), np.float32)
    chosen: list[int] = []
    while len(chosen) < most:
        added = (gains - explained).clip(0).sum(axis=0)
        worth = added - OVERLAP_PENALTY * (gains.sum(axis=0) - added)
        if worth.max() <= 0:
            break
        chosen.append(int(worth.argmax()))
        explained = np.maximum(explained, gains[:, chosen[-1:]])
    return np.array(chosen, np.int64)


def _merge_twins(complaints: Complaints, weights: Floats) -> Floats:
    while weights.shape[1] > 1:
        centres = unit_length(weights.T @ complaints.points.meanings)
        cosines = np.triu(centres @ centres.T, 1)
        first, second = np.unravel_index(cosines.argmax(), cosines.shape)
        if cosines[first, second] < TWIN_COSINE:
            break
        weights[:, first] += weights[:, second]
        weights = np.delete(weights, second, axis=1)
    return weights
