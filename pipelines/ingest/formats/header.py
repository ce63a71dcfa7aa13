"""Where the header of a CSV file or a sheet is, and what its further rows add."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipelines.ingest.cells import BLANKS
from pipelines.ingest.dates import is_date
from pipelines.ingest.known import known
from pipelines.ingest.names import named_fields, normalise_name
from pipelines.ingest.ratings import is_number
from pipelines.ingest.source import Source

SEPARATORS = ",\t;|"
HEADER_SEARCH_ROWS = 100
TEXT_MERIT = 10  # A header's merit is 1 for each field that it names, and this much more if the text is one.
_COMPARED_ROWS = 10
_COMPARED_CELLS = 500  # Of a row.
_LONGEST_NAME, _LONGEST_WORDING = 200, 1000
_UNNAMED = re.compile(r"(Unnamed: \d+)?")  # As pandas saves a blank name.

Row = list[str]


class Header(NamedTuple):
    merit: tuple[int, ...]  # Compares the readings of one file: the higher, the likelier.
    names: list[str]  # Blank where the file has no header.
    start: int  # The index of the first row to read.
    title_rows: int = 0  # Those that are passed over, and are not blank.
    wordings: Sequence[str] = ()  # What each column asks, where the names do not say it all.


def find_header(source: Source, rows: Sequence[Row]) -> Header:
    """Find the header among a table's first rows.

    It is the first row that names the fields, or else the first that is as wide as the table, if that is no data.
    """
    widths = Counter(len(row) for row in rows if not is_blank(row))
    width, rows_of_that_width = widths.most_common(1)[0] if widths else (0, 0)
    is_table = width > 1 and rows_of_that_width >= 0.6 * widths.total()
    shape_merit = (is_table, rows_of_that_width, width)

    name_merit, index = _row_that_names_fields(rows, source.options.named_columns)
    if index is None:
        index = next((number for number in range(len(rows)) if _spans_table(rows, number, width)), 0)
        if not rows or not _could_be_header(rows[index], rows[index + 1 :]):
            return Header(merit=(0, *shape_merit), names=[""] * width, start=0)
        name_merit = 1 if _names_only_text(rows[index]) and width < 2 else 0
    elif source.options.reads_surveys and _is_second_row(rows, index):
        index -= 1

    header, further = rows[index], _further_rows(rows, index)
    # Sorting a file can leave reviews above its header, and they are no title.
    first_review = next((number for number in range(index) if _is_full_data_row(rows[number], len(header))), None)
    start = index + 1 + len(further) if first_review is None else first_review
    title_rows = sum(not is_blank(row) for row in rows[:start])
    if first_review is None:
        title_rows -= 1 + len(further)  # The header's own.
    names = [name.strip()[:_LONGEST_NAME] for name in header]
    wordings = _wordings(header, further)
    return Header((name_merit, *shape_merit), names, start, title_rows, wordings if wordings != names else ())


def _is_full_data_row(row: Row, width: int) -> bool:
    return width > 2 and len(row) == width and all(row) and _is_data(row)


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip("\ufeff\x1a \t\r\n\xa0")


def _row_that_names_fields(rows: Sequence[Row], given: dict[str, str]) -> tuple[int, int | None]:
    """Return the merit and the index of the row that best names two or more fields, or (0, None).

    `given` has the fields of the names in --columns.
    """
    best, index = 0, None
    for number, row in enumerate(rows):
        found = named_fields(row[:_COMPARED_CELLS]) | {
            given[name] for name in map(normalise_name, row[:_COMPARED_CELLS]) if name in given
        }
        merit = len(found) + (TEXT_MERIT if "text" in found else 0)
        if len(found) < 2 or merit <= best:
            continue
        if {"text", "rating"} <= found or _could_be_header(row, rows[number + 1 :]):
            best, index = merit, number
            if "text" in found and ("rating" in found or len(found) > 2):
                break
    return best, index


def _names_only_text(row: Row) -> bool:
    """Whether the row is one cell that names the text. `review,comment` is two names, wrongly split."""
    return len(row) == 1 and "text" in named_fields(row) and not any(mark in row[0].strip() for mark in SEPARATORS)


def _spans_table(rows: Sequence[Row], index: int, width: int) -> bool:
    """Whether a row fills enough of the table's width to be its header.

    A spreadsheet pads a title to that width with blanks, and a survey's first row leaves much to its second.
    """
    filled = sum(map(bool, rows[index]))
    if len(rows[index]) < width or filled < min(2, width):
        return False
    return 2 * filled >= width or _is_second_row(rows, index + 1)


def _is_second_row(rows: Sequence[Row], index: int) -> bool:
    """Whether a row is the second of a survey's header: it leaves ids and dates for the row above to name.

    A header below a title names them itself.
    """
    if not 0 < index < len(rows) or len(rows[index]) != len(rows[index - 1]):
        return False
    first, second = (_above_numbers(row, rows[index + 1 :]) for row in rows[index - 1 : index + 1])
    left_to_first = sum(_is_words(name) and not _trimmed(label) for name, label in zip(first, second, strict=True))
    return left_to_first > 1 and _continues_header(rows[index - 1], rows[index], rows[index + 1 :])


def _could_be_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row could be the header of the rows `below`.

    It may hold a number, or the label of a tick box, if more of its cells are words above numbers.
    """
    if not _is_data(row) and not _recurs(row, below):
        return True
    cells = _above_numbers(row, below)
    return sum(map(_is_words, cells)) > sum(map(_is_numeric, cells))


def _is_data(row: Row) -> bool:
    """Whether a row holds a number, a date or a lone sentence, as data does and a header does not."""
    if _numbers_columns(row):
        return False
    return any(is_number(cell) or is_date(cell) for cell in row[:_COMPARED_CELLS]) or _is_sentence(row)


def _numbers_columns(row: Row) -> bool:
    """Whether a row is 0, 1, 2 and so on, with or without a blank first, as pandas heads columns without names."""
    numbers = [str(number) for number in range(len(row))]
    return len(row) > 1 and row[0] in ("", "0") and row[1:] in (numbers[1:], numbers[:-1])


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether one of its cells stands twice more in that column, as a value does and a name does not."""
    if "text" in named_fields(row[:_COMPARED_CELLS]):
        return False
    for index, name in enumerate(row):
        cells = [other[index] for other in below if other != row and index < len(other)]
        is_tick_box = set(cells) == {name, ""}
        if name.strip() and cells.count(name) > 1 and not is_tick_box and not is_number(name):
            return True
    return False


def _is_sentence(row: Row) -> bool:
    return len(row) == 1 and row[0].count(" ") > 2 and not row[0].rstrip().endswith(("?", ":"))


def _further_rows(rows: Sequence[Row], index: int) -> list[Row]:
    """The rows right below a header that are more of it, as survey tools write them."""
    second, third = _row(rows, index + 1), _row(rows, index + 2)
    if _is_marked(third) and any(map(_is_import_id, third)):
        return [second, third]
    if _is_marked(second) or _continues_header(rows[index], second, rows[index + 2 :]):
        return [second, third] if _is_marked(third) else [second]
    return []


def _continues_header(header: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` is more of the header, and no response.

    It lacks the ids and dates that every response has. In their place it has names, or it names other columns.
    """
    cells = _above_numbers(row, below)
    if len(row) != len(header) or len(cells) < 2 or any(map(_is_numeric, cells)):
        return False
    names_blanks = any(
        _trimmed(cell) and _UNNAMED.fullmatch(name.strip()) for name, cell in zip(header[1:], row[1:], strict=True)
    )
    return names_blanks or any(map(_is_answer_type, row)) or len(set(filter(_is_words, cells))) > 2


def _wordings(header: Row, further: list[Row]) -> list[str]:
    """Return what each column asks, from the header and its further rows.

    A code such as Q7 yields to the row below it. A question that spans columns is joined to each one's label.
    """
    if not further or any(map(_is_import_id, further[0])):
        return [name.strip()[:_LONGEST_WORDING] for name in header]
    wordings, question = [], ""
    for index, name in enumerate(map(str.strip, header)):
        label = _trimmed(further[0][index]) if index < len(further[0]) else ""
        if not (label and _UNNAMED.fullmatch(name)):
            question = name
        if not label or _is_answer_type(label):
            wordings.append(question)
        elif question.isascii() and " " not in question:
            wordings.append(label)
        else:
            wordings.append(question if label == question else f"{question} - {label}")
    return [wording[:_LONGEST_WORDING] for wording in wordings]


def _above_numbers(row: Row, below: Sequence[Row]) -> list[str]:
    """Return the row's cells in the columns where each of the next rows has a number or a date."""
    compared = [other for other in below[:_COMPARED_ROWS] if len(other) == len(row) and not is_blank(other)]
    if len(compared) < 2:
        return []
    return [cell for index, cell in enumerate(row) if all(_is_numeric(other[index]) for other in compared)]


def _row(rows: Sequence[Row], index: int) -> Row:
    return rows[index] if index < len(rows) else []


def _trimmed(cell: str) -> str:
    return cell.strip().strip("\x00")  # SurveyMonkey has written a NUL for an empty cell of the header.


def _is_numeric(cell: str) -> bool:
    return cell[:1].isdigit()


def _is_words(cell: str) -> bool:
    return not _is_numeric(cell) and _trimmed(cell).lower() not in BLANKS


def _is_marked(row: Row) -> bool:
    """Whether a row has the marks that survey tools put in a header's further rows."""
    marks = tuple(known("values")["subheader"])
    return any(cell.startswith(marks) for cell in row)


def _is_import_id(cell: str) -> bool:
    """Whether a cell is Qualtrics' {"ImportId": ...}, which fills the third row of its header."""
    return cell[2:].startswith("ImportId")


def _is_answer_type(cell: str) -> bool:
    """Whether a cell only says what kind of answer a column takes, such as "Open-Ended Response"."""
    return cell.strip() in known("values")["answer_types"]
