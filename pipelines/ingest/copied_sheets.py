"""Sheets that only repeat another sheet's reviews under another header, as a working copy or a pivot table does."""

from collections import defaultdict

from pipelines.ingest.cells import as_text
from pipelines.ingest.formats.registry import FORMATS
from pipelines.ingest.part import FilePart
from pipelines.ingest.wording import WORD

_COMPARED_CHARACTERS = 200  # A pivot table cuts a text short.
_TELLING_WORDS = 4  # Two people may well write the same shorter text.
_LEAST_TELLING_TEXTS = 3
_LEAST_SHARED = 0.75  # The rest may be a pivot table's labels, such as "(blank)".
_BATCH_BYTES = 8 << 20


def copied_sheets(parts: list[FilePart]) -> list[tuple[FilePart, FilePart]]:
    """Each copy, with the sheet that it repeats. Under one header, repeated rows are ordinary duplicates."""
    workbooks = defaultdict(list)
    for part in parts:
        if "sheet" in part.dialect:
            workbooks[part.path].append(part)
    mixed = [sheets for sheets in workbooks.values() if any(sheet.names != sheets[0].names for sheet in sheets)]
    return [pair for sheets in mixed for pair in _copies_among(sheets)]


def _copies_among(sheets: list[FilePart]) -> list[tuple[FilePart, FilePart]]:
    texts = {sheet.where: _texts(sheet) for sheet in sheets}

    def fullness(sheet: FilePart) -> tuple[int, int, int]:
        return len(_telling(texts[sheet.where])), len(sheet.layout.columns), len(sheet.names)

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
    texts = set()
    for rows in FORMATS[sheet.format].read(sheet, _BATCH_BYTES):
        for column in rows.columns_of("text", sheet):
            cells = filter(None, as_text(column).to_pylist())
            texts |= {" ".join(cell.casefold().split())[:_COMPARED_CHARACTERS] for cell in cells}
    return texts - {""}


def _telling(texts: set[str]) -> set[str]:
    return {text for text in texts if len(WORD.findall(text)) >= _TELLING_WORDS}


def _repeats(texts: set[str], original: set[str]) -> bool:
    """One telling text that the original lacks makes it no copy: a review counted twice is better than one lost."""
    telling = _telling(texts)
    is_mostly_shared = len(texts & original) >= _LEAST_SHARED * len(texts)
    return len(telling) >= _LEAST_TELLING_TEXTS and telling <= original and is_mostly_shared
