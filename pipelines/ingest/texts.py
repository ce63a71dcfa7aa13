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
_STARS_FIRST = re.compile(r"\d[.,]\d \D{2,7} 5 [^\W\d]+?s?(?:\s+|(?=[A-Z]))")  # Amazon's "4.0 out of 5 stars Fine".
_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u2060\ufeff]")


def text_pieces(titles: pa.Array, columns: Sequence[pa.Array]) -> list[pa.Array]:
    """What the title and then each column adds to the text. Null where that is nothing."""
    blanks = _BLANKS if len(columns) > 1 else ()  # A review may say no more than "NA".
    pieces = [_without(column, blanks) for column in columns]
    if titles.null_count == len(titles):
        return [pa.nulls(len(titles), pa.string()), *pieces]
    if not blanks:
        pieces = [_without(pieces[0], ("",))]
    starts = pc.utf8_slice_codeunits(joined(pieces), 0, _LONGEST_TITLE).to_pylist()
    pairs = zip(_without(titles, _BLANKS).to_pylist(), starts, strict=True)
    return [pa.array([title and _own_title(title, start or "") for title, start in pairs], pa.string()), *pieces]


def joined(pieces: Sequence[pa.Array]) -> pa.Array:
    """Each on a line of its own, which makes it a sentence."""
    text, *others = [piece for piece in pieces if piece.null_count < len(piece)] or [pieces[0]]
    for piece in others:
        text = pc.coalesce(pc.binary_join_element_wise(text, piece, "\n"), text, piece)
    return text


def lack_words(text: pa.Array) -> BoolArray:
    def lack(some: pa.Array) -> BoolArray:
        return np.array([not own or not _VISIBLE.search(strip_markup(own)) for own in some.to_pylist()], np.bool_)

    if len(text) <= 4:  # Arrow compiles a pattern anew for each call.
        return lack(text)
    # A letter or digit before any markup can start settles nearly every row, from its first few bytes.
    empty: BoolArray = ~as_mask(pc.match_substring_regex(text, r"^[^<&]{0,16}?[0-9A-Za-z]"))
    empty[empty] = lack(text.filter(empty))
    return empty


def _without(cells: pa.Array, blanks: Sequence[str]) -> pa.Array:
    return without_empty_texts(cells, blanks)[0]


def _own_title(title: str, start: str) -> str | None:
    """None where the site made the title: from the text's start, or from the stars, which would give them away."""
    title = title.strip()
    if len(title) < 30 and is_stated_rating(title):
        return None
    if title[:1].isdigit() and (stars := _STARS_FIRST.match(title)):
        title = title[stars.end() :]
    own, start = (" ".join(text[:_LONGEST_TITLE].casefold().split()).strip("\"“”' ") for text in (title, start))
    stem = own.rstrip(".…!? ")
    is_cut = own.endswith(("…", "..")) or len(stem) >= 30
    return (
        None if stem and start.startswith(stem) and (is_cut or not start[len(stem) :][:1].isalnum()) else title or None
    )
