"""Each aspect's share of complaints over time, and its clear rises and falls."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.reporting.analysis.evidence import Estimate, Z
from trainer.reporting.analysis.ledger import NOBODY, Ledger, LeftOut, Names
from trainer.reporting.analysis.mentions import COMPLAINT, Mentions

_PERIODS = {"day": "D", "week": "7D", "month": "M", "quarter": "3M", "year": "Y"}  # As NumPy's units.
_MONDAY = np.timedelta64(3, "D")  # NumPy's weeks start on Thursday.
_MOST_PERIODS, _REVIEWS_A_PERIOD = 60, 30
_STRAY_DATES = 0.002  # At either end. One review dated 1970 must not flatten the rest.
LEAST_REVIEWS, _LEAST_DRAWN = 20, 10  # On either side of a change, and in a period.
_STEP_ALPHA, _SPELL_ALPHA = 0.015, 0.002  # For all aspects, and each of two tests: a lasting change, a passing one.
_MOST_SURPRISE = 3  # No complaint is taken to be more than so many times as rare as the usual one.
_LEAST_ODDS, _LEAST_DIFFERENCE = 1.3, 0.01  # With enough reviews, every drift is sure.


@dataclass(frozen=True)
class Change:
    aspect: int
    since: int  # Periods, as is the next.
    until: int | None  # The last one at the new level, if another change followed.
    before: float  # Shares of reviews.
    after: float
    difference: Estimate
    is_general: bool = False  # Most aspects moved that way at that time.


@dataclass(frozen=True)
class Timeline:
    period: str
    starts: NDArray[np.datetime64]  # [periods], as are the next three
    reviews: Integers  # With stars that have no text.
    means: Floats
    read: Integers
    complaints: Integers  # [periods, aspects], as is the next
    levels: Floats  # The share between one change and the next.
    changes: list[Change]  # First those that are an aspect's own and still hold, and of them the latest.

    @classmethod
    def of(cls, ledger: Ledger, mentions: Mentions) -> Self | LeftOut:
        dates = ledger.dates[mentions.read]
        if not len(dates := dates[~np.isnat(dates)]):
            return LeftOut("The reviews have no dates.")
        ends = np.quantile(dates, [_STRAY_DATES, 1 - _STRAY_DATES], method="nearest")
        period = _period(ends, len(dates))
        starts, numbers = _numbered(ledger.dates, ends, period)
        if len(starts) < 2 or len(dates) < 2 * LEAST_REVIEWS:
            return LeftOut("Too few reviews, or too few days, have a date.")
        periods = Names([""] * len(starts), numbers)
        read = periods.at(mentions.read).sums().astype(np.int64)
        complaints = mentions.counts(numbers, len(starts), COMPLAINT)
        changes, levels = [], np.zeros(complaints.shape)
        clauses, tallies = mentions.matrix(COMPLAINT)[mentions.read].tocsc(), mentions.text_tallies[mentions.read]
        for aspect, hits in enumerate(complaints.T):
            weighted = periods.at(mentions.read).sums(_surprises(clauses, tallies, aspect)).clip(max=read)
            bounds = _segments(np.stack([hits, weighted]), read, tests=max(complaints.any(axis=0).sum(), 1))
            counts = np.add.reduceat(read, bounds[:-1])
            shares = np.add.reduceat(hits, bounds[:-1]) / counts
            levels[:, aspect], variances = np.repeat(shares, np.diff(bounds)), shares * (1 - shares) / counts
            for at, (since, end) in enumerate(pairwise(bounds[1:])):
                gap = Estimate.around(shares[at + 1] - shares[at], variances[at : at + 2].sum())
                until = end - 1 if end < len(starts) else None
                changes.append(Change(aspect, since, until, shares[at], shares[at + 1], gap))
        moves = [(own.since, own.after > own.before) for own in changes]
        general = {move for move, count in Counter(moves).items() if count > max(len(mentions.aspect_names) / 2, 2)}
        changes = [replace(own, is_general=move in general) for own, move in zip(changes, moves, strict=True)]
        changes.sort(key=lambda own: (own.is_general, own.until is not None, -own.since, -own.difference.value))
        volumes = periods.sums().astype(np.int64)
        return cls(period, starts, volumes, periods.means(ledger.ratings), read, complaints, levels, changes)

    def shares(self, aspect: int) -> Floats:
        """[periods], NaN where there are too few reviews to draw."""
        return self.complaints[:, aspect] / np.where(self.read >= _LEAST_DRAWN, self.read, np.nan)

    @property
    def drawn_means(self) -> Floats:
        return np.where(self.reviews >= _LEAST_DRAWN, self.means, np.nan)


def _period(ends: NDArray[np.datetime64], reviews: int) -> str:
    """The shortest that gives few enough periods to fill them, unless that would leave under three."""
    counts = {name: len(_numbered(ends, ends, name)[0]) for name in _PERIODS}
    usable = [name for name, count in counts.items() if count >= 3] or ["day"]
    return next(
        (name for name in usable if counts[name] <= min(reviews / _REVIEWS_A_PERIOD, _MOST_PERIODS)), usable[-1]
    )


def _numbered(dates: np.ndarray, ends: np.ndarray, period: str) -> tuple[NDArray[np.datetime64], Integers]:
    """The first day of each period from one end to the other, and each date's period."""
    unit, shift = f"datetime64[{_PERIODS[period]}]", _MONDAY * int(period == "week")
    (first, last), own = ((values + shift).astype(unit).view(np.int64) for values in (ends, dates))
    starts = np.arange(first, last + 1).view(unit).astype("datetime64[D]") - shift
    return starts, np.where((own >= first) & (own <= last), own - first, NOBODY)


def _surprises(complaints: sparse.csc_array, tallies: NDArray[np.int32], aspect: int) -> Floats:
    """[reviews]: each complaint of the aspect, weighted by how little the rest of its review foretells it.

    A new fault also reaches brief and contented reviewers, among whom it stands out. The weights are scaled to vary as
    a coin of their mean would, so that their sums can be tested as counts are.
    """
    own, others = complaints[:, [aspect]].toarray(), complaints[:, np.arange(complaints.shape[1]) != aspect].sign()
    rest, hits = sparse.hstack([others, np.ones_like(own), np.log1p(tallies - own * [1, 0, 1])], "csr"), own.ravel() > 0
    foretold = rest @ np.linalg.lstsq((rest.T @ rest).toarray(), hits @ rest)[0]
    weights: Floats = hits / foretold.clip(max(hits.mean() / _MOST_SURPRISE, 1e-12), 1)
    return weights * weights.sum() / max(weights @ weights, 1e-12)


def _segments(hits: Floats, counts: Integers, tests: int) -> list[int]:
    """The bounds of the spells in which one share holds: binary segmentation, less the cuts that prove needless.

    `hits` is [2, periods]: as counted, then by surprise. Either may find a change, and the first must bear it out.
    """
    bounds = [0, *_cuts(hits, counts, tests), len(counts)]
    while len(bounds) > 2:
        own, sizes = np.add.reduceat(hits, bounds[:-1], axis=1), np.add.reduceat(counts, bounds[:-1])
        g = _g(own[:, 1:], sizes[1:], own[:, 1:] + own[:, :-1], sizes[1:] + sizes[:-1])
        chances, (moves, weighted_moves) = special.chdtrc(1, g.max(axis=0)), np.diff(own / sizes)
        odds = np.abs(np.diff(special.logit((own[0] + 0.5) / (sizes + 1))))
        fails = (odds < np.log(_LEAST_ODDS)) | (np.abs(moves) < _LEAST_DIFFERENCE)
        fails |= (g[0] < Z**2) | ((moves * weighted_moves < 0) & (g[1] > g[0]))
        fails |= (chances > _STEP_ALPHA / tests) | (np.minimum(sizes[1:], sizes[:-1]) < LEAST_REVIEWS)
        if not fails.any():
            break
        del bounds[1 + int(np.where(fails, chances, -1).argmax())]
    return bounds


def _cuts(hits: Floats, counts: Integers, tests: int) -> list[int]:
    """Tries each spell against the other periods, allowing for the number of tries, and then looks within the parts."""
    edges = np.append(np.flatnonzero(counts), len(counts))  # A change starts in a period that has reviews.
    starts, ends = (edges[own + 1] for own in np.triu_indices(len(edges) - 1, 1))
    hits_before, before = (np.insert(own.cumsum(axis=-1), 0, 0, axis=-1) for own in (hits, counts))
    sizes, total = before[ends] - before[starts], before[-1]
    usable = (sizes >= LEAST_REVIEWS) & (before[starts] >= LEAST_REVIEWS)
    starts, ends, sizes = starts[usable], ends[usable], sizes[usable]
    if not (lasts := ends == len(counts)).any():
        return []
    g = _g(hits_before[:, ends] - hits_before[:, starts], sizes, hits_before[:, -1:], total).max(axis=0)
    # Neighbouring starts are nearly the same test. Hunter's bound counts them by the angles between them.
    angles = np.arccos(np.exp(-np.diff(special.logit(before[starts[lasts]] / total)) / 2)).sum()
    single = special.chdtrc(1, g)
    steps, spells = (single + angles * np.exp(-g / 2) / np.pi) / _STEP_ALPHA, single * len(g) / _SPELL_ALPHA
    passes = np.where(lasts, steps, spells) * tests < 1
    if not passes.any():
        return []
    best = np.where(passes, g - 2 * np.log(len(g)) * ~lasts, -np.inf).argmax()  # A second cut must earn its place.
    bounds = sorted({0, int(starts[best]), int(ends[best]), len(counts)})
    inner = [at + cut for at, end in pairwise(bounds) for cut in _cuts(hits[:, at:end], counts[at:end], tests)]
    return sorted([*bounds[1:-1], *inner])


def _g(hits: Floats, counts: Integers, all_hits: Floats, all_counts: Integers) -> Floats:
    """The G-test's statistic, for some reviews against the rest of all."""

    def likelihood(yes: Floats, of: Integers) -> Floats:
        share = (yes / of).clip(0, 1)
        return -of * (special.entr(share) + special.entr(1 - share))

    apart = likelihood(hits, counts) + likelihood(all_hits - hits, all_counts - counts)
    return (2 * (apart - likelihood(all_hits, all_counts))).clip(min=0)
