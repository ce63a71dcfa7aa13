"""The checks that turn any reader's rows into records and rejects."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipelines.ingest import rejects
from pipelines.ingest.anonymous import find_placeholders
from pipelines.ingest.cells import as_ids, as_text, map_distinct
from pipelines.ingest.columns import FIELDS
from pipelines.ingest.dates import parse_dates
from pipelines.ingest.limits import MAX_ID_CHARACTERS, MAX_TEXT_CHARACTERS
from pipelines.ingest.piece import Piece, Rows
from pipelines.ingest.ratings import parse_ratings
from pipelines.text.markup import strip_markup
from schemas.tables import RECORDS, REJECTS

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u2060\ufeff]")

Mask = NDArray[np.bool_]


class Batch(NamedTuple):
    records: pa.Table  # RECORDS
    rejects: pa.Table  # REJECTS
    read: int


def check_rows(rows: Rows, piece: Piece) -> Batch:
    count = len(rows.numbers)
    cells = {field: pa.nulls(count, pa.string()) for field in FIELDS} | rows.cells
    cells |= {field: pa.repeat(pa.scalar(value, pa.string()), count) for field, value in piece.constants.items()}

    text = as_text(cells["text"])
    ids = {field: as_ids(cells[field], field in piece.decimal_ids) for field in ("review_id", "user_id", "item_id")}
    placeholders = find_placeholders(ids["user_id"], piece.anonymous_users)
    ids["user_id"] = pc.if_else(placeholders.is_null(), ids["user_id"], pa.scalar(None, pa.string()))
    ratings = parse_ratings(cells["rating"], piece.out_of)
    not_numbers = _mask(pc.is_nan(ratings))
    dates, unreadable_dates = parse_dates(cells["date"], piece)
    splits = map_distinct(as_text(cells["split"]), lambda name: SPLIT_NAMES.get(name.strip().lower()), pa.string())

    too_long = _longer_than(text, MAX_TEXT_CHARACTERS)
    failures = [
        (rejects.LONG_TEXT, too_long),
        (rejects.NO_TEXT, _without_text(text, skip=too_long)),
        *((rejects.LONG_ID, _longer_than(column, MAX_ID_CHARACTERS)) for column in ids.values()),
    ]
    if piece.need_rating:  # Scoring answers a row whatever these say.
        failures += [
            (rejects.NO_RATING, _mask(ratings.is_null())),
            (rejects.BAD_RATING, not_numbers),
            (rejects.BAD_DATE, unreadable_dates),
            (rejects.BAD_SPLIT, _mask(splits.is_null()) & ("split" in piece.fields)),
        ]
    reasons = dict(rows.faults)
    for reason, failed in failures:
        for index in np.flatnonzero(failed).tolist():
            reasons.setdefault(index, reason)

    numbers = pa.array(np.asarray(rows.numbers, np.int64)).cast(pa.string())
    columns = {
        **ids,
        "rating": pc.if_else(not_numbers, pa.scalar(None, pa.float64()), ratings),
        "date": dates,
        "text": text,
        "split": splits,
        "placeholder": placeholders,
        "presplit": pa.repeat(piece.format == "tang", count),
        "file": pa.repeat(rejects.storable(piece.path), count),
        "position": pc.binary_join_element_wise(rows.unit, numbers, " "),
    }
    return _set_aside(pa.table(columns, schema=RECORDS), reasons, rows)


def _set_aside(table: pa.Table, reasons: dict[int, str], rows: Rows) -> Batch:
    if not reasons:
        return Batch(table, REJECTS.empty_table(), len(table))
    indexes = sorted(reasons)
    kept = np.ones(len(table), np.bool_)
    kept[indexes] = False
    places = table.select(["file", "position"]).take(indexes)
    raw = [rejects.storable(rows.raw(index)) for index in indexes]
    rejected = pa.table([*places.columns, [reasons[index] for index in indexes], raw], schema=REJECTS)
    return Batch(table.filter(kept), rejected, len(table))


def _mask(flags: pa.Array) -> Mask:
    mask: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask


def _longer_than(text: pa.Array, limit: int) -> Mask:
    if text.nbytes <= limit or not _mask(pc.greater(pc.binary_length(text), limit)).any():
        return np.zeros(len(text), np.bool_)
    return _mask(pc.greater(pc.utf8_length(text), limit))


def _without_text(text: pa.Array, skip: Mask) -> Mask:
    # A letter or digit before any markup can start settles nearly every row, from its first few bytes.
    doubtful = ~(_mask(pc.match_substring_regex(text, r"^[^<&]{0,16}?[0-9A-Za-z]")) | skip)
    empty = np.zeros(len(text), np.bool_)
    empty[doubtful] = [
        not value or not _VISIBLE.search(strip_markup(value)) for value in text.filter(doubtful).to_pylist()
    ]
    return empty
