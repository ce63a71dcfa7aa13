"""Ranking problems and topics: by the rating that their complaints go with losing, or else by their share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.evaluation.excess import p_values
from trainer.reporting.analysis.evidence import LEAST_COUNT, LEAST_VALUES, Estimate, Z, significant
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import COMPLAINT, PRAISE, Mentions
from trainer.reporting.analysis.regression import Penalties, rating_penalties
from trainer.reporting.analysis.tally import Tally

_SAFE_COUNT = 20  # Fewer may all be misread, as where a keyword has a second sense.
_MOST_PRAISE = 1 / 8  # Of a problem's clauses. With more, it has been taken for its subject: "quick check-in" too.
_PRAISE_TO_COMPLAINTS = 2  # A topic with less praise than so many times its complaints is disputed, not praised.


@dataclass(frozen=True)
class Ranked:
    subject: int
    count: int
    share: Estimate  # Of the reviews that were read.
    each: Estimate | None  # How much lower a review is rated with it. None in a ranking by share, as is the next.
    cost: Estimate | None  # To the mean rating.
    is_costed: bool  # The cost passed its test.
    is_clear: bool  # It makes a finding.
    close: list[int]  # The other subjects that cannot be told from it.


@dataclass(frozen=True)
class Ranking:
    entries: list[Ranked]  # The clear ones first, each kind from the greatest down.
    weights: Float64Array | None  # [subjects]: what one complaint costs its review. None in a ranking by share.
    is_costed: list[bool]  # [subjects]: whether that cost is clear

    @classmethod
    def of_problems(cls, ledger: Ledger, mentions: Mentions) -> Self:
        """A problem with no clear cost is still a finding, as it names what is wrong. It follows those with one."""
        ranking = cls._by_cost(mentions.problems, mentions.read, ledger)
        is_borne_out = _is_borne_out(mentions.problems, unhappy(ledger, mentions))
        is_clear = (np.logical_or(ranking.is_costed, is_borne_out) & (mentions.problem_praise <= _MOST_PRAISE)).tolist()
        entries = [replace(entry, is_clear=is_clear[entry.subject]) for entry in ranking.entries]
        entries.sort(
            key=lambda entry: (not entry.is_clear, not entry.is_costed, 0 if entry.is_costed else -entry.count)
        )
        return replace(ranking, entries=entries)

    @classmethod
    def of_complaints(cls, ledger: Ledger, mentions: Mentions) -> Self:
        """With no tone, mentions stand in for complaints."""
        if not mentions.has_tone:
            ranking = cls._by_cost(mentions.named, np.arange(mentions.texts), ledger)
        else:
            ranking = cls._by_cost(mentions.complaints, mentions.read, ledger)
        if ranking.weights is not None:
            return ranking._with_clear(ranking.is_costed)
        is_borne_out = _is_borne_out(mentions.complaints, unhappy(ledger, mentions))
        return ranking._with_clear(is_borne_out)

    @classmethod
    def of_praise(cls, ledger: Ledger, mentions: Mentions) -> Self:
        """A topic is praised if it is clearly praised more than blamed, and mostly by people who are content."""
        topics, is_unhappy = range(len(mentions.praise)), unhappy(ledger, mentions)
        praising = [mentions.praise.reviews_with(topic) for topic in topics]
        praise = np.array([len(rows) for rows in praising])
        from_unhappy = np.array([is_unhappy[rows].sum() for rows in praising])
        complaints = np.array([len(mentions.complaints.reviews_with(topic)) for topic in topics])
        is_praised = significant(p_values(praise - complaints, praise + complaints))
        is_praised &= (praise >= _PRAISE_TO_COMPLAINTS * complaints) & (2 * from_unhappy < praise)
        return cls._ranked(mentions.praise.has(mentions.read))._with_clear(is_praised.tolist())

    @cached_property
    def clear(self) -> set[int]:
        """The subjects that make findings."""
        return {entry.subject for entry in self.entries if entry.is_clear}

    def ties(self, entry: Ranked) -> list[int]:
        """The clear subjects that cannot be told from a clear one, in order."""
        if not entry.is_clear:
            return []
        return [other.subject for other in self.entries if other.is_clear and other.subject in entry.close]

    def _with_clear(self, is_clear: list[bool]) -> Self:
        """Topics that no review has are dropped."""
        entries = [replace(entry, is_clear=is_clear[entry.subject]) for entry in self.entries if entry.count]
        return replace(self, entries=sorted(entries, key=lambda entry: not entry.is_clear))

    @classmethod
    def _by_cost(cls, tally: Tally, rows: Int64Array, ledger: Ledger) -> Self:
        """By share instead, where there are no ratings, or too few to show any cost."""
        has, is_rated = tally.has(rows), ledger.is_rated[rows]
        rated, rated_has = rows[is_rated], has[is_rated]
        penalties = rating_penalties(rated_has, ledger.ratings[rated], ledger.users.at(rated))
        if penalties is None:
            return cls._ranked(has)
        is_tested = rated_has.sum(axis=0) >= LEAST_COUNT
        variances = np.where(is_tested, penalties.covariance.diagonal(), np.nan)
        is_costed = significant(p_values(penalties.values, variances)) & (penalties.values > 0)
        return cls._ranked(has, penalties, is_costed) if is_costed.any() else cls._ranked(has)

    @classmethod
    def _ranked(
        cls, has: sparse.csr_array, penalties: Penalties | None = None, is_costed: BoolArray | None = None
    ) -> Self:
        """From [reviews, subjects], with none yet marked as clear."""
        reviews, subjects = has.shape
        is_costed = np.zeros(subjects, np.bool_) if is_costed is None else is_costed
        counts = has.sum(axis=0).astype(np.int64)
        values = shares = counts / max(reviews, 1)
        covariance = ((has.T @ has).toarray() / max(reviews, 1) - np.outer(shares, shares)) / max(reviews, 1)
        if penalties:  # A cost is a product of two estimates, and has the uncertainty of both.
            values = penalties.values * shares
            covariance *= np.outer(penalties.values, penalties.values)
            covariance += np.outer(shares, shares) * penalties.covariance

        variances = covariance.diagonal().clip(min=0)
        difference_variances = variances[:, None] + variances - 2 * covariance
        is_close = (values[:, None] - values) ** 2 <= Z**2 * difference_variances + 1e-12
        order = np.argsort(-values, kind="stable").tolist()
        entries = [
            Ranked(
                subject,
                count=int(counts[subject]),
                share=Estimate.of_share(int(counts[subject]), reviews),
                each=penalties and Estimate.around(penalties.values[subject], penalties.covariance[subject, subject]),
                cost=penalties and Estimate.around(values[subject], variances[subject]),
                is_costed=bool(is_costed[subject]),
                is_clear=False,
                close=[other for other in order if other != subject and is_close[subject, other]],
            )
            for subject in order
        ]
        return cls(entries, penalties and penalties.values * is_costed, is_costed.tolist())


def unhappy(ledger: Ledger, mentions: Mentions) -> BoolArray:
    """[texts]: rated no higher than the middle of the scale, or with no rating, mostly complaining."""
    mostly_complains = mentions.mass[:, COMPLAINT] > mentions.mass[:, PRAISE]
    return np.where(ledger.is_rated[: mentions.texts], ledger.heights[: mentions.texts] <= 0.5, mostly_complains)


def _is_borne_out(tally: Tally, is_unhappy: BoolArray) -> list[bool]:
    """[subjects]: a small count is believed only if some of its reviews are unhappy as a whole."""
    return [
        len(rows) >= _SAFE_COUNT or (len(rows) >= LEAST_COUNT and int(is_unhappy[rows].sum()) >= LEAST_VALUES)
        for rows in map(tally.reviews_with, range(len(tally)))
    ]
