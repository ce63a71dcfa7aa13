"""Which reviews are copies, in two rounds of questions that the chunks put to each other.

    band_keys -> find_groups -> group_members -> find_originals -> copy_marks

The second and the fourth step see all the rows that have one `key`. The others see one chunk, whose `reviews` have
review_id, split and date. No step reads a rating, and none depends on the order of rows.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.copies.signatures import BANDS, Shingles, compare
from pipelines.core.arrays import stable_hashes
from pipelines.text.analysis import Tokens
from schemas.arrays import BoolArray, IntArray
from schemas.tables import SPLITS

# Train comes first, so that no held-out review makes a copy of a training one. Undated reviews come last.
_EARLIEST_FIRST = [("split", "ascending"), ("date", "ascending"), ("review_id", "ascending")]
_LEAST_SHORT_COPIES = 4  # Of a text so short that two may agree by chance. Fewer reviews make no finding.
_PAIRS_AT_ONCE = 20_000


def band_keys(reviews: pa.Table, tokens: Tokens) -> pa.Table:
    """Return rows of (key, member): each MinHash band of each long review, and a hash of that review's id."""
    shingles = Shingles.of(tokens)
    members = stable_hashes(reviews["review_id"].take(shingles.rows).to_pylist())
    return pa.table({"key": shingles.bands().ravel().view(np.int64), "member": np.tile(members, BANDS)})


def find_groups(bands: pa.Table) -> pa.Table:
    """Replace each band's key by a name for the group of reviews that share it, or by null if none does.

    Exact copies share every band. A group's name is the sum of its members' hashes, so they are compared only once.
    """
    _, groups, sizes = np.unique(bands["key"].to_numpy(), return_inverse=True, return_counts=True)
    names = np.zeros(len(sizes), np.int64)
    np.add.at(names, groups, bands["member"].to_numpy())
    return pa.table({"key": pa.array(names[groups], mask=sizes[groups] == 1), "member": bands["member"]})


def group_members(reviews: pa.Table, tokens: Tokens, groups: pa.Table) -> pa.Table:
    """Return a row for each of the chunk's reviews in each of its groups, with the review's sketch.

    The columns are key, review_id, split, date, row and sketch.
    """
    groups = groups.group_by(["key", "member"], use_threads=False).aggregate([])
    members = pa.array(stable_hashes(reviews["review_id"].to_pylist()))
    rows = pc.index_in(groups["member"], members).to_numpy()
    is_grouped = np.bincount(rows, minlength=len(reviews)) > 0
    sketches = Shingles.of(tokens.of_reviews(is_grouped).compacted()).sketches()
    columns = {
        "key": groups["key"],
        **{name: reviews[name].take(rows) for name, _ in _EARLIEST_FIRST},
        "row": rows,
        "sketch": sketches.take(np.searchsorted(np.flatnonzero(is_grouped), rows)),
    }
    return pa.table(columns)


def find_originals(members: pa.Table) -> pa.Table:
    """Compare each member with the earliest review of its group, and say whether it is a copy of that.

    Return (key, row, copies, review_id, split, date) for each row, where the last three are the earliest review's.
    The key is null where the row is no copy.
    """
    _, groups = np.unique(members["key"].to_numpy(), return_inverse=True)
    order = pc.sort_indices(members, _EARLIEST_FIRST).to_numpy().astype(np.int64)
    _, first_places = np.unique(groups[order], return_index=True)
    earliest = order[first_places][groups]  # For each member, the row of its group's earliest.
    is_alike, is_sure = _compare_with_earliest(members["sketch"], earliest)

    # A short text is a copy only if it recurs often, in its own split and the earlier ones.
    splits = members["split"].to_numpy()
    alike_by_split = np.zeros((len(members), len(SPLITS)), np.int32)
    np.add.at(alike_by_split, (groups[is_alike], splits[is_alike]), 1)
    recurs_often = alike_by_split.cumsum(axis=1)[groups, splits] >= _LEAST_SHORT_COPIES
    is_copy = is_sure | (is_alike & recurs_often)
    columns = {
        "key": pa.array(members["key"].to_numpy(), mask=~is_copy),
        "row": members["row"],
        "copies": np.bincount(groups[is_copy], minlength=len(members))[groups],
        **{name: members[name].take(earliest) for name, _ in _EARLIEST_FIRST},
    }
    return pa.table(columns)


def _compare_with_earliest(sketches: pa.ChunkedArray, earliest: IntArray) -> tuple[BoolArray, BoolArray]:
    """Return what `compare` says of each row and its row in `earliest`. A row is not compared with itself."""
    is_alike, is_sure = np.zeros((2, len(sketches)), np.bool_)
    later = np.flatnonzero(earliest != np.arange(len(sketches)))
    for start in range(0, len(later), _PAIRS_AT_ONCE):
        rows = later[start : start + _PAIRS_AT_ONCE]
        is_alike[rows], is_sure[rows] = compare(sketches.take(rows), sketches.take(earliest[rows]))
    return is_alike, is_sure


def copy_marks(reviews: pa.Table, originals: pa.Table) -> pa.Table:
    """Return (copy_of, copies) for each review: the earliest one that it repeats, and how many repeat that.

    Both are null for a review that is no copy.
    """
    # A review may have several rows there. `index_in` finds the first, which the sort makes the earliest.
    originals = originals.sort_by([*_EARLIEST_FIRST, ("copies", "descending")])
    places = pc.index_in(np.arange(len(reviews), dtype=np.int32), originals["row"].combine_chunks())
    return pa.table({"copy_of": originals["review_id"], "copies": originals["copies"]}).take(places)
