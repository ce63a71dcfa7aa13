"""Groups complaints by the problem that they state. It goes by embeddings alone, so that no language makes a group.

Plain k-means cuts a large problem into several, and must put every complaint somewhere. So it only proposes groups
here, as do the *written problems*, which are synthetic ones that ship with Palate. Each proposal drifts to the nearest
dense place (mean shift), and the concrete ones that explain most without overlapping are kept.

meanings  [complaints, width]: embeddings of unit length
weights   [complaints, groups]: how clearly a complaint belongs to a group, and 0 if it does not
labels    [clauses, problems]: which of all the clauses, complaints or not, a classifier gives to each problem
"""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import kmeans_plusplus

from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.opinions.arrays import unit_length
from trainer.opinions.gate import USUAL_TONE

# Tuned on apps, clothing, airline and takeaway_zh.
KMEANS_PROPOSALS, WRITTEN_PROPOSALS = 80, 40
SHIFTS = 3
SHIFT_COSINE, MEMBER_COSINE = 0.36, 0.29
OVERLAP_PENALTY = 0.5
TWIN_COSINE = 0.6
VAGUE, CONCRETE = 0.65, 1.1  # The range over which a group's concreteness starts to count.
LEAST_COHESION, _SHARE_WEIGHT = 0.95, 0.3
LEAST_AGREEMENT = 0.42  # The length of the mean of a problem's clauses. Below it, they tell of many things.
LEAST_GRIEVANCE = 0.7  # Set by reading the groups of reviews of hotels and of courses.
OFFSHOOT_COSINE, OFFSHOOT_SIZE = 0.35, 0.4  # The size is a share of the larger problem's.
_MOST_COVERED = 0.3  # Of a new group's weight, by kept problems.
_COMPLAINTS_PER_PROPOSAL = 5  # At least.
_KMEANS_ROUNDS = 8


@dataclass(frozen=True)
class Surroundings:
    """What tells a problem from a group that only shares a subject, such as the product's name."""

    written_problems: Float32Array  # [written problems, width]
    clauses: Float32Array  # [clauses, width]: complaints or not
    complaint_probabilities: Float32Array  # [clauses]

    def concreteness(self, centres: Float32Array) -> Float32Array:
        """Return how surely each centre is that of a concrete problem, from 0 to 1.

        A problem is like a written one, or is seldom spoken of except to complain, or both.
        """
        likeness, complaint_share = self._likeness_and_complaint_share(centres)
        concreteness: Float32Array = ((likeness + complaint_share - VAGUE) / (CONCRETE - VAGUE)).clip(0, 1)
        return concreteness

    def holds_together(self, labels: BoolArray) -> BoolArray:
        """Return whether each problem's clauses tell of one thing. If only a word joins them, their meanings differ.

        The length of the mean of their unit vectors, their agreement, measures that. A middling one is enough if the
        problem is like a written one, or if most clauses near it complain.
        """
        means = labels.T @ self.clauses / np.maximum(labels.sum(axis=0), 1)[:, None]
        likeness, complaint_share = self._likeness_and_complaint_share(unit_length(means))
        agreement = np.linalg.norm(means, axis=1)
        cohesion = agreement + likeness + _SHARE_WEIGHT * complaint_share
        holds: BoolArray = (cohesion >= LEAST_COHESION) & (agreement >= LEAST_AGREEMENT)
        return holds

    def is_grievance(self, labels: BoolArray, tones: Float32Array) -> BoolArray:
        """Return whether each problem is one that people mind, given the clauses' `tones`, from -1 to 1.

        It is not if its clauses are mild, and most clauses that are like them do not complain: "a short walk".
        """
        _, complaint_share = self._likeness_and_complaint_share(unit_length(labels.T @ self.clauses))
        clause_harshness = -np.nan_to_num(tones, nan=USUAL_TONE)
        harshness = clause_harshness @ labels / np.maximum(labels.sum(axis=0), 1)  # [problems]: its clauses' mean
        is_grievance: BoolArray = complaint_share + harshness >= LEAST_GRIEVANCE
        return is_grievance

    def is_offshoot(self, labels: BoolArray) -> BoolArray:
        """Return whether each problem lies beside a far larger one, of which it is then mostly another wording."""
        centres, sizes = unit_length(labels.T @ self.clauses), labels.sum(axis=0)
        is_beside = centres @ centres.T > OFFSHOOT_COSINE  # [problems, other problems], as is the next
        is_far_smaller = sizes[:, None] < OFFSHOOT_SIZE * sizes
        return np.asarray((is_beside & is_far_smaller).any(axis=1))

    def _likeness_and_complaint_share(self, centres: Float32Array) -> tuple[Float32Array, Float32Array]:
        """Return each centre's cosine to the nearest written problem, and the share of complaints near it."""
        nearness = (self.clauses @ centres.T - SHIFT_COSINE).clip(0)  # [clauses, centres]: a clause's say in the share
        complaint_share = self.complaint_probabilities @ nearness / (nearness.sum(axis=0) + 1e-6)
        return (centres @ self.written_problems.T).max(axis=1), complaint_share


def find_groups(
    meanings: Float32Array, surroundings: Surroundings, is_covered: BoolArray, most: int, seed: int
) -> Float32Array:
    """Return the weights of up to `most` groups, [complaints, groups]. A complaint belongs only to its nearest group.

    `is_covered` marks the complaints that a listed problem already has. They join no group, and a proposal that lies
    much among them is dropped.
    """
    weights = _proposals(meanings, surroundings.written_problems, seed)
    for _ in range(SHIFTS):
        weights = _memberships(meanings, weights, SHIFT_COSINE)
    weights = _memberships(meanings, weights, MEMBER_COSINE)  # A lower bar, so that the settled groups take in more.

    covered_weights = is_covered @ weights  # [groups], as are the next two
    is_new = covered_weights < _MOST_COVERED * weights.sum(axis=0)
    merits = is_new * surroundings.concreteness(unit_length(weights.T @ meanings))
    chosen = _greedy_cover(weights, most, merits)
    weights = _nearest_only(weights[:, chosen])
    weights[is_covered] = 0
    return _merge_twins(meanings, weights[:, weights.any(axis=0)])


def _proposals(meanings: Float32Array, written_problems: Float32Array, seed: int) -> Float32Array:
    """Return the weights of the groups of k-means, and of the written problems that suit these complaints best."""
    near_written = (meanings @ written_problems.T - MEMBER_COSINE).clip(0)
    return np.hstack([_kmeans(meanings, seed), near_written[:, _greedy_cover(near_written, WRITTEN_PROPOSALS)]])


def _memberships(meanings: Float32Array, weights: Float32Array, least_cosine: float) -> Float32Array:
    """Take a step of mean shift: the new weights are by how much a complaint's cosine to a group passes `least_cosine`.

    The cosine is to the sum of the group's other members. In a small group, each would otherwise vouch for itself.
    """
    sums = weights.T @ meanings  # [groups, width]
    products = meanings @ sums.T  # [complaints, groups]
    # Without a complaint x of weight w, a sum s is s - wx. As |x| = 1, |s - wx|² = |s|² - 2w(x·s) + w².
    squared_lengths = (sums**2).sum(axis=1) - 2 * weights * products + weights**2
    cosines: Float32Array = (products - weights) / np.sqrt(squared_lengths.clip(1e-4))
    return (cosines - least_cosine).clip(0)


def _nearest_only(weights: Float32Array) -> Float32Array:
    """Keep each complaint's highest weight, and set its others to 0."""
    nearest: Float32Array = weights * (weights >= weights.max(axis=1, keepdims=True, initial=0))
    return nearest


def _kmeans(meanings: Float32Array, seed: int) -> Float32Array:
    """Return the weights of the groups of spherical k-means. A complaint that is far from every centre joins none."""
    count = min(KMEANS_PROPOSALS, max(len(meanings) // _COMPLAINTS_PER_PROPOSAL, 1))
    centres = kmeans_plusplus(meanings, count, random_state=seed)[0]
    for _ in range(_KMEANS_ROUNDS):
        weights = _nearest_only((meanings @ centres.T - MEMBER_COSINE).clip(0))
        centres = unit_length(weights.T @ meanings)
    return weights


def _greedy_cover(weights: Float32Array, most: int, merits: Float32Array | float = 1.0) -> Int64Array:
    """Return the numbers of up to `most` groups, picked one by one for how much more of the complaints they explain.

    A complaint is explained as far as its highest weight in a picked group. A group's worth is what it adds to that,
    less a penalty for what it only repeats, times its entry in `merits`, [groups].
    """
    rows, groups = np.nonzero(weights)
    values, totals = weights[rows, groups], weights.sum(axis=0)
    explained = np.zeros(len(weights), np.float32)  # [complaints]
    chosen: list[int] = []
    while len(chosen) < most:
        added = np.bincount(groups, (values - explained[rows]).clip(0), len(totals))  # [groups]
        repeated = totals - added
        worth = merits * (added - OVERLAP_PENALTY * repeated)
        if worth.max() <= 0:
            break
        chosen.append(int(worth.argmax()))
        explained = np.maximum(explained, weights[:, chosen[-1]])
    return np.array(chosen, np.int64)


def _merge_twins(meanings: Float32Array, weights: Float32Array) -> Float32Array:
    """Merge the two groups whose centres are nearest, again and again, until none are as near as TWIN_COSINE."""
    while weights.shape[1] > 1:
        centres = unit_length(weights.T @ meanings)
        cosines = np.triu(centres @ centres.T, 1)
        first, second = np.unravel_index(cosines.argmax(), cosines.shape)
        if cosines[first, second] < TWIN_COSINE:
            break
        weights[:, first] += weights[:, second]
        weights = np.delete(weights, second, axis=1)
    return weights
