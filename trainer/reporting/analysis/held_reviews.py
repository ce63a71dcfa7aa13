"""The reviews that are embedded in the page, and the quotes and phrases that are drawn from them.

Every figure on the page opens the reviews behind it. A `Behind` names those in one of two ways: a `Selection` is a
filter, and a `ClauseSet` is an explicit list of reviews or clauses. A mark is the number of something that a review can
be counted for, such as a problem, praise of one topic, or being in one ClauseSet. A side is COMPLAINT or PRAISE.

Reviews go by their rows in the ledger, which is the table of them all. A held review is one whose text the page embeds.
"""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
from scipy import sparse

from schemas import storage
from schemas.arrays import BoolArray, Int64Array
from schemas.errors import UserError
from schemas.progress import with_progress
from trainer.folder.reading import PROBLEMS_FILE, ModelFolder
from trainer.labelling.quotes import Quotes
from trainer.labelling.stored import DatasetSentences
from trainer.opinions.problem_file import Problem, parse_problems
from trainer.reporting.analysis.contents import Answers, Contents
from trainer.reporting.analysis.draw import Draw
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.grouping import ALL
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.marks import MENTION, ClauseSet, Marks, reviews_with
from trainer.reporting.analysis.mentions import COMPLAINT, PRAISE, SIDES
from trainer.reporting.analysis.phrases import PhraseFinder
from trainer.reporting.analysis.quotes import Candidate, QuotePicker
from trainer.reporting.analysis.review_texts import Clause, ReviewText, TextReader, fitting_in
from trainer.reporting.analysis.selection import Selection
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.analysis.vocabulary import Vocabulary

# They bound the memory, and a browser's work. Prose of this size packs into a little more than the page has room for.
MOST_TEXT_BYTES, MOST_TEXTS = 24_000_000, 120_000
_LEADING_FINDINGS = 200
_QUOTED_FROM, _BACKGROUND_CLAUSES = 600, 4_000
_PHRASES_FROM = {COMPLAINT: 600, PRAISE: 200}  # Sample sizes. Complaints are the more varied.

Behind = Selection | ClauseSet  # The reviews behind a figure.


def behind_finding(finding: Finding, answers: Answers) -> Behind:
    return finding.clauses or Selection.of(finding, answers)


@dataclass(frozen=True)
class Counted:
    """The marks of every review, by which those behind any figure can be found. It has no text."""

    answers: Answers
    marks: Marks
    members: sparse.csc_array  # [reviews, marks]

    @classmethod
    def of(cls, answers: Answers, sets: list[ClauseSet]) -> Self:
        mentions = answers.mentions
        marks = Marks(len(mentions.problems.names), len(mentions.aspect_names), sets)
        return cls(answers, marks, marks.members(mentions, len(answers.ledger)))

    @property
    def periods(self) -> Int64Array:
        """[reviews]: each one's period, or -1 if it has none."""
        timeline = self.answers.timeline
        return np.full(len(self.answers.ledger), -1) if isinstance(timeline, LeftOut) else timeline.review_periods

    def mark(self, behind: Behind) -> int | None:
        """Return the mark that these reviews have, or None for a selection by group or period alone."""
        if isinstance(behind, ClauseSet):
            return self.marks.of_set(self.marks.sets.index(behind))
        if behind.problem is not None:
            return behind.problem  # The problems' marks come first, so each is its problem's number.
        if behind.topic is None and behind.side is None:
            return None
        side = MENTION if behind.side is None else behind.side  # With no side, a mention in any tone counts.
        return self.marks.of_topic(behind.topic, side)

    def rows(self, behind: Behind) -> Int64Array:
        """Return the ledger rows behind a figure: those with its mark, narrowed to its group and its periods."""
        mark = self.mark(behind)
        rows = np.arange(len(self.answers.ledger)) if mark is None else reviews_with(self.members, mark)
        if isinstance(behind, ClauseSet):
            return rows
        if behind.table is not None and behind.row != ALL:  # It names one item or group, by its row in a table.
            table_row_of_review = self.answers.tables[behind.table].review_rows
            rows = rows[table_row_of_review[rows] == behind.row]
        if behind.since is not None:
            rows = rows[self.periods[rows] >= behind.since]
        if behind.until is not None:
            rows = rows[self.periods[rows] <= behind.until]
        if behind.is_read:
            rows = rows[self._is_read[rows]]
        return rows

    @cached_property
    def _is_read(self) -> BoolArray:
        """[reviews]: whether its text has a tone or a problem. Shares are taken of those that do."""
        is_read = np.zeros(len(self.answers.ledger), np.bool_)
        is_read[self.answers.mentions.read] = True
        return is_read


@dataclass(frozen=True)
class HeldReviews:
    counted: Counted
    shards: Shards
    places: Int64Array  # [reviews]: each one's place in one random shuffle, whose first reviews are a fair sample
    texts: dict[int, ReviewText]  # By ledger row, in the order in which they deserve room.
    kept_columns: list[str]  # The input's further columns (--keep) that no table is grouped by.
    problems: list[Problem]  # With their examples, for the reader to correct.

    @classmethod
    def of(cls, contents: Contents, findings: list[Finding], sentences: DatasetSentences, folder: ModelFolder) -> Self:
        """Choose the reviews that the page has room for, favouring those behind its findings, and read their texts."""
        answers, shards = contents.answers, Shards(contents.dataset)
        counted = Counted.of(answers, _clause_sets(contents, findings))
        marks = with_progress(range(counted.members.shape[1]), "choosing the reviews for the page")
        # It orders the reviews so that every mark, period, group and leading finding has some near the front.
        draw = Draw.of(
            count=len(answers.ledger),
            subjects=(reviews_with(counted.members, mark) for mark in marks),
            groupings=[counted.periods, *(table.review_rows for table in answers.tables if table.compares)],
            leading=(counted.rows(behind_finding(finding, answers)) for finding in findings[:_LEADING_FINDINGS]),
        )
        with_text = draw.wanted[draw.wanted < len(shards)]  # The ledger's later rows are ratings alone.
        rows = fitting_in(shards, with_text[:MOST_TEXTS], MOST_TEXT_BYTES)
        kept_columns = [name for name in shards.dataset.kept_columns if name not in answers.ledger.kept]
        texts = TextReader(shards, sentences, counted.marks, folder.problem_names, kept_columns).read(rows)
        texts = {row: texts[row] for row in rows.tolist()}  # Back into the order of the draw.
        return cls(counted, shards, draw.places, texts, kept_columns, _listed_problems(folder))

    def quotes(self, behind: Behind, count: int) -> list[Candidate]:
        """Pick up to `count` clauses to quote for a figure. They are complaints, unless the figure is one of praise.

        A clause is favoured if its tone and its review's rating both go that way, and if it is on no other subject.
        """
        is_praise = behind.is_praise if isinstance(behind, ClauseSet) else behind.side == PRAISE
        # [reviews]: the ratings, rescaled to run from 0 to 1. A missing one counts as the middle.
        heights = np.nan_to_num(self.counted.answers.ledger.heights, nan=0.5)
        mark, candidates = self.counted.mark(behind), []
        for row, clause in self._clauses(behind, most_reviews=_QUOTED_FROM):
            tone_height = (clause.tone + 1) / 2  # A tone runs from -1 to 1.
            goodness = (heights[row] + tone_height) / 2
            agreement = goodness if is_praise else 1 - goodness
            subject_count = self.counted.marks.subject_count(clause.marks, mark)
            candidates.append(Candidate(clause.text, review=row, support=agreement**2 / subject_count))
        return self._picker.pick(candidates, count, self._exemplars(behind))

    def phrases(self, topic: int, side: int) -> list[str]:
        return list(self._phrase_finder.phrases(topic, side))

    def _exemplars(self, behind: Behind) -> list[str]:
        """Return texts that a good quote resembles: a set's name, or a problem's name and examples."""
        if isinstance(behind, ClauseSet):
            return [behind.name]
        if behind.problem is None:
            return []  # A topic's name is one word, which has other senses: "if you value your life".
        name = self.counted.answers.mentions.problems.names[behind.problem]
        examples = [example for problem in self.problems if problem.name == name for example in problem.examples]
        # A reader judges a quote by the name, so that weighs as much as all the examples together.
        return [name] * max(len(examples), 1) + examples

    def _clauses(self, behind: Behind, most_reviews: int) -> list[tuple[int, Clause]]:
        """Return the clauses behind a figure, each after its ledger row, from a random `most_reviews` of those held.

        Where the selection names neither a problem nor a side, they are its complaints.
        """
        rows, mark = self.counted.rows(behind), self.counted.mark(behind)
        if isinstance(behind, Selection) and behind.problem is None and behind.side is None:
            mark = self.counted.marks.of_topic(behind.topic, COMPLAINT)
        assert mark is not None  # Any other figure has a set, a problem or a side.
        rows = rows[self._is_held[rows]]
        drawn = rows[np.argsort(self.places[rows])][:most_reviews].tolist()
        return [(row, clause) for row in drawn for clause in self.texts[row].clauses(mark)]

    @cached_property
    def _is_held(self) -> BoolArray:
        is_held = np.zeros(len(self.places), np.bool_)
        is_held[list(self.texts)] = True
        return is_held

    @cached_property
    def _picker(self) -> QuotePicker:
        """It learns how common each word is in general from the clauses of the first reviews in the shuffle."""
        texts = (self.texts[row] for row in sorted(self.texts, key=self.places.__getitem__))
        clauses = (piece.text for text in texts for piece in text.pieces if isinstance(piece, Clause))
        return QuotePicker(islice(clauses, _BACKGROUND_CLAUSES))

    @cached_property
    def _phrase_finder(self) -> PhraseFinder:
        """It is given a sample of each topic's complaints, and one of its praise."""
        samples, topic_count = {}, self.counted.marks.topics
        for topic in range(topic_count):
            for side in SIDES:
                clauses = self._clauses(Selection(topic=topic, side=side), _PHRASES_FROM[side])
                # The limit is on reviews there, and on clauses here.
                samples[topic, side] = [clause.text for _, clause in clauses[: _PHRASES_FROM[side]]]
        return PhraseFinder(Vocabulary(self.shards), samples)


def _clause_sets(contents: Contents, findings: list[Finding]) -> list[ClauseSet]:
    """Return every explicit list of reviews that the page links to, so that each can be given a mark.

    No filter could find these reviews. They are those that some findings list as their evidence, those whose stars
    contradict their words, and those in each cell of the rating model's confusion matrix.
    """
    sets = [finding.clauses for finding in findings if finding.clauses]
    if contents.contradictions:  # None without a rating model.
        sets.append(contents.contradictions.as_set)
    accuracy = contents.checks.trust if contents.checks else None  # Measured on held-out reviews, if there were any.
    if accuracy is not None and not isinstance(accuracy, LeftOut):
        cells = [cell for matrix_row in accuracy.confusion for cell in matrix_row]
        sets += [cell for cell in cells if len(cell.reviews)]
    return sets


def _listed_problems(folder: ModelFolder) -> list[Problem]:
    """Return the problems in the model's problems file, with their examples.

    If the user has since deleted or spoilt that file, the problems have their names alone.
    """
    path = storage.join(folder.path, PROBLEMS_FILE)
    with contextlib.suppress(FileNotFoundError, UserError):
        quotes = Quotes.of(folder)
        problems = parse_problems(storage.read_bytes(path), path)
        return quotes.cleared(problems)  # The file may still quote users who have since been erased.
    return [Problem(name) for name in folder.problem_names]
