"""The checks that turn any reader's rows into records and rejects."""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.markup import strip_markup
from pipelines.ingest import rejects
from pipelines.ingest.anonymous import are_rounded, find_placeholders
from pipelines.ingest.cells import BLANKS, as_ids, as_mask, as_text, map_distinct, unless
from pipelines.ingest.dates import have_clock_times, in_years, lack_order, parse_dates
from pipelines.ingest.empty_texts import without_empty_texts
from pipelines.ingest.limits import MAX_ID_CHARACTERS, MAX_TEXT_CHARACTERS
from pipelines.ingest.names import FIELDS
from pipelines.ingest.part import FilePart, RawRows
from pipelines.ingest.questions import text_parts
from pipelines.ingest.ratings import parse_ratings
from pipelines.ingest.texts import joined, lack_words, text_pieces
from schemas.arrays import BoolArray
from schemas.tables import RECORDS, REJECTS

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Batch(NamedTuple):
    records: pa.Table  # RECORDS, and the kept columns
    rejects: pa.Table  # REJECTS
    read: int
    remarks: Counter[str]  # Rows that were read otherwise than they are written.
    placeholders: Counter[tuple[str, str]]  # Cells that stood in for a user, a text or a date, by kind and value.
    verdicts: int = 0  # Rows of a file that rates for or against.
    forgotten: int = 0  # Rows that --forget left out.


def check_rows(rows: RawRows, part: FilePart) -> Batch:
    count, layout = len(rows.numbers), part.layout
    cells = {field: rows.of_field(field, part) for field in FIELDS[1:]}

    written = [without_empty_texts(cell, part.empty_texts) for cell in (cells["title"], *rows.columns_of("text", part))]
    (titles, *answers), empty_texts = zip(*written, strict=True)
    pieces = text_pieces(titles, answers)
    text = joined(pieces)
    too_long = _longer_than(text, MAX_TEXT_CHARACTERS)
    no_text = lack_words(unless(too_long, text, "x"))
    ids = {field: as_ids(cells[field], field in part.decimal_ids) for field in ("review_id", "user_id", "item_id")}
    anonymous = find_placeholders(ids["user_id"], part.anonymous_users)
    ids["user_id"] = unless(as_mask(anonymous.is_valid()), ids["user_id"])
    rounded = {field: are_rounded(column) & bool(part.anonymous_users) for field, column in ids.items()}
    ids = {field: unless(rounded[field], column) for field, column in ids.items()}
    ratings = parse_ratings(cells["rating"], layout.rating_words, layout.out_of)
    values, no_rating = ratings.to_numpy(zero_copy_only=False), as_mask(ratings.is_null())
    not_numbers, zeros = np.isnan(values) & ~no_rating, (values == 0) & layout.zero_is_unrated
    no_rating = no_rating | zeros
    written_dates, unreadable_dates = parse_dates(cells["date"], part)
    unordered_dates = lack_order(cells["date"], unreadable_dates, part)
    far_off = in_years(written_dates, part.far_years)
    dates = unless(far_off, written_dates)
    splits = map_distinct(as_text(cells["split"]), lambda name: SPLIT_NAMES.get(name.strip().lower()), pa.string())

    bad_split = as_mask(splits.is_null()) & ("split" in layout.columns)
    failures = {
        "training": [
            (rejects.EMPTY, no_text & no_rating),
            (rejects.BAD_RATING, not_numbers),
            (rejects.BAD_SPLIT, bad_split),
        ],
        "history": [(rejects.NO_TEXT, no_text), (rejects.NO_RATING, no_rating), (rejects.BAD_RATING, not_numbers)],
        "scoring": [(rejects.NO_TEXT, no_text)],
    }[part.purpose]
    long_ids = [(rejects.LONG_ID, _longer_than(column, MAX_ID_CHARACTERS)) for column in ids.values()]
    reasons = dict(rows.faults)
    for reason, failed in [(rejects.LONG_TEXT, too_long), *failures, *long_ids]:
        for index in failed.nonzero()[0].tolist():
            reasons.setdefault(index, reason)

    numbers = pa.array(np.asarray(rows.numbers, np.int64)).cast(pa.string())
    columns = {
        **ids,
        "rating": unless(not_numbers | zeros, ratings),
        "date": dates,
        "text": unless(no_text, text),
        "split": splits,
        "has_clock_time": have_clock_times(cells["date"], dates),
        "presplit": pa.repeat(part.format == "tang", count),
        "file": pa.repeat(rejects.storable(part.path), count),
        "position": pc.binary_join_element_wise(rows.unit, numbers, " "),
        "text_parts": text_parts(pieces, part.questions),
        "name_of_item": _item_names(cells["item_name"]),
    }
    table = pa.table(columns, schema=RECORDS)
    for name, column in layout.kept.items():
        table = table.append_column(name, as_ids(rows.column(column, part)))
    usable = np.ones(count, np.bool_)
    usable[list(reasons)] = False
    remarked = {
        "unreadable_dates": (unreadable_dates & ~unordered_dates) | far_off,
        "unordered_dates": unordered_dates,
        "zeros": zeros,
        "rounded_ids": np.any(list(rounded.values()), axis=0),
    }
    remarks = +Counter({name: int((marked & usable).sum()) for name, marked in remarked.items()})
    placeholders = Counter({("placeholder_texts", text): uses for text, uses in sum(empty_texts, Counter()).items()})
    if anonymous.null_count < count:
        placeholders.update(("placeholder_users", name) for name in anonymous.filter(usable).drop_null().to_pylist())
    if far_off.any():
        years = pc.year(written_dates.filter(far_off)).to_pylist()
        placeholders.update(("placeholder_years", str(year)) for year in years)
    counts = count, remarks, placeholders, count * layout.has_verdicts
    if not reasons:
        return Batch(table, _no_rejects(), *counts)
    indexes = sorted(reasons)
    places = table.select(["file", "position"]).take(indexes)
    raw = [rejects.storable(rows.raw(index)) for index in indexes]
    rejected = pa.table([*places.columns, [reasons[index] for index in indexes], raw], schema=REJECTS)
    return Batch(table.filter(usable), rejected, *counts)


def _item_names(cells: pa.Array) -> pa.Array:
    """A name is only shown, so a bad one never costs its row."""

    def tidied(name: str) -> str | None:
        name = " ".join(strip_markup(name[:MAX_ID_CHARACTERS]).split())
        return None if name.lower() in BLANKS else name

    return map_distinct(as_ids(cells), tidied, pa.string())


@cache
def _no_rejects() -> pa.Table:
    return REJECTS.empty_table()


def _longer_than(text: pa.Array, limit: int) -> BoolArray:
    if text.get_total_buffer_size() <= limit or not as_mask(pc.greater(pc.binary_length(text), limit)).any():
        return np.zeros(len(text), np.bool_)
    return as_mask(pc.greater(pc.utf8_length(text), limit))
