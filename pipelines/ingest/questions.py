"""Which question each part of a review's text answers. A question is a column: "cons", or "What should we improve?".

Its *leaning* is what it asks for: complaints, praise, or neither. The *layout* says which columns hold the text.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.names import column_number, is_clear_name, normalise_name
from pipelines.ingest.part import Layout, Question
from pipelines.ingest.rejects import excerpt
from schemas.errors import UserError
from schemas.ragged import nest, offsets_of
from schemas.tables import QUESTION_FIELDS, RECORDS, TEXT_PART


def questions_of(layout: Layout, leanings: Mapping[str, str], trained: Sequence[str], where: str) -> list[Question]:
    """Return the question of each text column, or none where the text is a lone "review" or "comment".

    `leanings` has the columns that --columns names for each leaning. `trained` are the questions that a model knows,
    and `where` names the file in messages.
    """
    columns = layout.columns.get("text", [])
    given = _given_leanings(layout, leanings, where) if columns else {}
    if columns == ["text"] and len(trained) == 1:  # A plain `text` answers the one question that training had.
        return [Question(question=trained[0], wording=None, leaning=given.get("text"))]
    questions = []
    for column in columns:
        name, wording = layout.short_name(column), layout.wording(column)
        is_whole_review = len(columns) == 1 and is_clear_name("text", wording)
        if not is_whole_review or given or name in trained:  # A flag or a model can make a question even of that.
            longer = wording if wording != name else None
            questions.append(Question(question=name, wording=longer, leaning=given.get(column)))
    return questions


def text_parts(pieces: Sequence[pa.Array], questions: Sequence[Question]) -> pa.Array:
    """Return the column `text_parts`: for each row, a list of the question and the bytes of each piece of its text.

    `pieces` are columns: the titles, and then the answers to each of the `questions`. Null pieces are left out.
    """
    if not questions:
        return pa.nulls(len(pieces[0]), RECORDS.field("text_parts").type)
    sizes = np.column_stack([pc.binary_length(piece).to_numpy(zero_copy_only=False) for piece in pieces])
    is_filled = ~np.isnan(sizes)  # [rows, pieces]. A null's size is NaN.
    question_of_piece = pa.array([{}, *questions], pa.struct(QUESTION_FIELDS))  # The title answers none.
    _, piece_numbers = is_filled.nonzero()  # [filled pieces], row by row
    question_columns = question_of_piece.take(piece_numbers).flatten()  # One for each of QUESTION_FIELDS.
    byte_counts = pa.array(sizes[is_filled].astype(np.int32))
    parts = pa.StructArray.from_arrays([*question_columns, byte_counts], fields=list(TEXT_PART))
    return nest(offsets_of(is_filled.sum(axis=1)), parts)


def _given_leanings(layout: Layout, leanings: Mapping[str, str], where: str) -> dict[str, str]:
    """Return the leaning of each text column in --columns: "complaints=A+B" gives {A: complaints, B: complaints}."""
    given: dict[str, str] = {}
    for leaning, names in leanings.items():
        is_one_name = _find(names, layout) is not None  # A column's name may hold a plus.
        for name in [names] if is_one_name else filter(None, map(str.strip, names.split("+"))):
            if not (column := _find(name, layout)):
                listed = ", ".join(repr(excerpt(layout.short_name(key), 80)) for key in layout.columns["text"])
                raise UserError(
                    f"--columns {leaning}= names {name!r}, but the text of {where} comes from {listed}. "
                    "Name one of those, or add the column to the text with text=A+B."
                )
            if given.setdefault(column, leaning) != leaning:
                raise UserError(f"--columns gives {name!r} as both {given[column]} and {leaning}. Keep one.")
    return given


def _find(name: str, layout: Layout) -> str | None:
    """Return the key of the text column that a flag means: by key, by number as in `@3`, or in any spelling."""
    columns = layout.columns["text"]
    if name in columns:
        return name
    if (index := column_number(name)) is not None:
        is_text_column = index < len(layout.names) and layout.names[index] in columns
        return layout.names[index] if is_text_column else None
    wanted = normalise_name(name)
    for key in columns:
        spellings = (key, layout.wording(key), layout.short_name(key))
        if wanted and wanted in map(normalise_name, spellings):
            return key
    return None
