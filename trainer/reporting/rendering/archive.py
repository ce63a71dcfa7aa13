"""The reviews as the page holds them: two gzipped JSON documents, which scripts/archive.js unpacks on demand.

The index has each review's rating, date, groups and marks, so that any filter gets its exact count. A mark is the
number of something that a review is counted for, such as a problem. The texts get the rest of the room. Neither
document has a user's or a review's id.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, Self

import numpy as np

from schemas.arrays import Int64Array
from trainer.reporting.analysis.held_reviews import HeldReviews
from trainer.reporting.analysis.review_texts import Clause, Piece, Question

MOST_BYTES = 8_000_000
MOST_COUNTED = 150_000  # Past so many reviews, the index is a sample too.
_TEXTS_AT_ONCE = 50
_GZIP = 31  # The `wbits` that ask zlib for that format.
_CLOSING_BYTES = 32  # Room for the list's last bracket, and for gzip's trailer.
NO_TEXT, UNREAD, READ = range(3)  # A review's state. A text is unread if it has neither a tone nor a problem.


@dataclass(frozen=True)
class Archive:
    index: str  # In Base64, as is the next.
    texts: str
    text_count: int

    @classmethod
    def of(cls, held: HeldReviews) -> Self:
        """Pack the index, and then as many texts as fit in what is left of MOST_BYTES.

        The index covers the first MOST_COUNTED reviews of a shuffle, which are a fair sample, and any other whose text
        is held. A text's entry is its position in the index, its pieces, and its values of the kept columns.
        """
        sampled_rows = np.flatnonzero(held.places < MOST_COUNTED)  # `places` has each review's place in the shuffle.
        rows_with_text = np.fromiter(held.texts, np.int64)
        rows = np.union1d(sampled_rows, rows_with_text)
        rows = rows[np.argsort(held.places[rows])]
        index = _index(held, rows) | {"problemsFile": list(map(asdict, held.problems))}
        packed_index = gzip.compress(_json(index), compresslevel=6, mtime=0)
        positions = {row: position for position, row in enumerate(rows.tolist())}
        entries = ([positions[row], list(map(_piece, text.pieces)), *text.kept] for row, text in held.texts.items())
        packed_texts, count = _packed_list(entries, MOST_BYTES - len(packed_index))
        return cls(base64.b64encode(packed_index).decode(), base64.b64encode(packed_texts).decode(), count)


def _index(held: HeldReviews, rows: Int64Array) -> dict[str, Any]:
    """Return the index of these ledger rows, which are in shuffled order, as a list of values for each column."""
    answers = held.counted.answers
    ledger = answers.ledger
    marks = held.counted.members[rows].tocsr()  # [rows, marks]
    has_text = rows < len(held.shards)  # The ledger's later rows are ratings alone.
    states = np.where(has_text, UNREAD, NO_TEXT)
    states[np.isin(rows, answers.mentions.read)] = READ
    days = ledger.dates[rows].astype("datetime64[D]")
    groups = [table.review_rows[rows] for table in answers.tables]  # For each table, each review's row in it.
    names = [  # For each table, the label and the id of each row that is used. Row 0, of all reviews, is no group.
        {row: [table.labels[row], table.names[row]] for row in np.unique(numbers).tolist() if row > 0}
        for table, numbers in zip(answers.tables, groups, strict=True)
    ]
    return {
        "total": len(ledger),
        "counted": min(len(ledger), MOST_COUNTED),
        "states": states.tolist(),
        "ratings": _with_nulls(ledger.ratings[rows], ~ledger.is_rated[rows]),
        "days": _with_nulls(days.view(np.int64), np.isnat(days)),  # Since 1970.
        "periods": held.counted.periods[rows].tolist(),
        "groups": [numbers.tolist() for numbers in groups],
        "groupNames": names,
        "markCounts": np.diff(marks.indptr).tolist(),  # How many of the flat list of "marks" are each review's.
        "marks": marks.indices.tolist(),
        "keptColumns": held.kept_columns,
    }


def _with_nulls(values: np.ndarray, is_null: np.ndarray) -> Any:
    return np.ma.array(values, mask=is_null).tolist()


def _piece(piece: Piece) -> object:
    """Return a piece of a review as JSON has it: a clause as a list, a question as an object, or else a string."""
    if isinstance(piece, Clause):
        return [piece.text, *piece.marks]
    return {"question": piece.name} if isinstance(piece, Question) else piece


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode()


def _packed_list(entries: Iterable[object], room: int) -> tuple[bytes, int]:
    """Return a gzipped JSON list of as many of the first entries as fit in `room` bytes, and their number.

    A batch's size is known only once it is compressed. So the compressor is copied before each batch, and the copy
    closes the list if that batch overflows.
    """
    packer = zlib.compressobj(wbits=_GZIP)
    packed, count = bytearray(packer.compress(b"[")), 0
    for batch in _batches(iter(entries)):
        before = packer.copy()
        separator, without_brackets = b"," if count else b"", _json(batch)[1:-1]
        more = packer.compress(separator + without_brackets) + packer.flush(zlib.Z_SYNC_FLUSH)
        if len(packed) + len(more) + _CLOSING_BYTES > room:
            packer = before
            break
        packed += more
        count += len(batch)
    return bytes(packed) + packer.compress(b"]") + packer.flush(), count


def _batches(entries: Iterator[object]) -> Iterator[list[object]]:
    while batch := list(islice(entries, _TEXTS_AT_ONCE)):
        yield batch
