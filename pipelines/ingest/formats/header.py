"""Finds the header of a CSV file or a sheet.

Titles may stand above it. Survey tools write it in two or three rows, and those after the first are its *further* rows.
A column's *wording* is the whole question that those rows give it. A *field* is something that Palate needs of a
review, such as its text or rating.
"""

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


class Merit(NamedTuple):
    """Compares the headers that different separators give one file, in this order. The higher, the likelier."""

    of_names: int  # See TEXT_MERIT.
    is_table: bool  # Most rows have one width, of several columns.
    rows_of_that_width: int
    width: int


class Header(NamedTuple):
    merit: Merit
    names: list[str]  # Blank where the file has no header.
    start: int  # The index of the first row to read.
    title_rows: int = 0  # Those that are passed over, and are not blank.
    wordings: Sequence[str] = ()  # What each column asks, where the names do not say it all.


def find_header(source: Source, rows: Sequence[Row]) -> Header:
    """Find the header among a table's first rows. Its names are blank if there is none.

    It is the row that best names the fields, or else the first that is as wide as the table, if that is no data.
    """
    widths = Counter(len(row) for row in rows if not is_blank(row))
    width, rows_of_that_width = widths.most_common(1)[0] if widths else (0, 0)
    is_table = width > 1 and rows_of_that_width >= 0.6 * widths.total()
    merit = Merit(of_names=0, is_table=is_table, rows_of_that_width=rows_of_that_width, width=width)

    name_merit, index = _row_that_names_fields(rows, source.options.named_columns)
    if index is None:
        index = next((number for number in range(len(rows)) if _spans_table(rows, number, width)), 0)
        if not rows or not _could_be_header(rows[index], rows[index + 1 :]):
            return Header(merit, names=[""] * width, start=0)
        is_lone_text_column = width < 2 and _names_only_text(rows[index])
        name_merit = 1 if is_lone_text_column else 0  # It beats the widths that the texts' own commas would give.
    elif source.options.reads_surveys and _is_second_row(rows, index):
        index -= 1  # The fields are named in a survey's second row, so the header starts above.
    return _header_at(rows, index, merit._replace(of_names=name_merit))


def _header_at(rows: Sequence[Row], index: int, merit: Merit) -> Header:
    """Describe the header whose first row is at `index`: its names and wordings, and where the data starts."""
    header, further = rows[index], _further_rows(rows, index)
    # Sorting a file can leave reviews above its header, and they are no title.
    first_review = next((number for number in range(index) if _is_full_data_row(rows[number], len(header))), None)
    if first_review is None:
        header_rows = 1 + len(further)
        start = index + header_rows
    else:
        header_rows = 0  # Of those before `start`. The reader will meet the header among the reviews, and skip it.
        start = first_review
    title_rows = sum(not is_blank(row) for row in rows[:start]) - header_rows
    names = [name.strip()[:_LONGEST_NAME] for name in header]
    wordings = _wordings(header, further)
    return Header(merit, names, start, title_rows, wordings if wordings != names else ())


def _is_full_data_row(row: Row, width: int) -> bool:
    return width > 2 and len(row) == width and all(row) and _is_data(row)


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip("\ufeff\x1a \t\r\n\xa0")


def _row_that_names_fields(rows: Sequence[Row], given: dict[str, str]) -> tuple[int, int | None]:
    """Return the merit and the index of the row that best names two or more fields, or (0, None).

    `given` has the field of each normalised name in --columns.
    """
    best, index = 0, None
    for number, row in enumerate(rows):
        cells = row[:_COMPARED_CELLS]
        found = named_fields(cells) | {given[name] for name in map(normalise_name, cells) if name in given}
        merit = len(found) + (TEXT_MERIT if "text" in found else 0)
        if len(found) < 2 or merit <= best:
            continue
        if {"text", "rating"} <= found or _could_be_header(row, rows[number + 1 :]):
            best, index = merit, number
            if "text" in found and ("rating" in found or len(found) > 2):
                break  # That is sure enough to look no further.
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
    """Whether the row at `index` is the second row of a survey's header.

    Such a row is blank over the columns of ids and dates, which the row above it names. A header below a title would
    name them itself.
    """
    if not 0 < index < len(rows) or len(rows[index]) != len(rows[index - 1]):
        return False
    above, row, below = rows[index - 1], rows[index], rows[index + 1 :]
    names, labels = _above_numbers(above, below), _above_numbers(row, below)
    named_only_above = sum(_is_words(name) and not _trimmed(label) for name, label in zip(names, labels, strict=True))
    return named_only_above > 1 and _continues_header(above, row, below)


def _could_be_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row could be the header of the rows `below`.

    It could if it does not look like data. If it does, it still could where it has more words than numbers over the
    columns that hold numbers.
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
    from_one, from_zero = numbers[1:], numbers[:-1]
    return len(row) > 1 and row[0] in ("", "0") and row[1:] in (from_one, from_zero)


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether one of its cells stands twice more in that column, as a value does and a name does not."""
    if "text" in named_fields(row[:_COMPARED_CELLS]):
        return False
    for index, name in enumerate(row):
        cells = [other[index] for other in below if other != row and index < len(other)]
        is_tick_box = set(cells) == {name, ""}  # A form repeats a box's label in each row that ticked it.
        if name.strip() and cells.count(name) > 1 and not is_tick_box and not is_number(name):
            return True
    return False


def _is_sentence(row: Row) -> bool:
    return len(row) == 1 and row[0].count(" ") > 2 and not row[0].rstrip().endswith(("?", ":"))


def _further_rows(rows: Sequence[Row], index: int) -> list[Row]:
    """Return the rows right below the header at `index` that are more of it: none, one or two."""
    second, third = _row(rows, index + 1), _row(rows, index + 2)
    if _has_subheader_cell(third) and any(map(_is_import_id, third)):  # Qualtrics, whatever the second row holds.
        return [second, third]
    if _has_subheader_cell(second) or _continues_header(rows[index], second, rows[index + 2 :]):
        return [second, third] if _has_subheader_cell(third) else [second]
    return []


def _continues_header(header: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` is more of the header, and not the first response.

    Every response has numbers in the columns of ids and dates, and this row must have none there. It must also label a
    column that the header leaves blank, give a type of answer, or have several different words in those columns.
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
        continues_question = label and _UNNAMED.fullmatch(name)  # A question is written only over its first column.
        if not continues_question:
            question = name
        if not label or _is_answer_type(label):
            wordings.append(question)
        elif question.isascii() and " " not in question:  # A code.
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


def _has_subheader_cell(row: Row) -> bool:
    """Whether a cell starts with one of the texts that survey tools put in a header's further rows."""
    prefixes = tuple(known("values")["subheader"])
    return any(cell.startswith(prefixes) for cell in row)


def _is_import_id(cell: str) -> bool:
    """Whether a cell is Qualtrics' {"ImportId": ...}, which fills the third row of its header."""
    return cell[2:].startswith("ImportId")


def _is_answer_type(cell: str) -> bool:
    """Whether a cell only says what kind of answer a column takes, such as "Open-Ended Response"."""
    return cell.strip() in known("values")["answer_types"]
