"""Tells the user how the input is read.

A *remark* counts the rows that were not read just as they are written. A *placeholder* is what a site writes for no
author, text or date. A *part* is a file, or a piece of one, with all that is needed to read it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from pipelines.ingest.formats.registry import FORMATS
from pipelines.ingest.names import FIELDS, FILE_SPLIT, FILENAME
from pipelines.ingest.part import FilePart
from pipelines.ingest.rejects import excerpt
from pipelines.ingest.wording import short_names

_SHOWN = 5
_REMARKS = {
    "unrated": "Reviews with no rating, which are analysed and not trained on",
    "zeros": 'Ratings of 0, which are read as "not rated" (--rating_scale 0:5 makes them ratings)',
    "off_step": "Ratings that are no step of the scale, which count at the nearest one in training",
    "unreadable_dates": "Dates that cannot be read, whose reviews are undated (each needs a year, as 2024-01-31 has)",
    "unordered_dates": "Dates such as 01/02/2024 whose order is unknown, and whose reviews are undated "
    "(give --date_order dmy or --date_order mdy)",
    "rounded_ids": "Rows with an id that a spreadsheet has rounded, like 1.03531E+12, which names nobody "
    "(export the ids as text, or keep them with --anonymous_users none)",
    "tick_boxes": "Reviews with tick boxes, whose unticked lines are not read (--empty_texts none reads them)",
}
_PLACEHOLDER_LINES = {  # By their key in a manifest.
    "placeholder_users": "Read as anonymous, not as users: {}. --anonymous_users none keeps them as users.",
    "placeholder_texts": "Read as no text: {}. --empty_texts none keeps them as text.",
    "placeholder_years": "Years too far from the rest to be true, whose dates count as unreadable: {}.",
}


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def describe_remarks(remarks: Mapping[str, int]) -> list[str]:
    return [f"{text}: {remarks[name]:,}." for name, text in _REMARKS.items() if remarks.get(name)]


def placeholders_by_kind(counts: Mapping[tuple[str, str], int]) -> dict[str, dict[str, int]]:
    """Regroup counts by (kind, value) as a manifest has them: by kind, and then by value."""
    return {
        kind: {value: count for (of_kind, value), count in sorted(counts.items()) if of_kind == kind}
        for kind in _PLACEHOLDER_LINES
    }


def describe_placeholders(manifest: Mapping[str, Any]) -> Iterator[str]:
    """Yield a line for each kind of placeholder that was found, with its commonest values."""
    for kind, line in _PLACEHOLDER_LINES.items():
        if ranked := sorted(manifest[kind].items(), key=lambda pair: (-pair[1], pair[0])):
            listed = ", ".join(f"{value!r} ({count:,})" for value, count in ranked[:_SHOWN])
            yield line.format(f"{listed}, ..." if len(ranked) > _SHOWN else listed)


def describe_layouts(parts: list[FilePart]) -> list[str]:
    """Return lines that give the format and the columns of each set of files that are read alike."""
    paths_by_details = defaultdict(set)
    for part in parts:
        details = (f"Format: {_format(part)}", *_column_lines(part))
        paths_by_details[details].add(part.path)
    lines = []
    for details, paths in list(paths_by_details.items())[:_SHOWN]:
        others = f" and {counted(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
        lines += [f"{min(paths)}{others}", *(f"  {line}" for line in details)]
    if len(paths_by_details) > _SHOWN:
        lines.append(f"and {counted(len(paths_by_details) - _SHOWN, 'more layout')}")
    return lines


def _format(part: FilePart) -> str:
    """Describe a file's format, with whichever details are unusual."""
    separator, quotes = part.dialect.get("separator"), part.dialect.get("quotes")
    details = ["TSV" if separator == "\t" else FORMATS[part.format].TITLE]
    if part.compression:
        details.append(part.compression)
    if part.encoding:
        details.append(part.encoding)
    if separator in (";", "|"):
        details.append(f"separated by {separator}")
    if quotes in ("backslash", "none"):
        details.append(f"quotes: {quotes}")
    if "sheet" in part.dialect:
        details.append(f"sheet {part.dialect['sheet']!r}")
    if not any(part.names):
        details.append("no header")
    if part.date_order:
        details.append(f"dates: {part.date_order}")
    return ", ".join(details)


def _column_lines(part: FilePart) -> Iterator[str]:
    """Yield lines on which column is which field, the ratings in words, the notes, and the unused columns."""
    layout = part.layout
    shown = dict(zip(layout.names, short_names(layout.names), strict=True))
    found = ", ".join(
        f"{field}={'+'.join(excerpt(shown.get(key, key), 70) for key in keys)}"
        for field, keys in layout.columns.items()
    )
    absent = ", ".join(field for field in FIELDS if field not in (*layout.columns, "item_name"))
    yield f"Columns: {found}; no {absent}" if absent else f"Columns: {found}"
    if layout.rating_words:
        words = (
            f"{word}={'' if rating is None else format(rating, 'g')}" for word, rating in layout.rating_words.items()
        )
        yield f"Ratings: {excerpt(', '.join(words), 300)}"
    yield from (excerpt(note, 1000) for note in layout.notes)
    if unused := [shown[name] for name in layout.names if name not in (*layout.wanted, FILENAME, FILE_SPLIT)]:
        yield f"Not used: {excerpt(', '.join(unused), 200)} (--columns or --keep takes one)"
