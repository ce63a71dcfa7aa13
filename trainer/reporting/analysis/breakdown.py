"""Items, or a kept column's groups, by topics and problems: their figures, and where they differ from the rest.

A table has a row for each item or group, and a column for each topic. A cell's score is the rating that the clauses on
that topic suggest. A spot is a cell that is significantly below the other rows (a weak spot) or above them. A review is
"read" if its text has a tone or a problem.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.reporting.analysis.costs import Ranking
from trainer.reporting.analysis.evidence import LEAST_GAP, LEAST_VALUES
from trainer.reporting.analysis.grouping import ALL, ITEMS, Grouping
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.names import Names
from trainer.reporting.analysis.scores import GroupScores, Scored, group_scores, scored_topics
from trainer.reporting.analysis.spots import SpotFinder
from trainer.reporting.analysis.tally import Tally
from trainer.reporting.wording import ends

RATING = -1  # The column of the mean rating, after those of the topics.
_RATING_WEIGHT = 1 / 3  # Of a spot in the mean rating, which does not say what is wrong.


class Spot(NamedTuple):
    """A cell that clearly differs from the rest."""

    row: int
    aspect: int  # A topic's number, or RATING.
    weight: float  # Its gap from the average, times the root of the number of reviews behind it.


@dataclass(frozen=True)
class Breakdown:
    """Row ALL is every review, and the other rows add up to it."""

    column: str  # The input's column that the reviews are grouped by.
    names: list[str]  # [rows]: an item's id, or a kept column's value
    labels: list[str]  # [rows]: what a reader is shown, which for an item may be its name
    is_ordered: bool  # The groups have an order, as versions do.
    blank_row: int | None  # The last, for the reviews that name no group while others do.
    newest: int | None  # The row of the latest version.
    review_rows: Int64Array  # [reviews]: the row of each one's group, or NOBODY if no review names one

    reviews: Int64Array  # [rows], as are the next five
    is_of_other_times: BoolArray  # It was mostly reviewed when the rest were not, and is not judged.
    read: Int64Array  # What a row's shares are shares of. With none, its complaints are unknown.
    corrected: Float64Array  # The mean, had an average reviewer given each rating. NaN if none is known to differ.
    rating_gaps: Float64Array  # From the other reviews of the same days.
    usual_signs: Int64Array  # -1 where most topics are well below the rest, and 1 where they are well above

    mentions: Int64Array  # [rows, topics], as are the next three
    complaints: Int64Array
    costs: Float64Array  # What the complaints cost the row's mean rating, or else their share of its reviews.
    stands_out: BoolArray  # Its gap is clear, and more than the row has on most topics.

    # These five are [rows, topics + 1]. The last column is the mean rating.
    scores: Float64Array  # NaN with too few mentions.
    lows: Float64Array
    highs: Float64Array
    rests: Float64Array  # The score of all other reviews.
    signs: Int64Array  # -1 where clearly below that, 1 where clearly above

    problems: Int64Array  # [rows, problems], as are the rest
    problem_costs: Float64Array
    is_commoner: BoolArray
    problem_stands_out: BoolArray  # It is commoner by more than the row's other problems are.

    @classmethod
    def of(
        cls,
        finder: SpotFinder,
        mentions: Mentions,
        topics: list[Scored],
        rankings: tuple[Ranking, Ranking],
        leniency: Float64Array | float,
    ) -> Self:
        """Work out the table for the grouping that `finder` tests.

        topics    each topic's score in each review that mentions it
        rankings  those of the topics and of the problems, which say what one complaint costs
        leniency  [reviews]: how far above others each one's author rates, or NaN if authors are not known to differ
        """
        grouping, ledger = finder.grouping, finder.ledger
        rows = grouping.rows  # Each review's row of the table. `everyone` puts them all in one, to give row ALL.
        everyone = Names.one_group(len(ledger))
        topic_ranking, problem_ranking = rankings
        low, high = ends(ledger.scale)

        def counts_of(tally: Tally) -> Int64Array:
            """[rows, subjects]. No review belongs to row ALL as its group, so that row is counted apart."""
            return np.concatenate([tally.counts(everyone), tally.counts(rows)[1:]])

        # The counts, and the corrected means.
        reviews, read = rows.sums().astype(np.int64), rows.at(mentions.read).sums().astype(np.int64)
        reviews[ALL], read[ALL] = len(ledger), len(mentions.read)
        corrected = rows.means(ledger.ratings - leniency)
        corrected[ALL] = everyone.means(ledger.ratings - leniency)[0]
        complaints, problems = counts_of(mentions.complaints), counts_of(mentions.problems)

        # The tests of which rows differ, and then the scores, whose shrinkage depends on those tests.
        ratings = Scored.of_ratings(ledger)
        by_rating, by_topic = finder.in_ratings(ratings), finder.in_topics(topics)
        by_problem = finder.in_problems(mentions)
        means, margins, rests = _score_columns(rows, topics, ratings, differs=by_topic.signs != 0)
        scores, rests = means.clip(low, high), rests.clip(low, high)

        # The tests compare reviews of the same days, but a reader sees the plain scores, so a gap must show there too.
        # The newest version's rating is exempt, as its finding gives the gap on the same days.
        signs = np.column_stack([by_topic.signs, by_rating.signs])
        is_visible = signs * (scores - rests) >= LEAST_GAP * ledger.span
        if grouping.newest is not None:
            is_visible[grouping.newest, RATING] = True
        return cls(
            column=grouping.column,
            names=rows.names,
            labels=grouping.labels,
            is_ordered=grouping.is_ordered,
            blank_row=grouping.blank_row,
            newest=grouping.newest,
            review_rows=rows.numbers,
            reviews=reviews,
            is_of_other_times=finder.is_of_other_times,
            read=read,
            corrected=corrected.clip(low, high),
            rating_gaps=by_rating.differences,
            usual_signs=by_topic.usual_signs,
            mentions=counts_of(mentions.named),
            complaints=complaints,
            costs=_costs(complaints, read, topic_ranking),
            stands_out=by_topic.stands_out & is_visible[:, :RATING],
            scores=scores,
            lows=(means - margins).clip(low, high),
            highs=(means + margins).clip(low, high),
            rests=rests,
            signs=np.where(is_visible, signs, 0),
            problems=problems,
            problem_costs=_costs(problems, read, problem_ranking),
            is_commoner=by_problem.is_commoner,
            problem_stands_out=by_problem.stands_out,
        )

    def __len__(self) -> int:
        return len(self.names)

    @property
    def compares(self) -> bool:
        """Whether it has two groups or more."""
        groups = range(1, self.blank_row or len(self))  # The rows between ALL and the blank one.
        return len(groups) >= 2

    @property
    def is_weak_throughout(self) -> BoolArray:
        """[rows]: whether most of its topics are well below the rest, and at least one cell significantly so."""
        is_weak: BoolArray = (self.usual_signs < 0) & (self.signs < 0).any(axis=1)
        return is_weak

    def costliest(self) -> Int64Array:
        """Return each row's topic whose complaints cost it most. It is -1 where two tie, or complaints are too few."""
        costs = np.column_stack([self.costs, np.zeros(len(self))])  # So that a lone topic must cost more than nothing.
        ordered = np.sort(costs, axis=1)
        is_untied = ordered[:, -1] > ordered[:, -2]
        topics = self.costs.argmax(axis=1)
        has_enough = self.complaints[np.arange(len(self)), topics] >= LEAST_VALUES
        return np.where(is_untied & has_enough, topics, -1)

    def weakest(self) -> Int64Array:
        """Return each row's lowest-scoring topic, among its weak spots if it has any, or -1 if none has a score."""
        scores, is_weak = self.scores[:, :RATING], self.signs[:, :RATING] < 0
        has_weak_spot = is_weak.any(axis=1, keepdims=True)
        is_candidate = ~np.isnan(scores) & (is_weak | ~has_weak_spot)
        lowest = np.where(is_candidate, scores, np.inf).argmin(axis=1)
        return np.where(is_candidate.any(axis=1), lowest, -1)

    def spots(self, sign: int) -> list[Spot]:
        """Return the weak spots if `sign` is -1, or the strong ones if it is 1, the weightiest first."""
        rows, columns = (self.signs == sign).nonzero()
        root_counts = np.column_stack([np.sqrt(self.mentions), _RATING_WEIGHT * np.sqrt(self.reviews)])
        weights = np.abs(self.scores[rows, columns] - self.scores[ALL, columns]) * root_counts[rows, columns]
        topic_count = self.mentions.shape[1]
        topics = np.where(columns == topic_count, RATING, columns)  # The last column goes by the number RATING.
        return sorted(map(Spot, rows.tolist(), topics.tolist(), weights.tolist()), key=lambda spot: -spot.weight)


def breakdowns(
    ledger: Ledger, mentions: Mentions, rankings: tuple[Ranking, Ranking], leniency: Float64Array | float
) -> list[Breakdown]:
    """Return the table of items, and then one for each kept column. `Breakdown.of` describes the arguments."""
    columns, topics = {ITEMS: ledger.items, **ledger.kept}, list(scored_topics(ledger, mentions))
    # The more tables are searched, the stricter each one's tests must be.
    compared_columns = [column for column, groups in columns.items() if len(groups) > 1]
    tables = []
    for column, groups in columns.items():
        finder = SpotFinder(Grouping.of(column, groups, ledger), ledger, tables=max(len(compared_columns), 1))
        tables.append(Breakdown.of(finder, mentions, topics, rankings, leniency))
    return tables


def _score_columns(rows: Names, topics: list[Scored], ratings: Scored, differs: BoolArray) -> GroupScores:
    """Return each row's mean score, its margin and the other rows' mean, each as [rows, topics + 1].

    `rows` has each review's row. The topics' scores are shrunk toward the mean of all, and less so in the cells that
    `differs`, [rows, topics], marks. The last column is the plain mean rating.
    """
    columns = [group_scores(rows, topic, differs[:, number]) for number, topic in enumerate(topics)]
    columns.append(group_scores(rows, ratings, differs=None))
    return GroupScores(
        means=np.column_stack([column.means for column in columns]),
        margins=np.column_stack([column.margins for column in columns]),
        rests=np.column_stack([column.rests for column in columns]),
    )


def _costs(counts: Int64Array, read: Int64Array, ranking: Ranking) -> Float64Array:
    """Return how much each subject lowers each row's mean rating, [rows, subjects].

    That is its share of the row's `read` reviews, times what one complaint costs. Where the ranking has no costs, it is
    the share alone. `counts` are the reviews that have each subject, [rows, subjects].
    """
    shares: Float64Array = counts / read.clip(min=1)[:, None]
    costs_of_one = ranking.weights  # [subjects]
    return shares if costs_of_one is None else shares * costs_of_one
