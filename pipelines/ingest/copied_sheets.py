"""Sheets that only repeat another sheet's reviews under another header, as a working copy or a pivot table does."""

from collections import defaultdict

from pipelines.ingest.cells import as_text
from pipelines.ingest.formats.registry import FORMATS
from pipelines.ingest.part import FilePart
from pipelines.ingest.wording import WORD

_COMPARED_CHARACTERS = 200  # A pivot table cuts a text short.
_LEAST_WORDS = 4  # Two people may well write the same shorter text.
_LEAST_LONG_TEXTS = 3
_LEAST_SHARED = 0.75  # The rest may be a pivot table's labels, such as "(blank)".
_BATCH_BYTES = 8 << 20


def copied_sheets(parts: list[FilePart]) -> list[tuple[FilePart, FilePart]]:
    """Return a (copy, original) pair for each sheet that repeats another.

    Only sheets with different headers are compared. Under one header, repeated rows are ordinary duplicates.
    """
    workbooks = defaultdict(list)
    for part in parts:
        if "sheet" in part.dialect:
            workbooks[part.path].append(part)
    copies: list[tuple[FilePart, FilePart]] = []
    for sheets in workbooks.values():
        if any(sheet.names != sheets[0].names for sheet in sheets):
            copies += _copies_among(sheets)
    return copies


def _copies_among(sheets: list[FilePart]) -> list[tuple[FilePart, FilePart]]:
    """Return the (copy, original) pairs among one workbook's sheets. The fuller sheet is the original."""
    texts = {sheet.where: _texts(sheet) for sheet in sheets}

    def fullness(sheet: FilePart) -> tuple[int, int, int]:
        """Rank a sheet by its long texts, then by the fields that it has, then by its columns."""
        return len(_long_texts(texts[sheet.where])), len(sheet.layout.columns), len(sheet.names)

    originals: list[FilePart] = []
    copies = []
    for sheet in sorted(sheets, key=fullness, reverse=True):
        rivals = [other for other in originals if other.names != sheet.names]
        if original := next((other for other in rivals if _repeats(texts[sheet.where], texts[other.where])), None):
            copies.append((sheet, original))
        else:
            originals.append(sheet)
    return copies


def _texts(sheet: FilePart) -> set[str]:
    """Return the starts of a sheet's texts, with case and spacing evened out."""
    texts = set()
    for rows in FORMATS[sheet.format].read(sheet, _BATCH_BYTES):
        for column in rows.columns_of("text", sheet):
            cells = filter(None, as_text(column).to_pylist())
            texts |= {" ".join(cell.casefold().split())[:_COMPARED_CHARACTERS] for cell in cells}
    return texts - {""}


def _long_texts(texts: set[str]) -> set[str]:
    """Return the texts that are too long for two people to have written by chance."""
    return {text for text in texts if len(WORD.findall(text)) >= _LEAST_WORDS}


def _repeats(texts: set[str], original: set[str]) -> bool:
    """Whether `texts` are a copy of `original`.

    One long text that the original lacks makes it no copy: a review counted twice is better than one lost.
    """
    long_texts = _long_texts(texts)
    is_mostly_shared = len(texts & original) >= _LEAST_SHARED * len(texts)
    return len(long_texts) >= _LEAST_LONG_TEXTS and long_texts <= original and is_mostly_shared
