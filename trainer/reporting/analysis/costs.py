"""What to fix first: the rating that each aspect's complaints go with losing. And what people praise."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from trainer.evaluation.metrics import Floats
from trainer.reporting.analysis.evidence import Estimate, Z, critical_z, wilson
from trainer.reporting.analysis.ledger import Ledger, Names
from trainer.reporting.analysis.mentions import COMPLAINT, PRAISE, Mentions

LEAST_COUNT = 5  # Reviews that complain of an aspect, or praise it, before anything is said of that.
_SAFE_COUNT = 20  # Fewer may all be misread, as where a seed has a second sense.
_LEAST_FREEDOM = 20


@dataclass(frozen=True)
class Ranked:
    aspect: int
    count: int
    share: Estimate  # Of the reviews that were read.
    cost: Estimate | None  # To their mean rating.
    is_clear: bool
    close: list[int]  # The other aspects that cannot be told from it.


@dataclass(frozen=True)
class Ranking:
    entries: list[Ranked]  # The clear ones first, each kind from the greatest down.
    weights: Floats | None  # [aspects]: what one complaint costs its review. None in a ranking by share.
    is_costed: list[bool]  # [aspects]: whether that cost is clear

    @classmethod
    def of_complaints(cls, ledger: Ledger, mentions: Mentions) -> Self:
        """By cost, unless there are no ratings, or too few to show any. With no tone, mentions stand in for them."""
        read, side = (mentions.read, COMPLAINT) if mentions.has_tone else (np.arange(len(mentions.mass)), None)
        complaints, rated = mentions.matrix(side)[read].sign(), ledger.is_rated[read]
        rows, among = read[rated], complaints[rated]
        if (fit := _regression(among, ledger.ratings[rows], ledger.users.at(rows))) is None:
            return cls._ranked(complaints)
        (each, each_covariance), (shares, share_covariance) = fit, _shares(among)
        errors = np.sqrt(each_covariance.diagonal())
        is_clear = (each > critical_z(len(each)) * errors) & (among.sum(axis=0) >= LEAST_COUNT)
        if not is_clear.any():
            return cls._ranked(complaints)
        covariance = np.outer(shares, shares) * each_covariance + np.outer(each, each) * share_covariance
        return cls._ranked(complaints, (each * shares, covariance, is_clear), each * is_clear)

    @classmethod
    def of_praise(cls, mentions: Mentions) -> Self:
        return cls._ranked(mentions.matrix(PRAISE)[mentions.read].sign())

    def ties(self, entry: Ranked) -> list[int]:
        """The clear aspects that cannot be told from a clear one, in order."""
        return [own.aspect for own in self.entries if own.is_clear and entry.is_clear and own.aspect in entry.close]

    def borne_out(self, quoted: Collection[int]) -> Self:
        """A small count is clear only if the ratings show its cost, or a review says it plainly enough to quote."""
        entries = [
            own if own.cost or own.count >= _SAFE_COUNT or own.aspect in quoted else replace(own, is_clear=False)
            for own in self.entries
        ]
        return replace(self, entries=sorted(entries, key=lambda own: not own.is_clear))

    @classmethod
    def _ranked(
        cls, says: sparse.csr_array, costs: tuple[Floats, Floats, np.ndarray] | None = None, each: Floats | None = None
    ) -> Self:
        counts, (shares, share_covariance) = says.sum(axis=0), _shares(says)
        values, covariance, is_clear = costs or (shares, share_covariance, counts >= LEAST_COUNT)
        variances, (lows, highs) = covariance.diagonal().clip(min=0), wilson(counts, says.shape[0])
        order = [at for at in np.lexsort((-values, ~is_clear)).tolist() if counts[at]]
        is_close = (values[:, None] - values) ** 2 <= Z**2 * (variances[:, None] + variances - 2 * covariance) + 1e-12
        entries = [
            Ranked(
                at,
                int(counts[at]),
                Estimate(shares[at], lows[at], highs[at]),
                Estimate.around(values[at], variances[at]) if costs else None,
                bool(is_clear[at]),
                [other for other in order if other != at and is_close[at, other]],
            )
            for at in order
        ]
        return cls(entries, each, (is_clear & bool(costs)).tolist())


def _shares(says: sparse.csr_array) -> tuple[Floats, Floats]:
    """The columns' means, and the covariance of those."""
    count = max(says.shape[0], 1)
    shares = says.sum(axis=0) / count
    return shares, ((says.T @ says).toarray() / count - np.outer(shares, shares)) / count


def _regression(complaints: sparse.csr_array, ratings: Floats, users: Names) -> tuple[Floats, Floats] | None:
    """How much lower a review is rated with each complaint, the others being equal, and the covariance of that.

    Harsh people both complain more and rate lower, so whoever wrote twice gets a level of their own (a fixed effect),
    and is compared only with themselves. All the others share one level. Errors are clustered by author.
    """
    count, width = complaints.shape
    is_regular, authors = users.spread(users.sums()) >= 2, users.clusters()
    by_author = sparse.csr_array((np.ones(count), (authors, np.arange(count))), (authors.max(initial=0) + 1, count))
    sizes = by_author.sum(axis=1)
    shrink = np.where(sizes >= 2, 1 / sizes.clip(min=1), 0)  # From a regular's sum to their mean.
    if (freedom := count - np.count_nonzero(shrink) - width - 1) < _LEAST_FREEDOM:
        return None

    def centred(values: Floats) -> Floats:
        return values - (shrink * (by_author @ values))[authors]

    design = sparse.hstack([complaints, sparse.csr_array(1.0 * ~is_regular[:, None])], format="csr")
    sums = by_author @ design
    gram = (design.T @ design - sums.T @ (sums * shrink[:, None])).toarray()
    inverse = np.linalg.inv(gram + 1e-6 * np.eye(width + 1))  # What the data cannot tell gets a vast variance.
    effects = inverse @ (design.T @ centred(ratings))
    errors = centred(ratings - design @ effects)
    scores = by_author @ (design * errors[:, None])
    covariance = inverse @ (scores.T @ scores).toarray() @ inverse * (1 + (width + 1) / freedom)
    # A rare complaint's few reviews may agree by chance, which fools the clustered errors.
    plain = inverse.diagonal() * max(errors @ errors / freedom, 1e-9)
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), plain))
    return -effects[:width], covariance[:width, :width]
