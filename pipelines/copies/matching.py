"""Finds the reviews that are exact or near copies of an earlier one, by MinHash and locality-sensitive hashing.

    band_keys -> find_groups -> group_members -> find_originals -> copy_marks

A *band* is a hash of part of a review's MinHash signature. The reviews that share one are a *group*, and may be alike.
A *sketch* is a sample of a review's runs of three words, which tells whether they are. signatures.py makes both.

The input is cut into chunks. The first, third and fifth step see one chunk, whose `reviews` have review_id, split and
date. The other two follow a shuffle, and see all chunks' rows with the same `key`. No step reads a rating, and none
depends on the order of rows.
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
    """Return a row for each band of each long enough review: the band as `key`, the id's hash as `member`."""
    shingles = Shingles.of(tokens)
    members = stable_hashes(reviews["review_id"].take(shingles.rows).to_pylist())
    return pa.table({"key": shingles.bands().ravel().view(np.int64), "member": np.tile(members, BANDS)})


def find_groups(bands: pa.Table) -> pa.Table:
    """Return the rows of `band_keys`, with each key replaced by its group's id, or by null if no other row has it.

    A group's id is the sum of its members' hashes. Exact copies share every band, and all those groups then get one
    id, so the copies are compared only once.
    """
    _, group_of_row, sizes = np.unique(bands["key"].to_numpy(), return_inverse=True, return_counts=True)
    group_ids = np.zeros(len(sizes), np.int64)
    np.add.at(group_ids, group_of_row, bands["member"].to_numpy())
    is_alone = sizes[group_of_row] == 1
    return pa.table({"key": pa.array(group_ids[group_of_row], mask=is_alone), "member": bands["member"]})


def group_members(reviews: pa.Table, tokens: Tokens, groups: pa.Table) -> pa.Table:
    """Return a row for each of the chunk's reviews in each of its groups, with the review's sketch.

    `groups` are the chunk's rows from `find_groups`. The result has key (the group's id), review_id, split, date, row
    (the review's index in the chunk) and sketch.
    """
    groups = groups.group_by(["key", "member"], use_threads=False).aggregate([])  # The distinct rows.
    id_hashes = pa.array(stable_hashes(reviews["review_id"].to_pylist()))
    rows = pc.index_in(groups["member"], id_hashes).to_numpy()  # For each row of `groups`, its review's index.
    is_grouped = np.bincount(rows, minlength=len(reviews)) > 0
    sketches = Shingles.of(tokens.of_reviews(is_grouped).compacted()).sketches()
    sketch_numbers = np.searchsorted(np.flatnonzero(is_grouped), rows)  # Only grouped reviews have a sketch.
    columns = {
        "key": groups["key"],
        **{name: reviews[name].take(rows) for name, _ in _EARLIEST_FIRST},
        "row": rows,
        "sketch": sketches.take(sketch_numbers),
    }
    return pa.table(columns)


def find_originals(members: pa.Table) -> pa.Table:
    """Compare each row of `group_members` with the earliest review of its group, and say whether it is a copy.

    The result has a row for each member: its key, which is null if it is no copy, its row, the number of `copies` in
    its group, and the review_id, split and date of the group's earliest review.
    """
    _, groups = np.unique(members["key"].to_numpy(), return_inverse=True)  # [members]: each one's group, from 0
    earliest = _earliest_in_each_group(members, groups)[groups]  # [members]: the index of its group's earliest
    is_alike, is_beyond_coincidence = _compare_with_earliest(members["sketch"], earliest)

    # A short text is a copy only if it recurs often, in its own split and the earlier ones.
    splits = members["split"].to_numpy()  # 0 for train, 1 for dev and 2 for test.
    alike_by_split = np.zeros((len(members), len(SPLITS)), np.int32)  # [groups at most, splits]
    np.add.at(alike_by_split, (groups[is_alike], splits[is_alike]), 1)
    alike_up_to_split = alike_by_split.cumsum(axis=1)
    recurs_often = alike_up_to_split[groups, splits] >= _LEAST_SHORT_COPIES
    is_copy = is_beyond_coincidence | (is_alike & recurs_often)
    columns = {
        "key": pa.array(members["key"].to_numpy(), mask=~is_copy),
        "row": members["row"],
        "copies": np.bincount(groups[is_copy], minlength=len(members))[groups],
        **{name: members[name].take(earliest) for name, _ in _EARLIEST_FIRST},
    }
    return pa.table(columns)


def _earliest_in_each_group(members: pa.Table, groups: IntArray) -> IntArray:
    """Return, for each group, the index of its earliest member. `groups` has each member's group, from 0."""
    order = pc.sort_indices(members, _EARLIEST_FIRST).to_numpy().astype(np.int64)
    _, first_places = np.unique(groups[order], return_index=True)
    earliest: IntArray = order[first_places]
    return earliest


def _compare_with_earliest(sketches: pa.ChunkedArray, earliest: IntArray) -> tuple[BoolArray, BoolArray]:
    """Return two masks: the rows that are like their group's earliest, and those that are so beyond coincidence.

    `earliest` has, for each row, the index of that earliest row, which is not compared with itself.
    """
    is_alike, is_beyond_coincidence = np.zeros((2, len(sketches)), np.bool_)
    later = np.flatnonzero(earliest != np.arange(len(sketches)))
    for start in range(0, len(later), _PAIRS_AT_ONCE):
        rows = later[start : start + _PAIRS_AT_ONCE]
        is_alike[rows], is_beyond_coincidence[rows] = compare(sketches.take(rows), sketches.take(earliest[rows]))
    return is_alike, is_beyond_coincidence


def copy_marks(reviews: pa.Table, originals: pa.Table) -> pa.Table:
    """Return a row for each review: `copy_of`, the id of the earliest one that it repeats, and that one's `copies`.

    Both are null for a review that is no copy. `originals` are the chunk's copies, from `find_originals`.
    """
    # A review has a row for each of its groups. `index_in` finds the first, which the sort makes the earliest.
    originals = originals.sort_by([*_EARLIEST_FIRST, ("copies", "descending")])
    places = pc.index_in(np.arange(len(reviews), dtype=np.int32), originals["row"].combine_chunks())
    return pa.table({"copy_of": originals["review_id"], "copies": originals["copies"]}).take(places)
