"""The tables as CSV. The page's downloads, in templates/scripts/downloads.js, follow the same rules.

A table has a row for each item, or for each value of a kept column, and row ALL for all reviews together. It
`compares` if it has two groups or more. Shares are of the `read` reviews: those whose text has a tone or a problem.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from schemas.progress import with_progress
from trainer.reporting import files
from trainer.reporting.analysis.breakdown import RATING, Breakdown
from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contents import Answers, Contents
from trainer.reporting.analysis.grouping import ALL, ITEMS
from trainer.reporting.analysis.problem_trust import ProblemTrust
from trainer.reporting.wording import Numbers

# Where a formula could start. Some spreadsheets split at a semicolon or a tab, whatever the quotes say.
FORMULA_START = r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])"
_CONTRADICTION_COLUMNS = ("review_id", "user_id", "item_id", "date", "rating", "tone", "text")

_PROBLEM_COLUMNS = (
    "problem",
    "found",
    "of",
    "share",
    "share_low",
    "share_high",
    "cost",
    "cost_low",
    "cost_high",
    "cost_each",
    "trend",
    "since",
    "estimated",
    "estimated_low",
    "estimated_high",
    "precision",
    "recall",
)
_PROBLEM_GROUP_COLUMNS = ("problem", "column", "value", "item_name", "found", "of", "share", "cost", "is_commoner")
_SHARE_DIGITS = 4


def header(aspects: Sequence[str]) -> list[str]:
    """Return the names of a table's columns, but for the first, which names the row."""
    scores = (f"{name}_{part}" for name in aspects for part in ("score", "low", "high", "mentions"))
    complaints = (f"{name}_{part}" for name in aspects for part in ("complaints", "cost"))
    return ["reviews", "mean_rating", "corrected_rating", *scores, "fix_first", *complaints]


def sheets(contents: Contents) -> dict[str, bytes]:
    """Return each CSV that this report has something for, by the last part of its file name."""
    answers = contents.answers
    items, *groups = answers.tables  # The table of items, and then one for each kept column.
    aspects, item_names = answers.mentions.aspect_names, answers.ledger.item_names
    found = {files.ITEMS: _with_item_names(["item_id", *header(aspects)], _lines(items, answers), item_names)}
    if groups:
        rows = ([table.column, *line] for table in groups for line in _lines(table, answers))
        found[files.GROUPS] = to_csv(["column", "value", *header(aspects)], rows)
    if isinstance(contents.problem_trust, ProblemTrust):  # It is left out where the model has no problems.
        found[files.PROBLEMS] = to_csv(_PROBLEM_COLUMNS, _problem_lines(answers, contents.problem_trust))
        if any(table.compares for table in answers.tables):
            found[files.PROBLEM_GROUPS] = to_csv(_PROBLEM_GROUP_COLUMNS, _problem_group_lines(answers))
    if contents.contradictions:
        reviews = (review | {"tone": round(review["tone"], 2)} for review in contents.contradictions.reviews)
        rows = ([review[name] for name in _CONTRADICTION_COLUMNS] for review in reviews)
        found[files.CONTRADICTIONS] = _with_item_names(_CONTRADICTION_COLUMNS, rows, item_names)
    return found


def to_csv(names: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = "".join(",".join(map(_field, row)) + "\r\n" for row in chain([names], rows))
    return text.encode("utf-8-sig")  # Without the byte order mark, Excel garbles accents.


def _with_item_names(names: Sequence[str], rows: Iterable[Sequence[object]], item_names: dict[str, str]) -> bytes:
    """Return the rows as CSV, with a column `item_name` after `item_id` if any item has a name."""
    if not item_names:
        return to_csv(names, rows)
    at = names.index("item_id") + 1
    named = ([*row[:at], item_names.get(str(row[at - 1])), *row[at:]] for row in rows)
    return to_csv([*names[:at], "item_name", *names[at:]], named)


def _lines(table: Breakdown, answers: Answers) -> Iterator[list[object]]:
    """Yield a CSV line for each item or group of the table: its name, and then the columns of `header`.

    Where the reviews name no item they are all of one product, and row ALL is the only line.
    """
    aspects, numbers, costliest = answers.mentions.aspect_names, Numbers(answers.ledger.scale), table.costliest()
    # The table's scores have one more column than it has topics, RATING, which is the mean rating.
    figures = [table.scores[:, :RATING], table.lows[:, :RATING], table.highs[:, :RATING], table.mentions]
    # These are [rows, topics, figures], so that once flattened each topic's figures stand together, as in `header`.
    scores = np.stack(figures, axis=2)
    clear_costs = np.where(answers.complaints.is_costed, table.costs, np.nan)  # Blank unless significant.
    complaints = np.stack([table.complaints, clear_costs], axis=2)
    complaints[table.read == 0] = np.nan  # Where no text could be read, they are unknown and not 0.

    # `kept` rounds to the decimals that a CSV holds.
    totals = numbers.kept(np.column_stack([table.reviews, table.scores[:, RATING], table.corrected]))
    scores, complaints = numbers.kept(scores.reshape(len(table), -1)), numbers.kept(complaints.reshape(len(table), -1))
    group_rows = range(ALL + 1, len(table))
    for row in group_rows or [ALL]:
        name = None if row in (ALL, table.blank_row) else table.names[row]  # The blank row is the reviews in no group.
        fix_first = aspects[costliest[row]] if costliest[row] >= 0 else None
        yield [name, *totals[row].tolist(), *scores[row].tolist(), fix_first, *complaints[row].tolist()]


def _problem_lines(answers: Answers, trust: ProblemTrust) -> Iterator[list[object]]:
    """Yield a line of _PROBLEM_COLUMNS for each problem, the worst first.

    A cost or a trend that is not significant is blank. So are the estimate, the precision and the recall, unless a
    language model checked the counts.
    """
    read, timeline = len(answers.mentions.read), answers.timeline
    for entry in answers.problems.entries:
        line: dict[str, object] = {"problem": answers.mentions.problems.names[entry.subject], "found": entry.count}
        line |= {"of": read, **_with_interval("share", entry.share)}
        if entry.is_costed and entry.cost and entry.penalty:
            line |= {**_with_interval("cost", entry.cost), "cost_each": entry.penalty.value}
        if isinstance(timeline, Timeline) and (change := timeline.problems.latest(entry.subject)):
            line |= {"trend": "rising" if change.is_rise else "falling", "since": str(timeline.starts[change.since])}
        if measured := trust.measured.get(entry.subject):
            line |= {"precision": measured.precision, "recall": measured.recall}
            if measured.share:
                line |= _with_interval("estimated", [round(share * read) for share in measured.share])
        yield [_rounded(line.get(column)) for column in _PROBLEM_COLUMNS]


def _problem_group_lines(answers: Answers) -> Iterator[list[object]]:
    """A line for each item or group in which a problem was found. A column's lines add up to the problem's count."""
    compared_tables = [table for table in answers.tables if table.compares]
    for entry in with_progress(answers.problems.entries, "writing the tables"):
        problem, name = entry.subject, answers.mentions.problems.names[entry.subject]
        for table in compared_tables:
            item_names = answers.ledger.item_names if table.column == ITEMS else {}
            rows_with_problem = np.flatnonzero(table.problems[:, problem])
            for row in rows_with_problem[rows_with_problem != ALL].tolist():
                found, read, value = int(table.problems[row, problem]), int(table.read[row]), table.names[row]
                cost = float(table.problem_costs[row, problem]) if entry.is_costed else None
                line = {
                    "problem": name,
                    "column": table.column,
                    "value": value or None,
                    "item_name": item_names.get(value),
                    "found": found,
                    "of": read,
                    "share": found / read,
                    "cost": cost,
                    "is_commoner": int(table.is_commoner[row, problem]),
                }
                yield [_rounded(line[column]) for column in _PROBLEM_GROUP_COLUMNS]


def _with_interval(column: str, values: Sequence[float]) -> dict[str, object]:
    """Name a value and the two ends of its interval as three columns."""
    return dict(zip((column, f"{column}_low", f"{column}_high"), values, strict=True))


def _rounded(value: object) -> object:
    return round(value, _SHARE_DIGITS) if isinstance(value, float) else value


def _field(value: object) -> str:
    """Format one CSV field. An apostrophe goes before whatever a spreadsheet might run as a formula."""
    if isinstance(value, str):
        return '"' + re.sub(FORMULA_START, r"\1'", value).replace('"', '""') + '"'
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(value).removesuffix(".0")
