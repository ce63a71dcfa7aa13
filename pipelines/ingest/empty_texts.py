"""The *placeholders* that sites write where the reviewer wrote nothing, such as "No Negative"."""

import csv
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.cells import NULL_TEXT, as_text
from pipelines.ingest.known import known

DEFAULT = "default"  # In the flag: the known placeholders, and those that the data shows.
_MOST_BLANKS = 200  # Around a placeholder, in bytes.


def parse_texts(flag: str) -> tuple[str, ...]:
    """Parse --empty_texts: texts between commas, or "none". A text that holds a comma goes in double quotes."""
    given = [text.strip() for text in next(csv.reader([" ".join(flag.split())], skipinitialspace=True), [])]
    return () if given == ["none"] else tuple(dict.fromkeys(filter(None, given)))


def without_empty_texts(cells: pa.Array, texts: Sequence[str]) -> tuple[pa.Array, Counter[str]]:
    """Null each cell that is one of `texts`, in any letter case. Return the cells, and a count for each text.

    Only short cells can match, and each distinct one is looked at once.
    """
    by_lower_case, most_bytes = _looked_for(tuple(texts))
    cells, removed = as_text(cells), Counter[str]()
    is_short = pc.binary_length(cells).to_numpy(False) <= most_bytes  # A null's length is NaN.
    if not texts or not is_short.any():
        return cells, removed
    distinct = pc.value_counts(cells.filter(is_short))
    short, counts = distinct.field("values").to_pylist(), distinct.field("counts").to_pylist()
    found = []
    for cell, count in zip(short, counts, strict=True):
        if (key := cell.strip().lower()) in by_lower_case:
            found.append(cell)
            removed[by_lower_case[key]] += count
    if not found:
        return cells, removed
    return pc.if_else(pc.is_in(cells, pa.array(found, pa.string())), NULL_TEXT, cells), removed


@lru_cache(maxsize=8)
def _looked_for(texts: tuple[str, ...]) -> tuple[dict[str, str], int]:
    """Return the placeholders by their lower-case form, and the most bytes that a cell with one can have.

    Among `texts`, DEFAULT stands for all those in known/values.toml.
    """
    listed: list[str] = []
    for given in texts:
        listed += known("values")["no_text"] if given == DEFAULT else [given]
    longest = max((len(text.encode()) for text in listed), default=0)
    return {text.lower(): text for text in listed}, longest + _MOST_BLANKS
