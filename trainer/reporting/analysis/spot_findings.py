"""Puts into words which items and groups differ from the rest.

A table has a row for each item or group, and a column for each topic and for the RATING. A spot is a cell that differs
significantly from the other rows. Its sign is -1 if it is worse (a weak spot), and 1 if it is better. Its weight, by
which findings are ordered, is its gap times the root of its number of reviews. Row ALL is every review, and a
row's `read` reviews are those whose text has a tone or a problem.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from trainer.reporting.analysis.breakdown import RATING, Breakdown
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.evidence import Estimate
from trainer.reporting.analysis.finding import Finding, TableCell
from trainer.reporting.analysis.grouping import ALL, ITEMS
from trainer.reporting.wording import Numbers, counted, listed, one_line, percent, quoted, shortened

_LONGEST_LABEL = 120  # An item's name, and an id that tells it from its namesakes.
_LONGEST_NAME, _LONGEST_ID = 40, 16  # In a title.
_WORSE, _BETTER = -1, 1
_KINDS = {_WORSE: "weak_spot", _BETTER: "strong_spot"}
_WHOLE_ROW = RATING  # A finding on no one topic points at that column.


class _Weighted(NamedTuple):
    finding: Finding
    weight: float
    is_of_newest: bool  # It is about the newest version.


def spot_findings(answers: Answers) -> list[Finding]:
    """Return the findings of all the tables: those on a newest version first, and then the weightiest."""
    found: list[_Weighted] = []
    for number, table in enumerate(answers.tables):
        writer = _SpotWriter(answers, number, table)
        found += chain(writer.of_problems(), writer.of_scores(_WORSE), writer.of_scores(_BETTER))
    found.sort(key=lambda entry: (not entry.is_of_newest, -entry.weight))
    return [entry.finding for entry in found]


@dataclass(frozen=True)
class _SpotWriter:
    """Writes the findings of one table, which is `answers.tables[number]`."""

    answers: Answers
    number: int
    table: Breakdown

    def of_problems(self) -> Iterator[_Weighted]:
        """Yield a weak spot for each problem that stands out in a row, if the problem is a finding itself."""
        table = self.table
        for row, problem in np.argwhere(table.problem_stands_out).tolist():
            if problem not in self.answers.problems.clear:
                continue
            name = self.answers.mentions.problems.names[problem]
            count, read = int(table.problems[row, problem]), int(table.read[row])
            share = Estimate.of_share(count, read)
            rest = float((table.problems[ALL, problem] - count) / (table.read[ALL] - read))  # The other rows' share.
            text = (
                f"{self._named(row)} stands out for {quoted(name)}, which was found in {count:,} of its "
                f"{counted(read, 'review')} ({percent(share.value)}), against {percent(rest)} for the rest."
            )
            fields = {"problem": name, "found": count, "of": read, **share.value_low_high(), "rest": rest}
            # To weigh it against gaps in scores, each extra review with the problem is taken to lose half the scale.
            gap = (share.value - rest) * self.answers.ledger.span / 2
            weight = gap * np.sqrt(read)
            finding = self._finding(_WORSE, row, _WHOLE_ROW, one_line(name), text, fields)
            yield _Weighted(finding, weight, is_of_newest=row == table.newest)

    def of_scores(self, sign: int) -> Iterator[_Weighted]:
        """Yield the spots of that sign in the topics' scores and in the mean rating.

        A row that is off on most topics gets one finding for all of them, and one for each that is off by more.
        """
        table = self.table
        summed_up = set[int]()  # The rows that have had their one finding for most topics.
        for row, column, weight in table.spots(sign):
            if column in self.answers.mentions.vague_topics:  # Such as "good & app", which makes no finding.
                continue
            is_off_on_most_topics = table.usual_signs[row] == sign
            if column != RATING and table.stands_out[row, column]:  # It is off by more than the row's other topics.
                finding = self._of_topic(sign, row, column)
            elif is_off_on_most_topics:
                if row in summed_up:
                    continue
                summed_up.add(row)
                finding = self._throughout(sign, row)
            else:  # Only the rating is left: in such a row, any topic that is a spot stands out.
                finding = self._of_rating(sign, row)
            yield _Weighted(finding, weight, is_of_newest=row == table.newest)

    def _of_topic(self, sign: int, row: int, topic: int) -> Finding:
        numbers, name = Numbers(self.answers.ledger.scale), self.answers.mentions.aspect_names[topic]
        fields = self._figures(row, topic)
        text = (
            f"{self._named(row)} is spoken of {'better' if sign > 0 else 'worse'} than the rest for {quoted(name)}: "
            f"{'a score' if numbers.scale else 'a tone'} of {numbers.rating(fields['value'])} against "
            f"{numbers.rating(fields['rest'])}, from {counted(self.table.mentions[row, topic], 'review')}."
        )
        return self._finding(sign, row, topic, one_line(name), text, fields | {"aspect": name})

    def _of_rating(self, sign: int, row: int) -> Finding:
        return self._finding(sign, row, RATING, "rating", self._rated(row), self._figures(row, RATING))

    def _throughout(self, sign: int, row: int) -> Finding:
        """Return the one finding for a row that is off on most topics.

        Its figures are those of the rating if that differs too, and otherwise the means of the topics that differ.
        """
        table, spoken = self.table, f"is spoken of {'better' if sign > 0 else 'worse'} than the rest on most topics"
        if table.signs[row, RATING] == sign:
            text, figures = f"{self._rated(row)} It {spoken}, and not just one.", self._figures(row, RATING)
        else:
            topics = np.flatnonzero(table.signs[row, :RATING] == sign).tolist()
            topics = [topic for topic in topics if topic not in self.answers.mentions.vague_topics]
            names = [quoted(self.answers.mentions.aspect_names[topic]) for topic in topics]
            text = f"{self._named(row)} {spoken}, most clearly for {listed(names)}."
            figures = self._figures(row, topics)
        return self._finding(sign, row, _WHOLE_ROW, "most topics", text, figures | {"throughout": True})

    def _rated(self, row: int) -> str:
        """Return a sentence that sets the row's mean rating against the rest.

        Versions follow each other in time, so in a table of them it gives the gap on the same days.
        """
        table, numbers = self.table, Numbers(self.answers.ledger.scale)
        rated = f"{self._named(row)} is rated {numbers.fine(table.scores[row, RATING])}"
        if table.newest is None:  # It is no table of versions.
            return f"{rated}, against {numbers.fine(table.rests[row, RATING])} for the rest."
        gap = table.rating_gaps[row]
        way = "above" if gap > 0 else "below"
        return f"{rated}, which is {numbers.fine(abs(gap))} {numbers.unit} {way} the others on the same days."

    def _figures(self, row: int, columns: int | list[int]) -> dict[str, Any]:
        """Return a cell's score, its interval and the rest's score. For several columns, return the means of those."""
        table = self.table
        figures = {"value": table.scores, "low": table.lows, "high": table.highs, "rest": table.rests}
        return {key: float(np.mean(values[row, columns])) for key, values in figures.items()}

    def _finding(self, sign: int, row: int, column: int, what: str, text: str, figures: dict[str, Any]) -> Finding:
        """Return a finding that points at a cell. `what` ends its title, and `figures` go into the findings file."""
        fields: dict[str, Any] = {"item": self.table.names[row], **figures}
        if self.table.column != ITEMS:
            fields["column"] = self.table.column
        elif item_name := self._item_name(row):
            fields["item_name"] = item_name
        title = f"{self._short_name(row)}: {what}"
        return Finding(_KINDS[sign], title, text, place=TableCell(self.number, row, column), fields=fields)

    def _item_name(self, row: int) -> str | None:
        return self.answers.ledger.item_names.get(self.table.names[row]) if self.table.column == ITEMS else None

    def _named(self, row: int) -> str:
        """Name a row as the subject of a sentence, such as "Version “2.1”, the newest,"."""
        table = self.table
        label = quoted(table.labels[row], _LONGEST_LABEL) if self._item_name(row) else quoted(table.names[row])
        return f"{self._noun} {label}, the newest," if row == table.newest else f"{self._noun} {label}"

    def _short_name(self, row: int) -> str:
        """Name a row for a title. An id with no spaces is cut shorter, as it says little.

        The column's noun goes before it, unless it is an item's and begins with a letter.
        """
        if self._item_name(row):
            return one_line(self.table.labels[row], _LONGEST_LABEL)
        name = self.table.names[row]
        name = one_line(shortened(name, _LONGEST_NAME if " " in name else _LONGEST_ID))
        return name if name[:1].isalpha() and self.table.column == ITEMS else f"{self._noun} {name}"

    @property
    def _noun(self) -> str:
        column = self.table.column
        return "Item" if column == ITEMS else one_line(column[:1].upper() + column[1:])
