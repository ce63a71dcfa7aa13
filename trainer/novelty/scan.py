"""Finds groups of like complaints that the recent reviews have and the earlier ones all but lack.

This is a scan statistic (Kulldorff 1997). Each complaint drifts to the middle of its nearest ones, and the nearest few
to that place are a candidate. Nothing draws a candidate towards the recent reviews, so it has a fair test, which
allows for the number of candidates.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from schemas.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from trainer.evaluation.excess import ALPHA, length_bands, p_values, sampling_factors
from trainer.novelty.fingerprints import Fingerprints

# What "new" means: it was rare, and is now several times as common.
MOST_EARLIER_SHARE = 0.01
LEAST_RISE = 5.0
MOST_GROUPS = 5
# Tuned on the faults that benchmarks/planted_faults.toml marks for it.
DRIFTS = (5, 10, 14)  # So many neighbours move a place, in each round.
SIZES = (8, 12, 16, 22, 30, 45, 70, 120)  # Of the candidates around a place, in authors.
MEMBER_PURITY = 0.6
_MOST_SEEDS = 1_000
_MOST_TAKEN = 0.25  # Of a candidate, by clearer groups.
_SEEDS_AT_ONCE = 250
_MOST_NEIGHBOURS = 150
_MOST_COMPLAINTS_TOLD_APART = 3


@dataclass(frozen=True)
class Group:
    recent: Int64Array  # Rows of the fingerprints' complaints, the most typical first, as is the next.
    surroundings: Int64Array  # The group, and as many again of the nearest complaints.
    is_recent: BoolArray  # [reviews]: the window in which it was found
    earlier_share: float  # Of the reviews outside it.


def find_groups(reviews: Fingerprints, windows: list[BoolArray]) -> list[Group]:
    """The clearest first. Each of the `windows` marks the reviews that count as recent, in one way of looking."""
    windows = [is_recent for is_recent in windows if is_recent.any() and not is_recent.all()]
    if not windows or len(reviews.owners) < 2 * SIZES[0]:
        return []
    points = reviews.places(~np.any(windows, axis=0))
    seeds = _seeds([is_recent[reviews.owners] for is_recent in windows])
    parts = np.array_split(seeds, -(-len(seeds) // _SEEDS_AT_ONCE) or 1)
    neighbours = np.vstack([_neighbours(points, part) for part in parts])
    is_counted = _is_first_in_row(reviews.authors[reviews.owners[neighbours]])

    # The seeds were chosen for being recent, so every complaint counts as tried. Its candidates are nested, and are
    # mostly its neighbours' too, so they count as one. benchmarks/new_problems.py measures the false findings.
    level = ALPHA / (len(points) * len(windows))
    strata, candidates = _strata(reviews), []
    for size in SIZES:
        is_member = is_counted & (is_counted.cumsum(axis=1) <= size)
        for window, is_recent in enumerate(windows):
            tested = _test(reviews.owners[neighbours], is_member, is_recent, strata)
            passing = np.flatnonzero(tested <= level)
            candidates += [(tested[row], window, neighbours[row][is_member[row]]) for row in passing]

    groups: list[Group] = []
    is_taken = np.zeros(len(points), np.bool_)
    for _, window, core in sorted(candidates, key=lambda candidate: candidate[0]):
        if len(groups) < MOST_GROUPS and is_taken[core].mean() < _MOST_TAKEN:
            group = _grown(points, core, windows[window], reviews.owners, is_taken)
            is_taken[core] = is_taken[group.recent] = True
            groups.append(group)
    return groups


def with_group(
    groups: list[Group], reviews: Fingerprints, members: Int64Array, window: BoolArray, share: float
) -> list[Group]:
    """And one that was found by a word. If it overlaps one of those, it is another word for the same thing."""
    for number, group in enumerate(groups):
        if len(np.intersect1d(reviews.owners[members], reviews.owners[group.recent])) >= _MOST_TAKEN * len(members):
            further = members[~np.isin(members, group.recent) & group.is_recent[reviews.owners[members]]]
            joined = replace(
                group, recent=np.append(group.recent, further), earlier_share=max(group.earlier_share, share)
            )
            return [*groups[:number], joined, *groups[number + 1 :]]
    points = reviews.places(~window)
    order = np.argsort(-(points @ points[members].mean(axis=0)), kind="stable")
    return [*groups, Group(order[np.isin(order, members)], order[: 2 * len(members)], window, share)][:MOST_GROUPS]


def _seeds(windows: list[BoolArray]) -> Int64Array:
    """Recent complaints, evenly spaced where a window has too many."""
    most = _MOST_SEEDS // len(windows)
    recent = [np.flatnonzero(is_recent) for is_recent in windows]
    return np.unique(np.concatenate([rows[:: 1 + len(rows) // most] for rows in recent]))


def _neighbours(points: Float32Array, seeds: Int64Array) -> Int64Array:
    """[seeds, neighbours]: of the place to which each seed drifts, the nearest first."""
    centres = points[seeds]
    for count in DRIFTS:
        centres = points[_nearest(centres @ points.T, count)].mean(axis=1)
    return _nearest(centres @ points.T, _MOST_NEIGHBOURS)


def _nearest(similarities: Float32Array, count: int) -> Int64Array:
    count = min(count, similarities.shape[1])
    nearest = np.argpartition(similarities, -count, axis=1)[:, -count:]
    order = np.argsort(-np.take_along_axis(similarities, nearest, axis=1), axis=1)
    return np.take_along_axis(nearest, order, axis=1)


def _is_first_in_row(values: Int64Array) -> BoolArray:
    """One person who says a thing twenty times is no trend."""
    keys = values + np.arange(len(values))[:, None] * (values.max(initial=0) + 1)
    is_first = np.zeros(values.size, np.bool_)
    is_first[np.unique(keys, return_index=True)[1]] = True
    return is_first.reshape(values.shape)


def _strata(reviews: Fingerprints) -> Int64Array:
    """[reviews]. Longer reviews, angrier ones or another language's change what is said, and are no new problem."""
    languages = np.unique(reviews.languages, return_inverse=True)[1]
    complaints = reviews.complaint_counts.clip(max=_MOST_COMPLAINTS_TOLD_APART)
    traits = np.column_stack([languages, length_bands(reviews.lengths), complaints])
    return np.unique(traits, axis=0, return_inverse=True)[1].ravel()


def _test(owners: Int64Array, is_member: BoolArray, is_recent: BoolArray, strata: Int64Array) -> Float64Array:
    """[candidates]: the p-value of the stratified permutation test. 1 for one that is not new, however sure."""
    sizes = np.bincount(strata)
    recent_shares = np.bincount(strata, is_recent) / sizes
    places = is_member.nonzero()[0], strata[owners[is_member]]
    members = sparse.coo_array((np.ones(len(places[0])), places), (len(owners), len(sizes))).toarray()
    of_variance, of_third_moment = sampling_factors(members, sizes)
    variances = recent_shares * (1 - recent_shares)

    recent, expected = (is_member & is_recent[owners]).sum(axis=1), members @ recent_shares
    earlier, expected_earlier = members.sum(axis=1) - recent, members @ (1 - recent_shares)
    tested = p_values(
        recent - expected, of_variance @ variances, of_third_moment @ (variances * (1 - 2 * recent_shares))
    )
    is_new = recent * expected_earlier >= LEAST_RISE * earlier * expected
    is_new &= earlier <= MOST_EARLIER_SHARE * np.count_nonzero(~is_recent)
    return np.where(is_new, tested, 1.0)


def _grown(points: Float32Array, core: Int64Array, window: BoolArray, owners: Int64Array, is_taken: BoolArray) -> Group:
    """Outwards from a candidate's recent members, for as long as earlier complaints stay scarce among those met."""
    is_recent = window[owners]
    members = core[is_recent[core]]
    purity = is_recent.mean() + MEMBER_PURITY * (1 - is_recent.mean())
    for _ in range(2):
        order = np.argsort(-(points @ points[members].mean(axis=0)), kind="stable")
        order = order[~is_taken[order]]
        inside = order[: 1 + np.argmax(np.cumsum(is_recent[order] - purity))]
        if np.count_nonzero(is_recent[inside]) < len(members):
            break
        members, core = inside[is_recent[inside]], inside
    earlier_share = len(np.unique(owners[core[~is_recent[core]]])) / np.count_nonzero(~window)
    return Group(members, order[: 2 * len(core)], window, float(earlier_share))
