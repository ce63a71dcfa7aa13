"""Finds groups of similar complaints that the recent reviews have and the earlier ones all but lack.

This is a scan statistic (Kulldorff 1997). Each recent complaint is a seed, which is moved a few times to the mean of
its nearest complaints (mean shift). The nearest few to where it ends are a candidate. Nothing draws a candidate towards
the recent reviews, so it has a fair test, which allows for the number of candidates.

A window is one choice of which reviews count as recent, such as those of the last 30 days, given as a mask. `points`
are the complaints' vectors, [complaints, width], and `owners` gives the review of each complaint.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from schemas.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from trainer.evaluation.excess import ALPHA, length_bands, p_values, sampling_factors
from trainer.novelty.fingerprints import Fingerprints

# What "new" means: it was rare, and is now several times as common.
MOST_EARLIER_SHARE = 0.01
LEAST_RISE = 5.0
MOST_GROUPS = 5
# Tuned on the faults that benchmarks/planted_faults.toml marks for it, and on draws with none.
DRIFTS = (5, 10, 14)  # So many neighbours move a centre, in each round.
SIZES = (8, 12, 16, 22, 30, 45, 70, 120)  # Of the candidates around a centre, in authors.
MEMBER_PURITY = 0.6  # How much of a group must be recent: 0 is as much as of all complaints, and 1 is all of it.
# Many complaints drift to one centre and share its candidates, so there are far fewer trials than complaints.
_FEWEST_TRIALS, _COMPLAINTS_A_TRIAL = 200, 15
_GROWING_ROUNDS = 2
_MOST_TAKEN = 0.25  # A candidate is dropped if this share of it belongs to clearer groups.
_MOST_COMPLAINTS_TOLD_APART = 3  # Reviews with more complaints share a stratum with those that have so many.
# These bound the time and the memory.
_MOST_SEEDS = 4_000
_SEEDS_AT_ONCE = 250
_MOST_NEIGHBOURS = 150


@dataclass(frozen=True)
class Group:
    recent: Int64Array  # The numbers of its recent complaints, the most typical first, as is the next.
    surroundings: Int64Array  # The group, and as many again of the nearest complaints.
    window: int  # The one in which it was found.
    earlier_share: float  # Of the reviews outside that window.


class _Candidate(NamedTuple):
    p_value: float
    window: int
    complaints: Int64Array


def find_groups(reviews: Fingerprints, windows: list[BoolArray]) -> list[Group]:
    """Return the new groups of complaints, the most significant first. Each of the `windows` is a [reviews] mask."""
    usable_windows = {  # Those with a recent complaint, and an earlier review to compare with.
        number: is_recent
        for number, is_recent in enumerate(windows)
        if is_recent[reviews.owners].any() and not is_recent.all()
    }
    complaint_count, smallest_candidate = len(reviews.owners), SIZES[0]
    if not usable_windows or complaint_count < 2 * smallest_candidate:
        return []
    is_in_any_window = np.any(list(usable_windows.values()), axis=0)
    points = reviews.points_to_compare(is_earlier=~is_in_any_window)
    groups: list[Group] = []
    is_taken = np.zeros(len(points), np.bool_)  # The complaints that belong to a group already.
    for candidate in sorted(_candidates(reviews, points, usable_windows), key=lambda candidate: candidate.p_value):
        if len(groups) < MOST_GROUPS and is_taken[candidate.complaints].mean() < _MOST_TAKEN:
            group = _grown(candidate, points, windows[candidate.window], reviews.owners, is_taken)
            is_taken[candidate.complaints] = True
            is_taken[group.recent] = True
            groups.append(group)
    return groups


def _candidates(reviews: Fingerprints, points: Float32Array, windows: dict[int, BoolArray]) -> list[_Candidate]:
    """Return the candidates that are significantly new. Each seed gives one for each of SIZES and each window."""
    seeds = _seeds([is_recent[reviews.owners] for is_recent in windows.values()])
    parts = np.array_split(seeds, math.ceil(len(seeds) / _SEEDS_AT_ONCE))
    neighbours = np.vstack([_neighbours(points, part) for part in parts])
    owners = reviews.owners[neighbours]  # [seeds, neighbours], as are the masks below
    # Only each author's nearest complaint counts. One person who says a thing twenty times is no trend.
    is_counted = _is_first_in_row(reviews.authors[owners])

    # Bonferroni's correction. The seeds were chosen for being recent, so the trials are counted from every complaint.
    trials = _FEWEST_TRIALS + len(points) / _COMPLAINTS_A_TRIAL
    level = ALPHA / (trials * len(windows))
    strata, candidates = _strata(reviews), []
    for size in SIZES:
        is_member = is_counted & (is_counted.cumsum(axis=1) <= size)  # The nearest `size` authors.
        for window, is_recent in windows.items():
            seed_p_values = _test(owners, is_member, is_recent, strata)
            for seed in np.flatnonzero(seed_p_values <= level):
                candidates.append(_Candidate(seed_p_values[seed], window, neighbours[seed][is_member[seed]]))
    return candidates


def _seeds(windows: list[BoolArray]) -> Int64Array:
    """Return the numbers of the recent complaints, thinned evenly where a window has too many.

    Here each window is a mask of [complaints].
    """
    most = _MOST_SEEDS // len(windows)
    recent = [np.flatnonzero(is_recent) for is_recent in windows]
    return np.unique(np.concatenate([rows[:: math.ceil(len(rows) / most)] for rows in recent]))


def _neighbours(points: Float32Array, seeds: Int64Array) -> Int64Array:
    """Move each seed by mean shift, and return the complaints nearest to where it ends: [seeds, neighbours]."""
    centres = points[seeds]
    for count in DRIFTS:
        centres = points[_nearest(centres @ points.T, count)].mean(axis=1)
    return _nearest(centres @ points.T, _MOST_NEIGHBOURS)


def _nearest(similarities: Float32Array, count: int) -> Int64Array:
    """Return the columns of each row's `count` highest similarities, the highest first."""
    count = min(count, similarities.shape[1])
    nearest = np.argpartition(similarities, -count, axis=1)[:, -count:]
    order = np.argsort(-np.take_along_axis(similarities, nearest, axis=1), axis=1)
    return np.take_along_axis(nearest, order, axis=1)


def _is_first_in_row(values: Int64Array) -> BoolArray:
    """[rows, columns]: whether each is the first of its value in its row."""
    # Each row's values get a range to themselves, so that one call of `unique` serves all the rows.
    keys = values + np.arange(len(values))[:, None] * (values.max(initial=0) + 1)
    is_first = np.zeros(values.size, np.bool_)
    is_first[np.unique(keys, return_index=True)[1]] = True
    return is_first.reshape(values.shape)


def _strata(reviews: Fingerprints) -> Int64Array:
    """Return each review's stratum: those of one language, one band of length and one number of complaints.

    Longer reviews, angrier ones or another language's change what is said, and are no new problem. So reviews are only
    compared within a stratum.
    """
    languages = np.unique(reviews.languages, return_inverse=True)[1]
    complaints = reviews.complaint_counts.clip(max=_MOST_COMPLAINTS_TOLD_APART)
    traits = np.column_stack([languages, length_bands(reviews.lengths), complaints])
    return np.unique(traits, axis=0, return_inverse=True)[1].ravel()


def _test(owners: Int64Array, is_member: BoolArray, is_recent: BoolArray, strata: Int64Array) -> Float64Array:
    """Test whether each candidate has more recent members than chance would give it. Return p-values, [candidates].

    It is the permutation test in which the labels "recent" and "earlier" are shuffled within each stratum. A candidate
    that was not rare before, or has not risen enough, gets 1 however significant it is.

    owners     [candidates, neighbours]: the review of each neighbour
    is_member  [candidates, neighbours]: whether it belongs to the candidate
    is_recent  [reviews], as is `strata`
    """
    sizes = np.bincount(strata)
    recent_shares = np.bincount(strata, is_recent) / sizes
    candidates, member_strata = is_member.nonzero()[0], strata[owners[is_member]]  # Of each member.
    counts = sparse.coo_array((np.ones(len(candidates)), (candidates, member_strata)), (len(owners), len(sizes)))
    members = counts.toarray()  # [candidates, strata]

    recent, expected_recent = (is_member & is_recent[owners]).sum(axis=1), members @ recent_shares
    earlier, expected_earlier = members.sum(axis=1) - recent, members @ (1 - recent_shares)
    # Within a stratum, the recent members are a hypergeometric count. The strata's moments add up.
    variances = recent_shares * (1 - recent_shares)
    third_moments = variances * (1 - 2 * recent_shares)
    variance_factors, third_moment_factors = sampling_factors(members, sizes)
    tested = p_values(recent - expected_recent, variance_factors @ variances, third_moment_factors @ third_moments)

    # The odds ratio, multiplied out, as there may be no earlier member.
    has_risen = recent * expected_earlier >= LEAST_RISE * earlier * expected_recent
    was_rare = earlier <= MOST_EARLIER_SHARE * np.count_nonzero(~is_recent)
    return np.where(has_risen & was_rare, tested, 1.0)


def _grown(
    candidate: _Candidate, points: Float32Array, window: BoolArray, owners: Int64Array, is_taken: BoolArray
) -> Group:
    """Grow a candidate into a group, by taking in the nearest complaints for as long as they are mostly recent.

    Each round ranks the complaints by their similarity to the mean of the recent members, and cuts the ranking where
    the recent ones are furthest ahead of their required share, `purity`. Complaints that are `is_taken` are passed
    over. A round that would leave fewer recent members is not kept.
    """
    is_recent = window[owners]  # [complaints]
    members = candidate.complaints
    recent_members = members[is_recent[members]]
    purity = is_recent.mean() + MEMBER_PURITY * (1 - is_recent.mean())
    for _ in range(_GROWING_ROUNDS):
        centre = points[recent_members].mean(axis=0)
        nearest_first = np.argsort(-(points @ centre), kind="stable")
        nearest_first = nearest_first[~is_taken[nearest_first]]
        leads = np.cumsum(np.where(is_recent[nearest_first], 1 - purity, -purity))  # For a cut after each.
        inside = nearest_first[: 1 + np.argmax(leads)]
        if np.count_nonzero(is_recent[inside]) < len(recent_members):
            break
        members, recent_members = inside, inside[is_recent[inside]]
    earlier_reviews = np.unique(owners[members[~is_recent[members]]])
    return Group(
        recent=recent_members,
        surroundings=nearest_first[: 2 * len(members)],  # By the last round's ranking.
        window=candidate.window,
        earlier_share=float(len(earlier_reviews) / np.count_nonzero(~window)),
    )
