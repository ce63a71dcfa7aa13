"""A review's text, from its title and from the columns that hold its parts."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.markup import strip_markup
from pipelines.ingest.cells import BLANKS, as_mask
from pipelines.ingest.empty_texts import without_empty_texts
from pipelines.ingest.ratings import is_stated_rating
from schemas.arrays import BoolArray

_BLANKS = tuple(BLANKS)
_LONGEST_TITLE = 400  # In characters. No more is compared with the text.
_SHORT_TITLE = 30  # In characters. A site may have cut a longer one.
_STARS_FIRST = re.compile(r"\d[.,]\d \D{2,7} 5 [^\W\d]+?s?(?:\s+|(?=[A-Z]))")  # Amazon's "4.0 out of 5 stars Fine".
_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u2060\ufeff]")


def text_pieces(titles: pa.Array, columns: Sequence[pa.Array]) -> list[pa.Array]:
    """Return what the title, and then each text column, adds to each row's text. Null where that is nothing.

    A title adds nothing if the site made it from the stars or from the text's start.
    """
    blanks = _BLANKS if len(columns) > 1 else ()  # A lone column keeps them: a review may say just "NA".
    pieces = [_without(column, blanks) for column in columns]
    if titles.null_count == len(titles):
        return [pa.nulls(len(titles), pa.string()), *pieces]
    if len(columns) == 1:
        pieces = [_without(pieces[0], ("",))]  # An empty text must not add a line to its title.
    starts = pc.utf8_slice_codeunits(joined(pieces), 0, _LONGEST_TITLE).to_pylist()
    pairs = zip(_without(titles, _BLANKS).to_pylist(), starts, strict=True)
    written_titles = [_written_title(title, start or "") if title else None for title, start in pairs]
    return [pa.array(written_titles, pa.string()), *pieces]


def joined(pieces: Sequence[pa.Array]) -> pa.Array:
    """Join each row's pieces, skipping nulls. Each goes on a line of its own, which makes it a sentence."""
    # Columns that are all null are passed over. `coalesce` keeps the one side where the other is null.
    text, *others = [piece for piece in pieces if piece.null_count < len(piece)] or [pieces[0]]
    for piece in others:
        text = pc.coalesce(pc.binary_join_element_wise(text, piece, "\n"), text, piece)
    return text


def lack_words(text: pa.Array) -> BoolArray:
    """Mark the texts that are null, or have nothing visible once their markup is gone."""

    def check_in_python(cells: pa.Array) -> BoolArray:
        return np.array([not cell or not _VISIBLE.search(strip_markup(cell)) for cell in cells.to_pylist()], np.bool_)

    if len(text) <= 4:  # Arrow compiles a pattern anew for each call.
        return check_in_python(text)
    # A letter or digit before any markup can start settles nearly every row, from its first few bytes.
    empty: BoolArray = ~as_mask(pc.match_substring_regex(text, r"^[^<&]{0,16}?[0-9A-Za-z]"))
    empty[empty] = check_in_python(text.filter(empty))
    return empty


def _without(cells: pa.Array, blanks: Sequence[str]) -> pa.Array:
    return without_empty_texts(cells, blanks)[0]


def _written_title(title: str, text_start: str) -> str | None:
    """Return the title that the reviewer wrote, or None if the site made it from the text's start or from the stars.

    Stars in a title would give the rating away.
    """
    title = title.strip()
    if len(title) < _SHORT_TITLE and is_stated_rating(title):
        return None
    if title[:1].isdigit() and (stars := _STARS_FIRST.match(title)):
        title = title[stars.end() :]
    if not title or _is_start_of(_comparable(title), _comparable(text_start)):
        return None
    return title


def _comparable(text: str) -> str:
    return " ".join(text[:_LONGEST_TITLE].casefold().split()).strip("\"“”' ")


def _is_start_of(title: str, text: str) -> bool:
    """Whether a title is the text's first words. It may stop within a word only if it looks cut short."""
    words = title.rstrip(".…!? ")
    if not words or not text.startswith(words):
        return False
    is_cut = title.endswith(("…", "..")) or len(words) >= _SHORT_TITLE
    next_character = text[len(words) : len(words) + 1]
    return is_cut or not next_character.isalnum()
