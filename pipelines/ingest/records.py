"""The checks that turn any reader's raw rows into *records*, which are usable, and *rejects*, each with its reason.

A *part* is a file, or a piece of one, with all that is needed to read it. Its `layout` says which column is which
field. A *placeholder* is what a site writes for no author, text or date, and is read as null. A *remark* counts the
rows that were not read just as they are written.
"""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.markup import strip_markup
from pipelines.ingest import rejects
from pipelines.ingest.anonymous import are_rounded, find_placeholders
from pipelines.ingest.cells import BLANKS, as_ids, as_mask, as_text, map_distinct, null_where
from pipelines.ingest.dates import have_clock_times, in_years, lack_order, parse_dates
from pipelines.ingest.empty_texts import without_empty_texts
from pipelines.ingest.limits import MAX_ID_CHARACTERS, MAX_TEXT_CHARACTERS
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
    read: int  # The number of rows.
    remarks: Counter[str]  # Rows that were read otherwise than they are written.
    placeholders: Counter[tuple[str, str]]  # Cells that stood in for a user, a text or a date, by kind and value.
    verdicts: int = 0  # Rows of a file that rates for or against.
    forgotten: int = 0  # Rows that --forget left out.


class _Texts(NamedTuple):
    text: pa.Array
    pieces: list[pa.Array]  # The titles, and then each text column, as they were joined into `text`.
    is_too_long: BoolArray
    is_missing: BoolArray
    placeholders: Counter[str]


class _Ids(NamedTuple):
    by_field: dict[str, pa.Array]
    placeholder_users: pa.Array  # The name, such as "Anonymous", that stood for the author. Null for a real one.
    is_rounded: BoolArray


class _Ratings(NamedTuple):
    ratings: pa.Array
    is_missing: BoolArray
    is_unreadable: BoolArray
    is_zero_for_none: BoolArray  # The rating is a 0, by which this export means "not rated".


class _Dates(NamedTuple):
    dates: pa.Array
    has_clock_time: BoolArray
    is_unreadable: BoolArray
    lacks_order: BoolArray  # Such as 01/02/2024, where nothing says whether the day comes first.
    placeholder_years: list[int]  # One for each date that was dropped for its year.


def check_rows(rows: RawRows, part: FilePart) -> Batch:
    """Parse each field of some rows, and divide the rows into records and rejects."""
    count = len(rows.numbers)
    texts, ids, ratings, dates = _texts(rows, part), _ids(rows, part), _ratings(rows, part), _dates(rows, part)
    splits = map_distinct(as_text(rows.of_field("split", part)), _split_name, pa.string())
    numbers = pa.array(np.asarray(rows.numbers, np.int64)).cast(pa.string())
    columns = {
        **ids.by_field,
        "rating": ratings.ratings,
        "date": dates.dates,
        "text": null_where(texts.is_missing, texts.text),
        "split": splits,
        "has_clock_time": dates.has_clock_time,
        "presplit": pa.repeat(part.format == "tang", count),  # That format marks its own sentences.
        "file": pa.repeat(rejects.storable(part.path), count),
        "position": pc.binary_join_element_wise(rows.unit, numbers, " "),  # Such as "line 7".
        "text_parts": text_parts(texts.pieces, part.questions),
        "name_of_item": _item_names(rows.of_field("item_name", part)),
    }
    table = pa.table(columns, schema=RECORDS)
    for name, column in part.layout.kept.items():  # The columns of --keep.
        table = table.append_column(name, as_ids(rows.column(column, part)))

    reasons = _reject_reasons(part, texts, ids, ratings, splits) | rows.faults  # A reader's own reason wins.
    is_usable = np.ones(count, np.bool_)
    is_usable[list(reasons)] = False
    return Batch(
        records=table.filter(is_usable) if reasons else table,
        rejects=_rejects(rows, table, reasons),
        read=count,
        remarks=_count_remarks(ids, ratings, dates, is_usable),
        placeholders=_count_placeholders(texts, ids, dates, is_usable),
        verdicts=count if part.layout.has_verdicts else 0,
    )


def _texts(rows: RawRows, part: FilePart) -> _Texts:
    """Join each row's title and text columns, less the site's placeholders."""
    titles, placeholders = without_empty_texts(rows.of_field("title", part), part.empty_texts)
    answers = []
    for cells in rows.columns_of("text", part):
        written, removed = without_empty_texts(cells, part.empty_texts)
        answers.append(written)
        placeholders += removed
    pieces = text_pieces(titles, answers)
    text = joined(pieces)
    is_too_long = _longer_than(text, MAX_TEXT_CHARACTERS)
    is_missing = lack_words(null_where(is_too_long, text)) & ~is_too_long  # A huge text is not searched for words.
    return _Texts(text, pieces, is_too_long, is_missing, placeholders)


def _ids(rows: RawRows, part: FilePart) -> _Ids:
    """Read the three ids, and null those that name nobody: placeholders, and numbers that a spreadsheet rounded."""
    ids = {
        field: as_ids(rows.of_field(field, part), decimal=field in part.decimal_ids)
        for field in ("review_id", "user_id", "item_id")
    }
    placeholder_users = find_placeholders(ids["user_id"], part.anonymous_users)
    ids["user_id"] = null_where(as_mask(placeholder_users.is_valid()), ids["user_id"])
    any_is_rounded = np.zeros(len(rows.numbers), np.bool_)
    if part.anonymous_users:  # --anonymous_users none keeps every id.
        for field, column in ids.items():
            is_rounded = are_rounded(column)
            ids[field] = null_where(is_rounded, column)
            any_is_rounded |= is_rounded
    return _Ids(ids, placeholder_users, any_is_rounded)


def _ratings(rows: RawRows, part: FilePart) -> _Ratings:
    """Parse the ratings. Those that cannot be read become null, as does a 0 that means "not rated"."""
    layout = part.layout
    parsed = parse_ratings(rows.of_field("rating", part), layout.rating_words, layout.out_of)
    values, is_blank = parsed.to_numpy(zero_copy_only=False), as_mask(parsed.is_null())
    is_unreadable = np.isnan(values) & ~is_blank
    is_zero_for_none = (values == 0) & layout.zero_is_unrated
    ratings = null_where(is_unreadable | is_zero_for_none, parsed)
    return _Ratings(ratings, is_blank | is_zero_for_none, is_unreadable, is_zero_for_none)


def _dates(rows: RawRows, part: FilePart) -> _Dates:
    """Parse the dates. One in a placeholder's year, such as 2099, counts as unreadable."""
    cells = rows.of_field("date", part)
    parsed, is_unparsed = parse_dates(cells, part)
    lacks_order = lack_order(cells, is_unparsed, part)
    is_far_off = in_years(parsed, part.far_years)
    dates = null_where(is_far_off, parsed)
    return _Dates(
        dates=dates,
        has_clock_time=have_clock_times(cells, dates),
        is_unreadable=(is_unparsed & ~lacks_order) | is_far_off,
        lacks_order=lacks_order,
        placeholder_years=pc.year(parsed.filter(is_far_off)).to_pylist() if is_far_off.any() else [],
    )


def _split_name(cell: str) -> str | None:
    return SPLIT_NAMES.get(cell.strip().lower())


def _reject_reasons(part: FilePart, texts: _Texts, ids: _Ids, ratings: _Ratings, splits: pa.Array) -> dict[int, str]:
    """Return the first check that each failing row fails, by the row's index.

    What a row needs depends on its use: a text or a rating for training, a text for scoring, and both for a history.
    """
    checks = [(rejects.LONG_TEXT, texts.is_too_long)]
    if part.purpose == "training":
        checks += [(rejects.EMPTY, texts.is_missing & ratings.is_missing), (rejects.BAD_RATING, ratings.is_unreadable)]
        if "split" in part.layout.columns:
            checks.append((rejects.BAD_SPLIT, as_mask(splits.is_null())))
    else:
        checks.append((rejects.NO_TEXT, texts.is_missing))
    if part.purpose == "history":
        checks += [(rejects.NO_RATING, ratings.is_missing), (rejects.BAD_RATING, ratings.is_unreadable)]
    checks += [(rejects.LONG_ID, _longer_than(column, MAX_ID_CHARACTERS)) for column in ids.by_field.values()]

    reasons: dict[int, str] = {}
    for reason, fails in checks:
        for index in np.flatnonzero(fails).tolist():
            reasons.setdefault(index, reason)
    return reasons


def _rejects(rows: RawRows, table: pa.Table, reasons: dict[int, str]) -> pa.Table:
    """Return the REJECTS rows for the indexes in `reasons`."""
    if not reasons:
        return _no_rejects()
    indexes = sorted(reasons)
    columns = {
        "file": table["file"].take(indexes),
        "position": table["position"].take(indexes),
        "reason": [reasons[index] for index in indexes],
        "raw": [rejects.storable(rows.raw(index)) for index in indexes],
    }
    return pa.table(columns, schema=REJECTS)


def _count_remarks(ids: _Ids, ratings: _Ratings, dates: _Dates, is_usable: BoolArray) -> Counter[str]:
    """Count the usable rows that were not read as they are written, for each kind of remark."""
    masks = {
        "unreadable_dates": dates.is_unreadable,
        "unordered_dates": dates.lacks_order,
        "zeros": ratings.is_zero_for_none,
        "rounded_ids": ids.is_rounded,
    }
    counts = {name: int((mask & is_usable).sum()) for name, mask in masks.items()}
    return Counter({name: count for name, count in counts.items() if count})


def _count_placeholders(texts: _Texts, ids: _Ids, dates: _Dates, is_usable: BoolArray) -> Counter[tuple[str, str]]:
    """Count the cells that were read as null, by (kind of placeholder, what the cell held)."""
    counts = Counter({("placeholder_texts", text): uses for text, uses in texts.placeholders.items()})
    if ids.placeholder_users.null_count < len(is_usable):
        users = ids.placeholder_users.filter(is_usable).drop_null().to_pylist()
        counts.update(("placeholder_users", name) for name in users)
    counts.update(("placeholder_years", str(year)) for year in dates.placeholder_years)
    return counts


def _item_names(cells: pa.Array) -> pa.Array:
    """Tidy the items' names. A name is only shown, so a bad one never costs its row."""

    def tidied(name: str) -> str | None:
        name = " ".join(strip_markup(name[:MAX_ID_CHARACTERS]).split())
        return None if name.lower() in BLANKS else name

    return map_distinct(as_ids(cells), tidied, pa.string())


@cache
def _no_rejects() -> pa.Table:
    return REJECTS.empty_table()


def _longer_than(text: pa.Array, limit: int) -> BoolArray:
    """Mark the texts of over `limit` characters. Bytes are checked first, which is quicker."""
    if text.get_total_buffer_size() <= limit or not as_mask(pc.greater(pc.binary_length(text), limit)).any():
        return np.zeros(len(text), np.bool_)
    return as_mask(pc.greater(pc.utf8_length(text), limit))
