"""The tables as CSV. The page's own download, in templates/page.js, follows the same rules."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from trainer.reporting import files
from trainer.reporting.analysis.breakdown import ALL, Breakdown
from trainer.reporting.analysis.contents import Answers, Contents
from trainer.reporting.wording import Numbers

# Where a formula could start. Some spreadsheets split at a semicolon or a tab, whatever the quotes say.
FORMULA_START = r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])"
_CONTRADICTION_COLUMNS = ("review_id", "user_id", "item_id", "date", "rating", "tone", "text")


def header(aspects: Sequence[str]) -> list[str]:
    """What follows a row's name."""
    scores = (f"{name}_{part}" for name in aspects for part in ("score", "low", "high", "mentions"))
    complaints = (f"{name}_{part}" for name in aspects for part in ("complaints", "cost"))
    return ["reviews", "mean_rating", "corrected_rating", *scores, "fix_first", *complaints]


def sheets(contents: Contents) -> dict[str, bytes]:
    answers = contents.answers
    (items, *groups), aspects = answers.tables, answers.mentions.aspect_names
    item_names = answers.ledger.item_names
    found = {files.ITEMS: _with_item_names(["item_id", *header(aspects)], _lines(items, answers), item_names)}
    if groups:
        rows = ([table.column, *line] for table in groups for line in _lines(table, answers))
        found[files.GROUPS] = to_csv(["column", "value", *header(aspects)], rows)
    if contents.contradictions:
        reviews = (own | {"tone": round(own["tone"], 2)} for own in contents.contradictions.reviews)
        rows = ([review[name] for name in _CONTRADICTION_COLUMNS] for review in reviews)
        found[files.CONTRADICTIONS] = _with_item_names(_CONTRADICTION_COLUMNS, rows, item_names)
    return found


def to_csv(names: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = "".join(",".join(map(_field, row)) + "\r\n" for some in ([names], rows) for row in some)
    return text.encode("utf-8-sig")  # Without the mark, Excel garbles accents.


def _with_item_names(names: Sequence[str], rows: Iterable[Sequence[object]], item_names: dict[str, str]) -> bytes:
    """`item_name` follows `item_id`, if any item has a name."""
    if not item_names:
        return to_csv(names, rows)
    at = names.index("item_id") + 1
    named = ([*row[:at], item_names.get(str(row[at - 1])), *row[at:]] for row in rows)
    return to_csv([*names[:at], "item_name", *names[at:]], named)


def _lines(table: Breakdown, answers: Answers) -> Iterator[list[object]]:
    """Reviews that name no item are one product, and make one row."""
    aspects, numbers, firsts = answers.mentions.aspect_names, Numbers(answers.ledger.scale), table.firsts().tolist()
    scores = np.stack([table.scores[:, :-1], table.lows[:, :-1], table.highs[:, :-1], table.mentions], axis=2)
    complaints = np.stack([table.complaints, np.where(answers.complaints.is_costed, table.costs, np.nan)], axis=2)
    complaints[table.read == 0] = np.nan
    before = np.column_stack([table.reviews, table.scores[:, -1], table.corrected, scores.reshape(len(table), -1)])
    before, after = numbers.kept(before), numbers.kept(complaints.reshape(len(table), -1))
    for row in range(1, len(table)) or [ALL]:
        first = aspects[firsts[row]] if firsts[row] >= 0 else None
        yield [table.names[row] if row else None, *before[row].tolist(), first, *after[row].tolist()]


def _field(value: object) -> str:
    if isinstance(value, str):
        return '"' + re.sub(FORMULA_START, r"\1'", value).replace('"', '""') + '"'
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value).removesuffix(".0")
