"""Why a row is set aside, and when there are too many such rows to go on."""

import json
import math
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from pipelines.ingest.limits import MAX_ID_CHARACTERS, MAX_RAW_CHARACTERS, MAX_TEXT_CHARACTERS
from schemas.errors import UserError
from schemas.tables import REJECTS

NO_TEXT = "no text"
EMPTY = "no text and no rating"
LONG_TEXT = f"text over {MAX_TEXT_CHARACTERS:,} characters"
LONG_ID = f"id over {MAX_ID_CHARACTERS:,} characters"
NO_RATING = "no rating"
BAD_RATING = "unreadable rating"
OFF_SCALE = "rating is off the scale"
NO_DATE = "no date to split or filter by"
BAD_SPLIT = "split is not train, dev or test"
CONFLICTING_ID = "another row has this review_id"
NESTED_VALUE = "a list or object where one value belongs"
BAD_ENCODING = "bytes outside the file's encoding"
BAD_JSON = "not a JSON object"
BAD_QUOTES = "misplaced quote"
BAD_WIDTH = "wrong number of fields"
TOTALS = "a row of totals"
ORDINARY = (NO_TEXT, NO_RATING, EMPTY, TOTALS)  # Such rows are no damage, and do not count against --max_rejects.

_FIXES = {
    NO_TEXT: "--columns can name another column as the text",
    NO_RATING: "--columns can name another column as the rating",
    BAD_RATING: "--rating_words poor=1,fine=2 gives words their worth; --columns can name another column",
    OFF_SCALE: "for a new model, --rating_scale LOW:HIGH:STEP sets the scale",
    BAD_SPLIT: "--columns split= leaves that column out",
    CONFLICTING_ID: "one review in two versions; if a column wrongly gives the ids, --columns review_id= leaves it out",
    NESTED_VALUE: "--columns FIELD=OUTER.INNER reaches into an object",
    BAD_ENCODING: "--encoding NAME sets the encoding",
    BAD_QUOTES: "--quotes sets the style of quoting",
    BAD_WIDTH: "a text that holds the separator or a line break needs quotes",
}
_PROVENANCE = ("file", "position", "presplit", "has_clock_time")


def storable(raw: str) -> str:
    """Return a raw record as `rejects/` keeps it: of bounded length, and valid UTF-8."""
    return raw[:MAX_RAW_CHARACTERS].encode(errors="backslashreplace").decode()


def as_json(record: object) -> str:
    try:
        return json.dumps(record, ensure_ascii=False, default=str, skipkeys=True)
    except RecursionError:
        return "[...]"


def reject_records(records: pa.Table, reason: str) -> pa.Table:
    """Return a row of the REJECTS table for each record, with this reason.

    Their file is closed by now, so the column `raw` has their fields as JSON, and not the original line.
    """
    rows = records.drop_columns([name for name in _PROVENANCE if name in records.column_names]).to_pylist()
    raw = [storable(as_json({name: value for name, value in row.items() if value is not None})) for row in rows]
    return pa.table([records["file"], records["position"], [reason] * len(raw), raw], schema=REJECTS)


def describe_reason(reason: str, count: int, example: Mapping[str, Any]) -> str:
    """Return two lines for a message: a reason with its count and its fix, and one rejected row."""
    fix = f" ({_FIXES[reason]})" if reason in _FIXES else ""
    raw = f": {excerpt(example['raw'], 200)}" if example["raw"] else ""
    return f"  {count:,} x {reason}{fix}\n    {example['file']}, {example['position']}{raw}"


def excerpt(text: str, width: int) -> str:
    """Return the start of a text on one line, with nothing in it that a terminal would act on."""
    start = "".join(character if character.isprintable() else " " for character in text[:width])
    return f"{start}..." if len(text) > width else start


def check_reject_share(
    counts: Mapping[str, int], examples: Mapping[str, Mapping[str, Any]], read: int, max_rejects: float
) -> None:
    """Stop if over the share `max_rejects` of the `read` rows are damaged, and show the commonest reasons.

    `counts` has the number of rejects for each reason, and `examples` one rejected row for each.
    """
    counts = {reason: count for reason, count in counts.items() if reason not in ORDINARY}
    rejected = sum(counts.values())
    if not rejected or rejected / read <= max_rejects:
        return
    commonest = sorted((reason for reason in counts if counts[reason]), key=lambda reason: (-counts[reason], reason))
    share_needed = math.ceil(100 * rejected / read) / 100
    go_on = f", or go on without them with --max_rejects {share_needed:g}" if rejected < read else ""
    lines = [
        f"{rejected:,} of {read:,} rows ({rejected / read:.1%}) were rejected, and --max_rejects allows "
        f"{max_rejects * 100:g}%. Mend the input{go_on}.",
        *(describe_reason(reason, counts[reason], examples[reason]) for reason in commonest[:5]),
    ]
    raise UserError("\n".join(lines))
