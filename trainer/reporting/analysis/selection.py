"""The reviews behind a figure."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.finding import Finding, TableCell
from trainer.reporting.analysis.mentions import COMPLAINT


@dataclass(frozen=True)
class Selection:
    """A filter on the reviews. They must meet every condition that is given."""

    problem: int | None = None
    topic: int | None = None
    side: int | None = None  # COMPLAINT or PRAISE: of the topic, or else of anything.
    table: int | None = None  # The number of a table of items or groups, and next, a row of it.
    row: int | None = None
    since: int | None = None  # Periods, as is the next, which is the last one. Both are -1 for those in none.
    until: int | None = None
    is_read: bool = False  # Only those whose text has a tone or a problem, which shares are taken of.

    @classmethod
    def of(cls, finding: Finding, answers: Answers) -> Self:
        """Return the filter for the reviews that a finding counts. For a change, they are the ones after it."""
        mentions, fields = answers.mentions, finding.fields  # Its names and dates are turned into numbers.
        problem = mentions.problems.names.index(fields["problem"]) if "problem" in fields else None
        topic = mentions.aspect_names.index(fields["aspect"]) if "aspect" in fields else None
        cell = finding.place if isinstance(finding.place, TableCell) else None  # It is on one item or group.
        # These kinds count a topic's complaints. With no tone, they count all its mentions.
        counts_complaints = mentions.has_tone and finding.kind in ("fix_first", "change")
        return cls(
            problem=problem,
            topic=topic,
            side=COMPLAINT if counts_complaints else None,
            table=cell.table if cell else None,
            row=cell.row if cell else None,
            since=_period(answers, fields.get("since")),
            until=_period(answers, fields.get("until")),
        )


def _period(answers: Answers, day: str | None) -> int | None:
    """Return the number of the timeline's period that holds an ISO date, or None without a date or a timeline."""
    if day is None or not isinstance(answers.timeline, Timeline):
        return None
    return answers.timeline.period_of(np.datetime64(day))
