"""Ranking problems and topics: by the rating that their complaints go with losing, or else by their share.

subject  a problem or a topic, by its number
penalty  how much lower a review is rated for having the subject, by a regression on all the subjects
cost     the penalty times the subject's share of the reviews, which is what it takes off the mean rating
costed   its penalty is significant, and large enough to matter
clear    it is sure enough to be reported as a finding
tally    which reviews have each subject
read     the reviews whose text has a tone or a problem, as rows of the ledger, which is the table of all reviews
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.evaluation.excess import p_values
from trainer.reporting.analysis.evidence import LEAST_COUNT, LEAST_GAP, LEAST_VALUES, Estimate, Z, significant
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.regression import Penalties, rating_penalties
from trainer.reporting.analysis.tally import Tally

# Set by judgement.
_LEAST_COST = 1 / 100  # Of the scale's span: 0.04 stars. Nobody would notice less in an average rating.
_SAFE_COUNT = 20  # Fewer reviews may all be misread, and their ratings are too few to put a price on.
_TOO_MILD = 1 / 4  # Of a problem's clauses. With so many, it has been taken for its subject: "a fair price" too.
_LEAST_UNHAPPY = 0.1  # Of a problem's reviews. With fewer, it goes after the problems that hurt.
_PRAISE_TO_COMPLAINTS = 2  # A topic with less praise than so many times its complaints is disputed, not praised.


class MeanRatings(NamedTuple):
    """The plain means of the reviews that have a subject, and of the others."""

    with_it: float
    without_it: float

    @property
    def gap(self) -> float:
        return self.without_it - self.with_it


@dataclass(frozen=True)
class Ranked:
    subject: int
    count: int
    share: Estimate  # Of the reviews that were read.
    tied: list[int]  # The other subjects that cannot be told from it.
    penalty: Estimate | None = None  # How much lower a review is rated with it. None in a ranking by share.
    cost: Estimate | None = None  # To the mean rating. None in a ranking by share.
    ratings: MeanRatings | None = None  # None where either side has too few.
    is_costed: bool = False  # Its reviews are clearly rated lower, by enough to matter.
    moves_average: bool = False  # It is costed, and common enough for that to show in the mean rating.
    is_clear: bool = False  # It makes a finding.


@dataclass(frozen=True)
class Ranking:
    entries: list[Ranked]  # The clear ones first, each kind from the greatest down.
    weights: Float64Array | None  # [subjects]: what one complaint costs its review. None in a ranking by share.
    is_costed: list[bool]  # [subjects]: whether that cost is clear

    @classmethod
    def of_problems(cls, ledger: Ledger, mentions: Mentions) -> Self:
        """Rank the problems: the clear ones first, mostly by how common they are, and then the others by count.

        A problem is clear if enough reviews have it, its clauses are mostly complaints, and its name fits them. It
        needs no cost, as it names what is wrong. Those that hardly anyone is unhappy about come last of the clear.
        """
        ranking = cls._by_cost(mentions.problems, mentions.read, ledger)
        is_unhappy = unhappy(ledger, mentions)
        is_clear = _is_borne_out(mentions.problems, is_unhappy)
        is_clear &= mentions.problem_mildness < _TOO_MILD  # The share of its clauses that are no plain complaint.
        is_clear[list(mentions.loose_problems)] = False  # Their names fit too few of their clauses.
        entries = [replace(entry, is_clear=bool(is_clear[entry.subject])) for entry in ranking.entries]
        clear = _commonest_unless_costlier([entry for entry in entries if entry.is_clear], LEAST_GAP * ledger.span)
        clear.sort(key=lambda entry: _is_a_quibble(entry, mentions.problems, is_unhappy))
        unclear = sorted((entry for entry in entries if not entry.is_clear), key=lambda entry: -entry.count)
        return replace(ranking, entries=clear + unclear)

    @classmethod
    def of_complaints(cls, ledger: Ledger, mentions: Mentions) -> Self:
        """Rank the topics by what their complaints cost. If none moves the mean rating, rank them by share.

        The clear topics are those that move the mean rating, or failing any, those with enough complaints. One with a
        vague name is never clear. Where no tone could be read, mentions stand in for complaints.
        """
        if mentions.has_tone:
            tally, rows = mentions.complaints, mentions.read
        else:
            tally, rows = mentions.named, np.arange(mentions.text_count)
        ranking = cls._by_cost(tally, rows, ledger)
        costly = {entry.subject for entry in ranking.entries if entry.moves_average} - mentions.vague_topics
        if costly:
            return ranking._with_clear(costly)
        is_by_cost = ranking.weights is not None
        if is_by_cost:  # No cost is worth reporting, so shares decide.
            ranking = cls._ranked(tally.has(rows))
        borne_out = np.flatnonzero(_is_borne_out(mentions.complaints, unhappy(ledger, mentions)))
        return ranking._with_clear(set(borne_out.tolist()) - mentions.vague_topics)

    @classmethod
    def of_praise(cls, ledger: Ledger, mentions: Mentions) -> Self:
        """Rank the topics by their share of praise.

        One is clear if it is praised significantly and far more often than blamed, and mostly by people who are
        content.
        """
        topics, is_unhappy = range(len(mentions.praise)), unhappy(ledger, mentions)
        praising = [mentions.praise.reviews_with(topic) for topic in topics]
        # These three are counts of reviews, [topics].
        praise = np.array([len(rows) for rows in praising])
        from_unhappy = np.array([is_unhappy[rows].sum() for rows in praising])
        complaints = np.array([len(mentions.complaints.reviews_with(topic)) for topic in topics])
        # A sign test: were the two equally likely, the variance of their difference would be their sum.
        is_praised = significant(p_values(praise - complaints, praise + complaints))
        is_praised &= praise >= _PRAISE_TO_COMPLAINTS * complaints
        is_praised &= from_unhappy < praise / 2
        praised = set(np.flatnonzero(is_praised).tolist()) - mentions.vague_topics
        return cls._ranked(mentions.praise.has(mentions.read))._with_clear(praised)

    @cached_property
    def clear(self) -> set[int]:
        """The subjects that make findings."""
        return {entry.subject for entry in self.entries if entry.is_clear}

    def ties(self, entry: Ranked) -> list[int]:
        """Return the clear subjects that are too close to this entry to call, in order. An unclear entry has none."""
        if not entry.is_clear:
            return []
        return [other.subject for other in self.entries if other.is_clear and other.subject in entry.tied]

    def _with_clear(self, clear: Collection[int]) -> Self:
        """Return the ranking with these subjects flagged as clear and put first. Any that no review has is dropped."""
        entries = [replace(entry, is_clear=entry.subject in clear) for entry in self.entries if entry.count]
        return replace(self, entries=sorted(entries, key=lambda entry: not entry.is_clear))

    @classmethod
    def _by_cost(cls, tally: Tally, rows: Int64Array, ledger: Ledger) -> Self:
        """Rank the tally's subjects by cost, among the reviews at these ledger rows.

        The penalties are fitted on those that have a rating. If no subject is costed, the ranking is by share.
        """
        has, is_rated = tally.has(rows), ledger.is_rated[rows]  # [reviews, subjects] and [reviews]
        rated_has = has if is_rated.all() else has[is_rated]
        ratings, users = ledger.ratings[rows[is_rated]], ledger.users.at(rows[is_rated])
        mean_ratings = _means(rated_has, ratings)
        penalties = rating_penalties(rated_has, ratings, users)  # None with too few ratings.
        is_costed = np.zeros(len(tally), np.bool_)
        if penalties:
            is_costed = _are_costed(penalties, rated_has.sum(axis=0), mean_ratings, LEAST_GAP * ledger.span)
        if not is_costed.any():
            penalties = None

        entries = []
        for entry in cls._ranked(has, penalties).entries:
            costed = bool(is_costed[entry.subject])
            moves = costed and entry.cost is not None and entry.cost.value >= _LEAST_COST * ledger.span
            entries.append(replace(entry, ratings=mean_ratings[entry.subject], is_costed=costed, moves_average=moves))
        weights = np.where(is_costed, penalties.values, 0) if penalties else None
        return cls(entries, weights, is_costed.tolist())

    @classmethod
    def _ranked(cls, has: sparse.csr_array, penalties: Penalties | None = None) -> Self:
        """Order the subjects by their cost, or with no `penalties` by their share, and work out intervals and ties.

        `has` is [reviews, subjects], with 1 where a review has the subject. Two subjects tie if the interval of their
        difference holds 0. That needs their covariance, as one review may have both.
        """
        reviews, subjects = has.shape
        counts = has.sum(axis=0).astype(np.int64)
        shares, joint_shares = counts / max(reviews, 1), (has.T @ has).toarray() / max(reviews, 1)
        values, covariance = shares, (joint_shares - np.outer(shares, shares)) / max(reviews, 1)
        if penalties:  # A cost is a product of two estimates, and has the uncertainty of both (the delta method).
            values = penalties.values * shares
            covariance *= np.outer(penalties.values, penalties.values)
            covariance += np.outer(shares, shares) * penalties.covariance

        variances = covariance.diagonal().clip(min=0)
        difference_variances = variances[:, None] + variances - 2 * covariance
        is_tied = (values[:, None] - values) ** 2 <= Z**2 * difference_variances + 1e-12
        order, entries = np.argsort(-values, kind="stable").tolist(), []
        for subject in order:
            count = int(counts[subject])
            tied = [other for other in order if other != subject and is_tied[subject, other]]
            entry = Ranked(subject, count, Estimate.of_share(count, reviews), tied)
            if penalties:
                penalty = Estimate.around(penalties.values[subject], penalties.covariance[subject, subject])
                entry = replace(entry, penalty=penalty, cost=Estimate.around(values[subject], variances[subject]))
            entries.append(entry)
        return cls(entries, weights=None, is_costed=[False] * subjects)


def unhappy(ledger: Ledger, mentions: Mentions) -> BoolArray:
    """Return whether each review with a text is unhappy: rated no higher than the middle of the scale.

    One with no rating is unhappy if its complaints outweigh its praise.
    """
    texts = slice(mentions.text_count)  # The reviews with a text come first in the ledger.
    is_rated_low = ledger.heights[texts] <= 0.5  # A height is a rating, rescaled to run from 0 to 1.
    return np.where(ledger.is_rated[texts], is_rated_low, mentions.mostly_complains)


def _are_costed(
    penalties: Penalties, counts: Float64Array, mean_ratings: list[MeanRatings | None], least_penalty: float
) -> BoolArray:
    """Return whether each subject's penalty is significant, and at least `least_penalty`.

    The gap in the plain means, which a reader can check, must be as large. A subject whose count of reviews is under
    _SAFE_COUNT gets a variance of NaN, and so is not tested.
    """
    variances = np.where(counts >= _SAFE_COUNT, penalties.covariance.diagonal(), np.nan)
    plain_gaps = [means.gap if means else 0 for means in mean_ratings]
    is_large: BoolArray = np.minimum(penalties.values, plain_gaps) >= least_penalty
    return significant(p_values(penalties.values, variances)) & is_large


def _is_a_quibble(entry: Ranked, problems: Tally, is_unhappy: BoolArray) -> bool:
    """Whether nearly all who mention it are content, and rate no lower for it."""
    return not entry.is_costed and bool(is_unhappy[problems.reviews_with(entry.subject)].mean() < _LEAST_UNHAPPY)


def _commonest_unless_costlier(entries: list[Ranked], least_penalty: float) -> list[Ranked]:
    """Order the problems by count, except that one goes before a commoner one if it clearly costs more.

    Counts are surer than costs. Each complaint is taken to cost its review at least `least_penalty`, since where nearly
    every review is angry, the ratings cannot show what the commonest problem costs.
    """

    def outweighs(entry: Ranked, other: Ranked) -> bool:
        """Whether `entry` moves the mean rating, and clearly costs more than `other`."""
        if entry.cost is None or other.cost is None or not entry.moves_average:
            return False
        is_costlier = entry.cost.value > other.cost.value and other.subject not in entry.tied
        others_least_cost = least_penalty * other.share.value
        return is_costlier and entry.cost.low > others_least_cost

    waiting, ordered = sorted(entries, key=lambda entry: (-entry.count, entry.subject)), []
    while waiting:
        # The commonest that no other outweighs.
        first = next(entry for entry in waiting if not any(outweighs(other, entry) for other in waiting))
        waiting.remove(first)
        ordered.append(first)
    return ordered


def _means(has: sparse.csr_array, ratings: Float64Array) -> list[MeanRatings | None]:
    """Return the mean ratings with and without each subject, or None where either side has too few reviews.

    `has` is [reviews, subjects], with 1 where a review has the subject.
    """
    means: list[MeanRatings | None] = []
    reviews, total = len(ratings), float(ratings.sum())
    for count, its_total in zip(has.sum(axis=0).tolist(), (has.T @ ratings).tolist(), strict=True):
        has_enough = min(count, reviews - count) >= LEAST_COUNT
        means.append(MeanRatings(its_total / count, (total - its_total) / (reviews - count)) if has_enough else None)
    return means


def _is_borne_out(tally: Tally, is_unhappy: BoolArray) -> BoolArray:
    """Return whether each subject has enough reviews to be believed. A few will do if some of them are unhappy."""
    is_borne_out = np.zeros(len(tally), np.bool_)
    for subject in range(len(tally)):
        rows = tally.reviews_with(subject)
        has_unhappy_reviews = len(rows) >= LEAST_COUNT and is_unhappy[rows].sum() >= LEAST_VALUES
        is_borne_out[subject] = len(rows) >= _SAFE_COUNT or has_unhappy_reviews
    return is_borne_out
