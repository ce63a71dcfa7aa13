"""Where an item or a group differs from the other reviews of the same days, and whether in one thing or in all.

These are the tests behind a table, which has a row for each item or group. A spot is a rating, topic or problem in
which a row differs significantly, and by enough to matter. A gap is the row's mean less that of the others.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from schemas.arrays import BoolArray, Float64Array, Int64Array
from schemas.progress import with_progress
from trainer.evaluation.excess import length_bands
from trainer.reporting.analysis.comparison import Comparison, Gaps, blocks_of_days, usual_in
from trainer.reporting.analysis.evidence import LEAST_COUNT, LEAST_GAP, LEAST_VALUES, significant
from trainer.reporting.analysis.grouping import Grouping
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.scores import Scored

# Set by judgement. benchmarks.report_findings counts the false findings that they let through.
_LEAST_TONE_GAP = 2 * LEAST_GAP  # Tones run from -1 to 1.
_LEAST_TOPICS = 3  # With fewer, nothing is said of "most topics".
_LEAST_RATIO = 1.5  # A problem is commoner in a group if it is at least so many times as common.
_LEAST_OVERLAP = 0.5  # Of what a group would have with the rest, had all been reviewed over the same days.
_PRIOR_PROBLEMS = 5  # Added to the problems that a group has and is expected to have, as both may be few.


class RatingSpots(NamedTuple):
    signs: Int64Array  # [rows]: -1 where clearly lower, and 1 where clearly higher
    differences: Float64Array


class TopicSpots(NamedTuple):
    signs: Int64Array  # [rows, topics], as is the next
    stands_out: BoolArray  # The gap is wider than the row's usual one.
    usual_signs: Int64Array  # [rows]: -1 where most topics are well below the rest, and 1 where they are well above


class ProblemSpots(NamedTuple):
    is_commoner: BoolArray  # [rows, problems], as is the next
    stands_out: BoolArray  # By more than the row's other problems are.


@dataclass(frozen=True)
class SpotFinder:
    """Comparing within blocks of days keeps a version from being blamed for the month in which it was used."""

    grouping: Grouping
    ledger: Ledger
    tables: int  # How many tables share alpha.

    @cached_property
    def is_of_other_times(self) -> BoolArray:
        """[rows]: the groups that were mostly reviewed when the rest were not. They are not judged.

        The few days that they share would pass a test, while the figures that a reader is given are of different years.
        Versions always follow each other, so their findings give the gap on the same days instead.
        """
        groups = self.grouping.compared
        counts = groups.sums()
        # A group's overlap is how many reviews' worth of comparison it has. This is what it has if dates are ignored.
        full_overlap = counts * (1 - counts / max(counts.sum(), 1))
        overlap = self._comparison(np.arange(len(self.ledger))).overlap
        is_apart: BoolArray = (counts >= LEAST_VALUES) & (overlap < _LEAST_OVERLAP * full_overlap)
        are_versions = self.grouping.newest is not None
        return is_apart & (not are_versions)

    def in_ratings(self, ratings: Scored) -> RatingSpots:
        """Find the rows whose mean rating differs from that of the others."""
        gaps = self._comparison(ratings.reviews).gaps(ratings.tested)
        is_clear = self._passes(gaps.p_values()) & (np.abs(gaps.differences) >= LEAST_GAP * self.ledger.span)
        return RatingSpots(_signs(gaps.differences, is_clear), gaps.differences)

    def in_topics(self, topics: list[Scored]) -> TopicSpots:
        """Find the rows whose tone on a topic differs from that of the others.

        Such a gap also "stands out", unless it only goes the way of most of the row's topics, and no further.
        """
        each_topic = with_progress(topics, "comparing the topics")
        gaps = self._side_by_side([self._comparison(topic.reviews).gaps(topic.tested) for topic in each_topic])
        is_clear = self._passes(gaps.p_values()) & (np.abs(gaps.differences) >= _LEAST_TONE_GAP)
        signs = _signs(gaps.differences, is_clear)

        usual = np.zeros(len(signs))  # [rows]: the median gap of each one's topics
        compared_topics = np.count_nonzero(gaps.overlap > 0, axis=1)
        has_enough = compared_topics >= _LEAST_TOPICS
        if has_enough.any():
            usual[has_enough] = np.nanmedian(gaps.differences[has_enough], axis=1)
        usual_signs = _signs(usual, np.abs(usual) >= _LEAST_TONE_GAP)
        is_like_most = is_clear & (signs == usual_signs[:, None])
        # Those are tested again, against the row's usual gap and not against 0.
        is_beyond = significant(np.where(is_like_most, gaps.p_values(usual[:, None]), np.nan))
        is_beyond &= signs * (gaps.differences - usual[:, None]) >= _LEAST_TONE_GAP
        return TopicSpots(signs, is_clear & (is_beyond | ~is_like_most), usual_signs)

    def in_problems(self, mentions: Mentions) -> ProblemSpots:
        """Find the rows in which a problem is commoner than in the others, and those in which it also stands out.

        A longer review has more of every problem, so the rate at its length is first taken off each review.
        """
        read, tally = mentions.read, mentions.problems  # `read` are the reviews that shares are taken of.
        comparison, bands = self._comparison(read), length_bands(mentions.lengths[read])
        problems = with_progress(range(len(tally)), "comparing the problems")
        has_by_problem = (np.sign(tally.clauses_of(problem)[read]) for problem in problems)  # Each is 0 or 1.
        gaps = self._side_by_side([comparison.gaps(has - usual_in(bands, has)) for has in has_by_problem])

        # These are [rows, problems]. `expected` is the count that a row would have at the other rows' rate.
        counts, row_reviews = tally.counts(self.grouping.rows), self.grouping.rows.at(read).sums()[:, None]
        rest_shares = (counts.sum(axis=0) - counts) / (len(read) - row_reviews).clip(min=1)
        expected = rest_shares * row_reviews
        is_commoner = self._passes(gaps.p_values())
        # The ratio must show in the plain counts, and again in the gap at equal dates and lengths.
        is_commoner &= counts >= np.maximum(_LEAST_RATIO * expected, LEAST_COUNT)
        is_commoner &= gaps.differences >= (_LEAST_RATIO - 1) * rest_shares

        # A row with more of every problem stands out only for one that is commoner still. So each is tested again,
        # against the gap that it would have if it were as many times commoner as the row's other problems are.
        other_counts = counts.sum(axis=1, keepdims=True) - counts
        other_expected = expected.sum(axis=1, keepdims=True) - expected
        usual_ratios = ((other_counts + _PRIOR_PROBLEMS) / (other_expected + _PRIOR_PROBLEMS)).clip(min=1)
        usual_gaps = (usual_ratios - 1) * rest_shares
        is_beyond = significant(np.where(is_commoner, gaps.p_values(usual_gaps), np.nan))
        return ProblemSpots(is_commoner, stands_out=is_beyond & (counts >= _LEAST_RATIO * usual_ratios * expected))

    def _comparison(self, reviews: Int64Array) -> Comparison:
        """Return a comparison of the groups within blocks of days, among the reviews at these ledger rows."""
        return Comparison(self.grouping.compared.at(reviews), blocks_of_days(self.ledger.dates[reviews]))

    def _passes(self, p_values: Float64Array) -> BoolArray:
        """Return which p-values are significant. They have a row for each of the table's.

        Rows of other times never pass. The newest version, which a reader asks about, is also tested by itself, with no
        allowance for the other rows.
        """
        p_values = p_values.copy()
        p_values[self.is_of_other_times] = np.nan
        passes = significant(p_values, bonferroni=self.tables)
        if (newest := self.grouping.newest) is not None:
            passes[newest] |= significant(p_values[newest], bonferroni=self.tables)
        return passes

    def _side_by_side(self, columns: list[Gaps]) -> Gaps:
        """Stack one Gaps of [rows] for each subject into one Gaps of [rows, subjects]."""
        shape = len(columns), len(self.grouping.rows)
        return Gaps(
            excess=np.reshape([gaps.excess for gaps in columns], shape).T,
            overlap=np.reshape([gaps.overlap for gaps in columns], shape).T,
            variance=np.reshape([gaps.variance for gaps in columns], shape).T,
            third_moment=np.reshape([gaps.third_moment for gaps in columns], shape).T,
        )


def _signs(differences: Float64Array, is_clear: BoolArray) -> Int64Array:
    return np.where(is_clear, np.sign(differences), 0).astype(np.int64)
