"""What the page's scripts are told, beside the packed reviews."""

from typing import Any

from trainer.opinions.problem_file import format_problems
from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.held_reviews import HeldReviews
from trainer.reporting.rendering import spreadsheet
from trainer.reporting.rendering.listing import Row
from trainer.reporting.wording import Numbers, period_name

LEADING_PROBLEMS = 6  # So many get a column in the tables.
LEAST_TO_SORT = 5  # With fewer reviews, a row is sorted after the others.


def script_data(
    answers: Answers, rows: list[list[Row]], held: HeldReviews | None, files: dict[str, str]
) -> dict[str, Any]:
    """Return the JSON object from which the scripts draw the tables and label the filters.

    `rows` are the listed rows of each table. `held` is None for a redacted page. `files` names the files beside it.
    """
    numbers, timeline = Numbers(answers.ledger.scale), answers.timeline
    topics, problems = answers.mentions.aspect_names, answers.mentions.problems.names
    periods = []
    if isinstance(timeline, Timeline):  # There is none without enough dates.
        names = (period_name(start, timeline.period) for start in timeline.starts.tolist())
        periods = [name.replace("the week", "Week") for name in names]  # As labels: "Week of 3 May 2021".
    return {
        "problems": problems,
        "leadingProblems": [entry.subject for entry in answers.problems.entries[:LEADING_PROBLEMS] if entry.count],
        "topics": topics,
        "sets": [clauses.name for clauses in held.counted.marks.sets] if held else [],  # Lists that links open.
        "periods": periods,
        "tables": [
            {"column": table.column, "isOrdered": table.is_ordered, "rows": listed}
            for table, listed in zip(answers.tables, rows, strict=True)
        ],
        "holdsReviews": held is not None,
        "hasItemNames": bool(answers.ledger.item_names),
        "isCosted": answers.complaints.is_costed,  # [topics]: whether its complaints clearly lower ratings
        "leastToSort": LEAST_TO_SORT,
        "scale": numbers.scale.values,
        "unit": numbers.unit,
        "digits": numbers.digits,
        "problemsFileHeader": format_problems([]),  # A problems file with no entries.
        "csv": {"files": files, "header": spreadsheet.header(topics), "formula": spreadsheet.FORMULA_START},
    }
